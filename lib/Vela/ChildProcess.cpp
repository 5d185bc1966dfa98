#include "ChildProcess.h"

#include "armedge/Support/DeferredInterrupts.h"
#include "llvm/Support/Errno.h"

#include <csignal>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace mlir::armedge {

/// Runs between fork and exec, where only system calls are safe.
[[noreturn]] static void becomeChild(char *const *arguments, int input, int log,
                                     pid_t parent) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() == parent && dup2(input, STDIN_FILENO) >= 0 &&
      dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0)
    execv(arguments[0], arguments);
  constexpr StringRef kMessage =
      "the program, or the interpreter that it names, cannot be started\n";
  std::ignore = write(log, kMessage.data(), kMessage.size());
  _exit(127);
}

Expected<std::unique_ptr<ChildProcess>>
ChildProcess::start(ArrayRef<std::string> command) {
  auto fail = [&] {
    return makeError("cannot start '{0}': {1}", command.front(),
                     llvm::sys::StrError());
  };
  std::vector<char *> arguments;
  for (const std::string &argument : command)
    arguments.push_back(const_cast<char *>(argument.c_str()));
  arguments.push_back(nullptr);

  auto child = std::make_unique<ChildProcess>();
  child->logDescriptor = memfd_create("log", MFD_CLOEXEC);
  // Unlike a pipe, a socket can be written to without risking SIGPIPE.
  int sockets[2];
  if (child->logDescriptor < 0 ||
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
    return fail();
  child->inputDescriptor = sockets[0];

  pid_t parent = getpid();
  child->pid = fork();
  if (child->pid == 0)
    becomeChild(arguments.data(), sockets[1], child->logDescriptor, parent);
  close(sockets[1]);
  if (child->pid < 0)
    return fail();
  // Either side may get here first, and the group must exist before a kill.
  setpgid(child->pid, child->pid);
  return child;
}

ChildProcess::~ChildProcess() {
  if (pid > 0)
    killAndReap();
  for (int descriptor : {inputDescriptor, logDescriptor})
    if (descriptor >= 0)
      close(descriptor);
}

bool ChildProcess::hasEnded() const {
  // Left unreaped, the child keeps its group's number from being reused.
  siginfo_t info = {};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

int ChildProcess::killAndReap() {
  kill(-pid, SIGKILL);
  int status = 0;
  llvm::sys::RetryAfterSignal(-1, waitpid, pid, &status, 0);
  pid = -1;
  return status;
}

std::string ChildProcess::readLog() const {
  std::string log(std::max<off_t>(lseek(logDescriptor, 0, SEEK_END), 0), '\0');
  log.resize(
      std::max<ssize_t>(pread(logDescriptor, log.data(), log.size(), 0), 0));
  return log;
}

ProcessOutcome ChildProcess::finish(StringRef input,
                                    std::chrono::seconds timeout) {
  using Ending = ProcessOutcome::Ending;
  DeferredInterrupts interrupts;
  // This fails only if the child is gone, which its status will tell.
  send(inputDescriptor, input.data(), input.size(), MSG_NOSIGNAL);
  shutdown(inputDescriptor, SHUT_WR);

  auto deadline = std::chrono::steady_clock::now() + timeout;
  std::optional<Ending> cutShort;
  while (!cutShort && !hasEnded()) {
    if (DeferredInterrupts::isPending())
      cutShort = Ending::Interrupted;
    else if (std::chrono::steady_clock::now() > deadline)
      cutShort = Ending::TimedOut;
    else
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  int status = killAndReap();
  if (cutShort)
    return {*cutShort, 0, readLog()};
  if (WIFSIGNALED(status))
    return {Ending::Killed, WTERMSIG(status), readLog()};
  return {Ending::Exited, WEXITSTATUS(status), readLog()};
}

} // namespace mlir::armedge
