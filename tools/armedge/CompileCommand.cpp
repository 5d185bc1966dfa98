#include "ImportFlags.h"

#include "armedge/Driver/Board.h"
#include "armedge/Export/Emit.h"
#include "armedge/Export/Report.h"
#include "armedge/Export/Save.h"
#include "armedge/Support/ByteSize.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace mlir::armedge {

static Error parseInsertions(ArrayRef<std::string> values,
                             PassInsertion::Side side, CompileSpec &spec) {
  for (StringRef value : values) {
    auto [anchor, passes] = value.split('=');
    if (anchor.empty() || passes.empty())
      return makeError("cannot insert '{0}'; write PASS=NEW, as in "
                       "armedge-partition=canonicalize",
                       value);
    spec.insertions.push_back({side, anchor.str(), passes.str()});
  }
  return Error::success();
}

static Error parseBudget(StringRef flag, StringRef text, int64_t &bytes) {
  if (text.empty())
    return Error::success();
  if (Error error = parseByteSize(text).moveInto(bytes))
    return makeError("{0}: {1}", flag, toString(std::move(error)));
  return Error::success();
}

static Error parseMinSqnr(StringRef text, std::optional<double> &db) {
  if (text.empty())
    return Error::success();
  StringRef number = text.trim();
  number.consume_back_insensitive("dB");
  if (number.trim().getAsDouble(db.emplace()) || std::isnan(*db) || *db <= 0 ||
      *db >= Manifest::kSqnrLimitDb)
    return makeError("--min-sqnr takes decibels between 0 and {0:f0}, such as "
                     "25, but got '{1}'",
                     Manifest::kSqnrLimitDb, text);
  return Error::success();
}

static SmallString<128> normalize(StringRef path) {
  SmallString<128> absolute(path);
  std::ignore = llvm::sys::fs::make_absolute(absolute);
  llvm::sys::path::remove_dots(absolute, /*remove_dot_dot=*/true);
  return absolute;
}

static void printPasses(ArrayRef<PassRecord> passes) {
  for (const PassRecord &pass : passes)
    llvm::errs() << llvm::formatv("{0,-40} {1,9:f1} ms  {2}\n", pass.name,
                                  pass.seconds * 1e3,
                                  pass.changed ? "changed" : "unchanged");
}

