#include "WindowLoops.h"

#include <cmath>

#define HWY_TARGET_INCLUDE "WindowLoops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace mlir::armedge::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Full = hn::ScalableTag<float>;
using Vector = hn::Vec<Full>;
using Run = WindowLayout::Run;

constexpr int64_t kLanes = hn::MaxLanes(Full());

/// Takes the widest vectors that fit, and lets the last one overlap.
template <int64_t Lanes>
HWY_INLINE void copyRun(const float *in, int64_t length, float *out) {
  if constexpr (Lanes > 1)
    if (length < Lanes)
      return copyRun<Lanes / 2>(in, length, out);
  hn::CappedTag<float, Lanes> d;
  for (int64_t next = 0; next < length; next += Lanes) {
    int64_t i = std::min(next, length - Lanes);
    hn::StoreU(hn::LoadU(d, in + i), d, out + i);
  }
}

/// As `copyRun`, for every other element. The last one goes alone, since a
/// vector reads one element beyond those that it keeps.
template <int64_t Lanes>
HWY_INLINE void copyEvenRun(const float *in, int64_t length, float *out) {
  if constexpr (Lanes < 4) {
    for (int64_t i = 0; i < length; ++i)
      out[i] = in[2 * i];
  } else {
    int64_t last = length - 1;
    if (last < Lanes)
      return copyEvenRun<Lanes / 2>(in, length, out);
#if HWY_TARGET != HWY_SCALAR
    hn::CappedTag<float, Lanes> d;
    for (int64_t next = 0; next < last; next += Lanes) {
      int64_t i = std::min(next, last - Lanes);
      hn::StoreU(hn::ConcatEven(d, hn::LoadU(d, in + 2 * i + Lanes),
                                hn::LoadU(d, in + 2 * i)),
                 d, out + i);
    }
#endif
    out[last] = in[2 * last];
  }
}

HWY_INLINE void gatherRun(const float *in, int64_t stride, int64_t length,
                          float *out) {
  if (stride == 2)
    return copyEvenRun<kLanes>(in, length, out);
  for (int64_t i = 0; i < length; ++i)
    out[i] = in[i * stride];
}

void arrange(const float *image, ArrayRef<Run> runs, int64_t stride,
             float *arranged) {
  for (Run run : runs) {
    if (stride == 1 && run.length == kLanes)
      hn::StoreU(hn::LoadU(Full(), image + run.plain), Full(),
                 arranged + run.arranged);
    else if (stride == 1)
      copyRun<kLanes>(image + run.plain, run.length, arranged + run.arranged);
    else
      gatherRun(image + run.plain, stride, run.length, arranged + run.arranged);
  }
}

/// Folds `step(state, element, t)` over the taps of each window.
template <typename Step>
HWY_INLINE void foldWindows(WindowBlock windows, float initial, float *out,
                            Step step) {
  // Independent chains hide the latency of a step.
  constexpr size_t kChains = 4;
  Full d;
  for (size_t first = 0; first < windows.runs.size(); first += kChains) {
    Vector states[kChains];
    const float *from[kChains];
    float *to[kChains];
    HWY_UNROLL(4)
    for (size_t i = 0; i < kChains; ++i) {
      Run run = windows.runs[std::min(first + i, windows.runs.size() - 1)];
      states[i] = hn::Set(d, initial);
      from[i] = windows.image + run.arranged;
      to[i] = out + run.plain;
    }
    for (size_t t = 0; t < windows.taps.size(); ++t) {
      HWY_UNROLL(4)
      for (size_t i = 0; i < kChains; ++i)
        states[i] = step(states[i], hn::LoadU(d, from[i] + windows.taps[t]), t);
    }
    HWY_UNROLL(4)
    for (size_t i = 0; i < kChains; ++i)
      hn::StoreU(states[i], d, to[i]);
  }
}

void sum(const WindowBlock &windows, const float *weights, float bias,
         float *out) {
  foldWindows(windows, bias, out, [=](Vector sum, Vector x, size_t t) HWY_ATTR {
    return hn::MulAdd(x, hn::Set(Full(), weights[t]), sum);
  });
}

void max(const WindowBlock &windows, float *out) {
  foldWindows(
      windows, -INFINITY, out, [](Vector max, Vector x, size_t) HWY_ATTR {
        return hn::IfThenElse(hn::Or(hn::Gt(x, max), hn::IsNaN(x)), x, max);
      });
}

/// Their sums, with one step's operands, leave a register free: AVX-512 has 32,
/// and AVX2 has 16. Without it, the compiler keeps a sum in memory, which
/// halves the speed.
constexpr size_t kFiltersAtOnce = 6, kRunsAtOnce = kLanes < 16 ? 2 : 4;

