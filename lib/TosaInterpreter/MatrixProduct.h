// Exact integer matrix products on top of the float one, which is far faster
// than a plain loop and loses nothing while its sums stay within 2^24.

#ifndef ARMEDGE_LIB_TOSAINTERPRETER_MATRIXPRODUCT_H
#define ARMEDGE_LIB_TOSAINTERPRETER_MATRIXPRODUCT_H

#include "Window.h"
#include "armedge/Support/HostTensor.h"

namespace mlir::armedge::tosa_kernels {

/// `tensor - zeroPoint` in `dtype`, which is int16 or wider and holds it.
HostTensor subtractZeroPoint(const HostTensor &tensor, int32_t zeroPoint,
                             DType dtype);

/// An operand of a product, less its zero point, as digits to the base 256
/// that are held in floats. An int16 has two digits; a float is its own digit.
struct Digits {
  Digits(const HostTensor &tensor, int32_t zeroPoint);

  /// The least significant first.
  SmallVector<HostTensor, 2> planes;
  /// No digit of an integer is larger in magnitude.
  int64_t bound;
};

/// Adds products to `sums`, which are int32, int64 or float32 and must not
/// overflow. Each pixel of `sums` gets its `window` of `input` times `weights`,
/// of the shape `[groups, taps * input channels, output channels]`. The pixels
/// are divided evenly among the groups.
void addProducts(const Digits &input, const Window &window,
                 const Digits &weights, HostTensor &sums);

} // namespace mlir::armedge::tosa_kernels

#endif // ARMEDGE_LIB_TOSAINTERPRETER_MATRIXPRODUCT_H
