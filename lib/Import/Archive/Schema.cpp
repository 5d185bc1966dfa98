#include "Archive/Schema.h"
#include "armedge/Support/Json.h"
#include "armedge/Support/Limits.h"
#include "mlir/IR/BuiltinTypeInterfaces.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace mlir::armedge::pt2 {

namespace json = llvm::json;
using Kind = Argument::Kind;

/// PyTorch raises this number with each change that breaks readers.
static constexpr int64_t kSchemaMajor = 8;
static constexpr int64_t kStridedLayout = 7;

std::optional<DType> getDType(ScalarType type) {
  switch (type) {
  case ScalarType::UInt8:
    return DType::U8;
  case ScalarType::Int8:
    return DType::I8;
  case ScalarType::Int16:
    return DType::I16;
  case ScalarType::Int32:
    return DType::I32;
  case ScalarType::Int64:
    return DType::I64;
  case ScalarType::Bool:
    return DType::Bool;
  case ScalarType::Float16:
  case ScalarType::BFloat16:
  case ScalarType::Float32:
  case ScalarType::Float64:
  case ScalarType::Complex32:
  case ScalarType::Complex64:
  case ScalarType::Complex128:
    return DType::F32;
  }
  return std::nullopt;
}

void Argument::flatten(SmallVectorImpl<const Argument *> &leaves) const {
  if (kind != Kind::List)
    leaves.push_back(this);
  for (const Argument &item : items)
    item.flatten(leaves);
}

SmallVector<const Argument *> flatten(ArrayRef<Argument> arguments) {
  SmallVector<const Argument *> leaves;
  for (const Argument &argument : arguments)
    argument.flatten(leaves);
  return leaves;
}

const TensorMeta *Graph::findMeta(const Argument &argument) const {
  auto found = tensors.find(argument.text);
  return argument.kind == Kind::Tensor && found != tensors.end()
             ? &found->second
             : nullptr;
}

namespace {
/// A place in a JSON document. What is missing or mistyped reads as empty, and
/// the first such problem is kept for the caller.
class Field {
public:
  Field(const json::Value *value, StringRef key, std::string &problem)
      : key(key), value(value), problem(&problem) {}

  void fail(const Twine &message) const {
    if (problem->empty())
      *problem = message.str();
  }
  void failAsDamaged() const {
    fail("its field '" + key +
         "' is missing or damaged; save the model again with "
         "torch.export.save");
  }

  bool isPresent() const { return value && value->kind() != json::Value::Null; }

  bool isIndex() const { return value && value->getAsInteger() >= 0; }
  bool isList() const { return value && value->getAsArray(); }

  /// The document that PyTorch has nested in this string, kept in `storage`.
  Field nested(json::Value &storage) const {
    storage = llvm::expectedToOptional(parseJson(text())).value_or(nullptr);
    return {&storage, key, *problem};
  }

  Field operator[](StringRef member) const {
    const json::Object *object = value ? value->getAsObject() : nullptr;
    if (!object)
      failAsDamaged();
    return {object ? object->get(member) : nullptr, member, *problem};
  }

  std::vector<Field> items() const {
    std::vector<Field> fields;
    if (const json::Array *array = value ? value->getAsArray() : nullptr)
      for (const json::Value &item : *array)
        fields.emplace_back(&item, key, *problem);
    else
      failAsDamaged();
    return fields;
  }

  /// Sorted, so that the same file always gives the same error.
  std::vector<Field> members() const {
    std::vector<Field> fields;
    if (const json::Object *object = value ? value->getAsObject() : nullptr)
      for (const auto &[name, member] : *object)
        fields.emplace_back(&member, name, *problem);
    else
      failAsDamaged();
    llvm::sort(fields, [](Field lhs, Field rhs) { return lhs.key < rhs.key; });
    return fields;
  }

  /// The one member of a union.
  Field choice() const {
    std::vector<Field> fields = members();
    if (fields.size() == 1)
      return fields.front();
    failAsDamaged();
    return {nullptr, "", *problem};
  }

