#include "Utils/Matchers.h"
#include "Decompositions/Decompositions.h"
#include "armedge/Dialect/StoredTensor.h"
#include <cmath>

namespace mlir::armedge {

Value skipBroadcast(Value value) {
  if (!value || !isModelTensor(value.getType()))
    return value;
  if (auto expand = value.getDefiningOp<ExpandOp>())
    value = expand.getInput();
  ArrayRef<int64_t> shape = getShape(value);
  Value source = value;
  while (auto reshape = source.getDefiningOp<ReshapeOp>())
    source = reshape.getInput();
  bool isAlike = hasStaticShape(source) && hasStaticShape(value) &&
                 getShape(source).take_back(shape.size()) == shape &&
                 countElements(getShape(source)) == countElements(shape);
  return isAlike ? source : value;
}

Shape getSizesAlong(Value value, ArrayRef<int64_t> axes) {
  return Shape(llvm::map_range(
      axes, [&](int64_t axis) { return getShape(value)[axis]; }));
}

Value matchUnary(Value value, UnaryKind kind) {
  auto op = match<UnaryOp>(value, kind);
  return op ? op.getInput() : nullptr;
}

Value matchPower(Value value, double exponent) {
  auto op = match<BinaryOp>(value, BinaryKind::pow);
  return op && getStoredScalar(op.getRhs()) == exponent ? op.getLhs() : nullptr;
}

Value matchRoot(Value value) {
  Value radicand = matchUnary(value, UnaryKind::sqrt);
  return radicand ? radicand : matchPower(value, 0.5);
}

Value matchSquare(Value value) {
  auto product = match<BinaryOp>(value, BinaryKind::mul);
  Value base = product && product.getLhs() == product.getRhs()
                   ? product.getLhs()
                   : matchPower(value, 2);
  Value signedBase = matchUnary(base, UnaryKind::abs);
  return signedBase ? signedBase : base;
}

std::optional<AffineStep> AffineStep::of(Value value) {
  if (!isFloatTensor(value.getType()))
    return std::nullopt;
  if (Value input = matchUnary(value, UnaryKind::neg);
      input && input.getType() == value.getType())
    return AffineStep{input, -1};
  auto op = value.getDefiningOp<BinaryOp>();
  if (!op)
    return std::nullopt;
  bool isLeft = isFixedScalar(op.getRhs());
  Value input = op.getOperand(isLeft ? 0 : 1);
  Value scalar = op.getOperand(isLeft ? 1 : 0);
  if (!isFixedScalar(scalar) || input.getType() != value.getType())
    return std::nullopt;
  double number = *getStoredScalar(scalar);
  if (!std::isfinite(number))
    return std::nullopt;
  switch (op.getKind()) {
  case BinaryKind::add:
    return AffineStep{input, 1, number};
  case BinaryKind::sub:
    return isLeft ? AffineStep{input, 1, -number}
                  : AffineStep{input, -1, number};
  case BinaryKind::mul:
    return AffineStep{input, number};
  default:
    if (op.getKind() == BinaryKind::div && isLeft && number != 0)
      return AffineStep{input, 1 / number};
    return std::nullopt;
  }
}

static std::optional<double> getUniformNumber(Value value) {
  if (auto full = value.getDefiningOp<FullOp>())
    return full.getValue();
  if (isFixedScalar(value))
    return getStoredScalar(value);
  auto stored = value.getDefiningOp<ParameterOp>();
  if (!stored || stored.getTrainable() || !isStored(value))
    return std::nullopt;
  HostTensor numbers = getStoredValues(value).cast(DType::F64);
  if (!llvm::all_equal(numbers.values<double>()))
    return std::nullopt;
  return numbers.getElement(0);
}

std::optional<BoundStep> BoundStep::of(Value value) {
  if (auto clamp = value.getDefiningOp<ClampOp>()) {
    double high = clamp.getUpperBound();
    return BoundStep{clamp.getInput(), std::min(clamp.getLowerBound(), high),
                     high};
  }
  bool isFloor = match<BinaryOp>(value, BinaryKind::max) != nullptr;
  if (!isFloor && !match<BinaryOp>(value, BinaryKind::min))
    return std::nullopt;
  Operation *op = value.getDefiningOp();
  for (unsigned side : {0, 1}) {
    Value input = op->getOperand(side);
    std::optional<double> bound = getUniformNumber(op->getOperand(1 - side));
    if (bound && input.getType() == value.getType())
      return isFloor ? BoundStep{input, *bound, INFINITY}
                     : BoundStep{input, -INFINITY, *bound};
  }
  return std::nullopt;
}

Operation *matchMove(Value value) {
  Operation *op = value.getDefiningOp();
  return isa_and_present<ExpandOp, FlipOp, GatherOp, PermuteOp, ReshapeOp,
                         SliceOp, TakeOp>(op)
             ? op
             : nullptr;
}

Value repeatMove(Operation *move, Value input, GraphBuilder &graph) {
  Operation *copy = graph.builder.clone(*move);
  copy->setOperand(0, input);
  copy->setLoc(graph.location);
  return copy->getResult(0);
}

ScalarChain ScalarChain::endingIn(Value value) {
  // The bound keeps passes linear.
  static constexpr size_t kMaxLength = 16;
  ScalarChain chain{value};
  while (chain.moves.size() + chain.steps.size() < kMaxLength) {
    Operation *op = chain.source.getDefiningOp();
    std::optional<AffineStep> step = AffineStep::of(chain.source);
    if (matchMove(chain.source))
      chain.moves.push_back(op);
    else if (step || isa_and_present<ClampOp>(op))
      chain.steps.push_back(op);
    else
      break;
    chain.source = step ? step->input : op->getOperand(0);
  }
  return chain;
}

Value ScalarChain::repeatMoves(Value input, GraphBuilder &graph) const {
  for (Operation *move : llvm::reverse(moves))
    input = repeatMove(move, input, graph);
  return input;
}

Value ScalarChain::repeatSteps(Value input, GraphBuilder &graph) const {
  for (Operation *op : llvm::reverse(steps)) {
    if (auto clamp = dyn_cast<ClampOp>(op)) {
      input = graph.clamp(input, clamp.getMin(), clamp.getMax());
      continue;
    }
    AffineStep step = *AffineStep::of(op->getResult(0));
    if (step.factor != 1)
      input = graph.binary(BinaryKind::mul, input, graph.literal(step.factor));
    if (step.offset != 0)
      input = graph.binary(BinaryKind::add, input, graph.literal(step.offset));
  }
  return input;
}

} // namespace mlir::armedge
