#ifndef ARMEDGE_TOSAFILE_LOSTOUTPUTS_H
#define ARMEDGE_TOSAFILE_LOSTOUTPUTS_H

#include "mlir/IR/Value.h"

namespace mlir::armedge {

/// Vela merges a transpose with the view or transpose before it if it is that
/// tensor's only reader, and overlooks that the tensor may be an output. Tells
/// whether `output` is in such a place.
bool isLostByVela(Value output);

} // namespace mlir::armedge

#endif // ARMEDGE_TOSAFILE_LOSTOUTPUTS_H
