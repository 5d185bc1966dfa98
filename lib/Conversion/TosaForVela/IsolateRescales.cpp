#include "TosaForVela/Utils/Workaround.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_ISOLATERESCALESPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

bool runsByItself(tosa::RescaleOp op, const Target &target) {
  return !isFusedIntoReader(op, target) && !isFusedIntoProducer(op, target);
}

/// Whether Vela rebuilds `op` as a MUL, of whole tensors whatever part of them
/// it was to read or write.
bool becomesProduct(tosa::RescaleOp op, const Target &target) {
  return !isU85(target) && std::max(getBits(op), getBits(op.getInput())) > 16;
}

/// Whether `op` is an elementwise op by the time that Vela splits RESCALEs, or
/// has become a part of such ops.
bool readsElementwise(Operation *op, const Target &target) {
  if (auto rescale = dyn_cast<tosa::RescaleOp>(op))
    return canScaleOperand(rescale) && isFusedIntoReader(rescale, target);
  if (isa<tosa::SliceOp>(op))
    return llvm::all_of(
        followViews(op->getResult(0)).getUsers(), [&](Operation *user) {
          return !isa<tosa::SliceOp>(user) && readsElementwise(user, target);
        });
  return isElementwise(op) || (isa<tosa::ReduceMinOp>(op) && !isU85(target));
}

LogicalResult keepRescaleFromSlice(tosa::RescaleOp op, Rebuilder &tosa) {
  tosa::SliceOp slice = findMovedSlice(op.getInput());
  if (!slice || isWhole(slice) || isFusedIntoReader(op, tosa.target))
    return tosa.decline("is given no slice");
  // A late fusion into a reader keeps only one slice and one shape.
  bool isMovedAgain = llvm::any_of(op->getUsers(), [&](Operation *user) {
    return (isView(user) || isa<tosa::SliceOp>(user)) &&
           llvm::any_of(followViews(user->getResult(0)).getUsers(),
                        [&](Operation *reader) {
                          return readsElementwise(reader, tosa.target);
                        });
  });
  if (!becomesProduct(op, tosa.target) && !isMovedAgain)
    return tosa.decline("keeps its slice");
  return tosa.insertSpacer(op.getInputMutable(), Spacer::Copy);
}

bool isWrittenScaled(Value part) {
  auto rescale = part.getDefiningOp<tosa::RescaleOp>();
  return rescale && part.hasOneUse() && !hasUnitScale(rescale) &&
         !rescale.getOutputUnsigned() && getRank(part) == 4 &&
         getShape(part).front() == 1 &&
         isa_and_present<tosa::Conv2DOp>(rescale.getInput().getDefiningOp());
}

/// Whether the RESCALE of `part` would have nothing to be fused into.
bool isCopied(Value part) {
  Operation *producer = getSoleProducer(part);
  return !producer || isWrittenInParts(producer) ||
         isa<tosa::ConstOp, tosa::SliceOp, tosa::TransposeOp, tosa::ClampOp>(
             producer);
}

/// Vela splits a RESCALE into one for each part of its operand, unless the op
/// that writes one of them has a scale already.
LogicalResult keepRescaleFromParts(tosa::RescaleOp op, Rebuilder &tosa) {
  Operation *join = getSoleProducer(op.getInput());
  if (!isWrittenInParts(join) || isFusedIntoReader(op, tosa.target) ||
      llvm::any_of(join->getOperands(), isWrittenScaled))
    return tosa.decline("is not split");
  ValueRange parts = isa<tosa::ConcatOp>(join)
                         ? join->getOperands()
                         : join->getOperands().take_front();
  if (!becomesProduct(op, tosa.target) && getScale(op) && !findJoiningUse(op) &&
      llvm::all_of(parts, isCopied))
    return tosa.decline("is split rightly");
  return tosa.insertSpacer(op.getInputMutable(), Spacer::Copy);
}

LogicalResult keepRescaleFromJoin(tosa::RescaleOp op, Rebuilder &tosa) {
  OpOperand *use = findJoiningUse(op);
  if (!use || !becomesProduct(op, tosa.target) ||
      !runsByItself(op, tosa.target))
    return tosa.decline("keeps its place in the result");
  return tosa.insertSpacer(*use, Spacer::WholeSlice);
}

/// Vela gives each elementwise reader a RESCALE of its own, which reads in the
/// shape of the original and writes in that of the reader.
LogicalResult keepRescaleFromReaders(tosa::RescaleOp op, Rebuilder &tosa) {
  Value shared = followViews(op);
  auto isSlice = llvm::IsaPred<tosa::SliceOp>;
  bool isSliced = llvm::any_of(shared.getUsers(), isSlice);
  if ((shared.hasOneUse() && !isSliced) || !runsByItself(op, tosa.target) ||
      !llvm::all_of(shared.getUsers(), [&](Operation *user) {
        return readsElementwise(user, tosa.target);
      }))
    return tosa.decline("is not repeated");
  if (shared.hasOneUse() && getSoleUse(shared.user_begin()->getResult(0)))
    return tosa.decline("has one reader");

  bool isReshaped = getShape(shared) != getShape(op);
  if ((isSliced && becomesProduct(op, tosa.target)) ||
      ((isReshaped || isSliced) && !getScale(op)))
    return tosa.insertSpacerAfter(op, Spacer::Copy);
  if (!isReshaped)
    return tosa.decline("is repeated rightly");
  Value input = tosa.reshape(op.getInput(), getShape(shared));
  tosa.rewriter.replaceAllUsesWith(shared, tosa.rescaleLike(op, input));
  return success();
}

struct IsolateRescalesPass
    : WorkaroundPass<impl::IsolateRescalesPassBase<IsolateRescalesPass>,
                     keepRescaleFromSlice, keepRescaleFromParts,
                     keepRescaleFromJoin, keepRescaleFromReaders> {
  using WorkaroundPass::WorkaroundPass;
};

} // namespace
} // namespace vela

} // namespace mlir::armedge
