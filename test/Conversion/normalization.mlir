// RUN: armedge-opt %s --armedge-lower-to-tosa --armedge-attach-tosa-target --armedge-check-vela-forms \
// RUN:   --tosa-validate=strict-op-spec-alignment | FileCheck %s --implicit-check-not="round = false"

!a = !quant.uniform<i8:f32, 0.5:3>
!b = !quant.uniform<i8:f32, 0.25:-7>

// CHECK-LABEL: func @layer_norm
// CHECK:         tosa.reduce_sum {{.*}} (tensor<1x1x2x10xi32>)
// CHECK:         tosa.clz
// CHECK:         tosa.arithmetic_right_shift {{.*}} {round = true}
// CHECK:         tosa.table
// CHECK-COUNT-2: tosa.mul {{.*}} (tensor<1x1x2x10xi32>, tensor<1x1x2x1xi32>,
// CHECK:         tosa.depthwise_conv2d {{.*}} (tensor<1x1x2x10xi16>,
func.func @layer_norm(%x: tensor<2x10x!a>) -> tensor<2x10x!b> {
  %gain = armedge.parameter "gain" = dense<2.0> : tensor<10xf32>
  %0 = armedge.normalize %x weight %gain {axes = array<i64: 1>, eps = 1.0e-5} : (tensor<2x10x!a>, tensor<10xf32>) -> tensor<2x10x!b>
  return %0 : tensor<2x10x!b>
}

// CHECK-LABEL: func @batch_norm
// CHECK:         tosa.depthwise_conv2d
func.func @batch_norm(%x: tensor<2x10x!a>) -> tensor<2x10x!b> {
  %v = armedge.parameter "v" = dense<4.0> : tensor<10xf32>
  %0 = armedge.batch_norm %x, %v, %v {eps = 0.0, momentum = 0.1} : (tensor<2x10x!a>, tensor<10xf32>, tensor<10xf32>) -> tensor<2x10x!b>
  return %0 : tensor<2x10x!b>
}
