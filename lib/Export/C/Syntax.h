// How C spells types, numbers, tables and positions in a tensor.

#ifndef ARMEDGE_LIB_EXPORT_C_SYNTAX_H
#define ARMEDGE_LIB_EXPORT_C_SYNTAX_H

#include "armedge/Support/HostTensor.h"
#include "llvm/ADT/Twine.h"

namespace mlir::armedge {

std::string getCType(DType dtype);

/// The first element of `tensor`, exactly.
std::string spellNumber(const HostTensor &tensor);
std::string spellNumber(double number, DType dtype = DType::F32);

/// Words, because a compiler reads a quarter as many of them as of bytes.
std::string defineWords(const Twine &declaration, StringRef bytes);
std::string defineWords(const Twine &declaration, const HostTensor &tensor);

/// `offset + dot(index, strides)`, for the element of `shape` whose row-major
/// number is in `variable`.
std::string spellPosition(ArrayRef<int64_t> shape, ArrayRef<int64_t> strides,
                          int64_t offset = 0, StringRef variable = "i");

/// The identifiers in `code`, in order, and those of comments too.
SmallVector<StringRef> findIdentifiers(StringRef code);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_C_SYNTAX_H
