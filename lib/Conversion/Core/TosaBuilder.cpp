#include "Core/TosaBuilder.h"
#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"

namespace mlir::armedge {

static DenseElementsAttr toAttribute(const HostTensor &tensor,
                                     Type elementType) {
  auto type = RankedTensorType::get(tensor.getShape(), elementType);
  HostTensor stored = tensor.cast(getStorageDType(elementType));
  unsigned bits = elementType.getIntOrFloatBitWidth();
  if (bits == 8 * getByteWidth(stored.getDType()))
    return DenseElementsAttr::getFromRawBuffer(type, stored.bytes());
  // MLIR keeps an int4 in a byte, where an APInt for each weight takes sixteen.
  if (bits == 4 && stored.getDType() == DType::I8) {
    std::vector<char> nibbles = stored.bytes().vec();
    for (char &nibble : nibbles)
      nibble &= 0xf;
    return DenseElementsAttr::getFromRawBuffer(type, nibbles);
  }
  HostTensor wide = stored.cast(DType::I64);
  SmallVector<APInt> values;
  for (int64_t value : wide.values<int64_t>())
    values.emplace_back(bits, value, /*isSigned=*/true, /*implicitTrunc=*/true);
  return DenseElementsAttr::get(type, values);
}

Value TosaBuilder::constant(const HostTensor &tensor, Type elementType) {
  if (!elementType)
    elementType = getElementType(tensor.getDType(), builder.getContext());
  return constant(toAttribute(tensor, elementType));
}

Value TosaBuilder::constant(DenseElementsAttr values) {
  Value &known = constants[values];
  if (!known)
    known = tosa::ConstOp::create(builder, location, values.getType(), values);
  return known;
}

Value TosaBuilder::scalar(double value, Type elementType, int64_t rank) {
  return constant(HostTensor::filled(DType::F64, Shape(rank, 1), value),
                  elementType);
}

Value TosaBuilder::scalarLike(double value, Value other) {
  return scalar(value, getElementTypeOrSelf(other), getRank(other));
}

Value TosaBuilder::shape(ArrayRef<int64_t> values) {
  DenseIntElementsAttr attribute = builder.getIndexTensorAttr(values);
  Value &known = constants[attribute];
  if (!known)
    known = tosa::ConstShapeOp::create(
        builder, location,
        tosa::shapeType::get(builder.getContext(), values.size()), attribute);
  return known;
}

Value TosaBuilder::multiply(Value lhs, Value rhs, int64_t shift) {
  return binary<tosa::MulOp>(lhs, rhs, scalar(shift, getIntegerType(8)));
}

Value TosaBuilder::reshape(Value input, ArrayRef<int64_t> newShape) {
  if (getShape(input) == newShape)
    return input;
  if (auto earlier = input.getDefiningOp<tosa::ReshapeOp>())
    return reshape(earlier.getInput1(), newShape);
  return create<tosa::ReshapeOp>(newShape, getElementTypeOrSelf(input), input,
                                 shape(newShape));
}

Value TosaBuilder::slice(Value input, ArrayRef<int64_t> start,
                         ArrayRef<int64_t> size) {
  if (getShape(input) == size)
    return input;
  // Vela reads one slice in place, but copies a slice of a slice.
  if (auto outer = input.getDefiningOp<tosa::SliceOp>()) {
    Shape total = getShapeValues(outer.getStart());
    std::ranges::transform(total, start, total.begin(), std::plus());
    return slice(outer.getInput1(), total, size);
  }
  return create<tosa::SliceOp>(size, getElementTypeOrSelf(input), input,
                               shape(start), shape(size));
}

/// If `value` is a reshape that leaves `axis` whole: the shape before it, and
/// the axis in that. Vela slices and joins without a copy only in that shape.
static std::optional<std::pair<Shape, int64_t>>
findAxisBeforeReshape(Value value, int64_t axis) {
  auto reshape = value.getDefiningOp<tosa::ReshapeOp>();
  if (!reshape || getRank(reshape.getInput1()) != 4 || getRank(value) >= 4)
    return std::nullopt;
  Shape shape(getShape(reshape.getInput1()));
  for (int64_t index = 3; index >= 0; --index)
    if (getShapeAround(shape, index) == getShapeAround(getShape(value), axis))
      return {{shape, index}};
  return std::nullopt;
}

/// Vela makes an op of each element of all but the last three axes. This tells
/// whether it would for a slice of `size`, though rows could serve.
static bool isSlicedInBatches(ArrayRef<int64_t> size, ArrayRef<int64_t> around,
                              const Target &target) {
  return target.isEthosU() && size.size() > 3 &&
         countElements(size.drop_back(3)) > 1 && around[0] > 1 &&
         std::max(around[0], around[1] * around[2]) <= target.limits.maxAxis;
}

Value TosaBuilder::slice(Value input, int64_t axis, SliceRange range) {
  Shape start(getRank(input), 0), size(getShape(input));
  int64_t length = size[axis];
  size[axis] = range.count;
  start[axis] = range.first;
  if (auto source = findAxisBeforeReshape(input, axis))
    return reshape(slice(reshape(input, source->first), source->second, range),
                   size);
  if (range.step == 1 || range.count == 1) {
    Shape around = getShapeAround(getShape(input), axis);
    if (!isSlicedInBatches(size, around, target))
      return slice(input, start, size);
    Value rows = reshape(input, {1, 1, around[0], length * around[2]});
    return reshape(
        slice(rows, 3, {range.first * around[2], range.count * around[2], 1}),
        size);
  }

  // Cut the axis into whole steps, and keep one element of each.
  int64_t span = range.count * range.step;
  int64_t first = std::max<int64_t>(std::min(range.first, length - span), 0);
  if (first + span > length) {
    Value last = slice(input, axis, {range.first + span - range.step, 1, 1});
    --range.count;
    return concat({slice(input, axis, range), last}, axis);
  }
  Shape around = getShapeAround(size, axis);
  Value steps = reshape(slice(input, axis, {first, span, 1}),
                        {around[0], range.count, range.step, around[2]});
  return reshape(slice(steps, 2, {range.first - first, 1, 1}), size);
}

Value TosaBuilder::concat(ArrayRef<Value> inputs, int64_t axis) {
  if (inputs.size() == 1)
    return inputs.front();
  size_t limit = target.limits.maxConcatOperands;
  if (inputs.size() > limit) {
    SmallVector<Value> groups;
    for (size_t first = 0; first < inputs.size(); first += limit)
      groups.push_back(
          concat(inputs.drop_front(first).take_front(limit), axis));
    return concat(groups, axis);
  }
  Shape joined(getShape(inputs.front()));
  for (Value input : inputs.drop_front())
    joined[axis] += getShape(input)[axis];
  if (auto source = findAxisBeforeReshape(inputs.front(), axis)) {
    auto &[shape, index] = *source;
    SmallVector<Value> unshaped;
    for (Value input : inputs) {
      shape[index] = getShape(input)[axis];
      unshaped.push_back(reshape(input, shape));
    }
    return reshape(concat(unshaped, index), joined);
  }
  return create<tosa::ConcatOp>(joined, getElementTypeOrSelf(inputs.front()),
                                ValueRange(inputs), uint32_t(axis));
}

Value TosaBuilder::pad(Value input, ArrayRef<int64_t> before,
                       ArrayRef<int64_t> after, double code) {
  Shape padded(getShape(input)), amounts;
  for (auto [size, low, high] : llvm::zip_equal(padded, before, after)) {
    size += low + high;
    amounts.append({low, high});
  }
  if (getShape(input) == ArrayRef(padded))
    return input;
  Type elementType = getElementTypeOrSelf(input);
  return create<tosa::PadOp>(padded, elementType, input, shape(amounts),
                             scalar(code, elementType));
}

Value TosaBuilder::tile(Value input, ArrayRef<int64_t> repeats) {
  if (countElements(repeats) == 1)
    return input;
  Shape tiled(getShape(input));
  for (auto [size, count] : llvm::zip_equal(tiled, repeats))
    size *= count;
  return create<tosa::TileOp>(tiled, getElementTypeOrSelf(input), input,
                              shape(repeats));
}

Value TosaBuilder::broadcast(Value input, ArrayRef<int64_t> newShape) {
  Shape repeats;
  for (auto [from, to] : llvm::zip_equal(getShape(input), newShape))
    repeats.push_back(to / from);
  return tile(input, repeats);
}

Shape getShapeValues(Value shape) {
  Shape values;
  tosa::getConstShapeValues(shape.getDefiningOp(), values);
  return values;
}

Shape getShapeAround(ArrayRef<int64_t> shape, int64_t axis) {
  return {countElements(shape.take_front(axis)), shape[axis],
          countElements(shape.drop_front(axis + 1))};
}

Shape getRowsShape(int64_t rows, int64_t channels, const Target &target) {
  int64_t height = llvm::divideCeil(rows, target.limits.maxAxis);
  while (rows % height != 0)
    ++height;
  return {1, height, rows / height, channels};
}

} // namespace mlir::armedge
