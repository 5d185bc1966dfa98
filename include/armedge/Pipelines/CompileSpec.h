// All that the user decides about a compile.

#ifndef ARMEDGE_PIPELINES_COMPILESPEC_H
#define ARMEDGE_PIPELINES_COMPILESPEC_H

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

/// An empty member stands for the default.
struct CompileSpec {
  /// Whether the goal is one for which Vela compares candidates.
  bool isTuned() const { return optimize == "cycles" || optimize == "sram"; }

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
  /// What to spend compile time on: "accuracy", "cycles" or "sram".
  std::string optimize;
  /// "summary" or "detail" asks for the quantizer's reports, as remarks.
  std::string quantReport;

  /// Each is `[NAME=]1x3x224x224`; those without a name go in order.
  std::vector<std::string> inputShapes;
  /// "nchw" or "nhwc".
  std::string ioLayout;
  /// Each is `[NAME=]TYPE[:SCALE[:ZERO_POINT]]`, where NAME is that of an input
  /// or output, or "inputs" or "outputs", and TYPE is "int8", "uint8", "int16"
  /// or "float32".
  std::vector<std::string> ioTypes;

  /// Makes it an error for an op to stay on the CPU.
  bool requireNpu = false;
  std::vector<PassInsertion> insertions;
  /// For `armedge-lower-to-tosa`. A tuned compile finds its own.
  std::vector<std::string> alternatives;
};

} // namespace mlir::armedge

#endif // ARMEDGE_PIPELINES_COMPILESPEC_H
