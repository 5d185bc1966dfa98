#include "Utils/SpectrumTracer.h"
#include "Decompositions/Decompositions.h"
#include "Utils/FilterBank.h"
#include "Utils/Matchers.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Kernels/Movement.h"
#include <cmath>

namespace mlir::armedge {

using TraceLevel = SpectrumTrace::Level;

/// Floats count exactly up to here.
static constexpr int64_t kMaxTracedElements = 1 << 24;

bool variesAlong(const HostTensor &numbers, int64_t axis) {
  HostTensor first = sliceAxis(numbers, axis, 0, 1);
  HostTensor repeated = first.broadcastTo(numbers.getShape());
  return repeated.values<float>() != numbers.values<float>();
}

float SpectrumTracer::number(const Term &term) {
  auto [entry, isNew] = termNumbers.try_emplace(term, float(terms.size()));
  if (isNew)
    terms.push_back(term);
  return entry->second;
}

bool SpectrumTracer::allTerms(const SpectrumTrace &input,
                              function_ref<bool(const Term &)> holds) const {
  return llvm::all_of(input.terms.values<float>(),
                      [&](float term) { return holds(getTerm(term)); });
}

SpectrumTrace
SpectrumTracer::mapWeights(SpectrumTrace input, const HostTensor &arguments,
                           function_ref<double(double, double)> function) {
  std::map<std::pair<float, double>, float> mapped;
  input.terms = input.terms.clone();
  HostTensor each =
      arguments.cast(DType::F64).broadcastTo(input.terms.getShape());
  for (auto [element, argument] : llvm::zip_equal(
           input.terms.mutableValues<float>(), each.values<double>())) {
    auto [entry, isNew] = mapped.try_emplace({element, argument});
    if (isNew) {
      Term term = getTerm(element);
      for (double &weight : llvm::make_second_range(term))
        weight = function(weight, argument);
      entry->second = number(term);
    }
    element = entry->second;
  }
  return input;
}

SmallVector<float> SpectrumTracer::getBasis(int64_t bin, int64_t part) const {
  auto [channel, factor] = *getTerm(bins[bin][part]).begin();
  return llvm::to_vector(llvm::map_range(
      channels[channel], [&](float weight) { return float(weight * factor); }));
}

/// A convolution must run along a single channel and a single axis.
static std::optional<Framing> findFraming(WeightedOpInterface layer) {
  ArrayRef<int64_t> input = getShape(layer.getInput());
  ArrayRef<int64_t> weight = getShape(layer.getWeight());
  int64_t length = countElements(weight.drop_front());
  auto conv = dyn_cast<ConvOp>(layer.getOperation());
  if (!conv)
    return Framing{layer.getInput(), countElements(input) / length, length,
                   length};
  int64_t axis = llvm::max_element(weight.drop_front(2)) - weight.begin() - 2;
  ArrayRef<int64_t> before = conv.getPadBefore(), after = conv.getPadAfter();
  if (conv.getTransposed() || weight[axis + 2] != length ||
      countElements(input.drop_front()) != input[axis + 2] ||
      llvm::sum_of(before) != before[axis] ||
      llvm::sum_of(after) != after[axis] || conv.getDilation()[axis] != 1)
    return std::nullopt;
  return Framing{conv.getInput(),        input[0],     length,
                 conv.getStride()[axis], before[axis], after[axis]};
}

SpectrumTracer::Result SpectrumTracer::traceLayer(WeightedOpInterface layer) {
  HostTensor weights = getStoredTensor(layer.getWeight());
  HostTensor bias = layer.getBias() ? getStoredTensor(layer.getBias())
                                    : HostTensor::scalar(0.0F);
  std::optional<Framing> own = findFraming(layer);
  if (!weights || !bias || !own || (framing.signal && framing != own) ||
      !llvm::all_of(bias.values<float>(), [](float x) { return x == 0; }))
    return std::nullopt;
  framing = *own;

  ArrayRef<int64_t> shape = getShape(layer.getResult());
  AxisView view(shape, layer.getChannelAxis());
  SpectrumTrace result{HostTensor::allocate(DType::F32, shape),
                       HostTensor::allocate(DType::F32, shape)};
  SmallVector<float> numbers;
  for (int64_t channel : llvm::seq(view.size)) {
    numbers.push_back(number({{int64_t(channels.size()), 1}}));
    channels.push_back(
        weights.values<float>().slice(channel * own->length, own->length));
  }
  for (auto [index, frame, term] :
       llvm::enumerate(result.frames.mutableValues<float>(),
                       result.terms.mutableValues<float>())) {
    size_t row = index / view.inner, outer = row / view.size;
    frame = float(outer * view.inner + index % view.inner);
    term = numbers[row % view.size];
  }
  return result;
}

SpectrumTracer::Result SpectrumTracer::scale(const SpectrumTrace &input,
                                             const HostTensor &factors) {
  for (int64_t index : llvm::seq(factors.getNumElements()))
    if (double factor = factors.getElement(index);
        !std::isfinite(factor) ||
        (factor < 0 && input.level != TraceLevel::Part))
      return std::nullopt;
  return mapWeights(input, factors, [&](double weight, double factor) {
    return weight *
           (input.level == TraceLevel::Square ? std::sqrt(factor) : factor);
  });
}

static bool isOneBin(const SpectrumTracer::Term &term) {
  return term.size() == 1 && !term.contains(SpectrumTracer::kConstant);
}

double SpectrumTracer::getSharedWeight(const SpectrumTrace &input) const {
  const Term &first = getTerm(input.terms.values<float>().front());
  auto isLikeFirst = [&](const Term &term) {
    return isOneBin(term) && term.begin()->second == first.begin()->second;
  };
  return input.summands == 1 && allTerms(input, isLikeFirst)
             ? first.begin()->second
             : 0;
}

SpectrumTracer::Result SpectrumTracer::shift(SpectrumTrace input,
                                             double offset) {
  if (input.level != TraceLevel::Band || offset < 0)
    return std::nullopt;
  // As part of the power of each bin, it can still be raised.
  if (double weight = getSharedWeight(input);
      weight > 0 && input.exponent == 2 && input.eps >= 0) {
    input.eps += offset / weight;
    return input;
  }
  std::map<float, float> shifted;
  input.terms = input.terms.clone();
  for (float &element : input.terms.mutableValues<float>()) {
    auto [entry, isNew] = shifted.try_emplace(element);
    if (isNew) {
      Term term = getTerm(element);
      term[kConstant] += offset / double(input.summands);
      entry->second = number(term);
    }
    element = entry->second;
  }
  return input;
}

SpectrumTracer::Result SpectrumTracer::limit(SpectrumTrace input, double low,
                                             double high) {
  if (input.level != TraceLevel::Band || high != INFINITY)
    return std::nullopt;
  if (low <= 0)
    return input;
  double floor = std::pow(low / getSharedWeight(input), 2 / input.exponent);
  if (floor <= std::abs(input.eps))
    return input;
  if (!std::isfinite(floor) || input.eps > 0)
    return std::nullopt;
  input.eps = -floor;
  return input;
}

SpectrumTracer::Result SpectrumTracer::raise(SpectrumTrace input,
                                             double exponent) {
  if (input.level == TraceLevel::Part && exponent == 2) {
    input.level = TraceLevel::Square;
    return input;
  }
  if (input.level != TraceLevel::Band || !(exponent > 0) ||
      input.summands > 1 || !allTerms(input, isOneBin))
    return std::nullopt;
  input.exponent *= exponent;
  return mapWeights(input, HostTensor::scalar(exponent),
                    [](double x, double y) { return std::pow(x, y); });
}

/// Multiplies the bands along `axis` by `matrix`, which is nowhere negative.
/// Two squares that are added as they are become a bin.
SpectrumTracer::Result SpectrumTracer::mix(const SpectrumTrace &input,
                                           const HostTensor &matrix,
                                           int64_t axis) {
  bool isPair = input.level == TraceLevel::Square &&
                matrix.values<float>() == ArrayRef<float>({1, 1}) &&
                matrix.getDim(0) == 1;
  if (!isPair && input.level != TraceLevel::Band)
    return std::nullopt;
  auto combine = [&](const std::vector<float> &column, int64_t row) {
    if (isPair) {
      auto [entry, isNew] =
          binNumbers.try_emplace({column[0], column[1]}, bins.size());
      if (isNew)
        bins.push_back(entry->first);
      return number({{entry->second, 1}});
    }
    Term sum;
    for (auto [term, factor] : llvm::zip_equal(
             column,
             matrix.values<float>().slice(row * column.size(), column.size())))
      if (factor != 0)
        for (auto [bin, weight] : getTerm(term))
          sum[bin] += factor * weight;
    return number(sum);
  };

  Shape shape(input.terms.getShape());
  AxisView view(shape, axis);
  int64_t rows = shape[axis] = matrix.getDim(0);
  SpectrumTrace result{HostTensor::allocate(DType::F32, shape),
                       HostTensor::allocate(DType::F32, shape),
                       TraceLevel::Band,
                       input.exponent,
                       input.eps,
                       input.summands};
  ArrayRef<float> frames = input.frames.values<float>();
  ArrayRef<float> numbers = input.terms.values<float>();
  std::map<std::vector<float>, std::vector<float>> mixed;
  std::vector<float> column(view.size);
  for (int64_t place : llvm::seq(view.outer * view.inner)) {
    int64_t outer = place / view.inner, inner = place % view.inner;
    int64_t first = outer * view.size * view.inner + inner;
    for (auto [index, term] : llvm::enumerate(column)) {
      if (frames[first + index * view.inner] != frames[first])
        return std::nullopt;
      term = numbers[first + index * view.inner];
    }
    std::vector<float> &sums = mixed[column];
    for (int64_t row : llvm::seq(rows)) {
      if (int64_t(sums.size()) == row)
        sums.push_back(combine(column, row));
      int64_t at = (outer * rows + row) * view.inner + inner;
      result.frames.mutableValues<float>()[at] = frames[first];
      result.terms.mutableValues<float>()[at] = sums[row];
    }
  }
  return result;
}

/// Adds up the same band of the frames along `axis`.
SpectrumTracer::Result SpectrumTracer::addFrames(SpectrumTrace input,
                                                 int64_t axis) {
  if (input.level != TraceLevel::Band || variesAlong(input.terms, axis))
    return std::nullopt;
  AxisView view(input.terms.getShape(), axis);
  if (input.summands * input.frames.getNumElements() > kMaxTracedElements)
    return std::nullopt;
  input.terms = sliceAxis(input.terms, axis, 0, 1);
  HostTensor sums = HostTensor::allocate(DType::F32, input.terms.getShape());
  for (auto [place, sum] : llvm::enumerate(sums.mutableValues<float>())) {
    size_t first =
        place / view.inner * view.size * view.inner + place % view.inner;
    std::vector<float> group;
    for (int64_t index : llvm::seq(view.size))
      llvm::append_range(
          group,
          getFrames(input,
                    input.frames.values<float>()[first + index * view.inner]));
    auto [entry, isNew] = groupNumbers.try_emplace(group, float(groups.size()));
    if (isNew)
      groups.push_back(group);
    sum = entry->second;
  }
  input.frames = sums;
  input.summands *= view.size;
  return input;
}

SpectrumTracer::Result SpectrumTracer::addUp(SpectrumTrace input,
                                             ArrayRef<int64_t> axes,
                                             bool averages) {
  // The last axis comes first, since it may hold the two parts of a bin.
  Result result = std::move(input);
  for (int64_t axis : llvm::reverse(axes)) {
    int64_t size = result->terms.getDim(axis);
    result =
        variesAlong(result->frames, axis)
            ? addFrames(*result, axis)
            : mix(*result, HostTensor::filled(DType::F32, {1, size}, 1), axis);
    if (result && averages)
      result = scale(*result, HostTensor::scalar(1 / double(size)));
    if (!result)
      break;
  }
  return result;
}

SpectrumTracer::Result
SpectrumTracer::applyMove(Operation *move, ArrayRef<SpectrumTrace> inputs) {
  SpectrumTrace result = inputs.front();
  for (HostTensor SpectrumTrace::*numbers :
       {&SpectrumTrace::frames, &SpectrumTrace::terms}) {
    SmallVector<HostTensor> operands;
    for (auto [index, operand] : llvm::enumerate(move->getOperands()))
      operands.push_back(index < inputs.size() ? inputs[index].*numbers
                                               : getStoredTensor(operand));
    if (!llvm::all_of(operands, [](auto &tensor) { return bool(tensor); }) ||
        countElements(getShape(move->getResult(0))) > kMaxTracedElements ||
        llvm::errorToBool(evaluateOp(move, operands).moveInto(result.*numbers)))
      return std::nullopt;
  }
  return result;
}

/// Returns the first of the `traces`, if they are all of one kind.
SpectrumTracer::Result
SpectrumTracer::traceAll(ValueRange values,
                         SmallVectorImpl<SpectrumTrace> &traces) {
  auto getKind = [](const SpectrumTrace &trace) {
    return std::tuple(trace.level, trace.exponent, trace.eps, trace.summands);
  };
  for (Value value : values) {
    Result next = trace(value);
    if (!next || getKind(traces.emplace_back(*next)) != getKind(traces.front()))
      return std::nullopt;
  }
  return traces.front();
}

/// The first of some joined tensors, if `op` slices it out again. Core ATen
/// takes a real part so, and the imaginary one may be nothing that is traced.
static Value matchFirstOfJoined(Operation *op) {
  auto slice = dyn_cast<SliceOp>(op);
  auto join = slice ? slice.getInput().getDefiningOp<ConcatOp>() : nullptr;
  return join && slice.getRange().first == 0 && slice.getStep() == 1 &&
                 join.getOperand(0).getType() == slice.getType()
             ? join.getOperand(0)
             : nullptr;
}

SpectrumTracer::Result SpectrumTracer::traceOp(Operation *op) {
  if (Value first = matchFirstOfJoined(op))
    return trace(first);
  Value value = op->getResult(0);
  SmallVector<SpectrumTrace, 2> inputs;
  if (matchMove(value) || isa<ConcatOp>(op)) {
    OperandRange data = op->getOperands();
    return traceAll(isa<ConcatOp>(op) ? data : data.take_front(), inputs)
               ? applyMove(op, inputs)
               : std::nullopt;
  }
  if (std::optional<AffineStep> step = AffineStep::of(value)) {
    Result result = trace(step->input);
    if (result && step->factor != 1)
      result = scale(*result, HostTensor::scalar(step->factor));
    return result && step->offset != 0 ? shift(*result, step->offset) : result;
  }
  if (std::optional<BoundStep> step = BoundStep::of(value))
    return traceAll(step->input, inputs)
               ? limit(inputs[0], step->low, step->high)
               : std::nullopt;
  if (match<BinaryOp>(value, BinaryKind::mul))
    for (unsigned side : {0, 1})
      if (Value other = op->getOperand(1 - side);
          isStored(op->getOperand(side)) && other.getType() == value.getType())
        return traceAll(other, inputs)
                   ? scale(inputs[0], getStoredValues(op->getOperand(side)))
                   : std::nullopt;
  if (Value base = matchSquare(value))
    return traceAll(base, inputs) ? raise(inputs[0], 2) : std::nullopt;
  if (Value radicand = matchRoot(value))
    return traceAll(radicand, inputs) ? raise(inputs[0], 0.5) : std::nullopt;
  if (auto power = match<BinaryOp>(value, BinaryKind::pow))
    return isFixedScalar(power.getRhs()) && traceAll(power.getLhs(), inputs)
               ? raise(inputs[0], *getStoredScalar(power.getRhs()))
               : std::nullopt;
  if (match<BinaryOp>(value, BinaryKind::add)) {
    if (!llvm::all_equal(op->getOperandTypes()) ||
        !traceAll(op->getOperands(), inputs))
      return std::nullopt;
    Shape row{1, countElements(getShape(value))};
    for (auto numbers : {&SpectrumTrace::frames, &SpectrumTrace::terms})
      inputs[0].*numbers = concatenate({(inputs[0].*numbers).reshaped(row),
                                        (inputs[1].*numbers).reshaped(row)},
                                       0);
    return addUp(inputs[0], 0, /*averages=*/false);
  }
  if (auto sum = dyn_cast<ReduceOp>(op)) {
    bool averages = sum.getKind() == ReduceKind::mean;
    return (averages || sum.getKind() == ReduceKind::sum) &&
                   traceAll(sum.getInput(), inputs)
               ? addUp(inputs[0], sum.getAxes(), averages)
               : std::nullopt;
  }
  if (std::optional<FilterBank> bank = FilterBank::ofAnyForm(value);
      bank && traceAll(bank->input, inputs))
    return mix(inputs[0], bank->matrix, bank->axis);
  auto layer = dyn_cast<WeightedOpInterface>(op);
  return layer ? traceLayer(layer) : std::nullopt;
}

SpectrumTracer::Result SpectrumTracer::trace(Value value) {
  // The bound keeps passes linear.
  static constexpr size_t kMaxValues = 128;
  if (auto [entry, isNew] = known.try_emplace(value); !isNew)
    return entry->second;
  Operation *op = value.getDefiningOp();
  if (!op || known.size() > kMaxValues || op->hasAttr(kKeepFloatMark) ||
      op->getNumResults() != 1 || !isFloatTensor(value.getType()) ||
      countElements(getShape(value)) > kMaxTracedElements)
    return std::nullopt;
  Result result = traceOp(op);
  if (!result || terms.size() > kMaxTracedElements)
    return std::nullopt;
  // A sum was taken of rows, and a scalar operand may have added axes.
  result->frames = result->frames.reshaped(getShape(value));
  result->terms = result->terms.reshaped(getShape(value));
  ops.insert(op);
  return known[value] = result;
}

} // namespace mlir::armedge
