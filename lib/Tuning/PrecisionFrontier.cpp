#include "PrecisionFrontier.h"
#include <cmath>
#include <map>
#include <numeric>

namespace mlir::armedge {

/// Adds the lower convex hull of the options, by their cost and noise.
void PrecisionFrontier::addLayer(const Rule &rule, ArrayRef<Option> options,
                                 const Noise &weights) {
  auto weigh = [&](const Option &option) {
    return std::inner_product(weights.begin(), weights.end(),
                              option.noise.begin(), 0.0);
  };
  const Option *last =
      std::ranges::min_element(options, {}, [&](const Option &option) {
        return std::pair(option.cost, weigh(option));
      });
  plainCost += options.front().cost - last->cost;
  start.push_back(rule);
  start.back().scheme = last->scheme;
  for (double limit = INFINITY;;) {
    auto getValue = [&](const Option &option) {
      return option.cost < last->cost ? 0
                                      : (weigh(*last) - weigh(option)) /
                                            (option.cost - last->cost + 1);
    };
    const Option *next = std::ranges::max_element(options, {}, getValue);
    if (!(getValue(*next) > 0))
      break;
    limit = std::min(limit, getValue(*next));
    steps.push_back({start.size() - 1, next->scheme, last->noise,
                     next->cost - last->cost, limit});
    addNoise(steps.back().gain, next->noise, -1);
    last = next;
  }
  // What showed no noise may still have some, so the frontier ends with the
  // present weights and the widest activations.
  const Option *top = &options.front();
  for (const Option &option : options)
    if (option.scheme.activationBits > top->scheme.activationBits)
      top = &option;
  addNoise(plainNoise, options.front().noise);
  addNoise(plainNoise, last->noise, -1);
  if (top->scheme != last->scheme)
    steps.push_back({start.size() - 1, top->scheme, Noise(weights.size()),
                     top->cost - last->cost, 0});
}

void PrecisionFrontier::sumRemaining(const Noise &afterAll) {
  remaining.assign(steps.size() + 1, afterAll);
  for (size_t count = steps.size(); count > 0; --count) {
    remaining[count - 1] = remaining[count];
    addNoise(remaining[count - 1], steps[count - 1].gain);
  }
}

PrecisionFrontier::PrecisionFrontier(ArrayRef<LayerOptions> layers) {
  static constexpr double kNegligible = 1e-12;
  size_t numOutputs = layers.empty() ? 0 : layers[0].options[0].noise.size();
  Noise weights(numOutputs, kNegligible);
  for (const LayerOptions &layer : layers)
    addNoise(weights, layer.options.front().noise);
  double most = weights.empty() ? 0 : *llvm::max_element(weights);
  // An output that is far better than the worst counts for little.
  for (double &noise : weights)
    noise = std::sqrt(noise / most);
  plainNoise.resize(numOutputs);
  for (const LayerOptions &layer : layers) {
    plain = layer.rule.scheme;
    addLayer(layer.rule, layer.options, weights);
  }
  std::ranges::stable_sort(steps, std::greater(), &Step::value);
  sumRemaining(Noise(numOutputs));
}

std::vector<Rule> PrecisionFrontier::getRules(size_t count) const {
  std::vector<Rule> rules = start;
  for (const Step &step : ArrayRef(steps).take_front(count))
    rules[step.layer].scheme = step.scheme;
  std::map<std::pair<Rule::Selector, std::string>, Rule> merged;
  for (const Rule &rule : rules) {
    // The rule of a weight follows that of its node, and must override it.
    if (rule.scheme == plain && rule.selector == Rule::Selector::Node)
      continue;
    auto [entry, isNew] =
        merged.try_emplace({rule.selector, rule.scheme.str()}, rule);
    if (!isNew)
      llvm::append_range(entry->second.names, rule.names);
  }
  auto values = llvm::make_second_range(merged);
  return {values.begin(), values.end()};
}

size_t PrecisionFrontier::countStepsToPlain() const {
  size_t count = 0;
  // Half a cycle allows for the rounding of the sums.
  for (double cost = 0.5; count < size() && cost < plainCost; ++count)
    cost += steps[count].cost;
  return count;
}

PrecisionFrontier PrecisionFrontier::withoutStep(size_t index) const {
  PrecisionFrontier rest = *this;
  rest.steps.resize(index);
  Noise kept(remaining.front().size());
  for (const Step &step : ArrayRef(steps).drop_front(index)) {
    if (step.layer == steps[index].layer)
      addNoise(kept, step.gain);
    else
      rest.steps.push_back(step);
  }
  Noise ofLast = remaining.back();
  addNoise(ofLast, kept);
  rest.sumRemaining(ofLast);
  return rest;
}

double PrecisionFrontier::getCost(size_t count) const {
  double cost = 0;
  for (const Step &step : ArrayRef(steps).take_front(count))
    cost += step.cost;
  return cost;
}

} // namespace mlir::armedge
