// Executes the command stream of an Ethos-U55, U65 or U85 on the host.

#ifndef ARMEDGE_EXECUTION_COMMANDSTREAM_SIMULATOR_H
#define ARMEDGE_EXECUTION_COMMANDSTREAM_SIMULATOR_H

#include "armedge/Execution/CommandStream/StreamError.h"

#include <memory>
#include <vector>

namespace mlir::armedge::npu {

/// The numbers of the base addresses that runtimes give the NPU.
constexpr int kConstantRegion = 0, kScratchRegion = 1, kFastRegion = 2;

/// Bytes in one of the regions.
struct Span {
  int region = kScratchRegion;
  int64_t offset = 0;
  int64_t size = 0;
};

/// What a runtime gives the driver for one inference. A region beyond the three
/// usual ones is as large as its inputs and outputs need.
struct Job {
  /// The driver's actions, with the commands among them.
  StringRef payload;
  StringRef constants;
  int64_t scratchBytes = 0;
  /// Where a file does not record it, the stream gets what it uses.
  std::optional<int64_t> fastBytes;
  /// Only these hold values at the start.
  SmallVector<Span> inputs;
  /// These must hold values at the end.
  SmallVector<Span> outputs;
};

/// Every error of this class is a `StreamError`.
class Simulator {
public:
  /// Makes all checks that depend on no input: bounds, unwritten bytes,
  /// overlaps, waits, BLOCKDEP and tables. `job.constants` must outlive the
  /// result.
  static Expected<std::unique_ptr<Simulator>> create(const Job &job);

  virtual ~Simulator() = default;

  /// The NPU that the stream is for, such as "ethos-u55-128".
  virtual std::string getAccelerator() const = 0;

  /// From the bytes of each input to those of each output. Fails if a weight
  /// stream is damaged, or a result's value on hardware is unknown. Safe to
  /// call from several threads at once.
  virtual Expected<std::vector<std::string>>
  run(ArrayRef<StringRef> inputs) const = 0;
};

/// A line on the NPU that `payload` is for, and one for each of its operations
/// up to the first that cannot be decoded.
Expected<std::string> listCommands(StringRef payload);

} // namespace mlir::armedge::npu

#endif // ARMEDGE_EXECUTION_COMMANDSTREAM_SIMULATOR_H
