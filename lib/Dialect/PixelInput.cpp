#include "armedge/Dialect/PixelInput.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Types.h"

namespace mlir::armedge {

std::optional<PixelInput> PixelInput::of(func::FuncOp function,
                                         unsigned index) {
  auto mark = function.getArgAttrOfType<DictionaryAttr>(index, kPixelsMark);
  Type type = function.getArgumentTypes()[index];
  if (!mark || !isRealTensor(type) || function.getArgAttr(index, kStateMark))
    return std::nullopt;
  auto getInteger = [&](StringRef name) {
    auto number = mark.getAs<IntegerAttr>(name);
    return number && number.getType().isSignlessInteger(64) ? number.getInt()
                                                            : -1;
  };
  PixelInput result{getInteger("zero_point")};
  if (result.zeroPoint < 0 || result.zeroPoint > UINT8_MAX)
    return std::nullopt;
  if (mark.size() == 1)
    return result;

  auto means = mark.getAs<DenseF64ArrayAttr>("means");
  auto stds = mark.getAs<DenseF64ArrayAttr>("stds");
  if (!means || !stds)
    return std::nullopt;
  result.scaling = {getInteger("axis"), means.asArrayRef(), stds.asArrayRef()};
  PixelScaling own = *result.scaling;
  if (auto order =
          function.getArgAttrOfType<DenseI64ArrayAttr>(index, kPermutationMark))
    own.axis =
        llvm::find(order.asArrayRef(), own.axis) - order.asArrayRef().begin();
  if (!own.fits(cast<RankedTensorType>(type).getShape()))
    return std::nullopt;
  return result;
}

void PixelInput::markOn(func::FuncOp function, unsigned index) const {
  Builder builder(function);
  NamedAttrList mark;
  mark.set("zero_point", builder.getI64IntegerAttr(zeroPoint));
  if (scaling) {
    mark.set("axis", builder.getI64IntegerAttr(scaling->axis));
    mark.set("means", builder.getDenseF64ArrayAttr(scaling->means));
    mark.set("stds", builder.getDenseF64ArrayAttr(scaling->stds));
  }
  function.setArgAttr(index, kPixelsMark,
                      mark.getDictionary(builder.getContext()));
}

HostTensor PixelInput::toPixels(const HostTensor &values) const {
  return scaling ? scaling->toPixels(values) : values.cast(DType::U8);
}

HostTensor PixelInput::toArgument(const HostTensor &values) const {
  HostTensor reals = toPixels(values).cast(DType::F32);
  for (float &value : reals.mutableValues<float>())
    value -= float(zeroPoint);
  return reals;
}

Type PixelInput::getExactType(bool isSigned, MLIRContext *context) const {
  auto [low, high] = getCodeRange(isSigned ? DType::I8 : DType::U8);
  return getQuantizedType({.scales = {1.0},
                           .zeroPoints = {zeroPoint + low},
                           .bits = 8,
                           .isSigned = isSigned,
                           .minCode = low,
                           .maxCode = high},
                          context);
}

} // namespace mlir::armedge
