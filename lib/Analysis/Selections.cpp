#include "armedge/Analysis/Selections.h"
#include "armedge/Dialect/Marks.h"

namespace mlir::armedge {

bool isShortTopk(SliceOp op) {
  // Each takes several passes over the input.
  static constexpr int64_t kMaxSelected = 16;
  auto sort = op.getInput().getDefiningOp<SortOp>();
  if (!sort || sort.getAxis() != op.getAxis() || !hasStaticShape(op) ||
      !hasStaticShape(sort) || !op.getDynamicSizes().empty() ||
      sort->hasAttr(kKeepFloatMark) ||
      isQuantizedTensor(sort.getInput().getType()))
    return false;
  auto [first, count, step] = op.getRange();
  return count > 0 && first + (count - 1) * step < kMaxSelected;
}

bool isSelection(Operation *op) {
  auto sort = dyn_cast<SortOp>(op);
  if (!sort)
    return isa<NmsOp>(op);
  return llvm::any_of(op->getUsers(), [&](Operation *user) {
    auto slice = dyn_cast<SliceOp>(user);
    return slice ? !isShortTopk(slice) : sort.getIndices();
  });
}

} // namespace mlir::armedge
