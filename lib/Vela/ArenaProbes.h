// Looks for the smallest arena that costs next to no cycles, two sizes at a
// time.

#ifndef ARMEDGE_VELA_ARENAPROBES_H
#define ARMEDGE_VELA_ARENAPROBES_H

#include "armedge/Target/NpuProgram.h"

#include <map>

namespace mlir::armedge {

class ArenaProbes {
public:
  /// Stands for Vela's smallest schedule, whose size is not known ahead.
  static constexpr int64_t kSmallest = INT64_MAX;

  /// A cache has no smallest schedule.
  explicit ArenaProbes(bool isCache) : isCache(isCache) {}

  /// Vela took `used` bytes when asked for `arena`. The first call is for the
  /// fastest schedule. `cost` is null where no result met the budget.
  void add(int64_t arena, int64_t used, const NpuCost *cost);

  /// The sizes to try next; none once the best is known closely enough.
  SmallVector<int64_t> propose() const;

  /// Counts those that had a cost.
  size_t findBest() const;

private:
  struct Probe {
    int64_t used, sramBytes, cycles;
  };

  int64_t findFewestCycles() const;

  bool isCache;
  std::vector<Probe> probes;
  /// The bytes that Vela took, by the arena.
  std::map<int64_t, int64_t> tried;
  size_t count = 0;
  int64_t smallest = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_VELA_ARENAPROBES_H
