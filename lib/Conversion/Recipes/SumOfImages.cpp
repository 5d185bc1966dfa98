#include "Recipes/SumOfImages.h"
#include "Recipes/Convolution.h"

namespace mlir::armedge {

namespace {

/// Each operand's scale is about its factor times `unit`.
struct WholeFactors {
  std::array<int64_t, 2> factors;
  double unit;
};

} // namespace

/// Returns nothing if even the best could move a sum by a tenth of its step.
static std::optional<WholeFactors>
findWholeFactors(const Encoding &lhs, const Encoding &rhs, const Encoding &to) {
  std::optional<WholeFactors> best;
  double leastError = 0.1 * to.scale;
  for (int64_t larger = 1; larger <= INT8_MAX; ++larger) {
    WholeFactors whole{{}, std::max(lhs.scale, rhs.scale) / double(larger)};
    double error = 0;
    for (auto [factor, codes] :
         llvm::zip(whole.factors, std::array{lhs, rhs})) {
      factor = std::lround(codes.scale / whole.unit);
      error += std::abs(double(factor) * whole.unit / codes.scale - 1) *
               codes.getReach();
    }
    if (error < leastError && !llvm::is_contained(whole.factors, 0))
      std::tie(best, leastError) = std::pair(whole, error);
  }
  return best;
}

static EncodedValue convolveBoth(TosaBuilder &tosa,
                                 std::array<EncodedValue, 2> operands,
                                 const WholeFactors &whole,
                                 const Encoding &to) {
  int64_t channels = operands[0].getShape()[3];
  auto filter = Filter::plain(
      HostTensor::filled(DType::I8, {channels, 1, 1, 2 * channels}, 0));
  MutableArrayRef<int8_t> codes = filter.weights.mutableValues<int8_t>();
  for (auto [side, operand, factor] : llvm::enumerate(operands, whole.factors))
    for (int64_t channel = 0; channel < channels; ++channel) {
      codes[(2 * channel + side) * channels + channel] = int8_t(factor);
      filter.bias[channel] -=
          double(factor * operand.encoding.zeroPoint) * whole.unit;
    }
  Value both = tosa.concat({operands[0].value, operands[1].value}, 3);
  return convolve(tosa, {both, tosa.symmetric(8, whole.unit)}, filter, to);
}

std::optional<EncodedValue> addImages(TosaBuilder &tosa,
                                      const EncodedValue &lhs,
                                      const EncodedValue &rhs,
                                      const Encoding &to, SumContext context) {
  ArrayRef<int64_t> shape = lhs.getShape();
  auto isInt8 = [](const Encoding &codes) {
    return codes.getBits() == 8 && !codes.isUnsigned;
  };
  if (!tosa.target.isEthosU() || tosa.costs.addsWhileWriting ||
      tosa.sparesSram() ||
      !llvm::all_of(std::array{lhs.encoding, rhs.encoding, to}, isInt8) ||
      shape != rhs.getShape() || shape.size() != 4 || shape[0] != 1 ||
      shape[3] % kConvChannelBlock != 0)
    return std::nullopt;

  int64_t pixels = shape[1] * shape[2], channels = shape[3];
  int64_t weights = 2 * channels * channels;
  double cycles = tosa.costs.estimateConvolution(
      {pixels, 1, 2 * channels, channels, weights, weights - 2 * channels});
  if (context.feedsTable)
    cycles = std::max(cycles, tosa.costs.estimateTable(pixels * channels));
  cycles += double(context.copies) * tosa.costs.estimateConvolution(
                                         {pixels, 1, 1, channels, channels, 0});
  std::optional<WholeFactors> whole;
  if (cycles <= kWorthwhileShare * tosa.costs.estimateSum(pixels * channels))
    whole = findWholeFactors(lhs.encoding, rhs.encoding, to);
  if (!whole)
    return std::nullopt;
  return convolveBoth(tosa, {lhs, rhs}, *whole, to);
}

} // namespace mlir::armedge
