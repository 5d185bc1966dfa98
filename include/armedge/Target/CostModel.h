// Roughly what an NPU's work costs, for the choices that come before Vela's own
// estimates. Only the order of two such figures means anything.

#ifndef ARMEDGE_TARGET_COSTMODEL_H
#define ARMEDGE_TARGET_COSTMODEL_H

#include "armedge/Support/Target.h"

namespace mlir::armedge {

/// A convolution takes as long for fewer output channels as for this many.
inline constexpr int64_t kConvChannelBlock = 8;
/// A pool takes as long for fewer channels as for this many.
inline constexpr int64_t kPoolChannelBlock = 16;

/// The sizes of one convolution on one image.
struct ConvolutionSize {
  int64_t pixels, taps, inputsPerGroup, outputs;
  int64_t weights, zeroWeights;
};

/// A gather takes `count` of the `size` slices of `[outer, size, inner]`.
struct GatherSize {
  int64_t outer, size, inner, count;
};

/// So many `matrices` of `[rows, depth]` by `[depth, columns]`.
struct MatmulSize {
  /// The most that the second operands take as weights, with their padding.
  int64_t countPackedBytes() const;

  int64_t matrices, rows, depth, columns;
};

/// The estimates are in cycles.
struct CostModel {
  static CostModel of(const Target &target);

  double estimateConvolution(const ConvolutionSize &size) const;
  /// What any op takes at the least if a table is fused into it.
  double estimateTable(int64_t elements) const { return double(elements); }
  /// A sum of two tensors, where it is an op of its own.
  double estimateSum(int64_t elements) const;
  double estimateCopy(int64_t elements) const { return double(elements); }
  /// An elementwise op or a copy, with the start of an op of its own.
  double estimatePass(int64_t elements) const;
  /// Each of the `runs` of evenly spaced slices is an op of its own.
  double estimateGatherByRuns(const GatherSize &size, int64_t runs) const;
  /// The weights are a matrix of zeros and ones.
  double estimateGatherByConvolution(const GatherSize &size) const;

  /// With indices that come at run time. Without a gather of its own, the NPU
  /// compares each index with every position.
  double estimateGatherAtRunTime(const GatherSize &size, bool hasGather) const;

  /// A plain loop on the CPU beside the NPU, at the same clock.
  static double estimateCpuPass(int64_t elements);
  /// What the CPU takes to start one more region, and to hear of its end.
  static constexpr double kCyclesOfAddedRegion = 20000;

  /// A product of two activations in int8, without a matrix unit.
  double estimateMatmul(const MatmulSize &size) const;
  /// The same as convolutions, with the packing of their weights.
  double estimateRuntimeProduct(const MatmulSize &size) const;
  /// What it takes to start so many more kernels, and to wait for all so often.
  static double estimateAddedCommands(int64_t kernels, int64_t waits);

  // At 16 bits, the NPU multiplies at half the rate and moves twice the bytes.
  // These two give the cycles that this adds.
  double estimateWiderProducts(int64_t products, bool areOfMatmul) const;
  double estimateWiderElements(int64_t elements) const;

  /// What a small layer takes to start, and to wait for the one before it.
  static constexpr double kCyclesOfAddedLayer = 800;

  double weightBytesPerCycle;
  /// Without a matrix unit, each product of a matmul is an element of a tensor.
  bool hasMatrixUnit;
  /// Whether a constant operand comes from flash anew for every pixel, which is
  /// ten times slower than a depthwise convolution by it.
  bool rereadsConstantOperands;
  /// Whether an op can write its result transposed, at no cost. A transpose of
  /// its own is then slow, above all on rows beyond `longestFastRow`.
  bool transposesWhileWriting;
  int64_t longestFastRow;
  /// Whether two taps of up to 16 channels are faster than one of twice as
  /// many.
  bool prefersTapsToDepth;
  /// Whether a kernel's taps really run four at a time. Vela's estimate says so
  /// for the U85 too, whose weights are laid out for five.
  bool takesTapsInFours;
  /// Whether a sum is a part of the op before it.
  bool addsWhileWriting;
  /// A convolution takes this many more pixels at once along W than along H.
  int64_t pixelsAlongRow;
};

} // namespace mlir::armedge

#endif // ARMEDGE_TARGET_COSTMODEL_H
