#include "armedge/Data/FlatReader.h"

namespace mlir::armedge {

StringRef FlatFile::slice(uint64_t position, uint64_t size) {
  if (position <= bytes.size() && size <= bytes.size() - position)
    return bytes.substr(position, size);
  isDamaged = true;
  return {};
}

FlatTable FlatTable::getRoot(FlatFile &file) {
  return {&file, file.read<uint32_t>(0)};
}

uint64_t FlatTable::findField(FlatSlot slot) const {
  if (!position || file->isDamaged)
    return 0;
  // A table of offsets begins with its own size and that of the object.
  uint64_t offsets = position - file->read<int32_t>(position);
  uint64_t entry = (uint64_t(slot.index) + 2) * sizeof(uint16_t);
  if (entry >= file->read<uint16_t>(offsets))
    return 0;
  auto offset = file->read<uint16_t>(offsets + entry);
  return offset ? position + offset : 0;
}

uint64_t FlatTable::follow(uint64_t reference) const {
  return reference ? reference + file->read<uint32_t>(reference) : 0;
}

StringRef FlatTable::getElements(FlatSlot slot, size_t elementSize) const {
  uint64_t start = follow(findField(slot));
  if (!start)
    return {};
  return file->slice(start + sizeof(uint32_t),
                     file->read<uint32_t>(start) * elementSize);
}

FlatTable FlatTable::table(FlatSlot slot) const {
  return {file, follow(findField(slot))};
}

size_t FlatTable::count(FlatSlot slot) const {
  return getElements(slot, sizeof(uint32_t)).size() / sizeof(uint32_t);
}

FlatTable FlatTable::table(FlatSlot slot, size_t index) const {
  file->isDamaged |= index >= count(slot);
  if (file->isDamaged)
    return {file, 0};
  return {file,
          follow(follow(findField(slot)) + (index + 1) * sizeof(uint32_t))};
}

} // namespace mlir::armedge
