#include "ShapeInference.h"
#include "armedge/Dialect/Device.h"

namespace mlir::armedge {

FailureOr<Shape> AliasOp::inferResultShape() {
  return Shape(getShape(getInput()));
}

OpFoldResult AliasOp::fold(FoldAdaptor) {
  // A detach must keep stopping gradients.
  return foldTo(*this, getInput(), !getDetach());
}

FailureOr<Shape> CloneOp::inferResultShape() {
  return Shape(getShape(getInput()));
}

OpFoldResult CloneOp::fold(FoldAdaptor) { return foldTo(*this, getInput()); }

FailureOr<Shape> CastOp::inferResultShape() {
  return Shape(getShape(getInput()));
}

OpFoldResult CastOp::fold(FoldAdaptor) { return foldTo(*this, getInput()); }

FailureOr<Shape> ToCopyOp::inferResultShape() {
  return Shape(getShape(getInput()));
}

OpFoldResult ToCopyOp::fold(FoldAdaptor) {
  return foldTo(*this, getInput(),
                !getDevice() || isSameDevice(getDevice(), getSourceDevice()));
}

FailureOr<Shape> CopyOp::inferResultShape() {
  ArrayRef<int64_t> shape = getShape(getDestination());
  if (failed(checkBroadcastsTo(*this, getSource(), shape)))
    return failure();
  return Shape(shape);
}

OpFoldResult CopyOp::fold(FoldAdaptor) {
  return foldTo(*this, getSource(), getType().hasStaticShape());
}

FailureOr<Shape> DropoutOp::inferResultShape() {
  if (!(getP() >= 0 && getP() <= 1))
    return emitOpError("expected a probability, but got ") << getP();
  return Shape(getShape(getInput()));
}

OpFoldResult DropoutOp::fold(FoldAdaptor) {
  return foldTo(*this, getInput(), !getTraining() || getP() == 0);
}

void DropoutOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  // It advances the random number generator.
  if (getTraining())
    effects.emplace_back(MemoryEffects::Write::get());
}

} // namespace mlir::armedge
