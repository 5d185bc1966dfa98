// Asks Vela what a model would cost, without finishing a compile.

#ifndef ARMEDGE_DRIVER_SEARCH_DRAFT_H
#define ARMEDGE_DRIVER_SEARCH_DRAFT_H

#include "Backend.h"
#include "RegionCompiler.h"
#include "armedge/Support/Progress.h"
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

/// Vela at work on one lowering of a draft, which it may outlive.
class Estimation {
public:
  /// No cost if the lowering or Vela refused the model, or if it exceeds the
  /// budget. An error, such as an interrupt, is to end the search.
  Expected<std::optional<Cost>> wait();

  /// The alternatives that the lowering came across.
  std::vector<std::string> offered;
  /// Reckoned from the size of the TOSA, so that it is the same on each run.
  double expectedSeconds = 0;

private:
  friend class Draft;

  std::unique_ptr<RegionCompiler> compiler;
};

using Costs = std::vector<std::optional<Cost>>;

/// Waits for `count` estimations, of which no more run at once than there are
/// threads.
Expected<Costs> estimateAll(size_t count,
                            function_ref<Estimation(size_t)> start,
                            Progress &progress);

/// A model that only remains to be lowered.
class Draft {
public:
  /// None if there is nothing to lower, or after an error, which is left for
  /// the real compile to tell. A rough draft has the right cost but poor
  /// ranges.
  static std::optional<Draft> create(StringRef modelPath,
                                     const CompileSpec &spec, bool isRough);

  Estimation estimate(ArrayRef<std::string> alternatives, Vela &vela,
                      VelaJob job, Budget budget = {}) const;

private:
  CompileSpec spec;
  std::unique_ptr<MLIRContext> context;
  OwningOpRef<ModuleOp> module;
};

} // namespace mlir::armedge

#endif // ARMEDGE_DRIVER_SEARCH_DRAFT_H
