#include "armedge/Quantization/Training.h"
#include "Ranges/Thresholds.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Sparsity.h"
#include "armedge/Quantization/Weights.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge {

LearnedRange chooseWeightRange(const HostTensor &weights, int64_t bits,
                               std::optional<int64_t> axis) {
  QuantParams params =
      chooseWeightParams(weights, {bits, /*symmetric=*/true, axis});
  LearnedRange range;
  for (double scale : params.scales) {
    range.highs.push_back(scale * double(params.maxCode));
    range.lows.push_back(-range.highs.back());
  }
  return range;
}

TrainingRanges::TrainingRanges() = default;

TrainingRanges::~TrainingRanges() = default;

FailureOr<std::unique_ptr<TrainingRanges>>
TrainingRanges::create(func::FuncOp function) {
  FailureOr<std::vector<ObserverGroup>> groups = getObserverGroups(function);
  if (failed(groups))
    return failure();
  sortReadersFirst(*groups);
  std::unique_ptr<TrainingRanges> ranges(new TrainingRanges());
  ranges->function = function;
  ranges->chooser = std::make_unique<RangeChooser>(
      function, RangeMethod::Running, FillAnalysis(function));
  llvm::append_range(ranges->observers, function.getOps<ObserveOp>());
  for (auto [number, group] : llvm::enumerate(*groups))
    for (ObserveOp observer : group)
      ranges->groupNumbers[observer] = number;
  ranges->groups = std::move(*groups);
  return ranges;
}

bool TrainingRanges::isFixed(size_t observer) const {
  return bool(findRecordedType(groups[groupNumbers.at(observers[observer])]));
}

BatchRange TrainingRanges::cover(size_t observer,
                                 const BatchExtremes &batch) const {
  ObserveOp exit = observers[observer];
  auto [low, high] = std::ranges::minmax(batch.levels);
  Statistics seen{.extremes = {low, high},
                  .hasLowInfinity = batch.hasLowInfinity,
                  .hasHighInfinity = batch.hasHighInfinity,
                  .lowestPeak = batch.lowestPeak,
                  .levels = batch.levels};
  // How much of a threshold counts depends on values that are yet to come.
  if (findCompared(exit))
    return {Range{batch.hasLowInfinity ? -INFINITY : low,
                  batch.hasHighInfinity ? INFINITY : high}
                .clampTo({-kInfiniteMagnitude, kInfiniteMagnitude})};

  chooser->anticipateFills(exit, seen);
  Range relevant = chooser->getRelevantRange(exit, seen);
  BatchRange range{armedge::cover(exit, seen, relevant)};
  if (isReturned(exit))
    range.cutMasks = findCutMasks(exit, seen);
  Range bounds = seen.getBounds();
  if (!hasForwardingReader(exit))
    return range;
  // In the first batch no reader has a range yet, by which to cut a mask.
  if (!learned.contains(exit) && mayHoldMasks(exit, seen))
    range.rounded = {};
  else if (bounds.clampTo(relevant) != bounds)
    range.rounded = relevant;
  return range;
}

void TrainingRanges::learn(size_t observer, LearnedRange range) {
  Range extremes{range.lows.front(), range.highs.front()};
  // A bound may be a whole number but for rounding.
  if (range.isWhole)
    extremes = {std::round(extremes.low), std::round(extremes.high)};
  chooser->statistics[observers[observer]] = {.extremes = extremes,
                                              .isWhole = range.isWhole};
  learned[observers[observer]] = std::move(range);
}

void TrainingRanges::restore(ArrayRef<std::pair<size_t, LearnedRange>> ranges) {
  learned.clear();
  chooser->statistics.clear();
  chooser->reaches.clear();
  for (const auto &[observer, range] : ranges)
    learn(observer, range);
  // The second sweep serves a group that ends after one of its readers.
  for (int sweep = 0; sweep < 2; ++sweep) {
    for (const ObserverGroup &group : groups) {
      if (ObserveOp(group.front()).getAxis() ||
          llvm::none_of(group,
                        [&](ObserveOp one) { return learned.contains(one); }))
        continue;
      Range reach = getReach(getParams(group));
      for (ObserveOp observer : group)
        chooser->reaches[observer] = reach;
    }
  }
}

