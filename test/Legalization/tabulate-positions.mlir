// RUN: armedge-opt %s --split-input-file --armedge-tabulate-positions | FileCheck %s

// An index into 2 rows is -2 to 1.
// CHECK-LABEL: func @indexed
// CHECK:         %[[ROW:.+]] = armedge.binary sub %arg0
// CHECK:         %[[TABLE:.+]] = armedge.parameter "position_table" {{.*}}2.000000e+00{{.*}}1.000000e+00{{.*}}0.000000e+00{{.*}}1.000000e+00{{.*}} : tensor<4x1xf32>
// CHECK:         armedge.take %[[TABLE]], %[[ROW]] {armedge.position = array<i64: 0, 3>
// CHECK-NOT:     armedge.unary
func.func @indexed(%at: tensor<1xi64>, %x: tensor<2xf32>) -> (tensor<1xf32>, tensor<1xf32>) {
  %0 = armedge.take %x, %at {axis = 0} : (tensor<2xf32>, tensor<1xi64>) -> tensor<1xf32>
  %1 = armedge.cast %at : (tensor<1xi64>) -> tensor<1xf32>
  %2 = armedge.unary abs %1 : (tensor<1xf32>) -> tensor<1xf32>
  return %0, %2 : tensor<1xf32>, tensor<1xf32>
}

// -----

// CHECK-LABEL: func @linear_needs_no_table
// CHECK:         armedge.cast %arg0 {armedge.position = array<i64: 0, 255>}
// CHECK-NEXT:    armedge.unary neg
func.func @linear_needs_no_table(%at: tensor<1xui8>) -> tensor<1xf32> {
  %0 = armedge.cast %at : (tensor<1xui8>) -> tensor<1xf32>
  %1 = armedge.unary neg %0 : (tensor<1xf32>) -> tensor<1xf32>
  return %1 : tensor<1xf32>
}

// -----

// CHECK-LABEL: func @unbounded_angle
// CHECK-COUNT-3: armedge.binary shift_right
// CHECK:         armedge.cast {{.*}} {armedge.position = array<i64: 0, 1048575>}
// CHECK:         armedge.unary sin
func.func @unbounded_angle(%at: tensor<1xi32>) -> tensor<1xf32> {
  %0 = armedge.cast %at : (tensor<1xi32>) -> tensor<1xf32>
  %1 = armedge.unary sin %0 : (tensor<1xf32>) -> tensor<1xf32>
  return %1 : tensor<1xf32>
}

// -----

// CHECK-LABEL: func @pixels_are_data
// CHECK-NEXT:    armedge.cast %arg0 :
// CHECK-NEXT:    armedge.unary sqrt
func.func @pixels_are_data(%x: tensor<8x8xui8>) -> tensor<8x8xf32> {
  %0 = armedge.cast %x : (tensor<8x8xui8>) -> tensor<8x8xf32>
  %1 = armedge.unary sqrt %0 : (tensor<8x8xf32>) -> tensor<8x8xf32>
  return %1 : tensor<8x8xf32>
}

// -----

// CHECK-LABEL: func @mixes_positions
// CHECK-NOT:     position_table
// CHECK:         armedge.cumsum
func.func @mixes_positions(%at: tensor<2xi64>, %x: tensor<4xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %0 = armedge.take %x, %at {axis = 0} : (tensor<4xf32>, tensor<2xi64>) -> tensor<2xf32>
  %1 = armedge.cast %at : (tensor<2xi64>) -> tensor<2xf32>
  %2 = armedge.cumsum %1 {axis = 0} : (tensor<2xf32>) -> tensor<2xf32>
  return %0, %2 : tensor<2xf32>, tensor<2xf32>
}
