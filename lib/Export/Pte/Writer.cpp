#include "FlatBuffer/FlatWriter.h"
#include "Formats.h"
#include "Pte/Translation.h"
#include "armedge/Dialect/Types.h"
#include "armedge/Support/Target.h"
#include "armedge/Target/Container.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"

namespace mlir::armedge::pte {

using Ref = FlatWriter::Ref;

static constexpr size_t kDataAlignment = 16;
static constexpr size_t kSegmentAlignment = 128;

/// Methods that return how an input or output is quantized, under the names
/// that ExecuTorch's own compiler gives them.
static void addGetters(std::vector<Method> &methods, StringRef side,
                       ArrayRef<Port> ports, TypeRange types) {
  for (auto [index, port, type] : llvm::enumerate(ports, types)) {
    if (!isQuantizedTensor(type))
      continue;
    QuantParams params = QuantParams::of(type);
    auto add = [&](StringRef key) -> Method & {
      return methods.emplace_back(
          llvm::formatv("{0}{1}_{2}", side, index, key));
    };
    auto addList = [&](StringRef key, const HostTensor &values) {
      Method &method = add(key);
      method.addOutput(method.addConstant(values));
    };
    // Firmware that asks for one scale must find no such method.
    if (port.features) {
      FeatureScales features = port.features->permuted(port.permutation);
      int64_t count = features.scales.size();
      addList(
          "scales",
          HostTensor::copyOf<double>(count, features.scales).cast(DType::F32));
      addList("zps", HostTensor::copyOf<int64_t>(count, features.zeroPoints));
      add("axis").addOutput(features.axis);
    } else {
      add("scale").addOutput(params.getScale());
      add("zp").addOutput(params.getZeroPoint());
    }
    add("quant_min").addOutput(params.minCode);
    add("quant_max").addOutput(params.maxCode);
    add("dtype").addOutput(getScalarType(getStorageDType(type)));
  }
}

// PyTorch's JSON for the nesting of arguments and results, here always flat.

static constexpr StringLiteral kLeaf =
    R"({"type": null, "context": null, "children_spec": []})";

static std::string describeTuple(ArrayRef<std::string> children) {
  return R"({"type": "builtins.tuple", "context": "null", "children_spec": [)" +
         llvm::join(children, ", ") + "]}";
}

static std::string describeLeaves(size_t count) {
  return describeTuple(std::vector(count, kLeaf.str()));
}

static std::string describeInputs(const Method &method) {
  if (method.inputs.empty())
    return "";
  std::string noKeywords =
      R"({"type": "builtins.dict", "context": "[]", "children_spec": []})";
  return "[1, " +
         describeTuple({describeLeaves(method.inputs.size()), noKeywords}) +
         "]";
}

static std::string describeOutputs(const Method &method) {
  size_t count = method.outputs.size();
  return "[1, " + (count == 1 ? kLeaf.str() : describeLeaves(count)) + "]";
}

namespace {
/// The data of tensors, which follows the FlatBuffer.
struct Segment {
  uint32_t add(const HostTensor &tensor) {
    bytes.resize(llvm::alignTo(bytes.size(), kDataAlignment));
    offsets.push_back(bytes.size());
    bytes.append(tensor.bytes().begin(), tensor.bytes().end());
    return offsets.size() - 1;
  }

  std::string bytes;
  /// Entry 0 stands for no data.
  std::vector<uint64_t> offsets = {0};
};

class PteWriter {
public:
  explicit PteWriter(const Deployment &deployment) : deployment(deployment) {}

  PteFile write(MutableArrayRef<Method> methods);

private:
  Ref addTensor(const Tensor &tensor, const Method::Storage &storage);
  Ref addValue(const Method::Entry &entry, const Method &method);
  Ref addDelegate(uint32_t index);
  Ref addMethod(const Method &method, int64_t plannedBytes,
                ArrayRef<Ref> delegates);
  Ref addOffsets(uint32_t index, const Segment &segment);

  Ref addEValue(ValueTag tag, ArrayRef<FlatWriter::Field> fields) {
    return flat.table({{EValueSlot::ValType, uint8_t(tag)},
                       {EValueSlot::Val, flat.table(fields)}});
  }
  Ref addInstruction(const Method::Instruction &call);

