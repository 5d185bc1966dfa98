#include "Ranges/Losses.h"
#include "Ranges/RangeChooser.h"
#include "armedge/Dialect/RangeMarks.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Execution/Tabulate.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::armedge {

static SmallVector<Value> getVaryingOperands(Operation *op) {
  return llvm::filter_to_vector(op->getOperands(), [](Value operand) {
    auto observer = operand.getDefiningOp<ObserveOp>();
    return isFloatTensor(operand.getType()) &&
           !(observer && observesStored(observer));
  });
}

/// A variance, or the distances between all pairs of points, would broadcast.
static bool isDifferenceOfPeers(Operation *op) {
  auto binary = dyn_cast<BinaryOp>(op);
  return binary && binary.getKind() == BinaryKind::sub &&
         isFloatTensor(binary.getType()) &&
         llvm::all_of(getVaryingOperands(op), [&](Value operand) {
           return hasStaticShape(operand) && hasStaticShape(binary) &&
                  countElements(getShape(operand)) ==
                      countElements(getShape(binary));
         });
}

/// What `op` makes of `points`, or NaNs unless it is a function of one tensor.
template <size_t N>
static std::array<double, N> applyToPoints(Operation *op,
                                           const float (&points)[N]) {
  std::array<double, N> results;
  results.fill(NAN);
  if (!isa<UnaryOp, PointwiseOp, BinaryOp>(op) ||
      !llvm::all_equal(op->getOperands()))
    return results;
  SmallVector<HostTensor> operands(op->getNumOperands(),
                                   HostTensor::copyOf<float>(N, points));
  if (auto values = llvm::expectedToStdOptional(evaluateOn(op, operands)))
    for (auto [index, result] : llvm::enumerate(results))
      result = values->getElement(index);
  return results;
}

/// Whether `op` is even and has no bound, as a square or Huber's function.
static bool measuresError(Operation *op) {
  auto [below, zero, above, far] =
      applyToPoints(op, {-0x1p10, 0, 0x1p10, 0x1p12});
  return below == above && zero >= 0 && above > zero && far > 2 * above;
}

/// Whether the result of `op` grows in proportion to its operands.
static bool keepsProportion(Operation *op) {
  if (passesValuesOn(op))
    return true;
  auto binary = dyn_cast<BinaryOp>(op);
  if (binary && binary.isAddSubOrMul())
    return binary.getKind() != BinaryKind::mul ||
           getVaryingOperands(op).size() == 1;
  auto [low, middle, high] = applyToPoints(op, {0, 0x1p10, 0x1p11});
  return std::abs(high - 2 * middle + low) < 0x1p-10 * std::abs(high - low);
}

std::optional<Losses::Part> Losses::classify(Operation *op) const {
  SmallVector<Value> operands = getVaryingOperands(op);
  if (operands.empty() || op->getNumResults() != 1 ||
      !isFloatTensor(op->getResult(0).getType()))
    return std::nullopt;
  auto first = parts.find(operands.front());
  if (!llvm::all_of(operands, [&](Value operand) {
        return parts.contains(operand) &&
               parts.at(operand).stage == first->second.stage;
      }))
    return isDifferenceOfPeers(op) ? std::optional(Part{Stage::Difference})
                                   : std::nullopt;

  Part part = first->second;
  auto reduce = dyn_cast<ReduceOp>(op);
  if (part.stage == Stage::Difference) {
    if (auto root = dyn_cast<MagnitudeOp>(op); root && !root.getAxes().empty())
      return Part{Stage::Sum};
    if (measuresError(op))
      return Part{Stage::Term, op};
  } else if (isa<AdaptivePoolOp>(op) ||
             (reduce && (reduce.getKind() == ReduceKind::sum ||
                         reduce.getKind() == ReduceKind::mean))) {
    return Part{Stage::Sum};
  }
  return keepsProportion(op) ? std::optional(part) : std::nullopt;
}

Losses::Losses(func::FuncOp function) {
  for (Operation &op : function.getOps())
    if (std::optional<Part> part = classify(&op))
      parts.try_emplace(op.getResult(0), *part);

  SetVector<Value> returned;
  Signature signature(function);
  for (OpOperand &result : signature.getOutputs())
    if (parts.contains(result.get()) &&
        parts.at(result.get()).stage == Stage::Sum)
      returned.insert(result.get());
  DenseMap<Value, Part> kept;
  for (size_t next = 0; next < returned.size(); ++next) {
    Value value = returned[next];
    Part part = parts.at(value);
    kept.try_emplace(value, part);
    // An earlier difference belongs to the model, and not to its loss.
    if (part.stage == Stage::Difference &&
        isDifferenceOfPeers(value.getDefiningOp()))
      continue;
    for (Value operand : value.getDefiningOp()->getOperands())
      if (parts.contains(operand))
        returned.insert(operand);
  }
  parts = std::move(kept);
}

void Losses::mark(func::FuncOp function, const RangeChooser &chooser) const {
  for (Value value : parts.keys())
    if (auto observer = value.getDefiningOp<ObserveOp>())
      markNeedsInt16(observer,
                     "8 bits leave a loss no room above that of the samples");
  Signature signature(function);
  for (OpOperand &output : signature.getOutputs()) {
    auto exit = output.get().getDefiningOp<ObserveOp>();
    if (!exit || getHeadroom(exit, chooser) == 0)
      continue;
    if (const Statistics *seen = chooser.find(exit))
      function.setResultAttr(output.getOperandNumber(), kSeenRangeMark,
                             DenseF64ArrayAttr::get(function.getContext(),
                                                    {seen->getRange().low,
                                                     seen->getRange().high}));
  }
}

/// Zeros do not count. Unlike a mean, it is not moved by a few anomalies.
static double findMedianMagnitude(const Histogram &histogram) {
  std::vector<Histogram::Bin> bins = histogram.getBins();
  llvm::erase_if(bins, [](Histogram::Bin bin) { return bin.value == 0; });
  std::ranges::sort(bins, {},
                    [](Histogram::Bin bin) { return std::abs(bin.value); });
  double rest = 0;
  for (Histogram::Bin bin : bins)
    rest += bin.count / 2.0;
  for (Histogram::Bin bin : bins) {
    rest -= bin.count;
    if (rest <= 0)
      return std::abs(bin.value);
  }
  return 0;
}

double Losses::getHeadroom(ObserveOp exit, const RangeChooser &chooser) const {
  // In medians. The median sum keeps 256 codes, and the median difference 4 of
  // the entries of a table.
  static constexpr double kSumReach = 128, kDifferenceReach = 64;
  auto part = parts.find(exit);
  if (part == parts.end() || exit.getBits() <= 8)
    return 0;
  auto [stage, function] = part->second;
  ObserveOp source =
      function ? function->getOperand(0).getDefiningOp<ObserveOp>() : exit;
  const Statistics *seen = source ? chooser.find(source) : nullptr;
  double largest = seen ? seen->getRange().getMagnitude() : 0;
  if (largest == 0 || !seen->histogram)
    return 0;
  double median = findMedianMagnitude(*seen->histogram);
  if (stage == Stage::Sum)
    return std::max(kSumReach * median / largest, 2.0);
  double reach = std::max(kDifferenceReach * median, largest);
  if (stage == Stage::Difference)
    return reach / largest;
  auto [now, then] = applyToPoints(function, {float(largest), float(reach)});
  return now > 0 && std::isfinite(then) ? then / now : 0;
}

} // namespace mlir::armedge