namespace {
struct CompileRequest {
  std::vector<Flag> getFlags() {
    return {
        {"MODEL", "", &model,
         "A .pt2 from torch.export.save, an .onnx, a .tflite, MLIR, or TOSA"},
        {"--board", "BOARD", &board,
         "One of `armedge boards`, or a file of your own: stands for\n"
         "the target, the memories, budgets and the form to emit"},
        {"--target", "TARGET", &spec.target,
         "ethos-u55-32, -64, -128 or -256; ethos-u65-256 or -512;\n"
         "ethos-u85-128, -256, -512, -1024 or -2048;\n"
         "tosa-1.0+int or tosa-1.0+fp, which stop at TOSA"},
        {"--calibration", "SAMPLES", &calibrations,
         "Typical inputs: a .npy, a .npz or a folder of .npy;\n"
         "repeatable, and state starts anew with each"},
        {"--output", "DIR", &folder, "The folder for the result", "-o"},
        {"--emit", "FORMATS", &formats,
         "Also write pte (ExecuTorch), tflite (TFLite Micro) or c\n"
         "(bare metal), as in --emit pte,c; or pte-linux"},
        {"--c-name", "NAME", &emit.cName,
         "Names the C files and their symbols (default: model)"},
        {"--report", "FILE.html", &reportPath,
         "Write a page with each layer's cycles, memory and error"},
        {"--scheme", "SCHEME", &spec.scheme,
         "int8, a16w8 or a8w4 everywhere. Without it, int8 and\n"
         "whatever more it takes to keep the model's results"},
        {"--quant-config", "FILE", &spec.quantConfig,
         "Rules that quantize some layers differently"},
        {"--quant-rule", "RULE", &spec.quantRules,
         "One more, as in 'module head = a16w8'; repeatable"},
        {"--quant-report", "LEVEL", &quantReport,
         "Tell what the rules came to: summary or detail"},
        {"--observer", "METHOD", &spec.observer,
         "Choose ranges by histogram (default), percentile or minmax"},
        {"--optimize", "GOAL", &goal,
         "Spend compile time on accuracy, cycles or sram"},
        {"--min-sqnr", "DB", &minSqnr,
         "Find the cheapest mix of 8 and 16 bits that reaches DB, and\n"
         "with --optimize cycles, of coarser weights too"},
        {"--io-layout", "LAYOUT", &ioLayout,
         "nchw (default) or nhwc, for inputs and outputs of rank 4"},
        {"--io-type", "[NAME=]TYPE", &spec.ioTypes,
         "int8, uint8, int16 or float32, then [:SCALE[:ZERO_POINT]];\n"
         "NAME is a tensor's, inputs or outputs; repeatable"},
        {"--input-mean", "[NAME=]MEANS", &spec.inputMeans,
         "Take uint8 pixels in place of an image that was normalized"},
        {"--input-std", "[NAME=]STDS", &spec.inputStds,
         "with these, as in 0.485,0.456,0.406 and 0.229,0.224,0.225"},
        {"--require-npu", "", &spec.requireNpu,
         "Fail if an op would stay on the CPU"},
        {"--runtime-weights", "", &spec.runtimeWeights,
         "On a U55 or U65, run attention's products as convolutions;\n"
         "many times faster, but not confirmed on hardware"},
        {"--sram-budget", "SIZE", &sramBudget,
         "Find the fastest result that fits this SRAM, as in 384KiB"},
        {"--flash-budget", "SIZE", &flashBudget,
         "The same for weights and command streams, as in 2M"},
        {"--system-config", "NAME", &spec.systemConfig, "Vela's system config"},
        {"--memory-mode", "NAME", &spec.memoryMode, "Vela's memory mode"},
        {"--vela-config", "FILE", &options.velaConfig,
         "A board's .ini file that defines those two"},
        {"--vela-flag", "FLAG", &options.velaFlags,
         "As in --vela-flag=--optimise=Size; repeatable"},
        {"--vela", "PATH", &options.vela.path, "The Vela to run"},
        {"--vela-timeout", "SECONDS", &velaTimeout,
         "When to give up on Vela (default: 300)"},
        {"--print-pipeline", "", &printPipeline,
         "Print the passes for armedge-opt, and stop"},
        {"--report-passes", "", &reportPasses,
         "Tell each pass's time, and whether it changed anything"},
        {"--insert-before", "PASS=NEW", &before,
         "Run the passes NEW before PASS; repeatable"},
        {"--insert-after", "PASS=NEW", &after,
         "Run the passes NEW after PASS; repeatable"},
        {"--json", "", &json, "Print model.json in place of the summary"},
    };
  }

  Error checkReportPath() const {
    if (reportPath.empty())
      return Error::success();
    if (!StringRef(reportPath).ends_with_insensitive(".html"))
      return makeError("--report writes a web page, so its name must end in "
                       ".html, unlike '{0}'",
                       reportPath);
    StringRef parent = llvm::sys::path::parent_path(reportPath);
    if (!parent.empty() && normalize(parent) != normalize(folder) &&
        !llvm::sys::fs::is_directory(parent))
      return makeError("cannot write '{0}': there is no folder '{1}'",
                       reportPath, parent);
    return checkReportReplaceable(reportPath);
  }

  Error saveReport(const Manifest &manifest) const {
    if (reportPath.empty())
      return Error::success();
    if (Error error =
            saveReportPage(manifest, llvm::sys::path::stem(model), reportPath))
      return makeError("the model is compiled, but {0}",
                       toString(std::move(error)));
    return Error::success();
  }

