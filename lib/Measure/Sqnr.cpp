#include "Sqnr.h"
#include "armedge/Artifact/Manifest.h"
#include "armedge/Quantization/Masks.h"
#include <cmath>

namespace mlir::armedge {

void SqnrMeter::Sums::add(const Sums &other) {
  count += other.count;
  signal += other.signal;
  noise += other.noise;
  least = std::min(least, other.least);
  most = std::max(most, other.most);
}

void SqnrMeter::add(const HostTensor &expected, const HostTensor &actual) {
  HostTensor wants = expected.cast(DType::F64), gots = actual.cast(DType::F64);
  bool mayHoldMasks = isFloat(expected.getDType());
  valueCount += wants.getNumElements();
  for (auto [want, got] :
       llvm::zip(wants.values<double>(), gots.values<double>())) {
    nanCount += std::isnan(want);
    if (!std::isfinite(want))
      continue;
    double magnitude = std::abs(want);
    Sums &sums = mayHoldMasks && magnitude >= kLeastMaskMagnitude
                     ? large[std::ilogb(magnitude)]
                     : ordinary;
    sums.add(
        {1, want * want, (want - got) * (want - got), magnitude, magnitude});
  }
}

SqnrMeter::Sums SqnrMeter::sumUnmasked() const {
  Sums total = ordinary;
  for (const Sums &sums : llvm::make_second_range(large)) {
    // Beside one constant, it is that which masks the large values.
    bool isVaried = total.least < total.most;
    if (total.count > 0 && standsApart(sums.least, isVaried ? total.most : 0))
      break;
    total.add(sums);
  }
  return total;
}

int64_t SqnrMeter::countFiniteMasks() const {
  double reach = sumUnmasked().most;
  int64_t count = 0;
  for (const Sums &sums : llvm::make_second_range(large))
    if (sums.least > reach && sums.least < kMaskMagnitude)
      count += sums.count;
  return count;
}

std::optional<double> SqnrMeter::getDb() const {
  constexpr double kLimit = Manifest::kSqnrLimitDb;
  Sums sums = sumUnmasked();
  if (sums.count == 0)
    return std::nullopt;
  if (sums.noise == 0)
    return kLimit;
  double db = std::round(100 * std::log10(sums.signal / sums.noise)) / 10;
  return std::isnan(db) ? -kLimit : std::clamp(db, -kLimit, kLimit);
}

} // namespace mlir::armedge
