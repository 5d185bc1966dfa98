// Lets a plain loop use vectors beyond those of the baseline instruction set.

#ifndef ARMEDGE_SUPPORT_VECTORIZE_H
#define ARMEDGE_SUPPORT_VECTORIZE_H

namespace mlir::armedge {

#ifdef __x86_64__
namespace detail {
template <typename Loop>
[[gnu::target("avx2"), gnu::flatten]] auto runWithAvx2(Loop loop) {
  return loop();
}
} // namespace detail
#endif

/// Runs `loop`, compiled for AVX2 if the CPU has it; `target_clones` would not
/// take a template. Capture by value, or stores may alias the loop's bounds.
template <typename Loop>
auto runVectorized(Loop loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2"))
    return detail::runWithAvx2(loop);
#endif
  return loop();
}

} // namespace mlir::armedge

#endif // ARMEDGE_SUPPORT_VECTORIZE_H
