#include "Bands/Planner.h"
#include "Bands/Skips.h"

#include <deque>

namespace mlir::armedge {

#define GEN_PASS_DEF_CUTBANDSPASS
#include "armedge/Conversion/Passes.h.inc"

namespace bands {
namespace {

/// No plan may take more than so many times the cycles.
constexpr double kMostSlowdown = 2;
/// The least size is told apart from others in steps of this share.
constexpr double kSizeStep = 0.03;

/// A copy of a function with some skips recomputed.
struct Variant {
  explicit Variant(func::FuncOp copy) : function(copy), planner(copy) {}

  OwningOpRef<func::FuncOp> function;
  Planner planner;
};

struct Choice {
  Variant *variant;
  Plan plan;
};

/// A band that passes both would be sliced between them, which takes a copy.
void mergeReshapes(func::FuncOp function) {
  for (auto op : function.getOps<tosa::ReshapeOp>())
    if (auto earlier = op.getInput1().getDefiningOp<tosa::ReshapeOp>())
      op.getInput1Mutable().set(earlier.getInput1());
  eraseDeadOps(function);
}

class BandSearch {
public:
  BandSearch(func::FuncOp function, int64_t mostSkips) {
    // A copy must lie in the module, which tells the target.
    OpBuilder builder(function);
    for (int64_t skips = 0; skips <= mostSkips; ++skips) {
      OwningOpRef<func::FuncOp> copy =
          cast<func::FuncOp>(builder.clone(*function));
      if (skips == 0)
        mergeReshapes(*copy);
      else if (!recomputeSkip(*copy))
        break;
      function = copy.release();
      variants.emplace_back(function);
    }
    mostCycles = kMostSlowdown * getPlain().countCycles();
  }

  const Schedule &getPlain() const { return variants.front().planner.whole; }

  std::optional<Choice> findFastest(int64_t limit) {
    std::optional<Choice> best;
    for (Variant &variant : variants)
      if (std::optional<Plan> plan = variant.planner.plan(
              limit, best ? best->plan.cycles - 1 : mostCycles))
        best = {&variant, std::move(*plan)};
    return best;
  }

  /// `low` is known to be too little.
  Choice findSmallest(int64_t low) {
    Choice best{&variants.front(), {.peakBytes = getPlain().findPeak()}};
    while (double(best.plan.peakBytes - low) >
           std::max(kSizeStep * double(best.plan.peakBytes), 1.0)) {
      int64_t limit = (low + best.plan.peakBytes) / 2;
      if (std::optional<Choice> choice = findFastest(limit))
        best = std::move(*choice);
      else
        low = limit;
    }
    return best;
  }

  bool changes(const Choice &choice) const {
    return !choice.plan.stretches.empty() || choice.variant != &variants[0];
  }

private:
  std::deque<Variant> variants;
  double mostCycles = 0;
};

bool isPlannable(func::FuncOp function) {
  auto isSized = [](Value value) {
    return isa<tosa::shapeType>(value.getType()) ||
           (hasStaticShape(value) && countElements(getShape(value)) > 0 &&
            getElementTypeOrSelf(value).isIntOrFloat());
  };
  return function.getBody().hasOneBlock() &&
         llvm::all_of(function.getArguments(), isSized) &&
         llvm::all_of(
             function.front().without_terminator(), [&](Operation &op) {
               return isa_and_present<tosa::TosaDialect>(op.getDialect()) &&
                      op.getNumRegions() == 0 && op.getNumResults() == 1 &&
                      isSized(op.getResult(0));
             });
}

struct CutBandsPass : ReportingPass<impl::CutBandsPassBase<CutBandsPass>> {
  using ReportingPass::ReportingPass;

  bool cut(func::FuncOp function) {
    BandSearch search(function, std::max<int64_t>(maxSkips, 0));
    std::optional<Choice> choice = search.findFastest(sram);
    if (!choice)
      choice = search.findSmallest(std::max<int64_t>(sram, 0));
    if (!search.changes(*choice))
      return false;
    // A stretch reads the results of those before it, which must still be
    // there.
    for (const Stretch &stretch : llvm::reverse(choice->plan.stretches))
      stretch.cut(choice->variant->planner.fusions);
    function.getBody().takeBody(choice->variant->function->getBody());
    function->setAttr(kPlannedSramMark, Builder(function).getI64IntegerAttr(
                                            choice->plan.peakBytes));
    return true;
  }

  FailureOr<Change> transform() override {
    bool isChanged = false;
    if (getTarget(getOperation()).isEthosU())
      for (func::FuncOp function :
           llvm::to_vector(getOperation().getOps<func::FuncOp>()))
        isChanged |= isPlannable(function) && cut(function);
    return changedIf(isChanged);
  }
};

} // namespace
} // namespace bands

} // namespace mlir::armedge
