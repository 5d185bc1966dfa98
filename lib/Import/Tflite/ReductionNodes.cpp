// Operators that combine the elements along axes.

#include "Core/Recipes.h"
#include "Layers/Norm.h"
#include "Tflite/Node.h"
#include <cmath>

namespace mlir::armedge::tflite {

namespace {
enum class ReducerSlot { KeepDims };
enum class SoftmaxSlot { Beta };
enum class CumsumSlot { Exclusive, Reverse };
} // namespace

static NodeFunction reductionNode(ReduceKind kind) {
  return [kind](Node &node) {
    Value input = node.tensor(0);
    Shape axes = node.integers(1), reduced, shape;
    for (int64_t &axis : axes)
      axis = node.wrapAxis(axis, getRank(input));
    Layout layout = Layout::of(input);
    for (auto [axis, size] : llvm::enumerate(getShape(input))) {
      if (!llvm::is_contained(axes, axis)) {
        shape.push_back(size);
        continue;
      }
      reduced.push_back(layout.getAxis(axis));
      if (node.flag(ReducerSlot::KeepDims))
        shape.push_back(1);
    }
    if (reduced.empty())
      return input;
    llvm::sort(reduced);
    Value result = node.reduce(kind, layout.enter(node, input), reduced);
    return regroup(node, layout.leave(node, result), shape);
  };
}

static NodeFunction extremeNode(bool smallest) {
  return [smallest](Node &node) {
    Value input = node.tensor(0);
    int64_t axis = node.wrapAxis(node.integer(1), getRank(input));
    return node.squeeze(
        node.create<ArgmaxOp>(node.builder.getI64Type(), input, axis, smallest),
        axis);
  };
}

static Value takeSoftmax(Node &node, Value input, bool log) {
  return node.create<SoftmaxOp>(node.builder.getF32Type(), input,
                                getRank(input) - 1, log);
}

static Value buildSoftmaxNode(Node &node) {
  Value input = node.tensor(0);
  auto beta = node.option<float>(SoftmaxSlot::Beta);
  Type type = findScaleType(input);
  if (beta == 1 || !type)
    return takeSoftmax(node, scale(node, input, beta), /*log=*/false);
  // The product has the same codes.
  QuantParams params = QuantParams::of(type);
  float step = float(params.getScale()) * beta;
  if (!std::isnormal(step) || step < 0)
    return node.refuse("its beta is not positive");
  params.scales = {step};
  params.zeroPoints.truncate(1);
  params.axis.reset();
  return takeSoftmax(node,
                     roundTo(node, scale(node, input, beta),
                             getQuantizedType(params, type.getContext())),
                     /*log=*/false);
}

/// An RMS norm divides by the root of the mean, and this by that of the sum.
static Value buildL2Normalization(Node &node) {
  constexpr double kLeastNorm = 1e-6;
  Value input = node.tensor(0);
  int64_t length = node.getStaticSize(input, -1);
  if (!requireTableSize(node, length))
    return input;
  Value gain = makeTable(
      node, HostTensor::filled(DType::F32, length, 1 / std::sqrt(length)),
      "gain");
  return layerNorm(node, input, getRank(input) - 1, gain, Value(),
                   kLeastNorm * kLeastNorm / double(length),
                   /*uncentered=*/true);
}

static Value buildCumsumNode(Node &node) {
  Value value = node.tensor(0);
  if (!node.requireRank(value, 1))
    return value;
  Type element = getElementTypeOrSelf(value);
  int64_t axis = node.wrapAxis(node.integer(1), getRank(value));
  Shape before(getRank(value), 0), after = before;
  before[axis] = 1;
  auto turn = [&](Value row) {
    return node.flag(CumsumSlot::Reverse)
               ? node.create<FlipOp>(element, row, axis)
               : row;
  };
  value = turn(value);
  if (node.flag(CumsumSlot::Exclusive))
    value =
        node.create<PadOp>(element, PadMode::constant,
                           node.slice(value, axis, 0, -1), before, after, 0.0);
  return turn(node.create<CumsumOp>(element, value, axis));
}

static NodeResults buildTopK(Node &node) {
  Value input = node.tensor(0);
  int64_t axis = getRank(input) - 1, count = node.integer(1);
  node.require(count >= 0 && count <= node.getStaticSize(input, -1),
               "its count is out of range");
  NodeResults results;
  for (bool indices : {false, true}) {
    Value sorted = node.create<SortOp>(
        indices ? node.builder.getI64Type() : getElementTypeOrSelf(input),
        input, axis, /*descending=*/true, indices);
    results.push_back(node.slice(sorted, axis, 0, count));
  }
  return results;
}

void addReductionNodes(NodeTable &table) {
  for (auto [name, kind] : {std::pair{"MEAN", ReduceKind::mean},
                            {"REDUCE_ALL", ReduceKind::min},
                            {"REDUCE_ANY", ReduceKind::max},
                            {"REDUCE_MAX", ReduceKind::max},
                            {"REDUCE_MIN", ReduceKind::min},
                            {"REDUCE_PROD", ReduceKind::prod},
                            {"SUM", ReduceKind::sum}})
    table[name] = reductionNode(kind);
  table["ARG_MAX"] = extremeNode(/*smallest=*/false);
  table["ARG_MIN"] = extremeNode(/*smallest=*/true);
  table["SOFTMAX"] = buildSoftmaxNode;
  table["LOG_SOFTMAX"] = [](Node &node) {
    return takeSoftmax(node, node.tensor(0), /*log=*/true);
  };
  table["L2_NORMALIZATION"] = buildL2Normalization;
  table["CUMSUM"] = buildCumsumNode;
  table["TOPK_V2"] = buildTopK;
}

} // namespace mlir::armedge::tflite
