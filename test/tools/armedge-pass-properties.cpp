// Runs passes, in a shuffled order, on generated graphs. Each must report
// `changed` exactly when the printed IR differs, leave its own output alone,
// and keep what the graph computes.

#include "RandomGraph.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Pipelines/Pipelines.h"
#include "mlir/IR/Verifier.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include <cmath>
#include <random>

using namespace mlir;
using namespace mlir::armedge;

namespace {

using Tensors = Evaluator::Tensors;

struct Options {
  llvm::cl::list<std::string> passes{llvm::cl::Positional, llvm::cl::OneOrMore,
                                     llvm::cl::desc("PASS{OPTIONS}...")};
  llvm::cl::opt<uint32_t> seeds{"seeds", llvm::cl::init(100),
                                llvm::cl::desc("The number of graphs")};
  llvm::cl::opt<double> tolerance{
      "tolerance", llvm::cl::init(0),
      llvm::cl::desc("The error allowed, as a share of an output's largest "
                     "value, or of 1")};
};

/// How often a pass changed a graph, and how often it did not.
struct Tally {
  int changed = 0;
  int unchanged = 0;
};

std::string print(ModuleOp module) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, OpPrintingFlags().enableDebugInfo().assumeVerified());
  return text;
}

/// Returns whether the pass reported a change.
Expected<bool> runPass(ModuleOp module, StringRef pass) {
  std::vector<PassRecord> records;
  if (failed(runPipeline(module, ("builtin.module(" + pass + ")").str(),
                         &records)) ||
      failed(verify(module)))
    return makeError("it fails, or its output is invalid");
  return records.back().changed;
}

Expected<Tensors> evaluate(ModuleOp module, ArrayRef<HostTensor> inputs) {
  OwningOpRef<ModuleOp> pinned = module.clone();
  if (Error error = runPass(*pinned, "armedge-pin-shapes").takeError())
    return error;
  Expected<std::unique_ptr<Evaluator>> evaluator =
      Evaluator::create(getEntryFunction(*pinned).getBody());
  if (!evaluator)
    return evaluator.takeError();
  return (*evaluator)->run(inputs);
}

Error compare(const Tensors &expected, const Tensors &actual,
              double tolerance) {
  if (expected.size() != actual.size())
    return makeError("it changes the number of outputs");
  for (auto [want, got] : llvm::zip_equal(expected, actual)) {
    if (want.getShape() != got.getShape() || want.getDType() != got.getDType())
      return makeError("it changes the type of an output");
    float peak = 1;
    for (float value : want.values<float>())
      peak = std::max(peak, std::abs(value));
    for (auto [a, b] :
         llvm::zip_equal(want.values<float>(), got.values<float>()))
      if (!(std::abs(a - b) <= tolerance * peak))
        return makeError("it changes a value from {0:e} to {1:e}", a, b);
  }
  return Error::success();
}

/// `text` holds the printed module, before and after.
Error checkReports(ModuleOp module, StringRef pass, std::string &text) {
  for (bool isOwnOutput : {false, true}) {
    Expected<bool> changed = runPass(module, pass);
    if (!changed)
      return changed.takeError();
    std::string before = std::exchange(text, print(module));
    if (*changed != (before != text))
      return makeError("it wrongly reports '{0}'",
                       *changed ? "changed" : "unchanged");
    if (!*changed)
      break;
    if (isOwnOutput)
      return makeError("it changes its own output");
  }
  return Error::success();
}

Error checkSeed(uint32_t seed, const Options &options,
                MutableArrayRef<Tally> tallies, MLIRContext &context) {
  RandomGraph reference =
      generateGraph(seed, /*hasDynamicBatch=*/false, context);
  Expected<Tensors> expected = evaluate(*reference.module, reference.inputs);
  if (!expected)
    return makeError("seed {0}: {1}", seed, toString(expected.takeError()));

  RandomGraph graph = generateGraph(seed, seed % 2 != 0, context);
  auto order = llvm::to_vector(llvm::seq(tallies.size()));
  llvm::shuffle(order.begin(), order.end(), std::mt19937(seed));
  std::string text = print(*graph.module);
  for (size_t index : order) {
    StringRef pass = options.passes[index];
    std::string before = text;
    auto check = [&]() -> Error {
      if (Error error = checkReports(*graph.module, pass, text))
        return error;
      if (text == before)
        return Error::success();
      Expected<Tensors> actual = evaluate(*graph.module, graph.inputs);
      return actual ? compare(*expected, *actual, options.tolerance)
                    : actual.takeError();
    };
    if (Error error = check())
      return makeError("seed {0}: {1}: {2}\n// Its input:\n{3}", seed, pass,
                       toString(std::move(error)), before);
    ++(text == before ? tallies[index].unchanged : tallies[index].changed);
  }
  return Error::success();
}

} // namespace

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  Options options;
  llvm::cl::ParseCommandLineOptions(argc, argv);
  DialectRegistry registry;
  registerDialects(registry);
  armedge::registerPasses();
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.loadAllAvailableDialects();

  llvm::ExitOnError exitOnError("error: ");
  SmallVector<Tally> tallies(options.passes.size());
  for (uint32_t seed = 0; seed < options.seeds; ++seed)
    exitOnError(checkSeed(seed, options, tallies, context));
  for (auto [pass, tally] : llvm::zip_equal(options.passes, tallies)) {
    llvm::outs() << llvm::formatv("{0}: {1} changed, {2} unchanged\n", pass,
                                  tally.changed, tally.unchanged);
    if (tally.changed == 0 || tally.unchanged == 0)
      exitOnError(makeError(
          "the graphs show only one side of {0}; add a motif for it", pass));
  }
}
