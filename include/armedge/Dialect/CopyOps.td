// The ways in which PyTorch copies a tensor. Included by Ops.td.

def ArmEdge_AliasOp : ArmEdge_MovementOp<"alias"> {
  let summary = "Returns its operand";
  let description = [{
    Models `aten.alias`, and with `detach` also `aten.detach`, which stops
    gradients.

    ```mlir
    %y = armedge.alias %x {detach} : (tensor<4xf32>) -> tensor<4xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input, UnitAttr:$detach);
  let hasFolder = 1;
}

def ArmEdge_CloneOp : ArmEdge_MovementOp<"clone"> {
  let summary = "Copies a tensor";
  let description = [{
    Models `aten.clone` and `aten.contiguous`. `restrides` says that in PyTorch
    the copy lies in memory in another order than the operand.

    ```mlir
    %y = armedge.clone %x {memory_format = "channels_last", restrides}
        : (tensor<1x3x8x8xf32>) -> tensor<1x3x8x8xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input, OptionalAttr<StrAttr>:$memory_format,
                       UnitAttr:$restrides);
  let hasFolder = 1;
}

def ArmEdge_CastOp : ArmEdge_TensorOp<"cast", "Observed"> {
  let summary = "Converts to the result's element type";
  let description = [{
    Models `aten.to.dtype`. Floats truncate, integers wrap, and whatever is not
    zero is true.

    ```mlir
    %y = armedge.cast %x : (tensor<4xi64>) -> tensor<4xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input);
  let hasFolder = 1;
}

def ArmEdge_ToCopyOp : ArmEdge_TensorOp<"to_copy", "Observed"> {
  let summary = "Copies to an element type, a device or a memory format";
  let description = [{
    Models `aten._to_copy`, and converts as `armedge.cast` does. `device` is the
    call's argument, if it had one, and `source_device` where the operand lies.

    ```mlir
    %y = armedge.to_copy %x {device = "cpu", source_device = "cuda:0"}
        : (tensor<4xf32>) -> tensor<4xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input, OptionalAttr<StrAttr>:$device,
                       OptionalAttr<StrAttr>:$source_device,
                       OptionalAttr<StrAttr>:$memory_format, UnitAttr:$restrides);
  let hasFolder = 1;
}

def ArmEdge_CopyOp : ArmEdge_TensorOp<"copy", "Observed"> {
  let summary = "`source`, broadcast and converted to the type of `destination`";
  let description = [{
    ```mlir
    %y = armedge.copy %destination, %source : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$destination, ArmEdge_Tensor:$source);
  let hasFolder = 1;
}

def ArmEdge_DropoutOp : ArmEdge_ImpureTensorOp<"dropout", "Shared", [
    AllElementTypesMatch<["input", "result"]>,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "While `training`, zeroes elements at random; otherwise returns its operand";
  let description = [{
    With `channels`, whole channels are zeroed, as in `nn.Dropout2d`.

    ```mlir
    %y = armedge.dropout %x {p = 0.1, training} : (tensor<4xf32>) -> tensor<4xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input, ArmEdge_RealAttr:$p, UnitAttr:$training,
                       UnitAttr:$channels);
  let hasFolder = 1;
}
