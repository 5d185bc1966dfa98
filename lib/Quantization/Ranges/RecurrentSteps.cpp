#include "Ranges/RecurrentSteps.h"
#include "armedge/Dialect/Layer.h"

namespace mlir::armedge {

StringRef getRecurrentLayer(Operation *op) {
  Layer layer = Layer::of(op->getLoc());
  auto isOperator = [&](StringRef name) {
    return layer.target.starts_with(name);
  };
  return isOperator("aten.lstm") || isOperator("aten.gru") ||
                 isOperator("aten.rnn_")
             ? layer.getName()
             : "";
}

namespace {

/// The layer, its function or weight, whether the tensor is the result of that,
/// and the tensor's bits.
using StepPlace = std::tuple<StringRef, const void *, unsigned, int64_t>;

struct AlikeSteps {
  Range reach;
  ObserverGroup observers;
  int64_t count = 0;
};

} // namespace

static std::optional<StepPlace> findStepPlace(const ObserverGroup &group) {
  auto describe = [](Operation *op, bool isResult,
                     int64_t bits) -> std::optional<StepPlace> {
    if (!isa_and_present<UnaryOp, LinearOp>(op))
      return std::nullopt;
    StringRef layer = getRecurrentLayer(op);
    if (layer.empty())
      return std::nullopt;
    auto function = dyn_cast<UnaryOp>(op);
    return StepPlace{layer,
                     function
                         ? function.getKindAttr().getAsOpaquePointer()
                         : cast<LinearOp>(op).getWeight().getAsOpaquePointer(),
                     isResult, bits};
  };
  for (ObserveOp observer : group) {
    if (auto place = describe(observer.getInput().getDefiningOp(),
                              /*isResult=*/true, observer.getBits()))
      return place;
    for (OpOperand &use : observer->getUses())
      if (use.getOperandNumber() == 0)
        if (auto place = describe(use.getOwner(), /*isResult=*/false,
                                  observer.getBits()))
          return place;
  }
  return std::nullopt;
}

std::vector<ObserverGroup> joinAlikeSteps(ArrayRef<ObserverGroup> groups) {
  // The extremes of a few dozen samples differ by this much by chance.
  static constexpr double kMostWidening = 1.3;
  auto getOwnReach = [](const ObserverGroup *group) {
    return getReach(findRecordedType(*group));
  };
  llvm::MapVector<StepPlace, std::vector<const ObserverGroup *>> byPlace;
  for (const ObserverGroup &group : groups)
    if (std::optional<StepPlace> place = findStepPlace(group))
      byPlace[*place].push_back(&group);

  std::vector<ObserverGroup> joined;
  for (auto &[place, steps] : byPlace) {
    // The widest first, so that the newest member is the one that loses most.
    std::ranges::stable_sort(
        steps, std::greater(),
        [&](const ObserverGroup *step) { return getOwnReach(step).getSpan(); });
    std::vector<AlikeSteps> sets;
    for (const ObserverGroup *step : steps) {
      Range own = getOwnReach(step);
      auto set = llvm::find_if(sets, [&](const AlikeSteps &other) {
        return other.reach.unite(own).getSpan() <=
               kMostWidening * own.getSpan();
      });
      AlikeSteps &alike = set == sets.end() ? sets.emplace_back() : *set;
      alike.reach = alike.reach.unite(own);
      alike.observers.append(*step);
      ++alike.count;
    }
    for (AlikeSteps &alike : sets)
      if (alike.count > 1)
        joined.push_back(std::move(alike.observers));
  }
  return joined;
}

} // namespace mlir::armedge
