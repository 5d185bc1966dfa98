// Tells masks, which a model writes in place of an infinity, from quantities.

#ifndef ARMEDGE_ANALYSIS_MASKS_H
#define ARMEDGE_ANALYSIS_MASKS_H

#include "armedge/Analysis/Range.h"
#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// No quantity is this large, so such a value is infinite whatever its origin.
inline constexpr float kInfiniteMagnitude = 0x1p50F;

/// Whether a model that selects this stored number may mean it as a mask.
bool isFill(double stored);

/// Where a tensor may hold finite masks: at or beyond these two values.
struct MaskBounds {
  /// Masks lie at least this many times as far from 0 as all other values.
  static constexpr double kLeastGap = 32;

  bool admits(double value) const { return value <= low || value >= high; }
  MaskBounds unite(MaskBounds other) const {
    return {std::max(low, other.low), std::min(high, other.high)};
  }
  bool operator==(const MaskBounds &) const = default;

  /// The range of those `values` of the tensor that are no masks, and of 0.
  /// A large quantity that was joined with a mask closes the gap, and then
  /// nothing is a mask.
  Range findUnmasked(std::vector<double> values, double gap = kLeastGap) const;

  double low = -INFINITY;
  double high = INFINITY;
};

/// Follows each mask from the op that writes it into a tensor, through the ops
/// that keep it one. It needs no samples, and takes a float function at any
/// stage from the import on.
class MaskAnalysis {
public:
  explicit MaskAnalysis(func::FuncOp function);

  MaskBounds lookup(Value value) const { return facts.lookup(value).masks; }

private:
  struct Facts {
    Facts unite(Facts other) const;
    Facts negate() const;

    MaskBounds masks;
    /// Values that become masks once the tensor is added to another.
    MaskBounds terms;
  };

  void visit(Block &block);
  Facts visit(Operation *op);
  Facts visitSum(BinaryOp sum) const;
  Facts visitProduct(BinaryOp product) const;

  DenseMap<Value, Facts> facts;
};

/// The bounds of each output of a float function.
std::vector<MaskBounds> findOutputMasks(func::FuncOp function);

} // namespace mlir::armedge

#endif // ARMEDGE_ANALYSIS_MASKS_H
