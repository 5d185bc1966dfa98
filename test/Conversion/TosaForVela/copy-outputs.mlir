// RUN: armedge-opt %s --armedge-copy-outputs | FileCheck %s
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-copy-outputs | FileCheck %s

// CHECK:      %[[ABS:.+]] = tosa.abs %arg0
// CHECK-NEXT: %[[CONSTANT:.+]] = "tosa.const"
// CHECK-NEXT: %[[A:.+]] = tosa.identity %arg0
// CHECK-NEXT: %[[B:.+]] = tosa.identity %[[ABS]]
// CHECK-NEXT: %[[C:.+]] = tosa.identity %[[CONSTANT]]
// CHECK-NEXT: return %[[A]], %[[ABS]], %[[B]], %[[C]]
func.func @main(%x: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) {
  %0 = tosa.abs %x : (tensor<2xi32>) -> tensor<2xi32>
  %1 = "tosa.const"() {values = dense<1> : tensor<2xi32>} : () -> tensor<2xi32>
  return %x, %0, %0, %1 : tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>
}
