// A faster sum of two int8 images of few channels, for the U55.

#ifndef ARMEDGE_CONVERSION_RECIPES_SUMOFIMAGES_H
#define ARMEDGE_CONVERSION_RECIPES_SUMOFIMAGES_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

/// What the graph around a sum adds to its cost as a convolution.
struct SumContext {
  /// How many of the operands cannot be written straight into a concat.
  int64_t copies = 0;
  bool feedsTable = false;
};

/// The U55 adds at a third of the rate at which it convolves, so the sum may be
/// a 1x1 convolution of both operands side by side. Its weights must then be as
/// the operands' scales are to each other. Declines if no two int8 numbers come
/// close to that, or if it cannot pay. The result may lie a code from that of
/// the plain sum.
std::optional<EncodedValue> addImages(TosaBuilder &tosa,
                                      const EncodedValue &lhs,
                                      const EncodedValue &rhs,
                                      const Encoding &to, SumContext context);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_SUMOFIMAGES_H
