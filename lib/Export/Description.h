// The text that `armedge inspect` prints.

#ifndef ARMEDGE_LIB_EXPORT_DESCRIPTION_H
#define ARMEDGE_LIB_EXPORT_DESCRIPTION_H

#include "armedge/Target/NpuProgram.h"

namespace mlir::armedge {

/// Makes text from a file safe to print.
std::string escapeControls(StringRef text);

class Description {
public:
  /// Control characters in `value`, which comes from a file, are escaped.
  void add(StringRef label, const Twine &value);
  void addSize(StringRef label, int64_t bytes);
  /// Their size, and the NPU that they are for.
  void addCommands(StringRef commands);
  Error addContainer(StringRef bytes);

  std::string text;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_DESCRIPTION_H
