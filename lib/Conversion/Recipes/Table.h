// Functions of one argument, as look-up tables.

#ifndef ARMEDGE_CONVERSION_RECIPES_TABLE_H
#define ARMEDGE_CONVERSION_RECIPES_TABLE_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

/// An int16 table has an entry at every so many codes.
inline constexpr int64_t kInt16TableStep = 128, kInt16TableSize = 513;

/// Applies a function of real numbers by a table, from and to int8 or int16.
/// An int16 table interpolates between 513 samples. The function maps a vector
/// of floats to a vector of any dtype.
EncodedValue lookUpAll(TosaBuilder &tosa, const EncodedValue &input,
                       const Encoding &to,
                       function_ref<HostTensor(const HostTensor &)> function);
EncodedValue lookUp(TosaBuilder &tosa, const EncodedValue &input,
                    const Encoding &to, function_ref<double(double)> function);

/// The int16 encoding in which a table takes or gives values of `encoding`.
Encoding getEntryEncoding(TosaBuilder &tosa, const Encoding &encoding);

/// Looks up the real numbers `entries` at an index that spans int16. They may
/// differ by any amount, and one end of them may lie a little beyond `to`.
EncodedValue interpolate(TosaBuilder &tosa, const EncodedValue &index,
                         ArrayRef<double> entries, const Encoding &to);

/// What `interpolate` makes of `entries`, which it rounds and may limit.
SmallVector<double> getHeldEntries(ArrayRef<double> entries,
                                   const Encoding &to);
double interpolateOnHost(ArrayRef<double> entries, double index);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_TABLE_H
