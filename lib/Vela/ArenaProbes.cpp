#include "ArenaProbes.h"

#include <cmath>

namespace mlir::armedge {

/// The share of the cycles that a smaller arena may cost.
static constexpr double kCycleAllowance = 0.01;
/// Each percent of cycles must buy so many percent of SRAM.
static constexpr double kSramPerCycles = 10;
/// Arenas that are closer than this share are not told apart.
static constexpr double kArenaResolution = 0.04;
/// One round looks no further down than by this factor.
static constexpr int64_t kWidestStep = 16;

void ArenaProbes::add(int64_t arena, int64_t used, const NpuCost *cost) {
  ++count;
  if (arena == kSmallest)
    smallest = used;
  else
    tried[arena] = used;
  tried[used] = used;
  if (cost)
    probes.push_back({used, cost->sramBytes, cost->cycles});
}

int64_t ArenaProbes::findFewestCycles() const {
  return std::ranges::min(probes, {}, &Probe::cycles).cycles;
}

size_t ArenaProbes::findBest() const {
  double most = (1 + kCycleAllowance) * double(findFewestCycles());
  auto rate = [&](const Probe &probe) -> double {
    return double(probe.cycles) > most
               ? INFINITY
               : std::log1p(probe.sramBytes) +
                     kSramPerCycles * std::log1p(probe.cycles);
  };
  return std::ranges::min_element(probes, {}, rate) - probes.begin();
}

SmallVector<int64_t> ArenaProbes::propose() const {
  const Probe &best = probes[findBest()];
  if (count == 1 && !isCache)
    return {kSmallest, best.used / 2};

  // The arenas from `first` to `last` give the best, and the next that gave
  // another lie at `low` and `high`. Below the smallest, nothing changes.
  auto lowest = tried.find(best.used), highest = lowest;
  while (lowest != tried.begin() && std::prev(lowest)->second == best.used)
    --lowest;
  while (std::next(highest) != tried.end() &&
         std::next(highest)->second == best.used)
    ++highest;
  int64_t first = lowest->first, last = highest->first;
  int64_t low = std::max(lowest == tried.begin() ? 0 : std::prev(lowest)->first,
                         std::max(smallest, first / kWidestStep));
  int64_t high = ++highest == tried.end() ? last : highest->first;

  auto isWide = [](int64_t from, int64_t to) {
    return double(to - from) > kArenaResolution * double(to);
  };
  bool goesDown = low > 0 && isWide(low, first);
  // A larger one can only win by the cycles that this one costs.
  bool goesUp = last > 0 && isWide(last, high) &&
                double(best.cycles) >
                    (1 + kCycleAllowance / 4) * double(findFewestCycles());
  auto between = [](int64_t from, int64_t to, double share) {
    return int64_t(double(from) * std::pow(double(to) / double(from), share));
  };
  if (goesDown && goesUp)
    return {between(first, low, 0.5), between(last, high, 0.5)};
  if (!goesDown && !goesUp)
    return {};
  auto [from, to] = goesDown ? std::pair(first, low) : std::pair(last, high);
  return {between(from, to, 1.0 / 3), between(from, to, 2.0 / 3)};
}

} // namespace mlir::armedge
