#include "armedge/Support/PixelScaling.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

#include <cmath>

namespace mlir::armedge {

bool PixelScaling::fits(ArrayRef<int64_t> shape) const {
  return axis >= 0 && axis < int64_t(shape.size()) && !means.empty() &&
         stds.size() == means.size() &&
         (means.size() == 1 || int64_t(means.size()) == shape[axis]) &&
         llvm::all_of(
             means, [](double mean) { return std::isfinite(mean); }) &&
         llvm::all_of(
             stds,
             [](double spread) {
               return spread > 0 && std::isnormal(float(spread));
             });
}

HostTensor PixelScaling::toPixels(const HostTensor &values) const {
  HostTensor reals = values.cast(DType::F32);
  HostTensor pixels = HostTensor::allocate(DType::U8, values.getShape());
  int64_t stride = getStride(values.getShape());
  for (auto [index, value, pixel] : llvm::enumerate(
           reals.values<float>(), pixels.mutableValues<uint8_t>())) {
    double exact =
        toPixel(std::isnan(value) ? 0 : value, index / stride % means.size());
    pixel = uint8_t(std::clamp(std::nearbyint(exact), 0.0, kWhite));
  }
  return pixels;
}

std::string PixelScaling::describe() const {
  std::string text;
  llvm::raw_string_ostream out(text);
  auto print = [&](double number) { out << llvm::format("%.4g", number); };
  llvm::interleaveComma(means, out << "mean [", print);
  llvm::interleaveComma(stds, out << "] and std [", print);
  out << "]";
  return text;
}

} // namespace mlir::armedge
