// One operator of a TFLite file, as the function that builds it sees it.

#ifndef ARMEDGE_IMPORT_TFLITE_NODE_H
#define ARMEDGE_IMPORT_TFLITE_NODE_H

#include "Tflite/Tensor.h"
#include "Tflite/Values.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::armedge::tflite {

class Node : public NodeBuilder {
public:
  struct Operand {
    Tensor entry;
    /// Null if the entry has an obstacle.
    Value value;
  };

  Node(OpBuilder &builder, Location location, FlatTable options)
      : NodeBuilder(builder, location), options(options) {}

  bool has(size_t index) const {
    return index < operands.size() && operands[index];
  }
  Value tensor(size_t index);
  SmallVector<Value> tensors();

  /// The elements of an operand that must be a constant.
  HostTensor known(size_t index);
  /// These are cut to the range of int32, which no size exceeds.
  Shape integers(size_t index);
  Shape integers(size_t index, size_t count);
  int64_t integer(size_t index) { return integers(index, 1).front(); }

  template <typename T>
  T option(FlatSlot slot, T byDefault = {}) const {
    return options.scalar<T>(slot, byDefault);
  }
  bool flag(FlatSlot slot) const { return option<uint8_t>(slot) != 0; }
  /// An option that is a list of sizes or axes.
  Shape list(FlatSlot slot);

  /// Applies the fused activation that this option names.
  Value activate(Value value, FlatSlot slot);

  /// The floats of the bias for the products of two values, or null if absent.
  Value bias(size_t index, Value input, Value weight);

  /// The real numbers for an operand of plain integers. One scale serves all,
  /// or each has its own.
  Value scaleIntegers(size_t index, ArrayRef<double> scales);

  SmallVector<std::optional<Operand>> operands;
  SmallVector<Tensor> results;
  /// The quantized element type of each result, or null.
  SmallVector<Type> resultTypes;
  /// The new values of operands that are variables, by their position.
  SmallVector<std::pair<size_t, Value>> updates;

private:
  FlatTable options;
};

/// One value for each result, before it is rounded to the result's type.
struct NodeResults : SmallVector<Value> {
  NodeResults() = default;
  NodeResults(Value value) : SmallVector<Value>{value} {}
};

using NodeFunction = std::function<NodeResults(Node &)>;
/// By the operator's name, such as "CONV_2D".
using NodeTable = llvm::StringMap<NodeFunction>;

void addElementwiseNodes(NodeTable &table);
void addLayerNodes(NodeTable &table);
void addMovementNodes(NodeTable &table);
void addReductionNodes(NodeTable &table);
void addSliceNodes(NodeTable &table);
void addWindowNodes(NodeTable &table);

} // namespace mlir::armedge::tflite

#endif // ARMEDGE_IMPORT_TFLITE_NODE_H
