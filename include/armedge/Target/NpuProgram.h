// A program for the NPU, and what Vela estimates that it costs.

#ifndef ARMEDGE_TARGET_NPUPROGRAM_H
#define ARMEDGE_TARGET_NPUPROGRAM_H

#include "armedge/Execution/CommandStream/Simulator.h"
#include "armedge/Support/HostTensor.h"

#include <map>

namespace mlir::armedge {

/// Where the NPU expects an input, or leaves an output.
struct NpuTensor {
  static constexpr size_t kRank = 6;

  int64_t getByteSize() const { return countElements(shape) * elementSize; }

  /// Padded with leading ones to `kRank`.
  Shape shape;
  int64_t elementSize = 0;
  int64_t offset = 0;
  int64_t region = 0;
};

/// All that a runtime needs to run a graph on the NPU.
struct NpuProgram {
  /// What the simulator takes. It refers to this program.
  npu::Job getJob() const;

  std::string commands;
  std::string weights;
  int64_t scratchSize = 0;
  int64_t scratchRegion = 0;
  int64_t fastScratchSize = 0;
  SmallVector<NpuTensor> inputs;
  SmallVector<NpuTensor> outputs;
};

/// Vela's estimates for one inference.
struct NpuCost {
  int64_t cycles = 0;
  int64_t clockHz = 0;
  int64_t macs = 0;
  int64_t sramBytes = 0;
  /// All that lies in flash or DRAM.
  int64_t constantBytes = 0;
};

/// The share of one operation in a command stream.
struct NpuOperation {
  /// The position of its source among the operators of the TOSA file, or -1.
  int64_t tosaIndex = -1;
  int64_t cycles = 0;
  int64_t macs = 0;
  /// All the SRAM that is in use while it runs.
  int64_t sramBytes = 0;
  /// Compressed.
  int64_t weightBytes = 0;
  /// For how long it keeps the memory of its result busy.
  int64_t trafficCycles = 0;
};

struct VelaResult {
  NpuProgram program;
  NpuCost cost;
  /// In the order in which they run. Empty unless the job asks for a profile.
  std::vector<NpuOperation> profile;
  /// With a profile: the `tosaIndex` of each operation, by the offset of its
  /// last command.
  std::map<int64_t, int64_t> commandSources;
};

} // namespace mlir::armedge

#endif // ARMEDGE_TARGET_NPUPROGRAM_H
