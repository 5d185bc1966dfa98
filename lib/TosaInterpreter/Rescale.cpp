// RESCALE, which follows nearly every other integer operator.

#include "Kernel.h"
#include "Loops.h"

#include <atomic>

namespace mlir::armedge::tosa_kernels {

static constexpr size_t kMinRowLength = 512;

static Expected<Rescaling> describeRescaling(const OpInfo &info) {
  auto op = cast<tosa::RescaleOp>(info.op);
  SmallVector<int64_t> multipliers = info.getIntegers(1);
  SmallVector<int64_t> shifts = info.getIntegers(2);
  ArrayRef<int64_t> shape = info.operands[0].shape;
  size_t channels = op.getPerChannel() && !shape.empty() ? shape.back() : 1;
  if (multipliers.size() != channels || shifts.size() != channels)
    return makeShapeError();
  if (*llvm::min_element(multipliers) < 0)
    return makeUnpredictableError("a multiplier is negative");
  if (*llvm::min_element(shifts) < 2 || *llvm::max_element(shifts) > 62)
    return makeUnpredictableError("a shift is not between 2 and 62");

  Rescaling rescaling;
  size_t length = std::min<size_t>(kMinRowLength, countElements(shape));
  while (rescaling.shifts.size() < length) {
    llvm::append_range(rescaling.multipliers, multipliers);
    llvm::append_range(rescaling.shifts, shifts);
  }

  int64_t inputBits = 8 * getByteWidth(info.operands[0].dtype);
  int64_t outputBits = 8 * getByteWidth(info.result.dtype);
  bool inputUnsigned = op.getInputUnsigned();
  bool outputUnsigned = op.getOutputUnsigned();
  if ((inputUnsigned && inputBits > 16) || (outputUnsigned && outputBits > 16))
    return makeTypeError();
  if (inputUnsigned)
    rescaling.inputBitmask = llvm::maxUIntN(inputBits);
  rescaling.low = outputUnsigned ? 0 : llvm::minIntN(outputBits);
  rescaling.high =
      outputUnsigned ? llvm::maxUIntN(outputBits) : llvm::maxIntN(outputBits);
  rescaling.inputZeroPoint = info.getInteger(3) & rescaling.inputBitmask;
  rescaling.outputZeroPoint =
      info.getInteger(4) & (outputUnsigned ? rescaling.high : -1);
  rescaling.scale32 = op.getScale32();
  rescaling.doubleRound =
      op.getRoundingMode() == tosa::RoundingMode::DOUBLE_ROUND;
  return rescaling;
}

static Expected<Kernel> prepareRescale(const OpInfo &info) {
  auto op = cast<tosa::RescaleOp>(info.op);
  if (op.getRoundingMode() == tosa::RoundingMode::INEXACT_ROUND)
    return makeError("INEXACT_ROUND has no one result to reproduce");
  Expected<Rescaling> rescaling = describeRescaling(info);
  if (!rescaling)
    return rescaling.takeError();

  DType input = info.operands[0].dtype, output = info.result.dtype;
  auto isNarrow = [](DType dtype) {
    return llvm::is_contained({DType::I8, DType::I16, DType::I32}, dtype);
  };
  if (!isNarrow(output) ||
      !(isNarrow(input) || (input == DType::I64 && !op.getScale32())))
    return makeTypeError();
  return [output,
          rescaling = *rescaling](Operands operands) -> Expected<HostTensor> {
    HostTensor result = HostTensor::allocate(output, operands[0].getShape());
    std::atomic<Fault> fault = 0;
    forEachTile(result.getNumElements(),
                llvm::alignTo(kTileElements, rescaling.shifts.size()),
                [&](int64_t begin, int64_t end) {
                  fault |= rescaleElements(rescaling, operands[0], result,
                                           begin, end);
                });
    if (fault)
      return makeUnpredictableError("an input is too large for its shift");
    return result;
  };
}

void populateRescaleRecipes(RecipeTable &table) {
  table["tosa.rescale"] = {prepareRescale, {1, 2, 3, 4}};
}

} // namespace mlir::armedge::tosa_kernels
