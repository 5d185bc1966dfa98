#include "Recipes/Table.h"
#include "Recipes/Arithmetic.h"

namespace mlir::armedge {

/// An int16 table has an entry at every so many codes.
static constexpr int64_t kInt16TableStep = 128;

static Value buildTable(TosaBuilder &tosa, const Encoding &from,
                        const Encoding &to,
                        function_ref<HostTensor(const HostTensor &)> function) {
  bool isInt8 = from.getBits() == 8;
  int64_t size = isInt8 ? 256 : 513, step = isInt8 ? 1 : kInt16TableStep;
  HostTensor arguments = HostTensor::allocate(DType::F32, size);
  for (auto [index, argument] :
       llvm::enumerate(arguments.mutableValues<float>()))
    argument = from.decode(from.getMinCode() + int64_t(index) * step);

  HostTensor results = function(arguments);
  SmallVector<double> codes;
  for (int64_t index = 0; index < size; ++index) {
    double code = to.encode(results.getElement(index));
    // TOSA requires the difference between neighbours to fit int16.
    if (index > 0)
      code =
          std::clamp(code, codes.back() + INT16_MIN, codes.back() + INT16_MAX);
    codes.push_back(code);
  }
  return tosa.constant(HostTensor::copyOf<double>(size, codes), to.storage);
}

/// A table becomes part of the op before it. On the U55, that op is only known
/// to take it if both or neither read int8, so otherwise a copy comes between.
static Value getTableArgument(TosaBuilder &tosa, const EncodedValue &argument) {
  bool readsInt8 = findInputBits(argument.value) == 8;
  if (!isLikeU55(tosa.target) ||
      readsInt8 == (argument.encoding.getBits() == 8))
    return argument.value;
  EncodedValue codes{argument.value, {argument.encoding.storage}};
  return rescaleByProduct(tosa, codes, codes.encoding).value;
}

EncodedValue lookUpAll(TosaBuilder &tosa, const EncodedValue &input,
                       const Encoding &to,
                       function_ref<HostTensor(const HostTensor &)> function) {
  const Encoding &from = input.encoding;
  if (from.getBits() == 8 && to.getBits() == 8) {
    Value table = buildTable(tosa, from, to, function);
    return {tosa.unary<tosa::TableOp>(getTableArgument(tosa, input), table),
            to};
  }

  // Spread this way, int8 codes fall on the entries of an int16 table.
  auto spread = [&](const Encoding &encoding) {
    int64_t step = encoding.getBits() == 8 ? kInt16TableStep : 1;
    return tosa.symmetric(16, encoding.scale / step);
  };
  EncodedValue argument = rescale(tosa, input, spread(from));
  Encoding entries = spread(to);
  Value table = buildTable(tosa, argument.encoding, entries, function);
  Type int32 = tosa.getIntegerType(32);
  EncodedValue interpolated{
      tosa.create<tosa::TableOp>(input.getShape(), int32,
                                 getTableArgument(tosa, argument), table),
      {int32, entries.scale / kInt16TableStep}};
  // Vela fuses the table with this exact rescale, and with no other.
  return rescale(tosa, rescale(tosa, interpolated, entries), to);
}

EncodedValue lookUp(TosaBuilder &tosa, const EncodedValue &input,
                    const Encoding &to, function_ref<double(double)> function) {
  return lookUpAll(tosa, input, to, [&](const HostTensor &arguments) {
    HostTensor results = HostTensor::allocate(DType::F64, arguments.getShape());
    llvm::transform(arguments.values<float>(),
                    results.mutableValues<double>().begin(), function);
    return results;
  });
}

} // namespace mlir::armedge
