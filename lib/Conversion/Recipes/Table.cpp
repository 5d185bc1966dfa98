#include "Recipes/Table.h"
#include "Recipes/Arithmetic.h"

namespace mlir::armedge {

static Value buildTable(TosaBuilder &tosa, const Encoding &from,
                        const Encoding &to,
                        function_ref<HostTensor(const HostTensor &)> function) {
  bool isInt8 = from.getBits() == 8;
  int64_t size = isInt8 ? 256 : kInt16TableSize,
          step = isInt8 ? 1 : kInt16TableStep;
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

/// Spread this way, int8 codes fall on the entries of an int16 table.
static double getEntryScale(const Encoding &encoding) {
  return encoding.scale / double(encoding.getBits() == 8 ? kInt16TableStep : 1);
}

Encoding getEntryEncoding(TosaBuilder &tosa, const Encoding &encoding) {
  return tosa.symmetric(16, getEntryScale(encoding));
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

  EncodedValue argument = rescale(tosa, input, getEntryEncoding(tosa, from));
  Encoding entries = getEntryEncoding(tosa, to);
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

/// What to take off `codes` so that int16 holds both ends of each line between
/// them that it holds a part of. It is 0 if nothing would do.
static double findRoomForLines(ArrayRef<double> codes) {
  double low = INT16_MAX, high = INT16_MIN;
  for (auto [first, second] : llvm::zip(codes, codes.drop_front())) {
    auto [least, most] = std::minmax(first, second);
    if (most > INT16_MIN && least < INT16_MAX) {
      low = std::min(low, least);
      high = std::max(high, most);
    }
  }
  // A single step is not worth a pass.
  double excess = high > INT16_MAX + 1  ? high - INT16_MAX
                  : low < INT16_MIN - 1 ? low - INT16_MIN
                                        : 0;
  return high - low <= UINT16_MAX && std::abs(excess) <= INT16_MAX ? excess : 0;
}

/// The codes of a table of `entries`, and the offset that is added to its
/// result.
static std::pair<SmallVector<double>, double>
encodeEntries(ArrayRef<double> entries, double scale) {
  SmallVector<double> codes;
  for (double entry : entries)
    codes.push_back(std::nearbyint(entry / scale));
  double offset = findRoomForLines(codes);
  for (double &code : codes)
    code = std::clamp<double>(code - offset, INT16_MIN, INT16_MAX);
  return {codes, offset};
}

SmallVector<double> getHeldEntries(ArrayRef<double> entries,
                                   const Encoding &to) {
  auto [codes, offset] = encodeEntries(entries, getEntryScale(to));
  for (double &code : codes)
    code = (code + offset) * getEntryScale(to);
  return codes;
}

EncodedValue interpolate(TosaBuilder &tosa, const EncodedValue &index,
                         ArrayRef<double> entries, const Encoding &to) {
  Encoding fine = getEntryEncoding(tosa, to);
  auto [codes, offset] = encodeEntries(entries, fine.scale);
  EncodedValue argument = rescale(tosa, index, tosa.symmetric(16));
  auto lookUpCodes = [&](function_ref<double(double)> getPart) {
    return lookUp(tosa, argument, fine, [&](double at) {
      return fine.decode(
          getPart(codes[int64_t(at - INT16_MIN) / kInt16TableStep]));
    });
  };
  // Neighbours that differ by more than int16 holds take two tables.
  bool isSteep = llvm::any_of(
      llvm::zip(codes, ArrayRef(codes).drop_front()), [](auto pair) {
        return !llvm::isInt<16>(int64_t(std::get<1>(pair) - std::get<0>(pair)));
      });
  auto getHalf = [](double code) { return std::floor(code / 2); };
  EncodedValue result =
      lookUpCodes([&](double code) { return isSteep ? getHalf(code) : code; });
  if (isSteep)
    result = add(tosa, result,
                 lookUpCodes([&](double code) { return code - getHalf(code); }),
                 fine);
  if (offset == 0)
    return rescale(tosa, result, to);
  return add(tosa, result, result.with(tosa.scalarLike(offset, result.value)),
             to);
}

double interpolateOnHost(ArrayRef<double> entries, double index) {
  double at = (std::clamp<double>(index, INT16_MIN, INT16_MAX) - INT16_MIN) /
              kInt16TableStep;
  auto below = size_t(at);
  return std::lerp(entries[below], entries[below + 1], at - double(below));
}

} // namespace mlir::armedge
