// Finds the arrays that hold a model's samples.

#ifndef ARMEDGE_LIB_DATA_ARRAYSTORE_H
#define ARMEDGE_LIB_DATA_ARRAYSTORE_H

#include "NpyArray.h"
#include "ZipReader.h"

namespace mlir::armedge {

/// The named arrays at a path, whichever way they are stored.
class ArrayStore {
public:
  static Expected<ArrayStore> open(StringRef path);

  Expected<std::unique_ptr<NpyArray>> openArray(StringRef name) const;

  std::string path;
  bool isFolder = false;
  /// Without ".npy". Those of a folder are sorted, numbers by their value.
  std::vector<std::string> names;

private:
  Error listFolder();

  std::unique_ptr<ZipReader> archive;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_DATA_ARRAYSTORE_H
