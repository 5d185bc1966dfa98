#include "armedge/Measure/Sensitivity.h"
#include "NoiseProbes.h"
#include "WeightLevels.h"
#include "armedge/Analysis/Work.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Observers.h"
#include "armedge/Quantization/Weights.h"
#include "armedge/Target/CostModel.h"

namespace mlir::armedge {

static bool isNarrow(OpOperand &use) {
  auto observer = use.get().getDefiningOp<ObserveOp>();
  return observer && observer.getBits() == 8 &&
         getOperandRole(use) == OperandRole::Activation;
}

static void addWideningCycles(Operation *op, const CostModel &costs,
                              Sensitivity &sensitivity) {
  sensitivity.productCycles +=
      costs.estimateWiderProducts(countMultiplications(op), isa<MatmulOp>(op));
  for (OpOperand &operand : op->getOpOperands())
    if (isNarrow(operand))
      sensitivity.movingCycles +=
          costs.estimateWiderElements(countElements(getShape(operand.get())));
}

namespace {
/// A rule names a node, and so all the ops into which that was decomposed.
struct ProbedLayer {
  Sensitivity sensitivity;
  Probe activations, weights;
  bool hasWeights = false;
};
} // namespace

static void addPorts(func::FuncOp function, std::vector<ProbedLayer> &layers) {
  Signature signature(function);
  auto add = [&](const std::string &name) -> Probe & {
    layers.push_back(
        {{{Rule::Selector::Io, {name}, getGlobalScheme(function)}}});
    return layers.back().activations;
  };
  for (BlockArgument input : signature.getInputs()) {
    if (function.getArgAttr(input.getArgNumber(), kRuleMark))
      continue;
    Probe &probe = add(signature.getName(input));
    for (Operation *observer : input.getUsers())
      for (OpOperand &use : observer->getUses())
        if (isNarrow(use))
          probe.push_back(&use);
  }
  for (OpOperand &output : signature.getOutputs())
    if (isNarrow(output) &&
        !function.getResultAttr(output.getOperandNumber(), kRuleMark)) {
      add(signature.getName(output)).push_back(&output);
      layers.back().sensitivity.output = output.getOperandNumber();
    }
}

static std::vector<ProbedLayer>
findLayers(func::FuncOp function,
           function_ref<bool(const std::string &)> mayCoarsen) {
  Scheme scheme = getGlobalScheme(function);
  CostModel costs = CostModel::of(getTarget(function));
  std::vector<ProbedLayer> layers;
  llvm::StringMap<size_t> positions;
  for (Operation &op : function.getOps()) {
    StringRef node = Layer::of(op.getLoc()).node;
    if (node.empty() || op.hasAttr(kRuleMark) || !isProbed(&op))
      continue;
    auto [entry, isNew] = positions.try_emplace(node, layers.size());
    if (isNew)
      layers.push_back({{{Rule::Selector::Node, {}, scheme}}});
    auto &[sensitivity, activations, weights, hasWeights] =
        layers[entry->second];
    hasWeights |= isa<WeightedOpInterface>(op);
    // Ops are fused only if they fall under one rule.
    for (const Layer &layer : Layer::allOf(op.getLoc()))
      if (!llvm::is_contained(sensitivity.rule.names, layer.node))
        sensitivity.rule.names.push_back(layer.node.str());
    addWideningCycles(&op, costs, sensitivity);
    for (OpOperand &operand : op.getOpOperands()) {
      auto observer = operand.get().getDefiningOp<ObserveOp>();
      if (isNarrow(operand))
        activations.push_back(&operand);
      else if (observer && observesWeight(observer) &&
               !op.hasAttr(kWeightTypeMark) && mayCoarsen(node.str()))
        weights.push_back(&operand);
    }
  }
  addPorts(function, layers);
  llvm::erase_if(layers, [](const ProbedLayer &layer) {
    return layer.activations.empty() && layer.weights.empty();
  });
  return layers;
}

/// The observers of some weights, each with the axis of its channels.
static llvm::MapVector<ObserveOp, int64_t>
getWeightObservers(const Probe &weights) {
  llvm::MapVector<ObserveOp, int64_t> observers;
  for (OpOperand *use : weights)
    observers[use->get().getDefiningOp<ObserveOp>()] =
        cast<WeightedOpInterface>(use->getOwner()).getWeightChannelAxis();
  return observers;
}

/// Adds `finest` and the schemes with fewer bits. The noise of each is `noise`,
/// that of `finest`, grown as the weights' error grows. Sizes are left in bits.
static void addWeightLevels(ProbedLayer &layer, Scheme finest,
                            const Noise &noise) {
  static constexpr int64_t kLeastBits = 3;
  // The probes do not see small errors through an argmax.
  if (llvm::all_of(noise, [](double part) { return !(part > 0); }))
    return;
  double finestError = 0;
  for (Scheme scheme = finest;
       scheme == finest || scheme.weightBits >= kLeastBits;
       --scheme.weightBits) {
    WeightLevel total;
    for (auto [observer, axis] : getWeightObservers(layer.weights)) {
      WeightLevel level = estimateWeightLevel(observer, axis, scheme);
      total.bits += level.bits * double(llvm::range_size(observer->getUses()));
      total.squaredError += level.squaredError;
    }
    if (scheme == finest)
      finestError = total.squaredError;
    // Weights that are exact as they are tell nothing of what errors would do.
    else if (finestError == 0)
      return;
    auto &added =
        layer.sensitivity.weights.emplace_back(scheme, total.bits, noise);
    for (double &part : added.noise)
      part *= finestError > 0 ? total.squaredError / finestError : 1;
  }
}

/// Gives the weights of `layers` the types of `scheme`, and probes them.
static Error measureWeights(MutableArrayRef<ProbedLayer> layers,
                            const Scheme &scheme, const NoiseProbes &prober,
                            size_t sampleLimit) {
  std::vector<Probe> probes;
  for (const ProbedLayer &layer : layers) {
    probes.push_back(layer.weights);
    for (auto [observer, axis] : getWeightObservers(layer.weights))
      observer.setQuantizedType(getQuantizedType(
          chooseWeightParams(getStoredValues(observer.getInput()),
                             QuantSpec::forWeights(scheme, axis)),
          observer.getContext()));
  }
  Expected<std::vector<Noise>> noises = prober.measure(probes, sampleLimit);
  if (!noises)
    return noises.takeError();
  for (auto [layer, noise] : llvm::zip_equal(layers, *noises))
    if (!layer.weights.empty() && (scheme == layer.sensitivity.rule.scheme ||
                                   !layer.sensitivity.weights.empty()))
      addWeightLevels(layer, scheme, noise);
  return Error::success();
}

Expected<std::vector<Sensitivity>> measureSensitivities(
    ModuleOp module, StringRef samplesPath, ArrayRef<OutputPart> parts,
    function_ref<bool(const std::string &node)> mayCoarsen, double cheapShare) {
  std::vector<Sensitivity> results;
  func::FuncOp function = getFunctionToQuantize(module);
  std::vector<ProbedLayer> layers;
  if (function)
    layers = findLayers(function, mayCoarsen);
  if (layers.empty())
    return results;
  Expected<NoiseProbes> prober =
      NoiseProbes::create(function, samplesPath, parts);
  if (!prober)
    return prober.takeError();

  auto getCycles = [](const ProbedLayer &layer) {
    return layer.sensitivity.movingCycles + layer.sensitivity.productCycles;
  };
  double allCycles = llvm::sum_of(llvm::map_range(layers, getCycles));
  std::vector<Probe> probes;
  size_t numWeighted = 0, numCheap = 0;
  for (ProbedLayer &layer : layers) {
    bool &isCheap = layer.sensitivity.isCheap;
    isCheap =
        layer.sensitivity.rule.selector == Rule::Selector::Node &&
        (layer.hasWeights ? getCycles(layer) : 0) < cheapShare * allCycles;
    probes.push_back(isCheap ? Probe() : layer.activations);
    numWeighted += !layer.weights.empty();
    numCheap += isCheap;
  }
  size_t sampleLimit = countAffordable(
      prober->getWorkPerProbe() *
          double(probes.size() - numCheap + 2 * numWeighted),
      2, Signature(function).hasState() ? INT32_MAX : 32, /*budgets=*/20);
  Expected<std::vector<Noise>> noises = prober->measure(probes, sampleLimit);
  if (!noises)
    return noises.takeError();

  // One scale for all channels gives the small ones fewer codes, which compress
  // well. How much those channels matter takes a probe of its own.
  Scheme scheme = getGlobalScheme(function), perTensor = scheme;
  perTensor.perChannel = false;
  if (numWeighted > 0)
    if (Error error = measureWeights(layers, scheme, *prober, sampleLimit))
      return error;
  if (numWeighted > 0 && scheme.perChannel)
    if (Error error = measureWeights(layers, perTensor, *prober, sampleLimit))
      return error;

  for (auto [layer, noise] : llvm::zip_equal(layers, *noises)) {
    Sensitivity &result = results.emplace_back(std::move(layer.sensitivity));
    if (result.weights.empty())
      result.weights.push_back({scheme, 1, Noise(noise.size())});
    double present = std::max(result.weights.front().size, 1.0);
    for (Sensitivity::Weights &weights : result.weights)
      weights.size /= present;
    if (!layer.activations.empty())
      result.activationNoise = std::move(noise);
  }
  return results;
}

OpenWidths findOpenWidths(ModuleOp module) {
  func::FuncOp function = getFunctionToQuantize(module);
  if (!function)
    return {};
  // A group has one type, and so one member's need is that of all.
  DenseMap<Value, StringRef> reasons;
  for (const ObserverGroup &group :
       getObserverGroups(function).value_or(std::vector<ObserverGroup>()))
    for (ObserveOp member : group)
      if (auto reason = member->getAttrOfType<StringAttr>(kNeedsInt16Mark))
        for (ObserveOp other : group)
          reasons[other] = reason;

  OpenWidths open;
  for (const ProbedLayer &layer :
       findLayers(function, [](const std::string &) { return false; })) {
    Rule rule = layer.sensitivity.rule;
    const auto *needy = llvm::find_if(layer.activations, [&](OpOperand *use) {
      return reasons.contains(use->get());
    });
    bool isPort = rule.selector == Rule::Selector::Io;
    if (isPort)
      open.ports.push_back(rule.names.front());
    if (needy == layer.activations.end())
      continue;
    rule.scheme.activationBits = 16;
    if (isPort) {
      open.neededPorts.push_back(rule.names.front());
      open.reason = reasons[(*needy)->get()];
    } else {
      open.neededLayers.push_back(rule);
    }
  }
  return open;
}

} // namespace mlir::armedge
