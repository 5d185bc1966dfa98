// A spectrum spans more than 32 bits. So the parts of a bin are int32, and its
// power and all that follows are logarithms.

#include "Families/Families.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Filter.h"
#include "Recipes/Reduce.h"
#include "Recipes/Table.h"
#include "Recipes/Wide.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

namespace {

/// How the NPU sees the frames: each hop is a pixel, whose channels are its
/// samples, and a frame is a row of such pixels.
struct FrameBlocks {
  /// Leaves out the ends of a frame where the whole basis is 0.
  static FrameBlocks of(LogSpectrumOp op) {
    HostTensor basis = getStoredTensor(op.getBasis());
    int64_t length = basis.getDim(2), first = length, last = 0;
    for (auto [index, weight] : llvm::enumerate(basis.values<float>()))
      if (weight != 0) {
        first = std::min(first, int64_t(index) % length);
        last = std::max(last, int64_t(index) % length);
      }
    first = std::min(first, last);
    int64_t taps = last + 1 - first;
    return {first, taps, getShape(op)[1] == 1 ? taps : op.getHop()};
  }

  int64_t getDepth() const { return std::min(hop, taps); }
  int64_t getKernel() const { return llvm::divideCeilSigned(taps, hop); }

  int64_t first, taps, hop;
};

/// Weights of two digits. The low one multiplies a copy of the signal that is
/// `kBase` times smaller, so one accumulator sums both. That copy's rounding
/// adds half a dB to the noise of the signal's own.
struct TwoDigitBasis {
  static constexpr double kBase = 64;

  static TwoDigitBasis of(const HostTensor &basis, const FrameBlocks &blocks);

  /// `[2 * bins, 1, kernel, 2 * depth]`, with the low digits last.
  HostTensor codes;
  /// What 1 in the high digit stands for.
  double step = 1;
  /// No sum of products with int16 exceeds this.
  double bound = 1;
};

/// Where a band finds its bins, and their weights.
using BandTaps = SmallVector<std::pair<int64_t, double>>;

} // namespace

TwoDigitBasis TwoDigitBasis::of(const HostTensor &basis,
                                const FrameBlocks &blocks) {
  int64_t rows = 2 * basis.getDim(1), depth = blocks.getDepth();
  TwoDigitBasis result{HostTensor::filled(
      DType::I8, {rows, 1, blocks.getKernel(), 2 * depth}, 0)};
  ArrayRef<float> weights = basis.values<float>();
  auto [least, most] = std::ranges::minmax(weights);
  if (least != 0 || most != 0)
    result.step = std::max(-least, most) / double(INT8_MAX);
  MutableArrayRef<int8_t> codes = result.codes.mutableValues<int8_t>();
  for (int64_t row : llvm::seq(rows)) {
    double total = 0;
    for (auto [tap, weight] : llvm::enumerate(weights.slice(
             row * basis.getDim(2) + blocks.first, blocks.taps))) {
      double steps = weight / result.step, high = std::nearbyint(steps);
      double low = std::nearbyint((steps - high) * kBase);
      size_t at = (row * blocks.getKernel() + tap / depth) * 2 * depth;
      codes[at + tap % depth] = int8_t(high);
      codes[at + depth + tap % depth] = int8_t(low);
      total += std::abs(high) + std::abs(low) / kBase;
    }
    result.bound = std::max(result.bound, -INT16_MIN * total);
  }
  return result;
}

/// The image that a TwoDigitBasis convolves, as plain int16.
static EncodedValue foldIntoBlocks(TosaBuilder &tosa, Value signal,
                                   const FrameBlocks &blocks, int64_t frames) {
  int64_t rows = getShape(signal)[0], count = frames + blocks.getKernel() - 1;
  int64_t missing = blocks.first + count * blocks.hop - getShape(signal)[1];
  Shape shape{1, rows, count, blocks.hop};
  if (blocks.getKernel() == 1)
    shape = getRowsShape(rows * count, blocks.hop, tosa.target);
  Value pixels = tosa.reshape(
      padOrCrop(tosa, signal, 1, -blocks.first, missing, 0), shape);
  EncodedValue whole{tosa.slice(pixels, 3, {0, blocks.getDepth(), 1}),
                     tosa.symmetric(16)};
  Value smaller =
      rescaleByProduct(tosa, whole, tosa.symmetric(16, TwoDigitBasis::kBase))
          .value;
  return whole.with(tosa.concat({whole.value, smaller}, 3));
}

