#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/StoredTensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::armedge {

Value GraphBuilder::infer(Operation *op) {
  failedOnce = failedOnce ||
               failed(updateResultShape(llvm::cast<InferShapeInterface>(op)));
  return op->getResult(0);
}

/// The element type of the first tensor, or else the type of the first scalar.
static Type getLeadingElementType(ValueRange values) {
  for (Value value : values)
    if (auto tensor = dyn_cast<TensorType>(value.getType()))
      return tensor.getElementType();
  return values.front().getType();
}

Value GraphBuilder::constant(const HostTensor &tensor, const Twine &name,
                             Type elementType) {
  std::string text = name.str();
  ElementsAttr value = storeTensor(tensor, text, builder.getContext());
  ShapedType type = value.getShapedType();
  return ParameterOp::create(
      builder, location, elementType ? type.clone(elementType) : type, text,
      value, ParameterKind::constant, /*trainable=*/false, /*device=*/nullptr);
}

Value GraphBuilder::literal(double value) {
  return LiteralOp::create(builder, location, builder.getF64Type(),
                           builder.getF64FloatAttr(value));
}

Value GraphBuilder::literal(int64_t value) {
  return LiteralOp::create(builder, location, builder.getI64Type(),
                           builder.getI64IntegerAttr(value));
}

OpFoldResult GraphBuilder::getSize(Value tensor, int64_t axis) {
  int64_t size = getShape(tensor)[axis];
  if (!ShapedType::isDynamic(size))
    return builder.getI64IntegerAttr(size);
  return SymSizeOp::create(builder, location, builder.getI64Type(),
                           SizeKind::size, tensor, axis)
      .getResult();
}

SmallVector<OpFoldResult> GraphBuilder::getSizes(Value tensor) {
  return llvm::map_to_vector(llvm::seq(getRank(tensor)), [&](int64_t axis) {
    return getSize(tensor, axis);
  });
}

SmallVector<OpFoldResult> GraphBuilder::getSizes(ArrayRef<int64_t> shape) {
  return llvm::map_to_vector(shape, [&](int64_t size) -> OpFoldResult {
    return builder.getI64IntegerAttr(size);
  });
}

/// The type that has `sizes`. Those that it cannot hold become operands.
static std::pair<RankedTensorType, SmallVector<Value>>
splitSizes(GraphBuilder &graph, ArrayRef<OpFoldResult> sizes,
           Type elementType) {
  Shape shape;
  SmallVector<Value> operands;
  for (OpFoldResult size : sizes) {
    auto value = dyn_cast<Value>(size);
    int64_t known = value ? -1 : *getConstantIntValue(size);
    shape.push_back(known < 0 ? ShapedType::kDynamic : known);
    if (known < 0)
      operands.push_back(value ? value : graph.literal(known));
  }
  return {RankedTensorType::get(shape, elementType), operands};
}

Value GraphBuilder::reshape(Value input, ArrayRef<OpFoldResult> sizes) {
  SmallVector<OpFoldResult> resolved(sizes);
  if (hasStaticShape(input) && llvm::all_of(sizes, llvm::IsaPred<Attribute>)) {
    SmallVector<int64_t> shape = *getConstantIntValues(sizes);
    int64_t *open = llvm::find(shape, -1);
    if (open != shape.end() && countElements(shape) < 0)
      *open = countElements(getShape(input)) / -countElements(shape);
    resolved = getSizes(shape);
  }
  auto [type, operands] =
      splitSizes(*this, resolved, getElementTypeOrSelf(input));
  return infer(ReshapeOp::create(builder, location, type, input, operands));
}

Value GraphBuilder::reshape(Value input, ArrayRef<int64_t> shape) {
  return reshape(input, getSizes(shape));
}

Value GraphBuilder::unsqueeze(Value input, int64_t axis) {
  SmallVector<OpFoldResult> sizes = getSizes(input);
  sizes.insert(sizes.begin() + std::min<size_t>(axis, sizes.size()),
               builder.getI64IntegerAttr(1));
  return reshape(input, sizes);
}

