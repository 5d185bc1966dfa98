#include "Families/Families.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Reduce.h"
#include "Recipes/Table.h"
#include "Recipes/Wide.h"

namespace mlir::armedge {

static MaybeRefusal checkSoftmax(SoftmaxOp op, const Target &target) {
  // This many exponentials of int16 still add up within int32.
  static constexpr int64_t kMaxLength = 65536;
  if (target.isQuantized() && getShape(op)[op.getAxis()] > kMaxLength)
    return Refusal{llvm::formatv("its axis is longer than {0}", kMaxLength),
                   "return the logits instead"};
  return kLegal;
}

static EncodedValue lowerFloat(TosaBuilder &tosa, const EncodedValue &input,
                               int64_t axis, bool log) {
  const Encoding &real = input.encoding;
  EncodedValue largest = findExtreme(tosa, input, axis, /*smallest=*/false);
  EncodedValue below = subtract(tosa, input, largest, real);
  EncodedValue powers = below.with(tosa.unary<tosa::ExpOp>(below.value));
  Value sum = sumAlong(tosa, powers, axis, 1, real).value;
  if (log)
    return subtract(tosa, below, {tosa.unary<tosa::LogOp>(sum), real}, real);
  return multiply(tosa, powers, {tosa.unary<tosa::ReciprocalOp>(sum), real},
                  real);
}

/// For how far each element lies below its row's maximum. Beyond `needed`, it
/// may saturate.
static Encoding getDistanceEncoding(TosaBuilder &tosa, const Encoding &input,
                                    double needed) {
  // Each int8 code then has an entry of its own in the table of exponentials.
  if (input.getBits() == 8)
    return tosa.symmetric(16, input.scale / 128);
  return tosa.reaching(std::min(2 * input.getReach(), needed));
}

/// The sum of a long, flat row is so large that its inverse has few of 16 bits
/// left. That shows where the result's steps are finer than the inverse's.
static bool needsWideInverse(int64_t length, const Encoding &to) {
  static constexpr int64_t kLongRow = 512;
  return length > kLongRow && to.scale < 0x1p-16;
}

/// Exponentials and their inverse sum have 16 bits, and the sum itself 32.
static EncodedValue lowerInteger(TosaBuilder &tosa, const EncodedValue &input,
                                 int64_t axis, bool log, const Encoding &to) {
  // Below this, an exponential rounds to 0.
  static constexpr double kExpReach = 12;
  EncodedValue largest = findExtreme(tosa, input, axis, /*smallest=*/false);
  auto getDistances = [&](double needed) {
    return subtract(tosa, input, largest,
                    getDistanceEncoding(tosa, input.encoding, needed));
  };
  Encoding unit = tosa.reaching(1);
  EncodedValue powers = lookUp(tosa, getDistances(kExpReach), unit,
                               [](double x) { return std::exp(x); });
  EncodedValue sum =
      sumAlong(tosa, powers, axis, 1, tosa.symmetric(32, unit.scale));
  if (!log && needsWideInverse(input.getShape()[axis], to))
    return divideByWide(tosa, powers, sum, to);
  if (!log)
    return multiply(tosa, powers, invertWide(tosa, sum), to);
  return subtract(tosa, getDistances(to.getReach()),
                  logWide(tosa, sum, input.getShape()[axis]), to);
}

static void lowerSoftmax(SoftmaxOp op, Lowering &lowering) {
  Rows rows = lowering.getRows(op.getInput(), op.getAxis());
  Encoding to = lowering.getEncoding(op);
  EncodedValue result =
      to.isFloat()
          ? lowerFloat(lowering, rows.tensor, rows.axis, op.getLog())
          : lowerInteger(lowering, rows.tensor, rows.axis, op.getLog(), to);
  lowering.set(op, result.value, rows.order);
}

void attachSoftmaxLowerings(MLIRContext &context) {
  attachLowering<SoftmaxOp, lowerSoftmax, checkSoftmax>(context);
}

} // namespace mlir::armedge
