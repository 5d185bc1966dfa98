#include "Core/Binding.h"
#include "Core/Recipes.h"
#include "Operators/Operators.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::armedge {

/// Whether PyTorch gives the operand the result's shape without a copy. It can
/// if no axis of the result spans a gap in the operand's memory.
static bool isViewable(Call &call) {
  const pt2::TensorMeta &from = call.getMeta(0), &to = call.getResultMeta();
  Shape boundaries;
  for (size_t axis : llvm::seq(to.exampleShape.size()))
    boundaries.push_back(
        countElements(ArrayRef(to.exampleShape).drop_front(axis)));
  int64_t count = 1;
  double next = 0;
  for (auto [size, stride] : llvm::zip(llvm::reverse(from.exampleShape),
                                       llvm::reverse(from.strides))) {
    if (size == 1)
      continue;
    if (count > 1 && stride != next && !llvm::is_contained(boundaries, count))
      return false;
    count *= size;
    next = double(stride) * size;
  }
  return true;
}

static Value reshapeOperand(Call &call, const Sizes &sizes) {
  if (!isViewable(call))
    call.markAsCopy();
  return call.reshape(call.tensor(0), call.asResultSizes(sizes));
}

static Value buildReshape(Call &call) {
  call.require(!call.has("dtype"), "it reads the bits as another type");
  return reshapeOperand(call, call.sizes(1));
}

static Value buildFlatten(Call &call) {
  Value input = call.tensor(0);
  int64_t first = call.axis("start_dim", input, 0);
  int64_t last = call.axis("end_dim", input, -1);
  Sizes sizes = call.getSizes(input);
  if (sizes.empty())
    return call.unsqueeze(input, 0);
  if (!call.require(first <= last, "its axes are out of order"))
    return {};
  sizes[first] =
      multiplySizes(call, ArrayRef(sizes).slice(first, last - first + 1));
  sizes.erase(sizes.begin() + first + 1, sizes.begin() + last + 1);
  return reshapeOperand(call, sizes);
}

static Value buildUnflatten(Call &call) {
  Value input = call.tensor(0);
  return replaceAxes(call, input, call.axis("dim", input), 1,
                     call.sizes("sizes"));
}

static Value buildSqueeze(Call &call) {
  Value input = call.tensor(0);
  // Unlike for a reduction, an empty list means no axis.
  if (call.has("dim") && call.integers("dim").empty())
    return input;
  Shape axes = call.axes("dim", input);
  llvm::erase_if(axes, [&](int64_t axis) {
    return call.isRefused() || getShape(input)[axis] != 1;
  });
  return call.squeeze(input, axes);
}

static Value buildUnsqueeze(Call &call) {
  Value input = call.tensor(0);
  return call.unsqueeze(input,
                        call.wrapAxis(call.integer("dim"), getRank(input) + 1));
}

static Value buildExpand(Call &call) {
  call.ignore({"implicit"});
  Value input = call.tensor(0);
  Sizes sizes = call.sizes(1);
  for (auto [index, size] : llvm::enumerate(sizes))
    if (getConstantIntValue(size) == -1)
      size = call.getSize(input, int64_t(index) - int64_t(sizes.size()));
  return call.expand(input, call.asResultSizes(sizes));
}

static Results buildBroadcastTensors(Call &call) {
  Results results;
  SmallVector<Value> inputs = call.tensors(0);
  Sizes sizes = getBroadcastSizes(call, inputs);
  for (Value input : inputs)
    results.push_back(broadcastTo(call, input, sizes));
  return results;
}

static Value buildPermute(Call &call) {
  Value input = call.tensor(0);
  Shape order = call.integers(1);
  for (int64_t &axis : order)
    axis = call.wrapAxis(axis, getRank(input));
  return call.permute(input, order);
}

static Value buildTranspose(Call &call) {
  Value input = call.tensor(0);
  return call.transpose(input, call.axis(1, input), call.axis(2, input));
}

static Value buildReverseAxes(Call &call) {
  Value input = call.tensor(0);
  return call.permute(input, Shape(llvm::reverse(llvm::seq(getRank(input)))));
}

static Value buildMatrixTranspose(Call &call) {
  Value input = call.tensor(0);
  return call.transpose(input, getRank(input) - 2, getRank(input) - 1);
}

static Value buildMovedim(Call &call) {
  Value input = call.tensor(0);
  Shape order(getRank(input), -1), rest = getAxesFrom(0, input);
  Shape sources = call.integers(1), destinations = call.integers(2);
  if (order.empty())
    return input;
  for (auto [from, to] : llvm::zip(sources, destinations)) {
    int64_t source = call.wrapAxis(from, order.size());
    order[call.wrapAxis(to, order.size())] = source;
    llvm::erase(rest, source);
  }
  for (int64_t &axis : llvm::reverse(order))
    if (axis < 0 && !rest.empty())
      axis = rest.pop_back_val();
  return call.permute(input, order);
}

