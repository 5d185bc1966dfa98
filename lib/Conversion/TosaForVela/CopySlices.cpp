#include "Recipes/Convolution.h"
#include "TosaForVela/Utils/Workaround.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_COPYSLICESPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

/// The longest stride that the NPU takes in one op.
constexpr int64_t kLongestStride = 3;

/// What Vela's decomposition of a convolution or pool depends on.
struct Sliding {
  bool isPaddedBefore = false;
  /// Vela makes an op of each phase or each tap.
  bool isDilated = false;
  bool isStrided = false;
  /// Vela makes an op of each image, or of each output of a channel.
  bool isBatched = false;
  bool multipliesDepth = false;
};

template <typename OpT>
Sliding describeSliding(OpT op) {
  Value input = op->getOperand(0);
  Sliding sliding;
  sliding.isPaddedBefore = op.getPad()[0] > 0 || op.getPad()[2] > 0;
  sliding.isStrided = *llvm::max_element(op.getStride()) > kLongestStride;
  sliding.isBatched = getShape(input).front() > 1;
  if constexpr (requires { op.getDilation(); })
    sliding.isDilated = *llvm::max_element(op.getDilation()) > kMaxNpuDilation;
  sliding.multipliesDepth = isa<tosa::DepthwiseConv2DOp>(op.getOperation()) &&
                            getShape(input)[3] > 1 &&
                            getShape(input)[3] != getShape(op)[3];
  return sliding;
}

std::optional<Sliding> getSliding(Operation *op) {
  return TypeSwitch<Operation *, std::optional<Sliding>>(op)
      .Case<tosa::Conv2DOp, tosa::DepthwiseConv2DOp, tosa::AvgPool2dOp,
            tosa::MaxPool2dOp>([](auto each) { return describeSliding(each); })
      .Default([](Operation *) { return std::nullopt; });
}

bool hasComputedWeights(Operation *op) {
  return isa<tosa::Conv2DOp, tosa::DepthwiseConv2DOp>(op) &&
         !(skipViews(op->getOperand(1)).getDefiningOp<tosa::ConstOp>() &&
           skipViews(op->getOperand(2)).getDefiningOp<tosa::ConstOp>());
}

/// Whether Vela gives the tensors of the reduction `op` other shapes, and drops
/// their slices as it does.
bool isReshapedToReduce(Operation *op, int64_t axis, const Target &target) {
  ArrayRef<int64_t> shape = getShape(op->getOperand(0));
  int64_t fromEnd = int64_t(shape.size()) - axis;
  if (isa<tosa::ReduceSumOp>(op))
    return shape.size() > 3;
  if (isa<tosa::ArgMaxOp>(op))
    return shape.size() != 3 || axis != 1;
  bool isNative = fromEnd == 2 || (fromEnd == 3 && isU85(target));
  return !isNative || isBatch(op->getOperand(0));
}

/// Whether `op` reads something else than `slice` once Vela has moved that into
/// its first operand.
bool misreads(Operation *op, tosa::SliceOp slice, bool isPadded,
              const Target &target) {
  if (std::optional<int64_t> axis = getReducedAxis(op)) {
    // The U55 has neither, so other ops read the slice for them.
    if (!isU85(target) && isa<tosa::ArgMaxOp, tosa::ReduceMinOp>(op))
      return false;
    // A transpose, which takes no slice, comes before such a sum.
    int64_t rank = getRank(op->getOperand(0));
    if (isa<tosa::ReduceSumOp>(op) && *axis != rank - 1)
      return false;
    // The axis is counted in the rank of the slice.
    if (getRank(slice) != rank || isa<tosa::ArgMaxOp>(op))
      return getRank(slice) != rank || isReshapedToReduce(op, *axis, target);
    return !isWhole(slice) && isReshapedToReduce(op, *axis, target);
  }
  if (isa<tosa::ReverseOp>(op))
    return !isWhole(slice);
  if (isa<tosa::MatMulOp>(op))
    return !isU85(target) && !isWhole(slice);
  if (isa<tosa::Conv3DOp, tosa::TransposeConv2DOp>(op) ||
      hasComputedWeights(op))
    return true;
  // A decomposition keeps the padding as a negative offset, which the slice's
  // offset replaces.
  std::optional<Sliding> sliding = getSliding(op);
  if (!sliding)
    return false;
  if (sliding->isDilated || sliding->isStrided)
    return sliding->isStrided || isPadded || sliding->isPaddedBefore ||
           llvm::any_of(ArrayRef<int64_t>(getStart(slice)).drop_back(),
                        [](int64_t first) { return first != 0; });
  return (sliding->isBatched || sliding->multipliesDepth) &&
         (isPadded || sliding->isPaddedBefore);
}

LogicalResult copyMisreadSlice(Operation *op, Rebuilder &tosa) {
  if (op->getNumOperands() == 0)
    return failure();
  OpOperand *use = &skipFusedRescale(op->getOpOperand(0), tosa.target);
  // Vela makes a PAD with zeros the padding of a convolution.
  auto pad = skipViews(use->get()).getDefiningOp<tosa::PadOp>();
  bool isPadded = pad && getSplatValue(pad.getPadConst()) == 0 &&
                  isa<tosa::Conv2DOp, tosa::DepthwiseConv2DOp>(op);
  if (isPadded)
    use = &pad.getInput1Mutable();
  tosa::SliceOp slice = findMovedSlice(use->get());
  if (!slice || !misreads(op, slice, isPadded, tosa.target))
    return tosa.decline("reads no slice wrongly");
  return tosa.insertSpacer(*use, Spacer::Copy);
}

