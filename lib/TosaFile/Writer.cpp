#include "Schema.h"
#include "armedge/TosaFile/TosaFile.h"
#include "armedge/TosaFile/TosaTensors.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::armedge {
using namespace tosa_file;
using flatbuffers::Offset;

/// Arm's writer aligns data to this many bytes, and pads it to as many.
static constexpr size_t kDataAlignment = 8;

/// Leaves room below the 2 GiB of a flatbuffer for the tables.
static constexpr size_t kMaxFileSize = 2000u << 20;

/// Little-endian and without gaps; two int4 share a byte, the first one low.
static std::vector<uint8_t> pack(const HostTensor &tensor, unsigned bits) {
  ArrayRef<char> source = tensor.bytes();
  int64_t count = tensor.getNumElements();
  std::vector<uint8_t> bytes(llvm::divideCeil(count * bits, 8));
  if (bits == 4) {
    for (int64_t i = 0; i < count; ++i)
      bytes[i / 2] |= (source[i] & 0xf) << (i % 2 * 4);
  } else if (bits == 48) {
    for (int64_t i = 0; i < count; ++i)
      std::copy_n(&source[i * 8], 6, &bytes[i * 6]);
  } else {
    llvm::copy(source, bytes.begin());
  }
  return bytes;
}

static bool isStorable(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return getTosaDType(type) &&
         (!tensor || llvm::all_of(tensor.getShape(), llvm::isInt<32>));
}

namespace {
class Writer {
public:
  explicit Writer(size_t expectedSize) : builder(expectedSize) {}

  FailureOr<std::string> write(func::FuncOp function);

private:
  using Name = Offset<flatbuffers::String>;
  using Bytes = Offset<flatbuffers::Vector<uint8_t>>;

  Name claimName(StringRef wanted);
  Name claimPortName(StringAttr given, StringRef prefix, size_t index);
  Bytes addBytes(std::vector<uint8_t> bytes);
  FailureOr<Bytes> addConstant(Operation *op, ElementsAttr values);
  void addTensor(Name name, Type type, Bytes data = 0);
  Offset<void> addFieldVector(Operation *op, const Field &field);
  Offset<void> addAttributes(Operation *op, const OperatorSchema &schema);
  void addOperator(const OperatorSchema &schema, Offset<void> attributes,
                   const std::vector<Name> &inputs, Name output);
  LogicalResult addOp(Operation *op);
  std::string finish(const std::vector<Name> &inputs,
                     const std::vector<Name> &outputs);

  flatbuffers::FlatBufferBuilder builder;
  llvm::StringSet<> takenNames;
  DenseMap<Value, Name> names;
  std::vector<Offset<fb::TosaOperator>> operators;
  std::vector<Offset<fb::TosaTensor>> tensors;
  std::vector<Offset<fb::TosaShape>> shapes;
};
} // namespace

Writer::Name Writer::claimName(StringRef wanted) {
  std::string name = wanted.str();
  for (int suffix = 1; !takenNames.insert(name).second; ++suffix)
    name = (wanted + "_" + Twine(suffix)).str();
  return builder.CreateString(name);
}

Writer::Name Writer::claimPortName(StringAttr given, StringRef prefix,
                                   size_t index) {
  if (given && !given.empty())
    return claimName(given);
  return claimName((prefix + Twine(index)).str());
}

Writer::Bytes Writer::addBytes(std::vector<uint8_t> bytes) {
  bytes.resize(llvm::alignTo(bytes.size(), kDataAlignment));
  builder.ForceVectorAlignment(bytes.size(), 1, kDataAlignment);
  return builder.CreateVector(bytes);
}

FailureOr<Writer::Bytes> Writer::addConstant(Operation *op,
                                             ElementsAttr values) {
  unsigned bits = getStoredBits(values.getElementType());
  if (builder.GetSize() + values.getNumElements() / 8 * bits > kMaxFileSize)
    return op->emitOpError("makes the TOSA file larger than 2 GB; compile a "
                           "smaller model");
  HostTensor tensor = decodeTosaConstant(values);
  if (!tensor)
    return op->emitOpError("has no data, or data of the wrong size");
  return addBytes(pack(tensor, bits));
}

