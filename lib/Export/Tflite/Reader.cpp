#include "Formats.h"
#include "armedge/Data/FlatReader.h"
#include "armedge/Data/TfliteFormat.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Format.h"

namespace mlir::armedge::tflite {

/// The scales that the metadata has for the input at `position`, if any.
static std::optional<FeatureScales> findFeatureScales(FlatTable model,
                                                      size_t position) {
  std::string name = (kFeatureScales + Twine(position)).str();
  for (FlatTable entry : model.tables(ModelSlot::Metadata)) {
    if (entry.bytes(MetadataSlot::Name) != name)
      continue;
    FlatFile data{model
                      .table(ModelSlot::Buffers,
                             entry.scalar<uint32_t>(MetadataSlot::Buffer))
                      .bytes(BufferSlot::Data)};
    FeatureScales features{data.read<int32_t>(0)};
    uint64_t count = data.read<uint32_t>(4);
    for (uint64_t at = 0; at < count && !data.isDamaged; ++at) {
      features.zeroPoints.push_back(data.read<int64_t>(8 + 8 * at));
      features.scales.push_back(data.read<float>(8 + 8 * count + 4 * at));
    }
    return features;
  }
  return std::nullopt;
}

namespace {
/// The operands of the NPU's operator that come before the model's tensors.
enum NpuOperand { Commands, Weights, Scratch, FastScratch, FirstInput };

class TfliteReader {
public:
  explicit TfliteReader(StringRef bytes)
      : file{bytes}, model(FlatTable::getRoot(file)), graph(model) {}

