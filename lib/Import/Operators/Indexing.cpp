#include "Core/Recipes.h"
#include "Core/StoredExpression.h"
#include "Layers/MaskedSelection.h"
#include "Layers/PoolIndices.h"
#include "Layers/ScatterReduction.h"
#include "Operators/Operators.h"
#include "armedge/Dialect/Layer.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::armedge {

static bool isCondition(Value index) {
  return getElementTypeOrSelf(index).getIntOrFloatBitWidth() <= 8;
}

static Value put(Call &call, Value input, Value indices, Value values,
                 int64_t axis) {
  Type element = getElementTypeOrSelf(input);
  Sizes sizes = call.getSizes(take(call, input, indices, axis));
  if (int64_t extra = getRank(values) - int64_t(sizes.size()); extra > 0)
    values = replaceAxes(call, values, 0, extra, {});
  values = broadcastTo(call, call.cast(values, element), sizes);
  return call.create<PutOp>(element, input, indices, values, axis);
}

/// As `put`, but adds. Equal indices each count, so a product sums them.
static Value accumulate(Call &call, Value input, Value indices, Value values,
                        int64_t axis) {
  Type real = call.builder.getF32Type();
  if (!call.require(isFloatTensor(input.getType()), "it accumulates integers"))
    return input;
  Sizes sizes = call.getSizes(take(call, input, indices, axis));
  OpFoldResult size = call.getSize(input, axis);
  values = replaceAxes(call, broadcastTo(call, call.cast(values, real), sizes),
                       axis, getRank(indices),
                       multiplySizes(call, call.getSizes(indices)));
  Value places = call.binary(BinaryKind::remainder, flatten(call, indices),
                             toScalar(call, size));
  Value routes = call.cast(encodeOneHot(call, places, size), real);
  int64_t last = getRank(input) - 1;
  Value sums = call.linear(moveAxis(call, values, axis, last),
                           call.transpose(routes, 0, 1));
  return add(call, input, moveAxis(call, sums, last, axis));
}

/// One tensor of indices for each axis of a stored condition.
static SmallVector<Value> findTrue(Call &call, Value condition) {
  HostTensor truth = call.freezeIfFixed(condition)
                         ? StoredExpression::evaluate(condition)
                         : HostTensor();
  if (!call.require(truth && getRank(condition) > 0,
                    "its mask makes a size depend on the data; use torch.where "
                    "or masked_fill"))
    return {};
  Shape strides = getContiguousStrides(truth.getShape());
  SmallVector<Value> indices;
  for (auto [size, stride] : llvm::zip_equal(truth.getShape(), strides)) {
    SmallVector<int64_t> places;
    for (int64_t index : llvm::seq(truth.getNumElements()))
      if (truth.getElement(index) != 0)
        places.push_back(index / stride % size);
    indices.push_back(call.constant(
        HostTensor::copyOf<int64_t>(int64_t(places.size()), places),
        Layer::of(call.location).node + ".indices"));
  }
  return indices;
}

namespace {
/// Advanced indexing, reduced to one tensor of indices along one axis.
struct FlatIndex {
  /// The operand, permuted by `order` and with the indexed axes merged.
  Value input;
  Value indices;
  int64_t axis;
  Shape order;
  /// The sizes of the axes before they were merged.
  Sizes sizes;
};
} // namespace

static std::optional<FlatIndex> flattenIndices(Call &call, Value input) {
  SmallVector<Value> indices;
  Shape indexed, rest = getAxesFrom(0, input);
  int64_t next = 0;
  for (Value index : call.optionalTensors("indices")) {
    next += !index;
    if (!index)
      continue;
    for (Value part : isCondition(index) ? findTrue(call, index)
                                         : SmallVector<Value>{index}) {
      indices.push_back(part);
      llvm::erase(rest, next);
      indexed.push_back(next++);
    }
  }
  if (!call.require(!indices.empty(), "it has no index") ||
      !call.requireRank(input, indexed.back() + 1))
    return std::nullopt;

  // As in NumPy, indexed axes that are not neighbours move to the front.
  bool areNeighbours = indexed.back() - indexed.front() + 1 == indexed.size();
  FlatIndex flat{.axis = areNeighbours ? indexed.front() : 0, .order = rest};
  flat.order.insert(flat.order.begin() + flat.axis, indexed.begin(),
                    indexed.end());
  input = permuteTo(call, input, flat.order);
  flat.sizes = call.getSizes(input);
  if (call.isRefused())
    return std::nullopt;
  auto merged = ArrayRef(flat.sizes).slice(flat.axis, indices.size());
  flat.input = replaceAxes(call, input, flat.axis, merged.size(),
                           multiplySizes(call, merged));

  // The first index may stay negative: so is the sum then, by the right amount.
  flat.indices = indices.front();
  Type wide = call.builder.getI64Type();
  for (auto [index, size] :
       llvm::drop_begin(llvm::zip_equal(indices, merged))) {
    Value length = toScalar(call, size);
    Value outer = multiply(call, call.cast(flat.indices, wide), length);
    flat.indices =
        add(call, outer,
            call.binary(BinaryKind::remainder, call.cast(index, wide), length));
  }
  return flat;
}

