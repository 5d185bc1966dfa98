#include "Ranges/ConstantInputs.h"
#include "Ranges/GrowingState.h"
#include "Ranges/Measurements.h"
#include "Ranges/PositionSweep.h"
#include "Ranges/RecurrentSteps.h"
#include "Ranges/ScalarFactors.h"
#include "Ranges/Splitting.h"
#include "Ranges/Thresholds.h"
#include "Ranges/UnseenCases.h"
#include "Ranges/WideSpectra.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/BiasCorrection.h"
#include "armedge/Quantization/Passes.h"
#include "armedge/Quantization/Weights.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_CHOOSERANGESPASS
#include "armedge/Quantization/Passes.h.inc"

static void setType(const ObserverGroup &group, Type type) {
  for (ObserveOp observer : group)
    observer.setQuantizedType(type);
}

static void assignType(const ObserverGroup &group,
                       const RangeChooser &chooser) {
  auto exits = llvm::filter_to_vector(group, isExit);
  Type type = exits.size() == 1 ? getTypeFromProduct(exits.front()) : Type();
  setType(group, type ? type
                      : getTypeForRange(QuantSpec::of(group.front()),
                                        chooser.choose(group),
                                        group.front()->getContext()));
}

/// Records what the type of `exit` leaves out, and tells the user if it must.
static void finishExit(ObserveOp exit, const RangeChooser &chooser) {
  const Statistics &seen = *chooser.find(exit);
  Range relevant = chooser.getRelevantRange(exit, seen);
  if (seen.getBounds().clampTo(relevant) != seen.getBounds())
    exit->setDiscardableAttr(
        kRelevantRangeMark,
        DenseF64ArrayAttr::get(exit.getContext(),
                               {relevant.low, relevant.high}));
  if (ObserveOp compared = findCompared(exit);
      compared && chooser.find(compared))
    settleFarThreshold(exit, *exit.getQuantizedType(), *chooser.find(compared));
  if (std::optional<double> sentinel = findSentinelForInt16(exit, seen))
    markNeedsInt16(
        exit, llvm::formatv("8 bits cannot hold {0} beside the other values",
                            llvm::format("%g", *sentinel)));
  if (isReturned(exit))
    warnOfCutMasks(exit, findCutMasks(exit, seen));
}

/// Whether `type` reaches the thresholds that the own type of `group` does.
static bool keepsCrossings(Type type, const ObserverGroup &group,
                           const RangeChooser &chooser) {
  Range reach = getReach(type);
  return llvm::all_of(chooser.farThresholds.findCrossings(group, chooser),
                      [&](const Crossing &crossing) {
                        return crossing.bits == 0 ||
                               crossing.bits > QuantParams::of(type).bits ||
                               reach.unite({crossing.value, crossing.value}) ==
                                   reach;
                      });
}

static void anticipateFills(const ObserverGroup &group, RangeChooser &chooser) {
  for (ObserveOp exit : llvm::make_filter_range(group, isExit))
    chooser.anticipateFills(exit, chooser.statistics[exit]);
}

static void assignTypes(std::vector<ObserverGroup> whole,
                        RangeChooser &chooser) {
  std::vector<ObserverGroup> groups;
  for (ObserverGroup &group : whole) {
    anticipateFills(group, chooser);
    llvm::append_range(groups, splitGroup(std::move(group), chooser));
  }
  sortReadersFirst(groups);
  for (const ObserverGroup &group : groups) {
    anticipateFills(group, chooser);
    assignType(group, chooser);
  }

  // A group that ends after one of its readers knew nothing of that one's type,
  // and so may have spent its codes on a mask.
  for (const ObserverGroup &group : groups)
    if (llvm::any_of(group, [&](ObserveOp observer) {
          const Statistics *seen = chooser.find(observer);
          return seen && findCutMasks(observer, *seen) != Range();
        }))
      assignType(group, chooser);

  for (const ObserverGroup &steps : joinAlikeSteps(groups))
    assignType(steps, chooser);
  for (const ObserverGroup &group : llvm::reverse(groups))
    if (Type type = getTypeFromOperand(group);
        type && keepsCrossings(type, group, chooser))
      setType(group, type);
  for (const ObserverGroup &group : llvm::reverse(groups)) {
    reportUnreached(group, chooser.farThresholds.findCrossings(group, chooser));
    for (ObserveOp exit : llvm::filter_to_vector(group, isExit))
      finishExit(exit, chooser);
  }
}

