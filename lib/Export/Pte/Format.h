// The slots and codes of ExecuTorch's FlatBuffer that armedge uses.

#ifndef ARMEDGE_LIB_EXPORT_PTE_FORMAT_H
#define ARMEDGE_LIB_EXPORT_PTE_FORMAT_H

#include "armedge/Support/HostTensor.h"

namespace mlir::armedge::pte {

struct ProgramSlot {
  enum {
    Methods = 1,
    DelegateData = 3,
    Segments,
    Constants,
    InitialValues,
    NamedData
  };
};
struct MethodSlot {
  enum {
    Name,
    Trees,
    Values,
    Inputs,
    Outputs,
    Chains,
    Kernels,
    Delegates,
    BufferSizes
  };
};
struct ChainSlot {
  enum { Inputs, Outputs, Instructions };
};
struct TensorSlot {
  enum { Type, Sizes = 2, DimOrder, Data = 5, Allocation };
};
struct DelegateSlot {
  enum { Backend, Data, CompileSpecs };
};
/// The slots of a union, and of the many tables that have one or two fields.
enum { First, Second };

enum class ValueTag : uint8_t {
  Null = 1,
  Int,
  Bool,
  Double,
  Tensor,
  String,
  IntList,
  TensorList = 10,
  OptionalTensorList
};
enum class InstructionTag : uint8_t { KernelCall = 1, DelegateCall };

inline constexpr StringLiteral kBackend = "EthosUBackend";

/// A file with segments has this after its identifier.
struct ExtendedHeader {
  static constexpr size_t kPosition = 8;
  static constexpr StringLiteral kMagic = "eh00";

  char magic[4];
  uint32_t length;
  uint64_t programSize;
  uint64_t segmentsOffset;
  uint64_t segmentsSize;
};

inline constexpr std::pair<DType, int8_t> kScalarTypes[] = {
    {DType::U8, 0},  {DType::I8, 1},  {DType::I16, 2}, {DType::I32, 3},
    {DType::I64, 4}, {DType::F32, 6}, {DType::F64, 7}, {DType::Bool, 11}};

inline int64_t getScalarType(DType dtype) {
  return llvm::find_if(kScalarTypes,
                       [&](const auto &entry) { return entry.first == dtype; })
      ->second;
}

} // namespace mlir::armedge::pte

#endif // ARMEDGE_LIB_EXPORT_PTE_FORMAT_H
