#include "Formats.h"
#include "Pte/Format.h"
#include "armedge/Data/FlatReader.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Format.h"

namespace mlir::armedge::pte {

static std::optional<DType> getDType(FlatTable tensor) {
  for (auto [dtype, code] : kScalarTypes)
    if (code == tensor.scalar<int8_t>(TensorSlot::ScalarType))
      return dtype;
  return std::nullopt;
}

static StringRef getSegment(FlatFile &file, size_t index) {
  FlatTable segment =
      FlatTable::getRoot(file).table(ProgramSlot::Segments, index);
  auto header = file.read<ExtendedHeader>(ExtendedHeader::kPosition);
  auto size = segment.scalar<uint64_t>(DataSegmentSlot::Size);
  if (size == 0)
    return {};
  return file.slice(header.segmentsOffset +
                        segment.scalar<uint64_t>(DataSegmentSlot::Offset),
                    size);
}

static StringRef getDelegateData(FlatFile &file, FlatTable delegate) {
  FlatTable place = delegate.table(BackendDelegateSlot::Processed);
  auto index = place.scalar<uint32_t>(BackendDelegateDataReferenceSlot::Index);
  bool isInline =
      place.scalar<int8_t>(BackendDelegateDataReferenceSlot::Location) == 0;
  return isInline ? FlatTable::getRoot(file)
                        .table(ProgramSlot::BackendDelegateData, index)
                        .bytes(BackendDelegateInlineDataSlot::Data)
                  : getSegment(file, index);
}

namespace {
class PteReader {
public:
  explicit PteReader(StringRef bytes)
      : file{bytes}, program(FlatTable::getRoot(file)) {}

  Expected<NpuFile> read();

private:
  Error addStreams(FlatTable method);
  void resolveExternal(StringRef &block, NpuStream &stream);
  FileTensor getTensor(FlatTable method, int32_t index);
  HostTensor getList(const std::string &getter, DType dtype);
  FileTensor getPort(FlatTable method, int32_t index, const std::string &name);
  void wireKernel(FlatTable method, FlatTable call);
  void wireDelegate(FlatTable method, FlatTable call);
  void wire(FlatTable method);
  void addConstant(StringRef name, FlatTable method, int32_t index);

