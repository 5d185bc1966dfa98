// Finds the outputs that are sums of errors, as the score of an anomaly is.

#ifndef ARMEDGE_QUANTIZATION_RANGES_LOSSES_H
#define ARMEDGE_QUANTIZATION_RANGES_LOSSES_H

#include "armedge/Quantization/Observers.h"

namespace mlir::armedge {

class RangeChooser;

/// Such an output matters most where it lies far above all samples, since these
/// are normal data. No measurement on them would show that it saturates.
class Losses {
public:
  explicit Losses(func::FuncOp function);

  /// Asks for 16 bits from each difference to its output. Sets
  /// `kSeenRangeMark` on the outputs that have them.
  void mark(func::FuncOp function, const RangeChooser &chooser) const;

  /// How many times its seen values the 16-bit `exit` should hold, or 0 if it
  /// is no part of a loss. Typical values keep enough codes.
  double getHeadroom(ObserveOp exit, const RangeChooser &chooser) const;

private:
  enum class Stage { Difference, Term, Sum };
  struct Part {
    Stage stage;
    /// For a term, the op that made it of a difference.
    Operation *function = nullptr;
  };

  std::optional<Part> classify(Operation *op) const;

  DenseMap<Value, Part> parts;
};

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_LOSSES_H
