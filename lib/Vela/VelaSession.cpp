#include "armedge/Vela/VelaSession.h"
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

/// The sections of a board's file, and the keys in those that Vela reads.
struct BoardFile {
  struct Key {
    size_t line;
    StringRef name, value;
  };

  explicit BoardFile(StringRef text);

  SmallVector<StringRef> sections;
  std::vector<Key> keys;
};
} // namespace

static constexpr StringRef kSystemConfig = "System_Config.",
                           kMemoryMode = "Memory_Mode.";

BoardFile::BoardFile(StringRef text) {
  bool isVelas = false;
  size_t number = 0;
  for (StringRef line : llvm::split(text, '\n')) {
    ++number;
    line = line.trim();
    if (line.consume_front("[")) {
      sections.push_back(line.split(']').first);
      isVelas =
          line.starts_with(kSystemConfig) || line.starts_with(kMemoryMode);
    } else if (isVelas && !line.starts_with(";") && line.contains('=')) {
      auto [name, value] = line.split('=');
      keys.push_back({number, name.trim(), value.trim()});
    }
  }
}

static Error choose(const Setting &setting, const BoardFile &board,
                    StringRef path) {
  SmallVector<StringRef> names;
  for (StringRef section : board.sections)
    if (section.consume_front(setting.prefix))
      names.push_back(section);
  if (setting.choice.empty())
    setting.choice = names.size() == 1 ? names.front() : setting.fallback;
  if (llvm::is_contained(names, setting.choice))
    return Error::success();
  if (names.empty())
    return makeError("'{0}' has no section [{1}NAME]; add one, or leave out "
                     "--vela-config",
                     path, setting.prefix);
  return makeError("'{0}' has no section [{1}{2}]; give {3} one of {4}", path,
                   setting.prefix, setting.choice, setting.flag,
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

static void warnOfIgnoredKeys(const BoardFile &board, StringRef path,
                              Messages &messages) {
  SmallVector<StringRef> memories = {"Sram", "Dram", "OnChipFlash",
                                     "OffChipFlash"};
  for (const BoardFile::Key &key : board.keys)
    if (key.name.ends_with("_port"))
      memories.push_back(key.value);
  std::vector<std::string> known = listKeys(memories);
  for (const BoardFile::Key &key : board.keys)
    if (!llvm::is_contained(known, key.name))
      messages.warn(llvm::formatv(
          "{0}:{1}: Vela ignores the key '{2}'{3}; correct or remove it", path,
          key.line, key.name, suggestName(key.name, known)));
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

static Error configureJob(VelaJob &job, const Target &target,
                          StringRef boardFile, Messages &messages) {
  if (Error error = checkExtraFlags(job.extraFlags))
    return error;
  job.accelerator = target.name;
  Setting settings[] = {
      {kSystemConfig, "--system-config", target.systemConfig, job.systemConfig},
      {kMemoryMode, "--memory-mode", target.memoryMode, job.memoryMode}};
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
  BoardFile board(job.configText);
  for (const Setting &setting : settings)
    if (Error error = choose(setting, board, boardFile))
      return error;
  warnOfIgnoredKeys(board, boardFile, messages);
  return Error::success();
}

Error VelaSession::open(const Target &target, StringRef boardFile,
                        const VelaOptions &options, Messages &messages) {
  if (Error error = configureJob(job, target, boardFile, messages))
    return error;
  if (Error error = Vela::find(options).moveInto(vela))
    return error;
  vela->warmUp();
  return Error::success();
}

} // namespace mlir::armedge
