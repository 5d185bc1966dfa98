#include "CommandLine.h"

#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Export/Verify.h"
#include "armedge/Support/Progress.h"
#include "llvm/Support/FileSystem.h"

namespace mlir::armedge {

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

static Expected<std::string> runVerify(Invocation &call) {
  std::vector<std::string> paths;
  std::string samples;
  if (Error error = call.parse(
          {{"PATH...", "", &paths,
            "Folders that `armedge compile` wrote, or .pte and .tflite\n"
            "files of any compiler"},
           {"SAMPLES", "", &samples,
            "Real inputs to run as well: a .npy, a .npz or a folder"}}))
    return error;
  if (Error error = call.require(paths.empty() ? "" : paths[0], "PATH"))
    return error;
  if (paths.size() > 1 && namesSamples(paths.back())) {
    samples = paths.back();
    paths.pop_back();
  }
  std::string text;
  Progress progress("Verifying", paths.size());
  for (const std::string &path : paths) {
    std::string result;
    if (succeeded(call.messages.check(
            verifyStored(path, samples, call.messages).moveInto(result))))
      text += llvm::formatv("{0}: {1}\n", path, result);
    progress.advance();
  }
  return text;
}

constexpr Command kVerifyCommand = {
    "verify", "PATH... [SAMPLES]",
    "Execute stored binaries, and tell which must be compiled again",
    R"(  armedge verify out
  armedge verify out test.npz
  armedge verify out camera out/model.pte
)",
    runVerify};

} // namespace mlir::armedge
