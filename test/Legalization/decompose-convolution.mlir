// RUN: armedge-opt %s --armedge-decompose | FileCheck %s

!x = tensor<1x2x6xf32>
!w = tensor<4x2x3xf32>
!y = tensor<1x4x4xf32>

// CHECK-LABEL: func @run_time_weight
// CHECK-COUNT-3: armedge.slice
// CHECK:         armedge.matmul {{.*}} (tensor<1x4x6xf32>, tensor<1x1x6x4xf32>)
// CHECK-NOT:     armedge.conv
func.func @run_time_weight(%x: !x, %w: !w) -> !y {
  %0 = armedge.conv %x, %w {stride = array<i64: 1>, dilation = array<i64: 1>,
           pad_before = array<i64: 0>, pad_after = array<i64: 0>} : (!x, !w) -> !y
  return %0 : !y
}

// CHECK-LABEL: func @run_time_weight_transposed
// CHECK:         armedge.matmul {{.*}} (tensor<1x6x4xf32>, tensor<1x1x4x4xf32>)
// CHECK:         %[[ROUTES:.+]] = armedge.parameter "routes"
// CHECK:         armedge.conv %{{.+}}, %[[ROUTES]] {{.*}}groups = 2{{.*}} (tensor<1x6x4xf32>, tensor<6x1x3xf32>)
func.func @run_time_weight_transposed(%y: !y, %w: !w) -> !x {
  %0 = armedge.conv %y, %w {stride = array<i64: 1>, dilation = array<i64: 1>,
           pad_before = array<i64: 0>, pad_after = array<i64: 0>, transposed} : (!y, !w) -> !x
  return %0 : !x
}

// CHECK-LABEL: func @run_time_bias
// CHECK:         %[[SUMS:.+]] = armedge.conv %arg0, %{{[0-9]+}} {
// CHECK:         armedge.binary add %[[SUMS]]
func.func @run_time_bias(%x: !x, %b: tensor<4xf32>) -> !y {
  %w = armedge.parameter "w" = dense<1.0> : !w
  %0 = armedge.conv %x, %w, %b {stride = array<i64: 1>, dilation = array<i64: 1>,
           pad_before = array<i64: 0>, pad_after = array<i64: 0>} : (!x, !w, tensor<4xf32>) -> !y
  return %0 : !y
}

// CHECK-LABEL: func @stored
// CHECK:         %[[Y:.+]] = armedge.conv
// CHECK-NEXT:    return %[[Y]]
func.func @stored(%x: !x) -> !y {
  %w = armedge.parameter "w" = dense<1.0> : !w
  %0 = armedge.conv %x, %w {stride = array<i64: 1>, dilation = array<i64: 1>,
           pad_before = array<i64: 0>, pad_after = array<i64: 0>} : (!x, !w) -> !y
  return %0 : !y
}
