// RUN: armedge-opt %s --split-input-file --armedge-nhwc-io -o %t
// RUN: FileCheck %s < %t
// RUN: armedge-opt %t --split-input-file --armedge-nhwc-io=report=true 2>&1 >/dev/null \
// RUN:   | FileCheck %s --check-prefix=AGAIN --implicit-check-not=': changed'
// AGAIN: armedge-nhwc-io: unchanged

!image = tensor<1x3x4x5x!quant.uniform<i8:f32, 0.5>>
!row = tensor<1x3x4x!quant.uniform<i8:f32, 0.5>>

// CHECK-LABEL: func @integer
// CHECK-SAME: %arg0: tensor<1x4x5x3x{{[^{]*}} {armedge.permutation = array<i64: 0, 2, 3, 1>}, %arg1: tensor<1x3x4x!{{[^{]*}})
// CHECK-SAME: -> (tensor<1x4x5x3x{{[^{]*}} {armedge.permutation = array<i64: 0, 2, 3, 1>}, tensor<1x3x4x!{{[^{]*}})
// CHECK-NEXT: %0 = armedge.permute %arg0 {order = array<i64: 0, 3, 1, 2>}
// CHECK-NEXT: %1 = armedge.binary add %0, %0
// CHECK-NEXT: %2 = armedge.permute %1 {order = array<i64: 0, 2, 3, 1>}
// CHECK-NEXT: return %2, %arg1
func.func @integer(%x: !image, %y: !row) -> (!image, !row) {
  %0 = armedge.binary add %x, %x : (!image, !image) -> !image
  return %0, %y : !image, !row
}

// -----

!f = tensor<1x3x4x5xf32>
!q = tensor<1x3x4x5x!quant.uniform<i8:f32, 0.5>>

// The permutes stand where the NPU can do them, if there is such a place.
// CHECK-LABEL: func @float
// CHECK-NEXT: %0 = armedge.permute %arg1 {armedge.cpu = "", order
// CHECK-NEXT: %1 = armedge.quantize %arg0
// CHECK-NEXT: %2 = armedge.permute %1 {order
// CHECK-NEXT: %3 = armedge.unary exp %0
// CHECK-NEXT: %4 = armedge.permute %2 {order
// CHECK-NEXT: %5 = armedge.dequantize %4 {armedge.cpu = ""}
// CHECK-NEXT: %6 = armedge.permute %3 {armedge.cpu = "", order
// CHECK-NEXT: return %5, %6
func.func @float(%x: !f, %y: !f) -> (!f, !f) {
  %0 = armedge.quantize %x : (!f) -> !q
  %1 = armedge.dequantize %0 : (!q) -> !f
  %2 = armedge.unary exp %y : (!f) -> !f
  return %1, %2 : !f, !f
}

// -----

!last = tensor<1x4x5x3xf32>
!gray = tensor<1x4x5x1xf32>

// The model moves the channels of these two forward itself.
// CHECK-LABEL: func @channels_last
// CHECK-SAME:    (%arg0: tensor<1x4x5x3xf32>, %arg1: tensor<1x4x5x1xf32>)
func.func @channels_last(%x: !last, %y: !gray) -> (tensor<1x3x4x5xf32>, tensor<1x1x4x5xf32>) {
  %0 = armedge.unary exp %x : (!last) -> !last
  %1 = armedge.permute %0 {order = array<i64: 0, 3, 1, 2>} : (!last) -> tensor<1x3x4x5xf32>
  %2 = armedge.reshape %y : (!gray) -> tensor<1x1x4x5xf32>
  return %1, %2 : tensor<1x3x4x5xf32>, tensor<1x1x4x5xf32>
}
