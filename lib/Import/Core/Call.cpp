#include "Core/Call.h"
#include "Core/Recipes.h"
#include "Core/StoredExpression.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Support/Limits.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::armedge {

using pt2::Argument;
using Kind = Argument::Kind;

Type getExportedType(const pt2::Graph &graph, const Argument &argument,
                     MLIRContext *context) {
  Builder builder(context);
  if (const pt2::TensorMeta *meta = graph.findMeta(argument)) {
    std::optional<DType> dtype = pt2::getDType(meta->scalarType);
    return RankedTensorType::get(
        meta->shape, dtype && meta->isStrided ? getElementType(*dtype, context)
                                              : builder.getNoneType());
  }
  switch (argument.kind) {
  case Kind::SymInt:
  case Kind::Int:
    return builder.getI64Type();
  case Kind::SymFloat:
  case Kind::Float:
    return builder.getF64Type();
  case Kind::SymBool:
  case Kind::Bool:
    return builder.getI1Type();
  default:
    return builder.getNoneType();
  }
}

Value makeLiteral(GraphBuilder &graph, const Argument &number) {
  if (number.kind == Kind::Bool)
    return LiteralOp::create(graph.builder, graph.location,
                             graph.builder.getI1Type(),
                             graph.builder.getBoolAttr(number.integer));
  return number.kind == Kind::Int ? graph.literal(number.integer)
                                  : graph.literal(number.real);
}

Call::Call(OpBuilder &builder, Location location, const pt2::Graph &graph,
           const pt2::Node &node, function_ref<Value(StringRef)> lookUp,
           const llvm::StringSet<> &usedNames)
    : NodeBuilder(builder, location), graph(graph), node(node), lookUp(lookUp),
      usedNames(usedNames), results(pt2::flatten(node.outputs)),
      wasRead(node.inputs.size()) {}

void Call::requireArgumentsRead() {
  // The recorded type of the result shows all that these do.
  ignore({"dtype", "layout", "pin_memory", "non_blocking", "cudnn_enabled",
          "cudnn_enable", "out"});
  for (auto [argument, read] : llvm::zip_equal(node.inputs, wasRead))
    require(read || argument.kind == Kind::None,
            "its argument '" + argument.name + "' is not supported");
}

void Call::ignore(std::initializer_list<Key> keys) {
  for (Key key : keys)
    find(key);
}

const Argument *Call::find(Key key) {
  current = key.name;
  for (auto [index, argument] : llvm::enumerate(node.inputs)) {
    if (key.position < 0 ? argument.name != key.name : index != key.position)
      continue;
    wasRead[index] = true;
    current = argument.name;
    return argument.kind == Kind::None ? nullptr : &argument;
  }
  return nullptr;
}

const Argument &Call::get(Key key) {
  static const Argument none;
  const Argument *argument = find(key);
  return argument ? *argument : none;
}

ArrayRef<Argument> Call::getList(Key key) {
  const Argument *argument = find(key);
  if (!argument)
    return {};
  return argument->kind == Kind::List ? ArrayRef(argument->items)
                                      : ArrayRef(*argument);
}

Value Call::refuseArgument(const Argument &argument, StringRef expected) {
  if (current.empty())
    return refuse("it lacks an argument");
  if (argument.isReference() && argument.kind != Kind::Tensor)
    return refuse("its argument '" + current +
                  "' depends on a dynamic size or on data; export the model "
                  "with a fixed value");
  return refuse("its argument '" + current + "' is not " + expected);
}

bool Call::isTensor(Key key) { return get(key).kind == Kind::Tensor; }

Value Call::toValue(const Argument &argument) {
  if (argument.isNumber())
    return makeLiteral(*this, argument);
  if (!argument.isReference())
    return refuseArgument(argument, "a tensor or a number");
  Value value = lookUp(argument.text);
  if (isQuantizedTensor(value.getType()))
    return refuse("it computes on quantized codes; dequantize them first");
  if (isa<NoneType>(getElementTypeOrSelf(value)))
    return refuse("an operand is sparse or of another unsupported type");
  return value;
}

Value Call::value(Key key) { return toValue(get(key)); }

Value Call::tensor(Key key) { return toTensor(*this, value(key)); }

SmallVector<Value> Call::optionalTensors(Key key) {
  return llvm::map_to_vector(
      pt2::flatten(getList(key)), [&](const Argument *item) {
        return item->kind == Kind::None ? Value()
                                        : toTensor(*this, toValue(*item));
      });
}

SmallVector<Value> Call::tensors(Key key) {
  SmallVector<Value> values = optionalTensors(key);
  if (values.empty() || llvm::is_contained(values, Value()))
    return {refuseArgument(get(key), "a list of tensors")};
  return values;
}

Value Call::codes(Key key) {
  Value value = isTensor(key) ? lookUp(get(key).text) : Value();
  return value && isQuantizedTensor(value.getType()) ? value : tensor(key);
}

OpFoldResult Call::toSize(const Argument &argument) {
  if (argument.kind == Kind::SymInt) {
    Value size = lookUp(argument.text);
    if (size.getType().isInteger(64))
      return size;
  }
  if (argument.kind != Kind::Int && argument.kind != Kind::Bool)
    refuseArgument(argument, "an integer");
  return builder.getI64IntegerAttr(argument.integer);
}

