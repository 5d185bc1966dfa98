#include "Tflite/Graph.h"
#include "Core/Folding.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Support/Limits.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge::tflite {

Error makeDamagedModelError(const Twine &what) {
  return makeError("it is damaged, since {0}; copy or convert the model again",
                   what.str());
}

std::string claimName(StringRef name, llvm::StringMap<int> &taken) {
  std::string unique = name.str();
  while (!taken.try_emplace(unique, 0).second)
    unique = (name + "_" + Twine(++taken[name])).str();
  return unique;
}

static const NodeTable &getNodeTable() {
  static const NodeTable kTable = [] {
    NodeTable table;
    for (auto add : {addElementwiseNodes, addLayerNodes, addMovementNodes,
                     addReductionNodes, addSliceNodes, addWindowNodes})
      add(table);
    return table;
  }();
  return kTable;
}

static Error makeTooLargeError(int64_t limit, StringRef what) {
  return makeError("it exceeds the limit of {0} {1}; use a smaller model",
                   limit, what);
}

Error Graph::open() {
  llvm::StringMap<int> taken;
  for (FlatTable entry : table.tables(SubGraphSlot::Operators)) {
    state.numOperands += 1 + entry.count(OperatorSlot::Inputs) +
                         entry.count(OperatorSlot::Outputs);
    if (state.numOperands > kMaxImportedOps)
      return makeTooLargeError(kMaxImportedOps,
                               "operators, operands and results");
    FlatTable code = findOperatorCode(state.model, entry);
    const OperatorEntry &op = operators.emplace_back(
        OperatorEntry{entry, makePlainName(readOperatorName(code)),
                      entry.vector<int32_t>(OperatorSlot::Inputs),
                      entry.vector<int32_t>(OperatorSlot::Outputs),
                      readBuiltin(code) == kCustomOperator});
    if (op.name == kNpuOperator)
      return makeError(
          "it is already compiled for an Ethos-U; compile the model that it "
          "was "
          "made from, or give it to `armedge inspect`, `verify` or `run`");
    for (int32_t result : op.results)
      if (!names
               .try_emplace(result,
                            claimName(getTensor(result).getName(), taken))
               .second)
        return makeDamagedModelError("tensor '" + getName(result) +
                                     "' is computed twice");
  }
  return Error::success();
}

std::string Graph::getName(int32_t tensor) const {
  auto found = names.find(tensor);
  return found == names.end() ? getTensor(tensor).getName() : found->second;
}

Expected<Type> Graph::getScaleType(int32_t tensor) const {
  Tensor entry = getTensor(tensor);
  if (!entry.isQuantized())
    return Type();
  Expected<QuantParams> params = entry.readScales();
  if (!params)
    return makeDamagedModelError(toString(params.takeError()));
  return getQuantizedType(*params, state.builder.getContext());
}

Location Graph::locate(const OperatorEntry &op) const {
  std::string name = op.results.empty() ? op.name : getName(op.results.front());
  std::string target = "tflite." + op.name;
  return Layer{.node = name, .target = target}.toLocation(
      state.builder.getContext());
}

Error Graph::bind(int32_t tensor, Value value, Location location) {
  Expected<Type> type = getScaleType(tensor);
  if (!type)
    return type.takeError();
  if (*type && hasChannelScales(*type))
    return makeDamagedModelError("tensor '" + getName(tensor) +
                                 "' is both stored and computed");
  NodeBuilder node(state.builder, location);
  values[tensor] = roundTo(node, value, state.bringsScales ? *type : Type());
  return Error::success();
}

static Operation *getLastOp(OpBuilder &builder) {
  Block *block = builder.getInsertionBlock();
  return block->empty() ? nullptr : &block->back();
}

/// The ops behind `last`, which is null for all of them.
static auto getOpsBehind(Operation *last, OpBuilder &builder) {
  Block *block = builder.getInsertionBlock();
  return llvm::make_range(
      last ? std::next(last->getIterator()) : block->begin(), block->end());
}

