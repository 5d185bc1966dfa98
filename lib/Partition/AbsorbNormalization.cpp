// Moves `(x - mean) / std` from the graph into the input's scales.

#include "Utils/Entry.h"
#include "Utils/InputTraces.h"
#include "Utils/IoTypes.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/InputNormalization.h"
#include "armedge/Dialect/PixelInput.h"
#include "armedge/Dialect/Scheme.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Execution/Simulation.h"
#include "armedge/Partition/Passes.h"
#include "llvm/ADT/IntEqClasses.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_ABSORBNORMALIZATIONPASS
#include "armedge/Partition/Passes.h.inc"

namespace {

struct SeenInputs {
  std::vector<SeenInput> inputs;
  size_t count = 0;
};

Expected<SeenInputs> measureElements(func::FuncOp entry, StringRef path,
                                     ArrayRef<BlockArgument> wanted) {
  Expected<std::unique_ptr<Samples>> samples = openSamples(entry, path);
  if (!samples)
    return samples.takeError();
  SeenInputs seen{std::vector<SeenInput>(Signature(entry).getInputs().size()),
                  (*samples)->size()};
  for (size_t index : llvm::seq(seen.count)) {
    Expected<Sample> sample = (*samples)->read(index);
    if (!sample)
      return sample.takeError();
    for (BlockArgument input : wanted) {
      SeenInput &own = seen.inputs[input.getArgNumber()];
      ArrayRef<float> values = (*sample)[input.getArgNumber()].values<float>();
      own.elements.resize(values.size(), {INFINITY, -INFINITY});
      for (auto [range, value] : llvm::zip_equal(own.elements, values)) {
        if (!std::isfinite(value))
          continue;
        range = range.unite({value, value});
        own.isWhole = own.isWhole && value == std::floor(value);
      }
    }
  }
  for (SeenInput &own : seen.inputs)
    for (Range &range : own.elements)
      if (range.low > range.high)
        range = {};
  return seen;
}

/// Drops each axis of `values` along which they are all alike.
HostTensor shrinkToBroadcast(std::vector<float> values, Shape shape) {
  for (auto [axis, size] : llvm::enumerate(shape)) {
    int64_t length = countElements(ArrayRef(shape).drop_front(axis + 1));
    std::vector<float> firsts;
    bool areAlike = true;
    for (auto [index, value] : llvm::enumerate(values)) {
      int64_t along = int64_t(index) / length % size;
      areAlike &= value == values[index - along * length];
      if (along == 0)
        firsts.push_back(value);
    }
    if (areAlike) {
      values = std::move(firsts);
      size = 1;
    }
  }
  return HostTensor::copyOf<float>(shape, values);
}

/// Inputs that are joined before they are read. They share a scale, so they are
/// normalized together or not at all.
class JoinedInputs {
public:
  JoinedInputs(func::FuncOp entry, const InputTraces &all,
               const SeenInputs &seen)
      : entry(entry), all(all), seen(seen) {}

  void add(Value value, const InputTrace &trace) {
    members.emplace_back(value, &trace);
    if (!trace.ends.empty())
      ends.push_back({value, &trace, all.getRange(trace.terms).getSpan()});
  }

  /// Returns whether it changed the graph.
  bool normalize();

private:
  /// A tensor that the rest of the model reads.
  struct End {
    Value value;
    const InputTrace *trace;
    double span;
  };

  double findLossOfOneScale(const End &end) const;
  std::pair<InputNormalization, double>
  chooseAlong(BlockArgument input, int64_t axis, double unit) const;
  InputNormalization choose(BlockArgument input, double unit) const;
  void restore(const End &end) const;

