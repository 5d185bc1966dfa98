#include "Decode/Decoder.h"

#include "llvm/Support/Endian.h"

namespace mlir::armedge::npu {

/// Bounds the host's memory for one feature map, and keeps sums of addresses
/// far from overflow.
static constexpr int64_t kMaxMapElements = 1 << 28;
static constexpr const char *kTooLarge = " has more than 2^28 elements";

void Decoder::declare(int first, int last) {
  for (int code = first; code <= last; ++code)
    isDeclared.set(code);
}

void Decoder::require(bool holds, const Twine &problem) {
  if (!holds && !complaint)
    complaint = makeFault("{0}", problem.str());
}

void Decoder::requireKnown(bool isKnown, const Twine &setting) {
  require(isKnown, "what the NPU makes of " + setting + " is unknown");
}

void Decoder::requireModelled(bool isModelled, const Twine &what) {
  if (!isModelled && !complaint)
    complaint = makeUnsupported(what);
}

int64_t Decoder::get(int code) {
  if (!isSet[code])
    require(false, llvm::formatv("it needs the {0}register {1:x}, which no "
                                 "command has set",
                                 code >= reg::kLong ? "long " : "",
                                 code % reg::kLong));
  return values[code];
}

int64_t Decoder::getCode(int code, const FeatureMap &map) {
  return map.type.isSigned ? llvm::SignExtend64<16>(get(code)) : get(code);
}

int64_t Decoder::getStride(int code) {
  return llvm::SignExtend64(get(code),
                            hardware.family == Family::U85 ? 40 : 32);
}

int Decoder::getRegion(int code) { return int(getBits(get(code), 0, 3)); }

Span Decoder::getStream(int regionCode, int baseCode) {
  int64_t length = getBits(get(baseCode + 1), 0, 32);
  if (length == 0)
    return {kConstantRegion};
  Span span{getRegion(regionCode), get(baseCode), length};
  require((span.offset | span.size) % 16 == 0,
          "its weights or scales are not aligned to 16 bytes");
  return span;
}

FeatureMap Decoder::decodeType(const MapRegisters &registers) {
  int64_t precision = get(registers.precision);
  FeatureMap map{.type = {1 << getBits(precision, registers.sizeBit, 2),
                          getBits(precision, 0) != 0}};
  map.zeroPoint = getCode(registers.zeroPoint, map);
  return map;
}

void Decoder::decodePlace(const MapRegisters &registers, Size3 shape,
                          FeatureMap &map) {
  require(double(shape[Y]) * double(shape[X]) * double(shape[C]) <=
              kMaxMapElements,
          Twine("its ") + registers.name + kTooLarge);
  map.shape = shape;
  map.region = getRegion(registers.region);
  if (map.storage == FeatureMap::Storage::Chained) {
    int64_t pixel = shape[C] * map.type.bytes;
    map.strides = {shape[X] * pixel, pixel, 0};
    map.leftWidth = shape[X];
    map.upperHeights[0] = shape[Y];
    return;
  }
  map.storage = FeatureMap::Storage::Memory;
  int64_t format = getBits(get(registers.precision), 6, 2);
  requireModelled(format < 2, Twine("this format of the ") + registers.name);
  map.isBricked = format == 1;
  map.strides = {getStride(registers.base + 5), getStride(registers.base + 4),
                 map.isBricked ? getStride(registers.base + 6) : 0};
  map.leftWidth = getSize(registers.width0);

  int64_t alignment = map.isBricked ? 16 : map.type.bytes;
  int64_t offsets = (shape[Y] > 1 ? map.strides[Y] : 0) |
                    (shape[X] > 1 ? map.strides[X] : 0) |
                    (shape[C] > FeatureMap::kBrickDepth ? map.strides[C] : 0);
  for (int side = 0; side <= (shape[X] > map.leftWidth); ++side) {
    map.upperHeights[side] = getSize(registers.width0 + 1 + side);
    for (int below = 0; below <= (shape[Y] > map.upperHeights[side]); ++below)
      offsets |= map.bases[2 * below + side] =
          get(registers.base + 2 * below + side);
  }
  require(offsets % alignment == 0, Twine("its ") + registers.name +
                                        " is not aligned to " +
                                        Twine(alignment) + " bytes");
  requireKnown(!map.isBricked || shape[X] == 1 ||
                   map.strides[X] == FeatureMap::kBrickDepth * map.type.bytes,
               "bricks with a stride in x");
}

Size3 Decoder::decodeWindow(Kernel &kernel, int64_t depth) {
  int64_t word = get(reg::KernelStride), upscale = get(reg::IfmUpscale);
  requireModelled(!getBits(word, 5), "kernels that are decomposed into 4x4");
  requireModelled(upscale < (hardware.family == Family::U85 ? 1 : 3),
                  "this upscaling of the input");
  Window &window = kernel.window;
  window.upscale = Window::Upscale(upscale % 3);
  window.stride = {1 + getBits(word, 1) + 2 * getBits(word, 9),
                   1 + getBits(word, 0) + 2 * getBits(word, 6)};
  window.dilation = {1 + getBits(word, 4), 1 + getBits(word, 3)};
  // The registers hold the dilated size.
  window.taps = {get(reg::KernelHeight) / window.dilation[Y] + 1,
                 get(reg::KernelWidth) / window.dilation[X] + 1};
  window.before = {get(reg::PadTop), get(reg::PadLeft)};
  window.after = {get(reg::PadBottom), get(reg::PadRight)};

  Size3 shape{1, 1, depth};
  double padded = double(depth);
  for (int axis : {Y, X}) {
    int64_t size = window.getInputSize(axis, kernel.shape[axis]);
    require(window.stride[axis] <= 3, "its stride is above 3");
    requireKnown(size > 0, "an input that is all padding");
    shape[axis] = std::max<int64_t>(upscale ? (size + 1) / 2 : size, 1);
    padded *= double(size + window.before[axis] + window.after[axis]);
  }
  require(padded <= kMaxMapElements, "its padded input" + Twine(kTooLarge));
  return shape;
}

void Decoder::checkFitsMultipliers(const FeatureMap &map) {
  require(map.type.bytes <= 2, "it multiplies values of more than 16 bits");
  if (map.type.bytes > 2)
    return;
  Interval range = map.type.getRange();
  requireKnown(
      Interval::ofSigned(map.type.bytes == 1 ? 9 : 16)
          .contains({range.low - map.zeroPoint, range.high - map.zeroPoint}),
      "the zero point " + Twine(map.zeroPoint) + " of an input");
}

WeightLayout Decoder::decodeLayout(const Kernel &kernel, bool isDepthwise) {
  const FeatureMap &input = kernel.inputs[0];
  checkFitsMultipliers(input);
  return {.family = hardware.family,
          .macs = hardware.macs,
          .outputs = kernel.shape[C],
          .inputs = isDepthwise ? 1 : input.shape[C],
          .taps = kernel.window.taps,
          .stride = kernel.window.stride,
          .dilation = kernel.window.dilation,
          .outputBlock = kernel.block[C],
          .isDepthwise = isDepthwise,
          .isPartKernelFirst =
              !isDepthwise && getBits(get(reg::KernelStride), 2),
          .hasWideInput = input.type.bytes == 2};
}

Error Decoder::decodeOperation(Opcode opcode, int parameter, Command &command) {
  if (opcode == Opcode::DmaWait || opcode == Opcode::KernelWait) {
    command.operation = Wait{opcode == Opcode::DmaWait, parameter};
  } else if (opcode == Opcode::DmaStart) {
    Dma &dma = command.operation.emplace<Dma>();
    decodeDma(dma);
    requireKnown(dma.length > 0 && dma.rows > 0 && dma.planes > 0,
                 "an empty DMA");
  } else {
    Kernel &kernel = command.operation.emplace<Kernel>();
    kernel.shape = {getSize(reg::OfmHeight), getSize(reg::OfmWidth),
                    getSize(reg::OfmDepth)};
    kernel.block = {getSize(reg::BlockHeight), getSize(reg::BlockWidth),
                    getSize(reg::BlockDepth)};
    kernel.blockDependency =
        int(getBits(getOrZero(reg::BlockDependency), 0, 3));
    require(getVolume(kernel.shape) <= kMaxMapElements,
            "its OFM" + Twine(kTooLarge));
    decodeKernel(opcode, parameter, kernel);
  }
  return complaint ? locate(std::move(*complaint), command) : Error::success();
}

Error Decoder::decode(StringRef bytes, std::vector<Command> &commands) {
  using llvm::support::endian::read32le;
  for (size_t at = 0; at + 4 <= bytes.size(); at += 4) {
    uint32_t word = read32le(bytes.data() + at);
    int parameter = int(word >> 16), kind = int(getBits(word, 10, 6));
    bool isLong = kind == 0x10;
    int code = int(getBits(word, 0, 10)) + (isLong ? reg::kLong : 0);
    if ((isLong || kind == 0) && isDeclared[code]) {
      if (isLong && at + 8 > bytes.size())
        break;
      values[code] = isLong ? getBits(parameter, 0, 16) << 32 |
                                  read32le(bytes.data() + at + 4)
                            : parameter;
      isSet.set(code);
      at += isLong ? 4 : 0;
      continue;
    }
    auto opcode = Opcode(word & 0xffff);
    if (opcode == Opcode::Stop)
      return Error::success();
    if (opcode == Opcode::Interrupt || opcode == Opcode::PmuMask)
      continue;
    if (!llvm::is_contained({Opcode::Convolution, Opcode::Depthwise,
                             Opcode::Pool, Opcode::Elementwise,
                             Opcode::DmaStart, Opcode::DmaWait,
                             Opcode::KernelWait},
                            opcode) &&
        (opcode != Opcode::Resize || hardware.family != Family::U85))
      return locate(makeUnsupported("this command"),
                    llvm::formatv("the word {0:x8}", word).str(), at);
    Command command{int64_t(at)};
    if (Error error = decodeOperation(opcode, parameter, command))
      return error;
    commands.push_back(std::move(command));
  }
  return makeFault("the command stream ends without a STOP");
}

} // namespace mlir::armedge::npu
