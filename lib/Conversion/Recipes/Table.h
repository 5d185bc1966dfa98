// Functions of one argument, as look-up tables.

#ifndef ARMEDGE_CONVERSION_RECIPES_TABLE_H
#define ARMEDGE_CONVERSION_RECIPES_TABLE_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

/// Applies a function of real numbers by a table, from and to int8 or int16.
/// An int16 table interpolates between 513 samples. The function maps a vector
/// of floats to a vector of any dtype.
EncodedValue lookUpAll(TosaBuilder &tosa, const EncodedValue &input,
                       const Encoding &to,
                       function_ref<HostTensor(const HostTensor &)> function);
EncodedValue lookUp(TosaBuilder &tosa, const EncodedValue &input,
                    const Encoding &to, function_ref<double(double)> function);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_TABLE_H
