#include "Recipes/Resample.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Filter.h"
#include "Recipes/Window.h"

namespace mlir::armedge {

/// PyTorch computes coordinates in float, so its weights are this uncertain.
static double getTolerance(int64_t size) { return 0x1p-22 * (size + 4); }

Taps Taps::gather(ArrayRef<int64_t> positions, ArrayRef<double> weights,
                  int64_t size) {
  Taps taps{};
  double negligible = std::min(getTolerance(size), 0x1p-8);
  for (auto [given, weight] : llvm::zip_equal(positions, weights)) {
    if (std::abs(weight) <= negligible)
      continue;
    int64_t position = std::clamp<int64_t>(given, 0, size - 1);
    if (taps.weights.empty())
      taps.first = position;
    taps.weights.resize(position - taps.first + 1);
    taps.weights.back() += weight;
  }
  return taps;
}

bool Resampling::hasTaps(int64_t index, const Taps &taps) const {
  const Taps &own = results[index];
  llvm::SmallDenseMap<int64_t, double, 8> differences;
  for (auto [offset, weight] : llvm::enumerate(own.weights))
    differences[own.first + offset] = weight;
  for (auto [offset, weight] : llvm::enumerate(taps.weights))
    differences[std::clamp<int64_t>(taps.first + offset, 0, inputSize - 1)] -=
        weight;
  return llvm::all_of(differences, [&](const auto &entry) {
    return std::abs(entry.second) <= 4 * getTolerance(inputSize);
  });
}

bool Resampling::isIdentity() const {
  return int64_t(results.size()) == inputSize &&
         llvm::all_of(llvm::seq(inputSize), [&](int64_t index) {
           return hasTaps(index, {index, {1}});
         });
}

bool Resampling::isSelection() const {
  return llvm::all_of(
      results, [](const Taps &taps) { return taps.weights.size() == 1; });
}

/// Takes the phases from the middle, where the ends do not distort them.
static std::optional<Period> tryPeriod(const Resampling &resampling,
                                       int64_t length) {
  ArrayRef<Taps> results = resampling.results;
  int64_t count = results.size(), middle = (count - length) / 2;
  Period period{SmallVector<Taps>(length), 1};
  if (count > length)
    period.stride = results[middle + length].first - results[middle].first;
  for (int64_t index = middle; index < middle + length; ++index) {
    Taps &phase = period.phases[index % length] = results[index];
    phase.first -= index / length * period.stride;
  }
  for (int64_t index = 0; index < count; ++index) {
    Taps expected = period.phases[index % length];
    expected.first += index / length * period.stride;
    if (!resampling.hasTaps(index, expected))
      return std::nullopt;
  }
  return period;
}

std::optional<Period> Period::find(const Resampling &resampling,
                                   const Target &target) {
  static constexpr int64_t kMaxPhases = 32;
  int64_t most = std::min<int64_t>(kMaxPhases, resampling.results.size());
  for (int64_t length = 1; length <= most; ++length) {
    std::optional<Period> period = tryPeriod(resampling, length);
    if (period && period->stride > 0 &&
        (length == 1 || period->stride <= target.limits.maxStride))
      return period;
  }
  return std::nullopt;
}

Encoding getIntermediateEncoding(TosaBuilder &tosa,
                                 const Resampling &resampling,
                                 const Encoding &input) {
  if (input.isFloat() || resampling.isSelection())
    return input;
  double gain = 0;
  for (const Taps &taps : resampling.results) {
    double sum = 0;
    for (double weight : taps.weights)
      sum += std::abs(weight);
    gain = std::max(gain, sum);
  }
  return tosa.reaching(input.getReach() * gain);
}

/// The int8 codes whose proportions come nearest to those of `weights`.
static SmallVector<double, 4> findCodes(ArrayRef<double> weights) {
  double largest = *llvm::max_element(weights), leastError = INFINITY;
  SmallVector<double, 4> best, codes(weights.size());
  for (int top = 1; top <= INT8_MAX && leastError > 1e-6; ++top) {
    for (auto [code, weight] : llvm::zip_equal(codes, weights))
      code = std::nearbyint(weight / largest * top);
    double sum = llvm::sum_of(codes), error = 0;
    for (auto [code, weight] : llvm::zip_equal(codes, weights))
      error += std::abs(code / sum - weight);
    if (error < leastError)
      std::tie(best, leastError) = std::pair(codes, error);
  }
  return best;
}

/// `[results, 1, 1, inputs]`, for the inputs from `first` to `end`. The scales
/// make each result's weights add up to exactly 1.
static Filter buildMatrix(ArrayRef<Taps> results, int64_t first, int64_t end,
                          const Encoding &input) {
  int64_t rows = results.size(), columns = end - first;
  HostTensor matrix = HostTensor::filled(DType::F32, {rows, 1, 1, columns}, 0);
  auto filter = Filter::plain(matrix);
  for (auto [row, taps] : llvm::enumerate(results)) {
    SmallVector<double, 4> weights = taps.weights;
    if (!input.isFloat()) {
      weights = findCodes(weights);
      filter.scales[row] = 1 / llvm::sum_of(weights);
    }
    llvm::copy(
        weights,
        &matrix.mutableValues<float>()[row * columns + taps.first - first]);
  }
  if (!input.isFloat())
    filter.weights = matrix.cast(DType::I8);
  return filter;
}

/// The result has whole periods. `lead` elements have been put before the
/// input.
static EncodedValue convolvePhases(TosaBuilder &tosa, const EncodedValue &input,
                                   int64_t axis, const Period &period,
                                   int64_t lead, int64_t count,
                                   const Encoding &to) {
  AxisImage view = AxisImage::of(tosa, input.value, axis);
  SmallVector<Value> parts;
  for (const Taps &taps : period.phases) {
    int64_t length = taps.weights.size();
    auto [height, width] = view.getKernel(length);
    Filter filter =
        buildMatrix(taps, taps.first, taps.getEnd(), input.encoding);
    filter.weights = filter.weights.reshaped({1, height, width, 1});
    WindowAxis along =
        WindowAxis::covering(input.getShape()[axis], taps.first + lead, count,
                             length, period.stride);
    parts.push_back(convolve(tosa, input.with(view.image),
                             filter.repeated(getShape(view.image)[3]), to,
                             view.getWindow(along))
                        .value);
  }
  return {reshapeAlong(tosa, interleaveAlong(tosa, parts, view.axis),
                       input.getShape(), axis),
          to};
}

EncodedValue resamplePeriodically(TosaBuilder &tosa, const EncodedValue &input,
                                  ArrayRef<Resampling> axes,
                                  const Encoding &to) {
  struct Step {
    int64_t axis;
    Period period;
    int64_t lead;
    int64_t count;
  };
  // Extend the ends while the tensor is still small. The last axis comes first
  // because the others have wider pixels to work on.
  EncodedValue tensor = input;
  Shape shape(input.getShape());
  SmallVector<Step, 3> steps;
  for (int64_t axis = axes.size(); axis > 0; --axis) {
    const Resampling &resampling = axes[axis - 1];
    if (resampling.isIdentity())
      continue;
    shape[axis] = resampling.results.size();
    Step step{axis, *Period::find(resampling, tosa.target), 0, 0};
    step.count = llvm::divideCeil(shape[axis], step.period.phases.size());
    int64_t end = resampling.inputSize;
    for (const Taps &taps : step.period.phases) {
      step.lead = std::max(step.lead, -taps.first);
      end =
          std::max(end, taps.getEnd() + (step.count - 1) * step.period.stride);
    }
    tensor.value = padFromItself(tosa, tensor.value, PadMode::replicate, axis,
                                 step.lead, end - resampling.inputSize);
    steps.push_back(step);
  }
  for (const Step &step : steps) {
    Encoding next = &step == &steps.back()
                        ? to
                        : getIntermediateEncoding(tosa, axes[step.axis - 1],
                                                  tensor.encoding);
    tensor = convolvePhases(tosa, tensor, step.axis, step.period, step.lead,
                            step.count, next);
  }
  tensor.value = tosa.slice(tensor.value, Shape(shape.size(), 0), shape);
  return rescale(tosa, tensor, to);
}

EncodedValue resampleLastAxis(TosaBuilder &tosa, const EncodedValue &input,
                              const Resampling &resampling,
                              const Encoding &to) {
  // Each op takes a block of results, and only the inputs that those read.
  static constexpr int64_t kFreeInputs = 32, kResultBlock = 16, kMaxOps = 32;
  ArrayRef<Taps> results = resampling.results;
  int64_t size = resampling.inputSize, count = results.size();
  int64_t countAtOnce = count;
  if (size > kFreeInputs)
    countAtOnce = llvm::alignTo(
        std::max<int64_t>(count * kFreeInputs / size - kResultBlock,
                          llvm::divideCeil(count, kMaxOps)),
        kResultBlock);

  EncodedValue pixels = asPixels(tosa, input);
  SmallVector<Value> parts;
  for (int64_t done = 0; done < count; done += countAtOnce) {
    ArrayRef<Taps> block = results.drop_front(done).take_front(countAtOnce);
    int64_t first = size, end = 0;
    for (const Taps &taps : block) {
      first = std::min(first, taps.first);
      end = std::max(end, taps.getEnd());
    }
    Value band = tosa.slice(pixels.value, 3, {first, end - first, 1});
    parts.push_back(convolve(tosa, input.with(band),
                             buildMatrix(block, first, end, input.encoding), to)
                        .value);
  }
  return {reshapeAlong(tosa, tosa.concat(parts, 3), input.getShape(),
                       getRank(input.value) - 1),
          to};
}

} // namespace mlir::armedge
