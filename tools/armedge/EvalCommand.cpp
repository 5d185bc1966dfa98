#include "CommandLine.h"
#include "armedge/Measure/Evaluation.h"

namespace mlir::armedge {

static Expected<std::string> runEval(Invocation &call) {
  std::string folder, samples;
  bool useBinary = false, json = false;
  if (Error error = call.parse(
          {{"DIR", "", &folder, "A folder that `armedge compile` wrote"},
           {"SAMPLES", "", &samples,
            "A .npy, a folder, or a .npz, which may hold `labels` too"},
           {"--binary", "", &useBinary,
            "Execute the command streams, in simulation"},
           {"--json", "", &json, "Print the figures as JSON"}}))
    return error;
  if (Error error = call.require(folder, "DIR"))
    return error;
  if (Error error = call.require(samples, "SAMPLES"))
    return error;
  Expected<CompiledModel> model = CompiledModel::load(folder);
  if (!model)
    return model.takeError();
  if (Error error = useBinary ? model->checkHasBinaries() : Error::success())
    return makeError("cannot evaluate '{0}' with --binary: {1}", folder,
                     toString(std::move(error)));
  Expected<Evaluation> evaluation = Evaluation::measure(
      *model, samples, useBinary ? Engine::Binary : Engine::Tosa,
      call.messages);
  if (!evaluation)
    return evaluation.takeError();
  return json ? evaluation->toJson() : evaluation->summarize();
}

constexpr Command kEvalCommand = {
    "eval", "DIR SAMPLES", "Compare a compiled model with float on a data set",
    R"(  armedge eval out test.npz
  armedge eval out test.npz --binary --json
)",
    runEval};

} // namespace mlir::armedge
