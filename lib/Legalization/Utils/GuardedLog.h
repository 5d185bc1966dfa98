// A logarithm with the steps that keep it finite, and sums of logarithms.

#ifndef ARMEDGE_LEGALIZATION_UTILS_GUARDEDLOG_H
#define ARMEDGE_LEGALIZATION_UTILS_GUARDEDLOG_H

#include "armedge/Dialect/GraphBuilder.h"
#include <cmath>

namespace mlir::armedge {

/// `unit * log(clamp(factor * moves(source) + offset, low, high))`
struct GuardedLog {
  /// Stands for 0 where logarithms are subtracted, and so must be finite.
  static constexpr double kLeast = 1e-30;

  /// The logarithm that `op` is, with its operand as the source.
  static std::optional<GuardedLog> of(Operation *op);

  /// Takes in the ops that give `source`, as far as they are of this form, or
  /// until the source `isLast`. Says whether the result is well defined.
  bool absorbSources(function_ref<bool(Value)> isLast);

  /// Builds the result from the logarithm of the source.
  Value buildFromLog(Value log, GraphBuilder &graph) const;
  /// The same from `log(factor * moves(source) + offset)`, in any layout.
  Value buildBounds(Value log, GraphBuilder &graph) const;
  Value buildUnit(Value log, GraphBuilder &graph) const;

  Value source;
  double unit = 1, offset = 0, factor = 1, low = 0, high = INFINITY;
  /// The op nearest to the source comes last.
  SmallVector<Operation *> ops;

private:
  bool absorbSource();
};

/// `log(exp(lhs) + exp(rhs))`, of finite operands.
Value addLogs(Value lhs, Value rhs, GraphBuilder &graph);

/// `log(reduce(exp(logs)))`. Null unless that is a sum, a mean or an extreme.
Value reduceLogs(ReduceKind kind, Value logs, ArrayRef<int64_t> axes,
                 GraphBuilder &graph);

} // namespace mlir::armedge

#endif // ARMEDGE_LEGALIZATION_UTILS_GUARDEDLOG_H