  StringRef text() const { return read(&json::Value::getAsString); }
  StringRef optionalText() const { return isPresent() ? text() : ""; }
  int64_t integer() const { return read(&json::Value::getAsInteger); }
  bool flag() const { return read(&json::Value::getAsBoolean); }
  double real() const {
    std::optional<StringRef> word = value ? value->getAsString() : std::nullopt;
    if (word == "Infinity" || word == "-Infinity")
      return word == "Infinity" ? INFINITY : -INFINITY;
    return word == "NaN" ? NAN : read(&json::Value::getAsNumber);
  }

  StringRef key;

private:
  template <typename T>
  T read(std::optional<T> (json::Value::*getter)() const) const {
    std::optional<T> result = value ? (value->*getter)() : std::nullopt;
    if (!result)
      failAsDamaged();
    return result.value_or(T());
  }

  const json::Value *value;
  std::string *problem;
};
} // namespace

static std::string readDevice(Field field) {
  std::string device = field["type"].text().str();
  if (field["index"].isPresent())
    device += ":" + std::to_string(field["index"].integer());
  return device;
}

static int64_t readExampleValue(Field symInt) {
  Field choice = symInt.choice();
  if (choice.key == "as_int")
    return choice.integer();
  return choice["hint"].isPresent() ? choice["hint"].choice().integer() : 2;
}

static TensorMeta readMeta(Field field, StringRef name) {
  TensorMeta meta{.scalarType = ScalarType(field["dtype"].integer()),
                  .offset = readExampleValue(field["storage_offset"]),
                  .requiresGrad = field["requires_grad"].flag(),
                  .isStrided = field["layout"].integer() == kStridedLayout,
                  .device = readDevice(field["device"])};
  double extent = 1;
  for (Field size : field["sizes"].items()) {
    int64_t example = readExampleValue(size);
    if (example < 0)
      size.failAsDamaged();
    extent *= std::max<int64_t>(example, 1);
    meta.exampleShape.push_back(example);
    meta.shape.push_back(size.choice().key == "as_int" ? example
                                                       : ShapedType::kDynamic);
  }
  for (Field stride : field["strides"].items())
    meta.strides.push_back(readExampleValue(stride));
  if (meta.strides.size() != meta.shape.size() && meta.isStrided)
    field["strides"].failAsDamaged();
  meta.strides.resize(meta.shape.size());
  if (extent > kMaxTensorElements || meta.shape.size() > kMaxTensorRank)
    field.fail(llvm::formatv(
        "tensor '{0}' has the shape {1}, but the limit is {2} dimensions and "
        "{3} elements; export a smaller model",
        name, formatShape(meta.exampleShape), kMaxTensorRank,
        kMaxTensorElements));
  return meta;
}

static Graph readGraph(Field field);

/// `type` is a member of the union Argument, without its "as_".
static Argument readArgumentAs(StringRef type, Field field) {
  auto integer = [](Kind kind, int64_t value) {
    return Argument{.kind = kind, .integer = value, .real = double(value)};
  };
  if (type == "none")
    return {};
  if (type == "tensor")
    return {.kind = Kind::Tensor, .text = field["name"].text().str()};
  if (llvm::is_contained({"int", "scalar_type", "memory_format", "layout"},
                         type))
    return integer(Kind::Int, field.integer());
  if (type == "bool")
    return integer(Kind::Bool, field.flag());
  if (type == "float")
    return {.kind = Kind::Float, .real = field.real()};
  if (type == "complex")
    return {.kind = Kind::Complex,
            .real = field["real"].real(),
            .imaginary = field["imag"].real()};
  if (type == "string" || type == "device")
    return {.kind = Kind::String,
            .text = type == "device" ? readDevice(field) : field.text().str()};
  if (type == "operator")
    return {.kind = Kind::Other, .text = field.text().str()};
  if (type == "graph")
    return {.kind = Kind::Graph,
            .graph = std::make_shared<Graph>(readGraph(field["graph"]))};
  if (llvm::is_contained(
          {"sym_int", "sym_float", "sym_bool", "optional_tensor"}, type)) {
    Field choice = field.choice();
    if (choice.key != "as_name")
      return readArgumentAs(choice.key.substr(3), choice);
    return {.kind = type == "sym_int"     ? Kind::SymInt
                    : type == "sym_float" ? Kind::SymFloat
                                          : Kind::SymBool,
            .text = choice.text().str()};
  }
  StringRef itemType = type == "nested_tensors"   ? "tensors"
                       : type.ends_with("_lists") ? ""
                       : type.ends_with("s")      ? type.drop_back()
                                                  : "";
  if (itemType.empty())
    return {.kind = Kind::Other};
  Argument list{.kind = Kind::List};
  for (Field item : field.items())
    list.items.push_back(readArgumentAs(itemType, item));
  return list;
}

