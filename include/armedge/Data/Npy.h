// Reads NumPy's `.npz` files, and writes those and `.npy`. Nothing is ever
// unpickled.
//
// Arrays are read in any byte order and dimension order. float16 widens to
// float32 and the wide unsigned types to int64. Byte strings become uint8, with
// their length as a further, last dimension.

#ifndef ARMEDGE_DATA_NPY_H
#define ARMEDGE_DATA_NPY_H

#include "armedge/Data/ZipArchive.h"
#include "armedge/Support/HostTensor.h"

namespace mlir::armedge {

/// The contents of a `.npy` file that holds `tensor`.
std::string encodeNpy(const HostTensor &tensor);

/// The value of the float16 that has these bits.
float widenHalf(uint16_t bits);

class NpzReader {
public:
  static Expected<std::unique_ptr<NpzReader>> open(StringRef path);

  /// The arrays' names, without ".npy".
  ArrayRef<std::string> getNames() const { return names; }

  Expected<HostTensor> read(StringRef name) const;

private:
  std::unique_ptr<ZipArchive> archive;
  std::vector<std::string> names;
};

/// Writes arrays row by row. The file appears whole, or not at all if the
/// writer is destroyed before `finish`.
class NpzWriter {
public:
  /// Each of the arrays `names` will have `rowCount` rows, at least one.
  static Expected<std::unique_ptr<NpzWriter>>
  create(StringRef path, ArrayRef<std::string> names, int64_t rowCount);

  /// Whether `create` made the file at `path`, whose contents are `bytes`, and
  /// no other program has written it since.
  static bool isOwnArchive(StringRef path, StringRef bytes);

  virtual ~NpzWriter() = default;

  /// Adds a row to each array. The first call fixes their dtypes and shapes.
  virtual Error append(ArrayRef<HostTensor> rows) = 0;

  virtual Error finish() = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_DATA_NPY_H
