// Patches the stream of a stand-in, on a U55 or U65: the NPU then packs a
// tensor into streams of weights, and its convolutions read those.

#ifndef ARMEDGE_EXECUTION_COMMANDSTREAM_RUNTIMEWEIGHTS_H
#define ARMEDGE_EXECUTION_COMMANDSTREAM_RUNTIMEWEIGHTS_H

#include "armedge/Execution/CommandStream/Commands.h"

namespace mlir::armedge::npu {

/// A stream has this many inputs of one output in a row.
constexpr int64_t kWeightRun = 8;

/// The byte for `weight` in an uncompressed stream. -128 counts as -127.
uint8_t encodeWeight(int8_t weight);

/// The most that headers and padding add to `bytes` of weights, for so many
/// `streams` of `outputs` each, however Vela cuts those in depth.
int64_t boundFrameBytes(int64_t streams, int64_t outputs, int64_t bytes);

/// In bytes, between the runs of a packer's input. Those of one core's
/// neighbouring outputs lie side by side.
struct TileStrides {
  int64_t matrix = 0, run = 0;
  /// 0 for a single core.
  int64_t core = 0;
};

struct RuntimeProduct {
  /// The kernel that applies `encodeWeight` to all tiles.
  const Command *packer = nullptr;
  /// The streams may take its output, and so many bytes before that.
  int64_t room = 0;
  TileStrides strides;
  /// For each matrix, the kernels into which Vela has cut it in depth.
  std::vector<SmallVector<const Command *, 2>> convolutions;
};

/// What the patch adds to the work of one product.
struct AddedWork {
  int64_t kernels = 0, waits = 0;
  int64_t packedBytes = 0;
  /// For each matrix. Each block of pixels reads the weights anew.
  std::vector<int64_t> fetchedBytes;
};

/// `stream` is `payload` decoded, and holds the commands of `products`. The
/// headers are appended to `constants`. Fails if Vela has not scheduled the
/// stand-in as it was meant.
Expected<std::vector<AddedWork>>
patchRuntimeWeights(const CommandStream &stream,
                    ArrayRef<RuntimeProduct> products, std::string &payload,
                    std::string &constants);

} // namespace mlir::armedge::npu

#endif // ARMEDGE_EXECUTION_COMMANDSTREAM_RUNTIMEWEIGHTS_H
