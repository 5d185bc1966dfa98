#include "CommandLine.h"
#include "armedge/Export/Inspect.h"

namespace mlir::armedge {

static constexpr Command::Description kInspectDescription = {
    "inspect", "PATH", "Tell what a result, or one of its files, holds",
    R"(  armedge inspect out
  armedge inspect out/npu0.tosa
  armedge inspect out --commands
)"};

namespace {
class InspectCommand : public Command {
public:
  InspectCommand() : Command(kInspectDescription) {}

private:
  std::vector<Flag> getFlags() override {
    return {{"PATH", "", &path,
             "A folder that `armedge compile` wrote, or a file in it"},
            {"--commands", "", &listsCommands,
             "List the operations of each command stream"}};
  }

  FailureOr<std::string> run(Messages &messages) override {
    std::string text;
    if (failed(messages.check(require(path, "PATH"))) ||
        failed(messages.check(
            (listsCommands ? inspectCommands(path) : inspect(path))
                .moveInto(text))))
      return failure();
    return text;
  }

  std::string path;
  bool listsCommands = false;
};
} // namespace

std::unique_ptr<Command> createInspectCommand() {
  return std::make_unique<InspectCommand>();
}

} // namespace mlir::armedge
