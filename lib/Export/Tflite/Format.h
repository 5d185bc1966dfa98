// The slots and codes of TensorFlow Lite's FlatBuffer that armedge uses.

#ifndef ARMEDGE_LIB_EXPORT_TFLITE_FORMAT_H
#define ARMEDGE_LIB_EXPORT_TFLITE_FORMAT_H

#include "armedge/Support/HostTensor.h"

namespace mlir::armedge::tflite {

// Each enum is named after a table of schema.fbs, and its members after the
// fields.
// clang-format off
enum class ModelSlot { Version, OperatorCodes, Subgraphs, Description, Buffers,
                       Metadata = 6 };
enum class OperatorCodeSlot { DeprecatedBuiltinCode, CustomCode, Version,
                              BuiltinCode };
// clang-format on
enum class SubGraphSlot { Tensors, Inputs, Outputs, Operators, Name };
enum class TensorSlot { Shape, Type, Buffer, Name, Quantization };
enum class QuantizationParametersSlot { Scale = 2, ZeroPoint };
enum class OperatorSlot { OpcodeIndex, Inputs, Outputs, CustomOptions = 5 };
enum class BufferSlot { Data, Offset, Size };
enum class MetadataSlot { Name, Buffer };

inline constexpr uint32_t kVersion = 3;
inline constexpr int32_t kDequantizeOperator = 6, kCustomOperator = 32,
                         kQuantizeOperator = 114;
inline constexpr StringLiteral kNpuOperator = "ethos-u";
/// The metadata that gives each tensor its offset in the arena.
inline constexpr StringLiteral kArenaPlan = "OfflineMemoryAllocation";

/// The metadata of an input with a scale for each feature is named by this and
/// the input's position. It holds an int32 axis and count, then the int64 zero
/// points, and then the float32 scales.
inline constexpr StringLiteral kFeatureScales = "armedge.feature_scales.";

inline constexpr std::pair<DType, int8_t> kTypes[] = {
    {DType::F32, 0},  {DType::I32, 2}, {DType::U8, 3}, {DType::I64, 4},
    {DType::Bool, 6}, {DType::I16, 7}, {DType::I8, 9}, {DType::F64, 10}};

} // namespace mlir::armedge::tflite

#endif // ARMEDGE_LIB_EXPORT_TFLITE_FORMAT_H
