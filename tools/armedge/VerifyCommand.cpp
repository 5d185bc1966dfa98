#include "CommandLine.h"

#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Export/Verify.h"
#include "armedge/Support/Progress.h"
#include "llvm/Support/FileSystem.h"

namespace mlir::armedge {

static constexpr Command::Description kVerifyDescription = {
    "verify", "PATH... [SAMPLES]",
    "Execute stored binaries, and tell which must be compiled again",
    R"(  armedge verify out
  armedge verify out test.npz
  armedge verify out camera out/model.pte
)"};

/// A NumPy file, or a folder of them that is no compiled model.
static bool namesSamples(StringRef path) {
  namespace fs = llvm::sys::fs;
  if (!fs::is_directory(path))
    return path.ends_with_insensitive(".npy") ||
           path.ends_with_insensitive(".npz");
  if (fs::exists(path + "/" + CompiledModel::kManifestFile))
    return false;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error))
    if (entry->path().ends_with(".npy"))
      return true;
  return false;
}

namespace {
class VerifyCommand : public Command {
public:
  VerifyCommand() : Command(kVerifyDescription) {}

private:
  std::vector<Flag> getFlags() override {
    return {{"PATH...", "", &paths,
             "Folders that `armedge compile` wrote, or .pte and .tflite\n"
             "files of any compiler"},
            {"SAMPLES", "", &samples,
             "Real inputs to run as well: a .npy, a .npz or a folder"}};
  }

  FailureOr<std::string> run(Messages &messages) override {
    if (failed(messages.check(require(paths.empty() ? "" : paths[0], "PATH"))))
      return failure();
    if (paths.size() > 1 && namesSamples(paths.back())) {
      samples = paths.back();
      paths.pop_back();
    }
    std::string text;
    Progress progress("Verifying", paths.size());
    for (const std::string &path : paths) {
      std::string result;
      if (succeeded(messages.check(
              verifyStored(path, samples, messages).moveInto(result))))
        text += llvm::formatv("{0}: {1}\n", path, result);
      progress.advance();
    }
    return text;
  }

  std::vector<std::string> paths;
  std::string samples;
};
} // namespace

std::unique_ptr<Command> createVerifyCommand() {
  return std::make_unique<VerifyCommand>();
}

} // namespace mlir::armedge
