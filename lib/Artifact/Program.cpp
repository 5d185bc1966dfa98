#include "armedge/Artifact/Program.h"

#include "llvm/Support/Parallel.h"

namespace mlir::armedge {

Error Program::runAll(const Samples &samples, ArrayRef<size_t> indices,
                      function_ref<Error(Sample outputs)> consume) const {
  constexpr size_t kSamplesPerThread = 8;
  Sample state = getInitialState();
  size_t batchSize =
      state.empty()
          ? kSamplesPerThread * llvm::parallel::strategy.compute_thread_count()
          : 1;
  for (size_t first = 0; first < indices.size(); first += batchSize) {
    ArrayRef<size_t> batch = indices.drop_front(first).take_front(batchSize);
    std::vector<Sample> outputs(batch.size());
    std::vector<std::string> errors(batch.size());
    auto runOne = [&](size_t slot) {
      Expected<Sample> inputs = samples.read(batch[slot]);
      if (!inputs)
        errors[slot] = toString(inputs.takeError());
      else if (Error error = run(*inputs, state.empty() ? nullptr : &state)
                                 .moveInto(outputs[slot]))
        errors[slot] = llvm::formatv("cannot run sample {0}: {1}", batch[slot],
                                     toString(std::move(error)));
    };
    // Outside a parallel loop, the kernels of a lone sample get all cores.
    if (batch.size() == 1)
      runOne(0);
    else
      llvm::parallelFor(0, batch.size(), runOne);

    for (auto [sample, message] : llvm::zip_equal(outputs, errors))
      if (Error error = message.empty() ? consume(std::move(sample))
                                        : llvm::createStringError(message))
        return error;
  }
  return Error::success();
}

} // namespace mlir::armedge
