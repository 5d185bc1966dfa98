#include "armedge/Execution/CommandStream/RuntimeWeights.h"

#include "Decode/Payload.h"
#include "Memory/Footprint.h"
#include "Patch/Packing.h"
#include "Patch/StreamEditor.h"

namespace mlir::armedge::npu {

namespace {
class Patcher {
public:
  explicit Patcher(std::string &constants) : frames(constants) {}

  Expected<AddedWork> add(const RuntimeProduct &product);
  std::string apply(StringRef commands) const;

private:
  /// What takes the place of a command.
  struct Edit {
    std::vector<std::vector<PackingCopy>> copies;
    SmallVector<Span, 2> weights;
    /// Whether a KERNEL_WAIT follows.
    bool waits = false;
  };

  FramePool frames;
  /// In the order of the stream, whose commands lie in one array.
  std::map<const Command *, Edit> edits;
};
} // namespace

static const Kernel &getKernel(const Command *command) {
  return std::get<Kernel>(command->operation);
}

static bool isPlainBytes(const FeatureMap &map) {
  return map.storage == FeatureMap::Storage::Memory && !map.isBricked &&
         map.type.bytes == 1 && map.strides[X] == map.shape[C] &&
         map.strides[Y] == map.shape[X] * map.shape[C] &&
         map.leftWidth >= map.shape[X] && map.upperHeights[0] >= map.shape[Y];
}

/// Whether `kernel` does the same to any other maps of bytes.
static bool canPack(const Kernel &kernel) {
  return kernel.stage.table && !kernel.stage.records &&
         !kernel.mixesChannels() && kernel.window.isPointwise() &&
         isPlainBytes(kernel.inputs[0]) && isPlainBytes(kernel.output) &&
         kernel.inputs[1].storage != FeatureMap::Storage::Memory;
}

static const WeightLayout *findTiledLayout(const Kernel &kernel,
                                           const TileStrides &strides) {
  const auto *work = std::get_if<Convolution>(&kernel.work);
  if (!work || work->layout.isDepthwise || work->layout.isPartKernelFirst ||
      !kernel.window.isPointwise() ||
      work->layout.streams != (strides.core ? 2 : 1))
    return nullptr;
  return &work->layout;
}

static Footprint getWrittenBytes(const Command &command) {
  if (const auto *kernel = std::get_if<Kernel>(&command.operation))
    return {kernel->output.region,
            getPieces(kernel->output, {{}, kernel->output.shape})};
  if (const auto *dma = std::get_if<Dma>(&command.operation))
    return {dma->target.region, getPiece(*dma, dma->target)};
  return {};
}

static bool writesTo(const Command &command, const Span &span) {
  return getWrittenBytes(command)
      .findOverlap({span.region, StridedBytes{span.offset, span.size}})
      .has_value();
}

Expected<AddedWork> Patcher::add(const RuntimeProduct &product) {
  if (!product.packer || !canPack(getKernel(product.packer)))
    return makeFault("the packing is not a kernel of its own");
  const Kernel &packer = getKernel(product.packer);
  AddedWork added{.waits = 2, .packedBytes = getVolume(packer.shape)};
  Span tiles{packer.inputs[0].region, packer.inputs[0].bases[0],
             added.packedBytes};
  Span streams{packer.output.region, packer.output.bases[0] - product.room,
               added.packedBytes + product.room};
  Packing packing(tiles, streams, product.strides, frames);

  const Command *last = nullptr;
  for (auto [matrix, cuts] : llvm::enumerate(product.convolutions)) {
    int64_t firstOutput = 0, &fetched = added.fetchedBytes.emplace_back();
    for (const Command *command : cuts) {
      const Kernel &kernel = getKernel(command);
      const WeightLayout *layout = findTiledLayout(kernel, product.strides);
      if (!layout)
        return locate(makeFault("it takes its weights in another order"),
                      *command);
      if (command < product.packer)
        return locate(makeFault("it runs before its weights are packed"),
                      *command);
      int64_t blocks = llvm::divideCeilSigned(kernel.shape[X], kernel.block[X]);
      for (int core = 0;
           core < std::min<int64_t>(layout->streams, layout->outputs); ++core) {
        Span stream =
            packing.addStream(*layout, core, int64_t(matrix), firstOutput);
        edits[command].weights.push_back(stream);
        fetched += blocks * stream.size;
      }
      firstOutput += layout->outputs;
      last = std::max(last, command);
    }
  }
  if (!last || !packing.fits())
    return makeFault("the convolutions do not match the packed tensor");
  for (const Command &command : ArrayRef(product.packer + 1, last + 1))
    if (writesTo(command, streams))
      return locate(makeFault("it overwrites weights that are still needed"),
                    command);

  // Weights are fetched ahead, whatever BLOCKDEP says. And Vela lets no DMA
  // wait for a read of which it does not know.
  Edit &edit = edits[product.packer];
  edit.waits = edits[last].waits = true;
  edit.copies = packing.listCopies();
  for (const std::vector<PackingCopy> &copies : edit.copies)
    added.kernels += int64_t(copies.size());
  return added;
}

std::string Patcher::apply(StringRef commands) const {
  constexpr int kMostOverlap = 3;
  StreamEditor editor(commands);
  for (const auto &[command, edit] : edits) {
    editor.replace(*command);
    for (const std::vector<PackingCopy> &copies : edit.copies)
      for (auto [index, copy] : llvm::enumerate(copies))
        editor.runOn(copy.input, copy.output, index == 0 ? 0 : kMostOverlap);
    if (!edit.weights.empty())
      editor.runWith(edit.weights);
    if (edit.waits)
      editor.waitForKernels();
  }
  return editor.finish();
}

Expected<std::vector<AddedWork>>
patchRuntimeWeights(const CommandStream &stream,
                    ArrayRef<RuntimeProduct> products, std::string &payload,
                    std::string &constants) {
  Patcher patcher(constants);
  std::vector<AddedWork> added;
  for (const RuntimeProduct &product : products)
    if (Error error = patcher.add(product).moveInto(added.emplace_back()))
      return error;
  setCommandBytes(payload, patcher.apply(getCommandBytes(payload)));
  return added;
}

} // namespace mlir::armedge::npu
