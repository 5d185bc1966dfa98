#include "Core/Lowering.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

Encoding Encoding::of(Type type, const Target &target) {
  MLIRContext *context = type.getContext();
  DType dtype = getStorageDType(type);
  if (armedge::isFloat(dtype))
    return {Float32Type::get(context)};
  if (dtype == DType::Bool && !target.isQuantized())
    return {IntegerType::get(context, 1)};
  Encoding encoding{IntegerType::get(context, 8 * getByteWidth(dtype))};
  encoding.isUnsigned = dtype == DType::U8;
  if (isQuantizedTensor(type)) {
    QuantParams params = QuantParams::of(type);
    encoding.scale = params.getScale();
    encoding.zeroPoint = params.getZeroPoint();
  }
  return encoding;
}

ArrayRef<Lowering::Placement> Lowering::getPlacements(Value value) {
  if (!placements.contains(value)) {
    Shape order = getIdentityOrder(getRank(value));
    set(value, get(value, order).value, order);
  }
  return placements[value];
}

Lowering::Placement Lowering::getPlacement(Value value) {
  // The latest is what another user has asked for, most often a convolution.
  return getPlacements(value).back();
}

Shape Lowering::getOrder(Value value) {
  if (isStored(value))
    return getIdentityOrder(getRank(value));
  return getPlacement(value).layout.getStorageOrder(getShape(value));
}

Shape Lowering::getCommonOrder(ValueRange values, ArrayRef<int64_t> shape) {
  // Any order but PyTorch's was chosen by some op, and likely suits the next.
  Shape order = getIdentityOrder(shape.size());
  int64_t mostElements = 0;
  for (Value value : values) {
    if (isStored(value))
      continue;
    Layout layout = getPlacement(value).layout;
    int64_t elements = countElements(getShape(value));
    if (layout.isRowMajor() || elements <= mostElements)
      continue;
    mostElements = elements;
    order = layout.getStorageOrder(padToRank(getShape(value), shape.size()));
  }
  return order;
}

Value Lowering::gather(Value storage, ArrayRef<Layout::Loop> loops,
                       ArrayRef<int64_t> shape) {
  Layout merged(loops);
  if (merged.isRowMajor())
    return reshape(storage, shape);
  // Vela tiles a transpose well along the dimensions that the model has, and
  // badly along one long axis, so merge them only to stay within rank 4.
  if (loops.size() > 4)
    loops = merged.getLoops();
  Shape inStorage = sortByStride(loops), sizes, order(loops.size());
  for (auto [position, index] : llvm::enumerate(inStorage)) {
    sizes.push_back(loops[index].size);
    order[index] = position;
  }
  return reshape(transpose(reshape(storage, sizes), order), shape);
}

Value Lowering::makeRowMajor(Value value) {
  for (const Placement &placement : getPlacements(value))
    if (placement.layout.isRowMajor())
      return placement.storage;
  Placement source = getPlacement(value);
  Value storage =
      gather(source.storage, source.layout.getLoops(), getShape(value));
  set(value, storage, getIdentityOrder(getRank(value)));
  return storage;
}

EncodedValue Lowering::get(Value value, ArrayRef<int64_t> order) {
  Shape shape = padToRank(getShape(value), order.size());
  return get(value, order, permuteShape(shape, order));
}

EncodedValue Lowering::get(Value value, ArrayRef<int64_t> order,
                           ArrayRef<int64_t> newShape) {
  Encoding encoding = getEncoding(value);
  Shape shape = padToRank(getShape(value), order.size());
  if (HostTensor stored = getStoredTensor(value))
    return {constant(stored.reshaped(shape).permuted(order).reshaped(newShape),
                     encoding.storage),
            encoding};

  for (const Placement &placement : getPlacements(value)) {
    std::optional<Layout> layout = placement.layout.permuted(shape, order);
    if (layout && layout->isRowMajor())
      return {reshape(placement.storage, newShape), encoding};
  }

  Placement source = getPlacement(value);
  std::optional<Layout> layout = source.layout.permuted(shape, order);
  if (!layout || layout->getLoops().size() > target.limits.maxRank)
    source = {makeRowMajor(value),
              Layout::of(shape, getIdentityOrder(shape.size()))};
  std::optional<SmallVector<Layout::Loops>> dimensions =
      source.layout.split(shape);
  // They fail to split only where `order` moves nothing.
  Layout::Loops loops(source.layout.getLoops());
  if (dimensions) {
    loops.clear();
    for (int64_t axis : order)
      llvm::append_range(loops, (*dimensions)[axis]);
  }
  Value storage = gather(source.storage, loops, newShape);
  set(value, {storage, Layout::of(shape, order)});
  return {storage, encoding};
}

Rows Lowering::getRows(Value value, ArrayRef<int64_t> axes, bool asLastAxis) {
  ArrayRef<int64_t> shape = getShape(value);
  Shape order = getOrder(value);
  int64_t before = 1, length = 1, after = 1;
  bool areNeighbours = true;
  for (int64_t axis : order) {
    if (llvm::is_contained(axes, axis)) {
      length *= shape[axis];
      areNeighbours &= after == 1 || shape[axis] == 1;
    } else {
      (length == 1 ? before : after) *= shape[axis];
    }
  }
  if (after > 1 && areNeighbours && !asLastAxis)
    return {order, get(value, order, {1, before, length, after}), 2};
  order = withAxesLast(order, axes);
  Shape rows = getRowsShape(before * after, length, target);
  return {order, get(value, order, rows), 3};
}

void Lowering::set(Value value, Value storage, ArrayRef<int64_t> order) {
  set(value, {storage, Layout::of(getShape(value), order)});
}

void Lowering::set(Value value, Placement placement) {
  placements[value].push_back(std::move(placement));
}

void Lowering::setReshaped(Value value, Value source) {
  SmallVector<Placement, 1> same(getPlacements(source));
  placements[value] = std::move(same);
}

void Lowering::setPermuted(Value value, Value source, ArrayRef<int64_t> order) {
  SmallVector<Placement, 1> views;
  for (const Placement &placement : getPlacements(source)) {
    std::optional<Layout> layout =
        placement.layout.permuted(getShape(source), order);
    if (layout && layout->getLoops().size() <= target.limits.maxRank)
      views.push_back({placement.storage, *layout});
  }
  if (views.empty()) {
    makeRowMajor(source);
    return setPermuted(value, source, order);
  }
  placements[value] = std::move(views);
}

} // namespace mlir::armedge
