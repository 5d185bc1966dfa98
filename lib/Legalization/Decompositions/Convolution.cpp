#include "Decompositions/Decompositions.h"

namespace mlir::armedge {

/// `[N, C, taps, windows]`: what each tap of the kernel meets in each window.
static Value gatherWindows(ConvOp op, GraphBuilder &graph) {
  Shape before{0, 0}, after{0, 0};
  llvm::append_range(before, op.getPadBefore());
  llvm::append_range(after, op.getPadAfter());
  SmallVector<Value> taps{graph.create<PadOp>(graph.builder.getF32Type(),
                                              PadMode::constant, op.getInput(),
                                              before, after, 0.0)};
  for (auto [index, stride] : llvm::enumerate(op.getStride())) {
    int64_t axis = index + 2, span = (getShape(op)[axis] - 1) * stride + 1;
    for (Value tensor : std::exchange(taps, {}))
      for (int64_t tap = 0; tap < getShape(op.getWeight())[axis]; ++tap) {
        int64_t first = tap * op.getDilation()[index];
        taps.push_back(graph.slice(tensor, axis, first, first + span, stride));
      }
  }
  ArrayRef<int64_t> shape = getShape(op.getInput());
  for (Value &tap : taps)
    tap = graph.reshape(tap, Shape{shape[0], shape[1], 1, -1});
  return graph.concat(taps, 2);
}

/// The NPU's weights and biases are fixed at compile time.
static Value separateRunTimeWeights(ConvOp op, GraphBuilder &graph) {
  static constexpr int64_t kMaxTaps = 256;
  Value weight = op.getWeight(), bias = op.getBias(), sums;
  if (isKnownAheadOfTime(weight)) {
    if (!bias || isKnownAheadOfTime(bias))
      return nullptr;
    auto unbiased = cast<ConvOp>(graph.builder.clone(*op));
    unbiased.getBiasMutable().clear();
    sums = unbiased;
  } else if (!op.getTransposed() && hasStaticShape(op) &&
             countElements(getShape(weight).drop_front(2)) <= kMaxTaps) {
    int64_t groups = op.getGroups();
    int64_t depth = countElements(getShape(weight).drop_front());
    Value rows = graph.reshape(weight, Shape{groups, -1, depth});
    Value columns = graph.reshape(gatherWindows(op, graph),
                                  Shape{getShape(op)[0], groups, depth, -1});
    sums = graph.reshape(graph.matmul(rows, columns), getShape(op));
  }
  if (!sums || !bias)
    return sums;
  Shape perChannel(getRank(op) - 1, 1);
  perChannel.front() = -1;
  return graph.binary(BinaryKind::add, sums, graph.reshape(bias, perChannel));
}

void populateConvolutionDecompositions(RewritePatternSet &patterns) {
  addDecomposition(patterns, separateRunTimeWeights);
}

} // namespace mlir::armedge
