// Ops that compute one tensor band by band, from tensors that stay whole.

#ifndef ARMEDGE_CONVERSION_BANDS_STRETCH_H
#define ARMEDGE_CONVERSION_BANDS_STRETCH_H

#include "Bands/Schedule.h"

namespace mlir::armedge::bands {

struct Stretch {
  Value getResult() const { return ops.front()->getResult(0); }
  int64_t countRows() const { return getShape(getResult())[axis]; }
  int64_t countBands() const { return llvm::divideCeil(countRows(), height); }

  /// The schedule of a band in the middle, without the whole tensors.
  Schedule scheduleBand(const Fusions &fusions) const;

  /// Gives the result's users the joined bands. The old ops stay.
  void cut(const Fusions &fusions) const;

  /// The last first. Only that one has users that are not among them.
  SmallVector<Operation *> ops;
  /// Of the result.
  int64_t axis = 0;
  /// The rows of each band but the last.
  int64_t height = 1;
};

/// Lets a stretch grow from its result towards the inputs.
class StretchFinder {
public:
  StretchFinder(Operation *last, int64_t axis, const Fusions &fusions);

  /// Takes each op before the last in turn, backwards. It joins if only the
  /// stretch reads it, and in one way.
  void offer(Operation *op);

  bool contains(Operation *op) const { return members.contains(op); }

  /// None if it would begin where no band can be sliced.
  std::optional<Stretch> get() const;

private:
  struct Demand {
    Band band;
    size_t uses = 0;
    bool isMixed = false;
    /// Whether a use is of a band that no single SLICE gives.
    bool isGrouped = false;
  };

  bool canCut(Operation *op, Band band) const;
  void take(Operation *op, Band band);

  const Fusions &fusions;
  Stretch stretch;
  DenseSet<Operation *> members;
  DenseMap<Value, Demand> demands;
};

} // namespace mlir::armedge::bands

#endif // ARMEDGE_CONVERSION_BANDS_STRETCH_H
