// What armedge compiles for, and what each target can do.

#ifndef ARMEDGE_SUPPORT_TARGET_H
#define ARMEDGE_SUPPORT_TARGET_H

#include "armedge/Support/Error.h"

namespace mlir::armedge {

enum class TargetFamily { U55, U65, U85, TosaInt, TosaFloat };

/// The bounds within which Vela compiles a single operator. The defaults are
/// those of TOSA itself, at level 8K.
struct TargetLimits {
  int64_t maxRank = 6;
  int64_t maxConcatOperands = 64;
  /// The longest axis of a tensor that is computed.
  int64_t maxAxis = INT32_MAX;
  /// Of convolutions and pools.
  int64_t maxStride = 8192;
  int64_t maxConvKernelHeight = 8192;
  int64_t maxConvKernelArea = INT32_MAX;
  int64_t maxPoolKernelHeight = 8192;
  /// Bool tensors, comparisons, selection and bitwise operators.
  bool hasLogic = true;
  bool hasGather = true;
  bool hasGeneralResize = true;
  bool hasInt16Matmul = true;
};

struct Target {
  StringRef name;
  TargetFamily family;
  /// Vela's system config and memory mode, unless the user names others.
  StringRef systemConfig;
  StringRef memoryMode;
  TargetLimits limits;

  /// False for plain TOSA, where a compile stops at the TOSA file.
  bool isEthosU() const { return !systemConfig.empty(); }
  bool isQuantized() const { return family != TargetFamily::TosaFloat; }
};

/// Finds a target by its name, in any letter case.
Expected<const Target &> findTarget(StringRef name);

/// What passes assume where the IR names no target: the most limited NPU.
const Target &getDefaultTarget();

} // namespace mlir::armedge

#endif // ARMEDGE_SUPPORT_TARGET_H
