#include "Decompositions/Decompositions.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include "armedge/Pass/UsersFirst.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_MERGEPOINTWISEPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// This bounds the search from each op, which keeps the pass linear.
constexpr size_t kMaxSubgraphSize = 64;

/// Ops that depend on `source` alone, the last one first.
struct Subgraph {
  SmallVector<Operation *> ops;
  Value source;
};

/// The operands that vary, if `op` can stand in a table.
std::optional<SmallVector<Value>> getVariables(Operation *op) {
  if (!isa_and_present<UnaryOp, BinaryOp, ClampOp, WhereOp, CastOp>(op) ||
      op->hasAttr(kKeepFloatMark) ||
      llvm::any_of(op->getOperandTypes(), isQuantizedTensor))
    return std::nullopt;
  // A table would all but never sample the very value that is sought.
  if (auto binary = dyn_cast<BinaryOp>(op);
      binary && (binary.getKind() == BinaryKind::eq ||
                 binary.getKind() == BinaryKind::ne))
    return std::nullopt;
  SmallVector<Value> variables;
  for (Value operand : op->getOperands()) {
    if (isFixedScalar(operand))
      continue;
    if (!isModelTensor(operand.getType()) ||
        getShape(operand) != getShape(op->getResult(0)))
      return std::nullopt;
    variables.push_back(operand);
  }
  if (variables.empty() ||
      (isa<WhereOp>(op) && isFixedScalar(op->getOperand(0))))
    return std::nullopt;
  return variables;
}

/// A clamp that its producer fuses is free, and narrows the range that the
/// table must cover.
bool isFusedClamp(Operation *op) {
  auto clamp = dyn_cast<ClampOp>(op);
  if (!clamp || !clamp.getInput().hasOneUse())
    return false;
  Operation *producer = clamp.getInput().getDefiningOp();
  // Arithmetic with a scalar would rather join the table itself.
  if (auto variables = getVariables(producer);
      variables && llvm::all_equal(*variables))
    return false;
  auto role = dyn_cast_or_null<QuantRoleInterface>(producer);
  return isa_and_present<BatchNormOp>(producer) || (role && role.fusesClamp());
}

/// The largest subgraph that ends in `last` and whose inner values nothing else
/// uses. It has no ops if there is none.
Subgraph findSubgraph(Operation *last) {
  Subgraph best;
  SmallVector<Operation *> members;
  llvm::SmallSetVector<Value, 4> needed;
  Operation *next = last;
  while (members.size() < kMaxSubgraphSize) {
    std::optional<SmallVector<Value>> variables = getVariables(next);
    if (!variables || next->getDiscardableAttrDictionary() !=
                          last->getDiscardableAttrDictionary())
      break;
    members.push_back(next);
    needed.remove(next->getResult(0));
    needed.insert_range(*variables);
    bool hasOneSource = needed.size() == 1;
    if (hasOneSource && isFloatTensor(needed.front().getType()))
      best = {members, needed.front()};

    const Value *inner = llvm::find_if(needed, [&](Value value) {
      return value.getDefiningOp() && getVariables(value.getDefiningOp()) &&
             llvm::all_of(value.getUsers(), [&](Operation *user) {
               return llvm::is_contained(members, user);
             });
    });
    if (inner == needed.end())
      break;
    next = inner->getDefiningOp();
    if (hasOneSource && isFusedClamp(next))
      break;
  }
  return best;
}

/// Whether a table is better than the subgraph's ops on their own.
bool needsTable(const Subgraph &subgraph) {
  if (llvm::all_of(subgraph.ops, llvm::IsaPred<ClampOp, CastOp>))
    return llvm::any_of(subgraph.ops, llvm::IsaPred<CastOp>) &&
           subgraph.ops.size() > 1;
  auto binary = dyn_cast<BinaryOp>(subgraph.ops.front());
  if (subgraph.ops.size() > 1 || !binary)
    return subgraph.ops.size() > 1;
  return binary.getLhs() == binary.getRhs() || !binary.isAddSubOrMul();
}

Value copyAsLiteral(Value scalar, GraphBuilder &graph) {
  if (auto literal = scalar.getDefiningOp<LiteralOp>())
    return graph.builder.clone(*literal)->getResult(0);
  double value = *getStoredScalar(scalar);
  return isFloatTensor(scalar.getType()) ? graph.literal(value)
                                         : graph.literal(int64_t(value));
}

void merge(const Subgraph &subgraph, PatternRewriter &rewriter) {
  Operation *last = subgraph.ops.front();
  Location location = rewriter.getFusedLoc(llvm::map_to_vector(
      llvm::reverse(subgraph.ops), [](Operation *op) { return op->getLoc(); }));
  auto table = PointwiseOp::create(
      rewriter, location, last->getResult(0).getType(), subgraph.source);
  table->setDiscardableAttrs(last->getDiscardableAttrDictionary());

  auto asVector = [](Value value) {
    return RankedTensorType::get({ShapedType::kDynamic},
                                 getElementTypeOrSelf(value));
  };
  Block *body = rewriter.createBlock(&table.getBody(), {},
                                     asVector(subgraph.source), location);
  GraphBuilder graph(rewriter, location);
  IRMapping mapping;
  mapping.map(subgraph.source, body->getArgument(0));
  for (Operation *op : llvm::reverse(subgraph.ops)) {
    for (Value operand : op->getOperands())
      if (!mapping.contains(operand))
        mapping.map(operand, copyAsLiteral(operand, graph));
    Operation *copy = rewriter.clone(*op, mapping);
    copy->setDiscardableAttrs(rewriter.getDictionaryAttr({}));
    copy->getResult(0).setType(asVector(op->getResult(0)));
  }
  YieldOp::create(rewriter, location, mapping.lookup(last->getResult(0)));

  rewriter.replaceAllOpUsesWith(last, table);
  for (Operation *op : subgraph.ops)
    rewriter.eraseOp(op);
}

struct MergeSubgraph : RewritePattern {
  explicit MergeSubgraph(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1, context) {}

  LogicalResult matchAndRewrite(Operation *last,
                                PatternRewriter &rewriter) const override {
    if (!getVariables(last) || !isFloatTensor(last->getResult(0).getType()) ||
        isa<PointwiseOp>(last->getParentOp()))
      return rewriter.notifyMatchFailure(last, "no table can end in it");
    Subgraph subgraph = findSubgraph(last);
    if (subgraph.ops.empty() || !needsTable(subgraph))
      return rewriter.notifyMatchFailure(last, "it needs no table");
    merge(subgraph, rewriter);
    return success();
  }
};

struct MergePointwisePass
    : ReportingPass<impl::MergePointwisePassBase<MergePointwisePass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    if (!getTarget(getOperation()).isQuantized())
      return Change::Unchanged;
    RewritePatternSet patterns(&getContext());
    patterns.add<MergeSubgraph>(&getContext());
    // Users come first, so that each subgraph is found from its end.
    return applyPatternsUsersFirst(getOperation(), std::move(patterns));
  }
};

} // namespace

} // namespace mlir::armedge
