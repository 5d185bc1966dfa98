#include "Calibration/BiasCorrection.h"
#include "Calibration/CompensatedRounding.h"
#include "Calibration/GrowingState.h"
#include "Calibration/Ranges.h"
#include "Calibration/Refitting.h"
#include "Calibration/Splitting.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Weights.h"

#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Passes.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_CALIBRATEPASS
#include "armedge/Quantization/Passes.h.inc"

namespace {

/// The observers that are still to get a type.
struct Pending {
  explicit Pending(std::vector<ObserverGroup> groups) {
    for (ObserverGroup &group : groups) {
      ObserveOp root = group.front();
      if (Type type = findRecordedType(group)) {
        hasGivenTypes = true;
        for (ObserveOp observer : group)
          if (!observer.getQuantizedType())
            followers.emplace_back(observer, type);
      } else if (group.size() == 1 && root.getSymmetric() &&
                 observesWeight(root)) {
        weights.push_back(root);
      } else {
        nameRoot(group);
        activations.push_back(std::move(group));
      }
    }
  }

  SmallVector<ObserveOp> weights;
  std::vector<ObserverGroup> activations;
  /// Those that share with an observer that has its type.
  SmallVector<std::pair<ObserveOp, Type>> followers;
  bool hasGivenTypes = false;
};

/// Rounds from what the float model gives each weight, while it streams by.
class StreamedRounders {
public:
  StreamedRounders(ArrayRef<ObserveOp> weights,
                   std::optional<size_t> numSamples) {
    for (ObserveOp weight : weights)
      if (auto rounder = CompensatedRounder::create(weight, numSamples))
        rounders.try_emplace(weight, std::move(*rounder));
  }

  OrderedStep see(Value value, const HostTensor &tensor) {
    if (rounders.empty())
      return {};
    SmallVector<Operation *> layers;
    for (OpOperand &use : value.getUses())
      if (use.getOperandNumber() == 0 && use.getOwner()->getNumOperands() > 1 &&
          rounders.contains(use.getOwner()->getOperand(1)))
        layers.push_back(use.getOwner());
    if (layers.empty())
      return {};
    return [this, layers, tensor] {
      for (Operation *layer : layers)
        rounders.find(layer->getOperand(1))->second.add(layer, tensor);
    };
  }

  /// Frees the statistics, which may be larger than the weights.
  DenseMap<Value, HostTensor> takeRounded() {
    DenseMap<Value, HostTensor> rounded;
    for (const auto &[weight, rounder] :
         std::exchange(rounders, decltype(rounders)()))
      rounded[weight] = rounder.round();
    return rounded;
  }

private:
  DenseMap<Value, CompensatedRounder> rounders;
};

OrderedStep concatenate(OrderedStep first, OrderedStep second) {
  if (!first || !second)
    return std::move(first ? first : second);
  return [first = std::move(first), second = std::move(second)]() mutable {
    first();
    second();
  };
}

LogicalResult assignWeightType(ObserveOp weight) {
  HostTensor exact = getStoredValues(weight.getInput());
  if (!llvm::all_of(exact.values<float>(),
                    [](float value) { return std::isfinite(value); }))
    return emitError(weight.getLoc(), "the weight '")
           << weight.getName()
           << "' holds NaN or infinity; check the training that gave it";
  // The scale must be final here, or conversion would round a second time.
  Type type =
      chooseWeightType(exact, QuantSpec::of(weight), weight.getContext());
  weight.setQuantizedType(makeRoomForBias(weight, type, [](ObserveOp observer) {
    return observer.getQuantizedType().value_or(Type());
  }));
  return success();
}

struct CalibratePass : ReportingPass<impl::CalibratePassBase<CalibratePass>> {
  using ReportingPass::ReportingPass;

  LogicalResult check(Error error) {
    if (!error)
      return success();
    return emitError(UnknownLoc::get(&getContext()),
                     toString(std::move(error)));
  }

