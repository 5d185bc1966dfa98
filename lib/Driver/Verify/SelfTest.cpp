// Chooses the inference that firmware repeats to test itself.

#include "StoredProgram.h"
#include "Verify/SeededInputs.h"

namespace mlir::armedge {

/// An answer that saturates, or is all zeros, would hide much that is wrong.
static size_t countDistinctValues(ArrayRef<HostTensor> tensors) {
  size_t count = 0;
  for (const HostTensor &tensor : tensors) {
    HostTensor wide = tensor.cast(DType::F64);
    SmallVector<double> values(wide.values<double>());
    llvm::erase_if(values, [](double value) { return std::isnan(value); });
    llvm::sort(values);
    count += llvm::unique(values) - values.begin();
  }
  return count;
}

static Expected<DeviceInference> runSeeded(const StoredProgram &program,
                                           SeededInputs::Spread spread,
                                           int64_t largestInteger) {
  const Boundary &boundary = program.getBoundary();
  SeededInputs seeded;
  DeviceInference inference;
  for (const TypedPort &input : boundary.getInputs())
    inference.inputs.push_back(seeded.drawInput(input, spread, largestInteger));
  inference.inputs.append(boundary.getInitialCodes());
  Expected<StoredProgram::Tensors> outputs =
      program.runOnCodes(inference.inputs);
  if (!outputs)
    return outputs.takeError();
  inference.outputs.append(*outputs);
  return inference;
}

/// The graph gives the answer. The simulator, if there is one, rules out inputs
/// for which the NPU's is unknown.
static Expected<DeviceInference> chooseInference(const StoredProgram &graph,
                                                 const StoredProgram *binary) {
  using enum SeededInputs::Spread;
  std::optional<DeviceInference> best;
  std::string problem;
  for (int64_t bound : SeededInputs::kIntegerBounds) {
    for (SeededInputs::Spread spread : {Middle, Whole}) {
      Expected<DeviceInference> inference = runSeeded(graph, spread, bound);
      Error error = !inference ? inference.takeError()
                    : binary ? binary->runOnCodes(inference->inputs).takeError()
                             : Error::success();
      if (error)
        problem = toString(std::move(error));
      else if (!best || countDistinctValues(inference->outputs) >
                            countDistinctValues(best->outputs))
        best = std::move(*inference);
    }
    if (!graph.getBoundary().hasPlainIntegers())
      break;
  }
  if (best)
    return std::move(*best);
  return llvm::createStringError(problem);
}

Expected<DeviceInference> CompiledModel::recordInference() const {
  auto graph = StoredProgram::load(*this, kProgramFile);
  if (!graph)
    return graph.takeError();
  // Only integers can take a verified binary where TOSA does not go.
  std::unique_ptr<StoredProgram> binary;
  if (manifest.verification && manifest.verification->isVerified() &&
      (*graph)->getBoundary().hasPlainIntegers())
    if (Error error = StoredProgram::load(*this, kProgramFile, Engine::Binary)
                          .moveInto(binary))
      return error;
  return chooseInference(**graph, binary.get());
}

} // namespace mlir::armedge
