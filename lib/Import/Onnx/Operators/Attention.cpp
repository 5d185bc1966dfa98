#include "Layers/Attention.h"
#include "Core/Recipes.h"
#include "Onnx/Operators/Operators.h"

namespace mlir::armedge::from_onnx {

/// From `[batch, time, heads * features]` to `[batch, time, heads, features]`.
static Value splitHeads(Node &node, Value input, int64_t count) {
  node.require(count > 0, "it lacks its number of heads");
  return replaceAxes(node, input, 2, 1,
                     node.getSizes({count, node.getStaticSize(input, 2) /
                                               std::max<int64_t>(count, 1)}));
}

/// Bools that keep a score, and also `kept` must be true. `mask` may be null.
static Value narrowMask(Node &node, Value mask, Value kept) {
  if (!mask)
    return kept;
  if (isFloatTensor(mask.getType()))
    return node.where(kept, mask, node.literal(-double(INFINITY)));
  return node.binary(BinaryKind::bitwise_and, mask, kept);
}

static Results buildAttentionNode(Node &node) {
  node.ignore({"softmax_precision"});
  Value query = node.tensor(0), key = node.tensor(1), value = node.tensor(2);
  bool joinsHeads = getRank(query) == 3;
  int64_t numHeads = node.integer("q_num_heads", 0);
  int64_t numKeyHeads = node.integer("kv_num_heads", 0);
  if (joinsHeads) {
    query = node.transpose(splitHeads(node, query, numHeads), 1, 2);
    key = node.transpose(splitHeads(node, key, numKeyHeads), 1, 2);
    value = node.transpose(splitHeads(node, value, numKeyHeads), 1, 2);
  }
  int64_t numPast = 0;
  if (node.has(4)) {
    numPast = node.getStaticSize(node.tensor(4), 2);
    key = node.concat({node.tensor(4), key}, 2);
    value = node.concat({node.tensor(5), value}, 2);
  }
  for (Value tensor : {query, key, value})
    if (!node.requireRank(tensor, 4, 4))
      return {};

  Attention attention{query, repeatHeads(node, key, query),
                      repeatHeads(node, value, query)};
  if (node.has("scale"))
    attention.scale = node.literal(node.real("scale"));
  attention.softCap = node.real("softcap", 0);
  if (node.flag("is_causal")) {
    attention.causalOffset = numPast;
    // The opsets disagree on where the queries then stand.
    node.require(!node.has(6), "it is causal on a padded cache; pass a mask");
  }
  if (Value mask = node.optionalTensor(3)) {
    int64_t missing = getShape(key)[2] - node.getStaticSize(mask, -1);
    attention.mask = extendAxis(node, mask, getRank(mask) - 1, 0, missing,
                                isFloatTensor(mask.getType()) ? -INFINITY : 0);
  }
  if (node.has(6)) {
    Value lengths = node.reshape(node.tensor(6), Shape{-1, 1, 1, 1});
    attention.mask =
        narrowMask(node, attention.mask,
                   node.binary(BinaryKind::lt,
                               countTo(node, node.getSize(key, 2)), lengths));
  }
  for (StringRef side : {"left_window_size", "right_window_size"})
    node.require(node.integer(side, -1) < 0, "it has a window; pass a mask");

  auto [result, weights] = buildAttention(node, attention);
  if (joinsHeads)
    result = node.reshape(node.transpose(result, 1, 2),
                          Shape{getShape(query)[0], getShape(query)[2], -1});
  bool givesWeights = node.integer("qk_matmul_output_mode", 0) == 3;
  return {result, key, value, givesWeights ? weights : Value()};
}

static Value buildRotaryEmbedding(Node &node) {
  Value input = node.tensor(0);
  int64_t numHeads = node.integer("num_heads", 0);
  bool joinsHeads = getRank(input) == 3, interleaves = node.flag("interleaved");
  Value heads = joinsHeads ? splitHeads(node, input, numHeads) : input;
  int64_t size = node.getStaticSize(heads, 3);
  int64_t turned = node.integer("rotary_embedding_dim", 0);
  turned = turned > 0 ? turned : size;
  auto getAngles = [&](int position) {
    Value table = node.tensor(position);
    if (node.has(3))
      table = take(node, table, node.tensor(3), 0);
    return node.unsqueeze(table, joinsHeads ? 2 : 1);
  };
  Value cosines = getAngles(1), sines = getAngles(2);
  Value first = interleaves ? node.slice(heads, 3, 0, turned, 2)
                            : node.slice(heads, 3, 0, turned / 2);
  Value second = interleaves ? node.slice(heads, 3, 1, turned, 2)
                             : node.slice(heads, 3, turned / 2, turned);
  auto combine = [&](BinaryKind kind, Value byCosine, Value bySine) {
    Value term = multiply(node, byCosine, cosines);
    Value sum = node.binary(kind, term, multiply(node, bySine, sines));
    return interleaves ? node.unsqueeze(sum, 4) : sum;
  };
  Value result = node.concat({combine(BinaryKind::sub, first, second),
                              combine(BinaryKind::add, second, first)},
                             interleaves ? 4 : 3);
  if (interleaves)
    result = replaceAxes(node, result, 3, 2, getConstantSize(node, turned));
  if (turned < size)
    result = node.concat({result, node.slice(heads, 3, turned, size)}, 3);
  return reshapeTo(node, result, node.getSizes(input));
}

void addAttentionRows(OperatorTable &table) {
  table.add("Attention", buildAttentionNode);
  table.add("RotaryEmbedding", buildRotaryEmbedding);
}

} // namespace mlir::armedge::from_onnx
