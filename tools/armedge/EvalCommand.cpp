#include "CommandLine.h"
#include "armedge/Measure/Evaluation.h"

namespace mlir::armedge {

static constexpr Command::Description kEvalDescription = {
    "eval", "DIR SAMPLES", "Compare a compiled model with float on a data set",
    R"(  armedge eval out test.npz
  armedge eval out test.npz --binary --json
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
        {"--binary", "", &useBinary,
         "Execute the command streams, in simulation"},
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
    if (Error error = useBinary ? model->checkHasBinaries() : Error::success())
      return makeError("cannot evaluate '{0}' with --binary: {1}", folder,
                       toString(std::move(error)));
    return Evaluation::measure(
        *model, samples, useBinary ? Engine::Binary : Engine::Tosa, messages);
  }

  FailureOr<std::string> run(Messages &messages) override {
    Evaluation evaluation;
    if (failed(messages.check(evaluate(messages).moveInto(evaluation))))
      return failure();
    return json ? evaluation.toJson() : evaluation.summarize();
  }

  std::string folder, samples;
  bool useBinary = false, json = false;
};
} // namespace

std::unique_ptr<Command> createEvalCommand() {
  return std::make_unique<EvalCommand>();
}

} // namespace mlir::armedge
