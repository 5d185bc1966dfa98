// Two-dimensional convolution of NHWC tensors, the NPU's cheapest way to do
// most things.

#ifndef ARMEDGE_CONVERSION_RECIPES_FILTER_H
#define ARMEDGE_CONVERSION_RECIPES_FILTER_H

#include "Recipes/Window.h"

namespace mlir::armedge {

struct Filter {
  /// Each weight stands for itself, and there is no bias.
  static Filter plain(const HostTensor &weights);

  /// Builds a weighted op's filter. `weights` is its weight operand's data,
  /// rearranged; `bias` may be null.
  static Filter of(const HostTensor &weights, Value weight, Value bias);

  /// Gives each of `channels` channels `factor` times the sum of its window.
  static Filter summing(int64_t channels, int64_t height, int64_t width,
                        double factor, const Encoding &input);

  /// Keeps a huge bias from overflowing between `input` and `to`: it shrinks
  /// where its channel saturates either way, or else the weights get coarser.
  Filter withRoomForBias(const Encoding &input, const Encoding &to) const;
  /// `count` of this filter side by side, each on inputs of its own.
  Filter repeated(int64_t count) const;

  /// Element `i` along `axis` of the weights is the present `sources[i]`, or
  /// zero where that is negative.
  Filter withTaps(int64_t axis, ArrayRef<int64_t> sources) const;

  /// `count` output channels from `first` on. There must be no groups.
  Filter withOutputs(int64_t first, int64_t count) const;

  /// `count` groups from `first` on as one, with zeros between them.
  Filter mergeGroups(int64_t first, int64_t count) const;

  int64_t getNumOutputs() const { return weights.getDim(0); }
  int64_t getInputsPerGroup() const { return weights.getShape().back(); }

  /// `[outputs, kernel..., inputs / groups]`, as int8 codes or floats.
  HostTensor weights;
  /// What one code of each output channel stands for.
  SmallVector<double> scales;
  /// Real numbers, one per output channel.
  SmallVector<double> bias;
  int64_t groups = 1;
  int64_t bits = 8;
  /// The weights are 2:4 along their last axis, and rewrites must keep them so.
  bool isSparse = false;
};

/// Whether `convolve` can fit a kernel to `target`.
bool isKernelLegal(KernelSize kernel, const Window &window,
                   const Target &target);

/// Takes any stride, dilation, padding and groups. Padding is the real number
/// 0. An int32 result has the scale of `to` only if the input is int16: from
/// int8 it is the accumulator as it stands, and all of the filter's scales must
/// be equal. Defined in FitConvolution.cpp.
EncodedValue convolve(TosaBuilder &tosa, const EncodedValue &input,
                      const Filter &filter, const Encoding &to,
                      Window window = {});

/// Concatenates what `convolveGroup` makes of ungrouped parts of `filter` and
/// their channels of `input`. Both it and the parts' results have rank 4.
EncodedValue convolveByGroups(
    TosaBuilder &tosa, const EncodedValue &input, const Filter &filter,
    function_ref<EncodedValue(const EncodedValue &, const Filter &)>
        convolveGroup);

/// `input * factors + offsets`, with one of each per element of the last axis.
EncodedValue scaleChannels(TosaBuilder &tosa, const EncodedValue &input,
                           ArrayRef<double> factors, ArrayRef<double> offsets,
                           const Encoding &to);

/// Rescales where Vela could fuse that with no other op. A depthwise
/// convolution is then twice as fast.
EncodedValue rescaleAlone(TosaBuilder &tosa, const EncodedValue &input,
                          const Encoding &to);

/// Puts neighbouring pixels of a few channels side by side, so that they fill
/// the NPU's blocks of channels. Leaves any other tensor as it is.
EncodedValue asWidePixels(TosaBuilder &tosa, const EncodedValue &input);

/// `input` as `[1, H, W, C]`, with its last axis as C.
EncodedValue asPixels(TosaBuilder &tosa, const EncodedValue &input);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_FILTER_H
