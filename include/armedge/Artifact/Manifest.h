// The description of a compiled model: its model.json.

#ifndef ARMEDGE_ARTIFACT_MANIFEST_H
#define ARMEDGE_ARTIFACT_MANIFEST_H

#include "armedge/Artifact/FeatureScales.h"
#include "armedge/Support/Error.h"
#include "armedge/Support/HostTensor.h"
#include "armedge/Support/PixelScaling.h"
#include "armedge/Target/NpuProgram.h"

#include <map>
#include <vector>

namespace mlir::armedge {

/// A part of an output that joins several tensors.
struct PortPart {
  std::string name;
  double sqnrDb = 0;
};

/// An input, an output or a state tensor, as the device holds it.
struct Port {
  std::string name;
  /// That of PyTorch's tensor after `permute(permutation)`.
  std::vector<int64_t> shape;
  std::vector<int64_t> permutation;
  DType dtype = DType::F32;
  double scale = 1;
  int64_t zeroPoint = 0;
  /// An input may have these in place of those two. Their axis is PyTorch's.
  std::optional<FeatureScales> features;
  /// Of an output, against the float graph. If it has `parts`, the worst one's.
  std::optional<double> sqnrDb;
  /// Of a state tensor: the `.npy` file that holds its first value.
  std::string initialFile;
  std::vector<PortPart> parts;
  /// Of class scores: the share of rows with float's best class.
  std::optional<double> top1Agreement;
  /// Of indices and decisions: the share that equal float's.
  std::optional<double> equalShare;
  /// Of uint8 pixels that stand for PyTorch's floats. The axis is PyTorch's.
  std::optional<PixelScaling> normalization;
  /// If not, `scale` and `zeroPoint` only leave its integers as they are, and
  /// nothing may publish them.
  bool knowsScale = true;
};

struct NpuRegion {
  /// Where the SRAM is for a fast scratch area, the ordinary one lies in DRAM.
  bool hasScratchInDram() const {
    return fastScratchBytes > 0 || cost.sramBytes < scratchBytes;
  }

  std::string tosaFile;
  /// Empty, as is all that follows, for a target that stops at TOSA.
  std::string binaryFile;
  NpuCost cost;
  int64_t scratchBytes = 0;
  int64_t fastScratchBytes = 0;
  /// The size of the binary: what the region takes of the flash.
  int64_t binaryBytes = 0;
  /// The user's flags for Vela, and those that a budget called for.
  std::vector<std::string> velaFlags;
  /// How many matrix products run as convolutions, with run-time weights.
  int64_t runtimeProducts = 0;
};

struct CpuOp {
  std::string op;
  std::string layer;
  std::string reason;
};

/// One node of the user's model. One without a name stands for all the NPU's
/// work that belongs to none.
struct LayerProfile {
  std::string name;
  std::string node;
  std::string op;
  /// Such as "int8, 4-bit weights".
  std::string precision;
  /// Why it stays on the CPU, or else empty.
  std::string cpuReason;
  int64_t cycles = 0;
  int64_t macs = 0;
  /// All that is in use while it runs.
  int64_t sramBytes = 0;
  int64_t weightBytes = 0;
  /// Of its result, with the error of all layers before it.
  std::optional<double> sqnrDb;
};

/// One operation of the NPU.
struct NpuStep {
  /// A position in `layers`.
  int64_t layer = 0;
  int64_t cycles = 0;
  int64_t sramBytes = 0;
};

/// What the firmware must give ExecuTorch for the `.pte` file.
struct PteNeeds {
  /// Such as "aten::topk.values".
  std::vector<std::string> kernels;
  int64_t plannedBytes = 0;
  /// The first release that runs it, such as "1.0". An older folder has none.
  std::string release;
};

/// What the model takes of a board's memories, in one of the forms of `--emit`.
struct MemoryUse {
  /// Empty for the NPU's binaries alone.
  std::string form;
  int64_t sramBytes = 0;
  int64_t dramBytes = 0;
  int64_t flashBytes = 0;
  /// The part of the SRAM that holds what is in flash too.
  int64_t sramWeightBytes = 0;
  /// The part of the SRAM or DRAM that the form's runtime works in.
  int64_t arenaBytes = 0;
};

/// What executing the binaries beside their TOSA graphs has shown.
struct Verification {
  bool isVerified() const { return obstacle.empty(); }
  /// For the summary.
  std::string describe() const;

  /// Each region gave its graph's results on at least so many.
  int64_t inputCount = 0;
  /// Why some region could not be checked, or else empty.
  std::string obstacle;
  /// The layers that Vela miscompiled until they were set apart.
  std::vector<std::string> repairs;
};

/// What a compile did beyond the plain calibration of its scheme.
struct Remedies {
  /// Such as "compensated rounding".
  std::vector<std::string> steps;
  /// Without them: the worst output's SQNR, and Vela's cycles or else 0.
  double plainSqnrDb = 0;
  int64_t plainCycles = 0;
};

struct Manifest {
  /// What an SQNR is clamped to, since JSON has no infinity.
  static constexpr double kSqnrLimitDb = 99;
  /// Below this, the noise is a tenth of the signal's amplitude or more.
  static constexpr double kPoorSqnrDb = 20;

  static Expected<Manifest> parse(StringRef json);
  std::string toJson() const;

  /// A few lines for people: placement, speed, memory and accuracy.
  std::string summarize() const;
  /// The same as labels and values.
  std::vector<std::pair<StringRef, std::string>> getSummaryLines() const;

  /// A file without a checksum matches.
  bool matchesChecksum(const std::string &name, StringRef bytes) const;

  /// The first op that is on the CPU for a reason of its own, or null.
  const CpuOp *findCauseOfSplit() const;

  /// Regions run one after another, in the same scratch areas.
  NpuRegion sumRegions() const;

  bool isSplit() const { return regions.size() != 1 || !cpuOps.empty(); }

  std::string target;
  /// Empty without `--board`.
  std::string board;
  std::string systemConfig;
  std::string memoryMode;
  /// The name of the board's `.ini` file, if there is one.
  std::string velaConfig;
  bool keepsWeightsInSram = false;
  /// In bytes, or 0.
  int64_t sramBudget = 0;
  int64_t flashBudget = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Port> state;
  std::vector<NpuRegion> regions;
  std::vector<CpuOp> cpuOps;
  /// Absent if there is no binary, and in a folder of release 0.1.0.
  std::optional<Verification> verification;
  /// On how many samples the outputs' SQNR was measured.
  int64_t sqnrSamples = 0;
  /// Whether those samples were kept from the calibration that they judged.
  bool isSqnrHeldOut = false;
  std::optional<Remedies> remedies;
  /// Both are empty unless the compile profiled the layers.
  std::vector<LayerProfile> layers;
  std::vector<NpuStep> timeline;
  std::optional<PteNeeds> pte;
  std::vector<MemoryUse> forms;
  /// Every other file of the result.
  std::vector<std::string> files;
  /// The CRC-32 of each file that armedge runs, by its name.
  std::map<std::string, int64_t> checksums;
};

} // namespace mlir::armedge

#endif // ARMEDGE_ARTIFACT_MANIFEST_H
