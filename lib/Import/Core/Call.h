// One call of an operator: its arguments, and the means to build its results.

#ifndef ARMEDGE_IMPORT_CORE_CALL_H
#define ARMEDGE_IMPORT_CORE_CALL_H

#include "Archive/Schema.h"
#include "Core/Formula.h"
#include "Core/NodeBuilder.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::armedge {

/// Names an argument, or gives the position of one that has no default.
struct Key {
  Key(const char *name) : name(name) {}
  Key(int position) : position(position) {}

  StringRef name;
  int position = -1;
};

class Call : public NodeBuilder {
public:
  /// `lookUp` gives the present value of a name in `graph`.
  Call(OpBuilder &builder, Location location, const pt2::Graph &graph,
       const pt2::Node &node, function_ref<Value(StringRef)> lookUp,
       const llvm::StringSet<> &usedNames);

  /// Such as "aten.add.Tensor".
  StringRef getTarget() const { return node.target; }

  /// Refuses the call if the operator overlooked an argument that may matter.
  void requireArgumentsRead();
  void ignore(std::initializer_list<Key> keys);

  /// Null if the argument is absent or None.
  const pt2::Argument *find(Key key);
  bool has(Key key) { return find(key); }
  bool isTensor(Key key);

  /// A tensor or a scalar.
  Value value(Key key);
  /// A number becomes a tensor of rank 0.
  Value tensor(Key key);
  Value optionalTensor(Key key) { return has(key) ? tensor(key) : Value(); }
  /// As `tensor`, converted to floats.
  Formula formula(Key key) { return {*this, tensor(key)}; }
  /// A list of tensors that is not empty.
  SmallVector<Value> tensors(Key key);
  /// A list in which None is null.
  SmallVector<Value> optionalTensors(Key key);
  /// As `tensor`, but it may have been quantized by the model.
  Value codes(Key key);

  int64_t integer(Key key, std::optional<int64_t> fallback = {});
  double real(Key key, std::optional<double> fallback = {});
  bool flag(Key key, bool fallback = false) { return real(key, fallback) != 0; }
  StringRef text(Key key, StringRef fallback = "");
  /// Null if absent.
  StringAttr textAttribute(Key key);
  /// Lists are empty if absent, and one number counts as a list.
  Shape integers(Key key);
  SmallVector<double> reals(Key key);
  /// `count` integers, for which one may stand.
  Shape perAxis(Key key, int64_t count, std::optional<int64_t> fallback = {});

  /// An integer that may be symbolic.
  OpFoldResult size(Key key, std::optional<int64_t> fallback = {});
  Sizes sizes(Key key);

  int64_t axis(Key key, Value tensor, std::optional<int64_t> fallback = {});
  /// Ascending; all of them if the list is absent or empty.
  Shape axes(Key key, Value tensor);

  /// What the export recorded about a tensor argument, or about a result.
  const pt2::TensorMeta &getMeta(Key key);
  const pt2::TensorMeta &getResultMeta(size_t index = 0);
  size_t getNumResults() const { return results.size(); }
  /// Whether there is such a result, and a node or an output reads it.
  bool isResultUsed(size_t index) const {
    return index < results.size() && usedNames.contains(results[index]->text);
  }
  /// The element type of a tensor result, or the type of a scalar one.
  Type getResultElementType(size_t index = 0);

  /// `sizes`, but static wherever the result is.
  Sizes asResultSizes(Sizes sizes);

  /// The data of a stored tensor that is not trained, or else null. The model
  /// may then not write to it.
  HostTensor freeze(Value tensor);
  /// Whether `tensor` follows from such tensors alone, which it then freezes.
  bool freezeIfFixed(Value tensor);
  /// Lets the model write to none of `stored`.
  void freezeAll(ArrayRef<Value> stored) {
    llvm::append_range(frozenTensors, stored);
  }
  ArrayRef<Value> getFrozenTensors() const { return frozenTensors; }

  /// Says that an operator that often returns a view has made a copy here.
  void markAsCopy() { copies = true; }
  bool isCopy() const { return copies; }

private:
  const pt2::Argument &get(Key key);
  ArrayRef<pt2::Argument> getList(Key key);
  Value toValue(const pt2::Argument &argument);
  OpFoldResult toSize(const pt2::Argument &argument);
  int64_t toInteger(const pt2::Argument &argument);
  double toReal(const pt2::Argument &argument);
  Value refuseArgument(const pt2::Argument &argument, StringRef expected);

  const pt2::Graph &graph;
  const pt2::Node &node;
  function_ref<Value(StringRef)> lookUp;
  const llvm::StringSet<> &usedNames;
  SmallVector<const pt2::Argument *> results;
  SmallVector<bool> wasRead;
  /// The argument that was asked for last, which refusals name.
  StringRef current;
  SmallVector<Value> frozenTensors;
  bool copies = false;
};

/// The type of a value of `graph`. Its elements are `none` if armedge has no
/// such type.
Type getExportedType(const pt2::Graph &graph, const pt2::Argument &argument,
                     MLIRContext *context);

/// The first argument, converted to the element type of the result.
Value getPromotedInput(Call &call);

/// A bool, int or float argument as `armedge.literal`.
Value makeLiteral(GraphBuilder &graph, const pt2::Argument &number);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_CORE_CALL_H
