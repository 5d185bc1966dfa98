#include "Families/Families.h"
#include "Recipes/Products.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Sparsity.h"

namespace mlir::armedge {

/// Narrower heads would leave the NPU idle.
static constexpr int64_t kLeastHeadSize = 16;

static Shape getSizes(ArrayRef<Layout::Loop> loops) {
  return llvm::map_to_vector(loops, std::mem_fn(&Layout::Loop::size));
}

/// Into how many heads the result's channels are cut, if its only use is to
/// take each as a matrix of its own, as attention does. Otherwise 1.
static int64_t countHeads(LinearOp op) {
  auto getSoleUser = [](Operation *producer) {
    return producer && producer->hasOneUse() ? *producer->user_begin()
                                             : nullptr;
  };
  Value cut = op;
  while (auto reshape =
             dyn_cast_or_null<ReshapeOp>(getSoleUser(cut.getDefiningOp())))
    cut = reshape;
  auto permute = dyn_cast_or_null<PermuteOp>(getSoleUser(cut.getDefiningOp()));
  ArrayRef<int64_t> shape = getShape(cut);
  if (!permute || shape.size() < 3 ||
      countElements(shape.take_back(2)) != getShape(op).back())
    return 1;
  int64_t axis = shape.size() - 2;
  const auto *outermost = llvm::find_if(
      permute.getOrder(), [&](int64_t index) { return shape[index] > 1; });
  return outermost != permute.getOrder().end() && *outermost == axis &&
                 shape.back() >= kLeastHeadSize
             ? shape[axis]
             : 1;
}

/// A convolution for each head writes `[1, heads, rows, outputs / heads]`, and
/// no transpose is needed.
static Value mixByHeads(Lowering &lowering, const EncodedValue &image,
                        const Filter &filter, const Encoding &to,
                        int64_t heads) {
  int64_t size = filter.getNumOutputs() / heads;
  SmallVector<Value> parts;
  for (int64_t head = 0; head < heads; ++head)
    parts.push_back(
        mixChannels(lowering, image, filter.withOutputs(head * size, size), to)
            .value);
  return lowering.concat(parts, 1);
}

/// The size of a head if the storage is `[heads, rows, size]`, or else 0.
static int64_t findHeadSize(ArrayRef<Layout::Loop> rows,
                            ArrayRef<Layout::Loop> depth,
                            const Target &target) {
  bool areHeads = rows.size() == 1 && depth.size() == 2 &&
                  depth[1].stride == 1 && rows[0].stride == depth[1].size &&
                  rows[0].size <= target.limits.maxAxis &&
                  depth[1].size >= kLeastHeadSize &&
                  depth[1].size <= target.limits.maxAxis &&
                  depth[0].size <= target.limits.maxConvKernelHeight;
  return areHeads ? depth[1].size : 0;
}

/// The input of a sparse layer, in an order that keeps each group of its
/// weights together. That is mostly the order of `given`.
static Lowering::Placement placeForPattern(LinearOp op, Lowering &lowering,
                                           const Lowering::Placement &given,
                                           const SparsePattern &pattern) {
  Value input = op.getInput();
  int64_t depth = getShape(input).back();
  int64_t rows = countElements(getShape(input)) / depth;
  Layout::Loops loops = given.layout.split({rows, depth})->back();
  if (loops.empty())
    return given;
  int64_t innermost = sortByStride(loops).back();
  if (countElements(getSizes(ArrayRef(loops).drop_front(innermost + 1))) ==
          pattern.stride &&
      (loops.size() == 1 ||
       loops[innermost].size % SparsePattern::kGroupSize == 0))
    return given;
  Shape shape{rows, pattern.channels, pattern.stride}, order{0, 2, 1};
  Value plain =
      lowering.get(input, getIdentityOrder(getRank(input)), shape).value;
  return {lowering.transpose(plain, order), Layout::of(shape, order)};
}

/// A 1x1 convolution. It takes rows and columns in whatever order they lie in,
/// which sinks a transpose before it into the weight and the result's layout.
static void lowerLinear(LinearOp op, Lowering &lowering) {
  Value input = op.getInput();
  int64_t depth = getShape(input).back(), outputs = getShape(op).back();
  int64_t rows = countElements(getShape(input)) / depth;
  Lowering::Placement placement = lowering.getPlacement(input);
  if (!placement.layout.split({rows, depth})) {
    Shape order = getIdentityOrder(getRank(input));
    placement = {lowering.get(input, order).value,
                 Layout::of(getShape(input), order)};
  }
  std::optional<SparsePattern> pattern = SparsePattern::of(op);
  if (pattern)
    placement = placeForPattern(op, lowering, placement, *pattern);
  SmallVector<Layout::Loops> loops = *placement.layout.split({rows, depth});
  Shape rowOrder = sortByStride(loops[0]), depthOrder = sortByStride(loops[1]);

  Layout::Loops asStored;
  for (int64_t index : rowOrder)
    asStored.push_back(loops[0][index]);
  for (int64_t index : depthOrder)
    asStored.push_back(loops[1][index]);

  Shape weightShape{outputs}, weightOrder{0};
  llvm::append_range(weightShape, getSizes(loops[1]));
  for (int64_t index : depthOrder)
    weightOrder.push_back(index + 1);
  HostTensor weights = getStoredTensor(op.getWeight())
                           .reshaped(weightShape)
                           .permuted(weightOrder)
                           .reshaped({outputs, 1, 1, depth});
  Encoding from = lowering.getEncoding(input), to = lowering.getEncoding(op);
  Filter filter = Filter::of(weights, op.getWeight(), op.getBias())
                      .withRoomForBias(from, to);
  filter.isSparse = pattern.has_value();
  Shape resultShape = getSizes(loops[0]);
  rowOrder.push_back(resultShape.size());
  resultShape.push_back(outputs);

  // A kernel as high as all heads joins them, with no transpose.
  if (int64_t size = findHeadSize(loops[0], loops[1], lowering.target);
      size && lowering.chooses(Alternative::JoinHeads, /*asARule=*/true)) {
    filter.weights = weights.reshaped({outputs, depth / size, 1, size});
    Value heads =
        lowering.reshape(placement.storage, {1, depth / size, rows, size});
    return lowering.set(op,
                        {convolve(lowering, {heads, from}, filter, to).value,
                         Layout::of(resultShape, rowOrder)});
  }

  Shape pixels(getShape(placement.storage));
  if (pixels.size() != 4 || pixels[0] != 1 || pixels[3] != depth)
    pixels = getRowsShape(rows, depth, lowering.target);
  EncodedValue image{lowering.gather(placement.storage, asStored, pixels),
                     from};
  int64_t heads = rows > 1 && pixels[1] == 1 ? countHeads(op) : 1;
  if (heads == 1 || !lowering.chooses(Alternative::SplitHeads,
                                      lowering.costs.transposesWhileWriting))
    return lowering.set(op, {mixChannels(lowering, image, filter, to).value,
                             Layout::of(resultShape, rowOrder)});

  resultShape.back() = heads;
  resultShape.push_back(outputs / heads);
  std::rotate(rowOrder.begin(), rowOrder.end() - 1, rowOrder.end());
  rowOrder.push_back(rowOrder.size());
  lowering.set(op, {mixByHeads(lowering, image, filter, to, heads),
                    Layout::of(resultShape, rowOrder)});
}

/// An operand as `[batch, rows, columns]`, repeated to the result's batch.
static EncodedValue getBatched(Value operand, MatmulOp op, Lowering &lowering) {
  Shape shape(getShape(op).drop_back(2));
  int64_t batch = countElements(shape);
  ArrayRef<int64_t> matrix = getShape(operand).take_back(2);
  llvm::append_range(shape, matrix);
  EncodedValue coded = lowering.get(operand, getIdentityOrder(shape.size()));
  return coded.with(lowering.reshape(lowering.broadcast(coded.value, shape),
                                     {batch, matrix[0], matrix[1]}));
}

static std::pair<EncodedValue, EncodedValue> getOperands(MatmulOp op,
                                                         Lowering &lowering) {
  Value lhs = op.getLhs(), rhs = op.getRhs();
  if (countElements(getShape(rhs).drop_back(2)) > 1) {
    EncodedValue first = getBatched(lhs, op, lowering);
    return {first, getBatched(rhs, op, lowering)};
  }
  // One matrix serves the whole batch, which then joins the rows.
  auto getMatrix = [&](Value operand) {
    ArrayRef<int64_t> shape = getShape(operand);
    return lowering.get(operand, getIdentityOrder(shape.size()),
                        {1, countElements(shape.drop_back()), shape.back()});
  };
  return {getMatrix(lhs), getMatrix(rhs)};
}

static void lowerMatmul(MatmulOp op, Lowering &lowering) {
  if (isRuntimeProduct(op, lowering))
    return lowerRuntimeProduct(op, lowering);
  auto [lhs, rhs] = getOperands(op, lowering);
  EncodedValue product =
      multiplyMatrices(lowering, lhs, rhs, lowering.getEncoding(op));
  lowering.set(op, product.value, getIdentityOrder(getRank(op)));
}

void attachMatmulLowerings(MLIRContext &context) {
  attachLowering<LinearOp, lowerLinear>(context);
  attachLowering<MatmulOp, lowerMatmul>(context);
}

} // namespace mlir::armedge
