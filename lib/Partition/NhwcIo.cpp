#include "Utils/Entry.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Partition/Passes.h"
#include "armedge/Partition/PortMarks.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_NHWCIOPASS
#include "armedge/Partition/Passes.h.inc"

namespace {

constexpr std::array<int64_t, 4> kToChannelsLast{0, 2, 3, 1};
constexpr std::array<int64_t, 4> kToChannelsFirst{0, 3, 1, 2};

bool isImage(Value value) {
  return getRank(value) == 4 && isModelTensor(value.getType()) &&
         !hasChannelScales(value.getType());
}

/// Whether `op` makes the last axis of its operand the channels.
bool bringsChannelsForward(Operation *op) {
  if (auto permute = dyn_cast<PermuteOp>(op))
    return permute.getOrder()[1] == 3;
  // With one channel, a reshape does that.
  ArrayRef<int64_t> shape = getShape(op->getOperand(0));
  return isa<ReshapeOp>(op) && shape[3] == 1 &&
         llvm::equal(getShape(op->getResult(0)),
                     applyPermutation(shape, kToChannelsFirst));
}

/// Whether the model moves the channels of `input` forward itself, before any
/// layer reads it, or the input can only be a colour image.
bool isChannelsLast(BlockArgument input) {
  static constexpr int64_t kColours = 3, kLeastSide = 8;
  ArrayRef<int64_t> shape = getShape(input);
  bool isMoved =
      shape[3] == kColours && std::min(shape[1], shape[2]) >= kLeastSide;
  SetVector<Value> reached;
  reached.insert(input);
  for (size_t next = 0; next < reached.size(); ++next)
    for (Operation *user : reached[next].getUsers()) {
      if (isa<ConvOp, PoolOp, AdaptivePoolOp, ResizeOp>(user))
        return false;
      if (isa<PermuteOp, ReshapeOp>(user))
        isMoved |= bringsChannelsForward(user);
      else if (!isa<LinearOp, MatmulOp>(user) && user->getNumResults() == 1 &&
               getRank(user->getResult(0)) == 4)
        reached.insert(user->getResult(0));
    }
  return isMoved;
}

Value permute(OpBuilder &builder, Value value, ArrayRef<int64_t> order) {
  Value result = GraphBuilder(builder, value.getLoc()).permute(value, order);
  Operation *op = result.getDefiningOp();
  if (isFloatTensor(value.getType()) && getTarget(op).isQuantized())
    markAsConversion(op);
  return result;
}

/// Retypes `value` in place, and gives its users back the order they had. The
/// permute goes behind a quantize, where the NPU can do it.
void receiveChannelsLast(PatternRewriter &rewriter, Value value) {
  auto type = cast<RankedTensorType>(value.getType());
  value.setType(type.clone(applyPermutation(type.getShape(), kToChannelsLast)));
  Value restored;
  for (OpOperand *use :
       llvm::to_vector(llvm::make_pointer_range(value.getUses()))) {
    auto quantize = dyn_cast<QuantizeOp>(use->getOwner());
    if (quantize && isImage(quantize)) {
      rewriter.modifyOpInPlace(
          quantize, [&] { receiveChannelsLast(rewriter, quantize); });
      continue;
    }
    if (!restored) {
      rewriter.setInsertionPointAfterValue(value);
      restored = permute(rewriter, value, kToChannelsFirst);
    }
    rewriter.modifyOpInPlace(use->getOwner(), [&] { use->set(restored); });
  }
}

/// The permute goes in front of a dequantize, where the NPU can do it.
Value makeChannelsLast(OpBuilder &builder, Value value) {
  auto dequantize = value.getDefiningOp<DequantizeOp>();
  if (!dequantize || !isImage(dequantize.getInput()))
    return permute(builder, value, kToChannelsLast);
  Value codes = permute(builder, dequantize.getInput(), kToChannelsLast);
  Value result = GraphBuilder(builder, value.getLoc())
                     .create<DequantizeOp>(builder.getF32Type(), codes);
  markAsConversion(result.getDefiningOp());
  return result;
}

/// Both directions are one pattern, since they share the function's type.
struct PermutePorts : OpRewritePattern<func::FuncOp> {
  PermutePorts(MLIRContext *context, func::FuncOp entry)
      : Base(context), entry(entry) {}

  LogicalResult matchAndRewrite(func::FuncOp op,
                                PatternRewriter &rewriter) const override {
    if (op != entry)
      return rewriter.notifyMatchFailure(op, "it is not the entry function");
    if (op->hasAttr(kGivenLayoutMark))
      return rewriter.notifyMatchFailure(op, "its file has chosen the order");
    Signature signature(op);
    SmallVector<BlockArgument> arguments;
    for (auto [index, argument] : llvm::enumerate(signature.getArguments()))
      if (isImage(argument) && !op.getArgAttr(index, kPermutationMark) &&
          (signature.getNewState(argument) || !isChannelsLast(argument)))
        arguments.push_back(argument);
    SmallVector<OpOperand *> results;
    for (auto [index, result] : llvm::enumerate(signature.getResults()))
      if (isImage(result.get()) && !op.getResultAttr(index, kPermutationMark))
        results.push_back(&result);
    if (arguments.empty() && results.empty())
      return rewriter.notifyMatchFailure(op, "no image has channels first");

    Attribute mark = rewriter.getDenseI64ArrayAttr(kToChannelsLast);
    rewriter.modifyOpInPlace(op, [&] {
      for (BlockArgument argument : arguments) {
        receiveChannelsLast(rewriter, argument);
        op.setArgAttr(argument.getArgNumber(), kPermutationMark, mark);
      }
      rewriter.setInsertionPoint(op.front().getTerminator());
      for (OpOperand *result : results) {
        result->set(makeChannelsLast(rewriter, result->get()));
        op.setResultAttr(result->getOperandNumber(), kPermutationMark, mark);
      }
      updateSignature(op);
    });
    return success();
  }

  func::FuncOp entry;
};

struct NhwcIoPass : ReportingPass<impl::NhwcIoPassBase<NhwcIoPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteWith<PermutePorts>(getOperation(),
                                     findUndividedEntry(getOperation()));
  }
};

} // namespace

} // namespace mlir::armedge
