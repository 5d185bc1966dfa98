#include "Decompositions/Decompositions.h"
#include "Utils/Matchers.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include <cfloat>
#include <cmath>

namespace mlir::armedge {

#define GEN_PASS_DEF_MERGENORMSPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

Value matchInverseRoot(Value value) {
  if (Value root = matchUnary(value, UnaryKind::reciprocal))
    return matchRoot(root);
  Value radicand = matchUnary(value, UnaryKind::rsqrt);
  return radicand ? radicand : matchPower(value, -0.5);
}

/// A multiple of the mean of `values` over `axes`.
struct Sum {
  static std::optional<Sum> of(Value value) {
    double factor = 1;
    // A factor may stand here, such as Bessel's correction.
    if (auto product = match<BinaryOp>(value, BinaryKind::mul);
        product && isLiteral(product.getRhs())) {
      factor = *getStoredScalar(product.getRhs());
      value = product.getLhs();
    }
    if (auto quotient = match<BinaryOp>(value, BinaryKind::div)) {
      factor /= getStoredScalar(quotient.getRhs()).value_or(NAN);
      value = quotient.getLhs();
    }
    auto mean = match<ReduceOp>(value, ReduceKind::mean);
    ReduceOp reduce = mean ? mean : match<ReduceOp>(value, ReduceKind::sum);
    if (!reduce || !std::isfinite(factor) || factor <= 0)
      return std::nullopt;
    Sum sum{reduce.getInput(), reduce.getAxes(), factor};
    for (int64_t axis : sum.axes) {
      if (getShape(sum.values)[axis] <= 0)
        return std::nullopt;
      sum.length *= getShape(sum.values)[axis];
    }
    sum.timesMean *= mean ? 1 : sum.length;
    return sum;
  }

  Value values;
  ArrayRef<int64_t> axes;
  /// How many times the mean it is.
  double timesMean;
  int64_t length = 1;
};

/// `x`, if `centred` is `x - mean(x, axes)`.
Value matchCentred(Value centred, ArrayRef<int64_t> axes) {
  auto difference = match<BinaryOp>(centred, BinaryKind::sub);
  std::optional<Sum> mean =
      difference ? Sum::of(skipBroadcast(difference.getRhs())) : std::nullopt;
  bool isMean = mean && mean->values == difference.getLhs() &&
                mean->axes == axes && mean->timesMean == 1;
  return isMean ? mean->values : nullptr;
}

/// `numerator / sqrt(radicand + eps)`
struct Quotient {
  Value numerator;
  Value radicand;
  double eps = 0;
};

Quotient matchQuotient(BinaryOp op) {
  Value lhs = op.getLhs(), rhs = skipBroadcast(op.getRhs());
  if (op.getKind() == BinaryKind::mul) {
    if (Value radicand = matchInverseRoot(skipBroadcast(lhs)))
      return {op.getRhs(), radicand};
    return {lhs, matchInverseRoot(rhs)};
  }
  if (op.getKind() != BinaryKind::div)
    return {};
  // F.normalize bounds the root instead, which matters only near so small an
  // eps.
  static constexpr double kMaxBound = 1e-8;
  auto bound = rhs.getDefiningOp<ClampOp>();
  if (bound && !bound.getMax() && bound.getLowerBound() >= 0 &&
      bound.getLowerBound() <= kMaxBound)
    return {lhs, matchRoot(bound.getInput()),
            std::pow(bound.getLowerBound(), 2)};
  return {lhs, matchRoot(rhs)};
}

/// `numerator / sqrt(radicand)`, where that is a norm.
struct Norm {
  static std::optional<Norm> of(Value numerator, Value radicand) {
    std::optional<Sum> squares = Sum::of(skipBroadcast(radicand));
    Value base = squares ? matchSquare(squares->values) : nullptr;
    // As one op, a longer norm would have to run on the CPU.
    if (!base ||
        squares->length >
            getTarget(base.getParentRegion()->getParentOp()).limits.maxAxis)
      return std::nullopt;
    Value source = matchCentred(numerator, squares->axes);
    if (base != numerator &&
        (!source || source != matchCentred(base, squares->axes)))
      return std::nullopt;
    return Norm{source ? source : numerator, bool(source), *squares};
  }

