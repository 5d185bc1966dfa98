#include "Decompositions/Decompositions.h"
#include "armedge/Fitting/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_STACKGROUPEDHEADSPASS
#include "armedge/Fitting/Passes.h.inc"

static bool transposesMatrices(PermuteOp op) {
  Shape order = llvm::to_vector(llvm::seq(getRank(op)));
  std::swap(order.end()[-2], order.end()[-1]);
  return op.getOrder().equals(order);
}

/// The op that repeats each matrix of `value` several times in a row, and does
/// nothing else.
static ExpandOp findRepetition(Value value) {
  int64_t matrixSize = countElements(getShape(value).take_back(2));
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape.getInput();
  auto expand = value.getDefiningOp<ExpandOp>();
  if (!expand || !hasStaticShape(expand) || !hasStaticShape(expand.getInput()))
    return nullptr;
  ArrayRef<int64_t> before = getShape(expand.getInput()),
                    after = getShape(expand);
  auto [own, repeated] = std::ranges::mismatch(before, after);
  if (before.size() != after.size() || own == before.end())
    return nullptr;
  ArrayRef<int64_t> inner(own + 1, before.end());
  return inner.equals({repeated + 1, after.end()}) &&
                 countElements(inner) == matrixSize
             ? expand
             : nullptr;
}

/// [G * R, M, K] @ repeat([G, K, N], R) -> [G, R * M, K] @ [G, K, N]
static Value stackHeads(MatmulOp op, GraphBuilder &graph) {
  Value lhs = op.getLhs(), rhs = op.getRhs();
  if (!hasStaticShape(lhs) || !hasStaticShape(rhs) || getRank(rhs) < 3 ||
      getRank(lhs) < 3 || countElements(getShape(rhs)) == 0 ||
      getShape(lhs).drop_back(2) != getShape(rhs).drop_back(2))
    return nullptr;
  auto permute = rhs.getDefiningOp<PermuteOp>();
  bool isTransposed = permute && transposesMatrices(permute);
  Value repeated = isTransposed ? permute.getInput() : rhs;
  ExpandOp expand = findRepetition(repeated);
  if (!expand)
    return nullptr;
  ArrayRef<int64_t> matrix = getShape(repeated).take_back(2);
  int64_t groups =
      countElements(getShape(expand.getInput())) / countElements(matrix);
  Value shared =
      graph.reshape(expand.getInput(), Shape{groups, matrix[0], matrix[1]});
  Value rows = graph.reshape(lhs, Shape{groups, -1, getShape(lhs).back()});
  return graph.reshape(
      graph.matmul(rows, isTransposed ? graph.transpose(shared, 1, 2) : shared),
      getShape(op));
}

namespace {
struct StackGroupedHeadsPass
    : ReportingPass<impl::StackGroupedHeadsPassBase<StackGroupedHeadsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    RewritePatternSet patterns(&getContext());
    addDecomposition(patterns, stackHeads);
    return applyPatterns(getOperation(), std::move(patterns));
  }
};
} // namespace

} // namespace mlir::armedge
