#include "Recipes/Fusion.h"

namespace mlir::armedge {

static unsigned getElementBits(Value value) {
  return getElementTypeOrSelf(value).getIntOrFloatBitWidth();
}

static unsigned getBitsBeforeWidening(Value value) {
  auto widening = value.getDefiningOp<tosa::RescaleOp>();
  return getElementBits(widening ? widening.getInput() : value);
}

unsigned findInputBits(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<tosa::ReshapeOp, tosa::ClampOp>(op))
    return findInputBits(op->getOperand(0));
  if (auto rescale = dyn_cast_if_present<tosa::RescaleOp>(op)) {
    unsigned bits = getElementBits(rescale.getInput());
    return bits <= 16 ? bits : findInputBits(rescale.getInput());
  }
  if (isa_and_present<tosa::Conv2DOp, tosa::DepthwiseConv2DOp, tosa::MatMulOp,
                      tosa::TableOp, tosa::CastOp>(op))
    return getElementBits(op->getOperand(0));
  if (isa_and_present<tosa::AddOp, tosa::SubOp, tosa::MulOp, tosa::MinimumOp,
                      tosa::MaximumOp>(op)) {
    unsigned bits = getBitsBeforeWidening(op->getOperand(0));
    if (bits == getBitsBeforeWidening(op->getOperand(1)))
      return bits;
  }
  return getElementBits(value);
}

} // namespace mlir::armedge
