#include "Core/Layout.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::armedge {

Layout::Layout(ArrayRef<Loop> given) {
  for (Loop loop : given) {
    if (loop.size == 1)
      continue;
    if (!loops.empty() && loops.back().stride == loop.size * loop.stride)
      loops.back() = {loops.back().size * loop.size, loop.stride};
    else
      loops.push_back(loop);
  }
}

Layout Layout::of(ArrayRef<int64_t> shape, ArrayRef<int64_t> order) {
  Shape strides = getContiguousStrides(permuteShape(shape, order));
  Loops loops(shape.size());
  for (auto [axis, stride] : llvm::zip_equal(order, strides))
    loops[axis] = {shape[axis], stride};
  return Layout(loops);
}

std::optional<SmallVector<Layout::Loops>>
Layout::split(ArrayRef<int64_t> shape) const {
  Loops pending(llvm::reverse(loops));
  SmallVector<Loops> dimensions;
  for (int64_t remaining : shape) {
    Loops &own = dimensions.emplace_back();
    while (remaining > 1) {
      Loop &next = pending.back();
      int64_t size = std::min(remaining, next.size);
      if (std::max(remaining, next.size) % size != 0)
        return std::nullopt;
      next.size /= size;
      remaining /= size;
      own.push_back({size, next.stride * next.size});
      if (next.size == 1)
        pending.pop_back();
    }
  }
  return dimensions;
}

std::optional<Layout> Layout::permuted(ArrayRef<int64_t> shape,
                                       ArrayRef<int64_t> order) const {
  if (Layout::of(shape, order).isRowMajor())
    return *this;
  std::optional<SmallVector<Loops>> dimensions = split(shape);
  if (!dimensions)
    return std::nullopt;
  Loops reordered;
  for (int64_t axis : order)
    llvm::append_range(reordered, (*dimensions)[axis]);
  return Layout(reordered);
}

Shape Layout::getStorageOrder(ArrayRef<int64_t> shape) const {
  std::optional<SmallVector<Loops>> dimensions = split(shape);
  if (isRowMajor() || !dimensions)
    return getIdentityOrder(shape.size());
  Loops innermost;
  for (const Loops &own : *dimensions)
    innermost.push_back(own.empty() ? Loop{1, INT64_MAX} : own.back());
  return sortByStride(innermost);
}

Shape sortByStride(ArrayRef<Layout::Loop> loops) {
  Shape order = getIdentityOrder(loops.size());
  llvm::sort(order, [&](int64_t lhs, int64_t rhs) {
    return std::pair(loops[rhs].stride, lhs) <
           std::pair(loops[lhs].stride, rhs);
  });
  return order;
}

Shape getIdentityOrder(int64_t rank) {
  return llvm::to_vector(llvm::seq(rank));
}

Shape getChannelsLastOrder(int64_t rank) {
  return withAxesLast(getIdentityOrder(rank), 1);
}

Shape withAxesLast(ArrayRef<int64_t> order, ArrayRef<int64_t> axes) {
  Shape moved, last;
  for (int64_t axis : order)
    (llvm::is_contained(axes, axis) ? last : moved).push_back(axis);
  moved.append(last);
  return moved;
}

int64_t findAxis(ArrayRef<int64_t> order, int64_t axis) {
  return llvm::find(order, axis) - order.begin();
}

Shape getReordering(ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  return llvm::map_to_vector(
      to, [&](int64_t axis) { return findAxis(from, axis); });
}

Shape permuteShape(ArrayRef<int64_t> shape, ArrayRef<int64_t> order) {
  return llvm::map_to_vector(order, [&](int64_t axis) { return shape[axis]; });
}

Shape padToRank(ArrayRef<int64_t> shape, int64_t rank) {
  Shape padded(std::max<int64_t>(rank - shape.size(), 0), 1);
  llvm::append_range(padded, shape);
  return padded;
}

} // namespace mlir::armedge
