// Convolutions and matrix products. Included by Ops.td.

class ArmEdge_WeightedOp<string mnemonic, list<string> overrides = []>
    : ArmEdge_TensorOp<mnemonic, "Observed", [ArmEdge_WeightedOpInterface],
                       overrides # ["getOperandRole", "fusesClamp"]> {
  let results = (outs ArmEdge_RealTensor:$result);
  let extraClassDeclaration = "int64_t getChannelAxis();";
}

def ArmEdge_ConvOp : ArmEdge_WeightedOp<"conv", ["getWeightChannelAxis"]> {
  let summary = "A convolution in one to three dimensions";
  let description = [{
    The input is `[N, C, spatial...]` and the weight `[O, C/groups, kernel...]`,
    or `[C, O/groups, kernel...]` if `transposed`. The padding of a transposed
    convolution is cut off its result; PyTorch's `output_padding` is subtracted
    from `pad_after`, which may then be negative.

    The bias stays `f32` in a quantized op. Lowering rounds it to the units of
    the accumulator, which may be wider than any quantized type.

    ```mlir
    %y = armedge.conv %x, %w, %b {stride = array<i64: 2, 2>, dilation = array<i64: 1, 1>,
             pad_before = array<i64: 1, 1>, pad_after = array<i64: 1, 1>}
        : (tensor<1x3x8x8xf32>, tensor<4x3x3x3xf32>, tensor<4xf32>) -> tensor<1x4x4x4xf32>
    ```
  }];
  let arguments = (ins
    ArmEdge_RealTensor:$input, ArmEdge_RealTensor:$weight, Optional<ArmEdge_FloatTensor>:$bias,
    DenseI64ArrayAttr:$stride, DenseI64ArrayAttr:$dilation,
    DenseI64ArrayAttr:$pad_before, DenseI64ArrayAttr:$pad_after,
    DefaultValuedAttr<ArmEdge_IntAttr, "1">:$groups, UnitAttr:$transposed);
}

def ArmEdge_LinearOp : ArmEdge_WeightedOp<"linear"> {
  let summary = "Multiplies the last axis by a transposed weight and adds a bias";
  let description = [{
    The bias stays `f32` in a quantized op, as that of `armedge.conv` does.

    ```mlir
    %y = armedge.linear %x, %w, %b
        : (tensor<2x8xf32>, tensor<4x8xf32>, tensor<4xf32>) -> tensor<2x4xf32>
    ```
  }];
  let arguments = (ins ArmEdge_RealTensor:$input, ArmEdge_RealTensor:$weight,
                       Optional<ArmEdge_FloatTensor>:$bias);
}

def ArmEdge_MatmulOp : ArmEdge_TensorOp<"matmul", "Observed"> {
  let summary = "Multiplies the matrices in the last two axes; the others broadcast";
  let description = [{
    ```mlir
    %y = armedge.matmul %a, %b : (tensor<3x2x8xf32>, tensor<8x5xf32>) -> tensor<3x2x5xf32>
    ```
  }];
  let arguments = (ins ArmEdge_RealTensor:$lhs, ArmEdge_RealTensor:$rhs);
  let results = (outs ArmEdge_RealTensor:$result);
}
