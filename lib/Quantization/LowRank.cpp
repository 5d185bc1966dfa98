#include "armedge/Quantization/LowRank.h"
#include "Rounding/Patches.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Kernels/Gemm.h"
#include "armedge/Kernels/VectorLoops.h"
#include "llvm/Support/Parallel.h"
#include <numeric>
#include <random>

namespace mlir::armedge {

/// More rows of a layer's input than this are not looked at.
static constexpr int64_t kMostRows = 1024;
static constexpr int kIterations = 6;

static HostTensor getWeightBehind(Value weight) {
  auto observer = weight.getDefiningOp<ObserveOp>();
  return getStoredValues(observer ? observer.getInput() : weight);
}

int64_t getLargestUsefulRank(Operation *op) {
  auto linear = dyn_cast<LinearOp>(op);
  if (!linear || (linear.getBias() && !isStored(linear.getBias())))
    return 0;
  HostTensor weight = getWeightBehind(linear.getWeight());
  if (!weight || weight.getDType() != DType::F32 || weight.getRank() != 2 ||
      weight.getNumElements() == 0)
    return 0;
  return (weight.getNumElements() - 1) / (weight.getDim(0) + weight.getDim(1));
}

/// `lhs * rhs`, or with `transposesRhs` `lhs * rhs^T`.
static HostTensor multiplyMatrices(const HostTensor &lhs, const HostTensor &rhs,
                                   bool transposesRhs = false) {
  int64_t columns = rhs.getDim(transposesRhs ? 0 : 1);
  auto result = HostTensor::allocate(DType::F32, {lhs.getDim(0), columns});
  gemm(lhs.getDim(0), columns, lhs.getDim(1),
       {lhs.values<float>().data(), lhs.getDim(1)},
       {rhs.values<float>().data(), rhs.getDim(1), transposesRhs},
       result.mutableValues<float>().data(), columns);
  return result;
}

static MutableArrayRef<float> getMatrixRow(HostTensor &matrix, int64_t row) {
  return matrix.mutableValues<float>().slice(row * matrix.getDim(1),
                                             matrix.getDim(1));
}

static double getDotProduct(ArrayRef<float> lhs, ArrayRef<float> rhs) {
  return std::inner_product(lhs.begin(), lhs.end(), rhs.begin(), 0.0);
}

static void scaleRow(MutableArrayRef<float> row, double factor) {
  for (float &value : row)
    value *= float(factor);
}

/// Gram-Schmidt, twice over, since the rows are nearly parallel. A row that
/// adds nothing to those before it becomes 0.
static void orthonormalizeRows(HostTensor &matrix) {
  static constexpr double kNothing = 1e-12;
  for (int64_t index = 0; index < matrix.getDim(0); ++index) {
    MutableArrayRef<float> row = getMatrixRow(matrix, index);
    double whole = getDotProduct(row, row);
    for (int pass = 0; pass < 2; ++pass)
      for (int64_t before = 0; before < index; ++before) {
        ArrayRef<float> other = getMatrixRow(matrix, before);
        VectorLoops::get().addScaled(other, float(-getDotProduct(row, other)),
                                     row.data());
      }
    double rest = getDotProduct(row, row);
    scaleRow(row, rest > kNothing * whole ? 1 / std::sqrt(rest) : 0);
  }
}

namespace {
/// What the samples have shown of the input of one weight.
struct InputRows {
  /// Keeps every `stride`th row, and thins them out whenever they get too many.
  void add(const HostTensor &rows) {
    for (int64_t row = 0; row < rows.getDim(0); ++row, ++seen) {
      if (seen % stride == 0)
        kept.emplace_back(rows.values<float>().slice(row * width, width));
      if (kept.size() < kMostRows)
        continue;
      for (size_t index = 1; index < kMostRows / 2; ++index)
        kept[index] = std::move(kept[2 * index]);
      kept.resize(kMostRows / 2);
      stride *= 2;
    }
  }

