#include "armedge/Artifact/RegionRunner.h"

#include "armedge/Target/Container.h"
#include "armedge/TosaFile/TosaTensors.h"

namespace mlir::armedge {

SmallVector<StringRef> viewAsBytes(ArrayRef<HostTensor> tensors) {
  SmallVector<StringRef> views;
  for (const HostTensor &tensor : tensors)
    views.emplace_back(tensor.bytes().data(), tensor.bytes().size());
  return views;
}

HostTensor readNpuBytes(StringRef bytes, DType dtype, ArrayRef<int64_t> shape) {
  // To the NPU, any byte but 0 is true.
  auto codes =
      HostTensor::allocate(dtype == DType::Bool ? DType::I8 : dtype, shape);
  llvm::copy(bytes, codes.mutableBytes().begin());
  return codes.cast(dtype);
}

RegionRunner::Tensors TosaRunner::relabel(ArrayRef<HostTensor> inputs) const {
  Tensors tensors;
  for (auto [input, type] : llvm::zip_equal(inputs, type.getInputs()))
    tensors.push_back(input.cast(*getTosaDType(type)));
  return tensors;
}

namespace {
struct BinaryRunner : RegionRunner {
  Expected<Tensors> run(ArrayRef<HostTensor> inputs) const override {
    Expected<std::vector<std::string>> outputs =
        simulator->run(viewAsBytes(inputs));
    if (!outputs)
      return outputs.takeError();
    auto fits = [](const std::string &bytes, const ResultType &type) {
      return int64_t(bytes.size()) ==
             countElements(type.shape) * getByteWidth(type.dtype);
    };
    if (!llvm::equal(*outputs, resultTypes, fits))
      return makeError(
          "its outputs are not as many or as large as its graph's");
    Tensors results;
    for (auto [bytes, type] : llvm::zip(*outputs, resultTypes))
      results.push_back(readNpuBytes(bytes, type.dtype, type.shape));
    return results;
  }

  SmallVector<ResultType> resultTypes;
  NpuProgram program;
  std::unique_ptr<npu::Simulator> simulator;
};
} // namespace

Expected<std::unique_ptr<TosaRunner>> TosaRunner::create(func::FuncOp graph) {
  auto runner = std::make_unique<TosaRunner>();
  runner->type = graph.getFunctionType();
  if (Error error =
          TosaInterpreter::create(graph).moveInto(runner->interpreter))
    return error;
  return runner;
}

Expected<std::unique_ptr<RegionRunner>>
RegionRunner::ofBinary(StringRef binary, int64_t fastScratchBytes,
                       StringRef target, ArrayRef<ResultType> results) {
  auto runner = std::make_unique<BinaryRunner>();
  runner->resultTypes.assign(results);
  if (Error error = readContainer(binary).moveInto(runner->program))
    return error;
  runner->program.fastScratchSize = fastScratchBytes;
  if (Error error = npu::Simulator::create(runner->program.getJob())
                        .moveInto(runner->simulator))
    return error;
  if (std::string found = runner->simulator->getAccelerator(); found != target)
    return makeError("it is for {0}, and not for {1}", found, target);
  return runner;
}

} // namespace mlir::armedge
