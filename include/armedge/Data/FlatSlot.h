#ifndef ARMEDGE_DATA_FLATSLOT_H
#define ARMEDGE_DATA_FLATSLOT_H

#include <type_traits>

namespace mlir::armedge {

/// A field's position in its table. It comes only from the table's enum, so no
/// slot goes unnamed.
struct FlatSlot {
  template <typename Enum>
    requires std::is_enum_v<Enum>
  FlatSlot(Enum field) : index(unsigned(field)) {}

  unsigned index;
};

} // namespace mlir::armedge

#endif // ARMEDGE_DATA_FLATSLOT_H
