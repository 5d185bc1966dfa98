#include "Decompositions/Decompositions.h"
#include "Utils/Matchers.h"
#include "Utils/PlainLayers.h"
#include "armedge/Dialect/Scheme.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Resize.h"
#include "armedge/Fitting/Passes.h"
#include "armedge/Kernels/Movement.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_FOLDUPSAMPLINGPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// Channels of a convolution's input in which each pixel is repeated.
struct Upsampling {
  int64_t getNumChannels() { return getShape(resize)[1]; }

  ResizeOp resize;
  /// One for each spatial axis.
  Shape factors;
  /// The first channel, and the concat if there are other channels.
  int64_t first = 0;
  ConcatOp concat;
};

std::optional<Upsampling> matchUpsampling(Value value, ConvOp reader) {
  auto resize = value.getDefiningOp<ResizeOp>();
  if (!resize || !value.hasOneUse() || !mayAbsorb(reader, resize) ||
      (resize.getMode() != ResizeMode::nearest &&
       resize.getMode() != ResizeMode::nearest_exact))
    return std::nullopt;
  Upsampling found{resize};
  Interpolation interpolation = getInterpolation(resize);
  for (auto [axis, size] : llvm::enumerate(interpolation.inputSize)) {
    int64_t factor = interpolation.resultSize[axis] / size;
    if (factor * size != interpolation.resultSize[axis])
      return std::nullopt;
    AxisTaps taps = interpolation.getTaps(axis);
    for (auto [index, source] : llvm::enumerate(taps.positions))
      if (source != int64_t(index) / factor)
        return std::nullopt;
    found.factors.push_back(factor);
  }
  return found;
}

/// Of several, the widest: each that goes apart adds a rounded partial sum.
std::optional<Upsampling> findUpsampling(ConvOp conv) {
  auto concat = conv.getInput().getDefiningOp<ConcatOp>();
  if (!concat)
    return matchUpsampling(conv.getInput(), conv);
  if (concat.getAxis() != 1 || !concat->hasOneUse() ||
      concat.getNumOperands() == 1 || !mayAbsorb(conv, concat))
    return std::nullopt;
  std::optional<Upsampling> widest;
  int64_t first = 0;
  for (Value part : concat.getInputs()) {
    std::optional<Upsampling> found = matchUpsampling(part, conv);
    if (found && (!widest || getShape(part)[1] > widest->getNumChannels()))
      widest = {found->resize, found->factors, first, concat};
    first += getShape(part)[1];
  }
  return widest;
}

/// Whether the windows are dense, and each holds some of the input.
bool slidesDensely(ConvOp conv) {
  return llvm::all_of(llvm::seq(conv.getStride().size()), [&](size_t axis) {
    return conv.getStride()[axis] == 1 && conv.getDilation()[axis] == 1 &&
           std::max(conv.getPadBefore()[axis], conv.getPadAfter()[axis]) <
               getShape(conv.getWeight())[axis + 2];
  });
}

bool paysToFold(ConvOp conv, Upsampling &upsampling) {
  // New partial sums must be worth their rounding.
  static constexpr double kLargestShare = 0.9, kLargestShareApart = 0.75;
  CostModel costs = CostModel::of(getTarget(conv));
  ConvolutionSize whole = getLayerSize(conv);
  auto estimate = [&](int64_t pixels, int64_t taps, int64_t inputs) {
    return costs.estimateConvolution({pixels, taps, inputs, whole.outputs,
                                      taps * inputs * whole.outputs, 0});
  };
  // A U85 resizes quickly, and adds to a convolution's result for free.
  bool isU85 = getTarget(conv).family == TargetFamily::U85;
  double before = costs.estimateConvolution(whole);
  if (!isU85)
    before += costs.estimatePass(countElements(getShape(upsampling.resize)));

  int64_t phases = countElements(upsampling.factors), taps = 1;
  for (auto [kernel, factor] : llvm::zip_equal(
           getShape(conv.getWeight()).drop_front(2), upsampling.factors))
    taps *= llvm::divideCeil(kernel + factor - 1, factor);
  int64_t channels = upsampling.getNumChannels();
  double pass = costs.estimatePass(countElements(getShape(conv)));
  double phase = estimate(whole.pixels / phases, taps, channels);
  // One pass repeats or interleaves the results, and one adds the rest.
  double after = double(whole.taps == 1 ? 1 : phases) * phase + pass;
  if (!upsampling.concat)
    return after < kLargestShare * before;
  double rest =
      estimate(whole.pixels, whole.taps, whole.inputsPerGroup - channels);
  return after + (isU85 ? 0 : pass) < kLargestShareApart * (before - rest);
}

/// Along `axis`, the kernel of a transposed convolution that does the work of
/// `weights` on pixels that are repeated `factor` times.
HostTensor spreadKernel(const HostTensor &weights, int64_t axis,
                        int64_t factor) {
  AxisView view(weights.getShape(), axis);
  Shape shape(weights.getShape());
  shape[axis] += factor - 1;
  HostTensor spread = HostTensor::filled(DType::F32, shape, 0);
  MutableArrayRef<float> sums = spread.mutableValues<float>();
  const float *source = weights.values<float>().data();
  for (int64_t outer : llvm::seq(view.outer))
    for (int64_t tap : llvm::reverse(llvm::seq(view.size)))
      for (int64_t inner = 0; inner < view.inner; ++inner, ++source)
        for (int64_t copy : llvm::seq(factor))
          sums[(outer * shape[axis] + tap + copy) * view.inner + inner] +=
              *source;
  return spread;
}

