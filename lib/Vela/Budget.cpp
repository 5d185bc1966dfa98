#include "armedge/Vela/Budget.h"
#include "armedge/Support/ByteSize.h"
#include "armedge/Vela/Vela.h"

#include <cmath>
#include <map>

namespace mlir::armedge {

/// How often the range of arena sizes is halved.
static constexpr int kBisections = 4;

static int64_t getExcess(int64_t bytes, int64_t limit) {
  return limit ? std::max<int64_t>(bytes - limit, 0) : 0;
}

static int64_t getSramWeights(const Budget &budget,
                              const CompiledRegion &region) {
  return budget.keepsWeightsInSram ? int64_t(region.binary.size()) : 0;
}

std::string Budget::getArenaFlag(int64_t bytes) {
  return "--arena-cache-size=" + std::to_string(bytes);
}

int64_t Budget::getSram(const CompiledRegion &region) const {
  return region.vela.cost.sramBytes + getSramWeights(*this, region);
}

int64_t Budget::getSramExcess(const CompiledRegion &region) const {
  return getExcess(getSram(region), sram);
}

bool Budget::isMetBy(const CompiledRegion &region) const {
  return !getSramExcess(region) && !getExcess(region.binary.size(), flash);
}

bool Budget::prefers(const CompiledRegion &region, const CompiledRegion &other,
                     bool weighsCycles) const {
  // Twice the cycles must buy 3% of the SRAM.
  constexpr double kWeightOfCycles = 0.05;
  auto rank = [&](const CompiledRegion &of) {
    int64_t cycles = of.vela.cost.cycles;
    double size = double(getSram(of)) *
                  (weighsCycles ? std::pow(cycles, kWeightOfCycles) : 1);
    return std::tuple(getSramExcess(of), getExcess(of.binary.size(), flash),
                      wantsLeastSram ? size : 0, cycles);
  };
  return rank(region) < rank(other);
}

Expected<CompiledRegion> Budget::search(Attempt attempt) const {
  Expected<CompiledRegion> best = attempt({});
  if (!best || (isMetBy(*best) && !wantsLeastSram))
    return best;
  bool lacksSram = getSramExcess(*best) > 0;

  // Returns the SRAM that the flag leads to.
  auto consider = [&](const std::string &flag,
                      bool mustFit = false) -> Expected<int64_t> {
    Expected<CompiledRegion> region = attempt(flag);
    if (region.errorIsA<VelaFailure>()) {
      // Vela may give up on too little memory.
      llvm::consumeError(region.takeError());
      return INT64_MAX;
    }
    if (!region)
      return region.takeError();
    int64_t used = getSram(*region);
    if (prefers(*region, *best) && (!mustFit || used <= sram))
      *best = std::move(*region);
    return used;
  };
  auto considerArena = [&](int64_t size) {
    return consider(getArenaFlag(size));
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
    lacksSram = getSramExcess(*best) > 0;
  }
  int64_t weights = getSramWeights(*this, *best), room = sram - weights;
  if (!lacksSram || room <= 0)
    return best;

  // To Vela the arena's size is only a wish, which it may overshoot. Such a
  // result is dropped, since a budget of its size might not find it again.
  int64_t high = room;
  int64_t low =
      *least <= sram ? std::max<int64_t>(*least - weights, 0) / 2 : room;
  for (int64_t size = room, step = 0; step <= kBisections; ++step) {
    Expected<int64_t> used = consider(getArenaFlag(size), /*mustFit=*/true);
    if (!used)
      return used.takeError();
    (*used <= sram ? low : high) = size;
    if (low == high)
      break;
    size = (low + high) / 2;
  }
  return best;
}

static const CompiledRegion &findHungriest(ArrayRef<CompiledRegion> regions) {
  return *std::ranges::max_element(regions, {}, [](const CompiledRegion &r) {
    return r.vela.cost.sramBytes;
  });
}

/// The form that takes the most of a `memory`, or else the binaries alone.
static MemoryUse findNeed(const Budget &budget,
                          ArrayRef<CompiledRegion> regions,
                          ArrayRef<MemoryUse> forms,
                          int64_t MemoryUse::*memory) {
  if (!forms.empty())
    return *std::ranges::max_element(forms, {}, memory);
  MemoryUse use;
  for (const CompiledRegion &region : regions) {
    use.flashBytes += int64_t(region.binary.size());
    use.sramWeightBytes += getSramWeights(budget, region);
    use.sramBytes = std::max(use.sramBytes, region.vela.cost.sramBytes);
  }
  use.sramBytes += use.sramWeightBytes;
  return use;
}

std::optional<Budget> Budget::leaveRoom(ArrayRef<CompiledRegion> regions,
                                        ArrayRef<MemoryUse> forms, size_t index,
                                        const Budget &was) const {
  const CompiledRegion &region = regions[index];
  Budget tighter = was;
  bool asksMore = false;
  // Of all that is needed, the region has a say in its `share`.
  auto tighten = [&](int64_t Budget::*limit, int64_t MemoryUse::*memory,
                     int64_t share, int64_t used) {
    int64_t needed = findNeed(*this, regions, forms, memory).*memory;
    int64_t excess = getExcess(needed, this->*limit);
    if (excess == 0)
      return;
    tighter.*limit = std::clamp<int64_t>(share - excess, 1, was.*limit);
    asksMore |= tighter.*limit < used && used <= was.*limit;
  };
  tighten(&Budget::sram, &MemoryUse::sramBytes,
          findHungriest(regions).vela.cost.sramBytes +
              getSramWeights(*this, region),
          getSram(region));
  auto size = int64_t(region.binary.size());
  tighten(&Budget::flash, &MemoryUse::flashBytes, size, size);
  return asksMore ? std::optional(tighter) : std::nullopt;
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

/// Nothing for the few bytes of a header.
static std::string describeExtra(const MemoryUse &use, int64_t bytes,
                                 StringRef purposes) {
  constexpr int64_t kSlight = 64;
  if (use.form.empty() || bytes < kSlight)
    return "";
  return llvm::formatv("; --emit {0} takes {1} of that for {2}", use.form,
                       formatByteSize(bytes), purposes);
}

static constexpr StringLiteral kMoveWeights =
    "choose a memory mode that leaves them in flash or DRAM, such as "
    "--memory-mode Shared_Sram, or a --board that does";

static Error checkSram(ArrayRef<CompiledRegion> regions, const MemoryUse &use,
                       int64_t limit) {
  if (!getExcess(use.sramBytes, limit))
    return Error::success();
  const CompiledRegion &region = findHungriest(regions);
  int64_t scratch = region.vela.cost.sramBytes;
  std::string text =
      describeNeed(use.sramBytes, limit, "SRAM") +
      describeExtra(use, use.sramBytes - use.sramWeightBytes - scratch,
                    "its runtime and any state");
  if (use.sramWeightBytes > 0)
    text +=
        "; the weights take " + formatByteSize(use.sramWeightBytes) + " of it";
  auto peak = std::ranges::max_element(region.vela.profile, {},
                                       &NpuOperation::sramBytes);
  return makeError(
      "{0}; the peak is at {1}; {2}, or if the chip has the room, give a "
      "larger --sram-budget",
      text,
      describe(peak == region.vela.profile.end() ? nullptr
                                                 : region.getOrigin(*peak)),
      use.sramWeightBytes > scratch ||
              use.sramBytes - use.sramWeightBytes <= limit
          ? "for the weights, " + kMoveWeights.str()
          : "shrink the input or that layer's output, for an image try "
            "--io-layout nhwc");
}

static Error checkFlash(ArrayRef<CompiledRegion> regions, const MemoryUse &use,
                        int64_t limit) {
  if (!getExcess(use.flashBytes, limit))
    return Error::success();
  int64_t binaries = 0;
  std::map<std::string, int64_t> weightBytes;
  for (const CompiledRegion &region : regions) {
    binaries += region.binary.size();
    for (const NpuOperation &operation : region.vela.profile)
      weightBytes[describe(region.getOrigin(operation))] +=
          operation.weightBytes;
  }
  std::string text =
      describeNeed(use.flashBytes, limit, "flash") +
      describeExtra(use, use.flashBytes - binaries,
                    use.form == "c"
                        ? "its code, the self-test and the state's first value"
                        : "its tables, constants and the state's first value");
  if (llvm::any_of(regions, [](const CompiledRegion &region) {
        return region.repaired && region.verification.repairs.empty() &&
               2 * region.vela.program.commands.size() > region.binary.size();
      }))
    return makeError("{0}; most of that is the commands of the bands that save "
                     "SRAM; give a larger --sram-budget or --flash-budget",
                     text);
  auto largest = llvm::max_element(weightBytes, llvm::less_second());
  if (largest == weightBytes.end() || largest->second == 0)
    return makeError(
        "{0}; shrink the model, or if the board has the room, give "
        "a larger --flash-budget",
        text);
  return makeError("{0}; {1} has the most weights, {2}; try 4-bit weights with "
                   "--scheme a8w4, or if the board has the room, give a larger "
                   "--flash-budget",
                   text, largest->first, formatByteSize(largest->second));
}

Error Budget::check(ArrayRef<CompiledRegion> regions,
                    ArrayRef<MemoryUse> forms) const {
  if (!regions.empty())
    if (Error error = checkSram(
            regions, findNeed(*this, regions, forms, &MemoryUse::sramBytes),
            sram))
      return error;
  return checkFlash(
      regions, findNeed(*this, regions, forms, &MemoryUse::flashBytes), flash);
}

std::optional<std::string>
Budget::compareWithChips(ArrayRef<CompiledRegion> regions,
                         const Target &target) const {
  // Alif's E8 has both a U55 and a U85. No U65 has more than a Corstone.
  int64_t most = (target.family == TargetFamily::U65 ? 4 : 8) << 20;
  MemoryUse use = findNeed(*this, regions, {}, &MemoryUse::sramBytes);
  if (sram || use.sramBytes <= most)
    return std::nullopt;
  // There may be no profile, and this is not worth another run of Vela.
  bool blamesWeights = 2 * use.sramWeightBytes > use.sramBytes;
  auto size =
      blamesWeights ? &Origin::constantElements : &Origin::resultElements;
  const Origin *largest = nullptr;
  for (const CompiledRegion &region : regions)
    for (const Origin &origin : region.origins)
      if (!largest || origin.*size > largest->*size)
        largest = &origin;
  std::string text = llvm::formatv(
      "the model needs {0} of SRAM, but no known board with this NPU has more "
      "than {1} MiB; {2} has the ",
      formatByteSize(use.sramBytes), most >> 20, describe(largest));
  if (blamesWeights)
    return text + "most weights, and all weights lie in SRAM; " +
           kMoveWeights.str();
  return text +
         "largest tensor; give --sram-budget, which looks for a "
         "schedule that fits, or shrink the input or that layer's output";
}

} // namespace mlir::armedge
