// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 --armedge-merge-magnitudes | FileCheck %s
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+fp --armedge-merge-magnitudes \
// RUN:   | FileCheck %s --check-prefix=FLOAT --implicit-check-not=armedge.magnitude
// FLOAT: func @weighted_terms

!x = tensor<4x4xf32>
!column = tensor<4x1xf32>

// CHECK-LABEL: func @weighted_terms
// CHECK-NEXT:    armedge.magnitude %arg0, %arg1 {axes = array<i64>, eps = 2.000000e+00 : f64, factors = array<f64: 1.000000e+00, 2.000000e+00>}
// CHECK-NEXT:    return
func.func @weighted_terms(%a: !x, %b: !x) -> !x {
  %two = armedge.literal 2.0 : f64
  %0 = armedge.binary mul %a, %a : (!x, !x) -> !x
  %1 = armedge.binary pow %b, %two : (!x, f64) -> !x
  %2 = armedge.binary mul %1, %two : (!x, f64) -> !x
  %3 = armedge.binary add %0, %2 : (!x, !x) -> !x
  %4 = armedge.binary add %3, %two : (!x, f64) -> !x
  %5 = armedge.unary sqrt %4 : (!x) -> !x
  return %5 : !x
}

// The logarithm reads the root's square, and both become one table.
// CHECK-LABEL: func @log_of_mean
// CHECK-NEXT:    %[[M:.+]] = armedge.magnitude %arg0 {axes = array<i64: 1>, eps = 0.000000e+00 : f64, factors = array<f64: 2.500000e-01>}
// CHECK-NEXT:    %[[R:.+]] = armedge.reshape %[[M]]
// CHECK-NEXT:    %[[S:.+]] = armedge.binary mul %[[R]], %[[R]]
// CHECK-NEXT:    armedge.unary log %[[S]]
func.func @log_of_mean(%a: !x) -> tensor<4xf32> {
  %0 = armedge.binary mul %a, %a : (!x, !x) -> !x
  %1 = armedge.reduce mean %0 {axes = array<i64: 1>} : (!x) -> !column
  %2 = armedge.reshape %1 : (!column) -> tensor<4xf32>
  %3 = armedge.unary log %2 : (tensor<4xf32>) -> tensor<4xf32>
  return %3 : tensor<4xf32>
}

// Each tap is one bin times the root of its weight.
// CHECK-LABEL: func @filters
// CHECK-NEXT:    armedge.parameter "mel.taps" constant = dense<{{\[}}[2.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00], [0.000000e+00, 1.0
// CHECK-NEXT:    armedge.linear %arg0
// CHECK-NEXT:    armedge.reshape {{.*}} -> tensor<4x2x2xf32>
// CHECK-NEXT:    armedge.magnitude {{.*}} {axes = array<i64: 2>
func.func @filters(%a: !x) -> tensor<4x2xf32> {
  %mel = armedge.parameter "mel" = dense<[[4.0, 1.0, 0.0, 0.0], [0.0, 0.0, 9.0, 0.0]]> : tensor<2x4xf32>
  %0 = armedge.binary mul %a, %a : (!x, !x) -> !x
  %1 = armedge.linear %0, %mel : (!x, tensor<2x4xf32>) -> tensor<4x2xf32>
  %2 = armedge.unary sqrt %1 : (tensor<4x2xf32>) -> tensor<4x2xf32>
  return %2 : tensor<4x2xf32>
}

// A difference of squares is no magnitude, and one square is left to a table.
// CHECK-LABEL: func @declined
// CHECK-NOT:     armedge.magnitude
func.func @declined(%a: !x, %b: !x) -> (!x, !x) {
  %0 = armedge.binary mul %a, %a : (!x, !x) -> !x
  %1 = armedge.binary mul %b, %b : (!x, !x) -> !x
  %2 = armedge.binary sub %0, %1 : (!x, !x) -> !x
  %3 = armedge.unary sqrt %2 : (!x) -> !x
  %4 = armedge.unary sqrt %0 : (!x) -> !x
  return %3, %4 : !x, !x
}
