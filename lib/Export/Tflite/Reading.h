// What the readers of a .tflite file share.

#ifndef ARMEDGE_LIB_EXPORT_TFLITE_READING_H
#define ARMEDGE_LIB_EXPORT_TFLITE_READING_H

#include "FlatBuffer/FlatReader.h"
#include "Tflite/Format.h"

namespace mlir::armedge::tflite {

inline Shape getShape(FlatTable tensor) {
  return llvm::to_vector_of<int64_t, 6>(
      tensor.vector<int32_t>(TensorSlot::Shape));
}

inline std::optional<DType> getDType(FlatTable tensor) {
  for (auto [dtype, code] : kTypes)
    if (code == tensor.scalar<int8_t>(TensorSlot::Type))
      return dtype;
  return std::nullopt;
}

/// `code` is one of the model's operator codes.
inline int32_t getBuiltin(FlatTable code) {
  return std::max<int32_t>(
      code.scalar<int8_t>(OperatorCodeSlot::DeprecatedBuiltinCode),
      code.scalar<int32_t>(OperatorCodeSlot::BuiltinCode));
}

inline std::string getOperatorName(FlatTable code) {
  StringRef name = code.bytes(OperatorCodeSlot::CustomCode);
  return name.empty() ? "builtin " + std::to_string(getBuiltin(code))
                      : name.str();
}

} // namespace mlir::armedge::tflite

#endif // ARMEDGE_LIB_EXPORT_TFLITE_READING_H
