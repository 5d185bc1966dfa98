#include "Families/Families.h"

#include "Recipes/Arithmetic.h"
#include "Recipes/FloatFunctions.h"
#include "Recipes/Integer.h"
#include "Recipes/Logic.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

// Elementwise ops that are no arithmetic on quantized values: comparisons,
// selection, casts, and whatever works on bools, integers or floats.

static bool holdsBools(Value value) {
  return getRealDType(value.getType()) == DType::Bool;
}

/// The value of all elements of a stored tensor, if they are equal.
static std::optional<double> getUniformValue(Value value) {
  HostTensor data = getStoredValues(value);
  if (!data || !llvm::all_equal(data.cast(DType::F64).values<double>()))
    return std::nullopt;
  return data.getElement(0);
}

static MaybeRefusal checkConversion(Value input, Value result) {
  if (isQuantizedTensor(input.getType()) && !holdsReals(result.getType()) &&
      !holdsBools(result)) {
    QuantParams params = QuantParams::of(input);
    if (params.getScale() * (params.maxCode - params.minCode) >= 0x1p29)
      return Refusal{"it makes integers of values beyond 2^28",
                     "scale or clamp them first"};
  }
  return kLegal;
}

static MaybeRefusal checkIntegerBinary(BinaryOp op, const Target &target) {
  std::optional<double> rhs = getUniformValue(op.getRhs());
  switch (op.getKind()) {
  case BinaryKind::div:
  case BinaryKind::floor_div:
  case BinaryKind::trunc_div:
  case BinaryKind::remainder:
  case BinaryKind::fmod:
    if (rhs == 0)
      return Refusal{"it divides an integer by zero", "correct the divisor"};
    if (!target.limits.hasLogic && (!rhs || *rhs == INT32_MIN))
      return Refusal{target.name.str() +
                         " divides integers only by one constant",
                     "divide floats instead"};
    return kLegal;
  case BinaryKind::pow:
    if (!rhs || *rhs < 0 || *rhs > kMaxIntegerExponent)
      return Refusal{"its integer exponent is not one constant from 0 to 31",
                     "raise floats instead"};
    return kLegal;
  case BinaryKind::atan2:
    return Refusal{"it gives an angle as an integer", "compute it in float"};
  default:
    return kLegal;
  }
}

static bool worksOnIntegers(UnaryKind kind) {
  return llvm::is_contained({UnaryKind::abs, UnaryKind::neg, UnaryKind::sign,
                             UnaryKind::floor, UnaryKind::ceil,
                             UnaryKind::round, UnaryKind::trunc,
                             UnaryKind::bitwise_not},
                            kind);
}

/// The operands that the op converts to one type.
static ValueRange getDataOperands(Operation *op) {
  return op->getOperands().drop_front(isa<WhereOp>(op) ? 1 : 0);
}

MaybeRefusal checkUnquantizedElementwise(Operation *op, const Target &target) {
  if (auto pointwise = dyn_cast<PointwiseOp>(op)) {
    if (target.isQuantized())
      return Refusal{"only one side of it is quantized", "quantize both"};
    for (Operation &inner : pointwise.getBody().front().without_terminator()) {
      Type type = inner.getResult(0).getType();
      if (isa<LiteralOp>(inner))
        continue;
      if (!isModelTensor(type) || getStorageDType(type) == DType::I64)
        return Refusal{"it needs 64-bit numbers", "use float32 or int32"};
      if (MaybeRefusal refusal = checkUnquantizedElementwise(&inner, target))
        return refusal;
    }
    return kLegal;
  }

  Value result = op->getResult(0);
  auto binary = dyn_cast<BinaryOp>(op);
  auto unary = dyn_cast<UnaryOp>(op);
  if (unary && isPredicate(unary.getKind()))
    return kLegal;
  bool isComparison = binary && binary.isComparison();
  if (target.isQuantized() && !isa<WhereOp>(op)) {
    bool isReal =
        holdsReals((isComparison ? binary.getLhs() : result).getType());
    for (Value operand : op->getOperands())
      if (holdsReals(operand.getType()) != isReal)
        return Refusal{"it mixes integers and floats",
                       "run armedge-decompose before quantizing"};
  }
  if (isComparison || holdsReals(result.getType()))
    return kLegal;
  if (unary && (holdsReals(unary.getInput().getType()) ||
                !worksOnIntegers(unary.getKind())))
    return Refusal{"it rounds a real function to integers",
                   "compute it in float"};
  if (binary)
    return checkIntegerBinary(binary, target);
  for (Value operand : getDataOperands(op))
    if (MaybeRefusal refusal = checkConversion(operand, result))
      return refusal;
  return kLegal;
}

