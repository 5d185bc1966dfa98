#include "armedge/Kernels/VectorLoops.h"

#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#define HWY_TARGET_INCLUDE "VectorLoops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace mlir::armedge::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Full = hn::ScalableTag<float>;
using Single = hn::CappedTag<float, 1>;

/// Stores `compute(d, i)` at each `out + i`, the last few one by one.
template <typename Compute>
HWY_INLINE void generate(size_t count, float *out, Compute compute) {
  size_t lanes = hn::Lanes(Full()), i = 0;
  for (; i + lanes <= count; i += lanes)
    hn::StoreU(compute(Full(), i), Full(), out + i);
  for (; i < count; ++i)
    hn::StoreU(compute(Single(), i), Single(), out + i);
}

template <typename Function>
HWY_INLINE void map(ArrayRef<float> in, float *out, Function function) {
  const float *data = in.data();
  generate(in.size(), out, [=](auto d, size_t i) HWY_ATTR {
    return function(d, hn::LoadU(d, data + i));
  });
}

/// Highway's own is defined up to 104, by when it has overflowed.
template <typename D, typename V>
HWY_INLINE V exponential(D d, V x) {
  return hn::Exp(d, hn::Min(x, hn::Set(d, 104.0f)));
}

/// `x / (1 + exp(-gate))`.
template <typename D, typename V>
HWY_INLINE V gateBySigmoid(D d, V x, V gate) {
  return hn::Div(x, hn::Add(hn::Set(d, 1.0f), exponential(d, hn::Neg(gate))));
}

/// By formula 7.1.26 of Abramowitz and Stegun, whose error is below 1.5e-7.
template <typename D, typename V>
HWY_INLINE V gelu(D d, V x) {
  V one = hn::Set(d, 1.0f);
  V z = hn::Mul(hn::Abs(x), hn::Set(d, std::numbers::sqrt2_v<float> / 2));
  V t = hn::Div(one, hn::MulAdd(z, hn::Set(d, 0.3275911f), one));
  V series = hn::Set(d, 1.061405429f / 2);
  for (float term : {-1.453152027f, 1.421413741f, -0.284496736f, 0.254829592f})
    series = hn::MulAdd(series, t, hn::Set(d, term / 2));
  V tail = hn::Mul(hn::Mul(series, t), hn::Exp(d, hn::Neg(hn::Mul(z, z))));
  return hn::Mul(
      x, hn::IfThenElse(hn::Lt(x, hn::Zero(d)), tail, hn::Sub(one, tail)));
}

template <typename D, typename V>
HWY_INLINE V geluByTanh(D d, V x) {
  constexpr float kSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  V factor = hn::MulAdd(hn::Mul(x, x), hn::Set(d, kSlope * 0.044715f),
                        hn::Set(d, kSlope));
  return gateBySigmoid(d, x, hn::Mul(x, factor));
}

template <typename D, typename V>
HWY_INLINE V hardSwish(D d, V x) {
  V six = hn::Set(d, 6.0f);
  V gate = hn::Min(hn::Max(hn::Add(x, hn::Set(d, 3.0f)), hn::Zero(d)), six);
  return hn::Div(hn::Mul(x, gate), six);
}

void activate(Activation activation, ArrayRef<float> in, float *out) {
  auto apply = [&](auto function) HWY_ATTR {
    map(in, out, [=](auto d, auto x) HWY_ATTR {
      return hn::IfThenElse(hn::IsNaN(x), x, function(d, x));
    });
  };
  switch (activation) {
  case Activation::Exp:
    return apply([](auto d, auto x) HWY_ATTR { return exponential(d, x); });
  case Activation::Sigmoid:
    return apply([](auto d, auto x) HWY_ATTR {
      return gateBySigmoid(d, hn::Set(d, 1.0f), x);
    });
  case Activation::Silu:
    return apply([](auto d, auto x)
                     HWY_ATTR { return gateBySigmoid(d, x, x); });
  case Activation::Tanh:
    return apply([](auto d, auto x) HWY_ATTR { return hn::Tanh(d, x); });
  case Activation::Gelu:
    return apply([](auto d, auto x) HWY_ATTR { return gelu(d, x); });
  case Activation::GeluTanh:
    return apply([](auto d, auto x) HWY_ATTR { return geluByTanh(d, x); });
  case Activation::HardSwish:
    return apply([](auto d, auto x) HWY_ATTR { return hardSwish(d, x); });
  }
}

