#include "Refiner.h"

#include "ArenaProbes.h"
#include "ResidentWeights.h"
#include "VelaConfig.h"
#include "armedge/Conversion/Passes.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Execution/Context.h"
#include "armedge/TosaFile/TosaFile.h"
#include "llvm/Support/Parallel.h"

#include <future>

namespace mlir::armedge {

Refiner::Refiner(Vela &vela, VelaJob job, const RegionGraph &graph,
                 ArrayRef<Origin> origins, RegionCompiler::BandCutter cutBands)
    : vela(vela), job(std::move(job)), cutBands(std::move(cutBands)),
      versions{{graph, origins}} {}

Refiner::Version &Refiner::getVersion(const CompiledRegion &region) {
  for (Version &version : versions)
    if (region.repaired && region.repaired->tosa == *version.graph.tosa)
      return version;
  return versions.front();
}

Expected<std::optional<CompiledRegion>>
Refiner::compile(const Version &version, VelaJob request) const {
  Expected<CompiledRegion> region =
      version.graph.compile(vela, std::move(request));
  if (region.errorIsA<VelaFailure>()) {
    llvm::consumeError(region.takeError());
    return std::nullopt;
  }
  if (!region)
    return region.takeError();
  region->origins = version.origins;
  if (!version.sources.empty())
    region->repaired = {*version.graph.tosa, version.sources};
  return std::move(*region);
}

Expected<SmallVector<const CompiledRegion *>>
Refiner::runAll(ArrayRef<Run> runs) {
  using Pending = std::future<Expected<std::optional<CompiledRegion>>>;
  std::vector<std::pair<std::optional<CompiledRegion> *, Pending>> pending;
  SmallVector<std::optional<CompiledRegion> *> places;
  for (const Run &run : runs) {
    auto [place, isNew] = run.version->results.try_emplace(run.flag);
    places.push_back(&place->second);
    if (!isNew)
      continue;
    VelaJob request = job;
    request.extraFlags.push_back(run.flag);
    pending.emplace_back(
        places.back(),
        std::async(llvm::parallel::getThreadCount() > 1 ? std::launch::async
                                                        : std::launch::deferred,
                   &Refiner::compile, this, std::cref(*run.version),
                   std::move(request)));
  }
  // An interrupt ends both runs, and is told once.
  std::optional<std::string> problem;
  for (auto &[place, result] : pending)
    if (Error error = result.get().moveInto(*place))
      problem = toString(std::move(error));
  if (problem)
    return llvm::createStringError(*problem);
  return llvm::map_to_vector(places, [](auto *place) -> const CompiledRegion * {
    return *place ? &**place : nullptr;
  });
}

//===----------------------------------------------------------------------===//
// Bands
//===----------------------------------------------------------------------===//

Refiner::Version *Refiner::cut(int64_t bytes) {
  auto [known, isNew] = cuts.try_emplace(bytes);
  if (!isNew)
    return known->second;
  const Version &whole = versions.front();
  std::unique_ptr<MLIRContext> context = createContext();
  ScopedDiagnosticHandler silence(context.get(), [](Diagnostic &) {});
  auto module = llvm::expectedToStdOptional(
      readTosaFile(*whole.graph.tosa, context.get()));
  if (!module)
    return nullptr;
  func::FuncOp function = getEntryFunction(**module);
  for (auto [index, op] :
       llvm::enumerate(function.front().without_terminator()))
    op.setLoc(OpaqueLoc::get(index, TypeID::get<Location>(), op.getLoc()));
  if (failed(cutBands(**module, bytes)))
    return nullptr;
  auto planned = function->getAttrOfType<IntegerAttr>(kPlannedSramMark);
  if (!planned)
    return nullptr;
  FailureOr<std::string> tosa = writeTosaFile(function);
  if (failed(tosa))
    return nullptr;
  for (Version &version : llvm::drop_begin(versions))
    if (*version.graph.tosa == *tosa)
      return known->second = &version;

  Version &version = versions.emplace_back(Version{
      .graph = {function, std::make_shared<std::string>(std::move(*tosa))},
      .plannedBytes = planned.getInt()});
  // An op that only copies an input has no source, and takes the last one.
  size_t source = 0;
  for (Operation &op : function.front().without_terminator()) {
    if (auto location = op.getLoc()->findInstanceOf<OpaqueLoc>())
      source = location.getUnderlyingLocation();
    version.sources.push_back(source);
    version.origins.push_back(whole.origins[source]);
  }
  return known->second = &version;
}

/// The pass only estimates the SRAM, so what Vela finds corrects its aim.
Error Refiner::meetByBands(const Budget &limits, CompiledRegion &best) {
  constexpr int kMostCuts = 8, kMostRounds = 4;
  constexpr double kSlightShare = 0.05;
  int64_t room = best.vela.cost.sramBytes - limits.getSramExcess(best);
  auto slight = int64_t(kSlightShare * double(room));
  // The next aim lies between the highest that fitted and the lowest that did
  // not, which a plan's own estimate narrows.
  int64_t aim = room, low = 0, high = INT64_MAX;
  for (int tries = 0, rounds = 0;
       aim > low && tries < kMostCuts && rounds < kMostRounds; ++tries) {
    Version *version = cut(aim);
    int64_t least = INT64_MAX, step = -2 * slight;
    if (version) {
      rounds += version->results.empty();
      auto results = runAll({{version, Budget::kLeastSramFlag},
                             {version, Budget::getArenaFlag(room)}});
      if (!results)
        return results.takeError();
      for (const CompiledRegion *region : *results) {
        if (!region)
          continue;
        least = std::min(least, limits.getSram(*region));
        if (!limits.getSramExcess(*region) && limits.prefers(*region, best))
          best = *region;
      }
      // The pass has nothing smaller.
      if (least > limits.sram && version->plannedBytes > aim)
        break;
      if (least != INT64_MAX)
        step = limits.sram - least;
    }
    int64_t planned = version ? version->plannedBytes : aim;
    if (step >= 0)
      low = std::max(aim, planned);
    else
      high = planned;
    if ((step >= 0 && step <= slight) || (low > 0 && high - low <= slight))
      break;
    aim = planned + (step < 0 ? std::min(step, -slight / 2) : step);
    if (aim <= low || aim >= high)
      aim = low + (std::min(high, low + 4 * slight) - low) / 2;
  }
  return Error::success();
}

/// No run depends on the budget until that is met. So the size that an error
/// tells is found again under a budget of that size.
Error Refiner::minimizeByBands(const Budget &limits, CompiledRegion &best) {
  Version *smallest = cut(0);
  if (!smallest)
    return Error::success();
  auto consider = [&](ArrayRef<Run> runs) {
    auto results = runAll(runs);
    if (results)
      for (const CompiledRegion *region : *results)
        if (region && limits.prefers(*region, best, /*weighsCycles=*/true))
          best = *region;
    return results.takeError();
  };
  // The last few percent cost the most, and may exist only in the estimate.
  Version *milder = cut(smallest->plannedBytes + smallest->plannedBytes / 8);
  if (Error error =
          consider({{smallest, Budget::kLeastSramFlag},
                    {milder ? milder : smallest, Budget::kLeastSramFlag}}))
    return error;
  // The commands of so many bands may not fit the flash.
  for (int64_t aim = smallest->plannedBytes * 3 / 2;
       limits.flash > 0 && !best.repaired && aim < best.vela.cost.sramBytes;
       aim += aim / 2 + 1)
    if (Version *version = cut(aim))
      if (Error error = consider({{version, Budget::kLeastSramFlag}}))
        return error;
  if (!best.repaired || limits.getSramExcess(best) > 0)
    return Error::success();
  int64_t spare =
      limits.wantsLeastSram ? 0 : limits.sram - limits.getSram(best);
  return consider({{&getVersion(best),
                    Budget::getArenaFlag(best.vela.cost.sramBytes + spare)}});
}

//===----------------------------------------------------------------------===//
// Cycles
//===----------------------------------------------------------------------===//

/// Otherwise the SRAM is only a cache, in front of the scratch area.
static bool hasScratchInSram(const CompiledRegion &region) {
  return region.vela.program.fastScratchSize == 0 &&
         region.vela.cost.sramBytes > 0;
}

Error Refiner::keepWeights(const Budget &limits, Version &version,
                           CompiledRegion &region) {
  if (!limits.sram || limits.keepsWeightsInSram || !hasScratchInSram(region))
    return Error::success();
  int64_t room = limits.sram - limits.getSram(region);
  ResidentWeights weights(region);
  if (!weights.fitIn(room))
    return Error::success();
  if (!version.profileFromSram) {
    auto estimate = compile(version, withWeightsInSram(job));
    if (!estimate)
      return estimate.takeError();
    version.profileFromSram =
        *estimate ? (*estimate)->vela.profile : std::vector<NpuOperation>();
  }
  CompiledRegion kept = region;
  if (Error error = weights.addTo(kept, room, *version.profileFromSram))
    return error;
  if (limits.prefers(kept, region))
    region = std::move(kept);
  return Error::success();
}

Error Refiner::trimArena(const Budget &limits, CompiledRegion &best) {
  // A round takes Vela some seconds for a large graph.
  constexpr size_t kLargeGraphBytes = 4 << 20;
  Version &version = versions.front();
  int rounds = version.graph.tosa->size() < kLargeGraphBytes ? 4 : 3;
  ArenaProbes probes(/*isCache=*/!hasScratchInSram(best));
  std::vector<CompiledRegion> fitting;
  auto add = [&](int64_t arena, CompiledRegion region) -> Error {
    int64_t used = region.vela.cost.sramBytes;
    if (Error error = keepWeights(limits, version, region))
      return error;
    bool fits = limits.isMetBy(region);
    probes.add(arena, used, fits ? &region.vela.cost : nullptr);
    if (fits)
      fitting.push_back(std::move(region));
    return Error::success();
  };
  if (Error error = add(best.vela.cost.sramBytes, best))
    return error;

  for (int round = 0; round < rounds; ++round) {
    SmallVector<int64_t> arenas = probes.propose();
    auto results = runAll(llvm::map_to_vector(arenas, [&](int64_t arena) {
      return Run{&version, arena == ArenaProbes::kSmallest
                               ? Budget::kLeastSramFlag
                               : Budget::getArenaFlag(arena)};
    }));
    if (!results)
      return results.takeError();
    for (auto [arena, region] : llvm::zip_equal(arenas, *results))
      if (!region)
        probes.add(arena, arena == ArenaProbes::kSmallest ? 0 : arena, nullptr);
      else if (Error error = add(arena, *region))
        return error;
  }
  best = std::move(fitting[probes.findBest()]);
  return Error::success();
}

Expected<CompiledRegion> Refiner::refine(const Budget &limits,
                                         CompiledRegion found) {
  auto needsBands = [&] {
    return cutBands && hasScratchInSram(found) &&
           (limits.wantsLeastSram || limits.getSramExcess(found) > 0);
  };
  if (needsBands() && !limits.wantsLeastSram)
    if (Error error = meetByBands(limits, found))
      return error;
  if (needsBands())
    if (Error error = minimizeByBands(limits, found))
      return error;
  if (needsBands() && limits.wantsLeastSram && limits.getSramExcess(found) > 0)
    if (Error error = meetByBands(limits, found))
      return error;
  // Bands leave no room to trim.
  if (limits.wantsFewestCycles && limits.isMetBy(found) && !found.repaired)
    if (Error error = trimArena(limits, found))
      return error;
  return found;
}

} // namespace mlir::armedge
