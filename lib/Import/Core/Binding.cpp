#include "Core/Binding.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge {

Binding Binding::makeView(Value view) const {
  Binding result = *this;
  result.value = view;
  return result;
}

FailureOr<SmallVector<Operation *>> Binding::getChain() const {
  SmallVector<Operation *> chain;
  for (Value link = value; link != base; link = chain.back()->getOperand(0)) {
    Operation *op = link.getDefiningOp();
    if (!isa_and_nonnull<AliasOp, CastOp, CloneOp, DropoutOp, ExpandOp,
                         PermuteOp, ReshapeOp, SliceOp, TakeOp, ToCopyOp>(op))
      return failure();
    chain.push_back(op);
  }
  return chain;
}

LogicalResult Binding::refresh(OpBuilder &builder) {
  if (base == *memory)
    return success();
  FailureOr<SmallVector<Operation *>> chain = getChain();
  if (failed(chain))
    return failure();
  value = base = *memory;
  for (Operation *op : llvm::reverse(*chain)) {
    Operation *again = builder.clone(*op);
    again->setOperand(0, value);
    value = again->getResult(0);
  }
  return success();
}

/// The operand of the view `op`, once `part` is written over its result.
static Value writeThrough(GraphBuilder &graph, Operation *op, Value part) {
  Value whole = op->getOperand(0);
  Type element = getElementTypeOrSelf(whole);
  return TypeSwitch<Operation *, Value>(op)
      .Case(
          [&](ReshapeOp) { return graph.reshape(part, graph.getSizes(whole)); })
      .Case([&](PermuteOp permute) {
        return graph.permute(part, invertPermutationVector(permute.getOrder()));
      })
      .Case([&](SliceOp slice) {
        return graph.create<UpdateSliceOp>(
            element, whole, part, slice.getDynamicSizes(), slice.getAxis(),
            slice.getStart(), slice.getEnd(), slice.getStep());
      })
      .Case([&](TakeOp take) {
        return graph.create<PutOp>(element, whole, take.getIndices(), part,
                                   take.getAxis());
      })
      .Default([&](Operation *) {
        // An expanded view holds each element several times.
        return whole.getType() == op->getResult(0).getType() ? part : Value();
      });
}

LogicalResult Binding::write(GraphBuilder &graph, Value newValue) {
  FailureOr<SmallVector<Operation *>> chain = getChain();
  if (failed(chain))
    return failure();
  for (Operation *op : *chain) {
    newValue = writeThrough(graph, op, newValue);
    if (!newValue || graph.hasFailed())
      return failure();
  }
  *memory = newValue;
  return success();
}

} // namespace mlir::armedge
