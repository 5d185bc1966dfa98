#include "ShapeInference.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::armedge {

FailureOr<Shape> ObserveOp::inferResultShape() {
  if (getBits() < 2 || getBits() > 16)
    return emitOpError("expected 2 to 16 bits, but got ") << getBits();
  if (getAxis() && failed(checkAxis(*this, *getAxis(), getInput())))
    return failure();
  if (std::optional<Type> type = getQuantizedType())
    if (!isa<quant::QuantizedType>(*type) ||
        !isQuantizedTensor(getInput().getType().clone(*type)))
      return emitOpError("expected a quantized type that fits ")
             << getInput().getType() << ", but got " << *type;
  return Shape(getShape(getInput()));
}

FailureOr<Shape> QuantizeOp::inferResultShape() {
  return Shape(getShape(getInput()));
}

/// quantize(dequantize(q)) -> q, or requantize(q) if their types differ. The
/// other order rounds, and so it stays.
LogicalResult QuantizeOp::canonicalize(QuantizeOp op,
                                       PatternRewriter &rewriter) {
  auto producer = op.getInput().getDefiningOp<DequantizeOp>();
  if (!producer || op->use_empty())
    return rewriter.notifyMatchFailure(op, "it passes on no codes");
  Value codes = producer.getInput();
  if (codes.getType() != op.getType()) {
    if (hasChannelScales(codes.getType()) || hasChannelScales(op.getType()))
      return rewriter.notifyMatchFailure(op, "scales follow an axis");
    codes = RequantizeOp::create(rewriter, op.getLoc(), op.getType(), codes);
  }
  // The op is left for the driver to erase, so that other patterns can call
  // this.
  rewriter.replaceAllUsesWith(op, codes);
  return success();
}

FailureOr<Shape> DequantizeOp::inferResultShape() {
  return Shape(getShape(getInput()));
}

FailureOr<Shape> RequantizeOp::inferResultShape() {
  return Shape(getShape(getInput()));
}

OpFoldResult RequantizeOp::fold(FoldAdaptor) {
  return foldTo(*this, getInput());
}

} // namespace mlir::armedge
