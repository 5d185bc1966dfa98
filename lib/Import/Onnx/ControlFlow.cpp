// The nodes that hold graphs: branches, loops and calls of functions.

#include "Core/Recipes.h"
#include "Onnx/Scope.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Support/Limits.h"
#include <google/protobuf/unknown_field_set.h>

namespace mlir::armedge::from_onnx {

static bool areComplete(ArrayRef<Item> items) {
  return llvm::all_of(items, [](const Item &item) { return bool(item); });
}

/// The only element of a constant.
static std::optional<double> findNumber(const Item &item) {
  if (!item.constant || item.constant->data.getNumElements() != 1)
    return std::nullopt;
  return item.constant->data.getElement(0);
}

Scope Scope::makeInner(OpBuilder &innerBuilder) {
  Scope inner(model, innerBuilder);
  inner.opset = opset;
  inner.depth = depth + 1;
  inner.outer = this;
  inner.callerAttributes = callerAttributes;
  inner.prefix = prefix;
  inner.absentInputs = absentInputs;
  return inner;
}

Expected<Items> Scope::importBody(const Call &call, StringRef attribute,
                                  ArrayRef<Item> inputs,
                                  OpBuilder &innerBuilder) {
  const onnx::AttributeProto *body = call.operands.attributes.lookup(attribute);
  if (!body || body->g().input_size() != inputs.size())
    return makeDamageError("the " + attribute + " of node '" + call.name +
                           "' does not fit its inputs");
  Scope inner = makeInner(innerBuilder);
  for (auto [input, item] : llvm::zip_equal(body->g().input(), inputs))
    inner.bind(input.name(), item);
  SmallVector<StringRef> outputs;
  for (const onnx::ValueInfoProto &output : body->g().output())
    outputs.push_back(output.name());
  return inner.importGraph(body->g(), outputs);
}

static Error makeCountError(StringRef node) {
  return makeDamageError("node '" + node +
                         "' has too few or too many inputs or outputs");
}

/// The name of the input of one element that alone decides `condition`, as a
/// sample rate does. Empty if there is none.
static std::string findSetting(Value condition) {
  while (Operation *op = condition.getDefiningOp()) {
    auto varying =
        llvm::filter_to_vector(op->getOperands(), std::not_fn(isStored));
    if (varying.size() != 1)
      return "";
    condition = varying.front();
  }
  return countElements(getShape(condition)) == 1
             ? Layer::of(condition.getLoc()).node.str()
             : "";
}

Expected<Items> Scope::importIf(const Call &call) {
  static constexpr StringLiteral kBranches[] = {"then_branch", "else_branch"};
  ArrayRef<Item> inputs = call.operands.inputs;
  size_t numOutputs = call.proto.output_size();
  if (inputs.size() != 1 || !inputs.front() || inputs.front().sequence)
    return makeCountError(call.name);
  if (std::optional<double> known = findNumber(inputs.front())) {
    Expected<Items> results =
        importBody(call, kBranches[*known == 0], {}, builder);
    if (results && results->size() != numOutputs)
      return makeCountError(call.name);
    return results;
  }

  // The branches first read what they like, and are closed afterwards.
  size_t numRefusals = model.refusals.size();
  Region regions[2];
  SmallVector<Type> types[2];
  for (int side : {0, 1}) {
    OpBuilder inner(builder.getContext());
    inner.setInsertionPointToEnd(&regions[side].emplaceBlock());
    Expected<Items> results = importBody(call, kBranches[side], {}, inner);
    if (!results)
      return results;
    if (results->size() != numOutputs)
      return makeCountError(call.name);
    SmallVector<Value> values;
    for (const Item &result : *results) {
      if (result.sequence)
        return refuse(call, "it chooses between sequences");
      if (result)
        values.push_back(materialize(result, model.main));
    }
    YieldOp::create(inner, call.location, values);
    llvm::append_range(types[side], ValueRange(values).getTypes());
  }
  Value condition = materialize(inputs.front(), model.main);
  std::string setting = findSetting(condition);
  bool isComplete =
      types[0].size() == numOutputs && types[1].size() == numOutputs;
  if (!setting.empty() && (!isComplete || types[0] != types[1])) {
    // The branch that the user does not mean may never fit the other inputs.
    while (model.refusals.size() > numRefusals)
      model.refusals.pop_back();
    return refuse(call, "it chooses by the input '" + setting +
                            "'; fix that with --input-value " + setting +
                            "=VALUE");
  }
  if (!isComplete)
    return Items();
  if (!getElementTypeOrSelf(condition).isInteger(1) ||
      countElements(getShape(condition)) != 1)
    return refuse(call, "its condition is not one bool");
  if (types[0] != types[1])
    return refuse(call, "its branches give different shapes, and its condition "
                        "depends on the model's inputs");

  llvm::SetVector<Value> captured;
  for (Region &region : regions)
    for (Operation &op : region.front())
      for (Value operand : op.getOperands())
        if (operand.getParentBlock() != &region.front())
          captured.insert(operand);
  auto op = CondOp::create(builder, call.location, types[0], condition,
                           captured.getArrayRef());
  for (auto [region, built] : llvm::zip_equal(op->getRegions(), regions)) {
    region.takeBody(built);
    Block &block = region.front();
    for (Value value : captured)
      value.replaceUsesWithIf(
          block.addArgument(value.getType(), call.location),
          [&](OpOperand &use) { return use.getOwner()->getBlock() == &block; });
  }
  return Items(op.getResults().begin(), op.getResults().end());
}

Expected<Items> Scope::stackSteps(const Call &call, Items results,
                                  ArrayRef<Items> steps,
                                  ArrayRef<int64_t> axes) {
  for (auto [parts, axis] : llvm::zip_equal(steps, axes)) {
    Call stacking{call.proto, {parts, {}, {true}}, call.name, call.location};
    Expected<Items> stacked = build(stacking, [&](Node &node) {
      for (int input : llvm::seq(node.getNumInputs()))
        node.item(input);
      return stackItems(node, parts, axis);
    });
    if (!stacked || stacked->empty())
      return stacked;
    results.push_back(stacked->front());
  }
  return results;
}

/// A loop is unrolled, so constants must decide when it ends.
Expected<Items> Scope::importLoop(const Call &call) {
  static constexpr StringLiteral kDependsOnData =
      "the number of its iterations depends on the model's inputs; loop a "
      "fixed number of times";
  ArrayRef<Item> inputs = call.operands.inputs;
  size_t numOutputs = call.proto.output_size();
  if (inputs.size() < 2 || inputs.size() - 2 > numOutputs)
    return makeCountError(call.name);
  auto makeConstant = [&](auto number) {
    Item item(HostTensor::scalar(number));
    item.constant->name = call.name;
    return item;
  };
  std::optional<double> limit = inputs[0] ? findNumber(inputs[0]) : INFINITY;
  Item condition = inputs[1] ? inputs[1] : makeConstant(true);
  Items carried(inputs.drop_front(2));
  SmallVector<Items> steps(numOutputs - carried.size());
  for (int64_t step = 0; !limit || step < *limit; ++step) {
    if (!limit || !findNumber(condition))
      return refuse(call, kDependsOnData);
    if (findNumber(condition) == 0)
      break;
    if (step == kMaxUnrolledSteps)
      return refuse(call, "it runs more than " + Twine(kMaxUnrolledSteps) +
                              " times; loop fewer times in one inference");
    Items arguments{makeConstant(step), condition};
    arguments.append(carried);
    Expected<Items> results = importBody(call, "body", arguments, builder);
    if (!results)
      return results;
    if (results->size() != numOutputs + 1)
      return makeCountError(call.name);
    if (!areComplete(*results))
      return Items();
    if (inputs[1])
      condition = results->front();
    carried = Items(ArrayRef(*results).slice(1, carried.size()));
    for (auto [parts, part] :
         llvm::zip_equal(steps, ArrayRef(*results).take_back(steps.size())))
      parts.push_back(part);
  }
  return stackSteps(call, carried, steps, Shape(steps.size(), 0));
}

Expected<Items> Scope::importScan(const Call &call) {
  // One node cuts the scanned inputs into steps, and reads all attributes.
  Call cutting = call;
  cutting.operands.isUsed = {true};
  Items carried;
  Shape outputAxes, reversesOutput;
  Expected<Items> cut = build(cutting, [&](Node &node) -> Results {
    node.ignore({"body"});
    int64_t numScanned = node.integer("num_scan_inputs");
    int64_t numCarried = node.getNumInputs() - numScanned;
    int64_t numStacked = call.proto.output_size() - numCarried;
    if (!node.require(numScanned > 0 && numCarried >= 0 && numStacked >= 0,
                      "it has too few inputs or outputs"))
      return {};
    outputAxes = node.integers("scan_output_axes", numStacked, 0);
    reversesOutput = node.integers("scan_output_directions", numStacked, 0);
    Shape axes = node.integers("scan_input_axes", numScanned, 0);
    Shape reverses = node.integers("scan_input_directions", numScanned, 0);
    for (int input : llvm::seq(numCarried))
      carried.push_back(node.item(input));
    std::vector<Item> scanned;
    for (int index : llvm::seq(numScanned)) {
      std::vector<Item> parts =
          unstackTensor(node, node.tensor(numCarried + index), axes[index]);
      if (reverses[index])
        std::reverse(parts.begin(), parts.end());
      node.require(scanned.empty() ||
                       scanned.front().sequence->size() == parts.size(),
                   "its inputs differ in length");
      scanned.push_back(Item::ofSequence(parts));
    }
    return Item::ofSequence(scanned);
  });
  if (!cut || cut->empty())
    return cut;

  ArrayRef<Item> scanned = *cut->front().sequence;
  SmallVector<Items> steps(outputAxes.size());
  for (size_t step : llvm::seq(scanned.front().sequence->size())) {
    Items arguments = carried;
    for (const Item &parts : scanned)
      arguments.push_back((*parts.sequence)[step]);
    Expected<Items> results = importBody(call, "body", arguments, builder);
    if (!results)
      return results;
    if (results->size() != call.proto.output_size())
      return makeCountError(call.name);
    if (!areComplete(*results))
      return Items();
    carried = Items(ArrayRef(*results).take_front(carried.size()));
    for (auto [parts, part, reverses] : llvm::zip_equal(
             steps, ArrayRef(*results).take_back(steps.size()), reversesOutput))
      parts.insert(reverses ? parts.begin() : parts.end(), part);
  }
  return stackSteps(call, carried, steps, outputAxes);
}

/// These came after ONNX 1.12, which Debian 12 has, so they go by their number.
static std::vector<onnx::AttributeProto>
readDefaults(const onnx::FunctionProto &function) {
  static constexpr int kAttributeProtoField = 11;
  google::protobuf::UnknownFieldSet fields;
  std::vector<onnx::AttributeProto> defaults;
  if (!fields.ParseFromString(function.SerializeAsString()))
    return defaults;
  for (int index : llvm::seq(fields.field_count())) {
    const google::protobuf::UnknownField &field = fields.field(index);
    onnx::AttributeProto attribute;
    if (field.number() == kAttributeProtoField &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED &&
        attribute.ParseFromString(field.length_delimited()))
      defaults.push_back(attribute);
  }
  return defaults;
}

Expected<Items> Scope::importFunction(const Call &call,
                                      const onnx::FunctionProto &function) {
  if (call.operands.inputs.size() > function.input_size() ||
      call.proto.output_size() > function.output_size())
    return makeCountError(call.name);
  std::vector<onnx::AttributeProto> defaults = readDefaults(function);
  Attributes attributes = call.operands.attributes;
  for (const onnx::AttributeProto &attribute : defaults)
    attributes.try_emplace(attribute.name(), &attribute);

  Scope inner = makeInner(builder);
  inner.outer = nullptr;
  inner.absentInputs.clear();
  inner.callerAttributes = &attributes;
  inner.prefix = call.name + "/";
  inner.opset = findOpset(function.opset_import()).value_or(opset);
  for (auto [index, name] : llvm::enumerate(function.input())) {
    if (index < call.operands.inputs.size() && call.operands.inputs[index])
      inner.bind(name, call.operands.inputs[index]);
    else
      inner.absentInputs.insert(name);
  }
  SmallVector<StringRef> outputs(function.output().begin(),
                                 function.output().end());
  outputs.truncate(call.proto.output_size());
  return inner.importNodes(function.node(), outputs);
}

} // namespace mlir::armedge::from_onnx
