#include "armedge/Quantization/Gptq.h"
#include "Rounding/Patches.h"
#include "armedge/Kernels/Gemm.h"
#include "armedge/Kernels/VectorLoops.h"
#include "armedge/Quantization/Weights.h"
#include "llvm/Support/Parallel.h"
#include <bitset>
#include <numeric>

namespace mlir::armedge {

/// Correlations are followed within runs of this many inputs, which bounds both
/// time and memory.
static constexpr int64_t kMaxBlockSize = 400;

/// With more weights to a channel, one scale fits about as well as another.
static constexpr int64_t kMaxFittedDepth = 64;

/// 0 for an op whose weight is not `[outputs, inputs of one output...]`.
static int64_t countGroups(Operation *op) {
  auto weighted = cast<WeightedOpInterface>(op);
  return weighted.getTransposed() ? 0 : weighted.getGroups();
}

static int64_t getSafeBlockSize(ObserveOp weight, int64_t numSamples) {
  static constexpr int64_t kPatchesPerInput = 8;
  int64_t results = 0, outputs = std::max<int64_t>(getShape(weight).front(), 1);
  for (Operation *layer : weight->getUsers())
    results += countElements(getShape(layer->getResult(0)));
  return std::min(results / outputs * numSamples / kPatchesPerInput,
                  kMaxBlockSize);
}

std::optional<GptqRounder>
GptqRounder::create(ObserveOp weight, std::optional<size_t> numSamples) {
  int64_t maxSize =
      numSamples ? getSafeBlockSize(weight, *numSamples) : kMaxBlockSize;
  int64_t groups = countGroups(*weight->user_begin());
  int64_t depth = countElements(getShape(weight).drop_front());
  GptqRounder rounder;
  rounder.weight = weight;
  rounder.pattern = SparsePattern::of(weight);
  if (groups == 0 || std::min(depth, maxSize) < 2 ||
      llvm::any_of(weight->getUsers(), [&](Operation *layer) {
        return countGroups(layer) != groups;
      }))
    return rounder.pattern ? std::optional(rounder) : std::nullopt;
  rounder.groups = groups;
  if (rounder.pattern) {
    rounder.positions = rounder.pattern->listGroups();
    depth = rounder.positions.size();
  }
  int64_t size =
      llvm::alignTo(llvm::divideCeil(depth, llvm::divideCeil(depth, maxSize)),
                    rounder.pattern ? SparsePattern::kGroupSize : 1);
  for (int64_t group = 0; group < groups; ++group)
    for (int64_t first = 0; first < depth; first += size)
      rounder.blocks.push_back({group, first, std::min(size, depth - first)});
  return rounder;
}

/// Brings the middle axis of `[any, weights of a row, length]` into the order
/// of the blocks. The result has the first two axes as one.
HostTensor GptqRounder::sortByGroups(const HostTensor &tensor,
                                     int64_t length) const {
  if (!pattern)
    return tensor;
  int64_t runSize = pattern->channels * pattern->stride * length;
  int64_t runs = tensor.getNumElements() / runSize;
  HostTensor sorted = HostTensor::allocate(
      DType::F32, {runs * int64_t(positions.size()), length});
  const float *from = tensor.values<float>().data();
  float *to = sorted.mutableValues<float>().data();
  for (int64_t run = 0; run < runs; ++run, from += runSize)
    for (int64_t position : positions)
      to = position < 0 ? std::fill_n(to, length, 0)
                        : std::copy_n(from + position * length, length, to);
  return sorted;
}

void GptqRounder::add(Operation *layer, const HostTensor &input,
                      const HostTensor &exact) {
  if (input.getNumElements() == 0 || blocks.empty())
    return;
  auto gather = [&](const HostTensor &tensor) {
    HostTensor inOrder = gatherPatches(layer, tensor);
    return sortByGroups(inOrder, inOrder.getDim(1));
  };
  HostTensor patches = gather(input);
  HostTensor errors = exact ? subtract(gather(exact), patches) : HostTensor();
  int64_t width = patches.getDim(0), length = patches.getDim(1);
  count += length;
  llvm::parallelForEach(blocks, [&](Block &block) {
    int64_t size = block.size,
            offset = (block.group * (width / groups) + block.first) * length;
    auto accumulate = [&](const HostTensor &other, std::vector<double> &sums,
                          std::vector<float> &products) {
      ArrayRef<float> data = other.values<float>().slice(offset, size * length);
      sums.resize(size);
      products.resize(size * size);
      gemm(size, size, length,
           {patches.values<float>().data() + offset, length},
           {data.data(), length, /*transposed=*/true}, products.data(), size,
           /*accumulate=*/true);
      for (auto [index, sum] : llvm::enumerate(sums))
        sum += VectorLoops::get().sum(data.slice(index * length, length));
    };
    accumulate(patches, block.sums, block.products);
    if (errors)
      accumulate(errors, block.errorSums, block.errorProducts);
  });
}

namespace {
/// The covariance of a block's inputs as `L D L^T`, the strongest input last.
/// The groups of a sparse weight stay together.
class Factors {
public:
  Factors(const GptqRounder::Block &block, int64_t count, bool isSparse)
      : block(block), count(count), isSparse(isSparse), size(block.size),
        order(size), lower(size * size), diagonal(size, INFINITY) {
    std::iota(order.begin(), order.end(), 0);
    double trace = 0, power = 0;
    for (int64_t index : order) {
      trace += std::max(getCovariance(index, index), 0.0);
      power += block.products[index * size + index];
    }
    if (!std::isfinite(power) || power == 0)
      return;
    int64_t together = isSparse ? kGroupSize : 1;
    std::vector<double> strengths(size / together);
    for (int64_t index : order)
      strengths[index / together] += getCovariance(index, index);
    auto rank = [&](int64_t index) {
      return std::tuple(strengths[index / together], index / together,
                        getCovariance(index, index));
    };
    llvm::stable_sort(order, [&](int64_t left, int64_t right) {
      return rank(left) < rank(right);
    });
    double share = hasNoisyInputs() ? 1e-4 : 5e-4;
    eliminate((share * trace + 1e-5 * power) / double(size));
  }

