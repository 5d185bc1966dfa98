#include "armedge/Support/Messages.h"

namespace mlir::armedge {

std::string Message::format() const {
  switch (severity) {
  case DiagnosticSeverity::Error:
    return "error: " + text;
  case DiagnosticSeverity::Warning:
    return "warning: " + text;
  case DiagnosticSeverity::Note:
  case DiagnosticSeverity::Remark:
    break;
  }
  return "note: " + text;
}

LogicalResult Messages::check(Error error) {
  if (!error)
    return success();
  add({DiagnosticSeverity::Error, toString(std::move(error))});
  return failure();
}

} // namespace mlir::armedge
