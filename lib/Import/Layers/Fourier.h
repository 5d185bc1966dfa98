// Fourier transforms as layers with stored weights, for every importer.

#ifndef ARMEDGE_IMPORT_LAYERS_FOURIER_H
#define ARMEDGE_IMPORT_LAYERS_FOURIER_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

/// A complex tensor, as two float tensors of one shape. A real one has a null
/// imaginary part.
struct ComplexTensor {
  /// The last axis of `pairs` holds both parts, or has size 1 for the real one.
  static ComplexTensor fromPairs(NodeBuilder &node, Value pairs);
  /// Both parts along a new last axis.
  Value toPairs(NodeBuilder &node) const;

  /// Applies a linear function to each part.
  ComplexTensor map(function_ref<Value(Value)> function) const;

  Value real, imaginary;
};

/// A discrete Fourier transform of `length` points, times `factor`.
struct Dft {
  /// The spectrum of a real signal is given by its first `length / 2 + 1` bins.
  enum class Half {
    None,
    /// Only those are computed.
    Result,
    /// Only those are read, and the result is real.
    Input,
  };

  int64_t length;
  /// This only turns the sign of the exponent, and does not divide by `length`.
  bool isInverse = false;
  Half half = Half::None;
  double factor = 1;
};

/// Transforms along `axis`, which is static and not negative. The input is cut
/// to the transform's length, or filled up with zeros.
ComplexTensor transformAxis(NodeBuilder &node, ComplexTensor input,
                            int64_t axis, const Dft &dft);

/// From `[rows, samples]` to `[rows, frames, bins]`: transforms the whole
/// frames that start every `hop` samples, each times `window`. That is a real
/// vector of the transform's length, or null.
ComplexTensor transformFrames(NodeBuilder &node, ComplexTensor signal,
                              Value window, int64_t hop, const Dft &dft);

/// From `[rows, frames, bins]` to `[rows, samples]`: transforms each frame,
/// multiplies it by `window`, and adds them up `hop` samples apart.
ComplexTensor overlapFrames(NodeBuilder &node, ComplexTensor spectra,
                            Value window, int64_t hop, const Dft &dft);

/// The `[1, samples]` sums of the squares of `count` windows that overlap so.
Value overlapSquaredWindows(NodeBuilder &node, Value window, int64_t hop,
                            OpFoldResult count);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_FOURIER_H
