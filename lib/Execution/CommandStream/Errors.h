// Makes the simulator's errors.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_ERRORS_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_ERRORS_H

#include "armedge/Execution/CommandStream/Commands.h"

namespace mlir::armedge::npu {

template <typename... Arguments>
Error makeFault(const char *format, Arguments &&...arguments) {
  return llvm::make_error<StreamError>(
      StreamError::Kind::Fault,
      llvm::formatv(format, std::forward<Arguments>(arguments)...).str());
}

/// For a value that `what` names, such as "an accumulator", and that lies in
/// `found` where only `allowed` has a known result.
Error checkRange(StringRef what, Interval found, Interval allowed);

/// `what` completes "the simulator does not know".
Error makeUnsupported(const Twine &what);

/// Says in `error`, which may be a success, where it arose.
Error locate(Error error, StringRef command, int64_t offset);
Error locate(Error error, const Command &command);

/// Such as "the scratch area".
std::string describeRegion(int region);

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_ERRORS_H
