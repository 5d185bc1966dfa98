#include "TuneDataMovement.h"
#include "ConvolveUnsigned.h"
#include "Core/Layout.h"
#include "Recipes/Filter.h"
#include "SpreadKernel.h"
#include "armedge/Conversion/Passes.h"
#include "armedge/Dialect/Marks.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_TUNEDATAMOVEMENTPASS
#include "armedge/Conversion/Passes.h.inc"

/// On fewer elements, the weights cost more than a convolution saves.
static constexpr int64_t kLeastElements = 2048;

/// Vela copies a tensor to reshape it if anything else reads it, even another
/// reshape to the same shape.
static void mergeEqualReshapes(Block &body) {
  DenseMap<std::pair<Value, Type>, Value> known;
  for (auto op : body.getOps<tosa::ReshapeOp>()) {
    auto [first, isNew] = known.try_emplace({op.getInput1(), op.getType()}, op);
    if (!isNew)
      op.replaceAllUsesWith(first->second);
  }
}

/// The codes of `value` as plain integers, if a convolution can take them.
static std::optional<EncodedValue> getPlainCodes(Value value) {
  Type type = getElementTypeOrSelf(value);
  if ((!type.isSignlessInteger(8) && !type.isSignlessInteger(16)) ||
      !hasStaticShape(value) ||
      countElements(getShape(value)) < kLeastElements ||
      skipReshape(value).getDefiningOp<tosa::ConstOp>())
    return std::nullopt;
  return EncodedValue{value, {type}};
}

/// Whether the op that computes `value` can write it to wherever its one user
/// would move it.
static bool isWrittenForUser(Value value) {
  Operation *producer = value.getDefiningOp();
  return producer && value.hasOneUse() &&
         !isa<tosa::ConcatOp, tosa::PadOp, tosa::ReshapeOp, tosa::SliceOp,
              tosa::TileOp>(producer);
}

/// Output `i` is element `findSource(i)` of a window one pixel wide.
static Filter buildSelector(int64_t outputs, int64_t height, int64_t inputs,
                            function_ref<int64_t(int64_t)> findSource) {
  auto filter = Filter::plain(
      HostTensor::filled(DType::I8, {outputs, height, 1, inputs}, 0));
  MutableArrayRef<int8_t> codes = filter.weights.mutableValues<int8_t>();
  for (int64_t output = 0; output < outputs; ++output)
    codes[output * height * inputs + findSource(output)] = 1;
  return filter;
}

/// With each plane as a row, a kernel as high as all of them takes in a block
/// of elements from each, and sorts those.
static Value planesToPixels(TosaBuilder &tosa, const EncodedValue &input,
                            int64_t planes, int64_t blocks) {
  Filter sorting = buildSelector(planes * kConvChannelBlock, planes,
                                 kConvChannelBlock, [&](int64_t output) {
                                   return output % planes * kConvChannelBlock +
                                          output / planes;
                                 });
  Value rows =
      tosa.reshape(input.value, {1, planes, blocks, kConvChannelBlock});
  return convolve(tosa, input.with(rows), sorting, input.encoding).value;
}

/// Each plane picks its elements from blocks of pixels.
static Value pixelsToPlanes(TosaBuilder &tosa, const EncodedValue &input,
                            int64_t planes, int64_t blocks) {
  int64_t inputs = planes * kConvChannelBlock;
  Value pixels =
      tosa.reshape(input.value, getRowsShape(blocks, inputs, tosa.target));
  SmallVector<Value> parts;
  for (int64_t plane = 0; plane < planes; ++plane) {
    Filter selector =
        buildSelector(kConvChannelBlock, 1, inputs,
                      [&](int64_t output) { return output * planes + plane; });
    parts.push_back(
        convolve(tosa, input.with(pixels), selector, input.encoding).value);
  }
  return tosa.concat(parts, 1);
}

namespace {

/// The patterns share one builder, and so their equal constants. That is sound
/// because they make one sweep, from the front.
template <typename OpT>
struct MovementPattern : OpRewritePattern<OpT> {
  MovementPattern(MLIRContext *context, TosaBuilder &tosa)
      : OpRewritePattern<OpT>(context), tosa(tosa) {}

  void buildBefore(OpT op, PatternRewriter &rewriter) const {
    tosa.builder = rewriter;
    tosa.builder.setInsertionPoint(op);
    tosa.location = op.getLoc();
  }

  TosaBuilder &tosa;
};

/// A depthwise convolution copies twice as fast as the pool that Vela uses.
template <typename OpT>
struct CopyByConvolution : MovementPattern<OpT> {
  using MovementPattern<OpT>::MovementPattern;

