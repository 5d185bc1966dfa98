// A kernel works through the blocks of its output by rows, columns and then
// channels. A job is one block, or for a kernel that mixes channels one part of
// its input for one block. With a BLOCKDEP of n, job i may run while the last
// n - i blocks of the kernel before are unwritten. The pipeline keeps its
// order, so only a read can come too early.

#include "Memory/Hazards.h"

#include "Errors.h"
#include "Memory/Footprint.h"

namespace mlir::armedge::npu {

static Size3 countBlocks(const Kernel &kernel) {
  Size3 counts;
  for (int axis : {Y, X, C})
    counts[axis] = llvm::divideCeil(kernel.shape[axis], kernel.block[axis]);
  return counts;
}

static Box getBlock(const Kernel &kernel, int64_t index) {
  Size3 counts = countBlocks(kernel);
  Box box;
  for (int axis : {C, X, Y}) {
    box.begin[axis] = index % counts[axis] * kernel.block[axis];
    box.end[axis] =
        std::min(box.begin[axis] + kernel.block[axis], kernel.shape[axis]);
    index /= counts[axis];
  }
  return box;
}

static Footprint getWrites(const Kernel &kernel, int64_t blockIndex) {
  Box block = getBlock(kernel, blockIndex), stored;
  if (std::optional<int> axis = kernel.stage.reversedAxis)
    block.begin[*axis] =
        kernel.shape[*axis] -
        std::exchange(block.end[*axis],
                      kernel.shape[*axis] - block.begin[*axis]);
  for (auto [axis, from] : llvm::enumerate(kernel.stage.order)) {
    stored.begin[axis] = block.begin[from];
    stored.end[axis] = block.end[from];
  }
  return {kernel.output.region, getPieces(kernel.output, stored)};
}

/// The positions on `axis` that the outputs of `block` draw on, if the input
/// had no ends.
static std::pair<int64_t, int64_t> getReach(const Kernel &kernel, int axis,
                                            const Box &block) {
  int64_t first = block.begin[axis], last = block.end[axis] - 1;
  if (const auto *resize = std::get_if<Resize>(&kernel.work)) {
    auto find = [&](int64_t output) {
      return llvm::divideFloorSigned(output * resize->step[axis] +
                                         resize->offset[axis],
                                     resize->unit[axis]);
    };
    return {find(first), find(last) + (resize->mode == Resize::Mode::Bilinear)};
  }
  const Window &window = kernel.window;
  int upscaled = window.upscale != Window::Upscale::None;
  return {(first * window.stride[axis] - window.before[axis]) >> upscaled,
          (last * window.stride[axis] - window.before[axis] +
           window.getSpan(axis) - 1) >>
              upscaled};
}

static Footprint getReads(const Kernel &kernel, int operand, int64_t job) {
  const FeatureMap &input = kernel.inputs[operand];
  int64_t parts =
      kernel.mixesChannels()
          ? llvm::divideCeil(kernel.inputs[0].shape[C], kernel.inputBlockDepth)
          : 1;
  if (job / parts >= getVolume(countBlocks(kernel)))
    return {};
  Box block = getBlock(kernel, job / parts), box = block;
  bool isFactor = operand == 1 && std::holds_alternative<MatMul>(kernel.work);
  if (isFactor)
    box = {{0, block.begin[C], 0}, {1, block.end[C], 0}};
  if (kernel.mixesChannels() && (operand == 0 || isFactor)) {
    box.begin[C] = job % parts * kernel.inputBlockDepth;
    box.end[C] = box.begin[C] + kernel.inputBlockDepth;
  }
  for (int axis : {Y, X, C}) {
    if (operand == 0 && axis != C) {
      auto [first, last] = getReach(kernel, axis, block);
      box.begin[axis] = first, box.end[axis] = last + 1;
    }
    // This also finds the one position of an axis that is broadcast.
    box.begin[axis] =
        std::clamp<int64_t>(box.begin[axis], 0, input.shape[axis] - 1);
    box.end[axis] =
        std::clamp(box.end[axis], box.begin[axis] + 1, input.shape[axis]);
  }
  return {input.region, getPieces(input, box)};
}

Error checkBlockDependency(const Kernel &previous, const Kernel &kernel) {
  int64_t overlap = kernel.blockDependency;
  int64_t blocks = getVolume(countBlocks(previous));
  SmallVector<Footprint, 7> lastWrites;
  for (int64_t back = 0; back < std::min(overlap, blocks); ++back)
    lastWrites.push_back(getWrites(previous, blocks - 1 - back));
  for (int operand : {0, 1}) {
    if (kernel.inputs[operand].storage != FeatureMap::Storage::Memory)
      continue;
    for (int64_t job = 0; job < overlap; ++job) {
      Footprint reads = getReads(kernel, operand, job);
      for (const Footprint &writes :
           ArrayRef(lastWrites).take_front(overlap - job))
        if (std::optional<int64_t> byte = reads.findOverlap(writes))
          return makeFault("its BLOCKDEP of {0} is too high: it may read byte "
                           "{1} of {2} before the kernel before it has "
                           "written that",
                           overlap, *byte, describeRegion(reads.region));
    }
  }
  return Error::success();
}

} // namespace mlir::armedge::npu
