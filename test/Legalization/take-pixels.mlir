// RUN: armedge-opt %s --split-input-file --armedge-take-pixels -o %t
// RUN: FileCheck %s < %t
// RUN: armedge-opt %t --split-input-file --armedge-take-pixels=report=true 2>&1 >/dev/null \
// RUN:   | FileCheck %s --check-prefix=AGAIN --implicit-check-not=': changed'
// AGAIN: armedge-take-pixels: unchanged

!frame = tensor<1x4x4x2xui8>
!image = tensor<1x2x4x4xf32>

// One mean for all channels is the zero point, with which the NPU pads.
// CHECK-LABEL: func @one_mean
// CHECK-SAME:    (%[[X:.+]]: tensor<1x4x4x2xf32> {armedge.pixels = {zero_point = 100 : i64}})
// CHECK:         %[[IMAGE:.+]] = armedge.permute %[[X]]
// CHECK-NEXT:    %[[W:.+]] = armedge.parameter "w" {{.*}} dense<5.0{{0*}}e-01>
// CHECK-NEXT:    %[[B:.+]] = armedge.parameter "w.bias" {{.*}} dense<0.0
// CHECK-NEXT:    armedge.conv %[[IMAGE]], %[[W]], %[[B]]
func.func @one_mean(%x: !frame) -> !image {
  %w = armedge.parameter "w" = dense<1.0> : tensor<2x2x1x2xf32>
  %mean = armedge.literal 100.0 : f64
  %half = armedge.literal 0.5 : f64
  %0 = armedge.permute %x {order = array<i64: 0, 3, 1, 2>} : (!frame) -> tensor<1x2x4x4xui8>
  %1 = armedge.cast %0 : (tensor<1x2x4x4xui8>) -> !image
  %2 = armedge.binary sub %1, %mean : (!image, f64) -> !image
  %3 = armedge.binary mul %half, %2 : (f64, !image) -> !image
  %4 = armedge.conv %3, %w {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad_before = array<i64: 0, 1>, pad_after = array<i64: 0, 0>}
      : (!image, tensor<2x2x1x2xf32>) -> !image
  return %4 : !image
}

// -----

!frame = tensor<1x2x4x4xui8>
!image = tensor<1x2x4x4xf32>

// No zero point pads both channels with their means.
// CHECK-LABEL: func @two_means
// CHECK-SAME:    (%[[X:.+]]: tensor<1x2x4x4xf32> {armedge.pixels = {zero_point = 128 : i64}})
// CHECK:         armedge.parameter "pixels.bias" {{.*}} dense<[2.8{{0*}}e+01, 8.0{{0*}}e+00]>
// CHECK-NEXT:    %[[NORMALIZED:.+]] = armedge.conv %[[X]], {{.*}} groups = 2
// CHECK:         armedge.conv %[[NORMALIZED]]
func.func @two_means(%x: !frame) -> !image {
  %w = armedge.parameter "w" = dense<1.0> : tensor<2x2x3x3xf32>
  %means = armedge.parameter "means" = dense<[[[100.0]], [[120.0]]]> : tensor<2x1x1xf32>
  %0 = armedge.cast %x : (!frame) -> !image
  %1 = armedge.binary sub %0, %means : (!image, tensor<2x1x1xf32>) -> !image
  %2 = armedge.conv %1, %w {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad_before = array<i64: 1, 1>, pad_after = array<i64: 1, 1>}
      : (!image, tensor<2x2x3x3xf32>) -> !image
  return %2 : !image
}

// -----

!frame = tensor<1x2x4x4xui8>
!image = tensor<1x2x4x4xf32>

// No layer reads the first, and the second is also read as integers.
// CHECK-LABEL: func @left_alone
// CHECK-SAME:    (%{{.+}}: tensor<1x2x4x4xui8>, %{{.+}}: tensor<1x2x4x4xui8>)
func.func @left_alone(%x: !frame, %y: !frame) -> (!image, !image, !frame) {
  %w = armedge.parameter "w" = dense<1.0> : tensor<4x4xf32>
  %0 = armedge.cast %x : (!frame) -> !image
  %1 = armedge.cast %y : (!frame) -> !image
  %2 = armedge.linear %1, %w : (!image, tensor<4x4xf32>) -> !image
  return %0, %2, %y : !image, !image, !frame
}
