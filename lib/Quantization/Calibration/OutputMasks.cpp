#include "Calibration/OutputMasks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::armedge {

namespace {
/// The signs of the masks that a model applies.
struct MaskSides {
  void addFill(double value) {
    if (std::abs(value) >= kLeastMaskMagnitude)
      (value < 0 ? low : high) = true;
  }
  bool has(double value) const { return value < 0 ? low : high; }

  bool low = false;
  bool high = false;
};
} // namespace

/// The share of the values that are not 0, if all of those pass `isMask`.
static double getMaskedShare(const Histogram &histogram,
                             function_ref<bool(double)> isMask) {
  double count = 0;
  for (Histogram::Bin bin : histogram.getBins()) {
    if (!isMask(bin.value))
      return 0;
    count += bin.count;
  }
  return count > 0 ? count / double(histogram.getCount()) : 0;
}

static bool addsMask(OpOperand &operand, const Measurements &measurements) {
  if (getOperandRole(operand) == OperandRole::Coefficient) {
    HostTensor bias = getStoredValues(operand.get());
    return bias && llvm::any_of(bias.values<float>(), [](float offset) {
             return offset <= kLeastAddedMask;
           });
  }
  auto binary = dyn_cast<BinaryOp>(operand.getOwner());
  const Measurement *measurement = measurements.find(operand.get());
  bool subtracts = binary && binary.getKind() == BinaryKind::sub;
  if (!measurement || !binary ||
      (!subtracts && binary.getKind() != BinaryKind::add))
    return false;
  double sign = subtracts && operand.getOperandNumber() == 1 ? -1 : 1;
  double share = getMaskedShare(measurement->histogram, [&](double value) {
    return sign * value <= kLeastAddedMask;
  });
  return share > 0 && share < 1;
}

/// Notes where `op` puts a mask on some elements, and leaves the others.
static void findMasks(Operation *op, const Measurements &measurements,
                      MaskSides &sides) {
  if (auto pad = dyn_cast<PadOp>(op))
    sides.addFill(pad.getValue());
  if (auto table = dyn_cast<PointwiseOp>(op))
    for (WhereOp where : table.getBody().getOps<WhereOp>())
      for (Value fill : {Value(where.getOnTrue()), Value(where.getOnFalse())})
        sides.addFill(getStoredScalar(fill).value_or(0));
  for (OpOperand &operand : op->getOpOperands()) {
    sides.low |= addsMask(operand, measurements);
    const Measurement *measurement = measurements.find(operand.get());
    if (!measurement || !isJoin(op) || !observesStored(operand.get()) ||
        getMaskedShare(measurement->histogram, [](double value) {
          return std::abs(value) >= kLeastMaskMagnitude;
        }) == 0)
      continue;
    sides.addFill(measurement->histogram.getRange().low);
    sides.addFill(measurement->histogram.getRange().high);
  }
}

static bool passesMaskOn(Operation *op) {
  if (auto softmax = dyn_cast<SoftmaxOp>(op))
    return softmax.getLog();
  return isa<ObserveOp, BinaryOp>(op) ||
         getEffectiveRole(op) == QuantRole::Shared;
}

/// Values alone cannot tell a mask from a large quantity beside small ones.
static MaskSides findMasksBefore(ObserveOp exit,
                                 const Measurements &measurements) {
  MaskSides sides;
  llvm::SetVector<Operation *> ops;
  ops.insert(exit);
  for (size_t next = 0; next < ops.size(); ++next) {
    Operation *op = ops[next];
    findMasks(op, measurements, sides);
    if (passesMaskOn(op))
      for (Value operand : op->getOperands())
        if (operand.getDefiningOp() && isFloatTensor(operand.getType()))
          ops.insert(operand.getDefiningOp());
  }
  return sides;
}

bool isReturned(ObserveOp observer) {
  return llvm::any_of(observer->getUsers(), llvm::IsaPred<func::ReturnOp>);
}

std::optional<Range> findMaskWindow(ObserveOp exit,
                                    const Measurements &measurements) {
  if (!isReturned(exit))
    return std::nullopt;
  std::vector<Histogram::Bin> bins =
      measurements.find(exit)->histogram.getBins();
  std::ranges::sort(bins, {},
                    [](Histogram::Bin bin) { return std::abs(bin.value); });
  Range others;
  ArrayRef<Histogram::Bin> masks = bins;
  for (; !masks.empty(); masks = masks.drop_front()) {
    double value = masks.front().value;
    if (standsApart(std::abs(value), std::max(-others.low, others.high)))
      break;
    value *= Histogram::kMiddleToEdge;
    others = others.unite({value, value});
  }
  if (masks.empty())
    return std::nullopt;
  if (exit.getBits() > 8 &&
      std::abs(masks.back().value) <
          kInt16MaskRatio * std::max(-others.low, others.high))
    return std::nullopt;
  MaskSides sides = findMasksBefore(exit, measurements);
  if (!llvm::all_of(masks,
                    [&](Histogram::Bin bin) { return sides.has(bin.value); }))
    return std::nullopt;
  double depth = (others.high - others.low) * kOutputMaskDepth;
  Range window{-INFINITY, INFINITY};
  for (Histogram::Bin mask : masks) {
    if (mask.value < 0)
      window.low = others.low - depth;
    else
      window.high = others.high + depth;
  }
  return window;
}

void warnOfCutMask(ObserveOp exit, const Measurements &measurements) {
  std::optional<Range> window = findMaskWindow(exit, measurements);
  if (!window)
    return;
  Range seen = measurements.find(exit)->histogram.getRange();
  Range reach = getReach(*exit.getQuantizedType());
  for (auto [bound, mask, end] : {std::tuple{window->low, seen.low, reach.low},
                                  {window->high, seen.high, reach.high}})
    if (std::isfinite(bound) && end / mask < 0.5)
      emitWarning(exit.getLoc()) << llvm::formatv(
          "an output has a mask of {0:e0}, which becomes {1:f1} so that its "
          "other values keep their precision; if the mask must stay as it is, "
          "return it apart, and otherwise write it as {2}inf",
          mask, end, mask < 0 ? "-" : "");
}

} // namespace mlir::armedge
