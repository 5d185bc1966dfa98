// The slots and codes of TensorFlow Lite's FlatBuffer that armedge uses.

#ifndef ARMEDGE_LIB_EXPORT_TFLITE_FORMAT_H
#define ARMEDGE_LIB_EXPORT_TFLITE_FORMAT_H

#include "armedge/Support/HostTensor.h"

namespace mlir::armedge::tflite {

struct ModelSlot {
  enum { Version, OperatorCodes, Graphs, Description, Buffers, Metadata = 6 };
};
struct GraphSlot {
  enum { Tensors, Inputs, Outputs, Operators, Name };
};
struct TensorSlot {
  enum { Shape, Type, Buffer, Name, Quantization };
};
struct QuantizationSlot {
  enum { Scale = 2, ZeroPoint };
};
struct OperatorSlot {
  enum { Code, Inputs, Outputs, CustomOptions = 5 };
};
struct CodeSlot {
  enum { NarrowBuiltin, Custom, Version, Builtin };
};
struct BufferSlot {
  enum { Data, Offset, Size };
};
struct MetadataSlot {
  enum { Name, Buffer };
};

inline constexpr uint32_t kVersion = 3;
inline constexpr int32_t kDequantizeOperator = 6, kCustomOperator = 32,
                         kQuantizeOperator = 114;
inline constexpr StringLiteral kNpuOperator = "ethos-u";
/// The metadata that gives each tensor its offset in the arena.
inline constexpr StringLiteral kArenaPlan = "OfflineMemoryAllocation";

inline constexpr std::pair<DType, int8_t> kTypes[] = {
    {DType::F32, 0},  {DType::I32, 2}, {DType::U8, 3}, {DType::I64, 4},
    {DType::Bool, 6}, {DType::I16, 7}, {DType::I8, 9}, {DType::F64, 10}};

} // namespace mlir::armedge::tflite

#endif // ARMEDGE_LIB_EXPORT_TFLITE_FORMAT_H
