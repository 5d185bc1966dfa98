#include "armedge/Dialect/RuntimeWeights.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Observers.h"
#include "armedge/Quantization/Passes.h"
#include "llvm/ADT/IntEqClasses.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_SHAREQSPECSPASS
#include "armedge/Quantization/Passes.h.inc"

namespace {

/// Sharing ops that hand tensors to one another, in the graph's order. The
/// observers around them make up one group.
using Cluster = SmallVector<Operation *>;

bool isSharing(Operation *op) {
  if (!op || getEffectiveRole(op) != QuantRole::Shared)
    return false;
  Operation *producer = op->getOperand(0).getDefiningOp();
  return !producer || getFusedUser(producer) != op;
}

std::vector<Cluster> findClusters(func::FuncOp function) {
  DenseSet<Operation *> preparation = findWeightPreparation(function);
  llvm::MapVector<Operation *, unsigned> numbers;
  llvm::IntEqClasses classes;
  for (Operation &op : function.getOps()) {
    if (!isSharing(&op) || preparation.contains(&op))
      continue;
    unsigned number = numbers.size();
    numbers[&op] = number;
    classes.grow(number + 1);
    for (OpOperand &operand : op.getOpOperands()) {
      auto *producer = numbers.find(operand.get().getDefiningOp());
      if (isQuantizable(operand) && producer != numbers.end())
        classes.join(producer->second, number);
    }
  }
  classes.compress();
  std::vector<Cluster> clusters(classes.getNumClasses());
  for (auto [op, number] : numbers)
    clusters[classes[number]].push_back(op);
  return clusters;
}

/// The width of a cluster's codes, or 0 if nothing around it is quantized.
int64_t chooseBits(const Cluster &cluster) {
  int64_t ofRules = 0, ofProducers = 0, ofUsers = 0;
  bool touchesBoundary = false, hasFloatNeighbour = false;
  for (Operation *op : cluster) {
    if (auto scheme = readSchemeMark(op->getDiscardableAttr(kSchemeMark)))
      ofRules = std::max(ofRules, scheme->activationBits);
    for (OpOperand &operand : op->getOpOperands()) {
      Operation *producer = operand.get().getDefiningOp();
      if (auto observer = dyn_cast_or_null<ObserveOp>(producer))
        ofProducers = std::max(ofProducers, observer.getBits());
      else if (producer && isQuantizable(operand))
        hasFloatNeighbour |=
            isFloatComputation(producer) && !isSharing(producer);
    }
    if (!isFloatTensor(op->getResult(0).getType()))
      continue;
    for (Operation *user : op->getUsers()) {
      if (auto observer = dyn_cast<ObserveOp>(user))
        ofUsers = std::max(ofUsers, observer.getBits());
      touchesBoundary |= isa<func::ReturnOp>(user);
      hasFloatNeighbour |= isFloatComputation(user) && !isSharing(user);
    }
  }
  for (int64_t bits : {ofRules, ofProducers, ofUsers})
    if (bits != 0)
      return bits;
  if (touchesBoundary || !hasFloatNeighbour)
    return getGlobalScheme(cluster.front()).activationBits;
  return 0;
}

/// Groups observers that must have one type.
class Ties {
public:
  /// Observers that were given different types stay apart, and conversion puts
  /// a rescale between them.
  void tie(ObserveOp first, ObserveOp second) {
    unsigned left = find(first), right = find(second);
    if (QuantSpec::of(first) != QuantSpec::of(second) ||
        (types[left] && types[right] && types[left] != types[right]))
      return;
    types[classes.join(left, right)] = types[left] ? types[left] : types[right];
  }

  /// Points each observer at the first of its group. Says whether that is news.
  bool record(func::FuncOp function) {
    bool changed = false;
    DenseMap<unsigned, ObserveOp> roots;
    for (ObserveOp observer : function.getOps<ObserveOp>()) {
      auto [root, isRoot] = roots.try_emplace(find(observer), observer);
      StringAttr name = isRoot ? StringAttr() : root->second.getNameAttr();
      changed |= observer.getSharesAttr() != name;
      observer.setSharesAttr(name);
    }
    return changed;
  }

private:
  unsigned find(ObserveOp observer) {
    auto [entry, isNew] = numbers.try_emplace(observer, numbers.size());
    if (isNew) {
      classes.grow(numbers.size());
      types.push_back(observer.getQuantizedType().value_or(Type()));
    }
    return classes.findLeader(entry->second);
  }

