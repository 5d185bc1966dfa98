#ifndef ARMEDGE_FITTING_PASSES_TD
#define ARMEDGE_FITTING_PASSES_TD

include "armedge/Pass/Base.td"

def CentreNormInputsPass : ArmEdge_Pass<"centre-norm-inputs"> {
  let summary = "Turns layer norms into RMS norms by centring what writes their input";
  let description = [{
    Applies to tensors that only layer norms read, and that are sums of the
    results of layers, of embeddings and of stored tensors, as the residual
    stream of a pre-norm transformer is. Each term loses its mean over the
    channels, unless that would make the weights of quiet channels coarser.
  }];
}

def ComposeLayersPass : ArmEdge_Pass<"compose-layers"> {
  let summary = "Makes one layer of two with nothing between them";
  let description = [{
    The second is a linear layer or a 1x1 convolution, and the only user of the
    first. Both must have the same rule, and the target's cost model must find
    their product clearly cheaper.
  }];
}

def ComputeNeededRowsPass : ArmEdge_Pass<"compute-needed-rows"> {
  let summary = "Moves slices ahead of the ops whose rows they discard";
  let description = [{
    A slice moves through elementwise ops, views, linear layers, convolutions,
    matrix products, and reductions along other axes. It stops at a tensor that
    is needed whole, and moves only as far as it saves cycles.
  }];
}

def CountInIntegersPass : ArmEdge_ModulePass<"count-in-integers", [
    Option<"samples", "samples", "std::string", "",
           "Samples of the inputs, which tell which of them count">]> {
  let summary = "Turns a counter in a float buffer into an int32";
  let description = [{
    State that only steps by stored amounts, wraps, is clamped or is reset
    becomes int32, and stays exact however long the stream. If its steps are
    not whole, it counts in units of its step, or of a small part of its period.

    Where a position is converted to float, its comparisons and remainders with
    stored numbers are made on the integers. On a float target the pass does
    nothing.
  }];
}

def DecomposePass : ArmEdge_Pass<"decompose"> {
  let summary = "Rewrites ops that the target lacks into ops that it has";
  let description = [{
    Runs on floats, so that each new value gets a range of its own. The new ops
    inherit the layer and the quantization rule of the op that they replace. An
    op that a rule leaves in float stays whole.

    A slice that lies within or beside a slice that was written in place reads
    the written values or the earlier tensor, and so keeps their range.
  }];
}

def DropConstantChannelsPass : ArmEdge_Pass<"drop-constant-channels"> {
  let summary = "Moves channels that the weights show to be constant into the next bias";
  let description = [{
    Follows a layer's channels through activations, depthwise convolutions,
    pools and views to the layers that mix them. A channel goes if its weights
    are all but zero, and its share in every output of those layers is below
    float's rounding. One that padding makes uneven stays. No samples are used.
  }];
}

def FoldAffinePass : ArmEdge_Pass<"fold-affine"> {
  let summary = "Folds constant factors and offsets into neighbouring weights";
  let description = [{
    An `add`, `sub` or `mul` by one stored value per channel goes into the
    convolution, linear layer or norm before it. The gain and bias of a norm go
    into the linear layers after it, if those are its only users.
  }];
}

def FoldBatchNormPass : ArmEdge_Pass<"fold-batch-norm"> {
  let summary = "Folds batch norm into the convolution or linear layer before it";
  let description = [{
    The norm must use its running statistics and be the layer's only user. An
    observer on the weight keeps its quantized type: quantization-aware training
    has measured the weight as the norm scales it.
  }];
}

def FoldPaddingPass : ArmEdge_Pass<"fold-padding"> {
  let summary = "Moves padding into the attributes of a convolution";
  let description = [{
    Zeros padded before a convolution become its own padding, which costs no
    cycles. A slice after it that only undoes padding, as in a causal
    convolution, shrinks that padding instead.
  }];
}

def FoldSumsPass : ArmEdge_Pass<"fold-sums"> {
  let summary = "Leaves a sum to the layer that reads it beside one of its terms";
  let description = [{
    `linear(cat(a, b, b + c))` becomes `linear(cat(a, b, c))`, with the weights
    of the sum added to those of `b`. So for a convolution, and a difference.
  }];
}

def FoldUpsamplingPass : ArmEdge_Pass<"fold-upsampling"> {
  let summary = "Convolves an image before its pixels are repeated";
  let description = [{
    A nearest upsampling by whole factors and the convolution after it become
    a transposed convolution, or for a 1x1 kernel change places. If a concat
    lies between, its other channels get a convolution of their own, and the two
    results are added. The target's cost model must find that clearly cheaper.
  }];
}

