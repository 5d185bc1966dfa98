// The slots and codes of ExecuTorch's FlatBuffer that armedge uses.

#ifndef ARMEDGE_LIB_EXPORT_PTE_FORMAT_H
#define ARMEDGE_LIB_EXPORT_PTE_FORMAT_H

#include "armedge/Support/HostTensor.h"

namespace mlir::armedge::pte {

// Each enum is named after a table of program.fbs, and its members after the
// fields. A union takes two slots: that of its type, and that of its value.
// clang-format off
enum class ProgramSlot { ExecutionPlan = 1, BackendDelegateData = 3, Segments,
                         ConstantSegment, MutableDataSegments, NamedData };
enum class ExecutionPlanSlot { Name, ContainerMetaType, Values, Inputs, Outputs,
                               Chains, Operators, Delegates,
                               NonConstBufferSizes };
enum class TensorSlot { ScalarType, Sizes = 2, DimOrder, DataBufferIdx = 5,
                        AllocationInfo };
// clang-format on
enum class ContainerMetadataSlot { EncodedInpStr, EncodedOutStr };
enum class AllocationDetailsSlot { MemoryId, MemoryOffsetLow };
enum class EValueSlot { ValType, Val };
enum class IntSlot { IntVal };
enum class BoolSlot { BoolVal };
enum class DoubleSlot { DoubleVal };
enum class StringSlot { StringVal };
/// This serves IntList, TensorList and OptionalTensorList.
enum class ListSlot { Items };
enum class OperatorSlot { Name, Overload };
enum class ChainSlot { Inputs, Outputs, Instructions };
enum class InstructionSlot { InstrArgsType, InstrArgs };
enum class KernelCallSlot { OpIndex, Args };
enum class DelegateCallSlot { DelegateIndex, Args };
enum class BackendDelegateSlot { Id, Processed, CompileSpecs };
enum class BackendDelegateDataReferenceSlot { Location, Index };
enum class BackendDelegateInlineDataSlot { Data };
enum class CompileSpecSlot { Key, Value };
enum class DataSegmentSlot { Offset, Size };
enum class SubsegmentOffsetsSlot { SegmentIndex, Offsets };
enum class NamedDataSlot { Key, SegmentIndex };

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
