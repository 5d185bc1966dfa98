#include "TurnImages.h"
#include "Recipes/Convolution.h"

namespace mlir::armedge {

/// Whether `value` has more axes than a matrix, which is cheap to transpose.
static bool isDeepImage(Value value) {
  return llvm::count_if(getShape(value),
                        [](int64_t size) { return size > 1; }) > 2;
}

/// Whether `op` runs as well on turned images, or meets none.
static bool canRunTurned(Operation &op, const Target &target) {
  if (auto conv = dyn_cast<ConvOp>(op))
    return getRank(conv) == 4 && !conv.getTransposed() &&
           *llvm::max_element(conv.getStride()) <= target.limits.maxStride &&
           *llvm::max_element(conv.getDilation()) <= kMaxNpuDilation &&
           *llvm::max_element(getShape(conv.getWeight()).drop_front(2)) *
                   kMaxNpuDilation <=
               target.limits.maxConvKernelHeight;
  if (isa<PoolOp, AdaptivePoolOp>(op))
    return getRank(op.getResult(0)) == 4;
  if (isa<BinaryOp, ClampOp, ConcatOp, PointwiseOp, ReduceOp, RequantizeOp,
          UnaryOp, ParameterOp, LiteralOp>(op))
    return true;
  if (isa<PadOp, ResizeOp>(op) || llvm::any_of(op.getResults(), isDeepImage))
    return false;
  // A linear layer takes its input in any order.
  return llvm::none_of(op.getOperands(), isDeepImage) ||
         (isa<ReshapeOp>(op) &&
          llvm::all_of(op.getUsers(), llvm::IsaPred<LinearOp>));
}

static double estimateOriented(ConvOp op, bool isTurned,
                               const CostModel &costs) {
  ArrayRef<int64_t> shape = getShape(op), kernel = getShape(op.getWeight());
  int64_t height = shape[isTurned ? 3 : 2], width = shape[isTurned ? 2 : 3];
  int64_t pixels = height * int64_t(llvm::alignTo(width, costs.pixelsAlongRow));
  return double(shape[0]) *
         costs.estimateConvolution({pixels, kernel[2] * kernel[3], kernel[1],
                                    kernel[0], countElements(kernel), 0});
}

bool turnsImages(Block &body, const Target &target) {
  CostModel costs = CostModel::of(target);
  auto convolutions = body.getOps<ConvOp>();
  if (costs.pixelsAlongRow == 1 || convolutions.empty() ||
      llvm::any_of(body.getArguments(), isDeepImage) ||
      !llvm::all_of(body,
                    [&](Operation &op) { return canRunTurned(op, target); }))
    return false;
  double upright = 0, turned = 0;
  for (Value input : body.getArguments())
    turned += costs.estimateCopy(countElements(getShape(input)));
  for (ConvOp op : convolutions) {
    upright += estimateOriented(op, /*isTurned=*/false, costs);
    turned += estimateOriented(op, /*isTurned=*/true, costs);
  }
  return turned <= kWorthwhileShare * upright;
}

} // namespace mlir::armedge
