// The fixed text of the C files. `@key@` marks what the writer fills in.

#ifndef ARMEDGE_LIB_EXPORT_C_TEMPLATES_H
#define ARMEDGE_LIB_EXPORT_C_TEMPLATES_H

#include "llvm/ADT/StringRef.h"

namespace mlir::armedge {

inline constexpr llvm::StringLiteral kHeaderTemplate = R"(@banner@
#ifndef @NAME@_ARMEDGE_H
#define @NAME@_ARMEDGE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All sizes and offsets are in bytes. */
#define @NAME@_ARENA_SIZE @arena_size@u
#define @NAME@_FAST_SCRATCH_SIZE @fast_size@u

/* The sections' places and the driver's port settings must suit this mode. */
#define @NAME@_MEMORY_MODE "@memory_mode@"
#define @NAME@_WEIGHTS_IN_SRAM @weights_in_sram@
#define @NAME@_ARENA_IN_SRAM @arena_in_sram@

/* A code stands for (code - ZERO_POINT) * SCALE. OFFSET is in the arena. */
@macros@
/* Holds the inputs, the outputs and all that lies between them. If the model
 * has state, write only to the inputs and outputs: the rest may hold it. */
extern uint8_t @name@_arena[@NAME@_ARENA_SIZE];

/* Runs one inference. Returns 0, or a negative number if the driver fails.
 * A failure of the NPU resets the state.
 * No two of the functions in this file may run at the same time. */
int @name@_run(@parameters@);

/* The same without copies: write each input at its offset first, and read the
 * outputs at theirs. The inputs do not survive, and writing the next ones may
 * overwrite the outputs. */
int @name@_invoke(void);

/* Returns the state, if the model has any, to its first value. */
void @name@_reset_state(void);

#ifndef @NAME@_NO_SELF_TEST
/* Runs a known input, and resets the state. Returns how many bytes differ from
 * the answer of `armedge run`, with 1 for each state tensor that does, or a
 * negative number if the driver fails. */
int @name@_self_test(void);
#endif

#ifdef __cplusplus
}
#endif

#endif
)";

inline constexpr llvm::StringLiteral kSourceTemplate = R"(@banner@
#include "@name@.h"

#include <ethosu_driver.h>
#include <stddef.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the data in this file are little-endian words"
#endif

/* The NPU must reach all four sections. */
#ifndef @NAME@_COMMANDS_SECTION
#define @NAME@_COMMANDS_SECTION ".rodata.@name@_commands"
#endif
#ifndef @NAME@_WEIGHTS_SECTION
#define @NAME@_WEIGHTS_SECTION ".rodata.@name@_weights"
#endif
#ifndef @NAME@_ARENA_SECTION
#define @NAME@_ARENA_SECTION ".bss.@name@_arena"
#endif
#ifndef @NAME@_FAST_SCRATCH_SECTION
#define @NAME@_FAST_SCRATCH_SECTION ".bss.@name@_fast_scratch"
#endif

/* The driver asks for 16 bytes, and cleaning the data cache for 32. */
#define PLACED_IN(name) __attribute__((section(name), aligned(32)))

PLACED_IN(@NAME@_ARENA_SECTION) uint8_t @name@_arena[@NAME@_ARENA_SIZE];

#if @NAME@_FAST_SCRATCH_SIZE > 0 && !defined(@NAME@_DRIVER_HAS_FAST_MEMORY)
PLACED_IN(@NAME@_FAST_SCRATCH_SECTION)
static uint8_t fast_scratch[@NAME@_FAST_SCRATCH_SIZE];
#define FAST_SCRATCH fast_scratch
#else
/* Unused, or replaced with the fast memory that ethosu_init was given. */
#define FAST_SCRATCH @name@_arena
#endif

@regions@@state@/* Waits for an NPU of the kind that the commands are for. */
static struct ethosu_driver *reserve_driver(void) {
#ifdef ETHOSU_MULTI_VARIANT
  uint32_t product, log2_macs;
  if (ethosu_get_product_config_from_cop_data(commands, (int)sizeof commands, &product, &log2_macs) != 0)
    return NULL;
  return ethosu_reserve_driver_ex(product, log2_macs);
#else
  return ethosu_reserve_driver();
#endif
}

static int run_region(const uint32_t *stream, size_t stream_size, const uint32_t *data, size_t data_size) {
  uint64_t addresses[3];
  const size_t sizes[3] = {data_size, @NAME@_ARENA_SIZE, @NAME@_FAST_SCRATCH_SIZE};
  struct ethosu_driver *driver = reserve_driver();
  int status;
  if (driver == NULL)
    return -1;
#if @NAME@_FAST_SCRATCH_SIZE > 0 && defined(@NAME@_DRIVER_HAS_FAST_MEMORY)
  /* Without any, the driver would let the NPU write beyond the arena. */
  if (driver->fast_memory == 0 || driver->fast_memory_size < @NAME@_FAST_SCRATCH_SIZE) {
    ethosu_release_driver(driver);
    return -1;
  }
#endif
  addresses[0] = (uintptr_t)data;
  addresses[1] = (uintptr_t)@name@_arena;
  addresses[2] = (uintptr_t)FAST_SCRATCH;
  status = ethosu_invoke_v3(driver, stream, (int)stream_size, addresses, sizes, 3, NULL);
  ethosu_release_driver(driver);
  return status > 0 ? -1 : status;
}

@cpu@int @name@_invoke(void) {
  int status;
@load_state@@steps@@store_state@  return 0;
}

int @name@_run(@parameters@) {
  int status;
@load_inputs@  status = @name@_invoke();
  if (status != 0)
    return status;
@store_outputs@  return 0;
}

void @name@_reset_state(void) {
@reset_state@}

#ifndef @NAME@_NO_SELF_TEST
@vectors@static int count_differences(size_t offset, const void *answer, size_t size) {
  const uint8_t *bytes = (const uint8_t *)answer;
  int count = 0;
  size_t i;
  for (i = 0; i < size; ++i)
    count += @name@_arena[offset + i] != bytes[i];
  return count;
}

int @name@_self_test(void) {
  int status;
  @name@_reset_state();
@load_test@  status = @name@_invoke();
  @name@_reset_state();
  if (status != 0)
    return status;
@compare_test@  return status;
}
#endif
)";

inline constexpr llvm::StringLiteral kRegionTemplate =
    R"(PLACED_IN(@NAME@_COMMANDS_SECTION)
@commands@
PLACED_IN(@NAME@_WEIGHTS_SECTION)
@weights@
)";

inline constexpr llvm::StringLiteral kCpuTemplate =
    R"(/* What the CPU computes. Each tensor is a function of an element's number. With
 * -ffast-math or -Ofast, floats may differ from those of `armedge run`. */
#include <math.h>

#define ARENA @name@_arena
@definitions@)";

/// FNV-1a. One wrong byte always changes it.
inline constexpr llvm::StringLiteral kHashFunction =
    R"(static uint32_t hash(size_t offset, size_t size) {
  uint32_t sum = 2166136261u;
  size_t i;
  for (i = 0; i < size; ++i)
    sum = (sum ^ @name@_arena[offset + i]) * 16777619u;
  return sum;
}

)";

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_C_TEMPLATES_H
