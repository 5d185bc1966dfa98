// A tensor that was written in parts has one scale for all of them. These
// rewrites let its readers go around it.

#include "Decompositions/Decompositions.h"
#include <numeric>

namespace mlir::armedge {

static int64_t getLast(SliceRange range) {
  return range.first + (range.count - 1) * range.step;
}

/// The step of a single position means nothing, and becomes 0.
template <typename OpT>
static std::optional<SliceRange> findStaticRange(OpT op) {
  if (!op.getDynamicSizes().empty() || !hasStaticShape(op.getInput()))
    return std::nullopt;
  SliceRange range = op.getRange();
  if (range.count == 1)
    range.step = 0;
  return range.count > 0 ? std::optional(range) : std::nullopt;
}

static bool isMultiple(int64_t number, int64_t of) {
  return of == 0 ? number == 0 : number % of == 0;
}

static bool mayOverlap(SliceRange lhs, SliceRange rhs) {
  return lhs.first <= getLast(rhs) && rhs.first <= getLast(lhs) &&
         isMultiple(lhs.first - rhs.first, std::gcd(lhs.step, rhs.step));
}

static bool liesWithin(SliceRange inner, SliceRange outer) {
  return inner.first >= outer.first && getLast(inner) <= getLast(outer) &&
         isMultiple(inner.first - outer.first, outer.step) &&
         isMultiple(inner.step, outer.step);
}

/// The write along `axis` whose result `value` is. Reshapes that leave that
/// axis whole, as those of `x[0, :2]` do, may lie between.
static UpdateSliceOp findWrite(Value value, int64_t axis) {
  Value source = value;
  while (auto reshape = source.getDefiningOp<ReshapeOp>())
    source = reshape.getInput();
  auto write = source.getDefiningOp<UpdateSliceOp>();
  if (!write || !findStaticRange(write))
    return nullptr;
  auto locate = [](ArrayRef<int64_t> shape, int64_t axis) {
    return std::pair(countElements(shape.take_front(axis)), shape[axis]);
  };
  return locate(getShape(write), write.getAxis()) ==
                 locate(getShape(value), axis)
             ? write
             : nullptr;
}

static Value shapeLike(Value value, Value model, GraphBuilder &graph) {
  return getShape(value) == getShape(model)
             ? value
             : graph.reshape(value, getShape(model));
}

/// A slice that lies within a write reads the written values, and one that lies
/// beside it reads the tensor as it was.
static Value readAroundWrites(SliceOp op, GraphBuilder &graph) {
  std::optional<SliceRange> read = findStaticRange(op);
  if (!read)
    return nullptr;
  int64_t axis = op.getAxis();
  Value source = op.getInput();
  while (UpdateSliceOp write = findWrite(source, axis)) {
    SliceRange written = *findStaticRange(write);
    bool isWithin = liesWithin(*read, written);
    if (!isWithin && mayOverlap(*read, written))
      break;
    axis = write.getAxis();
    source = isWithin ? write.getValues() : write.getInput();
    if (int64_t step = std::max<int64_t>(written.step, 1); isWithin)
      read = SliceRange{(read->first - written.first) / step, read->count,
                        read->step / step};
  }
  if (source == op.getInput())
    return nullptr;
  if (read->count != getShape(source)[axis])
    source = graph.slice(source, axis, read->first, getLast(*read) + 1,
                         std::max<int64_t>(read->step, 1));
  return shapeLike(source, op, graph);
}

/// `x[a:b] *= c` writes twice.
static Value skipOverwrittenWrite(UpdateSliceOp op, GraphBuilder &graph) {
  std::optional<SliceRange> written = findStaticRange(op);
  UpdateSliceOp earlier =
      written ? findWrite(op.getInput(), op.getAxis()) : nullptr;
  if (!earlier || !liesWithin(*findStaticRange(earlier), *written))
    return nullptr;
  Value input = shapeLike(earlier.getInput(), op, graph);
  Operation *copy = graph.builder.clone(*op);
  copy->setOperand(0, input);
  return copy->getResult(0);
}

void populateMovementDecompositions(RewritePatternSet &patterns) {
  addDecomposition(patterns, readAroundWrites);
  addDecomposition(patterns, skipOverwrittenWrite);
}

} // namespace mlir::armedge
