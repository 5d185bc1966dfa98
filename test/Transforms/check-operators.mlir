// RUN: split-file %s %t
// RUN: not armedge-opt %t/unknown.mlir --armedge-check-operators 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: not armedge-opt %t/unknown.mlir --armedge-check-operators=allow-training=true 2>&1 | FileCheck %s --check-prefix=ALLOWED
// RUN: not armedge-opt %t/training.mlir --armedge-check-operators 2>&1 | FileCheck %s --check-prefix=TRAINING
// RUN: %keeps %t/training.mlir check-operators allow-training=true
// RUN: %keeps %t/inference.mlir check-operators
// RUN: not armedge-opt %t/computed.mlir --armedge-check-operators=allow-training=true 2>&1 | FileCheck %s --check-prefix=COMPUTED
// RUN: %keeps %t/computed.mlir check-operators

//--- unknown.mlir
// CHECK:      error: 3 operators cannot be compiled:
// CHECK-NEXT:   aten.fft_rfft.default in layer 'head.fft' (net.py:12): unknown operator
// CHECK-NEXT:   aten.grid_sampler.default in layer 'warp': bicubic sampling
// CHECK-NEXT:   remedy: write these layers with supported operators, or move them out of the model{{$}}
// CHECK-NEXT:   note: unlike the command, the Python package first tries PyTorch's decompositions
// CHECK-NEXT:   armedge.dropout in layer 'drop': it was exported in training mode
// CHECK-NEXT:   remedy: call model.eval()
// ALLOWED:     error: 2 operators cannot be compiled:
// ALLOWED-NOT: training
func.func @main(%x: tensor<4xf32>, %flag: tensor<i1>) -> tensor<4xf32> {
  %0 = armedge.opaque "aten.fft_rfft.default" %x : (tensor<4xf32>) -> tensor<4xf32>
      loc("fft"(fused<["aten.fft_rfft.default", "head.fft", "Spectrum"]>["net.py":12:0]))
  %1 = armedge.dropout %0 {p = 0.5, training} : (tensor<4xf32>) -> tensor<4xf32> loc("drop")
  %2 = armedge.cond %flag, %1 : (tensor<i1>, tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%a: tensor<4xf32>):
    armedge.yield %a : tensor<4xf32>
  }, {
  ^bb0(%a: tensor<4xf32>):
    %b = armedge.opaque "aten.grid_sampler.default" %a {reason = "bicubic sampling"} : (tensor<4xf32>) -> tensor<4xf32> loc("warp")
    armedge.yield %b : tensor<4xf32>
  }
  return %2 : tensor<4xf32>
}

//--- training.mlir
// TRAINING:      error: 1 operator cannot be compiled:
// TRAINING-NEXT:   armedge.batch_norm in layer 'bn': it was exported in training mode
// TRAINING-NEXT:   remedy: call model.eval()
func.func @main(%x: tensor<?x4xf32>, %s: tensor<4xf32>) -> tensor<?x4xf32> {
  %0 = armedge.batch_norm %x, %s, %s {eps = 1.0e-5, momentum = 0.1, training} : (tensor<?x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<?x4xf32> loc("bn")
  return %0 : tensor<?x4xf32>
}

//--- computed.mlir
// COMPUTED: error: {{.*}}armedge.parameter in layer 'exp' is computed once, so training cannot change 'fc.original'; freeze
func.func @main() -> tensor<4xf32> {
  %0 = armedge.parameter "exp.result" constant {armedge.computed_from = "fc.original"} = dense<1.0> : tensor<4xf32> loc("exp")
  return %0 : tensor<4xf32>
}

//--- inference.mlir
func.func @main(%x: tensor<?x4xf32>, %s: tensor<4xf32>) -> tensor<?x4xf32> {
  %0 = armedge.batch_norm %x, %s, %s {eps = 1.0e-5, momentum = 0.1} : (tensor<?x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  %1 = armedge.dropout %0 {p = 0.5} : (tensor<?x4xf32>) -> tensor<?x4xf32>
  %2 = armedge.dropout %1 {p = 0.0, training} : (tensor<?x4xf32>) -> tensor<?x4xf32>
  return %2 : tensor<?x4xf32>
}
