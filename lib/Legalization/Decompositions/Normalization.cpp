#include "Decompositions/Decompositions.h"

namespace mlir::armedge {

/// A gain or bias that is computed at run time, as in a conditional norm, is an
/// activation like any other.
static Value separateRunTimeAffine(NormalizeOp op, GraphBuilder &graph) {
  if (llvm::all_of(op.getOperands().drop_front(), isKnownAheadOfTime))
    return nullptr;
  Value result = graph.create<NormalizeOp>(
      op.getType().getElementType(), op.getInput(), Value(), Value(),
      op.getAxesAttr(), op.getEpsAttr(), op.getUncenteredAttr());
  if (op.getWeight())
    result = graph.binary(BinaryKind::mul, result, op.getWeight());
  return op.getBias() ? graph.binary(BinaryKind::add, result, op.getBias())
                      : result;
}

void populateNormalizationDecompositions(RewritePatternSet &patterns) {
  addDecomposition(patterns, separateRunTimeAffine);
}

} // namespace mlir::armedge
