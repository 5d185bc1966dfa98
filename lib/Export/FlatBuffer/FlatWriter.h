// Builds FlatBuffer tables from their slot numbers, with no generated code.

#ifndef ARMEDGE_LIB_EXPORT_FLATBUFFER_FLATWRITER_H
#define ARMEDGE_LIB_EXPORT_FLATBUFFER_FLATWRITER_H

#include "armedge/Data/FlatSlot.h"
#include "armedge/Support/Error.h"
#include <flatbuffers/flatbuffer_builder.h>
#include <variant>

namespace mlir::armedge {

class FlatWriter {
public:
  /// A table, string or vector that has been written.
  using Ref = flatbuffers::Offset<>;

  /// The type of `value` must be the very one that the schema has.
  struct Field {
    FlatSlot slot;
    std::variant<Ref, int8_t, uint8_t, int32_t, uint32_t, int64_t, uint64_t,
                 double>
        value;
  };

  Ref table(ArrayRef<Field> fields) {
    flatbuffers::uoffset_t start = builder.StartTable();
    for (const Field &field : fields)
      std::visit([&](auto value) { add(field.slot, value); }, field.value);
    return builder.EndTable(start);
  }

  Ref string(StringRef text) {
    return builder.CreateString(text.data(), text.size()).Union();
  }

  template <typename Element, typename Range = std::initializer_list<Element>>
  Ref vector(const Range &elements) {
    return builder
        .CreateVector(std::vector<Element>(elements.begin(), elements.end()))
        .Union();
  }

  Ref bytes(StringRef data, size_t alignment = 1) {
    builder.ForceVectorAlignment(data.size(), 1, alignment);
    return builder.CreateVector(data.bytes_begin(), data.size()).Union();
  }

  std::string finish(Ref root, const char *identifier) {
    builder.Finish(root, identifier);
    return {reinterpret_cast<const char *>(builder.GetBufferPointer()),
            builder.GetSize()};
  }

private:
  template <typename Value>
  void add(FlatSlot slot, Value value) {
    auto offset = flatbuffers::FieldIndexToOffset(slot.index);
    if constexpr (std::is_same_v<Value, Ref>)
      builder.AddOffset(offset, value);
    else
      builder.AddElement(offset, value);
  }

  flatbuffers::FlatBufferBuilder builder;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_FLATBUFFER_FLATWRITER_H
