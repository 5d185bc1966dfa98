// Tells masks, which a model writes in place of an infinity, from quantities.

#ifndef ARMEDGE_ANALYSIS_MASKS_H
#define ARMEDGE_ANALYSIS_MASKS_H

#include "armedge/Analysis/Fills.h"
#include "armedge/Analysis/Range.h"
#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// No quantity is this large, so such a value is infinite whatever its origin.
inline constexpr float kInfiniteMagnitude = 0x1p50F;

/// Whether a model that selects this stored number may mean it as a mask.
bool isFill(double stored);

/// Whether signed codes of these `bits` can reach `value`, and leave 20 dB to
/// other values whose root mean square is `rms`.
bool fitsBeside(double value, double rms, int64_t bits);

/// Whether the result of `op` holds nothing but values of its operands.
bool passesValuesOn(Operation *op);

/// Where a tensor may hold finite masks: at or beyond these two values.
struct MaskBounds {
  /// Masks lie at least this many times as far from 0 as all other values.
  static constexpr double kLeastGap = 32;

  bool admits(double value) const { return value <= low || value >= high; }
  MaskBounds unite(const MaskBounds &other) const {
    return {std::max(low, other.low), std::min(high, other.high)};
  }
  bool isEmpty() const { return std::isinf(low) && std::isinf(high); }

  /// The range of those `values` of the tensor that are no masks, and of 0.
  /// A large quantity that was joined with a mask closes the gap, and then
  /// nothing is a mask.
  Range findUnmasked(std::vector<double> values, double gap = kLeastGap) const;

  double low = -INFINITY;
  double high = INFINITY;

  /// These constants are written as they are. In an output, each that 16 bits
  /// can hold is a value and no mask.
  std::vector<double> sentinels;
};

/// Follows each mask from the op that writes it into a tensor, through the ops
/// that keep it one. It takes a float function at any stage from the import on.
class MaskAnalysis {
public:
  /// Only values can show whether a computed term of a sum is a mask. Without
  /// `isMaskTerm`, each that could be one counts.
  explicit MaskAnalysis(func::FuncOp function,
                        function_ref<bool(Value)> isMaskTerm = nullptr);

  MaskBounds lookup(Value value) const;

private:
  void visit(Block &block);
  MaskBounds visit(Operation *op);
  MaskBounds visitSum(BinaryOp sum);
  MaskBounds visitProduct(BinaryOp product);
  MaskBounds visitSelection(Operation *op);

  /// Null unless `value` is stored, or is small and follows from such values.
  HostTensor findConstant(Value value);
  std::vector<double> findNumbers(Value value);

  function_ref<bool(Value)> isMaskTerm;
  FillAnalysis fills;
  DenseMap<Value, MaskBounds> masks;
  DenseMap<Value, HostTensor> constants;
  /// The computed values that the caller or a deep constant can make deep.
  DenseSet<Value> terms;
};

/// Whether `values` are masks that a model would add, or else 0.
bool isAddedMask(ArrayRef<double> values);

/// The bounds of each output of a float function.
std::vector<MaskBounds> findOutputMasks(func::FuncOp function);

} // namespace mlir::armedge

#endif // ARMEDGE_ANALYSIS_MASKS_H
