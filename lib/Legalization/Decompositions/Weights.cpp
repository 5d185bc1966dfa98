// The NPU's weights and biases are fixed at compile time. So a known operand
// becomes a weight, and a weight that is computed at run time an activation.

#include "Decompositions/Decompositions.h"

namespace mlir::armedge {

static Value transposeMatrices(Value matrices, GraphBuilder &graph) {
  return graph.transpose(matrices, getRank(matrices) - 2,
                         getRank(matrices) - 1);
}

/// The one matrix that `operand` holds or repeats, if it is known already.
static Value findWeight(Value operand, Value other, MatmulOp op) {
  if (auto expand = operand.getDefiningOp<ExpandOp>();
      expand && getRank(expand.getInput()) >= 2 &&
      getShape(expand.getInput()).take_back(2) ==
          getShape(operand).take_back(2))
    operand = expand.getInput();
  bool isWeight = hasStaticShape(operand) &&
                  countElements(getShape(operand).drop_back(2)) == 1 &&
                  getShape(other).drop_back(2) == getShape(op).drop_back(2) &&
                  isKnownAheadOfTime(operand) && !isKnownAheadOfTime(other);
  return isWeight ? operand : nullptr;
}

static Value asMatrix(Value weight, GraphBuilder &graph) {
  return getRank(weight) == 2
             ? weight
             : graph.reshape(weight, getShape(weight).take_back(2));
}

/// A linear layer has a scale per column and runs as a convolution, which on
/// the U55 is a hundred times faster.
static Value multiplyAsLinear(MatmulOp op, GraphBuilder &graph) {
  if (Value weight = findWeight(op.getRhs(), op.getLhs(), op))
    return graph.linear(op.getLhs(),
                        transposeMatrices(asMatrix(weight, graph), graph));
  Value weight = findWeight(op.getLhs(), op.getRhs(), op);
  if (!weight)
    return nullptr;
  Value columns = transposeMatrices(op.getRhs(), graph);
  return transposeMatrices(graph.linear(columns, asMatrix(weight, graph)),
                           graph);
}

static Value multiplyByRunTimeWeights(LinearOp op, GraphBuilder &graph) {
  Value input = op.getInput(), bias = op.getBias(), product;
  if (!isKnownAheadOfTime(op.getWeight())) {
    bool isVector = getRank(input) == 1;
    Value rows = isVector ? graph.unsqueeze(input, 0) : input;
    product = graph.matmul(rows, transposeMatrices(op.getWeight(), graph));
    if (isVector)
      product = graph.squeeze(product, 0);
  } else if (bias && !isKnownAheadOfTime(bias)) {
    product = graph.linear(input, op.getWeight());
  }
  return product && bias ? graph.binary(BinaryKind::add, product, bias)
                         : product;
}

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

/// A matrix product gives what each position sends to each tap. A transposed
/// convolution with fixed weights then puts these in their places.
static Value spreadWindows(ConvOp op, GraphBuilder &graph) {
  ArrayRef<int64_t> weightShape = getShape(op.getWeight());
  Shape shape(getShape(op.getInput()));
  int64_t groups = op.getGroups(), depth = shape[1] / groups;
  int64_t channels = getShape(op)[1];
  int64_t taps = countElements(weightShape.drop_front(2));
  Value rows = transposeMatrices(
      graph.reshape(op.getWeight(), Shape{groups, depth, -1}), graph);
  Value columns =
      graph.reshape(op.getInput(), Shape{shape[0], groups, depth, -1});
  shape[1] = channels * taps;
  Value products = graph.reshape(graph.matmul(rows, columns), shape);

  Shape routesShape{channels * taps, 1};
  llvm::append_range(routesShape, weightShape.drop_front(2));
  HostTensor routes = HostTensor::filled(DType::F32, routesShape, 0);
  for (int64_t row : llvm::seq(channels * taps))
    routes.mutableValues<float>()[row * taps + row % taps] = 1;
  return graph.create<ConvOp>(
      graph.builder.getF32Type(), products, graph.constant(routes, "routes"),
      Value(), op.getStride(), op.getDilation(), op.getPadBefore(),
      op.getPadAfter(), channels, /*transposed=*/true);
}

static Value separateRunTimeWeights(ConvOp op, GraphBuilder &graph) {
  static constexpr int64_t kMaxTaps = 256;
  Value weight = op.getWeight(), bias = op.getBias(), sums;
  if (isKnownAheadOfTime(weight)) {
    if (!bias || isKnownAheadOfTime(bias))
      return nullptr;
    auto unbiased = cast<ConvOp>(graph.builder.clone(*op));
    unbiased.getBiasMutable().clear();
    sums = unbiased;
  } else if (!hasStaticShape(op) ||
             countElements(getShape(weight).drop_front(2)) > kMaxTaps) {
    return nullptr;
  } else if (op.getTransposed()) {
    sums = spreadWindows(op, graph);
  } else {
    int64_t groups = op.getGroups();
    int64_t depth = countElements(getShape(weight).drop_front());
    Value rows = graph.reshape(weight, Shape{groups, -1, depth});
    Value columns = graph.reshape(gatherWindows(op, graph),
                                  Shape{getShape(op)[0], groups, depth, -1});
    sums = graph.reshape(graph.matmul(rows, columns), getShape(op));
  }
  if (!bias)
    return sums;
  Shape perChannel(getRank(op) - 1, 1);
  perChannel.front() = -1;
  return graph.binary(BinaryKind::add, sums, graph.reshape(bias, perChannel));
}

/// A gain or bias that is computed at run time, as in a conditional norm, is an
/// activation like any other.
static Value separateRunTimeAffine(NormalizeOp op, GraphBuilder &graph) {
  if (llvm::all_of(op.getOperands().drop_front(), isKnownAheadOfTime))
    return nullptr;
  Value result = graph.create<NormalizeOp>(
      op.getType().getElementType(), op.getInput(), Value(), Value(),
      op.getAxesAttr(), op.getEpsAttr(), op.getUncenteredAttr());
  if (op.getWeight())
    result = graph.binary(BinaryKind::mul, result, op.getWeight());
  return op.getBias() ? graph.binary(BinaryKind::add, result, op.getBias())
                      : result;
}

void populateWeightDecompositions(RewritePatternSet &patterns) {
  addDecomposition(patterns, multiplyAsLinear);
  addDecomposition(patterns, multiplyByRunTimeWeights);
  addDecomposition(patterns, separateRunTimeWeights);
  addDecomposition(patterns, separateRunTimeAffine);
}

} // namespace mlir::armedge
