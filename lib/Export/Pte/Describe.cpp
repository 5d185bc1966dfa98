#include "Formats.h"
#include "Pte/Reading.h"
#include "llvm/Support/Format.h"

namespace mlir::armedge::pte {

static std::string describeValue(FlatTable method, int32_t index) {
  FlatTable entry = method.table(ExecutionPlanSlot::Values, index);
  FlatTable value = entry.table(EValueSlot::Val);
  switch (ValueTag(entry.scalar<uint8_t>(EValueSlot::ValType))) {
  case ValueTag::Int:
    return std::to_string(value.scalar<int64_t>(IntSlot::IntVal));
  case ValueTag::Double:
    return llvm::formatv(
        "{0}",
        llvm::format("%.9g", value.scalar<double>(DoubleSlot::DoubleVal)));
  case ValueTag::Tensor: {
    std::optional<DType> dtype = getDType(value);
    return llvm::formatv("{0} {1}", dtype ? getDTypeName(*dtype) : "other",
                         formatShape(llvm::to_vector_of<int64_t>(
                             value.vector<int32_t>(TensorSlot::Sizes))));
  }
  default:
    return "neither a tensor nor a number";
  }
}

static Error describeDelegate(FlatFile &file, FlatTable delegate,
                              Description &description) {
  StringRef data = getDelegateData(file, delegate);
  StringRef backend = delegate.bytes(BackendDelegateSlot::Id);
  description.add("Delegate", backend);
  for (size_t at = 0; at < delegate.count(BackendDelegateSlot::CompileSpecs);
       ++at) {
    FlatTable spec = delegate.table(BackendDelegateSlot::CompileSpecs, at);
    description.add("Compile spec", spec.bytes(CompileSpecSlot::Key) + " = " +
                                        spec.bytes(CompileSpecSlot::Value));
  }
  if (backend != kBackend || file.isDamaged)
    return Error::success();
  return description.addContainer(data);
}

static Error describeMethod(FlatFile &file, FlatTable method,
                            Description &description) {
  StringRef name = method.bytes(ExecutionPlanSlot::Name);
  auto inputs = method.vector<int32_t>(ExecutionPlanSlot::Inputs);
  auto outputs = method.vector<int32_t>(ExecutionPlanSlot::Outputs);
  if (inputs.empty() && outputs.size() == 1 &&
      method.count(ExecutionPlanSlot::Values) == 1) {
    description.add("Constant",
                    name + " = " + describeValue(method, outputs[0]));
    return Error::success();
  }
  description.add("Method", name);
  for (int32_t index : inputs)
    description.add("Input", describeValue(method, index));
  for (int32_t index : outputs)
    description.add("Output", describeValue(method, index));
  for (int64_t size :
       method.vector<int64_t>(ExecutionPlanSlot::NonConstBufferSizes))
    if (size)
      description.addSize("Planned", size);
  for (size_t at = 0; at < method.count(ExecutionPlanSlot::Operators); ++at) {
    FlatTable kernel = method.table(ExecutionPlanSlot::Operators, at);
    StringRef overload = kernel.bytes(OperatorSlot::Overload);
    description.add("Kernel", kernel.bytes(OperatorSlot::Name) +
                                  (overload.empty() ? "" : ".") + overload);
  }
  for (size_t at = 0; at < method.count(ExecutionPlanSlot::Delegates); ++at)
    if (Error error = describeDelegate(
            file, method.table(ExecutionPlanSlot::Delegates, at), description))
      return error;
  return Error::success();
}

Error describePte(StringRef bytes, Description &description) {
  FlatFile file{bytes};
  FlatTable program = FlatTable::getRoot(file);
  description.add("Form", "ExecuTorch program");
  for (size_t at = 0; at < program.count(ProgramSlot::ExecutionPlan); ++at)
    if (Error error = describeMethod(
            file, program.table(ProgramSlot::ExecutionPlan, at), description))
      return error;
  for (size_t at = 0; at < program.count(ProgramSlot::Segments); ++at)
    if (StringRef data = getSegment(file, at); !data.empty())
      description.addSize("Segment", data.size());
  return file.isDamaged ? makeError("it is damaged or truncated")
                        : Error::success();
}

} // namespace mlir::armedge::pte
