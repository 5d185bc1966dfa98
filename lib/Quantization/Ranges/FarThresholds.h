// Finds how far a tensor must go before a threshold that no sample crosses is
// reached.

#ifndef ARMEDGE_QUANTIZATION_RANGES_FARTHRESHOLDS_H
#define ARMEDGE_QUANTIZATION_RANGES_FARTHRESHOLDS_H

#include "armedge/Quantization/Observers.h"

namespace mlir::armedge {

class RangeChooser;

/// A value of an observer at which some comparison after it first changes.
struct Crossing {
  ObserveOp exit;
  double value;
  Operation *comparison;
  double threshold;
  /// The fewest bits that reach it and still serve all other readers, or 0.
  int64_t bits = 0;
};

class FarThresholds {
public:
  explicit FarThresholds(func::FuncOp function);

  /// The crossings that lie beyond all that was seen of `group`.
  SmallVector<Crossing> findCrossings(const ObserverGroup &group,
                                      const RangeChooser &chooser) const;

  /// What the table that makes `exit` gives beyond its own far thresholds.
  Range findResults(ObserveOp exit, const RangeChooser &chooser) const;

private:
  /// These are the comparisons with stored numbers, the tables that hold some,
  /// and the few ops before them through which a value can be followed.
  DenseSet<Operation *> paths;
};

/// Asks for 16 bits, and warns, where the type of `group` falls short of these.
void reportUnreached(const ObserverGroup &group, ArrayRef<Crossing> crossings);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_FARTHRESHOLDS_H
