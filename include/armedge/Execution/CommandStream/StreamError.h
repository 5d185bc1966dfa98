// Why a command stream cannot be decoded or executed.

#ifndef ARMEDGE_EXECUTION_COMMANDSTREAM_STREAMERROR_H
#define ARMEDGE_EXECUTION_COMMANDSTREAM_STREAMERROR_H

#include "armedge/Support/Error.h"

#include <optional>

namespace mlir::armedge::npu {

class StreamError : public llvm::ErrorInfo<StreamError> {
public:
  enum class Kind {
    /// The stream is at fault: it breaks a rule of the NPU, or asks for a
    /// result whose value on hardware is unknown.
    Fault,
    /// The stream may be right, but the simulator does not know a command or a
    /// setting in it.
    Unsupported,
  };

  StreamError(Kind kind, std::string problem)
      : kind(kind), problem(std::move(problem)) {}

  /// Such as "CONV at 0x1a4: it reads byte 16 of the scratch area, which
  /// nothing has written".
  void log(raw_ostream &out) const override;
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }

  static inline char ID; // NOLINT(readability-identifier-naming)

  Kind kind;
  std::string problem;
  /// The command's name, and its offset in bytes as in Vela's listing.
  std::string command;
  std::optional<int64_t> offset;
};

/// Whether `error` is a `StreamError` of the kind `Unsupported`.
bool isUnsupported(Error &error);

} // namespace mlir::armedge::npu

#endif // ARMEDGE_EXECUTION_COMMANDSTREAM_STREAMERROR_H
