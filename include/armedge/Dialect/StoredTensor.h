// The one way in which passes read and write the data of stored tensors.

#ifndef ARMEDGE_DIALECT_STOREDTENSOR_H
#define ARMEDGE_DIALECT_STOREDTENSOR_H

#include "armedge/Support/HostTensor.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Value.h"

namespace mlir::armedge {

/// Wraps `tensor` without a copy, as a resource named after `name`. A tensor of
/// a few elements is stored inline instead, where it can be read.
ElementsAttr storeTensor(const HostTensor &tensor, StringRef name,
                         MLIRContext *context);

/// The data of a dense or resource attribute, valid while its context lives.
/// Null if a resource's data was left out of the file.
HostTensor loadTensor(ElementsAttr attribute);

/// The data of an `armedge.parameter` or `armedge.literal`, as codes if it is
/// quantized. Null for any other value.
HostTensor getStoredTensor(Value value);

/// As getStoredTensor, but dequantized.
HostTensor getStoredValues(Value value);

/// Whether getStoredTensor would succeed.
bool isStored(Value value);
bool isStoredOp(Operation *op);

/// Follows the name of a tensor in those of the tensors folded from it.
inline constexpr StringLiteral kFoldedSuffix = "_folded";

/// The name of the model's tensor that `value` is, or was folded from. Empty
/// unless it is an `armedge.parameter`.
StringRef getSourceName(Value value);

/// Whether `value` is a Python number that is known.
bool isLiteral(Value value);

/// The value of a stored tensor that has one element, or of a literal.
std::optional<double> getStoredScalar(Value value);

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_STOREDTENSOR_H