  /// Returns `R` with `R^T R` as the covariance of the layer's results. Few
  /// rows span few directions, and other data will have others. So independent
  /// noise on each input joins them, the more the fewer they are.
  HostTensor findSpread(const HostTensor &weight,
                        std::vector<float> &means) const {
    static constexpr double kInputsPerDoubt = 4, kShareOfOthers = 0.25;
    auto count = int64_t(kept.size());
    means.assign(width, 0);
    for (const std::vector<float> &row : kept)
      VectorLoops::get().addScaled(row, 1 / float(count), means.data());
    double doubt = double(width) / kInputsPerDoubt;
    double ofRow = 1 / std::sqrt(double(count) + doubt);
    auto centred = HostTensor::allocate(DType::F32, {count, width});
    std::vector<double> variances(width);
    for (auto [index, row] : llvm::enumerate(kept))
      for (auto [to, value, mean, variance] : llvm::zip_equal(
               getMatrixRow(centred, int64_t(index)), row, means, variances)) {
        variance += std::pow(value - mean, 2) / double(count);
        to = float((value - mean) * ofRow);
      }
    double typical = llvm::sum_of(variances) / double(width);

    HostTensor noise = weight.permuted({1, 0}).clone();
    if (!(typical > 0) || !std::isfinite(typical))
      return noise;
    for (auto [input, variance] : llvm::enumerate(variances))
      scaleRow(getMatrixRow(noise, int64_t(input)),
               ofRow *
                   std::sqrt(doubt * (variance + kShareOfOthers * typical)));
    HostTensor seenResults = multiplyMatrices(centred, weight, true);
    auto spread =
        HostTensor::allocate(DType::F32, {count + width, weight.getDim(0)});
    llvm::copy(noise.values<float>(),
               llvm::copy(seenResults.values<float>(),
                          spread.mutableValues<float>().data()));
    return spread;
  }

  int64_t width;
  int64_t seen = 0, stride = 1;
  std::vector<std::vector<float>> kept;
};
} // namespace

/// By orthogonal iteration, from a fixed random start.
static PrincipalComponents findComponents(const HostTensor &weight,
                                          const InputRows &inputs,
                                          int64_t rank) {
  PrincipalComponents found;
  HostTensor spread = inputs.findSpread(weight, found.meanInput);
  HostTensor basis = HostTensor::allocate(DType::F32, {rank, weight.getDim(0)});
  std::minstd_rand random(rank);
  for (float &value : basis.mutableValues<float>())
    value = float(random()) / float(std::minstd_rand::max()) - 0.5F;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    basis = multiplyMatrices(multiplyMatrices(basis, spread, true), spread);
    orthonormalizeRows(basis);
  }
  HostTensor features = multiplyMatrices(basis, spread, true);
  found.encoder = multiplyMatrices(basis, weight);
  found.decoder = basis;
  for (int64_t index = 0; index < rank; ++index) {
    ArrayRef<float> feature = getMatrixRow(features, index);
    double deviation = std::sqrt(getDotProduct(feature, feature));
    scaleRow(getMatrixRow(found.encoder, index),
             deviation > 0 ? 1 / deviation : 0);
    scaleRow(getMatrixRow(found.decoder, index), deviation);
  }
  return found;
}

HostTensor PrincipalComponents::approximate(int64_t rank) const {
  auto takeRows = [&](const HostTensor &matrix) {
    int64_t width = matrix.getDim(1);
    return matrix.strided({rank, width}, {width, 1}, 0);
  };
  return multiplyMatrices(takeRows(decoder).permuted({1, 0}),
                          takeRows(encoder));
}

Expected<std::vector<PrincipalComponents>>
findPrincipalComponents(ArrayRef<RankRequest> requests,
                        const Simulation *simulation) {
  std::vector<InputRows> inputs;
  DenseMap<Value, SmallVector<std::pair<Operation *, size_t>, 1>> readers;
  for (auto [index, request] : llvm::enumerate(requests)) {
    inputs.push_back({getShape(request.weight).back()});
    for (OpOperand &use : request.weight.getUses())
      if (auto op = WeightedOpInterface::ofWeight(use))
        readers[op.getInput()].emplace_back(op, index);
  }
  auto tap = [&](Value value, const HostTensor &tensor) -> OrderedStep {
    if (!readers.contains(value) || tensor.getNumElements() == 0)
      return {};
    return [&, value, tensor] {
      for (auto [op, index] : readers.at(value))
        inputs[index].add(gatherPatches(op, tensor).permuted({1, 0}));
      return Error::success();
    };
  };
  if (simulation)
    if (Error error = simulation->stream("Factoring weights", kMostRows, tap))
      return error;

  std::vector<PrincipalComponents> found(requests.size());
  llvm::parallelFor(0, requests.size(), [&](size_t index) {
    found[index] = findComponents(getWeightBehind(requests[index].weight),
                                  inputs[index], requests[index].rank);
  });
  return found;
}

double estimateWorkOfComponents(const RankRequest &request) {
  // Gram-Schmidt sums in doubles, one at a time.
  static constexpr double kSlowness = 50;
  ArrayRef<int64_t> shape = getShape(request.weight);
  return kIterations * double(request.rank * shape[0]) *
         (2 * double(kMostRows + shape[1]) + kSlowness * double(request.rank));
}

} // namespace mlir::armedge
