#include "armedge/Quantization/Sparsity.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Kernels/Elementwise.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Observers.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::armedge {

/// The NPU takes the input channels of sparse weights in runs of 16.
static constexpr int64_t kLeastSparseChannels = 16;

static int64_t countInputsPerGroup(WeightedOpInterface op) {
  return op.getNumInputChannels() / op.getGroups();
}

/// The image that a convolution or pool has left with its channels last, and
/// whose elements `value` has in the same order. Null if there is none.
static Value findImageBefore(Value value) {
  while (Operation *op = value.getDefiningOp()) {
    if (isa<ConvOp, PoolOp, AdaptivePoolOp, ResizeOp>(op))
      return getRank(value) > 2 ? value : nullptr;
    if (!isa<ObserveOp, ReshapeOp, DropoutOp, UnaryOp, BinaryOp, ClampOp,
             PointwiseOp, BatchNormOp, ConcatOp>(op))
      break;
    // A concat keeps the order of its operands, but has other sizes.
    if (isa<ConcatOp>(op))
      return getRank(value) > 2 && findImageBefore(op->getOperand(0)) ? value
                                                                      : nullptr;
    value = op->getOperand(0);
  }
  return nullptr;
}

SparsePattern SparsePattern::chooseFor(WeightedOpInterface op) {
  int64_t inputs = countInputsPerGroup(op);
  if (isa<ConvOp>(op))
    return {
        inputs,
        countElements(
            getShape(op.getWeight()).drop_front(op.getTransposed() ? 1 : 2))};
  // A wrong guess costs a transpose of the input, and no more.
  if (Value image = findImageBefore(op.getInput())) {
    ArrayRef<int64_t> shape = getShape(image).drop_front();
    if (ShapedType::isStaticShape(shape) && countElements(shape) == inputs &&
        shape.front() % kGroupSize == 0)
      return {shape.front(), inputs / shape.front()};
  }
  return {inputs, 1};
}

std::optional<SparsePattern> SparsePattern::of(Operation *op) {
  if (isa<ObserveOp>(op) && !op->use_empty())
    op = WeightedOpInterface::ofWeight(*op->use_begin());
  auto weighted = dyn_cast_or_null<WeightedOpInterface>(op);
  auto mark = weighted ? op->getAttrOfType<IntegerAttr>(kSparseMark) : nullptr;
  if (!mark)
    return std::nullopt;
  if (isa<ConvOp>(op))
    return chooseFor(weighted);
  int64_t inputs = weighted.getNumInputChannels(),
          stride = mark.getValue().getSExtValue();
  if (stride < 1 || inputs % stride != 0)
    return std::nullopt;
  return SparsePattern{inputs / stride, stride};
}

void SparsePattern::mark(Operation *op) const {
  op->setDiscardableAttr(kSparseMark, Builder(op).getI64IntegerAttr(stride));
}

std::vector<int64_t> SparsePattern::listGroups() const {
  std::vector<int64_t> positions;
  for (int64_t first = 0; first < channels; first += kGroupSize)
    for (int64_t tap = 0; tap < stride; ++tap)
      for (int64_t channel : llvm::seq(first, first + kGroupSize))
        positions.push_back(channel < channels ? channel * stride + tap : -1);
  return positions;
}

HostTensor SparsePattern::chooseMask(const HostTensor &weights) const {
  HostTensor mask = HostTensor::allocate(DType::F32, weights.getShape());
  ArrayRef<float> values = weights.values<float>();
  MutableArrayRef<float> kept = mask.mutableValues<float>();
  std::vector<int64_t> groups = listGroups();
  for (size_t first = 0; first < values.size(); first += channels * stride) {
    // Of equal weights the earlier ones stay, so that always two do.
    auto rank = [&](int64_t position) {
      return std::pair(std::abs(values[first + position]), -position);
    };
    for (auto [index, position] : llvm::enumerate(groups)) {
      if (position < 0)
        continue;
      ArrayRef<int64_t> group =
          ArrayRef(groups).slice(index - index % kGroupSize, kGroupSize);
      kept[first + position] =
          llvm::count_if(group, [&](int64_t other) {
            return other >= 0 && rank(other) > rank(position);
          }) < kKept;
    }
  }
  return mask;
}

HostTensor SparsePattern::prune(const HostTensor &weights) const {
  return zipElements<float>(
      weights, chooseMask(weights),
      [](float weight, float kept) { return kept != 0 ? weight : 0; });
}

