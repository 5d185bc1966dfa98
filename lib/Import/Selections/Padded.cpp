#include "Selections/Padded.h"
#include "Core/Recipes.h"
#include <cmath>

namespace mlir::armedge {

BoundedCount BoundedCount::exactly(int64_t number) {
  number = std::clamp<int64_t>(number, -INT32_MAX, INT32_MAX);
  return {nullptr, number, number};
}

BoundedCount BoundedCount::ofTrue(NodeBuilder &node, Value flags) {
  Value ones = node.cast(flags, node.builder.getI64Type());
  return {node.squeeze(node.reduce(ReduceKind::sum, ones, 0), 0), 0,
          getShape(flags).front()};
}

Value BoundedCount::get(NodeBuilder &node) const {
  return isKnown() ? node.literal(low) : value;
}

/// Null unless `kind` is monotonic in each operand.
static auto getCountFunction(BinaryKind kind) -> int64_t (*)(int64_t, int64_t) {
  switch (kind) {
  case BinaryKind::add:
    return [](int64_t a, int64_t b) { return a + b; };
  case BinaryKind::sub:
    return [](int64_t a, int64_t b) { return a - b; };
  case BinaryKind::mul:
    return [](int64_t a, int64_t b) { return a * b; };
  case BinaryKind::floor_div:
    return llvm::divideFloorSigned<int64_t, int64_t>;
  case BinaryKind::min:
    return [](int64_t a, int64_t b) { return std::min(a, b); };
  case BinaryKind::max:
    return [](int64_t a, int64_t b) { return std::max(a, b); };
  default:
    return nullptr;
  }
}

BoundedCount BoundedCount::apply(NodeBuilder &node, BinaryKind kind,
                                 const BoundedCount &other) const {
  auto function = getCountFunction(kind);
  if (!node.require(function &&
                        (kind != BinaryKind::floor_div || other.low > 0),
                    "armedge cannot bound its result"))
    return {};
  if (kind == BinaryKind::min || kind == BinaryKind::max) {
    if (high <= other.low)
      return kind == BinaryKind::min ? *this : other;
    if (other.high <= low)
      return kind == BinaryKind::min ? other : *this;
  } else if (int64_t neutral =
                 kind == BinaryKind::mul || kind == BinaryKind::floor_div;
             other.isKnown() && other.low == neutral) {
    return *this;
  }
  auto [least, most] =
      std::minmax({function(low, other.low), function(low, other.high),
                   function(high, other.low), function(high, other.high)});
  if (!node.require(std::max(-least, most) <= INT32_MAX, "a size is too large"))
    return {};
  if (least == most)
    return exactly(least);
  Value lhs = get(node);
  return {node.binary(kind, lhs, other.get(node)), least, most};
}

BoundedCount BoundedCount::within(NodeBuilder &node,
                                  const BoundedCount &length) const {
  if (low >= 0)
    return apply(node, BinaryKind::min, length);
  BoundedCount fromEnd = apply(node, BinaryKind::add, length)
                             .apply(node, BinaryKind::max, exactly(0));
  if (high < 0)
    return fromEnd;
  Value isNegative =
      node.binary(BinaryKind::lt, value, node.literal(int64_t(0)));
  BoundedCount position{node.where(isNegative, fromEnd.get(node), value), 0,
                        std::max(high, fromEnd.high)};
  return position.apply(node, BinaryKind::min, length);
}

/// Cuts `axis` to `size`, or extends it with zeros.
static Value fitPaddedAxis(NodeBuilder &node, Value tensor, int64_t axis,
                           int64_t size) {
  int64_t present = getShape(tensor)[axis];
  if (present >= size)
    return present == size ? tensor : node.slice(tensor, axis, 0, size);
  return extendAxis(node, tensor, axis, 0, size - present);
}

PaddedTensor PaddedTensor::of(NodeBuilder &node, Value tensor, int64_t axis,
                              const BoundedCount &length) {
  return {fitPaddedAxis(node, tensor, axis, length.high), axis, length};
}

Value PaddedTensor::isBefore(NodeBuilder &node,
                             const BoundedCount &position) const {
  Shape shape(getRank(tensor), 1);
  shape[axis] = length.high;
  Value ramp = countTo(node, getConstantSize(node, length.high));
  ramp = reshapeTo(node, ramp, node.getSizes(shape));
  return node.binary(BinaryKind::lt, ramp, position.get(node));
}

Value PaddedTensor::fill(NodeBuilder &node, double number) const {
  if (length.isKnown())
    return tensor;
  Value isValid = isBefore(node, length);
  bool isReal = holdsReals(tensor.getType()) || !std::isfinite(number);
  return node.where(isValid, tensor,
                    isReal ? node.literal(number)
                           : node.literal(int64_t(number)));
}

Value PaddedTensor::read(NodeBuilder &node, const BoundedCount &start,
                         int64_t count) const {
  if (length.high == 0 || (start.isKnown() && start.low == 0))
    return fitPaddedAxis(node, tensor, axis, count);
  Value ramp = countTo(node, getConstantSize(node, count));
  Value positions =
      node.clamp(add(node, ramp, start.get(node)), 0, double(length.high - 1));
  return take(node, tensor, positions, axis);
}

PaddedTensor PaddedTensor::append(NodeBuilder &node,
                                  const PaddedTensor &more) const {
  if (length.high == 0 || more.length.high == 0)
    return length.high == 0 ? more : *this;
  BoundedCount total = length.apply(node, BinaryKind::add, more.length);
  if (length.isKnown())
    return {node.concat({tensor, more.tensor}, axis), axis, total};
  PaddedTensor whole = of(node, tensor, axis, total);
  BoundedCount shift =
      BoundedCount::exactly(0).apply(node, BinaryKind::sub, length);
  Value isOwn = whole.isBefore(node, length);
  whole.tensor =
      node.where(isOwn, whole.tensor, more.read(node, shift, total.high));
  return whole;
}

} // namespace mlir::armedge
