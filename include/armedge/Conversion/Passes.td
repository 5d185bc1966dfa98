#ifndef ARMEDGE_CONVERSION_PASSES_TD
#define ARMEDGE_CONVERSION_PASSES_TD

include "armedge/Pass/Base.td"

def LowerToTosaPass : ArmEdge_ModulePass<"lower-to-tosa", [
    ListOption<"alternatives", "alternatives", "std::string",
               "Choices to reverse, each as NAME@NODE, or as NAME for all nodes">,
    Option<"spareSram", "spare-sram", "bool", "false",
           "Take no faster form that may need more SRAM, as a rule">,
    Option<"listAlternatives", "list-alternatives", "bool", "false",
           "List those that this model offers in the attribute armedge.alternatives">,
    Option<"standIns", "stand-ins", "bool", "false",
           "Build what Vela gets for products with run-time weights">
]> {
  let summary = "Lowers the NPU's regions to the upstream TOSA dialect";
  let description = [{
    Rewrites each outlined region, or in a module that was never partitioned
    each function, to TOSA on storage types. Callers get `quant.scast` around
    their calls.

    Layout is chosen over the whole function. A permute or reshape only changes
    how a tensor is viewed, and data moves when some op needs an order that no
    earlier op has produced. So there is no transpose between two convolutions,
    and one in front of a linear layer sinks into its weight.

    Some layers have alternatives in TOSA that give the same numbers, and which
    is best depends on Vela's scheduler. The pass takes the one that is best as
    a rule. The option `alternatives` reverses that choice; `--optimize cycles` and
    `--optimize sram` try them.

    A product with [run-time weights](runtime-weights.md) becomes a MATMUL, or
    with `stand-ins` the convolutions and the packing that a compile patches.
    Such a function gains a last result, which only orders Vela's schedule.

    The pass ends with the rewrites of `armedge-tune-data-movement`.
  }];
  let dependentDialects = ["::mlir::armedge::ArmEdgeDialect", "::mlir::tosa::TosaDialect"];
}

def TuneDataMovementPass : ArmEdge_ModulePass<"tune-data-movement"> {
  let summary = "Turns slow copies and transposes in TOSA into convolutions";
  let description = [{
    Equal reshapes of one tensor become one. On an Ethos-U, a convolution then
    makes the copy that a concat, a pad or a reshape needs, and transposes
    between a few planes and pixels. On a U55 or U65, a convolution reads a uint8
    input of any zero point without a copy, and a kernel that would leave
    multipliers idle reads parts of pixels as its taps. `armedge-lower-to-tosa`
    does all this itself.
  }];
  let dependentDialects = ["::mlir::armedge::ArmEdgeDialect", "::mlir::tosa::TosaDialect"];
}

