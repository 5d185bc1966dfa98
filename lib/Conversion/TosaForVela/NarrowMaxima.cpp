#include "TosaForVela/Utils/Workaround.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_NARROWMAXIMAPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

/// A multiplier is never negative, so a RESCALE keeps the order of values.
LogicalResult narrowMaximum(tosa::ReduceMaxOp op, Rebuilder &tosa) {
  auto widening = op.getInput().getDefiningOp<tosa::RescaleOp>();
  if (!widening || getBits(widening) != 32 || getBits(widening.getInput()) > 16)
    return tosa.decline("operand is not widened");
  if (widening.getPerChannel() || widening.getInputUnsigned())
    return tosa.decline("codes are in another order");
  Value narrow = widening.getInput();
  Value maximum = tosa.create<tosa::ReduceMaxOp>(
      getShape(op), getElementTypeOrSelf(narrow), narrow, op.getAxisAttr());
  return tosa.replaceWith(tosa.rescaleLike(widening, maximum));
}

struct NarrowMaximaPass
    : WorkaroundPass<impl::NarrowMaximaPassBase<NarrowMaximaPass>,
                     narrowMaximum> {
  using WorkaroundPass::WorkaroundPass;
};

} // namespace
} // namespace vela

} // namespace mlir::armedge
