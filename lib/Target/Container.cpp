#include "armedge/Target/Container.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MathExtras.h"

namespace mlir::armedge {

static constexpr size_t kAlignment = 16;
/// A block's name and the size of its payload.
static constexpr size_t kHeaderSize = 2 * kAlignment;
/// The base address that runtimes give the scratch area.
static constexpr int64_t kScratchRegion = 1;

static Error checkSizes(StringRef side, ArrayRef<NpuTensor> found,
                        ArrayRef<GraphTensor> expected) {
  if (found.size() != expected.size())
    return makeError(
        "Vela's program has {0} {1}s, but its graph has {2}; Vela can lose one "
        "that is only a permuted view of another tensor, so return such a "
        "tensor in the order in which it is computed",
        found.size(), side, expected.size());
  for (auto [index, tensor, wanted] : llvm::enumerate(found, expected))
    if (tensor.getByteSize() !=
        countElements(wanted.shape) * wanted.elementSize)
      return makeError("{0} {1} of Vela's program has {2} bytes, but that of "
                       "its graph has {3}",
                       side, index, tensor.getByteSize(),
                       countElements(wanted.shape) * wanted.elementSize);
  return Error::success();
}

static void enlargeScratch(VelaResult &result, int64_t end) {
  NpuProgram &program = result.program;
  int64_t size = std::max<int64_t>(program.scratchSize, end);
  // With a fast scratch area of its own, the SRAM holds only that.
  if (program.fastScratchSize == 0 &&
      result.cost.sramBytes >= program.scratchSize)
    result.cost.sramBytes += size - program.scratchSize;
  program.scratchSize = size;
}

static void restoreUnusedInputs(VelaResult &result,
                                ArrayRef<GraphTensor> inputs) {
  NpuProgram &program = result.program;
  // Inputs are copied before the NPU starts, so only other inputs can be hurt.
  int64_t offset = 0;
  for (const NpuTensor &input : program.inputs)
    offset = std::max(offset, input.offset + input.getByteSize());
  offset = llvm::alignTo(offset, kAlignment);

  for (auto [index, input] : llvm::enumerate(inputs)) {
    if (input.isUsed)
      continue;
    NpuTensor tensor{input.shape, input.elementSize, offset,
                     program.scratchRegion};
    if (tensor.shape.size() > NpuTensor::kRank)
      tensor.shape = {countElements(input.shape)};
    tensor.shape.insert(tensor.shape.begin(),
                        NpuTensor::kRank - tensor.shape.size(), 1);
    enlargeScratch(result,
                   llvm::alignTo(offset + tensor.getByteSize(), kAlignment));
    program.inputs.insert(program.inputs.begin() + index, tensor);
  }
}

/// ExecuTorch tells Linux's driver only the tensors' sizes, so in some order
/// they must follow each other.
static Error matchSeparateTensors(VelaResult &result,
                                  ArrayRef<GraphTensor> inputs,
                                  ArrayRef<GraphTensor> outputs) {
  constexpr int64_t kInputRegion = 3, kOutputRegion = 4;
  const NpuProgram &program = result.program;
  for (auto [index, input] : llvm::enumerate(inputs))
    if (!input.isUsed)
      return makeError(
          "no output depends on input {0} of the NPU, so it has no "
          "place for --emit pte-linux; remove it from the model",
          index);
  if (Error error = checkSizes("input", program.inputs, inputs))
    return error;
  if (Error error = checkSizes("output", program.outputs, outputs))
    return error;
  for (auto [region, tensors] : {std::pair{kInputRegion, program.inputs},
                                 {kOutputRegion, program.outputs}}) {
    std::ranges::sort(tensors, {}, &NpuTensor::offset);
    int64_t end = 0;
    for (const NpuTensor &tensor : tensors) {
      if (tensor.region != region || tensor.offset != end)
        return makeError("Vela did not put the {0}s one after the other, as "
                         "--emit pte-linux needs; join them into one tensor",
                         region == kInputRegion ? "input" : "output");
      end = llvm::alignTo(end + tensor.getByteSize(), kAlignment);
    }
    // ExecuTorch still copies each input to its offset in a scratch area, and
    // cannot allocate an empty one.
    if (region == kInputRegion)
      enlargeScratch(result, std::max<int64_t>(end, kAlignment));
  }
  return Error::success();
}

Error matchGraphTensors(VelaResult &result, ArrayRef<GraphTensor> inputs,
                        ArrayRef<GraphTensor> outputs, bool separatesIo) {
  if (separatesIo)
    return matchSeparateTensors(result, inputs, outputs);
  const NpuProgram &program = result.program;
  for (const NpuTensor &tensor :
       llvm::concat<const NpuTensor>(program.inputs, program.outputs))
    if (tensor.region != program.scratchRegion)
      return makeError(
          "Vela put an input or output outside the scratch area, "
          "where a Cortex-M's runtimes expect it; drop Vela's flag "
          "--separate-io-regions, and for ExecuTorch on Linux use --emit "
          "pte-linux");
  size_t usedCount =
      llvm::count_if(inputs, [](const GraphTensor &t) { return t.isUsed; });
  if (result.program.inputs.size() == usedCount)
    restoreUnusedInputs(result, inputs);
  if (Error error = checkSizes("input", result.program.inputs, inputs))
    return error;
  return checkSizes("output", result.program.outputs, outputs);
}

static void appendInt32(std::string &bytes, int64_t value) {
  bytes.resize(bytes.size() + sizeof(uint32_t));
  llvm::support::endian::write32le(&bytes[bytes.size() - sizeof(uint32_t)],
                                   uint32_t(value));
}

static void appendBlock(std::string &bytes, StringRef name, StringRef payload) {
  auto pad = [&] { bytes.resize(llvm::alignTo(bytes.size(), kAlignment)); };
  bytes += name;
  pad();
  appendInt32(bytes, payload.size());
  pad();
  bytes += payload;
  pad();
}

static std::string encodeTensors(ArrayRef<NpuTensor> tensors) {
  std::string bytes;
  appendInt32(bytes, tensors.size());
  for (const NpuTensor &tensor : tensors) {
    for (int64_t size : tensor.shape)
      appendInt32(bytes, size);
    for (int64_t field : {tensor.elementSize, tensor.offset, tensor.region})
      appendInt32(bytes, field);
  }
  return bytes;
}

std::string writeContainer(const NpuProgram &program) {
  std::string scratchSize;
  appendInt32(scratchSize, program.scratchSize);

  std::string inputs = encodeTensors(program.inputs),
              outputs = encodeTensors(program.outputs);
  std::pair<StringRef, StringRef> blocks[] = {{"vela_bin_stream", ""},
                                              {"cmd_data", program.commands},
                                              {"weight_data", program.weights},
                                              {"scratch_size", scratchSize},
                                              {"inputs", inputs},
                                              {"outputs", outputs},
                                              {"vela_end_stream", ""}};

  // Growing would hold the weights three times over.
  size_t size = 0;
  for (auto [name, payload] : blocks)
    size += kHeaderSize + llvm::alignTo(payload.size(), kAlignment);
  std::string bytes;
  bytes.reserve(size);
  for (auto [name, payload] : blocks)
    appendBlock(bytes, name, payload);
  return bytes;
}

static int32_t consumeInt32(StringRef &bytes) {
  int32_t value = llvm::support::endian::read32le(bytes.data());
  bytes = bytes.drop_front(sizeof(int32_t));
  return value;
}

static std::optional<StringRef> consumeBlock(StringRef &bytes, StringRef name) {
  if (bytes.size() < kHeaderSize ||
      bytes.take_front(kAlignment).rtrim('\0') != name)
    return std::nullopt;
  size_t size = llvm::support::endian::read32le(bytes.data() + kAlignment);
  StringRef payload = bytes.substr(kHeaderSize, size);
  bytes = bytes.substr(kHeaderSize + llvm::alignTo(size, kAlignment));
  return payload.size() == size ? std::optional(payload) : std::nullopt;
}

static bool decodeTensors(StringRef bytes, SmallVector<NpuTensor> &tensors) {
  constexpr int64_t kTensorSize = (NpuTensor::kRank + 3) * sizeof(int32_t);
  if (bytes.size() < sizeof(int32_t))
    return false;
  int64_t count = consumeInt32(bytes);
  if (count * kTensorSize != bytes.size())
    return false;
  tensors.resize(count);
  for (NpuTensor &tensor : tensors) {
    while (tensor.shape.size() < NpuTensor::kRank)
      tensor.shape.push_back(consumeInt32(bytes));
    for (int64_t *field : {&tensor.elementSize, &tensor.offset, &tensor.region})
      *field = consumeInt32(bytes);
  }
  return true;
}

Expected<NpuProgram> readContainer(StringRef bytes) {
  llvm::StringMap<StringRef> blocks;
  for (StringRef name :
       {"vela_bin_stream", "cmd_data", "weight_data", "scratch_size", "inputs",
        "outputs", "vela_end_stream"}) {
    std::optional<StringRef> payload = consumeBlock(bytes, name);
    if (!payload)
      return makeError("its block '{0}' is missing or cut off", name);
    blocks[name] = *payload;
  }
  NpuProgram program{.commands = blocks["cmd_data"].str(),
                     .weights = blocks["weight_data"].str(),
                     .scratchRegion = kScratchRegion};
  if (blocks["scratch_size"].size() != sizeof(int32_t) ||
      !decodeTensors(blocks["inputs"], program.inputs) ||
      !decodeTensors(blocks["outputs"], program.outputs))
    return makeError("one of its blocks has the wrong size");
  program.scratchSize = uint32_t(consumeInt32(blocks["scratch_size"]));
  return program;
}

} // namespace mlir::armedge
