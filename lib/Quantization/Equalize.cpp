// Cross-layer equalization (Nagel et al., 2019), with factors that are chosen
// on samples. On the result of a norm, it migrates outliers as SmoothQuant
// does.

#include "Equalization/Factors.h"
#include "armedge/Execution/Simulation.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_EQUALIZEPASS
#include "armedge/Quantization/Passes.h.inc"

namespace {

/// Raised channels just fit the samples that chose their factors. Calibration
/// must see others too, or its ranges would clip them on new data.
constexpr size_t kEqualizedSamples = 8;

Expected<PathStatistics> measure(const Simulation &simulation,
                                 ArrayRef<ChannelPath> paths, size_t limit) {
  DenseMap<Value, int64_t> axes;
  for (const ChannelPath &path : paths) {
    axes[path.getTensor()] = path.axis;
    for (const ChannelPath::Cut &cut : path.cuts)
      axes[cut.result] = cut.axis;
  }
  PathStatistics statistics;
  auto visit = [&](Value value, const HostTensor &tensor) -> OrderedStep {
    auto axis = axes.find(value);
    if (axis == axes.end())
      return {};
    return [&statistics, value,
            sample = ChannelStatistics::of(tensor, axis->second)] {
      statistics[value].merge(sample);
      return Error::success();
    };
  };
  if (Error error = simulation.stream("Equalizing", limit, visit))
    return error;
  return statistics;
}

/// Returns whether it raised any channel.
Expected<bool> equalize(func::FuncOp function, StringRef samplesPath,
                        ArrayRef<ChannelPath> paths) {
  Expected<Simulation> simulation = Simulation::open(function, samplesPath);
  if (!simulation)
    return simulation.takeError();
  PathStatistics ofFew, ofAll;
  if (Error error =
          measure(*simulation, paths, kEqualizedSamples).moveInto(ofFew))
    return error;

  // Later paths come first, so that a reader is weighed with its own factors.
  bool changed = false;
  for (const ChannelPath &path : llvm::reverse(paths)) {
    std::vector<double> factors =
        chooseFactors(path, ofFew, ofAll.empty() ? ofFew : ofAll);
    // All samples take as long as calibration, so they wait for a reason.
    if (!factors.empty() && ofAll.empty() &&
        simulation->getNumSamples() > kEqualizedSamples &&
        (!path.cuts.empty() || ofFew.at(path.getTensor()).isErratic())) {
      if (Error error = measure(*simulation, paths, SIZE_MAX).moveInto(ofAll))
        return error;
      factors = chooseFactors(path, ofFew, ofAll);
    }
    if (factors.empty())
      continue;
    path.scale(factors);
    changed = true;
  }
  return changed;
}

struct EqualizePass : ReportingPass<impl::EqualizePassBase<EqualizePass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    func::FuncOp function = getFunctionToQuantize(getOperation());
    if (!function || samples.empty() || !function.getOps<ObserveOp>().empty())
      return Change::Unchanged;
    std::vector<ChannelPath> paths;
    for (Operation &op : function.getOps())
      // A gain costs a norm that has none another pass over its tensor.
      if (outliers || !isa<NormalizeOp>(op))
        if (std::optional<ChannelPath> path = ChannelPath::startingAt(&op))
          paths.push_back(*path);
    if (paths.empty())
      return Change::Unchanged;
    Expected<bool> changed = equalize(function, samples, paths);
    if (!changed)
      return emitError(UnknownLoc::get(&getContext()),
                       toString(changed.takeError()));
    return changedIf(*changed);
  }
};

} // namespace

} // namespace mlir::armedge
