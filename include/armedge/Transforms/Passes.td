#ifndef ARMEDGE_TRANSFORMS_PASSES_TD
#define ARMEDGE_TRANSFORMS_PASSES_TD

include "armedge/Pass/Base.td"

def SetTargetPass : ArmEdge_ModulePass<"set-target", [
    Option<"target", "target", "std::string", "", "A target's name, such as ethos-u55-128">]> {
  let summary = "Records the target that later passes compile for";
  let description = [{
    Sets `armedge.target` on the module. An unknown target is an error.
  }];
}

def CheckOperatorsPass : ArmEdge_Pass<"check-operators", [
    Option<"allowTraining", "allow-training", "bool", "false",
           "Accept active dropout and batch norm in training mode">]> {
  let summary = "Lists all operators that cannot be compiled, in one error";
  let description = [{
    Names each `armedge.opaque` with its layer and its reason, and likewise each
    dropout or batch norm that was exported in training mode. Changes nothing.
  }];
}

def PinShapesPass : ArmEdge_ModulePass<"pin-shapes", [
    ListOption<"shapes", "shapes", "std::string", "Input shapes, each [NAME=]1x3x224x224">,
    Option<"samples", "samples", "std::string", "", "The path of samples to take shapes from">]> {
  let summary = "Makes every shape static";
  let description = [{
    A dynamic input takes its shape from `shapes`, else from `samples`, else
    from the example that the model was exported with. Shapes without a name go
    to the inputs in order, and static inputs may be left out.

    Sizes and the arithmetic on them then become literals, a branch on a size
    is replaced by the side that it takes, and all types are inferred again. A
    shape that breaks an assertion or does not fit a layer is an error, and so
    is a size that depends on the data.
  }];
}

def ReplaceSymSizePass : ArmEdge_Pass<"replace-sym-size"> {
  let summary = "Resolves size queries that name no overload";
  let description = [{
    `sym_size`, `sym_stride` and `sym_numel` become their `int` and `default`
    overloads: `armedge.sym_size` loses the attribute `unresolved`.

    The pass exists for parity with ExecuTorch's, and changes no compiled model.
  }];
}

def RemoveAssertsPass : ArmEdge_Pass<"remove-asserts", [
    Option<"set", "set", "std::string", "\"full\"", "Which assertions to remove: full or non-core">]> {
  let summary = "Removes run-time assertions and their conditions";
  let description = [{
    The set `full` holds every assertion. `non-core` holds only
    `tensor_metadata`, the one that Core ATen lacks. It exists for parity with
    ExecuTorch's pass, and no pipeline chooses it.
  }];
}

def ToDevicePass : ArmEdge_Pass<"to-device", [
    Option<"device", "device", "std::string", "\"cpu\"", "A PyTorch device, such as cpu or cuda:1">]> {
  let summary = "Moves stored tensors and device arguments to one device";
  let description = [{
    An op without a device argument gains none. A stored tensor that names no
    device lies on the CPU, and a device without an index is the first.

    The pass exists for parity with ExecuTorch's. The NPU knows no devices, so a
    compile only moves everything to the CPU, where copies between them fold.
  }];
}

def RemoveClonesPass : ArmEdge_Pass<"remove-clones", [
    Option<"keepIo", "keep-io", "bool", "false",
           "Keep a clone that leads from an input straight to an output">,
    Option<"ignoreStrides", "ignore-strides", "bool", "false",
           "Also remove clones that change the order in memory">]> {
  let summary = "Removes clones that keep the memory format";
  let description = [{
    A dequantize and a quantize that meet as a result cancel if their types are
    equal, and otherwise become one `armedge.requantize`.

    `keep-io` exists for parity with ExecuTorch's pass, and no pipeline sets it.
  }];
}

def RemoveCopiesPass : ArmEdge_Pass<"remove-copies"> {
  let summary = "Removes copies that keep element type, device and strides";
  let description = [{
    Bypasses each `armedge.to_copy` whose result is like its operand in every
    respect.
  }];
}

