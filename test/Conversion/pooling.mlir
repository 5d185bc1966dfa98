// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 --armedge-lower-to-tosa \
// RUN:   --armedge-attach-tosa-target --armedge-check-vela-forms --tosa-validate=strict-op-spec-alignment \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U55
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-lower-to-tosa \
// RUN:   --armedge-attach-tosa-target --armedge-check-vela-forms --tosa-validate=strict-op-spec-alignment \
// RUN:   | FileCheck %s --check-prefixes=CHECK,INT

!q = !quant.uniform<i8:f32, 0.1:3>

// CHECK-LABEL: func @ceil_mode(
// CHECK: tosa.max_pool2d {{.*}} {kernel = array<i64: 3, 3>, pad = array<i64: 1, 2, 1, 2>
func.func @ceil_mode(%x: tensor<1x8x8x8x!q>) -> tensor<1x8x5x5x!q> {
  %y = armedge.pool max %x {ceil_mode, kernel = array<i64: 3, 3>, stride = array<i64: 2, 2>,
           padding = array<i64: 1, 1>, dilation = array<i64: 1, 1>}
      : (tensor<1x8x8x8x!q>) -> tensor<1x8x5x5x!q>
  return %y : tensor<1x8x5x5x!q>
}

// CHECK-LABEL: func @separable(
// U55: tosa.max_pool2d {{.*}} {kernel = array<i64: 5, 1>
// U55: tosa.max_pool2d {{.*}} {kernel = array<i64: 1, 5>
// INT: tosa.max_pool2d {{.*}} {kernel = array<i64: 5, 5>
func.func @separable(%x: tensor<1x8x8x8x!q>) -> tensor<1x8x8x8x!q> {
  %y = armedge.pool max %x {kernel = array<i64: 5, 5>, stride = array<i64: 1, 1>,
           padding = array<i64: 2, 2>, dilation = array<i64: 1, 1>}
      : (tensor<1x8x8x8x!q>) -> tensor<1x8x8x8x!q>
  return %y : tensor<1x8x8x8x!q>
}

// Each window gets a row, and so needs no stride.
// CHECK-LABEL: func @apart(
// U55: tosa.max_pool2d {{.*}} stride = array<i64: 1, 1>} : (tensor<1x8x5x8xi8>)
// INT: tosa.max_pool2d {{.*}} stride = array<i64: 1, 5>}
func.func @apart(%x: tensor<1x8x40x!q>) -> tensor<1x8x8x!q> {
  %y = armedge.pool max %x {kernel = array<i64: 5>, stride = array<i64: 5>,
           padding = array<i64: 0>, dilation = array<i64: 1>}
      : (tensor<1x8x40x!q>) -> tensor<1x8x8x!q>
  return %y : tensor<1x8x8x!q>
}

// CHECK-LABEL: func @dilated(
// CHECK: tosa.max_pool2d {{.*}} {kernel = array<i64: 3, 1>{{.*}} (tensor<1x6x2x8xi8>)
func.func @dilated(%x: tensor<1x8x12x!q>) -> tensor<1x8x8x!q> {
  %y = armedge.pool max %x {kernel = array<i64: 3>, stride = array<i64: 1>,
           padding = array<i64: 0>, dilation = array<i64: 2>}
      : (tensor<1x8x12x!q>) -> tensor<1x8x8x!q>
  return %y : tensor<1x8x8x!q>
}

// CHECK-LABEL: func @average(
// CHECK: tosa.depthwise_conv2d {{.*}} tensor<2x2x8x1xi8>
// CHECK-NOT: tosa.depthwise_conv2d
func.func @average(%x: tensor<1x8x8x8x!q>) -> tensor<1x8x4x4x!q> {
  %y = armedge.pool avg %x {kernel = array<i64: 2, 2>, stride = array<i64: 2, 2>,
           padding = array<i64: 0, 0>, dilation = array<i64: 1, 1>}
      : (tensor<1x8x8x8x!q>) -> tensor<1x8x4x4x!q>
  return %y : tensor<1x8x4x4x!q>
}

