#include "Families/Families.h"
#include "Recipes/FloatFunctions.h"
#include "Recipes/Integer.h"
#include "Recipes/Reduce.h"
#include "Recipes/Squares.h"
#include "Recipes/Wide.h"

namespace mlir::armedge {

namespace {
/// An operand, and the factor of its square.
struct SquaredTerm {
  /// What one step of the squared codes adds to the sum.
  double getUnit() const {
    return factor * input.encoding.scale * input.encoding.scale;
  }
  double getBound() const {
    return factor * std::pow(input.encoding.getReach(), 2);
  }

  EncodedValue input;
  double factor;
};
} // namespace

/// The least shift to the right that brings `bound` into int32, with room for
/// each of 65536 terms to round up.
static int64_t getShiftIntoInt32(double bound) {
  return std::ceil(std::log2(bound / (0x1p31 - 0x1p17)));
}

static EncodedValue addSquaredFloats(TosaBuilder &tosa,
                                     ArrayRef<SquaredTerm> terms) {
  std::optional<TosaExpr> total;
  for (const SquaredTerm &term : terms) {
    TosaExpr x(tosa, term.input.value), square = x * x * term.factor;
    total = total ? *total + square : square;
  }
  return terms.front().input.with(*total);
}

static EncodedValue addSquares(TosaBuilder &tosa, ArrayRef<SquaredTerm> terms) {
  if (terms.front().input.encoding.isFloat())
    return addSquaredFloats(tosa, terms);
  double coarsest = 0, bound = 0;
  for (const SquaredTerm &term : terms) {
    coarsest = std::max(coarsest, term.getUnit());
    bound += term.getBound();
  }
  // Only squares that must change their unit gain from a fraction.
  int64_t shift = getShiftIntoInt32(bound / coarsest);
  if (llvm::all_of(terms,
                   [&](auto &term) { return term.getUnit() == coarsest; }))
    shift = std::max<int64_t>(shift, 0);
  double unit = std::ldexp(coarsest, shift);

  std::optional<TosaExpr> total;
  for (const SquaredTerm &term : terms) {
    TosaExpr square = term.getUnit() == coarsest && shift >= 0
                          ? squareCodes(tosa, term.input, shift)
                          : multiplyByReal(squareCodes(tosa, term.input),
                                           term.getUnit() / unit);
    total = total ? *total + square : square;
  }
  return {*total, tosa.symmetric(32, unit)};
}

/// No sum above the square of `reach` needs to be right.
static EncodedValue addSquaresAlong(TosaBuilder &tosa, const SquaredTerm &term,
                                    int64_t axis, double reach) {
  const EncodedValue &input = term.input;
  int64_t length = input.getShape()[axis];
  if (input.encoding.isFloat())
    return sumAlong(tosa, addSquaredFloats(tosa, term), axis, 1,
                    input.encoding);
  double unit = term.getUnit();
  int64_t shift =
      std::max<int64_t>(getShiftIntoInt32(length * term.getBound() / unit), 0);
  // Up to here, rounding a square moves its root by a step at most.
  static constexpr int64_t kHarmlessShift = 2;
  if (shift <= kHarmlessShift)
    return {sumSquares(tosa, input, axis, shift, /*roundsOnce=*/false),
            tosa.symmetric(32, std::ldexp(unit, shift))};
  int64_t fineShift = std::clamp<double>(
      std::ceil(std::log2(reach * reach / unit)) - 30, 0, shift);
  return {fineShift == shift
              ? sumSquares(tosa, input, axis, shift, /*roundsOnce=*/true)
              : sumSquaresSaturating(tosa, input, axis, shift, fineShift),
          tosa.symmetric(32, std::ldexp(unit, fineShift))};
}

/// The sum under the root, and the order that it is in.
static std::pair<EncodedValue, Shape> lowerRadicand(MagnitudeOp op,
                                                    Lowering &lowering) {
  SmallVector<SquaredTerm> terms;
  if (op.getAxes().empty()) {
    Shape order = lowering.getCommonOrder(op.getInputs(), getShape(op));
    for (auto [input, factor] :
         llvm::zip_equal(op.getInputs(), op.getFactors()))
      terms.push_back({lowering.get(input, order), factor});
    return {addSquares(lowering, terms), order};
  }

  // The NPU adds up int32 only along the last axis. A few slices of another
  // cost less than a transpose.
  static constexpr int64_t kMaxSlices = 4;
  Value input = op.getInputs().front();
  double factor = op.getFactors().front();
  int64_t length = countElements(permuteShape(getShape(input), op.getAxes()));
  Rows rows =
      lowering.getRows(input, op.getAxes(), /*asLastAxis=*/length > kMaxSlices);
  if (rows.axis == getRank(rows.tensor.value) - 1)
    return {addSquaresAlong(lowering, {rows.tensor, factor}, rows.axis,
                            lowering.getEncoding(op).getReach()),
            rows.order};
  for (int64_t index : llvm::seq(length))
    terms.push_back(
        {lowering.slice(rows.tensor, rows.axis, {index, 1, 1}), factor});
  return {addSquares(lowering, terms), rows.order};
}

static void lowerMagnitude(MagnitudeOp op, Lowering &lowering) {
  auto [radicand, order] = lowerRadicand(op, lowering);
  Encoding to = lowering.getEncoding(op);
  double eps = op.getEps();
  if (to.isFloat())
    return lowering.set(
        op,
        applyFloatUnary(UnaryKind::sqrt, {},
                        TosaExpr(lowering, radicand.value) + eps),
        order);
  EncodedValue root = lookUpWide(
      lowering, radicand, to, [&](double sum) { return std::sqrt(sum + eps); });
  lowering.set(op, root.value, order);
}

static MaybeRefusal checkMagnitude(MagnitudeOp op, const Target &) {
  if (countElements(permuteShape(getShape(op.getInputs().front()),
                                 op.getAxes())) > MagnitudeOp::kMaxLength)
    return Refusal{llvm::formatv("it adds up more than {0} squares at once",
                                 MagnitudeOp::kMaxLength),
                   "take the magnitude in two steps"};
  return kLegal;
}

void attachMagnitudeLowerings(MLIRContext &context) {
  attachLowering<MagnitudeOp, lowerMagnitude, checkMagnitude>(context);
}

} // namespace mlir::armedge
