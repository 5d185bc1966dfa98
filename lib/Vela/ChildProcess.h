// A program run without a shell. Unlike llvm::sys::ExecuteNoWait, this can feed
// it input later, and ends the processes that it started along with it.

#ifndef ARMEDGE_LIB_VELA_CHILDPROCESS_H
#define ARMEDGE_LIB_VELA_CHILDPROCESS_H

#include "armedge/Support/Error.h"

#include <chrono>
#include <memory>
#include <sys/types.h>

namespace mlir::armedge {

struct ProcessOutcome {
  enum class Ending { Exited, Killed, TimedOut, Interrupted };

  Ending ending;
  /// The exit status or the signal.
  int code = 0;
  /// Standard output and standard error, interleaved.
  std::string log;
};

class ChildProcess {
public:
  /// `command` begins with the program's path. The child does not outlive the
  /// calling thread.
  static Expected<std::unique_ptr<ChildProcess>>
  start(ArrayRef<std::string> command);

  ChildProcess() = default;
  ChildProcess(const ChildProcess &) = delete;
  ~ChildProcess();

  /// Sends `input`, which must be short, closes it, and waits for the end.
  ProcessOutcome finish(StringRef input, std::chrono::seconds timeout);

private:
  bool hasEnded() const;
  /// Returns the wait status.
  int killAndReap();
  std::string readLog() const;

  pid_t pid = -1;
  int inputDescriptor = -1;
  int logDescriptor = -1;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_VELA_CHILDPROCESS_H
