#include "Recipes/OneHot.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Filter.h"
#include "Recipes/Integer.h"
#include "Recipes/Logic.h"
#include "Recipes/Reduce.h"
#include "Recipes/Table.h"
#include <numeric>

namespace mlir::armedge {

/// Saturated, in the narrowest type that keeps `size` positions apart.
static EncodedValue narrowPositions(TosaExpr positions, int64_t size) {
  TosaBuilder &tosa = positions.getBuilder();
  EncodedValue wide{positions, {tosa.getIntegerType(32)}};
  if (size > INT16_MAX || !tosa.target.isQuantized())
    return wide;
  Encoding narrow{tosa.getIntegerType(size > INT8_MAX ? 16 : 8)};
  if (HostTensor data = getConstantData(positions))
    return {tosa.constant(data, narrow.storage), narrow};
  return rescale(tosa, wide, narrow);
}

EncodedValue encodeOneHot(TosaExpr positions, int64_t axis, int64_t size) {
  TosaBuilder &tosa = positions.getBuilder();
  EncodedValue narrow = narrowPositions(positions, size);
  Shape shape(getRank(positions), 1);
  shape[axis] = size;
  Value ramp = tosa.constant(
      HostTensor::copyOf<int64_t>(shape, llvm::to_vector(llvm::seq(size))),
      narrow.encoding.storage);
  return compare(tosa, BinaryKind::eq, narrow.with(ramp), narrow);
}

/// Encodes one-hot along the channels of `[1, H, W, 1]`, in a single pass: a
/// convolution subtracts each channel's number, and a table finds the zeros.
static EncodedValue encodeChannels(TosaExpr positions, int64_t size) {
  TosaBuilder &tosa = positions.getBuilder();
  auto filter =
      Filter::plain(HostTensor::filled(DType::I8, {size, 1, 1, 1}, -1));
  std::iota(filter.bias.begin(), filter.bias.end(), 0);
  Encoding int8{tosa.getIntegerType(8)};
  EncodedValue differences =
      convolve(tosa, narrowPositions(positions, size), filter, int8);
  return lookUp(tosa, differences, int8, [](double x) { return x == 0; });
}

/// `[bytes * columns, 1, 1, count]`: the bytes of some rows as weights, the
/// highest first. The lower ones have 128 taken off, to fit int8.
static HostTensor getBytePlanes(const HostTensor &table, int64_t first,
                                int64_t count) {
  int64_t columns = table.getDim(1), bytes = getByteWidth(table.getDType());
  HostTensor codes =
      table.strided({columns, count}, {1, columns}, first * columns)
          .cast(DType::I32);
  auto planes = HostTensor::allocate(DType::I8, {bytes * columns, 1, 1, count});
  int8_t *out = planes.mutableValues<int8_t>().data();
  for (int64_t byte = bytes - 1; byte >= 0; --byte)
    for (int32_t code : codes.values<int32_t>())
      *out++ = (code >> 8 * byte) ^ (byte == bytes - 1 ? 0 : 0x80);
  return planes;
}

Value lookUpRows(const HostTensor &table, TosaExpr positions) {
  // The condition for one piece of the table should take no more SRAM than
  // this.
  static constexpr int64_t kConditionBytes = 65536;
  TosaBuilder &tosa = positions.getBuilder();
  int64_t count = countElements(getShape(positions));
  int64_t size = table.getDim(0), columns = table.getDim(1);
  int64_t piece =
      std::clamp<int64_t>(kConditionBytes / count / 32 * 32, 256, 8192);
  TosaExpr pixels = positions.with(
      tosa.reshape(positions, getRowsShape(count, 1, tosa.target)));

  Encoding int8{tosa.getIntegerType(8)};
  EncodedValue planes;
  for (int64_t first = 0; first < size; first += piece) {
    int64_t rows = std::min(piece, size - first);
    auto filter = Filter::plain(getBytePlanes(table, first, rows));
    EncodedValue part =
        convolve(tosa, encodeChannels(pixels - first, rows), filter, int8);
    planes = first == 0 ? part : add(tosa, planes, part, int8);
  }

  int64_t bytes = getByteWidth(table.getDType());
  if (bytes == 1)
    return planes.value;
  auto getPlane = [&](int64_t index, int64_t zeroPoint) {
    Value plane = tosa.slice(planes.value, 3, {index * columns, columns, 1});
    return toInt32(tosa, {plane, {int8.storage, 1, zeroPoint}});
  };
  TosaExpr codes = getPlane(0, 0);
  for (int64_t index = 1; index < bytes; ++index) {
    TosaExpr high = codes * 256;
    codes = high + getPlane(index, -128);
  }
  return rescale(tosa, {codes, {tosa.getIntegerType(32)}},
                 {tosa.getIntegerType(8 * bytes)})
      .value;
}

Value gatherByOneHot(const EncodedValue &input, TosaExpr positions) {
  TosaBuilder &tosa = positions.getBuilder();
  ArrayRef<int64_t> data = input.getShape(), at = getShape(positions);
  EncodedValue condition = encodeOneHot(
      positions.with(tosa.reshape(positions, {at[0], at[1], 1, at[2]})), 2,
      data[1]);
  EncodedValue codes =
      tosa.reshape(asRawCodes(input), {data[0], 1, data[1], data[2]});
  EncodedValue kept = select(tosa, condition, codes,
                             codes.with(tosa.scalarLike(0, codes.value)));
  if (kept.encoding.getBits() == 1)
    return tosa.create<tosa::ReduceAnyOp>({data[0], at[1], 1, data[2]},
                                          kept.encoding.storage, kept.value,
                                          uint32_t(2));
  if (kept.encoding.getBits() == 32)
    return foldAlong({tosa, kept.value}, 2,
                     [](TosaExpr x, TosaExpr y) { return x + y; });
  return sumAlong(tosa, kept, 2, 1, kept.encoding).value;
}

} // namespace mlir::armedge
