// A transposed convolution, as one plain convolution for each phase.

#include "Recipes/Spatial.h"
#include <numeric>

namespace mlir::armedge {

namespace {

/// Along one axis, the results `phase`, `phase + stride`, ... of a transposed
/// convolution are a plain one by some of its taps.
struct Phases {
  /// Where the inputs that some phases read lie, from the result's own place.
  struct Reach {
    int64_t first = 0;
    int64_t kernel = 1;
    int64_t dilation = 1;
  };

  int64_t getResultSize() const {
    return (size - 1) * along.stride + along.getExtent(kernel) -
           along.padBefore - along.padAfter;
  }
  int64_t getCount() const { return std::min(along.stride, getResultSize()); }

  /// The offset of the input that `tap` takes to `phase`, if there is one.
  std::optional<int64_t> findOffset(int64_t phase, int64_t tap) const {
    int64_t distance = phase + along.padBefore - tap * along.dilation;
    if (distance % along.stride != 0)
      return std::nullopt;
    return distance / along.stride;
  }

  Reach getReach(int64_t firstPhase, int64_t count) const {
    Shape offsets;
    for (int64_t tap = 0; tap < kernel; ++tap) {
      int64_t phase =
          llvm::mod(tap * along.dilation - along.padBefore, along.stride);
      if (phase >= firstPhase && phase < firstPhase + count)
        offsets.push_back(*findOffset(phase, tap));
    }
    if (offsets.empty())
      return {};
    // Later taps read earlier inputs.
    int64_t first = offsets.back(), step = 0;
    for (int64_t offset : offsets)
      step = std::gcd(step, offset - first);
    step = std::max<int64_t>(step, 1);
    return {first, (offsets.front() - first) / step + 1, step};
  }

  Shape getSources(int64_t phase, const Reach &reach) const {
    Shape sources(reach.kernel, -1);
    for (int64_t tap = 0; tap < kernel; ++tap)
      if (std::optional<int64_t> offset = findOffset(phase, tap))
        sources[(*offset - reach.first) / reach.dilation] = tap;
    return sources;
  }

  WindowAxis getWindow(const Reach &reach) const {
    return WindowAxis::covering(size, reach.first,
                                llvm::divideCeil(getResultSize(), along.stride),
                                reach.kernel, 1, reach.dilation);
  }

  int64_t size;
  int64_t kernel;
  WindowAxis along;
};

struct TransposedConvolution {
  Value build(const Filter &filter, SmallVector<WindowAxis> windows) const;
  bool isWorthMerging(const Filter &filter) const;
  Value buildMerged(const Filter &filter,
                    SmallVector<WindowAxis> windows) const;

  TosaBuilder &tosa;
  const EncodedValue &input;
  const Encoding &to;
  SmallVector<Phases, 3> axes;
};

} // namespace

/// The phases of the last axis can be the output channels of one convolution.
/// Merging saves a copy of the result, but each phase pays for the others'
/// taps.
bool TransposedConvolution::isWorthMerging(const Filter &filter) const {
  static constexpr int64_t kProductsPerCopy = 128, kFullBlock = 16;
  const Phases &phases = axes.back();
  int64_t count = phases.getCount();
  if (filter.groups > 1 ||
      count * filter.getNumOutputs() > tosa.target.limits.maxAxis)
    return false;
  double idleTaps =
      phases.getReach(0, count).kernel - double(phases.kernel) / count;
  int64_t productsPerTap = filter.weights.getNumElements() /
                           (filter.getNumOutputs() * phases.kernel);
  bool isCheap = idleTaps * productsPerTap <= kProductsPerCopy ||
                 (filter.getNumOutputs() < kFullBlock && idleTaps <= 1);
  return tosa.target.isEthosU()
             ? tosa.chooses(Alternative::MergePhases, isCheap)
             : isCheap;
}

Value TransposedConvolution::buildMerged(
    const Filter &filter, SmallVector<WindowAxis> windows) const {
  const Phases &phases = axes.back();
  int64_t axis = axes.size(), count = phases.getCount();
  Phases::Reach reach = phases.getReach(0, count);
  Filter merged{{}, {}, {}, /*groups=*/1, filter.bits, filter.isSparse};
  Shape shape(filter.weights.getShape());
  shape[0] *= count;
  shape[axis] = reach.kernel;
  merged.weights = HostTensor::allocate(filter.weights.getDType(), shape);
  char *next = merged.weights.mutableBytes().data();
  for (int64_t phase = 0; phase < count; ++phase) {
    Filter part = filter.withTaps(axis, phases.getSources(phase, reach));
    next = llvm::copy(part.weights.bytes(), next);
    merged.scales.append(part.scales);
    merged.bias.append(part.bias);
  }
  windows.push_back(phases.getWindow(reach));
  Value result = convolveSpatial(tosa, input, merged, to, windows).value;
  shape = Shape(getShape(result));
  shape.back() = filter.getNumOutputs();
  return reshapeAlong(tosa, result, shape, axis);
}

/// `filter` and `windows` are those of one phase of each of the first axes.
Value TransposedConvolution::build(const Filter &filter,
                                   SmallVector<WindowAxis> windows) const {
  size_t index = windows.size();
  if (index == axes.size())
    return convolveSpatial(tosa, input, filter, to, windows).value;
  if (index + 1 == axes.size() && isWorthMerging(filter))
    return buildMerged(filter, windows);

  const Phases &phases = axes[index];
  SmallVector<Value> parts;
  windows.emplace_back();
  for (int64_t phase = 0; phase < phases.getCount(); ++phase) {
    Phases::Reach reach = phases.getReach(phase, 1);
    windows.back() = phases.getWindow(reach);
    parts.push_back(build(
        filter.withTaps(index + 1, phases.getSources(phase, reach)), windows));
  }
  return interleaveAlong(tosa, parts, index + 1);
}

EncodedValue convolveTransposed(TosaBuilder &tosa, const EncodedValue &input,
                                const Filter &filter, const Encoding &to,
                                ArrayRef<WindowAxis> axes) {
  TransposedConvolution conv{tosa, input, to};
  Shape shape(input.getShape());
  for (auto [index, along] : llvm::enumerate(axes)) {
    conv.axes.push_back(
        {shape[index + 1], filter.weights.getDim(index + 1), along});
    shape[index + 1] = conv.axes.back().getResultSize();
  }
  shape.back() = filter.getNumOutputs();
  return {tosa.slice(conv.build(filter, {}), Shape(shape.size(), 0), shape),
          to};
}

} // namespace mlir::armedge
