// RUN: armedge-opt %s --armedge-lower-to-tosa --armedge-attach-tosa-target --armedge-check-vela-forms \
// RUN:   --tosa-validate=strict-op-spec-alignment | FileCheck %s

!a = !quant.uniform<i8:f32, 0.5:3>

// CHECK-LABEL: func @permutes_cancel_across_a_slice
// CHECK-NOT:     tosa.transpose
// CHECK:         tosa.slice {{.*}} -> tensor<2x3x2xi8>
// CHECK-NOT:     tosa.transpose
// CHECK:         return
func.func @permutes_cancel_across_a_slice(%x: tensor<2x3x4x!a>) -> tensor<2x3x2x!a> {
  %0 = armedge.permute %x {order = array<i64: 2, 0, 1>} : (tensor<2x3x4x!a>) -> tensor<4x2x3x!a>
  %1 = armedge.slice %0 {axis = 0, start = 1, end = 3} : (tensor<4x2x3x!a>) -> tensor<2x2x3x!a>
  %2 = armedge.permute %1 {order = array<i64: 1, 2, 0>} : (tensor<2x2x3x!a>) -> tensor<2x3x2x!a>
  return %2 : tensor<2x3x2x!a>
}

// CHECK-LABEL: func @join_and_repeat
// CHECK:         tosa.concat {{.*}} {axis = 1 : i32}
// CHECK:         tosa.tile {{.*}} -> tensor<3x4xi8>
func.func @join_and_repeat(%x: tensor<1x2x!a>, %y: tensor<1x2x!a>) -> tensor<3x4x!a> {
  %0 = armedge.concat %x, %y {axis = 1} : (tensor<1x2x!a>, tensor<1x2x!a>) -> tensor<1x4x!a>
  %1 = armedge.expand %0 : (tensor<1x4x!a>) -> tensor<3x4x!a>
  return %1 : tensor<3x4x!a>
}

// CHECK-LABEL: func @slices_merge
// CHECK:         tosa.const_shape {values = dense<[1, 2]>
// CHECK:         tosa.slice %arg0, {{.*}} -> tensor<2x3xi8>
// CHECK-NEXT:    return
func.func @slices_merge(%x: tensor<4x6x!a>) -> tensor<2x3x!a> {
  %0 = armedge.slice %x {axis = 0, start = 1, end = 3} : (tensor<4x6x!a>) -> tensor<2x6x!a>
  %1 = armedge.slice %0 {axis = 1, start = 2, end = 5} : (tensor<2x6x!a>) -> tensor<2x3x!a>
  return %1 : tensor<2x3x!a>
}

// Vela would make seven ops of it.
// CHECK-LABEL: func @slice_of_a_batch
// CHECK:         tosa.slice {{.*}} (tensor<1x1x7x24xi8>, {{.*}} -> tensor<1x1x7x8xi8>
func.func @slice_of_a_batch(%x: tensor<7x3x2x4x!a>) -> tensor<7x1x2x4x!a> {
  %0 = armedge.slice %x {axis = 1, start = 1, end = 2} : (tensor<7x3x2x4x!a>) -> tensor<7x1x2x4x!a>
  return %0 : tensor<7x1x2x4x!a>
}

// CHECK-LABEL: func @requantize_by_convolution
// CHECK:         tosa.depthwise_conv2d %arg0,
!wide = !quant.uniform<i16:f32, 0.001>
!coarse = !quant.uniform<i16:f32, 0.003>
func.func @requantize_by_convolution(%x: tensor<1x8x8x16x!wide>) -> tensor<1x8x8x16x!coarse> {
  %0 = armedge.requantize %x : (tensor<1x8x8x16x!wide>) -> tensor<1x8x8x16x!coarse>
  return %0 : tensor<1x8x8x16x!coarse>
}
