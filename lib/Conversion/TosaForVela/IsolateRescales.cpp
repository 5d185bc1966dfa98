#include "TosaForVela/Utils/Fusion.h"
#include "TosaForVela/Utils/Workaround.h"
#include "armedge/Conversion/Passes.h"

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
  return target.family != TargetFamily::U85 &&
         std::max(getBits(op), getBits(op.getInput())) > 16;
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
  return isElementwise(op) ||
         (isa<tosa::ReduceMinOp>(op) && target.family != TargetFamily::U85);
}

struct KeepRescaleFromSlice : Workaround<tosa::RescaleOp> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(tosa::RescaleOp op,
                                PatternRewriter &rewriter) const override {
    tosa::SliceOp slice = findMovedSlice(op.getInput());
    if (!slice || isWhole(slice) || isFusedIntoReader(op, target))
      return rewriter.notifyMatchFailure(op, "is given no slice");
    // A late fusion into a reader keeps only one slice and one shape.
    bool isMovedAgain = llvm::any_of(op->getUsers(), [&](Operation *user) {
      return (isView(user) || isa<tosa::SliceOp>(user)) &&
             llvm::any_of(followViews(user->getResult(0)).getUsers(),
                          [&](Operation *reader) {
                            return readsElementwise(reader, target);
                          });
    });
    if (!becomesProduct(op, target) && !isMovedAgain)
      return rewriter.notifyMatchFailure(op, "keeps its slice");
    return insertSpacer(rewriter, op.getInputMutable(), Spacer::Copy, target);
  }
};

/// Vela splits a RESCALE into one for each part of its operand, unless the op
/// that writes one of them has a scale already.
struct KeepRescaleFromParts : Workaround<tosa::RescaleOp> {
  using Workaround::Workaround;

  static bool isWrittenScaled(Value part) {
    auto rescale = part.getDefiningOp<tosa::RescaleOp>();
    return rescale && part.hasOneUse() && !hasUnitScale(rescale) &&
           !rescale.getOutputUnsigned() && getRank(part) == 4 &&
           getShape(part).front() == 1 &&
           isa_and_present<tosa::Conv2DOp>(rescale.getInput().getDefiningOp());
  }

  /// Whether the RESCALE of `part` would have nothing to be fused into.
  static bool isCopied(Value part) {
    Operation *producer = getSoleProducer(part);
    return !producer || isWrittenInParts(producer) ||
           isa<tosa::ConstOp, tosa::SliceOp, tosa::TransposeOp, tosa::ClampOp>(
               producer);
  }

  LogicalResult matchAndRewrite(tosa::RescaleOp op,
                                PatternRewriter &rewriter) const override {
    Operation *join = getSoleProducer(op.getInput());
    if (!isWrittenInParts(join) || isFusedIntoReader(op, target) ||
        llvm::any_of(join->getOperands(), isWrittenScaled))
      return rewriter.notifyMatchFailure(op, "is not split");
    ValueRange parts = isa<tosa::ConcatOp>(join)
                           ? join->getOperands()
                           : join->getOperands().take_front();
    if (!becomesProduct(op, target) && getScale(op) && !findJoiningUse(op) &&
        llvm::all_of(parts, isCopied))
      return rewriter.notifyMatchFailure(op, "is split rightly");
    return insertSpacer(rewriter, op.getInputMutable(), Spacer::Copy, target);
  }
};

struct KeepRescaleFromJoin : Workaround<tosa::RescaleOp> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(tosa::RescaleOp op,
                                PatternRewriter &rewriter) const override {
    OpOperand *use = findJoiningUse(op);
    if (!use || !becomesProduct(op, target) || !runsByItself(op, target))
      return rewriter.notifyMatchFailure(op, "keeps its place in the result");
    return insertSpacer(rewriter, *use, Spacer::WholeSlice, target);
  }
};

/// Vela gives each elementwise reader a RESCALE of its own, which reads in the
/// shape of the original and writes in that of the reader.
struct KeepRescaleFromReaders : Workaround<tosa::RescaleOp> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(tosa::RescaleOp op,
                                PatternRewriter &rewriter) const override {
    Value shared = followViews(op);
    auto isSlice = llvm::IsaPred<tosa::SliceOp>;
    bool isSliced = llvm::any_of(shared.getUsers(), isSlice);
    if ((shared.hasOneUse() && !isSliced) || !runsByItself(op, target) ||
        !llvm::all_of(shared.getUsers(), [&](Operation *user) {
          return readsElementwise(user, target);
        }))
      return rewriter.notifyMatchFailure(op, "is not repeated");
    if (shared.hasOneUse() && getSoleUse(shared.user_begin()->getResult(0)))
      return rewriter.notifyMatchFailure(op, "has one reader");

    bool isReshaped = getShape(shared) != getShape(op);
    if ((isSliced && becomesProduct(op, target)) ||
        ((isReshaped || isSliced) && !getScale(op)))
      return insertSpacerAfter(rewriter, op, Spacer::Copy, target);
    if (!isReshaped)
      return rewriter.notifyMatchFailure(op, "is repeated rightly");
    Rebuilder tosa(rewriter, op, target);
    Value input = tosa.reshape(op.getInput(), getShape(shared));
    rewriter.replaceAllUsesWith(shared, tosa.rescaleLike(op, input));
    return success();
  }
};

} // namespace
} // namespace vela

namespace {
struct IsolateRescalesPass
    : ReportingPass<impl::IsolateRescalesPassBase<IsolateRescalesPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return vela::workAround<
        vela::KeepRescaleFromSlice, vela::KeepRescaleFromParts,
        vela::KeepRescaleFromJoin, vela::KeepRescaleFromReaders>(
        getOperation());
  }
};
} // namespace

} // namespace mlir::armedge
