#include "armedge/Analysis/Masks.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::armedge {

// The graph shows that a model writes a constant, but not what it means by it.
// These are the shallowest that models use for infinity: in place of a value,
// and added to it. A shallower term is more likely the mean of a quantity.
static constexpr double kShallowestFill = 1e3, kShallowestTerm = 1e4;

/// What is left of a mask once an ordinary value is added to it.
static constexpr double kSlack = 1 - 1 / MaskBounds::kLeastGap;

/// A term of this depth leaves nothing of an ordinary float that it is added
/// to.
static constexpr double kSwampingTerm = 0x1p24;

bool isFill(double stored) { return std::abs(stored) >= kShallowestFill; }

bool fitsBeside(double value, double rms, int64_t bits) {
  double step = std::abs(value) / double(llvm::maxIntN(bits));
  return 10 * step / std::sqrt(12) <= rms;
}

bool isAddedMask(ArrayRef<double> values) {
  return llvm::is_contained(values, 0) && llvm::all_of(values, [](double x) {
           return x == 0 || std::abs(x) >= kShallowestTerm * kSlack;
         });
}

Range MaskBounds::findUnmasked(std::vector<double> values, double gap) const {
  auto isInfinite = [](double x) { return std::abs(x) >= kInfiniteMagnitude; };
  std::ranges::sort(values, {}, [](double x) { return std::abs(x); });
  auto deep = std::find_if(values.rbegin(), values.rend(), [&](double x) {
                return !admits(x) && !isInfinite(x);
              }).base();
  Range unmasked;
  for (auto value = values.begin(); value != values.end(); ++value) {
    // Beside nothing but zeros, a finite value costs no other its codes.
    double others = unmasked.getMagnitude();
    if (value >= deep && std::abs(*value) >= gap * others &&
        (others > 0 || isInfinite(*value)))
      break;
    unmasked = unmasked.unite({*value, *value});
  }
  return unmasked;
}

/// Admits the `numbers` that are at least as deep as `shallowest`.
static MaskBounds findDeep(ArrayRef<double> numbers, double shallowest) {
  MaskBounds bounds;
  for (double x : numbers) {
    double bound = std::min<double>(std::abs(x), kInfiniteMagnitude) * kSlack;
    if (std::abs(x) >= shallowest)
      bounds = bounds.unite(x < 0 ? MaskBounds{.low = -bound}
                                  : MaskBounds{.high = bound});
  }
  return bounds;
}

/// A mask may be deeper than its bound says, so the bound stays at a fill's.
static MaskBounds scale(const MaskBounds &masks, double factor) {
  MaskBounds scaled;
  for (double bound : {masks.low, masks.high}) {
    double mask = bound / kSlack * factor;
    if (std::isfinite(bound) && factor != 0)
      scaled = scaled.unite(findDeep(
          std::copysign(std::max(std::abs(mask), kShallowestFill), mask), 0));
  }
  return scaled;
}

bool passesValuesOn(Operation *op) {
  auto roles = dyn_cast<QuantRoleInterface>(op);
  return isa<ObserveOp, CastOp, ToCopyOp, CopyOp>(op) ||
         (roles && roles.getQuantRole() == QuantRole::Shared);
}

MaskAnalysis::MaskAnalysis(func::FuncOp function,
                           function_ref<bool(Value)> isMaskTerm)
    : isMaskTerm(isMaskTerm), fills(function) {
  terms.insert_range(function.getArguments());
  for (Block &block : function)
    visit(block);
}

MaskBounds MaskAnalysis::lookup(Value value) const {
  MaskBounds bounds = masks.lookup(value);
  bounds.sentinels = fills.getSentinels(value);
  return bounds;
}

HostTensor MaskAnalysis::findConstant(Value value) {
  HostTensor stored = getStoredTensor(value);
  return stored ? stored : constants.lookup(value);
}

std::vector<double> MaskAnalysis::findNumbers(Value value) {
  // Moves change no number, so their shapes may be large or dynamic.
  auto isTensor = [](Type type) { return isa<TensorType>(type); };
  Operation *op = value ? value.getDefiningOp() : nullptr;
  while (op && !findConstant(op->getResult(0)) && passesValuesOn(op) &&
         llvm::count_if(op->getOperandTypes(), isTensor) == 1)
    op = op->getOperand(0).getDefiningOp();
  if (auto full = dyn_cast_or_null<FullOp>(op))
    return {full.getValue()};
  HostTensor tensor = op ? findConstant(op->getResult(0)) : HostTensor();
  return tensor ? tensor.cast(DType::F64).values<double>().vec()
                : std::vector<double>();
}

