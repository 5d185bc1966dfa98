// Derivatives and integrals of values that are sampled along an axis.

#include "Core/Recipes.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

/// Combines each element along `axis` with the one `distance` before it.
static Value combineWithEarlier(Call &call, BinaryKind kind, Value input,
                                int64_t axis, int64_t distance = 1) {
  Value later = call.slice(input, axis, distance, INT64_MAX);
  return call.binary(kind, later, call.slice(input, axis, 0, -distance));
}

static Value buildDiff(Call &call) {
  static constexpr int64_t kMaxOrder = 64;
  Value result = call.tensor(0);
  int64_t axis = call.axis("dim", result, -1), order = call.integer("n", 1);
  SmallVector<Value> parts{call.optionalTensor("prepend"), result,
                           call.optionalTensor("append")};
  llvm::erase(parts, Value());
  if (parts.size() > 1 && order > 0)
    result = call.concat(parts, axis);
  if (!call.require(order <= kMaxOrder,
                    "its order is above " + Twine(kMaxOrder)))
    return {};
  bool isBool = getElementTypeOrSelf(result).isInteger(1);
  for (; order > 0; --order)
    result = combineWithEarlier(
        call, isBool ? BinaryKind::bitwise_xor : BinaryKind::sub, result, axis);
  return result;
}

/// The distances between the `places` at which `samples` were taken along
/// `axis`. A vector of places serves all other axes.
static Formula measureSteps(Call &call, Formula samples, Value places,
                            int64_t axis) {
  Shape shape(getRank(samples), 1);
  if (call.requireRank(samples, 1) && getRank(places) == 1) {
    shape[axis] = -1;
    places = call.reshape(places, shape);
  }
  call.requireRank(places, 1, getRank(samples));
  places = samples.with(withRank(call, places, getRank(samples)));
  return samples.with(combineWithEarlier(call, BinaryKind::sub, places, axis));
}

/// The slopes of the parabolas through each three neighbours.
static Value differentiate(Call &call, Formula samples, int64_t axis,
                           Value places, double spacing) {
  auto cut = [&](Formula values, int64_t start, int64_t end = INT64_MAX) {
    return values.with(call.slice(values, axis, start, end));
  };
  auto getRise = [&](int64_t distance) {
    return samples.with(
        combineWithEarlier(call, BinaryKind::sub, samples, axis, distance));
  };
  Formula chords = getRise(1), inner = chords;
  if (places) {
    Formula steps = measureSteps(call, samples, places, axis);
    chords = chords / steps;
    Formula before = cut(steps, 0, -1),
            share = before / (before + cut(steps, 1));
    inner = cut(chords, 0, -1) * (1 - share) + cut(chords, 1) * share;
  } else {
    chords = chords / spacing;
    inner = getRise(2) / (2 * spacing);
  }
  Formula first = cut(chords, 0, 1), last = cut(chords, -1);
  if (call.integer("edge_order", 1) == 2) {
    // A chord of a parabola has the mean of the slopes at its ends.
    first = first * 2 - cut(inner, 0, 1);
    last = last * 2 - cut(inner, -1);
  }
  return call.concat(SmallVector<Value>{first, inner, last}, axis);
}

static Results buildGradient(Call &call) {
  Formula samples = call.formula(0);
  Shape axes = call.has("dim") ? call.integers("dim") : getAxesFrom(0, samples);
  const pt2::Argument *spacing = call.find("spacing");
  bool givesPlaces = spacing && !spacing->items.empty() &&
                     spacing->items.front().kind == pt2::Argument::Kind::Tensor;
  SmallVector<Value> places;
  SmallVector<double> spacings;
  if (givesPlaces)
    places = call.tensors("spacing");
  else
    spacings = call.reals("spacing");
  places.resize(axes.size());
  spacings.resize(axes.size(), spacings.empty() ? 1 : spacings.front());
  Results results;
  for (auto [index, axis] : llvm::enumerate(axes))
    results.push_back(differentiate(call, samples,
                                    call.wrapAxis(axis, getRank(samples)),
                                    places[index], spacings[index]));
  return results;
}

static BuildFunction integrateTrapezoids(bool isCumulative) {
  return [isCumulative](Call &call) -> Value {
    Formula samples = call.formula(0);
    int64_t axis = call.axis("dim", samples, -1);
    Formula sides(call,
                  combineWithEarlier(call, BinaryKind::add, samples, axis));
    Formula areas =
        call.has("x")
            ? sides * (measureSteps(call, samples, call.tensor("x"), axis) / 2)
            : sides * (call.real("dx", 1) / 2);
    if (!isCumulative)
      return areas.reduce(ReduceKind::sum, axis);
    return call.create<CumsumOp>(call.builder.getF32Type(), Value(areas), axis);
  };
}

void addCalculusOperators(OperatorTable &table) {
  table.add("diff", buildDiff);
  table.add("gradient", buildGradient);
  table.add("trapezoid trapz", integrateTrapezoids(/*isCumulative=*/false));
  table.add("cumulative_trapezoid", integrateTrapezoids(/*isCumulative=*/true));
}

} // namespace mlir::armedge
