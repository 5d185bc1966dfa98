#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Fitting/Passes.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_UNROLLCONTROLFLOWPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// The most ops that one loop may become.
constexpr int64_t kMaxUnrolledOps = 8192;

/// Tensors, each null unless it is known at compile time.
using Known = SmallVector<HostTensor>;

/// Follows what is known through the ops, and computes only what is asked for.
class KnownValues {
public:
  /// What `region` yields in `positions`.
  static Known ofYield(Region &region, const Known &arguments,
                       ArrayRef<unsigned> positions) {
    KnownValues known;
    for (auto [argument, tensor] : llvm::zip(region.getArguments(), arguments))
      known.tensors[argument] = tensor;
    return llvm::map_to_vector(positions, [&](unsigned position) {
      return known.get(region.front().back().getOperand(position));
    });
  }

  HostTensor get(Value value, int depth = 0) {
    static constexpr int kMaxDepth = 256;
    if (auto found = tensors.find(value); found != tensors.end())
      return found->second;
    HostTensor tensor =
        depth < kMaxDepth ? compute(value, depth) : HostTensor();
    return tensors[value] = tensor;
  }

private:
  HostTensor compute(Value value, int depth) {
    Operation *op = value.getDefiningOp();
    if (!isa_and_present<EvaluationInterface>(op) || !isMemoryEffectFree(op))
      return {};
    Known operands;
    for (Value operand : op->getOperands())
      if (!operands.emplace_back(get(operand, depth + 1)))
        return {};
    return llvm::expectedToOptional(evaluateOp(op, operands))
        .value_or(HostTensor());
  }

  DenseMap<Value, HostTensor> tensors;
};

/// Whether running `op` on values that it was not meant for can end in an error
/// or have an effect.
bool isUnsafeToSpeculate(Operation *op) {
  if (isa<TakeOp, GatherOp, PutOp>(op))
    return !isStored(op->getOperand(1));
  if (auto binary = dyn_cast<BinaryOp>(op))
    return binary.getKind() >= BinaryKind::div &&
           binary.getKind() <= BinaryKind::fmod &&
           !holdsReals(binary.getType()) && !isStored(binary.getRhs());
  return isa<WhileOp>(op) || !isMemoryEffectFree(op);
}

/// Why an op must stay as it is, or else nothing.
using Obstacle = std::optional<StringRef>;

bool isUndecided(Operation *op) {
  return isa<CondOp, WhileOp>(op) && !op->hasAttr(kCpuMark) &&
         !op->hasAttr(kKeepFloatMark);
}

/// Replaces one op, or marks it for the CPU.
class Unroller {
public:
  Unroller(PatternRewriter &rewriter, int64_t &budget)
      : rewriter(rewriter), budget(budget) {}

  void run(Operation *op) {
    rewriter.setInsertionPoint(op);
    auto cond = dyn_cast<CondOp>(op);
    if (Obstacle obstacle = cond ? select(cond) : unroll(cast<WhileOp>(op)))
      rewriter.modifyOpInPlace(op, [&] {
        op->setAttr(kCpuMark, rewriter.getStringAttr(*obstacle));
      });
    // These cannot wait for another sweep, since later ops ask for their
    // values.
    for (Operation *inner : inlinedControlFlow)
      Unroller(rewriter, budget).run(inner);
  }

private:
  /// Copies the region's ops to the insertion point, and returns what they
  /// yield.
  SmallVector<Value> inlineRegion(Region &region, ValueRange arguments) {
    IRMapping mapping;
    mapping.map(region.getArguments(), arguments);
    for (Operation &op : region.front().without_terminator()) {
      Operation *copy = rewriter.clone(op, mapping);
      if (!isa<ParameterOp, LiteralOp>(copy))
        inheritMarks(copy, region.getParentOp());
      if (isUndecided(copy))
        inlinedControlFlow.push_back(copy);
    }
    return llvm::map_to_vector(
        region.front().back().getOperands(),
        [&](Value value) { return mapping.lookup(value); });
  }

  /// The marks hold the quantization rule.
  static void inheritMarks(Operation *op, Operation *from) {
    if (op->getDiscardableAttrDictionary().empty())
      op->setDiscardableAttrs(from->getDiscardableAttrDictionary());
  }

