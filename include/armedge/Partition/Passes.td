#ifndef ARMEDGE_PARTITION_PASSES_TD
#define ARMEDGE_PARTITION_PASSES_TD

include "armedge/Pass/Base.td"

def MergeAxesPass : ArmEdge_Pass<"merge-axes"> {
  let summary = "Brings ops on tensors of too high a rank within the target's limit";
  let description = [{
    Such an op gets reshaped operands, in which axes of size 1 are gone and
    neighbours that it treats alike are one axis. A permute that still has too
    many becomes several. The reshapes between such ops cancel, so a tensor of
    the high rank is left only at the model's boundary, or beside an op that
    this pass does not know. No value changes.
  }];
}

def TagIoQuantPass : ArmEdge_ModulePass<"tag-io-quant"> {
  let summary = "Marks the conversions at the model's boundary as the CPU's";
  let description = [{
    An NPU has no floats. So each `armedge.quantize` of an input and each
    `armedge.dequantize` into an output gets an empty `armedge.cpu` mark.
    Nothing else changes.
  }];
}

def AbsorbNormalizationPass : ArmEdge_ModulePass<"absorb-normalization", [
    Option<"samples", "samples", "std::string", "", "The path of the samples">,
    ListOption<"types", "types", "std::string",
               "The entries that armedge-quantize-io will get">]> {
  let summary = "Moves an input's normalization into a scale for each feature";
  let description = [{
    This follows each float input through the ops that move its elements, join
    it with other inputs, or scale and shift it by constants. Where one scale
    for the raw input would leave some result fewer than 6 of its 8 bits, or 10
    of its 16, that arithmetic goes. The argument then holds the normalized
    values, as its mark `armedge.normalization` says, and the boundary gets a
    scale and a zero point for each feature. Any reader that wants other values,
    such as the raw ones, gets them from a product and a sum.

    The pass leaves alone an input that stays float or has a scale in `types`.
    Without samples it does nothing.
  }];
}

def QuantizeIoPass : ArmEdge_ModulePass<"quantize-io", [
    ListOption<"types", "types", "std::string",
               "Entries of the form [NAME=]TYPE[:SCALE[:ZERO_POINT]]">]> {
  let summary = "Makes the model's inputs, outputs and state integer";
  let description = [{
    By default, a tensor at the boundary takes the quantized type that it has
    inside the model, and its conversion goes. One that an op computes or reads
    in float stays float. An unused input becomes int8, and a constant output
    is quantized over its own range. The old and the new value of a state tensor
    get one type. Plain integers and bools stay as they are, except that an
    int64 tensor becomes int32 where the model holds it so. An input with the
    mark `armedge.pixels` becomes uint8, and an input or output with the mark
    `armedge.given_type` takes that.

    In `types`, `TYPE` is `int8`, `uint8`, `int16` or `float32`. `NAME` is that
    of a tensor, a position such as `input_0` or `output_1`, or `inputs` or
    `outputs`. An entry without a name is for all inputs and outputs. The most
    specific entry wins, and state changes only where it is named.

    Without `SCALE`, the type covers the tensor's calibrated range. With it, the
    zero point is 0 unless it is given. An `armedge.requantize`, which runs on
    the NPU, joins such a type to the one inside. If a normalized input is to be
    float or has such a scale, the CPU normalizes it.

    ```sh
    armedge-opt --armedge-quantize-io='types=image=uint8:0.00392,outputs=float32'
    ```
  }];
}

def NhwcIoPass : ArmEdge_ModulePass<"nhwc-io"> {
  let summary = "Makes inputs, outputs and state of rank 4 channels-last";
  let description = [{
    Such a tensor gets the shape of `permute(0, 2, 3, 1)`, which
    `armedge.permutation` records, and an `armedge.permute` restores PyTorch's
    order inside. Lowering cancels it against the layout that convolutions
    need. A tensor that has a permutation already is left alone, and so is an
    input whose last axis the model itself makes the channels.
  }];
}

def PlaceTailsPass : ArmEdge_ModulePass<"place-tails", [
    Option<"needsNms", "needs-nms", "bool", "false",
           "Leave a model without `armedge.nms` as it is">]> {
  let summary = "Leaves what follows a long topk or a suppression to the CPU, in float";
  let description = [{
    A *selection* is an `armedge.nms`, or a sort whose positions or head the
    model uses and that `armedge-decompose` will not replace. Its *tail* is the
    indexing, data movement and plain arithmetic that follows, as far as the
    cost model finds the NPU no faster. The ops of a tail get the marks
    `armedge.cpu` and `armedge.keep_float`.

    So do the ops ahead of it that serve nothing else, where they would round
    unlike numbers to one scale: concats, casts of integers, and the arithmetic
    that sets the boxes of different classes apart. To the same end, a slice of
    a concat reads the concat's operand, even through views.
  }];
}

def PartitionPass : ArmEdge_ModulePass<"partition", [
    Option<"requireNpu", "require-npu", "bool", "false",
           "Make it an error for an op to stay on the CPU">]> {
  let summary = "Tags each op with its NPU region, or with why it stays on the CPU";
  let description = [{
    Sets `armedge.region` and `armedge.cpu`, and changes nothing else. Regions
    are numbered in the order in which they run, and there are as few as the ops
    on the CPU between them allow. Each refused op gets a remark with its layer,
    the limit that it broke and a remedy. An `armedge.cpu` mark that an op has
    already keeps it off the NPU. The tail of a selection stays on the CPU too, as
    for `armedge-place-tails`, and has no remarks of its own.

    If no op is refused, the model is one region, even if it only moves data,
    and its `return` is tagged too. Otherwise a view, or an op on constants
    alone, stays on the CPU unless it adjoins real work on the NPU. A stored
    tensor is tagged if all its users lie in one region.
  }];
}

def OutlinePass : ArmEdge_ModulePass<"outline"> {
  let summary = "Moves each NPU region into a function of its own";
  let description = [{
    The ops that `armedge-partition` tagged with region `N` become the function
    `npuN`, and a call takes their place. Stored tensors are copied to each
    function that uses them.

    A region that holds the `return` takes all the model's inputs and gives all
    its outputs, in their order, unused and repeated ones too. For one that is
    float on an integer target, it takes or gives the quantized tensor.
  }];
}

def AdoptTosaPass : ArmEdge_ModulePass<"adopt-tosa", [
    ListOption<"shapes", "shapes", "std::string",
               "Input shapes, each of the form [NAME=]1x224x224x3">,
    ListOption<"types", "types", "std::string",
               "Scales, each of the form [NAME=]TYPE:SCALE[:ZERO_POINT]">]> {
  let summary = "Makes TOSA from another tool a program of one NPU region";
  let description = [{
    The entry function, which holds TOSA ops only, becomes the region `npu0`
    behind a `main` that calls it. Shapes become static: a dynamic batch is 1
    unless `shapes` says otherwise. Unsigned and quantized types stay in the
    signature of `main`, and the region works on their storage. The names that
    TensorFlow gave the inputs and outputs are kept.

    TOSA needs no scales, so an input or output of plain integers may well hold
    codes. It gets the quantized type that `types` states, with the names of
    `armedge-quantize-io`, or else the mark `armedge.unknown_scale`.
  }];
  let dependentDialects = ["::mlir::armedge::ArmEdgeDialect", "::mlir::tosa::TosaDialect"];
}

#endif // ARMEDGE_PARTITION_PASSES_TD
