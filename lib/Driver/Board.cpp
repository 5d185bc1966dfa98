#include "armedge/Driver/Board.h"
#include "armedge/Export/Emit.h"
#include "armedge/Support/ByteSize.h"
#include "armedge/Vela/VelaSession.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

static constexpr StringRef kBoardPrefix = "Board.",
                           kKnownBoards = "armedge's boards";

static IniFile getKnownBoards() {
  static constexpr StringLiteral kText =
#include "boards.ini.inc"
      ;
  return llvm::cantFail(IniFile::parse(kText, kKnownBoards));
}

static Error readBoardKey(const IniFile::Key &key, Board &board) {
  static const std::vector<std::string> kKeys = {
      "title",       "source", "target",      "system_config",
      "memory_mode", "emit",   "sram_budget", "flash_budget"};
  StringRef name = key.name;
  if (!llvm::is_contained(kKeys, name))
    return makeError("a board has no key '{0}'{1}; use {2}", name,
                     suggestName(name, kKeys), llvm::join(kKeys, ", "));
  if (name.ends_with("_budget"))
    return parseByteSize(key.value).moveInto(
        name == "sram_budget" ? board.sramBudget : board.flashBudget);
  if (name == "target") {
    Expected<const Target &> target = findTarget(key.value);
    if (!target)
      return target.takeError();
    if (!target->isEthosU())
      return makeError("{0} is no NPU; name an Ethos-U", target->name);
    board.target = target->name;
  } else if (name == "emit") {
    for (StringRef format : llvm::split(key.value, ','))
      board.formats.push_back(format.trim().lower());
  } else if (name != "source") {
    (name == "title"           ? board.title
     : name == "system_config" ? board.systemConfig
                               : board.memoryMode) = key.value;
  }
  return Error::success();
}

static Expected<Board> readBoard(const IniFile &file, const std::string &name) {
  Board board{.name = name, .file = file};
  auto keys = file.getKeys((kBoardPrefix + name).str());
  if (!keys)
    return keys.takeError();
  for (const IniFile::Key &key : *keys)
    if (Error error = readBoardKey(key, board))
      return makeError("{0}: {1}", file.locate(key),
                       toString(std::move(error)));
  if (board.target.empty())
    return makeError("'{0}' gives the board '{1}' no target; add one, such as "
                     "target=ethos-u55-128",
                     file.path, name);
  if (Error error = EmitOptions{.formats = board.formats}.check(board.target))
    return makeError("{0}: {1}", file.locate(*findKey(*keys, "emit")),
                     toString(std::move(error)));
  return board;
}

/// `name` may be a board of the file, a variant of its first, or empty.
static Expected<Board> findInFile(StringRef path, StringRef name) {
  Expected<IniFile> file = IniFile::read(path);
  if (!file)
    return file.takeError();
  std::vector<std::string> names = file->listSections(kBoardPrefix);
  if (names.empty())
    return makeError("'{0}' has no section [Board.NAME]; add one like that of "
                     "`armedge boards himax-we2`, or pass a vendor's file to "
                     "--vela-config",
                     path);
  auto isVariant = [&](StringRef other) {
    return other.starts_with(names.front() + ":");
  };
  if (name.empty() && llvm::all_of(llvm::drop_begin(names), isVariant))
    return readBoard(*file, names.front());
  for (const std::string &known : names)
    if (name.equals_insensitive(known) ||
        (isVariant(known) &&
         name.equals_insensitive(StringRef(known).split(':').second)))
      return readBoard(*file, known);
  return makeError("'{0}' has the boards {1}; name one, as in '{0}:{2}'", path,
                   llvm::join(names, ", "), names.front());
}

