// A 2-D convolution on its way to one TOSA op, for the recipes that fit it.

#ifndef ARMEDGE_CONVERSION_RECIPES_CONVOLUTION_H
#define ARMEDGE_CONVERSION_RECIPES_CONVOLUTION_H

#include "Recipes/Filter.h"

namespace mlir::armedge {

/// The NPU has larger dilations only as one op for each phase of the input.
inline constexpr int64_t kMaxNpuDilation = 2;

/// A rewrite must promise this share of the cycles or less to be made.
inline constexpr double kWorthwhileShare = 0.9;

/// An image of so few channels leaves most of the NPU's multipliers idle.
inline constexpr int64_t kThinChannels = 4;

/// An axis is 0 for H and 1 for W.
struct Convolution {
  int64_t getSize(int64_t axis) const { return inputShape[axis + 1]; }
  int64_t getKernel(int64_t axis) const {
    return filter.weights.getDim(axis + 1);
  }
  int64_t countWindows(int64_t axis) const {
    return window[axis].countWindows(getSize(axis), getKernel(axis));
  }
  Shape getResultShape() const {
    return {inputShape[0], countWindows(0), countWindows(1),
            filter.getNumOutputs()};
  }
  /// Whether the convolution does nothing along `axis`.
  bool isPointwise(int64_t axis) const {
    return getKernel(axis) == 1 && window[axis] == WindowAxis();
  }

  /// Drops the taps that only ever meet padding, and tightens the windows.
  Convolution tightened() const;

  /// Puts zeros between the taps along `axis`, so that their distance is
  /// `dilation`, a divisor of the present one.
  Convolution withDilation(int64_t axis, int64_t dilation) const;

  /// Adapts it to an input whose channels hold `block` neighbours along `axis`,
  /// the last of them padded. `block` divides the stride; there are no groups.
  Convolution folded(int64_t axis, int64_t block) const;

  /// Whether folding the stride along `axis` is a mere reshape of a thin image.
  bool foldsForFree(int64_t axis) const {
    return axis == 1 && inputShape[3] <= kThinChannels &&
           getSize(axis) % window[axis].stride == 0;
  }

  bool fitsKernelBuffer(const Target &target) const;

  /// The estimate is infinite if the kernel does not fit.
  double estimateCycles(const Target &target) const;

  /// One CONV2D or DEPTHWISE_CONV2D, and its RESCALE.
  EncodedValue emit(TosaBuilder &tosa, const EncodedValue &input,
                    const Encoding &to) const;

  Shape inputShape;
  Filter filter;
  Window window;
};

/// Rearranges a dilation above the NPU's own. Declines if `conv`, whose windows
/// are tight, is best as it is.
std::optional<EncodedValue> reduceDilation(TosaBuilder &tosa,
                                           const EncodedValue &input,
                                           const Convolution &conv,
                                           const Encoding &to);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_CONVOLUTION_H
