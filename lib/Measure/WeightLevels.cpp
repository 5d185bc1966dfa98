#include "WeightLevels.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Weights.h"

namespace mlir::armedge {

/// An even spread of the channels, as rows. The first has the largest weight,
/// which decides a scale for the whole tensor.
static HostTensor pickChannels(HostTensor weights, int64_t axis) {
  static constexpr int64_t kEnoughWeights = 1 << 14, kLeastChannels = 16;
  if (axis != 0) {
    auto order = llvm::to_vector(llvm::seq(weights.getRank()));
    std::swap(order[0], order[axis]);
    weights = weights.permuted(order);
  }
  ArrayRef<float> all = weights.values<float>();
  int64_t channels = weights.getDim(0), length = all.size() / channels;
  int64_t count =
      std::min(channels, std::max(kEnoughWeights / length, kLeastChannels));
  int64_t first = (std::ranges::max_element(
                       all, {}, [](float value) { return std::abs(value); }) -
                   all.begin()) /
                  length;
  auto rows = HostTensor::allocate(DType::F32, {count, length});
  float *next = rows.mutableValues<float>().data();
  for (int64_t index = 0; index < count; ++index)
    next = llvm::copy(
        all.slice((first + index * channels / count) % channels * length,
                  length),
        next);
  return rows;
}

WeightLevel estimateWeightLevel(ObserveOp weight, int64_t channelAxis,
                                const Scheme &scheme) {
  // Each channel also has a bias and a scale, which are not compressed.
  static constexpr double kBitsPerChannel = 80;
  HostTensor whole = getStoredValues(weight.getInput());
  if (whole.getNumElements() == 0)
    return {};
  HostTensor rows = pickChannels(whole, channelAxis);
  Type type = getQuantizedType(
      chooseWeightParams(rows, QuantSpec::forWeights(scheme, 0), scheme.step),
      weight.getContext());
  HostTensor codes = quantizeTensor(rows, type);
  HostTensor errors = subtract(dequantizeTensor(codes, type), rows);
  WeightLevel level;
  for (float error : errors.values<float>())
    level.squaredError += error * error;
  std::array<int64_t, 256> counts{};
  for (char code : codes.bytes())
    ++counts[uint8_t(code)];
  for (double count : counts)
    if (count > 0)
      level.bits += count * std::log2(rows.getNumElements() / count);
  level.bits += kBitsPerChannel * rows.getDim(0);
  double scale = double(whole.getNumElements()) / rows.getNumElements();
  return {level.bits * scale, level.squaredError * scale};
}

} // namespace mlir::armedge