Value GraphBuilder::squeeze(Value input, ArrayRef<int64_t> axes) {
  SmallVector<OpFoldResult> sizes;
  for (int64_t axis : llvm::seq(getRank(input)))
    if (!llvm::is_contained(axes, axis))
      sizes.push_back(getSize(input, axis));
  return reshape(input, sizes);
}

Value GraphBuilder::expand(Value input, ArrayRef<OpFoldResult> sizes) {
  auto [type, operands] = splitSizes(*this, sizes, getElementTypeOrSelf(input));
  return infer(ExpandOp::create(builder, location, type, input, operands));
}

Value GraphBuilder::full(ArrayRef<OpFoldResult> sizes, double value,
                         Type elementType) {
  auto [type, operands] = splitSizes(*this, sizes, elementType);
  return FullOp::create(builder, location, type, operands, value,
                        /*device=*/nullptr);
}

Value GraphBuilder::permute(Value input, ArrayRef<int64_t> order) {
  return create<PermuteOp>(getElementTypeOrSelf(input), input, order);
}

Value GraphBuilder::transpose(Value input, int64_t axis, int64_t otherAxis) {
  Shape order;
  for (int64_t index : llvm::seq(getRank(input)))
    order.push_back(index == axis        ? otherAxis
                    : index == otherAxis ? axis
                                         : index);
  return permute(input, order);
}

Value GraphBuilder::slice(Value input, int64_t axis, int64_t start, int64_t end,
                          int64_t step) {
  return create<SliceOp>(getElementTypeOrSelf(input), input, ValueRange(), axis,
                         start, end, step);
}

Value GraphBuilder::concat(ValueRange inputs, int64_t axis) {
  return create<ConcatOp>(getLeadingElementType(inputs), inputs, axis);
}

Value GraphBuilder::cast(Value input, Type elementType) {
  if (getElementTypeOrSelf(input) == elementType)
    return input;
  return infer(CastOp::create(
      builder, location, Type(RankedTensorType::get({}, elementType)), input));
}

/// What an elementwise op starts with: a scalar, or a tensor of any shape.
static Type getPlaceholderType(ValueRange operands, Type elementType) {
  if (llvm::none_of(operands.getTypes(), llvm::IsaPred<TensorType>))
    return elementType;
  return RankedTensorType::get({}, elementType);
}

Value GraphBuilder::unary(UnaryKind kind, Value input,
                          ArrayRef<double> coefficients) {
  Type elementType =
      isPredicate(kind) ? builder.getI1Type() : getElementTypeOrSelf(input);
  return infer(UnaryOp::create(builder, location,
                               getPlaceholderType(input, elementType), kind,
                               input, coefficients));
}

Value GraphBuilder::binary(BinaryKind kind, Value lhs, Value rhs,
                           Type elementType) {
  if (isPredicate(kind))
    elementType = builder.getI1Type();
  else if (!elementType)
    elementType = getLeadingElementType({lhs, rhs});
  return infer(BinaryOp::create(builder, location,
                                getPlaceholderType({lhs, rhs}, elementType),
                                kind, lhs, rhs));
}

Value GraphBuilder::clamp(Value input, std::optional<double> min,
                          std::optional<double> max) {
  auto toAttribute = [&](std::optional<double> bound) {
    return bound ? builder.getF64FloatAttr(*bound) : nullptr;
  };
  return create<ClampOp>(getElementTypeOrSelf(input), input, toAttribute(min),
                         toAttribute(max));
}

Value GraphBuilder::where(Value condition, Value onTrue, Value onFalse) {
  Type elementType = getLeadingElementType({onTrue, onFalse});
  return create<WhereOp>(elementType.isF64() ? builder.getF32Type()
                                             : elementType,
                         condition, onTrue, onFalse);
}

Value GraphBuilder::reduce(ReduceKind kind, Value input,
                           ArrayRef<int64_t> axes) {
  return create<ReduceOp>(getElementTypeOrSelf(input), kind, input, axes);
}

Value GraphBuilder::matmul(Value lhs, Value rhs) {
  return create<MatmulOp>(getElementTypeOrSelf(lhs), lhs, rhs);
}

Value GraphBuilder::linear(Value input, Value weight, Value bias) {
  return create<LinearOp>(getElementTypeOrSelf(input), input, weight, bias);
}

} // namespace mlir::armedge
