// AVG_POOL2D and MAX_POOL2D.

#include "Arithmetic.h"
#include "Kernel.h"
#include "Window.h"

namespace mlir::armedge::tosa_kernels {

/// A kernel that calls `pool(window, pixel, channels, input, output)` to fill
/// the channels of each output pixel.
template <typename Op, typename T, typename Pool>
static Expected<Kernel> preparePool(const OpInfo &info, Pool pool) {
  auto op = cast<Op>(info.op);
  ArrayRef<int64_t> inputShape = info.operands[0].shape;
  Shape shape = info.result.shape;
  if (inputShape[0] != shape[0] || inputShape[3] != shape[3])
    return makeShapeError();
  Window window(inputShape, shape, op.getKernel(), op.getStride(), op.getPad());
  return [=](Operands operands) {
    HostTensor result = HostTensor::allocate(getDTypeOf<T>(), shape);
    const T *in = operands[0].values<T>().data();
    T *out = result.mutableValues<T>().data();
    int64_t channels = shape[3];
    forEachTile(result.getNumElements() / channels, kTileElements / channels,
                [&](int64_t begin, int64_t end) {
                  for (int64_t pixel = begin; pixel < end; ++pixel)
                    pool(window, pixel, channels, in, out + pixel * channels);
                });
    return result;
  };
}

template <typename T>
static Expected<Kernel> prepareMaxPool(const OpInfo &info) {
  auto maximum = Maximum::of<tosa::MaxPool2dOp>(info.op);
  T least = std::numeric_limits<T>::lowest();
  if constexpr (std::is_floating_point_v<T>)
    least = maximum.ignoresNan ? NAN : -INFINITY;
  auto pool = [=](const Window &window, int64_t pixel, int64_t channels,
                  const T *in, T *out) {
    std::fill_n(out, channels, least);
    window.forEachTap(pixel, [&](int64_t, int64_t source) {
      std::transform(
          out, out + channels, in + source * channels, out,
          [=](T best, T x) { return maximum.prefers(x, best) ? x : best; });
    });
  };
  return preparePool<tosa::MaxPool2dOp, T>(info, pool);
}

/// Divides as the specification does, by a 32-bit reciprocal of `count`.
template <typename T>
static void average(ArrayRef<int64_t> sums, int64_t count,
                    int64_t inputZeroPoint, int64_t outputZeroPoint, T *out) {
  unsigned bits = llvm::Log2_64_Ceil(count);
  int64_t multiplier = (((int64_t(1) << 30) + 1) << bits) / count;
  for (int64_t sum : sums) {
    int64_t product = (sum - count * inputZeroPoint) * multiplier;
    *out++ = saturate<T>(shiftRounding(product, 30 + bits) + outputZeroPoint);
  }
}

template <typename T>
static Expected<Kernel> prepareAveragePool(const OpInfo &info) {
  constexpr bool kIsFloat = std::is_floating_point_v<T>;
  // Up to this size, the sums fit into int32.
  auto op = cast<tosa::AvgPool2dOp>(info.op);
  if (!kIsFloat &&
      countElements(op.getKernel()) > (1ll << (32 - 8 * sizeof(T))))
    return makeUnpredictableError("the kernel is so large that sums overflow");

  int64_t inputZeroPoint = info.getInteger(1);
  int64_t outputZeroPoint = info.getInteger(2);
  auto pool = [=](const Window &window, int64_t pixel, int64_t channels,
                  const T *in, T *out) {
    SmallVector<std::conditional_t<kIsFloat, double, int64_t>, 64> sums(
        channels);
    int64_t count = 0;
    window.forEachTap(pixel, [&](int64_t, int64_t source) {
      ++count;
      std::transform(sums.begin(), sums.end(), in + source * channels,
                     sums.begin(), std::plus());
    });
    count = std::max<int64_t>(count, 1);
    if constexpr (kIsFloat)
      llvm::transform(sums, out, [&](double sum) { return T(sum / count); });
    else
      average(sums, count, inputZeroPoint, outputZeroPoint, out);
  };
  return preparePool<tosa::AvgPool2dOp, T>(info, pool);
}

void populatePoolingRecipes(RecipeTable &table) {
  table["tosa.avg_pool2d"] = {[](const OpInfo &info) {
                                return prepareFor<int8_t, int16_t, float>(
                                    info.operands[0].dtype, [&]<typename T>(T) {
                                      return prepareAveragePool<T>(info);
                                    });
                              },
                              {1, 2}};
  table["tosa.max_pool2d"] = {[](const OpInfo &info) {
    return prepareFor<int8_t, int16_t, float>(
        info.operands[0].dtype,
        [&]<typename T>(T) { return prepareMaxPool<T>(info); });
  }};
}

} // namespace mlir::armedge::tosa_kernels
