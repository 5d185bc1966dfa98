#include "Recipes/StaticGather.h"
#include "Core/Layout.h"
#include "Recipes/Filter.h"
#include "Recipes/Integer.h"

namespace mlir::armedge {

/// Each run is an op of its own, for Vela to schedule and the NPU to start.
static constexpr int64_t kMaxRuns = 2048;
/// This bounds the matrix of zeros and ones.
static constexpr int64_t kMaxWeights = int64_t(1) << 24;

/// Cuts `positions` into runs of equal steps, each within one of the
/// sources, whose `ends` ascend.
static SmallVector<SliceRange> findRuns(ArrayRef<int64_t> positions,
                                        ArrayRef<int64_t> ends) {
  SmallVector<SliceRange> runs;
  while (!positions.empty()) {
    SliceRange run{positions.front(), 1, 1};
    int64_t end = *llvm::upper_bound(ends, run.first);
    int64_t step = positions.size() > 1 ? positions[1] - run.first : 0;
    while (step > 0 && run.count < positions.size() &&
           positions[run.count] == run.first + run.count * step &&
           positions[run.count] < end)
      ++run.count;
    // A step costs more ops than a few single slices do.
    if (step == 1 || run.count > 4)
      run.step = step;
    else
      run.count = 1;
    runs.push_back(run);
    positions = positions.drop_front(run.count);
  }
  return runs;
}

static bool canConvolve(int64_t size, int64_t count, const Encoding &encoding,
                        const Target &target) {
  return target.isQuantized() && encoding.getBits() <= 16 &&
         size * count <= kMaxWeights &&
         std::max(size, count) <= target.limits.maxAxis;
}

static bool canReverse(int64_t size, ArrayRef<int64_t> positions,
                       const Encoding &encoding, const Target &target) {
  return llvm::equal(positions, llvm::reverse(llvm::seq(size))) &&
         (target.limits.hasLogic || encoding.getBits() <= 16);
}

bool canGatherAtRunTime(int64_t size, const Encoding &encoding,
                        const Target &target) {
  return target.limits.hasGather && encoding.getBits() > 1 &&
         size <= target.limits.maxAxis;
}

bool canGatherStatically(int64_t size, ArrayRef<int64_t> positions,
                         const Encoding &encoding, const Target &target) {
  return canGatherAtRunTime(size, encoding, target) ||
         canConvolve(size, positions.size(), encoding, target) ||
         canReverse(size, positions, encoding, target) ||
         findRuns(positions, size).size() <= kMaxRuns;
}

Value gatherAtRunTime(TosaBuilder &tosa, Value input, int64_t axis,
                      Value positions) {
  Shape around = getShapeAround(getShape(input), axis);
  int64_t count = countElements(getShape(positions));
  // The NPU copies one slice at a time, so make the slices long.
  Value slices = tosa.transpose(tosa.reshape(input, around), {1, 0, 2});
  int64_t length = around[0] * around[2];
  Value table = tosa.reshape(slices, {1, around[1], length});
  Value picked = tosa.create<tosa::GatherOp>(
      {1, count, length}, getElementTypeOrSelf(input), table,
      tosa.reshape(positions, {1, count}));
  return tosa.transpose(tosa.reshape(picked, {count, around[0], around[2]}),
                        {1, 0, 2});
}

static Value gatherByConvolution(TosaBuilder &tosa, const EncodedValue &input,
                                 int64_t axis, ArrayRef<int64_t> positions) {
  Shape around = getShapeAround(input.getShape(), axis);
  int64_t size = around[1], count = positions.size();
  auto weights = HostTensor::filled(DType::I8, {count, 1, 1, size}, 0);
  for (auto [index, position] : llvm::enumerate(positions))
    weights.mutableValues<int8_t>()[index * size + position] = 1;
  EncodedValue rows = asRawCodes(input);
  rows.value = tosa.transpose(tosa.reshape(input.value, around), {0, 2, 1});

  Value picked = convolve(tosa, asPixels(tosa, rows), Filter::plain(weights),
                          rows.encoding)
                     .value;
  return tosa.transpose(tosa.reshape(picked, {around[0], around[2], count}),
                        {0, 2, 1});
}

static Value reverse(TosaBuilder &tosa, Value input, int64_t axis) {
  Shape around = getShapeAround(getShape(input), axis);
  Value image = tosa.reshape(input, padToRank(around, 4));
  SmallVector<Value> pieces;
  for (int64_t end = around[1]; end > 0; end -= tosa.target.limits.maxAxis) {
    int64_t length = std::min(end, tosa.target.limits.maxAxis);
    pieces.push_back(tosa.unary<tosa::ReverseOp>(
        tosa.slice(image, 2, {end - length, length, 1}), uint32_t(2)));
  }
  return tosa.concat(pieces, 2);
}

static Value gatherByRuns(TosaBuilder &tosa, ArrayRef<EncodedValue> sources,
                          int64_t axis, ArrayRef<int64_t> ends,
                          ArrayRef<SliceRange> runs) {
  SmallVector<Value> parts;
  for (SliceRange run : runs) {
    size_t source = llvm::upper_bound(ends, run.first) - ends.begin();
    run.first -= source == 0 ? 0 : ends[source - 1];
    parts.push_back(tosa.slice(sources[source].value, axis, run));
  }
  return tosa.concat(parts, axis);
}

Value gatherStatically(TosaBuilder &tosa, ArrayRef<EncodedValue> sources,
                       int64_t axis, ArrayRef<int64_t> positions) {
  const Encoding &encoding = sources.front().encoding;
  const Target &target = tosa.target;
  Shape shape(sources.front().getShape()), ends;
  int64_t size = 0, count = positions.size();
  for (const EncodedValue &source : sources)
    ends.push_back(size += source.getShape()[axis]);
  shape[axis] = count;
  Shape around = getShapeAround(shape, axis);
  SmallVector<SliceRange> runs = findRuns(positions, ends);
  auto join = [&] {
    return tosa.concat(
        llvm::map_to_vector(sources,
                            [](const EncodedValue &c) { return c.value; }),
        axis);
  };

  GatherSize sizes{around[0], size, around[2], count};
  bool convolves = target.isEthosU() &&
                   canConvolve(size, count, encoding, target) &&
                   tosa.costs.estimateGatherByConvolution(sizes) <
                       tosa.costs.estimateGatherByRuns(sizes, runs.size());
  bool reverses = canReverse(size, positions, encoding, target) && size > 1;
  bool gathers = canGatherAtRunTime(size, encoding, target) && runs.size() > 64;

  Value picked;
  if (reverses && (around[2] > 1 || !convolves))
    picked = reverse(tosa, join(), axis);
  else if (gathers && !convolves)
    picked = gatherAtRunTime(tosa, join(), axis,
                             tosa.constant(HostTensor::copyOf(count, positions),
                                           tosa.getIntegerType(32)));
  else if (convolves || (runs.size() > kMaxRuns &&
                         canConvolve(size, count, encoding, target)))
    picked = gatherByConvolution(tosa, {join(), encoding}, axis, positions);
  else
    picked = gatherByRuns(tosa, sources, axis, ends, runs);
  return tosa.reshape(picked, shape);
}

} // namespace mlir::armedge
