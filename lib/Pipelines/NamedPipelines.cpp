#include "Stages.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

namespace mlir::armedge {

namespace {
using llvm::cl::desc;

std::vector<std::string> toVector(ArrayRef<std::string> list) { return list; }

Expected<std::string> printStages(const CompileSpec &spec, Stage first,
                                  Stage last) {
  PassList passes;
  for (Stage stage : listStages(first, last))
    llvm::append_range(passes, getStagePasses(stage, spec));
  return printPasses(spec, passes);
}

struct PrepareOptions : PassPipelineOptions<PrepareOptions> {
  Option<std::string> target{*this, "target", desc("What to compile for")};
  Option<bool> training{*this, "training",
                        desc("Keep what quantization-aware training needs")};
  ListOption<std::string> shapes{*this, "shapes", desc("As --input-shape")};
  Option<std::string> samples{*this, "samples",
                              desc("Samples that pin dynamic shapes")};
  Option<std::string> scheme{*this, "scheme", desc("As --scheme")};
  Option<std::string> config{*this, "config", desc("As --quant-config")};
  ListOption<std::string> rules{*this, "rules", desc("Quantization rules")};

  Expected<std::string> printPipeline() const {
    CompileSpec spec{.target = target,
                     .calibration = samples,
                     .scheme = scheme,
                     .quantConfig = config,
                     .quantRules = toVector(rules),
                     .inputShapes = toVector(shapes)};
    return printPasses(spec, getPreparePasses(spec, training));
  }
};

struct QuantizeOptions : PassPipelineOptions<QuantizeOptions> {
  Option<std::string> samples{*this, "samples", desc("As --calibration")};
  Option<std::string> observer{*this, "observer",
                               desc("How ranges are chosen")};

  Expected<std::string> printPipeline() const {
    return printStages({.calibration = samples, .observer = observer},
                       Stage::Annotated, Stage::Quantized);
  }
};

struct ToTosaOptions : PassPipelineOptions<ToTosaOptions> {
  Option<std::string> ioLayout{*this, "io-layout", desc("As --io-layout")};
  ListOption<std::string> ioTypes{*this, "io-types", desc("As --io-type")};
  Option<bool> requireNpu{*this, "require-npu", desc("As --require-npu")};

  Expected<std::string> printPipeline() const {
    CompileSpec spec{.ioTypes = toVector(ioTypes), .requireNpu = requireNpu};
    if (Error error = parseChoice(ioLayout, spec.ioLayout))
      return error;
    return printStages(spec, Stage::Shaped, Stage::Lowered);
  }
};

/// As upstream's PassPipelineRegistration, whose builder cannot fail.
template <typename Options>
void registerPipeline(StringRef name, StringRef description) {
  auto build = [](OpPassManager &manager, StringRef text,
                  function_ref<LogicalResult(const Twine &)> report) {
    Options options;
    if (failed(options.parseFromString(text)))
      return failure();
    Expected<std::string> passes = options.printPipeline();
    if (!passes)
      return report(toString(passes.takeError()));
    return parsePassPipeline(*passes, manager);
  };
  registerPassPipeline(name, description, build,
                       [](auto showHelp) { showHelp(Options()); });
}
} // namespace

void registerNamedPipelines() {
  registerPipeline<PrepareOptions>(
      "armedge-prepare",
      "Cleans an imported model, folds it and fits it to the target");
  registerPipeline<QuantizeOptions>(
      "armedge-quantize",
      "Annotates, calibrates and converts a prepared model");
  registerPipeline<ToTosaOptions>(
      "armedge-to-tosa",
      "Shapes the boundary, partitions, lowers to TOSA and validates");
}

} // namespace mlir::armedge
