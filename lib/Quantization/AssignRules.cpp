#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Passes.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/GlobPattern.h"
#include <map>
#include <set>

namespace mlir::armedge {

#define GEN_PASS_DEF_ASSIGNRULESPASS
#include "armedge/Quantization/Passes.h.inc"

namespace {

using Selector = Rule::Selector;

/// Finds the things that go by a name, each as a position in the caller's list.
class NameIndex {
public:
  /// `isPreferred` makes it a spelling to suggest to the user.
  void add(Selector selector, StringRef name, size_t item,
           bool isPreferred = true) {
    items[selector][name.str()].push_back(item);
    if (isPreferred && !name.empty())
      preferred[selector].insert(name.str());
  }

  /// Adds a name that counts only for a rule which matches no other. So a rule
  /// from before there was such a name keeps its meaning.
  void addFallback(Selector selector, StringRef name, size_t item) {
    fallbacks[selector][name.str()].push_back(item);
    preferred[selector].insert(name.str());
  }

  std::vector<size_t> find(Selector selector, const std::string &name) {
    std::vector<size_t> found = findIn(items[selector], name);
    return found.empty() ? findIn(fallbacks[selector], name) : found;
  }

  SmallVector<std::string> suggest(Selector selector, StringRef name) {
    std::set<std::string> &names = preferred[selector];
    return findNearestNames(name, std::vector(names.begin(), names.end()));
  }

private:
  using ItemsByName = std::map<std::string, std::vector<size_t>>;

  static std::vector<size_t> findIn(const ItemsByName &byName,
                                    const std::string &name) {
    if (!StringRef(name).contains('*')) {
      auto found = byName.find(name);
      return found == byName.end() ? std::vector<size_t>() : found->second;
    }
    // Only the star is special.
    std::string escaped;
    for (char letter : name)
      escaped += letter == '*' ? std::string("*") : std::string{'\\', letter};
    auto pattern = llvm::cantFail(llvm::GlobPattern::create(escaped));
    std::vector<size_t> found;
    for (const auto &[candidate, positions] : byName)
      if (pattern.match(candidate))
        llvm::append_range(found, positions);
    return found;
  }

