// The flags with which a model is read.

#ifndef ARMEDGE_TOOLS_ARMEDGE_IMPORTFLAGS_H
#define ARMEDGE_TOOLS_ARMEDGE_IMPORTFLAGS_H

#include "CommandLine.h"
#include "armedge/Import/ImportOptions.h"

namespace mlir::armedge {

class ImportFlags {
public:
  /// Puts these flags among `flags`, behind the one called `after`.
  std::vector<Flag> insertInto(std::vector<Flag> flags, StringRef after);

  /// What they say, once they are parsed.
  ImportOptions getOptions() const;

private:
  /// Each of its `outputs` is still a list.
  ImportOptions given;
};

} // namespace mlir::armedge

#endif // ARMEDGE_TOOLS_ARMEDGE_IMPORTFLAGS_H
