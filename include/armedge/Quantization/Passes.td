#ifndef ARMEDGE_QUANTIZATION_PASSES_TD
#define ARMEDGE_QUANTIZATION_PASSES_TD

include "armedge/Pass/Base.td"

def AdoptQParamsPass : ArmEdge_ModulePass<"adopt-qparams", [
    Option<"hasSamples", "has-samples", "bool", "false", "Whether calibration will have samples">]> {
  let summary = "Keeps the scales of a model that PT2E has quantized";
  let description = [{
    Each pair of `armedge.quantize` and `armedge.dequantize` becomes an observer
    that has its type already, with uint8 shifted to int8. Stored codes become
    floats again, and a layer keeps its weight's type as `armedge.weight_type`.
    Limits narrower than an activation's storage become a clamp. An op whose
    result is quantized in several ways is repeated, and such an input becomes
    int16, unless one type refines the others. Ops that the export left in float
    are marked to stay so. The model is then legalized as any other,
    and needs no samples unless that creates a tensor with a range of its own.

    In a function that is marked `armedge.partly_quantized`, as one from ONNX or
    TFLite is, `has-samples` leaves the float ops to calibration instead.
  }];
}

def AssignRulesPass : ArmEdge_ModulePass<"assign-rules", [
    Option<"scheme", "scheme", "std::string", "", "The global scheme, such as int8, a16w8 or a8w4">,
    Option<"config", "config", "std::string", "", "The path of a rule file">,
    Option<"rules", "rules", "std::string", "", "Further rules, separated by semicolons">,
    Option<"summary", "summary", "bool", "false",
           "Have armedge-share-qspecs report what each rule came to">,
    Option<"detail", "detail", "bool", "false", "As summary, with a row for each op">,
    Option<"listFloat", "list-float", "bool", "false",
           "Name the ops that stay float and whole in a remark, if there are any">]> {
  let summary = "Marks each op with the quantization rule that it falls under";
  let description = [{
    The last rule that matches an op wins. The op gets its scheme as
    `armedge.scheme`, or else `armedge.keep_float`; an op without either has the
    global scheme, which is a mark on the module. The pass runs before
    decomposition, which hands an op's marks on to its parts.

    docs/quantization.md describes the rules. A name that matches nothing is a
    warning.
  }];
}

def FoldSlicedConcatsPass : ArmEdge_Pass<"fold-sliced-concats"> {
  let summary = "Takes a slice of a concat from the operand in which it lies";
  let description = [{
    A detector's scores that are joined with its boxes and then split off again
    would otherwise be rounded to the scale of the boxes.
  }];
}

def ChooseRuntimeWeightsPass : ArmEdge_ModulePass<"choose-runtime-weights"> {
  let summary = "Marks the matrix products that are faster as convolutions";
  let description = [{
    On a U55 or U65, a product of two computed tensors gets the mark
    `armedge.runtime_weights` where [packing its second operand as
    weights](runtime-weights.md) pays. Annotation then gives that operand 8 bits
    about zero, in any scheme. A compile runs this only under `--runtime-weights`.
  }];
}

def AnnotatePass : ArmEdge_ModulePass<"annotate"> {
  let summary = "Places observers around the ops that have a range of their own";
  let description = [{
    Observes the operands, weights and result of each such op, and the model's
    inputs. A convolution, linear layer, addition or product is observed after
    the clamp that follows it, and while it is trained after its batch norm.

    A result gets the width of its widest reader, and narrower readers get an
    observer of their own. Observers that are there already are kept. Ops that
    have no integer lowering stay float. A layer whose scheme is `sparse` gets
    `armedge.sparse`, if the target can run it so.
  }];
}

def ShareQSpecsPass : ArmEdge_ModulePass<"share-qspecs"> {
  let summary = "Gives ops that only move or select data one type on all their edges";
  let description = [{
    Such ops form clusters. Each float edge of a cluster gets an observer, and
    all but the first in the graph name that one, the root, in `shares`. The two
    sides of a state tensor are tied in the same way.

    A cluster has the width that a rule gives its members, or else that of its
    widest producer, or else of its widest user. With nothing quantized around
    it, it stays float and gets one remark.
  }];
}

def InferRolesPass : ArmEdge_ModulePass<"infer-roles"> {
  let summary = "Marks the observers of masks, thresholds and a softmax's scores";
  let description = [{
    Follows each mask from the op that writes it, and needs no samples.
    `armedge.masks` holds the two values at or beyond which a tensor may hold
    finite masks. `armedge.threshold_of` names the observer that a stored
    threshold is compared with, and `armedge.softmax_axes` tells how a softmax
    reads a tensor. Training learns these facts from the marks alone.
  }];
}

defvar ArmEdge_SamplesOption =
    Option<"samples", "samples", "std::string", "", "The path of the samples">;
defvar ArmEdge_RangeOptions = [
    Option<"observer", "observer", "std::string", "",
           "How ranges are chosen: histogram (the default), percentile or minmax">,
    Option<"maxSamples", "max-samples", "unsigned", "0",
           "Use an even spread of no more samples than this; 0 uses all">];
defvar ArmEdge_RoundingOptions = [
    Option<"compensate", "compensate-rounding", "bool", "false",
           "Round weights by GPTQ, so that their errors cancel in each layer's result">,
    Option<"compensateCoarse", "compensate-coarse", "bool", "false",
           "Do so for weights of fewer than 8 bits or of one scale, as far as the samples can tell">];

