#include "Families/Families.h"
#include "Recipes/Integer.h"
#include "Recipes/Logic.h"
#include "Recipes/Reduce.h"

namespace mlir::armedge {

static MaybeRefusal checkIntegerReduce(ReduceOp op, const Target &target) {
  if (op.getKind() == ReduceKind::mean)
    return Refusal{"it takes the mean of integers", "cast them to float"};
  if (MaybeRefusal refusal = checkSameKind(op))
    return refusal;
  return checkRows(countElements(getShape(op.getInput())) /
                       countElements(getShape(op)),
                   target);
}

static void lowerIntegerReduce(ReduceOp op, Lowering &lowering) {
  Rows rows = lowering.getRows(op.getInput(), op.getAxes());
  ReduceKind kind = op.getKind();
  Encoding to = lowering.getEncoding(op);
  bool isBool = getRealDType(op.getType()) == DType::Bool;
  EncodedValue input =
      convert(lowering, rows.tensor, op.getInput().getType(), op.getType());
  EncodedValue result;
  if (isBool || kind == ReduceKind::max || kind == ReduceKind::min)
    result = findExtreme(lowering, input, rows.axis,
                         kind == ReduceKind::min || kind == ReduceKind::prod);
  else
    result =
        wrapTo(foldAlong(toInt32(lowering, input), rows.axis,
                         [&](TosaExpr x, TosaExpr y) {
                           return kind == ReduceKind::sum
                                      ? x + y
                                      : multiplyLowBits(x, y, to.getBits());
                         }),
               to);
  lowering.set(op, result.value, rows.order);
}

static MaybeRefusal checkReduce(ReduceOp op, const Target &target) {
  if (!isRealTensor(op.getInput().getType()) || !isRealTensor(op.getType()))
    return checkIntegerReduce(op, target);
  if (op.getKind() == ReduceKind::prod)
    return Refusal{"a product needs a range for each of its steps",
                   "run armedge-decompose before quantizing"};
  int64_t length =
      countElements(getShape(op.getInput())) / countElements(getShape(op));
  // This many codes of int8 still add up within int32.
  static constexpr int64_t kMaxLength = 1 << 23;
  if (target.isQuantized() && length > kMaxLength)
    return Refusal{
        llvm::formatv("it reduces more than {0} elements at once", kMaxLength),
        "reduce in two steps"};
  return kLegal;
}

static void lowerReduce(ReduceOp op, Lowering &lowering) {
  if (!isRealTensor(op.getType()))
    return lowerIntegerReduce(op, lowering);
  Rows rows = lowering.getRows(op.getInput(), op.getAxes());
  ReduceKind kind = op.getKind();
  double factor = kind == ReduceKind::mean ? 1.0 / rows.getLength() : 1;
  EncodedValue result = kind == ReduceKind::max || kind == ReduceKind::min
                            ? findExtreme(lowering, rows.tensor, rows.axis,
                                          kind == ReduceKind::min)
                            : sumAlong(lowering, rows.tensor, rows.axis, factor,
                                       lowering.getEncoding(op));
  lowering.set(op, result.value, rows.order);
}

void attachReductionLowerings(MLIRContext &context) {
  attachLowering<ReduceOp, lowerReduce, checkReduce>(context);
}

} // namespace mlir::armedge
