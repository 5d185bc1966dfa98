// The hot loops, built for each instruction set and chosen at run time.

#ifndef ARMEDGE_KERNELS_VECTOR_H
#define ARMEDGE_KERNELS_VECTOR_H

#include "armedge/Kernels/Elementwise.h"

namespace mlir::armedge {

/// `out` has room for as many floats as the input, and may be the input itself.
/// All of them pass NaN on.
struct VectorLoops {
  static const VectorLoops &get();

  void (*activate)(Activation activation, ArrayRef<float> in, float *out);
  void (*combine)(Arithmetic arithmetic, const BroadcastRun &run,
                  const float *lhs, const float *rhs, float *out);
  void (*clamp)(ArrayRef<float> in, float low, float high, float *out);
  /// `(in - center) * scale + shift`.
  void (*rescale)(ArrayRef<float> in, float center, float scale, float shift,
                  float *out);
  double (*sum)(ArrayRef<float> in);
  double (*sumSquares)(ArrayRef<float> in, float center);
  /// The one that may overlook a NaN.
  float (*findMax)(ArrayRef<float> in);

  /// `out[i] = bias + sum(weights[t] * in[taps[t] + i])`.
  void (*sumTaps)(const float *in, ArrayRef<int64_t> taps, const float *weights,
                  float bias, MutableArrayRef<float> out);
};

} // namespace mlir::armedge

#endif // ARMEDGE_KERNELS_VECTOR_H
