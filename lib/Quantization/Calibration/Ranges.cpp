#include "Calibration/Ranges.h"
#include "Calibration/ErrorModel.h"
#include "Calibration/OutputMasks.h"
#include "Calibration/ScalarFactors.h"
#include "Calibration/Splitting.h"
#include "Calibration/Thresholds.h"
#include "Calibration/Window.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Tabulate.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Training.h"

namespace mlir::armedge {

Expected<RangeMethod> parseRangeMethod(StringRef name) {
  if (name.empty() || name == "histogram")
    return RangeMethod::Histogram;
  if (name == "percentile")
    return RangeMethod::Percentile;
  if (name == "minmax")
    return RangeMethod::MinMax;
  return makeError(
      "unknown observer '{0}'; use histogram, percentile or minmax", name);
}

RangeChooser::RangeChooser(std::vector<ObserverGroup> allGroups,
                           RangeMethod method)
    : groups(std::move(allGroups)), method(method), measurements(groups) {}

/// The values to cover, with finite stand-ins for masks.
static Range getFullRange(ObserveOp exit, const Histogram &histogram,
                          Range window) {
  Range range = histogram.getRange();
  double span = range.high - range.low;
  // Deep enough for an exponential to vanish, or to outweigh the other values.
  double depth = span == 0 ? 256 : std::max(span, 16.0);
  if (span > 0 && llvm::all_of(exit->getUsers(), llvm::IsaPred<func::ReturnOp>))
    depth = span * kOutputMaskDepth;
  if (histogram.hasLowMask())
    range.low = std::isfinite(window.low) ? window.low : range.low - depth;
  if (histogram.hasHighMask())
    range.high = std::isfinite(window.high) ? window.high : range.high + depth;
  return {std::max(range.low, window.low), std::min(range.high, window.high)};
}

/// What the function that alone reads `exit` makes of `bins`, if there is one.
static std::optional<std::vector<double>>
applySoleFunction(ObserveOp exit, ArrayRef<Histogram::Bin> bins) {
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
  Range kept = getKnownReach(getResultObserver(function));
  if (!results || !llvm::all_of(results->values<float>(), [&](float result) {
        return std::abs(result) < kMaskMagnitude &&
               !standsApart(std::abs(result), std::max(-kept.low, kept.high));
      }))
    return std::nullopt;
  return std::vector<double>(results->values<float>().begin(),
                             results->values<float>().end());
}

static ErrorModel buildErrorModel(ObserveOp exit, const Histogram &histogram,
                                  Range window) {
  std::vector<Histogram::Bin> bins = histogram.getBins();
  llvm::append_range(bins, histogram.getUnseenBins());
  std::ranges::sort(bins, {}, &Histogram::Bin::value);
  if (auto responses = applySoleFunction(exit, bins))
    return {bins, *responses};
  std::vector<double> responses;
  responses.reserve(bins.size());
  for (Histogram::Bin &bin : bins)
    responses.push_back(std::clamp(bin.value, window.low, window.high));
  return {bins, responses};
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
static bool mustKeepExtremes(ObserveOp exit, const Histogram &histogram) {
  if (observesStored(exit) || histogram.hasLowMask() || histogram.hasHighMask())
    return true;
  return llvm::any_of(exit->getUsers(), [](Operation *user) {
    return isa<SoftmaxOp, func::ReturnOp>(user) ||
           (getEffectiveRole(user) == QuantRole::Shared &&
            !isFloatTensor(user->getResult(0).getType()));
  });
}

std::optional<Range> fitWholeNumbers(Range wanted, const QuantSpec &spec) {
  double low = std::floor(wanted.low), high = std::ceil(wanted.high);
  double span = spec.symmetric ? std::max(-low, high) : high - low;
  auto steps = double(spec.symmetric ? llvm::maxIntN(spec.bits)
                                     : llvm::maxUIntN(spec.bits));
  if (span == 0 || span > steps)
    return std::nullopt;
  // An int16 table is exact only at every so many codes.
  static constexpr double kTableStep = 128;
  double codes = std::floor(steps / span);
  if (spec.bits > 8 && codes > kTableStep)
    codes -= std::fmod(codes, kTableStep);
  span = steps / codes;
  return spec.symmetric ? Range{-span, span} : Range{low, low + span};
}

/// No samples cover a vocabulary, but the rows of its table are all known.
static Range getRangeOfTable(ObserveOp exit) {
  Operation *producer = exit.getInput().getDefiningOp();
  while (isa_and_present<ObserveOp, ReshapeOp, PermuteOp>(producer))
    producer = producer->getOperand(0).getDefiningOp();
  auto take = dyn_cast_or_null<TakeOp>(producer);
  auto table = take ? take.getInput().getDefiningOp<ObserveOp>() : nullptr;
  Range range;
  if (!table || !observesStored(table) || isStored(take.getIndices()))
    return range;
  HostTensor rows = getStoredValues(table.getInput());
  for (float value : rows.values<float>())
    if (std::abs(value) < kLeastMaskMagnitude)
      range = range.unite({value, value});
  return range;
}

Range RangeChooser::chooseRange(ArrayRef<ObserveOp> exits) const {
  Range seen, full, kept;
  bool areWhole = method == RangeMethod::Histogram;
  std::vector<ErrorModel> models;
  for (ObserveOp exit : exits) {
    const Histogram &histogram = measurements.find(exit)->histogram;
    Range window = getWindow(exit, measurements);
    Range own = leaveRoomBeyondThreshold(
        exit, getFullRange(exit, histogram, window), measurements);
    seen = seen.unite(own);
    Range table = getRangeOfTable(exit);
    kept = kept.unite(
        {std::max(table.low, window.low), std::min(table.high, window.high)});
    areWhole &= histogram.hasOnlyWholeNumbers();
    if (method == RangeMethod::MinMax || mustKeepExtremes(exit, histogram))
      kept = kept.unite(own);
    else if (method == RangeMethod::Percentile)
      kept = kept.unite(getPercentileRange(histogram, own));
    if (method != RangeMethod::Histogram || observesStored(exit))
      continue;
    models.push_back(buildErrorModel(exit, histogram, window));
    for (Histogram::Bin bin : histogram.getUnseenBins()) {
      double value = std::clamp(bin.value, window.low, window.high);
      full = full.unite({value, value});
    }
  }
  if (models.empty())
    return kept;
  QuantSpec spec = QuantSpec::of(exits.front());
  Range best = kept.unite(findLeastErrorRange(models, full.unite(seen), spec));
  // Pixels, counts and indices are then exact, and survive a cast to integers.
  if (areWhole)
    for (Range wanted : {best.unite(seen), seen})
      if (std::optional<Range> range = fitWholeNumbers(wanted, spec))
        return *range;
  return best;
}

void RangeChooser::assignType(ArrayRef<ObserveOp> group) {
  SmallVector<ObserveOp> exits(llvm::make_filter_range(group, leavesGroup));
  ObserveOp root = group.front();
  Type type = exits.size() == 1 ? getTypeFromProduct(exits.front()) : Type();
  if (!type)
    type = getTypeForRange(QuantSpec::of(root), chooseRange(exits),
                           root.getContext());
  for (ObserveOp observer : group)
    observer.setQuantizedType(type);
}

void RangeChooser::assignTypes() {
  measurements.seeStoredTensors();
  for (ObserverGroup &group : std::exchange(groups, {}))
    llvm::append_range(groups, splitGroup(std::move(group), measurements));

  // Readers first: what they saturate need not be kept for them.
  llvm::sort(groups, [](const ObserverGroup &left, const ObserverGroup &right) {
    return right.back()->isBeforeInBlock(left.back());
  });
  for (const ObserverGroup &group : groups)
    assignType(group);
  // A group that ends after one of its readers knew nothing of that one's type,
  // and so may have spent its codes on a mask.
  auto returnsMask = [&](ObserveOp observer) {
    return findMaskWindow(observer, measurements).has_value();
  };
  if (llvm::any_of(groups, [&](const ObserverGroup &group) {
        return llvm::any_of(group, returnsMask);
      }))
    for (const ObserverGroup &group : groups)
      assignType(group);
  for (const ObserverGroup &group : llvm::reverse(groups))
    if (Type type = getTypeFromOperand(group))
      for (ObserveOp observer : group)
        observer.setQuantizedType(type);
  for (const ObserverGroup &group : llvm::reverse(groups)) {
    for (ObserveOp exit : llvm::make_filter_range(group, leavesGroup)) {
      settleFarThreshold(exit, measurements);
      warnOfCutMask(exit, measurements);
    }
  }
  measurements.warnOfNan();
}

} // namespace mlir::armedge
