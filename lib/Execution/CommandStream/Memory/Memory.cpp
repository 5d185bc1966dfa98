#include "Memory/Memory.h"

#include "Errors.h"
#include "llvm/Support/Endian.h"

#include <cstring>

namespace mlir::armedge::npu {

Memory::Memory(const RegionSizes &sizes, StringRef constants)
    : constants(constants) {
  for (int region = kScratchRegion; region <= kTableRegion; ++region)
    regions[region].resize(sizes[region]);
}

const uint8_t *Memory::getRegion(int region) const {
  return region == kConstantRegion ? constants.bytes_begin()
                                   : regions[region].data();
}

void Memory::write(const Span &span, StringRef bytes) {
  llvm::copy(bytes, regions[span.region].begin() + span.offset);
}

Error Memory::copy(const Dma &dma) {
  for (int64_t plane = 0; plane < dma.planes; ++plane)
    for (int64_t row = 0; row < dma.rows; ++row) {
      int64_t index = 0;
      if (const std::optional<Dma::Indices> &indices = dma.indices) {
        index = int32_t(llvm::support::endian::read32le(
            getRegion(indices->region) + indices->address +
            plane * indices->planeStride + 4 * row));
        if (Error error =
                checkRange("an index", {index, index}, {0, indices->largest}))
          return error;
      }
      auto find = [&](const Dma::Side &side) {
        return side.getAddress(plane, side.isIndexed ? index : row);
      };
      std::memmove(&regions[dma.target.region][find(dma.target)],
                   getRegion(dma.source.region) + find(dma.source), dma.length);
    }
  return Error::success();
}

const uint8_t *Memory::getSource(const FeatureMap &map) const {
  return map.storage == FeatureMap::Storage::Chained
             ? chainingBuffers[map.region].data()
             : getRegion(map.region);
}

Error Memory::fill(const FeatureMap &map,
                   function_ref<Error(uint8_t *)> write) {
  if (map.storage != FeatureMap::Storage::Chained)
    return write(regions[map.region].data());
  // The kernel may still read the buffer that it replaces.
  std::vector<uint8_t> buffer(getVolume(map.shape) * map.type.bytes);
  Error error = write(buffer.data());
  chainingBuffers[map.region] = std::move(buffer);
  return error;
}

} // namespace mlir::armedge::npu