void MaskAnalysis::visit(Block &block) {
  static constexpr int64_t kMaxConstantElements = 1 << 16;
  for (Operation &op : block) {
    // Control flow hands its operands to its regions, and their results on.
    for (Region &region : op.getRegions()) {
      for (auto [argument, operand] :
           llvm::zip(region.getArguments(),
                     op.getOperands().take_back(region.getNumArguments()))) {
        masks[argument] = MaskBounds(lookup(operand));
        terms.insert(argument);
        if (!isa<WhileOp>(op))
          constants[argument] = HostTensor(findConstant(operand));
      }
      visit(region.front());
      for (auto [result, yielded] :
           llvm::zip(op.getResults(), region.front().back().getOperands())) {
        masks[result] = lookup(result).unite(lookup(yielded));
        terms.insert(result);
      }
    }
    if (op.getNumRegions() > 0 || op.getNumResults() != 1 || isStoredOp(&op))
      continue;

    // Before constants are folded, a fill may be `-1e9 * ones_like(x)`.
    Value result = op.getResult(0);
    auto operands = llvm::map_to_vector(
        op.getOperands(), [&](Value operand) { return findConstant(operand); });
    if (isa<EvaluationInterface>(op) && hasStaticShape(result) &&
        countElements(getShape(result)) <= kMaxConstantElements &&
        llvm::all_of(operands, [](auto &tensor) { return bool(tensor); }))
      constants[result] = llvm::expectedToStdOptional(evaluateOp(&op, operands))
                              .value_or(HostTensor());

    masks[result] = MaskBounds(visit(&op));
    auto canBeDeep = [&](Value operand) {
      return terms.contains(operand) ||
             (isa<BinaryOp>(op) && llvm::any_of(findNumbers(operand), isFill));
    };
    if ((passesValuesOn(&op) || isa<UnaryOp, BinaryOp>(op)) &&
        llvm::any_of(op.getOperands(), canBeDeep))
      terms.insert(result);
  }
}

MaskBounds MaskAnalysis::visitSum(BinaryOp sum) {
  MaskBounds result;
  for (auto [index, operand] : llvm::enumerate(sum->getOperands())) {
    std::vector<double> numbers = findNumbers(operand);
    if (numbers.empty() && terms.contains(operand) &&
        (!isMaskTerm || isMaskTerm(operand)))
      numbers = {-kShallowestTerm, 0, kShallowestTerm};
    MaskBounds term = findDeep(numbers, isAddedMask(numbers) ? kShallowestTerm
                                                             : kSwampingTerm);
    double sign = sum.getKind() == BinaryKind::sub && index == 1 ? -1 : 1;
    // Masks are added to logarithms, so a positive term is a quantity.
    result = result.unite(scale(lookup(operand), sign))
                 .unite({.low = scale(term, sign).low});
  }
  return result;
}

MaskBounds MaskAnalysis::visitProduct(BinaryOp product) {
  bool divides = product.getKind() == BinaryKind::div;
  MaskBounds result;
  for (unsigned side : llvm::seq(divides ? 1U : 2U)) {
    MaskBounds own = lookup(product->getOperand(side));
    if (own.isEmpty())
      continue;
    std::vector<double> factors = findNumbers(product->getOperand(1 - side));
    for (double factor : factors)
      result = result.unite(scale(own, divides ? 1 / factor : factor));
    // A factor that is computed is taken to be positive, and of any size.
    if (factors.empty())
      result = result.unite(scale(own, 1 / kInfiniteMagnitude));
  }
  return result;
}

MaskBounds MaskAnalysis::visitSelection(Operation *op) {
  auto values = llvm::filter_to_vector(op->getOperands(), [](Value operand) {
    return holdsReals(operand.getType()) || isLiteral(operand);
  });
  MaskBounds result;
  for (Value operand : values) {
    result = result.unite(lookup(operand));
    // A stored tensor with ordinary values too, such as a token, is data.
    std::vector<double> numbers;
    if (values.size() > 1)
      numbers = findNumbers(operand);
    std::erase(numbers, 0);
    if (!llvm::all_of(numbers, isFill))
      continue;
    // An appended constant is as likely a feature as an added one is a mean.
    result = result.unite(
        isa<ConcatOp>(op) ? MaskBounds{findDeep(numbers, kShallowestTerm).low}
                          : findDeep(numbers, kShallowestFill));
  }
  if (auto pad = dyn_cast<PadOp>(op))
    result = result.unite(findDeep(pad.getValue(), kShallowestFill));
  if (auto clamp = dyn_cast<ClampOp>(op)) {
    MaskBounds ends = findDeep({clamp.getLowerBound(), clamp.getUpperBound()},
                               kShallowestFill);
    if (std::isfinite(result.low))
      result.low = std::max(result.low, ends.low);
    if (std::isfinite(result.high))
      result.high = std::min(result.high, ends.high);
  }
  return result;
}

MaskBounds MaskAnalysis::visit(Operation *op) {
  if (!holdsReals(op->getResult(0).getType()))
    return {};
  if (auto weighted = dyn_cast<WeightedOpInterface>(op))
    return {findDeep(findNumbers(weighted.getBias()), kShallowestTerm).low};
  if (auto softmax = dyn_cast<SoftmaxOp>(op); softmax && softmax.getLog())
    return {lookup(softmax.getInput()).low};
  if (auto unary = dyn_cast<UnaryOp>(op);
      unary && unary.getKind() == UnaryKind::neg)
    return scale(lookup(op->getOperand(0)), -1);
  if (auto binary = dyn_cast<BinaryOp>(op)) {
    BinaryKind kind = binary.getKind();
    if (kind == BinaryKind::add || kind == BinaryKind::sub)
      return visitSum(binary);
    if (kind == BinaryKind::mul || kind == BinaryKind::div)
      return visitProduct(binary);
  }
  return passesValuesOn(op) ? visitSelection(op) : MaskBounds();
}

std::vector<MaskBounds> findOutputMasks(func::FuncOp function) {
  MaskAnalysis masks(function);
  std::vector<MaskBounds> bounds;
  for (OpOperand &output : Signature(function).getOutputs())
    bounds.push_back(masks.lookup(output.get()));
  return bounds;
}

} // namespace mlir::armedge
