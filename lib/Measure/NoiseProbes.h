// Rounds chosen operands of a float model, and measures its outputs.

#ifndef ARMEDGE_MEASURE_NOISEPROBES_H
#define ARMEDGE_MEASURE_NOISEPROBES_H

#include "armedge/Execution/Simulation.h"
#include "armedge/Measure/Sensitivity.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::armedge {

/// Operands to round as their observers say, while all others stay exact.
using Probe = SmallVector<OpOperand *>;

/// Other values for the results of some weights' observers.
using Substitutes = llvm::MapVector<Value, HostTensor>;

/// Whether `op` is quantized and rounds anew, as one that moves data does not.
bool isProbed(Operation *op);

class NoiseProbes {
public:
  /// The activations of `function` have their types. Its weights get theirs.
  /// `parts` must outlive the result.
  static Expected<NoiseProbes> create(func::FuncOp function,
                                      StringRef samplesPath,
                                      ArrayRef<OutputPart> parts);

  /// About what one probe costs on one sample. It reruns only what depends on
  /// it, which on average is half of the model.
  double getWorkPerProbe() const;

  /// A rounded weight counts as bias correction will leave it. Each probe
  /// carries its own state, and so sees errors build up over steps.
  Expected<std::vector<Noise>> measure(ArrayRef<Probe> probes,
                                       size_t sampleLimit) const;

  /// The same for weights that take other values, and are not rounded.
  Expected<std::vector<Noise>> measure(ArrayRef<Substitutes> substitutes,
                                       size_t sampleLimit) const;

private:
  NoiseProbes(Simulation simulation, ArrayRef<OutputPart> parts)
      : simulation(std::move(simulation)), parts(parts) {}

  Simulation simulation;
  ArrayRef<OutputPart> parts;
};

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_NOISEPROBES_H
