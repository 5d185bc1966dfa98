#include "armedge/Conversion/Passes.h"
#include "armedge/Dialect/Marks.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_REPEATCONSTANTSPASS
#include "armedge/Conversion/Passes.h.inc"

namespace {

/// Gives each run of readers in `block` a copy of a constant. Says whether any
/// needed one.
bool repeatConstants(Block &block) {
  static constexpr int64_t kMaxReaders = 256;
  struct Copy {
    Operation *op;
    int64_t readers = 0;
  };
  DenseMap<Operation *, Copy> latest;
  bool isRepeated = false;
  for (Operation &reader : block)
    for (OpOperand &use : reader.getOpOperands()) {
      Operation *constant = use.get().getDefiningOp();
      if (!isa_and_present<tosa::ConstOp, tosa::ConstShapeOp>(constant))
        continue;
      Copy &copy = latest.try_emplace(constant, Copy{constant}).first->second;
      if (copy.readers == kMaxReaders) {
        copy = {OpBuilder(&reader).clone(*constant)};
        isRepeated = true;
      }
      ++copy.readers;
      use.set(copy.op->getResult(0));
    }
  return isRepeated;
}

struct RepeatConstantsPass
    : ReportingPass<impl::RepeatConstantsPassBase<RepeatConstantsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    if (!getTarget(getOperation()).isEthosU())
      return Change::Unchanged;
    bool changed = false;
    for (func::FuncOp function : getOperation().getOps<func::FuncOp>())
      for (Block &block : function)
        changed |= repeatConstants(block);
    return changedIf(changed);
  }
};

} // namespace

} // namespace mlir::armedge
