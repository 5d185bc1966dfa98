// A pipeline as a list of passes, and its text.

#ifndef ARMEDGE_PIPELINES_PASSLIST_H
#define ARMEDGE_PIPELINES_PASSLIST_H

#include "armedge/Support/Error.h"
#include <vector>

namespace mlir::armedge {

/// One entry of a textual pipeline.
class PassCall {
public:
  // NOLINTNEXTLINE(google-explicit-constructor): lists of names read best.
  PassCall(const char *name) : name(name) {}

  /// Each leaves out an option that is empty or false.
  PassCall &with(StringRef option, const std::string &value);
  PassCall &with(StringRef option, ArrayRef<std::string> values);
  PassCall &withFlag(StringRef option, bool isSet = true);

  StringRef getName() const { return name; }

  /// Fails for a value that MLIR's syntax for options cannot hold.
  Expected<std::string> print() const;

private:
  std::string quote(StringRef value);

  std::string name;
  /// Each reads `option=value`.
  std::vector<std::string> options;
  /// The first value that `quote` had to give up on, or else empty.
  std::string unquotable;
};

using PassList = std::vector<PassCall>;

/// The names of the passes in the text of a pipeline, nested ones included.
std::vector<std::string> getPassNames(StringRef pipeline);

} // namespace mlir::armedge

#endif // ARMEDGE_PIPELINES_PASSLIST_H
