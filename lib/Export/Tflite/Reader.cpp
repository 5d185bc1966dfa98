#include "NpuFile.h"
#include "Tflite/Reading.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/Endian.h"

namespace mlir::armedge::tflite {

namespace {
/// The operands of the NPU's operator that come before the model's tensors.
enum NpuOperand { Commands, Weights, Scratch, FastScratch, FirstInput };

class TfliteReader {
public:
  explicit TfliteReader(StringRef bytes)
      : file{bytes}, model(FlatTable::getRoot(file)), graph(model) {}

  Expected<NpuFile> read();

private:
  StringRef getBuffer(uint32_t index);
  StringRef getData(int32_t index);
  FileTensor getTensor(int32_t index) const;
  std::vector<FileTensor> getTensors(ArrayRef<int32_t> indices) const;
  int64_t getSize(int32_t index);
  int64_t getOffset(int32_t index) const;
  void addStream(ArrayRef<int32_t> operands, ArrayRef<int32_t> results);
  void addOperator(FlatTable op);

  FlatFile file;
  FlatTable model, graph;
  /// The rest of the arena's plan: an offset for each tensor, from the first of
  /// `graph` on.
  StringRef plan;
  NpuFile result;
};
} // namespace

StringRef TfliteReader::getBuffer(uint32_t index) {
  FlatTable buffer = model.table(ModelSlot::Buffers, index);
  // A large file has its data after the FlatBuffer.
  if (auto offset = buffer.scalar<uint64_t>(BufferSlot::Offset); offset > 1)
    return file.slice(offset, buffer.scalar<uint64_t>(BufferSlot::Size));
  return buffer.bytes(BufferSlot::Data);
}

StringRef TfliteReader::getData(int32_t index) {
  return getBuffer(graph.table(SubGraphSlot::Tensors, index)
                       .scalar<uint32_t>(TensorSlot::Buffer));
}

FileTensor TfliteReader::getTensor(int32_t index) const {
  FlatTable table = graph.table(SubGraphSlot::Tensors, index);
  FileTensor tensor{.place = {0, index},
                    .name = table.bytes(TensorSlot::Name).str(),
                    .dtype = getDType(table),
                    .shape = getShape(table)};
  llvm::append_range(tensor.order, llvm::seq(tensor.shape.size()));
  FlatTable quantization = table.table(TensorSlot::Quantization);
  auto scales = quantization.vector<float>(QuantizationParametersSlot::Scale);
  auto zeroPoints =
      quantization.vector<int64_t>(QuantizationParametersSlot::ZeroPoint);
  if (scales.size() == 1 && scales[0] != 0 && tensor.dtype != DType::F32)
    tensor.encoding = {scales[0], zeroPoints.empty() ? 0 : zeroPoints[0]};
  return tensor;
}

std::vector<FileTensor>
TfliteReader::getTensors(ArrayRef<int32_t> indices) const {
  std::vector<FileTensor> tensors;
  for (int32_t index : indices)
    tensors.push_back(getTensor(index));
  return tensors;
}

int64_t TfliteReader::getSize(int32_t index) {
  FileTensor tensor = getTensor(index);
  std::optional<int64_t> size =
      countBytes(tensor.shape, getByteWidth(tensor.dtype.value_or(DType::U8)));
  file.isDamaged |= !size;
  return size.value_or(0);
}

/// Negative if the plan has no place for the tensor.
int64_t TfliteReader::getOffset(int32_t index) const {
  StringRef word = plan.substr(size_t(index) * sizeof(int32_t));
  return word.size() < sizeof(int32_t)
             ? -1
             : int32_t(llvm::support::endian::read32le(word.data()));
}

/// A payload of the second format says whether each tensor has a base address
/// of its own.
static bool hasSeparateRegions(StringRef payload) {
  constexpr size_t kFeatures = 48;
  return payload.starts_with("COP2") &&
         payload.substr(kFeatures).starts_with("\x02");
}

void TfliteReader::addStream(ArrayRef<int32_t> operands,
                             ArrayRef<int32_t> results) {
  NpuStream &stream = result.streams.emplace_back();
  npu::Job &job = stream.job;
  job = {.payload = getData(operands[Commands]),
         .constants = getData(operands[Weights]),
         .scratchBytes = getSize(operands[Scratch]),
         .fastBytes = getSize(operands[FastScratch])};
  if (hasSeparateRegions(job.payload))
    stream.obstacle = "it was compiled with --separate-io-regions";
  int64_t base = getOffset(operands[Scratch]);
  auto locate = [&](int32_t index) {
    if (!getTensor(index).dtype)
      stream.obstacle = "one of its tensors has a type that armedge lacks";
    else if (stream.obstacle.empty() && (base < 0 || getOffset(index) < 0))
      stream.obstacle = "the file does not say where its tensors lie";
    return npu::Span{npu::kScratchRegion, getOffset(index) - base,
                     getSize(index)};
  };
  // The stream finds a constant among its weights.
  auto inputs = llvm::filter_to_vector(
      operands.drop_front(FirstInput),
      [&](int32_t index) { return getData(index).empty(); });
  for (int32_t index : inputs) {
    job.inputs.push_back(locate(index));
    stream.inputWidths.push_back(
        getByteWidth(getTensor(index).dtype.value_or(DType::U8)));
  }
  for (int32_t index : results)
    job.outputs.push_back(locate(index));
  result.wiring.callStream(result.streams.size() - 1, getTensors(inputs),
                           getTensors(results));
}

void TfliteReader::addOperator(FlatTable op) {
  FlatTable code = model.table(ModelSlot::OperatorCodes,
                               op.scalar<uint32_t>(OperatorSlot::OpcodeIndex));
  auto operands = op.vector<int32_t>(OperatorSlot::Inputs);
  auto results = op.vector<int32_t>(OperatorSlot::Outputs);
  bool isUnary = operands.size() == 1 && results.size() == 1;
  if (getOperatorName(code) == kNpuOperator) {
    file.isDamaged |= operands.size() < FirstInput;
    if (!file.isDamaged)
      addStream(operands, results);
  } else if (isUnary && getBuiltin(code) == kQuantizeOperator) {
    result.wiring.quantize(getTensor(operands[0]), getTensor(results[0]));
  } else if (isUnary && getBuiltin(code) == kDequantizeOperator) {
    result.wiring.dequantize(getTensor(operands[0]), getTensor(results[0]));
  } else {
    result.wiring.refuse("the CPU must run the operator " +
                         getOperatorName(code));
  }
}

Expected<NpuFile> TfliteReader::read() {
  constexpr size_t kPlanHeaderSize = 3 * sizeof(int32_t);
  for (size_t at = 0; at < model.count(ModelSlot::Metadata); ++at)
    if (FlatTable entry = model.table(ModelSlot::Metadata, at);
        entry.bytes(MetadataSlot::Name) == kArenaPlan)
      plan = getBuffer(entry.scalar<uint32_t>(MetadataSlot::Buffer))
                 .substr(kPlanHeaderSize);
  if (model.count(ModelSlot::Subgraphs) > 1)
    result.wiring.refuse("it has several graphs");
  for (size_t index = 0; index < model.count(ModelSlot::Subgraphs); ++index) {
    graph = model.table(ModelSlot::Subgraphs, index);
    for (int32_t input : graph.vector<int32_t>(SubGraphSlot::Inputs))
      result.wiring.addInput(getTensor(input));
    for (size_t at = 0; at < graph.count(SubGraphSlot::Operators); ++at)
      addOperator(graph.table(SubGraphSlot::Operators, at));
    for (int32_t output : graph.vector<int32_t>(SubGraphSlot::Outputs))
      result.wiring.addOutput(getTensor(output));
    plan = plan.substr(graph.count(SubGraphSlot::Tensors) * sizeof(int32_t));
  }
  if (file.isDamaged)
    return makeError("it is damaged or truncated");
  return std::move(result);
}

Expected<NpuFile> readTflite(StringRef bytes) {
  return TfliteReader(bytes).read();
}

} // namespace mlir::armedge::tflite
