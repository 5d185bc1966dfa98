#include "Memory/Memory.h"

#include <bit>
#include <cstring>

#define HWY_TARGET_INCLUDE "Memory/Addressing.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

static_assert(std::endian::native == std::endian::little,
              "elements are copied as the NPU stores them");

HWY_BEFORE_NAMESPACE();
namespace mlir::armedge::npu::HWY_NAMESPACE {
namespace {

/// Calls `copy(address, index, length)` for runs of adjacent elements.
template <typename Copy>
HWY_FLATTEN void forEachRun(const Addressing &addressing, int64_t first,
                            int64_t count, Copy copy) {
  const int64_t *pixels = &addressing.pixels[first],
                *channels = addressing.channels.data();
  int64_t depth = addressing.channels.size(), run = addressing.run;
  if (addressing.isDense)
    return copy(pixels[0], 0, count * depth);
  for (int64_t pixel = 0; pixel < count; ++pixel) {
    int64_t address = pixels[pixel], index = pixel * depth, c = 0;
    // Lengths that the compiler knows spare the set-up of a loop.
    for (; run == 1 && c < depth; ++c)
      copy(address + channels[c], index + c, 1);
    for (; run == FeatureMap::kBrickDepth && c + run <= depth; c += run)
      copy(address + channels[c], index + c, FeatureMap::kBrickDepth);
    for (; c < depth; c += run)
      copy(address + channels[c], index + c, std::min(run, depth - c));
  }
}

template <typename T>
void loadPixels(const Addressing &addressing, const uint8_t *region,
                int64_t first, int64_t count, T *out) {
  const FeatureMap &map = *addressing.map;
  if (map.storage == FeatureMap::Storage::Scalar) {
    std::fill_n(out, count * addressing.channels.size(),
                T(map.scalar - map.zeroPoint));
    return;
  }
  auto loadAs = [&]<typename Stored>(Stored) {
    forEachRun(addressing, first, count,
               [=, zeroPoint = T(map.zeroPoint)](int64_t address, int64_t index,
                                                 int64_t length) {
                 const uint8_t *__restrict from = region + address;
                 T *__restrict to = out + index;
                 for (int64_t i = 0; i < length; ++i) {
                   Stored value;
                   std::memcpy(&value, from + i * sizeof value, sizeof value);
                   to[i] = T(T(value) - zeroPoint);
                 }
               });
  };
  bool isSigned = map.type.isSigned;
  if (map.type.bytes == 1)
    return isSigned ? loadAs(int8_t()) : loadAs(uint8_t());
  if (map.type.bytes == 2)
    return isSigned ? loadAs(int16_t()) : loadAs(uint16_t());
  if constexpr (sizeof(T) == 8) {
    if (map.type.bytes == 4)
      return isSigned ? loadAs(int32_t()) : loadAs(uint32_t());
    loadAs(int64_t());
  }
}

// Highway exports no template.
constexpr auto &loadNarrow = loadPixels<int16_t>;
constexpr auto &loadWide = loadPixels<int64_t>;

void storePixels(const Addressing &addressing, uint8_t *region, int64_t first,
                 int64_t count, const int64_t *values) {
  auto storeAs = [&]<typename Stored>(Stored) {
    forEachRun(addressing, first, count,
               [=](int64_t address, int64_t index, int64_t length) {
                 const int64_t *__restrict from = values + index;
                 uint8_t *__restrict to = region + address;
                 for (int64_t i = 0; i < length; ++i) {
                   auto value = Stored(from[i]);
                   std::memcpy(to + i * sizeof value, &value, sizeof value);
                 }
               });
  };
  int bytes = addressing.map->type.bytes;
  if (bytes <= 2)
    return bytes == 1 ? storeAs(int8_t()) : storeAs(int16_t());
  return bytes == 4 ? storeAs(int32_t()) : storeAs(int64_t());
}

} // namespace
} // namespace mlir::armedge::npu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mlir::armedge::npu {

HWY_EXPORT(loadNarrow);
HWY_EXPORT(loadWide);
HWY_EXPORT(storePixels);

Addressing Addressing::ofInput(const FeatureMap &map, const Size3 &shape) {
  Addressing addressing(map);
  if (map.storage == FeatureMap::Storage::Scalar) {
    addressing.channels.resize(shape[C]);
    return addressing;
  }
  addressing.pixels.resize(shape[Y] * shape[X]);
  int64_t stride = map.shape[X] == 1 ? 0 : map.strides[X];
  int64_t middle =
      map.shape[X] == 1 ? shape[X] : std::min(map.leftWidth, shape[X]);
  for (int64_t y = 0; y < shape[Y]; ++y)
    for (auto [left, right] : {Size2{0, middle}, Size2{middle, shape[X]}}) {
      int64_t first = map.getPixelAddress(map.shape[Y] == 1 ? 0 : y, left);
      int64_t *row = &addressing.pixels[y * shape[X]];
      for (int64_t x = left; x < right; ++x)
        row[x] = first + (x - left) * stride;
    }
  addressing.channels.resize(shape[C]);
  for (int64_t c = 0; c < map.shape[C]; ++c)
    addressing.channels[c] = map.getChannelOffset(c);
  addressing.findRuns();
  return addressing;
}

Addressing Addressing::ofOutput(const Kernel &kernel) {
  const FeatureMap &map = kernel.output;
  const OutputStage &stage = kernel.stage;
  if (llvm::is_sorted(stage.order) && !stage.reversedAxis)
    return ofInput(map, kernel.shape);
  auto find = [&](Size3 at) {
    if (std::optional<int> axis = stage.reversedAxis)
      at[*axis] = kernel.shape[*axis] - 1 - at[*axis];
    return map.getPixelAddress(at[stage.order[Y]], at[stage.order[X]]) +
           map.getChannelOffset(at[stage.order[C]]);
  };
  Addressing addressing(map);
  for (int64_t y = 0; y < kernel.shape[Y]; ++y)
    for (int64_t x = 0; x < kernel.shape[X]; ++x)
      addressing.pixels.push_back(find({y, x, 0}));
  for (int64_t c = 0; c < kernel.shape[C]; ++c)
    addressing.channels.push_back(find({0, 0, c}) - addressing.pixels[0]);
  addressing.findRuns();
  return addressing;
}

void Addressing::findRuns() {
  int64_t depth = channels.size(), bytes = map->type.bytes;
  while (run < depth && channels[run] == run * bytes)
    ++run;
  for (int64_t c = run; run > 1 && c < depth; ++c)
    if (c % run && channels[c] != channels[c - 1] + bytes)
      run = 1;
  isDense = run == depth;
  for (size_t pixel = 1; isDense && pixel < pixels.size(); ++pixel)
    isDense = pixels[pixel] == pixels[pixel - 1] + depth * bytes;
}

bool Addressing::hasSameAddresses(const Addressing &other) const {
  return pixels == other.pixels && channels == other.channels;
}

void Addressing::load(const uint8_t *region, int64_t first, int64_t count,
                      int16_t *out) const {
  HWY_DYNAMIC_DISPATCH(loadNarrow)(*this, region, first, count, out);
}

void Addressing::load(const uint8_t *region, int64_t first, int64_t count,
                      int64_t *out) const {
  HWY_DYNAMIC_DISPATCH(loadWide)(*this, region, first, count, out);
}

void Addressing::store(uint8_t *region, int64_t first, int64_t count,
                       const int64_t *values) const {
  HWY_DYNAMIC_DISPATCH(storePixels)(*this, region, first, count, values);
}

} // namespace mlir::armedge::npu
#endif // HWY_ONCE
