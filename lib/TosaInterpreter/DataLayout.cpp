// The operators that move elements without looking at them.

#include "Kernel.h"
#include "armedge/Kernels/Movement.h"

namespace mlir::armedge::tosa_kernels {

/// A kernel for `HostTensor::strided`, whose elements fill the op's result.
static Expected<Kernel> prepareView(const OpInfo &info, const Shape &sizes,
                                    const Shape &strides, int64_t offset = 0) {
  if (countElements(sizes) != countElements(info.result.shape))
    return makeShapeError();
  return [=, shape = info.result.shape](Operands operands) {
    return operands[0].strided(sizes, strides, offset).reshaped(shape);
  };
}

static Expected<Kernel> prepareReshape(const OpInfo &info) {
  return prepareView(info, {countElements(info.operands[0].shape)}, {1});
}

static Expected<Kernel> prepareTranspose(const OpInfo &info) {
  Shape order(cast<tosa::TransposeOp>(info.op).getPerms());
  return [=](Operands operands) { return operands[0].permuted(order); };
}

static Expected<Kernel> prepareReverse(const OpInfo &info) {
  const Shape &shape = info.operands[0].shape;
  size_t axis = cast<tosa::ReverseOp>(info.op).getAxis();
  if (axis >= shape.size())
    return makeShapeError();
  Shape strides = getContiguousStrides(shape);
  int64_t last = (shape[axis] - 1) * strides[axis];
  strides[axis] = -strides[axis];
  return prepareView(info, shape, strides, last);
}

static Expected<Kernel> prepareSlice(const OpInfo &info) {
  const Shape &shape = info.operands[0].shape, &sizes = info.result.shape;
  SmallVector<int64_t> starts = info.getIntegers(1);
  if (starts.size() != shape.size() || sizes.size() != shape.size())
    return makeShapeError();
  Shape strides = getContiguousStrides(shape);
  int64_t offset = 0;
  for (auto [axis, start] : llvm::enumerate(starts)) {
    if (start < 0 || start > shape[axis] - sizes[axis])
      return makeShapeError();
    offset += start * strides[axis];
  }
  return prepareView(info, sizes, strides, offset);
}

static Expected<Kernel> prepareTile(const OpInfo &info) {
  const Shape &shape = info.operands[0].shape;
  Shape sizes, strides;
  for (auto [size, stride, tiled] :
       llvm::zip(shape, getContiguousStrides(shape), info.result.shape)) {
    sizes.append({tiled / size, size});
    strides.append({0, stride});
  }
  return prepareView(info, sizes, strides);
}

static Expected<Kernel> prepareConcat(const OpInfo &info) {
  size_t axis = cast<tosa::ConcatOp>(info.op).getAxis();
  if (axis >= info.operands[0].shape.size())
    return makeShapeError();
  return [=](Operands operands) { return concatenate(operands, axis); };
}

static Expected<Kernel> preparePad(const OpInfo &info) {
  SmallVector<int64_t> padding = info.getIntegers(1);
  if (info.operands[2].dtype != info.operands[0].dtype)
    return makeTypeError();
  if (padding.size() != 2 * info.operands[0].shape.size() ||
      !llvm::all_of(padding, llvm::isUInt<31>))
    return makeShapeError();
  return [=](Operands operands) {
    HostTensor result = operands[0];
    for (int64_t axis = 0; axis < result.getRank(); ++axis) {
      auto makeMargin = [&](int64_t size) {
        Shape shape(result.getShape());
        shape[axis] = size;
        return operands[2].reshaped({}).broadcastTo(shape);
      };
      int64_t before = padding[2 * axis], after = padding[2 * axis + 1];
      if (before + after > 0)
        result =
            concatenate({makeMargin(before), result, makeMargin(after)}, axis);
    }
    return result;
  };
}

/// `values[N, K, C]` as `[N * K, C]`.
static HostTensor asRows(const HostTensor &values) {
  return values.reshaped(
      {values.getDim(0) * values.getDim(1), values.getDim(2)});
}

/// The row of `values` for each of `indices[N, W]`.
static Expected<SmallVector<int64_t>> findRows(const HostTensor &values,
                                               const HostTensor &indices) {
  if (indices.getDType() != DType::I32)
    return makeTypeError();
  if (indices.getDim(0) != values.getDim(0))
    return makeShapeError();
  SmallVector<int64_t> rows;
  for (auto [i, index] : llvm::enumerate(indices.values<int32_t>())) {
    if (index < 0 || index >= values.getDim(1))
      return makeUnpredictableError(
          llvm::formatv("index {0} is not between 0 and {1}", index,
                        values.getDim(1) - 1)
              .str());
    rows.push_back(i / indices.getDim(1) * values.getDim(1) + index);
  }
  return rows;
}

static Expected<HostTensor> gather(Operands operands) {
  const HostTensor &values = operands[0], &indices = operands[1];
  Expected<SmallVector<int64_t>> rows = findRows(values, indices);
  if (!rows)
    return rows.takeError();
  return takeSlices(asRows(values), 0, *rows)
      .reshaped({indices.getDim(0), indices.getDim(1), values.getDim(2)});
}

static Expected<HostTensor> scatter(Operands operands) {
  const HostTensor &values = operands[0], &updates = operands[2];
  Expected<SmallVector<int64_t>> rows = findRows(values, operands[1]);
  if (!rows)
    return rows.takeError();
  size_t rowBytes = values.getDim(2) * getByteWidth(values.getDType());
  if (updates.bytes().size() != rows->size() * rowBytes)
    return makeShapeError();
  if (DenseSet<int64_t>(llvm::from_range, *rows).size() != rows->size())
    return makeUnpredictableError("an index is repeated");
  return putSlices(asRows(values), 0, *rows, updates)
      .reshaped(values.getShape());
}

void populateDataLayoutRecipes(RecipeTable &table) {
  table["tosa.concat"] = {prepareConcat};
  table["tosa.gather"] = {[](const OpInfo &) { return Kernel(gather); }};
  table["tosa.identity"] = {prepareReshape};
  table["tosa.pad"] = {preparePad, {1}};
  table["tosa.reshape"] = {prepareReshape};
  table["tosa.reverse"] = {prepareReverse};
  table["tosa.scatter"] = {[](const OpInfo &) { return Kernel(scatter); }};
  table["tosa.slice"] = {prepareSlice, {1}};
  table["tosa.tile"] = {prepareTile};
  table["tosa.transpose"] = {prepareTranspose};
}

} // namespace mlir::armedge::tosa_kernels