HWY_INLINE void storeRun(Vector vector, int64_t length, bool accumulates,
                         float *out) {
  Full d;
  if (length == kLanes)
    return hn::StoreU(accumulates ? hn::Add(vector, hn::LoadU(d, out)) : vector,
                      d, out);
  float whole[kLanes];
  hn::StoreU(vector, d, whole);
  if (!accumulates)
    return copyRun<kLanes>(whole, length, out);
  HWY_UNROLL(1)
  for (int64_t i = 0; i < length; ++i)
    out[i] += whole[i];
}

template <size_t Count, size_t Runs>
HWY_NOINLINE void convolveRuns(const WindowBlock &windows, const Run *runs,
                               const Filters &filters, int64_t firstFilter) {
  Full d;
  ArrayRef<int64_t> taps = windows.taps;
  auto getFilter = [&](int64_t offset) {
    return std::min(firstFilter + offset, filters.count - 1);
  };
  Vector sums[Count][Runs];
  const float *weights[Count], *from[Runs];
  HWY_UNROLL(8)
  for (size_t f = 0; f < Count; ++f) {
    weights[f] = filters.weights + getFilter(f) * filters.weightStride;
    HWY_UNROLL(4)
    for (size_t r = 0; r < Runs; ++r) {
      from[r] = windows.image + runs[r].arranged;
      sums[f][r] =
          hn::Set(d, filters.biases ? filters.biases[getFilter(f)] : 0);
    }
  }
  HWY_UNROLL(1)
  for (size_t t = 0; t < taps.size(); ++t) {
    HWY_UNROLL(8)
    for (size_t f = 0; f < Count; ++f) {
      HWY_UNROLL(4)
      for (size_t r = 0; r < Runs; ++r)
        sums[f][r] = hn::MulAdd(hn::LoadU(d, from[r] + taps[t]),
                                hn::Set(d, weights[f][t]), sums[f][r]);
    }
  }
  HWY_UNROLL(8)
  for (size_t f = 0; f < Count; ++f) {
    if (firstFilter + int64_t(f) >= filters.count)
      break;
    float *out = filters.results + getFilter(f) * filters.resultStride;
    HWY_UNROLL(4)
    for (size_t r = 0; r < Runs; ++r)
      storeRun(sums[f][r], runs[r].length, filters.accumulates,
               out + runs[r].plain);
  }
}

/// Takes `Count` filters from `first` on, or repeats the last one.
template <size_t Count, size_t Runs = kRunsAtOnce>
HWY_INLINE void convolveFilters(const WindowBlock &windows, ArrayRef<Run> runs,
                                const Filters &filters, int64_t first) {
  for (; runs.size() >= Runs; runs = runs.drop_front(Runs))
    convolveRuns<Count, Runs>(windows, runs.data(), filters, first);
  if constexpr (Runs > 1)
    convolveFilters<Count, Runs - 1>(windows, runs, filters, first);
}

void convolve(const WindowBlock &windows, const Filters &filters) {
  constexpr int64_t kFewFilters = 4;
  for (int64_t first = 0; first < filters.count;) {
    int64_t rest = filters.count - first;
    if (rest <= kFewFilters || rest == 2 * kFewFilters) {
      convolveFilters<kFewFilters>(windows, windows.runs, filters, first);
      first += kFewFilters;
    } else {
      convolveFilters<kFiltersAtOnce>(windows, windows.runs, filters, first);
      first += kFiltersAtOnce;
    }
  }
}

[[maybe_unused]] WindowLoops listWindowLoops() {
  return {kLanes, kRunsAtOnce, arrange, sum, max, convolve};
}

} // namespace
} // namespace mlir::armedge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mlir::armedge {

HWY_EXPORT(listWindowLoops);

const WindowLoops &WindowLoops::get() {
  static const WindowLoops loops = HWY_DYNAMIC_DISPATCH(listWindowLoops)();
  return loops;
}

std::vector<WindowLayout::Run>
WindowLoops::cut(ArrayRef<WindowLayout::Run> runs) const {
  std::vector<WindowLayout::Run> pieces;
  for (WindowLayout::Run run : runs) {
    int64_t length = std::min(run.length, lanes);
    for (int64_t next = 0; next < run.length; next += lanes) {
      int64_t first = std::min(next, run.length - length);
      pieces.push_back({run.arranged + first, run.plain + first, length});
    }
  }
  return pieces;
}

std::vector<int64_t> WindowLoops::getPackedTaps(int64_t count) const {
  std::vector<int64_t> taps(count);
  for (auto [index, tap] : llvm::enumerate(taps))
    tap = index * lanes;
  return taps;
}

} // namespace mlir::armedge
#endif // HWY_ONCE