def RemoveNoopsPass : ArmEdge_Pass<"remove-noops", [
    Option<"preserveTrainable", "preserve-trainable", "bool", "false",
           "Keep each detach, which stops gradients">]> {
  let summary = "Bypasses ops that return an operand as it is";
  let description = [{
    These are: aliases and inactive dropout; casts and requantizations to the
    same type; clones and copies that change only the order in memory; a copy
    from a source of the same type; a concat of one tensor; padding by nothing;
    a slice, or an update of one, that covers the whole axis; and a reshape,
    expand, permute or tile that moves nothing. Two dynamic sizes never count as
    equal. The ops' folders decide, so `--canonicalize` removes them too, but for
    a detach.

    A dequantize and a quantize that meet as a result cancel if their types are
    equal, and otherwise become one `armedge.requantize`.
  }];
}

def PruneEmptyTensorsPass : ArmEdge_Pass<"prune-empty-tensors"> {
  let summary = "Drops the empty operands of concats";
  let description = [{
    An operand stays unless its type proves it empty. A concat that has no
    elements at all becomes a constant.
  }];
}

def ComputeConstantOpsPass : ArmEdge_Pass<"compute-constant-ops"> {
  let summary = "Turns full, arange, linspace and eye into buffers";
  let description = [{
    A quantized result is computed in float and then quantized. An int64 result
    is stored as int32 if every value fits and no user needs or yields int64.

    An op stays, with a remark that says why, if its size is symbolic or above
    2^22 elements, or if it cannot be computed.
  }];
}

def FoldConstantsPass : ArmEdge_Pass<"fold-constants", [
    Option<"preserveTrainable", "preserve-trainable", "bool", "false",
           "Keep trainable parameters and all that depends on them">]> {
  let summary = "Replaces what is computed from stored tensors by its result";
  let description = [{
    Each largest subgraph of stored tensors and literals becomes one frozen
    stored tensor. A quantize may end such a subgraph.

    Never folded are observers, ops on quantized tensors, ops with side effects,
    statistics that a batch norm updates, tensors without data, and constructors
    such as `armedge.full`. Nor is a result that has more elements than both its
    operands and 2^22.

    Without `preserve-trainable`, a parameter of one element that `pow`, `atan2`
    or a division with rounding reads is frozen too, so that a table can hold it.
  }];
}

def CsePass : ArmEdge_Pass<"cse"> {
  let summary = "Merges ops that compute the same value";
  let description = [{
    Ops with equal operands, attributes and types collapse into the earliest,
    which takes on their locations. Numbers are compared by type and bits.

    Never merged are stored tensors, dropout, ops with side effects, and values
    that a function or a region returns.
  }];
}

def ScalarToTensorPass : ArmEdge_Pass<"scalar-to-tensor", [
    Option<"matchRank", "match-rank", "bool", "false",
           "Make float constants of the result's rank, ready to be observed">]> {
  let summary = "Turns the literal operands of tensor ops into constants";
  let description = [{
    A literal operand of `armedge.binary` or `armedge.where` becomes a bool,
    int64 or float32 constant of rank 0. With `match-rank`, it becomes a float32
    constant with a 1 for each dimension of the result, and the literals of
    integer ops stay.

    Result types never change. Sizes stay literals, as do those of
    `armedge.pointwise` and of ops that are already quantized.
  }];
}

def FuseViewsPass : ArmEdge_Pass<"fuse-views"> {
  let summary = "Merges the reshapes of a chain of elementwise ops into the first";
  let description = [{
    The chain crosses aliases, clones, casts, functions of one tensor, and
    quantization with one scale. It ends at a value with several users and at
    any other op. The ops in between take the last reshape's shape.
    `--canonicalize` does the same.
  }];
}

def FuseConstantArgsPass : ArmEdge_Pass<"fuse-constant-args"> {
  let summary = "Replaces ops on stored tensors, quantized ones too, by their result";
  let description = [{
    Operands are dequantized, each by its own type, and the result is quantized
    by the op's. It is stored as the same kind of tensor as the first operand.

    An op stays if its result has more elements than its operands, and so do
    observers, dequantizations, requantizations and ops with side effects.
  }];
}

#endif // ARMEDGE_TRANSFORMS_PASSES_TD
