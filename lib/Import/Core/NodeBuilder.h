// Builds the ops of one node of a model's file, in whichever format.

#ifndef ARMEDGE_IMPORT_CORE_NODEBUILDER_H
#define ARMEDGE_IMPORT_CORE_NODEBUILDER_H

#include "armedge/Dialect/GraphBuilder.h"

namespace mlir::armedge {

using Sizes = SmallVector<OpFoldResult>;

/// Whatever is missing, mistyped or out of range refuses the node and reads as
/// a harmless stand-in, so an operator checks only what it indexes itself.
/// Everything that a refused node has built is thrown away.
class NodeBuilder : public GraphBuilder {
public:
  using GraphBuilder::GraphBuilder;

  /// Keeps the first reason, and returns a stand-in tensor.
  Value refuse(const Twine &reason);
  /// Returns whether the node is still accepted.
  bool require(bool condition, const Twine &reason);
  bool requireRank(Value tensor, int64_t least, int64_t most = INT64_MAX);
  /// These two want static shapes within the limits of any model.
  bool requireShape(ArrayRef<int64_t> shape);
  void requireShapesBuilt();
  bool isRefused() const { return !refusal.empty() || hasFailed(); }
  StringRef getRefusal() const { return refusal; }

  /// Resolves an axis that may count from the end.
  int64_t wrapAxis(int64_t axis, int64_t rank);

  using GraphBuilder::getSizes;
  OpFoldResult getSize(Value tensor, int64_t axis);
  int64_t getStaticSize(Value tensor, int64_t axis);

private:
  std::string refusal;
};

/// Runs `build` with `node` on a block of its own, and moves the ops to the
/// insertion point of `target` if they all verify. Otherwise returns why not.
/// `node` must have another builder than `target`.
std::string buildOrRefuse(OpBuilder &target, NodeBuilder &node,
                          function_ref<void()> build,
                          function_ref<void()> checkResults = {});

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_CORE_NODEBUILDER_H
