// RUN: armedge-opt %s --armedge-distinguish-weights | FileCheck %s --implicit-check-not=tosa.slice

// Only the second differs from the first in nothing but its bias.
// CHECK-LABEL: func @spare_channel(
// CHECK: %[[FIRST:.+]] = tosa.rescale {{.+}} -> tensor<1x4x4x2xi8>
// CHECK: tosa.conv2d {{.+}} tensor<3x1x1x2xi8>, tensor<3xi32>, {{.+}} -> tensor<1x4x4x3xi32>
// CHECK: %[[WIDER:.+]] = tosa.rescale {{.+}} tensor<3xi32>, tensor<3xi8>, {{.+}} -> tensor<1x4x4x3xi8>
// CHECK: %[[SECOND:.+]] = tosa.slice %[[WIDER]], {{.+}} -> tensor<1x4x4x2xi8>
// CHECK: return %[[FIRST]], %[[SECOND]],
func.func @spare_channel(%x: tensor<1x4x4x2xi8>)
    -> (tensor<1x4x4x2xi8>, tensor<1x4x4x2xi8>, tensor<1x4x4x2xi8>, tensor<1x4x4x2xi8>) {
  %weights = "tosa.const"() <{values = dense<3> : tensor<2x1x1x2xi8>}> : () -> tensor<2x1x1x2xi8>
  %low = "tosa.const"() <{values = dense<[1, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %high = "tosa.const"() <{values = dense<[70, 90]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %scale = "tosa.const"() <{values = dense<1100000000> : tensor<2xi32>}> : () -> tensor<2xi32>
  %other = "tosa.const"() <{values = dense<1200000000> : tensor<2xi32>}> : () -> tensor<2xi32>
  %shift = "tosa.const"() <{values = dense<33> : tensor<2xi8>}> : () -> tensor<2xi8>
  %0 = tosa.conv2d %x, %weights, %low, %c0_i8, %c0_i8
      {acc_type = i32, dilation = array<i64: 2, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x4x4x2xi8>, tensor<2x1x1x2xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x2xi32>
  %r0 = tosa.rescale %0, %scale, %shift, %c0_i32, %c0_i8
      {input_unsigned = false, output_unsigned = false, per_channel = true, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x4x4x2xi32>, tensor<2xi32>, tensor<2xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x4x4x2xi8>
  %1 = tosa.conv2d %x, %weights, %high, %c0_i8, %c0_i8
      {acc_type = i32, dilation = array<i64: 2, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x4x4x2xi8>, tensor<2x1x1x2xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x2xi32>
  %r1 = tosa.rescale %1, %scale, %shift, %c0_i32, %c0_i8
      {input_unsigned = false, output_unsigned = false, per_channel = true, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x4x4x2xi32>, tensor<2xi32>, tensor<2xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x4x4x2xi8>
  %2 = tosa.conv2d %x, %weights, %low, %c0_i8, %c0_i8
      {acc_type = i32, dilation = array<i64: 2, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x4x4x2xi8>, tensor<2x1x1x2xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x2xi32>
  %r2 = tosa.rescale %2, %scale, %shift, %c0_i32, %c0_i8
      {input_unsigned = false, output_unsigned = false, per_channel = true, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x4x4x2xi32>, tensor<2xi32>, tensor<2xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x4x4x2xi8>
  %3 = tosa.conv2d %x, %weights, %high, %c0_i8, %c0_i8
      {acc_type = i32, dilation = array<i64: 2, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x4x4x2xi8>, tensor<2x1x1x2xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x2xi32>
  %r3 = tosa.rescale %3, %other, %shift, %c0_i32, %c0_i8
      {input_unsigned = false, output_unsigned = false, per_channel = true, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x4x4x2xi32>, tensor<2xi32>, tensor<2xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x4x4x2xi8>
  return %r0, %r1, %r2, %r3 : tensor<1x4x4x2xi8>, tensor<1x4x4x2xi8>, tensor<1x4x4x2xi8>, tensor<1x4x4x2xi8>
}

// CHECK-LABEL: func @kernel_rows(
// CHECK: tosa.depthwise_conv2d {{.+}} pad = array<i64: 0, 0, 0, 0>{{.+}} tensor<1x1x2x1xi8>
// CHECK: tosa.depthwise_conv2d {{.+}} pad = array<i64: 0, 2, 0, 0>{{.+}} tensor<2x1x2x1xi8>
// CHECK: tosa.depthwise_conv2d {{.+}} pad = array<i64: 0, 4, 0, 0>{{.+}} tensor<3x1x2x1xi8>
func.func @kernel_rows(%x: tensor<1x4x4x2xi8>) -> (tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>) {
  %taps = "tosa.const"() <{values = dense<5> : tensor<1x1x2x1xi8>}> : () -> tensor<1x1x2x1xi8>
  %low = "tosa.const"() <{values = dense<[1, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %high = "tosa.const"() <{values = dense<[70, 90]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %third = "tosa.const"() <{values = dense<[5, 6]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %0 = tosa.depthwise_conv2d %x, %taps, %low, %c0_i8, %c0_i8
      {acc_type = i32, dilation = array<i64: 2, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x4x4x2xi8>, tensor<1x1x2x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x2xi32>
  %1 = tosa.depthwise_conv2d %x, %taps, %high, %c0_i8, %c0_i8
      {acc_type = i32, dilation = array<i64: 2, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x4x4x2xi8>, tensor<1x1x2x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x2xi32>
  %2 = tosa.depthwise_conv2d %x, %taps, %third, %c0_i8, %c0_i8
      {acc_type = i32, dilation = array<i64: 2, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x4x4x2xi8>, tensor<1x1x2x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x2xi32>
  return %0, %1, %2 : tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>, tensor<1x4x4x2xi32>
}
