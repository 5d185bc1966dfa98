#include "Pte/Translation.h"
#include "armedge/Artifact/Ports.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Relabel.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Dialect/Types.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::armedge::pte {

Translation::Translation(Method &method) : method(method) {
  addElementwiseRules(*this);
  addLayerRules(*this);
  addMovementRules(*this);
}

Tensor Translation::call(const Twine &kernel, ArrayRef<Argument> arguments,
                         ArrayRef<int64_t> shape, std::optional<DType> dtype) {
  if (const auto *list = std::get_if<Tensors>(&arguments.front()))
    dtype = list->front().dtype;
  Tensor result = method.allocate(
      dtype ? *dtype : std::get<Tensor>(arguments.front()).dtype, shape);
  std::vector<Argument> all = arguments;
  all.emplace_back(result);
  method.callKernel(("aten::" + kernel).str(), all, {result});
  return result;
}

Tensor Translation::scalar(double value, DType dtype) {
  return method.addConstant(HostTensor::filled(dtype, {}, value));
}

Tensor Translation::convert(const Tensor &tensor, DType dtype) {
  if (tensor.dtype == dtype)
    return tensor;
  return call("_to_copy.out", {tensor, false, kNone}, tensor.shape, dtype);
}

Tensor Translation::permute(const Tensor &tensor, ArrayRef<int64_t> order) {
  if (llvm::is_sorted(order))
    return tensor;
  return call("permute_copy.out", {tensor, Shape(order)},
              applyPermutation(ArrayRef(tensor.shape), order));
}

Tensor Translation::expand(const Tensor &tensor, ArrayRef<int64_t> shape) {
  if (countElements(tensor.shape) == countElements(shape))
    return method.view(tensor, shape);
  return call("expand_copy.out", {tensor, Shape(shape), false}, shape);
}

Tensor Translation::convertCodes(const Tensor &tensor, Type type,
                                 bool quantizes) {
  QuantParams params = QuantParams::of(type);
  DType storage = getStorageDType(type);
  Tensor result =
      method.allocate(quantizes ? storage : DType::F32, tensor.shape);
  std::vector<Argument> arguments = {
      tensor,         params.getScale(), params.getZeroPoint(),
      params.minCode, params.maxCode,    getScalarType(storage)};
  if (!quantizes)
    arguments.emplace_back(kNone);
  arguments.emplace_back(result);
  method.callKernel(quantizes
                        ? "quantized_decomposed::quantize_per_tensor.out"
                        : "quantized_decomposed::dequantize_per_tensor.out",
                    arguments, {result});
  return result;
}

Tensor Translation::getCodes(Value value) {
  if (!tensors.contains(value))
    bind(value, method.addConstant(getStoredTensor(value)));
  return tensors.lookup(value);
}

Tensor Translation::getReals(Value value, std::optional<DType> dtype) {
  if (!value)
    return {};
  Type type = value.getType();
  if (!dtype)
    dtype = getRealDType(type);
  if (!isQuantizedTensor(type) && *dtype == getStorageDType(type))
    return getCodes(value);
  if (isStored(value))
    return method.addConstant(getStoredValues(value).cast(*dtype));
  Tensor tensor = getCodes(value);
  return convert(isQuantizedTensor(type)
                     ? convertCodes(tensor, type, /*quantizes=*/false)
                     : tensor,
                 *dtype);
}

LogicalResult Translation::translate(Operation *op) {
  if (isStoredOp(op))
    return success();
  auto rule = rules.find(op->getName().getTypeID());
  if (rule == rules.end() || hasChannelScales(op->getResult(0).getType()))
    return failure();
  Tensor tensor = rule->second(*this, op);
  if (!tensor)
    return failure();
  Value result = op->getResult(0);
  Type type = result.getType();
  tensor = isQuantizedTensor(type) && isFloat(tensor.dtype)
               ? convertCodes(tensor, type, /*quantizes=*/true)
               : convert(tensor, getStorageDType(type));
  bind(result,
       hasStaticShape(result) ? method.view(tensor, getShape(result)) : tensor);
  return success();
}