static Argument readArgument(Field field) {
  Field choice = field.choice();
  return readArgumentAs(choice.key.substr(3), choice);
}

static std::vector<Argument> readArguments(Field field) {
  std::vector<Argument> arguments;
  for (Field item : field.items())
    arguments.push_back(readArgument(item));
  return arguments;
}

static Node readNode(Field field) {
  StringRef target = field["target"].text();
  target.consume_front("torch.ops.");
  Field metadata = field["metadata"];
  Node node{.name = field["name"].optionalText().str(),
            .target = target.str(),
            .outputs = readArguments(field["outputs"]),
            .stackTrace = metadata["stack_trace"].optionalText().str(),
            .moduleStack = metadata["nn_module_stack"].optionalText().str()};
  for (Field input : field["inputs"].items()) {
    node.inputs.push_back(readArgument(input["arg"]));
    node.inputs.back().name = input["name"].text();
  }
  // Older files name only the outputs.
  if (node.name.empty() && !node.outputs.empty())
    node.name = node.outputs.front().text;
  return node;
}

static Graph readGraph(Field field) {
  Graph graph{.inputs = readArguments(field["inputs"]),
              .outputs = readArguments(field["outputs"])};
  for (Field tensor : field["tensor_values"].members())
    graph.tensors[tensor.key] = readMeta(tensor, tensor.key);
  auto checkMetas = [&](ArrayRef<Argument> definitions) {
    for (const Argument *value : flatten(definitions))
      if (value->kind == Kind::Tensor && !graph.findMeta(*value))
        field["tensor_values"].failAsDamaged();
  };
  checkMetas(graph.inputs);
  for (Field node : field["nodes"].items()) {
    graph.nodes.push_back(readNode(node));
    checkMetas(graph.nodes.back().outputs);
  }
  return graph;
}

static Port readPort(Field field) {
  Field spec = field.choice();
  auto port = [&](Port::Kind kind, StringRef key, ParameterKind origin = {}) {
    return Port{kind, spec[key].text().str(), origin};
  };
  if (spec.key == "parameter")
    return port(Port::Kind::Stored, "parameter_name", ParameterKind::parameter);
  if (spec.key == "buffer")
    return port(Port::Kind::Stored, "buffer_name",
                spec["persistent"].flag() ? ParameterKind::buffer
                                          : ParameterKind::transient_buffer);
  if (spec.key == "tensor_constant")
    return port(Port::Kind::Stored, "tensor_constant_name",
                ParameterKind::constant);
  if (spec.key == "buffer_mutation")
    return port(Port::Kind::StoredMutation, "buffer_name");
  if (spec.key == "parameter_mutation")
    return port(Port::Kind::StoredMutation, "parameter_name");
  if (spec.key == "user_input_mutation")
    return port(Port::Kind::UserMutation, "user_input_name");
  if (spec.key == "user_input" || spec.key == "user_output")
    return {Port::Kind::User};
  if (!llvm::is_contained({"constant_input", "token", "custom_obj"}, spec.key))
    field.fail("its signature holds a '" + spec.key +
               "'; export the forward pass alone");
  return {Port::Kind::Ignored};
}

static void checkVersion(Field root) {
  int64_t major = root["schema_version"]["major"].integer();
  if (major == kSchemaMajor)
    return;
  StringRef writer = root["torch_version"].optionalText();
  root.fail(llvm::formatv("it has export schema {0} (PyTorch {1}), which is "
                          "{2} than the schema {3} that armedge reads; export "
                          "the model again with PyTorch 2.9 to 2.14",
                          major, writer.empty() ? "of unknown version" : writer,
                          major < kSchemaMajor ? "older" : "newer",
                          kSchemaMajor));
}

