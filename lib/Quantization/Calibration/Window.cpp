#include "Calibration/Window.h"
#include "Calibration/OutputMasks.h"
#include "Calibration/Thresholds.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"

namespace mlir::armedge {

static constexpr Range kEverything{-INFINITY, INFINITY};

Range getKnownReach(ObserveOp observer) {
  if (!observer || !observer.getQuantizedType())
    return kEverything;
  return getReach(*observer.getQuantizedType());
}

/// A threshold shares the codes of what it is compared with. One that is far
/// away, such as an infinity, need only stay clear of those values.
static Range getThresholdWindow(Range compared) {
  double margin = (compared.high - compared.low) / 4;
  if (!(margin > 0))
    return kEverything;
  return {compared.low - margin, compared.high + margin};
}

/// Of a tensor whose product with `other` saturates beyond `result`.
static Range getFactorWindow(Range result, Value other) {
  auto observer = other.getDefiningOp<ObserveOp>();
  double factor =
      observer ? getStoredScalar(observer.getInput()).value_or(0) : 0;
  if (!(factor > 0 && factor < kMaskMagnitude))
    return kEverything;
  return {result.low / factor, result.high / factor};
}

/// The range beyond which the values of `use` make no difference to its owner.
static Range getWindowOfUse(OpOperand &use, const Measurements &measurements) {
  Operation *user = use.getOwner();
  if (auto observer = dyn_cast<ObserveOp>(user))
    return getKnownReach(observer);
  if (isJoin(user))
    return getKnownReach(getSoleObserver(user->getResult(0)));
  if (isa<func::ReturnOp>(user))
    return findMaskWindow(use.get().getDefiningOp<ObserveOp>(), measurements)
        .value_or(kEverything);

  auto softmax = dyn_cast<SoftmaxOp>(user);
  double peak = measurements.find(use.get())->lowestPeak;
  if (softmax && std::isfinite(peak)) {
    // A whole row at this depth adds less than the result can show.
    ObserveOp result = getResultObserver(user);
    double depth = std::log(getShape(use.get())[softmax.getAxis()]) +
                   (result && result.getBits() <= 8 ? 7 : 11);
    // A logarithm follows its input down, until it saturates.
    if (softmax.getLog())
      depth = std::max(depth, -getKnownReach(result).low);
    return {peak - depth, INFINITY};
  }

  if (const Histogram *compared = findCompared(use, measurements))
    return getThresholdWindow(compared->getRange());

  // A mask need only be deep enough to saturate a sum or a product.
  auto binary = dyn_cast<BinaryOp>(user);
  if (!binary || !isAnnotated(user))
    return kEverything;
  Range result = getKnownReach(getResultObserver(user));
  bool isLeft = use.getOperandNumber() == 0;
  Value operand = binary->getOperand(isLeft ? 1 : 0);
  if (binary.getKind() == BinaryKind::mul)
    return getFactorWindow(result, operand);
  Range other = measurements.getBounds(operand);
  if (binary.getKind() == BinaryKind::add)
    return {result.low - other.high, result.high - other.low};
  if (binary.getKind() != BinaryKind::sub)
    return kEverything;
  return isLeft ? Range{result.low + other.low, result.high + other.high}
                : Range{other.low - result.high, other.high - result.low};
}

Range getWindow(ObserveOp exit, const Measurements &measurements) {
  Range window;
  for (OpOperand &use : exit->getUses())
    if (!staysInGroup(use))
      window = window.unite(getWindowOfUse(use, measurements));
  auto producer = exit.getInput().getDefiningOp<QuantRoleInterface>();
  if (!producer)
    return window;
  auto [low, high] = producer.getCodomain();
  return {std::clamp(window.low, low, high),
          std::clamp(window.high, low, high)};
}

} // namespace mlir::armedge
