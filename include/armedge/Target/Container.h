// The block container that ExecuTorch's Ethos-U runtime loads.

#ifndef ARMEDGE_TARGET_CONTAINER_H
#define ARMEDGE_TARGET_CONTAINER_H

#include "armedge/Target/NpuProgram.h"

namespace mlir::armedge {

/// An input or output of the TOSA graph that Vela was given.
struct GraphTensor {
  Shape shape;
  int64_t elementSize;
  /// False for an input on which no output depends.
  bool isUsed = true;
};

/// Checks Vela's tensors against the graph's, and puts back the unused inputs
/// that Vela drops. A runtime copies those too, so they get a place in the
/// scratch area that no other input has, which may enlarge it. With
/// `separatesIo`, they must have regions of their own, as on Linux.
Error matchGraphTensors(VelaResult &result, ArrayRef<GraphTensor> inputs,
                        ArrayRef<GraphTensor> outputs,
                        bool separatesIo = false);

std::string writeContainer(const NpuProgram &program);

/// A container does not record the size of the fast scratch area.
Expected<NpuProgram> readContainer(StringRef bytes);

} // namespace mlir::armedge

#endif // ARMEDGE_TARGET_CONTAINER_H
