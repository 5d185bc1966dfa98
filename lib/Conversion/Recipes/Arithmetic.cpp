#include "Recipes/Arithmetic.h"
#include "Recipes/Bounds.h"
#include "Recipes/Window.h"

namespace mlir::armedge {

static Scale toFixedPoint(double factor, int multiplierBits) {
  int exponent;
  double fraction = std::frexp(factor, &exponent);
  Scale result{std::llround(std::ldexp(fraction, multiplierBits)),
               multiplierBits - exponent};
  if (result.multiplier >> multiplierBits)
    result = {result.multiplier / 2, result.shift - 1};
  if (result.shift > kMostShift)
    return {result.multiplier >>
                std::min<int64_t>(result.shift - kMostShift, 31),
            kMostShift};
  // Such a factor saturates every value but 0, and so does the largest legal.
  if (result.shift < kLeastShift)
    return {llvm::maxIntN(multiplierBits + 1), kLeastShift};
  return result;
}

static constexpr int64_t kMaxProductShift = 31;

Value multiplyByFixedPoint(TosaBuilder &tosa, Value input, int64_t multiplier,
                           int64_t shift) {
  int64_t first = std::min(shift, kMaxProductShift);
  Value product =
      tosa.multiply(input, tosa.scalarLike(multiplier, input), first);
  if (shift == first)
    return product;
  return tosa.shiftRight(product, shift - first, /*round=*/true);
}

/// Whether the U85 would apply the multiplier of a rescale in an op on int32.
/// There, only a shift is known to work.
static bool needsOwnProduct(TosaBuilder &tosa, const EncodedValue &input,
                            ArrayRef<double> factors) {
  return isU85(tosa.target) && factors.size() == 1 &&
         input.encoding.getBits() == 32 && findInputBits(input.value) == 32 &&
         !llvm::isPowerOf2_64(toFixedPoint(factors.front(), 31).multiplier);
}

/// Its input must not be one that `overflows`.
static EncodedValue emitRescale(TosaBuilder &tosa, const EncodedValue &input,
                                ArrayRef<double> factors, const Encoding &to) {
  const Encoding &from = input.encoding;
  if (needsOwnProduct(tosa, input, factors)) {
    // Rounding twice does harm unless many bits lie between, so a shift that is
    // only a little too long costs the multiplier some bits instead.
    static constexpr int64_t kGuardBits = 8;
    Scale fixed = toFixedPoint(factors.front(), 31);
    if (int64_t rest = fixed.shift - kMaxProductShift;
        rest > 0 && rest < kGuardBits)
      fixed = toFixedPoint(factors.front(), 31 - rest);
    EncodedValue product = input.with(
        multiplyByFixedPoint(tosa, input.value, fixed.multiplier, fixed.shift));
    return to.getBits() == 32 ? EncodedValue{product.value, to}
                              : rescaleBy(tosa, product, 1.0, to);
  }
  bool scale32 = from.getBits() != 48;
  SmallVector<int64_t> multipliers, shifts;
  for (double factor : factors) {
    Scale fixed = toFixedPoint(factor, scale32 ? 31 : 15);
    multipliers.push_back(fixed.multiplier);
    shifts.push_back(fixed.shift);
  }
  auto vector = [&](ArrayRef<int64_t> values, unsigned bits) {
    return tosa.constant(HostTensor::copyOf(int64_t(values.size()), values),
                         tosa.getIntegerType(bits));
  };
  Value multiplier = vector(multipliers, scale32 ? 32 : 16);
  Value shift = vector(shifts, 8);
  Value inputZero = tosa.scalar(from.zeroPoint, from.storage);
  Value outputZero = tosa.scalar(to.zeroPoint, to.storage);
  return {tosa.create<tosa::RescaleOp>(
              input.getShape(), to.storage, input.value, multiplier, shift,
              inputZero, outputZero, scale32, tosa::RoundingMode::SINGLE_ROUND,
              /*per_channel=*/factors.size() > 1, from.isUnsigned,
              to.isUnsigned),
          to};
}

/// Whether TOSA leaves it unpredictable what `factor` makes of a magnitude of
/// `bound`. It saturates only what is about 30 bits wide after scaling.
static bool overflows(double bound, double factor, const Encoding &from) {
  if (from.getBits() == 48)
    return bound * factor >= 0x1.fp30;
  return bound >= std::ldexp(1, toFixedPoint(factor, 31).shift - 1);
}

/// For each factor, the least power of two to take out of it so that no code of
/// `input` overflows.
static SmallVector<double> findExcess(const EncodedValue &input,
                                      ArrayRef<double> factors) {
  const Encoding &from = input.encoding;
  SmallVector<double> excess(factors.size(), 1);
  if (!overflows(-double(from.getMinCode()) - 1, *llvm::max_element(factors),
                 from))
    return excess;
  SmallVector<double> bounds = findChannelBounds(input.value, factors.size());
  // Such a recipe only narrows whole numbers, whose limits it knows better.
  if (factors.size() == 1 && factors.front() == 1 &&
      (from.getBits() == 48 || bounds.front() >= INT32_MAX))
    return excess;
  for (auto [power, bound, factor] : llvm::zip_equal(excess, bounds, factors))
    while (overflows(bound, factor / power, from))
      power *= 2;
  return excess;
}

/// For accumulators, which no clamp can reach. What the first step rounds away
/// is 2^-29 of the most that they can hold.
static EncodedValue rescaleInTwoSteps(TosaBuilder &tosa,
                                      const EncodedValue &input,
                                      SmallVector<double> factors,
                                      SmallVector<double> excess,
                                      const Encoding &to) {
  for (auto [factor, power] : llvm::zip_equal(factors, excess)) {
    factor /= power;
    power = std::min<double>(power, INT16_MAX);
  }
  Type int16 = tosa.getIntegerType(16);
  EncodedValue coarse = emitRescale(tosa, input, factors, {int16, to.scale});
  Shape shape = padToRank(int64_t(excess.size()), getRank(input.value));
  Value rest = tosa.constant(HostTensor::copyOf<double>(shape, excess), int16);
  return multiply(tosa, coarse, {rest, {int16}}, to);
}

EncodedValue rescaleBy(TosaBuilder &tosa, const EncodedValue &input,
                       ArrayRef<double> factors, const Encoding &to) {
  SmallVector<double> limited(llvm::all_equal(factors) ? factors.take_front()
                                                       : factors);
  // Beyond this, a single step of the input saturates the result.
  double saturating = std::ldexp(1, to.getBits());
  for (double &factor : limited)
    factor = std::min(factor, saturating);
  // Nothing is meant to saturate in int32.
  if (to.getBits() == 32)
    return emitRescale(tosa, input, limited, to);

  SmallVector<double> excess = findExcess(input, limited);
  if (*llvm::max_element(excess) == 1)
    return emitRescale(tosa, input, limited, to);
  if (limited.size() > 1 || input.encoding.getBits() == 48)
    return rescaleInTwoSteps(tosa, input, limited, excess, to);
  double needed = std::ceil(saturating / limited.front());
  EncodedValue codes{input.value, {input.encoding.storage}};
  return emitRescale(
      tosa, input.with(clamp(tosa, codes, -needed, needed).value), limited, to);
}

EncodedValue rescale(TosaBuilder &tosa, const EncodedValue &input,
                     const Encoding &to) {
  const Encoding &from = input.encoding;
  if (from == to)
    return input;
  // The NPU converts unsigned codes to and from int8 only.
  const Encoding &other = from.isUnsigned ? to : from;
  if ((from.isUnsigned || to.isUnsigned) &&
      (other.isUnsigned || other.getBits() > 8)) {
    Encoding signedCodes = (from.isUnsigned ? from : to).asSigned();
    return rescale(tosa, rescale(tosa, input, signedCodes), to);
  }
  return rescaleBy(tosa, input, from.scale / to.scale, to);
}

EncodedValue rescaleByProduct(TosaBuilder &tosa, const EncodedValue &input,
                              const Encoding &to) {
  EncodedValue one{tosa.scalarLike(1, input.value), {input.encoding.storage}};
  return multiply(tosa, input, one, to);
}

EncodedValue widen(TosaBuilder &tosa, const EncodedValue &input,
                   double factor) {
  auto wide = tosa.symmetric(32, input.encoding.scale / factor);
  if (input.encoding.isUnsigned || input.encoding == wide)
    return rescale(tosa, input, wide);
  return rescaleBy(tosa, input, factor, wide);
}

/// Whether `input` holds plain integers that an int16 convolution has picked.
/// Vela fails on a CAST of those.
static bool isPickedFromInt48(const EncodedValue &input) {
  auto narrowing = skipReshape(input.value).getDefiningOp<tosa::RescaleOp>();
  return input.encoding.scale == 1 && narrowing &&
         getElementTypeOrSelf(narrowing.getInput()).isInteger(48);
}

EncodedValue widenAlone(TosaBuilder &tosa, const EncodedValue &input) {
  const Encoding &from = input.encoding;
  if (!tosa.target.isEthosU() || from.getBits() == 32 || from.isUnsigned ||
      from.zeroPoint != 0 || isa<BlockArgument>(input.value) ||
      isPickedFromInt48(input))
    return widen(tosa, input);
  Type int32 = tosa.getIntegerType(32);
  return {tosa.castTo(input.value, int32), {int32, from.scale}};
}

/// The NPU repeats only one operand of an elementwise op.
static EncodedValue broadcastIfBothRepeat(TosaBuilder &tosa,
                                          const EncodedValue &operand,
                                          const EncodedValue &other) {
  Shape shape = *broadcastShapes(operand.getShape(), other.getShape());
  if (!tosa.target.isEthosU() || other.getShape() == ArrayRef(shape))
    return operand;
  return operand.with(tosa.broadcast(operand.value, shape));
}

/// For an op that needs both operands in one scale.
template <typename OpT>
static EncodedValue applyAligned(TosaBuilder &tosa, const EncodedValue &lhs,
                                 const EncodedValue &rhs, const Encoding &to) {
  if (to.isFloat())
    return {tosa.binary<OpT>(lhs.value, rhs.value), to};

  // A step of a mask may be far more than saturates the result, whatever the
  // other operand holds. At its true size, it would leave that one no bits.
  auto getScale = [&](const EncodedValue &operand, const EncodedValue &other) {
    return std::min(operand.encoding.scale,
                    to.getReach() + other.encoding.getReach());
  };
  double left = getScale(lhs, rhs), right = getScale(rhs, lhs);

  // Vela fuses all four ops into one pass only if both factors are whole, or
  // the larger alone is exactly 2^19, or 2^14 for int16.
  bool isInt8 = lhs.encoding.getBits() == 8 && rhs.encoding.getBits() == 8;
  double headroom = left == right ? 1 : isInt8 ? 0x1p19 : 0x1p14;
  double coarser = std::max(left, right);
  EncodedValue first = widen(tosa, broadcastIfBothRepeat(tosa, lhs, rhs),
                             left / coarser * headroom);
  EncodedValue second = widen(tosa, rhs, right / coarser * headroom);
  EncodedValue result = first.with(tosa.binary<OpT>(first.value, second.value));
  result.encoding.scale = coarser / headroom;
  return rescale(tosa, result, to);
}

EncodedValue add(TosaBuilder &tosa, const EncodedValue &lhs,
                 const EncodedValue &rhs, const Encoding &to) {
  return applyAligned<tosa::AddOp>(tosa, lhs, rhs, to);
}

EncodedValue subtract(TosaBuilder &tosa, const EncodedValue &lhs,
                      const EncodedValue &rhs, const Encoding &to) {
  return applyAligned<tosa::SubOp>(tosa, lhs, rhs, to);
}

/// Rounding keeps the order, so each operand may take the result's encoding
/// first. Vela then compares the narrow codes themselves, and not int32.
template <typename OpT>
static EncodedValue selectCodes(TosaBuilder &tosa, const EncodedValue &lhs,
                                const EncodedValue &rhs, const Encoding &to) {
  if (to.isFloat() || to.isUnsigned)
    return applyAligned<OpT>(tosa, lhs, rhs, to);
  Encoding codes{to.storage};
  EncodedValue first{rescale(tosa, lhs, to).value, codes};
  EncodedValue second{rescale(tosa, rhs, to).value, codes};
  return {applyAligned<OpT>(tosa, first, second, codes).value, to};
}

EncodedValue minimum(TosaBuilder &tosa, const EncodedValue &lhs,
                     const EncodedValue &rhs, const Encoding &to) {
  return selectCodes<tosa::MinimumOp>(tosa, lhs, rhs, to);
}

EncodedValue maximum(TosaBuilder &tosa, const EncodedValue &lhs,
                     const EncodedValue &rhs, const Encoding &to) {
  return selectCodes<tosa::MaximumOp>(tosa, lhs, rhs, to);
}

EncodedValue matchWidth(TosaBuilder &tosa, const EncodedValue &operand,
                        const EncodedValue &other) {
  if (operand.encoding.getBits() != 8 || other.encoding.getBits() != 16)
    return operand;
  return rescale(tosa, operand,
                 {other.encoding.storage, operand.encoding.scale / 128});
}

EncodedValue multiply(TosaBuilder &tosa, const EncodedValue &lhs,
                      const EncodedValue &rhs, const Encoding &to) {
  if (to.isFloat())
    return {tosa.multiply(lhs.value, rhs.value), to};
  EncodedValue first =
      widen(tosa, broadcastIfBothRepeat(tosa, matchWidth(tosa, lhs, rhs), rhs));
  EncodedValue second = widen(tosa, matchWidth(tosa, rhs, lhs));
  EncodedValue product = first.with(tosa.multiply(first.value, second.value));
  product.encoding.scale *= second.encoding.scale;
  return rescale(tosa, product, to);
}

EncodedValue clamp(TosaBuilder &tosa, const EncodedValue &input, double low,
                   double high) {
  const Encoding &encoding = input.encoding;
  double lowest = encoding.encode(-INFINITY),
         highest = encoding.encode(INFINITY);
  high = encoding.encode(high);
  low = std::min(encoding.encode(low), high);
  if (low == lowest && high == highest)
    return input;

  Value value = input.value;
  if (!encoding.isFloat() && encoding.getBits() == 32) {
    if (low != lowest)
      value = tosa.binary<tosa::MaximumOp>(value, tosa.scalarLike(low, value));
    if (high != highest)
      value = tosa.binary<tosa::MinimumOp>(value, tosa.scalarLike(high, value));
    return input.with(value);
  }
  auto toAttribute = [&](double code) -> Attribute {
    if (encoding.isFloat())
      return FloatAttr::get(encoding.storage, code);
    return IntegerAttr::get(encoding.storage, int64_t(code));
  };
  return input.with(
      tosa.unary<tosa::ClampOp>(value, toAttribute(low), toAttribute(high)));
}

static unsigned getBitsBeforeWidening(Value value) {
  auto widening = value.getDefiningOp<tosa::RescaleOp>();
  return getBits(widening ? widening.getInput() : value);
}

unsigned findInputBits(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<tosa::ReshapeOp, tosa::ClampOp>(op))
    return findInputBits(op->getOperand(0));
  if (auto rescale = dyn_cast_if_present<tosa::RescaleOp>(op)) {
    unsigned bits = getBits(rescale.getInput());
    return bits <= 16 ? bits : findInputBits(rescale.getInput());
  }
  if (isa_and_present<tosa::Conv2DOp, tosa::DepthwiseConv2DOp, tosa::MatMulOp,
                      tosa::TableOp, tosa::CastOp>(op))
    return getBits(op->getOperand(0));
  if (isa_and_present<tosa::AddOp, tosa::SubOp, tosa::MulOp, tosa::MinimumOp,
                      tosa::MaximumOp>(op)) {
    unsigned bits = getBitsBeforeWidening(op->getOperand(0));
    if (bits == getBitsBeforeWidening(op->getOperand(1)))
      return bits;
  }
  return getBits(value);
}

} // namespace mlir::armedge
