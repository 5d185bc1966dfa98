#include "armedge/Artifact/Manifest.h"

#include "armedge/Support/Json.h"
#include "armedge/Support/Version.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"

#include <charconv>
#include <cmath>

namespace mlir::armedge {

namespace json = llvm::json;

static constexpr int64_t kFormat = 1;

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

static void writeRaw(json::OStream &out, StringRef key, StringRef text) {
  out.attributeBegin(key);
  out.rawValue(text);
  out.attributeEnd();
}

/// In the fewest digits that read back as the same number.
static void writeReal(json::OStream &out, StringRef key, double value) {
  char digits[32];
  std::string text(digits, std::to_chars(digits, std::end(digits), value).ptr);
  writeRaw(out, key,
           text.find_first_of(".e") == std::string::npos ? text + ".0" : text);
}

static void write(json::OStream &out, const Port &port) {
  out.attribute("name", port.name);
  writeRaw(out, "shape", formatShape(port.shape));
  writeRaw(out, "permutation", formatShape(port.permutation));
  out.attribute("dtype", getDTypeName(port.dtype));
  writeReal(out, "scale", port.scale);
  out.attribute("zero_point", port.zeroPoint);
  if (port.sqnrDb)
    writeReal(out, "sqnr_db", *port.sqnrDb);
  if (!port.initialFile.empty())
    out.attribute("initial", port.initialFile);
}

static void write(json::OStream &out, const NpuRegion &region) {
  out.attribute("tosa", region.tosaFile);
  if (region.binaryFile.empty())
    return;
  out.attribute("binary", region.binaryFile);
  out.attribute("cycles", region.cost.cycles);
  out.attribute("clock_hz", region.cost.clockHz);
  out.attribute("macs", region.cost.macs);
  out.attribute("sram_bytes", region.cost.sramBytes);
  out.attribute("constant_bytes", region.cost.constantBytes);
  out.attribute("scratch_bytes", region.scratchBytes);
  out.attribute("fast_scratch_bytes", region.fastScratchBytes);
  out.attribute("binary_bytes", region.binaryBytes);
  if (!region.velaFlags.empty())
    out.attribute("vela_flags", region.velaFlags);
}

static void write(json::OStream &out, const CpuOp &op) {
  out.attribute("op", op.op);
  out.attribute("layer", op.layer);
  out.attribute("reason", op.reason);
}

static void write(json::OStream &out, const Verification &verification) {
  out.attribute("verified", verification.isVerified());
  out.attribute("inputs", verification.inputCount);
  out.attribute("repairs", verification.repairs);
  if (!verification.isVerified())
    out.attribute("reason", verification.obstacle);
}

static void write(json::OStream &out, const LayerProfile &layer) {
  out.attribute("name", layer.name);
  out.attribute("node", layer.node);
  out.attribute("op", layer.op);
  out.attribute("precision", layer.precision);
  if (!layer.cpuReason.empty())
    out.attribute("cpu_reason", layer.cpuReason);
  out.attribute("cycles", layer.cycles);
  out.attribute("macs", layer.macs);
  out.attribute("sram_bytes", layer.sramBytes);
  out.attribute("weight_bytes", layer.weightBytes);
  if (layer.sqnrDb)
    writeReal(out, "sqnr_db", *layer.sqnrDb);
}

static void write(json::OStream &out, const NpuStep &step) {
  out.attribute("layer_index", step.layer);
  out.attribute("cycles", step.cycles);
  out.attribute("sram_bytes", step.sramBytes);
}

template <typename Item>
static void writeAll(json::OStream &out, StringRef key,
                     const std::vector<Item> &items) {
  out.attributeArray(key, [&] {
    for (const Item &item : items)
      out.object([&] { write(out, item); });
  });
}

std::string Manifest::toJson() const {
  std::string text;
  llvm::raw_string_ostream stream(text);
  json::OStream out(stream, /*IndentSize=*/2);
  out.object([&] {
    out.attribute("format", kFormat);
    out.attribute("armedge", getArmEdgeVersion());
    out.attribute("target", target);
    if (!systemConfig.empty()) {
      out.attribute("system_config", systemConfig);
      out.attribute("memory_mode", memoryMode);
    }
    if (!velaConfig.empty())
      out.attribute("vela_config", velaConfig);
    if (sramBudget)
      out.attribute("sram_budget", sramBudget);
    if (flashBudget)
      out.attribute("flash_budget", flashBudget);
    writeAll(out, "inputs", inputs);
    writeAll(out, "outputs", outputs);
    if (!state.empty())
      writeAll(out, "state", state);
    writeAll(out, "regions", regions);
    writeAll(out, "cpu_ops", cpuOps);
    if (verification)
      out.attributeObject("verification", [&] { write(out, *verification); });
    if (sqnrSamples)
      out.attribute("sqnr_samples", sqnrSamples);
    if (!layers.empty()) {
      writeAll(out, "layers", layers);
      writeAll(out, "timeline", timeline);
    }
    if (pte)
      out.attributeObject("pte", [&] {
        out.attribute("kernels", pte->kernels);
        out.attribute("planned_bytes", pte->plannedBytes);
      });
    out.attribute("files", files);
    out.attributeObject("crc32", [&] {
      for (const auto &[name, checksum] : checksums)
        out.attribute(name, checksum);
    });
  });
  return text + "\n";
}

//===----------------------------------------------------------------------===//
// Reading. llvm::json finds these by argument-dependent lookup.
//===----------------------------------------------------------------------===//

static bool fromJSON(const json::Value &value, DType &dtype, json::Path path) {
  std::optional<DType> parsed =
      parseDTypeName(value.getAsString().value_or(""));
  if (!parsed)
    path.report("expected a dtype");
  dtype = parsed.value_or(dtype);
  return parsed.has_value();
}

static bool fromJSON(const json::Value &value, Port &port, json::Path path) {
  json::ObjectMapper object(value, path);
  if (!object || !object.map("shape", port.shape) ||
      !object.map("permutation", port.permutation))
    return false;
  if (llvm::any_of(port.shape, [](int64_t size) { return size < 0; }) ||
      port.permutation.size() != port.shape.size() ||
      !isPermutationVector(port.permutation)) {
    path.report("expected a shape, and a permutation of its dimensions");
    return false;
  }
  return object.map("name", port.name) && object.map("dtype", port.dtype) &&
         object.map("scale", port.scale) &&
         object.map("zero_point", port.zeroPoint) &&
         object.map("sqnr_db", port.sqnrDb) &&
         object.mapOptional("initial", port.initialFile);
}

static bool fromJSON(const json::Value &value, NpuRegion &region,
                     json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("tosa", region.tosaFile) &&
         object.mapOptional("binary", region.binaryFile) &&
         object.mapOptional("cycles", region.cost.cycles) &&
         object.mapOptional("clock_hz", region.cost.clockHz) &&
         object.mapOptional("macs", region.cost.macs) &&
         object.mapOptional("sram_bytes", region.cost.sramBytes) &&
         object.mapOptional("constant_bytes", region.cost.constantBytes) &&
         object.mapOptional("scratch_bytes", region.scratchBytes) &&
         object.mapOptional("fast_scratch_bytes", region.fastScratchBytes) &&
         object.mapOptional("binary_bytes", region.binaryBytes) &&
         object.mapOptional("vela_flags", region.velaFlags);
}

static bool fromJSON(const json::Value &value, PteNeeds &needs,
                     json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("kernels", needs.kernels) &&
         object.map("planned_bytes", needs.plannedBytes);
}

static bool fromJSON(const json::Value &value, Verification &verification,
                     json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("inputs", verification.inputCount) &&
         object.map("repairs", verification.repairs) &&
         object.mapOptional("reason", verification.obstacle);
}

static bool fromJSON(const json::Value &value, CpuOp &op, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("op", op.op) && object.map("layer", op.layer) &&
         object.map("reason", op.reason);
}

static bool fromJSON(const json::Value &value, LayerProfile &layer,
                     json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("name", layer.name) &&
         object.map("node", layer.node) && object.map("op", layer.op) &&
         object.map("precision", layer.precision) &&
         object.mapOptional("cpu_reason", layer.cpuReason) &&
         object.map("cycles", layer.cycles) && object.map("macs", layer.macs) &&
         object.map("sram_bytes", layer.sramBytes) &&
         object.map("weight_bytes", layer.weightBytes) &&
         object.map("sqnr_db", layer.sqnrDb);
}

static bool fromJSON(const json::Value &value, NpuStep &step, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("layer_index", step.layer) &&
         object.map("cycles", step.cycles) &&
         object.map("sram_bytes", step.sramBytes);
}

static bool fromJSON(const json::Value &value, Manifest &manifest,
                     json::Path path) {
  json::ObjectMapper object(value, path);
  int64_t format = 0;
  if (!object || !object.map("format", format))
    return false;
  if (format != kFormat) {
    path.field("format").report("a format that this version cannot read");
    return false;
  }
  return object.map("target", manifest.target) &&
         object.mapOptional("system_config", manifest.systemConfig) &&
         object.mapOptional("memory_mode", manifest.memoryMode) &&
         object.mapOptional("vela_config", manifest.velaConfig) &&
         object.mapOptional("sram_budget", manifest.sramBudget) &&
         object.mapOptional("flash_budget", manifest.flashBudget) &&
         object.mapOptional("layers", manifest.layers) &&
         object.mapOptional("timeline", manifest.timeline) &&
         object.map("pte", manifest.pte) &&
         object.map("verification", manifest.verification) &&
         object.map("inputs", manifest.inputs) &&
         object.map("outputs", manifest.outputs) &&
         object.mapOptional("state", manifest.state) &&
         object.map("regions", manifest.regions) &&
         object.map("cpu_ops", manifest.cpuOps) &&
         object.mapOptional("sqnr_samples", manifest.sqnrSamples) &&
         object.map("files", manifest.files) &&
         object.mapOptional("crc32", manifest.checksums);
}

/// No figure is so large that sums of them overflow.
static bool hasSoundNumbers(const json::Value &value, json::Path path) {
  if (const json::Object *object = value.getAsObject())
    return llvm::all_of(*object, [&](const auto &member) {
      bool isReal = member.first == "scale" &&
                    std::isfinite(member.second.getAsNumber().value_or(0));
      return isReal || hasSoundNumbers(member.second, path.field(member.first));
    });
  if (const json::Array *array = value.getAsArray())
    return llvm::all_of(llvm::seq<unsigned>(array->size()), [&](unsigned i) {
      return hasSoundNumbers((*array)[i], path.index(i));
    });
  if (std::abs(value.getAsNumber().value_or(0)) < 0x1p44)
    return true;
  path.report("expected a number of a sensible size");
  return false;
}

Expected<Manifest> Manifest::parse(StringRef text) {
  Expected<json::Value> value = parseJson(text);
  if (!value)
    return value.takeError();
  Manifest manifest;
  json::Path::Root root("model");
  if (!fromJSON(*value, manifest, root) || !hasSoundNumbers(*value, root))
    return root.getError();
  return manifest;
}

Error Manifest::checkFile(const std::string &name, StringRef bytes) const {
  auto checksum = checksums.find(name);
  if (checksum == checksums.end() ||
      checksum->second == llvm::crc32(llvm::arrayRefFromStringRef(bytes)))
    return Error::success();
  return makeError("it is damaged, or was changed: its checksum is not that in "
                   "model.json; compile the model again");
}

} // namespace mlir::armedge
