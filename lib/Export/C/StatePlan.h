// Where the C keeps each state tensor between two inferences.

#ifndef ARMEDGE_LIB_EXPORT_C_STATEPLAN_H
#define ARMEDGE_LIB_EXPORT_C_STATEPLAN_H

#include "armedge/Target/NpuProgram.h"

namespace mlir::armedge {

/// No other variable shares a line of the cache with what the NPU writes.
inline constexpr int64_t kCacheLine = 32;
/// The C's arrays are of words.
inline constexpr int64_t kWordBytes = 4;

/// Between two inferences the caller owns the places of the inputs and outputs,
/// and the rest of the arena is free to hold state.
struct StatePlan {
  enum class Home {
    /// Where the NPU left it. It moves ahead of the next inference.
    Result,
    /// Where the NPU will read it. It moves after each inference.
    Argument,
    /// A variable of its own.
    Copy
  };

  /// The state is the last of the program's inputs and of its outputs.
  StatePlan(const NpuProgram &program, size_t stateCount);

  std::vector<Home> homes;
  /// The states that move ahead of an inference, such that none overwrites one
  /// that has yet to.
  std::vector<size_t> loadOrder;
  /// The copies, and the flag that tells whether there is any state yet.
  int64_t variableBytes = 0;
};

/// The byte with which `memset` gives `tensor`, if there is one.
std::optional<uint8_t> findRepeatedByte(const HostTensor &tensor);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_C_STATEPLAN_H
