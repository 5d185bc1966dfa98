#include "armedge/Artifact/Manifest.h"

#include "armedge/Partition/Tags.h"
#include "armedge/Support/ByteSize.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

namespace mlir::armedge {

using llvm::formatv;

static std::string count(size_t number, StringRef noun) {
  return formatv("{0} {1}{2}", number, noun, number == 1 ? "" : "s");
}

static std::string describePlacement(const Manifest &manifest) {
  bool hasNpu = !manifest.systemConfig.empty();
  if (!manifest.isSplit())
    return hasNpu ? "wholly on the NPU" : "wholly in TOSA";
  return count(manifest.regions.size(), hasNpu ? "NPU region" : "TOSA region") +
         ", " + count(manifest.cpuOps.size(), "op") + " on the CPU";
}

static std::string describePort(const Port &port) {
  std::string text;
  llvm::raw_string_ostream out(text);
  out << port.name << ": " << getDTypeName(port.dtype) << " "
      << formatShape(port.shape);
  if (!llvm::is_sorted(port.permutation))
    out << ", permuted by " << formatShape(port.permutation);
  if (port.normalization)
    out << ", pixels for " << port.normalization->describe();
  if (port.features)
    out << ", " << port.features->describe();
  else if (!port.knowsScale)
    out << ", scale unknown";
  else if (port.scale != 1 || port.zeroPoint != 0)
    out << llvm::format(", scale %.4g", port.scale) << ", zero point "
        << port.zeroPoint;
  return text;
}

NpuRegion Manifest::sumRegions() const {
  NpuRegion total;
  for (const NpuRegion &region : regions) {
    total.cost.cycles += region.cost.cycles;
    total.cost.clockHz = region.cost.clockHz;
    total.cost.sramBytes =
        std::max(total.cost.sramBytes, region.cost.sramBytes);
    total.scratchBytes = std::max(total.scratchBytes, region.scratchBytes);
    total.fastScratchBytes =
        std::max(total.fastScratchBytes, region.fastScratchBytes);
    total.binaryBytes += region.binaryBytes;
    total.runtimeProducts += region.runtimeProducts;
  }
  return total;
}

static std::string describeUse(int64_t bytes, int64_t budget) {
  return formatByteSize(bytes) +
         (budget ? " of a budget of " + formatByteSize(budget) : "");
}

using SummaryLines = std::vector<std::pair<StringRef, std::string>>;

static void addMemoryLines(const Manifest &manifest, SummaryLines &lines) {
  std::vector<MemoryUse> uses = manifest.forms;
  if (uses.empty()) {
    NpuRegion total = manifest.sumRegions();
    int64_t weights = manifest.keepsWeightsInSram ? total.binaryBytes : 0;
    uses.push_back(
        {.sramBytes = total.cost.sramBytes + weights,
         .dramBytes = total.hasScratchInDram() ? total.scratchBytes : 0,
         .flashBytes = total.binaryBytes,
         .sramWeightBytes = weights});
  }
  auto add = [&](StringRef label, const MemoryUse &use, std::string text) {
    if (!use.form.empty())
      text += ", as " + use.form;
    lines.emplace_back(label, std::move(text));
  };
  for (const MemoryUse &use : uses) {
    add("SRAM", use, describeUse(use.sramBytes, manifest.sramBudget));
    if (use.sramWeightBytes > 0)
      lines.back().second +=
          ", with " + formatByteSize(use.sramWeightBytes) + " of weights";
  }
  for (const MemoryUse &use : uses)
    if (use.dramBytes > 0)
      add("DRAM", use, formatByteSize(use.dramBytes));
  for (const MemoryUse &use : uses)
    add("Flash", use, describeUse(use.flashBytes, manifest.flashBudget));
  for (const MemoryUse &use : uses)
    if (use.form == "tflite")
      lines.emplace_back(
          "Arena", formatv("{0:N} bytes for TFLite Micro", use.arenaBytes));
}

static std::string describePte(const PteNeeds &needs) {
  return (needs.release.empty() ? "" : needs.release + " or later; ") +
         formatByteSize(needs.plannedBytes) + " of planned memory; " +
         (needs.kernels.empty()
              ? "no kernels to link"
              : "link the kernels " + llvm::join(needs.kernels, ", "));
}

static std::string describeSqnr(const Port &output) {
  std::string text =
      formatv("{0}{1:f1} dB against float",
              *output.sqnrDb >= Manifest::kSqnrLimitDb ? "at least " : "",
              *output.sqnrDb);
  if (!output.parts.empty())
    text += formatv(
        " in '{0}', the worst of {1} parts",
        std::ranges::min_element(output.parts, {}, &PortPart::sqnrDb)->name,
        output.parts.size());
  return text;
}

static std::string describePlain(const Remedies &remedies, int64_t cycles) {
  std::string text = formatv("{0:f1} dB", remedies.plainSqnrDb);
  if (remedies.plainCycles > 0)
    text += formatv(" in {0:N} cycles; the remedies take {1:f2} times as many",
                    remedies.plainCycles,
                    double(cycles) / double(remedies.plainCycles));
  return text;
}

std::string Verification::describe() const {
  if (!isVerified())
    return "not verified: " + obstacle;
  std::string text =
      "the command stream equals the TOSA graph, in simulation, on " +
      count(inputCount, "input");
  if (!repairs.empty())
    text += ", after a repair at " + llvm::join(repairs, " and ");
  return text;
}

SummaryLines Manifest::getSummaryLines() const {
  SummaryLines lines;
  auto addLine = [&](StringRef label, const std::string &value) {
    lines.emplace_back(label, value);
  };
  if (!board.empty())
    addLine("Board", board);
  addLine("Target", systemConfig.empty() ? target
                                         : formatv("{0} ({1}, {2})", target,
                                                   systemConfig, memoryMode));
  addLine("Placement", describePlacement(*this));
  for (auto [label, ports] :
       {std::pair{"Input", &inputs}, {"Output", &outputs}, {"State", &state}})
    for (const Port &port : *ports)
      addLine(label, describePort(port));

  NpuRegion total = sumRegions();
  if (const NpuCost &cost = total.cost; cost.clockHz > 0) {
    addLine(
        "Inference",
        formatv("{0:N} cycles, {1:f3} ms at {2:f0} MHz (Vela's estimate{3})",
                cost.cycles, 1e3 * cost.cycles / cost.clockHz,
                cost.clockHz / 1e6, isSplit() ? ", without the CPU" : ""));
    addMemoryLines(*this, lines);
  }
  if (total.runtimeProducts > 0)
    addLine("Products", formatv("{0} with run-time weights, which no hardware "
                                "has confirmed",
                                total.runtimeProducts));
  if (pte)
    addLine("ExecuTorch", describePte(*pte));

  if (remedies) {
    addLine("Remedies", llvm::join(remedies->steps, ", "));
    addLine("Without", describePlain(*remedies, total.cost.cycles));
  }
  std::string samples = count(
      sqnrSamples, isSqnrHeldOut ? "held-out sample" : "calibration sample");
  for (const Port &port : outputs) {
    if (port.equalShare)
      addLine("Equal", formatv("{0}: {1:p1} of float's values, on {2}",
                               port.name, *port.equalShare, samples));
    else if (port.sqnrDb)
      addLine("SQNR", formatv("{0}: {1}, on {2}", port.name, describeSqnr(port),
                              samples));
    if (port.top1Agreement)
      addLine("Top-1", formatv("{0}: {1:p1} agree with float, on the same",
                               port.name, *port.top1Agreement));
  }
  if (verification)
    addLine("Verified", verification->describe());
  return lines;
}

const CpuOp *Manifest::findCauseOfSplit() const {
  for (const CpuOp &op : cpuOps)
    if (op.reason != kTooSlightReason && op.reason != kTailReason)
      return &op;
  return cpuOps.empty() ? nullptr : &cpuOps.front();
}

std::string Manifest::summarize() const {
  std::string text;
  for (const auto &[label, value] : getSummaryLines())
    text += formatv("{0,-11}{1}\n", label, value);
  return text;
}

} // namespace mlir::armedge
