// Asks Vela what a model would cost, without finishing a compile.

#ifndef ARMEDGE_LIB_TUNING_PRELOWEREDMODEL_H
#define ARMEDGE_LIB_TUNING_PRELOWEREDMODEL_H

#include "armedge/Pipelines/Pipelines.h"
#include "armedge/Support/Progress.h"
#include "armedge/Vela/RegionCompiler.h"
#include "armedge/Vela/VelaSession.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::armedge {

struct Cost {
  struct OfNode {
    int64_t cycles = 0;
    /// The most that is in use while it runs.
    int64_t sramBytes = 0;
  };

  int64_t cycles = 0;
  int64_t sramBytes = 0;
  int64_t macs = 0;
  /// By the name of the node, in the order of the graph.
  llvm::MapVector<std::string, OfNode, llvm::StringMap<unsigned>> nodes;
};

/// Vela at work on one lowering of a model, which it may outlive.
struct PendingCost {
  /// No cost if the lowering or Vela refused the model, or if it exceeds the
  /// budget. An error, such as an interrupt, is to end the search.
  Expected<std::optional<Cost>> wait();

  /// The alternatives that the lowering came across.
  std::vector<std::string> offered;
  /// This follows from the size of the TOSA, so that it is the same on each
  /// run.
  double expectedWork = 0;
  /// Null if the lowering failed.
  std::unique_ptr<RegionCompiler> compiler;
};

using Costs = std::vector<std::optional<Cost>>;

/// Waits for `count` costs, of which no more run at once than there are
/// threads.
Expected<Costs> estimateAll(size_t count,
                            function_ref<PendingCost(size_t)> start,
                            Progress &progress);

/// A model that only remains to be lowered.
class PreLoweredModel {
public:
  /// None if there is nothing to lower, or after an error, which is left for
  /// the real compile to tell. A rough model has the right cost but poor
  /// ranges.
  static std::optional<PreLoweredModel>
  create(const OwnedModule &source, const CompileSpec &spec, bool isRough);

  PendingCost estimate(ArrayRef<std::string> alternatives, Vela &vela,
                       VelaJob job, Budget budget = {}) const;

private:
  PreLoweredModel(OwnedModule ir, CompileSpec spec, Stage start)
      : ir(std::move(ir)), spec(std::move(spec)), start(start) {}

  OwnedModule ir;
  CompileSpec spec;
  /// The stage at which the model came.
  Stage start;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_TUNING_PRELOWEREDMODEL_H
