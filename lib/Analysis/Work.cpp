#include "armedge/Analysis/Work.h"

namespace mlir::armedge {

int64_t countMultiplications(Operation *op) {
  if (auto spectrum = dyn_cast<LogSpectrumOp>(op))
    return countElements(getShape(spectrum).drop_back()) *
           countElements(getShape(spectrum.getBasis()));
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
  static constexpr double kWorkPerOp = 3e4, kWorkPerElement = 30,
                          kWorkPerWeight = 8;
  auto roles = dyn_cast<QuantRoleInterface>(op);
  bool isFree = roles && roles.getQuantRole() == QuantRole::None;
  if (isFree || op->getNumResults() != 1 || !hasStaticShape(op->getResult(0)))
    return 0;
  // With few rows, an op waits for its weights to come from memory.
  auto weighted = dyn_cast<WeightedOpInterface>(op);
  double weights =
      weighted ? double(countElements(getShape(weighted.getWeight()))) : 0;
  return kWorkPerOp +
         std::max(double(countMultiplications(op)), kWorkPerWeight * weights) +
         kWorkPerElement * double(countElements(getShape(op->getResult(0))));
}

double estimateTotalWork(Operation *root) {
  double work = 0;
  root->walk([&](Operation *op) { work += estimateWork(op); });
  return work;
}

} // namespace mlir::armedge
