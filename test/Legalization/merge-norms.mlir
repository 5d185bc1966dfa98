// RUN: armedge-opt %s --armedge-merge-norms | FileCheck %s

!x = tensor<4x4xf32>
!column = tensor<4x1xf32>

// CHECK-LABEL: func @layer_norm
// CHECK-SAME:    (%[[X:.+]]: tensor
// CHECK-NEXT:    armedge.normalize %[[X]] {axes = array<i64: 1>, eps = 5.000000e-01 : f64}
// CHECK-NEXT:    return
func.func @layer_norm(%x: !x) -> !x {
  %eps = armedge.literal 0.5 : f64
  %0 = armedge.reduce mean %x {axes = array<i64: 1>} : (!x) -> !column
  %1 = armedge.binary sub %x, %0 : (!x, !column) -> !x
  %2 = armedge.binary mul %1, %1 : (!x, !x) -> !x
  %3 = armedge.reduce mean %2 {axes = array<i64: 1>} : (!x) -> !column
  %4 = armedge.binary add %3, %eps : (!column, f64) -> !column
  %5 = armedge.unary sqrt %4 : (!column) -> !column
  %6 = armedge.binary div %1, %5 : (!x, !column) -> !x
  return %6 : !x
}

// A sum of four is four means.
// CHECK-LABEL: func @unit_length
// CHECK-NEXT:    %[[G:.+]] = armedge.parameter {{.*}} dense<5.000000e-01>
// CHECK-NEXT:    armedge.normalize %{{.+}} weight %[[G]] {axes = array<i64: 1>, eps = 2.500000e-01 : f64, uncentered}
func.func @unit_length(%x: !x) -> !x {
  %one = armedge.literal 1.0 : f64
  %two = armedge.literal 2 : i64
  %0 = armedge.binary pow %x, %two : (!x, i64) -> !x
  %1 = armedge.reduce sum %0 {axes = array<i64: 1>} : (!x) -> !column
  %2 = armedge.binary add %1, %one : (!column, f64) -> !column
  %3 = armedge.unary rsqrt %2 : (!column) -> !column
  %4 = armedge.binary mul %x, %3 : (!x, !column) -> !x
  return %4 : !x
}

// CHECK-LABEL: func @by_the_norm_of_another
// CHECK-NOT:     normalize
func.func @by_the_norm_of_another(%x: !x, %y: !x) -> !x {
  %0 = armedge.binary mul %y, %y : (!x, !x) -> !x
  %1 = armedge.reduce mean %0 {axes = array<i64: 1>} : (!x) -> !column
  %2 = armedge.unary rsqrt %1 : (!column) -> !column
  %3 = armedge.binary mul %x, %2 : (!x, !column) -> !x
  return %3 : !x
}

// The norm, and then the share that the root has in the denominator.
// CHECK-LABEL: func @eps_after_the_root
// CHECK-NEXT:    %[[N:.+]] = armedge.normalize %arg0
// CHECK-NEXT:    armedge.binary mul %arg0, %[[N]]
// CHECK-NOT:     sqrt
// CHECK:         %[[SHARE:.+]] = armedge.binary div
// CHECK-NEXT:    armedge.binary mul %[[N]], %[[SHARE]]
func.func @eps_after_the_root(%x: !x) -> !x {
  %eps = armedge.literal 0.25 : f64
  %0 = armedge.binary mul %x, %x : (!x, !x) -> !x
  %1 = armedge.reduce mean %0 {axes = array<i64: 1>} : (!x) -> !column
  %2 = armedge.unary sqrt %1 : (!column) -> !column
  %3 = armedge.binary add %2, %eps : (!column, f64) -> !column
  %4 = armedge.binary div %x, %3 : (!x, !column) -> !x
  return %4 : !x
}
