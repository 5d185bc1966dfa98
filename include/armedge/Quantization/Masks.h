// Tells the values that only mask others from those that mean a quantity.

#ifndef ARMEDGE_QUANTIZATION_MASKS_H
#define ARMEDGE_QUANTIZATION_MASKS_H

namespace mlir::armedge {

/// Magnitudes from here on stand for infinity, as in attention masks.
inline constexpr float kMaskMagnitude = 0x1p50F;

/// Those from here on may do so: -1e3 with a score added, or -1e4 scaled down.
inline constexpr float kLeastMaskMagnitude = 900;

/// An offset that is positive, or not as deep as this, is more likely the mean
/// of a quantity.
inline constexpr double kLeastAddedMask = -9000;

/// 16 bits hold a mask as it is, up to this many times the other values.
inline constexpr double kInt16MaskRatio = 256;

/// Whether `magnitude` stands apart as a mask does, where the smaller values of
/// its tensor go up to `reach`.
inline bool standsApart(double magnitude, double reach) {
  static constexpr double kGap = 32;
  return magnitude >= kGap * reach &&
         magnitude >= (reach > 0 ? kLeastMaskMagnitude : kMaskMagnitude);
}

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_MASKS_H
