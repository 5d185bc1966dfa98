// What each kind of reader can tell apart.

#include "Ranges/RangeChooser.h"
#include "armedge/Analysis/Saturation.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"

namespace mlir::armedge {

/// How far a mask lies beyond values that are only ranked, over their span.
static constexpr double kRankedMaskDepth = 1.0 / 16;

static Range findUnmasked(ObserveOp exit, const Statistics &seen) {
  // Up to this gap, 16 bits hold a mask and leave the others 8.
  static constexpr double kInt16Gap = 256;
  bool isWide = exit.getBits() > 8;
  Range unmasked = getMaskBounds(exit).findUnmasked(
      seen.levels, isWide ? kInt16Gap : MaskBounds::kLeastGap);
  for (double sentinel : seen.sentinels)
    if (isWide && fitsBeside(sentinel, findOrdinary(exit, seen).rms, 16))
      unmasked = unmasked.unite({sentinel, sentinel});
  return unmasked;
}

static Range findMasksBeyond(Range unmasked, const Statistics &seen) {
  Range masks;
  for (double level : seen.levels)
    if (Range own = Range{level, level}.clampTo(seen.extremes);
        unmasked.unite(own) != unmasked)
      masks = masks.unite(own);
  return masks;
}

Range findCutMasks(ObserveOp exit, const Statistics &seen) {
  return findMasksBeyond(findUnmasked(exit, seen), seen);
}

bool mayHoldMasks(ObserveOp exit, const Statistics &seen) {
  MaskBounds masks = getMaskBounds(exit);
  Range bounds = seen.getBounds();
  return masks.admits(bounds.low) || masks.admits(bounds.high);
}

/// A reader that does not compute with masks needs them only just beyond the
/// other values.
static Range getRangeForRanking(ObserveOp exit, const Statistics &seen) {
  Range unmasked = findUnmasked(exit, seen);
  Range masks = findMasksBeyond(unmasked, seen);
  double depth = unmasked.getSpan() * kRankedMaskDepth;
  return {masks.low < 0 ? unmasked.low - depth : -INFINITY,
          masks.high > 0 ? unmasked.high + depth : INFINITY};
}

void warnOfCutMasks(ObserveOp exit, Range masks) {
  Range reach = getReach(*exit.getQuantizedType());
  for (auto [mask, end] :
       {std::pair{masks.low, reach.low}, {masks.high, reach.high}})
    if (std::abs(end) < std::abs(mask) / 2)
      emitWarning(exit.getLoc()) << llvm::formatv(
          "an output has a mask of {0:e0}, which becomes {1:f1} so that its "
          "other values keep their precision; if the mask must stay as it is, "
          "{3}return it apart, and otherwise write it as {2}inf",
          mask, end, mask < 0 ? "-" : "",
          exit->hasAttr(kNeedsInt16Mark) ? "use the scheme a16w8 or " : "");
}

Range cover(ObserveOp exit, const Statistics &seen, Range relevant) {
  Range range = seen.getRange(), covered = seen.extremes;
  double span = range.getSpan();
  // Deep enough for an exponential to vanish, or to outweigh the other values.
  double depth = span == 0 ? 256 : std::max(span, 16.0);
  if (span > 0 && llvm::all_of(exit->getUsers(), llvm::IsaPred<func::ReturnOp>))
    depth = span * kRankedMaskDepth;
  if (seen.hasLowInfinity)
    covered.low =
        std::isfinite(relevant.low) ? relevant.low : range.low - depth;
  if (seen.hasHighInfinity)
    covered.high =
        std::isfinite(relevant.high) ? relevant.high : range.high + depth;
  return covered.clampTo(relevant);
}

bool hasForwardingReader(ObserveOp exit) {
  return llvm::any_of(exit->getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    auto softmax = dyn_cast<SoftmaxOp>(user);
    return !staysInGroup(use) && (!softmax || softmax.getLog()) &&
           llvm::any_of(user->getResultTypes(), isFloatTensor);
  });
}

Range RangeChooser::getKnownReach(ObserveOp observer) const {
  if (!observer)
    return Range::everything();
  if (std::optional<Type> type = observer.getQuantizedType())
    return getReach(*type);
  return reaches.lookup_or(observer, Range::everything());
}

