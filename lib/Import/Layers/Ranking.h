// Medians and their kin. They sort by minima and maxima, which an NPU computes
// exactly. All results keep `axis`.

#ifndef ARMEDGE_IMPORT_LAYERS_RANKING_H
#define ARMEDGE_IMPORT_LAYERS_RANKING_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

/// Ascending. A NaN spreads over its row.
Value sortByNetwork(NodeBuilder &node, Value input, int64_t axis);

/// The element that would be at `rank` in the sorted row.
Value selectByRank(NodeBuilder &node, Value input, int64_t axis, int64_t rank);

/// Where in `input` the element `selected` of that `rank` lies. Equal elements
/// rank by their position.
Value locateByRank(NodeBuilder &node, Value input, Value selected, int64_t axis,
                   Value rank);

struct SortedNumbers {
  /// The numbers of each row come first. A row that has none holds NaN.
  Value values;
  /// The position of each row's last number, as int32.
  Value last;
};

SortedNumbers sortWithoutNan(NodeBuilder &node, Value input, int64_t axis);

/// The smallest of the most frequent elements, and its last position.
std::pair<Value, Value> findMostFrequent(NodeBuilder &node, Value input,
                                         int64_t axis);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_RANKING_H