  std::map<Selector, ItemsByName> items, fallbacks;
  std::map<Selector, std::set<std::string>> preferred;
};

void indexOperator(NameIndex &index, StringRef target, size_t item) {
  auto [space, qualified] = target.split('.');
  auto [name, overload] = qualified.split('.');
  for (StringRef spelling : {name, name.rtrim('_')}) {
    std::string full = (space + "." + spelling).str();
    index.add(Selector::Operator, full, item);
    for (const std::string &alias :
         {spelling.str(), full + "." + overload.str(), "torch.ops." + full,
          "torch.ops." + full + "." + overload.str()})
      index.add(Selector::Operator, alias, item, /*isPreferred=*/false);
  }
}

/// In training, the slices and other views of a weight are not yet folded.
StringRef findWeightName(Value weight) {
  while (Operation *op = weight.getDefiningOp()) {
    if (op->getNumOperands() == 0)
      break;
    weight = op->getOperand(0);
  }
  return getSourceName(weight);
}

void indexOp(NameIndex &index, Operation *op, size_t item) {
  if (auto weighted = dyn_cast<WeightedOpInterface>(op))
    if (StringRef name = findWeightName(weighted.getWeight()); !name.empty())
      index.add(Selector::Weight, name, item);
  for (const Layer &layer : Layer::allOf(op->getLoc())) {
    index.add(Selector::Node, layer.node, item);
    if (!layer.target.empty())
      indexOperator(index, layer.target, item);
    for (const ModuleFrame &module : layer.modules) {
      index.add(Selector::ModuleType, module.type, item, /*isPreferred=*/false);
      StringRef name = module.type.substr(module.type.rfind('.') + 1);
      index.add(Selector::ModuleType, name, item);
      if (module.type.starts_with("torch.nn."))
        for (StringRef prefix : {"nn.", "torch.nn."})
          index.add(Selector::ModuleType, (prefix + name).str(), item,
                    /*isPreferred=*/false);
      // A container such as ModuleList has no frame, as it is never called.
      StringRef path = module.getRecordedPath();
      index.add(Selector::Module, path, item);
      while (path.contains('.'))
        index.add(Selector::Module, path = path.rsplit('.').first, item);
      if (!module.recordedPath.empty())
        for (path = module.path; path.contains('.');
             path = path.rsplit('.').first)
          index.addFallback(Selector::Module, path, item);
    }
  }
  if (Layer::of(op->getLoc()).target.empty())
    index.add(Selector::Operator, op->getName().getStringRef(), item);
}

/// What rules choose among: the ops of a function, then its arguments and then
/// its results, state excepted.
class Selection {
public:
  explicit Selection(func::FuncOp function) : function(function) {
    function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!isa<ParameterOp, LiteralOp, ObserveOp>(op) &&
          !op->hasTrait<OpTrait::IsTerminator>()) {
        indexOp(index, op, ops.size());
        ops.push_back(op);
      }
      return isa<PointwiseOp>(op) ? WalkResult::skip() : WalkResult::advance();
    });
    Signature signature(function);
    numInputs = signature.getInputs().size();
    size_t count = ops.size();
    for (BlockArgument input : signature.getInputs())
      index.add(Selector::Io, signature.getName(input), count++);
    for (OpOperand &output : signature.getOutputs())
      index.add(Selector::Io, signature.getName(output), count++);
    winners.resize(count, 0);
  }

  /// `rules` has the global one first, and no other like it.
  void match(ArrayRef<Rule> rules) {
    overridden.resize(rules.size(), 0);
    for (size_t position = 1; position < rules.size(); ++position) {
      for (size_t item : find(rules[position])) {
        if (item >= ops.size() || isFloatComputation(ops[item]))
          ++overridden[winners[item]];
        winners[item] = position;
      }
    }
  }

  void mark(ArrayRef<Rule> rules) {
    Builder builder(function);
    for (auto [item, winner] : llvm::enumerate(winners)) {
      const Scheme &scheme = rules[winner].scheme;
      // An op on integers has no float to stay in.
      if (item < ops.size() && scheme.isFloat() &&
          !isFloatComputation(ops[item]))
        continue;
      if (winner != 0)
        setMark(item, kRuleMark, builder.getI64IntegerAttr(winner));
      if (scheme.isFloat() && (item < ops.size() || winner != 0))
        setMark(item, kKeepFloatMark, builder.getUnitAttr());
      else if (winner != 0)
        setMark(item, kSchemeMark, builder.getStringAttr(scheme.str()));
    }
  }

  ArrayAttr describe(ArrayRef<Rule> rules) const {
    Builder builder(function);
    SmallVector<Attribute> rows;
    for (auto [rule, count] : llvm::zip_equal(rules, overridden))
      rows.push_back(builder.getDictionaryAttr(
          {{"text", builder.getStringAttr(rule.str())},
           {"overridden", builder.getI64IntegerAttr(count)}}));
    return builder.getArrayAttr(rows);
  }

  /// The node names of the ops that are marked to stay float.
  SmallVector<StringRef> listFloatOps() const {
    llvm::SetVector<StringRef> names;
    for (Operation *op : ops) {
      StringRef node = Layer::of(op->getLoc()).node;
      if (op->hasAttr(kKeepFloatMark))
        names.insert(node.empty() ? op->getName().getStringRef() : node);
    }
    return {names.begin(), names.end()};
  }

