#include "Boundary/Outputs.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

template <typename OpT>
static Value findResultOfReader(Value value) {
  for (Operation *user : value.getUsers())
    if (isa<OpT>(user))
      return user->getResult(0);
  return nullptr;
}

/// In a file with scales, a layer's result has one only behind the quantize and
/// dequantize that follow it.
static Value skipToDequantized(Value value) {
  Value codes = findResultOfReader<QuantizeOp>(value);
  Value reals = findResultOfReader<DequantizeOp>(codes ? codes : value);
  return reals ? reals : value;
}

/// The tensors of the ops in `isInside` that other ops read, or that are
/// outputs.
static SmallVector<Value>
findLeavingValues(func::FuncOp entry,
                  function_ref<bool(const Layer &)> isInside) {
  Signature signature(entry);
  auto leaves = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (user == entry.front().getTerminator())
      return !signature.getOldState(use);
    return !isa<AssertOp, SymSizeOp>(user) &&
           !isInside(Layer::of(user->getLoc()));
  };
  llvm::SetVector<Value> values;
  for (Operation &op : entry.front())
    if (!isStoredOp(&op) && isInside(Layer::of(op.getLoc())))
      for (Value result : op.getResults())
        if (isa<TensorType>(result.getType()) &&
            llvm::any_of(result.getUses(), leaves))
          values.insert(skipToDequantized(result));
  return SmallVector<Value>(values.getArrayRef());
}

static SmallVector<Value> findValuesByName(func::FuncOp entry, StringRef name) {
  Signature signature(entry);
  for (OpOperand &output : signature.getOutputs())
    if (signature.getName(output) == name)
      return {output.get()};
  if (name.empty())
    return {};

  SmallVector<Value> ofNode = findLeavingValues(
      entry, [&](const Layer &layer) { return layer.node == name; });
  // A container such as ModuleList has no frame, as it is never called.
  SmallVector<Value> ofLayer =
      findLeavingValues(entry, [&](const Layer &layer) {
        return llvm::any_of(layer.modules, [&](const ModuleFrame &module) {
          return isWithinModule(module.path, name);
        });
      });
  if (ofNode.empty())
    return ofLayer;
  if (!ofLayer.empty() && ofLayer != ofNode)
    emitWarning(UnknownLoc::get(entry.getContext()))
        << "'" << name
        << "' names both a node and a layer, and the node is taken; for the "
           "layer's last result, name the node '"
        << Layer::of(ofLayer.back().getLoc()).node << "'";
  return ofNode;
}

static Error reportUnknownValue(func::FuncOp entry, StringRef name,
                                StringRef flag) {
  Signature signature(entry);
  auto outputs =
      llvm::map_to_vector(signature.getOutputs(), [&](OpOperand &output) {
        return signature.getName(output);
      });
  llvm::SetVector<StringRef> inner;
  for (Operation &op : entry.front().without_terminator()) {
    if (isStoredOp(&op))
      continue;
    Layer layer = Layer::of(op.getLoc());
    inner.insert(layer.node);
    for (const ModuleFrame &module : layer.modules)
      inner.insert(module.path);
  }
  inner.remove("");
  if (inner.contains(name))
    return makeError("{0} names '{1}', which hands on no tensor; name another "
                     "node or layer",
                     flag, name);
  std::vector<std::string> known(inner.begin(), inner.end());
  llvm::append_range(known, outputs);
  SmallVector<std::string> nearest = findNearestNames(name, known);
  return makeError(
      "{0} names '{1}', which is no output, node or layer{2}; the outputs are: "
      "{3}, and `armedge import` shows the other names",
      flag, name,
      nearest.empty()
          ? ""
          : " (did you mean '" + llvm::join(nearest, "', '") + "'?)",
      llvm::join(outputs, ", "));
}

