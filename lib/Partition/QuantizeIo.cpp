#include "Utils/Entry.h"
#include "Utils/IoTypes.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/InputNormalization.h"
#include "armedge/Dialect/PixelInput.h"
#include "armedge/Dialect/RangeMarks.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Partition/Passes.h"
#include "armedge/Partition/PortMarks.h"
#include <cmath>

namespace mlir::armedge {

#define GEN_PASS_DEF_QUANTIZEIOPASS
#include "armedge/Partition/Passes.h.inc"

namespace {

using Request = std::optional<IoTypeRequest>;

/// The element type of `value` if that has one scale, and otherwise null.
Type getPerTensorType(Value value) {
  return dyn_cast<quant::UniformQuantizedType>(getElementTypeOrSelf(value));
}

/// Of two quantized types for the same numbers, the one that loses less of
/// them. Either may be null.
Type getRicher(Type lhs, Type rhs) {
  if (!lhs || !rhs)
    return lhs ? lhs : rhs;
  auto rank = [](Type type) {
    QuantParams params = QuantParams::of(type);
    return std::tuple(params.bits, params.getScale(), params.getZeroPoint());
  };
  return rank(lhs) < rank(rhs) ? rhs : lhs;
}

/// How the model holds a real tensor just inside its boundary.
struct Inside {
  /// A quantized element type, or null.
  Type type;
  /// Whether some op computes or reads the tensor in float.
  bool isFloat = false;
  /// The element type that the model's file has at the boundary, or null.
  Type given;
};

Type readGivenType(Attribute mark) {
  auto given = dyn_cast_or_null<TypeAttr>(mark);
  return given &&
                 isa<Float32Type, quant::UniformQuantizedType>(given.getValue())
             ? given.getValue()
             : nullptr;
}

Inside lookInsideInput(Value input) {
  if (!isFloatTensor(input.getType()))
    return {getPerTensorType(input)};
  Inside inside;
  bool isReturned = false;
  for (Operation *user : input.getUsers()) {
    if (isa<func::ReturnOp>(user))
      isReturned = true;
    else if (isa<QuantizeOp>(user) && getPerTensorType(user->getResult(0)))
      inside.type =
          getRicher(inside.type, getPerTensorType(user->getResult(0)));
    else
      inside.isFloat = true;
  }
  inside.isFloat |= isReturned && !inside.type;
  return inside;
}

Inside lookInsideOutput(Value output, DType constantStorage) {
  if (auto dequantize = output.getDefiningOp<DequantizeOp>())
    output = dequantize.getInput();
  if (Type type = getPerTensorType(output))
    return {type};
  HostTensor stored = getStoredValues(output);
  if (!stored)
    return {.isFloat = true};
  float low = 0, high = 0;
  for (float value : stored.values<float>()) {
    if (!std::isfinite(value))
      return {.isFloat = true};
    low = std::min(low, value);
    high = std::max(high, value);
  }
  return {getCoveringType(constantStorage, low, high, output.getContext())};
}

/// Builds whatever takes the real tensor `value` to the element type `type`.
Value convert(OpBuilder &builder, Value value, Type type) {
  if (getElementTypeOrSelf(value) == type)
    return value;
  GraphBuilder graph(builder, value.getLoc());
  if (type.isF32() || isFloatTensor(value.getType())) {
    Value result = type.isF32() ? graph.create<DequantizeOp>(type, value)
                                : graph.create<QuantizeOp>(type, value);
    markAsConversion(result.getDefiningOp());
    return result;
  }
  return graph.create<RequantizeOp>(type, value);
}

/// Gives `input` the element type `type`, and its users what they had.
void retypeInput(BlockArgument input, Type type) {
  auto builder = OpBuilder::atBlockBegin(input.getOwner());
  auto uses = llvm::to_vector(llvm::make_pointer_range(input.getUses()));
  Type original = getElementTypeOrSelf(input);
  input.setType(cast<RankedTensorType>(input.getType()).clone(type));

  DenseMap<Type, Value> converted;
  auto getAs = [&](Type wanted) {
    Value &value = converted[wanted];
    if (!value)
      value = convert(builder, input, wanted);
    return value;
  };
  for (OpOperand *use : uses) {
    auto quantize = dyn_cast<QuantizeOp>(use->getOwner());
    if (Type wanted = quantize ? getPerTensorType(quantize) : nullptr)
      quantize.replaceAllUsesWith(getAs(wanted));
    else
      use->set(getAs(original));
  }
}

void retypeOutput(OpOperand &output, Type type) {
  OpBuilder builder(output.getOwner());
  Value value = output.get();
  auto dequantize = value.getDefiningOp<DequantizeOp>();
  auto stored = value.getDefiningOp<ParameterOp>();
  if (dequantize && getPerTensorType(dequantize.getInput()))
    value = dequantize.getInput();
  else if (stored && isStored(value) && !type.isF32())
    value = GraphBuilder(builder, value.getLoc())
                .constant(quantizeTensor(getStoredValues(value), type),
                          stored.getName(), type);
  output.set(convert(builder, value, type));
}

/// Puts the normalization of `input` back into the graph, in float.
void normalizeInGraph(func::FuncOp entry, BlockArgument input,
                      const InputNormalization &normalization) {
  Type real = Float32Type::get(entry.getContext());
  if (!isFloatTensor(input.getType()))
    retypeInput(input, real);
  auto uses = llvm::to_vector(llvm::make_pointer_range(input.getUses()));
  auto builder = OpBuilder::atBlockBegin(input.getOwner());
  GraphBuilder graph(builder, input.getLoc());
  Shape shape(getRank(input), 1);
  shape[normalization.axis] = normalization.means.size();
  Value result = input;
  for (auto [kind, values, name] :
       {std::tuple(BinaryKind::sub, ArrayRef(normalization.means), "means"),
        std::tuple(BinaryKind::mul, ArrayRef(normalization.gains), "gains")}) {
    result = graph.binary(
        kind, result,
        graph.constant(HostTensor::copyOf(shape, values).cast(DType::F32),
                       name));
    if (getTarget(entry).isQuantized())
      markAsConversion(result.getDefiningOp());
  }
  for (OpOperand *use : uses)
    use->set(result);
  entry.removeArgAttr(input.getArgNumber(), kNormalizationMark);
}

bool holds(Value value, DType dtype) {
  return isModelTensor(value.getType()) &&
         getRealDType(value.getType()) == dtype;
}

/// Whether the model reads the int64 `input` only as int32, if at all.
bool isReadAsInt32(Value input) {
  return holds(input, DType::I64) &&
         llvm::all_of(input.getUsers(), [](Operation *user) {
           return isa<CastOp>(user) && holds(user->getResult(0), DType::I32);
         });
}

bool isWidenedInt32(Value output) {
  auto cast = output.getDefiningOp<CastOp>();
  return cast && holds(output, DType::I64) &&
         holds(cast.getInput(), DType::I32);
}

class BoundaryTyper {
public:
  BoundaryTyper(func::FuncOp entry, IoTypeRequests requests)
      : entry(entry), signature(entry), requests(std::move(requests)) {}

