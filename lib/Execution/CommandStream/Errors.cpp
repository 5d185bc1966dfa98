#include "Errors.h"

namespace mlir::armedge::npu {

void StreamError::log(raw_ostream &out) const {
  if (offset)
    out << llvm::formatv("{0} at {1:x}: ", command, *offset);
  out << problem;
}

static Error visit(Error error, function_ref<void(StreamError &)> visitor) {
  return llvm::handleErrors(std::move(error),
                            [&](std::unique_ptr<StreamError> found) -> Error {
                              visitor(*found);
                              return {std::move(found)};
                            });
}

bool isUnsupported(Error &error) {
  bool result = false;
  error = visit(std::move(error), [&](StreamError &found) {
    result = found.kind == StreamError::Kind::Unsupported;
  });
  return result;
}

Error checkRange(StringRef what, Interval found, Interval allowed) {
  if (allowed.contains(found))
    return Error::success();
  return makeFault("{0} overflows: it is {1}, outside {2} to {3}, and what the "
                   "NPU then gives is unknown",
                   what, found.low < allowed.low ? found.low : found.high,
                   allowed.low, allowed.high);
}

Error makeUnsupported(const Twine &what) {
  return llvm::make_error<StreamError>(
      StreamError::Kind::Unsupported,
      ("the simulator does not know " + what).str());
}

Error locate(Error error, StringRef command, int64_t offset) {
  return visit(std::move(error), [&](StreamError &found) {
    found.command = command;
    found.offset = offset;
  });
}

Error locate(Error error, const Command &command) {
  if (!error)
    return error;
  return locate(std::move(error), command.getName(), command.offset);
}

std::string describeRegion(int region) {
  switch (region) {
  case kConstantRegion:
    return "the constants";
  case kScratchRegion:
    return "the scratch area";
  case kFastRegion:
    return "the fast scratch area";
  case kTableRegion:
    return "the memory for tables";
  default:
    return "region " + std::to_string(region);
  }
}

} // namespace mlir::armedge::npu
