#include "armedge/Support/Error.h"

namespace mlir::armedge {

SmallVector<std::string> findNearestNames(StringRef name,
                                          ArrayRef<std::string> candidates,
                                          size_t limit) {
  SmallVector<std::pair<unsigned, std::string>> ranked;
  for (const std::string &candidate : candidates) {
    unsigned distance = name.edit_distance_insensitive(candidate);
    if (distance <= std::max<size_t>(2, name.size() / 2) ||
        StringRef(candidate).contains_insensitive(name))
      ranked.emplace_back(distance, candidate);
  }
  llvm::sort(ranked);
  ranked.erase(llvm::unique(ranked), ranked.end());
  ranked.truncate(std::min(limit, ranked.size()));
  return llvm::to_vector(llvm::make_second_range(ranked));
}

std::string suggestName(StringRef name, ArrayRef<std::string> candidates,
                        StringRef prefix) {
  SmallVector<std::string> nearest = findNearestNames(name, candidates, 1);
  if (nearest.empty())
    return "";
  return llvm::formatv(" (did you mean '{0}{1}'?)", prefix, nearest.front());
}

} // namespace mlir::armedge