/// A copy of `conv` that applies `weights` to `input`.
ConvOp cloneWithWeights(ConvOp conv, Value input, const HostTensor &weights,
                        OpBuilder &builder) {
  auto copy = cast<ConvOp>(builder.clone(*conv));
  copy.getInputMutable().set(input);
  setWeights(copy, weights);
  return copy;
}

/// What `conv` makes of the upsampled channels, with its bias. For a kernel of
/// one tap, the result is yet to be upsampled.
Value convolveSmallImage(ConvOp conv, Upsampling &upsampling,
                         OpBuilder &builder) {
  Value image = upsampling.resize.getInput();
  HostTensor weights = sliceAxis(getStoredTensor(conv.getWeight()), 1,
                                 upsampling.first, upsampling.getNumChannels());
  ArrayRef<int64_t> kernel = getShape(conv.getWeight()).drop_front(2);
  if (countElements(kernel) == 1) {
    Value result = cloneWithWeights(conv, image, weights, builder);
    for (int64_t axis : llvm::seq<int64_t>(2, getRank(image)))
      setSize(result, axis, getShape(image)[axis]);
    return result;
  }

  Shape order = llvm::to_vector<6>(llvm::seq(weights.getRank()));
  std::swap(order[0], order[1]);
  weights = weights.permuted(order);
  Shape before, after;
  for (auto [axis, size] : llvm::enumerate(kernel)) {
    weights = spreadKernel(weights, axis + 2, upsampling.factors[axis]);
    before.push_back(size - 1 - conv.getPadBefore()[axis]);
    after.push_back(size - 1 - conv.getPadAfter()[axis]);
  }
  ConvOp transposed = cloneWithWeights(conv, image, weights, builder);
  transposed.setTransposed(true);
  transposed.setStride(upsampling.factors);
  transposed.setPadBefore(before);
  transposed.setPadAfter(after);
  return transposed;
}

/// What `conv` makes of the other channels, without its bias.
Value convolveOtherChannels(ConvOp conv, Upsampling &upsampling,
                            GraphBuilder &graph) {
  SmallVector<Value> parts(upsampling.concat.getInputs());
  llvm::erase(parts, upsampling.resize.getResult());
  Shape channels = llvm::filter_to_vector<6>(
      llvm::seq(getShape(conv.getInput())[1]), [&](int64_t channel) {
        return channel < upsampling.first ||
               channel >= upsampling.first + upsampling.getNumChannels();
      });
  ConvOp rest = cloneWithWeights(
      conv, parts.size() == 1 ? parts.front() : graph.concat(parts, 1),
      takeSlices(getStoredTensor(conv.getWeight()), 1, channels),
      graph.builder);
  rest.getBiasMutable().clear();
  return rest;
}

/// The last of `op` and the functions of one value that alone read it.
Operation *skipActivations(Operation *op) {
  while (op->hasOneUse() &&
         isa<ClampOp, PointwiseOp, UnaryOp>(*op->user_begin()) &&
         op->user_begin()->getResult(0).getType() == op->getResult(0).getType())
    op = *op->user_begin();
  return op;
}

/// Upsamples `small` in place of `conv`. Its activations come first, so that
/// they stay fused.
void upsampleAfterActivations(ConvOp conv, Value small, ResizeOp resize) {
  Operation *last = skipActivations(conv);
  for (Operation *op = conv; op != last;) {
    op = *op->user_begin();
    Operation *copy = OpBuilder(op).clone(*op);
    copy->setOperand(0, small);
    copy->getResult(0).setType(small.getType());
    small = copy->getResult(0);
  }
  Operation *large = OpBuilder(last).clone(*resize);
  large->setOperand(0, small);
  large->getResult(0).setType(conv.getType());
  last->replaceAllUsesWith(large);
}

bool foldUpsampling(Operation *op) {
  auto conv = dyn_cast<ConvOp>(op);
  std::optional<Upsampling> upsampling =
      conv ? findUpsampling(conv) : std::nullopt;
  if (!upsampling || !getDenseLayer(op) || !slidesDensely(conv) ||
      !paysToFold(conv, *upsampling))
    return false;
  // A sum of taps is rounded more coarsely, which 16 bits would show.
  if (getLayerSize(conv).taps > 1 &&
      (getScheme(op).activationBits > 8 || !getMixableLayer(op)))
    return false;

  Operation *previous = op->getPrevNode();
  OpBuilder builder(op);
  GraphBuilder graph(builder, op->getLoc());
  Value result = convolveSmallImage(conv, *upsampling, builder);
  bool isSmall = result.getType() != conv.getType();
  if (isSmall && !upsampling->concat) {
    upsampleAfterActivations(conv, result, upsampling->resize);
    return true;
  }
  if (isSmall) {
    result = repeatMove(upsampling->resize, result, graph);
    result.setType(conv.getType());
  }
  if (upsampling->concat)
    result = graph.binary(BinaryKind::add, result,
                          convolveOtherChannels(conv, *upsampling, graph));
  passOnMarks(op, previous);
  conv.replaceAllUsesWith(result);
  return true;
}

struct FoldUpsamplingPass
    : ReportingPass<impl::FoldUpsamplingPassBase<FoldUpsamplingPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteFloatOps(getOperation(), foldUpsampling);
  }
};

} // namespace

} // namespace mlir::armedge