/// The logarithm of each bin's power, as pixels, and what is to be added to it.
static std::pair<EncodedValue, double> lowerLogPowers(LogSpectrumOp op,
                                                      Lowering &lowering) {
  EncodedValue signal = lowering.get(op.getInput(), {0, 1});
  signal =
      rescale(lowering, signal, getEntryEncoding(lowering, signal.encoding));
  FrameBlocks blocks = FrameBlocks::of(op);
  EncodedValue image =
      foldIntoBlocks(lowering, signal.value, blocks, getShape(op)[1]);
  auto basis = TwoDigitBasis::of(getStoredTensor(op.getBasis()), blocks);
  Filter filter = Filter::plain(basis.codes);
  // With a factor of 1, the U85 would hand the next op the whole accumulator.
  Encoding parts = lowering.symmetric(
      32, std::exp2(std::max(std::ceil(std::log2(basis.bound)) - 29, 1.0)));

  // Few bins at a time keep the int32 tensors small, and cost no more weights.
  static constexpr int64_t kElementsAtOnce = 4096;
  int64_t bins = getShape(op.getBasis())[1];
  int64_t pixels = countElements(getShape(op).drop_back());
  auto atOnce = int64_t(
      llvm::alignTo(kElementsAtOnce / pixels + 1, 2 * kConvChannelBlock));
  EncodedValue logs;
  SmallVector<Value> pieces;
  for (int64_t first = 0; first < bins; first += atOnce) {
    auto transform = [&](int64_t part) {
      Filter some = filter.withOutputs(part * bins + first,
                                       std::min(atOnce, bins - first));
      return TosaExpr(lowering, convolve(lowering, image, some, parts).value);
    };
    TosaExpr real = transform(0);
    logs = logOfSquares(real, transform(1));
    pieces.push_back(logs.value);
  }
  double unit = signal.encoding.scale * basis.step * parts.scale;
  return {logs.with(lowering.concat(pieces, 3)), 2 * std::log(unit)};
}

/// `[1, pixels, width, bands]`: the logarithms of the terms of some `bands`,
/// filled up with the lowest code. A weight becomes a bias, and so is exact.
static EncodedValue gatherLogTerms(TosaBuilder &tosa, const EncodedValue &logs,
                                   ArrayRef<BandTaps> bands) {
  int64_t first = INT64_MAX, last = 0, width = 1;
  for (const BandTaps &taps : bands) {
    width = std::max<int64_t>(width, taps.size());
    for (int64_t bin : llvm::make_first_range(taps)) {
      first = std::min(first, bin);
      last = std::max(last, bin);
    }
  }
  first = std::min(first, last);
  int64_t span = last + 1 - first, count = bands.size();
  Filter picks = Filter::plain(
      HostTensor::filled(DType::I8, {width * count, 1, 1, span}, 0));
  llvm::fill(picks.bias, -logs.encoding.getReach());
  for (auto [band, taps] : llvm::enumerate(bands))
    for (auto [place, tap] : llvm::enumerate(taps)) {
      size_t row = place * count + band;
      picks.weights.mutableValues<int8_t>()[row * span + tap.first - first] = 1;
      picks.bias[row] = std::log(tap.second);
    }
  EncodedValue terms = convolve(tosa, tosa.slice(logs, 3, {first, span, 1}),
                                picks, logs.encoding);
  return tosa.reshape(
      terms, {1, countElements(logs.getShape().drop_back()), width, count});
}

