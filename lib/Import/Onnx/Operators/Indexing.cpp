#include "Core/Recipes.h"
#include "Layers/Recurrent.h"
#include "Layers/ScatterReduction.h"
#include "Onnx/Operators/Operators.h"

namespace mlir::armedge::from_onnx {

static Value buildGather(Node &node, Value input) {
  int64_t axis = node.axis(input, 0), size = node.getStaticSize(input, axis);
  HostTensor known = node.findConstant(1);
  if (!known || known.getNumElements() != 1)
    return take(node, input, node.tensor(1), axis);
  // This is how exporters write `x[3]`.
  int64_t index = node.integer(1);
  node.require(index >= -size && index < size,
               "its index " + Twine(index) + " is out of range");
  index += index < 0 ? size : 0;
  return replaceAxes(node, node.slice(input, axis, index, index + 1), axis, 1,
                     node.getSizes(known.getShape()));
}

static Value buildGatherElements(Node &node, Value input) {
  return node.create<GatherOp>(getElementTypeOrSelf(input), input,
                               node.tensor(1), node.axis(input, 0));
}

/// Merges the leading axes of `input` that the tuples in the last axis of
/// `indices` address, and turns each tuple into one index.
static bool flattenTuples(Node &node, Value &input, Value &indices,
                          int64_t numBatchAxes) {
  int64_t last = getRank(indices) - 1, length = node.getStaticSize(indices, -1);
  if (!node.require(numBatchAxes >= 0 && numBatchAxes <= last && length > 0 &&
                        numBatchAxes + length <= getRank(input),
                    "its indices do not fit its input"))
    return false;
  ArrayRef<int64_t> merged = getShape(input).take_front(numBatchAxes + length);
  Shape strides = getContiguousStrides(merged);
  Value tuples = node.cast(indices, node.builder.getI64Type()), flat;
  auto addTerm = [&](Value term) {
    flat = flat ? add(node, flat, term) : term;
  };
  for (int64_t part : llvm::seq(length)) {
    int64_t axis = numBatchAxes + part;
    Value index =
        length > 1 ? node.slice(tuples, last, part, part + 1) : tuples;
    // The first may stay negative: so is the sum then, by the right amount.
    if (axis > 0)
      index =
          node.binary(BinaryKind::remainder, index, node.literal(merged[axis]));
    addTerm(strides[axis] == 1
                ? index
                : multiply(node, index, node.literal(strides[axis])));
  }
  for (int64_t axis : llvm::seq(numBatchAxes))
    if (merged[axis] > 1)
      addTerm(multiply(node, countAlong(node, tuples, axis),
                       node.literal(strides[axis])));
  indices = node.squeeze(flat, last);
  input = replaceAxes(node, input, 0, merged.size(),
                      getConstantSize(node, countElements(merged)));
  return !node.isRefused();
}

static Value buildGatherND(Node &node, Value input) {
  Value indices = node.tensor(1);
  flattenTuples(node, input, indices, node.integer("batch_dims", 0));
  return take(node, input, indices, 0);
}

/// Nothing if the values replace what is there.
static std::optional<ScatterReduction> readReduction(Node &node, int64_t axis) {
  StringRef name =
      node.choice("reduction", {"none", "add", "mul", "max", "min"});
  if (name == "none")
    return std::nullopt;
  ReduceKind kind = name == "add"   ? ReduceKind::sum
                    : name == "mul" ? ReduceKind::prod
                                    : *symbolizeReduceKind(name);
  return ScatterReduction{.kind = kind,
                          .axis = axis,
                          .hasFixedIndices = bool(node.findConstant(1))};
}

static Value putUpdates(Node &node, Value input, Value indices) {
  return node.create<PutOp>(getElementTypeOrSelf(input), input, indices,
                            node.tensor(2), 0);
}

static Value buildScatterND(Node &node) {
  Value input = node.tensor(0), indices = node.tensor(1), flat = input;
  std::optional<ScatterReduction> how = readReduction(node, 0);
  if (!flattenTuples(node, flat, indices, 0))
    return input;
  if (how) {
    OpFoldResult count = multiplySizes(node, node.getSizes(indices));
    Value values =
        replaceAxes(node, node.tensor(2), 0, getRank(indices), count);
    flat = indexReduce(node, flat, flatten(node, indices), values, *how);
  } else {
    flat = putUpdates(node, flat, indices);
  }
  return reshapeTo(node, flat, node.getSizes(input));
}

static Value buildScatterElements(Node &node) {
  Value input = node.tensor(0), indices = node.tensor(1);
  int64_t axis = node.axis(input, 0), rank = getRank(input);
  if (std::optional<ScatterReduction> how = readReduction(node, axis))
    return scatterReduce(node, input, indices, node.tensor(2), *how);
  if (!node.requireRank(indices, rank, rank))
    return input;
  Shape strides = getContiguousStrides(getShape(input));
  Value places = node.binary(BinaryKind::remainder,
                             node.cast(indices, node.builder.getI64Type()),
                             node.literal(getShape(input)[axis]));
  places =
      multiply(node, places, node.literal(std::exchange(strides[axis], 0)));
  places = add(node, places, makeIndices(node, getShape(indices), strides));
  return node.reshape(putUpdates(node, flatten(node, input), places),
                      getShape(input));
}

/// Writes the newest steps into a cache of keys or values.
static Value buildTensorScatter(Node &node) {
  Value cache = node.tensor(0), update = node.tensor(1);
  int64_t axis = node.axis(cache, -2), batch = node.getStaticSize(cache, 0);
  bool wraps = node.choice("mode", {"linear", "circular"}) == "circular";
  if (!node.require(axis > 0 && batch > 0, "it writes along the batch") ||
      !requireSteps(node, batch))
    return cache;
  SmallVector<Value> rows;
  for (int64_t row : llvm::seq(batch)) {
    auto getRow = [&](Value all) { return getPart(node, all, 0, row, batch); };
    Value places = countTo(node, node.getSize(update, axis));
    if (node.has(2))
      places = add(node, places, getRow(node.tensor(2)));
    if (wraps)
      places = node.binary(BinaryKind::remainder, places,
                           toScalar(node, node.getSize(cache, axis)));
    Value old = getRow(cache);
    rows.push_back(node.create<PutOp>(getElementTypeOrSelf(cache), old, places,
                                      getRow(update), axis));
  }
  return node.concat(rows, 0);
}

static Value buildOneHot(Node &node) {
  Value indices = node.cast(node.tensor(0), node.builder.getI64Type());
  Value values = node.tensor(2);
  int64_t depth = node.integer(1);
  int64_t axis = node.wrapAxis(node.integer("axis", -1), getRank(indices) + 1);
  Value column = node.unsqueeze(indices, axis);
  Shape shape(getRank(indices) + 1 - axis, 1);
  shape.front() = depth;
  if (!node.requireShape(shape))
    return indices;
  Value places =
      node.reshape(countTo(node, getConstantSize(node, depth)), shape);
  Value fromFront = node.binary(BinaryKind::eq, column, places);
  Value fromEnd = node.binary(BinaryKind::eq, column,
                              subtract(node, places, node.literal(depth)));
  Value off = getPart(node, values, 0, 0, 2);
  return node.where(node.binary(BinaryKind::bitwise_or, fromFront, fromEnd),
                    getPart(node, values, 0, 1, 2), off);
}

static Value buildTrilu(Node &node) {
  Value input = node.tensor(0);
  OpFoldResult rows = node.getSize(input, -2),
               columns = node.getSize(input, -1);
  Value kept =
      makeTriangle(node, rows, columns,
                   node.flag("upper", true) ? BinaryKind::ge : BinaryKind::le,
                   getConstantSize(node, node.integer(1, 0)));
  return node.where(kept, input, node.literal(int64_t(0)));
}

static Value buildReverseSequence(Node &node, Value input) {
  int64_t rank = getRank(input);
  int64_t time = node.wrapAxis(node.integer("time_axis", 0), rank);
  int64_t batch = node.wrapAxis(node.integer("batch_axis", 1), rank);
  if (!node.requireRank(input, 2))
    return input;
  Shape shape(rank, 1);
  shape[batch] = getShape(input)[batch];
  Value lengths = node.reshape(node.tensor(1), shape);
  Value steps = countAlong(node, input, time);
  Value mirrored =
      subtract(node, subtract(node, lengths, steps), node.literal(int64_t(1)));
  Value sources =
      node.where(node.binary(BinaryKind::lt, steps, lengths), mirrored, steps);
  return node.create<GatherOp>(getElementTypeOrSelf(input), input,
                               broadcastTo(node, sources, node.getSizes(input)),
                               time);
}

void addIndexingRows(OperatorTable &table) {
  table.addMove("Gather", buildGather);
  table.addMove("GatherElements", buildGatherElements);
  table.addMove("GatherND", buildGatherND);
  table.addMove("ReverseSequence", buildReverseSequence);
  table.add("ScatterND", buildScatterND);
  table.add("ScatterElements", buildScatterElements);
  table.add("TensorScatter", buildTensorScatter);
  table.add("OneHot", buildOneHot);
  table.add("Trilu", buildTrilu);
}

} // namespace mlir::armedge::from_onnx
