#include "TosaForVela/Utils/Workaround.h"
#include "armedge/Conversion/VelaBarrier.h"

namespace mlir::armedge::vela {

/// No workaround asks for an alternative.
static thread_local Alternatives noAlternatives;

Rebuilder::Rebuilder(PatternRewriter &rewriter, Operation *op,
                     const Target &target)
    : TosaBuilder(op->getBlock(), target, noAlternatives, op->getLoc()),
      rewriter(rewriter), op(op) {
  builder.setListener(rewriter.getListener());
  builder.setInsertionPoint(op);
}

void Rebuilder::moveBefore(Operation *other) {
  builder.setInsertionPoint(other);
  location = other->getLoc();
}

Value Rebuilder::sliceWhole(Value input) {
  Value start = shape(Shape(getRank(input), 0));
  return unary<tosa::SliceOp>(input, start, shape(getShape(input)));
}

tosa::RescaleOp Rebuilder::rescaleLike(tosa::RescaleOp model, Value input) {
  return cloneWith(model, input, getShape(input))
      .getDefiningOp<tosa::RescaleOp>();
}

Value Rebuilder::cloneWith(Operation *model, ValueRange operands,
                           ArrayRef<int64_t> shape) {
  Operation *copy = builder.clone(*model);
  copy->setOperands(0, operands.size(), operands);
  Value result = copy->getResult(0);
  result.setType(RankedTensorType::get(shape, getElementTypeOrSelf(result)));
  return result;
}

LogicalResult Rebuilder::replaceWith(Value result) {
  rewriter.replaceOp(op, result);
  return success();
}

LogicalResult Rebuilder::swapOperands() {
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  rewriter.modifyOpInPlace(op, [&] { op->setOperands(0, 2, {rhs, lhs}); });
  return success();
}

static Value createSpacer(Rebuilder &tosa, Value value, Spacer spacer) {
  unsigned bits = getBits(value);
  if (spacer == Spacer::WholeSlice && bits <= 32 && getRank(value) > 0)
    return tosa.sliceWhole(value);
  if (spacer != Spacer::Clamp || (bits != 8 && bits != 16))
    return createBarrier(tosa.builder, value, tosa.target);
  Type type = getElementTypeOrSelf(value);
  return tosa.unary<tosa::ClampOp>(value,
                                   IntegerAttr::get(type, llvm::minIntN(bits)),
                                   IntegerAttr::get(type, llvm::maxIntN(bits)));
}

LogicalResult Rebuilder::insertSpacer(OpOperand &use, Spacer spacer) {
  builder.setInsertionPoint(use.getOwner());
  location = use.get().getLoc();
  Value spaced = createSpacer(*this, use.get(), spacer);
  if (!spaced)
    return decline("the NPU cannot copy the type");
  rewriter.modifyOpInPlace(use.getOwner(), [&] { use.set(spaced); });
  return success();
}

LogicalResult Rebuilder::insertSpacerAfter(Operation *producer, Spacer spacer) {
  Value result = producer->getResult(0);
  auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  builder.setInsertionPointAfter(producer);
  location = producer->getLoc();
  Value spaced = createSpacer(*this, result, spacer);
  if (!spaced)
    return decline("the NPU cannot copy the type");
  for (OpOperand *use : uses)
    rewriter.modifyOpInPlace(use->getOwner(), [&] { use->set(spaced); });
  return success();
}

} // namespace mlir::armedge::vela
