#include "Calibration/Measurements.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"

namespace mlir::armedge {

static StringRef getRootName(ObserveOp observer) {
  return observer.getShares().value_or(observer.getName());
}

bool staysInGroup(OpOperand &use) {
  Operation *user = use.getOwner();
  if (getEffectiveRole(user) != QuantRole::Shared)
    return isa<SymSizeOp, AssertOp>(user);
  auto resize = dyn_cast<ResizeOp>(user);
  if (resize && resize.getMode() == ResizeMode::linear)
    return false;
  ObserveOp next = getSoleObserver(user->getResult(0));
  return next &&
         getRootName(next) == getRootName(use.get().getDefiningOp<ObserveOp>());
}

bool leavesGroup(ObserveOp observer) {
  return !llvm::all_of(observer->getUses(), staysInGroup);
}

bool isJoin(Operation *op) {
  return getEffectiveRole(op) == QuantRole::Shared &&
         isFloatTensor(op->getResult(0).getType()) &&
         llvm::count_if(op->getOpOperands(), isQuantizable) > 1;
}

static std::unique_ptr<Measurement> makeMeasurement(ObserveOp observer) {
  auto measurement = std::make_unique<Measurement>();
  for (Operation *user : observer->getUsers())
    if (auto softmax = dyn_cast<SoftmaxOp>(user))
      measurement->softmaxAxes.push_back(softmax.getAxis());
  return measurement;
}

Measurements::Measurements(ArrayRef<ObserverGroup> groups) {
  for (const ObserverGroup &group : groups)
    for (ObserveOp observer : group)
      if (leavesGroup(observer) || llvm::any_of(observer->getUsers(), isJoin))
        measurements[observer] = makeMeasurement(observer);
}

bool observesStored(Value result) {
  return isStored(result.getDefiningOp<ObserveOp>().getInput());
}

Value Measurements::findComputedTensor() const {
  for (Value value : measurements.keys())
    if (!observesStored(value) && leavesGroup(value.getDefiningOp<ObserveOp>()))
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

static double findLowestPeak(const HostTensor &scores, int64_t axis) {
  // A row that lies wholly below this is masked, and its result is not used.
  static constexpr float kMaskedRow = -5000;
  int64_t length = scores.getDim(axis);
  int64_t inner = countElements(scores.getShape().drop_front(axis + 1));
  ArrayRef<float> values = scores.values<float>();
  double lowest = INFINITY;
  for (size_t first = 0; first < values.size(); first += length * inner) {
    for (int64_t column = 0; column < inner; ++column) {
      float peak = findPeak(&values[first + column], length, inner);
      if (peak > kMaskedRow)
        lowest = std::min<double>(lowest, peak);
    }
  }
  return lowest;
}

void Measurements::see(Value value, const HostTensor &tensor) {
  auto *found = measurements.find(value);
  if (found == measurements.end())
    return;
  Measurement &measurement = *found->second;
  std::scoped_lock lock(measurement.mutex);
  measurement.histogram.add(tensor.values<float>());
  for (int64_t axis : measurement.softmaxAxes)
    measurement.lowestPeak =
        std::min(measurement.lowestPeak, findLowestPeak(tensor, axis));
}

const Measurement *Measurements::find(Value value) const {
  const auto *found = measurements.find(value);
  return found == measurements.end() ? nullptr : found->second.get();
}

Range Measurements::getBounds(Value value) const {
  const Measurement *measurement = find(value);
  if (!measurement)
    return {-INFINITY, INFINITY};
  const Histogram &histogram = measurement->histogram;
  return {histogram.hasLowMask() ? -INFINITY : histogram.getRange().low,
          histogram.hasHighMask() ? INFINITY : histogram.getRange().high};
}

void Measurements::seeStoredTensors() {
  for (auto &[value, measurement] : measurements)
    if (observesStored(value) && measurement->histogram.isEmpty())
      see(value, getStoredValues(value.getDefiningOp<ObserveOp>().getInput()));
}

void Measurements::warnOfNan() const {
  Operation *firstNan = nullptr;
  for (auto &[value, measurement] : measurements)
    if (measurement->histogram.hasNan() &&
        (!firstNan || value.getDefiningOp()->isBeforeInBlock(firstNan)))
      firstNan = value.getDefiningOp();
  if (firstNan)
    emitWarning(firstNan->getLoc(),
                "this gives NaN on some calibration samples, for which a "
                "quantized tensor has no code; check the samples, unless the "
                "model discards those values");
}

} // namespace mlir::armedge
