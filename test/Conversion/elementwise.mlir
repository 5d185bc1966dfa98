// RUN: armedge-opt %s --armedge-lower-to-tosa --armedge-attach-tosa-target --armedge-check-vela-forms \
// RUN:   --tosa-validate=strict-op-spec-alignment | FileCheck %s --implicit-check-not="round = false"

!a = !quant.uniform<i8:f32, 0.5:3>
!b = !quant.uniform<i8:f32, 0.25:-7>
!w = !quant.uniform<i8:f32, 0.125>

// The larger factor is 2^19 = 2^30 >> 11, which Vela fuses.
// CHECK-LABEL: func @add
// CHECK-DAG:     %[[S11:.+]] = "tosa.const"() <{values = dense<11> : tensor<1xi8>
// CHECK-DAG:     %[[M:.+]] = "tosa.const"() <{values = dense<1073741824>
// CHECK:         %[[A:.+]] = tosa.rescale %arg0, %[[M]], %[[S11]]
// CHECK:         %[[B:.+]] = tosa.rescale %arg1
// CHECK-NEXT:    tosa.add %[[A]], %[[B]]
func.func @add(%x: tensor<4x!a>, %y: tensor<4x!b>) -> tensor<4x!b> {
  %0 = armedge.binary add %x, %y : (tensor<4x!a>, tensor<4x!b>) -> tensor<4x!b>
  return %0 : tensor<4x!b>
}

// CHECK-LABEL: func @constant_per_channel
// CHECK:         tosa.depthwise_conv2d
// CHECK-NOT:     tosa.mul
func.func @constant_per_channel(%x: tensor<8x2x!a>) -> tensor<8x2x!b> {
  %c = armedge.parameter "c" = dense<[3, 5]> : tensor<2xi8> as !w
  %0 = armedge.binary mul %x, %c : (tensor<8x2x!a>, tensor<2x!w>) -> tensor<8x2x!b>
  return %0 : tensor<8x2x!b>
}

// CHECK-LABEL: func @factor_in_the_scale
// CHECK-NEXT:    tosa.identity
// CHECK-NEXT:    return
func.func @factor_in_the_scale(%x: tensor<4x!quant.uniform<i8:f32, 0.5>>) -> tensor<4x!w> {
  %quarter = armedge.parameter "c" = dense<2> : tensor<1xi8> as !w
  %0 = armedge.binary mul %x, %quarter : (tensor<4x!quant.uniform<i8:f32, 0.5>>, tensor<1x!w>) -> tensor<4x!w>
  return %0 : tensor<4x!w>
}

// A ReLU whose range is shared with negative values still clamps.
// CHECK-LABEL: func @relu_then_table
// CHECK:         tosa.clamp %arg0 {max_val = 127 : i8, min_val = 3 : i8}
// CHECK:         tosa.table {{.*}} tensor<256xi8>
func.func @relu_then_table(%x: tensor<4x!a>) -> tensor<4x!b> {
  %0 = armedge.clamp %x {min = 0.0} : (tensor<4x!a>) -> tensor<4x!a>
  %1 = armedge.unary tanh %0 : (tensor<4x!a>) -> tensor<4x!b>
  return %1 : tensor<4x!b>
}

// CHECK-LABEL: func @divide
// CHECK:         tosa.table {{.*}} tensor<513xi16>
// CHECK:         tosa.mul
func.func @divide(%x: tensor<4x!a>, %y: tensor<4x!b>) -> tensor<4x!b> {
  %0 = armedge.binary div %x, %y : (tensor<4x!a>, tensor<4x!b>) -> tensor<4x!b>
  return %0 : tensor<4x!b>
}

!wide = !quant.uniform<i16:f32, 0.001>

// The divisor's sign comes from a shift that rounds, after half a step is taken off.
// CHECK-LABEL: func @divide_int16
// CHECK:         dense<32768> : tensor<1xi32>
// CHECK-NOT:     {{tosa.abs|tosa.maximum}}
// CHECK:         tosa.arithmetic_right_shift {{.*}} {round = true}
// CHECK:         tosa.clz
func.func @divide_int16(%x: tensor<4x!wide>, %y: tensor<4x!wide>) -> tensor<4x!wide> {
  %0 = armedge.binary div %x, %y : (tensor<4x!wide>, tensor<4x!wide>) -> tensor<4x!wide>
  return %0 : tensor<4x!wide>
}
