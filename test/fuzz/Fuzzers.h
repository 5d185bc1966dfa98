// Each fuzzer hands one input to a parser, and uses what comes back. Errors are
// fine; a fault is what a sanitizer or `require` stops.

#ifndef ARMEDGE_TEST_FUZZ_FUZZERS_H
#define ARMEDGE_TEST_FUZZ_FUZZERS_H

#include "armedge/Support/Error.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"

namespace mlir::armedge::fuzz {

void fuzzFolder(StringRef input);
void fuzzNumpy(StringRef input);
void fuzzPt2(StringRef input);
void fuzzRules(StringRef input);
void fuzzStream(StringRef input);
void fuzzTflite(StringRef input);

inline void require(bool condition, const char *expectation) {
  if (!condition)
    llvm::report_fatal_error(Twine("expected that ") + expectation);
}

template <typename T>
bool isOk(Expected<T> &result) {
  return !llvm::errorToBool(result.takeError());
}

/// Whether running `root` takes no time to speak of.
inline bool hasOnlySmallTensors(Operation *root) {
  auto isSmall = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    double count = 1;
    for (int64_t size : tensor ? tensor.getShape() : ArrayRef<int64_t>())
      count *=
          ShapedType::isDynamic(size) ? INFINITY : std::max<int64_t>(size, 1);
    return count <= 1 << 14;
  };
  bool allSmall = true;
  root->walk([&](Block *block) {
    allSmall &= llvm::all_of(block->getArgumentTypes(), isSmall);
    for (Operation &op : *block)
      allSmall &= llvm::all_of(op.getResultTypes(), isSmall);
  });
  return allSmall;
}

} // namespace mlir::armedge::fuzz

#endif // ARMEDGE_TEST_FUZZ_FUZZERS_H
