#include "Decompositions/Decompositions.h"
#include "Utils/Matchers.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include <cmath>

namespace mlir::armedge {

#define GEN_PASS_DEF_MERGESOFTMAXPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// `x`, if `value` is `x` less some maximum over at least `axes`.
Value matchShiftByPeak(Value value, ArrayRef<int64_t> axes) {
  auto difference = match<BinaryOp>(value, BinaryKind::sub);
  if (!difference || difference.getLhs().getType() != value.getType())
    return nullptr;
  ScalarChain chain = ScalarChain::endingIn(difference.getRhs());
  ArrayRef<int64_t> shape = getShape(skipBroadcast(difference.getRhs()));
  if (!match<ReduceOp>(chain.source, ReduceKind::max) ||
      shape.size() > getRank(value))
    return nullptr;
  Shape padded(getRank(value) - shape.size(), 1);
  llvm::append_range(padded, shape);
  bool isLevel =
      llvm::all_of(axes, [&](int64_t axis) { return padded[axis] == 1; });
  return isLevel ? difference.getLhs() : nullptr;
}

/// The sum and the number, if `value` broadcasts as a sum plus a number does.
std::pair<ReduceOp, double> matchSumWithExtra(Value value) {
  value = skipBroadcast(value);
  double extra = 0;
  if (std::optional<AffineStep> step = AffineStep::of(value);
      step && step->factor == 1 && step->offset > 0) {
    extra = step->offset;
    value = skipBroadcast(step->input);
  }
  return {match<ReduceOp>(value, ReduceKind::sum), extra};
}

/// `sum(exp(logits), axes) + extra`
struct ExponentialSum {
  /// The result broadcasts against the logits as `value` does.
  static std::optional<ExponentialSum> of(Value value) {
    auto [sum, extra] = matchSumWithExtra(value);
    return sum ? of(sum, extra) : std::nullopt;
  }

  static std::optional<ExponentialSum> of(ReduceOp sum, double extra) {
    std::optional<ExponentialSum> result =
        along(sum, matchUnary(sum.getInput(), UnaryKind::exp), extra);
    // Beside the peak's exponential of 1, so small a term is lost.
    static constexpr double kNegligible = 1e-5;
    if (result && extra <= kNegligible &&
        matchShiftByPeak(result->logits, result->axes))
      result->extra = 0;
    return result;
  }

  /// Takes only the axes from `sum`.
  static std::optional<ExponentialSum> along(ReduceOp sum, Value logits,
                                             double extra) {
    ArrayRef<int64_t> axes = sum.getAxes();
    if (!logits || !isFloatTensor(logits.getType()) || axes.empty() ||
        axes.back() - axes.front() >= axes.size() || isKnownAheadOfTime(logits))
      return std::nullopt;
    // As one op, a longer softmax would have to run on the CPU.
    static constexpr int64_t kMaxLength = 65536;
    Shape sizes = getSizesAlong(logits, axes);
    if (ShapedType::isDynamicShape(sizes)
            ? axes.size() > 1 || extra > 0
            : countElements(sizes) + (extra > 0) > kMaxLength)
      return std::nullopt;
    return ExponentialSum{logits, axes, extra};
  }

  /// The logits with their axes merged, and the extra term as one more.
  Value buildRows(GraphBuilder &graph) const {
    Value rows = logits;
    if (axes.size() > 1) {
      SmallVector<OpFoldResult> sizes = graph.getSizes(logits);
      sizes.erase(sizes.begin() + axes[1], sizes.begin() + axes.back() + 1);
      sizes[axes.front()] = graph.builder.getIndexAttr(getLength());
      rows = graph.reshape(logits, sizes);
    }
    if (extra == 0)
      return rows;
    Shape none(getRank(rows), 0), after = none;
    after[axes.front()] = 1;
    return graph.create<PadOp>(graph.builder.getF32Type(), PadMode::constant,
                               rows, none, after, std::log(extra));
  }

  Value buildSoftmax(GraphBuilder &graph, bool log) const {
    Value result = graph.create<SoftmaxOp>(graph.builder.getF32Type(),
                                           buildRows(graph), axes.front(), log);
    if (extra > 0)
      result = graph.slice(result, axes.front(), 0, getLength());
    return axes.size() > 1 ? graph.reshape(result, graph.getSizes(logits))
                           : result;
  }

  int64_t getLength() const {
    return countElements(getSizesAlong(logits, axes));
  }

