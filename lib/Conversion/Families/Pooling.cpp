#include "Families/Families.h"
#include "Recipes/Pool.h"

namespace mlir::armedge {

static WindowRuns getWindows(PoolOp op, int64_t axis) {
  int64_t size = getShape(op.getInput())[axis + 2];
  int64_t padding = op.getPadding()[axis];
  WindowRun all{-padding, getShape(op)[axis + 2], op.getKernel()[axis],
                op.getStride()[axis], op.getDilation()[axis]};
  if (op.getKind() == PoolKind::max)
    return {all};
  if (std::optional<int64_t> divisor = op.getDivisor()) {
    all.factor = axis == 0 ? 1.0 / *divisor : 1;
    return {all};
  }

  // What a window in ceil mode covers beyond the padding never counts.
  int64_t counted = op.getExcludePadding() ? 0 : padding;
  WindowRuns runs;
  for (int64_t index = 0; index < all.count; ++index) {
    int64_t start = index * all.stride - padding;
    int64_t first = std::max(start, -counted);
    int64_t kernel = std::min(start + all.kernel, size + counted) - first;
    appendWindow(runs, {first, 1, kernel, 1, 1, 1.0 / kernel});
  }
  return runs;
}

static WindowRuns getWindows(AdaptivePoolOp op, int64_t axis) {
  int64_t size = getShape(op.getInput())[axis + 2], count = op.getSize()[axis];
  WindowRuns runs;
  for (int64_t index = 0; index < count; ++index) {
    int64_t first = index * size / count;
    int64_t kernel = llvm::divideCeil((index + 1) * size, count) - first;
    appendWindow(runs, {first, 1, kernel, 1, 1, 1.0 / kernel});
  }
  return runs;
}

static bool coversAxis(ArrayRef<WindowRun> runs, int64_t size) {
  const WindowRun &run = runs.front();
  return runs.size() == 1 && run.count == 1 && run.first == 0 &&
         run.kernel == size && run.dilation == 1;
}

template <typename OpT>
static void lowerPool(OpT op, Lowering &lowering) {
  Shape order = lowering.getImageOrder(getRank(op));
  EncodedValue input = lowering.get(op.getInput(), order);
  ArrayRef<int64_t> shape = getShape(op.getInput());
  SmallVector<WindowRuns> axes;
  WindowRun global{0, 1, countElements(shape.drop_front(2))};
  bool isGlobal = true;
  for (auto [axis, size] : llvm::enumerate(shape.drop_front(2))) {
    axes.push_back(getWindows(op, axis));
    isGlobal &= coversAxis(axes.back(), size);
    global.factor *= axes.back().front().factor;
  }
  if (lowering.areImagesTurned)
    std::swap(axes[0], axes[1]);
  // One axis pools faster than two, but Vela copies a tensor to reshape it if
  // it has another user.
  if (isGlobal && op.getInput().hasOneUse() && lowering.target.isEthosU() &&
      global.kernel <= kMaxSpreadKernel) {
    input = lowering.reshape(input, {shape[0], global.kernel, shape[1]});
    axes = {{global}};
  }
  Encoding to =
      op.getKind() == PoolKind::max ? input.encoding : lowering.getEncoding(op);
  EncodedValue result = pool(lowering, input, op.getKind(), axes, to);
  lowering.set(op, skipReshape(result.value), order);
}

void attachPoolingLowerings(MLIRContext &context) {
  attachLowering<AdaptivePoolOp, lowerPool<AdaptivePoolOp>, checkChannels>(
      context);
  attachLowering<PoolOp, lowerPool<PoolOp>, checkChannels>(context);
}

} // namespace mlir::armedge