  DenseMap<Operation *, unsigned> numbers;
  llvm::IntEqClasses classes;
  /// The type that each group was given, at the number of its leader.
  std::vector<Type> types;
};

ObserveOp observeOperand(OpOperand &operand, const QuantSpec &spec,
                         ObserverBuilder &observers) {
  Value value = operand.get();
  auto observer = value.getDefiningOp<ObserveOp>();
  if (observer && QuantSpec::of(observer) == spec)
    return observer;
  // A constant is stored once for each type, and so ties no clusters together.
  observer = isStored(value) ? observers.create(value, spec)
                             : observers.getOrCreate(value, spec);
  operand.set(observer);
  return observer;
}

ObserveOp observeResult(Value result, const QuantSpec &spec,
                        ObserverBuilder &observers) {
  ObserveOp observer = getSoleObserver(result);
  if (observer && QuantSpec::of(observer) == spec)
    return observer;
  observer = observers.getOrCreate(result, spec);
  observer->moveAfter(result.getDefiningOp());
  result.replaceAllUsesExcept(observer, observer);
  return observer;
}

void share(const Cluster &cluster, const QuantSpec &spec,
           ObserverBuilder &observers, Ties &ties) {
  for (Operation *op : cluster) {
    SmallVector<ObserveOp> edges;
    for (OpOperand &operand : op->getOpOperands())
      if (isQuantizable(operand))
        edges.push_back(observeOperand(operand, spec, observers));
    if (isFloatTensor(op->getResult(0).getType()))
      edges.push_back(observeResult(op->getResult(0), spec, observers));
    for (ObserveOp edge : edges)
      ties.tie(edges.front(), edge);
  }
}

/// The NPU reads a state tensor where it wrote it the time before.
void shareState(func::FuncOp function, Ties &ties) {
  Signature signature(function);
  for (auto [old, updated] :
       llvm::zip(signature.getOldState(), signature.getNewState())) {
    ObserveOp before = getSoleObserver(old);
    auto after = updated.get().getDefiningOp<ObserveOp>();
    if (before && after)
      ties.tie(before, after);
  }
}

/// Weights have no zero point. A type that was given from outside stays, and
/// lowering rounds such codes anew. Returns how many groups change.
int centreRuntimeWeights(ArrayRef<ObserverGroup> groups, bool isCentred) {
  auto feedsWeights = [](ObserveOp observer) {
    return llvm::any_of(observer->getUses(), isRuntimeWeights);
  };
  auto mayChange = [&](ObserveOp observer) {
    return observer.getBits() == 8 && !observer.getQuantizedType() &&
           observer.getSymmetric() != isCentred;
  };
  int count = 0;
  for (const ObserverGroup &group : groups) {
    if (llvm::none_of(group, feedsWeights) || !llvm::all_of(group, mayChange))
      continue;
    for (ObserveOp observer : group)
      observer.setSymmetric(isCentred);
    ++count;
  }
  return count;
}

struct ShareQSpecsPass
    : ReportingPass<impl::ShareQSpecsPassBase<ShareQSpecsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    func::FuncOp function = getFunctionToQuantize(getOperation());
    if (!function)
      return Change::Unchanged;
    FailureOr<std::vector<ObserverGroup>> groups = getObserverGroups(function);
    if (failed(groups))
      return failure();
    // Clusters are shared in the usual specs, also in a second run.
    int centred = centreRuntimeWeights(*groups, false);
    Ties ties;
    for (const ObserverGroup &group : *groups)
      for (ObserveOp observer : group)
        ties.tie(group.front(), observer);

    ObserverBuilder observers(function);
    for (const Cluster &cluster : findClusters(function)) {
      if (int64_t bits = chooseBits(cluster)) {
        share(cluster, QuantSpec::forActivations(bits), observers, ties);
        continue;
      }
      emitRemark(cluster.front()->getLoc())
          << "a cluster of " << cluster.size()
          << (cluster.size() == 1 ? " op" : " ops")
          << " that only move or select data stays float, since nothing "
             "around it is quantized";
    }
    shareState(function, ties);
    bool changed = ties.record(function) || observers.hasCreatedAny();
    if (groups = getObserverGroups(function); failed(groups))
      return failure();
    changed |= centreRuntimeWeights(*groups, true) != centred;
    reportAnnotation(function);
    return changedIf(changed);
  }
};

} // namespace

} // namespace mlir::armedge
