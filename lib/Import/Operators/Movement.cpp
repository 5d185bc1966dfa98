#include "Core/Recipes.h"
#include "Operators/Operators.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::armedge {

static SmallVector<Value> getParts(Call &call) {
  SmallVector<Value> parts = call.tensors(0);
  for (Value &part : parts)
    part = call.cast(part, call.getResultElementType());
  return parts;
}

static int64_t getResultAxis(Call &call) {
  return call.wrapAxis(call.integer("dim", 0),
                       call.getResultMeta().shape.size());
}

static Value buildCat(Call &call) {
  return call.concat(getParts(call), getResultAxis(call));
}

static Value buildStack(Call &call) {
  SmallVector<Value> parts = getParts(call);
  int64_t axis = getResultAxis(call);
  for (Value &part : parts)
    part = call.unsqueeze(part, axis);
  return call.concat(parts, axis);
}

/// As `torch.atleast_1d` and its kin. A third axis comes last.
static Value atLeast(Call &call, Value input, int64_t rank) {
  if (rank < 3)
    return withRank(call, input, rank);
  if (getRank(input) >= 3)
    return input;
  return call.unsqueeze(withRank(call, input, 2), 2);
}

static BuildFunction joinAlong(int64_t axis, int64_t leastRank) {
  return [=](Call &call) {
    SmallVector<Value> parts = getParts(call);
    for (Value &part : parts)
      part = atLeast(call, part, leastRank);
    return call.concat(parts, std::min(axis, getRank(parts.front()) - 1));
  };
}

static Value buildColumnStack(Call &call) {
  SmallVector<Value> parts = getParts(call);
  for (Value &part : parts)
    if (getRank(part) < 2)
      part = call.unsqueeze(flatten(call, part), 1);
  return call.concat(parts, 1);
}

static Value buildBlockDiag(Call &call) {
  SmallVector<Value> blocks = getParts(call);
  int64_t before = 0, after = 0;
  for (Value &block : blocks) {
    block = withRank(call, block, 2);
    after += call.getStaticSize(block, 1);
  }
  for (Value &block : blocks) {
    int64_t width = call.getStaticSize(block, 1);
    after -= width;
    block = extendAxis(call, block, 1, before, after);
    before += width;
  }
  return call.concat(blocks, 0);
}

static Value buildPadSequence(Call &call) {
  SmallVector<Value> sequences = getParts(call);
  int64_t longest = 0, axis = call.flag("batch_first") ? 0 : 1;
  for (Value sequence : sequences)
    longest = std::max(longest, call.getStaticSize(sequence, 0));
  bool padsFront = call.text("padding_side") == "left";
  for (Value &sequence : sequences) {
    int64_t missing = longest - call.getStaticSize(sequence, 0);
    sequence =
        extendAxis(call, sequence, 0, padsFront ? missing : 0,
                   padsFront ? 0 : missing, call.real("padding_value", 0));
    sequence = call.unsqueeze(sequence, axis);
  }
  return call.concat(sequences, axis);
}

static Value buildRepeat(Call &call) {
  Sizes repeats = call.sizes(1);
  Value result = withRank(call, call.tensor(0), repeats.size());
  Shape fixed(getRank(result), 1);
  if (call.isRefused())
    return {};
  for (auto [index, count] : llvm::enumerate(repeats)) {
    int64_t axis = fixed.size() - repeats.size() + index;
    if (std::optional<int64_t> known = getConstantIntValue(count))
      fixed[axis] = *known;
    else
      result = repeatAxis(call, result, axis, count, /*interleaves=*/false);
  }
  return call.create<TileOp>(getElementTypeOrSelf(result), result, fixed);
}

/// Pads by amounts that follow from dynamic sizes, and may turn out negative.
static Value padDynamically(Call &call, Value input, int64_t axis,
                            OpFoldResult before, OpFoldResult after,
                            double value) {
  Value zero = call.literal(int64_t(0));
  auto bound = [&](BinaryKind kind, OpFoldResult amount) {
    return call.binary(kind, toScalar(call, amount), zero);
  };
  auto makeBorder = [&](OpFoldResult amount) {
    Sizes sizes = call.getSizes(input);
    sizes[axis] = bound(BinaryKind::max, amount);
    return call.full(sizes, value, getElementTypeOrSelf(input));
  };
  Value start = subtract(call, zero, bound(BinaryKind::min, before));
  OpFoldResult end =
      addSizes(call, call.getSize(input, axis), bound(BinaryKind::min, after));
  return call.concat({makeBorder(before),
                      sliceBetween(call, input, axis, start, end),
                      makeBorder(after)},
                     axis);
}

