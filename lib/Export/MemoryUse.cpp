#include "MemoryUse.h"
#include "C/Inference.h"
#include "C/StatePlan.h"
#include "armedge/Artifact/Ports.h"

namespace mlir::armedge {

namespace {
struct FormParts {
  int64_t arena = 0;
  int64_t fastScratch = 0;
  /// Variables outside the arena, which count as the same memory.
  int64_t variables = 0;
  /// What holds the commands and weights.
  int64_t image = 0;
  /// Code and constants that the NPU does not read.
  int64_t otherFlash = 0;
};
} // namespace

static MemoryUse placeParts(const Manifest &manifest, const FormParts &parts) {
  MemoryUse use{.flashBytes = parts.image + parts.otherFlash,
                .sramWeightBytes =
                    manifest.keepsWeightsInSram ? parts.image : 0,
                .arenaBytes = parts.arena};
  use.sramBytes = parts.fastScratch + use.sramWeightBytes;
  (manifest.sumRegions().hasScratchInDram() ? use.dramBytes : use.sramBytes) +=
      parts.arena + parts.variables;
  return use;
}

/// The tables of those first values that no `memset` gives.
static Expected<int64_t> measureFirstState(const Deployment &deployment) {
  Expected<Boundary> boundary = Boundary::of(deployment.entry);
  if (!boundary)
    return boundary.takeError();
  int64_t bytes = 0;
  for (const HostTensor &codes : boundary->getInitialCodes())
    if (!findRepeatedByte(codes))
      bytes += llvm::alignTo(codes.bytes().size(), kWordBytes);
  return bytes;
}

Expected<MemoryUse> measureC(const Deployment &deployment) {
  // Bounds for GCC's code, when it optimizes for a Cortex-M55.
  constexpr int64_t kCodeBytes = 512, kCodePerTensor = 96;
  Expected<CInference> inference = CInference::of(deployment);
  if (!inference)
    return inference.takeError();
  const NpuProgram &layout = inference->layout;
  Expected<int64_t> firstState = measureFirstState(deployment);
  if (!firstState)
    return firstState.takeError();
  auto inLines = [](int64_t size) -> int64_t {
    return llvm::alignTo(size, kCacheLine);
  };
  FormParts parts{.arena = inLines(layout.scratchSize),
                  .fastScratch = inLines(layout.fastScratchSize),
                  .otherFlash =
                      kCodeBytes + *firstState + inference->flashBytes};
  for (const NpuProgram &region : deployment.programs)
    parts.image +=
        inLines(region.commands.size()) + inLines(region.weights.size());
  size_t stateCount = deployment.manifest.state.size();
  for (ArrayRef<NpuTensor> tensors :
       {ArrayRef(layout.inputs), ArrayRef(layout.outputs)}) {
    parts.otherFlash += kCodePerTensor * int64_t(tensors.size());
    // The self-test's.
    for (const NpuTensor &tensor : tensors.drop_back(stateCount))
      parts.otherFlash += llvm::alignTo(tensor.getByteSize(), kWordBytes);
  }
  parts.variables = StatePlan(layout, stateCount).variableBytes;
  return placeParts(deployment.manifest, parts);
}

Expected<MemoryUse> measureTflite(const Deployment &deployment,
                                  int64_t fileBytes) {
  // Bounds for TFLite Micro on 32 bits: the records that it keeps, and those
  // that it has in the tensors' place while it plans.
  constexpr int64_t kKeptBytes = 320, kKeptPerTensor = 96;
  constexpr int64_t kPlanningBytes = 512, kPlanningPerTensor = 64;
  constexpr int64_t kUnit = 16;
  Expected<int64_t> firstState = measureFirstState(deployment);
  if (!firstState)
    return firstState.takeError();
  const NpuProgram &program = deployment.programs.front();
  int64_t tensors = program.inputs.size() + program.outputs.size();
  // The file reserves a fast area too, for a driver that has none.
  int64_t areas = llvm::alignTo(program.scratchSize, kUnit) +
                  llvm::alignTo(program.fastScratchSize, kUnit);
  // A float tensor lies behind them, and has an operator with records too.
  for (const std::vector<Port> &ports :
       {deployment.getArguments(), deployment.getResults()}) {
    for (const Port &port : ports) {
      if (!isFloat(port.dtype))
        continue;
      areas += llvm::alignTo(countElements(port.shape) * sizeof(float), kUnit);
      tensors += 2;
    }
  }
  FormParts parts{
      .arena = std::max(areas, kPlanningBytes + kPlanningPerTensor * tensors) +
               kKeptBytes + kKeptPerTensor * tensors,
      .fastScratch = program.fastScratchSize,
      .image = fileBytes,
      .otherFlash = *firstState};
  // The application carries the state.
  for (const NpuTensor &state :
       ArrayRef(program.inputs).take_back(deployment.manifest.state.size()))
    parts.variables += state.getByteSize();
  return placeParts(deployment.manifest, parts);
}

MemoryUse measurePte(const Deployment &deployment, const PteFile &file) {
  NpuRegion total = deployment.manifest.sumRegions();
  // On Linux, inputs and outputs have buffers of their own.
  int64_t buffers = 0;
  for (const NpuProgram &program : deployment.programs) {
    int64_t bytes = 0;
    for (const NpuTensor &tensor :
         llvm::concat<const NpuTensor>(program.inputs, program.outputs))
      if (tensor.region != program.scratchRegion)
        bytes += tensor.getByteSize();
    buffers = std::max(buffers, bytes);
  }
  return placeParts(
      deployment.manifest,
      {.arena = file.needs.plannedBytes + file.methodBytes + total.scratchBytes,
       .fastScratch = total.fastScratchBytes,
       .variables = buffers,
       .image = int64_t(file.bytes.size())});
}

} // namespace mlir::armedge
