// Reads FlatBuffer tables by slot. The library's own reader checks no bounds
// unless it has generated code for the schema.

#ifndef ARMEDGE_DATA_FLATREADER_H
#define ARMEDGE_DATA_FLATREADER_H

#include "armedge/Data/FlatSlot.h"
#include "armedge/Support/Error.h"
#include "llvm/ADT/Sequence.h"
#include <cstring>
#include <vector>

namespace mlir::armedge {

struct FlatFile {
  /// Zero, and a note of the damage, if it lies outside the file.
  template <typename T>
  T read(uint64_t position) {
    T value{};
    if (StringRef data = slice(position, sizeof(T)); !data.empty())
      std::memcpy(&value, data.data(), data.size());
    return value;
  }
  StringRef slice(uint64_t position, uint64_t size);

  StringRef bytes;
  bool isDamaged = false;
};

/// An absent table is one whose fields are all absent: zero or empty.
class FlatTable {
public:
  static FlatTable getRoot(FlatFile &file);

  bool isPresent() const { return position != 0; }
  FlatFile &getFile() const { return *file; }

  template <typename T>
  T scalar(FlatSlot slot, T byDefault = {}) const {
    uint64_t field = findField(slot);
    return field ? file->read<T>(field) : byDefault;
  }

  template <typename T>
  std::vector<T> vector(FlatSlot slot) const {
    StringRef data = getElements(slot, sizeof(T));
    std::vector<T> values(data.size() / sizeof(T));
    llvm::copy(data, reinterpret_cast<char *>(values.data()));
    return values;
  }

  /// A string, or a vector of bytes.
  StringRef bytes(FlatSlot slot) const { return getElements(slot, 1); }
  FlatTable table(FlatSlot slot) const;
  /// The length of a vector of tables or of 32-bit numbers, and one table.
  size_t count(FlatSlot slot) const;
  FlatTable table(FlatSlot slot, size_t index) const;
  /// Each element is read only when its turn comes.
  auto tables(FlatSlot slot) const {
    return llvm::map_range(llvm::seq(count(slot)), [*this, slot](size_t index) {
      return table(slot, index);
    });
  }

private:
  FlatTable(FlatFile *file, uint64_t position)
      : file(file), position(position) {}

  uint64_t findField(FlatSlot slot) const;
  uint64_t follow(uint64_t reference) const;
  StringRef getElements(FlatSlot slot, size_t elementSize) const;

  FlatFile *file;
  uint64_t position;
};

} // namespace mlir::armedge

#endif // ARMEDGE_DATA_FLATREADER_H
