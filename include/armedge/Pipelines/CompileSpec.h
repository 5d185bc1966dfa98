// All that the user decides about a compile.

#ifndef ARMEDGE_PIPELINES_COMPILESPEC_H
#define ARMEDGE_PIPELINES_COMPILESPEC_H

#include "armedge/Quantization/Rules.h"

#include <string>
#include <vector>

namespace mlir::armedge {

/// A pass of the user's, to run before or after one of the pipeline's.
struct PassInsertion {
  enum class Side { Before, After };

  Side side;
  /// The name of a pass in the pipeline; its first run is meant.
  std::string anchor;
  /// One or more passes, in the syntax of `--pass-pipeline`.
  std::string passes;
};

/// What a compile spends its time on.
enum class Goal { None, Accuracy, Cycles, Sram };

/// How much the quantizer tells, as remarks.
enum class QuantReport { None, Summary, Detail };

enum class IoLayout { Nchw, Nhwc };

/// Each reads the value of a flag, where an empty one stands for the default.
Error parseChoice(StringRef text, Goal &goal);
Error parseChoice(StringRef text, QuantReport &report);
Error parseChoice(StringRef text, IoLayout &layout);

StringRef getGoalName(Goal goal);

/// An empty member stands for the default.
struct CompileSpec {
  /// Whether the goal is one for which Vela compares candidates.
  bool isTuned() const { return goal == Goal::Cycles || goal == Goal::Sram; }

  bool takesPixels() const { return !inputMeans.empty() || !inputStds.empty(); }

  /// The rules of `quantRules`.
  Expected<std::vector<Rule>> parseRuleFlags() const;
  /// All rules in the order in which they apply, with the scheme as the last.
  Expected<std::vector<Rule>> readRules() const;

  std::string target;
  std::string systemConfig;
  std::string memoryMode;

  /// The path of the samples.
  std::string calibration;
  /// The scheme of whatever no rule names: "int8", "a16w8" or "a8w4".
  std::string scheme;
  /// The path of a file of quantization rules.
  std::string quantConfig;
  /// More rules, which follow those of the file.
  std::vector<std::string> quantRules;
  /// How calibration chooses ranges.
  std::string observer;
  Goal goal = Goal::None;
  QuantReport quantReport = QuantReport::None;

  /// Each is `[NAME=]1x3x224x224`; those without a name go in order.
  std::vector<std::string> inputShapes;
  IoLayout ioLayout = IoLayout::Nchw;
  /// Each is `[NAME=]TYPE[:SCALE[:ZERO_POINT]]`, where NAME is that of an input
  /// or output, or "inputs" or "outputs", and TYPE is "int8", "uint8", "int16"
  /// or "float32".
  std::vector<std::string> ioTypes;
  /// Each is `[NAME=]NUMBER[,NUMBER...]`. The device takes that input as
  /// pixels.
  std::vector<std::string> inputMeans, inputStds;

  /// Makes it an error for an op to stay on the CPU.
  bool requireNpu = false;
  /// Runs products of two activations as convolutions, on a U55 or U65.
  bool runtimeWeights = false;
  std::vector<PassInsertion> insertions;
  /// For `armedge-lower-to-tosa`. A tuned compile finds its own.
  std::vector<std::string> alternatives;
  /// Whether the budget is tight, so that lowering spends no SRAM on speed.
  bool sparesSram = false;
  /// Likewise, so that no rewrite adds weights.
  bool sparesWeights = false;
};

} // namespace mlir::armedge

#endif // ARMEDGE_PIPELINES_COMPILESPEC_H