  Value logits;
  ArrayRef<int64_t> axes;
  double extra;
};

/// The two exponents, if `value` is `exp(a) + exp(b)`.
std::pair<Value, Value> matchTwoExponentials(Value value) {
  auto sum = match<BinaryOp>(value, BinaryKind::add);
  if (!sum)
    return {};
  Value first = matchUnary(sum.getLhs(), UnaryKind::exp);
  Value second = matchUnary(sum.getRhs(), UnaryKind::exp);
  if (!first || !second || !isFloatTensor(first.getType()) ||
      !isFloatTensor(second.getType()))
    return {};
  return {first, second};
}

Value matchReciprocal(Value value) {
  // PyTorch exports `1 / x` as a reciprocal times 1.
  if (std::optional<AffineStep> step = AffineStep::of(value);
      step && step->factor == 1 && step->offset == 0)
    value = step->input;
  Value input = matchUnary(value, UnaryKind::reciprocal);
  return input ? input : matchPower(value, -1);
}

/// exp(x) / sum(exp(x)) -> softmax(x)
/// exp(a) / (exp(a) + exp(b)) -> sigmoid(a - b)
Value mergeShareOfExponentials(BinaryOp op, GraphBuilder &graph) {
  Value numerator = op.getLhs(), divisor;
  if (op.getKind() == BinaryKind::div)
    divisor = op.getRhs();
  for (unsigned side = 0;
       side < 2 && !divisor && op.getKind() == BinaryKind::mul; ++side) {
    numerator = op.getOperand(side);
    divisor = matchReciprocal(skipBroadcast(op.getOperand(1 - side)));
  }
  Value logits = matchUnary(numerator, UnaryKind::exp);
  if (!divisor || !logits || logits.getType() != op.getType())
    return nullptr;
  if (auto [first, second] = matchTwoExponentials(divisor);
      logits == first || logits == second)
    return graph.unary(UnaryKind::sigmoid,
                       graph.binary(BinaryKind::sub, logits,
                                    logits == first ? second : first));
  std::optional<ExponentialSum> sum = ExponentialSum::of(divisor);
  return sum && sum->logits == logits ? sum->buildSoftmax(graph, /*log=*/false)
                                      : nullptr;
}

/// `exp(logits) * weights`, or the exponentials selected against 0.
struct WeightedExponentials {
  static WeightedExponentials of(Value value) {
    if (auto choice = value.getDefiningOp<WhereOp>()) {
      bool isInverted = getStoredScalar(choice.getOnTrue()) == 0;
      if (!isInverted && getStoredScalar(choice.getOnFalse()) != 0)
        return {};
      return {matchUnary(choice.getOperand(isInverted ? 2 : 1), UnaryKind::exp),
              choice.getCondition(), isInverted};
    }
    auto product = match<BinaryOp>(value, BinaryKind::mul);
    for (unsigned side = 0; product && side < 2; ++side) {
      Value weights = product.getOperand(1 - side);
      if (auto cast = weights.getDefiningOp<CastOp>();
          cast && getRealDType(cast.getInput().getType()) == DType::Bool)
        weights = cast.getInput();
      if (Value logits = matchUnary(product.getOperand(side), UnaryKind::exp);
          logits && isModelTensor(weights.getType()))
        return {logits, weights};
    }
    return {};
  }