  Expected<NpuFile> read();

private:
  StringRef getData(int32_t index);
  FileTensor getTensor(int32_t index) const;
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

StringRef TfliteReader::getData(int32_t index) {
  return readBuffer(model, graph.table(SubGraphSlot::Tensors, index)
                               .scalar<uint32_t>(TensorSlot::Buffer));
}

FileTensor TfliteReader::getTensor(int32_t index) const {
  FlatTable table = graph.table(SubGraphSlot::Tensors, index);
  FileTensor tensor{.place = {0, index},
                    .name = table.bytes(TensorSlot::Name).str(),
                    .dtype = readDType(table),
                    .shape = readShape(table)};
  llvm::append_range(tensor.order, llvm::seq(tensor.shape.size()));
  FlatTable quantization = table.table(TensorSlot::Quantization);
  auto scales = quantization.vector<float>(QuantizationParametersSlot::Scale);
  auto zeroPoints =
      quantization.vector<int64_t>(QuantizationParametersSlot::ZeroPoint);
  if (scales.size() == 1 && scales[0] != 0 && tensor.dtype != DType::F32)
    tensor.encoding = {scales[0], zeroPoints.empty() ? 0 : zeroPoints[0]};
  return tensor;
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
  std::vector<FileTensor> taken, left;
  for (int32_t index : operands.drop_front(FirstInput)) {
    // The stream finds a constant among its weights.
    if (!getData(index).empty())
      continue;
    taken.push_back(getTensor(index));
    job.inputs.push_back(locate(index));
    stream.inputWidths.push_back(
        getByteWidth(taken.back().dtype.value_or(DType::U8)));
  }
  for (int32_t index : results) {
    left.push_back(getTensor(index));
    job.outputs.push_back(locate(index));
  }
  result.wiring.callStream(result.streams.size() - 1, taken, left);
}

void TfliteReader::addOperator(FlatTable op) {
  FlatTable code = findOperatorCode(model, op);
  auto operands = op.vector<int32_t>(OperatorSlot::Inputs);
  auto results = op.vector<int32_t>(OperatorSlot::Outputs);
  bool isUnary = operands.size() == 1 && results.size() == 1;
  if (readOperatorName(code) == kNpuOperator) {
    file.isDamaged |= operands.size() < FirstInput;
    if (!file.isDamaged)
      addStream(operands, results);
  } else if (isUnary && readBuiltin(code) == kQuantizeOperator) {
    result.wiring.quantize(getTensor(operands[0]), getTensor(results[0]));
  } else if (isUnary && readBuiltin(code) == kDequantizeOperator) {
    result.wiring.dequantize(getTensor(operands[0]), getTensor(results[0]));
  } else {
    result.wiring.refuse("the CPU must run the operator " +
                         readOperatorName(code));
  }
}

Expected<NpuFile> TfliteReader::read() {
  constexpr size_t kPlanHeaderSize = 3 * sizeof(int32_t);
  for (FlatTable entry : model.tables(ModelSlot::Metadata))
    if (entry.bytes(MetadataSlot::Name) == kArenaPlan)
      plan = readBuffer(model, entry.scalar<uint32_t>(MetadataSlot::Buffer))
                 .substr(kPlanHeaderSize);
  if (model.count(ModelSlot::Subgraphs) > 1)
    result.wiring.refuse("it has several graphs");
  for (size_t index = 0; index < model.count(ModelSlot::Subgraphs); ++index) {
    graph = model.table(ModelSlot::Subgraphs, index);
    for (auto [position, input] :
         llvm::enumerate(graph.vector<int32_t>(SubGraphSlot::Inputs))) {
      FileTensor tensor = getTensor(input);
      tensor.features = findFeatureScales(model, position);
      result.wiring.addInput(tensor);
    }
    for (FlatTable op : graph.tables(SubGraphSlot::Operators))
      addOperator(op);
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

static std::string describeTensor(FlatTable tensor) {
  std::optional<DType> dtype = readDType(tensor);
  std::string text = llvm::formatv(
      "{0}: {1} {2}", tensor.bytes(TensorSlot::Name),
      dtype ? getDTypeName(*dtype) : "other", formatShape(readShape(tensor)));
  FlatTable quantization = tensor.table(TensorSlot::Quantization);
  auto scales = quantization.vector<float>(QuantizationParametersSlot::Scale);
  auto zeroPoints =
      quantization.vector<int64_t>(QuantizationParametersSlot::ZeroPoint);
  if (scales.size() == 1 && zeroPoints.size() == 1)
    llvm::raw_string_ostream(text) << llvm::format(", scale %.4g", scales[0])
                                   << ", zero point " << zeroPoints[0];
  return text;
}

static void describeOperator(FlatTable model, FlatTable graph, FlatTable op,
                             Description &description) {
  FlatTable code = findOperatorCode(model, op);
  std::string name = readOperatorName(code);
  description.add("Operator", name);
  auto operands = op.vector<int32_t>(OperatorSlot::Inputs);
  if (name != kNpuOperator || operands.size() < 4)
    return;
  auto getOperand = [&](size_t index) {
    return graph.table(SubGraphSlot::Tensors, operands[index]);
  };
  auto getSize = [&](size_t index) {
    return countElements(readShape(getOperand(index)));
  };
  description.addCommands(
      model
          .table(ModelSlot::Buffers,
                 getOperand(0).scalar<uint32_t>(TensorSlot::Buffer))
          .bytes(BufferSlot::Data));
  description.addSize("Weights", getSize(1));
  description.addSize("Scratch", getSize(2));
  if (operands[3] != operands[2])
    description.addSize("Fast scratch", getSize(3));
}

Error describeTflite(StringRef bytes, Description &description) {
  FlatFile file{bytes};
  FlatTable model = FlatTable::getRoot(file);
  FlatTable graph = model.table(ModelSlot::Subgraphs, 0);
  description.add("Form", "TensorFlow Lite model");
  for (auto [label, slot] : {std::pair{"Input", SubGraphSlot::Inputs},
                             {"Output", SubGraphSlot::Outputs}})
    for (auto [position, index] :
         llvm::enumerate(graph.vector<int32_t>(slot))) {
      std::string text =
          describeTensor(graph.table(SubGraphSlot::Tensors, index));
      if (auto features = findFeatureScales(model, position);
          features && slot == SubGraphSlot::Inputs)
        text += ", " + features->describe();
      description.add(label, text);
    }
  for (FlatTable op : graph.tables(SubGraphSlot::Operators))
    describeOperator(model, graph, op, description);
  return file.isDamaged ? makeError("it is damaged or truncated")
                        : Error::success();
}

} // namespace mlir::armedge::tflite
