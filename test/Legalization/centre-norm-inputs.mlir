// RUN: armedge-opt %s --armedge-centre-norm-inputs | FileCheck %s

!x = tensor<1x2xf32>
!w = tensor<2x2xf32>

// CHECK-LABEL: func @sum
// CHECK-DAG:     armedge.parameter "w" {{.*}}[-1.000000e+00, 3.000000e+00], [1.000000e+00, -3.000000e+00]
// CHECK-DAG:     armedge.parameter "c" {{.*}}[-2.000000e+00, 2.000000e+00]
// CHECK:         armedge.normalize {{.*}} uncentered
func.func @sum(%x: !x) -> !x {
  %w = armedge.parameter "w" = dense<[[1.0, 4.0], [3.0, -2.0]]> : !w
  %c = armedge.parameter "c" = dense<[1.0, 5.0]> : tensor<2xf32>
  %0 = armedge.linear %x, %w : (!x, !w) -> !x
  %1 = armedge.binary add %0, %c : (!x, tensor<2xf32>) -> !x
  %2 = armedge.normalize %1 {axes = array<i64: 1>, eps = 1.0e-5} : (!x) -> !x
  return %2 : !x
}

// CHECK-LABEL: func @another_reader
// CHECK-NOT:     uncentered
func.func @another_reader(%x: !x) -> (!x, !x) {
  %w = armedge.parameter "w" = dense<[[1.0, 4.0], [3.0, -2.0]]> : !w
  %0 = armedge.linear %x, %w : (!x, !w) -> !x
  %1 = armedge.normalize %0 {axes = array<i64: 1>, eps = 1.0e-5} : (!x) -> !x
  return %1, %0 : !x, !x
}

// CHECK-LABEL: func @another_writer
// CHECK-NOT:     uncentered
func.func @another_writer(%x: !x, %y: !x) -> !x {
  %w = armedge.parameter "w" = dense<[[1.0, 4.0], [3.0, -2.0]]> : !w
  %0 = armedge.linear %x, %w : (!x, !w) -> !x
  %1 = armedge.binary add %0, %y : (!x, !x) -> !x
  %2 = armedge.normalize %1 {axes = array<i64: 1>, eps = 1.0e-5} : (!x) -> !x
  return %2 : !x
}

// CHECK-LABEL: func @loud_channel
// CHECK-NOT:     uncentered
func.func @loud_channel(%x: !x) -> !x {
  %w = armedge.parameter "w" = dense<[[100.0, 400.0], [3.0, -2.0]]> : !w
  %0 = armedge.linear %x, %w : (!x, !w) -> !x
  %1 = armedge.normalize %0 {axes = array<i64: 1>, eps = 1.0e-5} : (!x) -> !x
  return %1 : !x
}
