#include "Utils/GuardedLog.h"
#include "Utils/Matchers.h"
#include "armedge/Dialect/Marks.h"
#include <numbers>

namespace mlir::armedge {

std::optional<GuardedLog> GuardedLog::of(Operation *op) {
  auto unary = dyn_cast<UnaryOp>(op);
  if (!unary)
    return std::nullopt;
  GuardedLog log{unary.getInput()};
  if (unary.getKind() == UnaryKind::log2)
    log.unit = std::numbers::log2e;
  else if (unary.getKind() == UnaryKind::log10)
    log.unit = std::numbers::log10e;
  else if (unary.getKind() == UnaryKind::log1p)
    log.offset = 1;
  else if (unary.getKind() != UnaryKind::log)
    return std::nullopt;
  return log;
}

bool GuardedLog::absorbSource() {
  Operation *op = source.getDefiningOp();
  if (!op || op->hasAttr(kKeepFloatMark))
    return false;
  Value input = op->getNumOperands() > 0 ? op->getOperand(0) : nullptr;
  if (std::optional<AffineStep> step = AffineStep::of(source)) {
    if (step->factor <= 0)
      return false;
    offset += factor * step->offset;
    factor *= step->factor;
    input = step->input;
  } else if (std::optional<BoundStep> bounds = BoundStep::of(source)) {
    std::tie(low, high) =
        std::pair(std::clamp(factor * bounds->low + offset, low, high),
                  std::clamp(factor * bounds->high + offset, low, high));
    input = bounds->input;
  } else if (matchRoot(source) && offset == 0) {
    unit /= 2;
    for (double *number : {&factor, &low, &high})
      *number *= *number;
  } else if (!matchMove(source)) {
    return false;
  }
  ops.push_back(op);
  source = input;
  return true;
}

bool GuardedLog::absorbSources(function_ref<bool(Value)> isLast) {
  // The bound keeps passes linear.
  static constexpr size_t kMaxOps = 16;
  while (ops.size() < kMaxOps && !isLast(source) && absorbSource())
    continue;
  return isFloatTensor(source.getType()) && high > 0 && offset >= 0 &&
         std::isfinite(offset + factor);
}

Value GuardedLog::buildFromLog(Value log, GraphBuilder &graph) const {
  for (Operation *op : llvm::reverse(ops))
    if (matchMove(op->getResult(0)))
      log = repeatMove(op, log, graph);
  if (factor != 1)
    log = graph.binary(BinaryKind::add, log, graph.literal(std::log(factor)));
  if (offset > 0)
    log = addLogs(log, graph.literal(std::log(offset)), graph);
  return buildUnit(buildBounds(log, graph), graph);
}

Value GuardedLog::buildBounds(Value log, GraphBuilder &graph) const {
  auto toBound = [](double limit, bool isSet) {
    return isSet ? std::optional(std::log(limit)) : std::nullopt;
  };
  if (low <= offset && !std::isfinite(high))
    return log;
  return graph.clamp(log, toBound(low, low > offset),
                     toBound(high, std::isfinite(high)));
}

Value GuardedLog::buildUnit(Value log, GraphBuilder &graph) const {
  return unit == 1 ? log
                   : graph.binary(BinaryKind::mul, log, graph.literal(unit));
}

Value addLogs(Value lhs, Value rhs, GraphBuilder &graph) {
  // Beyond this, a float does not tell `softplus(x)` from `x`.
  static constexpr double kThreshold = 20;
  Value excess =
      graph.unary(UnaryKind::softplus, graph.binary(BinaryKind::sub, lhs, rhs),
                  {1, kThreshold});
  return graph.binary(BinaryKind::add, excess, rhs);
}

Value reduceLogs(ReduceKind kind, Value logs, ArrayRef<int64_t> axes,
                 GraphBuilder &graph) {
  if (kind == ReduceKind::max || kind == ReduceKind::min)
    return graph.reduce(kind, logs, axes);
  if (kind != ReduceKind::sum && kind != ReduceKind::mean)
    return nullptr;
  Value peak = graph.reduce(ReduceKind::max, logs, axes);
  Value shares =
      graph.unary(UnaryKind::exp, graph.binary(BinaryKind::sub, logs, peak));
  Value excess = graph.unary(UnaryKind::log, graph.reduce(kind, shares, axes));
  return graph.binary(BinaryKind::add, peak, excess);
}

} // namespace mlir::armedge
