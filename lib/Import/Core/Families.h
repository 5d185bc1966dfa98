// Tables of operators, which are filled family by family.

#ifndef ARMEDGE_IMPORT_CORE_FAMILIES_H
#define ARMEDGE_IMPORT_CORE_FAMILIES_H

#include "armedge/Import/Import.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::armedge {

/// A title, and the function that adds the family's rows.
template <typename Table>
using TableFamily = std::pair<StringLiteral, void (*)(Table &)>;

template <typename Table>
Table makeWholeTable(ArrayRef<TableFamily<Table>> families) {
  Table table;
  for (auto addFamily : llvm::make_second_range(families))
    addFamily(table);
  return table;
}

template <typename Table>
std::vector<OperatorFamily>
listFamilies(ArrayRef<TableFamily<Table>> families) {
  std::vector<OperatorFamily> listed;
  for (auto [title, addFamily] : families) {
    Table table;
    addFamily(table);
    std::vector<std::string> names(table.getNames().begin(),
                                   table.getNames().end());
    llvm::sort(names);
    listed.push_back({title, std::move(names)});
  }
  return listed;
}

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_CORE_FAMILIES_H
