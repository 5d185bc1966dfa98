#include "CommandLine.h"
#include "armedge/Driver/Evaluation.h"

namespace mlir::armedge {

static constexpr Command::Description kEvalDescription = {
    "eval", "DIR SAMPLES", "Compare a compiled model with float on a data set",
    R"(  armedge eval out test.npz
  armedge eval out test.npz --json
)"};

namespace {
class EvalCommand : public Command {
public:
  EvalCommand() : Command(kEvalDescription) {}

private:
  std::vector<Flag> getFlags() override {
    return {
        {"DIR", "", &folder, "A folder that `armedge compile` wrote"},
        {"SAMPLES", "", &samples,
         "A .npy, a folder, or a .npz, which may hold `labels` too"},
        {"--json", "", &json, "Print the figures as JSON"},
    };
  }

  Expected<Evaluation> evaluate(Messages &messages) const {
    if (Error error = require(folder, "DIR"))
      return error;
    if (Error error = require(samples, "SAMPLES"))
      return error;
    Expected<CompiledModel> model = CompiledModel::load(folder);
    if (!model)
      return model.takeError();
    return Evaluation::measure(*model, samples, messages);
  }

  FailureOr<std::string> run(Messages &messages) override {
    Evaluation evaluation;
    if (failed(messages.check(evaluate(messages).moveInto(evaluation))))
      return failure();
    return json ? evaluation.toJson() : evaluation.summarize();
  }

  std::string folder, samples;
  bool json = false;
};
} // namespace

std::unique_ptr<Command> createEvalCommand() {
  return std::make_unique<EvalCommand>();
}

} // namespace mlir::armedge
