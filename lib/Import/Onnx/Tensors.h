// The data of an ONNX file's tensors, inside it or beside it.

#ifndef ARMEDGE_IMPORT_ONNX_TENSORS_H
#define ARMEDGE_IMPORT_ONNX_TENSORS_H

#include "armedge/Support/Error.h"
#include "armedge/Support/HostTensor.h"
#include <onnx/onnx_pb.h>

namespace mlir::armedge::from_onnx {

/// The file's element types. Older releases of the library lack the last.
enum class ElementType : int32_t {
  Unknown = 0,
  Float = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  Bool = 9,
  Float16 = 10,
  Double = 11,
  UInt32 = 12,
  UInt64 = 13,
  BFloat16 = 16,
  UInt4 = 21,
  Int4 = 22,
};

/// How armedge computes on such elements, if it can. Every float is F32.
std::optional<DType> getDType(int64_t elementType);

Error checkShape(StringRef name, ArrayRef<int64_t> shape);

/// Integers that `getDType` lacks come in a wider type. External data must lie
/// in the folder of the model at `modelPath`.
Expected<HostTensor> readTensor(const onnx::TensorProto &tensor,
                                StringRef modelPath);

/// A name of the file, as valid UTF-8.
std::string toText(StringRef name);

/// For a file that breaks the format's rules.
Error makeDamageError(const Twine &problem);

} // namespace mlir::armedge::from_onnx

#endif // ARMEDGE_IMPORT_ONNX_TENSORS_H
