// Takes the commands and the NPU's configuration out of a driver's payload.

#include "Decode/Payload.h"

#include "Decode/Decoder.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/Endian.h"

namespace mlir::armedge::npu {

namespace {
struct Payload {
  std::optional<uint32_t> config;
  StringRef commands;
};
} // namespace

/// After its name, a COP1 payload is a list of actions.
static Expected<Payload> unwrapCop1(llvm::DataExtractor data,
                                    llvm::DataExtractor::Cursor &at) {
  enum Action { Configure = 1, Run = 2, Nothing = 5 };
  Payload payload;
  while (true) {
    uint32_t word = data.getU32(at);
    if (!at)
      return payload;
    switch (getBits(word, 0, 8)) {
    case Configure:
      payload.config = data.getU32(at);
      data.skip(at, 4);
      break;
    case Run:
      payload.commands =
          data.getBytes(at, 4 * (getBits(word, 8, 8) << 16 | word >> 16));
      return payload;
    case Nothing:
      break;
    default:
      return makeUnsupported("the driver's action " +
                             Twine(getBits(word, 0, 8)));
    }
  }
}

/// A COP2 payload has a header, and an entry that is metadata and commands.
static Expected<Payload> unwrapCop2(llvm::DataExtractor data,
                                    llvm::DataExtractor::Cursor &at) {
  constexpr uint32_t kCommandEntry = 1, kBytesToConfig = 12;
  data.skip(at, 12);
  uint32_t type = data.getU32(at), entryBytes = data.getU32(at);
  uint32_t metadataBytes = data.getU32(at);
  if (at && type != kCommandEntry)
    return makeUnsupported("the driver's entry " + Twine(type));
  data.skip(at, kBytesToConfig);
  Payload payload{data.getU32(at)};
  data.skip(at, metadataBytes - kBytesToConfig - 4);
  payload.commands = data.getBytes(at, entryBytes - metadataBytes - 4);
  return payload;
}

static Expected<Payload> unwrap(StringRef bytes) {
  bool isCop1 = bytes.starts_with("COP1");
  if (!bytes.starts_with("COP"))
    return makeFault("the driver's payload does not begin with 'COP'");
  if (!isCop1 && !bytes.starts_with("COP2"))
    return makeUnsupported("this version of the driver's payload");
  llvm::DataExtractor data(bytes, /*IsLittleEndian=*/true, /*AddressSize=*/4);
  llvm::DataExtractor::Cursor at(4);
  Expected<Payload> payload =
      isCop1 ? unwrapCop1(data, at) : unwrapCop2(data, at);
  if (llvm::errorToBool(at.takeError()) && payload)
    return makeFault("the driver's payload is cut short");
  return payload;
}

StringRef getCommandBytes(StringRef payload) {
  return llvm::cantFail(unwrap(payload)).commands;
}

void setCommandBytes(std::string &payload, StringRef commands) {
  using namespace llvm::support::endian;
  StringRef old = getCommandBytes(payload);
  size_t start = old.data() - payload.data();
  if (StringRef(payload).starts_with("COP1")) {
    size_t words = commands.size() / 4;
    payload[start - 3] = char(words >> 16);
    write16le(&payload[start - 2], words);
  } else {
    // The length of all entries, and that of the first.
    for (size_t at : {8, 20})
      write32le(&payload[at],
                read32le(&payload[at]) + commands.size() - old.size());
  }
  payload.replace(start, old.size(), commands);
}

static Expected<Hardware> decodeConfig(uint32_t config) {
  int64_t product = getBits(config, 28, 4);
  Hardware hardware{Family(product % 3), 1 << getBits(config, 0, 4)};
  constexpr Interval kMacs[] = {{32, 256}, {256, 512}, {128, 2048}};
  if (product > 2 || !kMacs[product].contains({hardware.macs, hardware.macs}))
    return makeUnsupported(
        llvm::formatv("an NPU with the configuration {0:x8}", config));
  if (hardware.family == Family::U85) {
    hardware.weightStreams = std::clamp(hardware.macs / 256, 1, 4);
    return hardware;
  }
  hardware.weightStreams = hardware.macs == 512 ? 2 : 1;
  hardware.shramBytes = hardware.macs <= 64    ? 16 << 10
                        : hardware.macs == 128 ? 24 << 10
                                               : 48 << 10;
  return hardware;
}

std::string Hardware::getName() const {
  constexpr int kNumbers[] = {55, 65, 85};
  return llvm::formatv("ethos-u{0}-{1}", kNumbers[int(family)], macs);
}

Error CommandStream::decode(StringRef bytes) {
  Expected<Payload> payload = unwrap(bytes);
  if (!payload)
    return payload.takeError();
  if (!payload->config)
    return makeUnsupported(
        "which NPU a payload without a configuration is for");
  if (Error error = decodeConfig(*payload->config).moveInto(hardware))
    return error;
  std::unique_ptr<Decoder> decoder = hardware.family == Family::U85
                                         ? createU85Decoder(hardware)
                                         : createU55Decoder(hardware);
  return decoder->decode(payload->commands, commands);
}

} // namespace mlir::armedge::npu
