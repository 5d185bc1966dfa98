#include "armedge/Dialect/ChannelAffine.h"

#include "armedge/Dialect/StoredTensor.h"

#include <cmath>

namespace mlir::armedge {

std::optional<ChannelAffine> getChannelAffine(BatchNormOp op) {
  if (op.getTraining() ||
      !llvm::all_of(op.getOperands().drop_front(), isStored))
    return std::nullopt;
  int64_t channels = getShape(op.getMean()).front();
  auto read = [&](Value value, double absent) {
    return value ? getStoredValues(value)
                 : HostTensor::filled(DType::F32, channels, absent);
  };
  HostTensor mean = read(op.getMean(), 0), variance = read(op.getVariance(), 1);
  HostTensor weight = read(op.getWeight(), 1), bias = read(op.getBias(), 0);
  ChannelAffine affine(channels);
  for (auto [channel, factor, offset] :
       llvm::enumerate(affine.factors, affine.offsets)) {
    factor = weight.getElement(channel) /
             std::sqrt(variance.getElement(channel) + op.getEps());
    offset = bias.getElement(channel) - mean.getElement(channel) * factor;
  }
  return affine;
}

} // namespace mlir::armedge