/// The amounts are pairs, from the last axis backwards. Negative ones crop.
static Value makePad(Call &call, PadMode mode) {
  Value result = call.tensor(0);
  Sizes amounts = call.sizes(1);
  double value = call.real("value", 0);
  int64_t rank = getRank(result);
  Shape before(rank), after(rank);
  SmallVector<std::array<int64_t, 3>> crops;
  for (int64_t pair : llvm::seq(amounts.size() / 2)) {
    if (!call.requireRank(result, pair + 1))
      return {};
    int64_t axis = rank - 1 - pair;
    std::optional<int64_t> front = getConstantIntValue(amounts[2 * pair]);
    std::optional<int64_t> back = getConstantIntValue(amounts[2 * pair + 1]);
    if (!front || !back) {
      call.require(
          mode == PadMode::constant,
          "its amounts depend on a dynamic size; export the model with "
          "a fixed size");
      result = padDynamically(call, result, axis, amounts[2 * pair],
                              amounts[2 * pair + 1], value);
      continue;
    }
    before[axis] = std::max<int64_t>(*front, 0);
    after[axis] = std::max<int64_t>(*back, 0);
    if (*front < 0 || *back < 0)
      crops.push_back(
          {axis, before[axis] - *front, *back < 0 ? *back : INT64_MAX});
  }
  auto crop = [&] {
    for (auto [axis, start, end] : crops)
      result = call.slice(result, axis, start, end);
  };
  // Only circular padding wraps around what is left after cropping.
  if (mode == PadMode::circular)
    crop();
  result = call.create<PadOp>(getElementTypeOrSelf(result), mode, result,
                              before, after, value);
  if (mode != PadMode::circular)
    crop();
  return result;
}

static Value buildPad(Call &call) {
  std::optional<PadMode> mode = symbolizePadMode(call.text("mode", "constant"));
  return mode ? makePad(call, *mode) : call.refuse("its mode is unknown");
}

static BuildFunction pad(PadMode mode) {
  return [mode](Call &call) { return makePad(call, mode); };
}

static Value buildFlip(Call &call) {
  Value result = call.tensor(0);
  for (int64_t axis : call.integers("dims"))
    if (getRank(result) > 0)
      result = flip(call, result, call.wrapAxis(axis, getRank(result)));
  return result;
}

static Value buildRot90(Call &call) {
  Value result = call.tensor(0);
  Shape axes = call.has("dims") ? call.integers("dims") : Shape{0, 1};
  int64_t turns = llvm::mod(call.integer("k", 1), 4);
  if (!call.require(axes.size() == 2, "it does not name two axes"))
    return {};
  int64_t first = call.wrapAxis(axes[0], getRank(result));
  int64_t second = call.wrapAxis(axes[1], getRank(result));
  if (turns == 0)
    return result;
  if (turns >= 2)
    result = flip(call, result, first);
  if (turns <= 2)
    result = flip(call, result, second);
  return turns == 2 ? result : call.transpose(result, first, second);
}

static Value roll(Call &call, Value input, int64_t axis, OpFoldResult shift) {
  OpFoldResult size = call.getSize(input, axis), cut;
  if (isa<Attribute>(size) && isa<Attribute>(shift)) {
    int64_t length = std::max<int64_t>(*getConstantIntValue(size), 1);
    int64_t position = llvm::mod(-*getConstantIntValue(shift), length);
    if (position == 0)
      return input;
    cut = getConstantSize(call, position);
  } else {
    Value length = toScalar(call, size);
    cut = call.binary(BinaryKind::remainder,
                      subtract(call, length, toScalar(call, shift)), length);
  }
  return call.concat(
      {sliceBetween(call, input, axis, cut, size),
       sliceBetween(call, input, axis, getConstantSize(call, 0), cut)},
      axis);
}

static Value buildRoll(Call &call) {
  Value result = call.tensor(0);
  Sizes shifts = call.sizes("shifts");
  Shape axes = call.integers("dims");
  if (axes.empty() && !shifts.empty())
    return reshapeTo(call, roll(call, flatten(call, result), 0, shifts.front()),
                     call.getSizes(result));
  for (auto [axis, shift] : llvm::zip(axes, shifts))
    result = roll(call, result, call.wrapAxis(axis, getRank(result)), shift);
  return result;
}

