#include "Schema.h"
#include "armedge/TosaFile/TosaFile.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Threading.h"

namespace mlir::armedge {
using namespace tosa_file;
using Bytes = flatbuffers::Vector<uint8_t>;

static Error corrupt(const Twine &problem) {
  return makeError("the TOSA file is damaged: {0}; write it again",
                   problem.str());
}

static StringRef getText(const flatbuffers::String *text) {
  return text ? StringRef(text->data(), text->size()) : StringRef();
}

/// The elements of a vector that the file may leave out.
template <typename T>
static auto getElements(const flatbuffers::Vector<T> *vector) {
  using Element = typename flatbuffers::Vector<T>::return_type;
  return vector ? SmallVector<Element>(vector->begin(), vector->end())
                : SmallVector<Element>();
}

/// Null if there are too few bytes.
static DenseElementsAttr unpack(RankedTensorType type, const Bytes *data) {
  Type element = type.getElementType();
  int64_t count = type.getNumElements();
  size_t size = llvm::divideCeil(count * getStoredBits(element), 8);
  if (size > (data ? data->size() : 0))
    return {};
  ArrayRef<char> bytes(
      data ? reinterpret_cast<const char *>(data->data()) : nullptr, size);
  if (element.isInteger(1))
    return DenseElementsAttr::get(
        type, llvm::map_to_vector(bytes, [](char byte) { return byte != 0; }));
  if (!element.isInteger(4))
    return DenseElementsAttr::getFromRawBuffer(type, bytes);
  std::vector<char> nibbles(count);
  for (int64_t i = 0; i < count; ++i)
    nibbles[i] = (bytes[i / 2] >> (i % 2 * 4)) & 0xf;
  return DenseElementsAttr::getFromRawBuffer(type, nibbles);
}

template <typename EnumAttr, typename Enum>
static Attribute getEnumAttr(MLIRContext *context, std::optional<Enum> value) {
  return value ? EnumAttr::get(context, *value) : Attribute();
}

/// Null for a value that the attribute cannot have.
static Attribute decodeField(const flatbuffers::Table &table,
                             const Field &field, Type element) {
  MLIRContext *context = element.getContext();
  Builder builder(context);
  auto getWord = [&] { return table.GetField<uint32_t>(field.slot, 0); };
  auto getIntegers = [&] {
    return getElements(
        table.GetPointer<const flatbuffers::Vector<int32_t> *>(field.slot));
  };
  switch (field.kind) {
  case FieldKind::Bool:
    return builder.getBoolAttr(table.GetField<uint8_t>(field.slot, 0));
  case FieldKind::I32:
    return builder.getI32IntegerAttr(getWord());
  case FieldKind::I32Array:
    return builder.getDenseI32ArrayAttr(getIntegers());
  case FieldKind::I64Array:
    return builder.getDenseI64ArrayAttr(
        llvm::to_vector_of<int64_t>(getIntegers()));
  case FieldKind::Element: {
    DenseElementsAttr scalar =
        unpack(RankedTensorType::get({}, element),
               table.GetPointer<const Bytes *>(field.slot));
    return scalar ? scalar.getSplatValue<Attribute>() : Attribute();
  }
  case FieldKind::ElementType: {
    Type type = fromFileType(fb::DType(getWord()), context);
    return type ? TypeAttr::get(type) : Attribute();
  }
  case FieldKind::NanMode:
    // Other writers leave the mode out for integers.
    return getEnumAttr<tosa::NanPropagationModeAttr>(
        context, tosa::symbolizeNanPropagationMode(std::max(getWord(), 1u)));
  case FieldKind::ResizeMode:
    return getEnumAttr<tosa::ResizeModeAttr>(
        context, tosa::symbolizeResizeMode(getWord()));
  case FieldKind::RoundingMode:
    break;
  }
  return getEnumAttr<tosa::RoundingModeAttr>(
      context, tosa::symbolizeRoundingMode(getWord()));
}

namespace {
class Reader {
public:
  explicit Reader(MLIRContext *context) : builder(context) {}
  Error read(const fb::TosaBasicBlock &block, ModuleOp module);

private:
  struct Tensor {
    Type type;
    const Bytes *data = nullptr;
    /// Null until an input or an operator defines the tensor.
    Value value;
  };

