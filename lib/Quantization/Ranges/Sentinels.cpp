// Gives codes to the constants that a model writes, seen or not.

#include "Ranges/RangeChooser.h"

namespace mlir::armedge {

Ordinary findOrdinary(ObserveOp exit, const Statistics &seen) {
  MaskBounds masks = getMaskBounds(exit);
  auto isOrdinary = [&](double value) {
    return !masks.admits(value) &&
           llvm::none_of(seen.sentinels, [&](double sentinel) {
             return std::abs(value - sentinel) <= std::abs(sentinel) / 32;
           });
  };
  Ordinary ordinary;
  if (!seen.histogram) {
    // Training keeps only extremes, which lie some three deviations out.
    for (double level : llvm::concat<const double>(
             seen.levels, ArrayRef{seen.extremes.low, seen.extremes.high}))
      if (isOrdinary(level))
        ordinary.range = ordinary.range.unite({level, level});
    ordinary.rms = ordinary.range.getMagnitude() / 3;
    return ordinary;
  }
  double power = 0, count = 0;
  for (Histogram::Bin bin : seen.histogram->getBins()) {
    if (!isOrdinary(bin.value))
      continue;
    ordinary.range = ordinary.range.unite({bin.value, bin.value});
    power += bin.count * bin.value * bin.value;
    count += bin.count;
  }
  ordinary.rms = count > 0 ? std::sqrt(power / count) : 0;
  return ordinary;
}

/// `seen`, with those `fills` on the side of `sign` that lie beyond it.
static std::optional<Statistics> addUnseenFills(ObserveOp exit, Statistics seen,
                                                ArrayRef<Fill> fills,
                                                double sign) {
  Range bounds = seen.getBounds();
  double end = sign < 0 ? -bounds.low : bounds.high;
  // Whichever score is the lowest may be the only one that a mask leaves.
  if (sign < 0 && std::isfinite(seen.lowestPeak))
    seen.lowestPeak =
        std::min(seen.lowestPeak, findOrdinary(exit, seen).range.low);
  bool isAny = false;
  for (Fill fill : fills) {
    double depth = fill.value * sign;
    if (!fill.isLikely || depth * (fill.isAdded ? 0.5 : 1 - 0x1p-20) <= end)
      continue;
    isAny = true;
    if (depth >= kInfiniteMagnitude) {
      (sign < 0 ? seen.hasLowInfinity : seen.hasHighInfinity) = true;
      continue;
    }
    Range own{fill.value, fill.value};
    seen.extremes = seen.extremes.unite(own);
    seen.certain = seen.certain.unite(own);
    seen.levels.push_back(fill.value);
    seen.isWhole &= fill.value == std::round(fill.value);
  }
  return isAny ? std::optional(seen) : std::nullopt;
}

void RangeChooser::anticipateFills(ObserveOp exit, Statistics &seen) const {
  if (observesStored(exit))
    return;
  bool isOutput = isReturned(exit);
  if (isOutput)
    seen.sentinels = fills.getSentinels(exit);
  for (double sign : {-1, 1}) {
    auto filled = addUnseenFills(exit, seen, fills.lookup(exit), sign);
    if (!filled)
      continue;
    // A reader that computes with a fill would give it all the codes.
    Range relevant = getRelevantRange(exit, *filled);
    if (isOutput || fills.holdsOnlyFills(exit) ||
        std::isfinite(sign < 0 ? relevant.low : relevant.high))
      seen = std::move(*filled);
  }
}

std::optional<double> findSentinelForInt16(ObserveOp exit,
                                           const Statistics &seen) {
  if (exit.getBits() > 8 || seen.sentinels.empty())
    return std::nullopt;
  Ordinary ordinary = findOrdinary(exit, seen);
  Range cut = findCutMasks(exit, seen);
  for (double sentinel : seen.sentinels) {
    if (!fitsBeside(sentinel, ordinary.rms, 16) ||
        seen.extremes.unite({sentinel, sentinel}) != seen.extremes)
      continue;
    bool isCut = isFill(sentinel) && (sentinel < 0 ? cut.low : cut.high) != 0;
    // Asymmetric codes reach twice as far on one side.
    if (isCut || !fitsBeside(sentinel, ordinary.rms, 9))
      return sentinel;
  }
  return std::nullopt;
}

} // namespace mlir::armedge
