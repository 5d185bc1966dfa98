// Turns a function into a list of kernels over numbered slots, and runs it.

#include "armedge/TosaInterpreter/TosaInterpreter.h"

#include "Kernel.h"
#include "armedge/TosaFile/TosaTensors.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::armedge {
using namespace tosa_kernels;

static const RecipeTable &getRecipes() {
  static const RecipeTable recipes = [] {
    RecipeTable table;
    populateConvolutionRecipes(table);
    populateDataLayoutRecipes(table);
    populateElementwiseRecipes(table);
    populatePoolingRecipes(table);
    populateReductionRecipes(table);
    populateRescaleRecipes(table);
    populateResizeRecipes(table);
    return table;
  }();
  return recipes;
}

/// Prefixes `error` with the op, and with the name and line of its layer.
static Error blame(Operation *op, Error error) {
  std::string place = op->getName().getStringRef().str();
  if (auto name = op->getLoc()->findInstanceOf<NameLoc>())
    place += llvm::formatv(" '{0}'", name.getName().getValue());
  if (auto line = op->getLoc()->findInstanceOf<FileLineColLoc>())
    place += llvm::formatv(" at {0}:{1}", line.getFilename().getValue(),
                           line.getLine());
  return makeError("{0}: {1}", place, llvm::toString(std::move(error)));
}

/// The dtype that callers see. Inside, as in TOSA, every integer is signed.
static DType getPortDType(Type type) {
  return getElementTypeOrSelf(type).isUnsignedInteger(8) ? DType::U8
                                                         : *getTosaDType(type);
}

static HostTensor copyAs(const HostTensor &tensor, DType dtype) {
  HostTensor copy = HostTensor::allocate(dtype, tensor.getShape());
  llvm::copy(tensor.bytes(), copy.mutableBytes().begin());
  return copy;
}

namespace {
class Program : public TosaInterpreter {
public:
  Error prepare(func::FuncOp function);
  Expected<SmallVector<HostTensor>>
  run(ArrayRef<HostTensor> inputs) const override {
    return execute(inputs, /*mayWrap=*/true);
  }
  Error checkOverflows(ArrayRef<HostTensor> inputs) const override {
    return execute(inputs, /*mayWrap=*/false).takeError();
  }

private:
  struct Step {
    Operation *op;
    Kernel kernel;
    SmallVector<unsigned> operands;
    unsigned result;
    /// The slots that no later step reads.
    SmallVector<unsigned> released;
  };

  Error addSlot(Value value);
  Error prepareOp(Operation *op);
  void planReleases();
  Expected<HostTensor> runStep(const Step &step, Operands operands) const;
  Expected<SmallVector<HostTensor>> execute(ArrayRef<HostTensor> inputs,
                                            bool mayWrap) const;

  FunctionType type;
  DenseMap<Value, unsigned> slotOf;
  /// The function's arguments come first.
  std::vector<TensorInfo> slots;
  std::vector<Step> steps;
  SmallVector<unsigned> outputs;
};
} // namespace

Error Program::addSlot(Value value) {
  std::optional<DType> dtype = getTosaDType(value.getType());
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  if (!dtype || (tensor && tensor.getNumElements() == 0))
    return makeError("the type {0} cannot be run", value.getType());
  slotOf[value] = slots.size();
  slots.push_back(
      {*dtype, tensor
                   ? Shape(tensor.getShape())
                   : Shape{cast<tosa::shapeType>(value.getType()).getRank()}});
  return Error::success();
}

static ElementsAttr getConstantValues(Operation *op) {
  if (auto constant = dyn_cast<tosa::ConstOp>(op))
    return constant.getValues();
  if (auto shape = dyn_cast<tosa::ConstShapeOp>(op))
    return shape.getValues();
  return {};
}

Error Program::prepareOp(Operation *op) {
  ElementsAttr values = getConstantValues(op);
  auto recipe = getRecipes().find(op->getName().getStringRef());
  if (!values && recipe == getRecipes().end())
    return makeError("this operator cannot be run");
  if (Error error = addSlot(op->getResult(0)))
    return error;
  TensorInfo &result = slots.back();
  if (values) {
    result.constant = decodeTosaConstant(values);
    if (!result.constant)
      return makeError("it has no data, or data of the wrong size");
    return Error::success();
  }

  Step step{op, {}, {}, unsigned(slots.size() - 1)};
  OpInfo info{op, {}, result};
  for (Value operand : op->getOperands()) {
    step.operands.push_back(slotOf.lookup(operand));
    info.operands.push_back(slots[step.operands.back()]);
  }
  for (unsigned index : recipe->second.constantOperands)
    if (!info.operands[index].constant)
      return makeError("operand {0} must be a constant", index);
  if (Error error = recipe->second.prepare(info).moveInto(step.kernel))
    return error;

  auto constants =
      llvm::map_to_vector(info.operands, std::mem_fn(&TensorInfo::constant));
  if (llvm::all_of(constants, [](const HostTensor &t) { return bool(t); }))
    return runStep(step, constants).moveInto(result.constant);
  steps.push_back(std::move(step));
  return Error::success();
}

