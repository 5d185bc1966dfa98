#include "Recipes/Filter.h"
#include "Core/Layout.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Convolution.h"
#include "armedge/Dialect/StoredTensor.h"
#include <numeric>

namespace mlir::armedge {

Filter Filter::plain(const HostTensor &weights) {
  int64_t outputs = weights.getDim(0);
  return {weights, SmallVector<double>(outputs, 1),
          SmallVector<double>(outputs, 0)};
}

Filter Filter::of(const HostTensor &weights, Value weight, Value bias) {
  Filter filter = plain(weights);
  if (isQuantizedTensor(weight.getType())) {
    QuantParams params = QuantParams::of(weight);
    filter.bits = params.bits;
    for (auto [channel, scale] : llvm::enumerate(filter.scales))
      scale = params.scales[channel % params.scales.size()];
  }
  if (bias) {
    HostTensor values = getStoredValues(bias);
    llvm::copy(values.values<float>(), filter.bias.begin());
  }
  return filter;
}

Filter Filter::summing(int64_t channels, int64_t height, int64_t width,
                       double factor, const Encoding &input) {
  Shape shape{1, height, width, 1};
  Filter single{HostTensor::filled(DType::F32, shape, factor), {1}, {0}};
  if (!input.isFloat()) {
    single.weights = HostTensor::filled(DType::I8, shape, factor < 0 ? -1 : 1);
    single.scales = {std::abs(factor)};
  }
  return single.repeated(channels);
}

Filter Filter::withRoomForBias(const Encoding &input,
                               const Encoding &to) const {
  if (input.isFloat())
    return *this;
  int64_t length = weights.getNumElements() / getNumOutputs();
  double capacity = (input.getBits() == 8 ? 0x1p31 : 0x1p39) * input.scale;
  // Rounding anew may add half a code to each weight.
  double room = capacity - double(length) * input.getReach();
  Filter roomy = *this;
  bool ownsWeights = false;
  for (auto [channel, scale, offset] :
       llvm::enumerate(roomy.scales, roomy.bias)) {
    double saturating =
        to.getReach() - INT8_MIN * scale * length * input.getReach();
    offset = std::clamp(offset, -saturating, saturating);
    // A quarter of the NPU's 32 or 40 bits is left for the products, and more
    // where they need it. Products that overflow alone are not the bias's
    // doing.
    double least = std::abs(offset) / (0.75 * capacity);
    int64_t magnitudes = 0;
    for (int8_t code : weights.values<int8_t>().slice(channel * length, length))
      magnitudes += std::abs(code);
    double products = double(magnitudes) * input.getReach();
    if (products < room)
      least = std::max(least, (std::abs(offset) + products * scale) / room);
    if (!(least > scale))
      continue;
    if (!std::exchange(ownsWeights, true))
      roomy.weights =
          HostTensor::copyOf(weights.getShape(), weights.values<int8_t>());
    for (int8_t &code :
         roomy.weights.mutableValues<int8_t>().slice(channel * length, length))
      code = std::lround(code * scale / least);
    scale = least;
  }
  return roomy;
}

Filter Filter::repeated(int64_t count) const {
  Shape shape(weights.getShape());
  shape.front() *= count;
  int64_t size = weights.getNumElements();
  Filter result{
      weights.reshaped(size).broadcastTo({count, size}).reshaped(shape),
      {},
      {},
      groups * count,
      bits};
  for (int64_t index = 0; index < count; ++index) {
    result.scales.append(scales);
    result.bias.append(bias);
  }
  return result;
}

Filter Filter::withTaps(int64_t axis, ArrayRef<int64_t> sources) const {
  Shape shape(weights.getShape()), around = getShapeAround(shape, axis);
  shape[axis] = sources.size();
  Filter picked = *this;
  picked.weights = HostTensor::filled(weights.getDType(), shape, 0);
  int64_t tapBytes = around[2] * getByteWidth(weights.getDType());
  const char *from = weights.bytes().data();
  char *to = picked.weights.mutableBytes().data();
  for (int64_t row = 0; row < around[0]; ++row, from += around[1] * tapBytes)
    for (int64_t source : sources) {
      if (source >= 0)
        std::copy_n(from + source * tapBytes, tapBytes, to);
      to += tapBytes;
    }
  return picked;
}

Filter Filter::withOutputs(int64_t first, int64_t count) const {
  Filter part = withTaps(0, llvm::to_vector(llvm::seq(first, first + count)));
  part.scales.assign(ArrayRef(scales).slice(first, count));
  part.bias.assign(ArrayRef(bias).slice(first, count));
  return part;
}

Filter Filter::mergeGroups(int64_t first, int64_t count) const {
  int64_t outputs = getNumOutputs() / groups;
  int64_t rowsPerGroup = countElements(weights.getShape().drop_back()) / groups;
  int64_t rowBytes = getInputsPerGroup() * getByteWidth(weights.getDType());
  Shape shape(weights.getShape());
  shape.front() = count * outputs;
  shape.back() *= count;
  HostTensor merged = HostTensor::filled(weights.getDType(), shape, 0);
  const char *from = weights.bytes().data() + first * rowsPerGroup * rowBytes;
  char *to = merged.mutableBytes().data();
  for (int64_t row = 0; row < count * rowsPerGroup; ++row)
    std::copy_n(from + row * rowBytes, rowBytes,
                to + (row * count + row / rowsPerGroup) * rowBytes);
  auto channels = [&](ArrayRef<double> all) {
    return SmallVector<double>(all.slice(first * outputs, count * outputs));
  };
  return {merged, channels(scales), channels(bias), /*groups=*/1,
          bits,   isSparse};
}

EncodedValue convolveByGroups(
    TosaBuilder &tosa, const EncodedValue &input, const Filter &filter,
    function_ref<EncodedValue(const EncodedValue &, const Filter &)>
        convolveGroup) {
  // The NPU spends as long on a few channels as on a block of this many.
  bool isPointwise =
      countElements(filter.weights.getShape().drop_front().drop_back()) == 1;
  int64_t block = isPointwise ? 32 : 16, inputs = filter.getInputsPerGroup();
  int64_t groupsAtOnce = std::max<int64_t>(block / inputs, 1);
  EncodedValue part;
  SmallVector<Value> parts;
  for (int64_t first = 0; first < filter.groups; first += groupsAtOnce) {
    int64_t count = std::min(groupsAtOnce, filter.groups - first);
    EncodedValue channels =
        tosa.slice(input, 3, {first * inputs, count * inputs, 1});
    part = convolveGroup(channels, filter.mergeGroups(first, count));
    parts.push_back(part.value);
  }
  return part.with(tosa.concat(parts, 3));
}

EncodedValue asPixels(TosaBuilder &tosa, const EncodedValue &input) {
  Shape shape = padToRank(input.getShape(), 4);
  if (shape.size() != 4 || shape[0] != 1)
    shape = getRowsShape(countElements(shape) / shape.back(), shape.back(),
                         tosa.target);
  return tosa.reshape(input, shape);
}

EncodedValue asWidePixels(TosaBuilder &tosa, const EncodedValue &input) {
  Shape shape(input.getShape());
  if (!tosa.target.isEthosU() || shape.size() < 3 ||
      shape.back() > kThinChannels)
    return input;
  int64_t pixels = countElements(shape) / shape.back();
  int64_t count = std::gcd(pixels, 2 * kConvChannelBlock);
  if (shape.size() == 4 && shape[0] == 1 && shape[2] % count == 0)
    return tosa.reshape(input,
                        {1, shape[1], shape[2] / count, shape[3] * count});
  return tosa.reshape(
      input, getRowsShape(pixels / count, shape.back() * count, tosa.target));
}

EncodedValue rescaleAlone(TosaBuilder &tosa, const EncodedValue &input,
                          const Encoding &to) {
  static constexpr int64_t kLeastChannels = 8, kLeastPixels = 32;
  const Encoding &from = input.encoding;
  ArrayRef<int64_t> shape = input.getShape();
  if (from.isUnsigned && from != to)
    return tosa.reshape(rescale(tosa, asWidePixels(tosa, input), to), shape);
  auto suits = [](const Encoding &codes) {
    return !codes.isUnsigned && codes.getBits() <= 16;
  };
  if (!tosa.target.isEthosU() || from == to || !suits(from) || !suits(to) ||
      shape.size() != 4 || shape[0] != 1 || shape[3] < kLeastChannels ||
      shape[1] * shape[2] < kLeastPixels ||
      *llvm::max_element(shape) > tosa.target.limits.maxAxis)
    return rescale(tosa, input, to);
  // The U55 is not known to convolve between widths.
  if (isLikeU55(tosa.target) && from.getBits() != to.getBits())
    return rescaleByProduct(tosa, input, to);
  return convolve(tosa, input, Filter::summing(shape[3], 1, 1, 1, from), to);
}

EncodedValue scaleChannels(TosaBuilder &tosa, const EncodedValue &input,
                           ArrayRef<double> factors, ArrayRef<double> offsets,
                           const Encoding &to) {
  int64_t channels = factors.size();
  Filter filter{HostTensor::copyOf({channels, 1, 1, 1}, factors),
                SmallVector<double>(channels, 1), SmallVector<double>(offsets),
                /*groups=*/channels};
  if (!to.isFloat()) {
    // The factor lies in the scale. The weight only makes the accumulator's
    // steps, to which the offset is rounded, finer than the result's, while the
    // offset stays within int32.
    HostTensor codes = HostTensor::allocate(DType::I8, {channels, 1, 1, 1});
    for (auto [code, scale, factor, offset] : llvm::zip_equal(
             codes.mutableValues<int8_t>(), filter.scales, factors, offsets)) {
      double least =
          std::max(std::abs(offset), to.scale) * 0x1p-30 / input.encoding.scale;
      double steps = std::min<double>(std::abs(factor) / least, INT8_MAX);
      code = std::copysign(std::floor(steps), factor);
      scale = code ? factor / code : least;
    }
    filter.weights = codes;
  }
  EncodedValue result = convolve(tosa, asPixels(tosa, input), filter, to);
  return tosa.reshape(result, input.getShape());
}

} // namespace mlir::armedge
