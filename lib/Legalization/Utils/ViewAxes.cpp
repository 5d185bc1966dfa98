#include "Utils/ViewAxes.h"

namespace mlir::armedge {

static std::optional<int64_t> findReshapedAxis(Value from, Value to,
                                               int64_t axis, int64_t parts) {
  if (!hasStaticShape(from) || !hasStaticShape(to))
    return std::nullopt;
  ArrayRef<int64_t> shape = getShape(to);
  int64_t before = countElements(getShape(from).take_front(axis));
  for (auto [index, size] : llvm::enumerate(shape))
    if (size % parts == 0 && countElements(shape.take_front(index)) == before)
      return index;
  return std::nullopt;
}

std::optional<int64_t> findAxisBeforeView(Operation *view, int64_t axis,
                                          int64_t parts) {
  if (auto permute = dyn_cast_or_null<PermuteOp>(view))
    return permute.getOrder()[axis];
  if (auto reshape = dyn_cast_or_null<ReshapeOp>(view))
    return findReshapedAxis(reshape, reshape.getInput(), axis, parts);
  return std::nullopt;
}

std::optional<int64_t> findAxisAfterView(Operation *view, int64_t axis,
                                         int64_t parts) {
  if (auto permute = dyn_cast_or_null<PermuteOp>(view))
    return llvm::find(permute.getOrder(), axis) - permute.getOrder().begin();
  if (auto reshape = dyn_cast_or_null<ReshapeOp>(view))
    return findReshapedAxis(reshape.getInput(), reshape, axis, parts);
  return std::nullopt;
}

} // namespace mlir::armedge
