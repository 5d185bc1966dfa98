// The fixed text of the conformance program, around its data.

#ifndef ARMEDGE_LIB_CONFORMANCE_TEMPLATE_H
#define ARMEDGE_LIB_CONFORMANCE_TEMPLATE_H

#include "llvm/ADT/StringRef.h"

namespace mlir::armedge {

inline constexpr llvm::StringLiteral kConformanceHead = R"(
#include <ethosu_driver.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef CONFORMANCE_PRINTF
#include <stdio.h>
#define CONFORMANCE_PRINTF printf
#endif

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the data in this file are little-endian words"
#endif

/* The NPU must reach these sections, as it must those of a model. */
#ifndef CONFORMANCE_STREAMS_SECTION
#define CONFORMANCE_STREAMS_SECTION ".rodata.conformance_streams"
#endif
#ifndef CONFORMANCE_ARENA_SECTION
#define CONFORMANCE_ARENA_SECTION ".bss.conformance_arena"
#endif
#ifndef CONFORMANCE_FAST_SCRATCH_SECTION
#define CONFORMANCE_FAST_SCRATCH_SECTION ".bss.conformance_fast_scratch"
#endif

/* The driver asks for 16 bytes, and cleaning the data cache for 32. */
#define PLACED_IN(name) __attribute__((section(name), aligned(32)))

/* Call this after ethosu_init. It returns how many settings fail. */
int conformance_run(void);

/* All sizes and offsets are in bytes. */
struct part {
  uint32_t offset, size;
};

/* An input, or the simulator's answer for an output. */
struct tensor {
  uint32_t in_arena, in_vectors, size;
};

/* Each takes its tensors and its settings from where the one before ended. */
struct stream {
  const char *name;
  struct part commands, weights;
  uint32_t fast_size;
  unsigned inputs, outputs, settings;
};

)";

inline constexpr llvm::StringLiteral kConformanceTail = R"(
PLACED_IN(CONFORMANCE_ARENA_SECTION) static uint8_t arena[ARENA_SIZE];

#if FAST_SCRATCH_SIZE > 0
PLACED_IN(CONFORMANCE_FAST_SCRATCH_SECTION) static uint8_t fast_scratch[FAST_SCRATCH_SIZE];
#else
#define fast_scratch arena
#endif

static int invoke(const struct stream *stream) {
  const uint8_t *data = (const uint8_t *)constants;
  struct ethosu_driver *driver = NULL;
  uint64_t addresses[3];
  size_t sizes[3];
  int status;
  /* A multi-variant driver takes no driver, and picks the NPU by the stream. */
#ifndef ETHOSU_MULTI_VARIANT
  driver = ethosu_reserve_driver();
  if (driver == NULL)
    return -1;
#endif
  addresses[0] = (uintptr_t)(data + stream->weights.offset);
  addresses[1] = (uintptr_t)arena;
  addresses[2] = (uintptr_t)fast_scratch;
  sizes[0] = stream->weights.size;
  sizes[1] = sizeof arena;
  sizes[2] = stream->fast_size;
  status = ethosu_invoke_v3(driver, data + stream->commands.offset, (int)stream->commands.size, addresses, sizes, 3, NULL);
  if (driver != NULL)
    ethosu_release_driver(driver);
  return status;
}

static int is_right(const struct tensor *output, unsigned number) {
  const uint8_t *got = arena + output->in_arena;
  const uint8_t *answer = (const uint8_t *)vectors + output->in_vectors;
  unsigned wrong = 0, first = 0, i;
  for (i = 0; i < output->size; ++i)
    if (got[i] != answer[i] && wrong++ == 0)
      first = i;
  if (wrong != 0)
    CONFORMANCE_PRINTF("  output %u: %u of %u bytes differ; byte %u is %u, and %u in the simulator\n", number, wrong,
                       (unsigned)output->size, first, (unsigned)got[first], (unsigned)answer[first]);
  return wrong == 0;
}

static int passes(const struct stream *stream, const struct tensor *tensor) {
  int status, all_right = 1;
  unsigned i;
  /* What an earlier stream left must not pass for a result. */
  memset(arena, 0x5a, sizeof arena);
  for (i = 0; i < stream->inputs; ++i, ++tensor)
    memcpy(arena + tensor->in_arena, (const uint8_t *)vectors + tensor->in_vectors, tensor->size);
  status = invoke(stream);
  if (status != 0) {
    CONFORMANCE_PRINTF("  the driver fails with %d\n", status);
    return 0;
  }
  for (i = 0; i < stream->outputs; ++i, ++tensor)
    all_right &= is_right(tensor, i);
  return all_right;
}

int conformance_run(void) {
  const struct tensor *tensor = tensors;
  const struct stream *stream;
  unsigned done = 0, failed = 0, i;
  CONFORMANCE_PRINTF("%s\n", TITLE);
  for (stream = streams; stream != streams + sizeof streams / sizeof *streams; ++stream) {
    int has_passed;
    /* The name comes first, in case the NPU hangs. */
    CONFORMANCE_PRINTF("%s\n", stream->name);
    has_passed = passes(stream, tensor);
    tensor += stream->inputs + stream->outputs;
    for (i = 0; i < stream->settings; ++i)
      CONFORMANCE_PRINTF("  %s  %s\n", has_passed ? "pass" : "FAIL", settings[done++]);
    failed += has_passed ? 0 : stream->settings;
  }
  CONFORMANCE_PRINTF("%u of %u settings pass\n", done - failed, done);
  return (int)failed;
}

#ifdef CONFORMANCE_MAIN
int main(void) { return conformance_run() != 0; }
#endif
)";

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_CONFORMANCE_TEMPLATE_H