void Writer::addTensor(Name name, Type type, Bytes data) {
  if (auto shape = dyn_cast<tosa::shapeType>(type)) {
    shapes.push_back(fb::CreateTosaShape(builder, name, shape.getRank(), data));
    return;
  }
  auto tensor = cast<RankedTensorType>(type);
  auto shape = builder.CreateVector(
      std::vector<int32_t>(tensor.getShape().begin(), tensor.getShape().end()));
  tensors.push_back(fb::CreateTosaTensor(
      builder, name, shape, toFileType(tensor.getElementType()), data));
}

/// Null for a field that is a scalar.
Offset<void> Writer::addFieldVector(Operation *op, const Field &field) {
  Attribute value = op->getAttr(field.name);
  auto addIntegers = [&](auto array) {
    return builder
        .CreateVector(std::vector<int32_t>(array.begin(), array.end()))
        .Union();
  };
  if (field.kind == FieldKind::I32Array)
    return addIntegers(cast<DenseI32ArrayAttr>(value).asArrayRef());
  if (field.kind == FieldKind::I64Array)
    return addIntegers(cast<DenseI64ArrayAttr>(value).asArrayRef());
  if (field.kind != FieldKind::Element)
    return 0;
  Type element = cast<TypedAttr>(value).getType();
  auto scalar =
      DenseElementsAttr::get(RankedTensorType::get({}, element), value);
  return addBytes(pack(decodeTosaConstant(scalar), getStoredBits(element)))
      .Union();
}

/// The dialect numbers its enumerations as the file does.
static uint32_t encodeScalar(FieldKind kind, Attribute value) {
  switch (kind) {
  case FieldKind::ElementType:
    return toFileType(cast<TypeAttr>(value).getValue());
  case FieldKind::NanMode:
    return value
               ? uint32_t(cast<tosa::NanPropagationModeAttr>(value).getValue())
               : uint32_t(fb::NanPropagationMode_PROPAGATE);
  case FieldKind::ResizeMode:
    return uint32_t(cast<tosa::ResizeModeAttr>(value).getValue());
  case FieldKind::RoundingMode:
    return uint32_t(cast<tosa::RoundingModeAttr>(value).getValue());
  default:
    return value ? cast<IntegerAttr>(value).getValue().getZExtValue() : 0;
  }
}

Offset<void> Writer::addAttributes(Operation *op,
                                   const OperatorSchema &schema) {
  // A flatbuffer's vectors cannot be built inside their table.
  auto vectors = llvm::map_to_vector(schema.fields, [&](const Field &field) {
    return addFieldVector(op, field);
  });
  flatbuffers::uoffset_t start = builder.StartTable();
  for (auto [field, vector] : llvm::zip_equal(schema.fields, vectors)) {
    if (!vector.IsNull()) {
      builder.AddOffset(field.slot, vector);
      continue;
    }
    uint32_t scalar = encodeScalar(field.kind, op->getAttr(field.name));
    if (field.kind == FieldKind::Bool)
      builder.AddElement<uint8_t>(field.slot, scalar, 0);
    else
      builder.AddElement<uint32_t>(field.slot, scalar, 0);
  }
  return builder.EndTable(start);
}

void Writer::addOperator(const OperatorSchema &schema, Offset<void> attributes,
                         const std::vector<Name> &inputs, Name output) {
  auto inputList = builder.CreateVector(inputs);
  auto outputList = builder.CreateVector(&output, 1);
  operators.push_back(fb::CreateTosaOperator(
      builder, schema.op, schema.table, attributes, inputList, outputList));
}

