// The slots and codes of TensorFlow Lite's FlatBuffer that armedge uses.

#ifndef ARMEDGE_DATA_TFLITEFORMAT_H
#define ARMEDGE_DATA_TFLITEFORMAT_H

#include "armedge/Data/FlatReader.h"
#include "armedge/Support/HostTensor.h"

namespace mlir::armedge::tflite {

// Each enum is named after a table of schema.fbs, and its members after the
// fields.
// clang-format off
enum class ModelSlot { Version, OperatorCodes, Subgraphs, Description, Buffers,
                       Metadata = 6, SignatureDefs };
enum class OperatorCodeSlot { DeprecatedBuiltinCode, CustomCode, Version,
                              BuiltinCode };
enum class TensorSlot { Shape, Type, Buffer, Name, Quantization, IsVariable,
                        Sparsity, ShapeSignature, ExternalBuffer = 10 };
enum class QuantizationParametersSlot { Scale = 2, ZeroPoint, DetailsType,
                                        QuantizedDimension = 6 };
enum class OperatorSlot { OpcodeIndex, Inputs, Outputs, BuiltinOptions = 4,
                          CustomOptions };
// clang-format on
enum class SubGraphSlot { Tensors, Inputs, Outputs, Operators, Name };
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

/// These two take a tensor. A type that `kTypes` lacks gives nothing.
Shape readShape(FlatTable tensor, TensorSlot slot = TensorSlot::Shape);
std::optional<DType> readDType(FlatTable tensor);

/// The entry of the model's operator codes for the operator `op`.
FlatTable findOperatorCode(FlatTable model, FlatTable op);
int32_t readBuiltin(FlatTable code);
/// Such as "CONV_2D", or the name of a custom operator.
std::string readOperatorName(FlatTable code);

StringRef readBuffer(FlatTable model, uint32_t index);

} // namespace mlir::armedge::tflite

#endif // ARMEDGE_DATA_TFLITEFORMAT_H
