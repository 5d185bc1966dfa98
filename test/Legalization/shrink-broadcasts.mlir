// RUN: armedge-opt %s --armedge-shrink-broadcasts | FileCheck %s

!x = tensor<32x32xf32>

// CHECK-LABEL: func @repeated
// CHECK:         armedge.binary add {{.*}} (tensor<32x32xf32>, tensor<1x1xf32>)
func.func @repeated(%x: !x) -> !x {
  %c = armedge.parameter "c" = dense<2.0> : !x
  %0 = armedge.binary add %x, %c : (!x, !x) -> !x
  return %0 : !x
}

// CHECK-LABEL: func @one_number
// CHECK-NEXT:    armedge.clamp %arg0 {max = 3.0
func.func @one_number(%x: !x) -> !x {
  %c = armedge.parameter "c" = dense<3.0> : !x
  %0 = armedge.binary min %c, %x : (!x, !x) -> !x
  return %0 : !x
}

// CHECK-LABEL: func @expanded
// CHECK-NEXT:    armedge.binary mul %arg1, %arg0
func.func @expanded(%x: !x, %gate: tensor<32x1xf32>) -> !x {
  %0 = armedge.expand %gate : (tensor<32x1xf32>) -> !x
  %1 = armedge.binary mul %0, %x : (!x, !x) -> !x
  return %1 : !x
}

// CHECK-LABEL: func @gives_the_shape
// CHECK:         armedge.binary add {{.*}} (tensor<32x1xf32>, tensor<32x32xf32>)
func.func @gives_the_shape(%x: tensor<32x1xf32>) -> !x {
  %c = armedge.parameter "c" = dense<3.0> : !x
  %0 = armedge.binary add %x, %c : (tensor<32x1xf32>, !x) -> !x
  return %0 : !x
}