  Error parse(Invocation &call) {
    if (Error error =
            call.parse(importFlags.insertInto(getFlags(), "--min-sqnr")))
      return error;
    if (velaTimeout)
      options.vela.timeout = std::chrono::seconds(velaTimeout);
    if (Error error =
            printPipeline ? Error::success() : call.require(model, "MODEL"))
      return error;
    if (Error error = board.empty()
                          ? call.require(spec.target, "--target or --board")
                          : Error::success())
      return error;
    if (Error error =
            printPipeline ? Error::success() : call.require(folder, "-o"))
      return error;
    if (llvm::sys::fs::exists(folder) && !llvm::sys::fs::is_directory(folder))
      return makeError("'{0}' is not a folder; give -o one, or a new name",
                       folder);
    for (const std::string &list : formats)
      for (StringRef format : llvm::split(list, ','))
        emit.formats.push_back(format.trim().lower());
    spec.calibration = Samples::joinPaths(calibrations);
    importOptions = importFlags.getOptions();
    spec.inputShapes = importOptions.inputShapes;
    importOptions.samples = spec.calibration;
    options.profileLayers = !reportPath.empty();
    if (Error error = checkReportPath())
      return error;
    if (Error error = parseChoice(ioLayout, spec.ioLayout))
      return error;
    if (Error error = parseChoice(goal, spec.goal))
      return error;
    if (Error error = parseChoice(quantReport, spec.quantReport))
      return error;
    if (Error error = parseMinSqnr(minSqnr, options.minSqnrDb))
      return error;
    if (options.minSqnrDb && printPipeline)
      return makeError(
          "the passes for --min-sqnr depend on its search; compile once, and "
          "pass the {0} that it writes to --quant-config",
          CompiledModel::kRulesFile);
    if (spec.isTuned() && printPipeline)
      return makeError("the passes for --optimize {0} depend on its search; "
                       "leave out one of the two flags",
                       goal);
    if (Error error =
            parseBudget("--sram-budget", sramBudget, options.sramBudget))
      return error;
    if (Error error =
            parseBudget("--flash-budget", flashBudget, options.flashBudget))
      return error;
    if (!board.empty()) {
      Expected<Board> found = Board::find(board);
      if (!found)
        return found.takeError();
      if (Error error = found->applyTo(spec, options, emit.formats))
        return error;
    }
    if (Error error = emit.check(spec.target))
      return error;
    if (Error error =
            parseInsertions(before, PassInsertion::Side::Before, spec))
      return error;
    return parseInsertions(after, PassInsertion::Side::After, spec);
  }

  Expected<std::string> run(Invocation &call) {
    Messages &messages = call.messages;
    if (Error error = parse(call))
      return error;
    if (printPipeline) {
      FailureOr<std::string> pipeline =
          getPipeline(model, importOptions, spec, messages);
      if (failed(pipeline))
        return llvm::make_error<Stopped>();
      return *pipeline + "\n";
    }

    std::vector<PassRecord> passes;
    LoadedModel source(model, importOptions);
    options.formats = emit.formats;
    FailureOr<CompiledModel> result = compile(source, spec, options, messages,
                                              reportPasses ? &passes : nullptr);
    printPasses(passes);
    if (failed(result) || failed(emitFormats(*result, emit, messages)) ||
        failed(messages.check(saveModel(*result, folder, messages))) ||
        failed(messages.check(saveReport(result->manifest))))
      return llvm::make_error<Stopped>();
    if (json)
      return formatManifestFile(result->manifest);
    return call.quiet ? std::string() : result->manifest.summarize();
  }

  std::string model, folder, reportPath, sramBudget, flashBudget, minSqnr;
  std::string board, goal, quantReport, ioLayout;
  ImportFlags importFlags;
  ImportOptions importOptions;
  CompileSpec spec;
  CompileOptions options;
  EmitOptions emit;
  std::vector<std::string> calibrations, formats, before, after;
  unsigned velaTimeout = 0;
  bool printPipeline = false, reportPasses = false, json = false;
};
} // namespace

constexpr Command kCompileCommand = {
    "compile",
    "MODEL (--board BOARD | --target TARGET) [--calibration SAMPLES] -o DIR",
    "Compile a model for an Ethos-U NPU",
    R"(  armedge compile model.pt2 --target ethos-u55-128 --calibration samples.npz -o out
  armedge compile model.pt2 --board himax-we2 --calibration samples.npz -o out
  armedge compile model.pt2 --target ethos-u55-128 --calibration samples.npz --emit pte -o out
  armedge compile model.pt2 --target ethos-u85-256 --calibration samples.npz \
      --io-layout nhwc --io-type inputs=uint8 --emit tflite,c -o camera
  armedge compile vad.onnx --target ethos-u55-128 --calibration speech.npz \
      --input-value sr=16000 --state state=stateN -o vad
  armedge compile model.pt2 --target tosa-1.0+fp -o float
)",
    [](Invocation &call) { return CompileRequest().run(call); }};

} // namespace mlir::armedge
