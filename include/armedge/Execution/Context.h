// The MLIR context in which a model is read and evaluated.

#ifndef ARMEDGE_EXECUTION_CONTEXT_H
#define ARMEDGE_EXECUTION_CONTEXT_H

#include "armedge/Support/Messages.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::armedge {

/// The dialects of a model at any stage, with the evaluator's external models.
void registerModelDialects(DialectRegistry &registry);

/// A context with those dialects. Running passes adds what only they need.
std::unique_ptr<MLIRContext> createContext();

/// Records the diagnostics of `context` for as long as the result lives.
ScopedDiagnosticHandler collectDiagnostics(MLIRContext *context,
                                           Messages &messages);

/// Without its weights, the bytecode only names their resources.
std::string writeBytecode(ModuleOp module, bool withWeights = true);

/// A module with a context of its own. A context never frees an attribute, so
/// only the end of both gives the memory back.
class OwnedModule {
public:
  OwnedModule() = default;
  OwnedModule(OwnedModule &&) noexcept = default;

  /// A copy in a new context. The two share each weight until both have let go
  /// of it, so either may outlive the other.
  OwnedModule clone() const;

  /// Lets go of the weights that passes have replaced. No other module may be
  /// alive in the context.
  void releaseUnusedWeights();

  void reset() {
    module = nullptr;
    context.reset();
  }

  /// Clones keep it alive, since a weight may be a view of one of its
  /// attributes.
  std::shared_ptr<MLIRContext> context = createContext();
  OwningOpRef<ModuleOp> module;

private:
  /// How many resources the context had at the last release.
  size_t knownResources = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_EXECUTION_CONTEXT_H
