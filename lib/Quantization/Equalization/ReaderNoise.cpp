#include "Equalization/ReaderNoise.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

ReaderNoise::ReaderNoise(WeightedOpInterface reader, size_t channels)
    : scheme(getScheme(reader)), energies(channels) {
  HostTensor weights = getStoredValues(reader.getWeight());
  inputsPerOutput = weights.getDim(1);
  taps = countElements(weights.getShape().drop_front(2));
  reader.forEachKernel(weights.values<float>(),
                       [&](int64_t, int64_t channel, ArrayRef<float> kernel) {
                         float largest = 0;
                         for (float tap : kernel) {
                           largest = std::max(largest, std::abs(tap));
                           energies[channel] += tap * tap;
                         }
                         kernels.push_back({int32_t(channel), largest});
                       });
}

double ReaderNoise::ofWeights(const ChannelStatistics &input,
                              ArrayRef<double> factors) const {
  std::vector<double> variances, inverses;
  for (auto [channel, factor] : llvm::zip_equal(input.channels, factors)) {
    double count = input.count, mean = channel.sum / count;
    variances.push_back((channel.sumOfSquares / count - mean * mean) * factor *
                        factor);
    inverses.push_back(1 / factor);
  }
  double overallLargest = 0, overallVariance = 0, weightNoise = 0;
  for (ArrayRef<Kernel> rest = kernels; !rest.empty();
       rest = rest.drop_front(inputsPerOutput)) {
    double largest = 0, variance = 0;
    for (Kernel kernel : rest.take_front(inputsPerOutput)) {
      largest = std::max(largest, kernel.largest * inverses[kernel.channel]);
      variance += variances[kernel.channel];
    }
    weightNoise += largest * largest * variance;
    overallLargest = std::max(overallLargest, largest);
    overallVariance += variance;
  }
  if (!scheme.perChannel)
    weightNoise = overallLargest * overallLargest * overallVariance;
  double codes = llvm::maxIntN(scheme.weightBits);
  return weightNoise * double(taps) / (codes * codes);
}

} // namespace mlir::armedge
