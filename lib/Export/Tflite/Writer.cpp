#include "FlatBuffer/FlatWriter.h"
#include "Formats.h"
#include "armedge/Data/TfliteFormat.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Support/Version.h"
#include "llvm/Support/EndianStream.h"

namespace mlir::armedge::tflite {

using Ref = FlatWriter::Ref;

/// The driver refuses any other base address.
static constexpr size_t kAlignment = 16;
/// The operator's options: a FlexBuffer that holds the integer 1.
static constexpr StringLiteral kNpuOptions = "\x01\x04\x01";
/// In the plan of the arena, a tensor that has no place there.
static constexpr int32_t kNotPlanned = -1;

namespace {
/// The NPU finds inputs and outputs at fixed offsets in the scratch area. So
/// the file plans the arena itself, and lays their tensors over that one.
class TfliteWriter {
public:
  /// Buffer 0 is that of all tensors without data.
  TfliteWriter() { buffers.push_back(flat.table({})); }

  std::string write(const Deployment &deployment, const NpuProgram &program);

private:
  uint32_t addBuffer(StringRef data);
  int32_t addTensor(const Port &port, int32_t offset, uint32_t buffer = 0,
                    Ref quantization = {});
  int32_t addData(StringRef name, StringRef data);
  int32_t addArea(StringRef name, int64_t size, int64_t offset);
  std::vector<int32_t> addPorts(ArrayRef<Port> ports, TypeRange types,
                                ArrayRef<NpuTensor> places);
  void addFloats(ArrayRef<Port> ports, MutableArrayRef<int32_t> indices,
                 int32_t builtin, std::vector<Ref> &operators);
  Ref addArenaPlan();
  Ref addFeatureScales(size_t input, const FeatureScales &features);

