// A variable is an argument of the function until it is written. Whether it is
// state shows only at the end.

#include "Tflite/Graph.h"
#include "armedge/Dialect/Layer.h"

namespace mlir::armedge::tflite {

namespace {
enum class VarHandleSlot { Container, SharedName };
enum class CallOnceSlot { InitSubgraphIndex };
} // namespace

bool Graph::isVariableOperator(StringRef name) {
  return llvm::is_contained(
      {"VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "CALL_ONCE"}, name);
}

static Error makeVariableError(const Variable &variable, StringRef fault) {
  return makeError("its variable '{0}' {1}; pass such state in and out of the "
                   "model, and name it with --state",
                   variable.name, fault);
}

Error Graph::readVariable(Variable &variable, int32_t tensor) {
  MLIRContext *context = state.builder.getContext();
  Location location = Layer{.node = variable.name}.toLocation(context);
  Tensor entry = getTensor(tensor);
  if (index != 0 || !entry.findObstacle().empty())
    return makeVariableError(variable, "is read in a way that armedge lacks");
  Type element = getElementType(*entry.getRealDType(), context);
  if (!variable.current) {
    Shape shape = variable.initial ? Shape(variable.initial.getShape())
                                   : entry.getShape();
    if (!isWithinLimits(shape))
      return makeVariableError(variable, "is too large");
    state.numStoredElements += countElements(shape);
    state.readVariables.push_back(&variable);
    variable.current = variable.old =
        state.builder.getInsertionBlock()->addArgument(
            RankedTensorType::get(shape, element), location);
  }
  if (getElementTypeOrSelf(variable.current) != element)
    return makeVariableError(variable, "changes its type");
  return bind(tensor, variable.current, location);
}

Error Graph::writeVariable(Variable &variable, Value value) {
  if (index != 0) {
    variable.initial =
        value && !variable.old ? findConstant(value) : HostTensor();
    return variable.initial
               ? Error::success()
               : makeVariableError(variable, "starts from no constant");
  }
  if (!value)
    return makeVariableError(variable, "has a type that armedge lacks");
  variable.current = value;
  return Error::success();
}

Error Graph::buildVariableOperator(const OperatorEntry &op) {
  FlatTable options = op.table.table(OperatorSlot::BuiltinOptions);
  size_t numOperands = op.operands.size(), numResults = op.results.size();
  if (op.name == "CALL_ONCE" && index == 0) {
    Graph initializer(
        state, options.scalar<uint32_t>(CallOnceSlot::InitSubgraphIndex));
    if (initializer.index == 0)
      return makeDamagedModelError("its graph calls itself");
    if (Error error = initializer.open())
      return error;
    return initializer.build();
  }
  if (op.name == "VAR_HANDLE" && numResults == 1) {
    StringRef container = options.bytes(VarHandleSlot::Container);
    StringRef name = options.bytes(VarHandleSlot::SharedName);
    Variable &variable = state.sharedVariables[{container, name}];
    variable.name = makePlainName(name);
    handles[op.results.front()] = &variable;
    return Error::success();
  }
  Variable *variable = numOperands ? handles.lookup(op.operands[0]) : nullptr;
  if (variable && op.name == "READ_VARIABLE" && numResults == 1)
    return readVariable(*variable, op.results.front());
  if (!variable || op.name != "ASSIGN_VARIABLE" || numOperands != 2)
    return makeDamagedModelError("one of its " + op.name +
                                 " operators is out of place");
  Expected<Value> value = resolve(op.operands[1]);
  return value ? writeVariable(*variable, *value) : value.takeError();
}

} // namespace mlir::armedge::tflite
