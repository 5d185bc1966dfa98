// The rewrite of armedge-fold-sliced-concats, for passes that need it sooner.

#ifndef ARMEDGE_QUANTIZATION_SLICEDCONCATS_H
#define ARMEDGE_QUANTIZATION_SLICEDCONCATS_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::armedge {

void populateSlicedConcatPatterns(RewritePatternSet &patterns);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_SLICEDCONCATS_H
