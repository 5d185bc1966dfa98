// The fixed functions that the C of the CPU's ops calls. `$T` stands for a
// type, and `$U` for its unsigned twin. Each repeats what lib/Execution does.

#ifndef ARMEDGE_LIB_EXPORT_C_HELPERS_H
#define ARMEDGE_LIB_EXPORT_C_HELPERS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::armedge {

struct CHelper {
  llvm::StringLiteral name;
  llvm::StringLiteral text;
};

/// A helper may call those above it. One for a certain type comes ahead of that
/// for any.
inline constexpr CHelper kCHelpers[] = {
    {"load_$T", R"(static $T load_$T(size_t at, int32_t i) {
  $T x;
  memcpy(&x, ARENA + at + sizeof x * (size_t)i, sizeof x);
  return x;
})"},
    {"store_$T", R"(static void store_$T(size_t at, int32_t i, $T x) {
  memcpy(ARENA + at + sizeof x * (size_t)i, &x, sizeof x);
})"},
    {"table_$T", R"(static $T table_$T(const uint32_t *table, int32_t i) {
  $T x;
  memcpy(&x, (const uint8_t *)table + sizeof x * (size_t)i, sizeof x);
  return x;
})"},
    {"rounded", R"(/* Keeps the compiler from fusing a product into a sum. */
static float rounded(float x) {
  volatile float kept = x;
  return kept;
})"},
    {"quantize",
     R"(static int32_t quantize(float x, float factor, float least, float most) {
  float steps = rounded(x * factor);
  steps = steps > least ? steps : least;
  steps = steps < most ? steps : most;
  return (int32_t)(rounded(steps + 0x1.8p23f) - 0x1.8p23f);
})"},
    {"whole_part", R"(static int64_t whole_part(float x) {
  if (fabsf(x) < 0x1p31f)
    return (int32_t)x;
  return fabsf(x) < 0x1p63f ? (int64_t)x : INT64_MIN;
})"},
    {"min_float", R"(static float min_float(float a, float b) {
  return a < b || a != a ? a : b;
})"},
    {"max_float", R"(static float max_float(float a, float b) {
  return a > b || a != a ? a : b;
})"},
    {"min_$T", R"(static $T min_$T($T a, $T b) {
  return a < b ? a : b;
})"},
    {"max_$T", R"(static $T max_$T($T a, $T b) {
  return a > b ? a : b;
})"},
    {"sign_$T", R"(static $T sign_$T($T x) {
  return ($T)((x > 0) - (x < 0));
})"},
    {"abs_$T", R"(static $T abs_$T($T x) {
  return x < 0 ? ($T)(0 - ($U)x) : x;
})"},
    {"shift_left_$T", R"(static $T shift_left_$T($T a, $T b) {
  return ($U)b < 8 * sizeof a ? ($T)(($U)a << b) : 0;
})"},
    {"shift_right_$T", R"(static $T shift_right_$T($T a, $T b) {
  return ($U)b < 8 * sizeof a ? a >> b : -(a < 0);
})"},
    {"fmod_float", R"(static float fmod_float(float a, float b) {
  return fmodf(a, b);
})"},
    {"fmod_$T", R"(static $T fmod_$T($T a, $T b) {
  return b == 0 || b == -1 ? 0 : a % b;
})"},
    {"remainder_$T", R"(static $T remainder_$T($T a, $T b) {
  $T rest = fmod_$T(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
})"},
    {"trunc_div_float", R"(static float trunc_div_float(float a, float b) {
  return truncf(a / b);
})"},
    {"trunc_div_$T", R"(static $T trunc_div_$T($T a, $T b) {
  return b == 0 ? 0 : b == -1 ? ($T)(0 - ($U)a) : a / b;
})"},
    {"floor_div_float", R"(static float floor_div_float(float a, float b) {
  float rest = fmod_float(a, b);
  float quotient = rounded((a - rest) / b) - (float)(remainder_float(a, b) != rest);
  float whole = floorf(quotient);
  return b == 0 ? a / b : quotient - whole > 0.5f ? whole + 1 : whole;
})"},
    {"floor_div_$T", R"(static $T floor_div_$T($T a, $T b) {
  return trunc_div_$T(a, b) - (remainder_$T(a, b) != fmod_$T(a, b));
})"},
    {"resolve_$T", R"(/* An index out of range picks the nearest end. */
static int32_t resolve_$T($T index, int32_t size) {
  if (index < 0)
    index += size;
  return index < 0 ? 0 : index < size ? (int32_t)index : size - 1;
})"},
    {"key_float",
     R"(/* Keys ascend as the numbers do, and NaN is the largest. */
static uint32_t key_float(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  if (x != x)
    return UINT32_MAX;
  return x < 0 ? ~bits : bits | 0x80000000u;
})"},
    {"key_$T", R"(static uint32_t key_$T($T x) {
  return (uint32_t)x ^ 0x80000000u;
})"},
    {"sink",
     R"(/* An entry of a heap is a key above a position, so no two are equal. The
 * largest is on top. This puts `entry` in the top's place. */
static void sink(size_t heap, int32_t size, uint64_t entry) {
  int32_t at = 0, child;
  for (; (child = 2 * at + 1) < size; at = child) {
    child += child + 1 < size && load_uint64_t(heap, child + 1) > load_uint64_t(heap, child);
    if (load_uint64_t(heap, child) < entry)
      break;
    store_uint64_t(heap, at, load_uint64_t(heap, child));
  }
  store_uint64_t(heap, at, entry);
})"},
    {"offer",
     R"(/* Keeps the `room` smallest entries, and returns how many there are. */
static int32_t offer(size_t heap, int32_t size, int32_t room, uint32_t key, int32_t position) {
  uint64_t entry = (uint64_t)key << 32 | (uint32_t)position;
  int32_t at = size;
  if (size == room) {
    if (entry < load_uint64_t(heap, 0))
      sink(heap, size, entry);
    return size;
  }
  for (; at > 0 && load_uint64_t(heap, (at - 1) / 2) < entry; at = (at - 1) / 2)
    store_uint64_t(heap, at, load_uint64_t(heap, (at - 1) / 2));
  store_uint64_t(heap, at, entry);
  return size + 1;
})"},
    {"put_in_order", R"(static void put_in_order(size_t heap, int32_t size) {
  while (--size > 0) {
    uint64_t last = load_uint64_t(heap, size);
    store_uint64_t(heap, size, load_uint64_t(heap, 0));
    sink(heap, size, last);
  }
})"},
    {"ranked", R"(static int32_t ranked(size_t heap, int32_t rank) {
  return (int32_t)(load_uint64_t(heap, rank) & UINT32_MAX);
})"},
    {"common_length",
     R"(static float common_length(const float *a, const float *b) {
  float length = (b[2] < a[2] ? b[2] : a[2]) - (a[0] < b[0] ? b[0] : a[0]);
  return length > 0 ? length : 0;
})"},
    {"keep_box",
     R"(/* Appends `box` to the `count` at `kept`, unless it overlaps one too much. */
static bool keep_box(size_t kept, int32_t count, const float *box, float threshold) {
  float area = rounded((box[2] - box[0]) * (box[3] - box[1])), other[4];
  uint8_t *at = ARENA + kept;
  for (; count > 0; --count, at += sizeof other) {
    float common, other_area;
    memcpy(other, at, sizeof other);
    common = rounded(common_length(other, box) * common_length(other + 1, box + 1));
    other_area = rounded((other[2] - other[0]) * (other[3] - other[1]));
    if (common / (other_area + area - common) > threshold)
      return false;
  }
  memcpy(at, box, sizeof other);
  return true;
})"},
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_C_HELPERS_H
