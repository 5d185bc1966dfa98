#include "Families/Families.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Filter.h"
#include "Recipes/FitFunction.h"
#include "Recipes/SumOfImages.h"
#include "Recipes/Wide.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Tabulate.h"

namespace mlir::armedge {

/// For an op on one tensor that works in any layout.
static void
lowerInPlace(Operation *op, Lowering &lowering,
             function_ref<EncodedValue(const EncodedValue &)> lower) {
  Value input = op->getOperand(0);
  Lowering::Placement placement = lowering.getPlacement(input);
  EncodedValue result = lower({placement.storage, lowering.getEncoding(input)});
  lowering.set(op->getResult(0), {result.value, placement.layout});
}

static void lowerClamp(ClampOp op, Lowering &lowering) {
  lowerInPlace(op, lowering, [&](const EncodedValue &input) {
    double low = op.getLowerBound(), high = op.getUpperBound();
    if (!input.encoding.isUnsigned)
      return clamp(lowering, input, low, high);
    // TOSA compares all codes as signed.
    EncodedValue shifted = rescale(lowering, input, input.encoding.asSigned());
    return rescale(lowering, clamp(lowering, shifted, low, high),
                   input.encoding);
  });
}

static void lowerRequantize(RequantizeOp op, Lowering &lowering) {
  lowerInPlace(op, lowering, [&](const EncodedValue &input) {
    return rescaleAlone(lowering, input, lowering.getEncoding(op));
  });
}

static bool isQuantized(Operation *op) {
  return isQuantizedTensor(op->getResult(0).getType());
}

static MaybeRefusal checkTable(Operation *op, const Target &target) {
  if (!isQuantized(op))
    return checkUnquantizedElementwise(op, target);
  if (!isQuantizedTensor(op->getOperand(0).getType()))
    return Refusal{"it mixes integers and floats", "cast the integers first"};
  if (Error error =
          evaluateOn(op, HostTensor::filled(DType::F32, 1, 1)).takeError())
    return Refusal{llvm::toString(std::move(error)), "rewrite the expression"};
  return kLegal;
}

static void lowerToTable(Operation *op, Lowering &lowering) {
  if (!isQuantized(op))
    return lowerUnquantizedElementwise(op, lowering);
  lowerInPlace(op, lowering, [&](const EncodedValue &input) {
    return applyFunction(lowering, input,
                         lowering.getEncoding(op->getResult(0)),
                         ScalarFunction(op, input.encoding));
  });
}

using BinaryRecipe = EncodedValue (*)(TosaBuilder &, const EncodedValue &,
                                      const EncodedValue &, const Encoding &);

static BinaryRecipe findRecipe(BinaryKind kind) {
  switch (kind) {
  case BinaryKind::add:
    return add;
  case BinaryKind::sub:
    return subtract;
  case BinaryKind::mul:
    return multiply;
  case BinaryKind::div:
    return divide;
  case BinaryKind::min:
    return minimum;
  case BinaryKind::max:
    return maximum;
  default:
    return nullptr;
  }
}

static MaybeRefusal checkBinary(BinaryOp op, const Target &target) {
  if (!isQuantized(op))
    return checkUnquantizedElementwise(op, target);
  if (!findRecipe(op.getKind()))
    return Refusal{"it has no lowering", "express it by other arithmetic"};
  if (!llvm::all_of(op.getOperandTypes(), isRealTensor))
    return Refusal{"it mixes integers and floats", "cast the integers first"};
  return kLegal;
}

/// A constant with a value for each channel can be the weight or the bias.
static std::optional<EncodedValue>
lowerAsDepthwise(BinaryOp op, ArrayRef<int64_t> order, Lowering &lowering) {
  bool isLhsStored = isStored(op.getLhs());
  Value stored = op.getOperand(isLhsStored ? 0 : 1);
  Value input = op.getOperand(isLhsStored ? 1 : 0);
  if (!lowering.costs.rereadsConstantOperands || !op.fusesClamp() ||
      !isStored(stored) || !isQuantizedTensor(op.getType()) || order.empty() ||
      getShape(input) != getShape(op))
    return std::nullopt;
  Shape shape = permuteShape(padToRank(getShape(stored), order.size()), order);
  if (shape.back() == 1 || shape.back() != countElements(shape) ||
      shape.back() == countElements(getShape(op)))
    return std::nullopt;

  HostTensor values = getStoredValues(stored);
  SmallVector<double> factors, offsets;
  for (float value : values.values<float>()) {
    bool isSub = op.getKind() == BinaryKind::sub;
    bool isMul = op.getKind() == BinaryKind::mul;
    factors.push_back(isMul ? value : isSub && isLhsStored ? -1 : 1);
    offsets.push_back(isMul ? 0 : isSub && !isLhsStored ? -value : value);
  }
  return scaleChannels(lowering, lowering.get(input, order), factors, offsets,
                       lowering.getEncoding(op));
}

/// A positive factor only changes what the codes stand for.
static bool lowerAsRescale(BinaryOp op, Lowering &lowering) {
  unsigned variable = isStored(op.getLhs()) ? 1 : 0;
  Value input = op.getOperand(variable);
  double factor = getStoredScalar(op.getOperand(1 - variable)).value_or(0);
  if (op.getKind() != BinaryKind::mul || !isQuantizedTensor(op.getType()) ||
      factor <= 0)
    return false;
  Lowering::Placement placement = lowering.getPlacement(input);
  Encoding from = lowering.getEncoding(input), to = lowering.getEncoding(op);
  from.scale *= factor;
  // No code would move by as much as half a step.
  if (std::abs(from.scale / to.scale - 1) < std::ldexp(0.5, -to.getBits()))
    from.scale = to.scale;
  lowering.set(op, {rescale(lowering, {placement.storage, from}, to).value,
                    placement.layout});
  return true;
}

/// `lhs` and `rhs` hold the operands of the sum `op`.
static SumContext describeSum(BinaryOp op, Value lhs, Value rhs) {
  SumContext context;
  for (auto [operand, held] :
       llvm::zip_equal(op.getOperands(), std::array{lhs, rhs}))
    if (!operand.hasOneUse() || !held.use_empty() ||
        !isa_and_present<tosa::RescaleOp, tosa::ClampOp, tosa::TableOp,
                         tosa::MaxPool2dOp>(held.getDefiningOp()))
      ++context.copies;
  context.feedsTable =
      op->hasOneUse() && isa<UnaryOp, PointwiseOp>(*op->user_begin());
  return context;
}

static void lowerBinary(BinaryOp op, Lowering &lowering) {
  if (!isQuantized(op))
    return lowerUnquantizedElementwise(op, lowering);
  if (lowerAsRescale(op, lowering))
    return;
  Shape order = lowering.getCommonOrder(op.getOperands(), getShape(op));
  if (std::optional<EncodedValue> result =
          lowerAsDepthwise(op, order, lowering))
    return lowering.set(op, result->value, order);

  EncodedValue lhs = lowering.get(op.getLhs(), order);
  EncodedValue rhs = lowering.get(op.getRhs(), order);
  // A reshape between a convolution and this op would keep Vela from fusing,
  // and one that gives the result its rank of 4 may be a copy.
  if (lhs.getShape() == rhs.getShape()) {
    Shape shape(getShape(skipReshape(lhs.value)));
    if (Value source = skipReshape(rhs.value);
        shape.size() < 4 && getRank(source) == 4)
      shape = Shape(getShape(source));
    lhs.value = lowering.reshape(lhs.value, shape);
    rhs.value = lowering.reshape(rhs.value, shape);
  }
  if (op.getKind() == BinaryKind::add && !isStored(op.getLhs()) &&
      !isStored(op.getRhs()) && lhs.getShape() == rhs.getShape()) {
    SumContext context = describeSum(op, lhs.value, rhs.value);
    // Vela computes branches in the order of the operands.
    if (lowering.chooses(Alternative::SwapOperands, /*asARule=*/false))
      std::swap(lhs, rhs);
    if (std::optional<EncodedValue> sum =
            addImages(lowering, lhs, rhs, lowering.getEncoding(op), context))
      return lowering.set(op, sum->value, order);
  }
  EncodedValue result =
      findRecipe(op.getKind())(lowering, lhs, rhs, lowering.getEncoding(op));
  lowering.set(op, result.value, order);
}

void attachElementwiseLowerings(MLIRContext &context) {
  attachLowering<BinaryOp, lowerBinary, checkBinary>(context);
  attachLowering<ClampOp, lowerClamp>(context);
  attachLowering<PointwiseOp, lowerToTable, checkTable>(context);
  attachLowering<RequantizeOp, lowerRequantize>(context);
  attachLowering<UnaryOp, lowerToTable, checkTable>(context);
}

} // namespace mlir::armedge