void combine(Arithmetic arithmetic, const BroadcastRun &run, const float *lhs,
             const float *rhs, float *out) {
  lhs += run.operandOffsets[0];
  rhs += run.operandOffsets[1];
  bool lhsMoves = run.operandSteps[0], rhsMoves = run.operandSteps[1];
  float lhsFirst = *lhs, rhsFirst = *rhs;
  auto apply = [&](auto function) HWY_ATTR {
    generate(run.length, out + run.offset, [=](auto d, size_t i) HWY_ATTR {
      return function(lhsMoves ? hn::LoadU(d, lhs + i) : hn::Set(d, lhsFirst),
                      rhsMoves ? hn::LoadU(d, rhs + i) : hn::Set(d, rhsFirst));
    });
  };
  switch (arithmetic) {
  case Arithmetic::Add:
    return apply([](auto a, auto b) HWY_ATTR { return hn::Add(a, b); });
  case Arithmetic::Subtract:
    return apply([](auto a, auto b) HWY_ATTR { return hn::Sub(a, b); });
  case Arithmetic::Multiply:
    return apply([](auto a, auto b) HWY_ATTR { return hn::Mul(a, b); });
  case Arithmetic::Divide:
    return apply([](auto a, auto b) HWY_ATTR { return hn::Div(a, b); });
  }
}

void clamp(ArrayRef<float> in, float low, float high, float *out) {
  map(in, out, [=](auto d, auto x) HWY_ATTR {
    auto limited = hn::Min(hn::Max(x, hn::Set(d, low)), hn::Set(d, high));
    return hn::IfThenElse(hn::IsNaN(x), x, limited);
  });
}

void rescale(ArrayRef<float> in, float center, float scale, float shift,
             float *out) {
  map(in, out, [=](auto d, auto x) HWY_ATTR {
    return hn::MulAdd(hn::Sub(x, hn::Set(d, center)), hn::Set(d, scale),
                      hn::Set(d, shift));
  });
}

/// Adds short blocks as floats and the blocks as doubles, so that the error
/// does not grow with the length.
template <typename Term>
HWY_INLINE double sumTerms(ArrayRef<float> in, Term term) {
  Full d;
  size_t lanes = hn::Lanes(d), i = 0;
  double total = 0;
  while (i + lanes <= in.size()) {
    auto block = hn::Zero(d);
    for (int step = 0; step < 32 && i + lanes <= in.size(); ++step, i += lanes)
      block = hn::Add(block, term(d, hn::LoadU(d, &in[i])));
    total += hn::GetLane(hn::SumOfLanes(d, block));
  }
  for (; i < in.size(); ++i)
    total += hn::GetLane(term(Single(), hn::Set(Single(), in[i])));
  return total;
}

double sum(ArrayRef<float> in) {
  return sumTerms(in, [](auto, auto x) HWY_ATTR { return x; });
}

double sumSquares(ArrayRef<float> in, float center) {
  return sumTerms(in, [=](auto d, auto x) HWY_ATTR {
    auto deviation = hn::Sub(x, hn::Set(d, center));
    return hn::Mul(deviation, deviation);
  });
}

float findMax(ArrayRef<float> in) {
  Full d;
  size_t lanes = hn::Lanes(d), i = 0;
  auto largest = hn::Set(d, -INFINITY);
  for (; i + lanes <= in.size(); i += lanes)
    largest = hn::Max(largest, hn::LoadU(d, &in[i]));
  float result = hn::GetLane(hn::MaxOfLanes(d, largest));
  for (; i < in.size(); ++i)
    result = std::max(result, in[i]);
  return result;
}

void sumTaps(const float *in, ArrayRef<int64_t> taps, const float *weights,
             float bias, MutableArrayRef<float> out) {
  generate(out.size(), out.data(), [=](auto d, size_t i) HWY_ATTR {
    auto total = hn::Set(d, bias);
    for (size_t t = 0; t < taps.size(); ++t)
      total = hn::MulAdd(hn::LoadU(d, in + taps[t] + i), hn::Set(d, weights[t]),
                         total);
    return total;
  });
}

template <typename T>
void addScaled(ArrayRef<T> in, T factor, T *out) {
  hn::ScalableTag<T> d;
  size_t lanes = hn::Lanes(d), i = 0;
  for (; i + lanes <= in.size(); i += lanes)
    hn::StoreU(hn::Add(hn::LoadU(d, out + i),
                       hn::Mul(hn::Set(d, factor), hn::LoadU(d, &in[i]))),
               d, out + i);
  for (; i < in.size(); ++i)
    out[i] += factor * in[i];
}

void dotRows(const float *lhs, int64_t rows, const float *rhs, int64_t columns,
             int64_t depth, float *out, int64_t outStride) {
  // Independent chains hide the latency of a step. The last column may repeat.
  constexpr int64_t kChains = 8;
  Full d;
  int64_t lanes = hn::Lanes(d), whole = depth - depth % lanes;
  for (int64_t first = 0; first < columns; first += kChains)
    for (int64_t row = 0; row < rows; ++row) {
      const float *x = lhs + row * depth;
      auto getColumn = [&](int64_t i) {
        return std::min(first + i, columns - 1);
      };
      hn::Vec<Full> sums[kChains];
      for (auto &sum : sums)
        sum = hn::Zero(d);
      for (int64_t k = 0; k < whole; k += lanes) {
        HWY_UNROLL(8)
        for (int64_t i = 0; i < kChains; ++i)
          sums[i] =
              hn::MulAdd(hn::LoadU(d, x + k),
                         hn::LoadU(d, rhs + getColumn(i) * depth + k), sums[i]);
      }
      for (int64_t i = 0; i < kChains; ++i)
        out[row * outStride + getColumn(i)] = std::inner_product(
            x + whole, x + depth, rhs + getColumn(i) * depth + whole,
            hn::GetLane(hn::SumOfLanes(d, sums[i])));
    }
}

