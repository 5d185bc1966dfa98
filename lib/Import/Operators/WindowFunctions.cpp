// The window functions of signal processing, as stored tensors.

#include "Core/Recipes.h"
#include "Operators/Operators.h"
#include <numbers>

namespace mlir::armedge {

/// `getHeight` takes a place along the function, from -1 to 1.
static Value makeWindowFunction(Call &call,
                                function_ref<double(double)> getHeight) {
  call.ignore({"device"});
  int64_t length = call.integer("window_length");
  int64_t span = call.flag("periodic", true) ? length : length - 1;
  if (!requireTableSize(call, length))
    return {};
  HostTensor heights = HostTensor::allocate(DType::F32, length);
  for (auto [index, height] : llvm::enumerate(heights.mutableValues<float>()))
    height = length == 1 ? 1 : getHeight(2.0 * index / span - 1);
  return makeTable(call, heights);
}

static Value sumCosines(Call &call, double constant, double first,
                        double second = 0) {
  return makeWindowFunction(call, [&](double place) {
    double angle = std::numbers::pi * place;
    return constant + first * std::cos(angle) + second * std::cos(2 * angle);
  });
}

static Value buildHamming(Call &call) {
  double alpha = call.real("alpha", 0.54);
  return sumCosines(call, alpha, call.real("beta", 0.46));
}

static Value buildBartlett(Call &call) {
  return makeWindowFunction(call,
                            [](double place) { return 1 - std::abs(place); });
}

/// The modified Bessel function of order 0, by its series.
static double besselI0(double x) {
  double total = 1, term = 1;
  for (int k = 1; term > total * 1e-12; ++k) {
    term *= x * x / (4.0 * k * k);
    total += term;
  }
  return total;
}

static Value buildKaiser(Call &call) {
  // Beyond this, PyTorch's floats overflow.
  static constexpr double kLargestBeta = 88;
  double beta = call.real("beta", 12);
  if (!call.require(std::abs(beta) <= kLargestBeta, "its beta is too large"))
    return {};
  double peak = besselI0(beta);
  return makeWindowFunction(call, [&](double place) {
    return besselI0(beta * std::sqrt(1 - place * place)) / peak;
  });
}

void addWindowFunctionOperators(OperatorTable &table) {
  table.add("hann_window",
            [](Call &call) { return sumCosines(call, 0.5, 0.5); });
  table.add("blackman_window",
            [](Call &call) { return sumCosines(call, 0.42, 0.5, 0.08); });
  table.add("hamming_window", buildHamming);
  table.add("bartlett_window", buildBartlett);
  table.add("kaiser_window", buildKaiser);
}

} // namespace mlir::armedge
