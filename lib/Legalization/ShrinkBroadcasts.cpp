#include "Utils/PlainLayers.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include "armedge/Kernels/Movement.h"
#include <cmath>

namespace mlir::armedge {

#define GEN_PASS_DEF_SHRINKBROADCASTSPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

bool repeatsAlong(const HostTensor &tensor, int64_t axis) {
  AxisView view(tensor.getShape(), axis);
  size_t step = view.inner * getByteWidth(tensor.getDType());
  size_t length = view.size * step;
  return view.size > 1 &&
         llvm::all_of(llvm::seq(view.outer), [&](size_t index) {
           ArrayRef<char> run = tensor.bytes().slice(index * length, length);
           return run.drop_front(step) == run.drop_back(step);
         });
}

/// What broadcasts to the stored or expanded `value`, or else `value`.
Value findUnrepeated(Value value, Operation *user) {
  if (auto expand = value.getDefiningOp<ExpandOp>())
    return mayAbsorb(user, expand) ? expand.getInput() : value;
  HostTensor tensor = getStoredTensor(value);
  // A smaller one is read faster than an op starts.
  static constexpr int64_t kLeastElements = 512;
  if (!tensor || tensor.getNumElements() < kLeastElements)
    return value;
  for (int64_t axis : llvm::seq(tensor.getRank()))
    if (repeatsAlong(tensor, axis))
      tensor = sliceAxis(tensor, axis, 0, 1);
  return tensor.getShape() == getShape(value)
             ? value
             : storeLike(tensor, value, value.getDefiningOp());
}

/// A producer applies a clamp for free.
bool turnIntoClamp(BinaryOp op) {
  bool isMax = op.getKind() == BinaryKind::max;
  unsigned variable = isStored(op.getLhs()) ? 1 : 0;
  Value input = op.getOperand(variable);
  std::optional<double> bound = getStoredScalar(op.getOperand(1 - variable));
  if ((!isMax && op.getKind() != BinaryKind::min) || !bound ||
      !std::isfinite(*bound) || input.getType() != op.getType())
    return false;
  OpBuilder builder(op);
  Value clamp = GraphBuilder(builder, op.getLoc())
                    .clamp(input, isMax ? bound : std::nullopt,
                           isMax ? std::nullopt : bound);
  clamp.getDefiningOp()->setDiscardableAttrs(
      op->getDiscardableAttrDictionary());
  op.replaceAllUsesWith(clamp);
  return true;
}

bool shrinkBroadcasts(Block &body) {
  bool changed = false;
  // The layers of a model may all read one mask.
  DenseMap<Value, Value> unrepeated;
  for (auto op : body.getOps<BinaryOp>()) {
    if (op->hasAttr(kKeepFloatMark) || !isFloatTensor(op.getType()))
      continue;
    for (unsigned index : {1, 0}) {
      // Two operands that both broadcast are slower than one that is whole.
      Value operand = op.getOperand(index), other = op.getOperand(1 - index);
      if (getShape(other) != getShape(op) || isStored(other) ||
          !isFloatTensor(operand.getType()))
        continue;
      Value small = unrepeated.lookup(operand);
      if (!small)
        small = findUnrepeated(operand, op);
      if (isStored(operand))
        unrepeated[operand] = small;
      op.setOperand(index, small);
      changed |= small != operand;
    }
    changed |= turnIntoClamp(op);
  }
  return changed;
}

struct ShrinkBroadcastsPass
    : ReportingPass<impl::ShrinkBroadcastsPassBase<ShrinkBroadcastsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteFloatGraphs(getOperation(), shrinkBroadcasts);
  }
};

} // namespace

} // namespace mlir::armedge