LogicalResult Writer::addOp(Operation *op) {
  const OperatorSchema *schema = findSchema(op->getName().getStringRef());
  if (!schema)
    return op->emitOpError("cannot be written to a TOSA file");
  Value result = op->getResult(0);
  if (!isStorable(result.getType()))
    return op->emitOpError("has the result type ")
           << result.getType() << ", which a TOSA file cannot hold";

  FailureOr<Bytes> data = Bytes();
  if (auto constant = dyn_cast<tosa::ConstOp>(op))
    data = addConstant(op, constant.getValues());
  else if (auto shape = dyn_cast<tosa::ConstShapeOp>(op))
    // A shape of rank 0 may carry a placeholder element.
    data = cast<tosa::shapeType>(result.getType()).getRank() == 0
               ? addBytes({})
               : addConstant(op, shape.getValues());
  if (failed(data))
    return failure();

  if (!names.contains(result))
    names[result] = claimName("t" + std::to_string(operators.size()));
  addTensor(names[result], result.getType(), *data);
  std::vector<Name> inputs;
  for (Value operand : op->getOperands())
    inputs.push_back(names.lookup(operand));
  addOperator(*schema, addAttributes(op, *schema), inputs, names[result]);
  return success();
}

std::string Writer::finish(const std::vector<Name> &inputs,
                           const std::vector<Name> &outputs) {
  std::vector blocks{fb::CreateTosaBasicBlockDirect(
      builder, "main", &operators, &tensors, &inputs, &outputs, &shapes)};
  std::vector regions{fb::CreateTosaRegionDirect(builder, "main", &blocks)};
  auto version = fb::CreateVersion(builder, 1, 0, 0, /*_draft=*/false);
  // Without the library's own version, older readers accept the file too.
  fb::FinishTosaGraphBuffer(
      builder, fb::CreateTosaGraphDirect(builder, version, &regions));
  return {reinterpret_cast<const char *>(builder.GetBufferPointer()),
          builder.GetSize()};
}

FailureOr<std::string> Writer::write(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return function.emitOpError("must have one block to become a TOSA file");
  Block &body = function.front();

  std::vector<Name> inputs, outputs;
  for (auto [index, argument] : llvm::enumerate(body.getArguments())) {
    if (!isStorable(argument.getType()))
      return emitError(argument.getLoc(), "a TOSA file cannot hold an input of "
                                          "type ")
             << argument.getType();
    inputs.push_back(claimPortName(
        function.getArgAttrOfType<StringAttr>(index, kTosaNameAttribute),
        "input_", index));
    names[argument] = inputs.back();
    addTensor(inputs.back(), argument.getType());
  }

  for (auto [index, value] :
       llvm::enumerate(body.getTerminator()->getOperands())) {
    outputs.push_back(claimPortName(
        function.getResultAttrOfType<StringAttr>(index, kTosaNameAttribute),
        "output_", index));
    // A tensor has one name, which is all that tells the ports apart.
    if (!names.try_emplace(value, outputs.back()).second)
      return emitError(function.getLoc(), "a TOSA file cannot hold output ")
             << index
             << ", which is also an input or another output; run "
                "armedge-copy-outputs first";
  }

  for (Operation &op : body.without_terminator())
    if (failed(addOp(&op)))
      return failure();
  return finish(inputs, outputs);
}

/// A buffer that grows leaves copies of the weights behind on the heap.
static size_t estimateFileSize(func::FuncOp function) {
  static constexpr size_t kBytesPerOp = 512;
  size_t size = 0;
  function.walk([&](Operation *op) {
    size += kBytesPerOp;
    if (auto constant = dyn_cast<tosa::ConstOp>(op))
      if (auto data = dyn_cast<DenseElementsAttr>(constant.getValues()))
        size += data.getRawData().size();
  });
  return std::min(size, kMaxFileSize);
}

FailureOr<std::string> writeTosaFile(func::FuncOp function) {
  return Writer(estimateFileSize(function)).write(function);
}

} // namespace mlir::armedge
