// Locations that lead back to the user's PyTorch code.

#ifndef ARMEDGE_DIALECT_LAYER_H
#define ARMEDGE_DIALECT_LAYER_H

#include "mlir/IR/Location.h"
#include "mlir/IR/Operation.h"

namespace mlir::armedge {

/// A module whose `forward` was running when a node was traced.
struct ModuleFrame {
  StringRef getRecordedPath() const {
    return recordedPath.empty() ? path : recordedPath;
  }

  /// Such as "layer1.0.conv1"; empty for the model itself.
  StringRef path;
  /// Such as "torch.nn.modules.conv.Conv2d".
  StringRef type;
  /// What the export called it, if that is not `path` and may mean other layers
  /// too. Rules and checkpoints go by it.
  StringRef recordedPath;
};

/// Whether the module at `path` is the one at `outer`, or a part of it.
bool isWithinModule(StringRef path, StringRef outer);

/// A node of the exported graph. The strings live as long as the context.
struct Layer {
  /// The first layer that `location` holds. A plain `loc("name")` gives a layer
  /// with that node name, and any other location one without a name.
  static Layer of(Location location);

  /// All layers of a location that rewrites have fused, in order.
  static std::vector<Layer> allOf(Location location);

  Location toLocation(MLIRContext *context) const;

  /// What the user calls it: the innermost module's path, else the node's name.
  StringRef getName() const;

  /// Such as "layer 'head.fc' (model.py:12)", to stand in a sentence.
  std::string describe() const;

  /// Such as "conv2d_3".
  StringRef node;
  /// Such as "aten.conv2d.default".
  StringRef target;
  /// Outermost first.
  SmallVector<ModuleFrame> modules;
  StringRef file;
  unsigned line = 0;
};

/// The operator that the user wrote, such as "aten.sort", or else the op's
/// name.
std::string getOperatorName(Operation *op);

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_LAYER_H
