#include "Boundary/State.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"

namespace mlir::armedge {

BlockArgument beginState(func::FuncOp entry, BlockArgument input, Value next) {
  Builder builder(entry);
  std::string name = getInputName(entry, input.getArgNumber());
  DictionaryAttr marks =
      builder.getDictionaryAttr({{kNameMark, builder.getStringAttr(name)},
                                 {kStateMark, builder.getUnitAttr()}});
  // These fail only for a kind of function that has a fixed type.
  std::ignore = entry.insertArgument(entry.getNumArguments(), input.getType(),
                                     marks, input.getLoc());
  std::ignore =
      entry.insertResult(entry.getNumResults(), next.getType(), marks);
  cast<func::ReturnOp>(entry.front().getTerminator())
      .getOperandsMutable()
      .append(next);
  return entry.getArguments().back();
}

static Shape dropUnitAxes(Value value) {
  return Shape(llvm::make_filter_range(getShape(value),
                                       [](int64_t size) { return size != 1; }));
}

Error finishState(func::FuncOp entry, BlockArgument old, StringRef output) {
  Signature signature(entry);
  std::string name = signature.getName(old);
  OpOperand &result = *signature.getNewState(old);
  Value next = result.get();
  Type element = getElementTypeOrSelf(old);
  // The ops that would make the two agree are not TOSA's.
  bool isTosa = !entry.getOps<tosa::TosaOp>().empty();
  bool agree =
      getElementTypeOrSelf(next) == element ||
      (isQuantizedTensor(old.getType()) && isQuantizedTensor(next.getType()));
  if (!isModelTensor(old.getType()) || !isModelTensor(next.getType()) ||
      !agree || dropUnitAxes(next) != dropUnitAxes(old) ||
      (isTosa && next.getType() != old.getType()))
    return makeError("--state joins input '{0}' of type {1} with '{2}' of type "
                     "{3}; name the output that is fed back to that input",
                     name, old.getType(), output, next.getType());
  if (isTosa && !holdsReals(element))
    emitWarning(UnknownLoc::get(entry.getContext()))
        << "the file tells no scales, so state '" << name
        << "' starts at the code 0; check that it and '" << output
        << "' have one scale, and a zero point of 0";

  OpBuilder builder(result.getOwner());
  GraphBuilder graph(builder, next.getLoc());
  if (getShape(next) != getShape(old))
    next = graph.reshape(next, getShape(old));
  if (next.getType() != old.getType())
    next = RequantizeOp::create(builder, graph.location, old.getType(), next);
  result.set(next);
  updateSignature(entry);
  HostTensor zeros =
      HostTensor::filled(getRealDType(element), getShape(old), 0);
  entry.setArgAttr(old.getArgNumber(), kStateMark,
                   storeTensor(zeros, name, entry.getContext()));
  return Error::success();
}

} // namespace mlir::armedge