  FailureOr<Change> run() {
    // Outputs come last, since they may be inputs or state passed through.
    for (BlockArgument argument : signature.getArguments())
      if (failed(typeInput(argument)))
        return failure();
    for (OpOperand &output : signature.getOutputs())
      if (failed(typeOutput(output)))
        return failure();
    updateSignature(entry);
    return changedIf(changed);
  }

private:
  /// The element type on the device, or null after an error.
  Type choose(Value value, Inside inside, const Request &request,
              const Twine &description) {
    MLIRContext *context = entry.getContext();
    if (inside.given && !request)
      return inside.given;
    if (inside.given && !inside.given.isF32())
      inside.type = inside.given;
    // Nothing reads such a tensor, so any type will do.
    if (!inside.type && !inside.isFloat)
      inside.type = getQuantizedType(DType::I8, 1, 0, context);
    if (!request)
      return inside.isFloat
                 ? getElementTypeOrSelf(value)
                 : changeStorage(inside.type, getStorageDType(inside.type));
    Type type = request->resolve(inside.type, context);
    if (!type)
      emitError(value.getLoc())
          << description
          << " is not quantized with one scale, so no integer type follows for "
             "it; in --io-type, give it a scale, as in int8:0.05, or float32";
    return type;
  }

  /// Types an input, or both the old and the new value of a state tensor.
  LogicalResult typeInput(BlockArgument input) {
    OpOperand *update = signature.getNewState(input);
    if (isReadAsInt32(input) && (!update || isWidenedInt32(update->get()))) {
      narrowInput(input);
      if (update)
        narrowOutput(*update);
    }
    if (!isFloatTensor(input.getType()) && !getPerTensorType(input))
      return success();

    Inside inside = lookInsideInput(input);
    if (update && update->get() != input) {
      Inside next = lookInsideOutput(update->get(), DType::I8);
      inside = {getRicher(inside.type, next.type),
                inside.isFloat || next.isFloat};
    }
    unsigned index = input.getArgNumber();
    inside.isFloat |= bool(entry.getArgAttr(index, kKeepFloatMark));
    if (!update)
      inside.given = readGivenType(entry.getArgAttr(index, kGivenTypeMark));
    std::optional<PixelInput> pixels = PixelInput::of(entry, index);
    Type type =
        pixels ? pixels->getExactType(/*isSigned=*/false, entry.getContext())
               : choose(input, inside, requests.arguments[index],
                        (update ? "state '" : "input '") +
                            signature.getName(input) + "'");
    if (!type)
      return failure();
    // Only scales of our own choice can take the normalization in.
    const Request &request = requests.arguments[index];
    if (auto normalization = InputNormalization::of(entry, index);
        normalization && (type.isF32() || (request && request->scale))) {
      normalizeInGraph(entry, input, *normalization);
      changed = true;
    }
    if (type != getElementTypeOrSelf(input)) {
      retypeInput(input, type);
      changed = true;
    }
    if (update)
      setOutputType(*update, type);
    return success();
  }

