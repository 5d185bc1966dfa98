#include "TosaForVela/Utils/Graph.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge::vela {

bool isView(Operation *op) {
  auto transpose = dyn_cast_if_present<tosa::TransposeOp>(op);
  if (!transpose)
    return isa_and_present<tosa::ReshapeOp, tosa::IdentityOp>(op);
  ArrayRef<int64_t> shape = getShape(transpose.getInput1());
  return llvm::is_sorted(llvm::filter_to_vector(
      transpose.getPerms(), [&](int32_t axis) { return shape[axis] != 1; }));
}

Value skipViews(Value value) {
  while (isView(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

Value followViews(Value value) {
  while (value.hasOneUse() && isView(*value.user_begin()))
    value = value.user_begin()->getResult(0);
  return value;
}

OpOperand *getSoleUse(Value value) {
  value = followViews(value);
  return value.hasOneUse() ? &*value.use_begin() : nullptr;
}

Operation *getSoleProducer(Value value) {
  Value source = skipViews(value);
  return getSoleUse(source) ? source.getDefiningOp() : nullptr;
}

bool isWhole(tosa::SliceOp op) {
  return getShape(op.getInput1()) == getShape(op);
}

static bool differInLeadingOnesAtMost(Value lhs, Value rhs) {
  auto trim = [](Value value) {
    return getShape(value).drop_while([](int64_t size) { return size == 1; });
  };
  return trim(lhs) == trim(rhs);
}

tosa::SliceOp findMovedSlice(Value value) {
  auto slice = skipViews(value).getDefiningOp<tosa::SliceOp>();
  return slice && differInLeadingOnesAtMost(slice, value) ? slice : nullptr;
}

bool isWrittenInParts(Operation *op) {
  return isa_and_present<tosa::ConcatOp, tosa::PadOp, tosa::TileOp>(op) &&
         getShape(op->getOperand(0)) != getShape(op->getResult(0));
}

OpOperand *findJoiningUse(Value value) {
  OpOperand *use = getSoleUse(value);
  bool isJoined = use && isWrittenInParts(use->getOwner()) &&
                  !isa<tosa::TileOp>(use->getOwner()) &&
                  differInLeadingOnesAtMost(value, use->get());
  return isJoined ? use : nullptr;
}

bool isBinaryElementwise(Operation *op) {
  return isa_and_present<
      tosa::AddOp, tosa::SubOp, tosa::MulOp, tosa::IntDivOp, tosa::MinimumOp,
      tosa::MaximumOp, tosa::ArithmeticRightShiftOp, tosa::LogicalLeftShiftOp,
      tosa::LogicalRightShiftOp, tosa::BitwiseAndOp, tosa::BitwiseOrOp,
      tosa::BitwiseXorOp, tosa::LogicalAndOp, tosa::LogicalOrOp,
      tosa::LogicalXorOp, tosa::EqualOp, tosa::GreaterOp, tosa::GreaterEqualOp>(
      op);
}

bool isElementwise(Operation *op) {
  return isBinaryElementwise(op) ||
         isa<tosa::AbsOp, tosa::BitwiseNotOp, tosa::CastOp, tosa::ClzOp,
             tosa::LogicalNotOp, tosa::NegateOp, tosa::SelectOp>(op);
}

bool hasSwappableOperands(Operation *op) {
  return isa<tosa::AddOp, tosa::MulOp, tosa::MinimumOp, tosa::MaximumOp>(op);
}

std::optional<int64_t> getReducedAxis(Operation *op) {
  return TypeSwitch<Operation *, std::optional<int64_t>>(op)
      .Case<tosa::ReduceMaxOp, tosa::ReduceMinOp, tosa::ReduceSumOp,
            tosa::ReduceAnyOp, tosa::ReduceAllOp, tosa::ArgMaxOp>(
          [](auto reduction) { return int64_t(reduction.getAxis()); })
      .Default([](Operation *) { return std::nullopt; });
}

bool mayBeStoredReshaped(Value value) {
  Operation *view = nullptr;
  do {
    for (Operation *user : value.getUsers())
      if (user != view && isView(user))
        return true;
    view = value.getDefiningOp();
    value = isView(view) ? view->getOperand(0) : nullptr;
  } while (value);
  return false;
}

bool isBatch(Value value) {
  return getRank(value) > 3 && countElements(getShape(value).drop_back(3)) > 1;
}

bool isPair(Value value) {
  return getRank(value) >= 4 && getShape(value).end()[-4] == 2;
}

Shape getStackedShape(ArrayRef<int64_t> shape) {
  Shape stacked(shape);
  stacked.end()[-3] *= std::exchange(stacked.end()[-4], 1);
  return stacked;
}

std::optional<int64_t> getSplatValue(Value value) {
  APInt number;
  if (!matchPattern(value, m_ConstantInt(&number)))
    return std::nullopt;
  return number.getSExtValue();
}

} // namespace mlir::armedge::vela
