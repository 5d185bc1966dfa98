#include "armedge/Measure/PartMeter.h"
#include "armedge/Artifact/Manifest.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include <cmath>
#include <numbers>
#include <ranges>

namespace mlir::armedge {

using PartKind = OutputPart::Kind;
using Element = ErrorMeter::Element;

static double toRatio(double db) { return std::pow(10, -db / 10); }

/// No scores need more than this about their mean. Closer ones are ties.
static constexpr double kMostDbForScores = 30;

/// Nor do any bear less, however clear their leads.
static constexpr double kLeastDbForScores = 12;

/// Nobody acts on a probability below this.
static constexpr double kImprobable = 0.03;

PartMeter::PartMeter(const OutputPart &part, bool isProbe)
    : part(&part), isProbe(isProbe), meter(part.masks) {
  if (!isProbe)
    meter.keepElements();
}

void PartMeter::countEqual(const HostTensor &expected,
                           const HostTensor &actual) {
  HostTensor wants = expected.cast(DType::I64), gots = actual.cast(DType::I64);
  for (auto [want, got] :
       llvm::zip_equal(wants.values<int64_t>(), gots.values<int64_t>())) {
    ++compared;
    equal += want == got;
    // A map keeps its two largest keys to itself.
    if (!isProbe)
      ++occurrences[std::min<int64_t>(want, INT32_MAX)];
  }
}

/// Calls `visit` with the position of each row, and of its best few scores.
static void
forEachRow(ArrayRef<float> scores, int64_t classes,
           function_ref<void(size_t row, ArrayRef<size_t> best)> visit) {
  static constexpr int64_t kRivals = 15;
  for (size_t row = 0; row < scores.size(); row += classes) {
    if (llvm::any_of(scores.slice(row, classes),
                     [](float score) { return std::isnan(score); }))
      continue;
    SmallVector<size_t> best(std::min(classes, kRivals + 1));
    std::ranges::partial_sort_copy(std::views::iota(row, row + classes), best,
                                   [&](size_t lhs, size_t rhs) {
                                     return std::pair(-scores[lhs], lhs) <
                                            std::pair(-scores[rhs], rhs);
                                   });
    visit(row, best);
  }
}

namespace {
struct Moments {
  void add(double value) {
    ++count;
    sum += value;
    squares += value * value;
  }

  /// The sum of the squares about the mean.
  double getSpread() const {
    return count ? std::max(squares - sum * sum / count, 0.0) : 0;
  }

