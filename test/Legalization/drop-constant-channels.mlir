// RUN: armedge-opt %s --armedge-drop-constant-channels | FileCheck %s

!x = tensor<1x2xf32>
!y = tensor<1x1xf32>
!w = tensor<2x2xf32>

// CHECK-LABEL: func @faint_row
// CHECK:         armedge.parameter "w" {{.*}} : tensor<1x2xf32>
// CHECK:         armedge.clamp {{.*}} -> tensor<1x1xf32>
// CHECK-DAG:     armedge.parameter "bias" {{.*}} dense<1.500000e+01>
// CHECK-DAG:     armedge.parameter "v" {{.*}} dense<2.000000e+00> : tensor<1x1xf32>
func.func @faint_row(%x: !x) -> !y {
  %w = armedge.parameter "w" = dense<[[1.0, 2.0], [1.0e-20, 0.0]]> : !w
  %b = armedge.parameter "b" = dense<[0.0, 7.0]> : tensor<2xf32>
  %v = armedge.parameter "v" = dense<[[2.0, 3.0]]> : !x
  %0 = armedge.linear %x, %w, %b : (!x, !w, tensor<2xf32>) -> !x
  %1 = armedge.clamp %0 {max = 5.0} : (!x) -> !x
  %2 = armedge.linear %1, %v : (!x, !x) -> !y
  return %2 : !y
}

// CHECK-LABEL: func @amplified_later
// CHECK:         armedge.linear {{.*}} -> tensor<1x2xf32>
func.func @amplified_later(%x: !x) -> !y {
  %w = armedge.parameter "w" = dense<[[1.0, 2.0], [1.0e-20, 0.0]]> : !w
  %v = armedge.parameter "v" = dense<[[2.0, 1.0e+18]]> : !x
  %0 = armedge.linear %x, %w : (!x, !w) -> !x
  %1 = armedge.linear %0, %v : (!x, !x) -> !y
  return %1 : !y
}

// CHECK-LABEL: func @input_may_be_large
// CHECK:         armedge.linear {{.*}} -> tensor<1x2xf32>
func.func @input_may_be_large(%x: !x) -> !y {
  %w = armedge.parameter "w" = dense<[[1.0, 0.0], [0.0, 1.0e-20]]> : !w
  %v = armedge.parameter "v" = dense<1.0> : !x
  %0 = armedge.linear %x, %w : (!x, !w) -> !x
  %1 = armedge.linear %0, %v : (!x, !x) -> !y
  return %1 : !y
}

// CHECK-LABEL: func @steep_function
// CHECK:         armedge.unary sign {{.*}} -> tensor<1x2xf32>
func.func @steep_function(%x: !x) -> !y {
  %w = armedge.parameter "w" = dense<[[1.0, 2.0], [1.0e-20, 0.0]]> : !w
  %v = armedge.parameter "v" = dense<1.0> : !x
  %0 = armedge.linear %x, %w : (!x, !w) -> !x
  %1 = armedge.unary sign %0 : (!x) -> !x
  %2 = armedge.linear %1, %v : (!x, !x) -> !y
  return %2 : !y
}

// CHECK-LABEL: func @reader_stays_float
// CHECK:         armedge.linear {{.*}} -> tensor<1x2xf32>
func.func @reader_stays_float(%x: !x) -> !y {
  %w = armedge.parameter "w" = dense<[[1.0, 2.0], [0.0, 0.0]]> : !w
  %v = armedge.parameter "v" = dense<1.0> : !x
  %0 = armedge.linear %x, %w : (!x, !w) -> !x
  %1 = armedge.linear %0, %v {armedge.keep_float} : (!x, !x) -> !y
  return %1 : !y
}

// CHECK-LABEL: func @brings_scales
// CHECK:         armedge.linear {{.*}} -> tensor<1x2xf32>
func.func @brings_scales(%x: !x) -> !y {
  %w = armedge.parameter "w" = dense<[[1.0, 2.0], [0.0, 0.0]]> : !w
  %v = armedge.parameter "v" = dense<1.0> : !x
  %0 = armedge.observe "x" %x {bits = 8} : (!x) -> !x
  %1 = armedge.linear %0, %w : (!x, !w) -> !x
  %2 = armedge.linear %1, %v : (!x, !x) -> !y
  return %2 : !y
}

// The channels of zeros go, and that of ones stays.
// CHECK-LABEL: func @padding
// CHECK:         armedge.parameter "b" {{.*}} dense<[5.000000e+00, 1.000000e+00]>
!line = tensor<1x1x4xf32>
func.func @padding(%x: !line) -> !line {
  %w = armedge.parameter "w" = dense<[[[1.0]], [[0.0]], [[0.0]], [[0.0]]]> : tensor<4x1x1xf32>
  %b = armedge.parameter "b" = dense<[5.0, 0.0, 0.0, 1.0]> : tensor<4xf32>
  %v = armedge.parameter "v" = dense<1.0> : tensor<1x4x3xf32>
  %0 = armedge.conv %x, %w, %b {stride = array<i64: 1>, dilation = array<i64: 1>, pad_before = array<i64: 0>,
           pad_after = array<i64: 0>} : (!line, tensor<4x1x1xf32>, tensor<4xf32>) -> tensor<1x4x4xf32>
  %1 = armedge.conv %0, %v {stride = array<i64: 1>, dilation = array<i64: 1>, pad_before = array<i64: 1>,
           pad_after = array<i64: 1>} : (tensor<1x4x4xf32>, tensor<1x4x3xf32>) -> !line
  return %1 : !line
}

// CHECK-LABEL: func @saves_no_block
// CHECK:         armedge.linear {{.*}} -> tensor<1x3xf32>
func.func @saves_no_block(%x: !y) -> !y {
  %w = armedge.parameter "w" = dense<[[1.0], [2.0], [0.0]]> : tensor<3x1xf32>
  %v = armedge.parameter "v" = dense<1.0> : tensor<1x3xf32>
  %0 = armedge.linear %x, %w : (!y, tensor<3x1xf32>) -> tensor<1x3xf32>
  %1 = armedge.linear %0, %v : (tensor<1x3xf32>, tensor<1x3xf32>) -> !y
  return %1 : !y
}
