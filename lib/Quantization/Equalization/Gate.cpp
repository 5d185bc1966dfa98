#include "Equalization/Gate.h"
#include "armedge/Analysis/Saturation.h"
#include "armedge/Execution/Tabulate.h"
#include "armedge/Quantization/Assignment.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::armedge {

/// The gate is 0 / 0 at 0, so it takes its value there from this argument.
static constexpr float kNearZero = 0x1p-10F;

/// `op(x) / x` at magnitudes from kNearZero upwards. It is empty on failure.
static std::vector<double> findRatios(Operation *op, float sign) {
  static constexpr float kStep = 1.0625F, kFar = 64;
  std::vector<float> arguments{sign * kNearZero};
  while (std::abs(arguments.back()) < kFar)
    arguments.push_back(arguments.back() * kStep);
  std::optional<HostTensor> results = llvm::expectedToStdOptional(
      evaluateOn(op, HostTensor::copyOf<float>(arguments.size(), arguments)));
  std::vector<double> ratios;
  if (results)
    for (auto [index, argument] : llvm::enumerate(arguments))
      ratios.push_back(results->getElement(index) / argument);
  return ratios;
}

std::optional<Gate> Gate::of(Operation *op) {
  if (!isa<UnaryOp, PointwiseOp>(op) ||
      getEffectiveRole(op) != QuantRole::Observed ||
      !isFloatTensor(op->getResult(0).getType()))
    return std::nullopt;
  std::vector<double> below = findRatios(op, -1), above = findRatios(op, 1);
  if (below.empty() || above.empty() || !(below.front() / above.front() > 0))
    return std::nullopt;
  double slope = below.front() / above.front();
  // A smooth function's two ratios differ a little, by its curvature.
  if (std::abs(slope - 1) < 8 * kNearZero)
    slope = 1;
  for (double &ratio : below)
    ratio /= slope;

  // The gate gets 8 bits, which must serve both small and large arguments.
  static constexpr double kSpread = 4, kJump = 1.0 / 8;
  double most =
      kSpread * std::min(std::abs(above.front()), std::abs(above.back()));
  for (const std::vector<double> &side : {below, above})
    for (auto [ratio, next] : llvm::zip(side, llvm::drop_begin(side)))
      if (!(std::abs(ratio) <= most &&
            std::abs(next - ratio) <= kJump * most / kSpread))
        return std::nullopt;
  return Gate{op, slope, findSaturation(op, Range::everything()).low};
}

/// Copies the function that `activation` applies, for a vector of arguments.
static Value applyToVector(Operation *activation, GraphBuilder &graph,
                           Value vector) {
  if (auto unary = dyn_cast<UnaryOp>(activation))
    return graph.unary(unary.getKind(), vector, unary.getCoefficients());
  Block &body = cast<PointwiseOp>(activation).getBody().front();
  IRMapping mapping;
  mapping.map(body.getArgument(0), vector);
  for (Operation &op : body.without_terminator())
    graph.builder.clone(op, mapping);
  return mapping.lookup(body.getTerminator()->getOperand(0));
}

Value Gate::build(GraphBuilder &graph, Value raised, Value argument) const {
  auto rectify = [&](Value value) {
    return slope == 1 ? value
                      : graph.unary(UnaryKind::leaky_relu, value, slope);
  };
  OpBuilder &builder = graph.builder;
  auto gate = PointwiseOp::create(builder, graph.location, argument.getType(),
                                  argument);
  {
    OpBuilder::InsertionGuard guard(builder);
    Type vector =
        RankedTensorType::get({ShapedType::kDynamic}, builder.getF32Type());
    Value x = builder.createBlock(&gate.getBody(), {}, vector, graph.location)
                  ->getArgument(0);
    Value least = graph.literal(double(kNearZero));
    Value isNearZero =
        graph.binary(BinaryKind::lt, graph.unary(UnaryKind::abs, x), least);
    x = graph.create<WhereOp>(builder.getF32Type(), isNearZero, least, x);
    Value result = applyToVector(activation, graph, x);
    YieldOp::create(builder, graph.location,
                    graph.binary(BinaryKind::div, result, rectify(x)));
  }
  return graph.binary(BinaryKind::mul, rectify(raised), gate);
}

} // namespace mlir::armedge
