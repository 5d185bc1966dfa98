// The interpreter's hot loops, built for each instruction set and chosen at run
// time.

#ifndef ARMEDGE_LIB_TOSAINTERPRETER_LOOPS_H
#define ARMEDGE_LIB_TOSAINTERPRETER_LOOPS_H

#include "Arithmetic.h"
#include "Window.h"

namespace mlir::armedge::tosa_kernels {

struct Rescaling {
  /// The channels, repeated until a loop over them is worth vectorizing.
  SmallVector<int32_t, 0> multipliers, shifts;
  /// Undoes the sign extension of an unsigned input.
  int32_t inputBitmask = -1;
  int32_t inputZeroPoint, outputZeroPoint;
  int32_t low, high;
  bool scale32, doubleRound;
};

/// `begin` is a multiple of the number of `rescaling.shifts`.
Fault rescaleElements(const Rescaling &rescaling, const HostTensor &input,
                      HostTensor &result, int64_t begin, int64_t end);

/// Adds to the pixels of `sums` from `begin` to `end`. The weights have the
/// type of the sums, and an input of integers is int16.
void addDepthwiseProducts(const HostTensor &input, const Window &window,
                          const HostTensor &weights, HostTensor &sums,
                          int64_t begin, int64_t end);

/// Adds the product of the int16 `input` and a row of the int8 `weights` to
/// each of `count` sums from `first`.
void addDotProducts(const HostTensor &input, const HostTensor &weights,
                    HostTensor &sums, int64_t first, int64_t count);

} // namespace mlir::armedge::tosa_kernels

#endif // ARMEDGE_LIB_TOSAINTERPRETER_LOOPS_H