/// The mask in `x[..., mask]` or `x[torch.where(mask)]`, and its first axis.
/// Null for other indices.
static std::pair<Value, int64_t> findSoleCondition(Call &call) {
  SmallVector<Value> indices = call.optionalTensors("indices");
  auto isPresent = [](Value index) { return bool(index); };
  Value *condition = llvm::find_if(indices, isPresent);
  int64_t axis = condition - indices.begin();
  // Unlike a mask, its places may index a tensor of another shape.
  if (Value mask = findMaskOfPlaces(ArrayRef(indices).drop_front(axis));
      mask && hasStaticShape(mask) && axis < getRank(call.tensor(0)) &&
      getShape(call.tensor(0)).drop_front(axis).take_front(getRank(mask)) ==
          getShape(mask))
    return {mask, axis};
  if (llvm::count_if(indices, isPresent) != 1 || !isCondition(*condition))
    return {};
  return {*condition, axis};
}

static Value buildIndex(Call &call) {
  Value input = call.tensor(0);
  if (auto [mask, axis] = findSoleCondition(call);
      mask && !call.freezeIfFixed(mask))
    return selectByMask(call, input, mask, axis, "aten.index.Tensor");
  std::optional<FlatIndex> flat = flattenIndices(call, input);
  return flat ? take(call, flat->input, flat->indices, flat->axis) : Value();
}

static Value buildMaskedSelect(Call &call) {
  Value input = call.tensor(0), mask = call.tensor("mask");
  Sizes sizes = getBroadcastSizes(call, {input, mask});
  input = broadcastTo(call, input, sizes);
  mask = broadcastTo(call, mask, sizes);
  if (!call.freezeIfFixed(mask))
    return selectByMask(call, input, mask, 0, "aten.masked_select.default");
  SmallVector<Value> places = findTrue(call, flatten(call, mask));
  return places.empty() ? Value()
                        : take(call, flatten(call, input), places.front(), 0);
}

/// `x[..., condition] = values` is a choice, if `values` are the same for every
/// hit, or follow from what the condition selects.
static Value tryPutByCondition(Call &call, Value input, Value values) {
  auto [condition, axis] = findSoleCondition(call);
  int64_t trailing =
      condition ? getRank(input) - axis - getRank(condition) : -1;
  if (trailing < 0)
    return {};
  if (getRank(values) > trailing &&
      llvm::any_of(getShape(values).drop_back(trailing),
                   [](int64_t size) { return size != 1; }))
    values = computeAtAllPlaces(call, values, condition, trailing);
  if (!values)
    return {};
  Value hits =
      replaceAxes(call, call.cast(condition, call.builder.getI1Type()),
                  getRank(condition), 0, call.getSizes(Shape(trailing, 1)));
  values = call.cast(values, getElementTypeOrSelf(input));
  return call.where(
      hits, call.flag("accumulate") ? add(call, input, values) : values, input);
}

static Value buildMaskedScatter(Call &call) {
  Value input = call.tensor(0), mask = call.tensor("mask");
  Value source = call.tensor("source");
  Sizes sizes = getBroadcastSizes(call, {input, mask});
  mask = broadcastTo(call, mask, sizes);
  if (getRank(source) == 1 && !hasStaticShape(source))
    if (Value values = computeAtAllPlaces(call, source, mask, 0))
      return call.where(mask, values, input);
  if (llvm::is_contained(getShape(source), 0))
    return broadcastTo(call, input, sizes);
  Type count = call.builder.getI32Type();
  Value hits =
      call.create<CumsumOp>(count, call.cast(flatten(call, mask), count), 0);
  Value places = call.clamp(subtract(call, hits, call.literal(int64_t(1))), 0,
                            std::nullopt);
  Value values = take(call, flatten(call, source), places, 0);
  return call.where(mask, reshapeTo(call, values, sizes), input);
}

/// Core ATen spells `max_unpool` as a write to flattened zeros.
static Value tryPutAsUnpool(Call &call, Value input, Value values) {
  SmallVector<Value> indices = call.optionalTensors("indices");
  auto reshape = input.getDefiningOp<ReshapeOp>();
  auto zeros = reshape ? reshape.getInput().getDefiningOp<FullOp>() : nullptr;
  if (!zeros || zeros.getValue() != 0 || getRank(input) != 1 ||
      indices.size() != 1 || !indices.front() || call.flag("accumulate"))
    return {};
  return tryFlatMaxUnpool(call, values, indices.front(), getShape(input)[0]);
}