/// Whether lowering may put the inputs of several groups, planes or taps side
/// by side as channels.
static bool mayJoinChannels(ConvOp op, const Target &target) {
  return op.getGroups() > 1 || getRank(op) > 4 ||
         *llvm::max_element(op.getDilation()) > 1 ||
         *llvm::max_element(op.getStride()) > target.limits.maxStride;
}

/// Without a kernel, the NPU takes 64 dense channels in one step, and so cannot
/// be faster on sparse ones. It gains only where it waits for the weights, as
/// it does on few pixels.
static bool takesOneStep(WeightedOpInterface op) {
  static constexpr int64_t kDenseBlock = 64, kFewPixels = 16;
  int64_t pixels = 1;
  for (auto [axis, size] : llvm::enumerate(getShape(op.getResult())))
    if (int64_t(axis) != op.getChannelAxis() && ShapedType::isStatic(size))
      pixels *= size;
  return countElements(getShape(op.getWeight()).drop_front(2)) == 1 &&
         countInputsPerGroup(op) <= kDenseBlock && pixels > kFewPixels;
}

StringRef getReasonToStayDense(WeightedOpInterface op) {
  const Target &target = getTarget(op);
  if (target.family != TargetFamily::U85)
    return "only the Ethos-U85 has a sparse mode";
  // No activation has symmetric codes of so few bits.
  auto observer = op.getWeight().getDefiningOp<ObserveOp>();
  bool isConstant = observer
                        ? observer.getSymmetric() && observer.getBits() <= 8
                        : isStored(op.getWeight());
  if (!isConstant || !hasStaticShape(op.getWeight()))
    return "its weight is not a constant";
  if (op->hasAttr(kWeightTypeMark))
    return "the model brings the codes of its weight";
  int64_t inputs = countInputsPerGroup(op);
  if (inputs == 1 && op.getGroups() > 1)
    return "it is depthwise";
  if (inputs < kLeastSparseChannels)
    return "each result reads fewer than 16 channels";
  if (takesOneStep(op))
    return "it is pointwise on at most 64 channels, and would be no faster";
  if (inputs > target.limits.maxAxis)
    return "it has more input channels than the NPU takes at once";
  auto conv = dyn_cast<ConvOp>(op.getOperation());
  if (conv && inputs % SparsePattern::kGroupSize != 0 &&
      mayJoinChannels(conv, target))
    return "its input channels are not a multiple of 4";
  return "";
}

static Attribute getSparseMark(Operation *op) {
  return op->getDiscardableAttr(kSparseMark);
}

/// Gives the readers of a tied weight an observer for each of their patterns.
static void separateByPattern(ObserveOp weight, ObserverBuilder &observers) {
  DenseMap<Attribute, ObserveOp> byMark{
      {getSparseMark(*weight->user_begin()), weight}};
  for (OpOperand &use : llvm::make_early_inc_range(weight->getUses())) {
    ObserveOp &own = byMark[getSparseMark(use.getOwner())];
    if (!own)
      own = observers.create(weight.getInput(), QuantSpec::of(weight));
    if (own != weight)
      use.set(own);
  }
}

void markSparseOps(func::FuncOp function, ObserverBuilder &observers) {
  auto asking = llvm::filter_to_vector(
      function.getOps<WeightedOpInterface>(), [](WeightedOpInterface op) {
        return getScheme(op).isSparse && isAnnotated(op);
      });
  llvm::SetVector<Operation *> weights;
  for (WeightedOpInterface op : asking) {
    auto weight = op.getWeight().getDefiningOp<ObserveOp>();
    if (!weight || weight.getQuantizedType() ||
        !getReasonToStayDense(op).empty())
      continue;
    SparsePattern::chooseFor(op).mark(op);
    weights.insert(weight);
  }
  for (Operation *weight : weights)
    separateByPattern(cast<ObserveOp>(weight), observers);

  // A rule for many layers is bound to take in some that stay dense.
  if (!asking.empty() && llvm::none_of(asking, getSparseMark))
    emitWarning(UnknownLoc::get(function.getContext()))
        << "no layer becomes sparse: "
        << Layer::of(asking.front().getLoc()).describe()
        << " stays dense, since " << getReasonToStayDense(asking.front())
        << "; take 'sparse' out of the rules, or give it to other layers";
}

} // namespace mlir::armedge