static void callRegion(Translation &translation, func::CallOp call,
                       int32_t delegate, const NpuProgram &program) {
  Tensors inputs, outputs;
  for (Value operand : call.getOperands())
    inputs.push_back(translation.getCodes(operand));
  for (Value result : call.getResults()) {
    outputs.push_back(translation.method.allocate(
        getStorageDType(result.getType()), getShape(result)));
    translation.bind(result, outputs.back());
  }
  Tensors arguments;
  llvm::append_range(arguments,
                     orderForDelegate<Tensor>(inputs, program.inputs));
  llvm::append_range(arguments,
                     orderForDelegate<Tensor>(outputs, program.outputs));
  translation.method.callDelegate(delegate, arguments);
}

/// State is a buffer of the method, into which its next value is copied last.
static void finish(Translation &translation, ValueRange returned,
                   const Tensors &states) {
  Method &method = translation.method;
  Tensors results;
  for (Value value : returned) {
    Tensor tensor = translation.getCodes(value);
    // Old state is about to be overwritten, and a constant is read-only.
    if (method.storages[tensor.storage].data)
      tensor = translation.call("clone.out", {tensor, kNone}, tensor.shape);
    results.push_back(tensor);
  }
  for (auto [state, next] :
       llvm::zip_equal(states, ArrayRef(results).take_back(states.size())))
    method.callKernel("aten::copy_", {state, next, false}, {state});
  for (const Tensor &output : ArrayRef(results).drop_back(states.size()))
    method.addOutput(output);
}

Expected<Method> translateProgram(const Deployment &deployment) {
  Method method("forward");
  Translation translation(method);
  func::FuncOp entry = deployment.entry;
  Expected<Boundary> boundary = Boundary::of(entry);
  if (!boundary)
    return boundary.takeError();
  Tensors arguments;
  for (const TypedPort &input : boundary->getInputs())
    arguments.push_back(method.addInput(input.port.dtype, input.port.shape));
  Tensors states;
  for (const HostTensor &codes : boundary->getInitialCodes())
    states.push_back(method.addState(codes));
  for (auto [argument, tensor] :
       llvm::zip(entry.getArguments(), llvm::concat<Tensor>(arguments, states)))
    translation.bind(argument, tensor);

  // What prepares a suppression may lack a kernel too, but is not the cause.
  if (auto ops = entry.getOps<NmsOp>(); !ops.empty())
    return makeError("{0}: ExecuTorch has no kernel for {1}; use --emit c, or "
                     "move it out of the model",
                     Layer::of((*ops.begin()).getLoc()).describe(),
                     getOperatorName(*ops.begin()));

  llvm::StringMap<int32_t> delegates;
  for (func::FuncOp function : getRegionFunctions(*deployment.module))
    delegates.try_emplace(function.getName(), delegates.size());

  for (Operation &op : entry.front().without_terminator()) {
    auto call = dyn_cast<func::CallOp>(op);
    if (call && delegates.contains(call.getCallee())) {
      int32_t delegate = delegates.lookup(call.getCallee());
      callRegion(translation, call, delegate, deployment.programs[delegate]);
    } else if (isa<quant::StorageCastOp>(op) ||
               (isa<CastOp>(op) && op.hasAttr(kRelabelMark))) {
      Value cast = op.getResult(0);
      translation.bind(cast, method.view(translation.getCodes(op.getOperand(0)),
                                         getStorageDType(cast.getType()),
                                         getShape(cast)));
    } else if (failed(translation.translate(&op))) {
      return makeError(
          "{0}: this {1} stays on the CPU, and armedge knows no "
          "portable kernel of ExecuTorch for it; rewrite the layer, "
          "or move it out of the model",
          Layer::of(op.getLoc()).describe(), getOperatorName(&op));
    }
  }
  finish(translation, entry.front().getTerminator()->getOperands(), states);
  return method;
}

} // namespace mlir::armedge::pte