// The windows at the ends have divisors of their own.
// CHECK-LABEL: func @excluded_padding(
// CHECK: tosa.depthwise_conv2d {{.*}} tensor<1x2x8x1xi8>
// CHECK: tosa.depthwise_conv2d {{.*}} tensor<1x3x8x1xi8>
// CHECK: tosa.depthwise_conv2d {{.*}} tensor<1x2x8x1xi8>
// CHECK: tosa.concat
func.func @excluded_padding(%x: tensor<1x8x10x!q>) -> tensor<1x8x10x!q> {
  %y = armedge.pool avg %x {exclude_padding, kernel = array<i64: 3>, stride = array<i64: 1>,
           padding = array<i64: 1>, dilation = array<i64: 1>}
      : (tensor<1x8x10x!q>) -> tensor<1x8x10x!q>
  return %y : tensor<1x8x10x!q>
}

// The channels spread over W.
// CHECK-LABEL: func @global(
// U55: tosa.depthwise_conv2d {{.*}} (tensor<1x49x4x16xi8>
// INT: tosa.depthwise_conv2d {{.*}} (tensor<1x7x7x64xi8>
func.func @global(%x: tensor<1x64x7x7x!q>) -> tensor<1x64x1x1x!q> {
  %y = armedge.adaptive_pool avg %x {size = array<i64: 1, 1>}
      : (tensor<1x64x7x7x!q>) -> tensor<1x64x1x1x!q>
  return %y : tensor<1x64x1x1x!q>
}

// The means of the columns are held in int16.
// CHECK-LABEL: func @large_global(
// U55: tosa.rescale {{.*}} -> tensor<1x1x28x16xi16>
// U55: tosa.depthwise_conv2d {{.*}} -> tensor<1x1x1x16xi48>
func.func @large_global(%x: tensor<1x16x28x28x!q>) -> tensor<1x16x1x1x!q> {
  %y = armedge.adaptive_pool avg %x {size = array<i64: 1, 1>}
      : (tensor<1x16x28x28x!q>) -> tensor<1x16x1x1x!q>
  return %y : tensor<1x16x1x1x!q>
}

// Windows of 3, 4 and 3 elements.
// CHECK-LABEL: func @uneven(
// CHECK: tosa.max_pool2d {{.*}} {kernel = array<i64: 1, 3>
// CHECK: tosa.max_pool2d {{.*}} {kernel = array<i64: 1, 4>
// CHECK: tosa.max_pool2d {{.*}} {kernel = array<i64: 1, 3>
// CHECK: tosa.concat
func.func @uneven(%x: tensor<1x8x8x!q>) -> tensor<1x8x3x!q> {
  %y = armedge.adaptive_pool max %x {size = array<i64: 3>}
      : (tensor<1x8x8x!q>) -> tensor<1x8x3x!q>
  return %y : tensor<1x8x3x!q>
}

// The two ops want opposite layouts, and the pool then only picks elements.
// CHECK-LABEL: func @transposes_cancel(
// CHECK: tosa.conv2d
// CHECK-NOT: tosa.transpose
// CHECK: return
func.func @transposes_cancel(%x: tensor<2x16x1x!q>) -> tensor<16x1x2x!q> {
  %0 = armedge.cumsum %x {axis = 0} : (tensor<2x16x1x!q>) -> tensor<2x16x1x!q>
  %1 = armedge.permute %0 {order = array<i64: 2, 1, 0>} : (tensor<2x16x1x!q>) -> tensor<1x16x2x!q>
  %2 = armedge.pool avg %1 {exclude_padding, kernel = array<i64: 2>, stride = array<i64: 2>, padding = array<i64: 1>, dilation = array<i64: 1>} : (tensor<1x16x2x!q>) -> tensor<1x16x2x!q>
  %3 = armedge.permute %2 {order = array<i64: 1, 0, 2>} : (tensor<1x16x2x!q>) -> tensor<16x1x2x!q>
  return %3 : tensor<16x1x2x!q>
}
