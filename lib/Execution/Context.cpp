#include "armedge/Execution/Context.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Execution/Evaluator.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"

namespace mlir::armedge {

void registerModelDialects(DialectRegistry &registry) {
  registry.insert<ArmEdgeDialect, func::FuncDialect, quant::QuantDialect,
                  tosa::TosaDialect>();
  registerEvaluationModels(registry);
}

std::unique_ptr<MLIRContext> createContext() {
  DialectRegistry registry;
  registerModelDialects(registry);
  // The work that pays to be spread goes through llvm::parallel.
  return std::make_unique<MLIRContext>(registry,
                                       MLIRContext::Threading::DISABLED);
}

static std::string describePlace(Location location) {
  Layer layer = Layer::of(location);
  if (!layer.getName().empty())
    return layer.describe();
  auto source = location->findInstanceOf<FileLineColLoc>();
  if (!source)
    return "";
  if (source.getLine() == 0)
    return source.getFilename().str();
  return llvm::formatv("{0}:{1}:{2}", source.getFilename().getValue(),
                       source.getLine(), source.getColumn());
}

static std::string describeDiagnostic(const Diagnostic &diagnostic) {
  std::string text = diagnostic.str();
  std::string place = describePlace(diagnostic.getLocation());
  if (place.empty() || StringRef(text).contains(place))
    return text;
  return place + ": " + text;
}

ScopedDiagnosticHandler collectDiagnostics(MLIRContext *context,
                                           Messages &messages) {
  context->printOpOnDiagnostic(false);
  return ScopedDiagnosticHandler(context, [&messages](Diagnostic &diagnostic) {
    std::string text = describeDiagnostic(diagnostic);
    for (const Diagnostic &note : diagnostic.getNotes())
      text += "\n  note: " + describeDiagnostic(note);
    messages.add({diagnostic.getSeverity(), std::move(text)});
    return success();
  });
}

} // namespace mlir::armedge
