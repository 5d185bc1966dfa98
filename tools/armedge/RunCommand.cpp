#include "CommandLine.h"

#include "armedge/Data/Npy.h"
#include "armedge/Driver/CompiledModel.h"
#include "armedge/Driver/Saturation.h"
#include "armedge/Support/Ownership.h"
#include "armedge/Support/Progress.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FileSystem.h"

namespace mlir::armedge {

static constexpr Command::Description kRunDescription = {
    "run", "DIR SAMPLES -o OUTPUTS.npz", "Run a compiled model on this machine",
    R"(  armedge run out test.npz -o int8.npz
  armedge run out test.npz --float -o float.npz
)"};

namespace {
class RunCommand : public Command {
public:
  RunCommand() : Command(kRunDescription) {}

private:
  std::vector<Flag> getFlags() override {
    return {
        {"DIR", "", &folder, "A folder that `armedge compile` wrote"},
        {"SAMPLES", "", &samplesPath,
         "Inputs as PyTorch takes them: a .npy, a .npz or a folder"},
        {"--output", "FILE", &outputPath,
         "The .npz for output_0, ..., dequantized, a row for each sample",
         "-o"},
        {"--float", "", &useFloat, "Run the float graph, to compare with"},
    };
  }

  Error checkArguments() const {
    for (auto [value, name] : {std::pair{&folder, "DIR"},
                               {&samplesPath, "SAMPLES"},
                               {&outputPath, "-o"}})
      if (Error error = require(*value, name))
        return error;
    if (llvm::sys::fs::equivalent(samplesPath, outputPath))
      return makeError("the outputs would replace the samples in '{0}'; give "
                       "-o another file",
                       outputPath);
    if (outputPath.ends_with(".npy"))
      return makeError("the outputs are a .npz file, unlike '{0}'; give -o a "
                       "name that ends so",
                       outputPath);
    return checkReplaceable(outputPath, "the outputs", [&](StringRef bytes) {
      return NpzWriter::isOwnArchive(outputPath, bytes);
    });
  }

  Error runSamples(const CompiledModel &model, const Program &program,
                   Messages &messages) const {
    std::unique_ptr<Samples> samples;
    if (Error error =
            Samples::open(samplesPath, program.getInputs()).moveInto(samples))
      return error;
    if (!useFloat)
      warnOfSaturation(model, *samples, messages);
    std::vector<std::string> names;
    for (size_t index : llvm::seq(program.getNumOutputs()))
      names.push_back("output_" + std::to_string(index));
    std::unique_ptr<NpzWriter> writer;
    if (Error error = NpzWriter::create(outputPath, names, samples->size())
                          .moveInto(writer))
      return error;

    Progress progress("Running", samples->size());
    if (Error error = program.runAll(
            *samples, llvm::to_vector(llvm::seq(samples->size())),
            [&](const Sample &outputs) {
              progress.advance();
              return writer->append(outputs);
            }))
      return error;
    return writer->finish();
  }

  Error loadAndRun(Messages &messages) const {
    if (Error error = checkArguments())
      return error;
    Expected<CompiledModel> model = CompiledModel::load(folder);
    if (!model)
      return model.takeError();
    Expected<std::unique_ptr<Program>> program =
        useFloat ? model->loadFloatProgram() : model->loadProgram();
    if (!program)
      return makeError("cannot run '{0}': {1}", folder,
                       toString(program.takeError()));
    return runSamples(*model, **program, messages);
  }

  FailureOr<std::string> run(Messages &messages) override {
    if (failed(messages.check(loadAndRun(messages))))
      return failure();
    return std::string();
  }

  std::string folder, samplesPath, outputPath;
  bool useFloat = false;
};
} // namespace

std::unique_ptr<Command> createRunCommand() {
  return std::make_unique<RunCommand>();
}

} // namespace mlir::armedge
