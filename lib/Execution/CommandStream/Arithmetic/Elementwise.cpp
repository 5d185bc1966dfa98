#include "Arithmetic/Arithmetic.h"

namespace mlir::armedge::npu {

using Mode = Elementwise::Mode;

/// Leaves the result in `a`. A leaky ReLU finds in `b` its operand with the
/// second scale.
static Error apply(const Elementwise &work, int bits,
                   MutableArrayRef<int64_t> a, ArrayRef<int64_t> b) {
  const TileLoops &loops = TileLoops::get();
  if (work.mode == Mode::Div && llvm::is_contained(b, 0))
    return makeFault("it divides by zero");
  if (llvm::is_contained({Mode::Shl, Mode::Shr, Mode::Lsr}, work.mode)) {
    Interval amounts = loops.findBounds(b);
    if (Error error =
            checkRange("the amount of a shift", amounts, {0, work.maxShift}))
      return error;
    if (work.mode == Mode::Shr && amounts.low == amounts.high) {
      applyScale({1, int(amounts.low), work.rounding}, a);
      return Error::success();
    }
  }
  loops.combine(work, bits, a, b.data());
  return Error::success();
}

static Error scaleOperand(const Scale &scale, const FeatureMap &map,
                          MutableArrayRef<int64_t> values) {
  if (scale.isUnit() && (map.type.bytes < 4 || map.type.isSigned))
    return Error::success();
  applyScale(scale, values);
  return checkRange("a scaled operand", TileLoops::get().findBounds(values),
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
