#include "armedge/Measure/Sensitivity.h"
#include "WeightOptions.h"
#include "armedge/Analysis/Work.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/RuntimeWeights.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Observers.h"
#include "armedge/Target/CostModel.h"

namespace mlir::armedge {

static bool isNarrow(OpOperand &use) {
  auto observer = use.get().getDefiningOp<ObserveOp>();
  return observer && observer.getBits() == 8 && !isRuntimeWeights(use) &&
         getOperandRole(use) == OperandRole::Activation;
}

static void addWideningCycles(Operation *op, const CostModel &costs,
                              Sensitivity &sensitivity) {
  sensitivity.productCycles += costs.estimateWiderProducts(
      countMultiplications(op),
      isa<MatmulOp>(op) && !op->hasAttr(kRuntimeWeightsMark));
  for (OpOperand &operand : op->getOpOperands())
    if (isNarrow(operand))
      sensitivity.movingCycles +=
          costs.estimateWiderElements(countElements(getShape(operand.get())));
}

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

/// The name of the weight of `op`, if the steps of a loop share it.
static StringRef getRecurrentWeight(Operation *op) {
  auto weighted = dyn_cast<WeightedOpInterface>(op);
  auto observer =
      weighted ? weighted.getWeight().getDefiningOp<ObserveOp>() : nullptr;
  if (!observer || observer->hasOneUse())
    return "";
  bool isOfOneNode = llvm::all_of(observer->getUsers(), [&](Operation *user) {
    return user->getLoc() == op->getLoc();
  });
  return isOfOneNode ? getSourceName(observer.getInput()) : "";
}

static void addOp(Operation *op, const CostModel &costs, ProbedLayer &layer) {
  Rule &rule = layer.sensitivity.rule;
  // Ops are fused only if they fall under one rule.
  if (rule.selector == Rule::Selector::Node)
    for (const Layer &part : Layer::allOf(op->getLoc()))
      if (!llvm::is_contained(rule.names, part.node))
        rule.names.push_back(part.node.str());
  if (auto weighted = dyn_cast<WeightedOpInterface>(op))
    layer.weightsRead += countElements(getShape(weighted.getWeight()));
  addWideningCycles(op, costs, layer.sensitivity);
  for (OpOperand &operand : op->getOpOperands()) {
    auto observer = operand.get().getDefiningOp<ObserveOp>();
    if (isNarrow(operand))
      layer.activations.push_back(&operand);
    else if (observer && observesWeight(observer) &&
             !op->hasAttr(kWeightTypeMark) && layer.choices.any())
      layer.weights.push_back(&operand);
  }
}

static std::optional<std::string> findSoleInput(func::FuncOp function,
                                                const Probe &activations) {
  if (activations.size() != 1)
    return std::nullopt;
  Value value = activations.front()->get();
  while (isa_and_present<ObserveOp, ReshapeOp, PermuteOp, PadOp>(
      value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  Signature signature(function);
  auto argument = dyn_cast<BlockArgument>(value);
  return llvm::is_contained(signature.getInputs(), argument)
             ? std::optional(signature.getName(argument))
             : std::nullopt;
}

static void shareOutNodes(MutableArrayRef<ProbedLayer> layers) {
  llvm::StringMap<double> weightsRead;
  for (const ProbedLayer &layer : layers)
    weightsRead[layer.sensitivity.node] += double(layer.weightsRead);
  for (ProbedLayer &layer : layers)
    if (double all = weightsRead[layer.sensitivity.node]; all > 0)
      layer.sensitivity.share = double(layer.weightsRead) / all;
}

static std::vector<ProbedLayer>
findLayers(func::FuncOp function,
           function_ref<WeightChoices(const std::string &)> getChoices) {
  Scheme scheme = getGlobalScheme(function);
  CostModel costs = CostModel::of(getTarget(function));
  std::vector<ProbedLayer> layers;
  // By the name of the node, or else by that of the weight.
  DenseMap<std::pair<StringRef, StringRef>, size_t> positions;
  for (Operation &op : function.getOps()) {
    StringRef node = Layer::of(op.getLoc()).node;
    if (node.empty() || op.hasAttr(kRuleMark) || op.hasAttr(kApartMark) ||
        !isProbed(&op))
      continue;
    WeightChoices choices = getChoices(node.str());
    StringRef weight = choices.any() ? getRecurrentWeight(&op) : "";
    auto [entry, isNew] = positions.try_emplace(
        {weight.empty() ? node : "", weight}, layers.size());
    if (isNew) {
      Rule rule = weight.empty()
                      ? Rule{Rule::Selector::Node, {}, scheme}
                      : Rule{Rule::Selector::Weight, {weight.str()}, scheme};
      layers.push_back({.sensitivity = {rule, node.str()}, .choices = choices});
    }
    addOp(&op, costs, layers[entry->second]);
  }
  shareOutNodes(layers);
  for (ProbedLayer &layer : layers)
    if (layer.weightsRead > 0)
      layer.sensitivity.soleInput = findSoleInput(function, layer.activations);
  addPorts(function, layers);
  llvm::erase_if(layers, [](const ProbedLayer &layer) {
    return layer.activations.empty() && layer.weights.empty();
  });
  return layers;
}

Expected<std::vector<Sensitivity>> measureSensitivities(
    ModuleOp module, StringRef samplesPath, ArrayRef<OutputPart> parts,
    function_ref<WeightChoices(const std::string &node)> getChoices,
    double cheapShare) {
  std::vector<Sensitivity> results;
  func::FuncOp function = getFunctionToQuantize(module);
  std::vector<ProbedLayer> layers;
  if (function)
    layers = findLayers(function, getChoices);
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
        (layer.weightsRead > 0 ? getCycles(layer) : 0) < cheapShare * allCycles;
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

  for (ProbedLayer &layer : layers)
    layer.sensitivity.weights = {
        {layer.sensitivity.rule.scheme, 1, Noise(parts.size())}};
  if (Error error = measureWeightOptions(layers, function, samplesPath, parts,
                                         sampleLimit))
    return error;

  for (auto [layer, noise] : llvm::zip_equal(layers, *noises)) {
    Sensitivity &result = results.emplace_back(std::move(layer.sensitivity));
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
  for (const ProbedLayer &layer : findLayers(
           function, [](const std::string &) { return WeightChoices(); })) {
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
