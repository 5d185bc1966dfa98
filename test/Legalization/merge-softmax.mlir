// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 --armedge-merge-softmax | FileCheck %s

!x = tensor<4x4xf32>
!column = tensor<4x1xf32>

// CHECK-LABEL: func @log_of_shifted_shares
// CHECK-NEXT:    armedge.softmax %arg0 {axis = 1 : i64, log}
// CHECK-NEXT:    return
func.func @log_of_shifted_shares(%x: !x) -> !x {
  %0 = armedge.reduce max %x {axes = array<i64: 1>} : (!x) -> !column
  %1 = armedge.binary sub %x, %0 : (!x, !column) -> !x
  %2 = armedge.unary exp %1 : (!x) -> !x
  %3 = armedge.reduce sum %2 {axes = array<i64: 1>} : (!x) -> !column
  %4 = armedge.binary div %2, %3 : (!x, !column) -> !x
  %5 = armedge.unary log %4 : (!x) -> !x
  return %5 : !x
}

// A term of 1 is one more logit of 0.
// CHECK-LABEL: func @extra_term
// CHECK-NEXT:    armedge.pad constant %arg0 {after = array<i64: 0, 1>, before = array<i64: 0, 0>, value = 0.0
// CHECK-NEXT:    armedge.softmax
// CHECK-NEXT:    armedge.slice {{.*}} -> tensor<4x4xf32>
func.func @extra_term(%x: !x) -> !x {
  %one = armedge.literal 1.0 : f64
  %0 = armedge.unary exp %x : (!x) -> !x
  %1 = armedge.reduce sum %0 {axes = array<i64: 1>} : (!x) -> !column
  %2 = armedge.binary add %1, %one : (!column, f64) -> !column
  %3 = armedge.binary div %0, %2 : (!x, !column) -> !x
  return %3 : !x
}

// CHECK-LABEL: func @log_of_sum
// CHECK-NEXT:    %[[L:.+]] = armedge.softmax %arg0 {axis = 1 : i64, log}
// CHECK-NEXT:    %[[P:.+]] = armedge.reduce max %arg0
// CHECK-NEXT:    %[[Q:.+]] = armedge.reduce max %[[L]]
// CHECK-NEXT:    armedge.binary sub %[[P]], %[[Q]]
func.func @log_of_sum(%x: !x) -> !column {
  %0 = armedge.unary exp %x : (!x) -> !x
  %1 = armedge.reduce sum %0 {axes = array<i64: 1>} : (!x) -> !column
  %2 = armedge.unary log %1 : (!column) -> !column
  return %2 : !column
}

// Without `keepdim`, the sum of a row divides a column.
// CHECK-LABEL: func @sum_along_the_other_axis
// CHECK-NOT:     armedge.softmax
func.func @sum_along_the_other_axis(%x: !x) -> !x {
  %0 = armedge.unary exp %x : (!x) -> !x
  %1 = armedge.reduce sum %0 {axes = array<i64: 1>} : (!x) -> !column
  %2 = armedge.reshape %1 : (!column) -> tensor<4xf32>
  %3 = armedge.binary div %0, %2 : (!x, tensor<4xf32>) -> !x
  return %3 : !x
}

// CHECK-LABEL: func @peak_along_the_other_axis
// CHECK:         %[[D:.+]] = armedge.binary sub
// CHECK-NEXT:    armedge.softmax %[[D]]
func.func @peak_along_the_other_axis(%x: !x) -> !x {
  %0 = armedge.reduce max %x {axes = array<i64: 1>} : (!x) -> !column
  %1 = armedge.binary sub %x, %0 : (!x, !column) -> !x
  %2 = armedge.softmax %1 {axis = 0} : (!x) -> !x
  return %2 : !x
}

// CHECK-LABEL: func @under_a_condition
// CHECK-NEXT:    %[[NEVER:.+]] = armedge.literal 0xFFF0000000000000
// CHECK-NEXT:    %[[MASKED:.+]] = armedge.where %arg1, %arg0, %[[NEVER]]
// CHECK-NEXT:    armedge.softmax %[[MASKED]]
// CHECK-NEXT:    return
func.func @under_a_condition(%x: !x, %keep: tensor<4xi1>) -> !x {
  %0 = armedge.unary exp %x : (!x) -> !x
  %1 = armedge.cast %keep : (tensor<4xi1>) -> tensor<4xf32>
  %2 = armedge.binary mul %0, %1 : (!x, tensor<4xf32>) -> !x
  %3 = armedge.reduce sum %2 {axes = array<i64: 1>} : (!x) -> !column
  %4 = armedge.binary div %2, %3 : (!x, !column) -> !x
  return %4 : !x
}
