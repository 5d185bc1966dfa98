// The `armedge` command.

#include "CommandLine.h"

#include "armedge/Support/Version.h"
#include "armedge/Vela/Vela.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/Signals.h"

#include <csignal>
#include <malloc.h>
#include <unistd.h>

using namespace mlir;
using namespace mlir::armedge;

static constexpr const Command *kCommands[] = {
    &kCompileCommand, &kRunCommand,    &kEvalCommand,   &kVerifyCommand,
    &kInspectCommand, &kImportCommand, &kBoardsCommand, &kConformanceCommand};

/// By default glibc returns each large tensor to the kernel, and the next one
/// pays for fresh pages again. And it keeps what one thread frees from the
/// others.
static void keepFreedMemory() {
#ifdef __GLIBC__
  constexpr int kLargestMmapThreshold = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargestMmapThreshold);
  mallopt(M_TRIM_THRESHOLD, 4 * kLargestMmapThreshold);
  mallopt(M_ARENA_MAX, 1);
#endif
}

/// A model within all limits may still be too large for this machine.
[[noreturn]] static void exitForLackOfMemory() {
  llvm::errs() << "error: out of memory; use a smaller model, smaller inputs "
                  "or fewer --threads\n";
  // This removes files that are half written.
  llvm::sys::RunInterruptHandlers();
  std::_Exit(1);
}

/// Weights are mapped, so reading those of a file that has shrunk is a fault.
[[noreturn]] static void exitForLostPage(int) {
  static constexpr llvm::StringLiteral kMessage =
      "error: the model's file changed while it was read; try again once it is "
      "saved\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::_Exit(1);
}

static void printHelp() {
  llvm::outs() << "armedge compiles PyTorch, ONNX and TFLite models for Arm's "
                  "Ethos-U NPUs.\n\n"
                  "Usage: armedge COMMAND ...\n\n";
  for (const Command *command : kCommands)
    llvm::outs() << llvm::formatv("  {0,-12}{1}\n", command->name,
                                  command->summary);
  llvm::outs() << "  --version   Print the versions of armedge, MLIR and Vela\n"
                  "\nExamples:\n";
  for (const Command *command : kCommands)
    llvm::outs() << command->examples.split('\n').first << "\n";
  llvm::outs() << "\n`armedge COMMAND --help` lists a command's flags.\n";
}

static Expected<std::string> describeVela() {
  Expected<std::unique_ptr<Vela>> vela = Vela::find();
  if (!vela)
    return vela.takeError();
  Expected<std::string> version = (*vela)->getVersion();
  if (!version)
    return version.takeError();
  return (*version + " (" + (*vela)->getPath() + ")").str();
}

static void printVersions() {
  Expected<std::string> vela = describeVela();
  llvm::outs() << "armedge " << getArmEdgeVersion()
               << "\nMLIR " LLVM_VERSION_STRING "\nVela "
               << (vela ? *vela : "unknown: " + toString(vela.takeError()))
               << "\n";
}

static LogicalResult dispatch(ArrayRef<StringRef> arguments) {
  StringRef name = arguments.empty() ? "" : arguments.consume_front();
  if (name == "help" && !arguments.empty())
    return dispatch({arguments.front(), "--help"});
  if (name == "help" || name == "--help" || name == "-h") {
    printHelp();
    return success();
  }
  if (name == "--version") {
    printVersions();
    return success();
  }

  std::vector<std::string> names = {"--help", "--version"};
  for (const Command *command : kCommands) {
    if (command->name == name)
      return command->execute(arguments);
    names.push_back(command->name.str());
  }
  if (name.empty())
    llvm::errs() << "error: a command is missing";
  else
    llvm::errs() << "error: unknown command '" << name << "'"
                 << suggestName(name, names);
  llvm::errs() << "; see `armedge --help`\n";
  return failure();
}

int main(int argc, char **argv) {
  keepFreedMemory();
  std::set_new_handler(exitForLackOfMemory);
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { exitForLackOfMemory(); });
  // A limit on the size of files becomes an error to report, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGBUS, exitForLostPage);

  LogicalResult result =
      dispatch(SmallVector<StringRef>(argv + 1, argv + argc));
  llvm::outs().flush();
  if (std::error_code error = llvm::outs().error()) {
    llvm::outs().clear_error();
    llvm::errs() << "error: cannot print: " << error.message() << "\n";
    return 1;
  }
  return failed(result);
}
