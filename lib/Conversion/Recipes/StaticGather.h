// Gathers slices at positions that are known at compile time.

#ifndef ARMEDGE_CONVERSION_RECIPES_STATICGATHER_H
#define ARMEDGE_CONVERSION_RECIPES_STATICGATHER_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

/// Whether gatherStatically can do without thousands of ops. `size` is that of
/// the axis in all sources together.
bool canGatherStatically(int64_t size, ArrayRef<int64_t> positions,
                         const Encoding &encoding, const Target &target);

/// The slices along `axis` at `positions`, which count through all `sources`
/// as if they had been joined. They have one encoding.
Value gatherStatically(TosaBuilder &tosa, ArrayRef<EncodedValue> sources,
                       int64_t axis, ArrayRef<int64_t> positions);

/// Whether gatherAtRunTime can serve.
bool canGatherAtRunTime(int64_t size, const Encoding &encoding,
                        const Target &target);

/// Uses TOSA's GATHER, with a vector of int32 positions that lie within `axis`.
/// The result has the right elements in some shape.
Value gatherAtRunTime(TosaBuilder &tosa, Value input, int64_t axis,
                      Value positions);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_STATICGATHER_H