/// Vela pads shapes to rank 4 only, so above that a slice and its reader count
/// their axes differently.
LogicalResult copySliceOfLowerRank(Operation *op, Rebuilder &tosa) {
  if (isView(op))
    return failure();
  for (OpOperand &operand : op->getOpOperands()) {
    auto type = dyn_cast<RankedTensorType>(operand.get().getType());
    if (!type || type.getRank() <= 4)
      continue;
    tosa::SliceOp slice =
        findMovedSlice(skipFusedRescale(operand, tosa.target).get());
    if (slice && getRank(slice) < type.getRank())
      return tosa.insertSpacerAfter(slice, Spacer::Copy);
  }
  return tosa.decline("reads no slice of a lower rank");
}

/// Whether `op` writes elsewhere than to its part of a CONCAT or PAD.
bool misplacesResult(Operation *op, const Target &target) {
  if (std::optional<int64_t> axis = getReducedAxis(op))
    return !isa<tosa::ReduceSumOp, tosa::ArgMaxOp>(op) &&
           (isU85(target) || !isa<tosa::ReduceMinOp>(op)) &&
           isReshapedToReduce(op, *axis, target);
  if (isa<tosa::MatMulOp, tosa::ResizeOp>(op))
    return !isU85(target);
  std::optional<Sliding> sliding = getSliding(op);
  return isa<tosa::Conv3DOp, tosa::TransposeConv2DOp>(op) ||
         hasComputedWeights(op) ||
         (sliding && (sliding->multipliesDepth || sliding->isStrided));
}

LogicalResult copyMisplacedPart(Operation *op, Rebuilder &tosa) {
  if (!misplacesResult(op, tosa.target))
    return tosa.decline("can write a part");
  Value result = op->getResult(0);
  if (OpOperand *use = getSoleUse(result))
    if (auto rescale = dyn_cast<tosa::RescaleOp>(use->getOwner());
        rescale && canScaleResult(rescale))
      result = rescale;
  OpOperand *use = findJoiningUse(result);
  if (!use)
    return tosa.decline("writes a whole tensor");
  return tosa.insertSpacer(*use, Spacer::WholeSlice);
}

/// Vela lets a result take the place of an operand's tensor if both have one
/// shape, even if the op reads only a slice of it, over and over.
LogicalResult copyOverwrittenSlice(Operation *op, Rebuilder &tosa) {
  bool selects = isa<tosa::SelectOp>(op);
  if (!isBinaryElementwise(op) && !selects)
    return failure();
  for (OpOperand &operand : op->getOpOperands().take_front(selects ? 3 : 2)) {
    OpOperand &use = skipFusedRescale(operand, tosa.target);
    tosa::SliceOp slice = findMovedSlice(use.get());
    if (!slice || isWhole(slice))
      continue;
    ArrayRef<int64_t> source = getShape(slice.getInput1());
    ArrayRef<int64_t> result = getShape(op->getResult(0));
    // In a chain of the U85, such a tensor also takes the result's shape.
    bool isReshaped = isU85(tosa.target) && source != result;
    if (countElements(source) == countElements(result) &&
        (isReshaped || getSoleUse(slice.getInput1())))
      return tosa.insertSpacer(use, Spacer::Copy);
  }
  return tosa.decline("overwrites no slice");
}

/// If both operands lie in the last op's result, Vela lets the op start as
/// soon as the first blocks of the second are written.
LogicalResult orderSlicedOperands(Operation *op, Rebuilder &tosa) {
  if (!isBinaryElementwise(op))
    return failure();
  std::array uses{&skipFusedRescale(op->getOpOperand(0), tosa.target),
                  &skipFusedRescale(op->getOpOperand(1), tosa.target)};
  std::array slices{findMovedSlice(uses[0]->get()),
                    findMovedSlice(uses[1]->get())};
  auto getSource = [&](size_t index) {
    return skipViews(slices[index] ? slices[index].getInput1()
                                   : uses[index]->get());
  };
  if ((!slices[0] && !slices[1]) || getSource(0) != getSource(1) ||
      isa<BlockArgument>(getSource(0)))
    return tosa.decline("reads no result twice");

  // The parts of a CONCAT are written in any order.
  bool isWrittenInOrder = !isWrittenInParts(getSource(0).getDefiningOp());
  auto isWrittenFirst = [&](tosa::SliceOp lhs, tosa::SliceOp rhs) {
    return lhs && rhs && (isWrittenInOrder || lhs == rhs) &&
           lhs.getInput1() == rhs.getInput1() &&
           getShape(lhs) == getShape(rhs) &&
           std::ranges::equal(getStart(lhs), getStart(rhs), std::less_equal());
  };
  if (isWrittenFirst(slices[0], slices[1]))
    return tosa.decline("second operand comes later");
  if (isWrittenFirst(slices[1], slices[0]) && hasSwappableOperands(op))
    return tosa.swapOperands();
  return tosa.insertSpacer(*uses[slices[0] ? 0 : 1], Spacer::Copy);
}

struct CopySlicesPass
    : WorkaroundPass<impl::CopySlicesPassBase<CopySlicesPass>, copyMisreadSlice,
                     copySliceOfLowerRank, copyMisplacedPart,
                     copyOverwrittenSlice, orderSlicedOperands> {
  using WorkaroundPass::WorkaroundPass;
};

} // namespace
} // namespace vela

} // namespace mlir::armedge
