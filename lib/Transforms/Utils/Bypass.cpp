#include "Utils/Bypass.h"

namespace mlir::armedge {

/// Makes the users of `quantize` read `codes` without a detour through floats.
static void skipFloats(Value codes, QuantizeOp quantize,
                       PatternRewriter &rewriter) {
  if (codes.getType() != quantize.getType()) {
    if (hasChannelScales(codes.getType()) ||
        hasChannelScales(quantize.getType()))
      return;
    codes = RequantizeOp::create(rewriter, quantize.getLoc(),
                                 quantize.getType(), codes);
  }
  rewriter.replaceAllUsesWith(quantize, codes);
}

LogicalResult bypass(Operation *op, Value source, PatternRewriter &rewriter) {
  if (source.getType() != op->getResult(0).getType())
    return rewriter.notifyMatchFailure(op, "it changes the type");
  if (auto dequantize = source.getDefiningOp<DequantizeOp>())
    for (Operation *user : op->getUsers())
      if (auto quantize = dyn_cast<QuantizeOp>(user))
        skipFloats(dequantize.getInput(), quantize, rewriter);
  rewriter.replaceOp(op, source);
  return success();
}

} // namespace mlir::armedge