Range RangeChooser::getRangeForSoftmax(OpOperand &use,
                                       const Statistics &seen) const {
  auto softmax = cast<SoftmaxOp>(use.getOwner());
  ObserveOp result = getResultObserver(softmax);
  // A whole row at this depth adds less than the result can show. The length
  // of a row that is still dynamic is taken to be large.
  int64_t length = getShape(use.get())[softmax.getAxis()];
  double depth = std::log(ShapedType::isDynamic(length) ? 4096 : length) +
                 (result && result.getBits() <= 8 ? 7 : 11);
  if (!softmax.getLog())
    return {seen.lowestPeak - depth, INFINITY};
  // A logarithm follows its input down, until it saturates.
  if (double end = getKnownReach(result).low; std::isfinite(end))
    return {seen.lowestPeak - std::max(depth, -end), INFINITY};
  auto exit = use.get().getDefiningOp<ObserveOp>();
  return {getRangeForRanking(exit, seen).low - depth, INFINITY};
}

/// A value need only be large enough to saturate a sum or a product.
Range RangeChooser::getRangeForArithmetic(OpOperand &use) const {
  auto binary = cast<BinaryOp>(use.getOwner());
  bool isLeft = use.getOperandNumber() == 0;
  const Statistics *operand = find(binary->getOperand(isLeft ? 1 : 0));
  if (!operand || !binary.isAddSubOrMul() || !isAnnotated(binary))
    return Range::everything();
  Range result = getKnownReach(getResultObserver(binary));
  Range other = operand->getBounds();
  if (binary.getKind() == BinaryKind::add)
    return {result.low - other.high, result.high - other.low};
  if (binary.getKind() == BinaryKind::sub)
    return isLeft ? Range{result.low + other.low, result.high + other.high}
                  : Range{other.low - result.high, other.high - result.low};
  auto [least, most] = operand->extremes;
  if (least > 0)
    return {result.low / least, result.high / least};
  if (most < 0)
    return {result.high / most, result.low / most};
  return Range::everything();
}

Range RangeChooser::getRangeForUse(OpOperand &use,
                                   const Statistics &seen) const {
  auto exit = use.get().getDefiningOp<ObserveOp>();
  Operation *user = use.getOwner();
  if (auto observer = dyn_cast<ObserveOp>(user))
    return getKnownReach(observer);
  if (isJoin(user))
    return getKnownReach(getSoleObserver(user->getResult(0)));
  if (isa<func::ReturnOp, ArgmaxOp, SortOp>(user))
    return getRangeForRanking(exit, seen);
  if (isa<SoftmaxOp>(user) && std::isfinite(seen.lowestPeak))
    return getRangeForSoftmax(use, seen);

  // A far threshold, such as an infinity, need only stay clear of the values
  // whose codes it shares.
  if (ObserveOp compared = findCompared(use); compared && find(compared)) {
    Range range = find(compared)->getRange();
    double margin = range.getSpan() > 0 ? range.getSpan() / 4 : INFINITY;
    return {range.low - margin, range.high + margin};
  }
  if (isa<BinaryOp>(user))
    return getRangeForArithmetic(use);

  // Calibration leaves ordinary values that a function flattens to the error
  // model, which training lacks.
  if (!isa<UnaryOp, PointwiseOp>(user) ||
      !isFloatTensor(user->getResult(0).getType()) ||
      !(method == RangeMethod::Running || mayHoldMasks(exit, seen)))
    return Range::everything();
  return findSaturation(user, getKnownReach(getResultObserver(user)));
}

Range RangeChooser::getRelevantRange(ObserveOp exit,
                                     const Statistics &seen) const {
  Range relevant;
  for (OpOperand &use : exit->getUses())
    if (!staysInGroup(use))
      relevant = relevant.unite(getRangeForUse(use, seen));

  // The ranges of readers lag in training, so a small gain is not to be had.
  Range bounds = seen.getBounds();
  if (method == RangeMethod::Running && hasForwardingReader(exit) &&
      bounds.clampTo(relevant).getSpan() > bounds.getSpan() / 2)
    return Range::everything();

  auto producer = exit.getInput().getDefiningOp<QuantRoleInterface>();
  if (!producer)
    return relevant;
  auto [low, high] = producer.getCodomain();
  return relevant.clampTo({low, high});
}

} // namespace mlir::armedge
