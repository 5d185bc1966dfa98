// Reads settings from the typed operations, which hold only the registers that
// take effect. A field that Commands.h gains needs a line here.

#include "armedge/Execution/CommandStream/Settings.h"

#include "Memory/Footprint.h"

namespace mlir::armedge::npu {

static constexpr const char *kAxisNames[] = {"y", "x", "c"};

static StringRef getRoundingName(Rounding rounding) {
  constexpr const char *kNames[] = {"twice",          "to nearest",
                                    "twice, upwards", "away from zero",
                                    "towards zero",   "down"};
  return kNames[int(rounding)];
}

static int countBits(ElementType type) { return 8 * type.bytes; }

static bool hasTiles(const FeatureMap &map) {
  return map.storage == FeatureMap::Storage::Memory &&
         (map.shape[X] > map.leftWidth || map.shape[Y] > map.upperHeights[0]);
}

namespace {
class SettingFinder {
public:
  explicit SettingFinder(Family family) : isU85(family == Family::U85) {}

  void add(const Command &command);
  void addRuntimeWeights(const Command &command, ArrayRef<Command> before);

  std::set<Setting> settings;

private:
  template <typename... Arguments>
  void noteIf(bool isUsed, const char *format, Arguments &&...arguments) {
    if (isUsed)
      settings.insert(
          {llvm::formatv(format, std::forward<Arguments>(arguments)...)});
  }
  void note(std::string name, bool isUnconfirmed = false) {
    settings.insert({std::move(name), isUnconfirmed});
  }

  void addWidths(const Kernel &kernel, StringRef name, StringRef unit);
  void addMap(const FeatureMap &map, StringRef role);
  void addWindow(const Window &window, StringRef unit);
  void addWeights(const Convolution &work, StringRef unit);
  void addOperands(const Kernel &kernel, const Elementwise &work,
                   StringRef name);
  void addOutputStage(const Kernel &kernel, StringRef unit);
  void addKernel(const Kernel &kernel, StringRef name);
  void addDma(const Dma &dma);