static Value buildSlice(Call &call) {
  Value input = call.tensor(0);
  return sliceBetween(call, input, call.axis("dim", input, 0),
                      call.size("start", 0), call.size("end", INT64_MAX),
                      call.integer("step", 1));
}

static Value narrow(Call &call, Value input, int64_t axis, OpFoldResult start,
                    OpFoldResult length) {
  // An end of 0 would not count from the end, as the start does.
  if (std::optional<int64_t> first = getConstantIntValue(start)) {
    if (*first < 0)
      start = addSizes(call, call.getSize(input, axis), start);
  } else {
    Value size = toScalar(call, call.getSize(input, axis));
    Value isNegative = call.binary(BinaryKind::lt, cast<Value>(start),
                                   call.literal(int64_t(0)));
    start = addSizes(call, start, multiply(call, size, isNegative));
  }
  return sliceBetween(call, input, axis, start, addSizes(call, start, length));
}

static Value buildNarrow(Call &call) {
  Value input = call.tensor(0);
  return narrow(call, input, call.axis("dim", input), call.size("start"),
                call.size("length"));
}

static Value select(Call &call, Value input, int64_t axis, OpFoldResult index) {
  return call.squeeze(
      narrow(call, input, axis, index, getConstantSize(call, 1)), axis);
}

static Value buildSelect(Call &call) {
  Value input = call.tensor(0);
  return select(call, input, call.axis("dim", input), call.size("index"));
}

static Results buildUnbind(Call &call) {
  Value input = call.tensor(0);
  Results results;
  for (int64_t index : llvm::seq(call.getNumResults()))
    results.push_back(select(call, input, call.axis("dim", input, 0),
                             getConstantSize(call, index)));
  return results;
}

static Results splitInto(Call &call, Value input, int64_t axis,
                         ArrayRef<OpFoldResult> lengths) {
  Results results;
  OpFoldResult start = getConstantSize(call, 0);
  for (OpFoldResult length : lengths) {
    OpFoldResult end = addSizes(call, start, length);
    results.push_back(sliceBetween(call, input, axis, start, end));
    start = end;
  }
  return results;
}

static Results buildSplit(Call &call) {
  Value input = call.tensor(0);
  Sizes lengths = call.sizes(1);
  if (lengths.size() == 1)
    lengths.resize(call.getNumResults(), lengths.front());
  return splitInto(call, input, call.axis("dim", input, 0), lengths);
}

static Results buildChunk(Call &call) {
  Value input = call.tensor(0);
  int64_t axis = call.axis("dim", input, 0);
  int64_t chunks = std::max<int64_t>(call.integer("chunks"), 1);
  OpFoldResult length = addSizes(call, call.getSize(input, axis),
                                 getConstantSize(call, chunks - 1));
  length = divideSize(call, length, chunks);
  return splitInto(call, input, axis, Sizes(call.getNumResults(), length));
}

static Results splitAt(Call &call, Value input, int64_t axis) {
  if (call.has("sections")) {
    int64_t size = call.getStaticSize(input, axis),
            count = call.getNumResults();
    Sizes lengths;
    for (int64_t index : llvm::seq(count))
      lengths.push_back(
          getConstantSize(call, size / count + (index < size % count)));
    return splitInto(call, input, axis, lengths);
  }
  Results results;
  Sizes ends = call.sizes(1);
  ends.push_back(getConstantSize(call, INT64_MAX));
  OpFoldResult start = getConstantSize(call, 0);
  for (OpFoldResult end : ends)
    results.push_back(
        sliceBetween(call, input, axis, std::exchange(start, end), end));
  return results;
}

static BuildFunction splitAlong(int64_t axis) {
  return [axis](Call &call) {
    Value input = call.tensor(0);
    return splitAt(call, input,
                   getRank(input) == 1 ? 0 : call.axis("dim", input, axis));
  };
}

static Value buildUnfold(Call &call) {
  Value input = call.tensor(0);
  int64_t axis = call.axis("dimension", input);
  int64_t size = call.integer("size"), step = call.integer("step");
  int64_t count =
      (call.getStaticSize(input, axis) - size) / std::max<int64_t>(step, 1) + 1;
  // Windows that just touch need no indices.
  Value windows =
      size == step ? replaceAxes(call, call.slice(input, axis, 0, count * size),
                                 axis, 1, call.getSizes({count, size}))
                   : take(call, input,
                          makeIndices(call, {count, size}, {step, 1}), axis);
  return moveAxis(call, windows, axis + 1, getRank(input));
}

static Value buildDiagonal(Call &call) {
  Value input = call.tensor(0);
  return takeDiagonal(call, input, call.axis("dim1", input, 0),
                      call.axis("dim2", input, 1), call.integer("offset", 0));
}