/// Streams the samples once, for the ranges and for later bias correction.
static Error measure(func::FuncOp function, StringRef samplesPath, size_t limit,
                     Measurements &measurements) {
  Expected<Simulation> simulation = Simulation::open(function, samplesPath);
  if (!simulation)
    return simulation.takeError();
  auto ops = llvm::filter_to_vector(
      function.getOps<WeightedOpInterface>(), [](WeightedOpInterface op) {
        return isUnroundedWeight(op.getWeight().getDefiningOp<ObserveOp>());
      });
  ChannelMeans means;
  for (WeightedOpInterface op : ops)
    means.watch(op.getInput(), op.getChannelAxis());
  GrowingState growth(function);
  ConstantInputs constant(function);
  PositionSweep sweep(function, std::min(simulation->getNumSamples(), limit));
  auto tap = [&](Value value, const HostTensor &tensor) -> OrderedStep {
    measurements.see(value, tensor);
    OrderedStep step = means.see(value, tensor);
    if (!growth.watches(value) && !constant.watches(value) &&
        !sweep.watches(value))
      return step;
    return [&, value, tensor, step = std::move(step)]() mutable {
      growth.see(value, tensor);
      constant.see(value, tensor);
      sweep.see(value, tensor);
      return step ? step() : Error::success();
    };
  };
  if (Error error = simulation->stream("Calibrating", limit, tap))
    return error;
  if (Error error = sweep.run(measurements))
    return error;
  growth.warn();
  constant.warn();
  for (WeightedOpInterface op : ops)
    op->setDiscardableAttr(
        kInputMeansMark,
        DenseF64ArrayAttr::get(op.getContext(),
                               means.get(op.getInput(), op.getChannelAxis())));
  if (Error error =
          measureSettledState(function, samplesPath, limit, measurements))
    return error;
  FillAnalysis fills(function,
                     std::bind_front(&Measurements::classify, &measurements));
  return measurePadding(function, samplesPath, limit, fills, measurements);
}

namespace {
struct ChooseRangesPass
    : ReportingPass<impl::ChooseRangesPassBase<ChooseRangesPass>> {
  using ReportingPass::ReportingPass;

  Error chooseRanges(func::FuncOp function, std::vector<ObserverGroup> groups,
                     RangeMethod method, bool hasGivenTypes) {
    markRoles(function);
    Measurements measurements(groups);
    auto classify = std::bind_front(&Measurements::classify, &measurements);
    if (Value unknown = measurements.findComputedTensor()) {
      if (samples.empty() && hasGivenTypes)
        return makeError(
            "{0} has a tensor for which the model brings no scale; pass some "
            "typical inputs with --calibration, and the scales that it does "
            "bring are kept",
            Layer::of(unknown.getLoc()).describe());
      if (samples.empty())
        return makeError("a float model needs samples to be quantized; pass "
                         "some of its typical inputs with --calibration");
      if (Error error =
              measure(function, samples, maxSamples ? maxSamples : SIZE_MAX,
                      measurements))
        return error;
      markRoles(function, [&](Value term) {
        return classify(term) != FillAnalysis::Term::Quantity;
      });
    }
    RangeChooser chooser(function, method, FillAnalysis(function, classify));
    chooser.statistics = measurements.finish();
    assignTypes(std::move(groups), chooser);
    reportSlowState(function, chooser);
    markWideSpectra(function);
    chooser.losses.mark(function, chooser);
    markIntegerReaches(function);
    return Error::success();
  }

  FailureOr<Change> transform() override {
    Location nowhere = UnknownLoc::get(&getContext());
    auto method = llvm::StringSwitch<std::optional<RangeMethod>>(observer)
                      .Cases({"", "histogram"}, RangeMethod::Histogram)
                      .Case("percentile", RangeMethod::Percentile)
                      .Case("minmax", RangeMethod::MinMax)
                      .Default(std::nullopt);
    if (!method)
      return emitError(nowhere, "unknown observer '")
             << observer.getValue() << "'; use histogram, percentile or minmax";
    func::FuncOp function = getFunctionToQuantize(getOperation());
    if (!function)
      return Change::Unchanged;
    FailureOr<std::vector<ObserverGroup>> groups = getObserverGroups(function);
    if (failed(groups))
      return failure();

    std::vector<ObserverGroup> pending;
    bool hasGivenTypes = false, changed = false;
    for (ObserverGroup &group : *groups) {
      if (Type type = findRecordedType(group)) {
        hasGivenTypes = true;
        llvm::erase_if(group, [](ObserveOp member) {
          return member.getQuantizedType().has_value();
        });
        changed |= !group.empty();
        setType(group, type);
      } else if (group.size() > 1 || !isUnroundedWeight(group.front())) {
        nameRoot(group);
        pending.push_back(std::move(group));
      }
    }
    if (pending.empty())
      return changedIf(changed);
    if (Error error =
            chooseRanges(function, std::move(pending), *method, hasGivenTypes))
      return emitError(nowhere, toString(std::move(error)));
    return Change::Changed;
  }
};
} // namespace

} // namespace mlir::armedge
