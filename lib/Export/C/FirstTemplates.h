// The fixed text of the C files of release 0.1.0, by which an unedited file of
// it is recognized. Never change it.

#ifndef ARMEDGE_LIB_EXPORT_C_FIRSTTEMPLATES_H
#define ARMEDGE_LIB_EXPORT_C_FIRSTTEMPLATES_H

#include "llvm/ADT/StringRef.h"

namespace mlir::armedge {

inline constexpr llvm::StringLiteral kFirstHeaderTemplate = R"(@banner@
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

/* A code stands for (code - ZERO_POINT) * SCALE. OFFSET is in the arena. */
@macros@
/* Holds the inputs, the outputs and all that lies between them. */
extern uint8_t @name@_arena[@NAME@_ARENA_SIZE];

/* Runs one inference. Returns 0, or a negative number if the driver fails.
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
 * the answer of `armedge run`, or a negative number if the driver fails. */
int @name@_self_test(void);
#endif

#ifdef __cplusplus
}
#endif

#endif
)";

inline constexpr llvm::StringLiteral kFirstSourceTemplate = R"(@banner@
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

PLACED_IN(@NAME@_COMMANDS_SECTION)
@commands@
PLACED_IN(@NAME@_WEIGHTS_SECTION)
@weights@
@state@int @name@_invoke(void) {
  uint64_t addresses[3];
  const size_t sizes[3] = {sizeof weights, @NAME@_ARENA_SIZE, @NAME@_FAST_SCRATCH_SIZE};
  struct ethosu_driver *driver = ethosu_reserve_driver();
  int status;
  if (driver == NULL)
    return -1;
  addresses[0] = (uintptr_t)weights;
  addresses[1] = (uintptr_t)@name@_arena;
  addresses[2] = (uintptr_t)FAST_SCRATCH;
@load_state@  status = ethosu_invoke_v3(driver, commands, (int)sizeof commands, addresses, sizes, 3, NULL);
  ethosu_release_driver(driver);
  if (status != 0)
    return status < 0 ? status : -1;
@store_state@  return 0;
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

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_C_FIRSTTEMPLATES_H
