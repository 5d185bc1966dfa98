// Finds the arrays that hold a model's samples.

#ifndef ARMEDGE_LIB_DATA_ARRAYSTORE_H
#define ARMEDGE_LIB_DATA_ARRAYSTORE_H

#include "NpyArray.h"
#include "armedge/Data/Samples.h"
#include "armedge/Data/ZipArchive.h"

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

  std::unique_ptr<ZipArchive> archive;
};

/// For each input, the arrays that hold its samples one after the other.
using Assignment = SmallVector<std::vector<std::string>>;

/// `mayBeSamples` tells whether an array's shape would fit the first input. It
/// is an error to leave out such an array, unless the names leave no doubt.
Expected<Assignment> assignArrays(const ArrayStore &store,
                                  ArrayRef<InputSignature> inputs,
                                  function_ref<bool(StringRef)> mayBeSamples);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_DATA_ARRAYSTORE_H
