// Activations whose range is so wide that few entries would fall on their knee.

#include "Recipes/Arithmetic.h"
#include "Recipes/FitFunction.h"
#include "Recipes/Table.h"

namespace mlir::armedge {

/// How far from 0 `bump` changes, in codes.
static int64_t findReach(ArrayRef<float> bump, double tolerance) {
  auto countFlat = [&](auto &&values) {
    auto first = values.begin();
    return llvm::find_if(values,
                         [&](float value) {
                           return std::abs(value - *first) > tolerance;
                         }) -
           first;
  };
  return SampledFunction::kSize / 2 -
         std::min(countFlat(bump), countFlat(llvm::reverse(bump)));
}

/// The root mean square of what one table would get wrong within `reach`.
static double getErrorOfOneTable(ArrayRef<float> bump, int64_t reach) {
  double sum = 0;
  for (int64_t code : llvm::seq(-reach, reach)) {
    int64_t index = code - INT16_MIN, past = index % kInt16TableStep;
    double error = std::lerp(double(bump[index - past]),
                             double(bump[index - past + kInt16TableStep]),
                             double(past) / kInt16TableStep) -
                   bump[index];
    sum += error * error;
  }
  return std::sqrt(sum / double(2 * reach));
}

/// A chord lies on one side of a curve, and later sums do not average that
/// error out. So each entry moves by the mean error of the chords beside it.
static HostTensor getBalancedEntries(const ScalarFunction &function,
                                     const HostTensor &arguments) {
  HostTensor middles = arguments.clone();
  float step = float(arguments.getElement(1) - arguments.getElement(0));
  for (float &argument : middles.mutableValues<float>())
    argument += step / 2;
  HostTensor exact = function.evaluate(arguments),
             entries = exact.cast(DType::F64).clone();
  middles = function.evaluate(middles);
  MutableArrayRef<double> values = entries.mutableValues<double>();
  for (int64_t index : llvm::seq(exact.getNumElements() - 1)) {
    double peak = (exact.getElement(index) + exact.getElement(index + 1)) / 2 -
                  middles.getElement(index);
    values[index] -= peak / 3;
    values[index + 1] -= peak / 3;
  }
  return entries;
}

std::optional<EncodedValue> applyKnee(TosaBuilder &tosa,
                                      const EncodedValue &input,
                                      const Encoding &to,
                                      const ScalarFunction &function) {
  // No common activation has a knee that a narrower range would blur.
  static constexpr double kLeastRange = 32;
  // Shares of the bump's height.
  static constexpr double kFlat = 0x1p-9, kBlurred = 0x1p-3, kJump = 0.25;
  if (input.encoding.getReach() < kLeastRange || !function.getSplits().empty())
    return std::nullopt;
  HostTensor arguments = listArguments(input.encoding, 1);
  ArrayRef<float> xs = arguments.values<float>();
  std::array far{xs[xs.size() * 3 / 4], xs.back()};
  HostTensor ends =
      function.evaluate(HostTensor::copyOf<float>(2, far)).cast(DType::F32);
  ArrayRef<float> ys = ends.values<float>();
  bool rises = ys[1] - ys[0] > (far[1] - far[0]) / 2;
  auto getBump = [&](const HostTensor &points) {
    HostTensor values = function.evaluate(points).cast(DType::F32).clone();
    for (auto [value, x] :
         llvm::zip(values.mutableValues<float>(), points.values<float>()))
      value -= rises ? std::max(x, 0.0f) : 0;
    return values;
  };

  HostTensor sampled = getBump(arguments);
  ArrayRef<float> bump = sampled.values<float>();
  if (!llvm::all_of(bump, [](float value) { return std::isfinite(value); }))
    return std::nullopt;
  auto [low, high] = std::ranges::minmax(bump);
  double height = high - low;
  int64_t reach = findReach(bump, kFlat * height);
  auto jumps = [&](float left, float right) {
    return std::abs(right - left) > kJump * height;
  };
  if (reach <= 0 || 4 * reach > INT16_MAX ||
      std::ranges::adjacent_find(bump, jumps) != bump.end())
    return std::nullopt;
  // The passes over a large tensor pay only where a table misses the knee
  // wholly.
  static constexpr int64_t kLargeTensor = 1 << 16;
  bool isLarge = countElements(input.getShape()) > kLargeTensor;
  if (getErrorOfOneTable(bump, reach) < (isLarge ? 1 : kBlurred) * height) {
    if (!rises)
      return std::nullopt;
    return lookUpAll(tosa, input, to,
                     std::bind_front(getBalancedEntries, std::cref(function)));
  }

  // The rescale saturates, and beyond the knee the bump is constant. With twice
  // its reach, next to nothing is left of an exponential tail.
  EncodedValue near = rescale(
      tosa, input, tosa.reaching(2 * double(reach) * input.encoding.scale));
  if (!rises)
    return lookUpAll(tosa, near, to, getBump);
  return add(
      tosa, clamp(tosa, input, 0, INFINITY),
      lookUpAll(tosa, near, tosa.reaching(2 * std::max(-low, high)), getBump),
      to);
}

} // namespace mlir::armedge
