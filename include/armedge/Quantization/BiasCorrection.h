// Takes the mean error of rounding out of each bias. The noise of rounding
// averages out in a pool or a sum, but its mean does not.

#ifndef ARMEDGE_QUANTIZATION_BIASCORRECTION_H
#define ARMEDGE_QUANTIZATION_BIASCORRECTION_H

#include "armedge/Execution/Simulation.h"

namespace mlir::armedge {

/// On a weighted op whose bias is still to be corrected: the mean of each
/// channel of its input, over the samples.
inline constexpr StringLiteral kInputMeansMark = "armedge.input_means";

/// Beside kInputMeansMark: the correction, where rounding the weights has
/// measured it on the way.
inline constexpr StringLiteral kBiasShiftMark = "armedge.bias_shift";

/// On the observer of a weight that GPTQ has replaced: the exact values.
inline constexpr StringLiteral kExactMark = "armedge.exact";

/// The weighted ops that have kInputMeansMark.
SmallVector<WeightedOpInterface> getUncorrectedOps(func::FuncOp function);

/// Empty unless `op` has the mark `name` with a number for each of `channels`.
ArrayRef<double> getChannelMark(Operation *op, StringRef name,
                                int64_t channels);

/// Gives the stored tensor of `weight` the values `rounded`, and keeps the
/// exact ones in kExactMark.
void replaceByRounded(ObserveOp weight, const HostTensor &rounded);

/// Null unless `weight` has a kExactMark that fits it.
ElementsAttr getExactMark(ObserveOp weight);
HostTensor getExactValues(ObserveOp weight);

/// Removes the three marks. Returns whether there were any.
bool removeRoundingMarks(func::FuncOp function);

/// The mean of each channel of some tensors, over the samples.
class ChannelMeans {
public:
  void watch(Value value, int64_t axis);

  /// Takes note of a value that the model computed. Safe on any thread.
  OrderedStep see(Value value, const HostTensor &tensor);

  std::vector<double> get(Value value, int64_t axis) const;

private:
  struct Sums {
    int64_t axis;
    std::vector<double> ofChannels;
    int64_t count = 0;
  };
  DenseMap<Value, SmallVector<Sums, 1>> sums;
};

/// What the bias of `op` must gain if its input is exact, and its `exact`
/// weight becomes `rounded`. It is 0 without kInputMeansMark.
Expected<std::vector<double>> estimateBiasShift(WeightedOpInterface op,
                                                const HostTensor &exact,
                                                const HostTensor &rounded);

/// The same from a batch of `results`, which hold all the rounding before `op`.
/// They are shifted too, if `shiftBias` will apply the shift.
std::vector<double> measureBiasShift(WeightedOpInterface op,
                                     ArrayRef<double> exactMeans,
                                     Batch &results);

/// Adds `shifts` to the bias, unless that is computed or they are not finite.
void shiftBias(WeightedOpInterface op, ArrayRef<double> shifts);

/// The mean of each channel of `batch`.
std::vector<double> averageChannels(const Batch &batch, int64_t axis);

/// How many samples a replay of all the rounding can hold at once, for so many
/// `budgets` of work. It is 0 where too few are to be had, and for a model with
/// loops or state, whose errors build up over steps.
size_t chooseBatchSize(const Simulation &simulation, double budgets);

/// A replay of `batchSize` samples in which every observer rounds.
Expected<Replay> replayQuantized(const Simulation &simulation,
                                 size_t batchSize);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_BIASCORRECTION_H
