#include "TosaForVela/Utils/Workaround.h"
#include "TosaForVela/Utils/Graph.h"
#include "armedge/Conversion/VelaBarrier.h"

namespace mlir::armedge::vela {

Rebuilder::Rebuilder(PatternRewriter &rewriter, Operation *op,
                     const Target &target)
    : TosaBuilder(op->getBlock(), target, getNoAlternatives(), op->getLoc()) {
  builder.setListener(rewriter.getListener());
  builder.setInsertionPoint(op);
}

Alternatives &Rebuilder::getNoAlternatives() {
  static thread_local Alternatives none;
  return none;
}

Value Rebuilder::sliceWhole(Value input) {
  Value start = shape(Shape(getRank(input), 0));
  return unary<tosa::SliceOp>(input, start, shape(getShape(input)));
}

tosa::RescaleOp Rebuilder::rescaleLike(tosa::RescaleOp op, Value input) {
  return cloneWith(op, input, getShape(input)).getDefiningOp<tosa::RescaleOp>();
}

Value Rebuilder::cloneWith(Operation *op, ValueRange operands,
                           ArrayRef<int64_t> shape) {
  Operation *copy = builder.clone(*op);
  copy->setOperands(0, operands.size(), operands);
  Value result = copy->getResult(0);
  result.setType(RankedTensorType::get(shape, getElementTypeOrSelf(result)));
  return result;
}

void swapOperands(PatternRewriter &rewriter, Operation *op) {
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  rewriter.modifyOpInPlace(op, [&] { op->setOperands(0, 2, {rhs, lhs}); });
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

LogicalResult insertSpacer(PatternRewriter &rewriter, OpOperand &use,
                           Spacer spacer, const Target &target) {
  Operation *reader = use.getOwner();
  Rebuilder tosa(rewriter, reader, target);
  tosa.location = use.get().getLoc();
  Value spaced = createSpacer(tosa, use.get(), spacer);
  if (!spaced)
    return rewriter.notifyMatchFailure(reader, "the NPU cannot copy the type");
  rewriter.modifyOpInPlace(reader, [&] { use.set(spaced); });
  return success();
}

LogicalResult insertSpacerAfter(PatternRewriter &rewriter, Operation *op,
                                Spacer spacer, const Target &target) {
  Value result = op->getResult(0);
  auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  Rebuilder tosa(rewriter, op, target);
  tosa.builder.setInsertionPointAfter(op);
  Value spaced = createSpacer(tosa, result, spacer);
  if (!spaced)
    return rewriter.notifyMatchFailure(op, "the NPU cannot copy the type");
  for (OpOperand *use : uses)
    rewriter.modifyOpInPlace(use->getOwner(), [&] { use->set(spaced); });
  return success();
}

} // namespace mlir::armedge::vela