  /// For each of `outputs` rows of `weights`, by how much the least-squares fit
  /// to the exact result would move each weight when its turn comes.
  ///
  /// Let `C` be the covariance of the inputs, and `E` their covariance with the
  /// exact inputs less themselves. The fit moves a row `w` by `C^-1 E w`.
  /// Rounding spreads each move through `L^-T`, so it is handed
  /// `D^-1 L^-1 E w`.
  std::vector<float> getRefit(const float *weights, int64_t outputs,
                              int64_t stride) const {
    std::vector<float> refit(outputs * size), solved(size * size);
    if (!hasNoisyInputs())
      return refit;
    for (int64_t step = 0; step < size; ++step) {
      float *row = &solved[step * size];
      for (int64_t column = 0; column < size; ++column)
        row[column] = float(block.errorProducts[order[step] * size + column] -
                            block.sums[order[step]] * block.errorSums[column] /
                                double(count));
      for (int64_t before = 0; before < step; ++before)
        VectorLoops::get().addScaled(
            ArrayRef(solved).slice(before * size, size),
            -lower[step * size + before], row);
    }
    gemm(outputs, size, size, {weights, stride},
         {solved.data(), size, /*transposed=*/true}, refit.data(), size);
    // With few patches for each weight, a full fit would follow their noise.
    double trust = 1 / (1 + 6 * double(size) / double(count));
    for (auto [index, move] : llvm::enumerate(refit))
      move = std::isfinite(move) ? float(move * trust / diagonal[index % size])
                                 : 0;
    return refit;
  }

  /// `owed` starts as a row of the refit. Returns the power of the error that
  /// this leaves in the result.
  double round(float *weights, float *owed, float scale, float highest) const {
    double noise = 0;
    Kept kept = Kept().set();
    for (int64_t step = size - 1; step >= 0; --step) {
      if (isSparse && (step + 1) % kGroupSize == 0)
        kept = chooseKept(weights, owed, step + 1 - kGroupSize);
      float &weight = weights[order[step]];
      float code = kept[step % kGroupSize]
                       ? std::nearbyint((weight + owed[step]) / scale)
                       : 0;
      float rounded = std::clamp(code, -highest, highest) * scale;
      if (double error = weight + owed[step] - rounded;
          std::isfinite(diagonal[step]))
        noise += diagonal[step] * error * error;
      VectorLoops::get().addScaled(ArrayRef(lower).slice(step * size, step),
                                   weight - rounded, owed);
      weight = rounded;
    }
    return noise;
  }

  /// A few weights, as of a depthwise filter, have little room to make up for
  /// each other. But some slightly larger scale nearly fits them all.
  float fitScale(const float *weights, const float *owed, float least,
                 float highest) const {
    static constexpr int kCandidates = 64;
    static constexpr float kMostGrowth = 0.25;
    std::pair<double, float> best{INFINITY, least};
    for (int index = 0; index < kCandidates; ++index) {
      SmallVector<float, kMaxFittedDepth> copy(weights, weights + size),
          debts(owed, owed + size);
      float scale = least * (1 + kMostGrowth * float(index) / kCandidates);
      best = std::min(
          best, {round(copy.data(), debts.data(), scale, highest), scale});
    }
    return best.second;
  }

private:
  static constexpr int64_t kGroupSize = SparsePattern::kGroupSize;
  using Kept = std::bitset<kGroupSize>;

  /// Tries each pair of the group whose steps begin at `first`. A weight that
  /// stays takes on all that it is owed, and so leaves no noise.
  Kept chooseKept(const float *weights, const float *owed,
                  int64_t first) const {
    static constexpr unsigned kPairs[] = {0b1100, 0b1010, 0b0110,
                                          0b1001, 0b0101, 0b0011};
    std::pair<double, unsigned> best{INFINITY, kPairs[0]};
    for (unsigned pair : kPairs) {
      std::array<float, kGroupSize> debts;
      std::copy_n(owed + first, kGroupSize, debts.begin());
      double noise = 0;
      for (int64_t index = kGroupSize - 1; index >= 0; --index) {
        int64_t step = first + index;
        float weight = weights[order[step]], wanted = weight + debts[index];
        bool stays = Kept(pair)[index];
        // Of inputs that the samples never moved, only the weights can tell.
        if (!stays)
          noise += (std::isfinite(diagonal[step]) ? diagonal[step] : 1) *
                   wanted * wanted;
        float moved = stays ? weight - wanted : weight;
        for (int64_t later = 0; later < index; ++later)
          debts[later] += lower[step * size + first + later] * moved;
      }
      best = std::min(best, {noise, pair});
    }
    return best.second;
  }