/// Follows strides only within the operand's own elements.
/// The elements that `to` addresses in the memory of the operand.
static Value readStrided(Call &call, const pt2::TensorMeta &to) {
  Value input = call.tensor(0);
  const pt2::TensorMeta &from = call.getMeta(0);
  auto movesAlike = [&](size_t axis) {
    return from.exampleShape[axis] == 1 ||
           from.strides[axis] == to.strides[axis];
  };
  if (from.shape == to.shape && from.exampleShape == to.exampleShape &&
      from.offset == to.offset &&
      llvm::all_of(llvm::seq(from.shape.size()), movesAlike))
    return input;

  Shape order = getAxesFrom(0, input);
  if (!call.require(getShape(input) == ArrayRef(from.exampleShape) &&
                        to.shape == to.exampleShape,
                    "it has dynamic sizes"))
    return {};
  llvm::stable_sort(order, [&](int64_t lhs, int64_t rhs) {
    return from.strides[lhs] > from.strides[rhs];
  });
  int64_t count = 1;
  for (int64_t axis : llvm::reverse(order)) {
    call.require(from.shape[axis] == 1 || from.strides[axis] == count,
                 "its operand is not dense in memory");
    count *= from.shape[axis];
  }
  double first = double(to.offset) - from.offset, last = first;
  for (auto [size, stride] : llvm::zip_equal(to.shape, to.strides))
    last += stride < 0 ? INFINITY : double(size - 1) * stride;
  if (!call.require(first >= 0 && last < count, "it reads outside its operand"))
    return {};
  Value flat = flatten(call, permuteTo(call, input, order));
  return take(call, flat, makeIndices(call, to.shape, to.strides, first), 0);
}

static Value buildAsStrided(Call &call) {
  // A view's record has the strides of the example, also where they are
  // dynamic.
  call.ignore({"size", "stride", "storage_offset"});
  return readStrided(call, call.getResultMeta());
}

/// The record of a copy tells nothing of where its elements came from.
static Value buildAsStridedCopy(Call &call) {
  call.ignore({"size"});
  pt2::TensorMeta to =
      call.has("src") ? call.getMeta("src") : call.getResultMeta();
  Shape strides = call.integers("stride");
  to.strides.assign(strides.begin(), strides.end());
  to.offset = call.integer("storage_offset", call.getMeta(0).offset);
  if (!call.require(strides.size() == to.shape.size(),
                    "it lacks a stride for each axis"))
    return {};
  return readStrided(call, to);
}

/// A copy of the operand, with `src` written through one of its views.
static BuildFunction writeThroughView(Value (*buildView)(Call &)) {
  return [buildView](Call &call) -> Value {
    Binding whole(call.tensor(0));
    Value values = call.cast(call.tensor("src"), call.getResultElementType());
    Value view = buildView(call);
    if (call.isRefused() || failed(whole.makeView(view).write(call, values)))
      return call.refuse("armedge cannot write through its view");
    return whole.getMemory();
  };
}

void addViewOperators(OperatorTable &table) {
  table.addView("view reshape _unsafe_view", buildReshape);
  table.addView("view_as reshape_as", [](Call &call) {
    return reshapeOperand(call, call.getSizes(call.tensor(1)));
  });
  table.addView("flatten ravel", buildFlatten);
  table.addView("unflatten", buildUnflatten);
  table.addView("squeeze", buildSqueeze);
  table.addView("unsqueeze", buildUnsqueeze);

  table.addView("expand broadcast_to", buildExpand);
  table.addView("expand_as", [](Call &call) {
    return call.expand(call.tensor(0),
                       call.asResultSizes(call.getSizes(call.tensor(1))));
  });
  table.addView("broadcast_tensors", buildBroadcastTensors);

  table.addView("permute", buildPermute);
  table.addView("transpose swapaxes swapdims", buildTranspose);
  table.addView("t numpy_T matrix_H", buildReverseAxes);
  table.addView("mT mH adjoint", buildMatrixTranspose);
  table.addView("movedim moveaxis", buildMovedim);

  table.addView("slice", buildSlice);
  table.addView("narrow", buildNarrow);
  table.addView("select", buildSelect);
  table.addView("unbind", buildUnbind);
  table.addView("split split_with_sizes unsafe_split unsafe_split_with_sizes",
                buildSplit);
  table.addView("chunk unsafe_chunk", buildChunk);
  table.addView("tensor_split vsplit", splitAlong(0));
  table.addView("hsplit", splitAlong(1));
  table.addView("dsplit", splitAlong(2));

  table.addView("unfold", buildUnfold);
  table.addView("diagonal", buildDiagonal);
  table.addView("as_strided", buildAsStrided);
  table.add("as_strided_copy", buildAsStridedCopy);

  table.add("slice_scatter", writeThroughView(buildSlice));
  table.add("select_scatter", writeThroughView(buildSelect));
  table.add("diagonal_scatter", writeThroughView(buildDiagonal));
  table.add("as_strided_scatter", writeThroughView(buildAsStridedCopy));
}

} // namespace mlir::armedge