def HoldSlowStatePass : ArmEdge_ModulePass<"hold-slow-state", [
    Option<"samples", "samples", "std::string", "",
           "Samples of the inputs, which tell how large the state gets">]> {
  let summary = "Keeps rounding from stopping state that moves slowly";
  let description = [{
    State is slow if it is an average that loses at most 1/32 of its value in a
    step, or a total that moves by at most that share of its size. The pass
    marks it, so that calibration asks for 16 bits, and notes the value that an
    average tends to if the samples end before it gets there.

    Where the update has 16 bits already and the share is at most 1/512, the
    state becomes an int32, to which only each step's change is added.
  }];
}

def MergeMagnitudesPass : ArmEdge_Pass<"merge-magnitudes", [
    Option<"preserveTrainable", "preserve-trainable", "bool", "false",
           "Take no trainable matrix for a bank of filters">]> {
  let summary = "Recognizes the root of a sum of squares";
  let description = [{
    `hypot`, a vector's norm, a standard deviation and whatever spells them out
    become one `armedge.magnitude`. Rounded to the width of an activation, the
    squares would leave a quiet value half of its bits. The logarithm or a small
    power of such a sum is computed from its root too. The sum may be that of a
    bank of narrow filters, such as mel filters. On a float target the pass does
    nothing.
  }];
}

def MergeNormsPass : ArmEdge_Pass<"merge-norms"> {
  let summary = "Recognizes norms that are written out as arithmetic";
  let description = [{
    Hand-written layer norm and RMS norm, and `F.normalize`, become one
    `armedge.normalize`. Its squares and their sum then keep 32 bits, where
    separate ops would round each to the width of an activation. Where `eps` is
    added after the root, as in `x.std() + eps`, a factor follows that makes up
    for the difference.
  }];
}

def MergePointwisePass : ArmEdge_Pass<"merge-pointwise"> {
  let summary = "Merges elementwise ops on one tensor, so that they become one table";
  let description = [{
    The result is an `armedge.pointwise` op. It is rounded once, however many ops
    it holds, and may use ops that the NPU lacks, such as `pow` or `where`. A
    clamp that a convolution can apply for free stays outside. On a float target
    the pass does nothing.
  }];
}

def MergeSoftmaxPass : ArmEdge_Pass<"merge-softmax"> {
  let summary = "Recognizes a softmax and its logarithm where they are written out";
  let description = [{
    Exponentials divided by their sum, the logarithm of a softmax and
    `x - logsumexp(x)` become one `armedge.softmax`, whose inner values are
    wide. A maximum that is subtracted first changes nothing, and goes. The
    logarithm of a sum of exponentials is taken from a softmax as well, so that
    no exponential needs a range. On a float target the pass does nothing.
  }];
}

def MergeSpectraPass : ArmEdge_Pass<"merge-spectra"> {
  let summary = "Recognizes the logarithm of a power spectrum, from the signal on";
  let description = [{
    Convolutions or linear layers on one signal, the sums of their squares in
    pairs, perhaps a root and a bank of filters, and a logarithm become one
    `armedge.log_spectrum`. Any moves, positive factors, an eps and a clamp may
    lie between. Rounded one by one, even in 16 bits, these ops would lose the
    quiet bands and the quiet frames. On a float target the pass does nothing.
  }];
}

def MultiplyDistancesPass : ArmEdge_Pass<"multiply-distances"> {
  let summary = "Computes the distances between all pairs of points by a matrix product";
  let description = [{
    Applies to Euclidean distances and their squares, as `cdist` or broadcasting
    spells them. The product and the squared lengths cancel for near points, so
    they get 16 bits, the points are centred, and stored ones are rounded to
    int8 first. Under a scheme of 16 bits, and on a float target, the
    differences stay.
  }];
}

def NarrowIntegersPass : ArmEdge_ModulePass<"narrow-integers", [
    Option<"samples", "samples", "std::string", "",
           "Samples of the inputs, which tell how large their integers are">]> {
  let summary = "Turns int64 tensors into int32 wherever their values fit";
  let description = [{
    The NPU has no int64, which PyTorch uses for token ids and all indices. The
    pass bounds each integer tensor, starting from the constants, and narrows
    the ops whose tensors all fit, the model's inputs, outputs and state with
    them. Other ops keep int64, behind casts, and run on the CPU.

    An int64 input becomes int32 unless a sample exceeds that, and a float that
    is cast to int64 is taken to fit as well. An index is taken to lie within its
    axis. Where this proves too little, as
    for `ids + 1`, each input is taken to stay within 16 times its largest
    sample, or 1024 if that is more, and whatever has no samples within 2^20.
    A warning then names the inputs that matter, with these bounds doubled for as
    long as all still fits.
  }];
}

