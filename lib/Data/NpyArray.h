// One array in the `.npy` format, of which single rows can be read.

#ifndef ARMEDGE_LIB_DATA_NPYARRAY_H
#define ARMEDGE_LIB_DATA_NPYARRAY_H

#include "ByteSource.h"
#include "armedge/Support/HostTensor.h"

#include <mutex>

namespace mlir::armedge {

constexpr StringRef kNpyMagic = "\x93NUMPY";

/// All that precedes the elements of a row-major, little-endian array.
std::string encodeNpyHeader(DType dtype, ArrayRef<int64_t> shape);

class NpyArray {
public:
  static Expected<std::unique_ptr<NpyArray>>
  open(std::shared_ptr<ByteSource> source);

  StringRef getLabel() const { return source->getLabel(); }
  ArrayRef<int64_t> getShape() const { return shape; }
  bool holdsStrings() const { return kind == 'S'; }

  Expected<HostTensor> readAll() const;

  /// `array[index]`. Safe to call from any thread.
  Expected<HostTensor> readRow(int64_t index) const;

private:
  Error parseHeader();
  Error parseDescription(StringRef description);
  Error checkSize() const;
  Error checkNothingAppended(uint64_t end) const;
  Expected<HostTensor> readElements(const ByteSource &from, uint64_t offset,
                                    ArrayRef<int64_t> partShape) const;
  Expected<std::unique_ptr<FileSource>> gatherRows() const;

  std::shared_ptr<ByteSource> source;
  uint64_t dataOffset = 0;
  Shape shape;
  /// NumPy's letter for the kind of the elements.
  char kind = 0;
  int64_t itemSize = 0;
  bool bigEndian = false;
  bool fortranOrder = false;

  /// In Fortran order the rows are interleaved. This copy holds them apart.
  mutable std::unique_ptr<FileSource> gatheredRows;
  mutable std::mutex gatherMutex;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_DATA_NPYARRAY_H
