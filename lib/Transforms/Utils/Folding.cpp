#include "Utils/Folding.h"
#include "Utils/TensorNames.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace mlir::armedge {

bool hasMoreElements(ArrayRef<int64_t> shape, int64_t limit) {
  uint64_t count = 1;
  for (uint64_t size : shape)
    count = llvm::SaturatingMultiply(count, size);
  return count > uint64_t(limit);
}

namespace {

/// Stores results, and frees those that were only steps towards another. The
/// context would keep their data for as long as it lives.
class ResultStore {
public:
  explicit ResultStore(Operation *root) : names(root) {}

  /// The tensor owns its data if it is a result, so a view of it outlives
  /// `releaseOperandsOf`.
  HostTensor load(Value value) const {
    auto found = results.find(getKey(value));
    return found == results.end() ? getStoredTensor(value) : found->second;
  }

  /// Frees the results that `op` alone reads. Any other blob stays, since a
  /// clone of the module may share it.
  void releaseOperandsOf(Operation *op) {
    auto isOp = [&](Operation *user) { return user == op; };
    for (Value operand : op->getOperands()) {
      if (!results.contains(getKey(operand)) ||
          !llvm::all_of(operand.getUsers(), isOp))
        continue;
      auto parameter = operand.getDefiningOp<ParameterOp>();
      results.erase(parameter.getNameAttr());
      names.release(parameter.getName());
      if (auto blob = dyn_cast<DenseResourceElementsAttr>(parameter.getValue()))
        blob.getRawHandle().getResource()->setBlob(AsmResourceBlob());
    }
  }

  /// Builds the frozen tensor that replaces `op`, after the model of `origin`.
  Value store(const HostTensor &tensor, Operation *op, ParameterOp origin,
              OpBuilder &builder) {
    StringAttr name = builder.getStringAttr(
        names.claim(getSourceName(origin) + kFoldedSuffix));
    results[name] = tensor;
    // Freed blobs keep their keys, and MLIR searches linearly for a free one.
    std::string key = name.str() + "." + std::to_string(numStored++);
    return ParameterOp::create(
        builder, op->getLoc(), op->getResult(0).getType(), name.getValue(),
        storeTensor(tensor, key, op->getContext()), origin.getKind(),
        /*trainable=*/false, origin.getDeviceAttr());
  }

private:
  static StringAttr getKey(Value value) {
    auto parameter = value.getDefiningOp<ParameterOp>();
    return parameter ? parameter.getNameAttr() : nullptr;
  }

  TensorNames names;
  DenseMap<StringAttr, HostTensor> results;
  int64_t numStored = 0;
};

bool isComputable(Operation *op) {
  if (!isa<EvaluationInterface>(op) || isa<ObserveOp>(op) ||
      op->getNumResults() != 1 || !isMemoryEffectFree(op))
    return false;
  Value result = op->getResult(0);
  return !result.use_empty() && isModelTensor(result.getType()) &&
         hasStaticShape(result) && llvm::all_of(op->getOperands(), isStored);
}

struct FoldStoredOperands : RewritePattern {
  FoldStoredOperands(MLIRContext *context, FoldingPolicy policy,
                     const DenseSet<Value> &mutated, ResultStore &store)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1, context),
        policy(policy), mutated(mutated), store(store) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!isComputable(op) || !policy.allows(op))
      return rewriter.notifyMatchFailure(op, "it is not constant");
    ParameterOp origin;
    int64_t operandElements = 0;
    for (Value operand : op->getOperands()) {
      if (mutated.contains(operand))
        return rewriter.notifyMatchFailure(op, "training updates an operand");
      if (auto parameter = operand.getDefiningOp<ParameterOp>()) {
        origin = origin ? origin : parameter;
        operandElements += parameter.getType().getNumElements();
      }
    }
    if (!origin)
      return rewriter.notifyMatchFailure(op, "it has no tensor operand");
    if (hasMoreElements(getShape(op->getResult(0)),
                        std::max(operandElements, policy.maxGrownElements)))
      return rewriter.notifyMatchFailure(op, "the constant would grow");

    Expected<HostTensor> result = evaluateOp(
        op, llvm::map_to_vector(op->getOperands(), [&](Value operand) {
          return store.load(operand);
        }));
    if (!result)
      return rewriter.notifyMatchFailure(op, toString(result.takeError()));
    store.releaseOperandsOf(op);
    rewriter.replaceOp(op, store.store(*result, op, origin, rewriter));
    return success();
  }

  FoldingPolicy policy;
  const DenseSet<Value> &mutated;
  ResultStore &store;
};

} // namespace

FailureOr<Change> foldStoredOperands(Operation *root, FoldingPolicy policy) {
  DenseSet<Value> mutated;
  root->walk([&](BatchNormOp norm) {
    if (norm.getTraining())
      mutated.insert_range(ValueRange{norm.getMean(), norm.getVariance()});
  });
  ResultStore store(root);
  return rewriteWith<FoldStoredOperands>(root, policy, mutated, store);
}

} // namespace mlir::armedge