  bool isU85;
};
} // namespace

void SettingFinder::addWidths(const Kernel &kernel, StringRef name,
                              StringRef unit) {
  using Storage = FeatureMap::Storage;
  using enum Elementwise::Mode;
  if (kernel.inputs[0].storage == Storage::None)
    return note(name.str());
  int from = countBits(kernel.inputs[0].type);
  const auto *work = std::get_if<Elementwise>(&kernel.work);
  if (name != unit)
    note(llvm::formatv("{0} on {1} bits", name, from),
         !isU85 && from == 32 && work &&
             llvm::is_contained({Min, Max, Abs}, work->mode));
  if (kernel.output.storage == Storage::None)
    return;

  // The arithmetic ends at a table's index.
  const std::optional<Table> &table = kernel.stage.table;
  int to = countBits(table ? table->index : kernel.output.type);
  bool convolves = std::holds_alternative<Convolution>(kernel.work);
  note(llvm::formatv("{0} from {1} to {2} bits", unit, from, to),
       !isU85 && convolves && from != to && (from == 16 || to == 16));
  if (!table)
    return;
  int entry = countBits(table->entry);
  note(llvm::formatv("table from {0} to {1} bits", to, entry),
       isU85 && to == 16 && entry == 32);
  if (from != to)
    note(llvm::formatv("table of {0} bits after a {1} input", to,
                       from > to ? "wider" : "narrower"),
         !isU85 && std::min(from, to) == 8);
}

void SettingFinder::addMap(const FeatureMap &map, StringRef role) {
  using Storage = FeatureMap::Storage;
  if (map.storage == Storage::None)
    return;
  int bits = countBits(map.type);
  noteIf(!map.type.isSigned, "{0} of {1} bits without a sign", role, bits);
  noteIf(map.zeroPoint != 0, "{0} of {1} bits with a zero point", role, bits);
  noteIf(map.storage == Storage::Scalar, "{0} is a scalar of {1} bits", role,
         bits);
  noteIf(map.storage == Storage::Chained, "{0} is chained", role);
  noteIf(map.storage == Storage::Memory, "{0} of {1} bits in {2}", role, bits,
         map.isBricked ? "bricks" : "NHWC");
  noteIf(hasTiles(map), "{0} in several tiles", role);
}

void SettingFinder::addWindow(const Window &window, StringRef unit) {
  // The NPU takes a larger kernel in parts.
  constexpr int64_t kLargestPart = 8;
  for (int axis : {Y, X}) {
    noteIf(window.stride[axis] > 1, "stride of {0} in {1}", window.stride[axis],
           kAxisNames[axis]);
    noteIf(window.dilation[axis] > 1, "dilation in {0}", kAxisNames[axis]);
  }
  noteIf(std::max(window.getSpan(Y), window.getSpan(X)) > kLargestPart,
         "{0} with a kernel beyond 8x8", unit);
  noteIf(window.isPadded(), "{0} with padding", unit);
  noteIf(window.upscale != Window::Upscale::None, "input upscaled with {0}",
         window.upscale == Window::Upscale::Zeros ? "zeros" : "copies");
}

void SettingFinder::addWeights(const Convolution &work, StringRef unit) {
  const WeightLayout &layout = work.layout;
  noteIf(!layout.isDepthwise, "{0} of {1} bits, {2} first", unit,
         layout.hasWideInput ? 16 : 8,
         layout.isPartKernelFirst ? "kernel" : "depth");
  // Each of the four has its own order of the weights.
  noteIf(layout.isSparse, "sparse weights on {0} bits, {1} first",
         layout.hasWideInput ? 16 : 8,
         layout.isPartKernelFirst ? "kernel" : "depth");
  noteIf(layout.isFast, "weights for the fast decoder");
  noteIf(work.streams.size() > 1, "weights in several streams");
}

void SettingFinder::addOperands(const Kernel &kernel, const Elementwise &work,
                                StringRef name) {
  for (auto [input, scale, role] :
       llvm::zip(kernel.inputs, work.scales,
                 std::array{"first operand", "second operand"})) {
    noteIf(!scale.isUnit() && scale.shift == 0, "{0} multiplied", role);
    noteIf(!scale.isUnit() && scale.shift > 0, "{0} scaled and rounded {1}",
           role, getRoundingName(scale.rounding));
    if (input.storage == FeatureMap::Storage::Memory)
      for (int axis : {Y, X, C})
        noteIf(input.shape[axis] < kernel.shape[axis], "{0} broadcast in {1}",
               role, kAxisNames[axis]);
  }
  noteIf(work.mode == Elementwise::Mode::Shr, "{0} rounded {1}", name,
         getRoundingName(work.rounding));
}

void SettingFinder::addOutputStage(const Kernel &kernel, StringRef unit) {
  const OutputStage &stage = kernel.stage;
  noteIf(stage.records || !stage.scale.isUnit(), "{0} scaled {1}, rounded {2}",
         unit, stage.records ? "by channel" : "as a whole",
         getRoundingName(stage.scale.rounding));
  ElementType clamped = stage.table ? stage.table->index : kernel.output.type;
  if (stage.clamp && !stage.clamp->contains(clamped.getRange()))
    note(llvm::formatv("output of {0} bits clamped", countBits(clamped)),
         clamped.bytes == 4);
  noteIf(stage.wraps, "output of {0} bits not clamped", countBits(clamped));
  noteIf(stage.table && stage.table->offset != 0, "table in a later slot");
  noteIf(!llvm::is_sorted(stage.order), "output transposed to {0}{1}{2}",
         kAxisNames[stage.order[0]], kAxisNames[stage.order[1]],
         kAxisNames[stage.order[2]]);
  if (stage.reversedAxis)
    noteIf(true, "output reversed in {0}", kAxisNames[*stage.reversedAxis]);
}

void SettingFinder::addKernel(const Kernel &kernel, StringRef name) {
  // Such as "POOL" for "POOL MAX".
  StringRef unit = name.split(' ').first;
  addWidths(kernel, name, unit);
  addMap(kernel.inputs[0], "first operand");
  addMap(kernel.inputs[1], "second operand");
  addMap(kernel.output, "output");
  addWindow(kernel.window, unit);
  if (const auto *work = std::get_if<Convolution>(&kernel.work))
    addWeights(*work, unit);
  if (const auto *work = std::get_if<Elementwise>(&kernel.work))
    addOperands(kernel, *work, name);

  const Accumulator &sums = kernel.accumulator;
  noteIf(sums.bits > 0, "{0} with accumulators of {1} bits", unit, sums.bits);
  noteIf(sums.start == Accumulator::Start::Kept,
         "accumulators kept from the kernel before");
  noteIf(sums.start == Accumulator::Start::SecondInput,
         "accumulators of {0} bits start from the second operand", sums.bits);
  if (kernel.output.storage != FeatureMap::Storage::None)
    addOutputStage(kernel, unit);
  noteIf(kernel.blockDependency > 0, "BLOCKDEP above 0");
}

void SettingFinder::addDma(const Dma &dma) {
  if (dma.target.region == kTableRegion)
    return note("DMA of a table");
  int rank = dma.planes > 1 ? 3 : dma.rows > 1 ? 2 : 1;
  noteIf(true, "DMA of rank {0}", rank);
  noteIf(dma.source.isIndexed, "DMA that gathers");
  noteIf(dma.target.isIndexed, "DMA that scatters");
}

void SettingFinder::add(const Command &command) {
  if (const auto *kernel = std::get_if<Kernel>(&command.operation))
    addKernel(*kernel, command.getName());
  else if (const auto *dma = std::get_if<Dma>(&command.operation))
    addDma(*dma);
  else
    note(command.getName());
}

/// Whether the last of the commands `before` that may have written the start of
/// `stream` is a kernel.
static bool isWrittenByKernel(const Span &stream, ArrayRef<Command> before) {
  auto reaches = [&](int region, ArrayRef<StridedBytes> pieces) {
    return region == stream.region &&
           llvm::any_of(pieces, [&](const StridedBytes &piece) {
             auto [begin, end] = piece.getBounds();
             return begin <= stream.offset && stream.offset < end;
           });
  };
  if (stream.region == kConstantRegion)
    return false;
  for (const Command &command : llvm::reverse(before)) {
    if (const auto *dma = std::get_if<Dma>(&command.operation);
        dma && reaches(dma->target.region, getPiece(*dma, dma->target)))
      return false;
    if (const auto *kernel = std::get_if<Kernel>(&command.operation);
        kernel && kernel->output.storage == FeatureMap::Storage::Memory &&
        reaches(kernel->output.region,
                getPieces(kernel->output, {{}, kernel->output.shape})))
      return true;
  }
  return false;
}

void SettingFinder::addRuntimeWeights(const Command &command,
                                      ArrayRef<Command> before) {
  const auto *kernel = std::get_if<Kernel>(&command.operation);
  const auto *work = kernel ? std::get_if<Convolution>(&kernel->work) : nullptr;
  if (work && !isU85 && isWrittenByKernel(work->streams.front(), before))
    note(llvm::formatv("CONV of {0} bits with weights that a kernel wrote",
                       countBits(kernel->inputs[0].type)),
         /*isUnconfirmed=*/true);
}

std::string Setting::format() const {
  return isUnconfirmed ? name + " (unconfirmed)" : name;
}

Expected<StreamSettings> findSettings(StringRef payload) {
  CommandStream stream;
  if (Error error = stream.decode(payload))
    return error;
  SettingFinder finder(stream.hardware.family);
  for (auto [index, command] : llvm::enumerate(stream.commands)) {
    finder.add(command);
    finder.addRuntimeWeights(command,
                             ArrayRef(stream.commands).take_front(index));
  }
  return StreamSettings{std::move(finder.settings), stream.commands.size()};
}

Expected<std::string> listSettings(StringRef payload) {
  Expected<StreamSettings> found = findSettings(payload);
  if (!found)
    return found.takeError();
  std::string text;
  for (const Setting &setting : found->settings)
    text += setting.format() + "\n";
  return text;
}

} // namespace mlir::armedge::npu
