#include "armedge/Vela/Budget.h"
#include "armedge/Support/ByteSize.h"
#include "armedge/Vela/Vela.h"

#include <map>

namespace mlir::armedge {

/// How often the range of arena sizes is halved.
static constexpr int kBisections = 4;

static int64_t getExcess(int64_t bytes, int64_t limit) {
  return limit ? std::max<int64_t>(bytes - limit, 0) : 0;
}

Expected<CompiledRegion> Budget::search(Attempt attempt) const {
  auto rank = [&](const CompiledRegion &region) {
    const NpuCost &cost = region.vela.cost;
    return std::tuple(getExcess(cost.sramBytes, sram),
                      getExcess(region.binary.size(), flash),
                      wantsLeastSram ? cost.sramBytes : 0, cost.cycles);
  };
  Expected<CompiledRegion> best = attempt({});
  if (!best || rank(*best) == std::tuple(0, 0, 0, best->vela.cost.cycles))
    return best;
  bool lacksSram = getExcess(best->vela.cost.sramBytes, sram) > 0;

  // Returns the SRAM that the flag leads to.
  auto consider = [&](const std::string &flag) -> Expected<int64_t> {
    Expected<CompiledRegion> region = attempt(flag);
    if (region.errorIsA<VelaFailure>()) {
      // Vela may give up on too little memory.
      llvm::consumeError(region.takeError());
      return INT64_MAX;
    }
    if (!region)
      return region.takeError();
    int64_t used = region->vela.cost.sramBytes;
    if (rank(*region) < rank(*best))
      *best = std::move(*region);
    return used;
  };
  auto considerArena = [&](int64_t size) {
    return consider("--arena-cache-size=" + std::to_string(size));
  };
  Expected<int64_t> least = consider(kLeastSramFlag);
  if (!least)
    return least.takeError();
  if (wantsLeastSram) {
    // Where SRAM is a cache, only the arena's size lowers it. Elsewhere the
    // same size may be had for fewer cycles.
    if (Error error = considerArena(1).takeError())
      return error;
    if (Error error =
            considerArena(std::max<int64_t>(best->vela.cost.sramBytes, 1))
                .takeError())
      return error;
    lacksSram = getExcess(best->vela.cost.sramBytes, sram) > 0;
  }
  if (!lacksSram)
    return best;

  // To Vela the arena's size is only a wish, which it may overshoot.
  int64_t low = *least <= sram ? *least / 2 : sram, high = sram;
  for (int64_t size = sram, step = 0; step <= kBisections; ++step) {
    Expected<int64_t> used = considerArena(size);
    if (!used)
      return used.takeError();
    (*used <= sram ? low : high) = size;
    if (low == high)
      break;
    size = (low + high) / 2;
  }
  return best;
}

static std::string describe(const Origin *origin) {
  return origin ? origin->description : "an operation of Vela's own";
}

static std::string describeNeed(int64_t needed, int64_t allowed,
                                StringRef memory) {
  return llvm::formatv("the model needs {0:N} bytes ({1}) of {2}, but the "
                       "budget allows {3:N} ({4})",
                       needed, formatByteSize(needed), memory, allowed,
                       formatByteSize(allowed));
}

static Error checkSram(const CompiledRegion &region, int64_t limit) {
  if (!getExcess(region.vela.cost.sramBytes, limit))
    return Error::success();
  auto peak = llvm::max_element(
      region.vela.profile, [](const NpuOperation &a, const NpuOperation &b) {
        return a.sramBytes < b.sramBytes;
      });
  return makeError(
      "{0}; the peak is at {1}; raise --sram-budget, shrink the input or that "
      "layer's output, or for an image try --io-layout nhwc",
      describeNeed(region.vela.cost.sramBytes, limit, "SRAM"),
      describe(peak == region.vela.profile.end() ? nullptr
                                                 : region.getOrigin(*peak)));
}

static Error checkFlash(ArrayRef<CompiledRegion> regions, int64_t limit) {
  int64_t total = 0;
  std::map<std::string, int64_t> weightBytes;
  for (const CompiledRegion &region : regions) {
    total += region.binary.size();
    for (const NpuOperation &operation : region.vela.profile)
      weightBytes[describe(region.getOrigin(operation))] +=
          operation.weightBytes;
  }
  if (!getExcess(total, limit))
    return Error::success();
  auto largest = llvm::max_element(weightBytes, llvm::less_second());
  if (largest == weightBytes.end() || largest->second == 0)
    return makeError("{0}; raise --flash-budget",
                     describeNeed(total, limit, "flash"));
  return makeError("{0}; {1} has the most weights, {2}; raise --flash-budget, "
                   "or try 4-bit weights with --scheme a8w4",
                   describeNeed(total, limit, "flash"), largest->first,
                   formatByteSize(largest->second));
}

Error Budget::check(ArrayRef<CompiledRegion> regions) const {
  auto hungriest = llvm::max_element(
      regions, [](const CompiledRegion &a, const CompiledRegion &b) {
        return a.vela.cost.sramBytes < b.vela.cost.sramBytes;
      });
  if (hungriest != regions.end())
    if (Error error = checkSram(*hungriest, sram))
      return error;
  return checkFlash(regions, flash);
}

} // namespace mlir::armedge
