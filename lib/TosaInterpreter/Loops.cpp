#include "Loops.h"

#define HWY_TARGET_INCLUDE "Loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace mlir::armedge::tosa_kernels::HWY_NAMESPACE {
namespace {

template <typename In, typename Out>
Fault applyScale32(const Rescaling &rescaling, const In *in,
                   Out *HWY_RESTRICT out, int64_t count) {
  int32_t nudge = rescaling.doubleRound ? 1 << 30 : 0;
  Fault fault = 0;
  for (int64_t i = 0; i < count; ++i) {
    auto value = int32_t(uint32_t(in[i] & rescaling.inputBitmask) -
                         rescaling.inputZeroPoint);
    int32_t shift = rescaling.shifts[i], sign = value >> 31;
    // The value must fit into `shift` bits; the result then fits into 31.
    fault |= (value ^ sign) >> std::min(shift - 1, 31);
    int32_t extra = shift > 31 ? (nudge ^ sign) - sign : 0;
    int64_t product = int64_t(value) * rescaling.multipliers[i] + extra;
    auto scaled =
        int32_t(shiftRounding(product, shift) + rescaling.outputZeroPoint);
    out[i] = Out(std::min(std::max(scaled, rescaling.low), rescaling.high));
  }
  return fault;
}

template <typename In, typename Out>
Fault applyScale16(const Rescaling &rescaling, const In *in,
                   Out *HWY_RESTRICT out, int64_t count) {
  Fault fault = 0;
  for (int64_t i = 0; i < count; ++i) {
    int64_t value =
        int64_t(in[i] & rescaling.inputBitmask) - rescaling.inputZeroPoint;
    auto product = int64_t(uint64_t(value) * rescaling.multipliers[i]);
    int64_t scaled = shiftRounding(product, rescaling.shifts[i]);
    fault |= scaled != int32_t(scaled);
    scaled += rescaling.outputZeroPoint;
    out[i] = Out(std::clamp<int64_t>(scaled, rescaling.low, rescaling.high));
  }
  return fault;
}

/// Calls `visit(T{})` for the one of `Types` that `tensor` holds.
template <typename... Types, typename Visit>
void visitAmong(const HostTensor &tensor, Visit visit) {
  ((tensor.getDType() == getDTypeOf<Types>() ? visit(Types()) : void()), ...);
}

Fault rescaleRows(const Rescaling &rescaling, const HostTensor &input,
                  HostTensor &result, int64_t begin, int64_t end) {
  Fault fault = 0;
  visitAmong<int8_t, int16_t, int32_t, int64_t>(input, [&]<typename In>(In) {
    visitAmong<int8_t, int16_t, int32_t>(result, [&]<typename Out>(Out) {
      const In *in = input.values<In>().data();
      Out *out = result.mutableValues<Out>().data();
      auto apply = applyScale16<In, Out>;
      if constexpr (sizeof(In) <= 4)
        apply = rescaling.scale32 ? applyScale32<In, Out> : apply;
      for (int64_t i = begin, row = rescaling.shifts.size(); i < end; i += row)
        fault |= apply(rescaling, in + i, out + i, std::min(row, end - i));
    });
  });
  return fault;
}

template <typename In, typename T>
void addProducts(const In *x, const T *weights, T *HWY_RESTRICT sums,
                 int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    sums[i] += x[i] * weights[i];
}

void addWindows(const HostTensor &input, const Window &window,
                const HostTensor &weights, HostTensor &sums, int64_t begin,
                int64_t end) {
  int64_t channels = sums.getShape().back();
  visitAmong<int32_t, int64_t, float>(sums, [&]<typename T>(T) {
    using In = std::conditional_t<std::is_integral_v<T>, int16_t, T>;
    const In *in = input.values<In>().data();
    const T *taps = weights.values<T>().data();
    T *out = sums.mutableValues<T>().data();
    for (int64_t pixel = begin; pixel < end; ++pixel)
      window.forEachTap(pixel, [&](int64_t tap, int64_t source) {
        addProducts(in + source * channels, taps + tap * channels,
                    out + pixel * channels, channels);
      });
  });
}

void addDots(const HostTensor &input, const HostTensor &weights,
             HostTensor &sums, int64_t first, int64_t count) {
  // So many products cannot overflow an int32.
  constexpr int64_t kRun = 256;
  ArrayRef<int16_t> x = input.values<int16_t>();
  auto depth = int64_t(x.size());
  visitAmong<int32_t, int64_t>(sums, [&]<typename Sum>(Sum) {
    const int8_t *row = weights.values<int8_t>().data() + first * depth;
    for (Sum &sum : sums.mutableValues<Sum>().slice(first, count)) {
      for (int64_t begin = 0; begin < depth; begin += kRun) {
        int32_t run = 0;
        for (int64_t i = begin; i < std::min(begin + kRun, depth); ++i)
          run += x.data()[i] * row[i];
        sum += run;
      }
      row += depth;
    }
  });
}

} // namespace
} // namespace mlir::armedge::tosa_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mlir::armedge::tosa_kernels {

HWY_EXPORT(rescaleRows);
HWY_EXPORT(addWindows);
HWY_EXPORT(addDots);

Fault rescaleElements(const Rescaling &rescaling, const HostTensor &input,
                      HostTensor &result, int64_t begin, int64_t end) {
  return HWY_DYNAMIC_DISPATCH(rescaleRows)(rescaling, input, result, begin,
                                           end);
}

void addDepthwiseProducts(const HostTensor &input, const Window &window,
                          const HostTensor &weights, HostTensor &sums,
                          int64_t begin, int64_t end) {
  HWY_DYNAMIC_DISPATCH(addWindows)(input, window, weights, sums, begin, end);
}

void addDotProducts(const HostTensor &input, const HostTensor &weights,
                    HostTensor &sums, int64_t first, int64_t count) {
  HWY_DYNAMIC_DISPATCH(addDots)(input, weights, sums, first, count);
}

} // namespace mlir::armedge::tosa_kernels
#endif // HWY_ONCE