static Value buildIndexPut(Call &call) {
  call.ignore({"unsafe"});
  Value input = call.tensor(0), values = call.tensor("values");
  if (Value chosen = tryPutByCondition(call, input, values))
    return chosen;
  if (Value unpooled = tryPutAsUnpool(call, input, values))
    return unpooled;
  std::optional<FlatIndex> flat = flattenIndices(call, input);
  if (!flat)
    return {};
  Value result = (call.flag("accumulate") ? accumulate : put)(
      call, flat->input, flat->indices, values, flat->axis);
  return permuteTo(call, reshapeTo(call, result, flat->sizes),
                   invertPermutationVector(flat->order));
}

static Value buildIndexSelect(Call &call) {
  Value input = call.tensor(0);
  return take(call, input, flatten(call, call.tensor("index")),
              call.axis("dim", input));
}

static Value buildIndexCopy(Call &call) {
  Value input = call.tensor(0);
  return put(call, input, flatten(call, call.tensor("index")), call.tensor(3),
             call.axis("dim", input));
}

static Value buildIndexAdd(Call &call) {
  Value input = call.tensor(0);
  return accumulate(call, input, flatten(call, call.tensor("index")),
                    scale(call, call.tensor("source"), call.real("alpha", 1)),
                    call.axis("dim", input));
}

static Value buildPut(Call &call) {
  Value input = call.tensor(0), flat = flatten(call, input);
  Value indices = flatten(call, call.tensor("index"));
  flat = (call.flag("accumulate") ? accumulate : put)(
      call, flat, indices, flatten(call, call.tensor("source")), 0);
  return reshapeTo(call, flat, call.getSizes(input));
}

static Value gather(Call &call, Value input, Value indices, int64_t axis) {
  return call.create<GatherOp>(getElementTypeOrSelf(input), input, indices,
                               axis);
}

static Value buildGather(Call &call) {
  call.ignore({"sparse_grad"});
  Value input = call.tensor(0);
  return gather(call, input, call.tensor("index"), call.axis("dim", input));
}

static Value buildTakeAlongDim(Call &call) {
  Value input = call.tensor(0), indices = call.tensor(1);
  if (!call.has("dim"))
    return take(call, flatten(call, input), flatten(call, indices), 0);
  int64_t axis = call.axis("dim", input);
  Sizes sizes = getBroadcastSizes(call, {input, indices});
  if (!call.requireRank(input, axis + 1))
    return {};
  auto broadcast = [&](Value tensor) {
    sizes[axis] = call.getSize(tensor, axis);
    return broadcastTo(call, tensor, sizes);
  };
  input = broadcast(input);
  return gather(call, input, broadcast(indices), axis);
}

static Value reduceByIndex(Call &call, decltype(scatterReduce) *reduce) {
  auto kind = llvm::StringSwitch<std::optional<ReduceKind>>(call.text("reduce"))
                  .Cases({"sum", "add"}, ReduceKind::sum)
                  .Cases({"prod", "multiply"}, ReduceKind::prod)
                  .Case("mean", ReduceKind::mean)
                  .Cases({"amax", "max"}, ReduceKind::max)
                  .Cases({"amin", "min"}, ReduceKind::min)
                  .Default(std::nullopt);
  if (!kind)
    return call.refuse("its reduction is unknown");
  auto withAxis = [&](Value tensor) {
    return getRank(tensor) == 0 ? flatten(call, tensor) : tensor;
  };
  Value input = call.tensor(0), indices = withAxis(call.tensor("index"));
  Value values = call.isTensor(3) ? withAxis(call.tensor(3)) : call.tensor(3);
  Value result =
      reduce(call, withAxis(input), indices, values,
             {*kind, call.axis("dim", input), call.flag("include_self", true),
              call.freezeIfFixed(indices)});
  return getRank(input) == 0 ? call.squeeze(result, 0) : result;
}

