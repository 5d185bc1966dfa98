#include "Utils/InputTraces.h"
#include "armedge/Dialect/ChannelAffine.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Scheme.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include <numeric>

namespace mlir::armedge {

/// A float32 holds each position up to this.
static constexpr int64_t kMostTracedElements = 1 << 24;

static bool isTraceable(Operation *op) {
  return op->getNumResults() == 1 &&
         isFloatTensor(op->getResult(0).getType()) &&
         hasStaticShape(op->getResult(0)) &&
         countElements(getShape(op->getResult(0))) <= kMostTracedElements &&
         !op->hasAttr(kKeepFloatMark) && !getScheme(op).isFloat();
}

/// The operands whose elements `op` only moves.
static ValueRange getMovedOperands(Operation *op) {
  if (isa<ConcatOp>(op))
    return op->getOperands();
  if (isa<ReshapeOp, PermuteOp, SliceOp, FlipOp, TakeOp, GatherOp>(op) &&
      llvm::all_of(op->getOperands().drop_front(), isStored))
    return op->getOperands().take_front();
  return {};
}

Value InputTraces::getScaledOperand(Operation *op) {
  if (auto norm = dyn_cast<BatchNormOp>(op))
    return getChannelAffine(norm) ? norm.getInput() : Value();
  if (auto unary = dyn_cast<UnaryOp>(op))
    return unary.getKind() == UnaryKind::neg ? unary.getInput() : Value();
  // A division by a constant has become a product by now.
  auto binary = dyn_cast<BinaryOp>(op);
  if (!binary || !binary.isAddSubOrMul() ||
      isStored(binary.getLhs()) == isStored(binary.getRhs()))
    return {};
  Value variable = binary.getOperand(isStored(binary.getLhs()) ? 1 : 0);
  return variable.getType() == binary.getType() ? variable : Value();
}

bool InputTraces::reachArithmetic(ArrayRef<BlockArgument> inputs) {
  SetVector<Value> reached(inputs.begin(), inputs.end());
  for (size_t next = 0; next < reached.size(); ++next)
    for (Operation *user : reached[next].getUsers()) {
      if (getScaledOperand(user))
        return true;
      if (!getMovedOperands(user).empty())
        reached.insert(user->getResult(0));
    }
  return false;
}

Range InputTraces::getRange(ArrayRef<InputTrace::Term> terms) const {
  Range range;
  for (const InputTrace::Term &term : terms) {
    Range x = seen[term.input].elements[term.position];
    for (double end : {x.low, x.high}) {
      double value = term.factor * end + term.offset;
      range = range.unite({value, value});
    }
  }
  return range;
}

std::optional<InputTrace> InputTraces::followMovement(Operation *op) const {
  // The op moves the positions of its operands' terms as it would the values.
  std::vector<InputTrace::Term> sources;
  SmallVector<HostTensor> operands;
  InputTrace result;
  for (Value operand : getMovedOperands(op)) {
    const auto *found = traces.find(operand);
    if (found == traces.end())
      return std::nullopt;
    MutableArrayRef<float> positions =
        operands
            .emplace_back(HostTensor::allocate(DType::F32, getShape(operand)))
            .mutableValues<float>();
    std::iota(positions.begin(), positions.end(), sources.size());
    llvm::append_range(sources, found->second.terms);
    if (found->second.arithmetic)
      result.arithmetic = found->second.arithmetic;
  }
  if (operands.empty())
    return std::nullopt;
  for (Value operand : op->getOperands().drop_front(operands.size()))
    operands.push_back(getStoredTensor(operand));
  std::optional<HostTensor> moved =
      llvm::expectedToStdOptional(evaluateOp(op, operands));
  if (!moved)
    return std::nullopt;
  for (float position : moved->values<float>())
    result.terms.push_back(sources[size_t(position)]);
  // Joined tensors share one scale.
  if (isa<ConcatOp>(op) && !result.arithmetic) {
    double span = getRange(result.terms).getSpan();
    for (InputTrace::Term &term : result.terms)
      if (span > term.span && (term.span > 0 || span > UINT8_MAX))
        term.span = span;
  }
  return result;
}

/// Applies `op`, which has a scaled operand, to the terms of that.
static void applyToTerms(Operation *op,
                         MutableArrayRef<InputTrace::Term> terms) {
  auto apply = [&](size_t index, double factor, double offset) {
    terms[index].factor *= factor;
    terms[index].offset = terms[index].offset * factor + offset;
  };
  ArrayRef<int64_t> shape = getShape(op->getResult(0));
  if (auto norm = dyn_cast<BatchNormOp>(op)) {
    ChannelAffine affine = *getChannelAffine(norm);
    int64_t length = countElements(shape.drop_front(2));
    for (size_t index : llvm::seq(terms.size()))
      apply(index, affine.factors[index / length % shape[1]],
            affine.offsets[index / length % shape[1]]);
    return;
  }
  auto binary = dyn_cast<BinaryOp>(op);
  if (!binary) {
    for (size_t index : llvm::seq(terms.size()))
      apply(index, -1, 0);
    return;
  }
  bool isLhsStored = isStored(binary.getLhs());
  HostTensor constants = getStoredValues(op->getOperand(isLhsStored ? 0 : 1))
                             .cast(DType::F64)
                             .broadcastTo(shape);
  for (auto [index, constant] : llvm::enumerate(constants.values<double>())) {
    if (binary.getKind() == BinaryKind::mul)
      apply(index, constant, 0);
    else if (binary.getKind() == BinaryKind::add)
      apply(index, 1, constant);
    else
      apply(index, isLhsStored ? -1 : 1, isLhsStored ? constant : -constant);
  }
}

std::optional<InputTrace> InputTraces::follow(Operation *op) const {
  if (!isTraceable(op))
    return std::nullopt;
  const auto *found = traces.find(getScaledOperand(op));
  if (found == traces.end())
    return followMovement(op);
  InputTrace result{found->second.terms, op};
  applyToTerms(op, result.terms);
  bool isFinite = llvm::all_of(result.terms, [](const InputTrace::Term &term) {
    return std::isfinite(float(term.factor)) &&
           std::isfinite(float(term.offset));
  });
  return isFinite ? std::optional(std::move(result)) : std::nullopt;
}

InputTraces::InputTraces(ArrayRef<BlockArgument> inputs,
                         ArrayRef<SeenInput> seen)
    : seen(seen) {
  for (BlockArgument input : inputs) {
    const SeenInput &own = seen[input.getArgNumber()];
    std::vector<InputTrace::Term> &terms = traces[input].terms;
    for (uint32_t position : llvm::seq<uint32_t>(own.elements.size()))
      terms.push_back({input.getArgNumber(), position});
    // Calibration keeps pixels and counts exact.
    double span = getRange(terms).getSpan();
    for (InputTrace::Term &term : terms)
      term.span = own.isWhole && span <= UINT8_MAX ? 0 : span;
  }
  for (Operation &op : *inputs.front().getOwner()) {
    if (llvm::none_of(op.getOperands(),
                      [&](Value operand) { return traces.contains(operand); }))
      continue;
    if (std::optional<InputTrace> trace = follow(&op)) {
      traces[op.getResult(0)] = std::move(*trace);
      continue;
    }
    for (OpOperand &operand : op.getOpOperands())
      if (auto *found = traces.find(operand.get()); found != traces.end())
        found->second.ends.push_back(&operand);
  }
}

} // namespace mlir::armedge
