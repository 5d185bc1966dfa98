#include "Recipes/Fusion.h"

namespace mlir::armedge {

static unsigned getBitsBeforeWidening(Value value) {
  auto widening = value.getDefiningOp<tosa::RescaleOp>();
  return getBits(widening ? widening.getInput() : value);
}

unsigned findInputBits(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<tosa::ReshapeOp, tosa::ClampOp>(op))
    return findInputBits(op->getOperand(0));
  if (auto rescale = dyn_cast_if_present<tosa::RescaleOp>(op)) {
    unsigned bits = getBits(rescale.getInput());
    return bits <= 16 ? bits : findInputBits(rescale.getInput());
  }
  if (isa_and_present<tosa::Conv2DOp, tosa::DepthwiseConv2DOp, tosa::MatMulOp,
                      tosa::TableOp, tosa::CastOp>(op))
    return getBits(op->getOperand(0));
  if (isa_and_present<tosa::AddOp, tosa::SubOp, tosa::MulOp, tosa::MinimumOp,
                      tosa::MaximumOp>(op)) {
    unsigned bits = getBitsBeforeWidening(op->getOperand(0));
    if (bits == getBitsBeforeWidening(op->getOperand(1)))
      return bits;
  }
  return getBits(value);
}

} // namespace mlir::armedge
