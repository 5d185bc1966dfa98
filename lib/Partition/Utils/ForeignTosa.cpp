#include "Utils/ForeignTosa.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"
#include "mlir/IR/Matchers.h"

namespace mlir::armedge {

static LogicalResult inferShapes(Operation *op) {
  auto inferring = dyn_cast<InferShapedTypeOpInterface>(op);
  SmallVector<ShapedTypeComponents> inferred;
  if (!inferring || op->getNumOperands() == 0 || op->getNumRegions() > 0)
    return success();
  if (failed(inferring.inferReturnTypeComponents(
          op->getContext(), std::nullopt, op->getOperands(),
          op->getDiscardableAttrDictionary(), op->getPropertiesStorage(),
          op->getRegions(), inferred)))
    return failure();
  for (auto [result, shape] : llvm::zip(op->getResults(), inferred)) {
    auto type = dyn_cast<TensorType>(result.getType());
    if (!type || type.hasStaticShape())
      continue;
    if (!shape.hasRank() ||
        llvm::any_of(shape.getDims(), [](int64_t size) { return size < 1; }))
      return failure();
    result.setType(
        RankedTensorType::get(shape.getDims(), type.getElementType()));
  }
  return success();
}

/// In the dialect, a size of -1 is inferred. A TOSA file has no such thing.
static void spellOutSizes(Operation *op) {
  OpOperand *sizes = nullptr;
  if (auto reshape = dyn_cast<tosa::ReshapeOp>(op))
    sizes = &reshape.getShapeMutable();
  else if (auto slice = dyn_cast<tosa::SliceOp>(op))
    sizes = &slice.getSizeMutable();
  SmallVector<int64_t> values;
  if (!sizes ||
      !tosa::getConstShapeValues(sizes->get().getDefiningOp(), values) ||
      !llvm::is_contained(values, -1))
    return;
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  sizes->set(tosa::getTosaConstShape(builder, getShape(op->getResult(0))));
}

LogicalResult makeShapesStatic(Block &body, ArrayRef<Shape> inputShapes) {
  for (auto [input, shape] : llvm::zip_equal(body.getArguments(), inputShapes))
    input.setType(RankedTensorType::get(shape, getElementTypeOrSelf(input)));
  for (Operation &op : body.without_terminator()) {
    if (failed(inferShapes(&op)))
      return emitError(op.getLoc(), "no static shape follows for ")
             << op.getName()
             << "; check --input-shape, or convert a model "
                "whose shapes are static";
    spellOutSizes(&op);
  }
  return success();
}

static Type getStorageType(Type element) {
  if (auto quantized = dyn_cast<quant::QuantizedType>(element))
    element = quantized.getStorageType();
  if (auto integer = dyn_cast<IntegerType>(element))
    return IntegerType::get(element.getContext(), integer.getWidth());
  return element;
}

void useStorageTypes(Block &body) {
  auto retype = [](ValueRange values) {
    for (Value value : values)
      if (auto type = dyn_cast<RankedTensorType>(value.getType()))
        value.setType(type.clone(getStorageType(type.getElementType())));
  };
  retype(body.getArguments());
  for (Operation &op : body) {
    retype(op.getResults());
    if (auto constant = dyn_cast<tosa::ConstOp>(op))
      if (auto values = dyn_cast<DenseIntElementsAttr>(constant.getValues()))
        constant.setValuesAttr(
            values.bitcast(getStorageType(values.getElementType())));
  }
}

void foldReshapedConstants(Block &body) {
  for (tosa::ReshapeOp reshape : body.getOps<tosa::ReshapeOp>()) {
    DenseElementsAttr values;
    if (!matchPattern(reshape.getInput1(), m_Constant(&values)))
      continue;
    OpBuilder builder(reshape);
    reshape.getResult().replaceAllUsesWith(
        tosa::ConstOp::create(builder, reshape.getLoc(), reshape.getType(),
                              values.reshape(reshape.getType())));
  }
}

static std::optional<int64_t> getSplat(Value value) {
  APInt number;
  if (!matchPattern(value, m_ConstantInt(&number)))
    return std::nullopt;
  return number.getSExtValue();
}

static Value makeSplat(ImplicitLocOpBuilder &builder, int64_t value,
                       unsigned bits, int64_t rank = 1) {
  auto type =
      RankedTensorType::get(Shape(rank, 1), builder.getIntegerType(bits));
  return tosa::ConstOp::create(
      builder, type,
      DenseElementsAttr::get(type, APInt(bits, value, /*isSigned=*/true)));
}

namespace {
/// `multiplier * 2^-shift`.
struct Factor {
  int64_t multiplier;
  int64_t shift;
};
} // namespace

/// TOSA's bounds on the shift of a RESCALE.
static constexpr int64_t kMinShift = 2, kMaxShift = 62;

static std::optional<Factor> getFactor(tosa::RescaleOp op) {
  std::optional<int64_t> multiplier = getSplat(op.getMultiplier());
  std::optional<int64_t> shift = getSplat(op.getShift());
  if (!multiplier || !shift || !op.getScale32() || *shift < kMinShift ||
      *shift > kMaxShift)
    return std::nullopt;
  return Factor{*multiplier, *shift};
}

static bool isInt32(Value value) {
  return getElementTypeOrSelf(value).isInteger(32);
}

/// One RESCALE in place of `op` and the widening shift in front of it, which
/// Vela can fuse into the op that follows. Null if there is no such shift.
static Value mergeWithShift(ImplicitLocOpBuilder &builder, tosa::RescaleOp op,
                            Factor factor) {
  auto widening = op.getInput().getDefiningOp<tosa::RescaleOp>();
  std::optional<Factor> first = widening ? getFactor(widening) : std::nullopt;
  if (!first || isInt32(widening.getInput()) ||
      !llvm::isPowerOf2_64(first->multiplier))
    return nullptr;
  int64_t leftShift = llvm::Log2_64(first->multiplier) - first->shift;
  if (leftShift < 0 || factor.shift - leftShift < kMinShift)
    return nullptr;
  Value multiplier = makeSplat(builder, factor.multiplier, 32);
  Value shift = makeSplat(builder, factor.shift - leftShift, 8);
  auto merged = cast<tosa::RescaleOp>(builder.clone(*widening));
  merged.getMultiplierMutable().set(multiplier);
  merged.getShiftMutable().set(shift);
  merged.setPerChannel(false);
  merged.setRoundingMode(op.getRoundingMode());
  return merged;
}

static Value multiplyExactly(ImplicitLocOpBuilder &builder, tosa::RescaleOp op,
                             Factor factor) {
  Value input = op.getInput();
  Type type = op.getType();
  auto splat = [&](int64_t value) {
    return makeSplat(builder, value, 32, getRank(input));
  };
  bool roundsTwice = factor.shift > 31 &&
                     op.getRoundingMode() == tosa::RoundingMode::DOUBLE_ROUND;
  Value multiplier = splat(factor.multiplier);
  Value shift = makeSplat(builder, roundsTwice ? 31 : factor.shift, 8);
  Value product = tosa::MulOp::create(builder, type, input, multiplier, shift);
  if (!roundsTwice)
    return product;
  // The second rounding takes a tie away from zero, so a negative loses 1.
  Value sign = tosa::ArithmeticRightShiftOp::create(builder, type, input,
                                                    splat(31), /*round=*/false);
  Value biased = tosa::AddOp::create(builder, type, product, sign);
  return tosa::ArithmeticRightShiftOp::create(
      builder, type, biased, splat(factor.shift - 31), /*round=*/true);
}

void replaceWideRescales(Block &body) {
  for (tosa::RescaleOp op : body.getOps<tosa::RescaleOp>()) {
    std::optional<Factor> factor = getFactor(op);
    if (!factor || !isInt32(op.getInput()) || !isInt32(op.getOutput()))
      continue;
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    Value merged = mergeWithShift(builder, op, *factor);
    op.getOutput().replaceAllUsesWith(
        merged ? merged : multiplyExactly(builder, op, *factor));
  }
}

void narrowMaxima(Block &body) {
  for (tosa::ReduceMaxOp op : body.getOps<tosa::ReduceMaxOp>()) {
    auto widening = op.getInput().getDefiningOp<tosa::RescaleOp>();
    if (!widening || !isInt32(op.getInput()) || isInt32(widening.getInput()) ||
        widening.getPerChannel() || widening.getInputUnsigned())
      continue;
    // A multiplier is never negative, so a RESCALE keeps the order of values.
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    Value narrow = widening.getInput();
    Value maximum = tosa::ReduceMaxOp::create(
        builder, Type(op.getType().clone(getElementTypeOrSelf(narrow))), narrow,
        op.getAxisAttr());
    auto widened = cast<tosa::RescaleOp>(builder.clone(*widening));
    widened.getInputMutable().set(maximum);
    widened.getOutput().setType(op.getType());
    op.getOutput().replaceAllUsesWith(widened);
  }
}

} // namespace mlir::armedge