Error Graph::account(Operation *last) {
  for (Operation &op : getOpsBehind(last, state.builder)) {
    ++state.numOps;
    if (auto stored = dyn_cast<ParameterOp>(op);
        stored && state.stored.insert(stored.getValue()).second)
      state.numStoredElements += stored.getValue().getNumElements();
  }
  if (state.numOps > kMaxImportedOps)
    return makeTooLargeError(kMaxImportedOps, "ops");
  if (state.numStoredElements > kMaxStoredElements)
    return makeTooLargeError(kMaxStoredElements, "stored elements");
  return Error::success();
}

Expected<Value> Graph::loadConstant(int32_t tensor) {
  Expected<HostTensor> data = getTensor(tensor).load();
  if (!data)
    return makeDamagedModelError(toString(data.takeError()));
  std::string name = getName(tensor);
  if (hasNaN(*data))
    return makeError(
        "its tensor '{0}' holds NaN; check the training that gave it", name);
  Expected<Type> type = getScaleType(tensor);
  if (!type)
    return type.takeError();
  if (*type && !state.bringsScales)
    *data = dequantizeTensor(*data, std::exchange(*type, Type()));
  Operation *last = getLastOp(state.builder);
  NodeBuilder node(state.builder,
                   Layer{.node = name}.toLocation(state.builder.getContext()));
  Value value = values[tensor] = makeConstant(node, *data, name, *type);
  if (Error error = account(last))
    return error;
  return value;
}

Expected<Value> Graph::resolve(int32_t tensor) {
  Tensor entry = getTensor(tensor);
  if (!entry.findObstacle().empty())
    return Value();
  if (entry.isVariable()) {
    Variable &variable = state.ownVariables[tensor];
    variable.name = entry.getName();
    if (Error error = readVariable(variable, tensor))
      return error;
  }
  if (Value value = values.lookup(tensor))
    return value;
  if (!entry.isConstant())
    return makeDamagedModelError("tensor '" + getName(tensor) +
                                 "' is read before it has a value");
  return loadConstant(tensor);
}

/// Gives each of `results` the type of the file's tensor, or refuses `node`.
static void fitResults(Node &node, NodeResults &results) {
  if (!node.require(results.size() == node.results.size(),
                    "it has " + Twine(node.results.size()) + " results"))
    return;
  for (auto [result, entry] : llvm::zip_equal(results, node.results)) {
    if (!node.require(entry.findObstacle().empty(),
                      "its result " + entry.findObstacle()))
      return;
    DType dtype = *entry.getRealDType();
    if (isFloat(dtype) != isFloatTensor(result.getType()))
      result = node.refuse("it mixes plain integers with floats or codes");
    result =
        node.cast(result, getElementType(dtype, node.builder.getContext()));
  }
}

Error Graph::buildOpaque(const OperatorEntry &op, const Node &node,
                         StringRef reason) {
  OpBuilder &builder = state.builder;
  SmallVector<Value> inputs;
  SmallVector<std::string> computed;
  for (auto [tensor, operand] : llvm::zip_equal(op.operands, node.operands)) {
    if (!operand || !operand->value)
      continue;
    inputs.push_back(operand->value);
    if (names.contains(tensor) && !isConstantValue(operand->value))
      computed.push_back(getName(tensor));
  }
  std::string text = reason.str();
  if (op.isCustom)
    text = "it is a custom operator";
  else if (op.name == "WHILE")
    text = "it is a loop; convert a recurrent layer with unroll=True";
  else if (op.name == "IF")
    text = "it is a branch; convert each side as a model of its own";
  if (op.isCustom && !computed.empty())
    text += "; to end the model before it, pass --outputs " +
            llvm::join(computed, ",");

  SmallVector<Type> types;
  for (const Tensor &result : node.results)
    types.push_back(RankedTensorType::get(
        isWithinLimits(result.getShape()) ? result.getShape() : Shape(),
        getElementType(result.getRealDType().value_or(DType::F32),
                       builder.getContext())));
  auto opaque =
      OpaqueOp::create(builder, node.location, types, op.name, inputs,
                       text.empty() ? nullptr : builder.getStringAttr(text));
  for (auto [tensor, result] : llvm::zip_equal(op.results, opaque.getResults()))
    if (Error error = bind(tensor, result, node.location))
      return error;
  return Error::success();
}

