#include "armedge/Artifact/Program.h"
#include "armedge/Execution/Simulation.h"

#include "llvm/Support/Parallel.h"

namespace mlir::armedge {

Error Program::runAll(const Samples &samples, ArrayRef<size_t> indices,
                      function_ref<Error(Sample outputs)> consume) const {
  auto runOne = [&](size_t index, const Sample &inputs,
                    Sample &state) -> Expected<OrderedStep> {
    Expected<Sample> outputs = run(inputs, state.empty() ? nullptr : &state);
    if (!outputs)
      return makeError("cannot run sample {0}: {1}", index,
                       toString(outputs.takeError()));
    return [&, outputs = std::move(*outputs)]() mutable {
      return consume(std::move(outputs));
    };
  };
  return forEachSample(samples, indices, getInitialState(),
                       llvm::parallel::getThreadCount(), runOne);
}

} // namespace mlir::armedge
