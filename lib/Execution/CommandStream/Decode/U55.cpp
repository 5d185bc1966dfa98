// What the registers of an Ethos-U55 or U65 mean.

#include "Decode/Decoder.h"

namespace mlir::armedge::npu {

namespace {
class U55Decoder : public Decoder {
public:
  explicit U55Decoder(const Hardware &hardware);

private:
  void decodeKernel(Opcode opcode, int parameter, Kernel &kernel) override;
  void decodeDma(Dma &dma) override;

  int countCores();
  Rounding decodeRounding(int precisionCode);
  Scale decodeScale(int code, int precisionCode);
  bool hasGlobalScale() { return getBits(get(reg::OfmPrecision), 8); }
  FeatureMap decodeInput(const MapRegisters &registers,
                         std::optional<Size3> shape);
  void decodeAccumulation(Kernel &kernel);
  void decodeConvolution(bool isDepthwise, Kernel &kernel);
  void decodePooling(int mode, Kernel &kernel);
  void decodeOperands(Kernel &kernel);
  void decodeAddendScales(const Kernel &kernel, Elementwise &work);
  void decodeElementwise(int mode, Kernel &kernel);
  void decodeActivation(Kernel &kernel);
};
} // namespace

U55Decoder::U55Decoder(const Hardware &hardware) : Decoder(hardware) {
  using namespace reg;
  for (auto [first, last] : std::initializer_list<std::pair<int, int>>{
           {PadTop, IfmPrecision},
           {IfmUpscale, IfmUpscale},
           {IfmZeroPoint, IfmBufferEnd},
           {IfmRegion, IfmRegion},
           {OfmWidth, OfmZeroPoint},
           {OfmWidth0, OfmHeight1},
           {OfmRegion, ScaleRegion},
           {AccumulatorStart, AccumulatorStart},
           {BlockDependency, DmaSize1},
           {Ifm2Broadcast, Ifm2Scalar},
           {Ifm2Precision, Ifm2Precision},
           {Ifm2ZeroPoint, Ifm2BufferStart},
           {Ifm2Region, Ifm2Region},
           {IfmBase, IfmBase + 6},
           {OfmBase, OfmBase + 6},
           {Ifm2Base, Ifm2Base + 6},
           {WeightBase, Ifm2Scale},
           {DmaSource, DmaSkip1},
           {Weight1Base, Scale1Base + 1}})
    declare(first, last);
}

int U55Decoder::countCores() {
  int cores = 1 + int(getBits(getOrZero(reg::ParallelMode), 0));
  require(cores <= hardware.weightStreams, "it asks for a second core");
  return cores;
}

Rounding U55Decoder::decodeRounding(int precisionCode) {
  constexpr Rounding kModes[] = {Rounding::Double, Rounding::ToZero,
                                 Rounding::Natural};
  int64_t mode = getBits(get(precisionCode), 14, 2);
  requireModelled(mode < 3, "this rounding");
  return kModes[mode % 3];
}

Scale U55Decoder::decodeScale(int code, int precisionCode) {
  return {getBits(get(code), 0, 32), int(getBits(get(code), 32, 6)),
          decodeRounding(precisionCode)};
}

/// A scalar has no shape.
FeatureMap U55Decoder::decodeInput(const MapRegisters &registers,
                                   std::optional<Size3> shape) {
  FeatureMap map = decodeType(registers);
  requireModelled(map.type.bytes < 4 ||
                      (map.type.bytes == 4 && map.type.isSigned),
                  Twine("this type of the ") + registers.name);
  requireKnown(map.type.bytes < 4 || map.zeroPoint == 0,
               "a zero point on an int32 input");
  if (shape) {
    decodePlace(registers, *shape, map);
  } else {
    map.storage = FeatureMap::Storage::Scalar;
    map.scalar = getCode(reg::Ifm2Scalar, map);
  }
  return map;
}

void U55Decoder::decodeAccumulation(Kernel &kernel) {
  int64_t format = get(reg::AccFormat);
  requireModelled(format < 2, "accumulators of floats");
  kernel.accumulator.bits = format == 0 ? 32 : 40;
  if (hasGlobalScale()) {
    kernel.stage.scale = decodeScale(reg::OfmScale, reg::OfmPrecision);
    return;
  }
  kernel.stage.scale.rounding = decodeRounding(reg::OfmPrecision);
  ScaleRecords &records = kernel.stage.records.emplace(
      ScaleRecords{.biasBits = 40, .multiplierBits = 32, .shiftByte = 9});
  for (int core = 0; core < std::min<int64_t>(countCores(), kernel.shape[C]);
       ++core)
    records.streams.push_back(
        getStream(reg::ScaleRegion, core ? reg::Scale1Base : reg::ScaleBase));
}

void U55Decoder::decodeConvolution(bool isDepthwise, Kernel &kernel) {
  Convolution &work = kernel.work.emplace<Convolution>();
  kernel.inputs[0] = decodeInput(
      kIfm, decodeWindow(kernel, isDepthwise ? kernel.shape[C]
                                             : getSize(reg::IfmDepth)));
  const Window &window = kernel.window;
  requireKnown(window.getSpan(Y) <= 64 &&
                   window.getSpan(Y) * window.getSpan(X) <= 4096,
               "so large a kernel");
  WeightLayout &layout = work.layout = decodeLayout(kernel, isDepthwise);
  layout.streams = countCores();
  layout.outputMicroblock = hardware.macs == 32 ? 4 : 8;
  require(layout.outputBlock >= layout.streams, "a core has an empty block");
  if (!isDepthwise)
    kernel.inputBlockDepth = layout.inputBlock =
        layout.isPartKernelFirst || layout.hasWideInput ? 16 : 32;
  for (int core = 0; core < std::min<int64_t>(layout.streams, layout.outputs);
       ++core)
    work.streams.push_back(getStream(
        reg::WeightRegion, core ? reg::Weight1Base : reg::WeightBase));
  decodeAccumulation(kernel);
}

void U55Decoder::decodePooling(int mode, Kernel &kernel) {
  constexpr Pooling kModes[] = {Pooling::Max, Pooling::Sum, Pooling::ReduceSum};
  Pooling &work = kernel.work.emplace<Pooling>(kModes[mode % 3]);
  requireModelled(mode < 3, "this mode of pooling");
  bool reduces = work == Pooling::ReduceSum;
  FeatureMap &input = kernel.inputs[0] =
      decodeInput(kIfm, decodeWindow(kernel, reduces ? getSize(reg::IfmDepth)
                                                     : kernel.shape[C]));
  const Window &window = kernel.window;
  require(window.dilation == Size2{1, 1}, "a pool has no dilation");
  requireKnown(window.taps[Y] <= 256 &&
                   window.taps[Y] * window.taps[X] <= 65536,
               "so large a kernel");
  if (reduces) {
    kernel.inputBlockDepth =
        input.type.bytes == 2 || getBits(get(reg::KernelStride), 2) ? 16 : 32;
    requireKnown(window.taps == Size2{1, 1} && !window.isPadded() &&
                     kernel.shape[C] == 1,
                 "a REDUCE_SUM with a kernel, padding or several channels");
    require(input.type.bytes < 4 || (!input.isBricked && !get(reg::AccFormat)),
            "a REDUCE_SUM of int32 takes only NHWC and 32-bit accumulators");
  } else {
    require(input.type.bytes <= 2, "it pools values of more than 16 bits");
  }
  // Without padding, an average is a sum whose division lies in the scale.
  if (work != Pooling::Max && !window.isPadded())
    return decodeAccumulation(kernel);
  if (work == Pooling::Sum) {
    work = Pooling::Average;
    require(window.taps[Y] <= 8 && window.taps[X] <= 8,
            "a padded average is over more than 8x8");
  }
  requireKnown(!hasGlobalScale() ||
                   decodeScale(reg::OfmScale, reg::OfmPrecision).isUnit(),
               "a scale on a maximum or a padded average");
}

void U55Decoder::decodeOperands(Kernel &kernel) {
  int64_t word = get(reg::Ifm2Broadcast);
  std::optional<Size3> shape;
  if (!getBits(word, 7)) {
    shape = kernel.shape;
    for (int axis : {Y, X, C})
      (*shape)[axis] = getBits(word, axis) ? 1 : kernel.shape[axis];
  }
  auto &[first, second] = kernel.inputs;
  second = decodeInput(kIfm2, shape);
  require(first.type.bytes == second.type.bytes,
          "its operands differ in their width");
  if (getBits(word, 6))
    std::swap(first, second);
}

void U55Decoder::decodeAddendScales(const Kernel &kernel, Elementwise &work) {
  int64_t mode = getBits(get(reg::IfmPrecision), 8, 2);
  int bytes = kernel.inputs[0].type.bytes;
  requireModelled(mode < 3, "this scaling of operands");
  if (mode == 0) {
    work.scales = {Scale{getBits(get(reg::IfmScale), 0, 16)},
                   Scale{getBits(get(reg::Ifm2Scale), 0, 16)}};
  } else {
    // One operand takes the first scale, and the other a fixed shift.
    int headroom = bytes == 1 ? 20 : 15;
    work.scales = {decodeScale(reg::IfmScale, reg::IfmPrecision),
                   Scale{int64_t(1) << (headroom - 1)}};
    work.scales[0].headroom = headroom;
    if (mode == 2)
      std::swap(work.scales[0], work.scales[1]);
  }
  requireKnown(bytes < 4 ||
                   (work.scales[0].isUnit() && work.scales[1].isUnit()),
               "scales on int32 operands");
}

void U55Decoder::decodeElementwise(int mode, Kernel &kernel) {
  using enum Elementwise::Mode;
  constexpr Elementwise::Mode kModes[] = {Mul,       Add, Sub, Min, Max,
                                          LeakyRelu, Abs, Clz, Shr, Shl};
  Elementwise &work = kernel.work.emplace<Elementwise>();
  work.mode = kModes[mode % std::size(kModes)];
  requireModelled(mode < int(std::size(kModes)), "this elementwise operation");
  requireModelled(get(reg::IfmUpscale) == 0, "an upscaled operand");
  kernel.inputs[0] = decodeInput(kIfm, kernel.shape);
  bool isWide = kernel.inputs[0].type.bytes == 4;
  if (!work.isUnary())
    decodeOperands(kernel);
  if (work.mode == Add || work.mode == Sub)
    decodeAddendScales(kernel, work);
  if (llvm::is_contained({Clz, Shr, Shl}, work.mode)) {
    require(isWide, "it takes only int32");
    work.rounding = decodeRounding(reg::OfmPrecision);
  } else if (work.mode != Min && work.mode != Max) {
    requireModelled(hasGlobalScale(), "an elementwise scale for each channel");
    Scale &scale = work.mode == LeakyRelu ? work.scales[1] : kernel.stage.scale;
    scale = decodeScale(reg::OfmScale, reg::OfmPrecision);
    // Results from int32 are only shifted, whatever the multiplier.
    if (isWide)
      scale.multiplier = 1;
  }
}

void U55Decoder::decodeActivation(Kernel &kernel) {
  constexpr int64_t kFirstTable = 16, kTableSlotBytes = 256;
  constexpr int kSmallShramBytes = 16 << 10;
  const FeatureMap &output = kernel.output;
  int64_t function = getBits(get(reg::Activation), 0, 5);
  int64_t forced = getBits(get(reg::Activation), 12, 3);
  requireModelled(function == 0 || (function >= kFirstTable && function < 24),
                  "the built-in tanh and sigmoid");
  requireModelled(llvm::is_contained({0, 2, 3, 5}, forced),
                  "this range of a clamp");
  ElementType clamped =
      forced ? ElementType{forced == 5 ? 2 : 1, forced != 2} : output.type;

  // An int32 takes neither the zero point nor the clamp.
  if (clamped.bytes < 4) {
    kernel.stage.zeroPoint = output.zeroPoint;
    Interval &clamp = kernel.stage.clamp.emplace(clamped.getRange());
    clamp.low = std::max(clamp.low, getCode(reg::ActivationMin, output));
    clamp.high = std::min(clamp.high, getCode(reg::ActivationMax, output));
    require(clamp.low <= clamp.high, "it clamps to an empty range");
  }
  kernel.overwritesTables =
      function == 0 && hardware.shramBytes <= kSmallShramBytes;
  if (function == 0)
    return;
  requireKnown(clamped.bytes == 1
                   ? output.type.bytes != 2
                   : clamped.bytes == 2 && output.type.bytes == 2 &&
                         clamped.isSigned && output.type.isSigned,
               "a table between these types");
  kernel.stage.table = {(function - kFirstTable) * kTableSlotBytes, clamped,
                        output.type};
}

void U55Decoder::decodeKernel(Opcode opcode, int parameter, Kernel &kernel) {
  if (opcode == Opcode::Pool)
    decodePooling(parameter, kernel);
  else if (opcode == Opcode::Elementwise)
    decodeElementwise(parameter, kernel);
  else
    decodeConvolution(opcode == Opcode::Depthwise, kernel);
  FeatureMap &output = kernel.output = decodeType(kOfm);
  requireModelled(output.type.bytes < 4 ||
                      (output.type.bytes == 4 && output.type.isSigned),
                  "this type of the OFM");
  decodePlace(kOfm, kernel.shape, output);
  decodeActivation(kernel);
}

void U55Decoder::decodeDma(Dma &dma) {
  int64_t targetWord = get(reg::DmaTargetRegion);
  int64_t rank = 1 + getBits(targetWord, 9, 2);
  requireModelled(
      get(reg::DmaSourceRegion) >> 8 == 0,
      "a DMA from the shared buffer, or with strides in its source");
  requireModelled(rank <= (hardware.family == Family::U65 ? 3 : 1),
                  "a DMA of this rank");
  dma.length = get(reg::DmaLength);
  require(dma.length >> 32 == 0, "it is longer than any region");
  dma.length = getBits(dma.length, 0, 32);
  dma.rows = rank > 1 ? get(reg::DmaSize0) : 1;
  dma.planes = rank > 2 ? get(reg::DmaSize1) : 1;
  dma.source = {getRegion(reg::DmaSourceRegion), get(reg::DmaSource),
                dma.length, dma.length * dma.rows};
  dma.target = {
      getRegion(reg::DmaTargetRegion), get(reg::DmaTarget),
      dma.source.rowStride + (rank > 1 ? getStride(reg::DmaSkip0) : 0),
      dma.source.planeStride + (rank > 2 ? getStride(reg::DmaSkip1) : 0)};
  require(hardware.family == Family::U65 ||
              (dma.source.address | dma.target.address | dma.length) % 16 == 0,
          "it is not aligned to 16 bytes");
  // The tables lie at the end of the shared buffer.
  if (getBits(targetWord, 8)) {
    dma.target.region = kTableRegion;
    dma.target.address -= hardware.shramBytes - kTableMemoryBytes;
  }
}

std::unique_ptr<Decoder> createU55Decoder(const Hardware &hardware) {
  return std::make_unique<U55Decoder>(hardware);
}

} // namespace mlir::armedge::npu
