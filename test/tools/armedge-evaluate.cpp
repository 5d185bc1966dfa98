// Runs a model in the float evaluator, with no pass in between, for its tests.

#include "armedge/Data/Npy.h"
#include "armedge/Data/Samples.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Import/LoadModel.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::armedge;
namespace cl = llvm::cl;

/// Prints the results of each public function, which has no arguments.
static void printResults(ModuleOp module) {
  for (func::FuncOp function : module.getOps<func::FuncOp>()) {
    if (!function.isPublic())
      continue;
    llvm::outs() << "@" << function.getName() << "\n";
    auto evaluator = Evaluator::create(function.getBody());
    auto results = evaluator ? (*evaluator)->run({}) : evaluator.takeError();
    if (!results) {
      llvm::outs() << "error: " << llvm::toString(results.takeError()) << "\n";
      continue;
    }
    for (const HostTensor &result : *results) {
      llvm::outs() << getDTypeName(result.getDType())
                   << formatShape(result.getShape());
      for (int64_t i = 0; i < result.getNumElements(); ++i)
        llvm::outs() << llvm::format(" %g", result.getElement(i));
      llvm::outs() << "\n";
    }
  }
}

static void writeResults(func::FuncOp function, StringRef samplesPath,
                         StringRef outputPath) {
  llvm::ExitOnError exitOnError("error: ");
  SmallVector<InputSignature> inputs;
  for (BlockArgument input : function.getArguments())
    inputs.push_back({getInputName(function, input.getArgNumber()),
                      Shape(getShape(input)),
                      getStorageDType(input.getType())});
  SmallVector<std::string> names;
  for (unsigned index = 0; index < function.getNumResults(); ++index)
    names.push_back("output_" + std::to_string(index));

  auto evaluator = exitOnError(Evaluator::create(function.getBody()));
  auto samples = exitOnError(Samples::open(samplesPath, inputs));
  auto writer =
      exitOnError(NpzWriter::create(outputPath, names, samples->size()));
  for (size_t index = 0; index < samples->size(); ++index)
    exitOnError(writer->append(
        exitOnError(evaluator->run(exitOnError(samples->read(index))))));
  exitOnError(writer->finish());
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  cl::opt<std::string> modelPath(cl::Positional, cl::Required,
                                 cl::desc("<model, or MLIR functions>"));
  cl::opt<std::string> samplesPath(cl::Positional, cl::desc("[samples]"));
  cl::opt<std::string> outputPath("o", cl::desc("The .npz file to write"));
  cl::list<std::string> inputShapes("input-shape", cl::desc("[NAME=]SHAPE"));
  cl::list<std::string> inputValues("input-value", cl::desc("NAME=VALUE"));
  cl::list<std::string> outputs("outputs", cl::CommaSeparated,
                                cl::desc("Where the model ends"));
  cl::ParseCommandLineOptions(argc, argv);
  std::unique_ptr<MLIRContext> context = createContext();
  context->loadDialect<ArmEdgeDialect>();
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler diagnostics(sources, context.get());

  // Without samples the file is no model, but a list of test functions.
  OwningOpRef<ModuleOp> module =
      samplesPath.empty() ? parseSourceFile<ModuleOp>(modelPath, context.get())
                          : loadModel(modelPath, context.get(),
                                      {.inputShapes = inputShapes,
                                       .samples = samplesPath,
                                       .inputValues = inputValues,
                                       .outputs = outputs});
  if (!module || !getEntryFunction(*module))
    return 1;
  if (samplesPath.empty())
    printResults(*module);
  else
    writeResults(getEntryFunction(*module), samplesPath, outputPath);
}
