// What the registers of an Ethos-U85 mean.

#include "Decode/Decoder.h"

namespace mlir::armedge::npu {

namespace {
class U85Decoder : public Decoder {
public:
  explicit U85Decoder(const Hardware &hardware);

private:
  void decodeKernel(Opcode opcode, int parameter, Kernel &kernel) override;
  void decodeDma(Dma &dma) override;

  Scale decodeScale(int code);
  bool hasGlobalScale() { return getBits(get(reg::OfmPrecision), 8); }
  void decodeStorage(const MapRegisters &registers, Size3 shape,
                     FeatureMap &map);
  FeatureMap decodeInput(const MapRegisters &registers,
                         std::optional<Size3> shape);
  FeatureMap decodeOperand(const MapRegisters &registers, int broadcastCode,
                           Size3 shape);
  int64_t getMicroblockDepth();
  int64_t getInputBlockDepth(const Kernel &kernel);
  void decodeAccumulation(Kernel &kernel);
  void decodeConvolution(bool isDepthwise, Kernel &kernel);
  void decodeMatMul(Kernel &kernel);
  void decodePooling(int mode, Kernel &kernel);
  void decodeElementwise(int mode, Kernel &kernel);
  void decodeResize(int mode, Kernel &kernel);
  void decodeActivation(Kernel &kernel);
  void decodeOutput(Kernel &kernel);
};
} // namespace

U85Decoder::U85Decoder(const Hardware &hardware) : Decoder(hardware) {
  using namespace reg;
  for (auto [first, last] : std::initializer_list<std::pair<int, int>>{
           {PadTop, IfmPrecision},
           {IfmUpscale, IfmHeight1},
           {IfmRegion, IfmRegion},
           {OfmWidth, OfmZeroPoint},
           {OfmWidth0, OfmHeight1},
           {OfmRegion, KernelStride},
           {AccFormat, DmaIndexRegion},
           {Ifm2Broadcast, Ifm2Broadcast},
           {Ifm2Precision, Ifm2Precision},
           {Ifm2ZeroPoint, Ifm2Height1},
           {Ifm2Region, Ifm2Region},
           {IfmBase, IfmBase + 6},
           {OfmBase, OfmBase + 6},
           {Ifm2Base, Ifm2Base + 6},
           {WeightBase, Scalar},
           {DmaSource, DmaIndexSkip},
           {Weight1Base, ResizeStepY}})
    declare(first, last);
}

Scale U85Decoder::decodeScale(int code) {
  int64_t word = get(code), mode = getBits(word, 45, 3);
  requireModelled(mode <= int(Rounding::Floor), "this rounding");
  Scale scale{getBits(word, 0, 31), int(getBits(word, 32, 6)),
              Rounding(mode % 6), int(getBits(word, 38, 5))};
  requireKnown(scale.headroom < 31, "a second rounding below the lowest bit");
  return scale;
}

void U85Decoder::decodeStorage(const MapRegisters &registers, Size3 shape,
                               FeatureMap &map) {
  enum { Tiles2x2, Tiles3x1, Chained, Nowhere };
  int64_t storage = getBits(get(registers.precision), 14, 2);
  requireModelled(storage != Tiles3x1, "three tiles above one another");
  require(storage != Nowhere, Twine("its ") + registers.name + " lies nowhere");
  if (storage == Chained)
    map.storage = FeatureMap::Storage::Chained;
  decodePlace(registers, shape, map);
}

/// A scalar has no shape.
FeatureMap U85Decoder::decodeInput(const MapRegisters &registers,
                                   std::optional<Size3> shape) {
  FeatureMap map = decodeType(registers);
  requireKnown(map.zeroPoint == 0 || map.type.bytes == 1 ||
                   (map.type.bytes == 2 && !map.type.isSigned),
               "a zero point on a signed input of more than 8 bits");
  if (shape) {
    decodeStorage(registers, *shape, map);
    return map;
  }
  int bits = 8 * std::min(map.type.bytes, 4);
  map.storage = FeatureMap::Storage::Scalar;
  map.scalar = getBits(get(reg::Scalar), 0, bits);
  if (map.type.isSigned)
    map.scalar = llvm::SignExtend64(map.scalar, bits);
  return map;
}

FeatureMap U85Decoder::decodeOperand(const MapRegisters &registers,
                                     int broadcastCode, Size3 shape) {
  constexpr int64_t kScalar = 8;
  int64_t mode = get(broadcastCode);
  requireModelled(mode <= kScalar, "this broadcast");
  for (int axis : {Y, X, C})
    shape[axis] = getBits(mode, axis) ? 1 : shape[axis];
  return decodeInput(registers,
                     mode == kScalar ? std::nullopt : std::optional(shape));
}

/// A microblock is as deep as the multipliers allow for its area.
int64_t U85Decoder::getMicroblockDepth() {
  struct Microblock {
    int macs, code, depth;
  };
  constexpr Microblock kMicroblocks[] = {
      {128, 0, 16},  {128, 1, 8},   {256, 1, 16},  {256, 2, 8},   {256, 3, 8},
      {512, 2, 16},  {512, 3, 16},  {1024, 2, 32}, {1024, 3, 32}, {1024, 4, 16},
      {2048, 2, 64}, {2048, 3, 64}, {2048, 5, 16}};
  for (Microblock block : kMicroblocks)
    if (block.macs == hardware.macs &&
        block.code == getBits(get(reg::AccFormat), 8, 3))
      return block.depth;
  require(false, "this NPU has no such microblock");
  return 8;
}

int64_t U85Decoder::getInputBlockDepth(const Kernel &kernel) {
  if (getBits(get(reg::KernelStride), 2))
    return 16;
  if (kernel.inputs[0].type.bytes == 4)
    return 32;
  return hardware.macs <= 256 && getMicroblockDepth() == 16 ? 32 : 64;
}

void U85Decoder::decodeAccumulation(Kernel &kernel) {
  int64_t word = get(reg::AccFormat);
  requireModelled(getBits(word, 0, 2) < 2 && getBits(word, 4, 2) < 3,
                  "this format of the accumulators");
  bool isWide = getBits(word, 0);
  kernel.accumulator = {isWide ? 48 : 32,
                        Accumulator::Start(getBits(word, 4, 2) % 3)};
  if (kernel.accumulator.start == Accumulator::Start::SecondInput) {
    require(!std::holds_alternative<MatMul>(kernel.work),
            "its IFM2 is both a factor and the accumulators' start");
    kernel.inputs[1] = decodeInput(kIfm2, kernel.shape);
    require(kernel.inputs[1].type.bytes == (isWide ? 8 : 4),
            "its IFM2 is not as wide as the accumulators that it fills");
  }
  if (getBits(word, 6)) {
    for (int axis : {Y, X, C})
      require(kernel.shape[axis] <= kernel.block[axis],
              "it keeps the accumulators of more than one block");
    return;
  }
  Scale &scale = kernel.stage.scale = decodeScale(reg::OfmScale);
  if (hasGlobalScale())
    requireKnown(!isWide || scale.multiplier < 1 << 15,
                 "a multiplier of over 15 bits for 48-bit accumulators");
  else
    kernel.stage.records = {{getStream(reg::ScaleRegion, reg::ScaleBase)},
                            /*biasBits=*/kernel.accumulator.bits,
                            /*multiplierBits=*/63 - kernel.accumulator.bits,
                            /*shiftByte=*/8,
                            /*isBiasAccumulated=*/true};
  decodeOutput(kernel);
}

void U85Decoder::decodeConvolution(bool isDepthwise, Kernel &kernel) {
  Convolution &work = kernel.work.emplace<Convolution>();
  kernel.inputs[0] = decodeInput(
      kIfm, decodeWindow(kernel, isDepthwise ? kernel.shape[C]
                                             : getSize(reg::IfmDepth)));
  WeightLayout &layout = work.layout = decodeLayout(kernel, isDepthwise);
  layout.streams = hardware.weightStreams;
  layout.outputMicroblock = getMicroblockDepth();
  layout.isFast = getBits(get(reg::WeightFormat), 0);
  layout.isSparse = getBits(get(reg::WeightFormat), 4);
  if (!isDepthwise)
    kernel.inputBlockDepth = layout.inputBlock =
        layout.isSparse && !layout.isPartKernelFirst
            ? (layout.hasWideInput ? 64 : 128)
            : getInputBlockDepth(kernel);
  for (int stream = 0; stream < (layout.isFast ? 1 : layout.streams); ++stream)
    work.streams.push_back(getStream(
        reg::WeightRegion,
        stream ? reg::Weight1Base + 2 * (stream - 1) : reg::WeightBase));
  decodeAccumulation(kernel);
}

void U85Decoder::decodeMatMul(Kernel &kernel) {
  kernel.work = MatMul();
  int64_t depth = getSize(reg::IfmDepth);
  kernel.inputs = {decodeInput(kIfm, decodeWindow(kernel, depth)),
                   decodeInput(kIfm2, Size3{1, kernel.shape[C], depth})};
  require(kernel.window.taps == Size2{1, 1}, "a matrix product has no kernel");
  for (const FeatureMap &input : kernel.inputs)
    checkFitsMultipliers(input);
  kernel.inputBlockDepth = getInputBlockDepth(kernel);
  decodeAccumulation(kernel);
}

void U85Decoder::decodePooling(int mode, Kernel &kernel) {
  using enum Pooling;
  constexpr Pooling kModes[] = {Max,  Average, ReduceSum, Sum,
                                None, Min,     ArgMax,    ArgMax};
  constexpr int kArgMaxAlongX = 6;
  Pooling work = kernel.work.emplace<Pooling>(kModes[mode % 8]);
  requireModelled(mode < 8, "this mode of pooling");
  if (work != None)
    kernel.inputs[0] = decodeInput(
        kIfm, decodeWindow(kernel, work == ReduceSum ? getSize(reg::IfmDepth)
                                                     : kernel.shape[C]));
  bool takesInt32 = work == Max || work == Min || work == ReduceSum;
  requireKnown(
      kernel.inputs[0].type.bytes <= (takesInt32 ? 4 : 2) &&
          (kernel.inputs[0].type.bytes < 4 || kernel.inputs[0].type.isSigned),
      "this pooling of so wide a type");
  decodeAccumulation(kernel);

  const Size2 &taps = kernel.window.taps;
  const Scale &scale = kernel.stage.scale;
  if (work == ReduceSum) {
    kernel.inputBlockDepth = getInputBlockDepth(kernel);
    require(kernel.accumulator.bits == 32 && kernel.shape[C] == 1,
            "it takes only 32-bit accumulators, and gives one channel");
  } else if (work == Average || work == ArgMax) {
    requireKnown(kernel.accumulator.start == Accumulator::Start::Zero &&
                     kernel.output.storage != FeatureMap::Storage::None,
                 "this pooling over several operations");
  }
  if (work == Average) {
    require(taps[Y] <= 8 && taps[X] <= 8, "an average is over more than 8x8");
    requireKnown(scale.isUnit(), "a scaled average");
  } else if (work == ArgMax) {
    // The index lies in the upper half of the accumulator.
    requireKnown(scale.multiplier == 1 && scale.shift == 16 &&
                     scale.rounding == Rounding::Floor,
                 "the lower half of an ARGMAX");
    requireKnown(taps[mode == kArgMaxAlongX ? Y : X] == 1,
                 "an ARGMAX over two axes");
  }
}

void U85Decoder::decodeElementwise(int mode, Kernel &kernel) {
  using enum Elementwise::Mode;
  constexpr std::pair<int, Elementwise::Mode> kModes[] = {
      {0, Mul},    {1, Add},       {2, Sub},           {3, Min},
      {4, Max},    {5, LeakyRelu}, {6, Abs},           {7, Clz},
      {8, Shr},    {9, Shl},       {10, Lsr},          {11, Div},
      {16, Equal}, {17, NotEqual}, {18, GreaterEqual}, {19, Greater},
      {33, And},   {34, Or},       {35, Xor},          {36, Not},
      {42, AndNot}};
  Elementwise &work = kernel.work.emplace<Elementwise>();
  const auto *found = llvm::find_if(
      kModes, [&](const auto &entry) { return entry.first == mode; });
  if (found == std::end(kModes))
    return requireModelled(false, "this elementwise operation");
  work.mode = found->second;
  requireModelled(get(reg::IfmUpscale) == 0, "an upscaled operand");
  requireModelled(hasGlobalScale(), "an elementwise scale for each channel");

  auto &[first, second] = kernel.inputs;
  first = decodeOperand(kIfm, reg::IfmBroadcast, kernel.shape);
  requireModelled(first.type.bytes <= 4, "operands of 64 bits");
  work.scales[0] = decodeScale(reg::IfmScale);
  if (!work.isUnary() || work.mode == LeakyRelu)
    work.scales[1] = decodeScale(reg::Ifm2Scale);
  if (!work.isUnary()) {
    second = decodeOperand(kIfm2, reg::Ifm2Broadcast, kernel.shape);
    require(first.type.bytes == second.type.bytes,
            "its operands differ in their width");
  }

  bool isWide = first.type.bytes == 4;
  Scale &scale = kernel.stage.scale = decodeScale(reg::OfmScale);
  if (isWide || work.mode == Mul || work.mode == Div)
    requireKnown(work.scales[0].isUnit() && work.scales[1].isUnit(),
                 "scales on these operands");
  if (llvm::is_contained({Shr, Shl, Lsr, Div, Clz}, work.mode))
    requireKnown(scale.isUnit(), "a scale on this result");
  requireKnown(work.mode != Clz || isWide, "a CLZ of fewer than 32 bits");
  // A product of int32 is only shifted, whatever the multiplier.
  if (work.mode == Mul && isWide)
    scale.multiplier = 1;
  work.rounding = scale.rounding;
  work.maxShift = work.mode == Shr ? 63 : 31;
  work.shiftWraps = true;
  decodeOutput(kernel);
}

void U85Decoder::decodeResize(int mode, Kernel &kernel) {
  Resize &work = kernel.work.emplace<Resize>();
  requireModelled(mode < 3, "this mode of resizing");
  work.mode = Resize::Mode(mode % 3);
  // The kernel's registers hold the size of the input.
  kernel.inputs[0] =
      decodeInput(kIfm, Size3{getSize(reg::KernelHeight),
                              getSize(reg::KernelWidth), kernel.shape[C]});
  require(kernel.inputs[0].type.bytes <= 2,
          "it resizes values of more than 16 bits");
  for (int axis : {Y, X}) {
    int next = axis == Y;
    int64_t unit = getBits(get(reg::ResizeUnitX + next), 0, 11) + 1;
    int64_t steps = get(reg::ResizeStepX + next);
    work.unit[axis] = unit;
    work.step[axis] = getBits(steps, 32, 4) * unit + getBits(steps, 0, 11);
    work.offset[axis] = llvm::SignExtend64<12>(get(reg::ResizeOffsetX + next));
    require(getBits(steps, 36, 11) * unit + getBits(steps, 16, 11) ==
                (kernel.block[axis] - 1) * work.step[axis],
            "its step over a block disagrees with that over a pixel");
  }
  kernel.stage.scale = decodeScale(reg::OfmScale);
  requireKnown(kernel.stage.scale.multiplier == 1, "a multiplier on a resize");
  decodeOutput(kernel);
}

void U85Decoder::decodeActivation(Kernel &kernel) {
  struct Function {
    int code;
    ElementType index, entry;
  };
  constexpr Function kTables[] = {{1, {1, false}, {1, false}},
                                  {4, {1}, {1}},
                                  {5, {1}, {2}},
                                  {7, {1}, {4}},
                                  {8, {2}, {2}},
                                  {9, {2}, {4}}};
  const FeatureMap &output = kernel.output;
  OutputStage &stage = kernel.stage;
  int64_t word = get(reg::Activation), function = getBits(word, 0, 5);
  stage.zeroPoint = output.zeroPoint;
  if (getBits(word, 12)) {
    // This is how a CAST narrows.
    stage.wraps = output.type.bytes != 4;
  } else {
    stage.clamp = {getCode(reg::ActivationMin, output),
                   getCode(reg::ActivationMax, output)};
    require(stage.clamp->low <= stage.clamp->high,
            "it clamps to an empty range");
  }
  for (const Function &table : kTables)
    if (table.code == function)
      stage.table = {0, table.index, table.entry};
  requireModelled(function == 0 || stage.table,
                  "the built-in tanh and sigmoid");
  if (stage.table)
    stage.table->offset = getBits(word, 5, 3) * stage.table->getSpan().size;
}

void U85Decoder::decodeOutput(Kernel &kernel) {
  constexpr std::optional<std::array<int, 3>> kOrders[] = {
      {{Y, X, C}}, {{X, Y, C}}, {{Y, C, X}}, {{X, C, Y}},
      {},          {},          {{C, Y, X}}, {{C, X, Y}}};
  OutputStage &stage = kernel.stage;
  int64_t word = get(reg::OfmPrecision);
  auto order = kOrders[getBits(word, 11, 3)];
  requireModelled(order.has_value(), "this transposition");
  stage.order = order.value_or(stage.order);
  if (int64_t axis = getBits(word, 9, 2))
    stage.reversedAxis = axis - 1;

  FeatureMap &output = kernel.output = decodeType(kOfm);
  decodeStorage(kOfm,
                {kernel.shape[stage.order[0]], kernel.shape[stage.order[1]],
                 kernel.shape[stage.order[2]]},
                output);
  if (getBits(word, 9, 5)) {
    require(output.storage == FeatureMap::Storage::Memory,
            "it reorders an output that is chained");
    requireKnown(output.shape[X] <= output.leftWidth,
                 "a reordered output in tiles side by side");
  }
  decodeActivation(kernel);
}

void U85Decoder::decodeKernel(Opcode opcode, int parameter, Kernel &kernel) {
  if (opcode == Opcode::Pool)
    decodePooling(parameter, kernel);
  else if (opcode == Opcode::Elementwise)
    decodeElementwise(parameter, kernel);
  else if (opcode == Opcode::Resize)
    decodeResize(parameter, kernel);
  else if (opcode == Opcode::Convolution && getBits(parameter, 0))
    decodeMatMul(kernel);
  else
    decodeConvolution(opcode == Opcode::Depthwise, kernel);
}

void U85Decoder::decodeDma(Dma &dma) {
  int64_t rank = 1 + getBits(get(reg::DmaSourceRegion), 9, 2);
  requireModelled(rank <= 3, "a DMA of this rank");
  dma.length = get(reg::DmaLength);
  require(dma.length >> 32 == 0, "it is longer than any region");
  dma.rows = rank > 1 ? get(reg::DmaSize0) : 1;
  dma.planes = rank > 2 ? get(reg::DmaSize1) : 1;
  auto decodeSide = [&](int regionCode, int addressCode, int strideCode) {
    bool isIndexed = getBits(get(regionCode), 11);
    return Dma::Side{
        getBits(get(regionCode), 8) ? kTableRegion : getRegion(regionCode),
        get(addressCode), rank > 1 || isIndexed ? getStride(strideCode) : 0,
        rank > 2 ? getStride(strideCode + 1) : 0, isIndexed};
  };
  dma.source =
      decodeSide(reg::DmaSourceRegion, reg::DmaSource, reg::DmaSourceStride0);
  dma.target =
      decodeSide(reg::DmaTargetRegion, reg::DmaTarget, reg::DmaTargetStride0);
  if (dma.source.isIndexed || dma.target.isIndexed)
    dma.indices = {getRegion(reg::DmaIndexRegion), get(reg::DmaIndex),
                   4 * dma.rows + (rank > 2 ? getStride(reg::DmaIndexSkip) : 0),
                   getBits(get(reg::DmaIndexMax), 0, 31)};
}

std::unique_ptr<Decoder> createU85Decoder(const Hardware &hardware) {
  return std::make_unique<U85Decoder>(hardware);
}

} // namespace mlir::armedge::npu
