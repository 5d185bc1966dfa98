// Orders the changes of precision by what they gain for their cost.

#ifndef ARMEDGE_TUNING_PRECISIONFRONTIER_H
#define ARMEDGE_TUNING_PRECISIONFRONTIER_H

#include "armedge/Pipelines/Pipelines.h"
#include "armedge/Quantization/Sensitivity.h"
#include "armedge/Vela/VelaSession.h"

namespace mlir::armedge {

/// Leads from the fastest schemes to the most precise, by the step that takes
/// away most noise for its cycles first.
class PrecisionFrontier {
public:
  /// For `--optimize cycles` it starts from coarse weights, wherever Vela finds
  /// those faster. With that goal or `sram` the costs are Vela's, and otherwise
  /// a rough estimate.
  static FailureOr<PrecisionFrontier> build(StringRef modelPath,
                                            const CompileSpec &spec,
                                            const VelaSession &session,
                                            Messages &messages);

  size_t size() const { return steps.size(); }

  /// Those that hold after `count` steps.
  std::vector<std::string> getRules(size_t count) const;

  /// The noise that the steps after `count` are estimated to take away.
  const Noise &getRemainingNoise(size_t count) const {
    return remaining[count];
  }

  /// The estimated cycles of the first `count` steps.
  double getCost(size_t count) const;

  /// Of one inference; 0 if Vela was not asked.
  int64_t cycles = 0, macs = 0;
  /// The same estimates for the model without any rules from here, which as a
  /// rule is not on the ladder. The noise is the worst output's.
  double plainCost = 0, plainNoise = 0;
  /// The inputs and outputs that have 8 bits in that model.
  std::vector<std::string> narrowPorts;

  /// One way to quantize a layer.
  struct Option {
    Scheme scheme;
    Noise noise;
    double cost;
  };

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
  void sortSteps(size_t numOutputs);

  Scheme plain;
  /// For each layer, before the first step.
  std::vector<Rule> start;
  std::vector<Step> steps;
  std::vector<Noise> remaining;
};

} // namespace mlir::armedge

#endif // ARMEDGE_TUNING_PRECISIONFRONTIER_H
