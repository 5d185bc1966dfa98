#include "armedge/Dialect/Device.h"
#include "armedge/Transforms/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_TODEVICEPASS
#include "armedge/Transforms/Passes.h.inc"

namespace {

template <typename OpT>
struct SetDevice : OpRewritePattern<OpT> {
  SetDevice(MLIRContext *context, StringRef device)
      : OpRewritePattern<OpT>(context), device(device) {}

  LogicalResult matchAndRewrite(OpT op,
                                PatternRewriter &rewriter) const override {
    // A stored tensor lies somewhere even if it does not say where.
    bool hasDevice = op.getDevice() || std::is_same_v<OpT, ParameterOp>;
    if (!hasDevice || isSameDevice(op.getDevice(), device))
      return rewriter.notifyMatchFailure(op, "it names no other device");
    rewriter.modifyOpInPlace(op, [&] { op.setDevice(device); });
    return success();
  }

  StringRef device;
};

/// The operand of a copy moves with everything else.
struct SetSourceDevice : OpRewritePattern<ToCopyOp> {
  SetSourceDevice(MLIRContext *context, StringRef device)
      : Base(context), device(device) {}

  LogicalResult matchAndRewrite(ToCopyOp op,
                                PatternRewriter &rewriter) const override {
    if ((!op.getDevice() && !op.getSourceDevice()) ||
        isSameDevice(op.getSourceDevice(), device))
      return rewriter.notifyMatchFailure(op, "it names no other device");
    rewriter.modifyOpInPlace(op, [&] { op.setSourceDevice(device); });
    return success();
  }

  StringRef device;
};

struct ToDevicePass : ReportingPass<impl::ToDevicePassBase<ToDevicePass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    StringRef name = device.getValue();
    if (!isDeviceName(name))
      return emitError(getOperation()->getLoc())
             << "'" << name
             << "' is not a device; write one like cpu or cuda:0";
    return rewriteWith<SetDevice<ParameterOp>, SetDevice<FullOp>,
                       SetDevice<ArangeOp>, SetDevice<LinspaceOp>,
                       SetDevice<EyeOp>, SetDevice<ToCopyOp>, SetSourceDevice>(
        getOperation(), name);
  }
};

} // namespace

} // namespace mlir::armedge
