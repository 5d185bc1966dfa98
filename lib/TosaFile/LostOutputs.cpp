#include "LostOutputs.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"

namespace mlir::armedge {

/// Bounds the search from each output.
static constexpr size_t kMaxViews = 64;

static bool isView(Operation *op) {
  return isa_and_present<tosa::ReshapeOp, tosa::IdentityOp>(op);
}

static bool followsTranspose(Value value) {
  for (size_t count = 0; count < kMaxViews && isView(value.getDefiningOp());
       ++count)
    value = value.getDefiningOp()->getOperand(0);
  return isa_and_present<tosa::TransposeOp>(value.getDefiningOp());
}

/// Whether all that reads `value`, beyond its views, would be merged into it.
static bool isMergedAway(Value value) {
  bool isMerged = false;
  SmallVector<Value> views{value};
  for (size_t next = 0; next < std::min(views.size(), kMaxViews); ++next) {
    bool isTransposed = followsTranspose(views[next]);
    for (OpOperand &use : views[next].getUses()) {
      Operation *user = use.getOwner();
      bool transposes = isa<tosa::TransposeOp>(user);
      // Vela transposes the right operand of a product itself.
      bool isRightFactor =
          isa<tosa::MatMulOp>(user) && use.getOperandNumber() == 1;
      if (isTransposed ? transposes || isRightFactor
                       : transposes && isView(value.getDefiningOp()))
        isMerged = true;
      else if (transposes || isView(user))
        views.push_back(user->getResult(0));
      else if (!user->hasTrait<OpTrait::IsTerminator>())
        return false;
    }
  }
  return isMerged;
}

bool isLostByVela(Value output) {
  auto type = dyn_cast<RankedTensorType>(output.getType());
  if (!type || type.getRank() == 0)
    return false;
  // An output takes the place of the tensors that it is a view of.
  for (size_t count = 0; count < kMaxViews && output.getDefiningOp(); ++count) {
    if (isMergedAway(output))
      return true;
    if (!isView(output.getDefiningOp()))
      break;
    output = output.getDefiningOp()->getOperand(0);
  }
  return false;
}

} // namespace mlir::armedge
