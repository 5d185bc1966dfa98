#include "Core/Recipes.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Support/Limits.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::armedge {

Shape getAxesFrom(int64_t first, Value tensor) {
  int64_t rank = getRank(tensor);
  return llvm::to_vector<6>(llvm::seq(std::min(first, rank), rank));
}

OpFoldResult getConstantSize(Call &call, int64_t size) {
  return call.builder.getI64IntegerAttr(size);
}

Value toScalar(Call &call, OpFoldResult size) {
  auto value = dyn_cast<Value>(size);
  return value ? value : call.literal(*getConstantIntValue(size));
}

OpFoldResult addSizes(Call &call, OpFoldResult lhs, OpFoldResult rhs) {
  std::optional<int64_t> left = getConstantIntValue(lhs);
  std::optional<int64_t> right = getConstantIntValue(rhs);
  if (!left || !right)
    return add(call, toScalar(call, lhs), toScalar(call, rhs));
  int64_t sum;
  call.require(!llvm::AddOverflow(*left, *right, sum), "a size is too large");
  return getConstantSize(call, sum);
}

OpFoldResult multiplySizes(Call &call, ArrayRef<OpFoldResult> sizes) {
  int64_t known = 1;
  Value product;
  for (OpFoldResult size : sizes) {
    if (auto value = dyn_cast<Value>(size))
      product = product ? multiply(call, product, value) : value;
    else if (llvm::MulOverflow(known, *getConstantIntValue(size), known))
      call.refuse("a size is too large");
  }
  if (!product)
    return getConstantSize(call, known);
  return known == 1 ? product : multiply(call, product, call.literal(known));
}