QuantParams TrainingRanges::getParams(const ObserverGroup &group) const {
  if (Type type = findRecordedType(group))
    return QuantParams::of(type);
  ObserveOp root = group.front();
  QuantSpec spec = QuantSpec::of(root);
  if (!spec.axis)
    return getParamsForRange(spec, chooser->choose(group));
  SmallVector<double> scales(getShape(root)[*spec.axis]);
  LearnedRange range = learned.lookup(root);
  for (auto [scale, low, high] : llvm::zip(scales, range.lows, range.highs))
    scale = std::max(-low, high) / double(llvm::maxIntN(spec.bits));
  return getSymmetricParams(spec, scales);
}

QuantParams TrainingRanges::getParams(size_t observer) const {
  return getParams(groups[groupNumbers.at(observers[observer])]);
}

Error TrainingRanges::applyMask(size_t observer, const HostTensor &mask) {
  ObserveOp weight = observers[observer];
  std::optional<SparsePattern> pattern = SparsePattern::of(weight);
  if (!pattern || mask.getShape() != getShape(weight) ||
      pattern->prune(mask).values<float>() != mask.values<float>())
    return makeError("the mask of '{0}' does not keep two weights of four; "
                     "load a state_dict as it was saved",
                     weight.getName());
  OpBuilder builder(weight);
  GraphBuilder graph(builder, weight.getLoc());
  weight.getInputMutable().set(
      graph.binary(BinaryKind::mul, weight.getInput(),
                   graph.constant(mask, weight.getName() + ".mask")));
  return Error::success();
}

static Error store(ParameterOp parameter, const HostTensor &tensor) {
  if (tensor.getShape() != getShape(parameter))
    return makeError("'{0}' has shape {1}, but was prepared with {2}; call "
                     "prepare_qat again",
                     parameter.getName(), formatShape(tensor.getShape()),
                     formatShape(getShape(parameter)));
  parameter.setValueAttr(
      storeTensor(tensor.cast(getStorageDType(parameter.getType())),
                  parameter.getName(), parameter.getContext()));
  return Error::success();
}

/// A checkpoint of 0.1.0 has a cut mask where it was written, not returned.
static void handOnCutMasks(ObserveOp observer, Range cut,
                           DenseMap<Value, LearnedRange> &learned) {
  for (Operation *user : observer->getUsers()) {
    ObserveOp next = user->getNumResults() ? getResultObserver(user) : nullptr;
    if (next && next->hasAttr(kMasksMark) && learned[next].cutMasks == Range())
      learned[next].cutMasks = cut;
  }
}

Error TrainingRanges::finish(ArrayRef<HostTensor> tensors) {
  SmallVector<ParameterOp> parameters;
  function.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case([&](ParameterOp parameter) { parameters.push_back(parameter); })
        .Case<BatchNormOp, DropoutOp>(
            [](auto typed) { typed.setTraining(false); });
  });
  if (parameters.size() != tensors.size())
    return makeError("expected {0} tensors, but got {1}", parameters.size(),
                     tensors.size());
  for (auto [parameter, tensor] : llvm::zip_equal(parameters, tensors))
    if (Error error = store(parameter, tensor))
      return error;

  // All are chosen before any is set, so that they are those of training.
  std::vector<QuantParams> params;
  params.reserve(groups.size());
  for (const ObserverGroup &group : groups)
    params.push_back(getParams(group));
  for (ObserveOp observer : observers)
    if (!observer.getQuantizedType())
      observer.setQuantizedType(getQuantizedType(
          params[groupNumbers.at(observer)], function.getContext()));

  markIntegerReaches(function);
  for (const ObserverGroup &group : groups)
    reportUnreached(group,
                    chooser->farThresholds.findCrossings(group, *chooser));
  for (ObserveOp observer : observers) {
    Range cut = learned.lookup(observer).cutMasks;
    if (cut != Range())
      handOnCutMasks(observer, cut, learned);
    if (isReturned(observer))
      warnOfCutMasks(observer, cut);
    if (ObserveOp compared = findCompared(observer)) {
      LearnedRange range = learned.lookup(compared);
      settleFarThreshold(observer, *compared.getQuantizedType(),
                         {.hasLowInfinity = range.hasLowInfinity,
                          .hasHighInfinity = range.hasHighInfinity});
    }
  }
  return Error::success();
}

} // namespace mlir::armedge