  Value logits, weights;
  /// The weights are then a condition, which holds where they stand for 0.
  bool isInverted = false;
};

/// exp(x) * w / sum(exp(x) * w) -> softmax(x), with -inf where w is 0. Other
/// weights than a condition then weigh its result, which is normalized again.
Value mergeShareOfWeighted(BinaryOp op, GraphBuilder &graph) {
  if (op.getKind() != BinaryKind::div || !isFloatTensor(op.getType()))
    return nullptr;
  auto [logits, weights, isInverted] = WeightedExponentials::of(op.getLhs());
  auto [total, extra] = matchSumWithExtra(op.getRhs());
  if (!logits || logits.getType() != op.getType() || !total ||
      total.getInput() != op.getLhs())
    return nullptr;
  bool isCondition = getRealDType(weights.getType()) == DType::Bool;
  std::optional<ExponentialSum> sum =
      ExponentialSum::along(total, logits, extra);
  // A learned weight of 0 would get no gradient any more.
  auto stored = weights.getDefiningOp<ParameterOp>();
  if (!sum || (!isCondition && sum->axes.size() > 1) ||
      (stored && stored.getTrainable()))
    return nullptr;

  Value condition = graph.cast(weights, graph.builder.getI1Type());
  Value never = graph.literal(-double(INFINITY));
  sum->logits = graph.create<WhereOp>(graph.builder.getF32Type(), condition,
                                      isInverted ? never : logits,
                                      isInverted ? logits : never);
  if (isCondition)
    return sum->buildSoftmax(graph, /*log=*/false);
  int64_t axis = sum->axes.front(), length = sum->getLength();
  Value shares = graph.create<SoftmaxOp>(
      graph.builder.getF32Type(), sum->buildRows(graph), axis, /*log=*/false);
  Value weighted = graph.binary(
      BinaryKind::mul,
      extra > 0 ? graph.slice(shares, axis, 0, length) : shares, weights);
  Value divisor = graph.reduce(ReduceKind::sum, weighted, axis);
  if (extra > 0)
    divisor = graph.binary(BinaryKind::add, divisor,
                           graph.slice(shares, axis, length, length + 1));
  return graph.binary(BinaryKind::div, weighted, divisor);
}

std::optional<ExponentialSum> matchLogOfSum(Value value) {
  Value sum = matchUnary(skipBroadcast(value), UnaryKind::log);
  return sum ? ExponentialSum::of(sum) : std::nullopt;
}

/// x - log(sum(exp(x))) -> log_softmax(x), and so with a peak that is taken out
/// of the exponent and added to the logarithm.
Value mergeDistanceFromLogSum(BinaryOp op, GraphBuilder &graph) {
  Value input = op.getLhs();
  if (op.getKind() != BinaryKind::sub || input.getType() != op.getType())
    return nullptr;
  if (std::optional<ExponentialSum> sum = matchLogOfSum(op.getRhs());
      sum && sum->logits == input)
    return sum->buildSoftmax(graph, /*log=*/true);

  auto restored = match<BinaryOp>(skipBroadcast(op.getRhs()), BinaryKind::add);
  for (unsigned side = 0; restored && side < 2; ++side) {
    std::optional<ExponentialSum> sum =
        matchLogOfSum(restored.getOperand(side));
    auto shift = sum ? match<BinaryOp>(sum->logits, BinaryKind::sub) : nullptr;
    if (shift && shift.getLhs() == input && shift.getType() == op.getType() &&
        skipBroadcast(shift.getRhs()) ==
            skipBroadcast(restored.getOperand(1 - side)))
      return sum->buildSoftmax(graph, /*log=*/true);
  }
  return nullptr;
}

Value buildSoftmaxLike(SoftmaxOp op, Value input, bool log,
                       GraphBuilder &graph) {
  return graph.create<SoftmaxOp>(graph.builder.getF32Type(), input,
                                 op.getAxis(), log);
}

/// softmax((x - max(x)) * c) -> softmax(x * c). The difference would need a
/// range as deep as any mask.
Value dropShiftByPeak(SoftmaxOp op, GraphBuilder &graph) {
  ScalarChain chain = ScalarChain::endingIn(op.getInput());
  Value input = matchShiftByPeak(chain.source, op.getAxis());
  if (!input || !chain.moves.empty() ||
      llvm::any_of(chain.steps, llvm::IsaPred<ClampOp>))
    return nullptr;
  return buildSoftmaxLike(op, chain.repeatSteps(input, graph), op.getLog(),
                          graph);
}

/// exp(log_softmax(x)) -> softmax(x)
Value mergeExponentialOfLog(UnaryOp op, GraphBuilder &graph) {
  auto softmax = op.getInput().getDefiningOp<SoftmaxOp>();
  if (op.getKind() != UnaryKind::exp || !softmax || !softmax.getLog())
    return nullptr;
  return buildSoftmaxLike(softmax, softmax.getInput(), /*log=*/false, graph);
}

bool isLogarithm(UnaryOp op) {
  using enum UnaryKind;
  return llvm::is_contained({log, log2, log10}, op.getKind()) &&
         isFloatTensor(op.getInput().getType());
}

/// A logarithm tells small probabilities apart, which rounding would make 0. So
/// it starts from what they are computed from.
Value mergeLogOfProbability(UnaryOp op, GraphBuilder &graph) {
  if (!isLogarithm(op))
    return nullptr;
  ScalarChain chain = ScalarChain::endingIn(op.getInput());
  auto finish = [&](UnaryKind kind, Value input) {
    Value probability = graph.unary(kind, chain.repeatMoves(input, graph));
    return graph.unary(op.getKind(), chain.repeatSteps(probability, graph));
  };

  // Only a sigmoid with no other reader joins the logarithm's table by itself.
  if (Value logits = matchUnary(chain.source, UnaryKind::sigmoid)) {
    bool isAlone =
        chain.source.hasOneUse() && chain.moves.empty() &&
        llvm::all_of(chain.steps, std::mem_fn(&Operation::hasOneUse));
    return isAlone || !isFloatTensor(logits.getType())
               ? nullptr
               : finish(UnaryKind::sigmoid, logits);
  }
  auto softmax = chain.source.getDefiningOp<SoftmaxOp>();
  if (!softmax || softmax.getLog() ||
      !isFloatTensor(softmax.getInput().getType()))
    return nullptr;
  Value logarithm =
      buildSoftmaxLike(softmax, softmax.getInput(), /*log=*/true, graph);
  if (!chain.steps.empty() || op.getKind() != UnaryKind::log)
    return finish(UnaryKind::exp, logarithm);
  return chain.repeatMoves(logarithm, graph);
}

/// log(sum(exp(x))) -> max(x) - max(log_softmax(x))
/// log(exp(a) + exp(b)) -> max(a, b) + softplus(-|a - b|)
Value mergeLogOfExponentials(UnaryOp op, GraphBuilder &graph) {
  if (op.getKind() != UnaryKind::log)
    return nullptr;
  if (auto [first, second] = matchTwoExponentials(op.getInput()); first) {
    Value gap = graph.unary(UnaryKind::abs,
                            graph.binary(BinaryKind::sub, first, second));
    Value excess = graph.unary(UnaryKind::softplus,
                               graph.unary(UnaryKind::neg, gap), {1, 20});
    return graph.binary(BinaryKind::add,
                        graph.binary(BinaryKind::max, first, second), excess);
  }

  ScalarChain chain = ScalarChain::endingIn(op.getInput());
  double factor = 1, offset = 0;
  for (Operation *inner : chain.steps) {
    std::optional<AffineStep> step = AffineStep::of(inner->getResult(0));
    if (!step)
      return nullptr;
    offset += factor * step->offset;
    factor *= step->factor;
  }
  auto reduce = chain.source.getDefiningOp<ReduceOp>();
  if (!reduce || factor <= 0 || offset < 0)
    return nullptr;
  Shape sizes = getSizesAlong(reduce.getInput(), reduce.getAxes());
  if (reduce.getKind() == ReduceKind::mean &&
      !ShapedType::isDynamicShape(sizes))
    factor /= double(countElements(sizes));
  else if (reduce.getKind() != ReduceKind::sum)
    return nullptr;
  // Below their peak, the exponentials fit a range as they are.
  std::optional<ExponentialSum> sum =
      ExponentialSum::of(reduce, offset / factor);
  if (!sum || matchShiftByPeak(sum->logits, sum->axes))
    return nullptr;

  int64_t axis = sum->axes.front();
  Value rows = sum->buildRows(graph);
  Value logarithms = graph.create<SoftmaxOp>(graph.builder.getF32Type(), rows,
                                             axis, /*log=*/true);
  Value peak = graph.reduce(ReduceKind::max, rows, axis);
  Value result = graph.binary(BinaryKind::sub, peak,
                              graph.reduce(ReduceKind::max, logarithms, axis));
  if (factor != 1)
    result =
        graph.binary(BinaryKind::add, result, graph.literal(std::log(factor)));
  if (sum->axes.size() > 1)
    result = graph.reshape(result, graph.getSizes(reduce.getResult()));
  return chain.repeatMoves(result, graph);
}

struct MergeSoftmaxPass
    : ReportingPass<impl::MergeSoftmaxPassBase<MergeSoftmaxPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    if (!getTarget(getOperation()).isQuantized())
      return Change::Unchanged;
    RewritePatternSet wholes(&getContext()), rests(&getContext());
    addDecomposition(wholes, mergeShareOfExponentials);
    addDecomposition(wholes, mergeShareOfWeighted);
    addDecomposition(wholes, mergeDistanceFromLogSum);
    addDecomposition(wholes, mergeExponentialOfLog);
    addDecomposition(wholes, dropShiftByPeak);
    // These would hide a part of the patterns above, or build one of them.
    addDecomposition(rests, mergeLogOfProbability);
    addDecomposition(rests, mergeLogOfExponentials);
    FailureOr<Change> first = applyPatterns(getOperation(), std::move(wholes));
    if (failed(first))
      return failure();
    FailureOr<Change> second = applyPatterns(getOperation(), std::move(rests));
    return second == Change::Unchanged ? first : second;
  }
};

} // namespace

} // namespace mlir::armedge
