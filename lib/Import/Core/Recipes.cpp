#include "Core/Recipes.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Support/Limits.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include <cfloat>

namespace mlir::armedge {

Shape getAxesFrom(int64_t first, Value tensor) {
  int64_t rank = getRank(tensor);
  return llvm::to_vector<6>(llvm::seq(std::min(first, rank), rank));
}

OpFoldResult getConstantSize(NodeBuilder &node, int64_t size) {
  return node.builder.getI64IntegerAttr(size);
}

Value toScalar(NodeBuilder &node, OpFoldResult size) {
  auto value = dyn_cast<Value>(size);
  return value ? value : node.literal(*getConstantIntValue(size));
}

OpFoldResult addSizes(NodeBuilder &node, OpFoldResult lhs, OpFoldResult rhs) {
  std::optional<int64_t> left = getConstantIntValue(lhs);
  std::optional<int64_t> right = getConstantIntValue(rhs);
  if (!left || !right)
    return add(node, toScalar(node, lhs), toScalar(node, rhs));
  int64_t sum;
  node.require(!llvm::AddOverflow(*left, *right, sum), "a size is too large");
  return getConstantSize(node, sum);
}

OpFoldResult multiplySizes(NodeBuilder &node, ArrayRef<OpFoldResult> sizes) {
  int64_t known = 1;
  Value product;
  for (OpFoldResult size : sizes) {
    if (auto value = dyn_cast<Value>(size))
      product = product ? multiply(node, product, value) : value;
    else if (llvm::MulOverflow(known, *getConstantIntValue(size), known))
      node.refuse("a size is too large");
  }
  if (!product)
    return getConstantSize(node, known);
  return known == 1 ? product : multiply(node, product, node.literal(known));
}

OpFoldResult divideSize(NodeBuilder &node, OpFoldResult size, int64_t divisor) {
  if (auto value = dyn_cast<Value>(size))
    return node.binary(BinaryKind::floor_div, value, node.literal(divisor));
  return getConstantSize(node, *getConstantIntValue(size) / divisor);
}

/// The number in a literal, unless the double in `armedge.full` would round it.
static std::optional<double> getFillValue(Value value) {
  if (!isLiteral(value))
    return std::nullopt;
  double number = *getStoredScalar(value);
  if (value.getType().isInteger(64) && std::abs(number) >= 0x1p53)
    return std::nullopt;
  return number;
}

Value toTensor(GraphBuilder &graph, Value value) {
  Type type = value.getType();
  if (isa<TensorType>(type))
    return value;
  if (type.isF64())
    type = graph.builder.getF32Type();
  if (std::optional<double> known = getFillValue(value))
    return graph.full({}, *known, type);
  return graph.binary(BinaryKind::add, graph.full({}, 0, type), value);
}

Value castTensor(NodeBuilder &node, Value value, Type element) {
  return isa<TensorType>(value.getType()) ? node.cast(value, element) : value;
}

Value fill(NodeBuilder &node, ArrayRef<OpFoldResult> sizes, Value value,
           Type element) {
  if (std::optional<double> known = getFillValue(value))
    return node.full(sizes, *known, element);
  return broadcastTo(node, node.cast(toTensor(node, value), element), sizes);
}

Value add(NodeBuilder &node, Value lhs, Value rhs) {
  return node.binary(BinaryKind::add, lhs, rhs);
}

Value subtract(NodeBuilder &node, Value lhs, Value rhs) {
  return node.binary(BinaryKind::sub, lhs, rhs);
}

Value multiply(NodeBuilder &node, Value lhs, Value rhs) {
  return node.binary(BinaryKind::mul, lhs, rhs);
}

Value divide(NodeBuilder &node, Value lhs, Value rhs) {
  return node.binary(BinaryKind::div, lhs, rhs);
}

Value scale(NodeBuilder &node, Value value, double factor) {
  return factor == 1 ? value : multiply(node, value, node.literal(factor));
}

/// Whether `tensor` provably has these sizes.
static bool hasSizes(Value tensor, ArrayRef<OpFoldResult> sizes) {
  if (getRank(tensor) != sizes.size())
    return false;
  return llvm::all_of(llvm::seq(getRank(tensor)), [&](int64_t axis) {
    auto value = dyn_cast<Value>(sizes[axis]);
    if (!value)
      return getConstantIntValue(sizes[axis]) == getShape(tensor)[axis];
    auto size = value.getDefiningOp<SymSizeOp>();
    return size && size.getKind() == SizeKind::size &&
           size.getInput() == tensor && size.getAxis() == axis;
  });
}

Value reshapeTo(NodeBuilder &node, Value input, ArrayRef<OpFoldResult> sizes) {
  return hasSizes(input, sizes) ? input : node.reshape(input, sizes);
}

Value broadcastTo(NodeBuilder &node, Value input,
                  ArrayRef<OpFoldResult> sizes) {
  return hasSizes(input, sizes) ? input : node.expand(input, sizes);
}

Value permuteTo(NodeBuilder &node, Value input, ArrayRef<int64_t> order) {
  return order == ArrayRef(getAxesFrom(0, input)) ? input
                                                  : node.permute(input, order);
}

Value moveAxis(NodeBuilder &node, Value input, int64_t from, int64_t to) {
  if (!node.requireRank(input, std::max(from, to) + 1))
    return input;
  Shape order = getAxesFrom(0, input);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return permuteTo(node, input, order);
}

Value replaceAxes(NodeBuilder &node, Value input, int64_t first, int64_t count,
                  ArrayRef<OpFoldResult> sizes) {
  if (!node.require(first >= 0 && count >= 0, "its axes are out of range") ||
      !node.requireRank(input, first + count))
    return input;
  Sizes all = node.getSizes(input);
  all.erase(all.begin() + first, all.begin() + first + count);
  all.insert(all.begin() + first, sizes.begin(), sizes.end());
  return reshapeTo(node, input, all);
}

Value flatten(NodeBuilder &node, Value input) {
  return getRank(input) == 1 ? input : node.reshape(input, Shape{-1});
}

Value withRank(NodeBuilder &node, Value input, int64_t rank) {
  int64_t missing = std::max<int64_t>(rank - getRank(input), 0);
  return replaceAxes(node, input, 0, 0, node.getSizes(Shape(missing, 1)));
}

Sizes getBroadcastSizes(NodeBuilder &node, ArrayRef<Value> tensors) {
  OpFoldResult one = getConstantSize(node, 1);
  Sizes sizes;
  for (Value tensor : tensors) {
    Sizes own = node.getSizes(tensor);
    if (own.size() > sizes.size())
      sizes.insert(sizes.begin(), own.size() - sizes.size(), one);
    for (auto [size, other] :
         llvm::zip(llvm::reverse(sizes), llvm::reverse(own)))
      if (size == one)
        size = other;
  }
  return sizes;
}

Value sliceBetween(NodeBuilder &node, Value input, int64_t axis,
                   OpFoldResult start, OpFoldResult end, int64_t step) {
  if (isa<Attribute>(start) && isa<Attribute>(end))
    return node.slice(input, axis, *getConstantIntValue(start),
                      *getConstantIntValue(end), step);
  SmallVector<Value> bounds{toScalar(node, start), toScalar(node, end)};
  return node.create<SliceOp>(getElementTypeOrSelf(input), input, bounds, axis,
                              int64_t(0), INT64_MAX, step);
}

Value getPart(NodeBuilder &node, Value input, int64_t axis, int64_t index,
              int64_t count) {
  int64_t size = node.getStaticSize(input, axis) / count;
  return node.slice(input, node.wrapAxis(axis, getRank(input)), index * size,
                    (index + 1) * size);
}

Value extendAxis(NodeBuilder &node, Value input, int64_t axis, int64_t before,
                 int64_t after, double value) {
  if ((before == 0 && after == 0) || !node.requireRank(input, axis + 1))
    return input;
  Shape leading(getRank(input)), trailing(getRank(input));
  leading[axis] = before;
  trailing[axis] = after;
  return node.create<PadOp>(getElementTypeOrSelf(input), PadMode::constant,
                            input, leading, trailing, value);
}

Value repeatAxis(NodeBuilder &node, Value input, int64_t axis,
                 OpFoldResult count, bool interleaves) {
  if (!node.requireRank(input, axis + 1))
    return input;
  OpFoldResult total = multiplySizes(node, {node.getSize(input, axis), count});
  Value spread = node.unsqueeze(input, axis + interleaves);
  Sizes sizes = node.getSizes(input);
  sizes.insert(sizes.begin() + axis + interleaves, count);
  return replaceAxes(node, node.expand(spread, sizes), axis, 2, total);
}

Value takeDiagonal(NodeBuilder &node, Value input, int64_t first,
                   int64_t second, int64_t offset) {
  int64_t rank = getRank(input);
  int64_t rows = node.getStaticSize(input, first);
  int64_t columns = node.getStaticSize(input, second);
  Shape order = getAxesFrom(0, input);
  llvm::erase_if(order,
                 [&](int64_t axis) { return axis == first || axis == second; });
  order.append({first, second});
  Value flat = replaceAxes(node, permuteTo(node, input, order), rank - 2, 2,
                           getConstantSize(node, rows * columns));
  int64_t count = offset < 0 ? std::min(rows + offset, columns)
                             : std::min(rows, columns - offset);
  int64_t start = offset < 0 ? -offset * columns : offset;
  return node.slice(flat, rank - 2, start,
                    count > 0 ? start + (count - 1) * (columns + 1) + 1 : start,
                    columns + 1);
}

Value take(NodeBuilder &node, Value input, Value indices, int64_t axis) {
  return node.create<TakeOp>(getElementTypeOrSelf(input), input, indices, axis);
}

Value countTo(NodeBuilder &node, OpFoldResult end) {
  SmallVector<Value> bounds;
  if (auto value = dyn_cast<Value>(end))
    bounds = {node.literal(int64_t(0)), value};
  return node.create<ArangeOp>(node.builder.getI64Type(), bounds, 0.0,
                               double(getConstantIntValue(end).value_or(0)),
                               1.0, /*device=*/nullptr);
}

Value countAlong(NodeBuilder &node, Value tensor, int64_t axis) {
  Value positions = countTo(node, node.getSize(tensor, axis));
  Shape ones(getAxesFrom(axis + 1, tensor).size(), 1);
  return replaceAxes(node, positions, 1, 0, node.getSizes(ones));
}

bool requireTableSize(NodeBuilder &node, ArrayRef<int64_t> shape) {
  double count = 1;
  for (int64_t size : shape)
    count *= size < 0 ? INFINITY : std::max<int64_t>(size, 1);
  return node.require(count <= kMaxIndexElements,
                      "it would need a table of more than " +
                          Twine(kMaxIndexElements) + " elements");
}

Value makeTable(NodeBuilder &node, const HostTensor &table, StringRef role) {
  return node.constant(table, Layer::of(node.location).node + "." + role);
}

Value makeIndices(NodeBuilder &node, ArrayRef<int64_t> shape,
                  ArrayRef<int64_t> strides, int64_t offset) {
  if (!requireTableSize(node, shape))
    return node.full({}, 0, node.builder.getI64Type());
  SmallVector<int64_t> indices{offset};
  for (auto [size, stride] : llvm::zip_equal(shape, strides)) {
    SmallVector<int64_t> longer;
    for (int64_t start : indices)
      for (int64_t index = 0; index < size; ++index)
        longer.push_back(start + index * stride);
    indices = std::move(longer);
  }
  return makeTable(node, HostTensor::copyOf<int64_t>(shape, indices),
                   "indices");
}

Value encodeOneHot(NodeBuilder &node, Value indices, OpFoldResult count) {
  Value column = node.unsqueeze(node.cast(indices, node.builder.getI64Type()),
                                getRank(indices));
  return node.binary(BinaryKind::eq, column, countTo(node, count));
}

Value makeTriangle(NodeBuilder &node, OpFoldResult rows, OpFoldResult columns,
                   BinaryKind comparison, OpFoldResult diagonal) {
  Value column = countTo(node, columns);
  Value row = node.unsqueeze(countTo(node, rows), 1);
  Value distance = subtract(node, column, row);
  return node.binary(comparison, distance, toScalar(node, diagonal));
}

Value vectorNorm(NodeBuilder &node, Value input, ArrayRef<int64_t> axes,
                 double order) {
  auto sum = [&](Value terms) {
    return node.reduce(ReduceKind::sum, terms, axes);
  };
  if (order == 2)
    return node.unary(UnaryKind::sqrt, sum(multiply(node, input, input)));
  if (order == 0)
    return sum(node.cast(node.binary(BinaryKind::ne, input, node.literal(0.0)),
                         node.builder.getF32Type()));
  Value magnitude = node.unary(UnaryKind::abs, input);
  if (std::isinf(order))
    return node.reduce(order > 0 ? ReduceKind::max : ReduceKind::min, magnitude,
                       axes);
  if (order == 1)
    return sum(magnitude);
  Value total =
      sum(node.binary(BinaryKind::pow, magnitude, node.literal(order)));
  return node.binary(BinaryKind::pow, total, node.literal(1 / order));
}

Value pairwiseDistance(NodeBuilder &node, Value lhs, Value rhs, double order,
                       double eps) {
  Value gap = subtract(node, lhs, rhs);
  gap = add(node, gap, node.literal(eps));
  return vectorNorm(node, gap, getRank(gap) - 1, order);
}

Value logAddExp(NodeBuilder &node, Value lhs, Value rhs, double logOfBase) {
  // Two equal infinities would subtract to NaN.
  Value finite = node.clamp(lhs, -FLT_MAX, FLT_MAX);
  Value gap = node.unary(UnaryKind::abs, subtract(node, finite, rhs));
  Value excess = node.unary(UnaryKind::softplus,
                            node.unary(UnaryKind::neg, gap), {logOfBase, 20});
  return add(node, node.binary(BinaryKind::max, lhs, rhs), excess);
}

/// Whether `value` is a stored tensor, or a view of one.
static bool isWeight(Value value) {
  Operation *op = value.getDefiningOp();
  while (isa_and_nonnull<AliasOp, CastOp, CloneOp, DequantizeOp, PermuteOp,
                         QuantizeOp, ReshapeOp, SliceOp, ToCopyOp>(op))
    op = op->getOperand(0).getDefiningOp();
  return isa_and_nonnull<ParameterOp>(op);
}

Value multiplyMatrices(NodeBuilder &node, Value lhs, Value rhs) {
  if (getRank(rhs) != 2 || !isWeight(rhs))
    return node.matmul(lhs, rhs);
  auto permute = rhs.getDefiningOp<PermuteOp>();
  return node.linear(lhs, permute && permute.getOrder()[0] == 1
                              ? Value(permute.getInput())
                              : node.transpose(rhs, 0, 1));
}

Value flip(NodeBuilder &node, Value input, int64_t axis) {
  return node.create<FlipOp>(getElementTypeOrSelf(input), input, axis);
}

Value applySlopes(NodeBuilder &node, Value input, Value slopes) {
  Value positive = node.clamp(input, 0, std::nullopt);
  Value negative = node.clamp(input, std::nullopt, 0);
  return add(node, positive, multiply(node, negative, slopes));
}

Value multiplyAnyRank(NodeBuilder &node, Value lhs, Value rhs) {
  bool isLeftVector = getRank(lhs) == 1, isRightVector = getRank(rhs) == 1;
  if (isLeftVector)
    lhs = node.unsqueeze(lhs, 0);
  if (isRightVector)
    rhs = node.unsqueeze(rhs, 1);
  Value product = multiplyMatrices(node, lhs, rhs);
  Shape added;
  if (isLeftVector)
    added.push_back(getRank(product) - 2);
  if (isRightVector)
    added.push_back(getRank(product) - 1);
  return added.empty() ? product : node.squeeze(product, added);
}

Value addToProduct(NodeBuilder &node, Value product, Value term) {
  auto linear = product.getDefiningOp<LinearOp>();
  if (linear && getShape(term) == getShape(product).take_back())
    return node.linear(linear.getInput(), linear.getWeight(), term);
  return add(node, product, term);
}

Value countTrueAlong(NodeBuilder &node, Value conditions, int64_t axis) {
  return node.reduce(ReduceKind::sum,
                     node.cast(conditions, node.builder.getI32Type()), axis);
}

Value logSumExp(NodeBuilder &node, Value input, ArrayRef<int64_t> axes) {
  // An infinite peak, as in a row that is all masked, would subtract to NaN.
  Value peak =
      node.clamp(node.reduce(ReduceKind::max, input, axes), -FLT_MAX, FLT_MAX);
  Value terms = node.unary(UnaryKind::exp, subtract(node, input, peak));
  Value total = node.reduce(ReduceKind::sum, terms, axes);
  return add(node, node.unary(UnaryKind::log, total), peak);
}

} // namespace mlir::armedge
