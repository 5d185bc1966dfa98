#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/InputNormalization.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Dialect/PixelInput.h"
#include "armedge/Dialect/Scheme.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::armedge {

const Target &getTarget(Operation *op) {
  for (; op; op = op->getParentOp()) {
    auto name =
        dyn_cast_or_null<StringAttr>(op->getDiscardableAttr(kTargetMark));
    if (!name)
      continue;
    Expected<const Target &> target = findTarget(name);
    if (target)
      return *target;
    // The verifier has reported it.
    llvm::consumeError(target.takeError());
  }
  return getDefaultTarget();
}

func::FuncOp getEntryFunction(ModuleOp module) {
  if (auto main = module.lookupSymbol<func::FuncOp>("main"))
    return main;
  func::FuncOp firstPrivate;
  for (func::FuncOp function : module.getOps<func::FuncOp>()) {
    if (function->hasAttr(kRegionMark) || function.isExternal())
      continue;
    if (function.isPublic())
      return function;
    if (!firstPrivate)
      firstPrivate = function;
  }
  return firstPrivate;
}

std::string getInputName(func::FuncOp function, unsigned index) {
  auto name = function.getArgAttrOfType<StringAttr>(index, kNameMark);
  return name ? name.str() : "input_" + std::to_string(index);
}

std::string getOutputName(func::FuncOp function, unsigned index) {
  auto name = function.getResultAttrOfType<StringAttr>(index, kNameMark);
  return name ? name.str() : "output_" + std::to_string(index);
}

unsigned getNumStateTensors(func::FuncOp function) {
  return llvm::count_if(
      llvm::seq(function.getNumArguments()),
      [&](unsigned index) { return function.getArgAttr(index, kStateMark); });
}

void updateSignature(func::FuncOp function) {
  Block &body = function.front();
  function.setType(FunctionType::get(function.getContext(),
                                     body.getArgumentTypes(),
                                     body.getTerminator()->getOperandTypes()));
}

static LogicalResult checkMark(Operation *op, NamedAttribute mark, bool isValid,
                               StringRef expected) {
  if (isValid)
    return success();
  return op->emitError("expected '")
         << mark.getName().getValue() << "' to be " << expected << ", but got "
         << mark.getValue();
}

/// Checks a mark that is a string which `parse` must accept.
template <typename Parser>
static LogicalResult checkSpelling(Operation *op, NamedAttribute mark,
                                   Parser parse) {
  auto text = dyn_cast<StringAttr>(mark.getValue());
  if (!text)
    return checkMark(op, mark, false, "a string");
  if (Error error = parse(text).takeError())
    return op->emitError(llvm::toString(std::move(error)));
  return success();
}

LogicalResult ArmEdgeDialect::verifyOperationAttribute(Operation *op,
                                                       NamedAttribute mark) {
  Attribute value = mark.getValue();
  if (mark.getName() == kRegionMark) {
    auto number = dyn_cast<IntegerAttr>(value);
    return checkMark(op, mark,
                     number && number.getType().isSignlessInteger(64) &&
                         number.getInt() >= 0,
                     "a region's number");
  }
  if (mark.getName() == kTargetMark)
    return checkSpelling(op, mark, findTarget);
  if (mark.getName() == kSchemeMark)
    return checkSpelling(op, mark, Scheme::parse);
  if (mark.getName() == kCpuMark)
    return checkMark(op, mark, isa<StringAttr>(value), "a string");
  return success();
}

static LogicalResult verifyPortMark(Operation *op, Type type,
                                    NamedAttribute mark) {
  if (mark.getName() == kNameMark)
    return checkMark(op, mark, isa<StringAttr>(mark.getValue()), "a string");
  if (mark.getName() == kSchemeMark)
    return checkSpelling(op, mark, Scheme::parse);
  if (mark.getName() == kExampleShapeMark)
    return checkMark(op, mark, isa<DenseI64ArrayAttr>(mark.getValue()),
                     "an array<i64>");
  if (mark.getName() != kPermutationMark)
    return success();
  auto order = dyn_cast<DenseI64ArrayAttr>(mark.getValue());
  auto tensor = dyn_cast<RankedTensorType>(type);
  return checkMark(op, mark,
                   order && tensor && order.size() == tensor.getRank() &&
                       isPermutationVector(order),
                   "a permutation of the tensor's dimensions");
}

static LogicalResult verifyState(func::FuncOp function, unsigned index,
                                 NamedAttribute mark) {
  auto initial = dyn_cast<ElementsAttr>(mark.getValue());
  auto type = dyn_cast<RankedTensorType>(function.getArgumentTypes()[index]);
  if (!initial || !type || !type.hasStaticShape() ||
      initial.getNumElements() != type.getNumElements())
    return function.emitError("expected the initial value of state '")
           << getInputName(function, index) << "' to fit its type";
  unsigned fromEnd = function.getNumArguments() - index;
  if (fromEnd > getNumStateTensors(function) ||
      fromEnd > function.getNumResults() ||
      !function.getResultAttr(function.getNumResults() - fromEnd, kStateMark))
    return function.emitError(
        "expected state to come last among both arguments and results");
  return success();
}

LogicalResult ArmEdgeDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                       unsigned index,
                                                       NamedAttribute mark) {
  auto function = dyn_cast<func::FuncOp>(op);
  if (!function)
    return success();
  if (mark.getName() == kStateMark)
    return verifyState(function, index, mark);
  if (mark.getName() == kNormalizationMark)
    return checkMark(op, mark,
                     InputNormalization::of(function, index).has_value(),
                     "an axis of a real input, with a mean and a positive gain "
                     "for each feature");
  if (mark.getName() == kPixelsMark)
    return checkMark(op, mark, PixelInput::of(function, index).has_value(),
                     "the zero point of a real input, and perhaps an axis with "
                     "means and stds");
  return verifyPortMark(op, function.getArgumentTypes()[index], mark);
}

LogicalResult ArmEdgeDialect::verifyRegionResultAttribute(Operation *op,
                                                          unsigned,
                                                          unsigned index,
                                                          NamedAttribute mark) {
  auto function = dyn_cast<func::FuncOp>(op);
  if (!function)
    return success();
  return verifyPortMark(op, function.getResultTypes()[index], mark);
}

} // namespace mlir::armedge
