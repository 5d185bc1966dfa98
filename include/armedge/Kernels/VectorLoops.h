// The hot loops over floats, built for each instruction set and chosen at run
// time.

#ifndef ARMEDGE_KERNELS_VECTORLOOPS_H
#define ARMEDGE_KERNELS_VECTORLOOPS_H

#include "armedge/Kernels/Elementwise.h"

namespace mlir::armedge {

/// `out` has room for as many floats as the input, and may be the input itself.
/// The loops pass NaN on, unless they say otherwise.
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
  /// This one may overlook a NaN.
  float (*findMax)(ArrayRef<float> in);

  /// `out[i] = bias + sum(weights[t] * in[taps[t] + i])`.
  void (*sumTaps)(const float *in, ArrayRef<int64_t> taps, const float *weights,
                  float bias, MutableArrayRef<float> out);
  /// `out += factor * in`, where the product is rounded first.
  void (*addScaled)(ArrayRef<float> in, float factor, float *out);
  void (*addScaledDoubles)(ArrayRef<double> in, double factor, double *out);
  /// `out[r * outStride + c] = dot(lhs[r], rhs[c])`, for dense rows of `depth`.
  void (*dotRows)(const float *lhs, int64_t rows, const float *rhs,
                  int64_t columns, int64_t depth, float *out,
                  int64_t outStride);
  /// `to[c * toStride + r] = from[r * fromStride + c]`.
  void (*transpose)(const float *from, int64_t fromStride, float *to,
                    int64_t toStride, int64_t rows, int64_t columns);
  /// Stores `clamp(round(in * factor) + zeroPoint, low, high)` as `dtype`.
  /// Halves round to even, and NaN becomes `low`.
  void (*quantize)(ArrayRef<float> in, float factor, double zeroPoint,
                   double low, double high, DType dtype, void *codes);
};

} // namespace mlir::armedge

#endif // ARMEDGE_KERNELS_VECTORLOOPS_H
