#include "Utils/Bypass.h"

namespace mlir::armedge {

void bypass(Operation *op, Value source, PatternRewriter &rewriter) {
  SmallVector<Operation *> users(op->getUsers());
  rewriter.replaceOp(op, source);
  for (Operation *user : users) {
    if (auto quantize = dyn_cast<QuantizeOp>(user)) {
      rewriter.setInsertionPoint(quantize);
      (void)QuantizeOp::canonicalize(quantize, rewriter);
    }
  }
}

LogicalResult bypassIfFolds(Operation *op, PatternRewriter &rewriter) {
  // The dialect's folders never change an op in place, or give a constant.
  SmallVector<OpFoldResult, 1> folded;
  if (!isa_and_present<ArmEdgeDialect>(op->getDialect()) ||
      failed(op->fold(folded)))
    return rewriter.notifyMatchFailure(op, "it returns no operand as it is");
  bypass(op, cast<Value>(folded.front()), rewriter);
  return success();
}

} // namespace mlir::armedge