private:
  llvm::SetVector<size_t> find(const Rule &rule) {
    llvm::SetVector<size_t> items;
    if (rule.names.empty())
      items.insert_range(llvm::seq(ops.size(), winners.size()));
    for (const std::string &name : rule.names) {
      std::vector<size_t> found = index.find(rule.selector, name);
      if (found.empty())
        warnOfUnknownName(rule, name);
      items.insert_range(found);
    }
    return items;
  }

  void warnOfUnknownName(const Rule &rule, StringRef name) {
    InFlightDiagnostic warning =
        emitWarning(UnknownLoc::get(function.getContext()));
    warning << rule.origin << ": " << getSelectorName(rule.selector) << " '"
            << name << "' matches nothing in the model";
    SmallVector<std::string> nearest = index.suggest(rule.selector, name);
    if (!nearest.empty())
      warning << "; did you mean '" << llvm::join(nearest, "', '") << "'?";
  }

  void setMark(size_t item, StringRef name, Attribute value) {
    if (item < ops.size())
      return ops[item]->setDiscardableAttr(name, value);
    size_t port = item - ops.size();
    if (port < numInputs)
      return function.setArgAttr(port, name, value);
    function.setResultAttr(port - numInputs, name, value);
  }

  func::FuncOp function;
  std::vector<Operation *> ops;
  unsigned numInputs;
  NameIndex index;
  /// The position of each item's rule.
  std::vector<size_t> winners;
  std::vector<int64_t> overridden;
};

StringRef getMethodMark(Selector method) {
  if (method == Selector::Outliers)
    return kOutliersMark;
  return method == Selector::Rounding ? kRoundingMark : kEqualizationMark;
}

/// All the marks in `module`, to be compared with those at another time.
std::vector<Attribute> snapshotMarks(ModuleOp module) {
  std::vector<Attribute> marks;
  module.walk([&](Operation *op) {
    marks.push_back(isa<func::FuncOp>(op) ? op->getAttrDictionary()
                                          : op->getRawDictionaryAttrs());
  });
  return marks;
}

struct AssignRulesPass
    : ReportingPass<impl::AssignRulesPassBase<AssignRulesPass>> {
  using ReportingPass::ReportingPass;

  bool erasesDeadOps() const override { return false; }

  /// The global rule, and then the others in the order in which they came.
  Expected<std::vector<Rule>> readRules() {
    std::vector<Rule> inOption, written;
    if (Error error = parseRules(rules, "rules").moveInto(inOption))
      return error;
    if (Error error = gatherRules(config, inOption, scheme).moveInto(written))
      return error;
    std::vector<Rule> all(1);
    for (const Rule &rule : written)
      (rule.selector == Selector::Global ? all.front() : all.emplace_back()) =
          rule;
    return all;
  }

  FailureOr<Change> transform() override {
    ModuleOp module = getOperation();
    Location nowhere = UnknownLoc::get(&getContext());
    Expected<std::vector<Rule>> all = readRules();
    if (!all)
      return emitError(nowhere, toString(all.takeError()));
    if (failed(checkSingleEntry(getOperation())))
      return failure();
    func::FuncOp function = getFunctionToQuantize(module);
    if (!function)
      return Change::Unchanged;

    std::vector<Attribute> before = snapshotMarks(module);
    Builder builder(module);
    for (const Rule &rule : *all)
      if (rule.choosesMethod())
        module->setAttr(getMethodMark(rule.selector),
                        builder.getBoolAttr(rule.isStrong));
    llvm::erase_if(*all, std::mem_fn(&Rule::choosesMethod));
    Selection selection(function);
    selection.match(*all);
    selection.mark(*all);
    if (all->front().scheme != Scheme())
      module->setAttr(kSchemeMark,
                      builder.getStringAttr(all->front().scheme.str()));
    if (summary || detail)
      module->setAttr(kRulesMark, selection.describe(*all));
    if (detail)
      module->setAttr(kDetailMark, builder.getUnitAttr());

    SmallVector<StringRef> floatOps = selection.listFloatOps();
    if (listFloat && !floatOps.empty())
      emitRemark(nowhere, "float and not decomposed: ")
          << llvm::join(floatOps, ", ");
    return changedIf(snapshotMarks(module) != before);
  }
};

} // namespace

} // namespace mlir::armedge
