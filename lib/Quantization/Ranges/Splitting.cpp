#include "Ranges/Splitting.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Quantization/Assignment.h"
#include "llvm/ADT/IntEqClasses.h"

namespace mlir::armedge {

static bool observesState(ObserveOp observer) {
  auto argument = dyn_cast<BlockArgument>(Value(observer.getInput()));
  return argument && Signature(observer->getParentOfType<func::FuncOp>())
                         .getNewState(argument);
}

/// The parts into which `group` falls if it is cut ahead of each join. A group
/// that holds state stays whole.
static std::vector<ObserverGroup> cutAtJoins(ArrayRef<ObserveOp> group) {
  if (llvm::any_of(group, observesState))
    return {ObserverGroup(group)};
  DenseMap<Operation *, unsigned> numbers;
  for (ObserveOp observer : group)
    numbers.try_emplace(observer, numbers.size());
  llvm::IntEqClasses parts(group.size());
  auto connect = [&](unsigned number, Operation *other) {
    auto found = numbers.find(other);
    if (found != numbers.end())
      parts.join(number, found->second);
  };
  for (auto [number, observer] : llvm::enumerate(group)) {
    for (Operation *user : observer->getUsers()) {
      if (getEffectiveRole(user) != QuantRole::Shared || isJoin(user))
        continue;
      connect(number, getSoleObserver(user->getResult(0)));
      for (Value operand : user->getOperands())
        connect(number, operand.getDefiningOp());
    }
  }
  parts.compress();
  std::vector<ObserverGroup> result(parts.getNumClasses());
  for (auto [number, observer] : llvm::enumerate(group))
    result[parts[number]].push_back(observer);
  return result;
}

void nameRoot(ArrayRef<ObserveOp> group) {
  for (ObserveOp observer : group)
    observer.setSharesAttr(observer == group.front()
                               ? StringAttr()
                               : ObserveOp(group.front()).getNameAttr());
}

static double getSpan(ArrayRef<ObserveOp> observers,
                      const RangeChooser &chooser) {
  Range range;
  for (ObserveOp observer : observers)
    if (const Statistics *seen = chooser.find(observer))
      range = range.unite(seen->getBounds());
  return range.getSpan();
}

static bool isJoined(ObserveOp member) {
  return llvm::any_of(member->getUsers(), isJoin);
}

/// An int16 table has an entry for only one code in 128.
static bool feedsTable(ObserveOp member) {
  return llvm::any_of(member->getUsers(), llvm::IsaPred<UnaryOp, PointwiseOp>);
}

static void warnOfFlatMember(ObserveOp member, double codes) {
  auto join = llvm::find_if(member->getUsers(), isJoin);
  StringRef node = Layer::of(join->getLoc()).node;
  InFlightDiagnostic warning =
      emitWarning(join->getLoc())
      << "this joins tensors of very different ranges into an output, which "
         "leaves '"
      << member.getName() << "' only " << int64_t(codes) + 1
      << " of the 256 codes; return them apart";
  static constexpr double kLeastUsefulCodes = 8;
  if (codes * 256 >= kLeastUsefulCodes)
    warning << ", or give the output 16 bits, with no --io-type against it, by "
               "the rule 'node "
            << (node.empty() ? "NAME" : node) << " = a16w8'";
}

std::vector<ObserverGroup> splitGroup(ObserverGroup group,
                                      const RangeChooser &chooser) {
  static constexpr double kSplitRatio = 8, kWarningRatio = 32,
                          kInt16Ratio = 256;
  SmallVector<ObserveOp> exits(llvm::make_filter_range(group, isExit));
  double whole = getSpan(exits, chooser);
  bool isWide = group.front().getBits() > 8;
  if (!std::isfinite(whole))
    return {group};
  bool isOutput = llvm::any_of(exits, [&](ObserveOp exit) {
    return isReturned(exit) &&
           findCutMasks(exit, *chooser.find(exit)) == Range();
  });

  std::vector<ObserverGroup> parts;
  DenseSet<Operation *> apart;
  for (ObserverGroup &part : cutAtJoins(group)) {
    double span = getSpan(part, chooser);
    if (span == 0 || span * kSplitRatio > whole || observesStored(part.front()))
      continue;
    // Split off or not, it has few codes in the join.
    auto *joined = llvm::find_if(part, isJoined);
    if (!isWide && joined != part.end() && span * kWarningRatio < whole &&
        std::exchange(isOutput, false))
      warnOfFlatMember(*joined, 255 * span / whole);
    if (llvm::any_of(part, isWide && span * kInt16Ratio > whole ? feedsTable
                                                                : isExit)) {
      apart.insert(part.begin(), part.end());
      parts.push_back(std::move(part));
    }
  }
  llvm::erase_if(group,
                 [&](ObserveOp member) { return apart.contains(member); });
  if (!group.empty())
    parts.push_back(std::move(group));
  for (const ObserverGroup &part : parts)
    nameRoot(part);
  return parts;
}

} // namespace mlir::armedge
