// Chooses the inference that firmware repeats to test itself.

#include "armedge/Artifact/SeededInputs.h"
#include "armedge/Artifact/StoredProgram.h"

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

static Expected<DeviceInference> runSeeded(StoredProgram &program,
                                           SeededInputs::Spread spread,
                                           int64_t largestInteger) {
  const Boundary &boundary = program.getBoundary();
  SeededInputs seeded;
  DeviceInference inference;
  for (const TypedPort &input : boundary.getInputs())
    inference.inputs.push_back(seeded.drawInput(input, spread, largestInteger));
  inference.inputs.append(boundary.getInitialCodes());
  std::vector<StoredProgram::RegionCall> calls;
  Expected<StoredProgram::Tensors> outputs =
      program.trace(inference.inputs, calls);
  if (!outputs)
    return outputs.takeError();
  for (const StoredProgram::RegionCall &call : calls)
    if (largestInteger > 0 && !call.overflow.empty())
      return llvm::createStringError(call.overflow);
  inference.outputs.append(*outputs);
  return inference;
}

Expected<DeviceInference> CompiledModel::recordInference() const {
  using enum SeededInputs::Spread;
  std::unique_ptr<StoredProgram> program;
  if (Error error = StoredProgram::load(*this, kProgramFile).moveInto(program))
    return error;
  std::optional<DeviceInference> best;
  std::string problem;
  for (int64_t bound : SeededInputs::kIntegerBounds) {
    for (SeededInputs::Spread spread : {Middle, Whole}) {
      Expected<DeviceInference> inference = runSeeded(*program, spread, bound);
      if (!inference)
        problem = toString(inference.takeError());
      else if (!best || countDistinctValues(inference->outputs) >
                            countDistinctValues(best->outputs))
        best = std::move(*inference);
    }
    if (!program->getBoundary().hasPlainIntegers())
      break;
  }
  if (best)
    return std::move(*best);
  return llvm::createStringError(problem);
}

} // namespace mlir::armedge
