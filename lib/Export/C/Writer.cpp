#include "C/FirstTemplates.h"
#include "C/Inference.h"
#include "C/StatePlan.h"
#include "C/Syntax.h"
#include "C/Templates.h"
#include "Formats.h"
#include "armedge/Support/Version.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Format.h"

namespace mlir::armedge {

using llvm::formatv;

static std::string defineCommands(const NpuProgram &program, size_t region) {
  return defineWords("static const uint32_t commands" + getRegionSuffix(region),
                     program.commands);
}

static std::string defineWeights(const NpuProgram &program, size_t region) {
  return defineWords("static const uint32_t weights" + getRegionSuffix(region),
                     program.weights);
}

bool holdsProgram(StringRef source, const NpuProgram &program, size_t region) {
  auto holds = [&](StringRef definition) {
    return source.substr(source.find(definition.split('[').first))
        .starts_with(definition);
  };
  return holds(defineCommands(program, region)) &&
         holds(defineWeights(program, region));
}

namespace {
/// A tensor in the arena.
struct CTensor {
  std::string getAddress() const {
    return formatv("{0} + {1}_OFFSET", arena, macro);
  }
  std::string load(const Twine &from) const {
    return formatv("  memcpy({0}, {1}, {2}_SIZE);\n", getAddress(), from,
                   macro);
  }
  std::string store(const Twine &to) const {
    return formatv("  memcpy({0}, {1}, {2}_SIZE);\n", to, getAddress(), macro);
  }

  /// These are such as "input_image", "MODEL_INPUT_IMAGE" and "model_arena".
  std::string name, macro, arena;
};

class CWriter {
public:
  CWriter(const Deployment &deployment, const CInference &inference,
          const std::string &name, CEdition edition)
      : manifest(deployment.manifest), regions(deployment.programs),
        inference(inference), program(inference.layout), name(name),
        isFirstEdition(edition == CEdition::First) {}

  CFiles write(const DeviceInference &known);

private:
  std::string claimName(StringRef role, StringRef wanted);
  CTensor declare(StringRef role, const Port &port, const NpuTensor &place);
  void addArgument(size_t index, const HostTensor &known);
  void addResult(size_t index, const HostTensor &known);
  void addState(const DeviceInference &known);
  void addFirstEditionState(const DeviceInference &known);
  void addMemoryMode();
  void addInference();
  void addToBanner(StringRef label, const Twine &value);
  std::string fill(StringRef text) const;

