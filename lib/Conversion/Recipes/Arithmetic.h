// Elementwise arithmetic on encoded values, in the patterns that Vela fuses.

#ifndef ARMEDGE_CONVERSION_RECIPES_ARITHMETIC_H
#define ARMEDGE_CONVERSION_RECIPES_ARITHMETIC_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

/// `multiplier * 2^-shift`.
struct Scale {
  int64_t multiplier;
  int64_t shift;

  bool operator==(const Scale &) const = default;
  double toDouble() const { return std::ldexp(multiplier, -int(shift)); }
};

/// TOSA's bounds on the shift of a RESCALE.
inline constexpr int64_t kLeastShift = 2, kMostShift = 62;

/// Multiplies by `factors`, one in all or one per element of the last axis,
/// and moves to the zero point and type of `to`. The scales play no part.
/// The result saturates, however far beyond its codes the product lies.
EncodedValue rescaleBy(TosaBuilder &tosa, const EncodedValue &input,
                       ArrayRef<double> factors, const Encoding &to);

/// `input * multiplier / 2^shift` in int32. A shift above 31 rounds twice,
/// since the NPU takes many passes to round such a product once.
Value multiplyByFixedPoint(TosaBuilder &tosa, Value input, int64_t multiplier,
                           int64_t shift);

/// Returns the same real values in another integer encoding, rounded and
/// saturated.
EncodedValue rescale(TosaBuilder &tosa, const EncodedValue &input,
                     const Encoding &to);

/// Rescales between signed codes of up to 16 bits, by a product with 1.
/// That is the U55's fastest pass, and Vela fuses it with no op before it.
EncodedValue rescaleByProduct(TosaBuilder &tosa, const EncodedValue &input,
                              const Encoding &to);

/// To int32 with a zero point of 0, and `factor` times as many codes.
EncodedValue widen(TosaBuilder &tosa, const EncodedValue &input,
                   double factor = 1);

/// Widens for readers that Vela cannot fuse that with. It would then give
/// the op before an int32 result that is clipped, which a CAST prevents.
EncodedValue widenAlone(TosaBuilder &tosa, const EncodedValue &input);

/// int8 next to int16 becomes int16, exactly: Vela fuses only equal widths.
EncodedValue matchWidth(TosaBuilder &tosa, const EncodedValue &operand,
                        const EncodedValue &other);

// The operands of these have equal ranks and broadcast. They are floats, or
// integers of any encoding. An int32 operand or result must have a scale of 1.

EncodedValue add(TosaBuilder &tosa, const EncodedValue &lhs,
                 const EncodedValue &rhs, const Encoding &to);
EncodedValue subtract(TosaBuilder &tosa, const EncodedValue &lhs,
                      const EncodedValue &rhs, const Encoding &to);
EncodedValue multiply(TosaBuilder &tosa, const EncodedValue &lhs,
                      const EncodedValue &rhs, const Encoding &to);
EncodedValue minimum(TosaBuilder &tosa, const EncodedValue &lhs,
                     const EncodedValue &rhs, const Encoding &to);
EncodedValue maximum(TosaBuilder &tosa, const EncodedValue &lhs,
                     const EncodedValue &rhs, const Encoding &to);

/// Emits nothing where the encoding cannot leave the bounds anyway.
EncodedValue clamp(TosaBuilder &tosa, const EncodedValue &input, double low,
                   double high);

/// The bits of the inputs of the NPU op that writes `value`, once Vela has
/// fused the rescales around that op.
unsigned findInputBits(Value value);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_ARITHMETIC_H