def CutBandsPass : ArmEdge_ModulePass<"cut-bands", [
    Option<"sram", "sram", "int64_t", "0",
           "The bytes that the tensors may take; 0 asks for the least">,
    Option<"maxSkips", "max-skips", "int64_t", "3",
           "The most tensors that may be computed a second time">
]> {
  let summary = "Computes large tensors of TOSA in bands, to save SRAM";
  let description = [{
    A stretch of ops becomes one copy for each band of its result's rows or
    columns. Each reads a SLICE of what the stretch reads, with the margin that
    its windows need, and a CONCAT joins them. So the tensors within the stretch
    are never whole. That also holds for the scores of attention, by rows or by
    heads. A tensor that waits long for a reader, as a U-Net's skip does, may be
    computed again from a smaller one. No value changes.

    The pass estimates what Vela's smallest schedule takes, and chooses the cuts
    that meet `sram` for the fewest cycles. If none does, it takes the smallest
    that at most doubles them. It leaves its estimate in the attribute
    `armedge.planned_sram`. A compile runs it only to
    [fit a budget](deploy/memory.md#bands) or under `--optimize sram`, on the
    finished graph and with the passes for Vela after it again.
  }];
  let dependentDialects = ["::mlir::armedge::ArmEdgeDialect", "::mlir::tosa::TosaDialect"];
}

// A rewrite of TOSA for the sake of Vela. docs/vela-faults.md gives the causes.
class VelaPass<string name> : ArmEdge_ModulePass<name> {
  let dependentDialects = ["::mlir::armedge::ArmEdgeDialect", "::mlir::tosa::TosaDialect"];
}

def ReplaceInt32RescalesPass : VelaPass<"replace-int32-rescales"> {
  let summary = "Replaces each RESCALE from int32 to int32, for Vela";
  let description = [{
    This pass and those after it avoid [Vela's faults](vela-faults.md). A
    compile runs them in this order. All but `armedge-copy-outputs` change
    nothing unless the target is an Ethos-U.

    A RESCALE from int32 to int32 becomes exact arithmetic. Where it follows a
    RESCALE that only shifts left, as in a TFLite ADD, the two become one, which
    rounds once where they may have rounded twice. That is the only rewrite of
    these passes that can change a value.
  }];
}

def NarrowMaximaPass : VelaPass<"narrow-maxima"> {
  let summary = "Takes a REDUCE_MAX of widened values before they widen";
  let description = [{
    TFLite's softmax has this pattern, and the U55 has no REDUCE_MAX for int32.
  }];
}

def EmulateArithmeticPass : VelaPass<"emulate-arithmetic"> {
  let summary = "Builds TOSA's shifts and casts from those that the NPU gets right";
  let description = [{
    The U55 and U65 round every right shift, and saturate where they narrow. So
    an ARITHMETIC_RIGHT_SHIFT of int32 without rounding and a narrowing CAST
    become several ops that are exact for every operand. On every Ethos-U, so
    does a MUL with a shift above 31, which Vela rounds twice. A compile runs
    this pass only on a model that is in TOSA already.
  }];
}

def ReplaceUnsignedRescalesPass : VelaPass<"replace-unsigned-rescales"> {
  let summary = "Converts to and from uint8 by a table";
  let description = [{
    Vela gets the type, the shape or the clamp of an unsigned tensor wrong if it
    fuses or moves anything next to it. Such a RESCALE becomes a signed one and
    a TABLE that flips the top bit. One that reads an input, or that runs last
    and by itself, stays. One to uint16 gets copies around it.
  }];
}

def SeparateRescalesPass : VelaPass<"separate-rescales"> {
  let summary = "Keeps Vela from fusing a RESCALE where that changes values";
  let description = [{
    Fusing drops the tensor between two ops, and with it the saturation to that
    tensor's type. Where that or the width matters, or where the scale would not fit, a CLAMP
    to the type's whole range goes between them, or for int32 a copy.
  }];
}

def DistinguishWeightsPass : VelaPass<"distinguish-weights"> {
  let summary = "Gives convolutions that differ only in their bias other weights";
  let description = [{
    Vela encodes equal weights with equal scales once, with the first bias that
    it meets. A later CONV2D gets a spare output channel, which a SLICE drops. A
    DEPTHWISE_CONV2D gets a row of zeros in its kernel.
  }];
}

def HoistActivationsPass : VelaPass<"hoist-activations"> {
  let summary = "Moves a TABLE or CLAMP in front of a TRANSPOSE or REVERSE";
  let description = [{
    Vela fuses an activation into a REVERSE, and on the U85 into a TRANSPOSE. It
    then overlooks the order in which they write, and starts their reader too
    early. On the U55-32 and U55-64, a TRANSPOSE has no room for a table.
  }];
}

def SeparateTablesPass : VelaPass<"separate-tables"> {
  let summary = "Puts a copy beside a TABLE that Vela would fuse or load wrongly";
  let description = [{
    On the U85, a TABLE gets a copy of its operand if that is the result of an op
    that wraps, or of a chain of elementwise ops that needs the table memory for
    another. On the U55-32 and U55-64, a copy goes between a TABLE and a
    TRANSPOSE or MATMUL if a TABLE with the same entries may come next.
  }];
}

def RealizePaddingPass : VelaPass<"realize-padding"> {
  let summary = "Pads an image that is smaller than its convolution's dilation";
  let description = [{
    Vela makes an op of each phase of a dilation above 2, also of those that
    read only padding. With a PAD in front, each of them reads real data.
  }];
}

def ReshapeBatchesPass : VelaPass<"reshape-batches"> {
  let summary = "Keeps a batch of two images from Vela";
  let description = [{
    Vela lets a DMA overwrite the second of two images while an op still reads
    it. In a model that has weights or gathers, a convolution, pool or resize of
    such a batch becomes one for each image, on rows of `[1, 2H, W, C]`. Other
    ops that run image by image work on `[2, 1, H, W, C]`.
  }];
}

def PinStorageShapesPass : VelaPass<"pin-storage-shapes"> {
  let summary = "Keeps Vela from taking a tensor in the shape of another view";
  let description = [{
    Vela removes a RESHAPE by giving its operand the new shape, and some of its
    later rewrites use that shape in place of the op's own. A SLICE of the whole
    tensor shields their operands and results. A reduction of the last axis
    whose operand Vela would allocate too small is written on `[rows, n, 1]`.
    On the U55, an op of rank 5 or 6 whose first operand is one element swaps its
    operands, or is written in rank 4. A TABLE or CLAMP of a batch is written on
    `[1, rows, W, C]`.
  }];
}

def IsolateRescalesPass : VelaPass<"isolate-rescales"> {
  let summary = "Keeps slices and reshapes away from a RESCALE that runs by itself";
  let description = [{
    Vela 5.2 moves slices into a RESCALE that it could not fuse, and splits it
    among its producers or readers. Where that loses an offset or a shape, a
    copy goes between them, or the RESHAPE moves in front of the RESCALE.
  }];
}

def CopySlicesPass : VelaPass<"copy-slices"> {
  let summary = "Copies a slice that Vela would read or write wrongly in place";
  let description = [{
    Vela moves a SLICE into its readers, and a CONCAT or PAD into its producers.
    Where such an op cannot handle the offset, would overwrite its own operand,
    or could start too early, the part is copied. The copy is a CONCAT of one
    operand. Other slices stay free.
  }];
}

def UnshareWeightsPass : VelaPass<"unshare-weights"> {
  let summary = "Gives each depthwise convolution a constant of its own";
  let description = [{
    Vela rearranges depthwise weights in place, also for their other users.
  }];
}

def RepeatConstantsPass : VelaPass<"repeat-constants"> {
  let summary = "Gives no constant more than 256 readers, for Vela's compile time";
  let description = [{
    Vela's rewrites take time and memory by the square of a tensor's readers, and
    a zero point may have one in each op. Further readers get a copy.
  }];
}

def CopyOutputsPass : VelaPass<"copy-outputs"> {
  let summary = "Gives each output of a TOSA function an op of its own";
  let description = [{
    An input, a constant or a value that is returned again gets an IDENTITY, on
    every target: a TOSA file tells its ports apart by their tensors. For an
    Ethos-U, an output that Vela would lose between two transposes gets a SLICE
    of the whole tensor.
  }];
}

def AttachTosaTargetPass : ArmEdge_ModulePass<"attach-tosa-target"> {
  let summary = "States the TOSA profile and extensions of the module's target";
  let description = [{
    Does what `tosa-attach-target` does, with the options that follow from
    `armedge.target`. Without it, `tosa-validate` lets floats through.
  }];
  let dependentDialects = ["::mlir::armedge::ArmEdgeDialect", "::mlir::tosa::TosaDialect"];
}

def CheckVelaFormsPass : ArmEdge_ModulePass<"check-vela-forms"> {
  let summary = "Refuses valid TOSA that Vela is known to miscompile";
  let description = [{
    Two patterns are reported to give zeros on the NPU, which the reference model
    cannot show: a RESCALE from int32 to int32, and on the U85 a REDUCE_SUM of
    widened int16 values. armedge's own lowering emits neither.
  }];
}

#endif // ARMEDGE_CONVERSION_PASSES_TD
