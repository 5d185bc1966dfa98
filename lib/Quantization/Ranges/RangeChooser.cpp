#include "Ranges/RangeChooser.h"
#include "Ranges/ErrorModel.h"
#include "armedge/Execution/Tabulate.h"
#include "armedge/Quantization/Assignment.h"

namespace mlir::armedge {

const Statistics *RangeChooser::find(Value value) const {
  auto found = statistics.find(value);
  return found == statistics.end() ? nullptr : &found->second;
}

void sortReadersFirst(std::vector<ObserverGroup> &groups) {
  llvm::sort(groups, [](const ObserverGroup &left, const ObserverGroup &right) {
    return right.back()->isBeforeInBlock(left.back());
  });
}

/// What the function that alone reads `exit` makes of `bins`, if there is one.
std::optional<std::vector<double>>
RangeChooser::applySoleFunction(ObserveOp exit,
                                ArrayRef<Histogram::Bin> bins) const {
  if (!exit->hasOneUse() || !isa<UnaryOp, PointwiseOp>(*exit->user_begin()))
    return std::nullopt;
  Operation *function = *exit->user_begin();
  if (!isFloatTensor(function->getResult(0).getType()))
    return std::nullopt;
  HostTensor arguments = HostTensor::allocate(DType::F32, bins.size());
  for (auto [argument, bin] : llvm::zip(arguments.mutableValues<float>(), bins))
    argument = bin.value;
  std::optional<HostTensor> results =
      llvm::expectedToStdOptional(evaluateOn(function, arguments));

  // A mask among the results would outweigh all that the others lose.
  ObserveOp result = getResultObserver(function);
  MaskBounds masks = result ? getMaskBounds(result) : MaskBounds();
  if (!results || !llvm::all_of(results->values<float>(), [&](float value) {
        return std::abs(value) < kInfiniteMagnitude && !masks.admits(value);
      }))
    return std::nullopt;
  return std::vector<double>(results->values<float>().begin(),
                             results->values<float>().end());
}

/// Leaves out one value in ten thousand at each end.
static Range getPercentileRange(const Histogram &histogram, Range full) {
  std::vector<Histogram::Bin> bins = histogram.getBins();
  auto findBound = [&](auto &&outsideIn, double extreme) {
    double spare = 1e-4 * double(histogram.getCount());
    for (auto [index, bin] : llvm::enumerate(outsideIn)) {
      spare -= bin.count;
      if (spare < 0)
        return index == 0 || bin.value * extreme <= 0
                   ? extreme
                   : bin.value * Histogram::kMiddleToEdge;
    }
    return extreme;
  };
  return {std::max(full.low, findBound(bins, full.low)),
          std::min(full.high, findBound(llvm::reverse(bins), full.high))};
}

/// Whether the extremes of `exit` mean more than their share of its energy.
static bool mustKeepExtremes(ObserveOp exit, const Statistics &seen) {
  if (observesStored(exit) || seen.hasLowInfinity || seen.hasHighInfinity)
    return true;
  return llvm::any_of(exit->getUsers(), [](Operation *user) {
    return isa<SoftmaxOp, func::ReturnOp>(user) ||
           (getEffectiveRole(user) == QuantRole::Shared &&
            !isFloatTensor(user->getResult(0).getType()));
  });
}

/// An int16 table is exact only at every so many codes.
static constexpr double kTableStep = 128;

/// Widens an int16 range until the kinks of the hardswish that reads it fall on
/// entries of its table.
static Range fitKinks(const ObserverGroup &group, Range range) {
  static constexpr double kKink = 3, kLeastEntries = 2;
  double entries = std::floor(kKink * INT16_MAX / kTableStep /
                              std::max(-range.low, range.high));
  auto isHardswish = [](Operation *user) {
    auto unary = dyn_cast<UnaryOp>(user);
    return unary && unary.getKind() == UnaryKind::hardswish;
  };
  if (!std::isfinite(entries) || entries < kLeastEntries ||
      llvm::none_of(
          group,
          [&](ObserveOp observer) {
            return llvm::any_of(observer->getUsers(), isHardswish);
          }))
    return range;
  double reach = kKink * INT16_MAX / kTableStep / entries;
  return {-reach, reach};
}

/// A range that covers `wanted` and has a code for each whole number in it.
static std::optional<Range> fitWholeNumbers(Range wanted,
                                            const QuantSpec &spec) {
  double low = std::floor(wanted.low), high = std::ceil(wanted.high);
  double span = spec.symmetric ? std::max(-low, high) : high - low;
  auto steps = double(spec.symmetric ? llvm::maxIntN(spec.bits)
                                     : llvm::maxUIntN(spec.bits));
  if (span == 0 || span > steps)
    return std::nullopt;
  double codes = std::floor(steps / span);
  if (spec.bits > 8 && codes > kTableStep)
    codes -= std::fmod(codes, kTableStep);
  span = steps / codes;
  return spec.symmetric ? Range{-span, span} : Range{low, low + span};
}

/// Thresholds that lie beyond the `compared` values get a few codes more, so
/// that a later value can exceed them.
static Range leaveRoomBeyond(Range thresholds, Range compared) {
  double room = compared.unite(thresholds).getSpan() / 64;
  return {thresholds.low - (thresholds.low < compared.low ? room : 0),
          thresholds.high + (thresholds.high > compared.high ? room : 0)};
}

/// A rare input can take a layer's result far beyond what the samples show. The
/// rounding of weights hides the lowest of 16 bits, so one is better spent on
/// that. A table has only 513 entries for all of the range, and none to spare.
bool RangeChooser::getsHeadroom(ObserveOp exit) const {
  return exit.getBits() > 8 && afterWeights.contains(exit) &&
         llvm::none_of(exit->getUsers(),
                       llvm::IsaPred<UnaryOp, PointwiseOp, SoftmaxOp>);
}

/// The small parts of such an output need all of its bits.
static bool isJoinedOutput(const ObserverGroup &group) {
  return llvm::any_of(group, isReturned) &&
         llvm::any_of(group, [](ObserveOp observer) {
           return isa_and_present<ConcatOp, UpdateSliceOp, WhereOp>(
               observer.getInput().getDefiningOp());
         });
}

RangeChooser::RangeChooser(func::FuncOp function, RangeMethod method,
                           FillAnalysis fills)
    : farThresholds(function), losses(function), fills(std::move(fills)),
      method(method) {
  for (Operation &op : function.getOps())
    if (isa<WeightedOpInterface, LogSpectrumOp>(op) ||
        llvm::any_of(op.getOperands(), [&](Value operand) {
          return afterWeights.contains(operand);
        }))
      afterWeights.insert_range(op.getResults());
}

Range RangeChooser::choose(const ObserverGroup &group) const {
  // All that was seen, what may yet be, and what must not be clipped.
  Range all, expected, kept, headroom;
  bool areWhole = true;
  std::vector<ErrorModel> models;
  for (ObserveOp exit : group) {
    if (!find(exit) || !isExit(exit))
      continue;
    const Statistics &seen = *find(exit);
    Range relevant = getRelevantRange(exit, seen);
    Range own = cover(exit, seen, relevant);
    if (ObserveOp compared = findCompared(exit); compared && find(compared))
      own = leaveRoomBeyond(own, find(compared)->getRange());
    all = all.unite(own);
    kept = kept.unite(seen.certain.clampTo(relevant));
    areWhole &= seen.isWhole;
    if (!seen.histogram || method == RangeMethod::MinMax ||
        mustKeepExtremes(exit, seen))
      kept = kept.unite(own);
    else if (method == RangeMethod::Percentile)
      kept = kept.unite(getPercentileRange(*seen.histogram, own));
    if (method != RangeMethod::Histogram || observesStored(exit))
      continue;

    if (double room = losses.getHeadroom(exit, *this); room > 0)
      kept =
          kept.unite(Range{room * own.low, room * own.high}.clampTo(relevant));
    else if (getsHeadroom(exit))
      headroom =
          headroom.unite(Range{2 * own.low, 2 * own.high}.clampTo(relevant));
    std::vector<Histogram::Bin> bins = seen.histogram->getBins();
    for (Histogram::Bin bin : seen.histogram->getUnseenBins()) {
      bins.push_back(bin);
      expected = expected.unite(Range{bin.value, bin.value}.clampTo(relevant));
    }
    std::ranges::sort(bins, {}, &Histogram::Bin::value);
    std::vector<double> clipped;
    clipped.reserve(bins.size());
    for (Histogram::Bin bin : bins)
      clipped.push_back(std::clamp(bin.value, relevant.low, relevant.high));
    models.emplace_back(bins, applySoleFunction(exit, bins).value_or(clipped));
  }

  QuantSpec spec = QuantSpec::of(group.front());
  Range crossed;
  for (const Crossing &crossing : farThresholds.findCrossings(group, *this))
    if (crossing.bits > 0 && crossing.bits <= spec.bits)
      crossed = crossed.unite({crossing.value, crossing.value});
  if (all.unite(crossed) != all)
    crossed = leaveRoomBeyond(crossed, all);
  for (ObserveOp exit : group)
    crossed = crossed.unite(farThresholds.findResults(exit, *this));
  kept = kept.unite(crossed);
  if (!models.empty())
    kept = kept.unite(findLeastErrorRange(models, expected.unite(all), spec));
  // Pixels, counts and indices are then exact, and survive a cast to integers.
  if (areWhole && (!models.empty() || method == RangeMethod::Running))
    for (Range wanted : {kept.unite(all), all.unite(crossed)})
      if (std::optional<Range> range = fitWholeNumbers(wanted, spec))
        return *range;
  if (!isJoinedOutput(group))
    kept = kept.unite(headroom);
  return spec.bits > 8 && !models.empty() ? fitKinks(group, kept) : kept;
}

} // namespace mlir::armedge
