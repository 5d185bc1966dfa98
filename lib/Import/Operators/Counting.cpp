// Operators that count elements, into a result of a fixed size.

#include "Core/Recipes.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

/// How many of the bools along `axis` are true.
static Value tallyAlong(Call &call, Value truth, int64_t axis) {
  return call.squeeze(countTrueAlong(call, truth, axis), axis);
}

namespace {
struct Binning {
  /// The bin of each value, which is meaningless outside the edges.
  Value bins;
  Value edges;
  /// Null if the edges are known to enclose all values.
  Value isInside;
};
} // namespace

static Value liesBetween(Call &call, Formula values, Formula::Operand low,
                         Formula::Operand high) {
  Value isAbove = values.compare(BinaryKind::ge, low);
  return call.binary(BinaryKind::bitwise_and, isAbove,
                     values.compare(BinaryKind::le, high));
}

/// Without a `range`, the bins span the values. Should these be all equal, they
/// reach `margin` to either side.
static Binning binEvenly(Call &call, Formula values, int64_t count,
                         ArrayRef<double> range, double margin) {
  Formula steps(call, countTo(call, getConstantSize(call, count + 1)));
  auto spread = [&](Formula::Operand low, Formula::Operand span) -> Binning {
    // Unlike a rounded edge, this division is exact for whole numbers.
    Formula bins = floorDivide((values - low) * double(count), span);
    return {bins.clamp(0, count - 1), steps / double(count) * span + low};
  };
  if (range.size() == 2) {
    double extra = range[0] == range[1] ? margin : 0;
    double low = range[0] - extra, high = range[1] + extra;
    Binning binning = spread(low, high - low);
    binning.isInside = liesBetween(call, values, low, high);
    return binning;
  }
  Formula low = values.reduce(ReduceKind::min, 0);
  Formula span = values.reduce(ReduceKind::max, 0) - low;
  Formula extra = span.with(span.compare(BinaryKind::eq, 0)) * margin;
  low = low - extra;
  return spread(low, span + extra * 2);
}

static Binning binByEdges(Call &call, Formula values, Formula edges) {
  auto cut = [&](int64_t start, int64_t end) {
    return edges.with(call.slice(edges, 0, start, end));
  };
  Formula column(call, call.unsqueeze(values, 1)), first = cut(0, 1);
  // The first edge spares a single bin an empty sum.
  Value passed =
      tallyAlong(call, column.compare(BinaryKind::ge, cut(0, -1)), 1);
  return {subtract(call, passed, call.literal(int64_t(1))), edges,
          liesBetween(call, values, first, cut(-1, INT64_MAX))};
}

static Formula fillBins(Call &call, const Binning &binning) {
  OpFoldResult count =
      addSizes(call, call.getSize(binning.edges, 0), getConstantSize(call, -1));
  Value bins = binning.bins;
  if (binning.isInside)
    bins = call.where(binning.isInside, bins, call.literal(int64_t(-1)));
  Value isInBin = encodeOneHot(call, bins, count);
  if (!call.has("weight"))
    return {call, tallyAlong(call, isInBin, 0)};
  Formula weights(call, call.reshape(call.tensor("weight"), Shape{-1, 1}));
  return weights.onlyWhere(isInBin).reduce(ReduceKind::sum, 0);
}

static Value buildHistc(Call &call) {
  Formula values(call, flatten(call, call.tensor(0)));
  SmallVector<double> range{call.real("min", 0), call.real("max", 0)};
  if (range[0] == range[1])
    range.clear();
  Binning binning =
      binEvenly(call, values, call.integer("bins", 100), range, /*margin=*/1);
  return call.cast(fillBins(call, binning), call.getResultElementType());
}

static Results buildHistogram(Call &call) {
  Formula values(call, flatten(call, call.tensor(0)));
  Binning binning = call.isTensor("bins")
                        ? binByEdges(call, values, call.formula("bins"))
                        : binEvenly(call, values, call.integer("bins", 100),
                                    call.reals("range"), /*margin=*/0.5);
  Formula heights = fillBins(call, binning);
  if (call.flag("density")) {
    Formula upper(call, call.slice(binning.edges, 0, 1, INT64_MAX));
    Formula widths = upper - upper.with(call.slice(binning.edges, 0, 0, -1));
    heights = heights / heights.reduce(ReduceKind::sum, 0) / widths;
  }
  return {heights, binning.edges};
}

/// If each index of the vector `counts` is written down that often, these are
/// the first `length` entries. Past the end they are the number of indices.
static Value repeatIndices(Call &call, Value counts, OpFoldResult length) {
  Type integer = call.builder.getI64Type();
  Value ends = call.create<CumsumOp>(integer, call.cast(counts, integer), 0);
  Value places = call.unsqueeze(countTo(call, length), 1);
  return call.cast(
      tallyAlong(call, call.binary(BinaryKind::le, ends, places), 1), integer);
}

static Value buildNonzeroStatic(Call &call) {
  Value input = call.tensor(0);
  if (!call.requireRank(input, 1))
    return {};
  Value truth = flatten(call, call.cast(input, call.builder.getI1Type()));
  Value rest = call.unsqueeze(repeatIndices(call, truth, call.size("size")), 1);
  Value isFound =
      call.binary(BinaryKind::lt, rest, toScalar(call, call.getSize(truth, 0)));
  SmallVector<Value> coordinates(getRank(input));
  for (int64_t axis = getRank(input) - 1; axis > 0; --axis) {
    Value size = toScalar(call, call.getSize(input, axis));
    coordinates[axis] = call.binary(BinaryKind::remainder, rest, size);
    rest = call.binary(BinaryKind::floor_div, rest, size);
  }
  coordinates.front() = rest;
  Value found = call.concat(coordinates, 1);
  return call.where(isFound, found,
                    call.literal(call.integer("fill_value", -1)));
}

/// Without `self`, it repeats the indices themselves.
static Value buildRepeatInterleave(Call &call) {
  Value input = call.optionalTensor("self");
  int64_t axis = 0;
  if (input && call.has("dim"))
    axis = call.axis("dim", input);
  else if (input)
    input = flatten(call, input);
  bool hasLength = call.has("output_size");
  if (input && !call.isTensor("repeats"))
    return repeatAxis(call, input, axis, call.size("repeats"),
                      /*interleaves=*/true);
  if (!hasLength)
    return call.refuse("its repeats are a tensor; give one number, or give "
                       "output_size");
  Value counts = call.tensor("repeats");
  if (input)
    counts = broadcastTo(call, counts, call.getSize(input, axis));
  Value indices = repeatIndices(call, counts, call.size("output_size"));
  return input ? take(call, input, indices, axis)
               : call.cast(indices, call.getResultElementType());
}

void addCountingOperators(OperatorTable &table) {
  table.add("histc", buildHistc);
  table.add("histogram", buildHistogram);
  table.add("nonzero_static", buildNonzeroStatic);
  table.add("repeat_interleave", buildRepeatInterleave);
}

} // namespace mlir::armedge
