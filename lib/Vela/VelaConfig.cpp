#include "VelaConfig.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace mlir::armedge {

using Keys = std::vector<IniFile::Key>;

static constexpr StringRef kMemories[] = {"Sram", "Dram", "OnChipFlash",
                                          "OffChipFlash"},
                           kPorts[] = {"Axi0", "Axi1"},
                           kFamilies[] = {"U55", "U65", "U85"};

static std::vector<std::string> listSystemKeys() {
  std::vector<std::string> keys = {"core_clock", "axi0_port", "axi1_port"};
  for (StringRef memory : kMemories)
    for (StringRef property :
         {"clock_scale", "burst_length", "read_latency", "write_latency",
          "max_reads", "max_writes", "ports_used"})
      keys.push_back((memory + "_" + property).str());
  return keys;
}

/// What the value of `key` should be, or nothing if it is sound.
static std::string findFault(const IniFile::Key &key) {
  StringRef name = key.name, value = key.value;
  auto oneOf = [&](ArrayRef<StringRef> choices) {
    return llvm::is_contained(choices, value)
               ? ""
               : "one of " + llvm::join(choices, ", ");
  };
  if (name.ends_with("_port"))
    return oneOf(kMemories);
  if (name.ends_with("_mem_area"))
    return oneOf(kPorts);
  double real = 0;
  bool isPositive = !value.getAsDouble(real) && std::isfinite(real) && real > 0;
  if (name == "core_clock")
    return isPositive && real >= 1e5 && real <= 1e11
               ? ""
               : "a clock in hertz, such as 400e6";
  if (name.ends_with("_clock_scale"))
    return isPositive ? "" : "a number above 0, such as 0.125";
  uint32_t whole = 0;
  if (value.getAsInteger(10, whole) && name != "arena_cache_size")
    return "a whole number";
  if (uint64_t bytes = 0; value.getAsInteger(10, bytes))
    return "a whole number of bytes";
  return whole == 0 && name.ends_with("_burst_length") ? "above 0" : "";
}

/// The keys that Vela reads in the section of `choice`. An empty one becomes
/// the file's only section of its kind, or else `fallback`.
static Expected<Keys> readSection(const IniFile &file, StringRef prefix,
                                  StringRef flag, std::string &choice,
                                  StringRef fallback,
                                  ArrayRef<std::string> known,
                                  Messages &messages) {
  std::vector<std::string> names = file.listSections(prefix);
  if (names.empty())
    return makeError("'{0}' has no section [{1}NAME]; add one, or leave out "
                     "--vela-config",
                     file.path, prefix);
  if (choice.empty() && names.size() > 1 &&
      !llvm::is_contained(names, fallback))
    return makeError(
        "'{0}' has several sections [{1}NAME]; give {2} one of {3}", file.path,
        prefix, flag, llvm::join(names, ", "));
  if (choice.empty())
    choice = names.size() == 1 ? names.front() : fallback.str();
  if (!llvm::is_contained(names, choice))
    return makeError("'{0}' has no section [{1}{2}]; give {3} one of {4}",
                     file.path, prefix, choice, flag, llvm::join(names, ", "));

  Expected<Keys> all = file.getKeys((prefix + choice).str());
  if (!all)
    return all;
  Keys keys;
  for (const IniFile::Key &key : *all) {
    if (!llvm::is_contained(known, key.name))
      messages.warn(llvm::formatv(
          "{0}: Vela ignores the key '{1}'{2}; correct or remove it",
          file.locate(key), key.name, suggestName(key.name, known)));
    else if (std::string wanted = findFault(key); !wanted.empty())
      return makeError("{0}: {1} must be {2}, but is '{3}'", file.locate(key),
                       key.name, wanted, key.value);
    else
      keys.push_back(key);
  }
  return keys;
}

/// Empty if `name` tells none.
static StringRef findFamily(StringRef name) {
  for (StringRef family : kFamilies)
    if (name.contains_insensitive(family))
      return family;
  return "";
}

/// Vela would take the figures of another NPU, and guess at those that they
/// lack. Only the U85 has several ports to one memory.
static Error checkFamily(StringRef config, const Keys *keys,
                         const Target &target) {
  StringRef wanted = findFamily(target.name), found = findFamily(config);
  bool hasPorts = keys && llvm::any_of(*keys, [](const IniFile::Key &key) {
                    return StringRef(key.name).ends_with("_ports_used");
                  });
  if (!found.empty() && found != wanted)
    return makeError("the system config '{0}' is for an Ethos-{1}, but the "
                     "target is {2}; give --system-config one for that NPU",
                     config, found, target.name);
  if (!found.empty() || !keys || hasPorts == (wanted == "U85"))
    return Error::success();
  return makeError("the system config '{0}' is not for {1}, since it {2} "
                   "Sram_ports_used, which only an Ethos-U85 has; give "
                   "--system-config one for that NPU, or {3} such keys",
                   config, target.name, hasPorts ? "sets keys like" : "lacks",
                   hasPorts ? "remove" : "add");
}

Error configureJob(VelaJob &job, const Target &target,
                   const std::optional<IniFile> &file, Messages &messages) {
  job.accelerator = target.name;
  if (!file) {
    if (job.systemConfig.empty())
      job.systemConfig = target.systemConfig;
    if (job.memoryMode.empty())
      job.memoryMode = target.memoryMode;
    job.keepsWeightsInSram = job.memoryMode == "Sram_Only";
    return checkFamily(job.systemConfig, nullptr, target);
  }

  Expected<Keys> system = readSection(
      *file, kSystemConfigPrefix, "--system-config", job.systemConfig,
      target.systemConfig, listSystemKeys(), messages);
  if (!system)
    return system.takeError();
  if (Error error = checkFamily(job.systemConfig, &*system, target))
    return error;
  // The mode must be the firmware's, so no default may stand in for it.
  Expected<Keys> mode = readSection(*file, kMemoryModePrefix, "--memory-mode",
                                    job.memoryMode, /*fallback=*/"",
                                    {"const_mem_area", "arena_mem_area",
                                     "cache_mem_area", "arena_cache_size"},
                                    messages);
  if (!mode)
    return mode.takeError();
  // Vela would take 1 Hz.
  if (!findKey(*system, "core_clock"))
    return makeError("'{0}' gives the system config '{1}' no core_clock; add "
                     "one, such as core_clock=400e6",
                     file->path, job.systemConfig);

  const IniFile::Key *area = findKey(*mode, "const_mem_area");
  const IniFile::Key *port = findKey(
      *system, area && area->value == "Axi1" ? "axi1_port" : "axi0_port");
  job.keepsWeightsInSram = !port || port->value == "Sram";

  // Vela takes the width of the bus from the start of the section's name.
  job.configSection = ("Ethos_" + findFamily(target.name) + "_Board").str();
  job.configFile = file->path;
  job.configText =
      formatSection(kSystemConfigPrefix + job.configSection, *system) +
      formatSection(kMemoryModePrefix + job.configSection, *mode);
  return Error::success();
}

VelaJob withWeightsInSram(VelaJob job) {
  job.memoryMode = "Sram_Only";
  job.keepsWeightsInSram = true;
  if (job.configFile.empty())
    return job;
  // The mode is the last section.
  job.configText.resize(job.configText.rfind(("[" + kMemoryModePrefix).str()));
  job.configText += formatSection(kMemoryModePrefix + job.configSection,
                                  {{"const_mem_area", "Axi0"},
                                   {"arena_mem_area", "Axi0"},
                                   {"cache_mem_area", "Axi0"}});
  return job;
}

} // namespace mlir::armedge