static BuildFunction scatter(bool adds) {
  return [adds](Call &call) -> Value {
    if (call.has("reduce"))
      return reduceByIndex(call, scatterReduce);
    Value input = call.tensor(0), indices = call.tensor("index"),
          values = call.tensor(3);
    int64_t axis = call.axis("dim", input), rank = getRank(input);
    if (!call.requireRank(input, 1) || !call.requireRank(indices, rank, rank))
      return {};
    Shape shape, outer;
    for (int64_t each : llvm::seq(rank)) {
      outer.push_back(call.getStaticSize(input, each));
      shape.push_back(call.getStaticSize(indices, each));
      if (getRank(values) > 0 &&
          call.getStaticSize(values, each) != shape.back())
        values = call.slice(values, each, 0, shape.back());
    }
    Shape strides = getContiguousStrides(outer);
    Value steps = multiply(call, call.cast(indices, call.builder.getI64Type()),
                           call.literal(std::exchange(strides[axis], 0)));
    Value places = add(call, steps, makeIndices(call, shape, strides));
    return reshapeTo(call,
                     (adds ? accumulate : put)(call, flatten(call, input),
                                               places, values, 0),
                     call.getSizes(outer));
  };
}

static Value buildOneHot(Call &call) {
  if (!call.has("num_classes") ||
      getConstantIntValue(call.size("num_classes")) == -1)
    return call.refuse("its size depends on the data; give num_classes");
  return call.cast(encodeOneHot(call, call.tensor(0), call.size("num_classes")),
                   call.getResultElementType());
}

static BuildFunction triangle(BinaryKind comparison) {
  return [comparison](Call &call) {
    Value input = call.tensor(0);
    OpFoldResult rows = call.getSize(input, -2),
                 columns = call.getSize(input, -1);
    Value kept =
        makeTriangle(call, rows, columns, comparison, call.size("diagonal", 0));
    return call.where(kept, input, call.literal(int64_t(0)));
  };
}

/// Zeros, with the last axis of `input` as a diagonal of two new last axes.
static Value embedDiagonal(Call &call, Value input, int64_t offset) {
  if (!call.requireRank(input, 1))
    return input;
  int64_t rank = getRank(input);
  if (offset != 0) {
    Shape before(rank), after(rank);
    (offset < 0 ? before : after).back() = std::abs(offset);
    input = call.create<PadOp>(getElementTypeOrSelf(input), PadMode::constant,
                               input, before, after, 0.0);
  }
  OpFoldResult side = call.getSize(input, -1);
  Value diagonal = makeTriangle(call, side, side, BinaryKind::eq,
                                getConstantSize(call, offset));
  return call.where(diagonal, call.unsqueeze(input, rank),
                    call.literal(int64_t(0)));
}

static Value buildDiagEmbed(Call &call) {
  Value matrices =
      embedDiagonal(call, call.tensor(0), call.integer("offset", 0));
  int64_t rank = getRank(matrices);
  int64_t rows = call.axis("dim1", matrices, -2);
  int64_t columns = call.axis("dim2", matrices, -1);
  if (!call.require(rows != columns, "its two axes are the same"))
    return {};
  Shape order;
  for (int64_t axis = 0, batch = 0; axis < rank; ++axis)
    order.push_back(axis == rows      ? rank - 2
                    : axis == columns ? rank - 1
                                      : batch++);
  return permuteTo(call, matrices, order);
}

static Value buildDiag(Call &call) {
  Value input = call.tensor(0);
  int64_t offset = call.integer("diagonal", 0);
  if (!call.requireRank(input, 1, 2))
    return {};
  return getRank(input) == 1 ? embedDiagonal(call, input, offset)
                             : takeDiagonal(call, input, 0, 1, offset);
}

static Value buildDiagflat(Call &call) {
  return embedDiagonal(call, flatten(call, call.tensor(0)),
                       call.integer("offset", 0));
}

void addIndexingOperators(OperatorTable &table) {
  table.add("index _unsafe_index", buildIndex);
  table.add("index_put _unsafe_index_put _index_put_impl", buildIndexPut);
  table.add("index_select", buildIndexSelect);
  table.add("index_copy index_fill", buildIndexCopy);
  table.add("index_add", buildIndexAdd);
  table.add("index_reduce",
            [](Call &call) { return reduceByIndex(call, indexReduce); });
  table.add("masked_select", buildMaskedSelect);
  table.add("masked_scatter", buildMaskedScatter);
  addEmbeddingOperators(table);
  table.add("take", [](Call &call) {
    return take(call, flatten(call, call.tensor(0)), call.tensor(1), 0);
  });
  table.add("put", buildPut);
  table.add("gather", buildGather);
  table.add("take_along_dim", buildTakeAlongDim);
  table.add("scatter scatter_reduce", scatter(/*adds=*/false));
  table.add("scatter_add", scatter(/*adds=*/true));
  table.add("one_hot", buildOneHot);
  table.add("tril", triangle(BinaryKind::le));
  table.add("triu", triangle(BinaryKind::ge));
  table.add("diag", buildDiag);
  table.add("diag_embed", buildDiagEmbed);
  table.add("diagflat", buildDiagflat);
}

} // namespace mlir::armedge
