#include "Recipes/ScalarFunction.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Tabulate.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/OwningOpRef.h"
#include <numbers>

namespace mlir::armedge {

static std::optional<WholeSplit> findUnarySplit(UnaryOp op) {
  using enum WholeSplit::Kind;
  switch (op.getKind()) {
  case UnaryKind::floor:
    return WholeSplit{Floor, op.getInput()};
  case UnaryKind::ceil:
    return WholeSplit{Ceil, op.getInput()};
  case UnaryKind::trunc:
  case UnaryKind::frac:
    return WholeSplit{Trunc, op.getInput()};
  case UnaryKind::round:
    return WholeSplit{Nearest, op.getInput()};
  case UnaryKind::sin:
  case UnaryKind::cos:
  case UnaryKind::tan:
    return WholeSplit{Nearest, op.getInput(), std::numbers::inv_pi / 2,
                      /*jumps=*/false};
  default:
    return std::nullopt;
  }
}

static std::optional<WholeSplit> findWholeSplit(Operation *op) {
  using enum WholeSplit::Kind;
  if (op->getNumOperands() == 0 || op->getNumResults() != 1 ||
      !isRealTensor(op->getOperand(0).getType()))
    return std::nullopt;
  if (auto unary = dyn_cast<UnaryOp>(op))
    return findUnarySplit(unary);
  Type type = op->getResult(0).getType();
  if (isa<CastOp>(op) && !holdsReals(type) && getRealDType(type) != DType::Bool)
    return WholeSplit{Trunc, op->getOperand(0)};
  auto binary = dyn_cast<BinaryOp>(op);
  double divisor = binary ? getStoredScalar(binary.getRhs()).value_or(0) : 0;
  if (!std::isnormal(float(divisor)))
    return std::nullopt;
  BinaryKind kind = binary.getKind();
  if (kind == BinaryKind::floor_div || kind == BinaryKind::remainder)
    return WholeSplit{Floor, binary.getLhs(), 1.0 / float(divisor)};
  if (kind == BinaryKind::trunc_div || kind == BinaryKind::fmod)
    return WholeSplit{Trunc, binary.getLhs(), 1.0 / float(divisor)};
  return std::nullopt;
}

ScalarFunction::ScalarFunction(Operation *op, const Encoding &input)
    : op(op), input(input) {
  op->walk([&](Operation *inner) {
    if (std::optional<WholeSplit> split = findWholeSplit(inner))
      splits.push_back(*split);
  });
}

HostTensor ScalarFunction::evaluate(const HostTensor &arguments) const {
  return llvm::cantFail(evaluateOn(op, arguments));
}

SmallVector<double>
ScalarFunction::evaluateSplit(const WholeSplit &split,
                              const HostTensor &arguments) const {
  HostTensor values = arguments;
  if (isa<PointwiseOp>(op)) {
    IRMapping mapping;
    OwningOpRef<Operation *> front = op->clone(mapping);
    front->getRegion(0).front().back().setOperand(0,
                                                  mapping.lookup(split.value));
    values = llvm::cantFail(evaluateOn(*front, arguments));
  }
  SmallVector<double> scaled;
  for (float value : values.values<float>())
    scaled.push_back(value * split.factor);
  return scaled;
}

double ScalarFunction::getSlack(const WholeSplit &split, double step) const {
  // Calibration gives whole numbers such a scale, and then nothing is rounded.
  // Among many codes per unit, that scale may be chance.
  double perUnit = 1 / input.scale;
  bool isExact = std::abs(perUnit - std::round(perUnit)) < 1e-6 * perUnit &&
                 perUnit < (input.getBits() == 8 ? 256 : 129);
  // Half a step of int8 would mistake too many other values for whole. A cast
  // takes that risk, since its values are often ids.
  bool isCoarse = input.getBits() == 8 && split.kind != WholeSplit::Kind::Trunc;
  return std::min(std::abs(step) / (isExact || isCoarse ? 256 : 2), 0.25);
}

static double getSpacing(ArrayRef<float> arguments) {
  return (double(arguments.back()) - arguments.front()) /
         double(arguments.size() - 1);
}

void ScalarFunction::snapToThresholds(MutableArrayRef<float> arguments) const {
  double first = arguments.front(), step = getSpacing(arguments);
  op->walk([&](BinaryOp binary) {
    std::optional<double> threshold = getStoredScalar(binary.getRhs());
    if (!binary.isComparison() || !threshold ||
        !isa<BlockArgument>(binary.getLhs()))
      return;
    double index = std::nearbyint((*threshold - first) / step);
    if (index >= 0 && index < arguments.size())
      arguments[size_t(index)] = *threshold;
  });
}

/// The nearest place where a split jumps, and the side to which that belongs.
static std::pair<double, double> findEdge(WholeSplit::Kind kind, double value) {
  using enum WholeSplit::Kind;
  double whole = std::nearbyint(value), half = std::floor(value) + 0.5;
  if (kind == Nearest)
    return {half, std::nearbyint(half) > half ? 1 : -1};
  if (kind == Trunc)
    return {whole, std::clamp(whole, -1.0, 1.0)};
  return {whole, kind == Floor ? 1 : -1};
}

void ScalarFunction::snapToEdges(const WholeSplit &split,
                                 HostTensor &arguments) const {
  SmallVector<double> values = evaluateSplit(split, arguments);
  MutableArrayRef<float> moved = arguments.mutableValues<float>();
  double spacing = getSpacing(moved);
  for (auto [index, value] : llvm::enumerate(values)) {
    size_t before = index - (index > 0),
           after = index + (index + 1 < values.size());
    double step = (values[after] - values[before]) / double(after - before);
    auto [edge, side] = findEdge(split.kind, value);
    // The margin outlasts the rounding of floats on the way there.
    double gap = (edge - value) * side, margin = std::abs(edge) * 0x1p-21;
    if (std::isnormal(step) && gap > 0 && gap <= getSlack(split, step) + margin)
      moved[index] += float(side * (gap + margin + 0x1p-21) / step * spacing);
  }
}

HostTensor ScalarFunction::evaluateCodes(const HostTensor &arguments) const {
  auto snapped =
      HostTensor::copyOf(arguments.getShape(), arguments.values<float>());
  for (const WholeSplit &split : splits)
    if (split.jumps)
      snapToEdges(split, snapped);
  snapToThresholds(snapped.mutableValues<float>());
  return evaluate(snapped);
}

} // namespace mlir::armedge
