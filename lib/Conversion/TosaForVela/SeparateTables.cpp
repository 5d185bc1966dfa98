#include "TosaForVela/Utils/Graph.h"
#include "TosaForVela/Utils/Workaround.h"
#include "armedge/Conversion/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_SEPARATETABLESPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

/// The U85 chains this many elementwise ops to a first op.
constexpr int kMostChainedOps = 3;
/// Each of those may have two RESCALEs and a CLAMP fused into it.
constexpr int kMostOpsInChain = 4 * (kMostChainedOps + 1);

/// Whether the result of `op` wraps, so that Vela turns its clamp off.
bool wrapsResult(Operation *op) {
  if (isa_and_present<tosa::CastOp>(op))
    return getBits(op->getOperand(0)) > getBits(op->getResult(0));
  return isa_and_present<tosa::LogicalLeftShiftOp>(op);
}

/// Whether a chain that computes `value` and ends in `table` may hold another
/// table that does not fit beside it. One of int16 fills the table memory.
bool chainsRivalTable(Value value, tosa::TableOp table, int chained = 0,
                      int depth = 0) {
  Operation *producer = getSoleProducer(value);
  if (!producer || chained > kMostChainedOps || depth > kMostOpsInChain)
    return false;
  if (auto other = dyn_cast<tosa::TableOp>(producer))
    return chained > 0 &&
           (getBits(other.getTable()) == 16 || getBits(table.getTable()) == 16);
  bool isChained = isElementwise(producer);
  if (!isChained && !isa<tosa::RescaleOp, tosa::ClampOp>(producer))
    return false;
  return llvm::any_of(producer->getOperands(), [&](Value operand) {
    return chainsRivalTable(operand, table, chained + isChained, depth + 1);
  });
}

/// The copy then looks up the table, so this costs one pass over the tensor.
struct SeparateTable : Workaround<tosa::TableOp> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(tosa::TableOp op,
                                PatternRewriter &rewriter) const override {
    Value input = op.getInput1();
    if (target.family != TargetFamily::U85 ||
        (!wrapsResult(getSoleProducer(input)) && !chainsRivalTable(input, op)))
      return rewriter.notifyMatchFailure(op, "can be fused");
    return insertSpacer(rewriter, op.getInput1Mutable(), Spacer::Copy, target);
  }
};

} // namespace
} // namespace vela

namespace {
struct SeparateTablesPass
    : ReportingPass<impl::SeparateTablesPassBase<SeparateTablesPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return vela::workAround<vela::SeparateTable>(getOperation());
  }
};
} // namespace

} // namespace mlir::armedge