/// `log(filters * exp(logs) / unit)`. Each band's terms are added up relative
/// to its largest.
static EncodedValue applyFiltersToLogs(TosaBuilder &tosa,
                                       const EncodedValue &logs,
                                       const HostTensor &filters, double unit) {
  int64_t bins = filters.getDim(1);
  std::vector<BandTaps> bands(filters.getDim(0));
  for (auto [index, weight] : llvm::enumerate(filters.values<float>()))
    if (weight > 0)
      bands[index / bins].emplace_back(index % bins, weight / unit);

  // Neighbouring bands have like widths, and read only a part of the bins.
  static constexpr int64_t kBandsAtOnce = 16;
  int64_t atOnce = std::min(kBandsAtOnce, tosa.target.limits.maxAxis / bins);
  // Below this, an exponential rounds to 0.
  static constexpr double kExpReach = 12;
  Encoding shares = tosa.reaching(1), total = tosa.symmetric(32, shares.scale);
  SmallVector<Value> peaks, sums;
  for (ArrayRef rest = bands; !rest.empty();) {
    ArrayRef<BandTaps> some = rest.take_front(atOnce);
    rest = rest.drop_front(some.size());
    EncodedValue terms = gatherLogTerms(tosa, logs, some);
    EncodedValue peak = findExtreme(tosa, terms, 2, /*smallest=*/false);
    EncodedValue powers =
        lookUp(tosa, subtract(tosa, terms, peak, tosa.reaching(kExpReach)),
               shares, [](double x) { return std::exp(x); });
    peaks.push_back(peak.value);
    sums.push_back(sumAlong(tosa, powers, 2, 1, total).value);
  }
  EncodedValue excess =
      logWide(tosa, {tosa.concat(sums, 3), total}, double(bins));
  return add(tosa, logs.with(tosa.concat(peaks, 3)), excess, logs.encoding);
}

/// `log(exp(x) + term)`
static double addToLog(double x, double term) {
  double other = std::log(term);
  return std::max(x, other) + std::log1p(std::exp(-std::abs(x - other)));
}

static void lowerLogSpectrum(LogSpectrumOp op, Lowering &lowering) {
  auto [logs, level] = lowerLogPowers(op, lowering);
  double eps = op.getEps(), floor = op.getFloor().value_or(0);
  if (eps > 0 || floor > 0)
    logs = lookUp(lowering, logs, logs.encoding, [&](double x) {
      return std::max(eps > 0 ? addToLog(x + level, eps) - level : x,
                      std::log(floor) - level);
    });
  logs.encoding.scale *= op.getExponent() / 2;
  level *= op.getExponent() / 2;
  if (op.getFilters()) {
    HostTensor filters = getStoredTensor(op.getFilters());
    double largest = std::max(*llvm::max_element(filters.values<float>()),
                              std::numeric_limits<float>::min());
    logs = applyFiltersToLogs(lowering, logs, filters, largest);
    level += std::log(largest);
  }
  // An entry that saturates would bend the line to its neighbour.
  Encoding to = lowering.getEncoding(op);
  Encoding roomy =
      lowering.reaching(to.getReach() + kInt16TableStep * logs.encoding.scale);
  EncodedValue result = lookUp(lowering, logs, roomy, [&](double x) {
    return addToLog(x + level, op.getOffset());
  });
  lowering.set(op, rescale(lowering, result, to).value, {0, 1, 2});
}

static MaybeRefusal checkLogSpectrum(LogSpectrumOp op, const Target &target) {
  if (!target.isQuantized())
    return Refusal{"it is an op for integer targets",
                   "import the model again for this one"};
  auto holdsOnly = [](Value matrix, float least) {
    return !matrix ||
           llvm::all_of(getStoredTensor(matrix).values<float>(), [&](float x) {
             return std::isfinite(x) && x >= least;
           });
  };
  if (!holdsOnly(op.getBasis(), -INFINITY) || !holdsOnly(op.getFilters(), 0))
    return Refusal{"a coefficient is not finite, or a filter is negative",
                   "check the basis and the filters"};
  FrameBlocks blocks = FrameBlocks::of(op);
  if (!isKernelLegal({1, blocks.getKernel()}, {}, target))
    return Refusal{"its frames span too many hops", "use a longer hop"};
  return checkRows(std::max({2 * blocks.getDepth(), getShape(op)[0],
                             getShape(op.getBasis())[1]}),
                   target);
}

void attachSpectrumLowerings(MLIRContext &context) {
  attachLowering<LogSpectrumOp, lowerLogSpectrum, checkLogSpectrum>(context);
}

} // namespace mlir::armedge
