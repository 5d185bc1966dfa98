#include "armedge/Dialect/InputNormalization.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/PixelInput.h"
#include "armedge/Dialect/Types.h"
#include <cmath>

namespace mlir::armedge {

static ArrayRef<int64_t> getPermutation(func::FuncOp function, unsigned index) {
  auto mark =
      function.getArgAttrOfType<DenseI64ArrayAttr>(index, kPermutationMark);
  return mark ? mark.asArrayRef() : ArrayRef<int64_t>();
}

std::optional<InputNormalization> InputNormalization::of(func::FuncOp function,
                                                         unsigned index) {
  auto mark =
      function.getArgAttrOfType<DictionaryAttr>(index, kNormalizationMark);
  Type type = function.getArgumentTypes()[index];
  if (!mark || !isRealTensor(type) || function.getArgAttr(index, kStateMark))
    return std::nullopt;
  auto axis = mark.getAs<IntegerAttr>("axis");
  auto means = mark.getAs<DenseF64ArrayAttr>("means");
  auto gains = mark.getAs<DenseF64ArrayAttr>("gains");
  if (!axis || !axis.getType().isSignlessInteger(64) || !means || !gains)
    return std::nullopt;

  InputNormalization result{axis.getInt(), means.asArrayRef(),
                            gains.asArrayRef()};
  if (ArrayRef<int64_t> order = getPermutation(function, index); !order.empty())
    result.axis = llvm::find(order, result.axis) - order.begin();
  ArrayRef<int64_t> shape = cast<RankedTensorType>(type).getShape();
  if (result.axis < 0 || result.axis >= int64_t(shape.size()) ||
      means.empty() || gains.size() != means.size())
    return std::nullopt;
  // One mean serves an axis of any size, such as the batch of a trained model.
  int64_t size = std::max<int64_t>(shape[result.axis], 1);
  if (means.size() != 1 && means.size() != size)
    return std::nullopt;
  result.means.resize(size, means[0]);
  result.gains.resize(size, gains[0]);
  for (auto [mean, gain] : llvm::zip_equal(result.means, result.gains))
    if (!std::isfinite(float(mean)) || !std::isnormal(float(gain)) || gain < 0)
      return std::nullopt;
  return result;
}

void InputNormalization::markOn(func::FuncOp function, unsigned index) const {
  ArrayRef<int64_t> order = getPermutation(function, index);
  Builder builder(function);
  function.setArgAttr(index, kNormalizationMark,
                      builder.getDictionaryAttr(
                          {{"axis", builder.getI64IntegerAttr(
                                        order.empty() ? axis : order[axis])},
                           {"means", builder.getDenseF64ArrayAttr(means)},
                           {"gains", builder.getDenseF64ArrayAttr(gains)}}));
}

HostTensor InputNormalization::apply(const HostTensor &values) const {
  HostTensor normalized = values.cast(DType::F32).clone();
  int64_t length = countElements(values.getShape().drop_front(axis + 1));
  for (auto [index, value] :
       llvm::enumerate(normalized.mutableValues<float>())) {
    size_t feature = index / length % means.size();
    value = float((value - means[feature]) * gains[feature]);
  }
  return normalized;
}

void normalizeInputs(func::FuncOp function,
                     MutableArrayRef<HostTensor> inputs) {
  for (auto [index, input] : llvm::enumerate(inputs)) {
    if (auto normalization = InputNormalization::of(function, index))
      input = normalization->apply(input);
    std::optional<PixelInput> pixels = PixelInput::of(function, index);
    if (!pixels)
      continue;
    if (ArrayRef<int64_t> order = getPermutation(function, index);
        pixels->scaling && !order.empty())
      pixels->scaling->axis =
          llvm::find(order, pixels->scaling->axis) - order.begin();
    input = pixels->toArgument(input);
  }
}

} // namespace mlir::armedge