def ShrinkBroadcastsPass : ArmEdge_Pass<"shrink-broadcasts"> {
  let summary = "Leaves it to a binary op to repeat its smaller operand";
  let description = [{
    An operand that was expanded, or a stored one that repeats along an axis, is
    read at its own size. A maximum or minimum with one number becomes a clamp.
  }];
}

def SplitLayersPass : ArmEdge_Pass<"split-layers"> {
  let summary = "Gives each slice of a layer's channels a layer of its own";
  let description = [{
    Applies where the result of a convolution or linear layer is used only by a
    few slices of its channels, as by `chunk`, or by the queries, keys and values
    of attention. Reshapes and permutes may lie between. Each part gets a range
    of its own, and the NPU can fuse the activation that follows it.
  }];
}

def TabulatePositionsPass : ArmEdge_ModulePass<"tabulate-positions", [
    Option<"samples", "samples", "std::string", "",
           "Samples of the inputs, which tell which of them count, and their signs">,
    Option<"preserveTrainable", "preserve-trainable", "bool", "false",
           "Put no trainable tensor into a table">]> {
  let summary = "Replaces what depends only on a position by a table";
  let description = [{
    A position is bounded by what it indexes, by a remainder or a clamp, or by
    its type. Each function of it and of stored tensors, other than a linear
    one, becomes an `armedge.take` from a table of at most 8192 rows and 2^18
    elements. Beyond that, a function that levels off still gets a table, and
    the angle of a sine or cosine is reduced to one turn in integers.

    The ops through which a bounded position reaches floats get the mark
    `armedge.position`, so that calibration covers its bounds. On a float target
    the pass does nothing.
  }];
}

def StackGroupedHeadsPass : ArmEdge_Pass<"stack-grouped-heads"> {
  let summary = "Spares grouped-query attention the copies of its keys and values";
  let description = [{
    Where several neighbouring matrices of a product meet copies of the same
    right-hand side, they become the rows of one taller matrix.
  }];
}

def TakePixelsPass : ArmEdge_ModulePass<"take-pixels", [
    ListOption<"means", "means", "std::string", "The entries of --input-mean">,
    ListOption<"stds", "stds", "std::string", "The entries of --input-std">,
    Option<"samples", "samples", "std::string", "",
           "Samples of the inputs, against which those two are checked">]> {
  let summary = "Lets a model read a camera's uint8 pixels as they are";
  let description = [{
    This is for a uint8 image that the model converts to floats, and for a float
    image with `means` or `stds`. The argument then holds `pixel - zero_point`,
    as its mark `armedge.pixels` says. It is exact in 8 bits, and uint8 on the
    device.

    The constants that scale and shift its channels go into the weights of the
    layers that read it. Where one of those pads, that takes a mean which is the
    same pixel in all channels, and on a U85 the pixel 128. Otherwise they become
    one depthwise convolution.
  }];
}

def TruncateCastsPass : ArmEdge_Pass<"truncate-casts"> {
  let summary = "Drops the fraction of a float before rounding can carry it over";
  let description = [{
    Where a function of one tensor is cast to integers, a `trunc` joins that
    function, so that its table gives whole numbers. Where an integer is divided
    by a whole number in float, only to be rounded, the integers are divided
    instead, which is exact; where both vary, the quotient is moved off the whole
    numbers. On a float target the pass does nothing.
  }];
}

def UnrollControlFlowPass : ArmEdge_Pass<"unroll-control-flow"> {
  let summary = "Replaces branches by selection, and unrolls loops";
  let description = [{
    A `cond` becomes the branch that a constant condition takes, or else both
    branches and a `where`, provided that neither can fail when it is not
    chosen. A `while` is unrolled if its number of iterations follows from
    constants and it becomes no more than 8192 ops. What is left is marked for
    the CPU, with the reason.
  }];
}

def UnstackReductionsPass : ArmEdge_Pass<"unstack-reductions"> {
  let summary = "Turns a reduction over stacked tensors into elementwise ops";
  let description = [{
    Applies to the maximum or minimum of up to eight tensors, and to the sum or
    mean of two.
  }];
}

#endif // ARMEDGE_FITTING_PASSES_TD
