// Ops that combine the elements along axes, the norms among them. Included by Ops.td.

def ArmEdge_ReduceOp : ArmEdge_TensorOp<"reduce", ""> {
  let summary = "Combines the elements along `axes`, which stay with size 1";
  let description = [{
    The axes ascend. On bools, `max` is `any` and `min` is `all`.

    ```mlir
    %y = armedge.reduce mean %x {axes = array<i64: 2, 3>}
        : (tensor<1x3x8x8xf32>) -> tensor<1x3x1x1xf32>
    ```
  }];
  let arguments = (ins ArmEdge_ReduceKind:$kind, ArmEdge_Tensor:$input, DenseI64ArrayAttr:$axes);
  let assemblyFormat = "$kind " # operandsAndTypes;
}

def ArmEdge_MagnitudeOp : ArmEdge_TensorOp<"magnitude", "Observed"> {
  let summary = "The root of a sum of squares";
  let description = [{
    Squares each input, multiplies it by its positive entry of `factors`, and
    takes the root of their sum plus `eps`. Several inputs broadcast. A single
    one may instead be summed along `axes`, which ascend and stay with size 1.
    The squares and their sum are never rounded to the width of an activation.

    ```mlir
    %y = armedge.magnitude %re, %im {axes = array<i64>, eps = 0.0, factors = array<f64: 1.0, 1.0>}
        : (tensor<2x8xf32>, tensor<2x8xf32>) -> tensor<2x8xf32>
    ```
  }];
  let arguments = (ins Variadic<ArmEdge_RealTensor>:$inputs, DenseF64ArrayAttr:$factors,
                       DenseI64ArrayAttr:$axes, ArmEdge_RealAttr:$eps);
  let results = (outs ArmEdge_RealTensor:$result);
  let extraClassDeclaration = [{
    /// The targets add up no more squares than this along the axes.
    static constexpr int64_t kMaxLength = 65536;
  }];
}

def ArmEdge_CumsumOp : ArmEdge_TensorOp<"cumsum", "Observed"> {
  let summary = "The running sum along one axis";
  let description = [{
    ```mlir
    %y = armedge.cumsum %x {axis = 1} : (tensor<2x8xf32>) -> tensor<2x8xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input, ArmEdge_IntAttr:$axis);
}

def ArmEdge_ArgmaxOp : ArmEdge_TensorOp<"argmax", "Shared"> {
  let summary = "The first position of the largest element, or with `smallest` of the smallest";
  let description = [{
    ```mlir
    %i = armedge.argmax %x {axis = 1} : (tensor<2x8xf32>) -> tensor<2x1xi64>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input, ArmEdge_IntAttr:$axis, UnitAttr:$smallest);
  let results = (outs ArmEdge_IndexTensor:$result);
}

def ArmEdge_SortOp : ArmEdge_TensorOp<"sort", "Shared"> {
  let summary = "Sorts along one axis, stably";
  let description = [{
    With `indices`, returns where each sorted element came from.

    ```mlir
    %y = armedge.sort %x {axis = 1, descending} : (tensor<2x8xf32>) -> tensor<2x8xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input, ArmEdge_IntAttr:$axis, UnitAttr:$descending,
                       UnitAttr:$indices);
}

def ArmEdge_SoftmaxOp : ArmEdge_TensorOp<"softmax", "Observed", [], ["getCodomain"]> {
  let summary = "Softmax along one axis, or with `log` its logarithm";
  let description = [{
    ```mlir
    %p = armedge.softmax %x {axis = 1} : (tensor<2x8xf32>) -> tensor<2x8xf32>
    ```
  }];
  let arguments = (ins ArmEdge_RealTensor:$input, ArmEdge_IntAttr:$axis, UnitAttr:$log);
  let results = (outs ArmEdge_RealTensor:$result);
}

class ArmEdge_NormOp<string mnemonic, string leadingOperands, list<Trait> traits>
    : ArmEdge_ImpureTensorOp<mnemonic, "Observed", traits # [AttrSizedOperandSegments],
                             ["getOperandRole"]> {
  let results = (outs ArmEdge_RealTensor:$result);
  let assemblyFormat = leadingOperands # " (`weight` $weight^)? (`bias` $bias^)? "
                       "attr-dict `:` functional-type(operands, results)";
}

def ArmEdge_NormalizeOp : ArmEdge_NormOp<"normalize", "$input", [Pure]> {
  let summary = "`(x - mean) / sqrt(variance + eps) * weight + bias`, over `axes`";
  let description = [{
    Models layer, group and instance norm, and with `uncentered`, which takes
    the mean as 0, RMS norm. The axes ascend. `weight` and `bias` broadcast to
    the input, and stay `f32` in a quantized op.

    ```mlir
    %y = armedge.normalize %x weight %g {axes = array<i64: 1>, eps = 1.0e-5}
        : (tensor<2x8xf32>, tensor<8xf32>) -> tensor<2x8xf32>
    ```
  }];
  let arguments = (ins
    ArmEdge_RealTensor:$input, Optional<ArmEdge_FloatTensor>:$weight,
    Optional<ArmEdge_FloatTensor>:$bias, DenseI64ArrayAttr:$axes, ArmEdge_RealAttr:$eps,
    UnitAttr:$uncentered);
}

def ArmEdge_BatchNormOp : ArmEdge_NormOp<"batch_norm", "$input `,` $mean `,` $variance",
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Normalizes each channel, axis 1, by its running statistics";
  let description = [{
    While `training`, it uses the batch's own statistics and moves the running
    ones towards them by `momentum`.

    ```mlir
    %y = armedge.batch_norm %x, %mean, %variance {eps = 1.0e-5, momentum = 0.1}
        : (tensor<2x8xf32>, tensor<8xf32>, tensor<8xf32>) -> tensor<2x8xf32>
    ```
  }];
  let arguments = (ins
    ArmEdge_RealTensor:$input, ArmEdge_FloatTensor:$mean, ArmEdge_FloatTensor:$variance,
    Optional<ArmEdge_FloatTensor>:$weight, Optional<ArmEdge_FloatTensor>:$bias,
    ArmEdge_RealAttr:$eps, ArmEdge_RealAttr:$momentum, UnitAttr:$training);
}