#if HWY_TARGET != HWY_SCALAR
/// Loads four floats from every fourth row, one row for each block of 128 bits.
template <typename D>
HWY_INLINE hn::Vec<D> loadBlocks(D d, const float *from, int64_t stride) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, from);
  } else {
    hn::Half<D> half;
    return hn::Combine(
        d, loadBlocks(half, from + hn::Lanes(half) * stride, stride),
        loadBlocks(half, from, stride));
  }
}

/// Transposes four columns of as many rows as `d` has lanes.
template <typename D>
HWY_INLINE void transposeStrip(D d, const float *from, int64_t fromStride,
                               float *to, int64_t toStride) {
  auto load = [&](int row) HWY_ATTR {
    return loadBlocks(d, from + row * fromStride, fromStride);
  };
  auto first = load(0), second = load(1), third = load(2), fourth = load(3);
  auto evenLow = hn::InterleaveLower(d, first, third),
       oddLow = hn::InterleaveLower(d, second, fourth);
  auto evenHigh = hn::InterleaveUpper(d, first, third),
       oddHigh = hn::InterleaveUpper(d, second, fourth);
  hn::StoreU(hn::InterleaveLower(d, evenLow, oddLow), d, to);
  hn::StoreU(hn::InterleaveUpper(d, evenLow, oddLow), d, to + toStride);
  hn::StoreU(hn::InterleaveLower(d, evenHigh, oddHigh), d, to + 2 * toStride);
  hn::StoreU(hn::InterleaveUpper(d, evenHigh, oddHigh), d, to + 3 * toStride);
}
#endif

/// Takes the widest vectors that fit. The last strip of a row or a column
/// overlaps the one before it.
template <int64_t Lanes = hn::MaxLanes(Full())>
void transpose(const float *from, int64_t fromStride, float *to,
               int64_t toStride, int64_t rows, int64_t columns) {
  if constexpr (Lanes < 4) {
    for (int64_t column = 0; column < columns; ++column)
      for (int64_t row = 0; row < rows; ++row)
        to[column * toStride + row] = from[row * fromStride + column];
  } else {
    if (rows < Lanes || columns < 4)
      return transpose<Lanes / 2>(from, fromStride, to, toStride, rows,
                                  columns);
    // Rows of this many floats fill a cache line of the result.
    constexpr int64_t kTile = 16;
    for (int64_t top = 0; top < rows; top += kTile)
      for (int64_t column = 0; column < columns; column += 4)
        for (int64_t next = top; next < std::min(top + kTile, rows);
             next += Lanes) {
          int64_t row = std::min(next, rows - Lanes),
                  left = std::min(column, columns - 4);
          transposeStrip(hn::CappedTag<float, Lanes>(),
                         from + row * fromStride + left, fromStride,
                         to + left * toStride + row, toStride);
        }
  }
}

template <typename Real, typename Code>
void quantizeTo(ArrayRef<float> in, float factor, double zeroPoint, double low,
                double high, Code *codes) {
  Real offset = zeroPoint, least = low - zeroPoint, most = high - zeroPoint;
  // Adding this rounds to even, in a way that vectorizes without SSE4.
  constexpr Real kRounder = 1.5 / std::numeric_limits<Real>::epsilon();
  for (float value : in) {
    // In this order, NaN becomes the lowest code.
    Real steps = std::min(most, std::max(least, Real(value * factor)));
    *codes++ = Code(int32_t(steps + kRounder - kRounder + offset));
  }
}

void quantize(ArrayRef<float> in, float factor, double zeroPoint, double low,
              double high, DType dtype, void *codes) {
  // Floats round small integers as doubles do, and twice as many at once.
  bool isSmall = std::abs(zeroPoint) + std::max(-low, high) < 0x1p22;
  visitDType(dtype, [&]<typename Code>(Code) {
    auto store = isSmall ? quantizeTo<float, Code> : quantizeTo<double, Code>;
    store(in, factor, zeroPoint, low, high, static_cast<Code *>(codes));
  });
}

[[maybe_unused]] VectorLoops listLoops() {
  return {activate,   combine,     clamp,   rescale,          sum,
          sumSquares, findMax,     sumTaps, addScaled<float>, addScaled<double>,
          dotRows,    transpose<>, quantize};
}

} // namespace
} // namespace mlir::armedge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mlir::armedge {

HWY_EXPORT(listLoops);

const VectorLoops &VectorLoops::get() {
  static const VectorLoops loops = HWY_DYNAMIC_DISPATCH(listLoops)();
  return loops;
}

} // namespace mlir::armedge
#endif // HWY_ONCE
