// RUN: armedge-opt %s --armedge-multiply-distances | FileCheck %s

!rows = tensor<32x1x64xf32>
!columns = tensor<1x16x64xf32>
!gaps = tensor<32x16x64xf32>
!y = tensor<32x16x1xf32>

// CHECK-LABEL: func @far_from_the_origin
// CHECK:         %[[Z:.+]] = armedge.binary sub {{.*}} -> tensor<32x64xf32>
// CHECK:         armedge.linear %[[Z]], {{.*}}armedge.scheme = "int8"
// CHECK:         armedge.magnitude %[[Z]]
// CHECK:         armedge.binary add {{.*}}armedge.scheme = "a16w8"
// CHECK-COUNT-2: armedge.unary sqrt
// CHECK-NEXT:    armedge.binary max
// CHECK:         armedge.binary mul {{.*}}armedge.scheme = "int8"
func.func @far_from_the_origin(%x: !rows) -> !y {
  %c = armedge.parameter "c" = dense<9.0> : !columns
  %0 = armedge.binary sub %x, %c : (!rows, !columns) -> !gaps
  %1 = armedge.magnitude %0 {axes = array<i64: 2>, eps = 0.0, factors = array<f64: 1.0>} : (!gaps) -> !y
  return %1 : !y
}

// CHECK-LABEL: func @squares
// CHECK:         armedge.matmul {{.*}} -> tensor<32x16xf32>
// CHECK-NOT:     sqrt
func.func @squares(%a: !rows, %b: !columns) -> !y {
  %0 = armedge.binary sub %b, %a : (!columns, !rows) -> !gaps
  %1 = armedge.binary mul %0, %0 : (!gaps, !gaps) -> !gaps
  %2 = armedge.reduce sum %1 {axes = array<i64: 2>} : (!gaps) -> !y
  return %2 : !y
}

// CHECK-LABEL: func @wide
// CHECK-NOT:     armedge.matmul
func.func @wide(%a: !rows, %b: !columns) -> !y {
  %0 = armedge.binary sub %a, %b : (!rows, !columns) -> !gaps
  %1 = armedge.magnitude %0 {armedge.scheme = "a16w8", axes = array<i64: 2>, eps = 0.0, factors = array<f64: 1.0>}
      : (!gaps) -> !y
  return %1 : !y
}

// CHECK-LABEL: func @not_all_pairs
// CHECK-NOT:     armedge.matmul
func.func @not_all_pairs(%a: !gaps, %b: !columns) -> !y {
  %0 = armedge.binary sub %a, %b : (!gaps, !columns) -> !gaps
  %1 = armedge.magnitude %0 {axes = array<i64: 2>, eps = 0.0, factors = array<f64: 1.0>} : (!gaps) -> !y
  return %1 : !y
}
