#include "armedge/Kernels/Elementwise.h"
#include "armedge/Kernels/VectorLoops.h"

namespace mlir::armedge {

/// The size of `shape` along the axis that is `fromEnd` before its last.
static int64_t getSizeFromEnd(ArrayRef<int64_t> shape, size_t fromEnd) {
  return fromEnd < shape.size() ? shape[shape.size() - 1 - fromEnd] : 1;
}

Shape getBroadcastShape(ArrayRef<int64_t> lhs, ArrayRef<int64_t> rhs) {
  Shape shape(std::max(lhs.size(), rhs.size()));
  for (auto [fromEnd, size] : llvm::enumerate(llvm::reverse(shape))) {
    size = getSizeFromEnd(lhs, fromEnd);
    if (size == 1)
      size = getSizeFromEnd(rhs, fromEnd);
  }
  return shape;
}

namespace {
struct BroadcastAxis {
  int64_t size;
  std::array<int64_t, 2> strides;
};
} // namespace

/// Innermost first, with neighbours joined wherever both operands allow it.
static SmallVector<BroadcastAxis> getBroadcastAxes(ArrayRef<int64_t> lhs,
                                                   ArrayRef<int64_t> rhs) {
  SmallVector<BroadcastAxis> axes;
  int64_t lhsStride = 1, rhsStride = 1;
  for (size_t axis = 0; axis < std::max(lhs.size(), rhs.size()); ++axis) {
    int64_t left = getSizeFromEnd(lhs, axis), right = getSizeFromEnd(rhs, axis);
    BroadcastAxis next{std::max(left, right),
                       {left == 1 ? 0 : lhsStride, right == 1 ? 0 : rhsStride}};
    lhsStride *= left;
    rhsStride *= right;
    if (next.size == 1)
      continue;
    auto continues = [&](int operand) {
      return next.strides[operand] ==
             axes.back().strides[operand] * axes.back().size;
    };
    if (!axes.empty() && continues(0) && continues(1))
      axes.back().size *= next.size;
    else
      axes.push_back(next);
  }
  if (axes.empty())
    axes.push_back({1, {0, 0}});
  return axes;
}

void forEachBroadcastRun(ArrayRef<int64_t> lhs, ArrayRef<int64_t> rhs,
                         function_ref<void(const BroadcastRun &)> visit) {
  int64_t total = countElements(getBroadcastShape(lhs, rhs));
  SmallVector<BroadcastAxis> axes = getBroadcastAxes(lhs, rhs);
  Shape index(axes.size(), 0);
  BroadcastRun run{0, axes.front().size, {0, 0}, axes.front().strides};
  for (; run.offset < total; run.offset += run.length) {
    visit(run);
    for (size_t axis = 1; axis < axes.size(); ++axis) {
      bool wraps = ++index[axis] == axes[axis].size;
      for (int operand : {0, 1})
        run.operandOffsets[operand] +=
            axes[axis].strides[operand] * (wraps ? 1 - axes[axis].size : 1);
      if (!wraps)
        break;
      index[axis] = 0;
    }
  }
}

HostTensor applyActivation(Activation activation, const HostTensor &input) {
  auto result = HostTensor::allocate(DType::F32, input.getShape());
  VectorLoops::get().activate(activation, input.values<float>(),
                              result.mutableValues<float>().data());
  return result;
}

HostTensor applyArithmetic(Arithmetic arithmetic, const HostTensor &lhs,
                           const HostTensor &rhs) {
  auto result = HostTensor::allocate(
      DType::F32, getBroadcastShape(lhs.getShape(), rhs.getShape()));
  const float *left = lhs.values<float>().data();
  const float *right = rhs.values<float>().data();
  float *out = result.mutableValues<float>().data();
  const VectorLoops &loops = VectorLoops::get();
  forEachBroadcastRun(lhs.getShape(), rhs.getShape(),
                      [&](const BroadcastRun &run) {
                        loops.combine(arithmetic, run, left, right, out);
                      });
  return result;
}

HostTensor clampFloats(const HostTensor &input, float low, float high) {
  auto result = HostTensor::allocate(DType::F32, input.getShape());
  VectorLoops::get().clamp(input.values<float>(), low, high,
                           result.mutableValues<float>().data());
  return result;
}

HostTensor selectElements(const HostTensor &condition, const HostTensor &onTrue,
                          const HostTensor &onFalse) {
  Shape shape = getBroadcastShape(
      condition.getShape(),
      getBroadcastShape(onTrue.getShape(), onFalse.getShape()));
  HostTensor flags = condition.broadcastTo(shape);
  HostTensor chosen = onTrue.broadcastTo(shape);
  HostTensor others = onFalse.broadcastTo(shape);
  auto result = HostTensor::allocate(onTrue.getDType(), shape);
  visitDType(result.getDType(), [&]<typename T>(T) {
    for (auto [out, flag, yes, no] :
         llvm::zip_equal(result.mutableValues<T>(), flags.values<bool>(),
                         chosen.values<T>(), others.values<T>()))
      out = flag ? yes : no;
  });
  return result;
}

} // namespace mlir::armedge
