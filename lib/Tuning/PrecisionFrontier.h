// Orders the changes of precision by what they gain for their cost.

#ifndef ARMEDGE_LIB_TUNING_PRECISIONFRONTIER_H
#define ARMEDGE_LIB_TUNING_PRECISIONFRONTIER_H

#include "armedge/Measure/Sensitivity.h"

namespace mlir::armedge {

/// Leads from the fastest schemes to the most precise, by the step that takes
/// away most noise for its cycles first.
class PrecisionFrontier {
public:
  /// One way to quantize a layer.
  struct Option {
    Scheme scheme;
    Noise noise;
    double cost;
  };

  struct LayerOptions {
    /// Selects the layer, and has its present scheme.
    Rule rule;
    /// The first has that scheme.
    std::vector<Option> options;
    /// As in `Sensitivity`.
    std::optional<std::string> soleInput;
  };

  explicit PrecisionFrontier(ArrayRef<LayerOptions> layers);

  size_t size() const { return steps.size(); }

  /// The rules that hold after `count` steps.
  std::vector<Rule> getRules(size_t count) const;

  /// The noise that the steps after `count` are estimated to take away.
  const Noise &getRemainingNoise(size_t count) const {
    return remaining[count];
  }

  /// The estimated cycles of the first `count` steps.
  double getCost(size_t count) const;

  /// The fewest steps that cost as much as the model without any rules from
  /// here, which as a rule is not on the frontier.
  size_t countStepsToPlain() const;

  /// What `getRemainingNoise` would be for that model.
  const Noise &getPlainNoise() const { return plainNoise; }

  /// A copy, but the layer of the step at `index` stays as it is before that.
  PrecisionFrontier withoutStep(size_t index) const;

  /// Vela's figure for one inference, or 0 if it was not asked.
  int64_t cycles = 0;

private:
  struct Step {
    size_t layer;
    Scheme scheme;
    Noise gain;
    double cost;
    double value;
  };

  void addLayer(const Rule &rule, ArrayRef<Option> options,
                const Noise &weights);
  void sumRemaining(const Noise &afterAll);

  Scheme plain;
  double plainCost = 0;
  Noise plainNoise;
  /// The rule of each layer before the first step.
  std::vector<Rule> start;
  std::vector<Step> steps;
  std::vector<Noise> remaining;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_TUNING_PRECISIONFRONTIER_H
