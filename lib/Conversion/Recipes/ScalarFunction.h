// A unary or pointwise op, as the function that a table samples.

#ifndef ARMEDGE_CONVERSION_RECIPES_SCALARFUNCTION_H
#define ARMEDGE_CONVERSION_RECIPES_SCALARFUNCTION_H

#include "Core/Encoding.h"
#include "armedge/Support/HostTensor.h"

namespace mlir::armedge {

/// A place where a function splits a value into a whole number and a rest. A
/// sine does so too: it depends only on the rest of its turns.
struct WholeSplit {
  enum class Kind { Floor, Ceil, Trunc, Nearest };

  Kind kind;
  /// What is split is `factor` times this value of the op or its region.
  Value value;
  double factor = 1;
  /// Whether the function may jump there, as a sine does not.
  bool jumps = true;
};

/// The op must be one that the host can evaluate.
class ScalarFunction {
public:
  ScalarFunction(Operation *op, const Encoding &input);

  HostTensor evaluate(const HostTensor &arguments) const;

  /// `arguments` are the values of neighbouring codes. A threshold or a whole
  /// number may have been rounded to the code beside it, so that code gets the
  /// function's value at the very place.
  HostTensor evaluateCodes(const HostTensor &arguments) const;

  ArrayRef<WholeSplit> getSplits() const { return splits; }
  SmallVector<double> evaluateSplit(const WholeSplit &split,
                                    const HostTensor &arguments) const;

  /// By how much a value may fall short of a whole number and count as that,
  /// where one code of the input changes the value by `step`.
  double getSlack(const WholeSplit &split, double step) const;

private:
  void snapToThresholds(MutableArrayRef<float> arguments) const;
  void snapToEdges(const WholeSplit &split, HostTensor &arguments) const;

  Operation *op;
  Encoding input;
  SmallVector<WholeSplit> splits;
};

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_SCALARFUNCTION_H
