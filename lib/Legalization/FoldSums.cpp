#include "Utils/PlainLayers.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include "armedge/Kernels/Movement.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_FOLDSUMSPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// Channels of a concat that hold `shared + own`, while others hold `shared`.
struct JoinedSum {
  BinaryOp sum;
  Value own;
  int64_t first, firstShared, count;
  /// -1 for a term that is subtracted.
  float sharedSign, ownSign;
};

/// Makes `layer` read the term `own` where it read the sum.
void takeSumIntoWeights(WeightedOpInterface layer, JoinedSum joined) {
  HostTensor weights = getStoredTensor(layer.getWeight()).clone();
  AxisView view(weights.getShape(), 1);
  for (int64_t output : llvm::seq(view.outer)) {
    auto getRun = [&](int64_t first) {
      return weights.mutableValues<float>().slice(
          (output * view.size + first) * view.inner, joined.count * view.inner);
    };
    for (auto [shared, own] :
         llvm::zip_equal(getRun(joined.firstShared), getRun(joined.first))) {
      shared += joined.sharedSign * own;
      own *= joined.ownSign;
    }
  }
  setWeights(layer, weights);
  layer->setLoc(FusedLoc::get(layer->getContext(),
                              {layer->getLoc(), joined.sum.getLoc()}));
}

/// `starts` has the first channel of each operand of the concat.
std::optional<JoinedSum>
matchJoinedSum(Value part, int64_t axis,
               const DenseMap<Value, int64_t> &starts) {
  auto sum = part.getDefiningOp<BinaryOp>();
  if (!sum || !part.hasOneUse() || sum.getLhs().getType() != part.getType() ||
      sum.getRhs().getType() != part.getType() ||
      (sum.getKind() != BinaryKind::add && sum.getKind() != BinaryKind::sub))
    return std::nullopt;
  float signs[] = {1, sum.getKind() == BinaryKind::sub ? -1.0F : 1.0F};
  for (unsigned index : {0, 1}) {
    Value shared = sum.getOperand(index), own = sum.getOperand(1 - index);
    // A term with other users, or none that computes it, would be copied.
    if (starts.contains(shared) && own.hasOneUse() && own.getDefiningOp() &&
        !isStored(own))
      return JoinedSum{sum,
                       own,
                       starts.at(part),
                       starts.at(shared),
                       getShape(part)[axis],
                       signs[index],
                       signs[1 - index]};
  }
  return std::nullopt;
}

bool foldJoinedSums(Operation *op) {
  auto concat = dyn_cast<ConcatOp>(op);
  if (!concat || !llvm::all_of(op->getUsers(), [&](Operation *user) {
        WeightedOpInterface layer = getMixableLayer(user);
        return layer && layer.getChannelAxis() == concat.getAxis();
      }))
    return false;
  DenseMap<Value, int64_t> starts;
  int64_t next = 0;
  for (Value part : concat.getInputs()) {
    starts.try_emplace(part, next);
    next += getShape(part)[concat.getAxis()];
  }

  bool changed = false;
  // A later sum may be all that reads an earlier one.
  for (OpOperand &part : llvm::reverse(op->getOpOperands())) {
    std::optional<JoinedSum> joined =
        matchJoinedSum(part.get(), concat.getAxis(), starts);
    if (!joined || !llvm::all_of(op->getUsers(), [&](Operation *layer) {
          return mayAbsorb(layer, joined->sum);
        }))
      continue;
    for (Operation *layer : op->getUsers())
      takeSumIntoWeights(cast<WeightedOpInterface>(layer), *joined);
    starts.erase(part.get());
    part.set(joined->own);
    joined->sum.erase();
    changed = true;
  }
  return changed;
}

struct FoldSumsPass : ReportingPass<impl::FoldSumsPassBase<FoldSumsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    // A U85 adds to a convolution's result for free.
    if (getTarget(getOperation()).family == TargetFamily::U85)
      return Change::Unchanged;
    return rewriteFloatOps(getOperation(), foldJoinedSums);
  }
};

} // namespace

} // namespace mlir::armedge
