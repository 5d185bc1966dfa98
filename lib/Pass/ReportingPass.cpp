#include "armedge/Pass/ReportingPass.h"
#include "armedge/Pass/UsersFirst.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::armedge {

/// Patterns collapse whole chains in one sweep, so this many means a cycle.
static constexpr int kMaxSweeps = 32;

void eraseDeadOps(Operation *root) {
  // Users come first, so that a dead chain goes in one walk.
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}

ChangeReporter::~ChangeReporter() = default;

void ChangeReporter::finish(Operation *root, StringRef passName, Change change,
                            bool report) {
  lastChange = change;
  // The remark goes to the location, since the op would attach a dump of
  // itself.
  if (report)
    emitRemark(root->getLoc())
        << passName << ": "
        << (change == Change::Changed ? "changed" : "unchanged");
}

namespace {
struct MatchListener : RewriterBase::Listener {
  void notifyOperationInserted(Operation *, OpBuilder::InsertPoint) override {
    matched = true;
  }
  void notifyOperationModified(Operation *) override { matched = true; }
  void notifyOperationErased(Operation *op) override {
    matched = true;
    erased.insert(op);
  }

  bool matched = false;
  DenseSet<Operation *> erased;
};
} // namespace

static FailureOr<Change>
sweepUntilStable(Operation *root, function_ref<void(MatchListener &)> sweep) {
  for (int count = 0; count < kMaxSweeps; ++count) {
    MatchListener listener;
    sweep(listener);
    if (!listener.matched)
      return changedIf(count > 0);
    eraseDeadOps(root);
  }
  return emitError(root->getLoc(), "the rewrites did not converge");
}

FailureOr<Change> applyPatterns(Operation *root,
                                const FrozenRewritePatternSet &patterns) {
  return sweepUntilStable(root, [&](MatchListener &listener) {
    walkAndApplyPatterns(root, patterns, &listener);
  });
}

FailureOr<Change>
applyPatternsUsersFirst(Operation *root,
                        const FrozenRewritePatternSet &patterns) {
  PatternApplicator applicator(patterns);
  applicator.applyDefaultCostModel();
  return sweepUntilStable(root, [&](MatchListener &listener) {
    PatternRewriter rewriter(root->getContext());
    rewriter.setListener(&listener);
    SmallVector<Operation *> ops;
    root->walk([&](Operation *op) { ops.push_back(op); });
    // The walk ends with `root`.
    for (Operation *op : llvm::drop_begin(llvm::reverse(ops)))
      if (!listener.erased.contains(op))
        (void)applicator.matchAndRewrite(op, rewriter);
  });
}

} // namespace mlir::armedge
