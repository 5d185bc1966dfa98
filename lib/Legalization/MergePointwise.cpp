#include "Decompositions/Decompositions.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_MERGEPOINTWISEPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// Bounds the search from each op, which keeps the pass linear.
constexpr size_t kMaxGroupSize = 64;

/// Ops that depend on `source` alone, the last one first.
struct Group {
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

/// Such a clamp is free, and narrows the range that the table must cover.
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

/// The largest group that ends in `last` and whose inner values nothing else
/// uses. It has no ops if there is none.
Group findGroup(Operation *last) {
  Group best;
  SmallVector<Operation *> members;
  llvm::SmallSetVector<Value, 4> needed;
  Operation *next = last;
  while (members.size() < kMaxGroupSize) {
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

/// Whether a table is better than the group's ops on their own.
bool needsTable(const Group &group) {
  if (llvm::all_of(group.ops, llvm::IsaPred<ClampOp, CastOp>))
    return llvm::any_of(group.ops, llvm::IsaPred<CastOp>) &&
           group.ops.size() > 1;
  auto binary = dyn_cast<BinaryOp>(group.ops.front());
  if (group.ops.size() > 1 || !binary)
    return group.ops.size() > 1;
  return binary.getLhs() == binary.getRhs() || !binary.isAddSubOrMul();
}

Value copyAsLiteral(Value scalar, GraphBuilder &graph) {
  if (auto literal = scalar.getDefiningOp<LiteralOp>())
    return graph.builder.clone(*literal)->getResult(0);
  double value = *getStoredScalar(scalar);
  return isFloatTensor(scalar.getType()) ? graph.literal(value)
                                         : graph.literal(int64_t(value));
}

void merge(const Group &group) {
  Operation *last = group.ops.front();
  OpBuilder builder(last);
  Location location = builder.getFusedLoc(llvm::map_to_vector(
      llvm::reverse(group.ops), [](Operation *op) { return op->getLoc(); }));
  auto table = PointwiseOp::create(builder, location,
                                   last->getResult(0).getType(), group.source);
  table->setDiscardableAttrs(last->getDiscardableAttrDictionary());

  auto asVector = [](Value value) {
    return RankedTensorType::get({ShapedType::kDynamic},
                                 getElementTypeOrSelf(value));
  };
  Block *body = builder.createBlock(&table.getBody(), {},
                                    asVector(group.source), location);
  GraphBuilder graph(builder, location);
  IRMapping mapping;
  mapping.map(group.source, body->getArgument(0));
  for (Operation *op : llvm::reverse(group.ops)) {
    for (Value operand : op->getOperands())
      if (!mapping.contains(operand))
        mapping.map(operand, copyAsLiteral(operand, graph));
    Operation *copy = builder.clone(*op, mapping);
    copy->setDiscardableAttrs(builder.getDictionaryAttr({}));
    copy->getResult(0).setType(asVector(op->getResult(0)));
  }
  YieldOp::create(builder, location, mapping.lookup(last->getResult(0)));

  last->replaceAllUsesWith(table);
  for (Operation *op : group.ops)
    op->erase();
}

bool mergeGroups(Operation *root) {
  SmallVector<Operation *> ends;
  root->walk([&](Operation *op) {
    if (getVariables(op) && isFloatTensor(op->getResult(0).getType()) &&
        !isa<PointwiseOp>(op->getParentOp()))
      ends.push_back(op);
  });
  // Users come first, so that each group is found from its end.
  DenseSet<Operation *> merged;
  for (Operation *last : llvm::reverse(ends)) {
    if (merged.contains(last))
      continue;
    Group group = findGroup(last);
    if (group.ops.empty() || !needsTable(group))
      continue;
    merged.insert_range(group.ops);
    merge(group);
  }
  return !merged.empty();
}

struct MergePointwisePass
    : ReportingPass<impl::MergePointwisePassBase<MergePointwisePass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    if (!getTarget(getOperation()).isQuantized())
      return Change::Unchanged;
    bool changed = false;
    // An unused op may have kept a value out of a group.
    for (; mergeGroups(getOperation()); changed = true)
      eraseDeadOps(getOperation());
    return changedIf(changed);
  }
};

} // namespace

} // namespace mlir::armedge
