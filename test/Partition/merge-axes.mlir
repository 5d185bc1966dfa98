// RUN: armedge-opt %s --split-input-file --armedge-merge-axes | FileCheck %s

// CHECK-LABEL: func @patches
// CHECK-NEXT:    armedge.reshape {{.*}} -> tensor<2x3x4x10xf32>
// CHECK-NEXT:    armedge.permute {{.*}} array<i64: 0, 2, 1, 3>
// CHECK-NEXT:    armedge.reshape {{.*}} -> tensor<8x30xf32>
// CHECK-NEXT:    return
func.func @patches(%x: tensor<240xf32>) -> tensor<8x30xf32> {
  %0 = armedge.reshape %x : (tensor<240xf32>) -> tensor<1x2x3x1x4x5x2xf32>
  %1 = armedge.permute %0 {order = array<i64: 3, 1, 4, 2, 5, 0, 6>} : (tensor<1x2x3x1x4x5x2xf32>) -> tensor<1x2x4x3x5x1x2xf32>
  %2 = armedge.reshape %1 : (tensor<1x2x4x3x5x1x2xf32>) -> tensor<8x30xf32>
  return %2 : tensor<8x30xf32>
}

// -----

// CHECK-LABEL: func @reversed
// CHECK-NOT:     2x2x2x2x2x2x2
// CHECK:         armedge.permute {{.*}} array<i64: 1, 0, 2>
// CHECK-NOT:     2x2x2x2x2x2x2
// CHECK:         return
func.func @reversed(%x: tensor<128xf32>) -> tensor<128xf32> {
  %0 = armedge.reshape %x : (tensor<128xf32>) -> tensor<2x2x2x2x2x2x2xf32>
  %1 = armedge.permute %0 {order = array<i64: 6, 5, 4, 3, 2, 1, 0>} : (tensor<2x2x2x2x2x2x2xf32>) -> tensor<2x2x2x2x2x2x2xf32>
  %2 = armedge.reshape %1 : (tensor<2x2x2x2x2x2x2xf32>) -> tensor<128xf32>
  return %2 : tensor<128xf32>
}

// -----

// CHECK-LABEL: func @around_axes
// CHECK:         armedge.slice {{.*}}axis = 1{{.*}} (tensor<4x3x8xf32>) -> tensor<4x1x8xf32>
// CHECK:         armedge.binary mul {{.*}} (tensor<4x3x8xf32>, tensor<4x1x8xf32>)
// CHECK:         armedge.reduce sum {{.*}} array<i64: 1>{{.*}} (tensor<12x4x2xf32>) -> tensor<12x1x2xf32>
// CHECK:         armedge.pad {{.*}} (tensor<12x2xf32>) -> tensor<12x3xf32>
func.func @around_axes(%x: tensor<1x2x2x3x2x2x2xf32>) -> tensor<1x2x2x3x1x1x3xf32> {
  %0 = armedge.slice %x {axis = 3, start = 0, end = 1} : (tensor<1x2x2x3x2x2x2xf32>) -> tensor<1x2x2x1x2x2x2xf32>
  %1 = armedge.binary mul %x, %0 : (tensor<1x2x2x3x2x2x2xf32>, tensor<1x2x2x1x2x2x2xf32>) -> tensor<1x2x2x3x2x2x2xf32>
  %2 = armedge.reduce sum %1 {axes = array<i64: 0, 4, 5>} : (tensor<1x2x2x3x2x2x2xf32>) -> tensor<1x2x2x3x1x1x2xf32>
  %3 = armedge.pad constant %2 {before = array<i64: 0, 0, 0, 0, 0, 0, 1>, after = array<i64: 0, 0, 0, 0, 0, 0, 0>, value = 0.0} : (tensor<1x2x2x3x1x1x2xf32>) -> tensor<1x2x2x3x1x1x3xf32>
  return %3 : tensor<1x2x2x3x1x1x3xf32>
}

// -----

// Axes that are summed merge only with one another.
// CHECK-LABEL: func @norms
// CHECK:         armedge.normalize {{.*}} array<i64: 1>{{.*}} (tensor<48x4xf32>) -> tensor<48x4xf32>
// CHECK:         armedge.magnitude {{.*}} array<i64: 1>{{.*}} (tensor<8x3x8xf32>) -> tensor<8x1x8xf32>
func.func @norms(%x: tensor<2x2x2x3x2x2x2xf32>) -> tensor<2x2x2x1x2x2x2xf32> {
  %0 = armedge.normalize %x {axes = array<i64: 5, 6>, eps = 1.0e-5} : (tensor<2x2x2x3x2x2x2xf32>) -> tensor<2x2x2x3x2x2x2xf32>
  %1 = armedge.magnitude %0 {axes = array<i64: 3>, eps = 0.0, factors = array<f64: 1.0>} : (tensor<2x2x2x3x2x2x2xf32>) -> tensor<2x2x2x1x2x2x2xf32>
  return %1 : tensor<2x2x2x1x2x2x2xf32>
}

// -----

// No two neighbours broadcast alike, and the other op is within the limit.
// CHECK-LABEL: func @unchanged
// CHECK-NOT:     armedge.reshape
func.func @unchanged(%x: tensor<2x1x2x1x2x1x2xf32>, %y: tensor<1x1x1x2x2x2xf32>) -> (tensor<2x2x2x2x2x2x2xf32>, tensor<1x1x1x2x2x2xf32>) {
  %0 = armedge.expand %x : (tensor<2x1x2x1x2x1x2xf32>) -> tensor<2x2x2x2x2x2x2xf32>
  %1 = armedge.unary neg %y : (tensor<1x1x1x2x2x2xf32>) -> tensor<1x1x1x2x2x2xf32>
  return %0, %1 : tensor<2x2x2x2x2x2x2xf32>, tensor<1x1x1x2x2x2xf32>
}
