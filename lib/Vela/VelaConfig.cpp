#include "armedge/Vela/VelaConfig.h"
#include "armedge/Support/TextFile.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

namespace {
struct Setting {
  /// What the names of its sections start with.
  StringRef prefix;
  StringRef flag;
  StringRef fallback;
  std::string &choice;
};
} // namespace

static Error choose(const Setting &setting, const VelaJob &job) {
  SmallVector<StringRef> names;
  for (StringRef line : llvm::split(job.configText, '\n'))
    if (line = line.trim();
        line.consume_front("[") && line.consume_front(setting.prefix))
      names.push_back(line.split(']').first);
  if (setting.choice.empty())
    setting.choice = names.size() == 1 ? names.front() : setting.fallback;
  if (llvm::is_contained(names, setting.choice))
    return Error::success();
  if (names.empty())
    return makeError("'{0}' has no section [{1}NAME]; add one, or leave out "
                     "--vela-config",
                     job.configFile, setting.prefix);
  return makeError("'{0}' has no section [{1}{2}]; give {3} one of {4}",
                   job.configFile, setting.prefix, setting.choice, setting.flag,
                   llvm::join(names, ", "));
}

/// Vela's reader quietly loses what follows a comment that starts with '#',
/// and refuses one after a value. The lines stay, since messages count them.
static std::string blankComments(StringRef text) {
  auto blank = [](StringRef line) {
    for (StringRef start : {" #", "\t#", " ;", "\t;"})
      line = line.split(start).first;
    return line.starts_with("#") ? "" : line.rtrim();
  };
  return llvm::join(llvm::map_range(llvm::split(text, '\n'), blank), "\n");
}

/// The keys that Vela reads in a system config whose ports lead to `memories`,
/// and in a memory mode.
static std::vector<std::string> listKeys(ArrayRef<StringRef> memories) {
  std::vector<std::string> keys = {
      "inherit",        "core_clock",     "axi0_port",      "axi1_port",
      "const_mem_area", "arena_mem_area", "cache_mem_area", "arena_cache_size"};
  for (StringRef memory : memories)
    for (StringRef property :
         {"clock_scale", "burst_length", "read_latency", "write_latency",
          "max_reads", "max_writes", "ports_used"})
      keys.push_back((memory + "_" + property).str());
  return keys;
}

std::vector<std::string> findIgnoredKeys(const VelaJob &job) {
  SmallVector<std::pair<size_t, StringRef>> found;
  SmallVector<StringRef> memories = {"Sram", "Dram", "OnChipFlash",
                                     "OffChipFlash"};
  bool isVelas = false;
  size_t number = 0;
  for (StringRef line : llvm::split(job.configText, '\n')) {
    ++number;
    line = line.trim();
    if (line.starts_with("["))
      isVelas = line.starts_with("[System_Config.") ||
                line.starts_with("[Memory_Mode.");
    if (!isVelas || line.starts_with(";") || !line.contains('='))
      continue;
    auto [key, value] = line.split('=');
    found.emplace_back(number, key.trim());
    if (key.trim().ends_with("_port"))
      memories.push_back(value.trim());
  }
  std::vector<std::string> keys = listKeys(memories), warnings;
  for (auto [line, key] : found)
    if (!llvm::is_contained(keys, key))
      warnings.push_back(llvm::formatv(
          "{0}:{1}: Vela ignores the key '{2}'{3}; correct or remove it",
          job.configFile, line, key, suggestName(key, keys)));
  return warnings;
}

/// The later of two equal flags wins, and armedge's come last.
static Error checkExtraFlags(ArrayRef<std::string> flags) {
  static constexpr std::pair<StringRef, StringRef> kTaken[] = {
      {"--accelerator-config", "--target"},
      {"--system-config", "--system-config"},
      {"--memory-mode", "--memory-mode"},
      {"--config", "--vela-config"},
      {"--output-dir", "-o"},
      {"--output-format", "--emit"}};
  for (StringRef flag : flags)
    for (auto [velas, ours] : kTaken)
      if (flag.split('=').first == velas)
        return makeError("armedge sets Vela's {0} itself; use its own flag {1} "
                         "in place of --vela-flag",
                         velas, ours);
  return Error::success();
}

Error configureJob(VelaJob &job, const Target &target, StringRef boardFile) {
  if (Error error = checkExtraFlags(job.extraFlags))
    return error;
  job.accelerator = target.name;
  Setting settings[] = {
      {"System_Config.", "--system-config", target.systemConfig,
       job.systemConfig},
      {"Memory_Mode.", "--memory-mode", target.memoryMode, job.memoryMode}};
  if (boardFile.empty()) {
    for (const Setting &setting : settings)
      if (setting.choice.empty())
        setting.choice = setting.fallback;
    return Error::success();
  }

  Expected<std::string> text = readTextFile(boardFile, "the board's file");
  if (!text)
    return text.takeError();
  job.configFile = boardFile;
  job.configText = blankComments(*text);
  for (const Setting &setting : settings)
    if (Error error = choose(setting, job))
      return error;
  return Error::success();
}

} // namespace mlir::armedge