  Obstacle select(CondOp op) {
    if (HostTensor flag = KnownValues().get(op.getCondition())) {
      rewriter.replaceOp(
          op, inlineRegion(op->getRegion(flag.getElement(0) != 0 ? 0 : 1),
                           op.getInputs()));
      return std::nullopt;
    }
    if (!isModelTensor(op.getCondition().getType()) ||
        !llvm::all_of(op.getResultTypes(), isModelTensor))
      return "it works on Python numbers; use tensors for its condition and "
             "its results";
    if (!llvm::equal(op.getThenBranch().front().back().getOperandTypes(),
                     op.getElseBranch().front().back().getOperandTypes()))
      return "the shapes of its results depend on the branch; give both "
             "branches the same";
    auto visit = [&](Operation *inner) {
      return inner != op && isUnsafeToSpeculate(inner) ? WalkResult::interrupt()
                                                       : WalkResult::advance();
    };
    if (op->walk(visit).wasInterrupted())
      return "the NPU would run both branches, and one may fail or not end "
             "when it is not chosen; move loops, indexing and integer division "
             "out of them";

    SmallVector<Value> yes = inlineRegion(op.getThenBranch(), op.getInputs());
    SmallVector<Value> no = inlineRegion(op.getElseBranch(), op.getInputs());
    GraphBuilder graph(rewriter, op.getLoc());
    SmallVector<Value> chosen;
    for (auto [result, onTrue, onFalse] : llvm::zip(op.getResults(), yes, no)) {
      Value flag = graph.reshape(op.getCondition(), Shape(getRank(result), 1));
      chosen.push_back(graph.where(flag, onTrue, onFalse));
      inheritMarks(chosen.back().getDefiningOp(), op);
    }
    rewriter.replaceOp(op, chosen);
    return std::nullopt;
  }

  Obstacle unroll(WhileOp op) {
    KnownValues outside;
    Known state = llvm::map_to_vector(
        op.getInputs(), [&](Value input) { return outside.get(input); });
    auto carried = llvm::to_vector(llvm::seq(op.getNumResults()));
    int64_t size = 0, trips = 0;
    op.getBody().walk([&](Operation *) { ++size; });
    for (;; ++trips) {
      HostTensor flag = KnownValues::ofYield(op.getCondition(), state, 0)[0];
      if (!flag)
        return "loops must be unrolled, and the number of iterations depends "
               "on the input; loop a fixed number of times";
      if (flag.getElement(0) == 0)
        break;
      if (trips * size > kMaxUnrolledOps || budget < trips * size)
        return "loops must be unrolled, and this one is too long to unroll; "
               "call the model once for each step";
      llvm::copy(KnownValues::ofYield(op.getBody(), state, carried),
                 state.begin());
    }

    budget -= trips * size;
    SmallVector<Value> values(op.getInputs());
    for (int64_t trip = 0; trip < trips; ++trip)
      llvm::copy(inlineRegion(op.getBody(), values), values.begin());
    rewriter.replaceOp(op, ArrayRef(values).take_front(op.getNumResults()));
    return std::nullopt;
  }

  PatternRewriter &rewriter;
  /// How many more ops all loops of the function may become.
  int64_t &budget;
  SmallVector<Operation *> inlinedControlFlow;
};

struct InlineControlFlow : RewritePattern {
  InlineControlFlow(MLIRContext *context, int64_t &budget)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1, context),
        budget(budget) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    // Outer ops come first, since inlining makes more of the inner ones known.
    if (!isUndecided(op) || !isa<func::FuncOp>(op->getParentOp()))
      return rewriter.notifyMatchFailure(op,
                                         "it is no open, outer control flow");
    Unroller(rewriter, budget).run(op);
    return success();
  }

  int64_t &budget;
};

struct UnrollControlFlowPass
    : ReportingPass<impl::UnrollControlFlowPassBase<UnrollControlFlowPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    bool changed = false;
    WalkResult result = getOperation()->walk([&](func::FuncOp function) {
      int64_t budget = 8 * kMaxUnrolledOps;
      FailureOr<Change> change =
          rewriteWith<InlineControlFlow>(function, budget);
      changed |= change == Change::Changed;
      return WalkResult(LogicalResult(change));
    });
    if (result.wasInterrupted())
      return failure();
    return changedIf(changed);
  }
};

} // namespace

} // namespace mlir::armedge
