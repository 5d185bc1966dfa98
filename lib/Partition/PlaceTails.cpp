#include "armedge/Analysis/Selections.h"
#include "armedge/Partition/Joins.h"
#include "armedge/Partition/Passes.h"
#include "armedge/Partition/Tail.h"
#include "armedge/Quantization/Assignment.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_PLACETAILSPASS
#include "armedge/Partition/Passes.h.inc"

namespace {

struct PlaceTailsPass
    : ReportingPass<impl::PlaceTailsPassBase<PlaceTailsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    func::FuncOp function = getFunctionToQuantize(getOperation());
    bool hasNms = function && !function.getOps<NmsOp>().empty();
    if (!function || (needsNms && !hasNms) || Tail(function).empty())
      return Change::Unchanged;
    bool changed = sliceAheadOfJoins(function);
    Tail tail(function);
    tail.addPreparation();
    // The partitioner reports the unmarked ones as the cause of the split.
    // Beside a suppression, a sort may be only what the importer made of a
    // mask.
    for (Operation &op : function.getOps())
      if (tail.contains(&op) && !(hasNms ? isa<NmsOp>(op) : isSelection(&op)))
        changed |= Tail::mark(&op);
    return changedIf(changed);
  }
};

} // namespace

} // namespace mlir::armedge