  const Deployment &deployment;
  FlatWriter flat;
  Segment constants, initialValues;
  /// Each storage that has data has an entry in one of the segments.
  DenseMap<const Method::Storage *, uint32_t> dataIndices;
};
} // namespace

Ref PteWriter::addTensor(const Tensor &tensor, const Method::Storage &storage) {
  uint32_t &dataIndex = dataIndices[&storage];
  if (storage.data && !dataIndex)
    dataIndex =
        (storage.isConstant ? constants : initialValues).add(storage.data);
  Ref allocation;
  if (!storage.isConstant)
    allocation = flat.table(
        {{AllocationDetailsSlot::MemoryId, uint32_t(1)},
         {AllocationDetailsSlot::MemoryOffsetLow, uint32_t(storage.offset)}});
  return addEValue(
      ValueTag::Tensor,
      {{TensorSlot::ScalarType, int8_t(getScalarType(tensor.dtype))},
       {TensorSlot::Sizes, flat.vector<int32_t>(tensor.shape)},
       {TensorSlot::DimOrder,
        flat.vector<uint8_t>(llvm::seq(tensor.getRank()))},
       {TensorSlot::DataBufferIdx, dataIndex},
       {TensorSlot::AllocationInfo, allocation}});
}

Ref PteWriter::addValue(const Method::Entry &entry, const Method &method) {
  if (const auto *tensor = std::get_if<Tensor>(&entry))
    return addTensor(*tensor, method.storages[tensor->storage]);
  if (const auto *list = std::get_if<Method::List>(&entry))
    return addEValue(list->tag, {{ListSlot::Items,
                                  list->tag == ValueTag::IntList
                                      ? flat.vector<int64_t>(list->items)
                                      : flat.vector<int32_t>(list->items)}});
  if (const auto *number = std::get_if<int64_t>(&entry))
    return addEValue(ValueTag::Int, {{IntSlot::IntVal, *number}});
  if (const auto *number = std::get_if<double>(&entry))
    return addEValue(ValueTag::Double, {{DoubleSlot::DoubleVal, *number}});
  if (const auto *flag = std::get_if<bool>(&entry))
    return addEValue(ValueTag::Bool, {{BoolSlot::BoolVal, uint8_t(*flag)}});
  if (const auto *text = std::get_if<std::string>(&entry))
    return addEValue(ValueTag::String,
                     {{StringSlot::StringVal, flat.string(*text)}});
  return addEValue(ValueTag::Null, {});
}

Ref PteWriter::addDelegate(uint32_t index) {
  const Manifest &manifest = deployment.manifest;
  std::vector<std::string> flags = manifest.regions[index].velaFlags;
  llvm::append_values(
      flags, "--accelerator-config=" + manifest.target,
      "--config=" +
          (manifest.velaConfig.empty() ? "Arm/vela.ini" : manifest.velaConfig),
      "--output-format=raw", "--system-config=" + manifest.systemConfig,
      "--memory-mode=" + manifest.memoryMode);
  bool isU85 =
      llvm::cantFail(findTarget(manifest.target)).family == TargetFamily::U85;

  std::vector<Ref> specs;
  auto addSpec = [&](StringRef key, StringRef value) {
    specs.push_back(flat.table({{CompileSpecSlot::Key, flat.string(key)},
                                {CompileSpecSlot::Value, flat.bytes(value)}}));
  };
  addSpec("tosa_spec",
          isU85 ? "TOSA-1.0+INT+int16+int4+cf" : "TOSA-1.0+INT+int16+int4+u55");
  addSpec("compile_flags", llvm::join(flags, " "));
  addSpec("output_format", "vela");
  addSpec("preserve_io_quantization", "False");
  addSpec("target", manifest.target);
  return flat.table(
      {{BackendDelegateSlot::Id, flat.string(kBackend)},
       {BackendDelegateSlot::Processed,
        flat.table({{BackendDelegateDataReferenceSlot::Index, index}})},
       {BackendDelegateSlot::CompileSpecs, flat.vector<Ref>(specs)}});
}

Ref PteWriter::addInstruction(const Method::Instruction &call) {
  Ref args = flat.vector<int32_t>(call.arguments);
  Ref table = call.tag == InstructionTag::KernelCall
                  ? flat.table({{KernelCallSlot::OpIndex, call.target},
                                {KernelCallSlot::Args, args}})
                  : flat.table({{DelegateCallSlot::DelegateIndex, call.target},
                                {DelegateCallSlot::Args, args}});
  return flat.table({{InstructionSlot::InstrArgsType, uint8_t(call.tag)},
                     {InstructionSlot::InstrArgs, table}});
}

Ref PteWriter::addMethod(const Method &method, int64_t plannedBytes,
                         ArrayRef<Ref> delegates) {
  std::vector<Ref> values, instructions, kernels;
  for (const Method::Entry &entry : method.values)
    values.push_back(addValue(entry, method));
  for (const Method::Instruction &call : method.instructions)
    instructions.push_back(addInstruction(call));
  for (StringRef kernel : method.kernels) {
    auto [name, overload] = kernel.split('.');
    kernels.push_back(
        flat.table({{OperatorSlot::Name, flat.string(name)},
                    {OperatorSlot::Overload, flat.string(overload)}}));
  }
  Ref chain =
      flat.table({{ChainSlot::Inputs, flat.vector<int32_t>({})},
                  {ChainSlot::Outputs, flat.vector<int32_t>({})},
                  {ChainSlot::Instructions, flat.vector<Ref>(instructions)}});
  Ref trees = flat.table({{ContainerMetadataSlot::EncodedInpStr,
                           flat.string(describeInputs(method))},
                          {ContainerMetadataSlot::EncodedOutStr,
                           flat.string(describeOutputs(method))}});
  // Buffer 0 is reserved.
  std::vector<int64_t> bufferSizes = {0};
  if (plannedBytes)
    bufferSizes.push_back(plannedBytes);
  return flat.table(
      {{ExecutionPlanSlot::Name, flat.string(method.name)},
       {ExecutionPlanSlot::ContainerMetaType, trees},
       {ExecutionPlanSlot::Values, flat.vector<Ref>(values)},
       {ExecutionPlanSlot::Inputs, flat.vector<int32_t>(method.inputs)},
       {ExecutionPlanSlot::Outputs, flat.vector<int32_t>(method.outputs)},
       {ExecutionPlanSlot::Chains, flat.vector<Ref>({chain})},
       {ExecutionPlanSlot::Operators, flat.vector<Ref>(kernels)},
       {ExecutionPlanSlot::Delegates, flat.vector<Ref>(delegates)},
       {ExecutionPlanSlot::NonConstBufferSizes,
        flat.vector<int64_t>(bufferSizes)}});
}

Ref PteWriter::addOffsets(uint32_t index, const Segment &segment) {
  return flat.table({{SubsegmentOffsetsSlot::SegmentIndex, index},
                     {SubsegmentOffsetsSlot::Offsets,
                      flat.vector<uint64_t>(segment.offsets)}});
}

/// The header goes into the finished FlatBuffer, whose references are relative
/// but for the one to its root.
static void appendSegments(std::string &file, StringRef segments) {
  static_assert(sizeof(ExtendedHeader) % kDataAlignment == 0);
  ExtendedHeader header{.length = sizeof(header),
                        .programSize = file.size() + sizeof(header),
                        .segmentsSize = segments.size()};
  llvm::copy(ExtendedHeader::kMagic, header.magic);
  header.segmentsOffset = llvm::alignTo(header.programSize, kSegmentAlignment);
  file.insert(ExtendedHeader::kPosition,
              reinterpret_cast<const char *>(&header), sizeof(header));
  namespace endian = llvm::support::endian;
  endian::write32le(file.data(),
                    endian::read32le(file.data()) + sizeof(header));
  file.resize(header.segmentsOffset);
  file += segments;
}

/// The first release of ExecuTorch that has all that `method` uses. Before 1.0,
/// the delegate read its tensors' shapes in another way.
static std::string findRelease(const Method &method,
                               ArrayRef<NpuProgram> programs) {
  auto calls = [&](StringRef kernel) {
    return llvm::is_contained(method.kernels, kernel);
  };
  auto delegatesUint8 = [&](const Method::Instruction &call) {
    return call.tag == InstructionTag::DelegateCall &&
           llvm::any_of(ArrayRef(call.arguments)
                            .take_front(programs[call.target].inputs.size()),
                        [&](int32_t value) {
                          return std::get<Tensor>(method.values[value]).dtype ==
                                 DType::U8;
                        });
  };
  if (calls("aten::_adaptive_avg_pool2d.out") ||
      llvm::any_of(method.instructions, delegatesUint8))
    return "1.3";
  if (!programs.empty() && programs.front().commands.starts_with("COP2"))
    return "1.2";
  if (calls("aten::bitwise_left_shift.Tensor_out") ||
      calls("aten::bitwise_right_shift.Tensor_out"))
    return "1.1";
  return "1.0";
}

/// ExecuTorch makes a record of each value, instruction and delegate.
static int64_t boundMethodBytes(const Method &method, size_t delegates) {
  constexpr int64_t kFixed = 128, kValue = 24, kTensor = 48, kDimension = 12,
                    kItem = 16, kInstruction = 16, kArgument = 4,
                    kDelegate = 96;
  int64_t bytes = kFixed + kDelegate * int64_t(delegates);
  for (const Method::Entry &entry : method.values) {
    bytes += kValue;
    if (const auto *tensor = std::get_if<Tensor>(&entry))
      bytes += kTensor + kDimension * tensor->getRank();
    else if (const auto *list = std::get_if<Method::List>(&entry))
      bytes += kValue + kItem * int64_t(list->items.size());
  }
  for (const Method::Instruction &call : method.instructions)
    bytes += kInstruction + kArgument * int64_t(call.arguments.size());
  return bytes;
}

static std::string writeForLinux(NpuProgram program) {
  for (SmallVector<NpuTensor> *tensors : {&program.inputs, &program.outputs})
    *tensors = orderForDelegate<NpuTensor>(*tensors, *tensors);
  return writeContainer(program);
}

PteFile PteWriter::write(MutableArrayRef<Method> methods) {
  std::vector<Ref> binaries, delegates;
  for (auto [index, region] : llvm::enumerate(deployment.manifest.regions)) {
    StringRef binary = *deployment.model.getFiles().at(region.binaryFile);
    std::string reordered;
    if (deployment.programs[index].commands.starts_with("COP2"))
      binary = reordered = writeForLinux(deployment.programs[index]);
    binaries.push_back(flat.table({{BackendDelegateInlineDataSlot::Data,
                                    flat.bytes(binary, kDataAlignment)}}));
    delegates.push_back(addDelegate(index));
  }
  PteFile file;
  file.needs = {methods.front().kernels, methods.front().planMemory(),
                findRelease(methods.front(), deployment.programs)};
  file.methodBytes = boundMethodBytes(methods.front(), delegates.size());
  llvm::sort(file.needs.kernels);
  std::vector<Ref> plans = {
      addMethod(methods.front(), file.needs.plannedBytes, delegates)};
  for (const Method &getter : methods.drop_front())
    plans.push_back(addMethod(getter, 0, {}));

  std::string data;
  std::vector<Ref> segments, initialOffsets;
  auto addSegment = [&](const Segment &segment) {
    data.resize(llvm::alignTo(data.size(), kSegmentAlignment));
    segments.push_back(
        flat.table({{DataSegmentSlot::Offset, uint64_t(data.size())},
                    {DataSegmentSlot::Size, uint64_t(segment.bytes.size())}}));
    data += segment.bytes;
    return addOffsets(segments.size() - 1, segment);
  };
  Ref constantOffsets = addSegment(constants);
  if (!initialValues.bytes.empty())
    initialOffsets.push_back(addSegment(initialValues));
  file.bytes = flat.finish(
      flat.table(
          {{ProgramSlot::ExecutionPlan, flat.vector<Ref>(plans)},
           {ProgramSlot::BackendDelegateData, flat.vector<Ref>(binaries)},
           {ProgramSlot::Segments, flat.vector<Ref>(segments)},
           {ProgramSlot::ConstantSegment, constantOffsets},
           {ProgramSlot::MutableDataSegments,
            flat.vector<Ref>(initialOffsets)}}),
      "ET12");
  if (!data.empty())
    appendSegments(file.bytes, data);
  return file;
}

Expected<PteFile> writePte(const Deployment &deployment) {
  Expected<Method> forward = translateProgram(deployment);
  if (!forward)
    return forward.takeError();
  std::vector<Method> methods = {std::move(*forward)};
  func::FuncOp entry = deployment.entry;
  size_t stateCount = deployment.manifest.state.size();
  addGetters(
      methods, "input", deployment.manifest.inputs,
      ArrayRef<Type>(deployment.getArgumentTypes()).drop_back(stateCount));
  addGetters(methods, "output", deployment.manifest.outputs,
             entry.getResultTypes().drop_back(stateCount));
  return PteWriter(deployment).write(methods);
}

} // namespace mlir::armedge::pte
