// How close a compiled model comes to its float graph.

#ifndef ARMEDGE_MEASURE_ACCURACY_H
#define ARMEDGE_MEASURE_ACCURACY_H

#include "armedge/Artifact/Manifest.h"
#include "armedge/Measure/PartMeter.h"

namespace mlir::armedge {

struct Accuracy {
  bool isPoor() const;
  bool isLost() const;

  /// The noise of the worst part, in dB below its signal.
  double getWorstDb() const;

  /// Takes in the figures of the same parts on other samples.
  void pool(const Accuracy &other);

  /// Gives the outputs of `manifest` their figures.
  void describe(Manifest &manifest) const;

  /// In the order of the outputs.
  std::vector<PartAccuracy> parts;
  int64_t sampleCount = 0;
  /// Whether the calibration saw none of those samples.
  bool isHeldOut = false;
};

/// A meter for each part of each output.
class AccuracyMeter {
public:
  /// `parts` must outlive the meter.
  explicit AccuracyMeter(ArrayRef<OutputPart> parts);

  /// `outputs` are those of the float graph, and then the compiled model's.
  void add(ArrayRef<HostTensor> outputs);

  bool needsMargins() const;
  void addMargins(ArrayRef<HostTensor> floatOutputs);

  /// The parts again, with those divided that the step of their output tells
  /// apart. Empty if there is none such.
  std::vector<OutputPart> divideByStep(ArrayRef<Port> outputs) const;

  Accuracy finish(ArrayRef<Port> outputs) const;

private:
  ArrayRef<OutputPart> parts;
  std::vector<PartMeter> meters;
  int64_t sampleCount = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_ACCURACY_H