/// Splits the last three axes into `split`, reorders those, and joins them into
/// `joined`.
static Value rearrangeImage(Call &call, Value input,
                            ArrayRef<OpFoldResult> split,
                            ArrayRef<int64_t> order,
                            ArrayRef<OpFoldResult> joined) {
  int64_t first = getRank(input) - 3;
  if (call.isRefused())
    return {};
  auto fullOrder = llvm::to_vector(llvm::seq(first));
  for (int64_t axis : order)
    fullOrder.push_back(first + axis);
  Value moved =
      call.permute(replaceAxes(call, input, first, 3, split), fullOrder);
  return replaceAxes(call, moved, first, split.size(), joined);
}

static Value buildPixelShuffle(Call &call) {
  Value input = call.tensor(0);
  int64_t factor = std::max<int64_t>(call.integer(1), 1);
  OpFoldResult block = getConstantSize(call, factor);
  OpFoldResult channels =
      getConstantSize(call, call.getStaticSize(input, -3) / factor / factor);
  OpFoldResult rows = call.getSize(input, -2),
               columns = call.getSize(input, -1);
  return rearrangeImage(call, input, {channels, block, block, rows, columns},
                        {0, 3, 1, 4, 2},
                        {channels, multiplySizes(call, {rows, block}),
                         multiplySizes(call, {columns, block})});
}

static Value buildPixelUnshuffle(Call &call) {
  Value input = call.tensor(0);
  int64_t factor = std::max<int64_t>(call.integer(1), 1);
  OpFoldResult block = getConstantSize(call, factor),
               channels = call.getSize(input, -3);
  OpFoldResult rows = divideSize(call, call.getSize(input, -2), factor);
  OpFoldResult columns = divideSize(call, call.getSize(input, -1), factor);
  return rearrangeImage(
      call, input, {channels, rows, block, columns, block}, {0, 2, 4, 1, 3},
      {multiplySizes(call, {channels, block, block}), rows, columns});
}

static Value buildChannelShuffle(Call &call) {
  Value input = call.tensor(0);
  int64_t groups = std::max<int64_t>(call.integer("groups"), 1);
  int64_t width = call.getStaticSize(input, 1) / groups;
  Value grouped =
      replaceAxes(call, input, 1, 1, call.getSizes({groups, width}));
  return call.reshape(call.transpose(grouped, 1, 2), call.getSizes(input));
}

static Results buildMeshgrid(Call &call) {
  SmallVector<Value> vectors = call.tensors(0);
  auto axes = llvm::to_vector(llvm::seq<int64_t>(vectors.size()));
  if (call.text("indexing") == "xy" && axes.size() > 1)
    std::swap(axes[0], axes[1]);
  for (auto [vector, axis] : llvm::zip_equal(vectors, axes)) {
    Shape shape(axes.size(), 1);
    shape[axis] = -1;
    vector = call.reshape(vector, shape);
  }
  Sizes sizes = getBroadcastSizes(call, vectors);
  Results results;
  for (Value vector : vectors)
    results.push_back(broadcastTo(call, vector, sizes));
  return results;
}

void addMovementOperators(OperatorTable &table) {
  table.add("cat concat concatenate", buildCat);
  table.add("stack", buildStack);
  table.add("hstack", joinAlong(1, /*leastRank=*/1));
  table.add("vstack row_stack", joinAlong(0, /*leastRank=*/2));
  table.add("column_stack", buildColumnStack);
  table.add("block_diag", buildBlockDiag);
  table.add("pad_sequence", buildPadSequence);
  table.add("dstack", joinAlong(2, /*leastRank=*/3));
  for (int64_t rank : {1, 2, 3})
    table.addView(llvm::formatv("atleast_{0}d", rank).str(),
                  [rank](Call &call) {
                    Results results;
                    for (Value input : call.tensors(0))
                      results.push_back(atLeast(call, input, rank));
                    return results;
                  });
  table.add("repeat tile", buildRepeat);
  table.addView("meshgrid", buildMeshgrid);

  table.add("pad constant_pad_nd", buildPad);
  table.add("reflection_pad1d reflection_pad2d reflection_pad3d",
            pad(PadMode::reflect));
  table.add("replication_pad1d replication_pad2d replication_pad3d",
            pad(PadMode::replicate));
  table.add("_pad_circular", pad(PadMode::circular));

  table.add("flip", buildFlip);
  table.add("flipud", [](Call &call) { return flip(call, call.tensor(0), 0); });
  table.add("fliplr", [](Call &call) { return flip(call, call.tensor(0), 1); });
  table.add("rot90", buildRot90);
  table.add("roll", buildRoll);
  table.add("pixel_shuffle", buildPixelShuffle);
  table.add("pixel_unshuffle", buildPixelUnshuffle);
  table.add("channel_shuffle native_channel_shuffle", buildChannelShuffle);
}

} // namespace mlir::armedge