static EncodedValue applyUnary(TosaBuilder &tosa, UnaryOp op,
                               const EncodedValue &input) {
  UnaryKind kind = op.getKind();
  Encoding to = Encoding::of(op.getType(), tosa.target);
  if (isPredicate(kind) && !input.encoding.isFloat())
    return compare(tosa, BinaryKind::ne, input, input);
  if (input.encoding.isFloat() || to.isFloat()) {
    EncodedValue real = convert(tosa, input, op.getInput().getType(),
                                tosa.builder.getF32Type());
    return {applyFloatUnary(kind, op.getCoefficients(), {tosa, real.value}),
            to};
  }
  EncodedValue converted =
      convert(tosa, input, op.getInput().getType(), op.getType());
  if (holdsBools(op))
    return kind == UnaryKind::bitwise_not ? logicalNot(tosa, converted)
                                          : converted;
  TosaExpr x = toInt32(tosa, converted);
  switch (kind) {
  case UnaryKind::abs:
    return wrapTo(abs(x), to);
  case UnaryKind::neg:
    return wrapTo(0 - x, to);
  case UnaryKind::sign:
    return wrapTo(limit(x, -1, 1), to);
  case UnaryKind::bitwise_not:
    return wrapTo(-1 - x, to);
  default:
    return converted;
  }
}

static std::optional<EncodedValue> applyToBools(TosaBuilder &tosa,
                                                BinaryKind kind,
                                                const EncodedValue &lhs,
                                                const EncodedValue &rhs) {
  switch (kind) {
  case BinaryKind::bitwise_and:
  case BinaryKind::mul:
  case BinaryKind::min:
    return logicalAnd(tosa, lhs, rhs);
  case BinaryKind::bitwise_or:
  case BinaryKind::add:
  case BinaryKind::max:
    return logicalOr(tosa, lhs, rhs);
  case BinaryKind::bitwise_xor:
    return compare(tosa, BinaryKind::ne, lhs, rhs);
  default:
    return std::nullopt;
  }
}

static EncodedValue applyBinary(TosaBuilder &tosa, BinaryOp op,
                                const EncodedValue &lhs,
                                const EncodedValue &rhs) {
  if (op.isComparison())
    return compare(tosa, op.getKind(), lhs, rhs);
  const Encoding &to = lhs.encoding;
  if (to.isFloat())
    return lhs.with(
        applyFloatBinary(op.getKind(), {tosa, lhs.value}, {tosa, rhs.value}));
  if (holdsBools(op))
    if (std::optional<EncodedValue> condition =
            applyToBools(tosa, op.getKind(), lhs, rhs))
      return *condition;
  TosaExpr x = toInt32(tosa, lhs), y = toInt32(tosa, rhs);
  int64_t signedBits = std::max<int64_t>(to.getBits(), 8) + to.isUnsigned;
  TosaExpr result = applyIntegerBinary(op.getKind(), x, y, signedBits);
  if (holdsBools(op))
    return isNonzero(tosa, {result, {tosa.getIntegerType(32)}});
  return wrapTo(result, to);
}