  double count = 0, sum = 0, squares = 0;
};
} // namespace

void PartMeter::compareRows(const HostTensor &expected,
                            const HostTensor &actual) {
  HostTensor left = expected.cast(DType::F32), right = actual.cast(DType::F32);
  ArrayRef<float> wants = left.values<float>(), gots = right.values<float>();
  int64_t classes = part->getNumClasses();
  auto isScore = [&](float value) {
    return std::abs(value) < kInfiniteMagnitude && !part->masks.admits(value);
  };
  forEachRow(wants, classes, [&](size_t row, ArrayRef<size_t> best) {
    ++compared;
    equal += llvm::max_element(gots.slice(row, classes)) == &gots[best[0]];
    ++occurrences[int64_t(best[0] - row)];
    // A row has one lead, but its other good scores are about as noisy.
    Moments errors, scores;
    for (size_t rival : best)
      if (isScore(wants[rival]) && std::isfinite(gots[rival]))
        errors.add(gots[rival] - wants[rival]);
    for (float score : wants.slice(row, classes))
      if (isScore(score))
        scores.add(score);
    leadNoise += 2 * errors.getSpread() / std::max(errors.count - 1, 1.0);
    hasNegativeScore |= *llvm::min_element(wants.slice(row, classes)) < 0;
    rowSignal += scores.squares;
    rowSpread += scores.getSpread();
  });
}

bool PartMeter::isJoinedProbability() const {
  return part->kind == PartKind::Probabilities && !part->elements.empty();
}

/// Most of a detector's scores are next to 0, and round to it beside its boxes.
/// That does no harm, but would drown the errors that do. The meter leaves out
/// what is NaN.
static void dropImprobable(HostTensor &expected, const HostTensor &actual) {
  HostTensor wants = expected.cast(DType::F32).clone(),
             gots = actual.cast(DType::F32);
  for (auto [want, got] :
       llvm::zip_equal(wants.mutableValues<float>(), gots.values<float>()))
    if (want < kImprobable && got < kImprobable)
      want = NAN;
  expected = wants;
}

void PartMeter::add(const HostTensor &expected, const HostTensor &actual) {
  HostTensor wants = part->select(expected), gots = part->select(actual);
  ++sampleCount;
  if (isJoinedProbability())
    dropImprobable(wants, gots);
  meter.add(wants, gots);
  if (part->isCounted())
    countEqual(wants, gots);
  if (isProbe)
    return;
  if (part->kind == PartKind::Scores)
    compareRows(wants, gots);
  if (part->kind == PartKind::Probabilities)
    for (int64_t index = 0; index < wants.getNumElements() && !detects; ++index)
      detects = wants.getElement(index) >= kImprobable ||
                gots.getElement(index) >= kImprobable;
}

double PartMeter::getNoiseOfTies() const {
  return toRatio(kMostDbForScores) *
         (rowSpread > 0 ? rowSpread / rowSignal : 1);
}

bool PartMeter::needsMargins() const {
  // The search aims some way beyond the tolerance.
  return compared > 0 && part->kind == PartKind::Scores &&
         getNoise() > getNoiseOfTies() / 4;
}

void PartMeter::addMargins(const HostTensor &expected) {
  if (part->kind != PartKind::Scores)
    return;
  HostTensor floats = expected.cast(DType::F32);
  ArrayRef<float> scores = floats.values<float>();
  forEachRow(scores, part->getNumClasses(), [&](size_t, ArrayRef<size_t> best) {
    if (float lead = scores[best[0]] - scores[best[1]]; !std::isnan(lead))
      margins.push_back(lead);
  });
}

double PartMeter::getNoise() const {
  if (part->isCounted())
    return compared ? 1 - double(equal) / double(compared) : 0;
  // A result that is not finite has no ratio.
  return !isProbe && meter.getDb() == -Manifest::kSqnrLimitDb
             ? toRatio(-Manifest::kSqnrLimitDb)
             : meter.getNoiseRatio();
}

/// How many answers it takes to call their agreement chance.
static constexpr int64_t kEnoughAnswers = 8;

void PartMeter::judgeCounted(PartAccuracy &result) const {
  static constexpr double kOfExact = 0.01, kOfDecisions = 0.05;
  // Rare events are lost in a small share, so the measure is what always giving
  // the commonest answer would get wrong.
  static constexpr double kOfRareEvents = 0.2;
  int64_t rare =
      compared - *llvm::max_element(llvm::make_second_range(occurrences));
  result.tolerance = part->kind == PartKind::Exact ? kOfExact : kOfDecisions;
  if (rare >= kEnoughAnswers)
    result.tolerance = std::min(result.tolerance, kOfRareEvents * double(rare) /
                                                      double(compared));
  // One wrong answer among a few proves nothing.
  result.tolerance = std::max(result.tolerance, 1.5 / double(compared));
  // Integers that are a code off differ too, but are not lost.
  result.isLost =
      rare >= kEnoughAnswers && compared - equal >= rare && meter.isPoor();
}

/// Whether only the order of the scores counts. A regression has few outputs,
/// or the same largest one in most rows; and probabilities are read as values.
bool PartMeter::areLogits() const {
  static constexpr int64_t kLeastClasses = 10;
  return part->getNumClasses() >= kLeastClasses && hasNegativeScore &&
         2 * *llvm::max_element(llvm::make_second_range(occurrences)) <=
             compared;
}

/// Counting changed answers would take thousands of samples. But an answer
/// changes where noise exceeds the best score's lead, and small leads are
/// spread about evenly. With `density` of rows for each unit of lead, and noise
/// of deviation `s`, the share that changes is `density * s / sqrt(2 pi)`.
void PartMeter::judgeScores(PartAccuracy &result, double step) const {
  static constexpr double kMostChanged = 0.06, kCloseShare = 1.0 / 3;
  int64_t commonest = *llvm::max_element(llvm::make_second_range(occurrences));
  result.isLost |= compared - commonest >= kEnoughAnswers / 2 &&
                   compared >= kEnoughAnswers && meter.isPoor() &&
                   equal * part->getNumClasses() <= compared;
  if (margins.size() < kEnoughAnswers || !(leadNoise > 0))
    return;
  std::vector<float> sorted = margins;
  llvm::sort(sorted);
  auto close = size_t(kCloseShare * double(sorted.size()));
  double density = double(close) / double(sorted.size()) / sorted[close];
  // Scores with one code tie, and then the wrong one wins half the time.
  result.hasManyTies = density * step / 4 > kMostChanged / 2;
  double changed = density * std::sqrt(leadNoise / double(compared) /
                                       (2 * std::numbers::pi));
  double bearable = std::max(result.noise * std::pow(kMostChanged / changed, 2),
                             getNoiseOfTies());
  if (bearable < result.tolerance) {
    result.tolerance = bearable;
    result.demand = PartAccuracy::Demand::CloseScores;
  } else if (areLogits()) {
    // With 3 dB to spare, since a few dozen leads may mislead.
    result.tolerance =
        std::clamp(bearable / 2, result.tolerance, toRatio(kLeastDbForScores));
  }
}

/// An offset counts as signal, though a constant would give it too.
void PartMeter::judgeVariation(PartAccuracy &result) const {
  static constexpr double kLeastDb = 10, kFloatRounding = 1e-10;
  double variation = 0, signal = 0;
  for (const Element &element : meter.getElements()) {
    variation +=
        element.signal - element.sum * element.sum / double(sampleCount);
    signal += element.signal;
  }
  if (sampleCount < kEnoughAnswers || variation <= kFloatRounding * signal ||
      meter.countFiniteMasks() > 0 || meter.judgesSmallValues())
    return;
  if (double bearable = toRatio(kLeastDb) * variation / signal;
      bearable < result.tolerance) {
    result.tolerance = bearable;
    result.demand = PartAccuracy::Demand::SmallVariation;
  }
}

PartAccuracy PartMeter::finish(double step) const {
  static constexpr double kLostDb = 3;
  PartAccuracy result{.part = *part,
                      .sqnrDb = meter.getDb(),
                      .noise = getNoise(),
                      .relativeError = meter.getRelativeError(),
                      .tolerance = toRatio(Manifest::kPoorSqnrDb)};
  if (compared > 0)
    result.agreement = double(equal) / double(compared);
  if (part->isCounted()) {
    if (compared > 0)
      judgeCounted(result);
    return result;
  }
  // Where nothing is detected, only the step tells what a detection would keep.
  if (part->kind == PartKind::Probabilities && !detects) {
    result.noise = std::min(step * step / 3, 1.0);
    result.sqnrDb =
        isJoinedProbability()
            ? std::round(-100 * std::log10(result.noise + 1e-9)) / 10
            : result.sqnrDb;
    result.isBelowStep = isJoinedProbability();
    return result;
  }
  result.isLost = result.noise > toRatio(kLostDb);
  if (compared > 0)
    judgeScores(result, step);
  if (!isJoinedProbability())
    judgeVariation(result);
  double noise = 0;
  for (const Element &element : meter.getElements())
    noise += element.noise / double(meter.countValues() - meter.countNans());
  result.isBelowStep =
      !part->elements.empty() && noise > 0 && noise < step * step / 6;
  return result;
}

std::vector<OutputPart> PartMeter::divideByStep(double step) const {
  // Smaller values are those of a dead channel, or of an improbable class.
  // But where one step spans most of 0 to 1, rare detections are lost too.
  static constexpr double kLeastMagnitude = 0.1, kLeastProbability = 1e-3,
                          kCoarseStep = 0.5;
  static constexpr int64_t kLongestAxis = 1024;
  ArrayRef<Element> elements = meter.getElements();
  if (!part->elements.empty() || elements.empty() || meter.isPoor() ||
      meter.countFiniteMasks() > 0)
    return {};
  Shape strides = getContiguousStrides(part->shape);
  for (int64_t axis = int64_t(strides.size()) - 1; axis >= 0; --axis) {
    int64_t size = part->shape[axis];
    if (size < 2 || size > kLongestAxis)
      continue;
    auto getPosition = [&](size_t index) {
      return index / strides[axis] % size;
    };
    std::vector<Element> positions(size);
    for (auto [index, element] : llvm::enumerate(elements)) {
      positions[getPosition(index)].signal += element.signal;
      positions[getPosition(index)].noise += element.noise;
      positions[getPosition(index)].sum += element.sum;
    }
    auto holdsProbabilities = [&](const Element &position) {
      return step >= kCoarseStep && position.signal <= position.sum;
    };
    auto isLost = [&](const Element &position) {
      double magnitude = std::sqrt(position.signal * double(size) /
                                   double(meter.countValues()));
      return magnitude >= (holdsProbabilities(position) ? kLeastProbability
                                                        : kLeastMagnitude) &&
             magnitude <= step && 4 * position.noise >= position.signal;
    };
    auto first = llvm::find_if(positions, isLost);
    if (first == positions.end() || llvm::all_of(positions, isLost))
      continue;
    std::vector<OutputPart> parts(2, *part);
    for (size_t index = 0; index < elements.size(); ++index)
      parts[isLost(positions[getPosition(index)])].elements.push_back(
          int64_t(index));
    SmallVector<std::string> subscripts(axis, ":");
    subscripts.push_back(std::to_string(first - positions.begin()));
    parts[0].name = "the larger values";
    parts[1].name = "[" + llvm::join(subscripts, ", ") + "]";
    if (llvm::count_if(positions, isLost) > 1)
      parts[1].name += " and the like";
    parts[0].kind = parts[1].kind = PartKind::Values;
    if (llvm::all_of(llvm::make_filter_range(positions, isLost),
                     holdsProbabilities))
      parts[1].kind = PartKind::Probabilities;
    return parts;
  }
  return {};
}

} // namespace mlir::armedge
