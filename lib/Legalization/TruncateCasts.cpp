#include "Decompositions/Decompositions.h"
#include "Utils/Matchers.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include <cmath>

namespace mlir::armedge {

#define GEN_PASS_DEF_TRUNCATECASTSPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

bool holdsPlainIntegers(Value value) {
  return isModelTensor(value.getType()) && !holdsReals(value.getType()) &&
         getRealDType(value.getType()) != DType::Bool;
}

bool makesIntegers(CastOp op) {
  return isFloatTensor(op.getInput().getType()) && holdsPlainIntegers(op);
}

Value matchIntegersAsFloats(Value value) {
  auto cast = value.getDefiningOp<CastOp>();
  return cast && holdsPlainIntegers(cast.getInput()) ? cast.getInput()
                                                     : nullptr;
}

/// A division or remainder of integers that the model computes in float.
struct IntegerDivision {
  /// `rounding` tells what becomes of the fraction of `value`.
  static std::optional<IntegerDivision> of(Value value, BinaryKind rounding) {
    using enum BinaryKind;
    IntegerDivision division{rounding};
    if (auto op = value.getDefiningOp<BinaryOp>()) {
      if (!isFixedScalar(op.getRhs()) || op.getLhs().getType() != op.getType())
        return std::nullopt;
      double number = *getStoredScalar(op.getRhs());
      int exponent = 0;
      // Only a power of two is exactly the reciprocal of a whole number.
      if (op.getKind() == mul && std::abs(std::frexp(number, &exponent)) == 0.5)
        number = 1 / number;
      else if (llvm::is_contained({floor_div, trunc_div, remainder, fmod},
                                  op.getKind()))
        division.kind = op.getKind();
      else if (op.getKind() != div)
        return std::nullopt;
      if (number == 0 || number != std::trunc(number) ||
          std::abs(number) > 0x1p24)
        return std::nullopt;
      division.divisor = int64_t(number);
      value = op.getLhs();
    }
    division.dividend = matchIntegersAsFloats(value);
    return division.dividend ? std::optional(division) : std::nullopt;
  }

  BinaryKind kind;
  Value dividend;
  int64_t divisor = 1;
};

/// int(float(i) / c) -> i / c, and so with a `floor` or `ceil` between. Both
/// agree as long as a float holds `i`.
Value divideAsIntegers(CastOp op, GraphBuilder &graph) {
  if (!makesIntegers(op))
    return nullptr;
  Value quotient = op.getInput();
  Value floored = matchUnary(quotient, UnaryKind::floor);
  Value raised = matchUnary(quotient, UnaryKind::ceil);
  if (floored || raised || matchUnary(quotient, UnaryKind::trunc))
    quotient = quotient.getDefiningOp()->getOperand(0);
  std::optional<IntegerDivision> division =
      IntegerDivision::of(quotient, floored || raised ? BinaryKind::floor_div
                                                      : BinaryKind::trunc_div);
  if (!division)
    return nullptr;

  auto [kind, result, divisor] = *division;
  Type type = getElementTypeOrSelf(op.getType());
  if (!quotient.getDefiningOp<BinaryOp>())
    return graph.cast(result, type);
  if (!getElementTypeOrSelf(result).isInteger(64))
    result = graph.cast(result, graph.builder.getI32Type());
  bool roundsUp = raised && (match<BinaryOp>(quotient, BinaryKind::div) ||
                             match<BinaryOp>(quotient, BinaryKind::mul));
  result =
      graph.binary(kind, result, graph.literal(roundsUp ? -divisor : divisor));
  return graph.cast(roundsUp ? graph.unary(UnaryKind::neg, result) : result,
                    type);
}

/// trunc(i / j) -> trunc((i + sign(i) / 2) / j), and alike for `floor` and
/// `ceil`. The result is the same, but no quotient is whole any more, where the
/// least error would change it.
template <typename OpT>
Value moveQuotientOffWholeNumbers(OpT op, GraphBuilder &graph) {
  auto quotient = match<BinaryOp>(op.getInput(), BinaryKind::div);
  if (!quotient || !isFloatTensor(quotient.getType()))
    return nullptr;
  Value dividend = matchIntegersAsFloats(quotient.getLhs());
  Value divisor = matchIntegersAsFloats(quotient.getRhs());
  bool truncates = (isa<CastOp>(*op) && holdsPlainIntegers(op)) ||
                   matchUnary(op, UnaryKind::trunc);
  bool roundsUp = bool(matchUnary(op, UnaryKind::ceil));
  if (!dividend || !divisor ||
      !(truncates || roundsUp || matchUnary(op, UnaryKind::floor)))
    return nullptr;
  Value signs =
      graph.cast(graph.unary(UnaryKind::sign, truncates ? dividend : divisor),
                 graph.builder.getF32Type());
  Value half = graph.binary(BinaryKind::mul, signs,
                            graph.literal(roundsUp ? -0.5 : 0.5));
  Value moved = graph.binary(
      BinaryKind::div, graph.binary(BinaryKind::add, quotient.getLhs(), half),
      quotient.getRhs());
  Operation *rounding = graph.builder.clone(*op);
  rounding->setOperand(0, moved);
  return rounding->getResult(0);
}

/// Whether `value` ends a function of one tensor, and may have a fraction.
bool endsFractionalFunction(Value value) {
  while (auto clamp = value.getDefiningOp<ClampOp>())
    value = clamp.getInput();
  if (auto op = value.getDefiningOp<UnaryOp>()) {
    using enum UnaryKind;
    return !llvm::is_contained({floor, ceil, round, trunc, sign}, op.getKind());
  }
  auto op = value.getDefiningOp<BinaryOp>();
  return op && llvm::any_of(op.getOperands(), isFixedScalar) &&
         op.getKind() != BinaryKind::floor_div &&
         op.getKind() != BinaryKind::trunc_div;
}

/// int(f(x)) -> int(trunc(f(x)))
struct TruncateAheadOfCast : OpRewritePattern<CastOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(CastOp op,
                                PatternRewriter &rewriter) const override {
    Value input = op.getInput();
    if (!makesIntegers(op) || isa<PointwiseOp>(op->getParentOp()) ||
        !input.hasOneUse() || !endsFractionalFunction(input) ||
        input.getDefiningOp()->hasAttr(kKeepFloatMark))
      return rewriter.notifyMatchFailure(op, "no table can end in it");
    // A table holds only ops under one rule.
    Operation *function = input.getDefiningOp();
    rewriter.setInsertionPoint(op);
    Value whole = GraphBuilder(rewriter, function->getLoc())
                      .unary(UnaryKind::trunc, input);
    whole.getDefiningOp()->setDiscardableAttrs(
        function->getDiscardableAttrDictionary());
    rewriter.modifyOpInPlace(op, [&] { op.getInputMutable().assign(whole); });
    return success();
  }
};

struct TruncateCastsPass
    : ReportingPass<impl::TruncateCastsPassBase<TruncateCastsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    if (!getTarget(getOperation()).isQuantized())
      return Change::Unchanged;
    RewritePatternSet patterns(&getContext());
    addDecomposition(patterns, divideAsIntegers);
    addDecomposition(patterns, moveQuotientOffWholeNumbers<CastOp>);
    addDecomposition(patterns, moveQuotientOffWholeNumbers<UnaryOp>);
    patterns.add<TruncateAheadOfCast>(&getContext());
    return applyPatterns(getOperation(), std::move(patterns));
  }
};

} // namespace

} // namespace mlir::armedge
