// RUN: armedge-opt %s --armedge-unstack-reductions | FileCheck %s

!x = tensor<4xf32>
!row = tensor<1x4xf32>

// CHECK-LABEL: func @maximum
// CHECK-NEXT:    %[[Y:.+]] = armedge.binary max %arg0, %arg1
// CHECK-NEXT:    return %[[Y]]
func.func @maximum(%a: !x, %b: !x) -> !x {
  %0 = armedge.reshape %a : (!x) -> !row
  %1 = armedge.reshape %b : (!x) -> !row
  %2 = armedge.concat %0, %1 {axis = 0} : (!row, !row) -> tensor<2x4xf32>
  %3 = armedge.reduce max %2 {axes = array<i64: 0>} : (tensor<2x4xf32>) -> !row
  %4 = armedge.reshape %3 : (!row) -> !x
  return %4 : !x
}

// CHECK-LABEL: func @sum_of_three
// CHECK:         armedge.reduce sum
func.func @sum_of_three(%a: !row, %b: !row, %c: !row) -> !row {
  %0 = armedge.concat %a, %b, %c {axis = 0} : (!row, !row, !row) -> tensor<3x4xf32>
  %1 = armedge.reduce sum %0 {axes = array<i64: 0>} : (tensor<3x4xf32>) -> !row
  return %1 : !row
}

// CHECK-LABEL: func @other_axis
// CHECK:         armedge.reduce max
func.func @other_axis(%a: !row, %b: !row) -> tensor<2x1xf32> {
  %0 = armedge.concat %a, %b {axis = 0} : (!row, !row) -> tensor<2x4xf32>
  %1 = armedge.reduce max %0 {axes = array<i64: 1>} : (tensor<2x4xf32>) -> tensor<2x1xf32>
  return %1 : tensor<2x1xf32>
}
