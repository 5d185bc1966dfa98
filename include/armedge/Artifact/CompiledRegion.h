// An NPU region on its way through Vela.

#ifndef ARMEDGE_ARTIFACT_COMPILEDREGION_H
#define ARMEDGE_ARTIFACT_COMPILEDREGION_H

#include "armedge/Artifact/Manifest.h"
#include "armedge/Dialect/Layer.h"

namespace mlir::armedge {

/// The user's layer from which a TOSA operator stems. It outlives the IR.
struct Origin {
  static Origin of(Operation *op) {
    Layer layer = Layer::of(op->getLoc());
    return {layer.node.str(), layer.getName().str(), layer.describe(),
            getOperatorName(op)};
  }

  std::string node;
  /// As `Layer::getName` and `Layer::describe` give them.
  std::string name;
  std::string description;
  /// Such as "aten.conv2d".
  std::string op;
  /// The elements of its largest result that is computed, and of its largest
  /// operand that is constant.
  int64_t resultElements = 0;
  int64_t constantElements = 0;
};

/// The graph that Vela was given in place of one that it miscompiles, or that
/// takes too much SRAM.
struct RepairedGraph {
  std::string tosa;
  /// For each operator, the one of the first graph that it stems from.
  std::vector<size_t> sources;
};

struct CompiledRegion {
  /// Null if Vela does not tell.
  const Origin *getOrigin(const NpuOperation &operation) const {
    size_t index = operation.tosaIndex;
    return index < origins.size() ? &origins[index] : nullptr;
  }

  VelaResult vela;
  /// The block container.
  std::string binary;
  std::vector<std::string> flags;
  /// One for each operator of the TOSA file.
  ArrayRef<Origin> origins;
  Verification verification;
  std::optional<RepairedGraph> repaired;
  /// How many products have run-time weights. If any, the origins are those of
  /// the stand-in.
  int64_t runtimeProducts = 0;
  /// Why the plain graph was compiled in place of its stand-in.
  std::string standInFailure;
};

} // namespace mlir::armedge

#endif // ARMEDGE_ARTIFACT_COMPILEDREGION_H
