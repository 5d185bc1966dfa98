// An update is staged in a hidden folder: the new files in `new`, and then the
// files that they replace in `old`. The manifest leaves first and arrives last,
// so a folder that has a manifest is whole, and one whose update was cut off by
// SIGKILL can be rolled back by the next.

#include "armedge/Artifact/CompiledModel.h"

#include "armedge/Support/DeferredInterrupts.h"
#include "armedge/Support/Json.h"
#include "armedge/Support/Ownership.h"
#include "armedge/Support/WriteFile.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <sys/file.h>
#include <unistd.h>

namespace mlir::armedge {

namespace fs = std::filesystem;

static constexpr const char *kManifestName = CompiledModel::kManifestFile;
static constexpr const char *kStageName = ".armedge-update";
static constexpr StringLiteral kManifestSeal = "manifest";

/// A link counts, even if it leads nowhere.
static bool isPresent(const fs::path &path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

static Expected<std::string> readFile(const fs::path &path) {
  std::error_code error;
  uintmax_t size = fs::file_size(path, error);
  std::string bytes(error ? 0 : size, '\0');
  if (!error && !std::ifstream(path, std::ios::binary).read(bytes.data(), size))
    error = llvm::errnoAsErrorCode();
  if (error)
    return makeDamageError("cannot read '{0}': {1}", path.string(),
                           error.message());
  return bytes;
}

std::string formatManifestFile(const Manifest &manifest) {
  constexpr StringLiteral kEnd = "\n}\n";
  std::string json = manifest.toJson();
  return makeSealed(kManifestSeal, [&](raw_ostream &out, StringRef seal) {
    out << StringRef(json).drop_back(kEnd.size()) << ",\n  \"seal\": \"" << seal
        << '"' << kEnd;
  });
}

/// Release 0.1.0 wrote no seal. Its manifest counts as untouched if it has no
/// key, and no value, that reading and writing it would lose.
static bool isManifestAsWritten(StringRef text,
                                const llvm::json::Object &root) {
  if (hasSeal(text, kManifestSeal))
    return hasIntactSeal(text, kManifestSeal);
  auto manifest = llvm::expectedToOptional(Manifest::parse(text));
  auto again =
      llvm::expectedToOptional(parseJson(manifest ? manifest->toJson() : ""));
  return again && llvm::all_of(root, [&](const auto &member) {
           const llvm::json::Value *value =
               again->getAsObject()->get(member.first);
           return member.first == "armedge" ||
                  (value && *value == member.second);
         });
}

/// None for a link or a folder, which armedge never writes.
static std::optional<int64_t> readChecksum(const fs::path &path) {
  std::error_code ignored;
  if (!fs::is_regular_file(fs::symlink_status(path, ignored)))
    return std::nullopt;
  auto file = llvm::MemoryBuffer::getFile(path.string(), /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    return std::nullopt;
  return getChecksum((*file)->getBuffer());
}

namespace {
/// What a folder's manifest says of its files. It is empty if there is no
/// manifest of armedge's.
struct Inventory {
  explicit Inventory(const fs::path &folder) {
    std::string text =
        llvm::expectedToOptional(readFile(folder / kManifestName)).value_or("");
    auto manifest = llvm::expectedToOptional(parseJson(text));
    const llvm::json::Object *root =
        manifest ? manifest->getAsObject() : nullptr;
    if (!root || !root->getString("armedge") || !root->getArray("files"))
      return;
    names = {kManifestName};
    if (isManifestAsWritten(text, *root))
      checksums[kManifestName] = getChecksum(text);
    const llvm::json::Object *recorded = root->getObject("crc32");
    for (const llvm::json::Value &file : *root->getArray("files")) {
      StringRef name = file.getAsString().value_or("");
      if (name.empty() || name.starts_with(".") || name.contains('/') ||
          name.contains('\0') || llvm::is_contained(names, name))
        continue;
      names.push_back(name.str());
      if (auto checksum = recorded ? recorded->getInteger(name) : std::nullopt)
        checksums[name.str()] = *checksum;
    }
  }

  /// Whether the file at `path` is the listed one of its name, as written.
  bool owns(const fs::path &path) const {
    auto checksum = checksums.find(path.filename().string());
    return checksum != checksums.end() &&
           checksum->second == readChecksum(path);
  }

  /// The manifest is the first.
  std::vector<std::string> names;
  Checksums checksums;
};

/// Locks the folder itself, so that no lock file is left in it.
class FolderLock {
public:
  FolderLock(const fs::path &folder, int mode)
      : descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    // Where the file system has no locks, going on is still the best choice.
    if (descriptor >= 0)
      llvm::sys::RetryAfterSignal(-1, flock, descriptor, mode);
  }
  FolderLock(const FolderLock &) = delete;
  ~FolderLock() {
    if (descriptor >= 0)
      close(descriptor);
  }

private:
  int descriptor;
};

class Update {
public:
  explicit Update(const fs::path &folder)
      : folder(folder), stage(folder / kStageName), incoming(stage / "new"),
        outgoing(stage / "old") {}

  /// Undoes an update that is not complete, and removes the stage.
  void settle() const {
    std::error_code error;
    fs::path manifest = kManifestName;
    if (isPresent(incoming / manifest) && isPresent(outgoing)) {
      Inventory arriving(incoming), leaving(outgoing);
      for (const std::string &name : arriving.names)
        if (!isPresent(incoming / name) && arriving.owns(folder / name))
          fs::rename(folder / name, incoming / name, error);
      // The user may have put or edited a file there since.
      for (const Inventory *inventory : {&leaving, &arriving})
        for (const std::string &name : inventory->names)
          if (name != kManifestName && !isPresent(folder / name))
            fs::rename(outgoing / name, folder / name, error);
      if (!isPresent(folder / manifest))
        fs::rename(outgoing / manifest, folder / manifest, error);
    }
    fs::remove_all(outgoing, error);
    fs::remove_all(stage, error);
  }

  std::error_code apply(const FileMap &files,
                        ArrayRef<std::string> oldNames) const {
    std::error_code error;
    fs::create_directories(incoming, error);
    for (const auto &[name, bytes] : files)
      if (!error)
        error = writeFile((incoming / name).string(), *bytes);
    if (!error)
      fs::create_directory(outgoing, error);
    for (const std::string &name : oldNames)
      if (!error && isPresent(folder / name))
        fs::rename(folder / name, outgoing / name, error);
    for (const std::string &name : llvm::make_first_range(files))
      if (!error && name != kManifestName)
        fs::rename(incoming / name, folder / name, error);
    if (!error)
      fs::rename(incoming / kManifestName, folder / kManifestName, error);
    return error;
  }

private:
  fs::path folder, stage, incoming, outgoing;
};
} // namespace

static StringRef explainForeign(const Inventory &earlier,
                                const std::string &name) {
  if (!llvm::is_contained(earlier.names, name))
    return "no model.json says that armedge wrote it";
  if (name == kManifestName || earlier.checksums.contains(name))
    return "it was changed after armedge wrote it";
  return "it may have been changed after armedge wrote it";
}

Error CompiledModel::save(StringRef folder, Messages &messages,
                          const Checksums &recovered) const {
  FileMap all = files;
  all[kManifestFile] =
      std::make_shared<std::string>(formatManifestFile(manifest));
  auto fail = [&](std::error_code error) {
    return makeError("cannot write to the folder '{0}': {1}; nothing in it has "
                     "changed",
                     folder, error.message());
  };
  fs::path root = folder.str();
  std::error_code error;
  bool created = fs::create_directories(root, error);
  if (error)
    return fail(error);

  FolderLock lock(root, LOCK_EX);
  DeferredInterrupts interrupts;
  Update update(root);
  update.settle();

  Inventory earlier(root);
  earlier.checksums.insert(recovered.begin(), recovered.end());
  std::vector<std::string> names = earlier.names, oldNames, keptNames;
  for (const std::string &name : llvm::make_first_range(all))
    if (!llvm::is_contained(names, name))
      names.push_back(name);
  for (const std::string &name : names) {
    fs::path path = root / name;
    if (!isPresent(path))
      continue;
    auto file = all.find(name);
    bool isWanted = file != all.end();
    if (earlier.owns(path) ||
        (isWanted && readChecksum(path) == getChecksum(*file->second)))
      oldNames.push_back(name);
    else if (!isWanted)
      keptNames.push_back(name);
    else
      return makeError("'{0}' is in the way, and {1}; move or delete it, or "
                       "choose another folder",
                       path.string(), explainForeign(earlier, name));
  }

  error = update.apply(all, oldNames);
  update.settle();
  if (!error) {
    // Rules that the user edits are an input, and so are never out of date.
    for (const std::string &name : keptNames)
      if (name != kRulesFile)
        messages.warn(llvm::formatv(
            "'{0}' is kept, since {1}; it belongs to the earlier result",
            (root / name).string(), explainForeign(earlier, name)));
    return Error::success();
  }
  if (std::error_code notEmpty; created)
    fs::remove(root, notEmpty);
  return fail(error);
}

/// Reads the manifest and the files that it lists.
static Expected<FileMap> readOutputFolder(StringRef folder) {
  fs::path root = folder.str();
  FolderLock lock(root, LOCK_SH);
  if (!isPresent(root / kManifestName))
    return makeError("'{0}' is not a folder with a model.json; name one that "
                     "`armedge compile` wrote",
                     folder);
  FileMap files;
  Inventory inventory(root);
  for (const std::string &name : inventory.names) {
    // Users move these into their firmware, and nothing reads them back.
    if (!isPresent(root / name) &&
        llvm::is_contained({".pte", ".tflite", ".c", ".h", ".txt"},
                           fs::path(name).extension().string()))
      continue;
    Expected<std::string> bytes = readFile(root / name);
    if (!bytes)
      return bytes.takeError();
    files[name] = std::make_shared<std::string>(std::move(*bytes));
  }
  if (files.empty())
    return llvm::make_error<DamagedResult>(
        llvm::formatv("'{0}' is damaged, or armedge did not write it",
                      (root / kManifestName).string()),
        ", into an empty folder");
  return files;
}

Expected<CompiledModel> CompiledModel::load(StringRef folder) {
  CompiledModel model;
  if (Error error = readOutputFolder(folder).moveInto(model.files))
    return error;
  auto manifestFile = model.files.extract(kManifestFile);
  if (Error error =
          Manifest::parse(*manifestFile.mapped()).moveInto(model.manifest))
    return makeDamageError("cannot read '{0}/{1}': {2}", folder, kManifestFile,
                           toString(std::move(error)));
  // Damage would crash MLIR's reader of bytecode, and quietly change weights.
  for (const auto &[name, bytes] : model.files)
    if (isGraphFile(name) && !model.manifest.matchesChecksum(name, *bytes))
      return makeDamageError("cannot read '{0}/{1}': it {2}", folder, name,
                             kWrongChecksum);
  llvm::erase_if(model.manifest.files, [&](const std::string &name) {
    return !model.files.contains(name);
  });
  return model;
}

Error checkAgainstManifest(StringRef path, StringRef bytes) {
  fs::path file = path.str();
  auto text =
      llvm::expectedToOptional(readFile(file.parent_path() / kManifestName));
  auto manifest = llvm::expectedToOptional(Manifest::parse(text.value_or("")));
  if (!manifest || manifest->matchesChecksum(file.filename().string(), bytes))
    return Error::success();
  return makeDamageError("it {0}", kWrongChecksum);
}

bool CompiledModel::isOwnFile(StringRef path) {
  fs::path file = path.str();
  return Inventory(file.parent_path()).owns(file);
}

bool CompiledModel::lacksChecksums(StringRef folder) {
  Inventory inventory(folder.str());
  return inventory.checksums.size() < inventory.names.size();
}

} // namespace mlir::armedge
