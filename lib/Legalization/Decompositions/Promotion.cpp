// Spells out the conversions that ops apply to their operands.

#include "Decompositions/Decompositions.h"
#include "armedge/Dialect/StoredTensor.h"

#include <cmath>

namespace mlir::armedge {

static bool isIntegerTensor(Value value) {
  return isModelTensor(value.getType()) && !holdsReals(value.getType());
}

/// Integers that meet floats get a cast, and with it a range of their own.
/// Python numbers that meet integers become tensors of `integerType`.
static Value matchOperands(Operation *op, ValueRange operands, bool isReal,
                           Type integerType, GraphBuilder &graph) {
  if (!isModelTensor(op->getResult(0).getType()))
    return nullptr;
  SmallVector<Value> all(op->getOperands());
  for (Value &operand : MutableArrayRef(all).take_back(operands.size())) {
    if (isReal && isIntegerTensor(operand))
      operand = graph.cast(operand, graph.builder.getF32Type());
    else if (!isReal && isLiteral(operand))
      operand = graph.constant(
          getStoredTensor(operand).cast(getStorageDType(integerType)),
          "scalar");
  }
  if (llvm::equal(all, op->getOperands()))
    return nullptr;
  Operation *copy = graph.builder.clone(*op);
  copy->setOperands(all);
  return copy->getResult(0);
}

template <typename OpT>
static Value matchResultType(OpT op, GraphBuilder &graph) {
  return matchOperands(op, op->getOperands().drop_front(isa<WhereOp>(*op)),
                       holdsReals(op.getType()),
                       getElementTypeOrSelf(op.getType()), graph);
}

/// The whole number that a comparison of integers with `bound` can use instead.
static std::optional<int64_t> findWholeBound(BinaryKind kind, double bound) {
  bool roundsUp = kind == BinaryKind::lt || kind == BinaryKind::ge;
  double whole = roundsUp ? std::ceil(bound) : std::floor(bound);
  bool isOrdering = kind != BinaryKind::eq && kind != BinaryKind::ne;
  // Up to here, PyTorch's conversion of the integers to float is exact.
  if (std::abs(bound) < 0x1p24 && (isOrdering || whole == bound))
    return whole;
  return std::nullopt;
}

static Value matchBinaryTypes(BinaryOp op, GraphBuilder &graph) {
  if (!op.isComparison())
    return matchResultType(op, graph);
  Value lhs = op.getLhs(), rhs = op.getRhs();
  // The importer spells out PyTorch's promotion to float.
  Value integers = lhs;
  if (auto cast = lhs.getDefiningOp<CastOp>();
      cast && isFloatTensor(lhs.getType()) &&
      getRealDType(cast.getInput().getType()) != DType::Bool)
    integers = cast.getInput();
  if (isIntegerTensor(integers) && isLiteral(rhs) && holdsReals(rhs.getType()))
    if (auto whole = findWholeBound(op.getKind(), float(*getStoredScalar(rhs))))
      return graph.binary(op.getKind(), integers, graph.literal(*whole));
  return matchOperands(op, op.getOperands(),
                       holdsReals(lhs.getType()) || holdsReals(rhs.getType()),
                       graph.builder.getI64Type(), graph);
}

void populatePromotionDecompositions(RewritePatternSet &patterns) {
  addDecomposition(patterns, matchBinaryTypes);
  addDecomposition(patterns, matchResultType<CumsumOp>);
  addDecomposition(patterns, matchResultType<ReduceOp>);
  addDecomposition(patterns, matchResultType<UnaryOp>);
  addDecomposition(patterns, matchResultType<WhereOp>);
}

} // namespace mlir::armedge
