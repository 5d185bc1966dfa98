#include "Decompositions/Decompositions.h"
#include "Utils/FilterBank.h"
#include "Utils/Matchers.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include <cmath>

namespace mlir::armedge {

#define GEN_PASS_DEF_MERGEMAGNITUDESPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// A step that keeps a sum of squares one.
std::optional<AffineStep> matchPositiveStep(Value value) {
  std::optional<AffineStep> step = AffineStep::of(value);
  return step && step->factor > 0 && step->offset >= 0 ? step : std::nullopt;
}

ReduceOp matchSumOrMean(Value value) {
  auto mean = match<ReduceOp>(value, ReduceKind::mean);
  return mean ? mean : match<ReduceOp>(value, ReduceKind::sum);
}

/// Tells whether a value is a sum of squares.
struct SquareFinder {
  bool visit(Value value) {
    // The bound keeps the pass linear.
    static constexpr int kMaxVisits = 64;
    if (++visits > kMaxVisits || !isFloatTensor(value.getType()))
      return false;
    if (Value base = matchSquare(value))
      return base.getType() == value.getType();
    if (std::optional<AffineStep> step = matchPositiveStep(value))
      return visit(step->input);
    if (Operation *move = matchMove(value))
      return visit(move->getOperand(0));
    addsSquares = true;
    if (auto sum = match<BinaryOp>(value, BinaryKind::add))
      return visit(sum.getLhs()) && visit(sum.getRhs());
    if (std::optional<FilterBank> bank =
            FilterBank::of(value, preserveTrainable))
      return visit(bank->input);
    ReduceOp reduce = matchSumOrMean(value);
    return reduce &&
           llvm::all_of(reduce.getAxes(),
                        [&](int64_t axis) {
                          int64_t size = getShape(reduce.getInput())[axis];
                          return size > 0 && size <= MagnitudeOp::kMaxLength;
                        }) &&
           visit(reduce.getInput());
  }

  bool preserveTrainable;
  int visits = 0;
  bool addsSquares = false;
};

/// A function of one square is better left to a table, and stored values to
/// folding.
bool needsMagnitude(Value value, bool preserveTrainable) {
  SquareFinder finder{preserveTrainable};
  return finder.visit(value) && finder.addsSquares &&
         !isKnownAheadOfTime(value);
}

/// The operands of a magnitude.
struct WeightedSquares {
  Value build(GraphBuilder &graph, ArrayRef<int64_t> axes = {}) const {
    return graph.create<MagnitudeOp>(graph.builder.getF32Type(), inputs,
                                     ArrayRef(factors), axes, eps);
  }

