#include "TosaForVela/Utils/Workaround.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_COPYOUTPUTSPASS
#include "armedge/Conversion/Passes.h.inc"

namespace {

/// Bounds the search from each output.
constexpr size_t kMaxViews = 64;

bool isReshapeOrIdentity(Operation *op) {
  return isa_and_present<tosa::ReshapeOp, tosa::IdentityOp>(op);
}

bool followsTranspose(Value value) {
  for (size_t count = 0;
       count < kMaxViews && isReshapeOrIdentity(value.getDefiningOp()); ++count)
    value = value.getDefiningOp()->getOperand(0);
  return isa_and_present<tosa::TransposeOp>(value.getDefiningOp());
}

/// Whether all that reads `value`, beyond its views, would be merged into it.
bool isMergedAway(Value value) {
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
      if (isTransposed
              ? transposes || isRightFactor
              : transposes && isReshapeOrIdentity(value.getDefiningOp()))
        isMerged = true;
      else if (transposes || isReshapeOrIdentity(user))
        views.push_back(user->getResult(0));
      else if (!user->hasTrait<OpTrait::IsTerminator>())
        return false;
    }
  }
  return isMerged;
}

/// Vela merges a transpose with the view or transpose before it if it is that
/// tensor's only reader, and overlooks that the tensor may be an output. Tells
/// whether `output` is in such a place.
bool isLostByVela(Value output) {
  auto type = dyn_cast<RankedTensorType>(output.getType());
  if (!type || type.getRank() == 0)
    return false;
  // An output takes the place of the tensors that it is a view of.
  for (size_t count = 0; count < kMaxViews && output.getDefiningOp(); ++count) {
    if (isMergedAway(output))
      return true;
    if (!isReshapeOrIdentity(output.getDefiningOp()))
      break;
    output = output.getDefiningOp()->getOperand(0);
  }
  return false;
}

LogicalResult copyOutputs(func::ReturnOp op, vela::Rebuilder &tosa) {
  auto isTosa = [](Operation &other) {
    return isa_and_present<tosa::TosaDialect>(other.getDialect());
  };
  if (!op.getParentOp()->hasAttr(kRegionMark) &&
      llvm::none_of(*op->getBlock(), isTosa))
    return tosa.decline("function is not TOSA");

  SmallVector<Value> outputs(op.getOperands());
  DenseSet<Value> taken;
  for (Value &output : outputs) {
    // Vela would see through an identity.
    if (tosa.target.isEthosU() && isLostByVela(output))
      output = tosa.sliceWhole(output);
    else if (isa<BlockArgument>(output) ||
             output.getDefiningOp<tosa::ConstOp>() ||
             !taken.insert(output).second)
      output = tosa.unary<tosa::IdentityOp>(output);
  }
  if (llvm::equal(outputs, op.getOperands()))
    return tosa.decline("each output has its own op");
  tosa.rewriter.modifyOpInPlace(op, [&] { op->setOperands(outputs); });
  return success();
}

struct CopyOutputsPass
    : ReportingPass<impl::CopyOutputsPassBase<CopyOutputsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteWith<vela::Workaround<copyOutputs>>(
        getOperation(), getTarget(getOperation()));
  }
};

} // namespace

} // namespace mlir::armedge
