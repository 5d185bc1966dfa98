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

/// What to measure of a tensor's channels.
struct ChannelRequest {
  bool needsExtremes = false;
  /// No reader tells values below this apart.
  double floor = -INFINITY;
};
using ChannelRequests =
    DenseMap<Value, llvm::SmallDenseMap<int64_t, ChannelRequest, 2>>;

ChannelRequests listRequests(ArrayRef<ChannelPath> paths) {
  ChannelRequests requests;
  auto request = [&](Channels channels) -> ChannelRequest & {
    return requests[channels.first][channels.second];
  };
  for (const ChannelPath &path : paths) {
    request(path.getTensor());
    for (const ChannelPath::Cut &cut : path.cuts)
      request(cut.result);
    if (path.isPlain())
      continue;
    for (const ChannelPath::Reader &reader : path.readers)
      request(reader.getResult());
    for (const ChannelPath::Tensor &tensor : path.tensors) {
      request(tensor.channels).needsExtremes = true;
      if (!tensor.gate)
        continue;
      Channels argument = path.tensors[*tensor.source].channels;
      if (argument.first.hasOneUse())
        request(argument).floor = tensor.gate->floor;
    }
  }
  return requests;
}

Expected<PathStatistics> measure(const Simulation &simulation,
                                 ArrayRef<ChannelPath> paths, size_t limit) {
  const ChannelRequests requests = listRequests(paths);
  PathStatistics statistics;
  auto visit = [&](Value value, const HostTensor &tensor) -> OrderedStep {
    auto found = requests.find(value);
    if (found == requests.end())
      return {};
    SmallVector<std::pair<Channels, ChannelStatistics>, 1> seen;
    for (auto [axis, request] : found->second)
      seen.emplace_back(
          Channels(value, axis),
          request.needsExtremes
              ? ChannelStatistics::withExtremes(tensor, axis, request.floor)
              : ChannelStatistics::of(tensor, axis));
    return [&statistics, seen = std::move(seen)] {
      for (const auto &[channels, sample] : seen)
        statistics[channels].merge(sample);
      return Error::success();
    };
  };
  if (Error error = simulation.stream("Equalizing", limit, visit))
    return error;
  return statistics;
}

/// Takes the path that meets `path` in a product out of `open`, if there is
/// one.
const ChannelPath *takePartner(const ChannelPath &path,
                               SmallVectorImpl<const ChannelPath *> &open) {
  for (const ChannelPath::Tensor &tensor : path.tensors) {
    if (!tensor.isProduct)
      continue;
    auto *found = llvm::find_if(open, [&](const ChannelPath *other) {
      return other->contains(tensor.channels);
    });
    if (found == open.end())
      continue;
    const ChannelPath *partner = *found;
    open.erase(found);
    return partner;
  }
  return nullptr;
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
  auto canMeasureMore = [&] {
    return ofAll.empty() && simulation->getNumSamples() > kEqualizedSamples;
  };
  auto getOfAll = [&]() -> const PathStatistics & {
    return ofAll.empty() ? ofFew : ofAll;
  };
  // A crossing adds ops, after which the simulation no longer fits the graph.
  if (canMeasureMore() &&
      !llvm::all_of(paths, std::mem_fn(&ChannelPath::isPlain)))
    if (Error error = measure(*simulation, paths, SIZE_MAX).moveInto(ofAll))
      return error;

  bool changed = false;
  auto apply = [&](const ChannelPath &path, ArrayRef<double> factors) {
    if (factors.empty())
      return;
    path.scale(factors, findGateFloor(path, getOfAll(), factors));
    for (PathStatistics *statistics : {&ofFew, &ofAll})
      for (const ChannelPath::Tensor &tensor : path.tensors)
        if (auto found = statistics->find(tensor.channels);
            found != statistics->end())
          found->second.scale(factors);
    changed = true;
  };

  // Later paths come first, so that a reader is weighed with its own factors.
  auto open = llvm::to_vector(llvm::make_pointer_range(paths));
  while (!open.empty()) {
    const ChannelPath &path = *open.pop_back_val();
    if (!path.isPlain()) {
      const ChannelPath *partner = takePartner(path, open);
      CrossingFactors factors =
          chooseCrossingFactors(path, partner, ofFew, getOfAll());
      apply(path, factors.own);
      if (partner)
        apply(*partner, factors.partners);
      continue;
    }
    std::vector<double> factors = chooseFactors(path, ofFew, getOfAll());
    // All samples take as long as calibration, so they wait for a reason.
    if (!factors.empty() && canMeasureMore() &&
        (!path.cuts.empty() || ofFew.at(path.getTensor()).isErratic())) {
      if (Error error = measure(*simulation, paths, SIZE_MAX).moveInto(ofAll))
        return error;
      factors = chooseFactors(path, ofFew, ofAll);
    }
    apply(path, factors);
  }
  return changed;
}

struct EqualizePass : ReportingPass<impl::EqualizePassBase<EqualizePass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    func::FuncOp function = getFunctionToQuantize(getOperation());
    if (!function || samples.empty() || !function.getOps<ObserveOp>().empty())
      return Change::Unchanged;
    auto isStrong = [&](bool option) {
      return usesStrongMethod(getOperation(), kEqualizationMark, option);
    };
    bool hasFolded = isStrong(crosses) && turnHardsigmoidsIntoClamps(function);
    std::vector<ChannelPath> paths;
    for (Operation &op : function.getOps())
      // A gain costs a norm that has none another pass over its tensor.
      if (isStrong(outliers) || !isa<NormalizeOp>(op))
        if (std::optional<ChannelPath> path =
                ChannelPath::startingAt(&op, isStrong(crosses)))
          paths.push_back(*path);
    if (paths.empty())
      return changedIf(hasFolded);
    Expected<bool> changed = equalize(function, samples, paths);
    if (!changed)
      return emitError(UnknownLoc::get(&getContext()),
                       toString(changed.takeError()));
    return changedIf(*changed || hasFolded);
  }
};

} // namespace

} // namespace mlir::armedge
