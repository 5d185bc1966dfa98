// An update is staged in a hidden folder: the new files in `new`, and then the
// files that they replace in `old`. The manifest leaves first and arrives last,
// so a folder that has a manifest is whole, and one whose update was cut off by
// SIGKILL can be rolled back by the next.

#include "OutputFolder.h"

#include "armedge/Support/Json.h"
#include "armedge/Support/WriteFile.h"
#include "armedge/Target/DeferredInterrupts.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"

#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <sys/file.h>
#include <unistd.h>

namespace mlir::armedge {

namespace fs = std::filesystem;

static constexpr const char *kManifestName = CompiledModel::kManifestFile;
static constexpr const char *kStageName = ".armedge-update";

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
    return makeError("cannot read '{0}': {1}; compile the model again",
                     path.string(), error.message());
  return bytes;
}

/// The manifest in `folder` and the files that it lists; none if there is no
/// manifest of armedge's.
static std::vector<std::string> listOwnFiles(const fs::path &folder) {
  std::optional<std::string> text =
      llvm::expectedToOptional(readFile(folder / kManifestName));
  std::optional<llvm::json::Value> manifest =
      llvm::expectedToOptional(parseJson(text.value_or("")));
  const llvm::json::Object *root = manifest ? manifest->getAsObject() : nullptr;
  if (!root || !root->getString("armedge") || !root->getArray("files"))
    return {};
  std::vector<std::string> names = {kManifestName};
  for (const llvm::json::Value &file : *root->getArray("files")) {
    StringRef name = file.getAsString().value_or("");
    if (!name.empty() && !name.starts_with(".") && !name.contains('/') &&
        !name.contains('\0') && name != kManifestName)
      names.push_back(name.str());
  }
  return names;
}

namespace {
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
      for (const std::string &name : listOwnFiles(incoming))
        if (!isPresent(incoming / name))
          fs::rename(folder / name, incoming / name, error);
      std::vector<std::string> oldNames = listOwnFiles(outgoing);
      for (const std::string &name : llvm::reverse(oldNames))
        fs::rename(outgoing / name, folder / name, error);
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

Error writeOutputFolder(StringRef folder, const FileMap &files) {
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

  std::vector<std::string> oldNames = listOwnFiles(root);
  llvm::erase_if(oldNames, [&](const std::string &name) {
    return fs::is_directory(root / name, error);
  });
  for (const std::string &name : llvm::make_first_range(files))
    if (isPresent(root / name) && !llvm::is_contained(oldNames, name))
      return makeError("'{0}' is in the way, and no model.json says that "
                       "armedge wrote it; move it, or choose another folder",
                       (root / name).string());

  error = update.apply(files, oldNames);
  update.settle();
  if (!error)
    return Error::success();
  if (std::error_code notEmpty; created)
    fs::remove(root, notEmpty);
  return fail(error);
}

Expected<FileMap> readOutputFolder(StringRef folder) {
  fs::path root = folder.str();
  FolderLock lock(root, LOCK_SH);
  if (!isPresent(root / kManifestName))
    return makeError("'{0}' is not a folder with a model.json; name one that "
                     "`armedge compile` wrote",
                     folder);
  FileMap files;
  for (const std::string &name : listOwnFiles(root)) {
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
    return makeError("'{0}' is damaged, or armedge did not write it; compile "
                     "the model again, into an empty folder",
                     (root / kManifestName).string());
  return files;
}

bool CompiledModel::isOwnFile(StringRef path) {
  fs::path file = path.str();
  return llvm::is_contained(listOwnFiles(file.parent_path()),
                            file.filename().string());
}

} // namespace mlir::armedge
