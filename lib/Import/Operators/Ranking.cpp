// Running products and extremes, medians and quantiles.

#include "Layers/Ranking.h"
#include "Core/Recipes.h"
#include "Layers/Scans.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

namespace {
/// The operand of an operator that works along `dim`, or else on all elements.
struct RankedRows {
  RankedRows(Call &call, Value operand, std::optional<int64_t> fallback = {})
      : call(call), operand(operand),
        isFlat(getRank(operand) == 0 || (!fallback && !call.has("dim"))),
        axis(isFlat ? 0 : call.axis("dim", operand, fallback)),
        values(isFlat ? flatten(call, operand) : operand) {
    call.ignore({"dim"});
  }

  int64_t getLength() const { return call.getStaticSize(values, axis); }

  /// Shapes one result for each row as `keepdim` says.
  Value reduced(Value result) const {
    bool keeps = call.flag("keepdim");
    if (isFlat)
      return call.reshape(result, Shape(keeps ? getRank(operand) : 0, 1));
    return keeps ? result : call.squeeze(result, axis);
  }

  /// Shapes one result for each element.
  Value whole(Value result) const {
    return isFlat ? reshapeTo(call, result, call.getSizes(operand)) : result;
  }

  Call &call;
  Value operand;
  bool isFlat;
  int64_t axis;
  Value values;
};
} // namespace

static Value buildCumprod(Call &call) {
  RankedRows rows(call, getPromotedInput(call));
  return rows.whole(runningProduct(call, rows.values, rows.axis));
}

static BuildFunction cumulativeExtreme(BinaryKind kind) {
  return [kind](Call &call) -> Results {
    RankedRows rows(call, call.tensor(0));
    Value extremes = runningExtreme(call, rows.values, rows.axis, kind);
    return {rows.whole(extremes), rows.whole(locateRunningExtremes(
                                      call, rows.values, extremes, rows.axis))};
  };
}

static Results withRankedIndex(const RankedRows &rows, Value selected,
                               Value rank) {
  Value index = locateByRank(rows.call, rows.values, selected, rows.axis, rank);
  return {rows.reduced(selected), rows.reduced(index)};
}

static Results selectRanked(const RankedRows &rows, int64_t rank) {
  return withRankedIndex(rows,
                         selectByRank(rows.call, rows.values, rows.axis, rank),
                         rows.call.literal(rank));
}

static Results buildKthValue(Call &call) {
  return selectRanked(RankedRows(call, call.tensor(0), -1),
                      call.integer("k") - 1);
}

static Results buildMedian(Call &call) {
  RankedRows rows(call, call.tensor(0));
  return selectRanked(rows, (rows.getLength() - 1) / 2);
}

static Results buildNanMedian(Call &call) {
  if (!isFloatTensor(call.tensor(0).getType()))
    return buildMedian(call);
  RankedRows rows(call, call.tensor(0));
  auto [sorted, last] = sortWithoutNan(call, rows.values, rows.axis);
  Value rank =
      call.binary(BinaryKind::floor_div, last, call.literal(int64_t(2)));
  return withRankedIndex(
      rows,
      call.create<GatherOp>(call.builder.getF32Type(), sorted, rank, rows.axis),
      rank);
}

static Results buildMode(Call &call) {
  RankedRows rows(call, call.tensor(0), -1);
  auto [mode, index] = findMostFrequent(call, rows.values, rows.axis);
  return {rows.reduced(mode), rows.reduced(index)};
}

/// The value at `ranks`, which need not be whole. `pick` takes whole ones.
static Value interpolateRanks(Call &call, Value ranks,
                              function_ref<Value(Value)> pick) {
  StringRef method = call.text("interpolation", "linear");
  auto pickAt = [&](UnaryKind rounding) {
    return pick(
        call.cast(call.unary(rounding, ranks), call.builder.getI32Type()));
  };
  if (method == "higher" || method == "nearest")
    return pickAt(method == "higher" ? UnaryKind::ceil : UnaryKind::round);
  Value below = pickAt(UnaryKind::floor);
  if (method == "lower")
    return below;
  Value share =
      method == "midpoint"
          ? call.literal(0.5)
          : subtract(call, ranks, call.unary(UnaryKind::floor, ranks));
  Value rise = subtract(call, pickAt(UnaryKind::ceil), below);
  return add(call, below, multiply(call, rise, share));
}

static BuildFunction quantile(bool ignoresNan) {
  return [ignoresNan](Call &call) -> Value {
    Type real = call.builder.getF32Type();
    RankedRows rows(call, call.tensor(0));
    Value given = call.cast(call.tensor("q"), real);
    int64_t last = getRank(rows.values) - 1;
    Value input = moveAxis(call, rows.values, rows.axis, last), result;
    Value shares = flatten(call, given);
    if (ignoresNan) {
      SortedNumbers sorted = sortWithoutNan(call, input, last);
      result = interpolateRanks(
          call, multiply(call, call.cast(sorted.last, real), shares),
          [&](Value ranks) {
            return call.create<GatherOp>(real, sorted.values, ranks, last);
          });
    } else {
      Value sorted = sortByNetwork(call, input, last);
      result = interpolateRanks(
          call, scale(call, shares, double(rows.getLength() - 1)),
          [&](Value ranks) { return take(call, sorted, ranks, last); });
    }
    Value first = call.slice(rows.values, rows.axis, 0, 1);
    Sizes sizes = call.getSizes(given);
    sizes.append(call.getSizes(rows.reduced(first)));
    return reshapeTo(call, moveAxis(call, result, last, 0), sizes);
  };
}

void addRankingOperators(OperatorTable &table) {
  table.add("cumprod", buildCumprod);
  table.add("cummax", cumulativeExtreme(BinaryKind::max));
  table.add("cummin", cumulativeExtreme(BinaryKind::min));
  table.add("kthvalue", buildKthValue);
  table.add("median", buildMedian);
  table.add("nanmedian", buildNanMedian);
  table.add("mode", buildMode);
  table.add("quantile", quantile(/*ignoresNan=*/false));
  table.add("nanquantile", quantile(/*ignoresNan=*/true));
  table.add("msort", [](Call &call) {
    RankedRows rows(call, call.tensor(0), 0);
    return rows.whole(sortByNetwork(call, rows.values, 0));
  });
}

} // namespace mlir::armedge