  FlatFile file;
  FlatTable program;
  NpuFile result;
  /// The position among the streams of each delegate's data.
  DenseMap<const char *, size_t> positions;
  /// What the methods without inputs return, such as "input0_scale".
  llvm::StringMap<std::optional<double>> constants;
  /// A method that returns a tensor, such as "input0_scales", has it here.
  llvm::StringMap<FlatTable> lists;
};
} // namespace

static std::optional<double> getNumber(FlatTable method, int32_t index) {
  FlatTable entry = method.table(ExecutionPlanSlot::Values, index);
  auto tag = ValueTag(entry.scalar<uint8_t>(EValueSlot::ValType));
  if (tag == ValueTag::Int)
    return entry.table(EValueSlot::Val).scalar<int64_t>(IntSlot::IntVal);
  if (tag == ValueTag::Double)
    return entry.table(EValueSlot::Val).scalar<double>(DoubleSlot::DoubleVal);
  return std::nullopt;
}

/// From the scale, the zero point, and the lowest and the highest code.
static std::optional<FileTensor::Encoding>
makeEncoding(ArrayRef<std::optional<double>> numbers) {
  for (std::optional<double> number : numbers)
    if (!(std::abs(number.value_or(NAN)) <= 0x1p62))
      return std::nullopt;
  auto get = [&](size_t index) { return numbers[index].value_or(0); };
  return {{get(0), int64_t(get(1)), int64_t(get(2)), int64_t(get(3))}};
}

/// A block may hold the SHA-256, in hexadecimal, under which its data is
/// stored.
void PteReader::resolveExternal(StringRef &block, NpuStream &stream) {
  constexpr size_t kKeyLength = 64;
  if (block.size() != kKeyLength || !llvm::all_of(block, llvm::isHexDigit))
    return;
  for (FlatTable entry : program.tables(ProgramSlot::NamedData))
    if (entry.bytes(NamedDataSlot::Key) == block) {
      block =
          getSegment(file, entry.scalar<uint32_t>(NamedDataSlot::SegmentIndex));
      return;
    }
  stream.obstacle = "its commands or weights are in another file";
}

Error PteReader::addStreams(FlatTable method) {
  for (FlatTable delegate : method.tables(ExecutionPlanSlot::Delegates)) {
    StringRef data = getDelegateData(file, delegate);
    if (delegate.bytes(BackendDelegateSlot::Id) != kBackend || file.isDamaged ||
        !positions.try_emplace(data.begin(), result.streams.size()).second)
      continue;
    NpuStream &stream = result.streams.emplace_back();
    if (Error error = NpuStream::fromContainer(data).moveInto(stream))
      return error;
    resolveExternal(stream.job.payload, stream);
    resolveExternal(stream.job.constants, stream);
  }
  return Error::success();
}

FileTensor PteReader::getTensor(FlatTable method, int32_t index) {
  FlatTable entry = method.table(ExecutionPlanSlot::Values, index);
  FileTensor tensor{.place = {-1, index}};
  if (ValueTag(entry.scalar<uint8_t>(EValueSlot::ValType)) != ValueTag::Tensor)
    return tensor;
  FlatTable value = entry.table(EValueSlot::Val);
  // A view is a second tensor in the same planned memory.
  FlatTable allocation = value.table(TensorSlot::AllocationInfo);
  if (auto memory =
          allocation.scalar<uint32_t>(AllocationDetailsSlot::MemoryId))
    tensor.place = {memory, allocation.scalar<uint32_t>(
                                AllocationDetailsSlot::MemoryOffsetLow)};
  tensor.dtype = getDType(value);
  llvm::append_range(tensor.shape, value.vector<int32_t>(TensorSlot::Sizes));
  llvm::append_range(tensor.order, value.vector<uint8_t>(TensorSlot::DimOrder));
  return tensor;
}

/// The constant of `dtype` that a method returns. It is empty if there is none.
HostTensor PteReader::getList(const std::string &getter, DType dtype) {
  auto found = lists.find(getter);
  if (found == lists.end() || getDType(found->second) != dtype)
    return HostTensor::allocate(dtype, 0);
  FlatTable place = program.table(ProgramSlot::ConstantSegment);
  auto offsets = place.vector<uint64_t>(SubsegmentOffsetsSlot::Offsets);
  auto entry = found->second.scalar<uint32_t>(TensorSlot::DataBufferIdx);
  auto sizes = found->second.vector<int32_t>(TensorSlot::Sizes);
  if (entry >= offsets.size() || sizes.size() != 1 || sizes[0] < 0)
    return HostTensor::allocate(dtype, 0);
  StringRef bytes =
      getSegment(file,
                 place.scalar<uint32_t>(SubsegmentOffsetsSlot::SegmentIndex))
          .substr(offsets[entry]);
  int64_t width = getByteWidth(dtype);
  HostTensor list = HostTensor::allocate(
      dtype, std::min<int64_t>(sizes[0], int64_t(bytes.size()) / width));
  llvm::copy(bytes.take_front(list.getNumElements() * width),
             list.mutableBytes().begin());
  return list;
}

/// `name` is such as "input0", with which the methods for its scale begin.
FileTensor PteReader::getPort(FlatTable method, int32_t index,
                              const std::string &name) {
  FileTensor tensor = getTensor(method, index);
  SmallVector<std::optional<double>> numbers;
  for (const char *key : {"_scale", "_zp", "_quant_min", "_quant_max"})
    numbers.push_back(constants.lookup(name + key));
  if (tensor.dtype && !isFloat(*tensor.dtype))
    tensor.encoding = makeEncoding(numbers);
  if (lists.contains(name + "_scales")) {
    HostTensor scales = getList(name + "_scales", DType::F32).cast(DType::F64);
    HostTensor zeroPoints = getList(name + "_zps", DType::I64);
    double axis = constants.lookup(name + "_axis").value_or(-1);
    tensor.features = {std::abs(axis) < INT32_MAX ? int64_t(axis) : -1,
                       scales.values<double>(), zeroPoints.values<int64_t>()};
  }
  return tensor;
}

void PteReader::wireKernel(FlatTable method, FlatTable call) {
  StringRef name = method
                       .table(ExecutionPlanSlot::Operators,
                              call.scalar<int32_t>(KernelCallSlot::OpIndex))
                       .bytes(OperatorSlot::Name);
  auto [library, kernel] = name.split("::");
  auto arguments = call.vector<int32_t>(KernelCallSlot::Args);
  // Both kernels take the tensor and its encoding first, and the result last.
  constexpr size_t kEncodingSize = 4;
  std::optional<FileTensor::Encoding> encoding;
  if (llvm::is_contained({"quantized_decomposed", "cortex_m"}, library) &&
      llvm::is_contained({"quantize_per_tensor", "dequantize_per_tensor"},
                         kernel) &&
      arguments.size() > kEncodingSize + 1) {
    SmallVector<std::optional<double>> numbers;
    for (int32_t index : ArrayRef(arguments).slice(1, kEncodingSize))
      numbers.push_back(getNumber(method, index));
    encoding = makeEncoding(numbers);
  }
  if (!encoding) {
    result.wiring.refuse("the CPU must run " + name);
    return;
  }
  FileTensor from = getTensor(method, arguments.front());
  FileTensor to = getTensor(method, arguments.back());
  if (kernel == "quantize_per_tensor") {
    to.encoding = encoding;
    result.wiring.quantize(from, to);
  } else {
    from.encoding = encoding;
    result.wiring.dequantize(from, to);
  }
}

void PteReader::wireDelegate(FlatTable method, FlatTable call) {
  FlatTable delegate =
      method.table(ExecutionPlanSlot::Delegates,
                   call.scalar<int32_t>(DelegateCallSlot::DelegateIndex));
  auto position = positions.find(getDelegateData(file, delegate).begin());
  if (position == positions.end()) {
    result.wiring.refuse("it also needs the backend " +
                         delegate.bytes(BackendDelegateSlot::Id));
    return;
  }
  std::vector<FileTensor> tensors;
  for (int32_t index : call.vector<int32_t>(DelegateCallSlot::Args))
    tensors.push_back(getTensor(method, index));
  const npu::Job &job = result.streams[position->second].job;
  if (tensors.size() != job.inputs.size() + job.outputs.size()) {
    result.wiring.refuse("it calls its command stream with other tensors than "
                         "that takes");
    return;
  }
  result.wiring.callStream(position->second,
                           ArrayRef(tensors).take_front(job.inputs.size()),
                           ArrayRef(tensors).take_back(job.outputs.size()));
}

void PteReader::wire(FlatTable method) {
  Wiring &wiring = result.wiring;
  for (auto [at, index] :
       llvm::enumerate(method.vector<int32_t>(ExecutionPlanSlot::Inputs)))
    wiring.addInput(getPort(method, index, "input" + std::to_string(at)));
  if (method.count(ExecutionPlanSlot::Chains) != 1)
    wiring.refuse("it has several chains of instructions");
  FlatTable chain = method.table(ExecutionPlanSlot::Chains, 0);
  for (FlatTable instruction : chain.tables(ChainSlot::Instructions)) {
    auto tag = InstructionTag(
        instruction.scalar<uint8_t>(InstructionSlot::InstrArgsType));
    if (tag == InstructionTag::KernelCall)
      wireKernel(method, instruction.table(InstructionSlot::InstrArgs));
    else if (tag == InstructionTag::DelegateCall)
      wireDelegate(method, instruction.table(InstructionSlot::InstrArgs));
    else
      wiring.refuse("the CPU must run its control flow");
  }
  for (auto [at, index] :
       llvm::enumerate(method.vector<int32_t>(ExecutionPlanSlot::Outputs)))
    wiring.addOutput(getPort(method, index, "output" + std::to_string(at)));
}

void PteReader::addConstant(StringRef name, FlatTable method, int32_t index) {
  FlatTable entry = method.table(ExecutionPlanSlot::Values, index);
  if (ValueTag(entry.scalar<uint8_t>(EValueSlot::ValType)) == ValueTag::Tensor)
    lists.try_emplace(name, entry.table(EValueSlot::Val));
  else
    constants[name] = getNumber(method, index);
}

Expected<NpuFile> PteReader::read() {
  std::optional<FlatTable> entry;
  for (FlatTable method : program.tables(ProgramSlot::ExecutionPlan)) {
    StringRef name = method.bytes(ExecutionPlanSlot::Name);
    if (Error error = addStreams(method))
      return error;
    auto outputs = method.vector<int32_t>(ExecutionPlanSlot::Outputs);
    if (name == "forward" ||
        (!entry && method.count(ExecutionPlanSlot::Delegates)))
      entry = method;
    else if (!method.count(ExecutionPlanSlot::Inputs) && outputs.size() == 1)
      addConstant(name, method, outputs[0]);
  }
  if (entry)
    wire(*entry);
  // A file that is cut off may have lost only the CPU's constants.
  for (size_t at = 0; at < program.count(ProgramSlot::Segments); ++at)
    getSegment(file, at);
  if (file.isDamaged)
    return makeError("it is damaged or truncated");
  return std::move(result);
}

Expected<NpuFile> readPte(StringRef bytes) { return PteReader(bytes).read(); }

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
  for (FlatTable spec : delegate.tables(BackendDelegateSlot::CompileSpecs)) {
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
  for (FlatTable kernel : method.tables(ExecutionPlanSlot::Operators)) {
    StringRef overload = kernel.bytes(OperatorSlot::Overload);
    description.add("Kernel", kernel.bytes(OperatorSlot::Name) +
                                  (overload.empty() ? "" : ".") + overload);
  }
  for (FlatTable delegate : method.tables(ExecutionPlanSlot::Delegates))
    if (Error error = describeDelegate(file, delegate, description))
      return error;
  return Error::success();
}

Error describePte(StringRef bytes, Description &description) {
  FlatFile file{bytes};
  FlatTable program = FlatTable::getRoot(file);
  description.add("Form", "ExecuTorch program");
  for (FlatTable method : program.tables(ProgramSlot::ExecutionPlan))
    if (Error error = describeMethod(file, method, description))
      return error;
  for (size_t at = 0; at < program.count(ProgramSlot::Segments); ++at)
    if (StringRef data = getSegment(file, at); !data.empty())
      description.addSize("Segment", data.size());
  return file.isDamaged ? makeError("it is damaged or truncated")
                        : Error::success();
}

} // namespace mlir::armedge::pte
