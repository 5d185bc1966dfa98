#include "Ranges/ScalarFactors.h"
#include "armedge/Analysis/Masks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"

namespace mlir::armedge {

namespace {
struct ScalarProduct {
  ObserveOp operand;
  double factor;
  ObserveOp result;
};
} // namespace

static std::optional<ScalarProduct> matchProduct(Operation *op) {
  auto product = dyn_cast_or_null<BinaryOp>(op);
  if (!product || product.getKind() != BinaryKind::mul || !isAnnotated(op))
    return std::nullopt;
  ObserveOp result = getResultObserver(op);
  for (unsigned side : {0, 1}) {
    auto operand = op->getOperand(side).getDefiningOp<ObserveOp>();
    auto scalar = op->getOperand(1 - side).getDefiningOp<ObserveOp>();
    if (!operand || !scalar || !result ||
        QuantSpec::of(operand) != QuantSpec::of(result))
      continue;
    double factor = getStoredScalar(scalar.getInput()).value_or(0);
    if (factor > 1 / kInfiniteMagnitude && factor < kInfiniteMagnitude)
      return ScalarProduct{operand, factor, result};
  }
  return std::nullopt;
}

static Type scaleTypeOf(ObserveOp observer, double factor) {
  std::optional<Type> type = observer.getQuantizedType();
  if (!type || hasChannelScales(*type))
    return {};
  QuantParams params = QuantParams::of(*type);
  double scale = params.getScale() * factor;
  if (scale < 1e-30 || scale > 1e30)
    return {};
  params.scales = {float(scale)};
  return getQuantizedType(params, observer.getContext());
}

Type getTypeFromProduct(ObserveOp exit) {
  std::optional<ScalarProduct> product =
      matchProduct(exit->hasOneUse() ? *exit->user_begin() : nullptr);
  if (!product || product->operand != exit)
    return {};
  return scaleTypeOf(product->result, 1 / product->factor);
}

Type getTypeFromOperand(ArrayRef<ObserveOp> group) {
  std::optional<ScalarProduct> product =
      matchProduct(group.front()->getOperand(0).getDefiningOp());
  if (!product)
    return {};
  for (ObserveOp observer : group.drop_front()) {
    Operation *producer = observer.getInput().getDefiningOp();
    // These two can bring in values of their own.
    if (!producer || getEffectiveRole(producer) != QuantRole::Shared ||
        isa<PadOp, ClampOp>(producer))
      return {};
  }
  // The result's own range is the better one if its readers discard much.
  Type type = scaleTypeOf(product->operand, product->factor);
  Type own = *product->result.getQuantizedType();
  if (!type ||
      QuantParams::of(type).getScale() > 4 * QuantParams::of(own).getScale())
    return {};
  return type;
}

} // namespace mlir::armedge
