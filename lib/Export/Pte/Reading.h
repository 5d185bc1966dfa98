// What the readers of a .pte file share.

#ifndef ARMEDGE_LIB_EXPORT_PTE_READING_H
#define ARMEDGE_LIB_EXPORT_PTE_READING_H

#include "FlatBuffer/FlatReader.h"
#include "Pte/Format.h"

namespace mlir::armedge::pte {

inline std::optional<DType> getDType(FlatTable tensor) {
  for (auto [dtype, code] : kScalarTypes)
    if (code == tensor.scalar<int8_t>(TensorSlot::ScalarType))
      return dtype;
  return std::nullopt;
}

inline StringRef getSegment(FlatFile &file, size_t index) {
  FlatTable segment =
      FlatTable::getRoot(file).table(ProgramSlot::Segments, index);
  auto header = file.read<ExtendedHeader>(ExtendedHeader::kPosition);
  auto size = segment.scalar<uint64_t>(DataSegmentSlot::Size);
  if (size == 0)
    return {};
  return file.slice(header.segmentsOffset +
                        segment.scalar<uint64_t>(DataSegmentSlot::Offset),
                    size);
}

inline StringRef getDelegateData(FlatFile &file, FlatTable delegate) {
  FlatTable place = delegate.table(BackendDelegateSlot::Processed);
  auto index = place.scalar<uint32_t>(BackendDelegateDataReferenceSlot::Index);
  bool isInline =
      place.scalar<int8_t>(BackendDelegateDataReferenceSlot::Location) == 0;
  return isInline ? FlatTable::getRoot(file)
                        .table(ProgramSlot::BackendDelegateData, index)
                        .bytes(BackendDelegateInlineDataSlot::Data)
                  : getSegment(file, index);
}

} // namespace mlir::armedge::pte

#endif // ARMEDGE_LIB_EXPORT_PTE_READING_H
