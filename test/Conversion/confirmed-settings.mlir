// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 --armedge-lower-to-tosa --armedge-attach-tosa-target \
// RUN:   --tosa-validate=strict-op-spec-alignment | FileCheck %s --check-prefixes=CHECK,U55
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u85-256 --armedge-lower-to-tosa --armedge-attach-tosa-target \
// RUN:   --tosa-validate=strict-op-spec-alignment | FileCheck %s --check-prefixes=CHECK,U85

// The forms that keep the NPUs off the settings of docs/unconfirmed-settings.md.

!a = !quant.uniform<i8:f32, 0.5:3>
!b = !quant.uniform<i8:f32, 0.3:-7>
!wide = !quant.uniform<i16:f32, 0.001>

// On the U55, a product with 1 takes the table, and no convolution gives the int32 sum.
// CHECK-LABEL: func @softmax
// CHECK:         tosa.sub
// U55:           tosa.mul
// U85-NOT:       tosa.mul
// CHECK:         tosa.table
// U55-NOT:       tosa.conv2d
// U55:           tosa.reduce_sum
// U85:           tosa.conv2d
// CHECK:         tosa.clz
func.func @softmax(%x: tensor<2x10x!a>) -> tensor<2x10x!b> {
  %0 = armedge.softmax %x {axis = 1} : (tensor<2x10x!a>) -> tensor<2x10x!b>
  return %0 : tensor<2x10x!b>
}

// CHECK-LABEL: func @int8_table_after_int16
// CHECK:         tosa.sub
// U55:           tosa.mul
// U85-NOT:       tosa.mul
// CHECK:         tosa.table
func.func @int8_table_after_int16(%x: tensor<4x!wide>, %y: tensor<4x!wide>) -> tensor<4xi1> {
  %0 = armedge.binary lt %x, %y : (tensor<4x!wide>, tensor<4x!wide>) -> tensor<4xi1>
  return %0 : tensor<4xi1>
}

// On the U55, both convolutions go from int16 to int16.
// CHECK-LABEL: func @layer_norm
// U55:           %[[SUMS:.+]] = tosa.conv2d {{.*}} -> tensor<1x1x2x1xi48>
// U55:           tosa.rescale %[[SUMS]], {{.*}} -> tensor<1x1x2x1xi16>
// U85:           tosa.conv2d {{.*}} -> tensor<1x1x2x1xi32>
// CHECK:         %[[SCALED:.+]] = tosa.depthwise_conv2d {{.*}} -> tensor<1x1x2x10xi48>
// U55:           tosa.rescale %[[SCALED]], {{.*}} -> tensor<1x1x2x10xi16>
// U55:           tosa.mul
// U85:           tosa.rescale %[[SCALED]], {{.*}} -> tensor<1x1x2x10xi8>
func.func @layer_norm(%x: tensor<2x10x!a>) -> tensor<2x10x!b> {
  %gain = armedge.parameter "gain" = dense<2.0> : tensor<10xf32>
  %0 = armedge.normalize %x weight %gain {axes = array<i64: 1>, eps = 1.0e-5} : (tensor<2x10x!a>, tensor<10xf32>) -> tensor<2x10x!b>
  return %0 : tensor<2x10x!b>
}

// CHECK-LABEL: func @requantize_between_widths
// U55-NOT:       conv2d
// U55:           tosa.mul
// U85:           tosa.depthwise_conv2d
func.func @requantize_between_widths(%x: tensor<1x8x8x16x!wide>) -> tensor<1x8x8x16x!a> {
  %0 = armedge.requantize %x : (tensor<1x8x8x16x!wide>) -> tensor<1x8x8x16x!a>
  return %0 : tensor<1x8x8x16x!a>
}

// CHECK-LABEL: func @indices
// U55-NOT:       {{tosa.minimum|tosa.maximum}}
// U55-COUNT-3:   tosa.clz
// U55-NOT:       {{tosa.minimum|tosa.maximum}}
// U85:           tosa.maximum
// CHECK:         return
func.func @indices(%ids: tensor<3xi32>) -> tensor<3x4x!a> {
  %table = armedge.parameter "table" = dense<5> : tensor<10x4xi8> as !a
  %0 = armedge.take %table, %ids {axis = 0} : (tensor<10x4x!a>, tensor<3xi32>) -> tensor<3x4x!a>
  return %0 : tensor<3x4x!a>
}

// One operand takes the other's encoding, after which all rescales only change the width.
// CHECK-LABEL: func @maximum
// CHECK:         tosa.rescale %arg0, {{.*}} -> tensor<4xi8>
// CHECK:         tosa.maximum
func.func @maximum(%x: tensor<4x!a>, %y: tensor<4x!b>) -> tensor<4x!b> {
  %0 = armedge.binary max %x, %y : (tensor<4x!a>, tensor<4x!b>) -> tensor<4x!b>
  return %0 : tensor<4x!b>
}

// Vela cannot fuse the rescales of unequal widths, so this sum is of int32.
// CHECK-LABEL: func @scaled_int32_sum
// CHECK:         %[[SUM:.+]] = tosa.add
// U55:           tosa.rescale %[[SUM]]
// U85:           %[[PRODUCT:.+]] = tosa.mul %[[SUM]]
// U85:           %[[SHIFTED:.+]] = tosa.arithmetic_right_shift %[[PRODUCT]]
// U85-NOT:       tosa.minimum
// U85:           tosa.rescale %[[SHIFTED]]
func.func @scaled_int32_sum(%x: tensor<4x!a>, %y: tensor<4x!wide>) -> tensor<4x!b> {
  %0 = armedge.binary add %x, %y : (tensor<4x!a>, tensor<4x!wide>) -> tensor<4x!b>
  return %0 : tensor<4x!b>
}

// A RESCALE to int32 would be fused into the table.
// CHECK-LABEL: func @widened_table
// CHECK:         tosa.table
// CHECK:         tosa.cast {{.*}} (tensor<4xi16>) -> tensor<4xi32>
func.func @widened_table(%x: tensor<4x!a>) -> tensor<4xi32> {
  %0 = armedge.cast %x : (tensor<4x!a>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

// Both taps miss the input, and an op that reads only padding has no known result.
// CHECK-LABEL: func @straddled_input
// CHECK:         tosa.pad
// CHECK:         tosa.conv2d {{.*}} pad = array<i64: 0, 0, 0, 0>
!weight = !quant.uniform<i8:f32, 0.125>
func.func @straddled_input(%x: tensor<1x8x2x!a>) -> tensor<1x1x1x!b> {
  %w = armedge.parameter "w" = dense<1> : tensor<1x8x2xi8> as !weight
  %0 = armedge.conv %x, %w {stride = array<i64: 2>, dilation = array<i64: 8>, pad_before = array<i64: 4>, pad_after = array<i64: 4>}
      : (tensor<1x8x2x!a>, tensor<1x8x2x!weight>) -> tensor<1x1x1x!b>
  return %0 : tensor<1x1x1x!b>
}
