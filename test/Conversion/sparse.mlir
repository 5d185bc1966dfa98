// RUN: armedge-opt %s --armedge-set-target=target=ethos-u85-256 --armedge-lower-to-tosa | FileCheck %s

!a = !quant.uniform<i8:f32, 0.5:3>
!w = !quant.uniform<i8:f32, 0.125>

// The input lies with the groups' axis last, so its transpose sinks into the weight.
// CHECK-LABEL: func @in_order
// CHECK-NOT:     tosa.transpose
// CHECK:         dense<{{\[\[\[\[}}1, 2, 0, 0, 0, 0, 3, 4]]]]>
// CHECK-NOT:     tosa.transpose
// CHECK:         return
func.func @in_order(%x: tensor<1x2x4x!a>) -> tensor<1x1x!a> {
  %w = armedge.parameter "w" = dense<[[1, 0, 2, 0, 0, 3, 0, 4]]> : tensor<1x8xi8> as !w
  %0 = armedge.permute %x {order = array<i64: 0, 2, 1>} : (tensor<1x2x4x!a>) -> tensor<1x4x2x!a>
  %1 = armedge.reshape %0 : (tensor<1x4x2x!a>) -> tensor<1x8x!a>
  %2 = armedge.linear %1, %w {armedge.sparse = 2} : (tensor<1x8x!a>, tensor<1x8x!w>) -> tensor<1x1x!a>
  return %2 : tensor<1x1x!a>
}

// Here that would put all four weights into one group.
// CHECK-LABEL: func @out_of_order
// CHECK:         tosa.transpose
// CHECK:         dense<{{\[\[\[\[}}1, 0, 2, 0, 3, 0, 4, 0]]]]>
func.func @out_of_order(%x: tensor<1x2x4x!a>) -> tensor<1x1x!a> {
  %w = armedge.parameter "w" = dense<[[1, 0, 2, 0, 3, 0, 4, 0]]> : tensor<1x8xi8> as !w
  %0 = armedge.permute %x {order = array<i64: 0, 2, 1>} : (tensor<1x2x4x!a>) -> tensor<1x4x2x!a>
  %1 = armedge.reshape %0 : (tensor<1x4x2x!a>) -> tensor<1x8x!a>
  %2 = armedge.linear %1, %w {armedge.sparse = 1} : (tensor<1x8x!a>, tensor<1x8x!w>) -> tensor<1x1x!a>
  return %2 : tensor<1x1x!a>
}

// Two taps of 10 channels would cut a group, and two of 12 do not.
// CHECK-LABEL: func @spread_depth
// CHECK:         tosa.conv2d {{.*}} : (tensor<1x1x64x20xi8>, tensor<16x1x1x20xi8>
// CHECK:         tosa.conv2d {{.*}} : (tensor<1x1x128x12xi8>, tensor<16x1x2x12xi8>
func.func @spread_depth(%x: tensor<64x20x!a>, %y: tensor<64x24x!a>) -> (tensor<64x16x!a>, tensor<64x16x!a>) {
  %v = armedge.parameter "v" = dense<0> : tensor<16x20xi8> as !w
  %w = armedge.parameter "w" = dense<0> : tensor<16x24xi8> as !w
  %0 = armedge.linear %x, %v {armedge.sparse = 1} : (tensor<64x20x!a>, tensor<16x20x!w>) -> tensor<64x16x!a>
  %1 = armedge.linear %y, %w {armedge.sparse = 1} : (tensor<64x24x!a>, tensor<16x24x!w>) -> tensor<64x16x!a>
  return %0, %1 : tensor<64x16x!a>, tensor<64x16x!a>
}
