#include "armedge/Measure/Saturation.h"
#include "armedge/Dialect/Types.h"
#include "armedge/Measure/ErrorMeter.h"

namespace mlir::armedge {

/// The real values of the lowest and the highest code, and of one step, for the
/// element at `index` of PyTorch's tensor.
static std::tuple<float, float, float>
getLimits(const Port &port, ArrayRef<int64_t> shape, int64_t index) {
  double scale = port.scale;
  int64_t zeroPoint = port.zeroPoint;
  if (const std::optional<FeatureScales> &features = port.features) {
    size_t feature =
        index / features->getStride(shape) % features->scales.size();
    scale = features->scales[feature];
    zeroPoint = features->zeroPoints[feature];
  }
  auto [low, high] = getCodeRange(port.dtype);
  return {(low - zeroPoint) * scale, (high - zeroPoint) * scale, scale};
}

/// Masks and what a first ReLU discards saturate too, but change nothing.
static bool changesOutputs(const CompiledModel &model, const Sample &sample,
                           const Sample &saturated) {
  auto program = llvm::expectedToOptional(model.loadFloatProgram());
  if (!program)
    return false;
  auto wants = llvm::expectedToOptional((*program)->run(sample));
  auto gots = llvm::expectedToOptional((*program)->run(saturated));
  if (!wants || !gots)
    return false;
  std::vector<ErrorMeter> meters =
      ErrorMeter::forEach((*program)->getOutputMasks());
  for (auto [meter, want, got] : llvm::zip(meters, *wants, *gots))
    meter.add(want, got);
  return llvm::any_of(meters, std::mem_fn(&ErrorMeter::isPoor));
}

bool warnOfSaturation(const CompiledModel &model, const Samples &samples,
                      Messages &messages) {
  static constexpr double kLeastShare = 0.1;
  std::optional<Sample> sample;
  if (samples.size() > 0)
    sample = llvm::expectedToStdOptional(samples.read(samples.size() / 2));
  if (!sample)
    return false;
  bool isAnyBeyond = false;
  for (auto [index, port] : llvm::enumerate(model.manifest.inputs)) {
    if (index >= sample->size() || isFloat(port.dtype) ||
        (*sample)[index].getDType() != DType::F32)
      continue;
    ArrayRef<float> values = (*sample)[index].values<float>();
    float low = 0, high = 0;
    Sample saturated = *sample;
    saturated[index] = HostTensor::copyOf((*sample)[index].getShape(), values);
    int64_t count = 0;
    for (auto [at, value] :
         llvm::enumerate(saturated[index].mutableValues<float>())) {
      auto [least, most, step] =
          getLimits(port, saturated[index].getShape(), at);
      if (value < least - step || value > most + step) {
        ++count;
        low = least;
        high = most;
      }
      value = std::min(std::max(value, least), most);
    }
    if (count <= kLeastShare * values.size())
      continue;
    isAnyBeyond = true;
    if (changesOutputs(model, *sample, saturated))
      messages.warn(llvm::formatv(
          "{0:p0} of input '{1}' in sample {2} lies outside {3:f2} to {4:f2}, "
          "and saturates; prepare inputs as you did those for calibration",
          double(count) / values.size(), port.name, samples.size() / 2, low,
          high));
  }
  return isAnyBeyond;
}

} // namespace mlir::armedge
