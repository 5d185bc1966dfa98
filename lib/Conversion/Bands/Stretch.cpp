#include "Bands/Stretch.h"

namespace mlir::armedge::bands {

/// What each op must compute for band `index`, in the order of the graph.
static SmallVector<std::pair<Operation *, Reach>, 0>
traceBand(const Stretch &stretch, int64_t index, Band &rows) {
  rows = {stretch.axis, 1, index * stretch.height,
          std::min((index + 1) * stretch.height, stretch.countRows())};
  DenseMap<Value, Band> needs{{stretch.getResult(), rows}};
  SmallVector<std::pair<Operation *, Reach>, 0> trace;
  trace.reserve(stretch.ops.size());
  for (Operation *op : stretch.ops) {
    auto needed = needs.find(op->getResult(0));
    if (needed == needs.end())
      continue;
    trace.emplace_back(op, *findReach(op, needed->second));
    for (auto [operand, band] :
         llvm::zip_equal(op->getOperands(), trace.back().second.operands)) {
      if (band.isEmpty())
        continue;
      Band &all = needs.try_emplace(operand, band).first->second;
      all = all.withRows(std::min(all.first, band.first),
                         std::max(all.end, band.end));
    }
  }
  std::ranges::reverse(trace);
  return trace;
}

Schedule Stretch::scheduleBand(const Fusions &fusions) const {
  Schedule schedule(fusions);
  Band rows;
  for (auto &[op, reach] : traceBand(*this, (countBands() - 1) / 2, rows))
    schedule.add(op, reach.computed.getShape(op->getResult(0)));
  schedule.disown(getResult());
  schedule.finish();
  return schedule;
}

void Stretch::cut(const Fusions &fusions) const {
  PatternRewriter rewriter(getResult().getContext());
  vela::Rebuilder tosa(rewriter, ops.front(), fusions.target);
  SmallVector<Value> joined;
  for (int64_t index = 0; index < countBands(); ++index) {
    DenseMap<Value, std::pair<Value, Band>> parts;
    auto read = [&](Value value, Band band) -> Value {
      if (band.isEmpty())
        return nullptr;
      if (auto found = parts.find(value); found != parts.end())
        return narrowBand(tosa, found->second.first, found->second.second,
                          band);
      return band.isWhole()
                 ? value
                 : narrowBand(tosa, value, Band::ofAll(value, band.axis), band);
    };
    Band rows;
    for (auto &[op, reach] : traceBand(*this, index, rows)) {
      tosa.location = op->getLoc();
      // A slice before a tail would keep it from fusing, so it takes all rows.
      if (fusions.getRole(op) == Fusions::Role::Tail)
        reach.computed = reach.operands[0] = parts.at(op->getOperand(0)).second;
      SmallVector<Value> operands;
      for (auto [operand, band] :
           llvm::zip_equal(op->getOperands(), reach.operands))
        operands.push_back(read(operand, band));
      parts[op->getResult(0)] = {computeBand(tosa, op, reach, operands),
                                 reach.computed};
    }
    joined.push_back(read(getResult(), rows));
  }
  getResult().replaceAllUsesWith(tosa.concat(joined, axis));
}

StretchFinder::StretchFinder(Operation *last, int64_t axis,
                             const Fusions &fusions)
    : fusions(fusions), stretch{.axis = axis} {
  if (Band band = Band::ofAll(last->getResult(0), axis); canCut(last, band))
    take(last, band);
}

bool StretchFinder::canCut(Operation *op, Band band) const {
  Fusions::Role role = fusions.getRole(op);
  // Each reader needs a widening of its own, even of the same rows.
  if (band.isWhole())
    return role == Fusions::Role::Widening;
  return role != Fusions::Role::Constant && findReach(op, band) &&
         (role != Fusions::Role::Tail ||
          canCut(op->getOperand(0).getDefiningOp(), band));
}

void StretchFinder::take(Operation *op, Band band) {
  stretch.ops.push_back(op);
  members.insert(op);
  Reach reach = *findReach(op, band);
  for (auto [operand, read] :
       llvm::zip_equal(op->getOperands(), reach.operands)) {
    if (read.isWhole() && fusions.isConstant(operand))
      continue;
    Demand &demand = demands.try_emplace(operand, Demand{read}).first->second;
    ++demand.uses;
    demand.isMixed |= !demand.band.isCutLike(read);
    demand.isGrouped |= read.groups > 1;
  }
}

void StretchFinder::offer(Operation *op) {
  Value result = op->getResult(0);
  auto found = demands.find(result);
  if (found == demands.end() || found->second.isMixed ||
      !result.hasNUses(found->second.uses))
    return;
  if (Band band = found->second.band; canCut(op, band))
    take(op, band);
}

std::optional<Stretch> StretchFinder::get() const {
  if (stretch.ops.empty())
    return std::nullopt;
  Stretch found = stretch;
  // Vela reshapes a whole tensor for free, but a slice only by a copy.
  DenseSet<Value> reshaped;
  llvm::erase_if(found.ops, [&](Operation *op) {
    Value source = op->getOperand(0);
    return isa<tosa::ReshapeOp>(op) && op != stretch.ops.front() &&
           source.hasOneUse() && !contains(source.getDefiningOp()) &&
           !demands.at(op->getResult(0)).isGrouped &&
           reshaped.insert(source).second;
  });
  for (const auto &[value, demand] : demands)
    if (!contains(value.getDefiningOp()) &&
        (fusions.isInner(value) ||
         (demand.isGrouped && !reshaped.contains(value))))
      return std::nullopt;
  return found;
}

} // namespace mlir::armedge::bands
