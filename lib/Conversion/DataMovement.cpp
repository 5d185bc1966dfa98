#include "DataMovement.h"
#include "Core/Layout.h"
#include "Recipes/Filter.h"
#include "armedge/Pass/ReportingPass.h"

namespace mlir::armedge {

/// On fewer elements, the weights cost more than a convolution saves.
static constexpr int64_t kLeastElements = 2048;

/// The NPU reads and writes channels in blocks of this many.
static constexpr int64_t kChannelBlock = 8;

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
  if ((!type.isInteger(8) && !type.isInteger(16)) ||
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

/// A depthwise convolution copies twice as fast as the pool that Vela uses.
static void copyByConvolution(TosaBuilder &tosa, OpOperand &operand) {
  static constexpr int64_t kLeastPixels = 32;
  std::optional<EncodedValue> input = getPlainCodes(operand.get());
  ArrayRef<int64_t> shape = getShape(operand.get());
  if (!input || shape.size() != 4 || shape[0] != 1 ||
      !tosa.chooses(Alternative::CopyByConvolution,
                    shape[3] >= kChannelBlock &&
                        shape[1] * shape[2] >= kLeastPixels))
    return;
  Filter identity = Filter::summing(shape[3], 1, 1, 1, input->encoding);
  operand.set(convolve(tosa, *input, identity, input->encoding).value);
}

/// Output `i` is element `findSource(i)` of a window one pixel wide.
static Filter buildPicker(int64_t outputs, int64_t height, int64_t inputs,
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
  Filter sorting = buildPicker(
      planes * kChannelBlock, planes, kChannelBlock, [&](int64_t output) {
        return output % planes * kChannelBlock + output / planes;
      });
  Value rows = tosa.reshape(input.value, {1, planes, blocks, kChannelBlock});
  return convolve(tosa, input.with(rows), sorting, input.encoding).value;
}

/// Each plane picks its elements from blocks of pixels.
static Value pixelsToPlanes(TosaBuilder &tosa, const EncodedValue &input,
                            int64_t planes, int64_t blocks) {
  int64_t inputs = planes * kChannelBlock;
  Value pixels =
      tosa.reshape(input.value, getRowsShape(blocks, inputs, tosa.target));
  SmallVector<Value> parts;
  for (int64_t plane = 0; plane < planes; ++plane) {
    Filter picking = buildPicker(kChannelBlock, 1, inputs, [&](int64_t output) {
      return output * planes + plane;
    });
    parts.push_back(
        convolve(tosa, input.with(pixels), picking, input.encoding).value);
  }
  return tosa.concat(parts, 1);
}

/// The NPU transposes slowly between a few planes and pixels of few channels.
static void transposeByConvolution(TosaBuilder &tosa, tosa::TransposeOp op) {
  static constexpr int64_t kMaxPlanes = 4;
  Value source = op.getInput1();
  std::optional<EncodedValue> input = getPlainCodes(source);
  Layout layout = Layout::of(getShape(source), Shape(op.getPerms()));
  if (!input || layout.getLoops().size() != 2)
    return;

  int64_t rows = layout.getLoops()[0].size, columns = layout.getLoops()[1].size;
  auto [planes, pixels] = std::minmax(rows, columns);
  if (planes > kMaxPlanes || pixels % kChannelBlock != 0)
    return;
  // The U85 transposes for free while it writes sums.
  bool isFree = tosa.target.family == TargetFamily::U85 &&
                isWrittenForUser(source) &&
                source.getDefiningOp<tosa::RescaleOp>();
  if (!tosa.chooses(Alternative::TransposeByConvolution, !isFree))
    return;
  auto convert = planes == rows ? planesToPixels : pixelsToPlanes;
  op.replaceAllUsesWith(tosa.reshape(
      convert(tosa, *input, planes, pixels / kChannelBlock), getShape(op)));
}

void tuneDataMovement(Block &body, const Target &target,
                      Alternatives &alternatives) {
  mergeEqualReshapes(body);
  eraseDeadOps(body.getParentOp());
  if (!target.isEthosU())
    return;
  TosaBuilder tosa(&body, target, alternatives, body.getParentOp()->getLoc());
  for (Operation &op : body) {
    tosa.builder.setInsertionPoint(&op);
    tosa.location = op.getLoc();
    if (auto transpose = dyn_cast<tosa::TransposeOp>(op)) {
      transposeByConvolution(tosa, transpose);
    } else if (isa<tosa::ConcatOp>(op)) {
      for (OpOperand &operand : op.getOpOperands())
        if (!isWrittenForUser(operand.get()))
          copyByConvolution(tosa, operand);
    } else if (isa<tosa::PadOp>(op)) {
      if (!isWrittenForUser(op.getOperand(0)))
        copyByConvolution(tosa, op.getOpOperand(0));
    } else if (isa<tosa::ReshapeOp>(op) && !op.getOperand(0).hasOneUse()) {
      copyByConvolution(tosa, op.getOpOperand(0));
    }
  }
  eraseDeadOps(body.getParentOp());
}

} // namespace mlir::armedge
