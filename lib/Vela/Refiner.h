// The searches for SRAM that are too dear for a trial, so that only the result
// of a compile gets them.

#ifndef ARMEDGE_VELA_REFINER_H
#define ARMEDGE_VELA_REFINER_H

#include "armedge/Vela/RegionCompiler.h"

namespace mlir::armedge {

/// Remembers what Vela made of one region, for a search with other limits.
class Refiner {
public:
  Refiner(Vela &vela, VelaJob job, const RegionGraph &graph,
          ArrayRef<Origin> origins, RegionCompiler::BandCutter cutBands);

  /// `found` is the result of `limits.search`. The origins of the new one live
  /// as long as this object.
  Expected<CompiledRegion> refine(const Budget &limits, CompiledRegion found);

private:
  /// The region's graph, as it came or cut into bands.
  struct Version {
    RegionGraph graph;
    std::vector<Origin> origins;
    /// For one in bands: the op of the first that each stems from.
    std::vector<size_t> sources;
    int64_t plannedBytes = 0;
    /// By the flag. None where Vela gave up.
    std::map<std::string, std::optional<CompiledRegion>> results;
    std::optional<std::vector<NpuOperation>> profileFromSram;
  };
  struct Run {
    Version *version;
    std::string flag;
  };

  /// Null if nothing was cut.
  Version *cut(int64_t bytes);
  Expected<std::optional<CompiledRegion>> compile(const Version &version,
                                                  VelaJob request) const;
  /// Two at a time. A result is null where Vela gave up.
  Expected<SmallVector<const CompiledRegion *>> runAll(ArrayRef<Run> runs);

  Error meetByBands(const Budget &limits, CompiledRegion &best);
  Error minimizeByBands(const Budget &limits, CompiledRegion &best);
  Error keepWeights(const Budget &limits, Version &version,
                    CompiledRegion &region);
  Error trimArena(const Budget &limits, CompiledRegion &best);
  Version &getVersion(const CompiledRegion &region);

  Vela &vela;
  VelaJob job;
  RegionCompiler::BandCutter cutBands;
  std::deque<Version> versions;
  std::map<int64_t, Version *> cuts;
};

} // namespace mlir::armedge

#endif // ARMEDGE_VELA_REFINER_H
