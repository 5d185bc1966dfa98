#include "armedge/Kernels/Reduction.h"
#include "armedge/Kernels/Movement.h"
#include "armedge/Kernels/VectorLoops.h"
#include <cmath>
#include <numeric>

namespace mlir::armedge {

/// Calls `compute(wide, T{})` with the input as floats, or else as int64.
template <typename Compute>
static HostTensor computeWide(const HostTensor &input, Compute compute) {
  if (isFloat(input.getDType()))
    return compute(input.cast(DType::F32), float{});
  return compute(input.cast(DType::I64), int64_t{});
}

/// Unsigned, so that integers wrap as they do in PyTorch.
template <typename T>
using Total = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;

template <typename T>
static bool isLarger(T a, T b) {
  return a > b || (std::isnan(a) && !std::isnan(b));
}

template <typename T>
static bool isSmaller(T a, T b) {
  return a < b || (std::isnan(a) && !std::isnan(b));
}

template <typename T, typename State, typename Step>
static void fold(const T *in, AxisView view, State initial, Step step, T *out) {
  std::vector<State> states(view.inner);
  for (int64_t outer = 0; outer < view.outer; ++outer) {
    llvm::fill(states, initial);
    for (int64_t i = 0; i < view.size; ++i, in += view.inner)
      for (int64_t inner = 0; inner < view.inner; ++inner)
        states[inner] = step(states[inner], State(in[inner]));
    out = llvm::copy(states, out);
  }
}

template <typename T>
static void reduceView(const T *in, AxisView view, Reduction reduction,
                       T *out) {
  using Limits = std::numeric_limits<T>;
  T highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  T lowest = Limits::has_infinity ? -highest : Limits::lowest();
  switch (reduction) {
  case Reduction::Max:
    return fold(
        in, view, lowest,
        [](T best, T x) { return isLarger(x, best) ? x : best; }, out);
  case Reduction::Min:
    return fold(
        in, view, highest,
        [](T best, T x) { return isSmaller(x, best) ? x : best; }, out);
  case Reduction::Product:
    return fold(in, view, Total<T>(1), std::multiplies<>(), out);
  case Reduction::Sum:
  case Reduction::Mean:
    break;
  }
  if constexpr (std::is_same_v<T, float>) {
    if (view.inner == 1) {
      const VectorLoops &loops = VectorLoops::get();
      for (int64_t row = 0; row < view.outer; ++row)
        out[row] = loops.sum(ArrayRef(in + row * view.size, view.size));
      return;
    }
  }
  fold(in, view, Total<T>(0), std::plus<>(), out);
}

HostTensor reduceAxes(const HostTensor &input, Reduction reduction,
                      ArrayRef<int64_t> axes) {
  int64_t count = 1;
  HostTensor result = computeWide(input, [&]<typename T>(HostTensor wide, T) {
    // Neighbouring axes are reduced as one.
    for (ArrayRef<int64_t> rest = axes; !rest.empty();) {
      Shape shape(wide.getShape());
      int64_t axis = rest.consume_back();
      AxisView view(shape, axis);
      shape[axis] = 1;
      for (; !rest.empty() && rest.back() == axis - 1; rest = rest.drop_back())
        view.size *= std::exchange(shape[--axis], 1);
      view.outer = AxisView(shape, axis).outer;
      count *= view.size;
      auto reduced = HostTensor::allocate(wide.getDType(), shape);
      reduceView(wide.values<T>().data(), view, reduction,
                 reduced.mutableValues<T>().data());
      wide = reduced;
    }
    return wide;
  });
  if (reduction == Reduction::Mean)
    result = applyArithmetic(Arithmetic::Divide, result.cast(DType::F32),
                             HostTensor::scalar(float(count)));
  return result.cast(input.getDType());
}

/// Calls `visit(line, offset)` with the number and the first element of each
/// line along the axis.
static void forEachLine(AxisView view,
                        function_ref<void(int64_t, int64_t)> visit) {
  for (int64_t outer = 0; outer < view.outer; ++outer)
    for (int64_t inner = 0; inner < view.inner; ++inner)
      visit(outer * view.inner + inner, outer * view.size * view.inner + inner);
}

HostTensor accumulateAxis(const HostTensor &input, int64_t axis) {
  AxisView view(input.getShape(), axis);
  auto accumulate = [&]<typename T>(const HostTensor &wide, T) {
    auto result = HostTensor::allocate(wide.getDType(), wide.getShape());
    ArrayRef<T> in = wide.values<T>();
    MutableArrayRef<T> out = result.mutableValues<T>();
    forEachLine(view, [&](int64_t, int64_t at) {
      Total<T> total = 0;
      for (int64_t i = 0; i < view.size; ++i, at += view.inner)
        out[at] = total += in[at];
    });
    return result;
  };
  return computeWide(input, accumulate).cast(input.getDType());
}

HostTensor findExtremes(const HostTensor &input, int64_t axis, bool smallest) {
  AxisView view(input.getShape(), axis);
  Shape shape(input.getShape());
  shape[axis] = 1;
  return computeWide(input, [&]<typename T>(const HostTensor &wide, T) {
    auto result = HostTensor::allocate(DType::I64, shape);
    ArrayRef<T> in = wide.values<T>();
    MutableArrayRef<int64_t> out = result.mutableValues<int64_t>();
    forEachLine(view, [&](int64_t line, int64_t at) {
      int64_t best = 0;
      for (int64_t i = 1; i < view.size; ++i) {
        T next = in[at + i * view.inner], held = in[at + best * view.inner];
        if (smallest ? isSmaller(next, held) : isLarger(next, held))
          best = i;
      }
      out[line] = best;
    });
    return result;
  });
}

HostTensor findSortOrder(const HostTensor &input, int64_t axis,
                         bool descending) {
  AxisView view(input.getShape(), axis);
  return computeWide(input, [&]<typename T>(const HostTensor &wide, T) {
    auto result = HostTensor::allocate(DType::I64, input.getShape());
    ArrayRef<T> in = wide.values<T>();
    MutableArrayRef<int64_t> out = result.mutableValues<int64_t>();
    std::vector<int64_t> order(view.size);
    forEachLine(view, [&](int64_t, int64_t at) {
      std::iota(order.begin(), order.end(), 0);
      llvm::stable_sort(order, [&](int64_t i, int64_t j) {
        T a = in[at + i * view.inner], b = in[at + j * view.inner];
        return descending ? isLarger(a, b) : isLarger(b, a);
      });
      for (int64_t i = 0; i < view.size; ++i)
        out[at + i * view.inner] = order[i];
    });
    return result;
  });
}

} // namespace mlir::armedge
