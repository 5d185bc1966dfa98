#include "armedge/Measure/IndexChecker.h"
#include "armedge/Analysis/IntegerRanges.h"
#include "armedge/Dialect/Signature.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge {

/// Whether PyTorch counts a negative index of this layer from the end.
static bool takesNegativeIndices(const Layer &layer) {
  StringRef name = layer.target.split('.').second.split('.').first.rtrim('_');
  return !llvm::is_contained<StringRef>(
      {"embedding", "gather", "index_select", "index_copy", "scatter"}, name);
}

/// Adds `value` and all that it follows from, in this step or an earlier one.
static void addSources(Value value, const Signature &signature,
                       SetVector<Value> &sources) {
  size_t index = sources.size();
  for (sources.insert(value); index < sources.size(); ++index) {
    if (Operation *op = sources[index].getDefiningOp())
      op->walk([&](Operation *inner) {
        for (Value operand : inner->getOperands())
          if (operand.getParentBlock() == op->getBlock())
            sources.insert(operand);
      });
    else if (OpOperand *next =
                 signature.getNewState(cast<BlockArgument>(sources[index])))
      sources.insert(next->get());
  }
}

IndexChecker::IndexChecker(const CompiledModel &model) {
  if (llvm::errorToBool(StoredProgram::load(model, CompiledModel::kFloatFile)
                            .moveInto(program)))
    return;
  function = program->getEntry().clone();
  Block &block = function->front();
  Signature signature(*function);
  IntegerRanges ranges(block,
                       [](Value) { return IntegerRange::within(INFINITY); });
  SmallVector<Value> results;
  SetVector<Value> needed;
  auto addIndex = [&](auto op) {
    Index index{.layer = Layer::of(op.getLoc()),
                .size = getShape(op.getInput())[op.getAxis()]};
    index.least = takesNegativeIndices(index.layer) ? -index.size : 0;
    if (IntegerRange{double(index.least), double(index.size - 1)}.contains(
            ranges.get(op.getIndices())))
      return;
    SetVector<Value> sources;
    addSources(op.getIndices(), signature, sources);
    SmallVector<std::string> names;
    for (BlockArgument argument : signature.getArguments())
      if (sources.contains(argument))
        names.push_back(
            (signature.getNewState(argument) ? "state '" : "input '") +
            signature.getName(argument) + "'");
    if (names.empty())
      return;
    index.sources = llvm::join(names, " and ");
    indices.push_back(std::move(index));
    results.push_back(op.getIndices());
    needed.insert_range(sources);
  };
  for (Operation &op : block)
    TypeSwitch<Operation *>(&op).Case<TakeOp, GatherOp, PutOp>(addIndex);
  if (indices.empty())
    return;

  for (auto [old, next] :
       llvm::zip(signature.getOldState(), signature.getNewState()))
    results.push_back(needed.contains(old) ? next.get() : old);
  block.getTerminator()->setOperands(results);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (op.use_empty() && &op != &block.back())
      op.erase();
  llvm::consumeError(
      Evaluator::create(function->getBody()).moveInto(evaluator));
  reset();
}

void IndexChecker::reset() {
  if (evaluator)
    state = program->getInitialState();
}

Error IndexChecker::check(const Samples &samples) {
  if (!evaluator)
    return Error::success();
  Sample current = state;
  for (size_t number : llvm::seq(samples.size())) {
    Expected<Sample> arguments = samples.read(number);
    if (!arguments)
      return arguments.takeError();
    // The compiled model may take narrower integers than its float graph.
    for (auto [tensor, input] : llvm::zip(*arguments, program->getInputs()))
      tensor = tensor.cast(input.dtype);
    arguments->append(current);
    Expected<Evaluator::Tensors> results = evaluator->run(*arguments);
    if (!results)
      return makeError("in sample {0}, {1}", number,
                       toString(results.takeError()));
    for (auto [index, tensor] : llvm::zip(indices, *results)) {
      auto [low, high] = IntegerRange::of(tensor);
      if (low < index.least || high >= index.size)
        return makeError(
            "in sample {0}, {1} gets index {2}, which is out of range for an "
            "axis of size {3}; check the values of {4}",
            number, index.layer.describe(),
            int64_t(low < index.least ? low : high), index.size, index.sources);
    }
    // The next state may be an input itself, and outlives the caller's array.
    for (auto [old, next] :
         llvm::zip(current, ArrayRef(*results).take_back(current.size())))
      if (old.bytes().data() != next.bytes().data())
        old = next.clone();
  }
  state = std::move(current);
  return Error::success();
}

} // namespace mlir::armedge
