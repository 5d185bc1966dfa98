#include "armedge/Artifact/CheckBinary.h"

#include "llvm/Support/Parallel.h"

namespace mlir::armedge {

static BinaryFault toFault(Error error) {
  BinaryFault fault;
  llvm::handleAllErrors(
      std::move(error),
      [&](const npu::StreamError &found) {
        fault = {found.message(), found.offset};
      },
      [&](const llvm::ErrorInfoBase &found) { fault = {found.message()}; });
  return fault;
}

static std::optional<BinaryFault> compare(const TestVector &vector,
                                          ArrayRef<HostTensor> outputs) {
  for (auto [index, want, got] : llvm::enumerate(vector.outputs, outputs)) {
    if (want.bytes() == got.bytes())
      continue;
    HostTensor wanted = want.cast(DType::I64), given = got.cast(DType::I64);
    int64_t count = 0;
    uint64_t largest = 0;
    for (auto [a, b] :
         llvm::zip(wanted.values<int64_t>(), given.values<int64_t>())) {
      count += a != b;
      largest = std::max(largest, uint64_t(std::max(a, b)) - std::min(a, b));
    }
    return BinaryFault{llvm::formatv("on {0}, output {1} differs from the TOSA "
                                     "graph's in {2} of {3} values, "
                                     "by up to {4}",
                                     vector.name, index, count,
                                     want.getNumElements(), largest)};
  }
  return std::nullopt;
}

static Check runVectors(const RegionRunner &runner,
                        ArrayRef<TestVector> vectors) {
  std::vector<std::optional<BinaryFault>> faults(vectors.size());
  llvm::parallelFor(0, vectors.size(), [&](size_t index) {
    Expected<RegionRunner::Tensors> outputs = runner.run(vectors[index].inputs);
    faults[index] = outputs ? compare(vectors[index], *outputs)
                            : toFault(outputs.takeError());
  });
  for (auto [vector, fault] : llvm::zip(vectors, faults)) {
    if (fault && !vector.overflow.empty())
      return {BinaryFault{.description =
                              "on " + vector.name + ", " + vector.overflow,
                          .isOfModel = true}};
    if (fault)
      return {std::move(fault)};
  }
  return {.verification = {int64_t(vectors.size())}};
}

Check checkBinary(StringRef binary, int64_t fastScratchBytes, StringRef target,
                  const TestVectors &given) {
  SmallVector<RegionRunner::ResultType> results;
  if (!given.vectors.empty())
    for (const HostTensor &output : given.vectors.front().outputs)
      results.push_back({output.getDType(), Shape(output.getShape())});
  std::unique_ptr<RegionRunner> runner;
  if (Error error =
          RegionRunner::ofBinary(binary, fastScratchBytes, target, results)
              .moveInto(runner)) {
    if (npu::isUnsupported(error))
      return {.verification = {.obstacle = toString(std::move(error))}};
    return {toFault(std::move(error))};
  }
  if (given.vectors.empty())
    return {.verification = {.obstacle = "the TOSA graph runs on no input (" +
                                         given.obstacle + ")"}};
  return runVectors(*runner, given.vectors);
}

void merge(std::optional<Verification> &model, const Verification &region) {
  if (!model) {
    model = region;
    return;
  }
  model->inputCount = std::min(model->inputCount, region.inputCount);
  if (model->isVerified())
    model->obstacle = region.obstacle;
  llvm::append_range(model->repairs, region.repairs);
}

Expected<Verification> verifyBinaries(const CompiledModel &model,
                                      StringRef samplesPath) {
  const Manifest &manifest = model.manifest;
  std::optional<Verification> verification;
  for (auto [region, vectors] :
       llvm::zip(manifest.regions, makeTestVectors(model, samplesPath))) {
    if (region.binaryFile.empty())
      break;
    auto binary = model.getFiles().find(region.binaryFile);
    if (binary == model.getFiles().end())
      return makeError("'{0}' is missing", region.binaryFile);
    Check check = checkBinary(*binary->second, region.fastScratchBytes,
                              manifest.target, vectors);
    if (check.fault)
      return makeError("'{0}' is wrong: {1}", region.binaryFile,
                       check.fault->description);
    merge(verification, check.verification);
  }
  return verification.value_or(Verification{.obstacle = "there is no binary"});
}

} // namespace mlir::armedge
