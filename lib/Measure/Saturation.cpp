#include "armedge/Measure/Saturation.h"
#include "armedge/Analysis/IntegerRanges.h"
#include "armedge/Artifact/StoredProgram.h"
#include "armedge/Dialect/Types.h"
#include "armedge/Measure/ErrorMeter.h"
#include "armedge/Partition/PortMarks.h"

namespace mlir::armedge {

namespace {
/// The real values that an input's codes span.
struct InputReach {
  /// There is one range for each feature, or none for an input without limits.
  std::vector<Range> ranges;
  /// A value counts as beyond once it is this share of the span outside.
  double slack = 0;
};

/// What saturation does to one input of one sample.
struct Excess {
  size_t sample = 0;
  HostTensor saturated;
  int64_t count = 0;
  /// The farthest value lies this many spans beyond its `range`.
  double spans = 0;
  Range range;
};
} // namespace

static InputReach findReach(const Port &port, bool isInteger,
                            DenseF64ArrayAttr mark) {
  if (isInteger && mark && mark.size() == 2)
    return {{{mark[0], mark[1]}}};
  if (isInteger || isFloat(port.dtype))
    return {};
  auto [low, high] = getCodeRange(port.dtype);
  InputReach reach{.slack = 1 / double(high - low)};
  auto add = [&](double scale, int64_t zeroPoint) {
    reach.ranges.push_back(
        {(low - zeroPoint) * scale, (high - zeroPoint) * scale});
  };
  if (const std::optional<PixelScaling> &scaling = port.normalization)
    for (size_t channel : llvm::seq(scaling->means.size()))
      reach.ranges.push_back({scaling->fromPixel(double(low), channel),
                              scaling->fromPixel(double(high), channel)});
  else if (!port.features)
    add(port.scale, port.zeroPoint);
  else
    for (auto [scale, zeroPoint] :
         llvm::zip(port.features->scales, port.features->zeroPoints))
      add(scale, zeroPoint);
  return reach;
}

static Excess findExcess(const HostTensor &input, const Port &port,
                         const InputReach &reach) {
  Excess excess{.saturated = input.cast(DType::F64).clone()};
  size_t stride = 1;
  if (port.normalization)
    stride = port.normalization->getStride(input.getShape());
  else if (reach.ranges.size() > 1)
    stride = port.features->getStride(input.getShape());
  for (auto [index, value] :
       llvm::enumerate(excess.saturated.mutableValues<double>())) {
    Range range = reach.ranges.size() > 1
                      ? reach.ranges[index / stride % reach.ranges.size()]
                      : reach.ranges.front();
    // An infinity has the last code to itself.
    if (!(value < range.low || value > range.high) ||
        std::abs(value) >= kInfiniteMagnitude)
      continue;
    double end = std::clamp(value, range.low, range.high);
    double spans = std::abs(value - end) / range.getSpan();
    value = end;
    excess.count += spans > reach.slack;
    if (spans > excess.spans) {
      excess.spans = spans;
      excess.range = range;
    }
  }
  return excess;
}

/// Ordinary data passes its range now and then, by a little.
static bool isNotable(const Excess &excess) {
  static constexpr double kLeastShare = 0.1, kLeastCount = 4,
                          kLeastSpans = 0.25;
  return excess.spans > kLeastSpans ||
         (excess.count >= kLeastCount &&
          excess.count > kLeastShare * excess.saturated.getNumElements());
}

/// Masks and what a first ReLU discards saturate too, but change nothing.
static bool changesOutputs(const CompiledModel &model, const Sample &sample,
                           const Sample &saturated) {
  auto program = llvm::expectedToOptional(model.loadFloatProgram());
  if (!program)
    return false;
  auto wants = llvm::expectedToOptional((*program)->run(sample));
  auto gots = llvm::expectedToOptional((*program)->run(saturated));
  if (!wants || !gots)
    return false;
  std::vector<ErrorMeter> meters =
      ErrorMeter::forEach((*program)->getOutputMasks());
  for (auto [meter, want, got] : llvm::zip(meters, *wants, *gots))
    meter.add(want, got);
  return llvm::any_of(meters, std::mem_fn(&ErrorMeter::isPoor));
}

/// A model that came quantized saturates in its float graph too, and its
/// author's samples are often codes. Returns whether `input` looks so.
static bool warnOfCodes(const Port &port, const HostTensor &input, Range range,
                        Messages &messages) {
  HostTensor values = input.cast(DType::F64);
  if (llvm::any_of(values.values<double>(),
                   [](double value) { return value != std::round(value); }))
    return false;
  messages.warn(llvm::formatv(
      "input '{0}' takes real values from {1:f2} to {2:f2}, but got whole "
      "numbers beyond that, which saturate; if they are codes, give (code "
      "{3} {4}) * {5}",
      port.name, range.low, range.high, port.zeroPoint < 0 ? '+' : '-',
      std::abs(port.zeroPoint), llvm::format("%.9g", port.scale)));
  return true;
}

bool warnOfSaturation(const CompiledModel &model, const Program *compiled,
                      const Samples &samples, Messages &messages) {
  // The float graph runs for only so many of each input's worst samples.
  static constexpr size_t kMaxTried = 4;
  ArrayRef<Port> ports = model.manifest.inputs;
  func::FuncOp entry =
      compiled ? static_cast<const StoredProgram *>(compiled)->getEntry()
               : nullptr;
  std::vector<InputReach> reaches;
  std::vector<std::vector<Excess>> worst(ports.size());
  std::vector<size_t> counts(ports.size());
  for (size_t number : llvm::seq(samples.size())) {
    std::optional<Sample> sample =
        llvm::expectedToStdOptional(samples.read(number));
    if (!sample)
      return false;
    for (auto [index, port, input] :
         llvm::enumerate(ports, ArrayRef(*sample).take_front(ports.size()))) {
      if (number == 0)
        reaches.push_back(findReach(
            port, !isFloat(input.getDType()),
            entry ? entry.getArgAttrOfType<DenseF64ArrayAttr>(index, kReachMark)
                  : nullptr));
      if (reaches[index].ranges.empty())
        continue;
      Excess excess = findExcess(input, port, reaches[index]);
      if (!isNotable(excess))
        continue;
      excess.sample = number;
      ++counts[index];
      std::vector<Excess> &kept = worst[index];
      kept.insert(llvm::upper_bound(kept, excess,
                                    [](const Excess &x, const Excess &y) {
                                      return x.spans > y.spans;
                                    }),
                  excess);
      kept.resize(std::min(kept.size(), kMaxTried));
    }
  }
  for (auto [index, port] : llvm::enumerate(ports)) {
    for (const Excess &excess : worst[index]) {
      std::optional<Sample> sample =
          llvm::expectedToStdOptional(samples.read(excess.sample));
      if (!sample)
        continue;
      if (entry && entry.getArgAttr(index, kGivenTypeMark) &&
          warnOfCodes(port, (*sample)[index], excess.range, messages))
        break;
      Sample saturated = *sample;
      saturated[index] = excess.saturated.cast((*sample)[index].getDType());
      if (!changesOutputs(model, *sample, saturated))
        continue;
      double share = double(excess.count) / excess.saturated.getNumElements();
      messages.warn(llvm::formatv(
          "{0} of input '{1}' in sample {2} lies outside {3:f2} to {4:f2}, and "
          "saturates{5}; prepare inputs as you did those for calibration, or "
          "calibrate on such samples too",
          share < 0.01 ? std::string("a little")
                       : llvm::formatv("{0:p0}", share).str(),
          port.name, excess.sample, excess.range.low, excess.range.high,
          counts[index] > 1 ? llvm::formatv(", as in {0} of {1} samples",
                                            counts[index], samples.size())
                                  .str()
                            : ""));
      break;
    }
  }
  return llvm::any_of(counts, [](size_t count) { return count > 0; });
}

} // namespace mlir::armedge
