#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Dialect/RuntimeWeights.h"
#include "armedge/Dialect/Scheme.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Passes.h"
#include "armedge/Target/CostModel.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_CHOOSERUNTIMEWEIGHTSPASS
#include "armedge/Quantization/Passes.h.inc"

static bool isComputedReal(Value value) {
  return hasStaticShape(value) && !isStored(value) &&
         (isFloatTensor(value.getType()) || isQuantizedTensor(value.getType()));
}

static MatmulSize measureProduct(MatmulOp op) {
  ArrayRef<int64_t> result = getShape(op);
  MatmulSize size{countElements(result.drop_back(2)), result.end()[-2],
                  getShape(op.getLhs()).back(), result.back()};
  // One matrix serves the whole batch, which then joins the rows.
  if (countElements(getShape(op.getRhs()).drop_back(2)) == 1)
    size.rows *= std::exchange(size.matrices, 1);
  return size;
}

static bool isFasterAsConvolution(MatmulOp op, const Target &target) {
  // Vela gives a shallower convolution another order of weights, and the axes
  // of the tensors that pack larger operands would be too long.
  constexpr int64_t kLeastDepth = 9, kLeastColumns = 9, kMostBytes = 1 << 20;
  if (op->hasAttr(kKeepFloatMark) || !isComputedReal(op) ||
      !llvm::all_of(op->getOperands(), isComputedReal))
    return false;
  MatmulSize size = measureProduct(op);
  CostModel costs = CostModel::of(target);
  return size.depth >= kLeastDepth && size.columns >= kLeastColumns &&
         size.depth <= getMaxRuntimeDepth(getScheme(op).activationBits) &&
         size.rows <= target.limits.maxAxis &&
         size.countPackedBytes() <= kMostBytes &&
         costs.estimateRuntimeProduct(size) < costs.estimateMatmul(size);
}

/// A rule for attention also reaches the moves of its keys. They would keep 16
/// bits only to lose them.
static void freeMovesBefore(MatmulOp op) {
  StringRef node = Layer::of(op.getLoc()).node;
  for (Operation *move = op.getRhs().getDefiningOp();
       isa_and_present<PermuteOp, ReshapeOp>(move) && move->hasOneUse() &&
       Layer::of(move->getLoc()).node == node;
       move = move->getOperand(0).getDefiningOp())
    if (!move->hasAttr(kKeepFloatMark))
      move->removeDiscardableAttr(kSchemeMark);
}

namespace {
struct ChooseRuntimeWeightsPass
    : ReportingPass<
          impl::ChooseRuntimeWeightsPassBase<ChooseRuntimeWeightsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    const Target &target = getTarget(getOperation());
    if (!gainsByRuntimeWeights(target))
      return Change::Unchanged;
    bool changed = false;
    getOperation().walk([&](MatmulOp op) {
      if (op->hasAttr(kRuntimeWeightsMark) ||
          !isFasterAsConvolution(op, target))
        return;
      op->setDiscardableAttr(kRuntimeWeightsMark, UnitAttr::get(&getContext()));
      freeMovesBefore(op);
      changed = true;
    });
    return changedIf(changed);
  }
};
} // namespace

} // namespace mlir::armedge
