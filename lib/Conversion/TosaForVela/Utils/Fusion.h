// Which RESCALEs Vela makes a part of another op, before it moves any slice.

#ifndef ARMEDGE_CONVERSION_TOSAFORVELA_UTILS_FUSION_H
#define ARMEDGE_CONVERSION_TOSAFORVELA_UTILS_FUSION_H

#include "Recipes/Arithmetic.h"
#include "TosaForVela/Utils/Graph.h"

namespace mlir::armedge::vela {

inline constexpr Scale kUnitScale{1, 0};

/// In lowest terms, as Vela compares it. None for a scale for each channel.
std::optional<Scale> getScale(tosa::RescaleOp op);

inline bool hasUnitScale(tosa::RescaleOp op) {
  return getScale(op) == kUnitScale;
}

/// Whether Vela may drop the result of `op` and scale its reader's operand
/// instead, as far as `op` decides. Vela then takes it that nothing saturates.
bool canScaleOperand(tosa::RescaleOp op);

/// Whether Vela may drop the operand of `op` and scale its producer's result
/// instead, as far as `op` decides.
bool canScaleResult(tosa::RescaleOp op);

/// These two are false where in doubt.
bool isFusedIntoReader(tosa::RescaleOp op, const Target &target);
bool isFusedIntoProducer(tosa::RescaleOp op, const Target &target);

/// The operand that Vela reads for `operand`, before a RESCALE that it fuses.
OpOperand &skipFusedRescale(OpOperand &operand, const Target &target);

/// The result of `op`, after the RESCALE that Vela fuses into it, if any.
Value followFusedRescale(Operation *op, const Target &target);

/// Whether an op without a table overwrites the tables, for lack of SHRAM.
inline bool sharesTableMemory(const Target &target) {
  return target.name == "ethos-u55-32" || target.name == "ethos-u55-64";
}

} // namespace mlir::armedge::vela

#endif // ARMEDGE_CONVERSION_TOSAFORVELA_UTILS_FUSION_H
