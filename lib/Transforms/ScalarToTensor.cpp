#include "Utils/TensorNames.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Transforms/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_SCALARTOTENSORPASS
#include "armedge/Transforms/Passes.h.inc"

namespace {

/// Whether the op converts its operands to floats.
bool computesInFloat(Operation *op) {
  auto binary = dyn_cast<BinaryOp>(op);
  if (binary && binary.isComparison())
    return llvm::any_of(op->getOperandTypes(), holdsReals);
  return holdsReals(op->getResult(0).getType());
}

template <typename OpT>
struct StoreLiterals : OpRewritePattern<OpT> {
  StoreLiterals(MLIRContext *context, bool matchRank, TensorNames &names)
      : OpRewritePattern<OpT>(context), matchRank(matchRank), names(names) {}

  LogicalResult matchAndRewrite(OpT op,
                                PatternRewriter &rewriter) const override {
    if (!isModelTensor(op.getType()) || isa<PointwiseOp>(op->getParentOp()) ||
        llvm::none_of(op->getOperands(), isLiteral))
      return rewriter.notifyMatchFailure(op, "no literal stands for a tensor");
    if (isQuantizedTensor(op.getType()) ||
        llvm::any_of(op->getOperandTypes(), isQuantizedTensor))
      return rewriter.notifyMatchFailure(op, "a constant would need a scale");
    if (matchRank && !computesInFloat(op))
      return rewriter.notifyMatchFailure(op, "integers are not observed");

    // Each use gets a constant of its own, so that no two share a scale.
    GraphBuilder graph(rewriter, op.getLoc());
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isLiteral(operand.get()))
        continue;
      HostTensor value = getStoredTensor(operand.get());
      if (matchRank || isFloat(value.getDType()))
        value = value.cast(DType::F32);
      if (matchRank)
        value = value.reshaped(Shape(getRank(op.getResult()), 1));
      Value constant = graph.constant(value, names.claimFor(op, "_scalar"));
      rewriter.modifyOpInPlace(op, [&] { operand.set(constant); });
    }
    return success();
  }

  bool matchRank;
  TensorNames &names;
};

struct ScalarToTensorPass
    : ReportingPass<impl::ScalarToTensorPassBase<ScalarToTensorPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    TensorNames names(getOperation());
    return rewriteWith<StoreLiterals<BinaryOp>, StoreLiterals<WhereOp>>(
        getOperation(), matchRank.getValue(), names);
  }
};

} // namespace

} // namespace mlir::armedge
