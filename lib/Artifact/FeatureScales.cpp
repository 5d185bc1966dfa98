#include "armedge/Artifact/FeatureScales.h"

#include "armedge/Dialect/Types.h"
#include "llvm/Support/Format.h"

#include <cmath>

namespace mlir::armedge {

bool FeatureScales::fit(ArrayRef<int64_t> shape, DType dtype) const {
  return llvm::is_contained({DType::I8, DType::U8, DType::I16}, dtype) &&
         axis >= 0 && axis < int64_t(shape.size()) && !scales.empty() &&
         shape[axis] == int64_t(scales.size()) &&
         zeroPoints.size() == scales.size() &&
         llvm::all_of(
             scales,
             [](double scale) {
               return scale > 0 && std::isnormal(float(scale));
             });
}

HostTensor FeatureScales::quantize(const HostTensor &values,
                                   DType dtype) const {
  HostTensor reals = values.cast(DType::F32);
  HostTensor codes = HostTensor::allocate(DType::F64, values.getShape());
  auto [lowest, highest] = getCodeRange(dtype);
  int64_t stride = getStride(values.getShape());
  for (auto [index, value, code] :
       llvm::enumerate(reals.values<float>(), codes.mutableValues<double>())) {
    size_t feature = index / stride % scales.size();
    float steps = std::nearbyint(value * (1.0F / float(scales[feature])));
    code = std::clamp<double>((std::isnan(steps) ? 0 : double(steps)) +
                                  double(zeroPoints[feature]),
                              lowest, highest);
  }
  return codes.cast(dtype);
}

FeatureScales FeatureScales::permuted(ArrayRef<int64_t> order) const {
  return {llvm::find(order, axis) - order.begin(), scales, zeroPoints};
}

std::string FeatureScales::describe() const {
  static constexpr size_t kMostShown = 4;
  std::string text;
  llvm::raw_string_ostream out(text);
  StringRef end = scales.size() > kMostShown ? ", ...]" : "]";
  out << "for each feature on axis " << axis << " a scale [";
  llvm::interleaveComma(
      ArrayRef(scales).take_front(kMostShown), out,
      [&](double scale) { out << llvm::format("%.4g", scale); });
  out << end << " and a zero point [";
  llvm::interleaveComma(ArrayRef(zeroPoints).take_front(kMostShown), out);
  out << end;
  return text;
}

} // namespace mlir::armedge
