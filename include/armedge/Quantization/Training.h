// What a training loop asks of the quantizer, and hands back to it.

#ifndef ARMEDGE_QUANTIZATION_TRAINING_H
#define ARMEDGE_QUANTIZATION_TRAINING_H

#include "armedge/Quantization/Observers.h"

namespace mlir::armedge {

class RangeChooser;

/// What one batch showed of an observer's values.
struct BatchExtremes {
  /// The lowest and the highest value inside the observer's mask bounds, and
  /// each finite one beyond them. The latter may be coarse.
  std::vector<double> levels;
  bool hasLowInfinity = false;
  bool hasHighInfinity = false;
  /// The least maximum of a row that a softmax read, masked rows aside.
  double lowestPeak = INFINITY;
};

/// What an observer is to make of one batch.
struct BatchRange {
  /// The values that need codes.
  Range covered;
  /// Values beyond this stay as they are. They saturate a later tensor either
  /// way, and only unclipped can its observer tell them from ordinary ones.
  Range rounded = Range::everything();
  /// The finite masks that an output loses, or 0.
  Range cutMasks;
};

/// What an observer has learned from all batches so far.
struct LearnedRange {
  /// One pair of bounds, or one for each channel.
  std::vector<double> lows, highs;
  bool isWhole = false;
  bool hasLowInfinity = false;
  bool hasHighInfinity = false;
  Range cutMasks;
};

/// The range that calibration would choose for `weights`.
LearnedRange chooseWeightRange(const HostTensor &weights, int64_t bits,
                               std::optional<int64_t> axis);

/// Calibration's choice of ranges, for statistics that change with each batch.
/// Observers go by their position in the function.
class TrainingRanges {
public:
  /// `function` is annotated, has its roles, and must outlive the result.
  static FailureOr<std::unique_ptr<TrainingRanges>>
  create(func::FuncOp function);
  ~TrainingRanges();

  MLIRContext *getContext() const { return function->getContext(); }

  /// Whether the model brought the type of `observer`.
  bool isFixed(size_t observer) const;

  BatchRange cover(size_t observer, const BatchExtremes &batch) const;

  void learn(size_t observer, LearnedRange range);

  /// Forgets all that was learned, and takes these in its place.
  void restore(ArrayRef<std::pair<size_t, LearnedRange>> ranges);

  /// How `observer` rounds at present.
  QuantParams getParams(size_t observer) const;

  /// Puts the function into evaluation mode, and gives each observer its type.
  /// `tensors` has the new value of each stored tensor, in the order of the
  /// ops. Warns of masks that are cut, and of thresholds out of reach.
  Error finish(ArrayRef<HostTensor> tensors);

  /// After `finish`: multiplies the sparse weight of `observer` by `mask`.
  Error applyMask(size_t observer, const HostTensor &mask);

private:
  TrainingRanges();
  QuantParams getParams(const ObserverGroup &group) const;

  func::FuncOp function;
  std::vector<ObserveOp> observers;
  /// Readers come first.
  std::vector<ObserverGroup> groups;
  DenseMap<Operation *, size_t> groupNumbers;
  DenseMap<Value, LearnedRange> learned;
  std::unique_ptr<RangeChooser> chooser;
};

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_TRAINING_H
