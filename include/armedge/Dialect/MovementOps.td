// Ops that only move data. Included by Ops.td.

def ArmEdge_ReshapeOp : ArmEdge_MovementOp<"reshape", [ArmEdge_HasDynamicSizes]> {
  let summary = "The same elements, in row-major order, in the result's shape";
  let description = [{
    Models `view`, `reshape`, `flatten`, `squeeze` and their kin. Takes one
    operand for each dynamic dimension of the result; one of them may be -1.

    ```mlir
    %y = armedge.reshape %x, %n : (tensor<?x2x4xf32>, i64) -> tensor<?x8xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input, Variadic<I64>:$dynamic_sizes);
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def ArmEdge_ExpandOp : ArmEdge_MovementOp<"expand", [ArmEdge_HasDynamicSizes]> {
  let summary = "Broadcasts to the result's shape";
  let description = [{
    Takes one operand for each dynamic dimension of the result.

    ```mlir
    %y = armedge.expand %x : (tensor<1x4xf32>) -> tensor<2x3x4xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input, Variadic<I64>:$dynamic_sizes);
  let hasFolder = 1;
}

def ArmEdge_PermuteOp : ArmEdge_MovementOp<"permute"> {
  let summary = "Reorders the dimensions";
  let description = [{
    Dimension `i` of the result is dimension `order[i]` of the input.

    ```mlir
    %y = armedge.permute %x {order = array<i64: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input, DenseI64ArrayAttr:$order);
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

defvar ArmEdge_SliceMethods = [{
  /// The positions that the slice covers. The axis must be static.
  SliceRange getRange();
}];

def ArmEdge_SliceOp : ArmEdge_MovementOp<"slice", [ArmEdge_HasDynamicSizes]> {
  let summary = "Python's `[start:end:step]` along one axis";
  let description = [{
    Bounds may be negative or lie outside the axis; the step is positive. Two
    further operands, if present, stand in for `start` and `end`.

    ```mlir
    %y = armedge.slice %x {axis = 1, start = 1, end = -1} : (tensor<2x6xf32>) -> tensor<2x4xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input, Variadic<I64>:$dynamic_sizes, ArmEdge_IntAttr:$axis,
                       ArmEdge_IntAttr:$start, ArmEdge_IntAttr:$end, DefaultValuedAttr<ArmEdge_IntAttr, "1">:$step);
  let extraClassDeclaration = ArmEdge_SliceMethods;
  let hasFolder = 1;
}

def ArmEdge_UpdateSliceOp : ArmEdge_TensorOp<"update_slice", "Shared",
    [ArmEdge_HasDynamicSizes, AllElementTypesMatch<["input", "values", "result"]>]> {
  let summary = "Replaces the elements that `armedge.slice` would pick";
  let description = [{
    Models `slice_scatter`, and writes through a slice.

    ```mlir
    %y = armedge.update_slice %x, %patch {axis = 0, start = 0, end = 2}
        : (tensor<6xf32>, tensor<2xf32>) -> tensor<6xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input, ArmEdge_Tensor:$values,
                       Variadic<I64>:$dynamic_sizes, ArmEdge_IntAttr:$axis, ArmEdge_IntAttr:$start,
                       ArmEdge_IntAttr:$end, DefaultValuedAttr<ArmEdge_IntAttr, "1">:$step);
  let extraClassDeclaration = ArmEdge_SliceMethods;
  let hasFolder = 1;
}

def ArmEdge_ConcatOp : ArmEdge_TensorOp<"concat", "Shared", [SameOperandsAndResultElementType]> {
  let summary = "Joins tensors along one axis";
  let description = [{
    As in PyTorch, an operand of shape `[0]` fits any other.

    ```mlir
    %y = armedge.concat %a, %b {axis = 1} : (tensor<2x3xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
    ```
  }];
  let arguments = (ins Variadic<ArmEdge_Tensor>:$inputs, ArmEdge_IntAttr:$axis);
  let hasFolder = 1;
}

def ArmEdge_TileOp : ArmEdge_MovementOp<"tile"> {
  let summary = "Repeats the whole tensor along each axis";
  let description = [{
    ```mlir
    %y = armedge.tile %x {repeats = array<i64: 2, 1>} : (tensor<2x3xf32>) -> tensor<4x3xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input, DenseI64ArrayAttr:$repeats);
  let hasFolder = 1;
}

def ArmEdge_PadOp : ArmEdge_MovementOp<"pad"> {
  let summary = "Adds elements before and after each axis";
  let description = [{
    There is one amount per axis, in the order of the axes; none is negative.
    `value` serves the mode `constant`.

    ```mlir
    %y = armedge.pad constant %x {before = array<i64: 0, 1>, after = array<i64: 0, 2>, value = 0.0}
        : (tensor<2x3xf32>) -> tensor<2x6xf32>
    ```
  }];
  let arguments = (ins ArmEdge_PadMode:$mode, ArmEdge_Tensor:$input, DenseI64ArrayAttr:$before,
                       DenseI64ArrayAttr:$after, ArmEdge_RealAttr:$value);
  let assemblyFormat = "$mode " # operandsAndTypes;
  let hasFolder = 1;
}

def ArmEdge_FlipOp : ArmEdge_MovementOp<"flip"> {
  let summary = "Reverses one axis";
  let description = [{
    ```mlir
    %y = armedge.flip %x {axis = 1} : (tensor<2x3xf32>) -> tensor<2x3xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input, ArmEdge_IntAttr:$axis);
}
