// Measures one part of an output by what it is for.

#ifndef ARMEDGE_MEASURE_PARTMETER_H
#define ARMEDGE_MEASURE_PARTMETER_H

#include "armedge/Measure/ErrorMeter.h"
#include "armedge/Measure/OutputParts.h"

namespace mlir::armedge {

/// What was measured of one part, and what it can bear.
struct PartAccuracy {
  bool isPoor() const { return noise > tolerance; }

  /// What sets the tolerance, where that is not an ordinary SQNR.
  enum class Demand { None, CloseScores, SmallVariation };

  OutputPart part;
  /// Rounded to a tenth. Empty where the part had only NaN and masks.
  std::optional<double> sqnrDb;
  /// The share of counted values, or of rows' best scores, that are float's.
  std::optional<double> agreement;
  /// The power of the error over that of the signal, or the share of counted
  /// values that differ.
  double noise = 0;
  /// The standard error of the first of those, as a share of it.
  double relativeError = INFINITY;
  /// The most noise that leaves the part its use.
  double tolerance = 0;
  Demand demand = Demand::None;
  /// Whether next to nothing is left of the float model's result.
  bool isLost = false;
  /// Whether the output's step, which larger parts set, explains the noise.
  bool isBelowStep = false;
  /// Whether that step alone changes many of the answers.
  bool hasManyTies = false;
};

class PartMeter {
public:
  /// `part` must outlive the meter. A probe needs only `getNoise`.
  explicit PartMeter(const OutputPart &part, bool isProbe = false);

  /// Both are the whole output.
  void add(const HostTensor &expected, const HostTensor &actual);

  /// Notes how close the best scores of the float output are. That does not
  /// depend on the compile, so any sample may serve.
  void addMargins(const HostTensor &expected);

  /// Whether margins could make the part poor.
  bool needsMargins() const;

  double getNoise() const;

  /// `step` is that of the output's codes.
  PartAccuracy finish(double step) const;

  /// Where the graph shows no join, the values may: positions that are lost in
  /// the `step` of the others. Returns the two parts, or none.
  std::vector<OutputPart> divideByStep(double step) const;

private:
  bool isJoinedProbability() const;
  bool areLogits() const;
  double getNoiseOfTies() const;
  void countEqual(const HostTensor &expected, const HostTensor &actual);
  void compareRows(const HostTensor &expected, const HostTensor &actual);
  void judgeCounted(PartAccuracy &result) const;
  void judgeScores(PartAccuracy &result, double step) const;
  void judgeVariation(PartAccuracy &result) const;

  const OutputPart *part;
  bool isProbe;
  ErrorMeter meter;
  int64_t sampleCount = 0;
  /// These count values of a counted part, and rows of scores.
  int64_t compared = 0, equal = 0;
  /// How often each value, or each class, was the right one.
  DenseMap<int64_t, int64_t> occurrences;
  /// The mean square of the error in the lead of the best score, summed over
  /// rows, and those leads.
  double leadNoise = 0;
  std::vector<float> margins;
  /// The squares of all scores, and those about the mean of their row.
  double rowSignal = 0, rowSpread = 0;
  bool hasNegativeScore = false;
  /// Whether some probability, of either model, was worth acting on.
  bool detects = false;
};

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_PARTMETER_H
