// The result of a compile: the files of an output folder, held in memory.

#ifndef ARMEDGE_ARTIFACT_COMPILEDMODEL_H
#define ARMEDGE_ARTIFACT_COMPILEDMODEL_H

#include "armedge/Artifact/Manifest.h"
#include "armedge/Artifact/Program.h"
#include "armedge/Support/Messages.h"

#include <map>

namespace mlir::armedge {

/// Contents by file name. Copies share the contents.
using FileMap = std::map<std::string, std::shared_ptr<const std::string>>;

/// CRC-32 by file name.
using Checksums = std::map<std::string, int64_t>;

/// A stored result is unusable, and only compiling its model again helps.
class DamagedResult : public llvm::ErrorInfo<DamagedResult, llvm::StringError> {
public:
  explicit DamagedResult(const std::string &symptom,
                         const std::string &advice = "")
      : ErrorInfo(symptom + "; compile the model again" + advice,
                  llvm::inconvertibleErrorCode()),
        symptom(symptom) {}

  std::string symptom;
  static inline char ID; // NOLINT(readability-identifier-naming)
};

template <typename... Arguments>
Error makeDamageError(const char *format, Arguments &&...arguments) {
  return llvm::make_error<DamagedResult>(
      llvm::formatv(format, std::forward<Arguments>(arguments)...).str());
}

inline constexpr StringLiteral kWrongChecksum =
    "is damaged, or was changed: its checksum is not that in model.json";

/// Fails if a model.json beside `path` has another checksum for these `bytes`.
/// MLIR's reader may crash on damaged bytecode, so this comes before it.
Error checkAgainstManifest(StringRef path, StringRef bytes);

/// The text of model.json, with the seal that shows whether it was edited.
std::string formatManifestFile(const Manifest &manifest);

/// The tensors of one inference as the device holds them, with the state last.
struct DeviceInference {
  Sample inputs;
  Sample outputs;
};

/// What runs the NPU's regions on the host: the interpreter of their TOSA
/// files, or the simulator of their binaries.
enum class Engine { Tosa, Binary };

class CompiledModel {
public:
  static constexpr const char *kManifestFile = "model.json";
  /// The function that joins regions and CPU ops; regions are only declared.
  static constexpr const char *kProgramFile = "program.mlirbc";
  /// Absent if the model came already quantized or as TOSA.
  static constexpr const char *kFloatFile = "float.mlirbc";
  /// Present if the compile chose precisions: rules that choose them again.
  static constexpr const char *kRulesFile = "quant-rules.txt";

  /// Fails if a graph has changed. The user may have edited any other file.
  static Expected<CompiledModel> load(StringRef folder);

  /// Whether the file `name` is MLIR or TOSA.
  static bool isGraphFile(StringRef name);

  /// Whether `path` belongs to the result in its folder, and is as written.
  static bool isOwnFile(StringRef path);

  /// Whether the result in `folder` lists a file without its checksum.
  static bool lacksChecksums(StringRef folder);

  /// Replaces an earlier result in `folder`, whole or not at all. A file that
  /// matches neither its recorded checksum nor one of `recovered` is the
  /// user's: it stays, and is an error if it is in the way.
  Error save(StringRef folder, Messages &messages,
             const Checksums &recovered = {}) const;

  /// Adds or replaces a file, and lists it in the manifest.
  void addFile(const std::string &name, std::string contents);

  /// Fails unless there is a region, and each has a binary.
  Error checkHasBinaries() const;

  /// All files but the manifest.
  const FileMap &getFiles() const { return files; }

  Expected<std::unique_ptr<Program>>
  loadProgram(Engine engine = Engine::Tosa) const;
  Expected<std::unique_ptr<Program>> loadFloatProgram() const;

  /// The first inference on a synthetic input, which tells nothing of the
  /// user's samples.
  Expected<DeviceInference> recordInference() const;

  Manifest manifest;

private:
  FileMap files;
};

} // namespace mlir::armedge

#endif // ARMEDGE_ARTIFACT_COMPILEDMODEL_H
