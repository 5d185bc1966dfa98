// Ops that work element by element. Included by Ops.td.

def ArmEdge_UnaryOp : ArmEdge_TensorOp<"unary", "Observed", [], ["getCodomain"]> {
  let summary = "Applies a function to each element";
  let description = [{
    The kinds have the meaning of ATen's functions of the same name; on bools,
    `bitwise_not` is logical. These take `coefficients`:

    | Kind | Coefficients |
    |---|---|
    | `leaky_relu` | negative slope |
    | `elu` | alpha, scale, input scale |
    | `softplus` | beta, threshold |
    | `threshold` | threshold, value |
    | `hardshrink`, `softshrink` | lambda |
    | `logit` | eps, negative for none |

    ```mlir
    %y = armedge.unary leaky_relu %x {coefficients = array<f64: 0.1>}
        : (tensor<4xf32>) -> tensor<4xf32>
    ```
  }];
  let arguments = (ins ArmEdge_UnaryKind:$kind, ArmEdge_Value:$input,
                       DefaultValuedOptionalAttr<DenseF64ArrayAttr, "{}">:$coefficients);
  let results = (outs ArmEdge_Value:$result);
  let assemblyFormat = "$kind " # operandsAndTypes;
}

def ArmEdge_BinaryOp : ArmEdge_TensorOp<"binary", "", [], ["fusesClamp"]> {
  let summary = "Applies a function to each pair of elements";
  let description = [{
    Broadcasts as PyTorch does. The operands are converted to the result's
    element type, or for a comparison to the wider of their own. On bools, the
    bitwise kinds are logical. Two scalars give a scalar.

    ```mlir
    %y = armedge.binary add %x, %bias : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
    %m = armedge.binary gt %x, %half : (tensor<2x4xf32>, f64) -> tensor<2x4xi1>
    ```
  }];
  let arguments = (ins ArmEdge_BinaryKind:$kind, ArmEdge_Value:$lhs, ArmEdge_Value:$rhs);
  let results = (outs ArmEdge_Value:$result);
  let assemblyFormat = "$kind " # operandsAndTypes;
  let extraClassDeclaration = [{
    bool isComparison();
    /// With one operand fixed, these are affine in the other.
    bool isAddSubOrMul();
  }];
  let hasCanonicalizeMethod = 1;
}

def ArmEdge_ClampOp : ArmEdge_MovementOp<"clamp"> {
  let summary = "Limits each element to a range";
  let description = [{
    Models `relu`, `relu6`, `hardtanh` and `clamp`. An absent bound is infinite.
    If `min` exceeds `max`, the result is `max`.

    ```mlir
    %relu = armedge.clamp %x {min = 0.0} : (tensor<4xf32>) -> tensor<4xf32>
    ```
  }];
  let arguments = (ins ArmEdge_Tensor:$input, OptionalAttr<ArmEdge_RealAttr>:$min,
                       OptionalAttr<ArmEdge_RealAttr>:$max);
  let extraClassDeclaration = [{
    double getLowerBound();
    double getUpperBound();
  }];
}

def ArmEdge_WhereOp : ArmEdge_TensorOp<"where", "Shared"> {
  let summary = "Chooses each element from one of two operands";
  let description = [{
    All three operands broadcast, and the choices are converted to the result's
    element type.

    ```mlir
    %y = armedge.where %condition, %x, %zero : (tensor<4xi1>, tensor<4xf32>, f64) -> tensor<4xf32>
    ```
  }];
  let arguments = (ins RankedTensorOf<[I1]>:$condition, ArmEdge_Value:$on_true,
                       ArmEdge_Value:$on_false);
}

def ArmEdge_PointwiseOp : ArmEdge_TensorOp<"pointwise", "Observed", [IsolatedFromAbove]> {
  let summary = "Applies the function in its region to each element";
  let description = [{
    Groups elementwise ops that depend on one tensor alone, so that they are
    quantized as a whole and become one table. The region is never quantized.
    It maps a `tensor<?xf32>` to a `tensor<?xf32>`, element by element.

    ```mlir
    %y = armedge.pointwise %x : (tensor<2x4xf32>) -> tensor<2x4xf32> {
    ^bb0(%v: tensor<?xf32>):
      %s = armedge.unary sigmoid %v : (tensor<?xf32>) -> tensor<?xf32>
      %r = armedge.binary mul %v, %s : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
      armedge.yield %r : tensor<?xf32>
    }
    ```
  }];
  let arguments = (ins ArmEdge_RealTensor:$input);
  let results = (outs ArmEdge_RealTensor:$result);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = operandsAndTypes # " $body";
  let hasRegionVerifier = 1;
}
