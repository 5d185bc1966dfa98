#include "Onnx/Scope.h"
#include "Core/Folding.h"
#include "Core/StoredData.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Support/Limits.h"

namespace mlir::armedge::from_onnx {

static bool isStandardDomain(StringRef domain) {
  return domain.empty() || domain == "ai.onnx";
}

std::string getOperatorName(StringRef domain, StringRef type) {
  return toText(isStandardDomain(domain) ? type.str()
                                         : (domain + "." + type).str());
}

std::optional<int64_t>
findOpset(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>
              &imports) {
  for (const onnx::OperatorSetIdProto &import : imports)
    if (isStandardDomain(import.domain()))
      return import.version();
  return std::nullopt;
}

Error Scope::count(int64_t numOps, int64_t numElements) {
  model.numOps += numOps;
  model.numElements += numElements;
  if (model.numOps > kMaxImportedOps)
    return makeError("it exceeds the limit of {0} ops; export a smaller model",
                     kMaxImportedOps);
  if (model.numElements > kMaxStoredElements)
    return makeError("its constants exceed the limit of {0} elements; export a "
                     "smaller model",
                     kMaxStoredElements);
  return Error::success();
}

Expected<Item> Scope::loadConstant(const onnx::TensorProto &tensor,
                                   StringRef name) {
  Expected<HostTensor> data = readTensor(tensor, model.path);
  if (Error error = data ? count(0, data->getNumElements()) : data.takeError())
    return error;
  // One NaN alone may be what a node fills in.
  if (data->getNumElements() > 1 && hasNaN(*data))
    return makeError("'{0}' holds NaN; check that training did not diverge, "
                     "and export the model again",
                     toText(name));
  Item item(*data);
  item.constant->name = toText(name);
  item.constant->type = ElementType(tensor.data_type());
  return item;
}

/// The value of an attribute as a tensor. Null if it is no such thing.
Expected<Item> Scope::loadConstant(const Call &call, StringRef attribute) {
  const onnx::AttributeProto &value =
      *call.operands.attributes.lookup(attribute);
  auto toList = [](const auto &numbers) {
    return Item(HostTensor::copyOf(Shape{numbers.size()},
                                   ArrayRef(numbers.data(), numbers.size())));
  };
  switch (value.type()) {
  case onnx::AttributeProto::TENSOR:
    return loadConstant(value.t(), call.proto.output(0));
  case onnx::AttributeProto::FLOAT:
    return Item(HostTensor::scalar(value.f()));
  case onnx::AttributeProto::INT:
    return Item(HostTensor::scalar(value.i()));
  case onnx::AttributeProto::FLOATS:
    return toList(value.floats());
  case onnx::AttributeProto::INTS:
    return toList(value.ints());
  default:
    return Item();
  }
}

Expected<Item> Scope::lookUp(StringRef name) {
  if (auto found = items.find(name); found != items.end())
    return found->second;
  if (const onnx::TensorProto *tensor = initializers.lookup(name)) {
    Expected<Item> item = loadConstant(*tensor, name);
    if (item)
      bind(name, *item);
    return item;
  }
  if (outer)
    return outer->lookUp(name);
  return makeDamageError("its graph never defines '" + name + "'");
}

Items Scope::refuse(const Call &call, const Twine &reason) {
  model.refusals.insert(
      llvm::formatv("{0} in {1}: {2}",
                    getOperatorName(call.proto.domain(), call.proto.op_type()),
                    Layer::of(call.location).describe(), reason.str()));
  return {};
}

Expected<Items> Scope::build(const Call &call, const BuildFunction &function) {
  Block draft;
  OpBuilder drafter(builder.getContext()), collector(builder.getContext());
  collector.setInsertionPointToEnd(&draft);
  Node node(drafter, call.location, call.operands, model.main);
  Results results;
  auto buildResults = [&] {
    results = function(node);
    node.requireOperandsRead();
    node.requireShapesBuilt();
  };
  auto checkResults = [&] {
    results.resize(node.getNumOutputs());
    for (auto [index, result] : llvm::enumerate(results))
      node.require(result || !node.isUsed(index),
                   "the model uses its output " + Twine(index) +
                       ", which is not supported");
  };
  std::string refusal =
      buildOrRefuse(collector, node, buildResults, checkResults);
  if (!refusal.empty())
    return refuse(call, refusal);

  // A weight that is dequantized keeps its ops, and so its scales.
  FoldedResults folded = foldResults(
      draft, llvm::map_to_vector(results, std::mem_fn(&Item::value)), isStored);
  if (Error error = count(draft.getOperations().size(), folded.numElements))
    return error;
  for (auto [result, data] : llvm::zip_equal(results, folded.tensors)) {
    if (result.value && isStored(result.value))
      data = getStoredTensor(result.value);
    if (data)
      result = Item(data);
  }
  builder.getInsertionBlock()->getOperations().splice(
      builder.getInsertionPoint(), draft.getOperations());
  return Items(std::move(results));
}

Expected<Items> Scope::importCall(const Call &call) {
  const onnx::NodeProto &proto = call.proto;
  std::string name = getOperatorName(proto.domain(), proto.op_type());
  if (const onnx::FunctionProto *function = model.functions.lookup(name))
    return importFunction(call, *function);
  if (name == "If")
    return importIf(call);
  if (name == "Loop")
    return importLoop(call);
  if (name == "Scan")
    return importScan(call);

  // The tensor in these operators' attribute becomes a last input.
  Call withValue = call;
  if (name == "Constant" || name == "ConstantOfShape") {
    withValue.operands.attributes.clear();
    for (StringRef attribute : call.operands.attributes.keys()) {
      Item &value = withValue.operands.inputs.emplace_back();
      if (Error error = loadConstant(call, attribute).moveInto(value))
        return error;
      if (!value)
        return refuse(call, "its value is not a dense tensor of numbers");
    }
  }
  return build(withValue, OperatorTable::get().find(name));
}

static bool isStructural(StringRef name) {
  return name == "If" || name == "Loop" || name == "Scan";
}

Error Scope::importNode(const onnx::NodeProto &proto,
                        const Schedule &schedule) {
  std::string name = getOperatorName(proto.domain(), proto.op_type());
  std::string layer = prefix + getNodeName(proto);
  std::string target = "onnx." + toText(proto.op_type());
  Call call{
      proto,
      {.opset = opset},
      layer,
      Layer{.node = layer, .target = target}.toLocation(builder.getContext())};
  bool lacksInput = false;
  for (const std::string &input : proto.input()) {
    Item &item = call.operands.inputs.emplace_back();
    if (input.empty() || absentInputs.contains(input))
      continue;
    if (Error error = lookUp(input).moveInto(item))
      return error;
    lacksInput |= !item;
  }
  for (const std::string &output : proto.output())
    call.operands.isUsed.push_back(schedule.usedNames.contains(output));
  for (const onnx::AttributeProto &attribute : proto.attribute()) {
    const onnx::AttributeProto *value = &attribute;
    if (callerAttributes && !attribute.ref_attr_name().empty())
      value = callerAttributes->lookup(attribute.ref_attr_name());
    if (value)
      call.operands.attributes[attribute.name()] = value;
  }

  Items results;
  if (Error error = count(1, 0))
    return error;
  if (!isStructural(name) && !model.functions.contains(name) &&
      !OperatorTable::get().find(name))
    refuse(call, explainUnknownOperator(name));
  else if (!lacksInput)
    if (Error error = importCall(call).moveInto(results))
      return error;
  results.resize(proto.output_size());
  for (auto [output, result] : llvm::zip_equal(proto.output(), results)) {
    if (result.constant && result.constant->name.empty())
      result.constant->name = prefix + toText(output);
    bind(output, result);
  }
  return Error::success();
}

Expected<Items> Scope::importNodes(
    const google::protobuf::RepeatedPtrField<onnx::NodeProto> &nodes,
    ArrayRef<StringRef> outputs) {
  if (depth > kMaxGraphDepth)
    return makeError("its graphs and functions nest more than {0} deep, or "
                     "call themselves; export a flatter model",
                     kMaxGraphDepth);
  // A body that is imported again costs its whole length again.
  if (Error error = count(depth > 0 ? nodes.size() : 0, 0))
    return error;
  Expected<Schedule> schedule = scheduleNodes(nodes, outputs);
  if (!schedule)
    return schedule.takeError();
  for (const onnx::NodeProto *node : schedule->nodes)
    if (Error error = importNode(*node, *schedule))
      return error;
  Items results;
  for (StringRef output : outputs)
    if (Error error = lookUp(output).moveInto(results.emplace_back()))
      return error;
  return results;
}

Expected<Items> Scope::importGraph(const onnx::GraphProto &graph,
                                   ArrayRef<StringRef> outputs) {
  if (graph.sparse_initializer_size() > 0)
    return makeError("it has sparse tensors; save it with dense ones");
  for (const onnx::TensorProto &tensor : graph.initializer())
    initializers[tensor.name()] = &tensor;
  return importNodes(graph.node(), outputs);
}

} // namespace mlir::armedge::from_onnx
