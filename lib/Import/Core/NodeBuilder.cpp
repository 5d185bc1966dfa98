#include "Core/NodeBuilder.h"
#include "Core/StoredData.h"
#include "armedge/Support/Limits.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Diagnostics.h"

namespace mlir::armedge {

Value NodeBuilder::refuse(const Twine &reason) {
  if (refusal.empty())
    refusal = reason.str();
  return full({}, 0, builder.getF32Type());
}

bool NodeBuilder::require(bool condition, const Twine &reason) {
  if (!condition)
    refuse(reason);
  return !isRefused();
}

bool NodeBuilder::requireRank(Value tensor, int64_t least, int64_t most) {
  int64_t rank = getRank(tensor);
  return require(rank >= least && rank <= most,
                 "an operand of rank " + Twine(rank) + " is not supported");
}

bool NodeBuilder::requireShape(ArrayRef<int64_t> shape) {
  if (!isWithinLimits(shape))
    refuse("it would have a tensor of shape " +
           formatShape(shape.take_front(32)) + ", but the limit is " +
           Twine(kMaxTensorRank) + " dimensions and " +
           Twine(kMaxTensorElements) + " elements");
  return !isRefused();
}

void NodeBuilder::requireShapesBuilt() {
  for (Operation &op : *builder.getInsertionBlock())
    for (Value result : op.getResults())
      if (!isRefused())
        requireShape(getShape(result));
}

int64_t NodeBuilder::wrapAxis(int64_t axis, int64_t rank) {
  // PyTorch lets a tensor of rank 0 have one axis.
  rank = std::max<int64_t>(rank, 1);
  if (axis >= -rank && axis < rank)
    return axis < 0 ? axis + rank : axis;
  refuse("its axis " + Twine(axis) + " is out of range");
  return 0;
}

OpFoldResult NodeBuilder::getSize(Value tensor, int64_t axis) {
  if (!requireRank(tensor, std::max(axis + 1, -axis)))
    return builder.getI64IntegerAttr(1);
  return GraphBuilder::getSize(tensor, wrapAxis(axis, getRank(tensor)));
}

int64_t NodeBuilder::getStaticSize(Value tensor, int64_t axis) {
  std::optional<int64_t> size = getConstantIntValue(getSize(tensor, axis));
  require(size.has_value(), "it works along a dynamic dimension; export the "
                            "model with a fixed size there");
  return size.value_or(1);
}

std::string buildOrRefuse(OpBuilder &target, NodeBuilder &node,
                          function_ref<void()> build,
                          function_ref<void()> checkResults) {
  std::string diagnosis;
  ScopedDiagnosticHandler handler(target.getContext(),
                                  [&](Diagnostic &diagnostic) {
                                    if (diagnosis.empty())
                                      diagnosis = diagnostic.str();
                                  });
  Block draft;
  node.builder.setInsertionPointToEnd(&draft);
  build();
  for (Operation &built : draft)
    if (node.isRefused() || failed(built.getName().verifyInvariants(&built)))
      break;
  if (diagnosis.empty() && checkResults)
    checkResults();
  if (!node.getRefusal().empty())
    return node.getRefusal().str();
  if (diagnosis.empty())
    target.getInsertionBlock()->getOperations().splice(
        target.getInsertionPoint(), draft.getOperations());
  return diagnosis;
}

} // namespace mlir::armedge
