// What a training loop asks of the quantizer, and hands back to it.

#ifndef ARMEDGE_QUANTIZATION_TRAINING_H
#define ARMEDGE_QUANTIZATION_TRAINING_H

#include "armedge/Dialect/Ops.h"
#include "armedge/Dialect/Types.h"
#include "armedge/Support/Error.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge {

/// The values that an observer's codes must span: one pair of bounds, or one
/// for each channel.
struct LearnedRange {
  std::vector<double> lows;
  std::vector<double> highs;
  /// Whether the observer saw values that stand for an infinity.
  bool hasLowMask = false;
  bool hasHighMask = false;
};

/// A lowest and a highest value.
using Interval = std::pair<double, double>;

/// Whether the values of `observer` count towards the range of its group. If
/// not, they are only moved or selected on their way to another of the group.
bool leavesGroup(ObserveOp observer);

/// What `finishTraining` will give an observer with this range. Several
/// channels must be `symmetric`.
QuantParams getParamsForRange(int64_t bits, bool symmetric,
                              const LearnedRange &range);

/// The range that calibration would choose for `weights`.
LearnedRange chooseWeightRange(const HostTensor &weights, int64_t bits,
                               std::optional<int64_t> axis);

/// The range that calibration would choose for whole numbers within `wanted`,
/// if each can have a code.
std::optional<Interval> chooseWholeRange(int64_t bits, bool symmetric,
                                         Interval wanted);

/// The range that calibration would keep for `thresholds`, which lie near the
/// `compared` values.
Interval chooseThresholdRange(Interval thresholds, Interval compared);

/// Puts an annotated function into evaluation mode. `tensors` has the new value
/// of each stored tensor and `ranges` that of each observer, in the order of
/// the ops. An observer that has a type already keeps it. Warns of
/// thresholds that no value will reach.
Error finishTraining(func::FuncOp function, ArrayRef<HostTensor> tensors,
                     ArrayRef<LearnedRange> ranges);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_TRAINING_H
