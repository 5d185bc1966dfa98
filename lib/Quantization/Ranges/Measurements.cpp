#include "Ranges/Measurements.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

Measurements::Measurements(ArrayRef<ObserverGroup> groups) {
  for (const ObserverGroup &group : groups)
    for (ObserveOp observer : group)
      if (isExit(observer) || llvm::any_of(observer->getUsers(), isJoin))
        measurements[observer] = std::make_unique<Measurement>();
}

Value Measurements::findComputedTensor() const {
  for (Value value : measurements.keys())
    if (auto observer = value.getDefiningOp<ObserveOp>();
        !observesStored(observer) && isExit(observer))
      return value;
  return {};
}

static float findPeak(const float *values, int64_t length, int64_t stride) {
  // Independent chains hide the latency of a comparison.
  static constexpr int64_t kChains = 8;
  std::array<float, kChains> peaks;
  peaks.fill(-INFINITY);
  int64_t index = 0;
  for (; stride == 1 && index + kChains <= length; index += kChains)
    for (int64_t chain = 0; chain < kChains; ++chain)
      peaks[chain] = std::max(peaks[chain], values[index + chain]);
  for (; index < length; ++index)
    peaks[0] = std::max(peaks[0], values[index * stride]);
  return *llvm::max_element(peaks);
}

static double findLowestPeak(const HostTensor &scores, int64_t axis,
                             double maskedPeak) {
  int64_t length = scores.getDim(axis);
  int64_t inner = countElements(scores.getShape().drop_front(axis + 1));
  ArrayRef<float> values = scores.values<float>();
  double lowest = INFINITY;
  for (size_t first = 0; first < values.size(); first += length * inner) {
    for (int64_t column = 0; column < inner; ++column) {
      float peak = findPeak(&values[first + column], length, inner);
      if (peak > maskedPeak)
        lowest = std::min<double>(lowest, peak);
    }
  }
  return lowest;
}

void Measurements::see(Value value, const HostTensor &tensor) {
  auto *found = measurements.find(value);
  if (found == measurements.end())
    return;
  auto &[mutex, histogram, lowestPeak] = *found->second;
  auto observer = value.getDefiningOp<ObserveOp>();
  std::scoped_lock lock(mutex);
  histogram.add(tensor.values<float>());
  if (auto axes = observer->getAttrOfType<DenseI64ArrayAttr>(kSoftmaxAxesMark))
    for (int64_t axis : axes.asArrayRef())
      lowestPeak = std::min(
          lowestPeak, findLowestPeak(tensor, axis, getMaskedRowPeak(observer)));
}

/// The range of the table in which `exit` is looked up, without its masks.
static Range getRangeOfTable(ObserveOp exit) {
  Operation *producer = exit.getInput().getDefiningOp();
  while (isa_and_present<ObserveOp, ReshapeOp, PermuteOp>(producer))
    producer = producer->getOperand(0).getDefiningOp();
  auto take = dyn_cast_or_null<TakeOp>(producer);
  auto table = take ? take.getInput().getDefiningOp<ObserveOp>() : nullptr;
  Range range;
  if (!table || !observesStored(table) || isStored(take.getIndices()))
    return range;
  HostTensor rows = getStoredValues(table.getInput());
  std::vector<double> levels;
  for (float value : rows.values<float>()) {
    if (isFill(value))
      levels.push_back(value);
    else if (!std::isnan(value))
      range = range.unite({value, value});
  }
  MaskBounds fills{std::nextafter(range.low, -INFINITY),
                   std::nextafter(range.high, INFINITY)};
  llvm::append_values(levels, range.low, range.high);
  return fills.findUnmasked(std::move(levels));
}

double Measurements::getLowest(Value value) const {
  const auto *found = measurements.find(value);
  if (found == measurements.end() || found->second->histogram.hasLowInfinity())
    return -INFINITY;
  return found->second->histogram.getRange().low;
}

FillAnalysis::Term Measurements::classify(Value term) const {
  using enum FillAnalysis::Term;
  const auto *found = measurements.find(term);
  if (found == measurements.end())
    return Quantity;
  const Histogram &histogram = found->second->histogram;
  std::vector<double> levels;
  auto zeros = double(histogram.getCount());
  for (Histogram::Bin bin : histogram.getBins()) {
    levels.push_back(bin.value);
    zeros -= bin.count;
  }
  if (zeros > 0)
    levels.push_back(0);
  if (levels == std::vector<double>{0} && !histogram.hasLowInfinity() &&
      !histogram.hasHighInfinity())
    return Zero;
  return isAddedMask(levels) ? Mask : Quantity;
}

DenseMap<Value, Statistics> Measurements::finish() {
  DenseMap<Value, Statistics> statistics;
  Operation *firstNan = nullptr;
  for (auto &[value, measurement] : measurements) {
    auto observer = value.getDefiningOp<ObserveOp>();
    const Histogram &histogram = measurement->histogram;
    HostTensor stored = getStoredValues(observer.getInput());
    if (stored && histogram.isEmpty())
      see(value, stored);

    Statistics &seen =
        statistics[value] = {.extremes = histogram.getRange(),
                             .hasLowInfinity = histogram.hasLowInfinity(),
                             .hasHighInfinity = histogram.hasHighInfinity(),
                             .isWhole = histogram.hasOnlyWholeNumbers(),
                             .lowestPeak = measurement->lowestPeak,
                             .certain = getRangeOfTable(observer),
                             .histogram = &histogram};
    if (certain.contains(value) && !observer->hasAttr(kMasksMark))
      seen.certain = seen.certain.unite(seen.extremes);
    // A stored factor shows its sign, which a histogram's range does not.
    if (stored && histogram.getCount() > 0 && !histogram.hasNan()) {
      auto [least, most] = std::ranges::minmax(stored.values<float>());
      seen.extremes = Range{least, most}.clampTo(seen.extremes);
    }
    if (observer->hasAttr(kMasksMark))
      for (Histogram::Bin bin : histogram.getBins())
        seen.levels.push_back(bin.value * Histogram::kMiddleToEdge);
    if (histogram.hasNan() &&
        (!firstNan || observer->isBeforeInBlock(firstNan)))
      firstNan = observer;
  }
  if (firstNan)
    emitWarning(firstNan->getLoc(),
                "this gives NaN on some calibration samples, for which a "
                "quantized tensor has no code; check the samples, unless the "
                "model discards those values");
  return statistics;
}

} // namespace mlir::armedge
