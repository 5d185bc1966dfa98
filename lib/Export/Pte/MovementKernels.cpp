#include "Pte/Translation.h"
#include "armedge/Dialect/Types.h"

namespace mlir::armedge::pte {

/// The translation gives the result its shape.
template <typename OpT>
static Tensor translateView(Translation &t, OpT op) {
  return t.getCodes(op.getInput());
}

static Tensor translateFull(Translation &t, FullOp op) {
  return t.expand(t.scalar(op.getValue(), getRealDType(op.getType())),
                  getShape(op));
}

static Tensor translateExpand(Translation &t, ExpandOp op) {
  return t.expand(t.getCodes(op.getInput()), getShape(op));
}

static Tensor translatePermute(Translation &t, PermuteOp op) {
  return t.permute(t.getCodes(op.getInput()), op.getOrder());
}

static int64_t getEnd(SliceRange range) {
  return range.first + std::max<int64_t>((range.count - 1) * range.step + 1, 0);
}

static Tensor translateSlice(Translation &t, SliceOp op) {
  SliceRange range = op.getRange();
  return t.call("slice_copy.Tensor_out",
                {t.getCodes(op.getInput()), op.getAxis(), range.first,
                 getEnd(range), range.step},
                getShape(op));
}

static Tensor translateUpdateSlice(Translation &t, UpdateSliceOp op) {
  SliceRange range = op.getRange();
  return t.call("slice_scatter.out",
                {t.getCodes(op.getInput()), t.getCodes(op.getValues()),
                 op.getAxis(), range.first, getEnd(range), range.step},
                getShape(op));
}

static Tensor translateConcat(Translation &t, ConcatOp op) {
  Tensors parts;
  for (Value input : op.getInputs())
    parts.push_back(t.getCodes(input));
  return t.call("cat.out", {parts, op.getAxis()}, getShape(op));
}

static Tensor translateTile(Translation &t, TileOp op) {
  return t.call("repeat.out",
                {t.getCodes(op.getInput()), Shape(op.getRepeats())},
                getShape(op));
}

static Tensor translateFlip(Translation &t, FlipOp op) {
  return t.call("flip.out", {t.getCodes(op.getInput()), Shape{op.getAxis()}},
                getShape(op));
}

/// Unlike `index_select`, `index` takes negative indices.
static OptionalTensors getIndexList(Translation &t, Value indices,
                                    int64_t axis) {
  Tensors list(axis);
  list.push_back(t.getCodes(indices));
  return {list};
}

static Tensor translateTake(Translation &t, TakeOp op) {
  return t.call("index.Tensor_out",
                {t.getCodes(op.getInput()),
                 getIndexList(t, op.getIndices(), op.getAxis())},
                getShape(op));
}

static Tensor translatePut(Translation &t, PutOp op) {
  return t.call("index_put.out",
                {t.getCodes(op.getInput()),
                 getIndexList(t, op.getIndices(), op.getAxis()),
                 t.getCodes(op.getValues()), false},
                getShape(op));
}

static Tensor translateGather(Translation &t, GatherOp op) {
  return t.call("gather.out",
                {t.getCodes(op.getInput()), op.getAxis(),
                 t.getReals(op.getIndices(), DType::I64), false},
                getShape(op));
}

/// One kernel serves all modes but `constant`, on any axes.
static Tensor padFromItself(Translation &t, PadOp op) {
  Tensor x = t.getCodes(op.getInput());
  for (auto [axis, before, after] :
       llvm::enumerate(op.getBefore(), op.getAfter())) {
    if (before == 0 && after == 0)
      continue;
    int64_t size = x.shape[axis];
    SmallVector<int64_t> sources;
    for (int64_t at = -before; at < size + after; ++at) {
      int64_t reflected = size - 1 - std::abs(size - 1 - std::abs(at));
      sources.push_back(op.getMode() == PadMode::reflect ? reflected
                        : op.getMode() == PadMode::replicate
                            ? std::clamp<int64_t>(at, 0, size - 1)
                            : llvm::mod(at, size));
    }
    Shape shape = x.shape;
    shape[axis] = sources.size();
    Tensor indices =
        t.method.addConstant(HostTensor::copyOf<int64_t>(shape[axis], sources));
    x = t.call("index_select.out", {x, int64_t(axis), indices}, shape);
  }
  return x;
}

static Tensor translatePad(Translation &t, PadOp op) {
  if (op.getMode() != PadMode::constant)
    return padFromItself(t, op);
  Shape amounts;
  for (auto [before, after] :
       llvm::reverse(llvm::zip_equal(op.getBefore(), op.getAfter())))
    amounts.append({before, after});
  Tensor x = t.getReals(op.getInput());
  return t.call("constant_pad_nd.out",
                {x, amounts,
                 isFloat(x.dtype) ? Argument(op.getValue())
                                  : Argument(int64_t(op.getValue()))},
                getShape(op));
}

/// There is no kernel that sorts, but `topk` of all elements does. It returns
/// the values and their positions, those of equal values in any order.
static std::pair<Tensor, Tensor> sortUnstably(Translation &t, const Tensor &x,
                                              int64_t axis, bool descending) {
  Tensor values = t.method.allocate(x.dtype, x.shape);
  Tensor indices = t.method.allocate(DType::I64, x.shape);
  t.method.callKernel(
      "aten::topk.values",
      {x, x.shape[axis], axis, descending, true, values, indices},
      {values, indices});
  return {values, indices};
}

/// 1 where an element of `sorted` differs from the one before it, and else 0.
static Tensor findChanges(Translation &t, const Tensor &sorted, int64_t axis) {
  int64_t length = sorted.shape[axis];
  SmallVector<int64_t> positions{0};
  llvm::append_range(positions, llvm::seq(length - 1));
  Tensor before = t.call(
      "index_select.out",
      {sorted, axis,
       t.method.addConstant(HostTensor::copyOf<int64_t>(length, positions))},
      sorted.shape);
  Tensor differs = t.combine(BinaryKind::ne, sorted, before);
  // A sort takes all NaNs as equal.
  if (isFloat(sorted.dtype))
    differs = t.combine(BinaryKind::bitwise_and, differs,
                        t.combine(BinaryKind::bitwise_or,
                                  t.combine(BinaryKind::eq, sorted, sorted),
                                  t.combine(BinaryKind::eq, before, before)));
  return t.convert(differs, DType::I64);
}

static Tensor translateSort(Translation &t, SortOp op) {
  Tensor x = t.getCodes(op.getInput());
  int64_t axis = op.getAxis();
  if (x.getRank() == 0 || x.dtype == DType::Bool)
    return {};
  auto [values, indices] = sortUnstably(t, x, axis, op.getDescending());
  if (!op.getIndices() || x.shape[axis] < 2)
    return op.getIndices() ? indices : values;

  // A second sort, by the run of equal values and then the position, has no
  // ties.
  Tensor runs = t.call(
      "cumsum.out",
      {findChanges(t, values, axis), axis, getScalarType(DType::I64)}, x.shape);
  Tensor starts = t.combine(BinaryKind::mul, runs,
                            t.scalar(double(x.shape[axis]), DType::I64));
  Tensor keys = t.combine(BinaryKind::add, starts, indices);
  return t.combine(BinaryKind::sub,
                   sortUnstably(t, keys, axis, /*descending=*/false).first,
                   starts);
}

static Tensor translateArgmax(Translation &t, ArgmaxOp op) {
  Tensor x = t.getCodes(op.getInput());
  if (x.dtype == DType::Bool)
    x = t.method.view(x, DType::U8, x.shape);
  return t.call(op.getSmallest() ? "argmin.out" : "argmax.out",
                {x, op.getAxis(), true}, getShape(op), DType::I64);
}

void addMovementRules(Translation &translation) {
  translation.addRule(translateArgmax);
  translation.addRule(translateConcat);
  translation.addRule(translateExpand);
  translation.addRule(translateFlip);
  translation.addRule(translateFull);
  translation.addRule(translateGather);
  translation.addRule(translatePad);
  translation.addRule(translatePermute);
  translation.addRule(translatePut);
  translation.addRule(translateSlice);
  translation.addRule(translateSort);
  translation.addRule(translateTake);
  translation.addRule(translateTile);
  translation.addRule(translateUpdateSlice);
  translation.addRule(translateView<AliasOp>);
  translation.addRule(translateView<CloneOp>);
  translation.addRule(translateView<ReshapeOp>);
}

} // namespace mlir::armedge::pte
