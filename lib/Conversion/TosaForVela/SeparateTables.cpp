#include "Recipes/TosaExpr.h"
#include "TosaForVela/Utils/Workaround.h"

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
LogicalResult separateTable(tosa::TableOp op, Rebuilder &tosa) {
  Value input = op.getInput1();
  if (!isU85(tosa.target) ||
      (!wrapsResult(getSoleProducer(input)) && !chainsRivalTable(input, op)))
    return tosa.decline("can be fused");
  return tosa.insertSpacer(op.getInput1Mutable(), Spacer::Copy);
}

/// Whether `op` overwrites shared table memory, and Vela does not notice.
bool dropsTablesUnseen(Operation *op) {
  return isa<tosa::TransposeOp, tosa::MatMulOp>(op) && !isView(op);
}

/// Whether Vela may run `table` with no op just before it that makes it reload
/// the table. Only a producer without other readers is sure to run just before.
bool maySkipLoad(tosa::TableOp table, const Target &target) {
  Operation *host = getSoleProducer(table.getInput1());
  if (auto rescale = dyn_cast_if_present<tosa::RescaleOp>(host);
      rescale && isFusedIntoProducer(rescale, target))
    host = getSoleProducer(rescale.getInput());
  if (!host || dropsTablesUnseen(host) || isa<tosa::TableOp>(host))
    return true;
  return llvm::all_of(host->getOpOperands(), [&](OpOperand &operand) {
    Operation *before =
        getSoleProducer(skipFusedRescale(operand, target).get());
    return !before || before->getNumOperands() == 0 ||
           dropsTablesUnseen(before) ||
           isa<tosa::SliceOp, tosa::TableOp>(before);
  });
}

bool isRepeated(tosa::TableOp op, const Target &target) {
  HostTensor entries = getConstantData(op.getTable());
  auto repeats = [&](tosa::TableOp other) {
    if (other == op || !maySkipLoad(other, target))
      return false;
    HostTensor others = getConstantData(other.getTable());
    return others && others.bytes() == entries.bytes();
  };
  return entries &&
         llvm::any_of(op->getBlock()->getOps<tosa::TableOp>(), repeats);
}

/// A copy is an ordinary op, after which Vela loads each table anew.
LogicalResult forgetRepeatedTable(tosa::TableOp op, Rebuilder &tosa) {
  if (!sharesTableMemory(tosa.target))
    return failure();
  Value result = followFusedRescale(op, tosa.target);
  if (llvm::none_of(followViews(result).getUsers(), dropsTablesUnseen) ||
      !isRepeated(op, tosa.target))
    return tosa.decline("is loaded for each use");
  return tosa.insertSpacerAfter(result.getDefiningOp(), Spacer::Copy);
}

struct SeparateTablesPass
    : WorkaroundPass<impl::SeparateTablesPassBase<SeparateTablesPass>,
                     separateTable, forgetRepeatedTable> {
  using WorkaroundPass::WorkaroundPass;
};

} // namespace
} // namespace vela

} // namespace mlir::armedge
