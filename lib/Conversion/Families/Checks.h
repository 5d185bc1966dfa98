// The limits that several families share.

#ifndef ARMEDGE_CONVERSION_FAMILIES_CHECKS_H
#define ARMEDGE_CONVERSION_FAMILIES_CHECKS_H

#include "Families/Families.h"

namespace mlir::armedge {

/// For an op on `[N, C, spatial...]`.
inline MaybeRefusal checkChannels(Operation *op, const Target &target) {
  int64_t limit = target.limits.maxAxis;
  if (getShape(op->getOperand(0))[1] <= limit &&
      getShape(op->getResult(0))[1] <= limit)
    return kLegal;
  return Refusal{llvm::formatv("it has more than {0} channels", limit),
                 "use several narrower layers"};
}

inline MaybeRefusal checkRows(int64_t length, const Target &target) {
  if (length > target.limits.maxAxis)
    return Refusal{llvm::formatv("it runs along more than {0} elements",
                                 target.limits.maxAxis),
                   "split the axis in two"};
  return kLegal;
}

inline MaybeRefusal checkSameKind(Operation *op) {
  if (isRealTensor(op->getOperand(0).getType()) !=
      isRealTensor(op->getResult(0).getType()))
    return Refusal{"it mixes integers and floats",
                   "run armedge-decompose before quantizing"};
  return kLegal;
}

template <typename OpT>
MaybeRefusal checkNotTraining(OpT op, const Target &) {
  if (op.getTraining())
    return Refusal{"it is in training mode", "call model.eval() before export"};
  return kLegal;
}

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_FAMILIES_CHECKS_H
