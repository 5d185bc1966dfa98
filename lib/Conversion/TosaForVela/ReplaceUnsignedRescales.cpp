#include "TosaForVela/Utils/Fusion.h"
#include "TosaForVela/Utils/Workaround.h"
#include "armedge/Conversion/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_REPLACEUNSIGNEDRESCALESPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

/// A uint8 code less 128, as int8, differs from it in the top bit alone.
int8_t flipTopBit(int64_t code) { return int8_t(code ^ 0x80); }

Value flipTopBits(Rebuilder &tosa, Value codes) {
  HostTensor table = HostTensor::allocate(DType::I8, 256);
  for (auto [index, entry] : llvm::enumerate(table.mutableValues<int8_t>()))
    entry = flipTopBit(int64_t(index) + INT8_MIN);
  return tosa.unary<tosa::TableOp>(codes, tosa.constant(table));
}

/// Whether `op` reads and writes int8 with one zero point and a scale of 1.
bool changesNothing(tosa::RescaleOp op) {
  return hasUnitScale(op) && op.getInput().getType() == op.getType() &&
         op.getInputUnsigned() == op.getOutputUnsigned() &&
         getSplatValue(op.getInputZp()) == getSplatValue(op.getOutputZp());
}

Value skipIfIdle(tosa::RescaleOp op) {
  return changesNothing(op) ? op.getInput() : op.getOutput();
}

struct ReplaceUnsignedResult : Workaround<tosa::RescaleOp> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(tosa::RescaleOp op,
                                PatternRewriter &rewriter) const override {
    std::optional<int64_t> zeroPoint = getSplatValue(op.getOutputZp());
    if (!op.getOutputUnsigned() || !zeroPoint)
      return rewriter.notifyMatchFailure(op, "result is signed");
    bool isLast =
        op->hasOneUse() && op->user_begin()->hasTrait<OpTrait::IsTerminator>();
    if (getBits(op) != 8)
      return shieldWideCodes(op, isLast, rewriter);
    if (isLast && !canScaleResult(op) &&
        !isWrittenInParts(getSoleProducer(op.getInput())))
      return rewriter.notifyMatchFailure(op, "runs last and by itself");

    Rebuilder tosa(rewriter, op, target);
    Value zero = tosa.scalar(flipTopBit(*zeroPoint), tosa.getIntegerType(8));
    tosa::RescaleOp toSigned = tosa.rescaleLike(op, op.getInput());
    toSigned.getOutputZpMutable().set(zero);
    toSigned.setOutputUnsigned(false);
    rewriter.replaceOp(op, flipTopBits(tosa, skipIfIdle(toSigned)));
    return success();
  }

  /// No table gives uint16, so copies keep its neighbours away.
  LogicalResult shieldWideCodes(tosa::RescaleOp op, bool isLast,
                                PatternRewriter &rewriter) const {
    auto isCopy = [](Operation *other) {
      return isa<tosa::ConcatOp>(other) && !isWrittenInParts(other);
    };
    if (canScaleResult(op) && !isCopy(getSoleProducer(op.getInput())))
      return insertSpacer(rewriter, op.getInputMutable(), Spacer::Copy, target);
    OpOperand *use = getSoleUse(op);
    if (isLast || (use && isCopy(use->getOwner())))
      return rewriter.notifyMatchFailure(op, "runs by itself");
    return insertSpacerAfter(rewriter, op, Spacer::Copy, target);
  }
};

struct ReplaceUnsignedOperand : Workaround<tosa::RescaleOp> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(tosa::RescaleOp op,
                                PatternRewriter &rewriter) const override {
    std::optional<int64_t> zeroPoint = getSplatValue(op.getInputZp());
    Value input = op.getInput();
    if (!op.getInputUnsigned() || !zeroPoint || getBits(input) != 8)
      return rewriter.notifyMatchFailure(op, "operand is not uint8");
    if (isa<BlockArgument>(skipViews(input)) && !mayBeStoredReshaped(input))
      return rewriter.notifyMatchFailure(op, "reads an input as it is");

    Rebuilder tosa(rewriter, op, target);
    Value zero = tosa.scalar(flipTopBit(*zeroPoint), tosa.getIntegerType(8));
    tosa::RescaleOp fromSigned = tosa.rescaleLike(op, flipTopBits(tosa, input));
    fromSigned.getInputZpMutable().set(zero);
    fromSigned.setInputUnsigned(false);
    rewriter.replaceOp(op, skipIfIdle(fromSigned));
    return success();
  }
};

} // namespace
} // namespace vela

namespace {
struct ReplaceUnsignedRescalesPass
    : ReportingPass<
          impl::ReplaceUnsignedRescalesPassBase<ReplaceUnsignedRescalesPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return vela::workAround<vela::ReplaceUnsignedResult,
                            vela::ReplaceUnsignedOperand>(getOperation());
  }
};
} // namespace

} // namespace mlir::armedge
