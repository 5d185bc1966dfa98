// An input that the device takes as a camera's uint8 pixels.

#ifndef ARMEDGE_DIALECT_PIXELINPUT_H
#define ARMEDGE_DIALECT_PIXELINPUT_H

#include "armedge/Support/PixelScaling.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge {

/// On an argument: a dictionary. The argument holds the real numbers
/// `pixel - zero_point`. With `axis`, `means` and `stds`, PyTorch's model takes
/// the pixels normalized by those, and otherwise as they are.
inline constexpr StringLiteral kPixelsMark = "armedge.pixels";

struct PixelInput {
  /// Nothing if the argument has no mark, or one that does not fit it.
  static std::optional<PixelInput> of(func::FuncOp function, unsigned index);

  void markOn(func::FuncOp function, unsigned index) const;

  /// These two take PyTorch's tensor.
  HostTensor toPixels(const HostTensor &values) const;
  HostTensor toArgument(const HostTensor &values) const;

  /// The quantized element type in which the argument is exact.
  Type getExactType(bool isSigned, MLIRContext *context) const;

  int64_t zeroPoint = 0;
  /// Its axis is PyTorch's.
  std::optional<PixelScaling> scaling;
};

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_PIXELINPUT_H
