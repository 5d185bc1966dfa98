#include "Core/Recipes.h"
#include "Layers/Patches.h"
#include "Layers/Pool.h"
#include "Layers/PoolIndices.h"
#include "Onnx/Operators/Operators.h"

namespace mlir::armedge::from_onnx {

namespace {
/// What convolutions and pools have in common.
struct Window {
  Window(Node &node, size_t rank)
      : stride(node.integers("strides", rank, 1)),
        dilation(node.integers("dilations", rank, 1)) {
    Shape pads = node.integers("pads", 2 * rank, 0);
    before = Shape(ArrayRef(pads).take_front(rank));
    after = Shape(ArrayRef(pads).take_back(rank));
  }

  Window(Node &node, Value input, ArrayRef<int64_t> kernel)
      : Window(node, kernel.size()) {
    autoPad = node.choice("auto_pad",
                          {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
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

/// The indices count through all images and channels.
static Results buildMaxPool(Node &node, Value input) {
  Type real = node.builder.getF32Type();
  Value pooled = buildPool(node, node.cast(input, real),
                           readPooling(node, PoolKind::max, input));
  Results results = node.cast(pooled, getElementTypeOrSelf(input));
  auto pool = pooled.getDefiningOp<PoolOp>();
  bool countsByColumn = node.flag("storage_order");
  if (!node.isUsed(1) || node.isRefused() || countsByColumn || !pool ||
      getShape(pool.getInput()) != getShape(input))
    return results;
  ArrayRef<int64_t> shape = getShape(input);
  Shape channels(shape.take_front(2));
  channels.resize(shape.size(), 1);
  Value indices = maxPoolIndices(node, pooled);
  results.push_back(add(
      node, indices, makeIndices(node, channels, getContiguousStrides(shape))));
  return results;
}

static Value buildMaxUnpool(Node &node) {
  Value values = node.tensor(0), indices = node.tensor(1);
  Pooling pooling = readPooling(node, PoolKind::max, values);
  int64_t rank = pooling.kernel.size() + 2;
  if (!node.requireRank(values, rank, rank))
    return values;
  Shape shape(getShape(values));
  for (auto [size, kernel, stride, before, after] :
       llvm::zip_equal(llvm::drop_begin(shape, 2), pooling.kernel,
                       pooling.stride, pooling.before, pooling.after))
    size = (size - 1) * stride + kernel - before - after;
  // Runtimes disagree on which of two shapes the indices would count through.
  node.require(!node.has(2) || node.integers(2) == shape,
               "its output_shape is not the one that its window gives");
  if (!node.requireShape(shape))
    return values;
  int64_t length = countElements(shape);
  Value flat = tryFlatMaxUnpool(node, values, indices, length);
  if (!flat)
    flat = maxUnpool(node, node.reshape(values, Shape{1, 1, -1}),
                     node.reshape(indices, Shape{1, 1, -1}), length);
  return node.reshape(flat, shape);
}

static Value buildCol2Im(Node &node) {
  Value input = node.tensor(0);
  Shape image = node.integers(1), kernel = node.integers(2);
  if (!node.requireRank(input, 3, 3) ||
      !node.require(image.size() == kernel.size(),
                    "its image and its blocks differ in rank"))
    return input;
  Window window(node, kernel.size());
  return foldPatches(node, input,
                     {image, kernel, window.stride, window.dilation,
                      window.before, window.after});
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
  table.add("MaxUnpool", buildMaxUnpool);
  table.add("Col2Im", buildCol2Im);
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
  addWarpRows(table);
}

} // namespace mlir::armedge::from_onnx
