#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/BiasCorrection.h"
#include "armedge/Quantization/Gptq.h"
#include "armedge/Quantization/Passes.h"
#include "armedge/Quantization/Weights.h"
#include "armedge/Support/Progress.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_ROUNDWEIGHTSPASS
#include "armedge/Quantization/Passes.h.inc"

/// Rounds from what the float model gives each weight, while it streams by.
static Error roundFromFloat(const Simulation &simulation,
                            ArrayRef<ObserveOp> weights,
                            std::optional<size_t> numSamples) {
  auto rounders = gatherMoments(simulation, weights, numSamples);
  if (!rounders)
    return rounders.takeError();
  for (auto &[weight, rounder] : *rounders)
    replaceByRounded(weight.getDefiningOp<ObserveOp>(), rounder.round());
  return Error::success();
}

/// Runs the float and the quantized model side by side, so that each weight
/// also makes up for the rounding before it.
static Error roundInTurn(const Simulation &simulation, size_t batchSize,
                         ArrayRef<WeightedOpInterface> ops) {
  Expected<Replay> quantized = replayQuantized(simulation, batchSize);
  if (!quantized)
    return quantized.takeError();
  Replay exact(simulation, {});
  exact.values = quantized->values;

  Progress progress("Rounding weights", ops.size());
  for (WeightedOpInterface op : ops) {
    auto weight = op.getWeight().getDefiningOp<ObserveOp>();
    for (Replay *replay : {&exact, &*quantized})
      if (Error error = replay->runThrough(op->getPrevNode()))
        return error;
    exact.values[weight] = {getExactValues(weight)};
    std::optional<GptqRounder> rounder = GptqRounder::create(weight);
    if (rounder && weight->hasOneUse()) {
      const Batch &inputs = quantized->values.at(op.getInput());
      for (auto [input, exactInput] :
           llvm::zip_equal(inputs, exact.values.at(op.getInput())))
        rounder->add(op, input, exactInput);
      HostTensor rounded = rounder->round();
      replaceByRounded(weight, rounded);
      quantized->values[weight] = {rounded};
    }

    // Later ops must see this one as bias correction will leave it.
    for (Replay *replay : {&exact, &*quantized})
      if (Error error = replay->runThrough(op))
        return error;
    std::vector<double> shifts = measureBiasShift(
        op, averageChannels(exact.values[op.getResult()], op.getChannelAxis()),
        quantized->values[op.getResult()]);
    op->setDiscardableAttr(kBiasShiftMark,
                           DenseF64ArrayAttr::get(op.getContext(), shifts));
    progress.advance();
  }
  return Error::success();
}

namespace {
struct RoundWeightsPass
    : ReportingPass<impl::RoundWeightsPassBase<RoundWeightsPass>> {
  using ReportingPass::ReportingPass;

  Error applyGptq(func::FuncOp function, SmallVector<ObserveOp> weights) {
    // Where no samples were needed for the ranges, none are used here.
    SmallVector<WeightedOpInterface> ops = getUncorrectedOps(function);
    bool roundsAll =
        usesStrongMethod(getOperation(), kRoundingMark, compensate);
    if (!roundsAll)
      llvm::erase_if(weights, [&](ObserveOp weight) {
        bool isCoarse = weight.getBits() < 8 || !weight.getAxis() ||
                        getWeightStep(weight) > 0;
        return !(isCoarse && compensateCoarse) && !SparsePattern::of(weight);
      });
    if (ops.empty() || samples.empty() || weights.empty())
      return Error::success();
    Expected<Simulation> simulation = Simulation::open(function, samples);
    if (!simulation)
      return simulation.takeError();
    if (!roundsAll)
      return roundFromFloat(*simulation, weights, simulation->getNumSamples());

    // A weight that several ops share must suit them all at once.
    size_t batchSize = chooseBatchSize(*simulation, /*budgets=*/INFINITY);
    llvm::erase_if(weights, [&](ObserveOp weight) {
      return batchSize > 0 && weight->hasOneUse();
    });
    if (Error error = roundFromFloat(*simulation, weights, std::nullopt))
      return error;
    return batchSize > 0 ? roundInTurn(*simulation, batchSize, ops)
                         : Error::success();
  }

  FailureOr<Change> transform() override {
    func::FuncOp function = getFunctionToQuantize(getOperation());
    if (!function)
      return Change::Unchanged;
    FailureOr<SmallVector<ObserveOp>> weights = assignWeightTypes(function);
    if (failed(weights))
      return failure();
    if (weights->empty())
      return Change::Unchanged;
    if (Error error = applyGptq(function, *weights))
      return emitError(UnknownLoc::get(&getContext()),
                       toString(std::move(error)));
    // Without samples, a rounder prunes by magnitude.
    for (ObserveOp weight : *weights)
      if (SparsePattern::of(weight) && !getExactMark(weight))
        replaceByRounded(weight, GptqRounder::create(weight)->round());
    return Change::Changed;
  }
};
} // namespace

} // namespace mlir::armedge
