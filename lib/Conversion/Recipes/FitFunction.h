// Functions that an int16 table alone would blur: those with a jump, with a
// pole, with a narrow knee or with many periods.

#ifndef ARMEDGE_CONVERSION_RECIPES_FITFUNCTION_H
#define ARMEDGE_CONVERSION_RECIPES_FITFUNCTION_H

#include "Core/TosaBuilder.h"
#include "Recipes/ScalarFunction.h"

namespace mlir::armedge {

/// Applies `function` by one table where that serves. Otherwise it tries each
/// fit below on all codes, and builds the best.
EncodedValue applyFunction(TosaBuilder &tosa, const EncodedValue &input,
                           const Encoding &to, const ScalarFunction &function);

/// The values of every so many codes of int16, from the lowest up.
HostTensor listArguments(const Encoding &from, int64_t stride);

/// For a constant or a ReLU with a bump near 0, as a sigmoid or SiLU is, gives
/// the bump a table of its own, or else entries that suit it. None for any
/// other function, and for a narrow range.
std::optional<EncodedValue> applyKnee(TosaBuilder &tosa,
                                      const EncodedValue &input,
                                      const Encoding &to,
                                      const ScalarFunction &function);

/// A function's values at all codes of int16, from the lowest up.
struct SampledFunction {
  static constexpr int64_t kSize = 1 << 16;

  const ScalarFunction &function;
  EncodedValue input;
  Encoding to;
  HostTensor arguments;
  /// They are limited to what `to` holds, and a neighbour stands in for a NaN.
  SmallVector<double> values;
};

/// One way to compute a function.
struct FunctionFit {
  /// The host's estimate of what it gives at each code.
  SmallVector<double> values;
  std::function<EncodedValue(TosaBuilder &)> build;
};

/// Each code takes the nearest entry on its own side of a jump, and that
/// entry's slope. This serves one jump between any two entries.
FunctionFit fitJumps(const SampledFunction &sampled);

/// The entries lie ever closer towards the place that `earlier` fits worst.
/// With `adds`, the table adds to `earlier` what that lacks.
FunctionFit fitPole(const SampledFunction &sampled, const FunctionFit &earlier,
                    bool adds);

/// Both split a value in int32, however many whole numbers it passes. The first
/// serves a clamped line in the whole number, the second a function of the
/// rest.
std::optional<FunctionFit> fitStairs(const SampledFunction &sampled,
                                     const WholeSplit &split);
std::optional<FunctionFit> fitPeriod(const SampledFunction &sampled,
                                     const WholeSplit &split);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_FITFUNCTION_H