  /// Null if stored tensors decide every range.
  Expected<std::unique_ptr<Samples>>
  open(func::FuncOp function, const RangeChooser &ranges, bool hasGivenTypes) {
    Value unknown = ranges.findComputedTensor();
    if (!unknown)
      return nullptr;
    if (!samples.empty())
      return openSamples(function, samples);
    if (hasGivenTypes)
      return makeError("{0} has a tensor for which the model brings no scale; "
                       "pass some typical inputs with --calibration, and the "
                       "scales that it does bring are kept",
                       Layer::of(unknown.getLoc()).describe());
    return makeError("a float model needs samples to be quantized; pass some "
                     "of its typical inputs with --calibration");
  }

  /// 0 where layers are not to be refitted. What takes a fraction of a second
  /// is done unasked.
  size_t getBatchSize(func::FuncOp function, const Samples *opened) {
    static constexpr double kLittleWork = 1e10;
    if (!opened || !correctBias)
      return 0;
    return chooseBatchSize(function, opened->size(),
                           compensate ? INFINITY : kLittleWork);
  }

  LogicalResult calibrate(func::FuncOp function, const Pending &pending) {
    RangeChooser ranges(pending.activations, method);
    std::unique_ptr<Samples> opened;
    if (failed(check(
            open(function, ranges, pending.hasGivenTypes).moveInto(opened))))
      return failure();
    ArrayRef<ObserveOp> weights = pending.weights;
    size_t batchSize =
        weights.empty() ? 0 : getBatchSize(function, opened.get());

    // These two stand in wherever refitting cannot do the same work better.
    BiasCorrector biases(correctBias && !batchSize ? weights
                                                   : ArrayRef<ObserveOp>());
    auto isStreamed = [&](ObserveOp weight) {
      if (compensate)
        return !batchSize || !weight->hasOneUse();
      return compensateCoarse && opened &&
             (weight.getBits() < 8 || !weight.getAxis());
    };
    StreamedRounders rounders(
        llvm::filter_to_vector(weights, isStreamed),
        compensate || !opened ? std::nullopt : std::optional(opened->size()));
    GrowingState growth(function);
    auto see = [&](Value value, const HostTensor &tensor) {
      growth.see(value, tensor);
      ranges.see(value, tensor);
      return concatenate(biases.see(value, tensor),
                         rounders.see(value, tensor));
    };
    if (opened &&
        failed(check(streamSamples(function, *opened, "Calibrating", see,
                                   maxSamples ? maxSamples : SIZE_MAX))))
      return failure();

    growth.warn();
    ranges.assignTypes();
    for (ObserveOp weight : weights)
      if (failed(assignWeightType(weight)))
        return failure();
    DenseMap<Value, HostTensor> rounded = rounders.takeRounded();
    if (batchSize)
      return check(refitLayers(function, weights, std::move(rounded), *opened,
                               batchSize, compensate));
    for (ObserveOp weight : weights) {
      HostTensor exact = getStoredValues(weight.getInput());
      HostTensor values = rounded.lookup(weight);
      if (values)
        replaceStored(weight.getInputMutable(), values);
      else
        values = roundAsObserved(exact, weight);
      if (failed(biases.correct(weight, subtract(exact, values))))
        return failure();
    }
    return success();
  }

  FailureOr<Change> transform() override {
    if (failed(check(parseRangeMethod(observer).moveInto(method))))
      return failure();
    func::FuncOp function = getFunctionToQuantize(getOperation());
    if (!function)
      return Change::Unchanged;
    FailureOr<std::vector<ObserverGroup>> groups = getObserverGroups(function);
    if (failed(groups))
      return failure();

    Pending pending(std::move(*groups));
    for (auto [follower, type] : pending.followers)
      follower.setQuantizedType(type);
    if (failed(calibrate(function, pending)))
      return failure();
    return changedIf(!pending.weights.empty() || !pending.activations.empty() ||
                     !pending.followers.empty());
  }

  RangeMethod method{};
};

} // namespace

} // namespace mlir::armedge
