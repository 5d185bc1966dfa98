// What the graph says of each observer's values, before any sample is seen.

#ifndef ARMEDGE_QUANTIZATION_ROLES_H
#define ARMEDGE_QUANTIZATION_ROLES_H

#include "armedge/Analysis/Masks.h"

namespace mlir::armedge {

/// On an observer: the two values of its `MaskBounds`, if it may hold masks.
inline constexpr StringLiteral kMasksMark = "armedge.masks";

/// On the observer of a stored threshold: the name of the observer whose values
/// it is compared with.
inline constexpr StringLiteral kThresholdMark = "armedge.threshold_of";

/// On an observer: the axes along which a softmax reads it.
inline constexpr StringLiteral kSoftmaxAxesMark = "armedge.softmax_axes";

/// On an observer, once its range is chosen: the values beyond which its
/// readers see no difference, if there are such.
inline constexpr StringLiteral kRelevantRangeMark = "armedge.relevant_range";

/// Writes the first three marks, with `isMaskTerm` as for `MaskAnalysis`.
/// Returns whether that changed any.
bool markRoles(func::FuncOp function,
               function_ref<bool(Value)> isMaskTerm = nullptr);

MaskBounds getMaskBounds(ObserveOp observer);

/// A softmax's row whose peak is this low gets no codes, since reaching down to
/// it would leave none for any row. As a rule such a row is padding.
double getMaskedRowPeak(ObserveOp observer);

/// Whether `use` of an observer only picks among values, within its group.
bool staysInGroup(OpOperand &use);

/// Whether some use does not. Such an observer is an *exit*. Ops that move or
/// select data commute with saturation, so only exits decide a group's range.
bool isExit(ObserveOp observer);

/// Whether `op` makes one tensor of several that share a type, as a concat
/// does.
bool isJoin(Operation *op);

bool isReturned(ObserveOp observer);
bool observesStored(ObserveOp observer);

/// If `use` of an observer is a stored threshold, the observer of the values
/// that it is compared with.
ObserveOp findCompared(OpOperand &use);

/// Each comparison has an observer of its own for its threshold.
ObserveOp findCompared(ObserveOp threshold);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_ROLES_H
