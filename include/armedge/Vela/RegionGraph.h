// A region's TOSA file, with what it takes to turn that into a binary once the
// IR is gone.

#ifndef ARMEDGE_VELA_REGIONGRAPH_H
#define ARMEDGE_VELA_REGIONGRAPH_H

#include "armedge/Artifact/CompiledRegion.h"
#include "armedge/Target/Container.h"
#include "armedge/Vela/StandIns.h"
#include "armedge/Vela/Vela.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge {

/// Vela compiled the graph, but not with its inputs and outputs. Any beginning
/// of the graph compiles too, so a bisection would find nothing.
class MismatchedTensors
    : public llvm::ErrorInfo<MismatchedTensors, VelaFailure> {
public:
  explicit MismatchedTensors(const std::string &message) : ErrorInfo(message) {}

  static inline char ID; // NOLINT(readability-identifier-naming)
};

/// A binary failed its check, and no repair helped.
class WrongBinary : public llvm::ErrorInfo<WrongBinary, llvm::StringError> {
public:
  explicit WrongBinary(const std::string &message)
      : ErrorInfo(message, llvm::inconvertibleErrorCode()) {}

  static inline char ID; // NOLINT(readability-identifier-naming)
};

class RegionGraph {
public:
  /// `tosa` is `function` serialized.
  RegionGraph(func::FuncOp function, std::shared_ptr<const std::string> tosa);

  /// The result has no origins. That of a stand-in is patched.
  Expected<CompiledRegion> compile(Vela &vela, VelaJob job) const;

  std::shared_ptr<const std::string> tosa;
  StandIns standIns;

private:
  void countWeightsOnce(VelaResult &result) const;

  /// Whether each tensor gets a place of its own.
  bool skipsAllocator;
  SmallVector<GraphTensor> inputs, outputs;
  /// For each operator, the first one that has the same weights.
  std::vector<size_t> weightOwners;
};

} // namespace mlir::armedge

#endif // ARMEDGE_VELA_REGIONGRAPH_H