  Error declareTensors(const fb::TosaBasicBlock &block);
  Expected<Value> getValue(StringRef name);
  Expected<Tensor &> getUndefined(StringRef name);
  Error addAttributes(const fb::TosaOperator &source,
                      const OperatorSchema &schema, StringRef name,
                      OperationState &state);
  Error readOperator(const fb::TosaOperator &source);

  Location getLocation(StringRef name) {
    return NameLoc::get(builder.getStringAttr(name));
  }

  OpBuilder builder;
  llvm::StringMap<Tensor> tensors;
};
} // namespace

Error Reader::declareTensors(const fb::TosaBasicBlock &block) {
  for (const fb::TosaTensor *tensor : getElements(block.tensors())) {
    StringRef name = getText(tensor->name());
    Type element = fromFileType(tensor->type(), builder.getContext());
    if (!element || tensor->variable() || tensor->is_unranked())
      return makeError("tensor '{0}' of the TOSA file is of a kind that "
                       "armedge does not support; use plain tensors of fixed "
                       "shapes, of integers or float32",
                       name);
    auto shape = llvm::to_vector_of<int64_t>(getElements(tensor->shape()));
    int64_t count = 1;
    for (int64_t size : shape) {
      count *= size;
      if (size < 1 || count > INT32_MAX)
        return corrupt("tensor '" + name + "' has an impossible shape");
    }
    tensors[name] = {RankedTensorType::get(shape, element), tensor->data()};
  }
  for (const fb::TosaShape *shape : getElements(block.shapes())) {
    StringRef name = getText(shape->name());
    if (shape->rank() > INT32_MAX)
      return corrupt("shape '" + name + "' has an impossible rank");
    tensors[name] = {tosa::shapeType::get(builder.getContext(), shape->rank()),
                     shape->data()};
  }
  return Error::success();
}

Expected<Value> Reader::getValue(StringRef name) {
  if (Value value = tensors.lookup(name).value)
    return value;
  return corrupt("tensor '" + name + "' is used before it is defined");
}

Expected<Reader::Tensor &> Reader::getUndefined(StringRef name) {
  auto found = tensors.find(name);
  if (found == tensors.end())
    return corrupt("tensor '" + name + "' is not declared");
  if (found->second.value)
    return corrupt("tensor '" + name + "' is defined twice");
  return found->second;
}

Error Reader::addAttributes(const fb::TosaOperator &source,
                            const OperatorSchema &schema, StringRef name,
                            OperationState &state) {
  Type type = state.types.front();
  auto shape = dyn_cast<tosa::shapeType>(type);
  if (bool(shape) != (schema.op == fb::Op_CONST_SHAPE))
    return corrupt("'" + name + "' confuses a tensor with a shape");

  if (shape || schema.op == fb::Op_CONST) {
    auto stored =
        shape ? RankedTensorType::get({shape.getRank()}, builder.getIndexType())
              : cast<RankedTensorType>(type);
    DenseElementsAttr values = unpack(stored, tensors[name].data);
    if (!values)
      return corrupt("constant '" + name + "' has too little data");
    state.addAttribute("values", values);
  }

  const auto *table =
      static_cast<const flatbuffers::Table *>(source.attribute());
  for (const Field &field : schema.fields) {
    Attribute value;
    if (table && source.attribute_type() == schema.table)
      value = decodeField(*table, field, getElementTypeOrSelf(type));
    if (!value)
      return corrupt("the operator of '" + name + "' has no valid " +
                     field.name);
    state.addAttribute(field.name, value);
  }
  return Error::success();
}

Error Reader::readOperator(const fb::TosaOperator &source) {
  const OperatorSchema *schema = findSchema(source.op());
  if (!schema)
    return makeError("the TOSA file has the operator {0} ({1}), which armedge "
                     "does not support; replace it in the model",
                     unsigned(source.op()), fb::EnumNameOp(source.op()));
  if (!source.outputs() || source.outputs()->size() != 1)
    return corrupt("a " + schema->name + " does not have one output");
  StringRef name = getText(source.outputs()->Get(0));
  Expected<Tensor &> output = getUndefined(name);
  if (!output)
    return output.takeError();

  OperationState state(getLocation(name), schema->name);
  state.addTypes(output->type);
  for (const flatbuffers::String *input : getElements(source.inputs())) {
    Expected<Value> value = getValue(getText(input));
    if (!value)
      return value.takeError();
    state.addOperands(*value);
  }
  if (Error error = addAttributes(source, *schema, name, state))
    return error;
  output->value = builder.create(state)->getResult(0);
  return Error::success();
}

Error Reader::read(const fb::TosaBasicBlock &block, ModuleOp module) {
  if (Error error = declareTensors(block))
    return error;
  builder.setInsertionPointToEnd(module.getBody());
  auto function = func::FuncOp::create(builder, module.getLoc(), "main",
                                       builder.getFunctionType({}, {}));
  Block *body = function.addEntryBlock();
  builder.setInsertionPointToEnd(body);

  SmallVector<DictionaryAttr> inputNames, outputNames;
  auto describePort = [&](StringRef name) {
    return builder.getDictionaryAttr(
        builder.getNamedAttr(kTosaNameAttribute, builder.getStringAttr(name)));
  };
  for (StringRef name :
       llvm::map_to_vector(getElements(block.inputs()), getText)) {
    Expected<Tensor &> input = getUndefined(name);
    if (!input)
      return input.takeError();
    input->value = body->addArgument(input->type, getLocation(name));
    inputNames.push_back(describePort(name));
  }
  for (const fb::TosaOperator *source : getElements(block.operators()))
    if (Error error = readOperator(*source))
      return error;
  SmallVector<Value> outputs;
  for (StringRef name :
       llvm::map_to_vector(getElements(block.outputs()), getText)) {
    Expected<Value> output = getValue(name);
    if (!output)
      return output.takeError();
    outputs.push_back(*output);
    outputNames.push_back(describePort(name));
  }

  func::ReturnOp::create(builder, module.getLoc(), outputs);
  function.setType(builder.getFunctionType(body->getArgumentTypes(),
                                           ValueRange(outputs).getTypes()));
  function.setAllArgAttrs(inputNames);
  function.setAllResultAttrs(outputNames);
  return Error::success();
}

static Error verifyQuietly(ModuleOp module) {
  std::string problem;
  uint64_t thread = llvm::get_threadid();
  ScopedDiagnosticHandler handler(module.getContext(),
                                  [&](Diagnostic &diagnostic) {
                                    // Other threads may be using the context
                                    // for work of their own.
                                    if (llvm::get_threadid() != thread)
                                      return failure();
                                    problem = diagnostic.str();
                                    return success();
                                  });
  return succeeded(verify(module)) ? Error::success() : corrupt(problem);
}

static Expected<const fb::TosaBasicBlock &>
findMainBlock(ArrayRef<uint8_t> bytes) {
  flatbuffers::Verifier::Options options;
  options.max_tables = UINT32_MAX;
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE)
    return corrupt("it is larger than 2 GB");
  flatbuffers::Verifier verifier(bytes.data(), bytes.size(), options);
  if (!fb::VerifyTosaGraphBuffer(verifier))
    return corrupt("it is not a TOSA flatbuffer");
  const fb::TosaGraph *graph = fb::GetTosaGraph(bytes.data());
  if (graph->version()->_major() != 1)
    return makeError("the TOSA file has version {0}.{1}, but armedge reads "
                     "version 1; convert the model for TOSA 1.0",
                     graph->version()->_major(), graph->version()->_minor());
  for (const fb::TosaRegion *region : getElements(graph->regions()))
    for (const fb::TosaBasicBlock *block : getElements(region->blocks()))
      if (getText(block->name()) == "main")
        return *block;
  return corrupt("it has no block named 'main'");
}

Expected<OwningOpRef<ModuleOp>> readTosaFile(StringRef bytes,
                                             MLIRContext *context) {
  // The copy is aligned, as a flatbuffer must be.
  std::vector<uint8_t> aligned(bytes.bytes_begin(), bytes.bytes_end());
  Expected<const fb::TosaBasicBlock &> block = findMainBlock(aligned);
  if (!block)
    return block.takeError();

  context->loadDialect<func::FuncDialect, tosa::TosaDialect>();
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(context));
  if (Error error = Reader(context).read(*block, *module))
    return error;
  if (Error error = verifyQuietly(*module))
    return error;
  return module;
}

} // namespace mlir::armedge
