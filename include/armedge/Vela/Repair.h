// Gets a right binary from a Vela that has miscompiled a graph.

#ifndef ARMEDGE_VELA_REPAIR_H
#define ARMEDGE_VELA_REPAIR_H

#include "armedge/Artifact/CheckBinary.h"
#include "armedge/Vela/RegionGraph.h"

namespace mlir::armedge {

/// A binary failed its check, and no repair helped.
class WrongBinary : public llvm::ErrorInfo<WrongBinary, llvm::StringError> {
public:
  explicit WrongBinary(const std::string &message)
      : ErrorInfo(message, llvm::inconvertibleErrorCode()) {}

  static inline char ID; // NOLINT(readability-identifier-naming)
};

/// Finds the op that Vela gets wrong, and puts barriers around it until the
/// binary passes its check. `fault` is that of the binary of `job`. The error
/// names the layer.
Expected<CompiledRegion> repairRegion(Vela &vela, const VelaJob &job,
                                      ArrayRef<Origin> origins,
                                      const TestVectors &vectors,
                                      const BinaryFault &fault);

} // namespace mlir::armedge

#endif // ARMEDGE_VELA_REPAIR_H
