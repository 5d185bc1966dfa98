#include "armedge/Execution/CommandStream/CopyWeights.h"

#include "Decode/Decoder.h"
#include "Decode/Payload.h"
#include "llvm/Support/Endian.h"

#include <map>

namespace mlir::armedge::npu {

namespace {
using Registers = std::map<int, int64_t>;

/// Writes commands, and knows the registers that they leave.
class CommandWriter {
public:
  void put(uint32_t word) {
    std::array<char, 4> little{};
    llvm::support::endian::write32le(little.data(), word);
    bytes.append(little.data(), little.size());
  }
  void put(Opcode opcode) { put(uint32_t(opcode)); }

  void set(int code, int64_t value) {
    registers[code] = value;
    if (code < reg::kLong)
      return put(uint32_t(value << 16 | code));
    put(uint32_t(value >> 32 << 16 | kLongBit | (code - reg::kLong)));
    put(uint32_t(value));
  }

  void change(const Registers &wanted) {
    for (auto [code, value] : wanted)
      if (auto now = registers.find(code);
          now == registers.end() || now->second != value)
        set(code, value);
  }

  static constexpr int64_t kLongBit = 0x4000;

  std::string bytes;

private:
  Registers registers;
};
} // namespace

static constexpr int kWeightBases[] = {reg::WeightBase, reg::Weight1Base,
                                       reg::Weight1Base + 2,
                                       reg::Weight1Base + 4},
                     kScaleBases[] = {reg::ScaleBase, reg::Scale1Base};

static bool placesWeights(int code) {
  return code == reg::WeightRegion || code == reg::ScaleRegion ||
         code == reg::ScaleBase || llvm::is_contained(kWeightBases, code);
}

ArrayRef<Span> getWeightSpans(const Kernel &kernel) {
  const auto *convolution = std::get_if<Convolution>(&kernel.work);
  return convolution ? ArrayRef(convolution->streams) : ArrayRef<Span>();
}

ArrayRef<Span> getScaleSpans(const Kernel &kernel) {
  return kernel.stage.records ? ArrayRef(kernel.stage.records->streams)
                              : ArrayRef<Span>();
}

/// Where each stream has its copy, by its offset and size.
using StreamCopies = std::map<std::pair<int64_t, int64_t>, int64_t>;

/// The streams of one kind share a region, so all move or none.
static void pointAtCopies(ArrayRef<Span> streams, int regionCode,
                          ArrayRef<int> baseCodes, const StreamCopies &copies,
                          Registers &registers) {
  Registers moved;
  for (auto [stream, code] : llvm::zip(streams, baseCodes)) {
    if (stream.size == 0)
      continue;
    auto copy = copies.find({stream.offset, stream.size});
    if (stream.region != kConstantRegion || copy == copies.end())
      return;
    moved[regionCode] = kScratchRegion;
    moved[code] = copy->second;
  }
  for (auto [code, value] : moved)
    registers[code] = value;
}

static StreamCopies writeCopies(ArrayRef<Span> streams, int64_t address,
                                CommandWriter &writer) {
  StreamCopies copies;
  for (const Span &stream : streams) {
    writer.change({{reg::DmaSourceRegion, kConstantRegion},
                   {reg::DmaTargetRegion, kScratchRegion},
                   {reg::DmaSource, stream.offset},
                   {reg::DmaTarget, address},
                   {reg::DmaLength, stream.size}});
    writer.put(Opcode::DmaStart);
    writer.put(Opcode::DmaWait);
    copies[{stream.offset, stream.size}] = address;
    address += stream.size;
  }
  return copies;
}

Expected<std::string>
copyWeightsFirst(StringRef payload, ArrayRef<Span> streams, int64_t address) {
  using llvm::support::endian::read32le;
  CommandStream stream;
  if (Error error = stream.decode(payload))
    return error;
  std::map<int64_t, const Kernel *> kernels;
  for (const Command &command : stream.commands)
    if (const auto *kernel = std::get_if<Kernel>(&command.operation))
      kernels[command.offset] = kernel;

  CommandWriter writer;
  StreamCopies copies = writeCopies(streams, address, writer);
  // Vela sets a register only where it changes, so a kernel that does not move
  // must get back what Vela left there.
  Registers given;
  StringRef commands = getCommandBytes(payload);
  for (size_t at = 0; at + 4 <= commands.size(); at += 4) {
    uint32_t word = read32le(commands.data() + at);
    bool isLong = word & CommandWriter::kLongBit && at + 8 <= commands.size();
    int code = int(getBits(word, 0, 10)) + (isLong ? reg::kLong : 0);
    if (auto found = kernels.find(int64_t(at)); found != kernels.end()) {
      Registers wanted = given;
      pointAtCopies(getWeightSpans(*found->second), reg::WeightRegion,
                    kWeightBases, copies, wanted);
      pointAtCopies(getScaleSpans(*found->second), reg::ScaleRegion,
                    kScaleBases, copies, wanted);
      writer.change(wanted);
    }
    if (placesWeights(code))
      given[code] = isLong ? int64_t(word >> 16) << 32 |
                                 read32le(commands.data() + at + 4)
                           : word >> 16;
    else
      writer.bytes += commands.substr(at, isLong ? 8 : 4);
    at += isLong ? 4 : 0;
  }
  std::string patched(payload);
  setCommandBytes(patched, writer.bytes);
  return patched;
}

} // namespace mlir::armedge::npu
