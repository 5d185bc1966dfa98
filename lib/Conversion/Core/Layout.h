// Where the elements of a tensor lie in the TOSA tensor that stores them.

#ifndef ARMEDGE_CONVERSION_CORE_LAYOUT_H
#define ARMEDGE_CONVERSION_CORE_LAYOUT_H

#include "armedge/Support/HostTensor.h"

namespace mlir::armedge {

/// A tensor's row-major order, as nested loops over its storage. It knows no
/// shape, so a reshape leaves it as it is, and a permute reorders its loops.
class Layout {
public:
  struct Loop {
    int64_t size;
    int64_t stride;
    bool operator==(const Loop &) const = default;
  };
  using Loops = SmallVector<Loop, 4>;

  /// The loops come outermost first, and together must visit each element
  /// exactly once.
  explicit Layout(ArrayRef<Loop> loops);

  /// The storage holds a tensor of `shape`, permuted by `order`.
  static Layout of(ArrayRef<int64_t> shape, ArrayRef<int64_t> order);

  /// Whether the storage holds the elements in the tensor's own order.
  bool isRowMajor() const { return loops.size() <= 1; }
  ArrayRef<Loop> getLoops() const { return loops; }

  /// The loops of each dimension, unless some loop straddles two of them.
  std::optional<SmallVector<Loops>> split(ArrayRef<int64_t> shape) const;

  /// Returns the layout after `permute`, if the same storage can serve.
  std::optional<Layout> permuted(ArrayRef<int64_t> shape,
                                 ArrayRef<int64_t> order) const;

  /// The dimensions as they lie in storage, as far as that can be said. Those
  /// of size 1 come first.
  Shape getStorageOrder(ArrayRef<int64_t> shape) const;

private:
  Loops loops;
};

/// The indices of `loops`, from the longest stride to the shortest.
Shape sortByStride(ArrayRef<Layout::Loop> loops);

Shape getIdentityOrder(int64_t rank);

/// `[0, 2, 3, 1]` for rank 4, and its like for other ranks.
Shape getChannelsLastOrder(int64_t rank);

/// `order`, with `axes` moved to its end.
Shape withAxesLast(ArrayRef<int64_t> order, ArrayRef<int64_t> axes);

/// The place of `axis` in `order`.
int64_t findAxis(ArrayRef<int64_t> order, int64_t axis);
/// The transpose that takes a tensor in the order `from` to the order `to`.
Shape getReordering(ArrayRef<int64_t> from, ArrayRef<int64_t> to);
Shape permuteShape(ArrayRef<int64_t> shape, ArrayRef<int64_t> order);

/// `shape`, with leading ones up to `rank`.
Shape padToRank(ArrayRef<int64_t> shape, int64_t rank);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_CORE_LAYOUT_H
