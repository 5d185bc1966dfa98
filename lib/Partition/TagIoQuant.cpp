#include "Utils/Entry.h"
#include "armedge/Partition/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_TAGIOQUANTPASS
#include "armedge/Partition/Passes.h.inc"

namespace {

struct TagIoQuantPass
    : ReportingPass<impl::TagIoQuantPassBase<TagIoQuantPass>> {
  using ReportingPass::ReportingPass;

  bool erasesDeadOps() const override { return false; }

  FailureOr<Change> transform() override {
    func::FuncOp entry = findUndividedEntry(getOperation());
    if (!entry)
      return Change::Unchanged;
    bool changed = false;
    for (QuantizeOp op : entry.getOps<QuantizeOp>())
      if (isa<BlockArgument>(op.getInput()))
        changed |= markAsConversion(op);
    for (Value output : entry.front().getTerminator()->getOperands())
      if (auto op = output.getDefiningOp<DequantizeOp>())
        changed |= markAsConversion(op);
    return changedIf(changed);
  }
};

} // namespace

} // namespace mlir::armedge
