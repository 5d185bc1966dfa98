// Gets a right binary from a Vela that has miscompiled a graph.

#ifndef ARMEDGE_LIB_VELA_REPAIR_H
#define ARMEDGE_LIB_VELA_REPAIR_H

#include "armedge/Artifact/CheckBinary.h"
#include "armedge/Vela/RegionGraph.h"

namespace mlir::armedge {

/// Finds the op that Vela gets wrong, and puts barriers around it until the
/// binary passes its check. `fault` is that of the binary of `job`. The error
/// names the layer.
Expected<CompiledRegion> repairRegion(Vela &vela, const VelaJob &job,
                                      ArrayRef<Origin> origins,
                                      const TestVectors &vectors,
                                      const BinaryFault &fault);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_VELA_REPAIR_H
