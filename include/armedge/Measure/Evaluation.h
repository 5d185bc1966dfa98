// Compares a compiled model with its float graph on a data set.

#ifndef ARMEDGE_MEASURE_EVALUATION_H
#define ARMEDGE_MEASURE_EVALUATION_H

#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Support/Messages.h"

namespace mlir::armedge {

/// Of one output. The fractions are only for outputs that are rows of scores.
struct OutputScores {
  std::string name;
  std::optional<double> sqnrDb;
  /// How often both models give the same class the highest score.
  std::optional<double> agreement;
  /// How often that class is the label.
  std::optional<double> floatAccuracy;
  std::optional<double> accuracy;
  /// Of an output that joins several tensors.
  std::vector<PortPart> parts;
  /// Of indices and decisions.
  std::optional<double> equalShare;
};

struct Evaluation {
  /// The labels are the array `labels` of a `.npz` file, and belong to the
  /// first output that is rows of scores. A model without a float graph has
  /// only an accuracy. Warns of values that are not compared.
  static Expected<Evaluation> measure(const CompiledModel &model,
                                      StringRef samplesPath, Engine engine,
                                      Messages &messages);

  std::string summarize() const;
  std::string toJson() const;

  int64_t sampleCount = 0;
  std::vector<OutputScores> outputs;
};

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_EVALUATION_H
