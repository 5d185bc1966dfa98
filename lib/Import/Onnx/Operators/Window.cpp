#include "Core/Recipes.h"
#include "Layers/Pool.h"
#include "Onnx/Operators/Operators.h"

namespace mlir::armedge::from_onnx {

namespace {
/// What convolutions and pools have in common.
struct Window {
  Window(Node &node, Value input, ArrayRef<int64_t> kernel)
      : stride(node.integers("strides", kernel.size(), 1)),
        dilation(node.integers("dilations", kernel.size(), 1)),
        autoPad(node.choice("auto_pad",
                            {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})) {
    Shape pads = node.integers("pads", 2 * kernel.size(), 0);
    before = Shape(ArrayRef(pads).take_front(kernel.size()));
    after = Shape(ArrayRef(pads).take_back(kernel.size()));
    for (auto [axis, size] : llvm::enumerate(kernel)) {
      int64_t image = node.getStaticSize(input, axis + 2);
      if (autoPad == "VALID")
        divide(axis, 0);
      else if (isSame())
        divide(axis, getSamePadding(image, size, stride[axis], dilation[axis]));
    }
  }

  bool isSame() const { return autoPad.starts_with("SAME"); }

  /// Shares `total` between the two ends of an axis.
  void divide(int64_t axis, int64_t total) {
    int64_t half = llvm::divideFloorSigned(total, 2);
    before[axis] = autoPad == "SAME_UPPER" ? half : total - half;
    after[axis] = total - before[axis];
  }

  Shape stride, dilation, before, after;
  StringRef autoPad;
};
} // namespace

static ArrayRef<int64_t> getKernel(Node &node, Value weight) {
  node.ignore({"kernel_shape"});
  return node.requireRank(weight, 3, 5) ? getShape(weight).drop_front(2)
                                        : ArrayRef<int64_t>();
}

Value buildConvolution(Node &node, Value input, Value weight, Value bias) {
  Window window(node, input, getKernel(node, weight));
  return node.create<ConvOp>(node.builder.getF32Type(), input, weight, bias,
                             window.stride, window.dilation, window.before,
                             window.after, node.integer("group", 1),
                             /*transposed=*/false);
}

static Value buildConvTranspose(Node &node) {
  Value input = node.tensor(0), weight = node.tensor(1);
  ArrayRef<int64_t> kernel = getKernel(node, weight);
  Window window(node, input, kernel);
  Shape extra = node.integers("output_padding", kernel.size(), 0);
  Shape wanted = node.integers("output_shape");
  if (wanted.size() == kernel.size() + 2)
    wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (!node.require(wanted.empty() || wanted.size() == kernel.size(),
                    "its output_shape does not fit its kernel"))
    return input;
  for (int64_t axis : llvm::seq(kernel.size())) {
    int64_t size = node.getStaticSize(input, axis + 2);
    int64_t stride = window.stride[axis];
    int64_t uncut = stride * (size - 1) + extra[axis] +
                    (kernel[axis] - 1) * window.dilation[axis] + 1;
    if (!wanted.empty() || window.isSame()) {
      int64_t total = uncut - (wanted.empty() ? size * stride : wanted[axis]);
      // A result that is longer still grows at its end.
      window.divide(axis, std::max<int64_t>(total, 0));
      window.after[axis] += std::min<int64_t>(total, 0);
    }
    window.after[axis] -= extra[axis];
  }
  return node.create<ConvOp>(node.builder.getF32Type(), input, weight,
                             node.optionalTensor(2), window.stride,
                             window.dilation, window.before, window.after,
                             node.integer("group", 1), /*transposed=*/true);
}

static Pooling readPooling(Node &node, PoolKind kind, Value input) {
  Shape kernel = node.integers("kernel_shape");
  Window window(node, input, kernel);
  return {kind,
          kernel,
          window.stride,
          window.dilation,
          window.before,
          window.after,
          node.flag("ceil_mode") && !window.isSame()};
}

static Results buildMaxPool(Node &node, Value input) {
  node.ignore({"storage_order"});
  Type element = getElementTypeOrSelf(input);
  Pooling pooling = readPooling(node, PoolKind::max, input);
  return node.cast(
      buildPool(node, node.cast(input, node.builder.getF32Type()), pooling),
      element);
}

Value buildAveragePool(Node &node, Value input) {
  Pooling pooling = readPooling(node, PoolKind::avg, input);
  pooling.countsPadding = node.flag("count_include_pad");
  return buildPool(node, input, pooling);
}

static Value buildLpPool(Node &node) {
  Value input = node.tensor(0);
  double order = node.integer("p", 2);
  Pooling pooling = readPooling(node, PoolKind::avg, input);
  pooling.countsPadding = true;
  if (!node.requireShape(pooling.kernel) ||
      !node.require(!pooling.roundsUp, "its ceil_mode is not supported"))
    return input;
  Value powers = node.binary(BinaryKind::pow, node.unary(UnaryKind::abs, input),
                             node.literal(order));
  Value sums = scale(node, buildPool(node, powers, pooling),
                     countElements(pooling.kernel));
  return node.binary(BinaryKind::pow, sums, node.literal(1 / order));
}

Value buildGlobalPool(Node &node, PoolKind kind, Value input) {
  return node.create<AdaptivePoolOp>(node.builder.getF32Type(), kind, input,
                                     Shape(getAxesFrom(2, input).size(), 1));
}

void addWindowRows(OperatorTable &table) {
  table.add("Conv", [](Node &node) {
    return buildConvolution(node, node.tensor(0), node.tensor(1),
                            node.optionalTensor(2));
  });
  table.add("ConvTranspose", buildConvTranspose);
  table.addMove("MaxPool", buildMaxPool);
  table.add("AveragePool",
            [](Node &node) { return buildAveragePool(node, node.tensor(0)); });
  table.add("LpPool", buildLpPool);
  table.add("GlobalAveragePool", [](Node &node) {
    return buildGlobalPool(node, PoolKind::avg, node.tensor(0));
  });
  table.add("GlobalMaxPool", [](Node &node) {
    return buildGlobalPool(node, PoolKind::max, node.tensor(0));
  });
  table.add("GlobalLpPool", [](Node &node) {
    Value input = node.tensor(0);
    return vectorNorm(node, input, getAxesFrom(2, input), node.integer("p", 2));
  });
  addResizeRows(table);
}

} // namespace mlir::armedge::from_onnx