  SmallVector<Value> inputs;
  SmallVector<double> factors;
  double eps = 0;
};

/// Builds the root of `factor * sum + eps`.
Value buildRootOfSquares(Value sum, double factor, double eps,
                         GraphBuilder &graph);

/// Adds `factor * sum` to `squares`. A sum that is no term of theirs becomes a
/// magnitude of its own, whose rounding a quiet value survives.
void collectSquares(Value sum, double factor, WeightedSquares &squares,
                    GraphBuilder &graph) {
  if (std::optional<AffineStep> step = matchPositiveStep(sum)) {
    squares.eps += factor * step->offset;
    return collectSquares(step->input, factor * step->factor, squares, graph);
  }
  if (auto addition = match<BinaryOp>(sum, BinaryKind::add)) {
    collectSquares(addition.getLhs(), factor, squares, graph);
    return collectSquares(addition.getRhs(), factor, squares, graph);
  }
  ScalarChain chain = ScalarChain::endingIn(sum);
  Value base = chain.steps.empty() ? matchSquare(chain.source) : nullptr;
  squares.inputs.push_back(base ? chain.repeatMoves(base, graph)
                                : buildRootOfSquares(sum, 1, 0, graph));
  squares.factors.push_back(factor);
}

Value buildRootOfReduction(ReduceOp reduce, double factor, double eps,
                           GraphBuilder &graph) {
  Value squares = reduce.getInput();
  auto length = double(countElements(getSizesAlong(squares, reduce.getAxes())));
  WeightedSquares terms;
  collectSquares(
      squares, reduce.getKind() == ReduceKind::mean ? factor / length : factor,
      terms, graph);
  eps += std::exchange(terms.eps, 0) * length;
  if (terms.inputs.size() > 1)
    terms = {{terms.build(graph)}, {1}};

  // Axes that are too long together take their turns.
  Shape axes;
  for (int64_t axis : reduce.getAxes()) {
    if (countElements(getSizesAlong(squares, axes)) * getShape(squares)[axis] >
        MagnitudeOp::kMaxLength)
      terms = {{terms.build(graph, std::exchange(axes, {}))}, {1}};
    axes.push_back(axis);
  }
  terms.eps = eps;
  return terms.build(graph, axes);
}

Value buildRootOfFilters(const FilterBank &bank, double factor, double eps,
                         GraphBuilder &graph) {
  WeightedSquares terms;
  collectSquares(bank.input, factor, terms, graph);
  if (terms.inputs.size() > 1 || terms.eps > 0)
    terms = {{terms.build(graph)}, {1}};
  Value taps = bank.buildTaps(terms.inputs.front(), graph);
  int64_t last = getRank(taps) - 1;
  Value root = graph.squeeze(
      WeightedSquares{{taps}, terms.factors, eps}.build(graph, last), last);
  return bank.axis == last - 1 ? root
                               : graph.transpose(root, bank.axis, last - 1);
}

Value buildRootOfSquares(Value sum, double factor, double eps,
                         GraphBuilder &graph) {
  if (std::optional<AffineStep> step = matchPositiveStep(sum))
    return buildRootOfSquares(step->input, factor * step->factor,
                              eps + factor * step->offset, graph);
  if (Operation *move = matchMove(sum))
    return repeatMove(
        move, buildRootOfSquares(move->getOperand(0), factor, eps, graph),
        graph);
  if (ReduceOp reduce = matchSumOrMean(sum))
    return buildRootOfReduction(reduce, factor, eps, graph);
  if (std::optional<FilterBank> bank =
          FilterBank::of(sum, /*preserveTrainable=*/false))
    return buildRootOfFilters(*bank, factor, eps, graph);
  WeightedSquares terms{.eps = eps};
  collectSquares(sum, factor, terms, graph);
  return terms.build(graph);
}

/// Whether `op` tells the small values of its first operand apart so finely
/// that they need the bits which a root gives them.
bool magnifiesSmallValues(UnaryOp op) {
  using enum UnaryKind;
  return llvm::is_contained({sqrt, rsqrt, reciprocal, log, log2, log10, log1p},
                            op.getKind());
}

bool magnifiesSmallValues(BinaryOp op) {
  return op.getKind() == BinaryKind::pow && isFixedScalar(op.getRhs()) &&
         *getStoredScalar(op.getRhs()) < 1;
}

template <typename OpT, bool PreserveTrainable>
Value mergeMagnitude(OpT op, GraphBuilder &graph) {
  Value argument = op->getOperand(0);
  if (!magnifiesSmallValues(op) || argument.getType() != op.getType())
    return nullptr;
  if (matchRoot(op) && needsMagnitude(argument, PreserveTrainable))
    return buildRootOfSquares(argument, 1, 0, graph);

  // The function becomes a table on the root, with its eps or clamp.
  ScalarChain chain = ScalarChain::endingIn(argument);
  if (!needsMagnitude(chain.source, PreserveTrainable))
    return nullptr;
  Value root =
      chain.repeatMoves(buildRootOfSquares(chain.source, 1, 0, graph), graph);
  Value sum =
      chain.repeatSteps(graph.binary(BinaryKind::mul, root, root), graph);
  Operation *function = graph.builder.clone(*op);
  function->setOperand(0, sum);
  return function->getResult(0);
}

struct MergeMagnitudesPass
    : ReportingPass<impl::MergeMagnitudesPassBase<MergeMagnitudesPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    if (!getTarget(getOperation()).isQuantized())
      return Change::Unchanged;
    RewritePatternSet patterns(&getContext());
    addDecomposition(patterns, preserveTrainable
                                   ? mergeMagnitude<BinaryOp, true>
                                   : mergeMagnitude<BinaryOp, false>);
    addDecomposition(patterns, preserveTrainable
                                   ? mergeMagnitude<UnaryOp, true>
                                   : mergeMagnitude<UnaryOp, false>);
    return applyPatterns(getOperation(), std::move(patterns));
  }
};

} // namespace

} // namespace mlir::armedge
