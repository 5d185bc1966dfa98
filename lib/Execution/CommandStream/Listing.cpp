// A stream's operations as text.

#include "Errors.h"

namespace mlir::armedge::npu {

using llvm::formatv;

static std::string getKernelName(const Kernel &kernel) {
  constexpr const char *kPoolings[] = {"MAX",        "MIN",    "SUM", "AVERAGE",
                                       "REDUCE_SUM", "ARGMAX", "NONE"};
  constexpr const char *kElementwise[] = {
      "MUL",   "ADD", "SUB", "DIV", "MIN", "MAX", "ABS",
      "LRELU", "CLZ", "SHL", "SHR", "LSR", "EQ",  "NE",
      "GE",    "GT",  "AND", "OR",  "XOR", "NOT", "AND_NOT"};
  constexpr const char *kResizes[] = {"BILINEAR", "REPLICATE", "NEAREST"};
  if (const auto *work = std::get_if<Convolution>(&kernel.work))
    return work->layout.isDepthwise ? "DEPTHWISE" : "CONV";
  if (const auto *work = std::get_if<Pooling>(&kernel.work))
    return formatv("POOL {0}", kPoolings[int(*work)]);
  if (const auto *work = std::get_if<Elementwise>(&kernel.work))
    return formatv("ELEMENTWISE {0}", kElementwise[int(work->mode)]);
  if (const auto *work = std::get_if<Resize>(&kernel.work))
    return formatv("RESIZE {0}", kResizes[int(work->mode)]);
  return "MATMUL";
}

std::string Command::getName() const {
  if (const auto *kernel = std::get_if<Kernel>(&operation))
    return getKernelName(*kernel);
  if (const auto *wait = std::get_if<Wait>(&operation))
    return wait->isForDma ? "DMA_WAIT" : "KERNEL_WAIT";
  return "DMA";
}

static std::string formatPlace(int region, int64_t address) {
  constexpr const char *kNames[] = {"constants", "scratch", "fast"};
  std::string name = region <= kFastRegion ? kNames[region]
                     : region == kTableRegion
                         ? "tables"
                         : "region" + std::to_string(region);
  return formatv("{0}+{1:x}", name, address);
}

static std::string formatMap(const FeatureMap &map) {
  using Storage = FeatureMap::Storage;
  if (map.storage == Storage::None)
    return "the accumulators";
  std::string text =
      formatv("{0}int{1} ", map.type.isSigned ? "" : "u", 8 * map.type.bytes);
  if (map.storage == Storage::Scalar)
    return text + std::to_string(map.scalar);
  text += formatv("{0}x{1}x{2} ", map.shape[Y], map.shape[X], map.shape[C]);
  if (map.storage == Storage::Chained)
    return text + "in chain" + std::to_string(map.region);
  return text + (map.isBricked ? "bricks at " : "at ") +
         formatPlace(map.region, map.bases[0]);
}

static void printDetails(const Kernel &kernel, raw_ostream &out) {
  StringRef separator;
  for (const FeatureMap &input : kernel.inputs)
    if (input.storage != FeatureMap::Storage::None)
      out << std::exchange(separator, ", ") << formatMap(input);
  out << " -> " << formatMap(kernel.output);

  const Window &window = kernel.window;
  for (auto [name, size] : {std::pair{"kernel", window.taps},
                            {"stride", window.stride},
                            {"dilation", window.dilation}})
    if (size != Size2{1, 1})
      out << formatv("; {0} {1}x{2}", name, size[Y], size[X]);
  if (window.isPadded())
    out << formatv("; padding {0},{1} {2},{3}", window.before[Y],
                   window.after[Y], window.before[X], window.after[X]);
  if (window.upscale != Window::Upscale::None)
    out << "; upscaled";
  if (const auto *work = std::get_if<Convolution>(&kernel.work)) {
    int64_t bytes = 0;
    for (const Span &stream : work->streams)
      bytes += stream.size;
    out << formatv(
        "; {0} bytes of {1}weights at {2}", bytes,
        work->layout.isSparse ? "sparse " : "",
        formatPlace(work->streams[0].region, work->streams[0].offset));
  }

  const OutputStage &stage = kernel.stage;
  if (!stage.records && !stage.scale.isUnit())
    out << formatv("; scale {0}/2^{1}", stage.scale.multiplier,
                   stage.scale.shift);
  if (stage.clamp && !stage.clamp->contains(kernel.output.type.getRange()))
    out << formatv("; clamp {0} to {1}", stage.clamp->low, stage.clamp->high);
  if (stage.table)
    out << "; table at " << formatPlace(kTableRegion, stage.table->offset);
  if (!llvm::is_sorted(stage.order))
    out << "; transposed";
  if (stage.reversedAxis)
    out << "; reversed";
  out << "; blockdep " << kernel.blockDependency;
}

static void printDetails(const Dma &dma, raw_ostream &out) {
  if (dma.planes > 1)
    out << dma.planes << "x";
  if (dma.rows > 1)
    out << dma.rows << "x";
  out << dma.length << " bytes at "
      << formatPlace(dma.source.region, dma.source.address) << " -> "
      << formatPlace(dma.target.region, dma.target.address);
  if (dma.indices)
    out << "; indices at "
        << formatPlace(dma.indices->region, dma.indices->address);
}

static void printDetails(const Wait &wait, raw_ostream &out) {
  out << "until " << wait.left << " at most are running";
}

Expected<std::string> listCommands(StringRef payload) {
  CommandStream stream;
  Error error = stream.decode(payload);
  if (stream.hardware.macs == 0)
    return error;
  std::string text;
  llvm::raw_string_ostream out(text);
  out << formatv("{0} operations for {1}\n", stream.commands.size(),
                 stream.hardware.getName());
  for (const Command &command : stream.commands) {
    out << formatv("{0:x6}  {1,-17} ", command.offset, command.getName());
    std::visit([&](const auto &operation) { printDetails(operation, out); },
               command.operation);
    out << "\n";
  }
  if (error)
    out << "The rest cannot be decoded: " << toString(std::move(error)) << "\n";
  return text;
}

} // namespace mlir::armedge::npu