  FlatWriter flat;
  std::vector<Ref> buffers, tensors;
  std::vector<int32_t> offsets;
  /// The operators beside the NPU's, whose codes follow its code.
  SetVector<int32_t> builtins;
  int64_t arenaEnd = 0;
};
} // namespace

uint32_t TfliteWriter::addBuffer(StringRef data) {
  buffers.push_back(
      flat.table({{BufferSlot::Data, flat.bytes(data, kAlignment)}}));
  return buffers.size() - 1;
}

int32_t TfliteWriter::addTensor(const Port &port, int32_t offset,
                                uint32_t buffer, Ref quantization) {
  const auto *type = llvm::find_if(
      kTypes, [&](const auto &entry) { return entry.first == port.dtype; });
  tensors.push_back(
      flat.table({{TensorSlot::Shape, flat.vector<int32_t>(port.shape)},
                  {TensorSlot::Type, type->second},
                  {TensorSlot::Buffer, buffer},
                  {TensorSlot::Name, flat.string(port.name)},
                  {TensorSlot::Quantization, quantization}}));
  offsets.push_back(offset);
  return tensors.size() - 1;
}

static Port describeBytes(StringRef name, int64_t size) {
  return {.name = name.str(), .shape = {size}, .dtype = DType::U8};
}

int32_t TfliteWriter::addData(StringRef name, StringRef data) {
  // A tensor with an empty buffer would count as one to allocate.
  std::string filler(kAlignment, '\0');
  if (data.empty())
    data = filler;
  return addTensor(describeBytes(name, data.size()), kNotPlanned,
                   addBuffer(data));
}

int32_t TfliteWriter::addArea(StringRef name, int64_t size, int64_t offset) {
  return addTensor(describeBytes(name, size), offset);
}

std::vector<int32_t> TfliteWriter::addPorts(ArrayRef<Port> ports,
                                            TypeRange types,
                                            ArrayRef<NpuTensor> places) {
  std::vector<int32_t> indices;
  for (auto [given, type, place] : llvm::zip(ports, types, places)) {
    Port port = given;
    if (isFloat(port.dtype)) {
      port.name += "_codes";
      port.dtype = getStorageDType(type);
      port.scale = QuantParams::of(type).getScale();
      port.zeroPoint = QuantParams::of(type).getZeroPoint();
    }
    Ref quantization;
    // TFLite Micro would hand out the first of several scales as the tensor's.
    if (isQuantizedTensor(type) && !port.features)
      quantization = flat.table({{QuantizationParametersSlot::Scale,
                                  flat.vector<float>({float(port.scale)})},
                                 {QuantizationParametersSlot::ZeroPoint,
                                  flat.vector<int64_t>({port.zeroPoint})}});
    indices.push_back(addTensor(port, place.offset, 0, quantization));
  }
  return indices;
}

/// Puts a float tensor in the place of the NPU's for each port that is one, and
/// adds the operator `builtin` between the two.
void TfliteWriter::addFloats(ArrayRef<Port> ports,
                             MutableArrayRef<int32_t> indices, int32_t builtin,
                             std::vector<Ref> &operators) {
  for (auto [port, index] : llvm::zip_equal(ports, indices)) {
    if (!isFloat(port.dtype))
      continue;
    int32_t from = index, to = index = addTensor(port, arenaEnd);
    arenaEnd +=
        llvm::alignTo(countElements(port.shape) * sizeof(float), kAlignment);
    if (builtin == kQuantizeOperator)
      std::swap(from, to);
    builtins.insert(builtin);
    operators.push_back(
        flat.table({{OperatorSlot::OpcodeIndex, uint32_t(builtins.size())},
                    {OperatorSlot::Inputs, flat.vector<int32_t>({from})},
                    {OperatorSlot::Outputs, flat.vector<int32_t>({to})}}));
  }
}

/// The types in which the NPU takes the model's arguments, and leaves its
/// results: for floats, that of their codes.
static SmallVector<Type> getTakenTypes(const Deployment &deployment) {
  SmallVector<Type> types = deployment.getArgumentTypes();
  for (QuantizeOp op : func::FuncOp(deployment.entry).getOps<QuantizeOp>())
    if (auto argument = dyn_cast<BlockArgument>(op.getInput()))
      types[argument.getArgNumber()] = op.getType();
  return types;
}

static SmallVector<Type> getLeftTypes(func::FuncOp entry) {
  return llvm::map_to_vector(
      entry.front().getTerminator()->getOperands(), [](Value result) -> Type {
        auto op = result.getDefiningOp<DequantizeOp>();
        return op ? op.getInput().getType() : result.getType();
      });
}

Ref TfliteWriter::addArenaPlan() {
  // The plan's version, the number of graphs, and that of the offsets.
  std::vector<int32_t> words = {0, 1, int32_t(offsets.size())};
  llvm::append_range(words, offsets);
  uint32_t buffer = addBuffer({reinterpret_cast<const char *>(words.data()),
                               words.size() * sizeof(int32_t)});
  return flat.table({{MetadataSlot::Name, flat.string(kArenaPlan)},
                     {MetadataSlot::Buffer, buffer}});
}

Ref TfliteWriter::addFeatureScales(size_t input,
                                   const FeatureScales &features) {
  std::string data;
  llvm::raw_string_ostream stream(data);
  llvm::support::endian::Writer out(stream, llvm::endianness::little);
  out.write(int32_t(features.axis));
  out.write(int32_t(features.scales.size()));
  out.write(ArrayRef(features.zeroPoints));
  for (double scale : features.scales)
    out.write(float(scale));
  return flat.table(
      {{MetadataSlot::Name, flat.string((kFeatureScales + Twine(input)).str())},
       {MetadataSlot::Buffer, addBuffer(data)}});
}

std::string TfliteWriter::write(const Deployment &deployment,
                                const NpuProgram &program) {
  std::vector<int32_t> operands = {
      addData("ethos_u_command_stream", program.commands),
      addData("read_only", program.weights),
      addArea("scratch", program.scratchSize, 0)};
  // A driver with fast memory puts that in place of this operand. For one
  // without, the two areas must not overlap.
  // And it refuses an operand that exceeds that memory, as one in DRAM may.
  bool isInDram =
      deployment.manifest.regions.front().cost.sramBytes < program.scratchSize;
  if (program.fastScratchSize > 0)
    operands.push_back(addArea("scratch_fast", program.fastScratchSize,
                               llvm::alignTo(program.scratchSize, kAlignment)));
  else
    operands.push_back(isInDram ? addArea("scratch_fast", kAlignment, 0)
                                : operands.back());
  func::FuncOp entry = deployment.entry;
  std::vector<int32_t> inputs = addPorts(
      deployment.getArguments(), getTakenTypes(deployment), program.inputs);
  std::vector<int32_t> outputs =
      addPorts(deployment.getResults(), getLeftTypes(entry), program.outputs);
  llvm::append_range(operands, inputs);

  Ref npuOperator =
      flat.table({{OperatorSlot::Inputs, flat.vector<int32_t>(operands)},
                  {OperatorSlot::Outputs, flat.vector<int32_t>(outputs)},
                  {OperatorSlot::CustomOptions, flat.bytes(kNpuOptions)}});
  arenaEnd = llvm::alignTo(program.scratchSize, kAlignment) +
             llvm::alignTo(program.fastScratchSize, kAlignment);
  std::vector<Ref> operators;
  addFloats(deployment.getArguments(), inputs, kQuantizeOperator, operators);
  operators.push_back(npuOperator);
  addFloats(deployment.getResults(), outputs, kDequantizeOperator, operators);
  Ref graph =
      flat.table({{SubGraphSlot::Tensors, flat.vector<Ref>(tensors)},
                  {SubGraphSlot::Inputs, flat.vector<int32_t>(inputs)},
                  {SubGraphSlot::Outputs, flat.vector<int32_t>(outputs)},
                  {SubGraphSlot::Operators, flat.vector<Ref>(operators)},
                  {SubGraphSlot::Name, flat.string("main")}});
  std::vector<Ref> codes = {flat.table(
      {{OperatorCodeSlot::DeprecatedBuiltinCode, int8_t(kCustomOperator)},
       {OperatorCodeSlot::CustomCode, flat.string(kNpuOperator)},
       {OperatorCodeSlot::BuiltinCode, kCustomOperator}})};
  for (int32_t builtin : builtins)
    codes.push_back(
        flat.table({{OperatorCodeSlot::DeprecatedBuiltinCode, int8_t(builtin)},
                    {OperatorCodeSlot::BuiltinCode, builtin}}));
  std::vector<Ref> metadata = {addArenaPlan()};
  for (auto [index, port] : llvm::enumerate(deployment.manifest.inputs))
    if (port.features)
      metadata.push_back(
          addFeatureScales(index, port.features->permuted(port.permutation)));
  return flat.finish(
      flat.table({{ModelSlot::Version, kVersion},
                  {ModelSlot::OperatorCodes, flat.vector<Ref>(codes)},
                  {ModelSlot::Subgraphs, flat.vector<Ref>({graph})},
                  {ModelSlot::Description,
                   flat.string(("armedge " + getArmEdgeVersion()).str())},
                  {ModelSlot::Buffers, flat.vector<Ref>(buffers)},
                  {ModelSlot::Metadata, flat.vector<Ref>(metadata)}}),
      "TFL3");
}

Expected<std::string> writeTflite(const Deployment &deployment) {
  Expected<const NpuProgram &> program = deployment.getSoleProgram("tflite");
  if (!program)
    return program.takeError();
  return TfliteWriter().write(deployment, *program);
}

} // namespace mlir::armedge::tflite
