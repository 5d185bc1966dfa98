#include "Core/Recipes.h"
#include "Layers/Scans.h"
#include "Onnx/Operators/Operators.h"

namespace mlir::armedge::from_onnx {

using Reducer = std::function<Value(Node &, Value, ArrayRef<int64_t>)>;

static BuildFunction reducing(const Reducer &reduce) {
  return [reduce](Node &node) {
    Value input = node.tensor(0);
    Shape axes = node.axes(1, getRank(input));
    llvm::sort(axes);
    bool keepsAxes = node.flag("keepdims", true);
    if (!node.flag("noop_with_empty_axes") && axes.empty())
      axes = getAxesFrom(0, input);
    // Without an axis, what is done around the sum still is.
    if (axes.empty())
      return node.squeeze(reduce(node, node.unsqueeze(input, 0), 0), 0);
    Value reduced = reduce(node, input, axes);
    return keepsAxes ? reduced : node.squeeze(reduced, axes);
  };
}

static Reducer plain(ReduceKind kind) {
  return [kind](Node &node, Value input, ArrayRef<int64_t> axes) {
    return node.reduce(kind, input, axes);
  };
}

static Reducer norm(double order) {
  return [order](Node &node, Value input, ArrayRef<int64_t> axes) {
    return vectorNorm(node, input, axes, order);
  };
}

static Value sumSquares(Node &node, Value input, ArrayRef<int64_t> axes) {
  return node.reduce(ReduceKind::sum, multiply(node, input, input), axes);
}

static Value logSum(Node &node, Value input, ArrayRef<int64_t> axes) {
  return node.unary(UnaryKind::log, node.reduce(ReduceKind::sum, input, axes));
}

static BuildFunction locating(bool smallest) {
  return [smallest](Node &node) {
    Value input = node.tensor(0);
    int64_t axis = node.axis(input, 0);
    bool takesLast = node.flag("select_last_index");
    Value position = node.create<ArgmaxOp>(
        node.builder.getI64Type(), takesLast ? flip(node, input, axis) : input,
        axis, smallest);
    if (takesLast)
      position = subtract(
          node, node.literal(node.getStaticSize(input, axis) - 1), position);
    return node.flag("keepdims", true) ? position
                                       : node.squeeze(position, axis);
  };
}

/// `scan` includes each element, and runs forwards.
static Value accumulate(Node &node, double neutral,
                        function_ref<Value(Value, int64_t)> scan) {
  Value input = node.tensor(0);
  int64_t axis = node.wrapAxis(node.integer(1), getRank(input));
  bool reverses = node.flag("reverse");
  if (!node.requireRank(input, 1))
    return input;
  if (reverses)
    input = flip(node, input, axis);
  if (node.flag("exclusive"))
    input =
        node.slice(extendAxis(node, input, axis, 1, 0, neutral), axis, 0, -1);
  Value result = scan(input, axis);
  return reverses ? flip(node, result, axis) : result;
}

static Value buildCumSum(Node &node) {
  return accumulate(node, 0, [&](Value input, int64_t axis) {
    return node.create<CumsumOp>(getElementTypeOrSelf(input), input, axis);
  });
}

static Value buildCumProd(Node &node) {
  return accumulate(node, 1, [&](Value input, int64_t axis) {
    return runningProduct(node, input, axis);
  });
}

static Results buildTopK(Node &node) {
  node.ignore({"sorted"});
  Value input = node.tensor(0);
  int64_t axis = node.axis(input, -1), count = node.integer(1);
  bool largest = node.flag("largest", true);
  node.require(count >= 0 && count <= node.getStaticSize(input, axis),
               "it asks for more elements than there are");
  auto sort = [&](Type element, bool indices) {
    return node.slice(
        node.create<SortOp>(element, input, axis, largest, indices), axis, 0,
        count);
  };
  return {sort(getElementTypeOrSelf(input), false),
          sort(node.builder.getI64Type(), true)};
}

void addReductionRows(OperatorTable &table) {
  table.add("ReduceSum", reducing(plain(ReduceKind::sum)));
  table.add("ReduceMean", reducing(plain(ReduceKind::mean)));
  table.add("ReduceMax", reducing(plain(ReduceKind::max)));
  table.add("ReduceMin", reducing(plain(ReduceKind::min)));
  table.add("ReduceProd", reducing(plain(ReduceKind::prod)));
  table.add("ReduceL1", reducing(norm(1)));
  table.add("ReduceL2", reducing(norm(2)));
  table.add("ReduceSumSquare", reducing(sumSquares));
  table.add("ReduceLogSum", reducing(logSum));
  table.add("ReduceLogSumExp", reducing(logSumExp));
  table.add("ArgMax", locating(/*smallest=*/false));
  table.add("ArgMin", locating(/*smallest=*/true));
  table.add("CumSum", buildCumSum);
  table.add("CumProd", buildCumProd);
  table.add("TopK", buildTopK);
}

} // namespace mlir::armedge::from_onnx
