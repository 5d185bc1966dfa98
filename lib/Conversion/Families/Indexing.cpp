#include "Families/Families.h"
#include "Recipes/Integer.h"
#include "Recipes/Logic.h"
#include "Recipes/OneHot.h"
#include "Recipes/StaticGather.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Kernels/Movement.h"

namespace mlir::armedge {

/// The most elements that indexing by a condition may build.
static constexpr int64_t kMaxOneHotElements = int64_t(1) << 22;
/// Each index that is written at run time takes a pass over the whole tensor.
static constexpr int64_t kMaxRunTimeWrites = 128;

namespace {
/// An op on positions that are known: it picks slices from its data operands,
/// joined along `axis`.
struct StaticGather {
  SmallVector<Value, 2> sources;
  int64_t axis;
  Shape positions;
  /// Whether the positions count the elements of the flattened source instead.
  bool isFlat = false;

  int64_t getSize() const {
    if (isFlat)
      return countElements(getShape(sources[0]));
    return getShape(sources[0])[axis] + getNumWritten();
  }

  /// The slices of the second source, whatever shape it has around them.
  int64_t getNumWritten() const {
    AxisView view(getShape(sources[0]), axis);
    return sources.size() == 1 ? 0
                               : countElements(getShape(sources[1])) /
                                     (view.outer * view.inner);
  }
};
} // namespace

template <typename OpT>
static int64_t getAxisSize(OpT op) {
  return getShape(op.getInput())[op.getAxis()];
}

/// Negative indices are resolved. Those out of range stay so.
template <typename OpT>
static Shape getStoredPositions(OpT op) {
  Shape positions(getStoredTensor(op.getIndices())
                      .cast(DType::I64)
                      .template values<int64_t>());
  for (int64_t &position : positions)
    position += position < 0 ? getAxisSize(op) : 0;
  return positions;
}

static StaticGather overwrite(Value input, Value values, int64_t axis,
                              ArrayRef<int64_t> written) {
  int64_t size = getShape(input)[axis];
  Shape positions(llvm::to_vector(llvm::seq(size)));
  for (auto [index, position] : llvm::enumerate(written))
    positions[position] = size + index;
  return {{input, values}, axis, positions};
}

static StaticGather getStaticGather(FlipOp op) {
  return {{op.getInput()},
          op.getAxis(),
          Shape(llvm::reverse(llvm::seq(getAxisSize(op))))};
}

static StaticGather getStaticGather(UpdateSliceOp op) {
  auto [first, count, step] = op.getRange();
  Shape written;
  for (int64_t index = 0; index < count; ++index)
    written.push_back(first + index * step);
  return overwrite(op.getInput(), op.getValues(), op.getAxis(), written);
}

static StaticGather getStaticGather(PutOp op) {
  return overwrite(op.getInput(), op.getValues(), op.getAxis(),
                   getStoredPositions(op));
}

static StaticGather getStaticGather(TakeOp op) {
  return {{op.getInput()}, op.getAxis(), getStoredPositions(op)};
}

/// For each index of a gather, the element of the flattened input that an index
/// of 0 would pick.
static HostTensor getGatherOffsets(GatherOp op) {
  ArrayRef<int64_t> shape = getShape(op.getInput());
  Shape strides = getContiguousStrides(shape);
  strides[op.getAxis()] = 0;
  int64_t size = countElements(shape);
  return HostTensor::copyOf<int64_t>(size, llvm::to_vector(llvm::seq(size)))
      .strided(getShape(op), strides);
}

static StaticGather getStaticGather(GatherOp op) {
  AxisView input(getShape(op.getInput()), op.getAxis());
  AxisView result(getShape(op), op.getAxis());
  Shape positions = getStoredPositions(op), line;
  for (int64_t index = 0; index < result.size; ++index)
    line.push_back(positions[index * result.inner]);
  bool picksSlices = input.outer == result.outer && input.inner == result.inner;
  HostTensor offsets = getGatherOffsets(op);
  for (auto [index, position, offset] :
       llvm::enumerate(positions, offsets.values<int64_t>())) {
    picksSlices &= position == line[index / result.inner % result.size];
    position = offset + position * input.inner;
  }
  if (picksSlices)
    return {{op.getInput()}, op.getAxis(), line};
  return {{op.getInput()}, 0, positions, /*isFlat=*/true};
}

template <typename OpT>
static MaybeRefusal checkStaticGather(OpT op, const Target &target) {
  StaticGather gather = getStaticGather(op);
  if (canGatherStatically(gather.getSize(), gather.positions,
                          Encoding::of(op.getType(), target), target))
    return kLegal;
  return Refusal{llvm::formatv("it picks {0} scattered positions out of {1}",
                               gather.positions.size(), gather.getSize()),
                 "pick fewer, or from a shorter axis"};
}

template <typename OpT>
static void lowerStaticGather(OpT op, Lowering &lowering) {
  StaticGather gather = getStaticGather(op);
  auto hasInputRank = [&](Value value) {
    return getRank(value) == getRank(op.getInput());
  };
  bool keepsOrder = !gather.isFlat && hasInputRank(op) &&
                    llvm::all_of(gather.sources, hasInputRank);
  auto getOrder = [&](Value value) {
    return keepsOrder ? lowering.getCommonOrder(gather.sources,
                                                getShape(op.getInput()))
                      : getIdentityOrder(getRank(value));
  };
  Shape order = getOrder(op.getInput()), resultOrder = getOrder(op);
  int64_t axis = findAxis(order, gather.axis);
  Shape shape = permuteShape(getShape(op.getInput()), order);
  if (gather.isFlat)
    shape = {gather.getSize()};

  SmallVector<EncodedValue, 2> sources{
      lowering.get(op.getInput(), order, shape)};
  if (gather.sources.size() > 1) {
    Value values = gather.sources[1];
    shape[axis] = gather.getNumWritten();
    sources.push_back(
        lowering.get(values, keepsOrder ? order : getOrder(values), shape));
  }
  lowering.set(op, gatherStatically(lowering, sources, axis, gather.positions),
               resultOrder);
}

template <typename OpT>
static MaybeRefusal checkStoredIndices(OpT op) {
  for (int64_t position : getStoredPositions(op))
    if (position < 0 || position >= getAxisSize(op))
      return Refusal{llvm::formatv("an index lies outside its axis of size {0}",
                                   getAxisSize(op)),
                     "correct the index"};
  return kLegal;
}

/// The NPU cannot raise an error, so an index out of range picks the nearest
/// end, rather than whatever lies next to the tensor.
template <typename OpT>
static TosaExpr getPositions(OpT op, Lowering &lowering,
                             ArrayRef<int64_t> shape) {
  Value indices = op.getIndices();
  TosaExpr given(
      lowering,
      lowering.get(indices, getIdentityOrder(getRank(indices)), shape).value);
  return resolveIndices(given, getAxisSize(op));
}

template <typename OpT>
static EncodedValue getInputAroundAxis(OpT op, Lowering &lowering) {
  Value input = op.getInput();
  return lowering.get(input, getIdentityOrder(getRank(input)),
                      getShapeAround(getShape(input), op.getAxis()));
}

template <typename OpT>
static MaybeRefusal checkOneHot(OpT op, const Target &target) {
  int64_t results = countElements(getShape(op)), size = getAxisSize(op);
  if (size > target.limits.maxAxis)
    return Refusal{llvm::formatv("{0} cannot gather from this tensor, and its "
                                 "{1} positions are above the limit of {2}",
                                 target.name, size, target.limits.maxAxis),
                   "index a smaller tensor"};
  if (results * size <= kMaxOneHotElements)
    return kLegal;
  return Refusal{
      llvm::formatv("{0} cannot gather from this tensor, and its {1} positions "
                    "times {2} results are above the limit of {3}",
                    target.name, size, results, kMaxOneHotElements),
      "index a smaller tensor, or take less from it"};
}

static bool canGather(Operation *op, int64_t size, const Target &target) {
  return canGatherAtRunTime(
      size, Encoding::of(op->getResult(0).getType(), target), target);
}

static bool isTableLookUp(TakeOp op, const Target &target) {
  int64_t columns = countElements(getShape(op.getInput())) / getAxisSize(op);
  return isStored(op.getInput()) && target.isQuantized() &&
         columns * getByteWidth(getStorageDType(op.getType())) <=
             target.limits.maxAxis;
}

static MaybeRefusal checkTake(TakeOp op, const Target &target) {
  if (isStored(op.getIndices())) {
    MaybeRefusal refusal = checkStoredIndices(op);
    return refusal ? refusal : checkStaticGather(op, target);
  }
  if (canGather(op, getAxisSize(op), target) || isTableLookUp(op, target))
    return kLegal;
  return checkOneHot(op, target);
}

static void lowerTake(TakeOp op, Lowering &lowering) {
  if (isStored(op.getIndices()))
    return lowerStaticGather(op, lowering);
  int64_t count = countElements(getShape(op.getIndices()));
  TosaExpr positions = getPositions(op, lowering, {1, 1, count});
  Value result;
  if (canGather(op, getAxisSize(op), lowering.target)) {
    result = gatherAtRunTime(lowering, getInputAroundAxis(op, lowering).value,
                             1, positions);
  } else if (isTableLookUp(op, lowering.target)) {
    auto [outer, size, inner] = AxisView(getShape(op.getInput()), op.getAxis());
    HostTensor table = getStoredTensor(op.getInput())
                           .reshaped({outer, size, inner})
                           .permuted({1, 0, 2})
                           .reshaped({size, outer * inner});
    result = lowering.transpose(
        lowering.reshape(lookUpRows(table, positions), {count, outer, inner}),
        {1, 0, 2});
  } else {
    result = gatherByOneHot(
        getInputAroundAxis(op, lowering),
        positions.with(lowering.reshape(positions, {1, count, 1})));
  }
  lowering.set(op, result, getIdentityOrder(getRank(op)));
}

static bool picksFromStoredIndices(GatherOp op, const Target &target) {
  return isStored(op.getIndices()) && !checkStaticGather(op, target);
}

static MaybeRefusal checkGather(GatherOp op, const Target &target) {
  if (isStored(op.getIndices()))
    if (MaybeRefusal refusal = checkStoredIndices(op))
      return refusal;
  if (picksFromStoredIndices(op, target) ||
      canGather(op, countElements(getShape(op.getInput())), target))
    return kLegal;
  return checkOneHot(op, target);
}

static void lowerGather(GatherOp op, Lowering &lowering) {
  if (picksFromStoredIndices(op, lowering.target))
    return lowerStaticGather(op, lowering);
  Shape order = getIdentityOrder(getRank(op)), used(getShape(op));
  Shape around = getShapeAround(used, op.getAxis());
  TosaExpr positions = getPositions(op, lowering, around);
  EncodedValue input = lowering.get(op.getInput(), order);
  int64_t size = countElements(input.getShape());
  if (canGather(op, size, lowering.target)) {
    TosaExpr offsets = positions.with(lowering.constant(
        getGatherOffsets(op).reshaped(around), lowering.getIntegerType(32)));
    TosaExpr flat =
        positions * AxisView(input.getShape(), op.getAxis()).inner + offsets;
    return lowering.set(
        op,
        gatherAtRunTime(lowering, lowering.reshape(input.value, size), 0, flat),
        order);
  }
  used[op.getAxis()] = getAxisSize(op);
  input.value =
      lowering.reshape(lowering.slice(input.value, Shape(used.size(), 0), used),
                       getShapeAround(used, op.getAxis()));
  lowering.set(op, gatherByOneHot(input, positions), order);
}

static MaybeRefusal checkPut(PutOp op, const Target &target) {
  if (isStored(op.getIndices())) {
    MaybeRefusal refusal = checkStoredIndices(op);
    return refusal ? refusal : checkStaticGather(op, target);
  }
  if (countElements(getShape(op.getIndices())) > kMaxRunTimeWrites)
    return Refusal{llvm::formatv("it writes at more than {0} positions that "
                                 "are only known at run time",
                                 kMaxRunTimeWrites),
                   "write fewer at once, or through a slice"};
  return kLegal;
}

/// One index after the other, so that the last of equal ones wins.
static void lowerPut(PutOp op, Lowering &lowering) {
  if (isStored(op.getIndices()))
    return lowerStaticGather(op, lowering);
  int64_t count = countElements(getShape(op.getIndices()));
  EncodedValue conditions = encodeOneHot(
      getPositions(op, lowering, {count, 1, 1}), 1, getAxisSize(op));
  EncodedValue result = getInputAroundAxis(op, lowering);
  EncodedValue values =
      lowering.get(op.getValues(), getIdentityOrder(getRank(op.getValues())),
                   {result.getShape()[0], count, result.getShape()[2]});
  for (int64_t index = 0; index < count; ++index) {
    EncodedValue condition = lowering.slice(conditions, 0, {index, 1, 1});
    result = select(lowering, condition,
                    lowering.slice(values, 1, {index, 1, 1}), result);
  }
  lowering.set(op, result.value, getIdentityOrder(getRank(op)));
}

void attachIndexingLowerings(MLIRContext &context) {
  attachLowering<FlipOp, lowerStaticGather<FlipOp>, checkStaticGather<FlipOp>>(
      context);
  attachLowering<GatherOp, lowerGather, checkGather>(context);
  attachLowering<PutOp, lowerPut, checkPut>(context);
  attachLowering<TakeOp, lowerTake, checkTake>(context);
  attachLowering<UpdateSliceOp, lowerStaticGather<UpdateSliceOp>,
                 checkStaticGather<UpdateSliceOp>>(context);
}

} // namespace mlir::armedge
