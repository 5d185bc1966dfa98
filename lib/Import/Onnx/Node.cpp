#include "Onnx/Node.h"
#include "Core/Recipes.h"
#include "Layers/Quantization.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Support/Limits.h"

namespace mlir::armedge::from_onnx {

using onnx::AttributeProto;

bool hasPlainCodes(Value value) {
  return isQuantizedTensor(value.getType()) &&
         !hasChannelScales(value.getType()) && QuantParams::of(value).bits == 8;
}

Value toIntegers(NodeBuilder &node, Value codes) {
  QuantParams params = QuantParams::of(codes);
  Value reals = dequantize(node, codes, getElementTypeOrSelf(codes));
  Value steps =
      node.unary(UnaryKind::round, scale(node, reals, 1 / params.getScale()));
  return node.cast(
      add(node, steps, node.literal(double(params.getZeroPoint()))),
      getElementType(getStorageDType(codes.getType()), codes.getContext()));
}

void Node::requireOperandsRead() {
  for (auto [index, input] : llvm::enumerate(operands.inputs))
    require(!input || wasRead[index],
            "its input " + Twine(index) + " is not supported");
  for (StringRef name : operands.attributes.keys())
    require(readAttributes.contains(name),
            "its attribute '" + toText(name) + "' is not supported");
}

void Node::ignore(std::initializer_list<StringRef> attributes) {
  readAttributes.insert_range(attributes);
}

const Item &Node::item(int input) {
  static const Item absent;
  if (input >= getNumInputs())
    return absent;
  wasRead[input] = true;
  return operands.inputs[input];
}

Value Node::toValue(const Item &item) {
  Value value = materialize(item, main);
  if (!value)
    return refuse(item ? "it has a sequence where a tensor belongs"
                       : "it lacks an input");
  if (!isQuantizedTensor(value.getType()))
    return value;
  return hasPlainCodes(value)
             ? toIntegers(*this, value)
             : refuse("it computes on quantized codes; dequantize them first");
}

Value Node::operand(int input, int64_t rank) {
  HostTensor data = findConstant(input);
  if (!data || data.getNumElements() != 1 || data.getRank() > rank ||
      data.getDType() == DType::Bool)
    return tensor(input);
  return isFloat(data.getDType()) ? literal(data.getElement(0))
                                  : literal(bounds(input).front());
}

ArrayRef<Item> Node::sequence(int input) {
  if (require(bool(item(input).sequence), "it needs a sequence"))
    return *item(input).sequence;
  return {};
}

ArrayRef<int64_t> Node::shapeOf(int input) {
  const Item &given = item(input);
  if (given.constant)
    return given.constant->data.getShape();
  return getShape(given.value ? given.value : tensor(input));
}

HostTensor Node::findConstant(int input) {
  const Item &given = item(input);
  if (given.constant)
    return given.constant->data;
  return given.value ? getStoredValues(skipDequantize(given.value))
                     : HostTensor();
}

bool Node::holdsOnly(int input, double number) {
  HostTensor data = findConstant(input);
  return data &&
         llvm::all_of(llvm::seq(data.getNumElements()), [&](int64_t index) {
           return data.getElement(index) == number;
         });
}

HostTensor Node::getConstant(int input) {
  if (HostTensor data = findConstant(input))
    return data;
  refuse(!has(input) ? "it lacks an input"
                     : "its input " + Twine(input) +
                           " must be a constant, but depends on the model's "
                           "inputs; --input-value can fix one");
  return HostTensor::scalar<int64_t>(1);
}

Shape Node::bounds(int input) {
  if (!has(input))
    return {};
  return Shape(getConstant(input).cast(DType::I64).values<int64_t>());
}

/// Products of two such numbers cannot overflow.
Shape Node::requireSensible(Shape integers) {
  for (int64_t &integer : integers) {
    if (integer >= -kMaxTensorElements && integer <= kMaxTensorElements)
      continue;
    refuse("the number " + Twine(integer) + " is too large for it");
    integer = 1;
  }
  return integers;
}

Shape Node::integers(int input) { return requireSensible(bounds(input)); }

SmallVector<double> Node::reals(int input) {
  if (!has(input))
    return {};
  return SmallVector<double>(
      getConstant(input).cast(DType::F64).values<double>());
}

double Node::real(int input, std::optional<double> fallback) {
  if (fallback && !has(input))
    return *fallback;
  HostTensor data = getConstant(input);
  return require(data.getNumElements() == 1,
                 "its input " + Twine(input) + " is not one number")
             ? data.getElement(0)
             : 1;
}

int64_t Node::integer(int input, std::optional<int64_t> fallback) {
  if (fallback && !has(input))
    return *fallback;
  Shape one = integers(input);
  return require(one.size() == 1,
                 "its input " + Twine(input) + " is not one number")
             ? one.front()
             : 1;
}

const AttributeProto *Node::find(StringRef name) {
  readAttributes.insert(name);
  return operands.attributes.lookup(name);
}

const AttributeProto *Node::find(StringRef name,
                                 AttributeProto::AttributeType type) {
  const AttributeProto *attribute = find(name);
  if (!attribute || attribute->type() == type)
    return attribute;
  refuse("its attribute '" + name + "' has the wrong type");
  return nullptr;
}

int64_t Node::integer(StringRef name, std::optional<int64_t> fallback) {
  if (const AttributeProto *attribute = find(name, AttributeProto::INT))
    return requireSensible({attribute->i()}).front();
  require(fallback.has_value(), "it lacks the attribute '" + name + "'");
  return fallback.value_or(1);
}

double Node::real(StringRef name, std::optional<double> fallback) {
  if (const AttributeProto *attribute = find(name, AttributeProto::FLOAT))
    return attribute->f();
  require(fallback.has_value(), "it lacks the attribute '" + name + "'");
  return fallback.value_or(1);
}

Shape Node::integers(StringRef name) {
  const AttributeProto *attribute = find(name, AttributeProto::INTS);
  return attribute ? requireSensible(llvm::to_vector<6>(attribute->ints()))
                   : Shape();
}

Shape Node::integers(StringRef name, int64_t count,
                     std::optional<int64_t> fallback) {
  Shape values = integers(name);
  if (values.size() == count)
    return values;
  require(values.empty() && fallback, "its attribute '" + name +
                                          "' does not hold " + Twine(count) +
                                          " integers");
  return Shape(count, fallback.value_or(1));
}

SmallVector<double> Node::reals(StringRef name) {
  const AttributeProto *attribute = find(name, AttributeProto::FLOATS);
  return attribute ? llvm::to_vector_of<double>(attribute->floats())
                   : SmallVector<double>();
}

StringRef Node::text(StringRef name, StringRef fallback) {
  const AttributeProto *attribute = find(name, AttributeProto::STRING);
  return attribute ? StringRef(attribute->s()) : fallback;
}

SmallVector<StringRef> Node::texts(StringRef name) {
  const AttributeProto *attribute = find(name, AttributeProto::STRINGS);
  return attribute ? llvm::to_vector_of<StringRef>(attribute->strings())
                   : SmallVector<StringRef>();
}

StringRef Node::choice(StringRef name, ArrayRef<StringRef> choices) {
  StringRef given = text(name, choices.front());
  if (llvm::is_contained(choices, given))
    return given;
  refuse("its " + name + " '" + toText(given) + "' is not supported");
  return choices.front();
}

Type Node::elementType(StringRef name, ElementType fallback) {
  std::optional<DType> dtype = getDType(integer(name, int64_t(fallback)));
  require(dtype.has_value(), "its result is not of floats, bools, uint8 or "
                             "signed integers");
  return getElementType(dtype.value_or(DType::F32), builder.getContext());
}

int64_t Node::axis(Value tensor, std::optional<int64_t> fallback) {
  requireRank(tensor, 1);
  return wrapAxis(integer("axis", fallback), getRank(tensor));
}

Shape Node::axes(int input, int64_t rank) {
  Shape axes;
  for (int64_t given : has("axes") ? integers("axes") : integers(input)) {
    int64_t axis = wrapAxis(given, rank);
    if (require(rank > 0 && !llvm::is_contained(axes, axis),
                "its axes do not fit its input"))
      axes.push_back(axis);
  }
  return axes;
}

} // namespace mlir::armedge::from_onnx
