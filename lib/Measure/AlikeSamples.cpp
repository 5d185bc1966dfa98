#include "armedge/Measure/AlikeSamples.h"
#include "armedge/Analysis/Work.h"
#include "armedge/Dialect/Signature.h"
#include "llvm/Support/xxhash.h"
#include <cmath>
#include <map>
#include <numeric>

namespace mlir::armedge {

Expected<std::vector<int64_t>> numberDistinctSamples(const Samples &samples) {
  std::map<SmallVector<uint64_t>, int64_t> byHashes;
  std::vector<int64_t> numbers;
  for (size_t index = 0; index < samples.size(); ++index) {
    Expected<Sample> sample = samples.read(index);
    if (!sample)
      return sample.takeError();
    SmallVector<uint64_t> hashes;
    for (const HostTensor &input : *sample)
      hashes.push_back(llvm::xxh3_64bits(
          StringRef(input.bytes().data(), input.bytes().size())));
    numbers.push_back(
        byHashes.try_emplace(hashes, int64_t(byHashes.size())).first->second);
  }
  return numbers;
}

/// Leaves of each row the direction in which it departs from their mean.
static void keepDirections(MutableArrayRef<std::vector<float>> rows) {
  std::vector<double> mean(rows.front().size());
  for (const std::vector<float> &row : rows)
    for (auto [sum, value] : llvm::zip_equal(mean, row))
      sum += value / double(rows.size());
  for (std::vector<float> &row : rows) {
    std::ranges::transform(row, mean, row.begin(), std::minus());
    double length =
        std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
    for (float &value : row)
      value = length > 0 ? float(value / length) : 0;
  }
}

/// Each row joins the most similar one before it, if that is similar enough.
static std::vector<int64_t> groupDirections(ArrayRef<std::vector<float>> rows) {
  static constexpr double kLeastCorrelation = 0.6;
  std::vector<int64_t> groups;
  int64_t count = 0;
  for (const std::vector<float> &row : rows) {
    std::pair<double, int64_t> best{kLeastCorrelation, count};
    for (auto [other, group] : llvm::zip(rows, groups))
      if (double correlation =
              std::inner_product(row.begin(), row.end(), other.begin(), 0.0);
          correlation > best.first)
        best = {correlation, group};
    groups.push_back(best.second);
    count += best.second == count;
  }
  return groups;
}

Expected<std::vector<int64_t>> groupAlikeSamples(func::FuncOp function,
                                                 StringRef samplesPath,
                                                 std::vector<int64_t> numbers) {
  // Outputs of few values are alike by chance.
  static constexpr int64_t kLeastValues = 256, kMostValues = 4096;
  static constexpr size_t kLeastGroups = 4, kLeastPerGroup = 3;
  static constexpr size_t kMostSamples = 512;
  static constexpr double kBudgets = 40;
  Signature signature(function);
  auto *output = llvm::find_if(signature.getOutputs(), [](OpOperand &use) {
    return isFloatTensor(use.get().getType()) && hasStaticShape(use.get()) &&
           countElements(getShape(use.get())) >= kLeastValues;
  });
  if (output == signature.getOutputs().end() ||
      numbers.size() > countAffordable(estimateTotalWork(function), 0,
                                       kMostSamples, kBudgets))
    return numbers;
  Expected<Simulation> simulation = Simulation::open(function, samplesPath);
  if (!simulation)
    return simulation.takeError();
  std::vector<std::vector<float>> rows;
  auto tap = [&](Value value, const HostTensor &tensor) -> OrderedStep {
    if (value != output->get())
      return {};
    HostTensor floats = tensor.cast(DType::F32);
    std::vector<float> row;
    // An odd stride falls on all channels and columns.
    int64_t count = floats.getNumElements(), stride = count / kMostValues | 1;
    for (int64_t index = 0; index < count; index += stride)
      row.push_back(floats.values<float>()[index]);
    return [&rows, row = std::move(row)] {
      rows.push_back(row);
      return Error::success();
    };
  };
  if (Error error = simulation->stream("Comparing samples", SIZE_MAX, tap))
    return error;
  if (rows.size() != numbers.size())
    return numbers;
  keepDirections(rows);
  std::vector<int64_t> groups = groupDirections(rows);
  std::vector<size_t> sizes(*llvm::max_element(groups) + 1);
  for (int64_t group : groups)
    ++sizes[group];
  // Outputs that vary in only a few ways chain up into one or two large groups.
  bool areOfOriginals = sizes.size() >= kLeastGroups &&
                        kLeastPerGroup * sizes.size() <= rows.size() &&
                        3 * *llvm::max_element(sizes) <= rows.size();
  return areOfOriginals ? groups : numbers;
}

} // namespace mlir::armedge
