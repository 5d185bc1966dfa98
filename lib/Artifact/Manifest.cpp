#include "armedge/Artifact/Manifest.h"

#include "armedge/Support/Json.h"
#include "armedge/Support/Ownership.h"
#include "armedge/Support/Version.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <charconv>
#include <cmath>

namespace mlir::armedge {

namespace json = llvm::json;

static constexpr int64_t kFormat = 1;

namespace {
/// Writes or reads the members of one JSON object, so that each `mapFields`
/// below serves both ways.
class Fields {
public:
  explicit Fields(json::OStream &out) : out(&out) {}
  Fields(const json::Value &value, json::Path path)
      : in(std::in_place, value, path), isSound(*in) {}

  template <typename T>
  void required(StringLiteral key, T &value) {
    output(key, value);
    isSound = isSound && (!in || in->map(key, value));
  }

  /// A file may lack this member.
  template <typename T>
  void optional(StringLiteral key, T &value, bool isWritten) {
    if (isWritten)
      output(key, value);
    isSound = isSound && (!in || in->mapOptional(key, value));
  }

  /// This member is for other readers of the file.
  template <typename T>
  void output(StringRef key, const T &value) {
    if (!out)
      return;
    out->attributeBegin(key);
    write(value);
    out->attributeEnd();
  }

  bool succeeded() const { return isSound; }

  template <typename T>
  void write(const T &value) {
    if constexpr (std::is_constructible_v<json::Value, T>)
      out->value(value);
    else // Writing leaves the fields as they are.
      out->object([&] { mapFields(*this, const_cast<T &>(value)); });
  }

private:
  /// A real has the fewest digits that read back as the same number.
  void write(double value) {
    char digits[32];
    std::string text(digits,
                     std::to_chars(digits, std::end(digits), value).ptr);
    out->rawValue(text.find_first_of(".e") == std::string::npos ? text + ".0"
                                                                : text);
  }
  void write(DType dtype) { out->value(getDTypeName(dtype)); }
  void write(const std::vector<int64_t> &numbers) {
    out->rawValue(
        llvm::formatv("[{0}]", llvm::make_range(numbers.begin(), numbers.end()))
            .str());
  }
  void write(const std::map<std::string, int64_t> &members) {
    out->object([&] {
      for (const auto &[key, value] : members)
        output(key, value);
    });
  }
  template <typename T>
  void write(const std::optional<T> &value) {
    write(*value);
  }
  template <typename T>
  void write(const std::vector<T> &items) {
    out->array([&] {
      for (const T &item : items)
        write(item);
    });
  }

