#include "Arithmetic/Arithmetic.h"

#include <bit>

namespace mlir::armedge::npu {

using Mode = Elementwise::Mode;

template <typename Function>
static Error combine(MutableArrayRef<int64_t> first, ArrayRef<int64_t> second,
                     Function function) {
  runVectorized([=, a = first.data(), b = second.data(), count = first.size()] {
    for (size_t i = 0; i < count; ++i)
      a[i] = function(a[i], b[i]);
  });
  return Error::success();
}

/// A comparison gives -1 for true.
template <typename Predicate>
static Error compare(MutableArrayRef<int64_t> first, ArrayRef<int64_t> second,
                     Predicate holds) {
  return combine(first, second,
                 [=](int64_t a, int64_t b) { return -int64_t(holds(a, b)); });
}

static Error shift(const Elementwise &work, int bits,
                   MutableArrayRef<int64_t> values, ArrayRef<int64_t> amounts) {
  Interval bounds = findBounds(amounts);
  if (Error error =
          checkRange("the amount of a shift", bounds, {0, work.maxShift}))
    return error;
  if (work.mode == Mode::Shr && bounds.low == bounds.high) {
    applyScale({1, int(bounds.low), work.rounding}, values);
    return Error::success();
  }
  if (work.mode == Mode::Shr)
    return combine(values, amounts,
                   [rounding = work.rounding](int64_t a, int64_t b) {
                     return Rounder(int(b), rounding)(a);
                   });
  if (work.mode == Mode::Lsr)
    return combine(values, amounts, [=](int64_t a, int64_t b) {
      return llvm::SignExtend64((a & llvm::maxUIntN(bits)) >> b, bits);
    });
  return combine(values, amounts,
                 [wraps = work.shiftWraps](int64_t a, int64_t b) {
                   return wraps ? int32_t(a << b) : a << b;
                 });
}

/// Leaves the result in `a`. A unary operation ignores `b`, but for a leaky
/// ReLU, which finds there its operand with the second scale.
static Error apply(const Elementwise &work, int bits,
                   MutableArrayRef<int64_t> a, ArrayRef<int64_t> b) {
  switch (work.mode) {
  case Mode::Mul:
    // Both are known to fit 32 bits, for which there is an instruction.
    return combine(a, b, [](int64_t x, int64_t y) {
      return int64_t(int32_t(x)) * int32_t(y);
    });
  case Mode::Add:
    return combine(a, b, std::plus());
  case Mode::Sub:
    return combine(a, b, std::minus());
  case Mode::Div:
    if (llvm::is_contained(b, 0))
      return makeFault("it divides by zero");
    return combine(a, b, std::divides());
  case Mode::Min:
    return combine(a, b, std::ranges::min);
  case Mode::Max:
    return combine(a, b, std::ranges::max);
  case Mode::Abs:
    return combine(a, a, [](int64_t x, int64_t) { return std::abs(x); });
  case Mode::LeakyRelu:
    return combine(a, b, std::plus());
  case Mode::Clz:
    return combine(
        a, a, [](int64_t x, int64_t) { return std::countl_zero(uint32_t(x)); });
  case Mode::Shl:
  case Mode::Shr:
  case Mode::Lsr:
    return shift(work, bits, a, b);
  case Mode::Equal:
    return compare(a, b, std::equal_to());
  case Mode::NotEqual:
    return compare(a, b, std::not_equal_to());
  case Mode::GreaterEqual:
    return compare(a, b, std::greater_equal());
  case Mode::Greater:
    return compare(a, b, std::greater());
  case Mode::And:
    return combine(a, b, std::bit_and());
  case Mode::Or:
    return combine(a, b, std::bit_or());
  case Mode::Xor:
    return combine(a, b, std::bit_xor());
  case Mode::Not:
    return combine(a, a, [](int64_t x, int64_t) { return ~x; });
  case Mode::AndNot:
    break;
  }
  return combine(a, b, [](int64_t x, int64_t y) { return x & ~y; });
}

static Error scaleOperand(const Scale &scale, const FeatureMap &map,
                          MutableArrayRef<int64_t> values) {
  if (scale.isUnit() && (map.type.bytes < 4 || map.type.isSigned))
    return Error::success();
  applyScale(scale, values);
  return checkRange("a scaled operand", findBounds(values),
                    Interval::ofSigned(32));
}

TileArithmetic prepareElementwise(const Kernel &kernel, const Elementwise &work,
                                  const Memory &memory) {
  SmallVector<Operand, 2> operands;
  for (const FeatureMap &map :
       ArrayRef(kernel.inputs).take_front(work.isUnary() ? 1 : 2))
    operands.emplace_back(map, kernel.shape, memory);
  auto compute = [&,
                  operands = std::move(operands)](const Tile &tile) -> Error {
    MutableArrayRef<int64_t> a = tile.values;
    SmallVector<int64_t, 4096> b;
    operands[0].load(tile.firstPixel, tile.pixels, a.data());
    if (work.mode == Mode::LeakyRelu) {
      // The two sides of zero are scaled apart, and then added.
      for (int64_t &value : a)
        value -= b.emplace_back(std::min<int64_t>(value, 0));
    } else if (!work.isUnary()) {
      b.resize_for_overwrite(a.size());
      operands[1].load(tile.firstPixel, tile.pixels, b.data());
    }
    if (Error error = scaleOperand(work.scales[0], kernel.inputs[0], a))
      return error;
    if (Error error = scaleOperand(work.scales[1], kernel.inputs[1], b))
      return error;
    return apply(work, 8 * kernel.inputs[0].type.bytes, a, b);
  };
  return {std::move(compute), 2 * kernel.shape[C]};
}

} // namespace mlir::armedge::npu
