// Runs a compiled model, or its float graph, on the host.

#ifndef ARMEDGE_ARTIFACT_PROGRAM_H
#define ARMEDGE_ARTIFACT_PROGRAM_H

#include "armedge/Analysis/Masks.h"
#include "armedge/Data/Samples.h"

namespace mlir::armedge {

/// Takes and returns tensors as PyTorch has them: real values in its order.
class Program {
public:
  virtual ~Program() = default;

  virtual ArrayRef<InputSignature> getInputs() const = 0;
  virtual size_t getNumOutputs() const = 0;

  /// Where each output may hold masks. Only a float graph can tell.
  virtual std::vector<MaskBounds> getOutputMasks() const {
    return std::vector<MaskBounds>(getNumOutputs());
  }

  /// The buffers that `forward` mutates, before its first call.
  virtual const Sample &getInitialState() const = 0;

  /// Runs one inference, and advances `state`. Without it, the inference is the
  /// first. Safe to call from several threads at once.
  virtual Expected<Sample> run(ArrayRef<HostTensor> inputs,
                               Sample *state = nullptr) const = 0;

  /// Runs the samples at `indices` and hands their outputs to `consume`, in
  /// order. They run side by side unless state passes from one to the next.
  Error runAll(const Samples &samples, ArrayRef<size_t> indices,
               function_ref<Error(Sample outputs)> consume) const;
};

} // namespace mlir::armedge

#endif // ARMEDGE_ARTIFACT_PROGRAM_H
