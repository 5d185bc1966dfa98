#include "CommandLine.h"

#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Data/Npy.h"
#include "armedge/Export/FileProgram.h"
#include "armedge/Measure/IndexChecker.h"
#include "armedge/Measure/Saturation.h"
#include "armedge/Support/Ownership.h"
#include "armedge/Support/Progress.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FileSystem.h"

namespace mlir::armedge {

namespace {
struct RunRequest {
  Error parse(Invocation &call) {
    if (Error error = call.parse(
            {{"PATH", "", &path,
              "A folder that `armedge compile` wrote, or a .pte or .tflite\n"
              "of any compiler that is wholly on the NPU"},
             {"SAMPLES", "", &samplesPath,
              "Inputs as PyTorch takes them: a .npy, a .npz or a folder"},
             {"--output", "FILE", &outputPath,
              "The .npz for output_0, ..., dequantized, a row for each sample",
              "-o"},
             {"--binary", "", &useBinary,
              "Execute the command streams, in simulation"},
             {"--float", "", &useFloat,
              "Run the float graph, to compare with"}}))
      return error;
    for (auto [value, name] : {std::pair{&path, "PATH"},
                               {&samplesPath, "SAMPLES"},
                               {&outputPath, "-o"}})
      if (Error error = call.require(*value, name))
        return error;
    if (useBinary && useFloat)
      return makeError("--binary runs the command streams, and --float the "
                       "float graph; leave out one of the two");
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

  Error runSamples(const Program &program,
                   function_ref<Error(const Samples &)> checkSamples) const {
    std::unique_ptr<Samples> samples;
    if (Error error =
            Samples::open(samplesPath, program.getInputs()).moveInto(samples))
      return error;
    if (Error error = checkSamples(*samples))
      return error;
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

  Error explain(Error error) const {
    return makeError("cannot run '{0}': {1}", path, toString(std::move(error)));
  }

  Error runFolder(Messages &messages) const {
    Expected<CompiledModel> model = CompiledModel::load(path);
    if (!model)
      return model.takeError();
    Expected<std::unique_ptr<Program>> program =
        useFloat
            ? model->loadFloatProgram()
            : model->loadProgram(useBinary ? Engine::Binary : Engine::Tosa);
    if (!program)
      return explain(program.takeError());
    return runSamples(**program, [&](const Samples &samples) {
      Error error = IndexChecker(*model).check(samples);
      if (!error && !useFloat)
        warnOfSaturation(*model, program->get(), samples, messages);
      return error;
    });
  }

  Error runFile(Messages &messages) const {
    Expected<std::unique_ptr<FileProgram>> program = FileProgram::load(path);
    if (!program)
      return explain(program.takeError());
    if (useFloat)
      return explain(makeError("it holds no float graph; give --float the "
                               "folder that `armedge compile` wrote"));
    return runSamples(**program, [&](const Samples &samples) {
      // With no float graph to show harm, `warnOfSaturation` only tells.
      CompiledModel model;
      model.manifest.inputs = (*program)->getInputEncodings();
      if (warnOfSaturation(model, nullptr, samples, messages))
        messages.warn("some samples lie well beyond an input's range, "
                      "and saturate; the file has scales, so give real values "
                      "and not codes");
      return Error::success();
    });
  }

  std::string path, samplesPath, outputPath;
  bool useBinary = false, useFloat = false;
};
} // namespace

static Expected<std::string> runModel(Invocation &call) {
  RunRequest request;
  if (Error error = request.parse(call))
    return error;
  StringRef path = request.path;
  bool isFile = llvm::sys::fs::is_regular_file(path) ||
                (!llvm::sys::fs::exists(path) &&
                 (path.ends_with(".pte") || path.ends_with(".tflite")));
  if (Error error = isFile ? request.runFile(call.messages)
                           : request.runFolder(call.messages))
    return error;
  return "";
}

constexpr Command kRunCommand = {"run", "PATH SAMPLES -o OUTPUTS.npz",
                                 "Run a compiled model on this machine",
                                 R"(  armedge run out test.npz -o int8.npz
  armedge run out test.npz --float -o float.npz
  armedge run out test.npz --binary -o npu.npz
  armedge run out/model.pte test.npz -o npu.npz
)",
                                 runModel};

} // namespace mlir::armedge
