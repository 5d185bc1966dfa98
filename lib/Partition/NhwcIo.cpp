#include "Utils/Entry.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Partition/Passes.h"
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

Value permute(OpBuilder &builder, Value value, ArrayRef<int64_t> order) {
  Value result = GraphBuilder(builder, value.getLoc()).permute(value, order);
  Operation *op = result.getDefiningOp();
  if (isFloatTensor(value.getType()) && getTarget(op).isQuantized())
    markAsConversion(op);
  return result;
}

/// Retypes `value` in place, and gives its users back the order they had. The
/// permute goes behind a quantize, where the NPU can do it.
void receiveChannelsLast(OpBuilder &builder, Value value) {
  auto type = cast<RankedTensorType>(value.getType());
  value.setType(type.clone(applyPermutation(type.getShape(), kToChannelsLast)));
  Value restored;
  for (OpOperand *use :
       llvm::to_vector(llvm::make_pointer_range(value.getUses()))) {
    auto quantize = dyn_cast<QuantizeOp>(use->getOwner());
    if (quantize && isImage(quantize)) {
      receiveChannelsLast(builder, quantize);
      continue;
    }
    if (!restored) {
      builder.setInsertionPointAfterValue(value);
      restored = permute(builder, value, kToChannelsFirst);
    }
    use->set(restored);
  }
}

/// Likewise, the permute goes in front of a dequantize.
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

struct NhwcIoPass : ReportingPass<impl::NhwcIoPassBase<NhwcIoPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    func::FuncOp entry = findUndividedEntry(getOperation());
    if (!entry)
      return Change::Unchanged;
    OpBuilder builder(&getContext());
    Attribute mark = builder.getDenseI64ArrayAttr(kToChannelsLast);
    bool changed = false;
    for (auto [index, input] : llvm::enumerate(entry.getArguments())) {
      if (!isImage(input) || entry.getArgAttr(index, kPermutationMark))
        continue;
      receiveChannelsLast(builder, input);
      entry.setArgAttr(index, kPermutationMark, mark);
      changed = true;
    }

    Operation *terminator = entry.front().getTerminator();
    builder.setInsertionPoint(terminator);
    for (auto [index, output] : llvm::enumerate(terminator->getOpOperands())) {
      if (!isImage(output.get()) ||
          entry.getResultAttr(index, kPermutationMark))
        continue;
      output.set(makeChannelsLast(builder, output.get()));
      entry.setResultAttr(index, kPermutationMark, mark);
      changed = true;
    }
    updateSignature(entry);
    return changedIf(changed);
  }
};

} // namespace

} // namespace mlir::armedge
