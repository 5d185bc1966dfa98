#include "Core/Layout.h"
#include "Core/TosaBuilder.h"
#include <numeric>

namespace mlir::armedge {

namespace {
struct Transpose {
  Shape shape;
  Shape order;
};
} // namespace

static Shape dropLeadingOnes(ArrayRef<int64_t> shape) {
  return Shape(shape.drop_while([](int64_t size) { return size == 1; }));
}

/// The length of the rows of an image with `pixels`, unless they are too short.
static std::optional<int64_t> findImageWidth(int64_t pixels) {
  static constexpr int64_t kMinWidth = 8, kMaxWidth = 256;
  for (int64_t width = kMaxWidth; width >= kMinWidth; --width)
    if (pixels % width == 0)
      return width;
  return std::nullopt;
}

/// A transpose that swaps two runs of axes is that of a matrix. The U55 takes
/// half as long on the matrix as on an image. The U85 takes many times longer
/// on long rows, and keeps fusing with the producer if the shape stays.
static Transpose chooseEquivalent(const Transpose &given,
                                  const Target &target) {
  Layout layout = Layout::of(given.shape, given.order);
  if (!target.isEthosU() || layout.getLoops().size() != 2)
    return given;
  int64_t rows = layout.getLoops()[0].size, columns = layout.getLoops()[1].size;
  CostModel costs = CostModel::of(target);
  int64_t longest = costs.longestFastRow;
  if (costs.transposesWhileWriting &&
      dropLeadingOnes(given.shape).size() <= 3 && given.shape.back() <= longest)
    return given;
  if (auto width = findImageWidth(columns); width && columns > longest)
    return {{1, rows, columns / *width, *width}, {0, 2, 3, 1}};
  if (auto width = findImageWidth(rows); width && rows > target.limits.maxAxis)
    return {{1, rows / *width, *width, columns}, {0, 3, 1, 2}};
  return {{rows, columns}, {1, 0}};
}

/// Into how many pieces a tensor must be cut for Vela to transpose each on the
/// U55. It swaps axes in three dimensions, merging the others, and cannot split
/// an axis that this makes too long.
static int64_t countPieces(ArrayRef<int64_t> shape, DType dtype,
                           const Target &target) {
  static constexpr int64_t kMaxInt32Axis = 16384;
  if (!isLikeU55(target))
    return 1;
  Shape sizes = dropLeadingOnes(shape);
  llvm::sort(sizes, std::greater());
  sizes.truncate(std::max<int64_t>(sizes.size() - 2, 1));
  return llvm::divideCeil(countElements(sizes), dtype == DType::I32
                                                    ? kMaxInt32Axis
                                                    : target.limits.maxAxis);
}

static Value transposeWhole(TosaBuilder &tosa, Value input,
                            const Transpose &plan) {
  // Vela schedules a transpose of low rank badly.
  int64_t added = std::max<int64_t>(4 - plan.order.size(), 0);
  SmallVector<int32_t> perms(added);
  std::iota(perms.begin(), perms.end(), 0);
  for (int64_t axis : plan.order)
    perms.push_back(axis + added);
  Value operand = tosa.reshape(input, padToRank(plan.shape, 4));
  // Vela 5.1 cancels such a pair too, but may then reshape the op before it.
  if (auto earlier = operand.getDefiningOp<tosa::TransposeOp>();
      earlier && llvm::is_sorted(llvm::map_to_vector(perms, [&](int32_t axis) {
        return earlier.getPerms()[axis];
      })))
    return earlier.getInput1();
  return tosa.create<tosa::TransposeOp>(
      padToRank(permuteShape(plan.shape, plan.order), 4),
      getElementTypeOrSelf(input), operand, ArrayRef(perms));
}

Value TosaBuilder::transpose(Value input, ArrayRef<int64_t> order) {
  Shape newShape = permuteShape(getShape(input), order);
  if (Layout::of(getShape(input), order).isRowMajor())
    return reshape(input, newShape);
  Transpose plan =
      chooseEquivalent({Shape(getShape(input)), Shape(order)}, target);
  int64_t count =
      countPieces(plan.shape, getStorageDType(input.getType()), target);
  if (count == 1)
    return reshape(transposeWhole(*this, input, plan), newShape);

  Shape moved = permuteShape(plan.shape, plan.order);
  int64_t longest = llvm::max_element(moved) - moved.begin();
  int64_t size = moved[longest], step = llvm::divideCeil(size, count);
  Value whole = reshape(input, plan.shape);
  SmallVector<Value> pieces;
  for (int64_t first = 0; first < size; first += step) {
    SliceRange range{first, std::min(step, size - first), 1};
    pieces.push_back(
        transpose(slice(whole, plan.order[longest], range), plan.order));
  }
  return reshape(concat(pieces, longest), newShape);
}

} // namespace mlir::armedge
