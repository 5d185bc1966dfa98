// Where real values are measured and rounded. Included by Ops.td.

def ArmEdge_ObserveOp : ArmEdge_TensorOp<"observe", "None"> {
  let summary = "Marks a value that will be quantized";
  let description = [{
    Returns its operand. Calibration and training measure the value here and
    record their choice as `quantized_type`, which conversion then applies.

    The codes span all of `bits`, or if `symmetric` a range centred on a zero
    point of 0. With `axis`, each channel has a scale of its own. An observer
    that `shares` with the earlier observer of that name contributes its values
    to that one's range and takes its type.

    ```mlir
    %a = armedge.observe "a" %x {bits = 8} : (tensor<4xf32>) -> tensor<4xf32>
    %b = armedge.observe "b" %y {bits = 8, shares = "a"} : (tensor<4xf32>) -> tensor<4xf32>
    ```
  }];
  let arguments = (ins
    StrAttr:$name, ArmEdge_FloatTensor:$input, ArmEdge_IntAttr:$bits, UnitAttr:$symmetric,
    OptionalAttr<ArmEdge_IntAttr>:$axis, OptionalAttr<StrAttr>:$shares,
    OptionalAttr<TypeAttr>:$quantized_type);
  let results = (outs ArmEdge_FloatTensor:$result);
  let assemblyFormat = "$name " # operandsAndTypes;
}

def ArmEdge_QuantizeOp : ArmEdge_TensorOp<"quantize", "None"> {
  let summary = "Rounds floats to codes";
  let description = [{
    Computes `zero_point + rint(x * (1.0f / scale))` in `f32`, clamped to the
    type's range.

    ```mlir
    %q = armedge.quantize %x : (tensor<4xf32>) -> tensor<4x!quant.uniform<i8:f32, 0.5:3>>
    ```
  }];
  let arguments = (ins ArmEdge_FloatTensor:$input);
  let results = (outs ArmEdge_QuantizedTensor:$result);
  let hasCanonicalizeMethod = 1;
}

def ArmEdge_DequantizeOp : ArmEdge_TensorOp<"dequantize", "None"> {
  let summary = "The floats that codes stand for";
  let description = [{
    ```mlir
    %x = armedge.dequantize %q : (tensor<4x!quant.uniform<i8:f32, 0.5:3>>) -> tensor<4xf32>
    ```
  }];
  let arguments = (ins ArmEdge_QuantizedTensor:$input);
  let results = (outs ArmEdge_FloatTensor:$result);
}

def ArmEdge_RequantizeOp : ArmEdge_TensorOp<"requantize", "None"> {
  let summary = "Converts from one quantized type to another";
  let description = [{
    ```mlir
    %w = armedge.requantize %q
        : (tensor<4x!quant.uniform<i8:f32, 0.5:3>>) -> tensor<4x!quant.uniform<i16:f32, 0.002>>
    ```
  }];
  let arguments = (ins ArmEdge_QuantizedTensor:$input);
  let results = (outs ArmEdge_QuantizedTensor:$result);
  let hasFolder = 1;
}
