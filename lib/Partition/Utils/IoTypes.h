// The types that the user asks for at the model's boundary.

#ifndef ARMEDGE_PARTITION_UTILS_IOTYPES_H
#define ARMEDGE_PARTITION_UTILS_IOTYPES_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// One entry, `[NAME=]TYPE[:SCALE[:ZERO_POINT]]`.
struct IoTypeRequest {
  static Expected<IoTypeRequest> parse(StringRef text);

  /// The element type for a tensor that the model holds as `inner`, a quantized
  /// element type. That may be null; so is the result if it needs one.
  Type resolve(Type inner, MLIRContext *context) const;

  std::string name;
  DType dtype;
  std::optional<double> scale;
  int64_t zeroPoint = 0;
};

/// The request, if any, that applies to each argument and result.
struct IoTypeRequests {
  /// Fails if an entry is malformed or does not fit `entry`.
  static Expected<IoTypeRequests> match(ArrayRef<std::string> entries,
                                        func::FuncOp entry);

  std::vector<std::optional<IoTypeRequest>> arguments;
  std::vector<std::optional<IoTypeRequest>> results;
};

/// A quantized element type that spans all codes of `dtype`.
Type getQuantizedType(DType dtype, double scale, int64_t zeroPoint,
                      MLIRContext *context);

/// A quantized element type whose codes cover the real numbers from `low` to
/// `high`, and 0.
Type getCoveringType(DType dtype, double low, double high,
                     MLIRContext *context);

/// The type with codes of `dtype` that comes closest to the quantized `type`.
Type changeStorage(Type type, DType dtype);

} // namespace mlir::armedge

#endif // ARMEDGE_PARTITION_UTILS_IOTYPES_H