/// Each result of an operator is a layer, which `--outputs` can name. This
/// moves the ops that serve only `result` from the operator's layer to its own.
static void relocateOwnOps(Value result, Location from, Location to) {
  Operation *op = result.getDefiningOp();
  while (op && op->getLoc() == from && (op->use_empty() || op->hasOneUse())) {
    op->setLoc(to);
    op = op->getNumOperands() ? op->getOperand(0).getDefiningOp() : nullptr;
  }
}

Error Graph::buildNode(const OperatorEntry &op, Node &node) {
  NodeFunction function = getNodeTable().lookup(op.name);
  if (!function || op.isCustom || op.results.empty())
    return buildOpaque(op, node, "");
  Operation *last = getLastOp(state.builder);
  NodeResults results;
  std::string refusal = buildOrRefuse(
      state.builder, node,
      [&] {
        results = function(node);
        fitResults(node, results);
      },
      [&] { node.requireShapesBuilt(); });
  if (!refusal.empty())
    return buildOpaque(op, node, refusal);

  // Later operators take such results for sizes. Weights are left to the
  // passes.
  FoldedResults folded =
      foldResults(getOpsBehind(last, state.builder), results, [](Value value) {
        return countElements(getShape(value)) <= 1 << 16;
      });
  for (auto [result, data] : llvm::zip_equal(results, folded.tensors))
    if (data)
      result = GraphBuilder(state.builder, node.location)
                   .constant(data, Layer::of(node.location).node);
  for (auto [tensor, result] : llvm::zip_equal(op.results, results)) {
    Location location = node.location;
    if (tensor != op.results.front()) {
      Layer layer = Layer::of(location);
      std::string name = getName(tensor);
      layer.node = name;
      location = layer.toLocation(location.getContext());
      relocateOwnOps(result, node.location, location);
    }
    if (Error error = bind(tensor, result, location))
      return error;
  }
  for (auto [operand, value] : node.updates) {
    int32_t tensor = op.operands[operand];
    if (Error error = bind(tensor, value, node.location))
      return error;
    state.ownVariables[tensor].current = values[tensor];
  }
  return Error::success();
}

Error Graph::buildOperator(const OperatorEntry &op) {
  if (!op.isCustom && isVariableOperator(op.name))
    return buildVariableOperator(op);
  OpBuilder drafter(state.builder.getContext());
  Node node(drafter, locate(op), op.table.table(OperatorSlot::BuiltinOptions));
  for (int32_t tensor : op.operands) {
    std::optional<Node::Operand> &operand = node.operands.emplace_back();
    if (tensor >= 0)
      if (Error error = resolve(tensor).moveInto(
              operand.emplace(Node::Operand{getTensor(tensor)}).value))
        return error;
  }
  for (int32_t tensor : op.results) {
    node.results.push_back(getTensor(tensor));
    Type &type = node.resultTypes.emplace_back();
    if (Error error = getScaleType(tensor).moveInto(type))
      return error;
    if (!state.bringsScales || (type && hasChannelScales(type)))
      type = nullptr;
  }
  Operation *last = getLastOp(state.builder);
  if (Error error = buildNode(op, node))
    return error;
  return account(last);
}

Error Graph::build() {
  for (const OperatorEntry &op : operators)
    if (Error error = op.isNeeded ? buildOperator(op) : Error::success())
      return error;
  return Error::success();
}

} // namespace mlir::armedge::tflite