OpFoldResult divideSize(Call &call, OpFoldResult size, int64_t divisor) {
  if (auto value = dyn_cast<Value>(size))
    return call.binary(BinaryKind::floor_div, value, call.literal(divisor));
  return getConstantSize(call, *getConstantIntValue(size) / divisor);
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

Value getPromotedInput(Call &call) {
  return call.cast(call.tensor(0), call.getResultElementType());
}

Value castTensor(Call &call, Value value, Type element) {
  return isa<TensorType>(value.getType()) ? call.cast(value, element) : value;
}

Value fill(Call &call, ArrayRef<OpFoldResult> sizes, Value value,
           Type element) {
  if (std::optional<double> known = getFillValue(value))
    return call.full(sizes, *known, element);
  return broadcastTo(call, call.cast(toTensor(call, value), element), sizes);
}

Value add(Call &call, Value lhs, Value rhs) {
  return call.binary(BinaryKind::add, lhs, rhs);
}

Value subtract(Call &call, Value lhs, Value rhs) {
  return call.binary(BinaryKind::sub, lhs, rhs);
}

Value multiply(Call &call, Value lhs, Value rhs) {
  return call.binary(BinaryKind::mul, lhs, rhs);
}

Value divide(Call &call, Value lhs, Value rhs) {
  return call.binary(BinaryKind::div, lhs, rhs);
}

Value scale(Call &call, Value value, double factor) {
  return factor == 1 ? value : multiply(call, value, call.literal(factor));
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

Value reshapeTo(Call &call, Value input, ArrayRef<OpFoldResult> sizes) {
  return hasSizes(input, sizes) ? input : call.reshape(input, sizes);
}

Value broadcastTo(Call &call, Value input, ArrayRef<OpFoldResult> sizes) {
  return hasSizes(input, sizes) ? input : call.expand(input, sizes);
}

Value permuteTo(Call &call, Value input, ArrayRef<int64_t> order) {
  return order == ArrayRef(getAxesFrom(0, input)) ? input
                                                  : call.permute(input, order);
}

Value moveAxis(Call &call, Value input, int64_t from, int64_t to) {
  if (!call.requireRank(input, std::max(from, to) + 1))
    return input;
  Shape order = getAxesFrom(0, input);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return permuteTo(call, input, order);
}

Value replaceAxes(Call &call, Value input, int64_t first, int64_t count,
                  ArrayRef<OpFoldResult> sizes) {
  if (!call.require(first >= 0 && count >= 0, "its axes are out of range") ||
      !call.requireRank(input, first + count))
    return input;
  Sizes all = call.getSizes(input);
  all.erase(all.begin() + first, all.begin() + first + count);
  all.insert(all.begin() + first, sizes.begin(), sizes.end());
  return reshapeTo(call, input, all);
}

Value flatten(Call &call, Value input) {
  return getRank(input) == 1 ? input : call.reshape(input, Shape{-1});
}

Sizes getBroadcastSizes(Call &call, ArrayRef<Value> tensors) {
  OpFoldResult one = getConstantSize(call, 1);
  Sizes sizes;
  for (Value tensor : tensors) {
    Sizes own = call.getSizes(tensor);
    if (own.size() > sizes.size())
      sizes.insert(sizes.begin(), own.size() - sizes.size(), one);
    for (auto [size, other] :
         llvm::zip(llvm::reverse(sizes), llvm::reverse(own)))
      if (size == one)
        size = other;
  }
  return sizes;
}

Value sliceBetween(Call &call, Value input, int64_t axis, OpFoldResult start,
                   OpFoldResult end, int64_t step) {
  if (isa<Attribute>(start) && isa<Attribute>(end))
    return call.slice(input, axis, *getConstantIntValue(start),
                      *getConstantIntValue(end), step);
  SmallVector<Value> bounds{toScalar(call, start), toScalar(call, end)};
  return call.create<SliceOp>(getElementTypeOrSelf(input), input, bounds, axis,
                              int64_t(0), INT64_MAX, step);
}

Value getPart(Call &call, Value input, int64_t axis, int64_t index,
              int64_t count) {
  int64_t size = call.getStaticSize(input, axis) / count;
  return call.slice(input, call.wrapAxis(axis, getRank(input)), index * size,
                    (index + 1) * size);
}

Value repeatAxis(Call &call, Value input, int64_t axis, OpFoldResult count,
                 bool interleaves) {
  if (!call.requireRank(input, axis + 1))
    return input;
  OpFoldResult total = multiplySizes(call, {call.getSize(input, axis), count});
  Value spread = call.unsqueeze(input, axis + interleaves);
  Sizes sizes = call.getSizes(input);
  sizes.insert(sizes.begin() + axis + interleaves, count);
  return replaceAxes(call, call.expand(spread, sizes), axis, 2, total);
}

Value takeDiagonal(Call &call, Value input, int64_t first, int64_t second,
                   int64_t offset) {
  int64_t rank = getRank(input);
  int64_t rows = call.getStaticSize(input, first);
  int64_t columns = call.getStaticSize(input, second);
  Shape order = getAxesFrom(0, input);
  llvm::erase_if(order,
                 [&](int64_t axis) { return axis == first || axis == second; });
  order.append({first, second});
  Value flat = replaceAxes(call, permuteTo(call, input, order), rank - 2, 2,
                           getConstantSize(call, rows * columns));
  int64_t count = offset < 0 ? std::min(rows + offset, columns)
                             : std::min(rows, columns - offset);
  int64_t start = offset < 0 ? -offset * columns : offset;
  return call.slice(flat, rank - 2, start,
                    count > 0 ? start + (count - 1) * (columns + 1) + 1 : start,
                    columns + 1);
}

Value take(Call &call, Value input, Value indices, int64_t axis) {
  return call.create<TakeOp>(getElementTypeOrSelf(input), input, indices, axis);
}

Value countTo(Call &call, OpFoldResult end) {
  SmallVector<Value> bounds;
  if (auto value = dyn_cast<Value>(end))
    bounds = {call.literal(int64_t(0)), value};
  return call.create<ArangeOp>(call.builder.getI64Type(), bounds, 0.0,
                               double(getConstantIntValue(end).value_or(0)),
                               1.0, /*device=*/nullptr);
}

bool requireTableSize(Call &call, ArrayRef<int64_t> shape) {
  double count = 1;
  for (int64_t size : shape)
    count *= size < 0 ? INFINITY : std::max<int64_t>(size, 1);
  return call.require(count <= kMaxIndexElements,
                      "it would need a table of more than " +
                          Twine(kMaxIndexElements) + " elements");
}

Value makeTable(Call &call, const HostTensor &table, StringRef role) {
  return call.constant(table, Layer::of(call.location).node + "." + role);
}

Value makeIndices(Call &call, ArrayRef<int64_t> shape,
                  ArrayRef<int64_t> strides, int64_t offset) {
  if (!requireTableSize(call, shape))
    return call.full({}, 0, call.builder.getI64Type());
  SmallVector<int64_t> indices{offset};
  for (auto [size, stride] : llvm::zip_equal(shape, strides)) {
    SmallVector<int64_t> longer;
    for (int64_t start : indices)
      for (int64_t index = 0; index < size; ++index)
        longer.push_back(start + index * stride);
    indices = std::move(longer);
  }
  return makeTable(call, HostTensor::copyOf<int64_t>(shape, indices),
                   "indices");
}

Value makeTriangle(Call &call, OpFoldResult rows, OpFoldResult columns,
                   BinaryKind comparison, OpFoldResult diagonal) {
  Value column = countTo(call, columns);
  Value row = call.unsqueeze(countTo(call, rows), 1);
  Value distance = subtract(call, column, row);
  return call.binary(comparison, distance, toScalar(call, diagonal));
}

Value layerNorm(Call &call, Value input, ArrayRef<int64_t> axes, Value weight,
                Value bias, double eps, bool uncentered) {
  return call.create<NormalizeOp>(call.builder.getF32Type(), input, weight,
                                  bias, axes, eps, uncentered);
}

Value vectorNorm(Call &call, Value input, ArrayRef<int64_t> axes,
                 double order) {
  auto sum = [&](Value terms) {
    return call.reduce(ReduceKind::sum, terms, axes);
  };
  if (order == 2)
    return call.unary(UnaryKind::sqrt, sum(multiply(call, input, input)));
  if (order == 0)
    return sum(call.cast(call.binary(BinaryKind::ne, input, call.literal(0.0)),
                         call.builder.getF32Type()));
  Value magnitude = call.unary(UnaryKind::abs, input);
  if (std::isinf(order))
    return call.reduce(order > 0 ? ReduceKind::max : ReduceKind::min, magnitude,
                       axes);
  if (order == 1)
    return sum(magnitude);
  Value total =
      sum(call.binary(BinaryKind::pow, magnitude, call.literal(order)));
  return call.binary(BinaryKind::pow, total, call.literal(1 / order));
}

/// Whether `value` is a stored tensor, or a view of one.
static bool isWeight(Value value) {
  Operation *op = value.getDefiningOp();
  while (isa_and_nonnull<AliasOp, CastOp, CloneOp, DequantizeOp, PermuteOp,
                         QuantizeOp, ReshapeOp, SliceOp, ToCopyOp>(op))
    op = op->getOperand(0).getDefiningOp();
  return isa_and_nonnull<ParameterOp>(op);
}

Value multiplyMatrices(Call &call, Value lhs, Value rhs) {
  if (getRank(rhs) != 2 || !isWeight(rhs))
    return call.matmul(lhs, rhs);
  auto permute = rhs.getDefiningOp<PermuteOp>();
  return call.linear(lhs, permute && permute.getOrder()[0] == 1
                              ? Value(permute.getInput())
                              : call.transpose(rhs, 0, 1));
}

} // namespace mlir::armedge
