#include "armedge/Artifact/SeededInputs.h"

#include "armedge/Dialect/Types.h"

namespace mlir::armedge {

/// The standard's distributions differ between libraries, so none is used.
HostTensor SeededInputs::draw(DType dtype, ArrayRef<int64_t> shape, int64_t low,
                              int64_t high) {
  auto codes = HostTensor::allocate(DType::I64, shape);
  for (int64_t &code : codes.mutableValues<int64_t>())
    code = low + int64_t(uint64_t(generator()) * (high - low + 1) >> 32);
  return codes.cast(dtype);
}

HostTensor SeededInputs::drawCodes(Type type, Spread spread) {
  ArrayRef<int64_t> shape = cast<ShapedType>(type).getShape();
  DType dtype = getStorageDType(type);
  auto [low, high] = getCodeRange(dtype);
  if (spread == Spread::Lowest || spread == Spread::Highest)
    return HostTensor::filled(dtype, shape,
                              double(spread == Spread::Lowest ? low : high));
  if (spread == Spread::Ends) {
    HostTensor codes = draw(DType::I64, shape, 0, 1);
    for (int64_t &code : codes.mutableValues<int64_t>())
      code = code ? high : low;
    return codes.cast(dtype);
  }

  int64_t width = spread == Spread::Middle ? (high - low) / 4 : high - low;
  int64_t first = std::clamp(QuantParams::of(type).getZeroPoint() - width / 2,
                             low, high - width);
  HostTensor codes = draw(DType::I64, shape, first, first + width);
  if (MutableArrayRef values = codes.mutableValues<int64_t>();
      values.size() > 2) {
    size_t at = generator() % values.size();
    values[at] = low;
    values[(at + values.size() / 2) % values.size()] = high;
  }
  return codes.cast(dtype);
}

HostTensor SeededInputs::drawInput(const TypedPort &input, Spread spread,
                                   int64_t largestInteger) {
  const Port &port = input.port;
  if (isQuantizedTensor(input.type))
    return drawCodes(input.type, spread);
  if (isFloat(port.dtype)) {
    HostTensor values = draw(DType::F32, port.shape, -1024, 1024);
    for (float &value : values.mutableValues<float>())
      value /= 1024;
    return values.cast(port.dtype);
  }
  auto [low, high] = getCodeRange(port.dtype);
  return high <= largestInteger
             ? draw(port.dtype, port.shape, low, high)
             : draw(port.dtype, port.shape,
                    largestInteger == kIntegerBounds[0] ? -largestInteger / 8
                                                        : 0,
                    largestInteger);
}

} // namespace mlir::armedge
