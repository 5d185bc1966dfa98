#include "Utils/AffineFolding.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_FOLDAFFINEPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// What `op` does to the result of `producer`, if that is affine per channel.
std::optional<ChannelAffine> getAffine(BinaryOp op,
                                       WeightedOpInterface producer) {
  bool isProducerFirst = op.getLhs() == producer.getResult();
  std::optional<SmallVector<double>> values = getChannelValues(
      isProducerFirst ? op.getRhs() : op.getLhs(),
      getShape(producer.getResult()), producer.getChannelAxis());
  if (!values || !op.isAddSubOrMul() ||
      op.getType() != producer.getResult().getType())
    return std::nullopt;
  return getBinaryAffine(op, isProducerFirst, *values);
}

struct FoldIntoEarlierWeights : OpRewritePattern<BinaryOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(BinaryOp op,
                                PatternRewriter &rewriter) const override {
    if (op->hasAttr(kKeepFloatMark))
      return rewriter.notifyMatchFailure(op, "it stays in float");
    for (Value operand : op.getOperands()) {
      WeightedOpInterface producer = getFoldableProducer(operand);
      if (!producer || hasObservedWeight(producer))
        continue;
      if (std::optional<ChannelAffine> affine = getAffine(op, producer)) {
        absorbUser(producer, op, *affine, rewriter);
        return success();
      }
    }
    return rewriter.notifyMatchFailure(op, "no weighted op can absorb it");
  }
};

/// normalize(x) * weight + bias, as hand-written norms end.
struct FoldIntoNorm : OpRewritePattern<BinaryOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(BinaryOp op,
                                PatternRewriter &rewriter) const override {
    bool isLhsStored = isStored(op.getLhs());
    Value stored = op.getOperand(isLhsStored ? 0 : 1);
    auto norm = op.getOperand(isLhsStored ? 1 : 0).getDefiningOp<NormalizeOp>();
    if (!norm || !norm->hasOneUse() || norm.getBias() ||
        norm.getType() != op.getType() || op->hasAttr(kKeepFloatMark) ||
        !isStored(stored) || !isFloatTensor(stored.getType()))
      return rewriter.notifyMatchFailure(op, "it is no affine of a norm");
    bool isGain = op.getKind() == BinaryKind::mul && !norm.getWeight();
    if (!isGain && op.getKind() != BinaryKind::add)
      return rewriter.notifyMatchFailure(op, "the norm has no place for it");
    rewriter.moveOpBefore(norm, op);
    rewriter.modifyOpInPlace(norm, [&] {
      (isGain ? norm.getWeightMutable() : norm.getBiasMutable()).assign(stored);
    });
    rewriter.replaceOp(op, norm.getResult());
    return success();
  }
};

/// Moving the gain saves a pass over the tensor, and keeps a few large gains
/// from deciding the range of all its channels.
struct FoldGainIntoLaterWeights : OpRewritePattern<NormalizeOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(NormalizeOp op,
                                PatternRewriter &rewriter) const override {
    if (op.getNumOperands() == 1 || op->use_empty() ||
        op->hasAttr(kKeepFloatMark))
      return rewriter.notifyMatchFailure(op, "there is nothing to move");
    for (Operation *user : op->getUsers())
      if (!isa<LinearOp>(user) || !getFoldableOp(user) ||
          hasObservedWeight(cast<LinearOp>(user)))
        return rewriter.notifyMatchFailure(op, "a user is no linear op");
    ArrayRef<int64_t> shape = getShape(op);
    ChannelAffine affine(std::max<int64_t>(shape.back(), 0));
    for (auto [coefficient, values] :
         {std::pair(op.getWeight(), &affine.factors),
          std::pair(op.getBias(), &affine.offsets)}) {
      if (!coefficient)
        continue;
      auto stored = getChannelValues(coefficient, shape, shape.size() - 1);
      if (!stored)
        return rewriter.notifyMatchFailure(op, "it varies along other axes");
      *values = *stored;
    }

    for (Operation *user : llvm::to_vector(op->getUsers()))
      absorbInputAffine(cast<LinearOp>(user), affine, rewriter);
    rewriter.modifyOpInPlace(op, [&] {
      op.getWeightMutable().clear();
      op.getBiasMutable().clear();
    });
    return success();
  }
};

struct FoldAffinePass
    : ReportingPass<impl::FoldAffinePassBase<FoldAffinePass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteWith<FoldIntoEarlierWeights, FoldIntoNorm,
                       FoldGainIntoLaterWeights>(getOperation());
  }
};

} // namespace

} // namespace mlir::armedge
