// An input whose normalization has moved from the graph to the boundary.

#ifndef ARMEDGE_DIALECT_INPUTNORMALIZATION_H
#define ARMEDGE_DIALECT_INPUTNORMALIZATION_H

#include "armedge/Support/HostTensor.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge {

/// On an argument: a dictionary of an `axis` of PyTorch's tensor, and of the
/// `means` and positive `gains` along it. The argument holds
/// `(x - mean) * gain`, where `x` is the user's input.
inline constexpr StringLiteral kNormalizationMark = "armedge.normalization";

struct InputNormalization {
  /// Nothing if the argument has no mark, or one that does not fit it.
  static std::optional<InputNormalization> of(func::FuncOp function,
                                              unsigned index);

  void markOn(func::FuncOp function, unsigned index) const;

  /// `values` are in the order of the argument's dimensions.
  HostTensor apply(const HostTensor &values) const;

  /// This is an axis of the argument, which may be permuted.
  int64_t axis = 0;
  std::vector<double> means, gains;
};

/// Makes the user's `inputs` what the arguments of `function` hold.
void normalizeInputs(func::FuncOp function, MutableArrayRef<HostTensor> inputs);

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_INPUTNORMALIZATION_H