Expected<SmallVector<NamedValue>>
findNamedValues(func::FuncOp entry, StringRef name, StringRef flag) {
  SmallVector<Value> values = findValuesByName(entry, name);
  SmallVector<NamedValue> named;
  for (auto [index, value] : llvm::enumerate(values))
    named.push_back(
        {values.size() == 1 ? name.str() : (name + ":" + Twine(index)).str(),
         value});
  if (!named.empty())
    return named;

  size_t index = 0;
  if (auto [whole, part] = name.rsplit(':'); llvm::to_integer(part, index, 10))
    if (values = findValuesByName(entry, whole); index < values.size())
      return SmallVector<NamedValue>{{name.str(), values[index]}};
  Signature signature(entry);
  if (StringRef position = name; position.consume_front("output_") &&
                                 llvm::to_integer(position, index, 10) &&
                                 index < signature.getOutputs().size()) {
    OpOperand &output = signature.getOutputs()[index];
    return SmallVector<NamedValue>{{signature.getName(output), output.get()}};
  }
  return reportUnknownValue(entry, name, flag);
}

void replaceOutputs(func::FuncOp entry, ArrayRef<NamedValue> outputs) {
  Builder builder(entry);
  Signature signature(entry);
  llvm::StringMap<DictionaryAttr> oldMarks;
  for (OpOperand &output : signature.getOutputs())
    oldMarks[signature.getName(output)] =
        entry.getResultAttrDict(output.getOperandNumber());

  SmallVector<Value> results;
  SmallVector<DictionaryAttr> marks;
  for (const auto &[name, value] : outputs) {
    results.push_back(value);
    DictionaryAttr old = oldMarks.lookup(name);
    marks.push_back(old && !old.empty()
                        ? old
                        : builder.getDictionaryAttr(
                              {{kNameMark, builder.getStringAttr(name)}}));
  }
  for (OpOperand &next : signature.getNewState()) {
    results.push_back(next.get());
    marks.push_back(entry.getResultAttrDict(next.getOperandNumber()));
  }
  entry.front().getTerminator()->setOperands(results);
  updateSignature(entry);
  entry.setAllResultAttrs(marks);
}

/// Whether an operator that the importer does not know may have written to a
/// tensor, which no edge of the graph would show.
static bool mayWriteInPlace(Operation *op) {
  return isa<OpaqueOp>(op) &&
         (op->use_empty() || StringRef(getOperatorName(op)).ends_with("_"));
}

void eraseUnneededOps(func::FuncOp entry) {
  Signature signature(entry);
  Block &body = entry.front();
  DenseSet<Value> needed;
  DenseSet<Operation *> kept;
  SmallVector<Value> pending;
  auto keep = [&](Operation *op) {
    if (kept.insert(op).second)
      op->walk([&](Operation *part) {
        llvm::append_range(pending, part->getOperands());
      });
  };
  auto keepPending = [&] {
    while (!pending.empty()) {
      Value value = pending.pop_back_val();
      if (value.getParentBlock() != &body || !needed.insert(value).second)
        continue;
      if (Operation *producer = value.getDefiningOp())
        keep(producer);
      else if (OpOperand *next =
                   signature.getNewState(cast<BlockArgument>(value)))
        pending.push_back(next->get());
    }
  };
  for (OpOperand &output : signature.getOutputs())
    pending.push_back(output.get());
  keepPending();
  bool precedesKeptOp = false;
  for (Operation &op : llvm::reverse(body.without_terminator())) {
    if (precedesKeptOp && mayWriteInPlace(&op))
      keep(&op);
    precedesKeptOp |= kept.contains(&op);
  }
  keepPending();

  // Sizes and the assertions on them cost nothing, and guard the input shapes.
  for (Operation &op : body.without_terminator()) {
    if (!isa<OpaqueOp>(op) && op.getNumRegions() == 0 &&
        llvm::none_of(op.getResultTypes(), llvm::IsaPred<TensorType>) &&
        llvm::all_of(op.getOperands(),
                     [&](Value operand) { return needed.contains(operand); })) {
      kept.insert(&op);
      needed.insert_range(op.getResults());
    }
  }

  for (BlockArgument old : signature.getOldState())
    if (!needed.contains(old))
      signature.getNewState(old)->set(old);
  kept.insert(body.getTerminator());
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (!kept.contains(&op))
      op.erase();
  updateSignature(entry);
}

} // namespace mlir::armedge
