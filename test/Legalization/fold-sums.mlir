// RUN: armedge-opt %s --armedge-fold-sums | FileCheck %s
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u85-256 --armedge-fold-sums | FileCheck %s --check-prefix=U85

// U85: armedge.binary sub

!x = tensor<1x1xf32>
!both = tensor<1x2xf32>

// CHECK-LABEL: func @difference
// CHECK-NEXT:    %[[C:.+]] = armedge.unary tanh
// CHECK-NEXT:    armedge.concat %arg0, %[[C]]
// CHECK-NEXT:    armedge.parameter "w" {{.*}}[5.000000e+00, -3.000000e+00]
func.func @difference(%b: !x) -> !x {
  %w = armedge.parameter "w" = dense<[[2.0, 3.0]]> : !both
  %c = armedge.unary tanh %b : (!x) -> !x
  %0 = armedge.binary sub %b, %c : (!x, !x) -> !x
  %1 = armedge.concat %b, %0 {axis = 1} : (!x, !x) -> !both
  %2 = armedge.linear %1, %w : (!both, !both) -> !x
  return %2 : !x
}

// CHECK-LABEL: func @sum_is_needed
// CHECK:         armedge.binary add
func.func @sum_is_needed(%b: !x) -> (!x, !both) {
  %w = armedge.parameter "w" = dense<[[2.0, 3.0]]> : !both
  %c = armedge.unary tanh %b : (!x) -> !x
  %0 = armedge.binary add %b, %c : (!x, !x) -> !x
  %1 = armedge.concat %b, %0 {axis = 1} : (!x, !x) -> !both
  %2 = armedge.linear %1, %w : (!both, !both) -> !x
  return %2, %1 : !x, !both
}

// CHECK-LABEL: func @sum_has_a_rule
// CHECK:         armedge.binary add
func.func @sum_has_a_rule(%b: !x) -> !x {
  %w = armedge.parameter "w" = dense<[[2.0, 3.0]]> : !both
  %c = armedge.unary tanh %b : (!x) -> !x
  %0 = armedge.binary add %b, %c {armedge.scheme = "a16w8"} : (!x, !x) -> !x
  %1 = armedge.concat %b, %0 {axis = 1} : (!x, !x) -> !both
  %2 = armedge.linear %1, %w : (!both, !both) -> !x
  return %2 : !x
}
