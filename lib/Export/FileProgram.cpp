#include "armedge/Export/FileProgram.h"
#include "Description.h"
#include "NpuFile.h"
#include "armedge/Artifact/Ports.h"
#include "armedge/Artifact/RegionRunner.h"
#include "armedge/Dialect/Types.h"
#include "armedge/Execution/Context.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::armedge {

namespace {
/// A link whose tensor has been checked.
struct StreamPort {
  HostTensor toCodes(const HostTensor &values) const {
    if (features)
      return features->quantize(values.reshaped(shape), dtype).permuted(order);
    return (type ? quantizeTensor(values, type) : values.cast(dtype))
        .reshaped(shape)
        .permuted(order);
  }

  HostTensor fromBytes(StringRef bytes) const {
    HostTensor codes =
        readNpuBytes(bytes, dtype, applyPermutation(ArrayRef(shape), order))
            .permuted(invertPermutationVector(order));
    return type ? dequantizeTensor(codes, type) : codes;
  }

  size_t source = 0;
  DType dtype = DType::I8;
  Shape shape, order;
  /// Null if the file has no scale for it.
  quant::UniformQuantizedType type;
  std::optional<FeatureScales> features;
};

class SimulatedFile : public FileProgram {
public:
  explicit SimulatedFile(NpuFile file) : file(std::move(file)) {}

  Error prepare();

  ArrayRef<InputSignature> getInputs() const override { return inputs; }
  size_t getNumOutputs() const override { return outputs.size(); }
  const Sample &getInitialState() const override { return noState; }
  Expected<Sample> run(ArrayRef<HostTensor> values, Sample *) const override;
  std::vector<Port> getInputEncodings() const override;

private:
  Error addPort(const Wiring::Link &link, const npu::Span &span,
                std::vector<StreamPort> &ports);

  NpuFile file;
  std::unique_ptr<MLIRContext> context = createContext();
  std::unique_ptr<npu::Simulator> simulator;
  std::vector<InputSignature> inputs;
  std::vector<StreamPort> feeds, outputs;
  Sample noState;
};
} // namespace

/// Null if the encoding is not sound.
static quant::UniformQuantizedType
makeCodeType(DType dtype, const FileTensor::Encoding &encoding,
             MLIRContext *context) {
  if (!llvm::is_contained({DType::I8, DType::U8, DType::I16, DType::I32},
                          dtype))
    return nullptr;
  bool isSigned = dtype != DType::U8;
  int64_t bits = 8 * getByteWidth(dtype);
  auto [low, high] = getCodeRange(dtype);
  if (!std::isnormal(float(encoding.scale)) || encoding.scale < 0 ||
      encoding.zeroPoint < low || encoding.zeroPoint > high)
    return nullptr;
  low = std::max(low, encoding.minCode);
  high = std::min(high, encoding.maxCode);
  if (low >= high)
    return nullptr;
  context->loadDialect<quant::QuantDialect>();
  return quant::UniformQuantizedType::get(
      isSigned ? quant::QuantizationFlags::Signed : 0,
      IntegerType::get(context, bits), Float32Type::get(context),
      encoding.scale, encoding.zeroPoint, low, high);
}

Error SimulatedFile::addPort(const Wiring::Link &link, const npu::Span &span,
                             std::vector<StreamPort> &ports) {
  const FileTensor &codes = link.codes;
  if (!codes.dtype ||
      countBytes(codes.shape, getByteWidth(*codes.dtype)) != span.size ||
      codes.order.size() != codes.shape.size() ||
      !isPermutationVector(codes.order))
    return makeError("one of its tensors is not what its command stream takes "
                     "or leaves");
  StreamPort &port = ports.emplace_back(
      StreamPort{link.source, *codes.dtype, codes.shape, codes.order});
  port.features = codes.features;
  if (port.features && !port.features->fit(port.shape, port.dtype))
    return makeError("the scales of one of its inputs do not fit its features");
  if (!codes.encoding)
    return Error::success();
  port.type = makeCodeType(port.dtype, *codes.encoding, context.get());
  if (!port.type)
    return makeError(
        "one of its tensors has an impossible scale or zero point");
  return Error::success();
}

Error SimulatedFile::prepare() {
  const Wiring &wiring = file.wiring;
  if (!wiring.obstacle.empty() || !wiring.stream)
    return makeError(
        "only a .pte or .tflite that is wholly on the NPU runs by itself, but "
        "{0}; run the folder that `armedge compile` wrote, or check this file "
        "with `armedge verify`",
        wiring.obstacle.empty() ? "it never calls the NPU"
                                : escapeControls(wiring.obstacle));
  const NpuStream &stream = file.streams[*wiring.stream];
  if (!stream.obstacle.empty())
    return llvm::createStringError(stream.obstacle);
  for (auto [index, input] : llvm::enumerate(wiring.inputs)) {
    if (!input.dtype || !countBytes(input.shape, 1))
      return makeError("its input {0} is no tensor that armedge can read",
                       index);
    inputs.push_back(
        {input.name.empty() ? "input_" + std::to_string(index)
                            : escapeControls(input.name),
         input.shape,
         input.encoding || input.features ? DType::F32 : *input.dtype});
  }
  for (auto [link, span] : llvm::zip_equal(wiring.feeds, stream.job.inputs)) {
    if (Error error = addPort(link, span, feeds))
      return error;
    if (countElements(link.codes.shape) !=
        countElements(inputs[link.source].shape))
      return makeError("its input {0} changes its size on the way to the NPU",
                       link.source);
  }
  for (const Wiring::Link &link : wiring.outputs)
    if (Error error = addPort(link, stream.job.outputs[link.source], outputs))
      return error;
  return npu::Simulator::create(stream.job).moveInto(simulator);
}

Expected<Sample> SimulatedFile::run(ArrayRef<HostTensor> values,
                                    Sample *) const {
  Sample codes;
  for (const StreamPort &feed : feeds)
    codes.push_back(feed.toCodes(values[feed.source]));
  Expected<std::vector<std::string>> results =
      simulator->run(viewAsBytes(codes));
  if (!results)
    return results.takeError();
  Sample tensors;
  for (const StreamPort &output : outputs)
    tensors.push_back(output.fromBytes((*results)[output.source]));
  return tensors;
}

std::vector<Port> SimulatedFile::getInputEncodings() const {
  std::vector<Port> ports(inputs.size());
  for (const StreamPort &feed : feeds)
    if (feed.features)
      ports[feed.source] = {.dtype = feed.dtype, .features = feed.features};
    else if (feed.type)
      ports[feed.source] = {.dtype = feed.dtype,
                            .scale = feed.type.getScale(),
                            .zeroPoint = feed.type.getZeroPoint()};
  return ports;
}

Expected<std::unique_ptr<FileProgram>> FileProgram::load(StringRef path) {
  Expected<NpuFile> file = NpuFile::open(path);
  if (!file)
    return file.takeError();
  auto program = std::make_unique<SimulatedFile>(std::move(*file));
  if (Error error = program->prepare())
    return error;
  return program;
}

} // namespace mlir::armedge