  /// The noise of earlier layers damps the fit by itself.
  bool hasNoisyInputs() const { return !block.errorProducts.empty(); }

  double getCovariance(int64_t row, int64_t column) const {
    return block.products[row * size + column] -
           block.sums[row] * block.sums[column] / double(count);
  }

  void eliminate(double damping) {
    // The fewer the patches, the more of their correlation is chance.
    double doubt =
        (hasNoisyInputs() ? 0.2 : 0.5) * double(size) / double(count);
    std::vector<double> upper(size * size);
    for (int64_t row = 0; row < size; ++row) {
      for (int64_t column = row; column < size; ++column)
        upper[row * size + column] = getCovariance(order[row], order[column]);
      upper[row * size + row] = upper[row * size + row] * (1 + doubt) + damping;
    }
    for (int64_t pivot = 0; pivot < size; ++pivot) {
      const double *above = &upper[pivot * size];
      if (above[pivot] <= damping / 2)
        continue;
      diagonal[pivot] = above[pivot];
      for (int64_t row = pivot + 1; row < size; ++row) {
        double factor = above[row] / above[pivot];
        lower[row * size + pivot] = float(factor);
        VectorLoops::get().addScaledDoubles({above + row, above + size},
                                            -factor, &upper[row * size + row]);
      }
    }
  }

  const GptqRounder::Block &block;
  int64_t count;
  bool isSparse;
  int64_t size;
  std::vector<int64_t> order;
  std::vector<float> lower;
  std::vector<double> diagonal;
};
} // namespace

HostTensor GptqRounder::round() const {
  ObserveOp observer = weight;
  HostTensor rounded = copyStored(observer.getInput());
  if (count == 0)
    return roundAsObserved(pattern ? pattern->prune(rounded) : rounded,
                           observer);
  QuantParams params = QuantParams::of(*observer.getQuantizedType());
  HostTensor sorted = sortByGroups(rounded, 1);
  int64_t depth = sorted.getNumElements() / rounded.getDim(0);
  int64_t outputs = rounded.getDim(0) / groups;
  bool fitsScales = !pattern && params.axis && depth <= kMaxFittedDepth &&
                    blocks.size() == groups;
  llvm::parallelForEach(blocks, [&](const Block &block) {
    int64_t firstOutput = block.group * outputs;
    float *weights = sorted.mutableValues<float>().data() +
                     firstOutput * depth + block.first;
    Factors factors(block, count, pattern.has_value());
    std::vector<float> refit = factors.getRefit(weights, outputs, depth);
    for (int64_t output = 0; output < outputs; ++output) {
      float *row = weights + output * depth,
            *owed = &refit[output * block.size];
      double &scale =
          params.scales[(firstOutput + output) % params.scales.size()];
      if (fitsScales)
        scale =
            factors.fitScale(row, owed, float(scale), float(params.maxCode));
      factors.round(row, owed, float(scale), float(params.maxCode));
    }
  });
  observer.setQuantizedType(getQuantizedType(params, observer.getContext()));
  if (!pattern)
    return sorted;
  MutableArrayRef<float> all = rounded.mutableValues<float>();
  for (auto [index, value] : llvm::enumerate(sorted.values<float>()))
    if (int64_t position = positions[index % depth]; position >= 0)
      all[index / depth * pattern->channels * pattern->stride + position] =
          value;
  return rounded;
}

Expected<llvm::MapVector<Value, GptqRounder>>
gatherMoments(const Simulation &simulation, ArrayRef<ObserveOp> weights,
              std::optional<size_t> numSamples) {
  llvm::MapVector<Value, GptqRounder> rounders;
  DenseMap<Value, SmallVector<WeightedOpInterface, 1>> readers;
  for (ObserveOp weight : weights) {
    std::optional<GptqRounder> rounder =
        GptqRounder::create(weight, numSamples);
    if (!rounder)
      continue;
    rounders.try_emplace(weight, std::move(*rounder));
    for (Operation *user : weight->getUsers())
      readers[cast<WeightedOpInterface>(user).getInput()].emplace_back(user);
  }
  if (rounders.empty())
    return rounders;

  auto tap = [&](Value value, const HostTensor &tensor) -> OrderedStep {
    if (!readers.contains(value))
      return {};
    return [&, value, tensor] {
      for (WeightedOpInterface op : readers.at(value))
        rounders.find(op.getWeight())->second.add(op, tensor);
      return Error::success();
    };
  };
  if (Error error = simulation.stream("Rounding weights", SIZE_MAX, tap))
    return error;
  return rounders;
}

} // namespace mlir::armedge
