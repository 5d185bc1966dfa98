// Finds where a model must end to leave the CPU nothing to do.

#include "Deployment.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Partition/Tags.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::armedge {

/// The nodes that an op on the CPU stands for, but for those that are there
/// only because their neighbours are.
static llvm::StringSet<> listCpuNodes(func::FuncOp program) {
  llvm::StringSet<> nodes;
  for (Operation &op : program.getOps())
    if (auto reason = op.getAttrOfType<StringAttr>(kCpuMark);
        reason && !reason.empty() && reason != kTooSlightReason)
      for (const Layer &layer : Layer::allOf(op.getLoc()))
        nodes.insert(layer.node);
  return nodes;
}

/// The values that come from `nodes`, in this call or an earlier one. A node is
/// taken whole, since `--outputs` cannot name a part of it.
static DenseSet<Value> findValuesBehind(func::FuncOp model,
                                        llvm::StringSet<> nodes) {
  Signature signature(model);
  DenseSet<Value> behind;
  auto isBehind = [&](Value value) { return behind.contains(value); };
  auto isOfNodes = [&](Operation *op) {
    return nodes.contains(Layer::of(op->getLoc()).node)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  size_t known = 0;
  do {
    known = behind.size();
    for (Operation &op : model.front().without_terminator()) {
      if (llvm::none_of(op.getOperands(), isBehind) &&
          !op.walk(isOfNodes).wasInterrupted())
        continue;
      behind.insert_range(op.getResults());
      if (StringRef node = Layer::of(op.getLoc()).node; !node.empty())
        nodes.insert(node);
    }
    for (OpOperand &next : signature.getNewState())
      if (isBehind(next.get()))
        behind.insert(signature.getOldState(next));
  } while (behind.size() > known);
  return behind;
}

/// The names of the computed tensors that are not `behind`, and that are
/// outputs or feed what is.
static std::vector<std::string> nameLastValues(func::FuncOp model,
                                               const DenseSet<Value> &behind) {
  Signature signature(model);
  DenseSet<Value> variable(llvm::from_range, model.getArguments());
  auto feedsBehind = [&](Operation *user) {
    return llvm::any_of(user->getResults(), [&](Value result) {
      return behind.contains(result) && isa<TensorType>(result.getType());
    });
  };
  std::vector<std::string> names;
  auto add = [&](StringRef name) {
    if (!llvm::is_contained(names, name))
      names.push_back(name.str());
  };
  for (Operation &op : model.front().without_terminator()) {
    if (llvm::none_of(op.getOperands(), [&](Value operand) {
          return variable.contains(operand);
        }))
      continue;
    variable.insert_range(op.getResults());
    for (Value result : op.getResults()) {
      if (behind.contains(result) || !isa<TensorType>(result.getType()))
        continue;
      OpOperand *output =
          llvm::find_if(signature.getOutputs(),
                        [&](OpOperand &use) { return use.get() == result; });
      if (output != signature.getOutputs().end())
        add(signature.getName(*output));
      else if (llvm::any_of(result.getUsers(), feedsBehind))
        add(Layer::of(op.getLoc()).node);
    }
  }
  return names;
}

static std::string quoteForShell(StringRef text) {
  if (llvm::all_of(text, [](char letter) {
        return llvm::isAlnum(letter) || StringRef("_-./:,").contains(letter);
      }))
    return text.str();
  return "'" + llvm::join(llvm::split(text, '\''), "'\\''") + "'";
}

std::string Deployment::offerOutputs() const {
  auto file = model.getFiles().find(CompiledModel::kFloatFile);
  if (file == model.getFiles().end())
    return "";
  auto graph = parseSourceString<ModuleOp>(*file->second, entry->getContext());
  func::FuncOp function = graph ? getEntryFunction(*graph) : nullptr;
  // A model that was trained with its scales keeps its outputs.
  if (!function || !function.getOps<ObserveOp>().empty())
    return "";
  DenseSet<Value> behind = findValuesBehind(function, listCpuNodes(entry));
  std::vector<std::string> names = nameLastValues(function, behind);
  if (behind.empty() || names.empty() ||
      llvm::any_of(names, [](StringRef name) {
        return name.empty() || name.contains(',');
      }))
    return "";
  return ", or end the model ahead of the CPU's work with --outputs " +
         quoteForShell(llvm::join(names, ","));
}

} // namespace mlir::armedge