  /// `eps` is added to the mean of the squares.
  Value build(GraphBuilder &graph, double eps, Value gain = nullptr) const {
    Builder &builder = graph.builder;
    return graph.create<NormalizeOp>(builder.getF32Type(), input, gain, Value(),
                                     builder.getDenseI64ArrayAttr(squares.axes),
                                     builder.getF64FloatAttr(eps),
                                     isCentred ? UnitAttr()
                                               : builder.getUnitAttr());
  }

  Value input;
  bool isCentred;
  Sum squares;
};

Value mergeNorm(BinaryOp op, GraphBuilder &graph) {
  auto [numerator, radicand, eps] = matchQuotient(op);
  if (!radicand || numerator.getType() != op.getType() ||
      !isFloatTensor(op.getType()))
    return nullptr;
  if (auto sum = match<BinaryOp>(radicand, BinaryKind::add)) {
    eps += getStoredScalar(sum.getRhs()).value_or(NAN);
    radicand = sum.getLhs();
  }
  std::optional<Norm> norm = Norm::of(numerator, radicand);
  if (!norm || !std::isfinite(eps) || eps < 0)
    return nullptr;
  double timesMean = norm->squares.timesMean;
  Value gain;
  if (timesMean != 1)
    gain = graph.constant(
        HostTensor::filled(DType::F32, 1, 1 / std::sqrt(timesMean)),
        "norm_gain");
  return norm->build(graph, eps / timesMean, gain);
}

/// x / (s + eps) -> x / s * s / (s + eps), where s is the root of x's squares.
/// The first factor is a norm. The second is next to 1 for all but flat rows,
/// and gets s as the mean of x * x / s, which is of the size of x, not of its
/// square.
Value mergeNormWithOuterEps(BinaryOp op, GraphBuilder &graph) {
  auto sum = match<BinaryOp>(skipBroadcast(op.getRhs()), BinaryKind::add);
  if (op.getKind() != BinaryKind::div || !sum || !isLiteral(sum.getRhs()) ||
      !isFloatTensor(op.getType()) || !getTarget(op).isQuantized())
    return nullptr;
  Value radicand = matchRoot(skipBroadcast(sum.getLhs())),
        numerator = op.getLhs(), gain;
  std::optional<Norm> norm = Norm::of(numerator, radicand);
  if (auto product = match<BinaryOp>(numerator, BinaryKind::mul)) {
    for (unsigned side = 0; side < 2 && !norm; ++side) {
      numerator = product->getOperand(side);
      gain = product->getOperand(1 - side);
      norm = Norm::of(numerator, radicand);
    }
  }
  double eps = *getStoredScalar(sum.getRhs());
  if (!norm || numerator.getType() != op.getType() || !std::isnormal(eps) ||
      eps < 0)
    return nullptr;

  double root = std::sqrt(norm->squares.timesMean);
  eps /= root;
  // A smaller eps only spares a flat row 0 / 0, and hardly changes a result.
  static constexpr double kNegligible = 1e-7;
  Value unit = norm->build(
      graph, std::max<double>(std::pow(eps * kNegligible, 2), FLT_MIN));
  Value spread =
      graph.unary(UnaryKind::abs,
                  graph.reduce(ReduceKind::mean,
                               graph.binary(BinaryKind::mul, numerator, unit),
                               norm->squares.axes));
  Value padded = graph.binary(BinaryKind::add, spread, graph.literal(eps));
  Value share = graph.binary(BinaryKind::div, spread, padded);
  if (root != 1)
    share = graph.binary(BinaryKind::mul, share, graph.literal(1 / root));
  Value result = graph.binary(BinaryKind::mul, unit, share);
  return gain ? graph.binary(BinaryKind::mul, result, gain) : result;
}

struct MergeNormsPass
    : ReportingPass<impl::MergeNormsPassBase<MergeNormsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    RewritePatternSet patterns(&getContext());
    addDecomposition(patterns, mergeNorm);
    addDecomposition(patterns, mergeNormWithOuterEps);
    return applyPatterns(getOperation(), std::move(patterns));
  }
};

} // namespace

} // namespace mlir::armedge
