#include "armedge/Dialect/ImportMarks.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Transforms/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_CHECKOPERATORSPASS
#include "armedge/Transforms/Passes.h.inc"

namespace {

bool isInTrainingMode(Operation *op) {
  if (auto dropout = dyn_cast<DropoutOp>(op))
    return dropout.getTraining() && dropout.getP() > 0;
  auto norm = dyn_cast<BatchNormOp>(op);
  return norm && norm.getTraining();
}

std::string describeUse(StringRef name, Operation *op, StringRef reason) {
  return llvm::formatv("\n  {0} in {1}: {2}", name,
                       Layer::of(op->getLoc()).describe(), reason);
}

/// Training would leave such a tensor as it is, without a word.
LogicalResult checkNothingTrainableIsComputed(Operation *root) {
  WalkResult result = root->walk([](ParameterOp op) {
    auto source = op->getAttrOfType<StringAttr>(kComputedFromMark);
    if (!source)
      return WalkResult::advance();
    emitError(op.getLoc())
        << getOperatorName(op) << " in " << Layer::of(op.getLoc()).describe()
        << " is computed once, so training cannot change '" << source.getValue()
        << "'; freeze that with requires_grad_(False), or store the result as "
           "the weight, as remove_parametrizations does";
    return WalkResult::interrupt();
  });
  return failure(result.wasInterrupted());
}

struct CheckOperatorsPass
    : ReportingPass<impl::CheckOperatorsPassBase<CheckOperatorsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    if (allowTraining &&
        failed(checkNothingTrainableIsComputed(getOperation())))
      return failure();
    SmallVector<std::string> unknown, training;
    // Only PyTorch's operators have a namespace.
    bool isFromPyTorch = false;
    getOperation()->walk(
        [&](OpaqueOp op) { isFromPyTorch |= op.getTarget().contains('.'); });
    getOperation()->walk([&](Operation *op) {
      if (auto opaque = dyn_cast<OpaqueOp>(op))
        unknown.push_back(
            describeUse(opaque.getTarget(), op,
                        opaque.getReason().value_or("unknown operator")));
      else if (!allowTraining && isInTrainingMode(op))
        training.push_back(describeUse(getOperatorName(op), op,
                                       "it was exported in training mode"));
    });
    size_t count = unknown.size() + training.size();
    if (count == 0)
      return Change::Unchanged;

    InFlightDiagnostic error = emitError(getOperation()->getLoc());
    error << count << (count == 1 ? " operator" : " operators")
          << " cannot be compiled:";
    if (!unknown.empty())
      error << llvm::join(unknown, "")
            << "\n  remedy: write these layers with supported operators, or "
               "move them out of the model";
    if (isFromPyTorch)
      error << "\n  note: unlike the command, the Python package first tries "
               "PyTorch's decompositions, and computes what reads only stored "
               "tensors, such as the vectors of eigh or svd";
    if (!training.empty())
      error << llvm::join(training, "")
            << "\n  remedy: call model.eval() before torch.export.export, and "
               "pass training=self.training to functional calls";
    return error;
  }
};

} // namespace

} // namespace mlir::armedge
