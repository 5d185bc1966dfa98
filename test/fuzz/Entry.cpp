// What libFuzzer and the sanitizers call. ARMEDGE_FUZZER names the fuzzer.

#include "Bundle.h"
#include "Fuzzers.h"
#include "llvm/Support/Parallel.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int LLVMFuzzerInitialize(int *, char ***) {
  llvm::parallel::strategy = llvm::hardware_concurrency(1);
  return 0;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  mlir::armedge::fuzz::ARMEDGE_FUZZER({data, size});
  return 0;
}

size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t maxSize,
                               unsigned seed) {
  std::string mutant = mlir::armedge::fuzz::mutate({data, size}, seed);
  return mutant.size() > maxSize ? size : mutant.copy(data, maxSize);
}

/// MLIR is not instrumented, and shares containers and allocators with us.
const char *__asan_default_options() {
  return "detect_container_overflow=0:allow_user_poisoning=0:handle_abort=1:"
         "malloc_context_size=0:quarantine_size_mb=32";
}

const char *__ubsan_default_options() { return "print_stacktrace=1"; }
}
// NOLINTEND(readability-identifier-naming)
