// Runs Vela, Arm's compiler from TOSA to Ethos-U command streams.

#ifndef ARMEDGE_VELA_VELA_H
#define ARMEDGE_VELA_VELA_H

#include "armedge/Target/NpuProgram.h"

#include <chrono>
#include <mutex>

namespace mlir::armedge {

class ChildProcess;

struct VelaOptions {
  /// The program. If empty, it is `$ARMEDGE_VELA`, or else the first `vela` in
  /// `searchFolders`, beside the running program, in the `.venv` of the project
  /// that built it, in `$VIRTUAL_ENV` or on the `PATH`.
  std::string path;
  std::vector<std::string> searchFolders;
  /// How long one run may take before Vela counts as hanging.
  std::chrono::seconds timeout{300};
};

struct VelaJob {
  /// The bytes of a TOSA file.
  StringRef tosa;
  std::string accelerator;
  std::string systemConfig;
  std::string memoryMode;
  /// A board's `.ini` file: its path, for messages, and those two of its
  /// sections, both under the name `configSection`. Without one, Vela reads its
  /// own.
  std::string configFile;
  std::string configText;
  std::string configSection;
  std::vector<std::string> extraFlags;
  bool wantsProfile = false;
  /// Whether the memory mode has the commands and weights in SRAM.
  bool keepsWeightsInSram = false;
  /// Whether `extraFlags` may give inputs and outputs regions of their own.
  bool separatesIo = false;
};

/// Vela ran, but gave up or crashed, perhaps over something in the graph.
class VelaFailure : public llvm::ErrorInfo<VelaFailure, llvm::StringError> {
public:
  explicit VelaFailure(const std::string &message)
      : ErrorInfo(message, llvm::inconvertibleErrorCode()) {}

  static inline char ID; // NOLINT(readability-identifier-naming)
};

/// Every method is safe to call from several threads. Whatever happens, Ctrl-C
/// included, no child process or temporary file is left.
class Vela {
public:
  static Expected<std::unique_ptr<Vela>> find(VelaOptions options = {});

  explicit Vela(VelaOptions options);
  ~Vela();

  StringRef getPath() const { return options.path; }

  /// Lets Vela load in the background, so that the next job starts at once. The
  /// calling thread must live until that job is done.
  void warmUp();

  Expected<std::string> getVersion();

  Expected<VelaResult> compile(const VelaJob &job);

private:
  Error execute(ArrayRef<std::string> arguments);
  Error checkVersion(StringRef found) const;

  VelaOptions options;
  /// The Python of a Vela that is the stock launcher, or else empty.
  std::string interpreter;
  std::mutex mutex;
  std::unique_ptr<ChildProcess> waiting;
  std::string version;
};

} // namespace mlir::armedge

#endif // ARMEDGE_VELA_VELA_H
