// Tells the user what the rules came to.

#include "armedge/Dialect/Layer.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Observers.h"
#include "armedge/Quantization/Sparsity.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

namespace {
/// What became of the ops, inputs and outputs that one rule won.
struct Outcome {
  int64_t numQuantized = 0;
  int64_t numFloat = 0;
  std::vector<std::string> rows;
  /// Of the layers that the rule wants sparse. A loop's steps share a row.
  int64_t numSparse = 0;
  int64_t numDense = 0;
  std::vector<std::string> denseRows;
};
} // namespace

static std::string describeCodes(ObserveOp observer) {
  if (!observer)
    return "float";
  std::string text = QuantSpec::of(observer).str();
  if (SparsePattern::of(observer))
    text += " sparse";
  if (std::optional<StringRef> root = observer.getShares())
    text += " shared with " + root->str();
  return text;
}

static std::string getNodeName(Operation *op) {
  StringRef node = Layer::of(op->getLoc()).node;
  return (node.empty() ? op->getName().getStringRef() : node).str();
}

/// A row such as "[conv2d, relu] in stem: int8, int8 per channel -> int8".
static std::string describeQuantized(Operation *op) {
  std::string text = getNodeName(op);
  for (Operation *user = op; (user = getFusedUser(user));)
    text += ", " + getNodeName(user);
  if (getFusedUser(op))
    text = "[" + text + "]";
  Layer layer = Layer::of(op->getLoc());
  if (layer.getName() != layer.node)
    text += " in " + layer.getName().str();

  SmallVector<std::string> operands;
  for (OpOperand &operand : op->getOpOperands())
    if (isQuantizable(operand))
      operands.push_back(
          describeCodes(operand.get().getDefiningOp<ObserveOp>()));
  text += ": " + (operands.empty() ? "integers" : llvm::join(operands, ", "));
  Type result = op->getResult(0).getType();
  return text + " -> " +
         (isFloatTensor(result) ? describeCodes(getResultObserver(op))
                                : getDTypeName(getStorageDType(result)).str());
}

static Outcome &getOutcome(MutableArrayRef<Outcome> outcomes, Attribute mark) {
  auto position = dyn_cast_or_null<IntegerAttr>(mark);
  return outcomes[position && position.getValue().ult(outcomes.size())
                      ? position.getValue().getZExtValue()
                      : 0];
}

static void addPort(Outcome &outcome, const std::string &name,
                    ObserveOp observer) {
  ++(observer ? outcome.numQuantized : outcome.numFloat);
  outcome.rows.push_back(name + ": " + describeCodes(observer));
}

static void addSparsity(Outcome &outcome, WeightedOpInterface op) {
  if (SparsePattern::of(op)) {
    ++outcome.numSparse;
    return;
  }
  ++outcome.numDense;
  std::string row = llvm::formatv("{0}: dense, since {1}", getNodeName(op),
                                  getReasonToStayDense(op));
  if (!llvm::is_contained(outcome.denseRows, row))
    outcome.denseRows.push_back(row);
}

/// Returns the names of the ops that stay float.
static std::vector<std::string> addOps(func::FuncOp function,
                                       MutableArrayRef<Outcome> outcomes) {
  DenseSet<Operation *> preparation = findWeightPreparation(function);
  std::vector<std::string> unannotated;
  for (Operation &op : function.getOps()) {
    if (!isFloatComputation(&op) || preparation.contains(&op))
      continue;
    Outcome &outcome = getOutcome(outcomes, op.getDiscardableAttr(kRuleMark));
    if (isAnnotated(&op)) {
      ++outcome.numQuantized;
      if (isa<WeightedOpInterface>(op) && getScheme(&op).isSparse)
        addSparsity(outcome, cast<WeightedOpInterface>(op));
      Operation *producer = op.getOperand(0).getDefiningOp();
      if (!producer || getFusedUser(producer) != &op)
        outcome.rows.push_back(describeQuantized(&op));
      continue;
    }
    ++outcome.numFloat;
    StringRef reason = getReasonToStayFloat(&op);
    unannotated.push_back(getNodeName(&op));
    outcome.rows.push_back(llvm::formatv(
        "{0}: float, since {1}", unannotated.back(),
        reason.empty() ? "nothing around it is quantized" : reason));
  }
  return unannotated;
}

static std::string summarize(const Outcome &outcome, int64_t overridden) {
  if (outcome.numQuantized + outcome.numFloat + overridden == 0)
    return "matches nothing";
  std::string text =
      llvm::formatv("{0} quantized, {1} float, {2} taken by other rules",
                    outcome.numQuantized, outcome.numFloat, overridden);
  if (outcome.numSparse + outcome.numDense > 0)
    text += llvm::formatv("; {0} sparse, {1} dense", outcome.numSparse,
                          outcome.numDense);
  for (const std::string &row : outcome.denseRows)
    text += "\n    " + row;
  return text;
}

void reportAnnotation(func::FuncOp function) {
  Operation *module = function->getParentOp();
  auto rules = module->getAttrOfType<ArrayAttr>(kRulesMark);
  if (!rules || rules.empty())
    return;

  std::vector<Outcome> outcomes(rules.size());
  for (auto [index, input] : llvm::enumerate(function.getArguments()))
    if (isFloatTensor(input.getType()) && !input.use_empty())
      addPort(getOutcome(outcomes, function.getArgAttr(index, kRuleMark)),
              "input " + getInputName(function, index), getSoleObserver(input));
  std::vector<std::string> unannotated = addOps(function, outcomes);
  for (auto [index, output] :
       llvm::enumerate(function.front().back().getOperands()))
    if (isFloatTensor(output.getType()))
      addPort(getOutcome(outcomes, function.getResultAttr(index, kRuleMark)),
              "output " + getOutputName(function, index),
              output.getDefiningOp<ObserveOp>());

  bool hasDetail = module->hasAttr(kDetailMark);
  std::string text = "quantization rules, the strongest first:";
  for (size_t position : llvm::reverse(llvm::seq(rules.size()))) {
    auto rule = dyn_cast<DictionaryAttr>(rules[position]);
    auto line = rule ? rule.getAs<StringAttr>("text") : nullptr;
    auto overridden = rule ? rule.getAs<IntegerAttr>("overridden") : nullptr;
    if (!line || !overridden)
      continue;
    text += "\n  " + line.str() + ": " +
            summarize(outcomes[position], overridden.getValue().getSExtValue());
    if (hasDetail)
      for (const std::string &row : outcomes[position].rows)
        text += "\n    " + row;
  }
  text += "\n  not annotated: " + std::to_string(unannotated.size());
  if (hasDetail && !unannotated.empty())
    text += " (" + llvm::join(unannotated, ", ") + ")";
  emitRemark(UnknownLoc::get(function.getContext()), text);
}

} // namespace mlir::armedge