  LogicalResult typeOutput(OpOperand &output) {
    Value value = output.get();
    if (isWidenedInt32(value))
      narrowOutput(output);
    if (!isFloatTensor(value.getType()) && !getPerTensorType(value))
      return success();

    unsigned index = output.getOperandNumber();
    const Request &request = requests.results[index];
    bool isWide = request && request->dtype == DType::I16;
    Inside inside = lookInsideOutput(value, isWide ? DType::I16 : DType::I8);
    if (auto seen =
            entry.getResultAttrOfType<DenseF64ArrayAttr>(index, kSeenRangeMark);
        seen && seen.size() == 2 && request &&
        getByteWidth(request->dtype) == 1)
      inside.type =
          getCoveringType(DType::I8, seen[0], seen[1], entry.getContext());
    inside.isFloat |= bool(entry.getResultAttr(index, kKeepFloatMark));
    inside.given = readGivenType(entry.getResultAttr(index, kGivenTypeMark));
    Type type = choose(value, inside, request,
                       "output '" + signature.getName(output) + "'");
    if (type)
      setOutputType(output, type);
    return success(bool(type));
  }

  void setOutputType(OpOperand &output, Type type) {
    if (type == getElementTypeOrSelf(output.get()))
      return;
    retypeOutput(output, type);
    changed = true;
  }

  void narrowInput(BlockArgument input) {
    input.setType(cast<RankedTensorType>(input.getType())
                      .clone(IntegerType::get(input.getContext(), 32)));
    for (Operation *cast : llvm::to_vector(input.getUsers()))
      cast->getResult(0).replaceAllUsesWith(input);
    changed = true;
  }

  void narrowOutput(OpOperand &output) {
    output.set(output.get().getDefiningOp<CastOp>().getInput());
    changed = true;
  }

  func::FuncOp entry;
  Signature signature;
  IoTypeRequests requests;
  bool changed = false;
};

struct QuantizeIoPass
    : ReportingPass<impl::QuantizeIoPassBase<QuantizeIoPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    func::FuncOp entry = findUndividedEntry(getOperation());
    if (!entry)
      return Change::Unchanged;
    Expected<IoTypeRequests> requests = IoTypeRequests::match(*types, entry);
    if (!requests)
      return emitError(UnknownLoc::get(&getContext()),
                       toString(requests.takeError()));
    if (getTarget(entry).isQuantized())
      return BoundaryTyper(entry, std::move(*requests)).run();
    bool changed = false;
    for (auto [index, input] : llvm::enumerate(entry.getArguments()))
      if (auto normalization = InputNormalization::of(entry, index)) {
        normalizeInGraph(entry, input, *normalization);
        changed = true;
      }
    updateSignature(entry);
    return changedIf(changed);
  }
};

} // namespace

} // namespace mlir::armedge
