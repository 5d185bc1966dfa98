#include "CommandLine.h"

#include "armedge/Conformance/Conformance.h"

namespace mlir::armedge {

static Expected<std::string> runConformance(Invocation &call) {
  CompileSpec spec;
  CompileOptions options;
  std::string folder;
  if (Error error = call.parse(
          {{"--target", "TARGET", &spec.target,
            "The board's NPU, such as ethos-u55-128"},
           {"--output", "DIR", &folder, "The folder for conformance.c", "-o"},
           {"--system-config", "NAME", &spec.systemConfig,
            "Vela's system config"},
           {"--memory-mode", "NAME", &spec.memoryMode, "Vela's memory mode"},
           {"--vela-config", "FILE", &options.velaConfig,
            "A board's .ini file that defines those two"},
           {"--vela", "PATH", &options.vela.path, "The Vela to run"}}))
    return error;
  if (Error error = call.require(spec.target, "--target"))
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
    "conformance", "--target TARGET -o DIR",
    "Write a C program that compares a board's NPU with the simulator",
    R"(  armedge conformance --target ethos-u55-128 -o check
)",
    runConformance};

} // namespace mlir::armedge
