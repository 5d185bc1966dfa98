// Decodes each weight stream once. Streams are told apart by their bytes, since
// a DMA or a kernel may put any into any place.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_ARITHMETIC_WEIGHTCACHE_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_ARITHMETIC_WEIGHTCACHE_H

#include "Decode/Weights.h"

#include <list>
#include <map>
#include <mutex>

namespace mlir::armedge::npu {

/// Safe to use from several threads at once.
class WeightCache {
public:
  /// The weights in the order in which the convolution reads them. They live as
  /// long as the cache.
  Expected<ArrayRef<int16_t>> get(const WeightLayout &layout,
                                  const Streams &streams);

private:
  struct Entry {
    explicit Entry(const WeightLayout &layout) : layout(layout) {}

    WeightLayout layout;
    std::mutex mutex;
    std::vector<int16_t> weights;
  };

  std::mutex mutex;
  std::map<SmallVector<uint64_t, 4>, std::list<Entry>> entries;
};

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_ARITHMETIC_WEIGHTCACHE_H
