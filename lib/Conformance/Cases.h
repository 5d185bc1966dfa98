// The small models whose streams reach the NPU's register settings.

#ifndef ARMEDGE_LIB_CONFORMANCE_CASES_H
#define ARMEDGE_LIB_CONFORMANCE_CASES_H

#include "mlir/Support/LLVM.h"

namespace mlir::armedge {

struct ConformanceCase {
  enum class Npus { All, U55AndU65, U85 };

  StringRef name;
  /// A line for each value, as `%NAME = OP : TYPE`. An op is TOSA's, or else
  /// the armedge dialect's without that prefix. It lacks its operands' types,
  /// and has `[1, 2]` for an array. A type is such as `2x8`, of floats, or
  /// `2x8xi32`. Values that nothing reads are the outputs. Three more ops give
  /// seeded values:
  ///
  ///   input [LARGEST]   an input, whose samples go up to LARGEST, or to 1
  ///   weight            a stored tensor; one of integers is a TOSA constant
  ///   sparse_weight     floats with zeros in every other input channel
  StringRef graph;
  Npus npus = Npus::All;
  /// These are as the flags of a compile. A node's name is that of its value.
  StringRef scheme = "int8";
  StringRef quantRule;
  StringRef ioType;
  StringRef velaFlag;
  bool runtimeWeights = false;
};

ArrayRef<ConformanceCase> getConformanceCases();

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_CONFORMANCE_CASES_H
