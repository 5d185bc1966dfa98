// RUN: armedge-opt %s --armedge-stack-grouped-heads | FileCheck %s

!k = tensor<1x2x1x5x4xf32>
!q = tensor<1x6x7x4xf32>

// CHECK-LABEL: func @keys
// CHECK-NOT:     armedge.expand
// CHECK:         armedge.matmul {{.*}} : (tensor<2x21x4xf32>, tensor<2x4x5xf32>)
// CHECK-NEXT:    armedge.reshape {{.*}} -> tensor<1x6x7x5xf32>
func.func @keys(%q: !q, %k: !k) -> tensor<1x6x7x5xf32> {
  %0 = armedge.expand %k : (!k) -> tensor<1x2x3x5x4xf32>
  %1 = armedge.reshape %0 : (tensor<1x2x3x5x4xf32>) -> tensor<1x6x5x4xf32>
  %2 = armedge.permute %1 {order = array<i64: 0, 1, 3, 2>} : (tensor<1x6x5x4xf32>) -> tensor<1x6x4x5xf32>
  %3 = armedge.matmul %q, %2 : (!q, tensor<1x6x4x5xf32>) -> tensor<1x6x7x5xf32>
  return %3 : tensor<1x6x7x5xf32>
}

// The heads of a group must be neighbours.
// CHECK-LABEL: func @tiled
// CHECK-NEXT:    armedge.expand
func.func @tiled(%q: !q, %v: tensor<1x1x2x4x5xf32>) -> tensor<1x6x7x5xf32> {
  %0 = armedge.expand %v : (tensor<1x1x2x4x5xf32>) -> tensor<1x3x2x4x5xf32>
  %1 = armedge.reshape %0 : (tensor<1x3x2x4x5xf32>) -> tensor<1x6x4x5xf32>
  %2 = armedge.matmul %q, %1 : (!q, tensor<1x6x4x5xf32>) -> tensor<1x6x7x5xf32>
  return %2 : tensor<1x6x7x5xf32>
}
