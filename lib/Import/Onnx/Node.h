// One node of an ONNX graph: its operands, and the means to build its results.

#ifndef ARMEDGE_IMPORT_ONNX_NODE_H
#define ARMEDGE_IMPORT_ONNX_NODE_H

#include "Core/NodeBuilder.h"
#include "Onnx/Item.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::armedge::from_onnx {

/// Whether `value` has 8-bit codes of one scale, which `toIntegers` gives.
bool hasPlainCodes(Value value);
Value toIntegers(NodeBuilder &node, Value codes);

/// The attributes of a node, with a function's references resolved.
using Attributes = llvm::StringMap<const onnx::AttributeProto *>;

/// Inputs go by their position, and attributes by their name. All shapes are
/// static.
class Node : public NodeBuilder {
public:
  struct Operands {
    SmallVector<Item> inputs;
    Attributes attributes;
    /// Whether the model reads each output.
    SmallVector<bool> isUsed;
    int64_t opset;
  };

  Node(OpBuilder &builder, Location location, const Operands &operands,
       Block &main)
      : NodeBuilder(builder, location), operands(operands), main(main),
        wasRead(operands.inputs.size()) {}

  int64_t getOpset() const { return operands.opset; }
  int getNumInputs() const { return operands.inputs.size(); }
  int getNumOutputs() const { return operands.isUsed.size(); }
  bool isUsed(int output) const {
    return output < getNumOutputs() && operands.isUsed[output];
  }

  /// Refuses the node if the operator overlooked an input or an attribute. A
  /// later opset may have added one.
  void requireOperandsRead();
  void ignore(std::initializer_list<StringRef> attributes);

  /// Null if absent.
  const Item &item(int input);
  bool has(int input) { return bool(item(input)); }
  /// The codes of a quantized tensor come as plain integers.
  Value tensor(int input) { return toValue(item(input)); }
  Value optionalTensor(int input) {
    return has(input) ? tensor(input) : Value();
  }
  Value toValue(const Item &item);
  /// As `tensor`, but a constant of one element is a literal if that changes no
  /// shape that it broadcasts with `rank` axes.
  Value operand(int input, int64_t rank);
  ArrayRef<Item> sequence(int input);
  ArrayRef<int64_t> shapeOf(int input);

  /// Null unless it is a constant, or one that was dequantized.
  HostTensor findConstant(int input);
  /// Whether it is a constant whose elements all equal `number`.
  bool holdsOnly(int input, double number);
  /// These refuse an input that is no constant. Lists are empty if absent.
  HostTensor getConstant(int input);
  Shape integers(int input);
  SmallVector<double> reals(int input);
  int64_t integer(int input, std::optional<int64_t> fallback = {});
  double real(int input, std::optional<double> fallback = {});
  /// As `integers`, but of any size.
  Shape bounds(int input);

  bool has(StringRef name) { return find(name); }
  int64_t integer(StringRef name, std::optional<int64_t> fallback = {});
  double real(StringRef name, std::optional<double> fallback = {});
  bool flag(StringRef name, bool fallback = false) {
    return integer(name, fallback) != 0;
  }
  Shape integers(StringRef name);
  SmallVector<double> reals(StringRef name);
  /// `count` integers, which are all `fallback` if the attribute is absent.
  Shape integers(StringRef name, int64_t count,
                 std::optional<int64_t> fallback = {});
  StringRef text(StringRef name, StringRef fallback = "");
  SmallVector<StringRef> texts(StringRef name);
  /// The attribute, which must be one of `choices`. The first is the default.
  StringRef choice(StringRef name, ArrayRef<StringRef> choices);
  /// The element type that an attribute names.
  Type elementType(StringRef name, ElementType fallback = ElementType::Unknown);

  /// The attribute `axis`, counted from the front.
  int64_t axis(Value tensor, std::optional<int64_t> fallback = {});
  /// The axes, which were an attribute before they became this input. They are
  /// counted from the front, and none comes twice.
  Shape axes(int input, int64_t rank);

private:
  const onnx::AttributeProto *find(StringRef name);
  const onnx::AttributeProto *find(StringRef name,
                                   onnx::AttributeProto::AttributeType type);
  Shape requireSensible(Shape integers);

  const Operands &operands;
  Block &main;
  SmallVector<bool> wasRead;
  llvm::StringSet<> readAttributes;
};

} // namespace mlir::armedge::from_onnx

#endif // ARMEDGE_IMPORT_ONNX_NODE_H
