#include "CommandLine.h"
#include "armedge/Export/Inspect.h"

namespace mlir::armedge {

static Expected<std::string> runInspect(Invocation &call) {
  std::string path;
  bool listsCommands = false, listsSettings = false;
  if (Error error = call.parse(
          {{"PATH", "", &path,
            "A folder that `armedge compile` wrote, or a file in it"},
           {"--commands", "", &listsCommands,
            "List the operations of each command stream"},
           {"--settings", "", &listsSettings,
            "List the register settings that each one uses"}}))
    return error;
  if (Error error = call.require(path, "PATH"))
    return error;
  if (listsCommands && listsSettings)
    return makeError("--commands and --settings are two listings; choose one");
  if (listsSettings)
    return inspectSettings(path);
  return listsCommands ? inspectCommands(path) : inspect(path);
}

constexpr Command kInspectCommand = {
    "inspect", "PATH", "Tell what a result, or one of its files, holds",
    R"(  armedge inspect out
  armedge inspect out/npu0.tosa
  armedge inspect out --commands
)",
    runInspect};

} // namespace mlir::armedge
