// The scales that a model brings with it, for every importer.

#ifndef ARMEDGE_IMPORT_LAYERS_QUANTIZATION_H
#define ARMEDGE_IMPORT_LAYERS_QUANTIZATION_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

struct GivenScales {
  /// One of each, or one for each index along `axis`.
  SmallVector<double> scales, zeroPoints;
  /// The range of the codes.
  double min, max;
  std::optional<int64_t> axis;
};

/// The element type whose codes are `storage`. Null if the node is refused.
Type getQuantizedType(NodeBuilder &node, const GivenScales &given,
                      Type storage);

Value quantize(NodeBuilder &node, Value input, Type quantized);

/// `codes` are the result of `quantize`, a stored tensor, or plain integers.
Value dequantize(NodeBuilder &node, Value codes, Type quantized);

/// The codes of a value that was dequantized, or else the value itself.
Value skipDequantize(Value value);

/// As `permuteTo`, but a stored tensor stays one, with its scales.
Value permuteWeight(NodeBuilder &node, Value weight, ArrayRef<int64_t> order);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_QUANTIZATION_H
