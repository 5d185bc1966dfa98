// Rounds chosen operands of a float model, and measures its outputs.

#ifndef ARMEDGE_QUANTIZATION_SENSITIVITY_NOISEMETER_H
#define ARMEDGE_QUANTIZATION_SENSITIVITY_NOISEMETER_H

#include "armedge/Analysis/Work.h"
#include "armedge/Data/Samples.h"
#include "armedge/Quantization/Sensitivity.h"

namespace mlir::armedge {

/// Operands to round as their observers say, while all others stay exact.
using Probe = SmallVector<OpOperand *>;

class NoiseMeter {
public:
  static Expected<NoiseMeter> create(func::FuncOp function,
                                     StringRef samplesPath);

  /// About what one probe costs on one sample, in multiplications.
  double getWorkPerProbe() const { return workPerProbe; }

  /// Each probe reruns only what depends on it. State has its initial value.
  Expected<std::vector<Noise>> measure(ArrayRef<Probe> probes,
                                       size_t sampleLimit) const;

  /// Finds what bias correction would add to the results of the layers whose
  /// weights `probes` round. Without it, `measure` takes out each sample's own
  /// mean error, which is quick but flatters layers ahead of a global pool.
  Error learnMeanErrors(ArrayRef<Probe> probes, size_t sampleLimit);

private:
  using Tensors = DenseMap<Value, HostTensor>;

  Error averageInputs(const Probe &weights, size_t sampleLimit);
  Expected<Tensors> runExactly(size_t sample,
                               const DenseSet<Value> &needed) const;
  Error addErrors(const Probe &probe, const Tensors &exact,
                  Noise &errors) const;

  func::FuncOp function;
  std::unique_ptr<Samples> samples;
  Sample state;
  size_t numOutputs = 0;
  double workPerProbe = 0;
  DenseMap<Value, Operation *> lastUsers;
  DenseMap<Value, HostTensor> meanInputs;
  DenseMap<Operation *, std::vector<double>> biasShifts;
};

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_SENSITIVITY_NOISEMETER_H
