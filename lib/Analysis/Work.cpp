#include "armedge/Analysis/Work.h"

namespace mlir::armedge {

int64_t countMultiplications(Operation *op) {
  if (!isa<WeightedOpInterface, MatmulOp>(op))
    return 0;
  int64_t results = countElements(getShape(op->getResult(0)));
  if (isa<MatmulOp>(op))
    return results * getShape(op->getOperand(0)).back();
  auto weighted = cast<WeightedOpInterface>(op);
  if (weighted.getTransposed())
    results = countElements(getShape(weighted.getInput()));
  return results * countElements(getShape(weighted.getWeight()).drop_front());
}

double estimateWork(Operation *op) {
  static constexpr double kWorkPerOp = 3e4, kWorkPerElement = 30;
  auto roles = dyn_cast<QuantRoleInterface>(op);
  bool isFree = roles && roles.getQuantRole() == QuantRole::None;
  if (isFree || op->getNumResults() != 1 || !hasStaticShape(op->getResult(0)))
    return 0;
  return kWorkPerOp + double(countMultiplications(op)) +
         kWorkPerElement * double(countElements(getShape(op->getResult(0))));
}

double estimateTotalWork(Operation *root) {
  double work = 0;
  root->walk([&](Operation *op) { work += estimateWork(op); });
  return work;
}

} // namespace mlir::armedge
