#include "armedge/Tuning/ChooseAlternatives.h"
#include "PreLoweredModel.h"
#include "armedge/Analysis/Work.h"
#include <set>

namespace mlir::armedge {

namespace {

/// Alternatives, each as `KIND@NODE`.
using Taken = std::set<std::string>;

StringRef getKindOf(StringRef alternative) {
  return alternative.split('@').first;
}
std::string getNodeOf(StringRef alternative) {
  return alternative.split('@').second.str();
}

Taken toggled(Taken taken, const std::string &alternative) {
  if (!taken.erase(alternative))
    taken.insert(alternative);
  return taken;
}

/// What each of `taken` saved, if the changes in a node's cycles are put down
/// to the nearest of them.
std::map<std::string, int64_t>
attributeGains(const Taken &taken, const Cost &before, const Cost &after) {
  std::map<int64_t, std::string> byPosition;
  for (const std::string &alternative : taken)
    byPosition[before.nodes.find(getNodeOf(alternative)) -
               before.nodes.begin()] = alternative;
  std::map<std::string, int64_t> gains;
  for (auto [position, node] : llvm::enumerate(before.nodes)) {
    auto nearest = byPosition.lower_bound(position);
    if (nearest == byPosition.end() ||
        (nearest != byPosition.begin() &&
         position - std::prev(nearest)->first <= nearest->first - position))
      --nearest;
    gains[nearest->second] +=
        node.second.cycles - after.nodes.lookup(node.first).cycles;
  }
  return gains;
}

class AlternativeSearch {
public:
  AlternativeSearch(PreLoweredModel model, bool savesSram,
                    const VelaSession &session)
      : model(std::move(model)), savesSram(savesSram), vela(*session.vela),
        job(session.job) {
    if (savesSram)
      job.extraFlags.emplace_back(Budget::kLeastSramFlag);
    budget = {savesSram ? 0 : session.budget.sram, session.budget.flash};
  }

  Expected<Taken> run() {
    // All of Vela's runs together take about half a minute of one core.
    static constexpr double kBudgets = 144, kRunsForMemoryBudget = 3;
    PendingCost first = model.estimate({}, vela, job, budget);
    offered = first.offered;
    if (offered.empty() || first.expectedWork == 0)
      return best;
    trialsLeft = countAffordable(
        first.expectedWork * (budget.isSet() ? kRunsForMemoryBudget : 1),
        /*least=*/4, /*most=*/INT_MAX, kBudgets);
    progress.emplace("Trying alternatives", trialsLeft);
    if (Error error = first.wait().moveInto(bestCost))
      return error;
    // An alternative may fit a budget, but will hardly mend what Vela refuses.
    if (!bestCost && !budget.isSet())
      return best;
    if (bestCost)
      sortOffered(*bestCost);
    if (Error error = tryWholeKinds())
      return error;
    if (Error error = trySingleNodes())
      return error;
    return best;
  }

private:
  /// The costliest nodes first, where there is most to gain.
  void sortOffered(const Cost &cost) {
    std::ranges::stable_sort(
        offered, std::greater(), [&](const std::string &alternative) {
          // An op that Vela fuses has no cost of its own, so its neighbours
          // count.
          int64_t position =
              cost.nodes.find(getNodeOf(alternative)) - cost.nodes.begin();
          int64_t most = 0;
          for (const auto &[name, node] :
               cost.nodes.getArrayRef()
                   .drop_front(std::max<int64_t>(position - 1, 0))
                   .take_front(3))
            most = std::max(most, savesSram ? node.sramBytes : node.cycles);
          return most;
        });
  }

  bool isBetter(const std::optional<Cost> &cost,
                const std::optional<Cost> &other) const {
    auto rank = [&](const Cost &of) {
      return savesSram ? std::pair(of.sramBytes, of.cycles)
                       : std::pair(of.cycles, of.sramBytes);
    };
    return cost && (!other || rank(*cost) < rank(*other));
  }

