#include "armedge/Analysis/Masks.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

// The graph shows that a model writes a constant, but not what it means by it.
// These are the shallowest that models use for infinity: in place of a value,
// and added to it. A shallower term is more likely the mean of a quantity.
static constexpr double kShallowestFill = 1e3, kShallowestTerm = 1e4;

/// What is left of a mask once an ordinary value is added to it.
static constexpr double kSlack = 1 - 1 / MaskBounds::kLeastGap;

bool isFill(double stored) { return std::abs(stored) >= kShallowestFill; }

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

static bool isRealOrNumber(Value value) {
  return holdsReals(value.getType()) || isLiteral(value);
}

/// Whether the result of `op` holds nothing but values of its operands.
static bool passesValuesOn(Operation *op) {
  auto roles = dyn_cast<QuantRoleInterface>(op);
  return isa<ObserveOp, CastOp, ToCopyOp, CopyOp>(op) ||
         (roles && roles.getQuantRole() == QuantRole::Shared);
}

/// The numbers from which `value` is made by moves alone. Empty if it is
/// computed.
static std::vector<double> findStoredNumbers(Value value) {
  auto isTensor = [](Type type) { return isa<TensorType>(type); };
  Operation *op = value ? value.getDefiningOp() : nullptr;
  while (op && passesValuesOn(op) &&
         llvm::count_if(op->getOperandTypes(), isTensor) == 1)
    op = op->getOperand(0).getDefiningOp();
  if (auto full = dyn_cast_or_null<FullOp>(op))
    return {full.getValue()};
  if (!op || !isStoredOp(op))
    return {};
  return getStoredValues(op->getResult(0))
      .cast(DType::F64)
      .values<double>()
      .vec();
}

/// Admits the finite `numbers` that are at least as deep as `shallowest`.
static MaskBounds findDeep(ArrayRef<double> numbers, double shallowest) {
  MaskBounds bounds;
  for (double x : numbers)
    if (std::abs(x) >= shallowest && std::abs(x) < kInfiniteMagnitude)
      bounds = bounds.unite(x < 0 ? MaskBounds{.low = x * kSlack}
                                  : MaskBounds{.high = x * kSlack});
  return bounds;
}

MaskAnalysis::Facts MaskAnalysis::Facts::unite(Facts other) const {
  return {masks.unite(other.masks), terms.unite(other.terms)};
}

MaskAnalysis::Facts MaskAnalysis::Facts::negate() const {
  return {{-masks.high, -masks.low}, {-terms.high, -terms.low}};
}

MaskAnalysis::MaskAnalysis(func::FuncOp function) {
  // The caller may pass a term of any depth.
  for (Value argument : function.getArguments())
    facts[argument].terms = findDeep({-kShallowestTerm, kShallowestTerm}, 0);
  for (Block &block : function)
    visit(block);
}

void MaskAnalysis::visit(Block &block) {
  for (Operation &op : block) {
    if (op.getNumResults() != 1 || !holdsReals(op.getResult(0).getType()))
      continue;
    Facts found = visit(&op);
    facts[op.getResult(0)] = found;
  }
}

MaskAnalysis::Facts MaskAnalysis::visitSum(BinaryOp sum) const {
  Facts result;
  for (OpOperand &operand : sum->getOpOperands()) {
    Facts term = facts.lookup(operand.get());
    // A stored mask leaves the other elements as they are.
    std::vector<double> numbers = findStoredNumbers(operand.get());
    if (std::erase(numbers, 0) > 0 && llvm::all_of(numbers, isFill))
      term.terms = findDeep(numbers, kShallowestTerm);
    if (sum.getKind() == BinaryKind::sub && operand.getOperandNumber() == 1)
      term = term.negate();
    // Masks are added to logarithms, so a positive term is a quantity.
    result = result.unite(term).unite({{.low = term.terms.low}});
  }
  return result;
}

MaskAnalysis::Facts MaskAnalysis::visitProduct(BinaryOp product) const {
  bool divides = product.getKind() == BinaryKind::div;
  Facts result;
  for (unsigned side : llvm::seq(divides ? 1U : 2U)) {
    std::vector<double> factors =
        findStoredNumbers(product->getOperand(1 - side));
    if (divides)
      for (double &factor : factors)
        factor = 1 / factor;
    // As in `(1 - keep) * -1e4`, or `(keep - 1) * 1e4`.
    Facts term{.terms = findDeep(factors, kShallowestTerm)};
    result = result.unite(term).unite(term.negate());

    // A factor that is computed is taken to be positive, and of any size. A
    // mask that is scaled down far enough becomes a quantity.
    MaskBounds masks = facts.lookup(product->getOperand(side)).masks;
    for (double bound : {masks.low, masks.high}) {
      std::vector<double> scaled;
      for (double factor : factors)
        scaled.push_back(bound / kSlack * factor);
      if (factors.empty() && std::isfinite(bound))
        scaled.push_back(std::copysign(kShallowestFill, bound));
      result = result.unite({findDeep(scaled, kShallowestFill)});
    }
  }
  return result;
}

MaskAnalysis::Facts MaskAnalysis::visit(Operation *op) {
  if (auto table = dyn_cast<PointwiseOp>(op)) {
    Block &body = table.getBody().front();
    Facts input = facts.lookup(table.getInput());
    facts[body.getArgument(0)] = input;
    visit(body);
    return facts.lookup(body.back().getOperand(0));
  }
  if (auto weighted = dyn_cast<WeightedOpInterface>(op))
    return {
        {findDeep(findStoredNumbers(weighted.getBias()), kShallowestTerm).low}};
  if (auto softmax = dyn_cast<SoftmaxOp>(op); softmax && softmax.getLog())
    return {{lookup(softmax.getInput()).low}};
  if (auto unary = dyn_cast<UnaryOp>(op);
      unary && unary.getKind() == UnaryKind::neg)
    return facts.lookup(op->getOperand(0)).negate();
  if (auto binary = dyn_cast<BinaryOp>(op)) {
    BinaryKind kind = binary.getKind();
    if (kind == BinaryKind::add || kind == BinaryKind::sub)
      return visitSum(binary);
    if (kind == BinaryKind::mul || kind == BinaryKind::div)
      return visitProduct(binary);
  }

  Facts result;
  if (!passesValuesOn(op))
    return result;
  if (auto pad = dyn_cast<PadOp>(op))
    result.masks = findDeep(pad.getValue(), kShallowestFill);
  bool joins = llvm::count_if(op->getOperands(), isRealOrNumber) > 1;
  for (Value operand : op->getOperands()) {
    result = result.unite(facts.lookup(operand));
    if (!joins || !isRealOrNumber(operand))
      continue;
    // A stored tensor with ordinary values too, such as a token, is data.
    std::vector<double> numbers = findStoredNumbers(operand);
    std::erase(numbers, 0);
    if (llvm::all_of(numbers, isFill))
      result = result.unite({findDeep(numbers, kShallowestFill)});
  }
  return result;
}

std::vector<MaskBounds> findOutputMasks(func::FuncOp function) {
  MaskAnalysis masks(function);
  std::vector<MaskBounds> bounds;
  for (OpOperand &output : Signature(function).getOutputs())
    bounds.push_back(masks.lookup(output.get()));
  return bounds;
}

} // namespace mlir::armedge