int64_t Call::toInteger(const Argument &argument) {
  double value = toReal(argument);
  // Products of two such numbers cannot overflow.
  if (argument.kind != Kind::Float && std::abs(value) <= 2 * kMaxTensorElements)
    return value;
  refuseArgument(argument, "an integer of a sensible size");
  return 1;
}

double Call::toReal(const Argument &argument) {
  const pt2::TensorMeta *result =
      results.empty() ? nullptr : graph.findMeta(*results.front());
  if (argument.isInexactAsReal() && result &&
      result->scalarType == pt2::ScalarType::Int64)
    refuse("its argument '" + current +
           "' is too large to be kept exactly; keep it below 2**53");
  if (argument.isNumber())
    return argument.real;
  if (argument.isReference() && argument.kind != Kind::Tensor)
    if (std::optional<double> known = getStoredScalar(lookUp(argument.text)))
      return *known;
  refuseArgument(argument, "a number");
  return 1;
}

int64_t Call::integer(Key key, std::optional<int64_t> fallback) {
  return fallback && !has(key) ? *fallback : toInteger(get(key));
}

double Call::real(Key key, std::optional<double> fallback) {
  return fallback && !has(key) ? *fallback : toReal(get(key));
}

StringRef Call::text(Key key, StringRef fallback) {
  const Argument *argument = find(key);
  if (argument && argument->kind != Kind::String)
    refuseArgument(*argument, "a string");
  return argument ? StringRef(argument->text) : fallback;
}

StringAttr Call::textAttribute(Key key) {
  return has(key) ? builder.getStringAttr(text(key)) : nullptr;
}

Shape Call::integers(Key key) {
  return Shape(llvm::map_range(
      getList(key), [&](const Argument &item) { return toInteger(item); }));
}

SmallVector<double> Call::reals(Key key) {
  return llvm::map_to_vector(
      getList(key), [&](const Argument &item) { return toReal(item); });
}

Shape Call::perAxis(Key key, int64_t count, std::optional<int64_t> fallback) {
  Shape values = integers(key);
  if (values.size() == count)
    return values;
  if (values.size() > 1 || (values.empty() && !fallback))
    refuseArgument(get(key), "one integer for each axis");
  return Shape(count, values.empty() ? fallback.value_or(1) : values.front());
}

OpFoldResult Call::size(Key key, std::optional<int64_t> fallback) {
  if (fallback && !has(key))
    return builder.getI64IntegerAttr(*fallback);
  return toSize(get(key));
}

Sizes Call::sizes(Key key) {
  return Sizes(
      llvm::map_range(getList(key), [&](const Argument &item) -> OpFoldResult {
        if (item.kind == Kind::SymInt)
          return toSize(item);
        return builder.getI64IntegerAttr(toInteger(item));
      }));
}

int64_t Call::axis(Key key, Value tensor, std::optional<int64_t> fallback) {
  return wrapAxis(integer(key, fallback), getRank(tensor));
}

Shape Call::axes(Key key, Value tensor) {
  Shape axes = integers(key);
  if (axes.empty() || getRank(tensor) == 0)
    return getAxesFrom(0, tensor);
  for (int64_t &axis : axes)
    axis = wrapAxis(axis, getRank(tensor));
  llvm::sort(axes);
  return axes;
}

static const pt2::TensorMeta &orRefuse(Call &call,
                                       const pt2::TensorMeta *meta) {
  static const pt2::TensorMeta standIn{pt2::ScalarType::Float32};
  call.require(meta, "it has a number where a tensor belongs");
  return meta ? *meta : standIn;
}

const pt2::TensorMeta &Call::getMeta(Key key) {
  return orRefuse(*this, graph.findMeta(get(key)));
}

const pt2::TensorMeta &Call::getResultMeta(size_t index) {
  return orRefuse(*this, index < results.size()
                             ? graph.findMeta(*results[index])
                             : nullptr);
}

Type Call::getResultElementType(size_t index) {
  if (index < results.size()) {
    Type type = getElementTypeOrSelf(
        getExportedType(graph, *results[index], builder.getContext()));
    if (!isa<NoneType>(type))
      return type;
  }
  return getElementTypeOrSelf(
      refuse("its result is sparse or of another unsupported type"));
}

Sizes Call::asResultSizes(Sizes sizes) {
  ArrayRef<int64_t> shape = getResultMeta().shape;
  for (auto [size, recorded] : llvm::zip(sizes, shape))
    if (!ShapedType::isDynamic(recorded) &&
        getConstantIntValue(size).value_or(-1) < 0)
      size = builder.getI64IntegerAttr(recorded);
  return sizes;
}

HostTensor Call::freeze(Value tensor) {
  while (isa_and_nonnull<AliasOp, CloneOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  auto stored = tensor.getDefiningOp<ParameterOp>();
  if (!stored || stored.getTrainable())
    return {};
  frozenTensors.push_back(tensor);
  return getStoredTensor(tensor);
}

bool Call::freezeIfFixed(Value tensor) {
  std::optional<StoredExpression> expression = StoredExpression::of(tensor);
  if (!expression || expression->findTrainable())
    return false;
  freezeAll(expression->getSources());
  return true;
}

Value getPromotedInput(Call &call) {
  return call.cast(call.tensor(0), call.getResultElementType());
}

} // namespace mlir::armedge