  func::FuncOp entry;
  const InputTraces &all;
  const SeenInputs &seen;
  std::vector<std::pair<Value, const InputTrace *>> members;
  std::vector<End> ends;
  DenseMap<unsigned, InputNormalization> chosen;
};

/// By how much one scale at the input is coarser than a result can bear.
double JoinedInputs::findLossOfOneScale(const End &end) const {
  if (!end.trace->arithmetic || end.span == 0)
    return 0;
  // A few values span less than those still to come.
  double span =
      end.span * (1 + 8 / double(end.trace->terms.size() * seen.count));
  Scheme scheme = getScheme(end.trace->arithmetic);
  double loss = 0;
  for (const InputTrace::Term &term : end.trace->terms) {
    // A feature may be left with 6 of 8 bits, or 10 of 16.
    int64_t bits =
        readSchemeMark(func::FuncOp(entry).getArgAttr(term.input, kSchemeMark))
            .value_or(scheme)
            .activationBits;
    double bearable = std::min(bits, scheme.activationBits) > 8 ? 64 : 4;
    loss = std::max(loss, term.span * std::abs(term.factor) / span / bearable);
  }
  return loss;
}

/// Each feature is normalized as its most exacting reader does it, and then
/// spans up to `unit`. Also returns the span of the normalized input.
std::pair<InputNormalization, double>
JoinedInputs::chooseAlong(BlockArgument input, int64_t axis,
                          double unit) const {
  size_t count = getShape(input)[axis];
  int64_t length = countElements(getShape(input).drop_front(axis + 1));
  InputNormalization result{axis, std::vector<double>(count),
                            std::vector<double>(count)};
  for (const End &end : ends)
    for (const InputTrace::Term &term : end.trace->terms) {
      if (term.input != input.getArgNumber() || end.span == 0)
        continue;
      size_t feature = term.position / length % count;
      double gain = std::abs(term.factor) * (unit / end.span);
      double mean = -term.offset / term.factor;
      if (gain > result.gains[feature] && std::isnormal(float(gain)) &&
          std::isfinite(float(mean))) {
        result.gains[feature] = gain;
        result.means[feature] = mean;
      }
    }

  std::vector<Range> features(count, {INFINITY, -INFINITY});
  for (auto [position, range] :
       llvm::enumerate(seen.inputs[input.getArgNumber()].elements)) {
    Range &feature = features[position / length % count];
    feature = feature.unite(range);
  }
  Range normalized;
  for (auto [range, mean, gain] :
       llvm::zip_equal(features, result.means, result.gains)) {
    // A feature that nothing reads must neither widen the range nor saturate.
    if (gain == 0)
      gain = std::clamp(unit / 1024 / std::max(range.getMagnitude(), 1.0),
                        1e-30, 1e30);
    normalized = normalized.unite(
        {(range.low - mean) * gain, (range.high - mean) * gain});
  }
  return {std::move(result), normalized.getSpan()};
}

InputNormalization JoinedInputs::choose(BlockArgument input,
                                        double unit) const {
  // Of axes that serve alike, the shortest makes the shortest lists.
  auto axes = llvm::to_vector(llvm::seq(getRank(input)));
  std::ranges::stable_sort(axes, {},
                           [&](int64_t axis) { return getShape(input)[axis]; });
  InputNormalization best;
  double leastSpan = INFINITY;
  for (int64_t axis : axes) {
    auto [candidate, span] = chooseAlong(input, axis, unit);
    if (best.means.empty() || span < leastSpan * 0.999) {
      best = std::move(candidate);
      leastSpan = span;
    }
  }
  return best;
}

/// Gives the readers of `end` what they had, once it holds normalized inputs.
void JoinedInputs::restore(const End &end) const {
  std::vector<float> factors, offsets;
  for (const InputTrace::Term &term : end.trace->terms) {
    const InputNormalization &own = chosen.at(term.input);
    ArrayRef<int64_t> shape =
        getShape(func::FuncOp(entry).getArgument(term.input));
    size_t feature = term.position /
                     countElements(shape.drop_front(own.axis + 1)) %
                     own.means.size();
    double offset = term.factor * own.means[feature] + term.offset;
    factors.push_back(float(term.factor / own.gains[feature]));
    offsets.push_back(std::abs(offset) < end.span * 0x1p-20 ? 0
                                                            : float(offset));
  }
  Operation *layer = end.trace->arithmetic
                         ? end.trace->arithmetic
                         : end.trace->ends.front()->getOwner();
  OpBuilder builder(entry->getContext());
  builder.setInsertionPointAfterValue(end.value);
  GraphBuilder graph(builder, layer->getLoc());
  Value result = end.value;
  auto apply = [&](BinaryKind kind, std::vector<float> values, float neutral,
                   StringRef name) {
    if (llvm::all_of(values, [&](float value) { return value == neutral; }))
      return;
    result =
        graph.binary(kind, result,
                     graph.constant(shrinkToBroadcast(std::move(values),
                                                      Shape(getShape(result))),
                                    name));
    if (end.trace->arithmetic)
      result.getDefiningOp()->setDiscardableAttrs(
          layer->getDiscardableAttrDictionary());
    else if (Attribute scheme = layer->getDiscardableAttr(kSchemeMark))
      result.getDefiningOp()->setDiscardableAttr(kSchemeMark, scheme);
  };
  apply(BinaryKind::mul, std::move(factors), 1, "factors");
  apply(BinaryKind::add, std::move(offsets), 0, "offsets");
  for (OpOperand *use : end.trace->ends)
    use->set(result);
}

bool JoinedInputs::normalize() {
  double worstLoss = 1, unit = 0;
  for (const End &end : ends)
    if (double loss = findLossOfOneScale(end); loss > worstLoss) {
      worstLoss = loss;
      unit = end.span;
    }
  if (unit == 0)
    return false;
  // An op in float would no longer get the exact input.
  for (const End &end : ends)
    for (OpOperand *use : end.trace->ends)
      if (!end.trace->arithmetic && use->getOwner()->hasAttr(kKeepFloatMark))
        return false;

  for (auto [value, trace] : members)
    if (auto input = dyn_cast<BlockArgument>(value))
      chosen[input.getArgNumber()] = choose(input, unit);
  for (const End &end : ends)
    restore(end);
  for (auto [value, trace] : members) {
    if (auto input = dyn_cast<BlockArgument>(value)) {
      chosen[input.getArgNumber()].markOn(entry, input.getArgNumber());
    } else if (trace->arithmetic == value.getDefiningOp()) {
      value.replaceAllUsesWith(
          InputTraces::getScaledOperand(trace->arithmetic));
      trace->arithmetic->erase();
    }
  }
  return true;
}

struct AbsorbNormalizationPass
    : ReportingPass<
          impl::AbsorbNormalizationPassBase<AbsorbNormalizationPass>> {
  using ReportingPass::ReportingPass;