  const Manifest &manifest;
  ArrayRef<NpuProgram> regions;
  const CInference &inference;
  const NpuProgram &program;
  const std::string &name;
  bool isFirstEdition;
  llvm::StringMap<std::string> parts;
  llvm::StringSet<> takenNames;
  std::vector<std::string> parameters;
  std::vector<CTensor> states, nextStates;
};
} // namespace

/// Nothing else of the user's names reaches the files, not even a comment.
std::string CWriter::claimName(StringRef role, StringRef wanted) {
  constexpr size_t kLongest = 48;
  std::string stem = role.str() + "_";
  for (char c : wanted.take_front(kLongest))
    if (llvm::isAlnum(c))
      stem += llvm::toLower(c);
    else if (stem.back() != '_')
      stem += '_';
  stem = StringRef(stem).rtrim('_').str();
  std::string identifier = stem;
  for (int number = 2; !takenNames.insert(identifier).second; ++number)
    identifier = formatv("{0}_{1}", stem, number);
  return identifier;
}

void CWriter::addToBanner(StringRef label, const Twine &value) {
  parts["banner"] += formatv(" *   {0,-14}{1}\n", label, value.str());
}

CTensor CWriter::declare(StringRef role, const Port &port,
                         const NpuTensor &place) {
  CTensor tensor{claimName(role, port.name)};
  tensor.macro = StringRef(name + "_" + tensor.name).upper();
  tensor.arena = name + "_arena";
  llvm::raw_string_ostream out(parts["macros"]);
  auto define = [&](StringRef suffix) -> raw_ostream & {
    return out << "#define " << tensor.macro << suffix << " ";
  };
  define("_OFFSET") << place.offset << "u\n";
  define("_SIZE") << place.getByteSize() << "u\n";
  define("_COUNT") << countElements(port.shape) << "u\n";
  define("_RANK") << port.shape.size() << "u\n";
  if (!port.shape.empty()) {
    llvm::interleaveComma(port.shape, define("_SHAPE") << "{");
    out << "}\n";
  }
  if (port.features) {
    FeatureScales features = port.features->permuted(port.permutation);
    out << "/* Element i has feature i / FEATURE_STRIDE % FEATURES. Its code "
           "is\n"
           " * ZERO_POINTS[feature] + llrintf(x * (1.0f / SCALES[feature])), "
           "saturated.\n * The zero points need int64_t. */\n";
    define("_FEATURES") << features.scales.size() << "u\n";
    define("_FEATURE_STRIDE") << features.getStride(port.shape) << "u\n";
    llvm::interleaveComma(
        features.scales, define("_SCALES") << "{",
        [&](double scale) { out << llvm::format("%.8ef", float(scale)); });
    out << "}\n";
    llvm::interleaveComma(features.zeroPoints, define("_ZERO_POINTS") << "{");
    out << "}\n\n";
    // Code that was written for one scale must not compile.
    return tensor;
  }
  if (!port.knowsScale) {
    out << "/* The model's file has no scale for it. --io-type can state one. "
           "*/\n\n";
    return tensor;
  }
  define("_SCALE") << llvm::format("%.8ef\n", float(port.scale));
  define("_ZERO_POINT") << "(" << port.zeroPoint << ")\n\n";
  return tensor;
}

static std::string describe(const CTensor &tensor, const Port &port) {
  return formatv("{0}: {1} {2}", tensor.name, getDTypeName(port.dtype),
                 formatShape(port.shape));
}

void CWriter::addArgument(size_t index, const HostTensor &known) {
  const NpuTensor &place = program.inputs[index];
  if (index < manifest.inputs.size()) {
    const Port &port = manifest.inputs[index];
    CTensor input = declare("input", port, place);
    addToBanner("Input", describe(input, port));
    parameters.push_back(
        formatv("const {0} *{1}", getCType(port.dtype), input.name));
    parts["load_inputs"] += input.load(input.name);
    parts["vectors"] +=
        defineWords("static const uint32_t known_" + input.name, known);
    parts["load_test"] += input.load("known_" + input.name);
    return;
  }
  const Port &port = manifest.state[index - manifest.inputs.size()];
  const CTensor &state = states.emplace_back(declare("state", port, place));
  addToBanner("State", describe(state, port));
}

void CWriter::addResult(size_t index, const HostTensor &known) {
  const NpuTensor &place = program.outputs[index];
  CTensor result;
  if (index < manifest.outputs.size()) {
    const Port &port = manifest.outputs[index];
    result = declare("output", port, place);
    addToBanner("Output", describe(result, port));
    parameters.push_back(
        formatv("{0} *{1}", getCType(port.dtype), result.name));
    parts["store_outputs"] += result.store(result.name);
  } else {
    result = declare("next_state", manifest.state[nextStates.size()], place);
    nextStates.push_back(result);
    if (!isFirstEdition)
      return;
  }
  parts["vectors"] +=
      defineWords("static const uint32_t known_" + result.name, known);
  parts["compare_test"] += formatv(
      "  status += count_differences({0}_OFFSET, known_{1}, {0}_SIZE);\n",
      result.macro, result.name);
}

/// As `kHashFunction` computes it.
static uint32_t hashForC(const HostTensor &tensor) {
  uint32_t hash = 2166136261U;
  for (char byte : tensor.bytes())
    hash = (hash ^ uint8_t(byte)) * 16777619U;
  return hash;
}

/// The first value is written ahead of an inference, so no variable needs one,
/// and the arena's section need not be zeroed.
void CWriter::addState(const DeviceInference &known) {
  using enum StatePlan::Home;
  if (states.empty())
    return;
  StatePlan plan(program, states.size());
  auto move = [](const CTensor &to, const CTensor &from) -> std::string {
    return formatv("  memmove({0}, {1}, {2}_SIZE);\n", to.getAddress(),
                   from.getAddress(), to.macro);
  };
  std::string start, resume;
  for (auto [state, next, home, first, answer] :
       llvm::zip_equal(states, nextStates, plan.homes,
                       ArrayRef(known.inputs).take_back(states.size()),
                       ArrayRef(known.outputs).take_back(states.size()))) {
    if (std::optional<uint8_t> byte = findRepeatedByte(first)) {
      start += formatv("    memset({0}, {1}, {2}_SIZE);\n", state.getAddress(),
                       int(*byte), state.macro);
    } else {
      parts["state"] +=
          defineWords("static const uint32_t first_" + state.name, first);
      start += "  " + state.load("first_" + state.name);
    }
    if (home == Copy) {
      parts["state"] +=
          formatv("static uint32_t {0}[{1}];\n\n", state.name,
                  llvm::divideCeil(first.bytes().size(), kWordBytes));
      parts["store_state"] += next.store(state.name);
    } else if (home == Argument) {
      parts["store_state"] += move(state, next);
    }
    // A table would be as large as the state, and is often nearly all zeros.
    parts["compare_test"] +=
        formatv("  status += hash({0}_OFFSET, {0}_SIZE) != {1:x8}u;\n",
                (home == Argument ? state : next).macro, hashForC(answer));
  }
  for (size_t index : plan.loadOrder)
    resume += "  " + (plan.homes[index] == Copy
                          ? states[index].load(states[index].name)
                          : move(states[index], nextStates[index]));
  parts["state"] += "static bool has_state;\n\n";
  parts["load_state"] = "  if (!has_state) {\n" + start +
                        (resume.empty() ? "" : "  } else {\n" + resume) +
                        "  }\n  has_state = false;\n";
  parts["store_state"] += "  has_state = true;\n";
  parts["reset_state"] = "  has_state = false;\n";
  parts["vectors"] += fill(kHashFunction);
}

void CWriter::addFirstEditionState(const DeviceInference &known) {
  for (auto [state, next, first] :
       llvm::zip_equal(states, nextStates,
                       ArrayRef(known.inputs).take_back(states.size()))) {
    parts["state"] +=
        defineWords("static const uint32_t first_" + state.name, first) +
        defineWords("static uint32_t " + state.name, first);
    parts["load_state"] += state.load(state.name);
    parts["store_state"] += next.store(state.name);
    parts["reset_state"] +=
        formatv("  memcpy({0}, first_{0}, sizeof {0});\n", state.name);
  }
}

void CWriter::addMemoryMode() {
  // A board's file may call it anything.
  std::string mode = manifest.memoryMode;
  std::ranges::replace_if(mode, [](char c) { return !llvm::isAlnum(c); }, '_');
  addToBanner("Memory mode", mode);
  parts["memory_mode"] = mode;
  parts["weights_in_sram"] = manifest.keepsWeightsInSram ? "1" : "0";
  parts["arena_in_sram"] = manifest.sumRegions().hasScratchInDram() ? "0" : "1";
}

void CWriter::addInference() {
  for (auto [index, region] : llvm::enumerate(regions)) {
    parts["commands"] = defineCommands(region, index);
    parts["weights"] = defineWeights(region, index);
    parts["regions"] += fill(kRegionTemplate);
  }
  parts["steps"] = inference.steps;
  parts["definitions"] = inference.definitions;
  if (!inference.definitions.empty())
    parts["cpu"] = fill(kCpuTemplate);
}

std::string CWriter::fill(StringRef text) const {
  std::string result;
  while (!text.empty()) {
    auto [literal, rest] = text.split('@');
    auto [key, next] = rest.split('@');
    result += literal;
    result += parts.lookup(key);
    text = next;
  }
  return result;
}

CFiles CWriter::write(const DeviceInference &known) {
  int64_t arenaSize = llvm::alignTo(program.scratchSize, kCacheLine);
  int64_t fastSize = llvm::alignTo(program.fastScratchSize, kCacheLine);
  parts["name"] = name;
  parts["NAME"] = StringRef(name).upper();
  parts["arena_size"] = std::to_string(arenaSize);
  parts["fast_size"] = std::to_string(fastSize);
  addInference();
  int64_t commandBytes = 0, weightBytes = 0;
  for (const NpuProgram &region : regions) {
    commandBytes += int64_t(region.commands.size());
    weightBytes += int64_t(region.weights.size());
  }

  parts["banner"] =
      formatv("{0} {1}. Do not edit.\n *\n", kCBanner, getArmEdgeVersion());
  addToBanner("Target", manifest.target);
  if (!isFirstEdition)
    addMemoryMode();
  for (auto [label, bytes] :
       {std::pair<StringRef, int64_t>{"Commands", commandBytes},
        {"Weights", weightBytes},
        {"Arena", arenaSize},
        {"Fast scratch", fastSize}})
    addToBanner(label, formatv("{0:N} bytes", bytes));
  for (auto [index, tensor] : llvm::enumerate(known.inputs))
    addArgument(index, tensor);
  for (auto [index, tensor] : llvm::enumerate(known.outputs))
    addResult(index, tensor);
  parts["banner"] += " */\n";
  parts["parameters"] =
      parameters.empty() ? "void" : llvm::join(parameters, ", ");
  if (isFirstEdition) {
    addFirstEditionState(known);
    return {fill(kFirstHeaderTemplate), fill(kFirstSourceTemplate)};
  }
  addState(known);
  return {fill(kHeaderTemplate), fill(kSourceTemplate)};
}

Expected<CFiles> writeC(const Deployment &deployment, const std::string &name,
                        CEdition edition) {
  Expected<CInference> inference = CInference::of(deployment);
  if (!inference)
    return inference.takeError();
  Expected<DeviceInference> known = deployment.model.recordInference();
  if (!known)
    return makeError("cannot compute the answer of the C code's self-test: {0}",
                     toString(known.takeError()));
  return CWriter(deployment, *inference, name, edition).write(*known);
}

} // namespace mlir::armedge