  json::OStream *out = nullptr;
  std::optional<json::ObjectMapper> in;
  bool isSound = true;
};
} // namespace

static void mapFields(Fields &fields, PortPart &part) {
  fields.required("name", part.name);
  fields.required("sqnr_db", part.sqnrDb);
}

static void mapFields(Fields &fields, PixelScaling &scaling) {
  fields.required("axis", scaling.axis);
  fields.required("mean", scaling.means);
  fields.required("std", scaling.stds);
}

static void mapFields(Fields &fields, Port &port) {
  fields.required("name", port.name);
  fields.required("shape", port.shape);
  fields.required("permutation", port.permutation);
  fields.required("dtype", port.dtype);
  if (port.features) {
    fields.required("scale", port.features->scales);
    fields.required("zero_point", port.features->zeroPoints);
    fields.required("quantized_axis", port.features->axis);
  } else if (port.knowsScale) {
    fields.required("scale", port.scale);
    fields.required("zero_point", port.zeroPoint);
  }
  fields.optional("normalization", port.normalization,
                  port.normalization.has_value());
  fields.optional("sqnr_db", port.sqnrDb, port.sqnrDb.has_value());
  fields.optional("parts", port.parts, !port.parts.empty());
  fields.optional("top1_agreement", port.top1Agreement,
                  port.top1Agreement.has_value());
  fields.optional("equal_share", port.equalShare, port.equalShare.has_value());
  fields.optional("initial", port.initialFile, !port.initialFile.empty());
}

static void mapFields(Fields &fields, NpuRegion &region) {
  bool hasBinary = !region.binaryFile.empty();
  fields.required("tosa", region.tosaFile);
  fields.optional("binary", region.binaryFile, hasBinary);
  fields.optional("cycles", region.cost.cycles, hasBinary);
  fields.optional("clock_hz", region.cost.clockHz, hasBinary);
  fields.optional("macs", region.cost.macs, hasBinary);
  fields.optional("sram_bytes", region.cost.sramBytes, hasBinary);
  fields.optional("constant_bytes", region.cost.constantBytes, hasBinary);
  fields.optional("scratch_bytes", region.scratchBytes, hasBinary);
  fields.optional("fast_scratch_bytes", region.fastScratchBytes, hasBinary);
  fields.optional("binary_bytes", region.binaryBytes, hasBinary);
  fields.optional("vela_flags", region.velaFlags, !region.velaFlags.empty());
  fields.optional("runtime_weight_products", region.runtimeProducts,
                  region.runtimeProducts > 0);
}

static void mapFields(Fields &fields, CpuOp &op) {
  fields.required("op", op.op);
  fields.required("layer", op.layer);
  fields.required("reason", op.reason);
}

static void mapFields(Fields &fields, Verification &verification) {
  fields.output("verified", verification.isVerified());
  fields.required("inputs", verification.inputCount);
  fields.required("repairs", verification.repairs);
  fields.optional("reason", verification.obstacle, !verification.isVerified());
}

static void mapFields(Fields &fields, LayerProfile &layer) {
  fields.required("name", layer.name);
  fields.required("node", layer.node);
  fields.required("op", layer.op);
  fields.required("precision", layer.precision);
  fields.optional("cpu_reason", layer.cpuReason, !layer.cpuReason.empty());
  fields.required("cycles", layer.cycles);
  fields.required("macs", layer.macs);
  fields.required("sram_bytes", layer.sramBytes);
  fields.required("weight_bytes", layer.weightBytes);
  fields.optional("sqnr_db", layer.sqnrDb, layer.sqnrDb.has_value());
}

static void mapFields(Fields &fields, NpuStep &step) {
  fields.required("layer_index", step.layer);
  fields.required("cycles", step.cycles);
  fields.required("sram_bytes", step.sramBytes);
}

static void mapFields(Fields &fields, PteNeeds &needs) {
  fields.required("kernels", needs.kernels);
  fields.required("planned_bytes", needs.plannedBytes);
  fields.optional("min_executorch", needs.release, !needs.release.empty());
}

static void mapFields(Fields &fields, MemoryUse &use) {
  fields.required("form", use.form);
  fields.required("sram_bytes", use.sramBytes);
  fields.required("dram_bytes", use.dramBytes);
  fields.required("flash_bytes", use.flashBytes);
  fields.required("sram_weight_bytes", use.sramWeightBytes);
  fields.required("arena_bytes", use.arenaBytes);
}

static void mapFields(Fields &fields, Remedies &remedies) {
  fields.required("steps", remedies.steps);
  fields.required("plain_sqnr_db", remedies.plainSqnrDb);
  fields.optional("plain_cycles", remedies.plainCycles,
                  remedies.plainCycles != 0);
}

static void mapFields(Fields &fields, Manifest &model) {
  bool hasNpu = !model.systemConfig.empty(), hasLayers = !model.layers.empty();
  fields.output("format", kFormat);
  fields.output("armedge", getArmEdgeVersion());
  fields.required("target", model.target);
  fields.optional("board", model.board, !model.board.empty());
  fields.optional("system_config", model.systemConfig, hasNpu);
  fields.optional("memory_mode", model.memoryMode, hasNpu);
  fields.optional("vela_config", model.velaConfig, !model.velaConfig.empty());
  fields.optional("weights_in_sram", model.keepsWeightsInSram,
                  model.keepsWeightsInSram);
  fields.optional("sram_budget", model.sramBudget, model.sramBudget != 0);
  fields.optional("flash_budget", model.flashBudget, model.flashBudget != 0);
  fields.required("inputs", model.inputs);
  fields.required("outputs", model.outputs);
  fields.optional("state", model.state, !model.state.empty());
  fields.required("regions", model.regions);
  fields.required("cpu_ops", model.cpuOps);
  fields.optional("verification", model.verification,
                  model.verification.has_value());
  fields.optional("sqnr_samples", model.sqnrSamples, model.sqnrSamples != 0);
  fields.optional("sqnr_held_out", model.isSqnrHeldOut, model.isSqnrHeldOut);
  fields.optional("remedies", model.remedies, model.remedies.has_value());
  fields.optional("layers", model.layers, hasLayers);
  fields.optional("timeline", model.timeline, hasLayers);
  fields.optional("pte", model.pte, model.pte.has_value());
  fields.optional("forms", model.forms, !model.forms.empty());
  fields.required("files", model.files);
  fields.optional("crc32", model.checksums, /*isWritten=*/true);
}

std::string Manifest::toJson() const {
  std::string text;
  llvm::raw_string_ostream stream(text);
  json::OStream out(stream, /*IndentSize=*/2);
  Fields(out).write(*this);
  return text + "\n";
}

// llvm::json finds these by argument-dependent lookup.

template <typename T>
  requires requires(Fields &fields, T &item) { mapFields(fields, item); }
static bool fromJSON(const json::Value &value, T &item, json::Path path) {
  Fields fields(value, path);
  mapFields(fields, item);
  return fields.succeeded();
}

static bool fromJSON(const json::Value &value, DType &dtype, json::Path path) {
  std::optional<DType> parsed =
      parseDTypeName(value.getAsString().value_or(""));
  if (!parsed)
    path.report("expected a dtype");
  dtype = parsed.value_or(dtype);
  return parsed.has_value();
}

static bool fromJSON(const json::Value &value, Port &port, json::Path path) {
  if (const json::Object *object = value.getAsObject()) {
    if (object->get("quantized_axis"))
      port.features.emplace();
    port.knowsScale = object->get("scale") || object->get("zero_point");
  }
  if (!fromJSON<Port>(value, port, path))
    return false;
  bool isSound =
      llvm::all_of(port.shape, [](int64_t size) { return size >= 0; }) &&
      port.permutation.size() == port.shape.size() &&
      isPermutationVector(port.permutation);
  if (!isSound)
    path.report("expected a shape, and a permutation of its dimensions");
  if (isSound && port.features &&
      !port.features->permuted(port.permutation).fit(port.shape, port.dtype)) {
    path.report("expected a scale and a zero point for each feature");
    return false;
  }
  if (isSound && port.normalization &&
      !port.normalization->fits(applyPermutation(
          ArrayRef(port.shape), invertPermutationVector(port.permutation)))) {
    path.report("expected a mean and a positive std for each channel");
    return false;
  }
  return isSound;
}

static bool hasKnownFormat(const json::Value &value, json::Path path) {
  json::ObjectMapper object(value, path);
  int64_t format = 0;
  if (object && object.map("format", format) && format != kFormat)
    path.field("format").report("a format that this version cannot read");
  return format == kFormat;
}

/// No figure is so large that sums of them overflow.
static bool hasSoundNumbers(const json::Value &value, json::Path path) {
  if (const json::Object *object = value.getAsObject())
    return llvm::all_of(*object, [&](const auto &member) {
      // A list of scales is checked with its port.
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
  if (!hasKnownFormat(*value, root) || !fromJSON(*value, manifest, root) ||
      !hasSoundNumbers(*value, root))
    return root.getError();
  return manifest;
}

bool Manifest::matchesChecksum(const std::string &name, StringRef bytes) const {
  auto checksum = checksums.find(name);
  return checksum == checksums.end() || checksum->second == getChecksum(bytes);
}

} // namespace mlir::armedge
