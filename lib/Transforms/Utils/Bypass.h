// Takes an op that changes no value out of the graph.

#ifndef ARMEDGE_TRANSFORMS_UTILS_BYPASS_H
#define ARMEDGE_TRANSFORMS_UTILS_BYPASS_H

#include "armedge/Dialect/Ops.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::armedge {

/// Replaces `op` by `source`. A dequantize and a quantize that then meet cancel
/// or become a requantization.
void bypass(Operation *op, Value source, PatternRewriter &rewriter);

/// Bypasses an armedge op whose folder finds that it returns an operand.
LogicalResult bypassIfFolds(Operation *op, PatternRewriter &rewriter);

} // namespace mlir::armedge

#endif // ARMEDGE_TRANSFORMS_UTILS_BYPASS_H