  /// Keeps the best. Has no cost for what was tried before or is one too many.
  Expected<Costs> tryAll(ArrayRef<Taken> candidates) {
    std::vector<size_t> fresh;
    for (auto [index, taken] : llvm::enumerate(candidates))
      if (fresh.size() < trialsLeft && tried.insert(taken).second)
        fresh.push_back(index);
    trialsLeft -= fresh.size();
    auto start = [&](size_t position) {
      const Taken &taken = candidates[fresh[position]];
      return model.estimate(std::vector(taken.begin(), taken.end()), vela, job,
                            budget);
    };
    Expected<Costs> found = estimateAll(fresh.size(), start, *progress);
    if (!found)
      return found;
    Costs costs(candidates.size());
    for (auto [index, cost] : llvm::zip_equal(fresh, *found)) {
      if (isBetter(cost, bestCost))
        std::tie(best, bestCost) = std::tie(candidates[index], cost);
      costs[index] = std::move(cost);
    }
    return costs;
  }

  /// One run of Vela tells of one kind at all its nodes at once.
  Error tryWholeKinds() {
    llvm::MapVector<StringRef, Taken> byKind;
    for (const std::string &alternative : offered)
      byKind[getKindOf(alternative)].insert(alternative);
    std::vector<Taken> kinds;
    for (const auto &[kind, taken] :
         byKind.getArrayRef().take_front(trialsLeft - 1))
      kinds.push_back(taken);
    std::optional<Cost> plain = bestCost;
    Expected<Costs> costs = tryAll(kinds);
    if (!costs || !plain)
      return costs.takeError();

    // Kinds may exclude one another, so a node takes only its best.
    std::map<std::string, std::pair<int64_t, std::string>> bestOfNode;
    Taken winners;
    for (auto [taken, cost] : llvm::zip_equal(kinds, *costs)) {
      if (!cost)
        continue;
      if (isBetter(cost, plain))
        winners.insert(taken.begin(), taken.end());
      for (const auto &[alternative, gain] :
           attributeGains(taken, *plain, *cost))
        if (auto &kept = bestOfNode[getNodeOf(alternative)]; gain > kept.first)
          kept = {gain, alternative};
    }
    Taken gainers;
    for (const auto &[node, kept] : bestOfNode)
      if (kept.first > 0)
        gainers.insert(kept.second);
    return tryAll({gainers, winners}).takeError();
  }

  Error trySingleNodes() {
    static constexpr size_t kBatchSize = 8;
    for (size_t first = 0; first < offered.size() && trialsLeft > 0;
         first += kBatchSize) {
      ArrayRef<std::string> batch =
          ArrayRef(offered).drop_front(first).take_front(kBatchSize);
      Taken together = best;
      std::optional<Cost> before = bestCost;
      std::vector<Taken> singles;
      for (const std::string &alternative : batch)
        singles.push_back(toggled(best, alternative));
      Expected<Costs> costs = tryAll(singles);
      if (!costs)
        return costs.takeError();
      for (auto [alternative, cost] : llvm::zip_equal(batch, *costs))
        if (isBetter(cost, before))
          together = toggled(together, alternative);
      if (Error error = tryAll(together).takeError())
        return error;
    }
    return Error::success();
  }

  PreLoweredModel model;
  bool savesSram;
  Vela &vela;
  VelaJob job;
  Budget budget;
  std::vector<std::string> offered;
  std::set<Taken> tried{Taken()};
  size_t trialsLeft = 0;
  std::optional<Progress> progress;
  Taken best;
  std::optional<Cost> bestCost;
};

} // namespace

Expected<std::vector<std::string>>
chooseAlternatives(const OwnedModule &source, const CompileSpec &spec,
                   const VelaSession &session) {
  std::optional<PreLoweredModel> model =
      PreLoweredModel::create(source, spec, /*isRough=*/false);
  if (!model)
    return std::vector<std::string>();
  Expected<Taken> taken =
      AlternativeSearch(std::move(*model), spec.goal == Goal::Sram, session)
          .run();
  if (!taken)
    return taken.takeError();
  return std::vector(taken->begin(), taken->end());
}

} // namespace mlir::armedge
