// Tensors whose length the data decide, held in tensors of a fixed size.

#ifndef ARMEDGE_IMPORT_SELECTIONS_PADDED_H
#define ARMEDGE_IMPORT_SELECTIONS_PADDED_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

/// An integer that is computed at run time, and its bounds.
struct BoundedCount {
  /// Beyond int32 all numbers act alike, as the end of a slice does.
  static BoundedCount exactly(int64_t number);
  /// How many of a vector's bools are true.
  static BoundedCount ofTrue(NodeBuilder &node, Value flags);

  bool isKnown() const { return low == high; }
  /// A literal, or a tensor of rank 0.
  Value get(NodeBuilder &node) const;
  /// Refuses the node for a kind that sizes do not need.
  BoundedCount apply(NodeBuilder &node, BinaryKind kind,
                     const BoundedCount &other) const;
  /// The position that this bound of a slice means in an axis of `length`.
  BoundedCount within(NodeBuilder &node, const BoundedCount &length) const;

  Value value;
  int64_t low = 0, high = 0;
};

/// Only the first `length` slices along `axis` belong to it. The rest are
/// arbitrary. The tensor is static, and has room for `length.high`.
struct PaddedTensor {
  /// Cuts or extends `tensor` to the room that `length` needs.
  static PaddedTensor of(NodeBuilder &node, Value tensor, int64_t axis,
                         const BoundedCount &length);

  /// Bools that broadcast to the tensor, and are true ahead of `position`.
  Value isBefore(NodeBuilder &node, const BoundedCount &position) const;
  /// The tensor, with `number` as its padding.
  Value fill(NodeBuilder &node, double number) const;

  /// `count` slices, of which the first is that at `start`. Those that lie
  /// outside the tensor are arbitrary.
  Value read(NodeBuilder &node, const BoundedCount &start, int64_t count) const;
  PaddedTensor append(NodeBuilder &node, const PaddedTensor &more) const;

  Value tensor;
  int64_t axis = 0;
  BoundedCount length;
};

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_SELECTIONS_PADDED_H
