#include "Layers/ScatterReduction.h"
#include "Core/Recipes.h"
#include "Core/StoredExpression.h"

namespace mlir::armedge {

namespace {
/// The candidates for each position of the scattered axis, on the axis after
/// it. Both broadcast.
struct ScatterCandidates {
  /// Whether the value goes to that position.
  Value hits;
  Value values;
};
} // namespace

/// `indices` has the rank of `input`, and every value is a candidate.
static Value compareWithPositions(NodeBuilder &node, Value input, Value indices,
                                  int64_t axis) {
  Value positions = node.unsqueeze(countAlong(node, input, axis), 1);
  return node.binary(BinaryKind::eq, node.unsqueeze(indices, axis), positions);
}

/// Only the values that go to a position are its candidates.
static std::optional<ScatterCandidates>
listFixedCandidates(NodeBuilder &node, Value input, Value indices, Value values,
                    int64_t axis) {
  int64_t size = node.getStaticSize(input, axis);
  HostTensor known = StoredExpression::evaluate(indices);
  if (!known || !requireTableSize(node, size))
    return std::nullopt;
  known = known.cast(DType::I64);
  std::vector<Shape> sources(size);
  int64_t most = 1;
  for (auto [source, position] : llvm::enumerate(known.values<int64_t>())) {
    if (!node.require(position >= 0 && position < size,
                      "an index lies outside its axis"))
      return std::nullopt;
    sources[position].push_back(int64_t(source));
    most = std::max(most, int64_t(sources[position].size()));
  }
  if (!requireTableSize(node, {size, most}))
    return std::nullopt;
  Shape shape{size, most};
  auto table = HostTensor::filled(DType::I64, shape, 0);
  shape.append(getRank(input) - axis - 1, 1);
  auto hits = HostTensor::filled(DType::Bool, shape, 0);
  for (auto [position, own] : llvm::enumerate(sources)) {
    llvm::copy(own, &table.mutableValues<int64_t>()[position * most]);
    std::fill_n(&hits.mutableValues<bool>()[position * most], own.size(), true);
  }
  shape.insert(shape.begin(), axis, 1);
  return ScatterCandidates{
      makeTable(node, hits.reshaped(shape), "hits"),
      take(node, values, makeTable(node, table, "indices"), axis)};
}

static Value reduceCandidates(NodeBuilder &node, ScatterCandidates candidates,
                              ReduceKind kind, Value values, int64_t axis) {
  auto [hits, spread] = candidates;
  Shape pairs = broadcastShapes(getShape(hits), getShape(spread))
                    .value_or(Shape(getShape(hits)));
  llvm::erase_if(pairs, ShapedType::isDynamic);
  requireTableSize(node, pairs);
  Value neutral = node.literal(int64_t(kind == ReduceKind::prod));
  // Unlike an infinity, the opposite extreme does not widen the range.
  if (kind == ReduceKind::max || kind == ReduceKind::min)
    neutral = node.unsqueeze(
        node.reduce(kind == ReduceKind::max ? ReduceKind::min : ReduceKind::max,
                    values, axis),
        axis);
  return node.squeeze(
      node.reduce(kind, node.where(hits, spread, neutral), axis + 1), axis + 1);
}

/// Joins the input with the values that `total` has combined for each position.
static Value joinScattered(NodeBuilder &node, Value input, Value total,
                           Value hits, const ScatterReduction &how) {
  int64_t next = how.axis + 1;
  Type element = getElementTypeOrSelf(input);
  bool adds = how.kind == ReduceKind::sum || how.kind == ReduceKind::mean;
  if (how.includesInput)
    total = node.binary(adds                           ? BinaryKind::add
                        : how.kind == ReduceKind::prod ? BinaryKind::mul
                        : how.kind == ReduceKind::max  ? BinaryKind::max
                                                       : BinaryKind::min,
                        input, total);
  if (how.kind == ReduceKind::mean) {
    Value counts = node.squeeze(
        node.reduce(ReduceKind::sum, node.cast(hits, element), next), next);
    counts = how.includesInput ? add(node, counts, node.literal(int64_t(1)))
                               : node.clamp(counts, 1, std::nullopt);
    total = node.binary(holdsReals(element) ? BinaryKind::div
                                            : BinaryKind::floor_div,
                        total, counts);
  }
  if (how.includesInput && (adds || how.kind == ReduceKind::prod))
    return total;
  Value isReached =
      node.squeeze(node.reduce(ReduceKind::max, hits, next), next);
  return node.where(isReached, total, input);
}

static ReduceKind getCombiningKind(const ScatterReduction &how) {
  return how.kind == ReduceKind::mean ? ReduceKind::sum : how.kind;
}

static Value countFromStart(NodeBuilder &node, Value indices, int64_t size) {
  Value wide = node.cast(indices, node.builder.getI64Type());
  return node.where(node.binary(BinaryKind::lt, wide, node.literal(int64_t(0))),
                    add(node, wide, node.literal(size)), wide);
}

Value indexReduce(NodeBuilder &node, Value input, Value indices, Value values,
                  const ScatterReduction &how) {
  int64_t axis = how.axis, rank = getRank(input);
  int64_t size = node.getStaticSize(input, axis);
  int64_t count = node.getStaticSize(values, axis);
  if (!node.requireRank(values, rank, rank) || count == 0)
    return input;
  Type element = getElementTypeOrSelf(input);
  values = node.cast(values, element);
  Shape line(rank, 1);
  line[axis] = count;
  indices = countFromStart(node, node.reshape(indices, line), size);
  ScatterCandidates candidates{compareWithPositions(node, input, indices, axis),
                               node.unsqueeze(values, axis)};
  if (node.isRefused())
    return input;

  ReduceKind kind = getCombiningKind(how);
  if (kind == ReduceKind::sum && holdsReals(element)) {
    requireTableSize(node, {size, count});
    Value routes =
        node.reshape(node.cast(candidates.hits, element), Shape{size, count});
    Value sums = node.linear(moveAxis(node, values, axis, rank - 1), routes);
    return joinScattered(node, input, moveAxis(node, sums, rank - 1, axis),
                         candidates.hits, how);
  }
  if (how.hasFixedIndices)
    candidates = listFixedCandidates(node, input, indices, values, axis)
                     .value_or(candidates);
  return joinScattered(node, input,
                       reduceCandidates(node, candidates, kind, values, axis),
                       candidates.hits, how);
}

/// The one line along `axis` that `indices` repeats, or null.
static Value findRepeatedLine(Value indices, int64_t axis) {
  auto expand = indices.getDefiningOp<ExpandOp>();
  Value line = expand ? expand.getInput() : indices;
  int64_t own = axis - (getRank(indices) - getRank(line));
  bool isLine = own >= 0 && hasStaticShape(line) &&
                getShape(line)[own] == getShape(indices)[axis] &&
                getShape(line)[own] == countElements(getShape(line));
  return isLine ? line : nullptr;
}

Value scatterReduce(NodeBuilder &node, Value input, Value indices, Value values,
                    const ScatterReduction &how) {
  int64_t rank = getRank(input);
  int64_t size = node.getStaticSize(input, how.axis);
  values = node.cast(values, getElementTypeOrSelf(input));
  if (getRank(values) == 0)
    values = broadcastTo(node, values, node.getSizes(indices));
  if (!node.requireRank(indices, rank, rank) ||
      !node.requireRank(values, rank, rank))
    return input;
  if (llvm::is_contained(getShape(indices), 0))
    return input;

  Value line = findRepeatedLine(indices, how.axis);
  indices = countFromStart(node, indices, size);
  for (int64_t axis : llvm::seq(rank)) {
    if (node.isRefused())
      return input;
    if (getShape(values)[axis] != getShape(indices)[axis])
      values = node.slice(values, axis, 0, node.getStaticSize(indices, axis));
    if (axis == how.axis || getShape(input)[axis] == getShape(indices)[axis])
      continue;
    // The rest of the input gets an index that names no position.
    int64_t rest =
        node.getStaticSize(input, axis) - node.getStaticSize(indices, axis);
    indices = extendAxis(node, indices, axis, 0, rest, double(size));
    values = extendAxis(node, values, axis, 0, rest);
    line = nullptr;
  }
  if (line)
    return indexReduce(node, input, line, values, how);
  ScatterCandidates candidates{
      compareWithPositions(node, input, indices, how.axis),
      node.unsqueeze(values, how.axis)};
  return joinScattered(node, input,
                       reduceCandidates(node, candidates, getCombiningKind(how),
                                        values, how.axis),
                       candidates.hits, how);
}

} // namespace mlir::armedge
