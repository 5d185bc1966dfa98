#include "armedge/Execution/Resize.h"
#include "Families/Families.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Resample.h"
#include "Recipes/Window.h"
#include <numeric>

namespace mlir::armedge {

/// TOSA's RESIZE takes no longer axis, and the matrix of one would be huge.
static constexpr int64_t kMaxResizedAxis = 16383;

static double getScale(ResizeOp op, int64_t axis) {
  return op.getScales().empty() ? 0 : op.getScales()[axis];
}

static SmallVector<Resampling, 3> getResamplings(ResizeOp op) {
  SmallVector<Resampling, 3> axes;
  for (int64_t axis = 0; axis + 2 < getRank(op); ++axis) {
    int64_t size = getShape(op.getInput())[axis + 2];
    int64_t count = getShape(op)[axis + 2];
    AxisTaps all = getInterpolation(op).getTaps(axis);
    SmallVector<double> weights(all.weights.begin(), all.weights.end());
    size_t width = weights.size() / count;
    Resampling &resampling = axes.emplace_back(size);
    for (size_t first = 0; first < weights.size(); first += width)
      resampling.results.push_back(
          Taps::gather(ArrayRef(all.positions).slice(first, width),
                       ArrayRef(weights).slice(first, width), size));
  }
  return axes;
}

namespace {
/// RESIZE takes result `i` from `(i * denominator + offset) / numerator`.
struct ResizeAxis {
  int64_t numerator = 1;
  int64_t denominator = 1;
  int64_t offset = 0;
  int64_t border = 0;
};
} // namespace

/// For an axis that grows by the factor `up / down`.
static ResizeAxis proposeResizeAxis(ResizeOp op, int64_t up, int64_t down) {
  int64_t common = std::gcd(up, down);
  up /= common;
  down /= common;
  if (op.getAlignCorners() || up == down)
    return {up, down};
  // RESIZE rounds to the nearest input where PyTorch's `nearest` rounds down.
  return {2 * up, 2 * down,
          op.getMode() == ResizeMode::nearest ? 1 - up : down - up};
}

static bool isLegal(const ResizeAxis &axis, const Target &target) {
  static constexpr int64_t kMaxNumerator = 2048, kMaxUp = 256, kMaxDown = 16;
  auto [numerator, denominator, offset, border] = axis;
  // The NPU starts within the first step; Vela would crop the input to get
  // there.
  return numerator <= kMaxNumerator && numerator <= kMaxUp * denominator &&
         denominator < kMaxDown * numerator &&
         offset < (target.isEthosU() ? 1 : kMaxDown) * numerator &&
         border >= -kMaxDown * numerator && border < numerator;
}

static bool computes(const ResizeAxis &axis, bool isLinear,
                     const Resampling &resampling) {
  for (int64_t index = 0; index < int64_t(resampling.results.size()); ++index) {
    int64_t place = index * axis.denominator + axis.offset;
    int64_t first = llvm::divideFloorSigned(place, axis.numerator);
    double fraction = double(place - first * axis.numerator) / axis.numerator;
    if (!isLinear)
      fraction = fraction >= 0.5;
    if (!resampling.hasTaps(index, {first, {1 - fraction, fraction}}))
      return false;
  }
  return true;
}

/// The arguments with which RESIZE does just what PyTorch does, if any.
static std::optional<ResizeAxis> findResizeAxis(ResizeOp op, int64_t index,
                                                const Resampling &resampling,
                                                const Target &target) {
  static constexpr int64_t kScaleDenominator = 1200;
  int64_t size = resampling.inputSize, count = resampling.results.size();
  int64_t corner = op.getAlignCorners();
  for (auto [up, down] :
       {std::pair(count - corner, size - corner),
        std::pair<int64_t, int64_t>(
            std::llround(getScale(op, index) * kScaleDenominator),
            kScaleDenominator)}) {
    if (up < 1 || down < 1)
      continue;
    ResizeAxis axis = proposeResizeAxis(op, up, down);
    axis.border = (count - 1) * axis.denominator + axis.offset -
                  (size - 1) * axis.numerator;
    if (isLegal(axis, target) &&
        computes(axis, op.getMode() == ResizeMode::linear, resampling))
      return axis;
  }
  return std::nullopt;
}

static std::optional<std::array<ResizeAxis, 2>>
findResizeAxes(ResizeOp op, ArrayRef<Resampling> axes, const Target &target) {
  bool isLinear = op.getMode() == ResizeMode::linear;
  if (!target.limits.hasGeneralResize || op.getMode() == ResizeMode::cubic ||
      axes.size() > 2 ||
      (isLinear && getStorageDType(op.getType()) == DType::I16))
    return std::nullopt;
  std::array<ResizeAxis, 2> found;
  for (auto [index, resampling] : llvm::enumerate(axes)) {
    if (std::max<int64_t>(resampling.inputSize, resampling.results.size()) >
        kMaxResizedAxis)
      return std::nullopt;
    if (resampling.isIdentity())
      continue;
    std::optional<ResizeAxis> axis =
        findResizeAxis(op, index, resampling, target);
    if (!axis)
      return std::nullopt;
    found[2 - axes.size() + index] = *axis;
  }
  // The NPU can only shift the sums, and is slow to divide them afterwards.
  if (isLinear && target.isEthosU() &&
      !llvm::isPowerOf2_64(found[0].numerator * found[1].numerator))
    return std::nullopt;
  return found;
}

static void lowerToResize(ResizeOp op, std::array<ResizeAxis, 2> axes,
                          Lowering &lowering) {
  Shape order = getChannelsLastOrder(getRank(op));
  auto getImageShape = [&](Value value) {
    Shape shape = permuteShape(getShape(value), order);
    shape.insert(shape.begin() + 1, 4 - shape.size(), 1);
    return shape;
  };
  EncodedValue input =
      lowering.get(op.getInput(), order, getImageShape(op.getInput()));
  bool isLinear = op.getMode() == ResizeMode::linear;
  bool isWidened = isLinear && !input.encoding.isFloat();
  auto &[rows, columns] = axes;
  Value scale = lowering.shape({rows.numerator, rows.denominator,
                                columns.numerator, columns.denominator});
  Value offset = lowering.shape({rows.offset, columns.offset});
  Value border = lowering.shape({rows.border, columns.border});
  Type type = isWidened ? lowering.getIntegerType(32) : input.encoding.storage;
  Value result = lowering.create<tosa::ResizeOp>(
      getImageShape(op), type, input.value, scale, offset, border,
      isLinear ? tosa::ResizeMode::BILINEAR
               : tosa::ResizeMode::NEAREST_NEIGHBOR);
  // The sums include the zero point, which the result shares.
  if (isWidened)
    result = rescaleBy(lowering, {result, {type}},
                       1.0 / (rows.numerator * columns.numerator),
                       {input.encoding.storage})
                 .value;
  lowering.set(op, result, order);
}

/// Each axis in turn moves to the end. The last comes last, which leaves the
/// result as PyTorch has it.
static void lowerToMatrices(ResizeOp op, ArrayRef<Resampling> axes,
                            Lowering &lowering) {
  Shape resized, order = lowering.getOrder(op.getInput());
  for (auto [index, resampling] : llvm::enumerate(axes))
    if (!resampling.isIdentity())
      resized.push_back(index + 2);
  order = withAxesLast(order, resized.front());
  EncodedValue tensor = lowering.get(op.getInput(), order);
  for (int64_t axis : resized) {
    Shape next = axis == resized.front()
                     ? order
                     : withAxesLast(getIdentityOrder(order.size()), axis);
    tensor.value = lowering.transpose(tensor.value, getReordering(order, next));
    order = next;
    const Resampling &resampling = axes[axis - 2];
    tensor = resampleLastAxis(
        lowering, tensor, resampling,
        axis == resized.back()
            ? lowering.getEncoding(op)
            : getIntermediateEncoding(lowering, resampling, tensor.encoding));
  }
  lowering.set(op, skipReshape(tensor.value), order);
}

static MaybeRefusal checkResize(ResizeOp op, const Target &target) {
  if (MaybeRefusal refusal = checkChannels(op, target))
    return refusal;
  SmallVector<Resampling, 3> axes = getResamplings(op);
  auto isPeriodic = [&](const Resampling &axis) {
    return Period::find(axis, target).has_value();
  };
  auto isShort = [](const Resampling &axis) {
    return std::max<int64_t>(axis.inputSize, axis.results.size()) <=
               kMaxResizedAxis ||
           axis.isIdentity();
  };
  if (llvm::all_of(axes, isShort) || llvm::all_of(axes, isPeriodic))
    return kLegal;
  return Refusal{llvm::formatv("it resizes an axis of more than {0} elements "
                               "by an uneven factor",
                               kMaxResizedAxis),
                 "use a whole factor, without align_corners"};
}

static void lowerResize(ResizeOp op, Lowering &lowering) {
  const Target &target = lowering.target;
  SmallVector<Resampling, 3> axes = getResamplings(op);
  Shape order = getChannelsLastOrder(getRank(op));
  Encoding to = lowering.getEncoding(op);
  if (llvm::all_of(axes, [](const Resampling &axis) {
        return axis.inputSize == 1 || axis.isIdentity();
      })) {
    EncodedValue input =
        rescale(lowering, lowering.get(op.getInput(), order), to);
    return lowering.set(
        op, lowering.broadcast(input.value, permuteShape(getShape(op), order)),
        order);
  }
  if (auto found = findResizeAxes(op, axes, target))
    return lowerToResize(op, *found, lowering);
  if (!llvm::all_of(axes, [&](const Resampling &axis) {
        return Period::find(axis, target).has_value();
      }))
    return lowerToMatrices(op, axes, lowering);
  EncodedValue result = resamplePeriodically(
      lowering, lowering.get(op.getInput(), order), axes, to);
  lowering.set(op, skipReshape(result.value), order);
}

void attachResizeLowerings(MLIRContext &context) {
  attachLowering<ResizeOp, lowerResize, checkResize>(context);
}

} // namespace mlir::armedge
