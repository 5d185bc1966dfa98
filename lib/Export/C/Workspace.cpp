#include "C/Workspace.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"
#include <vector>

namespace mlir::armedge {

/// The largest comes first, and each takes the lowest gap that holds it.
int64_t placeBuffers(MutableArrayRef<ArenaBuffer> buffers) {
  // Enough for the caller to read an output in place, whatever its type.
  static constexpr int64_t kAlignment = 8;
  std::vector<ArenaBuffer *> order, placed;
  for (ArenaBuffer &buffer : buffers)
    order.push_back(&buffer);
  std::ranges::stable_sort(order, std::greater(), [](ArenaBuffer *buffer) {
    return std::pair(buffer->offset.has_value(), buffer->size);
  });
  int64_t end = 0;
  for (ArenaBuffer *buffer : order) {
    int64_t gap = 0;
    for (const ArenaBuffer *other : placed)
      if (other->firstStep <= buffer->lastStep &&
          buffer->firstStep <= other->lastStep &&
          *other->offset < gap + buffer->size)
        gap = std::max<int64_t>(
            gap, llvm::alignTo(*other->offset + other->size, kAlignment));
    buffer->offset = buffer->offset.value_or(gap);
    placed.insert(std::ranges::upper_bound(placed, buffer->offset, {},
                                           &ArenaBuffer::offset),
                  buffer);
    end = std::max(end, *buffer->offset + buffer->size);
  }
  return end;
}

} // namespace mlir::armedge