Expected<Board> Board::find(StringRef name) {
  static constexpr StringRef kExtension = ".ini";
  if (name.ends_with_insensitive(kExtension))
    return findInFile(name, "");
  if (size_t at = name.rfind_insensitive(".ini:"); at != StringRef::npos)
    return findInFile(name.take_front(at + kExtension.size()),
                      name.drop_front(at + kExtension.size() + 1));

  IniFile file = getKnownBoards();
  std::vector<std::string> names = file.listSections(kBoardPrefix), related;
  for (const std::string &known : names) {
    if (name.equals_insensitive(known))
      return readBoard(file, known);
    // People know their kit by a word of its title.
    StringRef stem = name.split(':').first;
    if (stem.size() > 1 &&
        StringRef(known + " " + llvm::cantFail(readBoard(file, known)).title)
            .contains_insensitive(stem))
      related.push_back(known);
  }
  return makeError(
      "unknown board '{0}'{1}; `armedge boards` lists them, and one of your "
      "own is a file that ends in .ini",
      name,
      related.empty()
          ? suggestName(name, names)
          : " (did you mean '" + llvm::join(related, "', '") + "'?)");
}

std::vector<Board> Board::list() {
  IniFile file = getKnownBoards();
  std::vector<Board> boards;
  for (const std::string &name : file.listSections(kBoardPrefix))
    boards.push_back(llvm::cantFail(readBoard(file, name)));
  return boards;
}

Error Board::applyTo(CompileSpec &spec, CompileOptions &options,
                     std::vector<std::string> &emitted) const {
  auto fill = [](auto &value, const auto &own) {
    if (value == std::decay_t<decltype(value)>())
      value = own;
  };
  options.board = name;
  fill(spec.target, target);
  // A target that stops at TOSA has no memories and no forms.
  Expected<const Target &> chosen = findTarget(spec.target);
  if (llvm::errorToBool(chosen.takeError()) || !chosen->isEthosU())
    return Error::success();
  fill(emitted, formats);
  fill(options.sramBudget, sramBudget);
  fill(options.flashBudget, flashBudget);
  // The board's names mean nothing in the user's own file.
  if (!options.velaConfig.empty())
    return Error::success();
  if (spec.systemConfig.empty() && !systemConfig.empty()) {
    if (chosen->family != llvm::cantFail(findTarget(target)).family)
      return makeError("the memories of {0} are those of an {1}; for {2}, take "
                       "another board, or add --system-config",
                       name, target, chosen->name);
    // Such a system config has the SRAM's speed on both ports.
    if (StringRef(name).ends_with(":sram") && !spec.memoryMode.empty() &&
        spec.memoryMode != memoryMode)
      return makeError(
          "{0} has the weights in SRAM, but --memory-mode {1} does "
          "not; take the board without ':sram'",
          name, spec.memoryMode);
  }
  fill(spec.systemConfig, systemConfig);
  fill(spec.memoryMode, memoryMode);
  // Any other name is one of Vela's own.
  std::vector<std::string> configs = file.listSections(kSystemConfigPrefix);
  if (spec.systemConfig.empty()
          ? !configs.empty()
          : llvm::is_contained(configs, spec.systemConfig))
    options.boardFile = file;
  else if (file.path != kKnownBoards &&
           llvm::is_contained(file.listSections(kMemoryModePrefix),
                              spec.memoryMode))
    return makeError(
        "'{0}' defines the memory mode {1}, but not the system config "
        "that goes with it; add that section, or remove this one",
        file.path, spec.memoryMode);
  return Error::success();
}

std::string Board::toFile() const {
  std::string text;
  for (const auto &[prefix, section] : {std::pair{kBoardPrefix, name},
                                        {kSystemConfigPrefix, systemConfig},
                                        {kMemoryModePrefix, memoryMode}}) {
    auto keys =
        llvm::expectedToOptional(file.getKeys((prefix + section).str()));
    // The rest is Vela's own.
    if (!keys)
      break;
    text += (text.empty() ? "" : "\n") + formatSection(prefix + section, *keys);
  }
  return text;
}

} // namespace mlir::armedge
