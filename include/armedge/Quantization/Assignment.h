// The marks that say which rule and scheme each op has.

#ifndef ARMEDGE_QUANTIZATION_ASSIGNMENT_H
#define ARMEDGE_QUANTIZATION_ASSIGNMENT_H

#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Quantization/Rules.h"

namespace mlir::armedge {

/// Beside kSchemeMark or kKeepFloatMark: the rule's position in kRulesMark.
inline constexpr StringLiteral kRuleMark = "armedge.rule";

/// On the module, while a report is due: for each rule, the global one first, a
/// dictionary of its `text` and the number of ops `overridden` by later rules.
inline constexpr StringLiteral kRulesMark = "armedge.rules";

/// On the module, beside kRulesMark: the report is to list each op.
inline constexpr StringLiteral kDetailMark = "armedge.report_detail";

/// On the module, a bool each: whether a rule asks for the stronger method.
inline constexpr StringLiteral kEqualizationMark = "armedge.equalize_strongly",
                               kRoundingMark = "armedge.compensate_rounding",
                               kOutliersMark = "armedge.split_outliers";

/// On the ops that `armedge-split-outliers` has added. It fixes their scheme.
inline constexpr StringLiteral kApartMark = "armedge.apart";

/// On a function, a unit: what its export left in float is to be calibrated, if
/// there are samples.
inline constexpr StringLiteral kPartlyQuantizedMark =
    "armedge.partly_quantized";

/// On an op with a weight: the quantized type that the export gave the weight.
inline constexpr StringLiteral kWeightTypeMark = "armedge.weight_type";

/// The function to quantize. Null if the target is float, or if the model is
/// quantized already.
func::FuncOp getFunctionToQuantize(ModuleOp module);

/// Whether `op` computes with or on float tensors, as opposed to storing,
/// observing or returning them.
bool isFloatComputation(Operation *op);

/// Why such an op cannot be quantized, or else empty.
StringRef getReasonToStayFloat(Operation *op);

/// `None` for an op that stays float or has nothing to quantize.
QuantRole getEffectiveRole(Operation *op);

OperandRole getOperandRole(OpOperand &operand);

/// Whether `operand` is a float tensor that a quantized op would read as codes.
bool isQuantizable(OpOperand &operand);

/// The ops whose results do not depend on the model's inputs.
DenseSet<Operation *> findConstantOps(func::FuncOp function);

/// The constant ops that only compute weights and coefficients. They remain
/// while the model is trained, and are folded afterwards.
DenseSet<Operation *> findWeightPreparation(func::FuncOp function);

/// What one of those two marks says, or else `byDefault`.
bool usesStrongMethod(ModuleOp module, StringRef mark, bool byDefault);

/// Removes the marks above. Returns whether there were any.
bool removeRuleMarks(ModuleOp module);

/// Emits the summary and the detail as remarks, if the module asks for them.
void reportAnnotation(func::FuncOp function);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_ASSIGNMENT_H
