// RUN: armedge-opt %s --armedge-fold-upsampling --mlir-elide-resource-strings-if-larger=8 | FileCheck %s

!small = tensor<1x64x256xf32>
!large = tensor<1x64x512xf32>
!y = tensor<1x16x512xf32>

// CHECK-LABEL: func @through_concat
// CHECK:         %[[A:.+]] = armedge.conv %arg0, {{.*}} stride = array<i64: 2>, transposed} {{.*}} tensor<64x16x4xf32>
// CHECK:         %[[B:.+]] = armedge.conv %arg1, {{.*}} tensor<16x16x3xf32>
// CHECK-NEXT:    armedge.binary add %[[A]], %[[B]]
func.func @through_concat(%x: !small, %skip: !y) -> !y {
  %w = armedge.parameter "w" = dense<1.0> : tensor<16x80x3xf32>
  %0 = armedge.resize nearest %x {scales = array<f64: 2.0>} : (!small) -> !large
  %1 = armedge.concat %skip, %0 {axis = 1} : (!y, !large) -> tensor<1x80x512xf32>
  %2 = armedge.conv %1, %w {stride = array<i64: 1>, dilation = array<i64: 1>, pad_before = array<i64: 1>,
           pad_after = array<i64: 1>} : (tensor<1x80x512xf32>, tensor<16x80x3xf32>) -> !y
  return %2 : !y
}

// CHECK-LABEL: func @one_tap
// CHECK:         armedge.conv %arg0
// CHECK-NEXT:    armedge.clamp {{.*}} -> tensor<1x16x256xf32>
// CHECK-NEXT:    armedge.resize
func.func @one_tap(%x: !small) -> !y {
  %w = armedge.parameter "w" = dense<1.0> : tensor<16x64x1xf32>
  %0 = armedge.resize nearest %x {scales = array<f64: 2.0>} : (!small) -> !large
  %1 = armedge.conv %0, %w {stride = array<i64: 1>, dilation = array<i64: 1>, pad_before = array<i64: 0>,
           pad_after = array<i64: 0>} : (!large, tensor<16x64x1xf32>) -> !y
  %2 = armedge.clamp %1 {min = 0.0} : (!y) -> !y
  return %2 : !y
}

// CHECK-LABEL: func @uneven_repeats
// CHECK:         armedge.resize nearest %arg0
func.func @uneven_repeats(%x: tensor<1x64x200xf32>) -> !y {
  %w = armedge.parameter "w" = dense<1.0> : tensor<16x64x1xf32>
  %0 = armedge.resize nearest %x {size = array<i64: 512>} : (tensor<1x64x200xf32>) -> !large
  %1 = armedge.conv %0, %w {stride = array<i64: 1>, dilation = array<i64: 1>, pad_before = array<i64: 0>,
           pad_after = array<i64: 0>} : (!large, tensor<16x64x1xf32>) -> !y
  return %1 : !y
}

// CHECK-LABEL: func @dearer
// CHECK:         armedge.resize nearest %arg0
func.func @dearer(%x: tensor<1x1x256xf32>) -> !large {
  %w = armedge.parameter "w" = dense<1.0> : tensor<64x1x3xf32>
  %0 = armedge.resize nearest %x {scales = array<f64: 2.0>} : (tensor<1x1x256xf32>) -> tensor<1x1x512xf32>
  %1 = armedge.conv %0, %w {stride = array<i64: 1>, dilation = array<i64: 1>, pad_before = array<i64: 1>,
           pad_after = array<i64: 1>} : (tensor<1x1x512xf32>, tensor<64x1x3xf32>) -> !large
  return %1 : !large
}
