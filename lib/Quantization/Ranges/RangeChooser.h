// Chooses the range of a group of observers, for calibration and training.

#ifndef ARMEDGE_QUANTIZATION_RANGES_RANGECHOOSER_H
#define ARMEDGE_QUANTIZATION_RANGES_RANGECHOOSER_H

#include "Ranges/FarThresholds.h"
#include "Ranges/Histogram.h"
#include "Ranges/Losses.h"
#include "armedge/Quantization/Observers.h"
#include "armedge/Quantization/Roles.h"

namespace mlir::armedge {

/// What is known of an observer's values.
struct Statistics {
  /// The finite values, and 0, which always has a code.
  Range getRange() const { return extremes.unite({}); }

  /// As `getRange`, with the infinities.
  Range getBounds() const {
    return getRange().unite(
        {hasLowInfinity ? -INFINITY : 0, hasHighInfinity ? INFINITY : 0});
  }

  Range extremes;
  bool hasLowInfinity = false;
  bool hasHighInfinity = false;
  bool isWhole = false;

  /// The least maximum of a row that a softmax read, masked rows aside.
  double lowestPeak = INFINITY;

  /// Enough of the finite values to show whether masks stand apart.
  std::vector<double> levels;

  /// These values are sure to occur, such as the rows of a table that is looked
  /// up. No samples cover a vocabulary.
  Range certain;

  /// An output keeps these constants if its codes can hold them.
  std::vector<double> sentinels;

  /// Only calibration has one.
  const Histogram *histogram = nullptr;
};

/// `Running` is training's: its extremes follow the batches.
enum class RangeMethod { Histogram, Percentile, MinMax, Running };

class RangeChooser {
public:
  RangeChooser(func::FuncOp function, RangeMethod method, FillAnalysis fills);

  /// Null for a value that is not measured.
  const Statistics *find(Value value) const;

  /// The range that the codes of `group` should span. The more of its readers
  /// have their ranges, the tighter it is.
  Range choose(const ObserverGroup &group) const;

  /// The range beyond which values of `exit` cannot arise, or make no
  /// difference to its readers.
  Range getRelevantRange(ObserveOp exit, const Statistics &seen) const;

  /// Adds to `seen` the fills that no sample showed, if `exit` is an output or
  /// its readers bound them. The more of these have their ranges, the more do.
  void anticipateFills(ObserveOp exit, Statistics &seen) const;

  FarThresholds farThresholds;
  Losses losses;
  DenseMap<Value, Statistics> statistics;

  /// What the codes span, of observers that have a range but no type yet.
  DenseMap<Value, Range> reaches;

private:
  bool getsHeadroom(ObserveOp exit) const;
  Range getKnownReach(ObserveOp observer) const;
  Range getRangeForUse(OpOperand &use, const Statistics &seen) const;
  Range getRangeForSoftmax(OpOperand &use, const Statistics &seen) const;
  Range getRangeForArithmetic(OpOperand &use) const;
  std::optional<std::vector<double>>
  applySoleFunction(ObserveOp exit, ArrayRef<Histogram::Bin> bins) const;

  FillAnalysis fills;
  RangeMethod method;
  /// The values that some weights have gone into.
  DenseSet<Value> afterWeights;
};

/// The values of a tensor that are neither masks nor sentinels.
struct Ordinary {
  Range range;
  /// Zeros do not count, since they are exact.
  double rms = 0;
};

Ordinary findOrdinary(ObserveOp exit, const Statistics &seen);

/// A sentinel of the int8 output `exit` that only int16 keeps beside its other
/// values, if there is one.
std::optional<double> findSentinelForInt16(ObserveOp exit,
                                           const Statistics &seen);

/// The values of `exit` that need codes, with finite stand-ins for infinities.
Range cover(ObserveOp exit, const Statistics &seen, Range relevant);

/// The lowest and the highest finite mask that stands apart from the other
/// values of `exit`, or 0. A reader that only ranks or returns them cuts these.
Range findCutMasks(ObserveOp exit, const Statistics &seen);

/// Whether `exit` was seen to reach an infinity, or one of its mask bounds.
bool mayHoldMasks(ObserveOp exit, const Statistics &seen);

/// Warns if the type of the output `exit` is too narrow for its `masks`, each
/// of which may be 0.
void warnOfCutMasks(ObserveOp exit, Range masks);

/// Whether an op that reads `exit` hands deep values on to another observer.
bool hasForwardingReader(ObserveOp exit);

/// Sets `kReachMark`, once all observers have their types.
void markIntegerReaches(func::FuncOp function);

/// Orders `groups` so that readers come before what they read, as far as ops
/// that move data allow.
void sortReadersFirst(std::vector<ObserverGroup> &groups);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_RANGECHOOSER_H
