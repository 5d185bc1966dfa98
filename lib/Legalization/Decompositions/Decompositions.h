// The rewrites of armedge-decompose, by family.

#ifndef ARMEDGE_LEGALIZATION_DECOMPOSITIONS_DECOMPOSITIONS_H
#define ARMEDGE_LEGALIZATION_DECOMPOSITIONS_DECOMPOSITIONS_H

#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Marks.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::armedge {

/// Gives the ops between `previous`, which may be null, and `op` the marks of
/// `op`, and with them its quantization rule.
void passOnMarks(Operation *op, Operation *previous);

/// Whether `value` follows from stored tensors alone. Folding will then store
/// it, at the latest when training has ended.
bool isKnownAheadOfTime(Value value);

/// Whether `value` is one stored number that no training changes, so that a
/// table can hold it.
bool isFixedScalar(Value value);

/// `decompose` builds the replacement of an op. It declines by returning null,
/// and must then have built nothing.
template <typename OpT>
void addDecomposition(RewritePatternSet &patterns,
                      Value (*decompose)(OpT, GraphBuilder &)) {
  struct Pattern : OpRewritePattern<OpT> {
    Pattern(MLIRContext *context, Value (*decompose)(OpT, GraphBuilder &))
        : OpRewritePattern<OpT>(context), decompose(decompose) {}

    LogicalResult matchAndRewrite(OpT op,
                                  PatternRewriter &rewriter) const override {
      if (op->hasAttr(kKeepFloatMark) || isa<PointwiseOp>(op->getParentOp()) ||
          llvm::any_of(op->getOperandTypes(), isQuantizedTensor))
        return rewriter.notifyMatchFailure(op, "its precision is settled");
      Operation *previous = op->getPrevNode();
      rewriter.setInsertionPoint(op);
      GraphBuilder graph(rewriter, op.getLoc());
      Value replacement = decompose(op, graph);
      if (!replacement)
        return rewriter.notifyMatchFailure(op, "the target runs it as it is");
      passOnMarks(op, previous);
      rewriter.replaceOp(op, replacement);
      return success();
    }

    Value (*decompose)(OpT, GraphBuilder &);
  };
  patterns.add<Pattern>(patterns.getContext(), decompose);
}

void populateArithmeticDecompositions(RewritePatternSet &patterns);
void populateLogicDecompositions(RewritePatternSet &patterns);
void populateMovementDecompositions(RewritePatternSet &patterns);
void populatePromotionDecompositions(RewritePatternSet &patterns);
void populateReductionDecompositions(RewritePatternSet &patterns);
void populateWeightDecompositions(RewritePatternSet &patterns);

} // namespace mlir::armedge

#endif // ARMEDGE_LEGALIZATION_DECOMPOSITIONS_DECOMPOSITIONS_H
