// What the readers of a .pte file share.

#ifndef ARMEDGE_LIB_EXPORT_PTE_READING_H
#define ARMEDGE_LIB_EXPORT_PTE_READING_H

#include "FlatBuffer/FlatReader.h"
#include "Pte/Format.h"

namespace mlir::armedge::pte {

inline std::optional<DType> getDType(FlatTable tensor) {
  for (auto [dtype, code] : kScalarTypes)
    if (code == tensor.scalar<int8_t>(TensorSlot::Type))
      return dtype;
  return std::nullopt;
}

inline StringRef getSegment(FlatFile &file, size_t index) {
  FlatTable segment =
      FlatTable::getRoot(file).table(ProgramSlot::Segments, index);
  auto header = file.read<ExtendedHeader>(ExtendedHeader::kPosition);
  auto size = segment.scalar<uint64_t>(Second);
  if (size == 0)
    return {};
  return file.slice(header.segmentsOffset + segment.scalar<uint64_t>(First),
                    size);
}

inline StringRef getDelegateData(FlatFile &file, FlatTable delegate) {
  FlatTable place = delegate.table(DelegateSlot::Data);
  auto index = place.scalar<uint32_t>(Second);
  bool isInline = place.scalar<int8_t>(First) == 0;
  return isInline ? FlatTable::getRoot(file)
                        .table(ProgramSlot::DelegateData, index)
                        .bytes(First)
                  : getSegment(file, index);
}

} // namespace mlir::armedge::pte

#endif // ARMEDGE_LIB_EXPORT_PTE_READING_H
