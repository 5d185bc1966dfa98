// The attributes through which one stage tells the next what it decided. Those
// that serve a single library are declared there.

#ifndef ARMEDGE_DIALECT_MARKS_H
#define ARMEDGE_DIALECT_MARKS_H

#include "armedge/Support/Target.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::armedge {

/// On the module: the target's name.
inline constexpr StringLiteral kTargetMark = "armedge.target";

/// On an argument or result of a function: its name in the model.
inline constexpr StringLiteral kNameMark = "armedge.name";

/// On an argument or result: an `array<i64>`. The tensor is PyTorch's after
/// `permute` by it.
inline constexpr StringLiteral kPermutationMark = "armedge.permutation";

/// On an argument: the `array<i64>` shape that it has unless another is chosen.
inline constexpr StringLiteral kExampleShapeMark = "armedge.example_shape";

/// On an argument and a result: they are the old and the new value of a buffer
/// that `forward` mutates. The argument's holds the initial value, in real
/// numbers and PyTorch's order, and the result's is a unit. State follows the
/// user's inputs and outputs, in the same order on both sides.
inline constexpr StringLiteral kStateMark = "armedge.state";

/// On an op, a unit: it is neither decomposed nor quantized. On an argument or
/// result: it stays float at the boundary.
inline constexpr StringLiteral kKeepFloatMark = "armedge.keep_float";

/// On the observer of a threshold, a unit: its comparison needs no more care.
inline constexpr StringLiteral kSettledMark = "armedge.settled";

/// On an op: it runs on the CPU, for the reason that this string gives. The
/// string is empty for the conversions at the model's boundary.
inline constexpr StringLiteral kCpuMark = "armedge.cpu";

/// On an op before outlining, and on a function after it: an integer, the
/// number of its NPU region.
inline constexpr StringLiteral kRegionMark = "armedge.region";

/// The target of the module around `op`, or else the default one.
const Target &getTarget(Operation *op);

/// The function `main`, or else the first one that has a body and is no region,
/// a public one before a private one. May be null.
func::FuncOp getEntryFunction(ModuleOp module);

/// The name of an input or output, or else "input_0", "output_0" and so on.
std::string getInputName(func::FuncOp function, unsigned index);
std::string getOutputName(func::FuncOp function, unsigned index);

/// How many of the last arguments, and of the last results, are state.
unsigned getNumStateTensors(func::FuncOp function);

/// Gives `function` the types of its block's arguments and of what it returns.
void updateSignature(func::FuncOp function);

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_MARKS_H
