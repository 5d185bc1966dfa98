#include "Bundle.h"
#include "Fuzzers.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Types.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Import/Import.h"
#include "armedge/Import/LoadModel.h"

namespace mlir::armedge::fuzz {

/// A context is slow to make, but never frees an attribute.
static MLIRContext *getImportContext() {
  static std::unique_ptr<MLIRContext> context;
  static int numUses = 0;
  if (numUses++ % 200 == 0) {
    DialectRegistry registry;
    registerEvaluationModels(registry);
    context = std::make_unique<MLIRContext>(registry,
                                            MLIRContext::Threading::DISABLED);
  }
  return context.get();
}

/// The kernels trust the verifiers, so running a graph shows what those miss.
static void evaluateOnOnes(func::FuncOp main) {
  bool hasLoop = false;
  main.walk([&](WhileOp) { hasLoop = true; });
  if (hasLoop || !hasOnlySmallTensors(main))
    return;
  auto evaluator = Evaluator::create(main.getBody());
  if (!isOk(evaluator))
    return;
  Evaluator::Tensors inputs;
  for (Value input : main.getArguments())
    inputs.push_back(HostTensor::filled(getStorageDType(input.getType()),
                                        getShape(input), 1));
  llvm::consumeError((*evaluator)->run(inputs).takeError());
}

static void
importAndEvaluate(function_ref<OwningOpRef<ModuleOp>(MLIRContext *)> read) {
  MLIRContext *context = getImportContext();
  bool hasError = false;
  ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
    hasError |= diagnostic.getSeverity() == DiagnosticSeverity::Error;
  });
  OwningOpRef<ModuleOp> module = read(context);
  require(hasError == !module, "an import gives either a module or an error");
  if (module)
    evaluateOnOnes(getEntryFunction(*module));
}

void fuzzPt2(StringRef input) {
  std::vector<Member> members = splitBundle(input);
  std::string path = writeScratchFile(
      members.empty() ? input.str() : zipMembers(members, /*compress=*/false));
  importAndEvaluate(
      [&](MLIRContext *context) { return importPt2(path, context); });
}

void fuzzTflite(StringRef input) {
  if (input.substr(4, 4) != "TFL3")
    return;
  std::string path = writeScratchFile(input.str());
  importAndEvaluate(
      [&](MLIRContext *context) { return loadModel(path, context); });
}

} // namespace mlir::armedge::fuzz