void Program::planReleases() {
  DenseSet<unsigned> needed(outputs.begin(), outputs.end());
  for (Step &step : llvm::reverse(steps))
    for (unsigned slot : step.operands)
      if (needed.insert(slot).second)
        step.released.push_back(slot);
}

Error Program::prepare(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return blame(function, makeError("it must have one block to be run"));
  type = function.getFunctionType();
  Block &body = function.front();
  for (Value argument : body.getArguments())
    if (Error error = addSlot(argument))
      return blame(function, std::move(error));
  for (Operation &op : body.without_terminator())
    if (Error error = prepareOp(&op))
      return blame(&op, std::move(error));
  for (Value value : body.getTerminator()->getOperands())
    outputs.push_back(slotOf.lookup(value));
  planReleases();
  return Error::success();
}

Expected<HostTensor> Program::runStep(const Step &step,
                                      Operands operands) const {
  Expected<HostTensor> result = step.kernel(operands);
  // Later kernels rely on the declared type, which MLIR does not fully verify.
  const TensorInfo &declared = slots[step.result];
  if (result && result->getDType() != declared.dtype)
    return makeTypeError();
  if (result && result->getShape() != ArrayRef(declared.shape))
    return makeShapeError();
  return result;
}

/// Whether `op` has dropped bits of an int32. A MUL with a shift never does.
static bool hasWrapped(Operation *op, Operands operands,
                       const HostTensor &result) {
  bool multiplies = isa<tosa::MulOp>(op) && operands[2].getElement(0) == 0;
  if ((!multiplies && !isa<tosa::LogicalLeftShiftOp>(op)) ||
      operands[0].getDType() != DType::I32)
    return false;
  HostTensor lhs = operands[0].broadcastTo(result.getShape());
  HostTensor rhs = operands[1].broadcastTo(result.getShape());
  for (auto [a, b, value] :
       llvm::zip(lhs.values<int32_t>(), rhs.values<int32_t>(),
                 result.values<int32_t>()))
    if (a * (multiplies ? b : int64_t(1) << b) != value)
      return true;
  return false;
}

Expected<SmallVector<HostTensor>> Program::execute(ArrayRef<HostTensor> inputs,
                                                   bool mayWrap) const {
  if (inputs.size() != type.getNumInputs())
    return makeError("the TOSA graph takes {0} inputs, but got {1}",
                     type.getNumInputs(), inputs.size());
  std::vector<HostTensor> values(slots.size());
  for (auto [index, input] : llvm::enumerate(inputs)) {
    const TensorInfo &slot = slots[index];
    DType dtype = getPortDType(type.getInput(index));
    if (input.getDType() != dtype || input.getShape() != ArrayRef(slot.shape))
      return makeError("input {0} of the TOSA graph is {1}{2}, but got {3}{4}",
                       index, getDTypeName(dtype), formatShape(slot.shape),
                       getDTypeName(input.getDType()),
                       formatShape(input.getShape()));
    values[index] = input.cast(slot.dtype);
  }

  auto read = [&](unsigned slot) {
    return slots[slot].constant ? slots[slot].constant : values[slot];
  };
  for (const Step &step : steps) {
    auto operands = llvm::map_to_vector<5>(step.operands, read);
    if (Error error = runStep(step, operands).moveInto(values[step.result]))
      return blame(step.op, std::move(error));
    if (!mayWrap && hasWrapped(step.op, operands, values[step.result]))
      return blame(step.op,
                   makeError("an int32 overflows, and what the NPU then gives "
                             "is unknown; keep the values that reach this op "
                             "within its range"));
    for (unsigned slot : step.released)
      values[slot] = {};
  }

  // Copies, since a result may be a view of an input or of an attribute.
  SmallVector<HostTensor> results;
  for (auto [slot, resultType] : llvm::zip_equal(outputs, type.getResults()))
    results.push_back(copyAs(read(slot), getPortDType(resultType)));
  return results;
}

Expected<std::unique_ptr<TosaInterpreter>>
TosaInterpreter::create(func::FuncOp function) {
  auto program = std::make_unique<Program>();
  if (Error error = program->prepare(function))
    return error;
  return program;
}

} // namespace mlir::armedge
