// The table from ONNX's operators to the functions that build them.

#ifndef ARMEDGE_IMPORT_ONNX_OPERATORS_OPERATORS_H
#define ARMEDGE_IMPORT_ONNX_OPERATORS_OPERATORS_H

#include "Onnx/Node.h"
#include <functional>

namespace mlir::armedge::from_onnx {

/// One item for each output. One that armedge cannot give is null or left out;
/// that refuses the node only if the model uses it.
struct Results : SmallVector<Item> {
  Results() = default;
  Results(Item item) { push_back(std::move(item)); }
  Results(Value value) : Results(Item(value)) {}
  Results(HostTensor data) : Results(Item(std::move(data))) {}
  Results(std::initializer_list<Value> values)
      : SmallVector<Item>(values.begin(), values.end()) {}
};

using BuildFunction = std::function<Results(Node &)>;

/// A row serves all opsets. Names outside the standard domain have theirs in
/// front.
class OperatorTable {
public:
  static const OperatorTable &get();

  /// `names` are separated by spaces.
  void add(StringRef names, const BuildFunction &build);
  /// For an operator that only moves the elements of its first input. It moves
  /// quantized codes as the reals that they stand for.
  void addMove(StringRef names,
               const std::function<Results(Node &, Value)> &build);

  /// Null if the operator is unknown.
  BuildFunction find(StringRef name) const { return rows.lookup(name); }

  auto getNames() const { return rows.keys(); }

private:
  llvm::StringMap<BuildFunction> rows;
};

/// Why there is no row of that name.
StringRef explainUnknownOperator(StringRef name);

void addActivationRows(OperatorTable &table);
void addArithmeticRows(OperatorTable &table);
void addConstructorRows(OperatorTable &table);
void addIndexingRows(OperatorTable &table);
void addLossRows(OperatorTable &table);
void addMatrixRows(OperatorTable &table);
void addMovementRows(OperatorTable &table);
void addNormRows(OperatorTable &table);
void addQuantizationRows(OperatorTable &table);
void addRecurrentRows(OperatorTable &table);
void addReductionRows(OperatorTable &table);
void addSequenceRows(OperatorTable &table);
void addSignalRows(OperatorTable &table);
void addWindowRows(OperatorTable &table);

/// These are parts of the families above.
void addAttentionRows(OperatorTable &table);
void addResizeRows(OperatorTable &table);
void addWarpRows(OperatorTable &table);

// What several families build.

/// `[N, C, spatial...]` by `weight`, with the node's attributes.
Value buildConvolution(Node &node, Value input, Value weight, Value bias);
Value buildAveragePool(Node &node, Value input);
Value buildGlobalPool(Node &node, PoolKind kind, Value input);
/// As NumPy's `matmul`.
Value buildProduct(Node &node, Value lhs, Value rhs);
Value buildGemm(Node &node, Value lhs, Value rhs, Value term);

/// Joins tensors along a new axis, and takes one apart along an axis.
Value stackItems(Node &node, ArrayRef<Item> items, int64_t axis);
std::vector<Item> unstackTensor(Node &node, Value tensor, int64_t axis);

} // namespace mlir::armedge::from_onnx

#endif // ARMEDGE_IMPORT_ONNX_OPERATORS_OPERATORS_H