/// The keys or fields of a node of the outputs' tree, if its type has any.
static std::vector<Field> readKeys(Field node, Field namedTuples,
                                   json::Value &storage) {
  StringRef type = node["type"].text();
  Field context = node["context"];
  if (type == "collections.namedtuple")
    return namedTuples[context.text()]["field_names"].items();
  if (type == "collections.defaultdict")
    return context["dict_context"].items();
  std::vector<Field> keys = context.nested(storage).items();
  // A dataclass lists the fields that are set, and then those that are None.
  bool isDict = type == "builtins.dict" || type == "collections.OrderedDict";
  if (!isDict && keys.size() == 2 && keys.front().isList())
    return keys.front().items();
  return keys;
}

/// The result is empty for a key that has neither letters nor digits.
static std::string spellKey(Field key) {
  if (key.isIndex())
    return std::to_string(key.integer());
  std::string text = key.text().str();
  std::ranges::replace_if(text, std::not_fn(llvm::isAlnum), '_');
  return llvm::any_of(text, llvm::isAlnum) ? text : "";
}

/// Adds a name of letters, digits and underscores for each leaf. It is empty
/// where the model gives none, and may repeat.
static void nameLeaves(Field node, const std::string &name, Field namedTuples,
                       std::vector<std::string> &names) {
  constexpr size_t kLongestName = 64;
  if (!node["type"].isPresent()) {
    names.push_back(name);
    return;
  }
  json::Value storage = nullptr;
  std::vector<Field> keys = readKeys(node, namedTuples, storage);
  std::vector<Field> children = node["children_spec"].items();
  for (auto [index, child] : llvm::enumerate(children)) {
    std::string part =
        keys.size() == children.size() ? spellKey(keys[index]) : "";
    if (!name.empty())
      part = (Twine(name) + "_" + (part.empty() ? std::to_string(index) : part))
                 .str();
    nameLeaves(child, part.substr(0, kLongestName), namedTuples, names);
  }
}

/// Names are a courtesy, so what cannot be read gives none and is no error.
static void nameOutputs(Program &program, const json::Value &json) {
  std::string ignored;
  Field module = Field(&json, "", ignored)["graph_module"];
  std::vector<Field> calls = module["module_call_graph"].items(), spec;
  json::Value storage = nullptr;
  if (!calls.empty())
    spec = calls.front()["signature"]["out_spec"].nested(storage).items();
  std::vector<std::string> names;
  // The tree follows the version of its format.
  if (spec.size() == 2)
    nameLeaves(spec.back(), "", module["treespec_namedtuple_fields"], names);
  auto ports = llvm::make_filter_range(program.outputs, [](const Port &port) {
    return port.kind == Port::Kind::User;
  });
  if (llvm::range_size(ports) == names.size())
    for (auto [port, name] : llvm::zip(ports, names))
      port.givenName = name;
}

Expected<Program> readProgram(const json::Value &json) {
  std::string problem;
  Field root(&json, "model.json", problem);
  checkVersion(root);
  Field module = root["graph_module"];
  Program program{readGraph(module["graph"])};
  for (Field spec : module["signature"]["input_specs"].items())
    program.inputs.push_back(readPort(spec));
  for (Field spec : module["signature"]["output_specs"].items())
    program.outputs.push_back(readPort(spec));
  if (program.inputs.size() != program.graph.inputs.size() ||
      program.outputs.size() != program.graph.outputs.size())
    module["signature"].failAsDamaged();
  if (!problem.empty())
    return llvm::createStringError(problem);
  nameOutputs(program, json);
  return program;
}

Error readPayloads(const json::Value &json, StringRef folder,
                   llvm::StringMap<Payload> &payloads) {
  std::string problem;
  for (Field entry : Field(&json, folder, problem)["config"].members()) {
    Payload &payload = payloads[entry.key];
    payload.path = (folder + entry["path_name"].text()).str();
    payload.isPickled = entry["use_pickle"].flag();
    if (!payload.isPickled)
      payload.meta = readMeta(entry["tensor_meta"], entry.key);
  }
  return problem.empty() ? Error::success() : llvm::createStringError(problem);
}

} // namespace mlir::armedge::pt2