  LogicalResult matchAndRewrite(OpT op,
                                PatternRewriter &rewriter) const override {
    static constexpr int64_t kLeastPixels = 32;
    this->buildBefore(op, rewriter);
    bool isCopied = false;
    for (OpOperand &operand : op->getOpOperands()) {
      Value source = operand.get();
      std::optional<EncodedValue> input = getPlainCodes(source);
      if (!input || (isa<tosa::ReshapeOp>(*op) ? source.hasOneUse()
                                               : isWrittenForUser(source)))
        continue;
      ArrayRef<int64_t> shape = getShape(source);
      if (shape.size() != 4 || shape[0] != 1 ||
          !this->tosa.chooses(Alternative::CopyByConvolution,
                              shape[3] >= kConvChannelBlock &&
                                  shape[1] * shape[2] >= kLeastPixels))
        continue;
      Filter identity = Filter::summing(shape[3], 1, 1, 1, input->encoding);
      Value copy =
          convolve(this->tosa, *input, identity, input->encoding).value;
      rewriter.modifyOpInPlace(op, [&] { operand.set(copy); });
      isCopied = true;
    }
    return isCopied ? success()
                    : rewriter.notifyMatchFailure(op, "no slow copy");
  }
};

/// The NPU transposes slowly between a few planes and pixels of few channels.
struct TransposeByConvolution : MovementPattern<tosa::TransposeOp> {
  using MovementPattern::MovementPattern;

  LogicalResult matchAndRewrite(tosa::TransposeOp op,
                                PatternRewriter &rewriter) const override {
    static constexpr int64_t kMaxPlanes = 4;
    Value source = op.getInput1();
    std::optional<EncodedValue> input = getPlainCodes(source);
    if (!input || !hasStaticShape(op.getResult()))
      return rewriter.notifyMatchFailure(op, "not worth a convolution");
    Layout layout = Layout::of(getShape(source), Shape(op.getPerms()));
    if (layout.getLoops().size() != 2)
      return rewriter.notifyMatchFailure(op, "not that of a matrix");

    int64_t rows = layout.getLoops()[0].size,
            columns = layout.getLoops()[1].size;
    auto [planes, pixels] = std::minmax(rows, columns);
    if (planes > kMaxPlanes || pixels % kConvChannelBlock != 0)
      return rewriter.notifyMatchFailure(op,
                                         "not a few planes of whole blocks");
    bool isFree = tosa.costs.transposesWhileWriting &&
                  isWrittenForUser(source) &&
                  source.getDefiningOp<tosa::RescaleOp>();
    buildBefore(op, rewriter);
    if (!tosa.chooses(Alternative::TransposeByConvolution, !isFree))
      return rewriter.notifyMatchFailure(op, "the alternative is not chosen");
    auto convert = planes == rows ? planesToPixels : pixelsToPlanes;
    rewriter.replaceOp(op, tosa.reshape(convert(tosa, *input, planes,
                                                pixels / kConvChannelBlock),
                                        getShape(op)));
    return success();
  }
};

struct TuneDataMovementPass
    : ReportingPass<impl::TuneDataMovementPassBase<TuneDataMovementPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    OperationFingerPrint before(getOperation());
    Alternatives asARule;
    for (func::FuncOp function : getOperation().getOps<func::FuncOp>())
      if (function.getBody().hasOneBlock())
        tuneDataMovement(function, getTarget(function), asARule);
    return changedIf(before != OperationFingerPrint(getOperation()));
  }
};

} // namespace

void tuneDataMovement(func::FuncOp function, const Target &target,
                      Alternatives &alternatives) {
  mergeEqualReshapes(function.front());
  eraseDeadOps(function);
  if (!target.isEthosU())
    return;
  for (auto op : llvm::to_vector(function.getOps<tosa::Conv2DOp>())) {
    TosaBuilder own(&function.front(), target, alternatives, op.getLoc());
    convolveUnsigned(op, own);
  }
  eraseDeadOps(function);
  TosaBuilder shared(&function.front(), target, alternatives,
                     function.getLoc());
  for (auto op : function.getOps<tosa::Conv2DOp>())
    spreadKernel(op, shared);
  eraseDeadOps(function);
  TosaBuilder tosa(&function.front(), target, alternatives, function.getLoc());
  RewritePatternSet patterns(function.getContext());
  patterns
      .add<CopyByConvolution<tosa::ConcatOp>, CopyByConvolution<tosa::PadOp>,
           CopyByConvolution<tosa::ReshapeOp>, TransposeByConvolution>(
          function.getContext(), tosa);
  walkAndApplyPatterns(function, std::move(patterns));
  eraseDeadOps(function);
}

} // namespace mlir::armedge