/// The type to which the op converts its data operands; null if to none.
static Type getComputedType(Operation *op, const Target &target) {
  auto binary = dyn_cast<BinaryOp>(op);
  if (!binary || !binary.isComparison())
    return isa<UnaryOp>(op) ? Type() : op->getResult(0).getType();
  if (!target.isQuantized() && llvm::any_of(op->getOperandTypes(), holdsReals))
    return Float32Type::get(op->getContext());
  return {};
}

/// `getOperand` has no need to give the literals of a pointwise region.
static EncodedValue
applyElementwise(TosaBuilder &tosa, Operation *op,
                 function_ref<EncodedValue(Value)> getOperand) {
  Type type = getComputedType(op, tosa.target);
  auto getConverted = [&](Value operand) -> EncodedValue {
    if (isLiteral(operand)) {
      Type literalType = type ? type
                         : holdsReals(operand.getType())
                             ? Type(tosa.builder.getF32Type())
                             : tosa.getIntegerType(32);
      Encoding encoding = Encoding::of(literalType, tosa.target);
      return {tosa.scalar(*getStoredScalar(operand), encoding.storage),
              encoding};
    }
    EncodedValue input = getOperand(operand);
    return type ? convert(tosa, input, operand.getType(), type) : input;
  };
  auto data = llvm::map_to_vector(getDataOperands(op), getConverted);
  if (auto unary = dyn_cast<UnaryOp>(op))
    return applyUnary(tosa, unary, data[0]);
  if (auto binary = dyn_cast<BinaryOp>(op))
    return applyBinary(tosa, binary, data[0], data[1]);
  if (auto where = dyn_cast<WhereOp>(op))
    return select(tosa, getOperand(where.getCondition()), data[0], data[1]);
  if (auto bounds = dyn_cast<ClampOp>(op))
    return clamp(tosa, data[0], bounds.getLowerBound(), bounds.getUpperBound());
  return data[0];
}

static void lowerRegion(PointwiseOp op, Lowering &lowering) {
  Block &body = op.getBody().front();
  Shape order = lowering.getOrder(op.getInput());
  DenseMap<Value, EncodedValue> values;
  values[body.getArgument(0)] =
      lowering.get(op.getInput(), order, countElements(getShape(op)));
  for (Operation &inner : body.without_terminator()) {
    if (isa<LiteralOp>(inner))
      continue;
    EncodedValue result = applyElementwise(
        lowering, &inner, [&](Value operand) { return values.at(operand); });
    values[inner.getResult(0)] = result;
  }
  lowering.set(op, values.at(body.back().getOperand(0)).value, order);
}

void lowerUnquantizedElementwise(Operation *op, Lowering &lowering) {
  if (auto pointwise = dyn_cast<PointwiseOp>(op))
    return lowerRegion(pointwise, lowering);
  Value result = op->getResult(0);
  Shape order = lowering.getCommonOrder(op->getOperands(), getShape(result));
  EncodedValue computed = applyElementwise(lowering, op, [&](Value operand) {
    return lowering.get(operand, order);
  });
  lowering.set(
      result,
      lowering.broadcast(computed.value, permuteShape(getShape(result), order)),
      order);
}

static MaybeRefusal checkCast(Operation *op, const Target &) {
  return checkConversion(op->getOperands().back(), op->getResult(0));
}

static void lowerCopy(CopyOp op, Lowering &lowering) {
  Value source = op.getSource();
  Shape order = lowering.getCommonOrder(source, getShape(op));
  EncodedValue converted = convert(lowering, lowering.get(source, order),
                                   source.getType(), op.getType());
  lowering.set(
      op,
      lowering.broadcast(converted.value, permuteShape(getShape(op), order)),
      order);
}

void attachUnquantizedLowerings(MLIRContext &context) {
  attachLowering<CastOp, lowerUnquantizedElementwise, checkCast>(context);
  attachLowering<CopyOp, lowerCopy, checkCast>(context);
  attachLowering<ToCopyOp, lowerUnquantizedElementwise, checkCast>(context);
  attachLowering<WhereOp, lowerUnquantizedElementwise,
                 checkUnquantizedElementwise>(context);
}

} // namespace mlir::armedge
