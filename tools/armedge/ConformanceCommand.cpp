#include "CommandLine.h"

#include "armedge/Conformance/Conformance.h"
#include "armedge/Driver/Board.h"

namespace mlir::armedge {

static Expected<std::string> runConformance(Invocation &call) {
  CompileSpec spec;
  CompileOptions options;
  std::string board, folder;
  if (Error error = call.parse(
          {{"--board", "BOARD", &board,
            "One of `armedge boards`, or a file of your own"},
           {"--target", "TARGET", &spec.target,
            "The board's NPU, such as ethos-u55-128"},
           {"--output", "DIR", &folder, "The folder for conformance.c", "-o"},
           {"--system-config", "NAME", &spec.systemConfig,
            "Vela's system config"},
           {"--memory-mode", "NAME", &spec.memoryMode, "Vela's memory mode"},
           {"--vela-config", "FILE", &options.velaConfig,
            "A board's .ini file that defines those two"},
           {"--vela", "PATH", &options.vela.path, "The Vela to run"}}))
    return error;
  if (!board.empty()) {
    Expected<Board> found = Board::find(board);
    if (!found)
      return found.takeError();
    std::vector<std::string> unusedFormats;
    if (Error error = found->applyTo(spec, options, unusedFormats))
      return error;
  }
  if (Error error = call.require(spec.target, "--target or --board"))
    return error;
  if (Error error = call.require(folder, "-o"))
    return error;
  FailureOr<std::string> summary =
      saveConformanceProgram(folder, spec, options, call.messages);
  if (failed(summary))
    return llvm::make_error<Stopped>();
  return call.quiet ? std::string() : *summary;
}

constexpr Command kConformanceCommand = {
    "conformance", "(--board BOARD | --target TARGET) -o DIR",
    "Write a C program that compares a board's NPU with the simulator",
    R"(  armedge conformance --board himax-we2 -o check
)",
    runConformance};

} // namespace mlir::armedge