  SmallVector<BlockArgument> listCandidates(func::FuncOp entry) {
    // armedge-quantize-io reports a bad entry.
    std::optional<IoTypeRequests> requests =
        llvm::expectedToStdOptional(IoTypeRequests::match(*types, entry));
    SmallVector<BlockArgument> inputs;
    for (BlockArgument input : Signature(entry).getInputs()) {
      unsigned index = input.getArgNumber();
      if (!hasStaticShape(input))
        return {};
      bool hasScale = requests && requests->arguments[index] &&
                      requests->arguments[index]->scale;
      if (isFloatTensor(input.getType()) && getRank(input) > 0 &&
          countElements(getShape(input)) > 0 && !hasScale &&
          !entry.getArgAttr(index, kKeepFloatMark) &&
          !entry.getArgAttr(index, kPixelsMark) &&
          !entry.getArgAttr(index, kNormalizationMark))
        inputs.push_back(input);
    }
    return inputs;
  }

  FailureOr<Change> transform() override {
    func::FuncOp entry = findUndividedEntry(getOperation());
    if (!entry || samples.empty() || !getTarget(entry).isQuantized())
      return Change::Unchanged;
    SmallVector<BlockArgument> inputs = listCandidates(entry);
    if (!InputTraces::reachArithmetic(inputs))
      return Change::Unchanged;
    Expected<SeenInputs> seen = measureElements(entry, samples, inputs);
    if (!seen)
      return emitError(UnknownLoc::get(&getContext()),
                       toString(seen.takeError()));

    InputTraces all(inputs, seen->inputs);
    llvm::IntEqClasses classes(entry.getNumArguments());
    for (const auto &[value, trace] : all.traces)
      for (const InputTrace::Term &term : trace.terms)
        classes.join(trace.terms.front().input, term.input);
    std::map<unsigned, JoinedInputs> joined;
    for (const auto &[value, trace] : all.traces)
      if (!trace.terms.empty())
        joined
            .try_emplace(classes.findLeader(trace.terms.front().input), entry,
                         all, *seen)
            .first->second.add(value, trace);
    bool changed = false;
    for (auto &[leader, together] : joined)
      changed |= together.normalize();
    return changedIf(changed);
  }
};

} // namespace

} // namespace mlir::armedge
