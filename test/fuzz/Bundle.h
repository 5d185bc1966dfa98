// A zip's checksums stop nearly every mutation at the door. So an input may
// instead be a bundle: its files one after another, each after a line
// "==> NAME <==". The harness zips them, or writes them into a folder.

#ifndef ARMEDGE_TEST_FUZZ_BUNDLE_H
#define ARMEDGE_TEST_FUZZ_BUNDLE_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace mlir::armedge::fuzz {

struct Member {
  std::string name;
  std::string bytes;
};

/// Empty if `input` is no bundle.
std::vector<Member> splitBundle(StringRef input);
std::string joinBundle(ArrayRef<Member> members);

std::string zipMembers(ArrayRef<Member> members, bool compress);

/// These return the path of what they wrote, which lasts until the next call.
std::string writeScratchFile(StringRef bytes);
std::string writeScratchFolder(ArrayRef<Member> members);

/// Changes one file of a bundle, or else the input as a whole. JSON stays JSON.
std::string mutate(StringRef input, unsigned seed);

} // namespace mlir::armedge::fuzz

#endif // ARMEDGE_TEST_FUZZ_BUNDLE_H
