// Changes single operations in a command stream.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_PATCH_STREAMEDITOR_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_PATCH_STREAMEDITOR_H

#include "Decode/Decoder.h"

#include <map>

namespace mlir::armedge::npu {

/// Copies a stream from front to back. Registers persist, so the editor sets
/// back those that it has changed before the next operation runs.
class StreamEditor {
public:
  using Registers = std::map<int, int64_t>;

  explicit StreamEditor(StringRef commands) : given(commands) {}

  /// Copies all before `command`, and leaves that out. What follows takes its
  /// place.
  void replace(const Command &command);

  /// Runs the replaced operation with other values in some registers.
  void runChanged(const Registers &changes) { run(replaced, changes); }
  /// Adds an operation.
  void insert(Opcode opcode, const Registers &changes = {}) {
    run(uint32_t(opcode), changes);
  }

  // The rest is for a U55 or U65.

  /// Runs the replaced kernel on other maps, which are NHWC and of one tile.
  void runOn(const FeatureMap &input, const FeatureMap &output,
             int blockDependency);
  /// Runs the replaced convolution with other weights, a stream for each core.
  void runWith(ArrayRef<Span> weights);
  void waitForKernels();

  /// Copies the rest, and returns the new commands.
  std::string finish();

private:
  void copyUpTo(size_t end);
  void append(uint32_t word);
  void run(uint32_t operation, const Registers &changes);

  StringRef given;
  size_t position = 0;
  uint32_t replaced = 0;
  std::string edited;
  /// What the given stream has set, and where the NPU holds something else.
  Registers intended, changed;
};

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_PATCH_STREAMEDITOR_H
