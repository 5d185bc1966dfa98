// Dilations above the NPU's own, rearranged so that they need no op for each
// phase.

#include "Recipes/Convolution.h"

namespace mlir::armedge {

namespace {

/// A convolution with less dilation, on a rearranged input.
struct Rearrangement {
  /// The original input is padded so, along H and W.
  Window padding;
  /// How many shifted copies of the padded input lie side by side in the
  /// channels, and how far apart along W they start.
  int64_t copies = 1;
  int64_t shift = 0;
  Convolution conv;
  /// The shape in which the result holds the original's, at its start.
  Shape paddedResult;
};

} // namespace

static bool isTooDilated(const WindowAxis &axis) {
  return axis.dilation > kMaxNpuDilation;
}

/// Puts zeros between the taps.
static std::optional<Rearrangement>
getSparseRearrangement(const Convolution &conv) {
  // Beyond this, the zeros would cost more than any other way, also to make.
  static constexpr int64_t kMaxDilation = 16;
  Rearrangement plan{.conv = conv, .paddedResult = conv.getResultShape()};
  for (auto [axis, along] : llvm::enumerate(conv.window)) {
    if (along.dilation > kMaxDilation)
      return std::nullopt;
    plan.conv = plan.conv.withDilation(axis, along.dilation % 2 ? 1 : 2);
  }
  return plan;
}

/// Pads `axis` to whole periods of its dilation. Returns the window that then
/// moves from period to period, and how many of those there are.
static std::pair<WindowAxis, int64_t>
padToPeriods(const Convolution &conv, int64_t axis, WindowAxis &padding) {
  const WindowAxis &along = conv.window[axis];
  int64_t period = along.dilation, size = conv.getSize(axis);
  padding.padBefore = llvm::mod(along.padBefore, period);
  int64_t periods = llvm::divideCeil(padding.padBefore + size, period);
  padding.padAfter = periods * period - padding.padBefore - size;
  return {WindowAxis::covering(
              periods, (padding.padBefore - along.padBefore) / period,
              llvm::divideCeil(conv.countWindows(axis), period),
              conv.getKernel(axis)),
          periods};
}

/// A signal with one period in each row has its taps in a column.
static Rearrangement getSignalRearrangement(const Convolution &conv) {
  Rearrangement plan{.conv = conv, .paddedResult = conv.getResultShape()};
  int64_t period = conv.window[1].dilation;
  auto [along, periods] = padToPeriods(conv, 1, plan.padding[1]);
  plan.conv.inputShape[1] = periods;
  plan.conv.inputShape[2] = period;
  plan.conv.window = {along, {}};
  plan.conv.filter.weights = conv.filter.weights.permuted({0, 2, 1, 3});
  plan.paddedResult[2] = plan.conv.countWindows(0) * period;
  return plan;
}

/// Channels that do not mix can take in a whole period along W.
static void foldPeriodsIntoChannels(Rearrangement &plan) {
  Convolution &conv = plan.conv;
  int64_t period = conv.window[1].dilation;
  auto [along, periods] = padToPeriods(conv, 1, plan.padding[1]);
  conv.window[1] = along;
  conv.inputShape[2] = periods;
  conv.inputShape[3] *= period;
  conv.filter = conv.filter.repeated(period);
  plan.paddedResult[2] = conv.countWindows(1) * period;
}

/// Other convolutions take what each tap along W meets as further channels.
static void stackTapsInChannels(Rearrangement &plan) {
  Convolution &conv = plan.conv;
  plan.padding[1] = conv.window[1];
  plan.copies = conv.getKernel(1);
  plan.shift = conv.window[1].dilation;
  conv.inputShape[2] = conv.countWindows(1);
  conv.inputShape[3] *= plan.copies;
  conv.window[1] = {};
  conv.filter.weights = conv.filter.weights.reshaped(
      {conv.filter.getNumOutputs(), conv.getKernel(0), 1, conv.inputShape[3]});
}

/// The rows of each period along H become one. The padding along W, of which an
/// element stands for `block`, must then be real, to keep those rows apart.
static void joinRowsOfPeriods(Rearrangement &plan, int64_t block) {
  Convolution &conv = plan.conv;
  int64_t period = conv.window[0].dilation;
  auto [along, periods] = padToPeriods(conv, 0, plan.padding[0]);
  WindowAxis &columns = conv.window[1];
  plan.padding[1].padBefore += columns.padBefore * block;
  plan.padding[1].padAfter += columns.padAfter * block;
  int64_t width = conv.getSize(1) + columns.padBefore + columns.padAfter;
  columns.padBefore = 0;
  columns.padAfter = columns.getExtent(conv.getKernel(1)) - 1;
  conv.window[0] = along;
  conv.inputShape[1] = periods;
  conv.inputShape[2] = period * width;
  plan.paddedResult[1] = conv.countWindows(0) * period;
  plan.paddedResult[2] = width * block;
}

/// Brings the taps next to each other.
static std::optional<Rearrangement>
getDenseRearrangement(const Convolution &conv) {
  auto &[rows, columns] = conv.window;
  if (columns.stride > 1 || (isTooDilated(rows) && rows.stride > 1))
    return std::nullopt;
  if (conv.getSize(0) == 1 && conv.isPointwise(0))
    return getSignalRearrangement(conv);

  Rearrangement plan{.conv = conv, .paddedResult = conv.getResultShape()};
  int64_t block = 1;
  if (isTooDilated(columns) && conv.filter.groups > 1) {
    block = columns.dilation;
    foldPeriodsIntoChannels(plan);
  } else if (isTooDilated(columns)) {
    stackTapsInChannels(plan);
  }
  if (isTooDilated(rows))
    joinRowsOfPeriods(plan, block);
  return plan;
}

static double estimateCycles(const Rearrangement &plan,
                             const Convolution &original,
                             const Target &target) {
  const Convolution &conv = plan.conv;
  if (conv.inputShape[3] > target.limits.maxAxis)
    return INFINITY;
  int64_t copied = 0;
  if (plan.padding != Window())
    copied += countElements(original.inputShape);
  if (plan.copies > 1)
    copied += countElements(conv.inputShape);
  // An activation is a second pass, since it cannot be fused across the slice.
  if (plan.paddedResult != original.getResultShape())
    copied += 2 * countElements(original.getResultShape());
  return conv.estimateCycles(target) +
         CostModel::of(target).estimateCopy(copied);
}

static EncodedValue build(TosaBuilder &tosa, const EncodedValue &input,
                          const Rearrangement &plan,
                          ArrayRef<int64_t> resultShape, const Encoding &to) {
  auto &[rows, columns] = plan.padding;
  Value image = padOrCrop(
      tosa, input.value, {0, rows.padBefore, columns.padBefore, 0},
      {0, rows.padAfter, columns.padAfter, 0}, input.encoding.zeroPoint);
  SmallVector<Value> copies;
  for (int64_t index = 0; index < plan.copies; ++index)
    copies.push_back(padOrCrop(tosa, image, 2, -index * plan.shift,
                               (index + 1 - plan.copies) * plan.shift, 0));
  image = tosa.reshape(tosa.concat(copies, 3), plan.conv.inputShape);
  EncodedValue result =
      convolve(tosa, input.with(image), plan.conv.filter, to, plan.conv.window);
  return result.with(tosa.slice(tosa.reshape(result.value, plan.paddedResult),
                                Shape(4, 0), resultShape));
}

std::optional<EncodedValue> reduceDilation(TosaBuilder &tosa,
                                           const EncodedValue &input,
                                           const Convolution &conv,
                                           const Encoding &to) {
  if (llvm::none_of(conv.window, isTooDilated))
    return std::nullopt;
  std::optional<Rearrangement> best;
  double fewest = kWorthwhileShare * conv.estimateCycles(tosa.target);
  for (const std::optional<Rearrangement> &plan :
       {getSparseRearrangement(conv), getDenseRearrangement(conv)}) {
    double cycles = plan ? estimateCycles(*plan, conv, tosa.target) : INFINITY;
    if (cycles < fewest)
      std::tie(best, fewest) = std::pair(plan, cycles);
  }
  if (!best)
    return std::nullopt;
  return build(tosa, input, *best, conv.getResultShape(), to);
}

} // namespace mlir::armedge