def ChooseRangesPass : ArmEdge_ModulePass<"choose-ranges",
    !listconcat([ArmEdge_SamplesOption], ArmEdge_RangeOptions)> {
  let summary = "Chooses the scale and zero point of each activation from samples";
  let description = [{
    Infers the roles, runs the float model once over the samples, and records a
    `quantized_type` on each observer that lacks one, except those of weights.
    The result does not depend on the number of threads. State passes from
    sample to sample. If only stored tensors lack a type, no samples are needed.

    No codes go to values that a clamp, a slice, a softmax or a saturating
    function discards, nor to masks; `armedge.relevant_range` records where
    readers stop telling values apart. A product by a positive number is folded
    into a scale. A cluster is cut ahead of an op that joins tensors, where one
    scale would flatten a member that has readers of its own. A comparison with a
    stored threshold that no code reaches gets a fixed result there.

    Weights and biases stay exact. Each convolution and linear op gets
    `armedge.input_means`, for bias correction.
  }];
}

def RoundWeightsPass : ArmEdge_ModulePass<"round-weights",
    !listconcat([ArmEdge_SamplesOption], ArmEdge_RoundingOptions)> {
  let summary = "Chooses the scales of each weight, and how its values round";
  let description = [{
    By default each value rounds to its nearest code, and stays exact until
    conversion. GPTQ replaces the stored values, and keeps the exact ones as
    `armedge.exact`. With `compensate-rounding`, it runs the float and the
    quantized model side by side on up to 64 samples, so that each weight also
    makes up for the rounding before it, and leaves the mean error that remains
    as `armedge.bias_shift`.

    The weight of an op with `armedge.sparse` loses two of every four values: by
    GPTQ whatever the options, or without samples the smallest.
  }];
}

def CorrectBiasPass : ArmEdge_ModulePass<"correct-bias", [ArmEdge_SamplesOption]> {
  let summary = "Takes the mean error of rounding out of each bias";
  let description = [{
    Moves each bias until the op's mean result is the float model's. A model
    without state that runs 8 samples within the budget of work is measured,
    with all the rounding before each op. For another, or without samples, the
    error of the op's own weight is computed from `armedge.input_means`.
  }];
}

def CalibratePass : ArmEdge_ModulePass<"calibrate",
    !listconcat([ArmEdge_SamplesOption], ArmEdge_RangeOptions,
                [Option<"correctBias", "correct-bias", "bool", "true",
                        "Take the mean error of rounding out of each bias">],
                ArmEdge_RoundingOptions)> {
  let summary = "Runs armedge-choose-ranges, armedge-round-weights and armedge-correct-bias";
}

def FactorWeightsPass : ArmEdge_ModulePass<"factor-weights", [ArmEdge_SamplesOption]> {
  let summary = "Makes two linear layers of one whose scheme has a `rank`";
  let description = [{
    The features between the two are the principal components of the layer's
    result, each scaled to the same variance. They follow the samples as far as
    those are enough to show them, and otherwise the weight alone. A layer
    stays whole where the two would have no fewer weights.
  }];
}

def SplitOutliersPass : ArmEdge_ModulePass<"split-outliers", [ArmEdge_SamplesOption]> {
  let summary = "Computes the few widest channels between two layers apart";
  let description = [{
    It acts under the rule `outliers = apart`. Where a layer feeds another
    through an activation that no factor passes, such as GELU, and eight of its
    many channels set most of the range, those get small layers of their own,
    in 16 bits. The two results are added. The float model computes what it
    did.
  }];
}

def EqualizePass : ArmEdge_ModulePass<"equalize", [
    Option<"samples", "samples", "std::string", "", "The path of the samples">,
    Option<"outliers", "migrate-outliers", "bool", "false",
           "Also even out the results of norms">,
    Option<"crosses", "cross-activations", "bool", "false",
           "Also cross hardswish, SiLU and their kin, products and branches">]> {
  let summary = "Evens out the ranges of a tensor's channels, which share one scale";
  let description = [{
    This is cross-layer equalization.
    Where a layer feeds other layers through nothing but ReLUs, pools and the
    like, its weights multiply each small channel by a factor and theirs divide
    it out again. No channel is raised beyond half the bound of a clamp on any
    sample, so the float model computes what it did. The factors are those for
    which the estimated noise of the activations and of the later weights is
    least, and a tensor with little to gain is left alone. Without samples, or
    once observers are placed, the pass does nothing.

    With `cross-activations`, the factors also pass through a product with
    another tensor, as in a squeeze-and-excite block, and through any function
    that can be written as `x * gate(x)` with a smooth and bounded gate. There
    `x` is raised, and the gate reads it after a product with the inverse
    factors. A reader that can take no factor, such as a residual sum, gets
    such a product too. These ops cost cycles, so they are only added where
    the noise is large and most of it goes away.
  }];
}

def ConvertPass : ArmEdge_ModulePass<"convert"> {
  let summary = "Replaces observers by quantized types";
  let description = [{
    Ops with observers all around them get quantized operands and results, and
    their stored tensors become codes. `armedge.quantize` and
    `armedge.dequantize` remain where float meets integer, the function's
    boundary included, and `armedge.requantize` between two types. A weight's
    scale is raised where its bias would overflow the accumulator, and lowered
    where the weight is all zeros.
  }];
}

#endif // ARMEDGE_QUANTIZATION_PASSES_TD
