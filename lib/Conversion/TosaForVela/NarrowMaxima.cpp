#include "TosaForVela/Utils/Graph.h"
#include "TosaForVela/Utils/Workaround.h"
#include "armedge/Conversion/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_NARROWMAXIMAPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

/// A multiplier is never negative, so a RESCALE keeps the order of values.
struct NarrowMaximum : Workaround<tosa::ReduceMaxOp> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(tosa::ReduceMaxOp op,
                                PatternRewriter &rewriter) const override {
    auto widening = op.getInput().getDefiningOp<tosa::RescaleOp>();
    if (!widening || getBits(widening) != 32 ||
        getBits(widening.getInput()) > 16)
      return rewriter.notifyMatchFailure(op, "operand is not widened");
    if (widening.getPerChannel() || widening.getInputUnsigned())
      return rewriter.notifyMatchFailure(op, "codes are in another order");
    Rebuilder tosa(rewriter, op, target);
    Value narrow = widening.getInput();
    Value maximum = tosa.create<tosa::ReduceMaxOp>(
        getShape(op), getElementTypeOrSelf(narrow), narrow, op.getAxisAttr());
    rewriter.replaceOp(op, tosa.rescaleLike(widening, maximum));
    return success();
  }
};

} // namespace
} // namespace vela

namespace {
struct NarrowMaximaPass
    : ReportingPass<impl::NarrowMaximaPassBase<NarrowMaximaPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return vela::workAround<vela::NarrowMaximum>(getOperation());
  }
};
} // namespace

} // namespace mlir::armedge
