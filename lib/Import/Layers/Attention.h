// Scaled dot-product attention, for every importer.

#ifndef ARMEDGE_IMPORT_LAYERS_ATTENTION_H
#define ARMEDGE_IMPORT_LAYERS_ATTENTION_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

struct Attention {
  /// Each is `[..., time, features]`.
  Value query, key, value;
  /// A scalar. Null stands for one over the root of the features.
  Value scale;
  /// Bools that keep a score, or floats that are added to it. May be null.
  Value mask;
  /// Query `i` sees the keys up to `i` plus this.
  std::optional<int64_t> causalOffset;
  /// If positive, a tanh bounds the scores by this.
  double softCap = 0;
  double dropout = 0;
  /// Whether a query that the mask leaves no key gives zeros, and not NaN.
  bool zeroesEmptyRows = true;
};

/// Returns the output and the weights.
std::pair<Value, Value> buildAttention(NodeBuilder &node,
                                       const Attention &attention);

/// Gives each group of query heads its own copy of a key or value head.
Value repeatHeads(NodeBuilder &node, Value heads, Value query);

Value softmaxRows(NodeBuilder &node, Value scores);

/// Puts zeros in each row of `result` that `mask` excludes as a whole.
Value zeroEmptyRows(NodeBuilder &node, Value result, Value mask);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_ATTENTION_H
