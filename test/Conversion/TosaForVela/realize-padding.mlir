// RUN: armedge-opt %s --armedge-realize-padding \
// RUN:   | FileCheck %s --implicit-check-not=tosa.pad
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-realize-padding=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// PLAIN: armedge-realize-padding: unchanged

// CHECK-LABEL: func @small_image(
// CHECK: %[[PADDED:.+]] = tosa.pad %arg0, {{.*}} -> tensor<1x8x4x8xi8>
// CHECK: %[[COPY:.+]] = tosa.concat %[[PADDED]] {
// CHECK: tosa.conv2d %[[COPY]], {{.*}}pad = array<i64: 0, 0, 0, 0>
func.func @small_image(%x: tensor<1x2x4x8xi8>) -> tensor<1x5x4x8xi32> {
  %weights = "tosa.const"() <{values = dense<1> : tensor<8x2x1x8xi8>}> : () -> tensor<8x2x1x8xi8>
  %bias = "tosa.const"() <{values = dense<0> : tensor<8xi32>}> : () -> tensor<8xi32>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.conv2d %x, %weights, %bias, %c0_i8, %c0_i8
      {acc_type = i32, dilation = array<i64: 3, 1>, pad = array<i64: 3, 3, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x2x4x8xi8>, tensor<8x2x1x8xi8>, tensor<8xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x5x4x8xi32>
  return %0 : tensor<1x5x4x8xi32>
}

// CHECK-LABEL: func @large_image(
// CHECK: tosa.conv2d %arg0, {{.*}}pad = array<i64: 3, 3, 0, 0>
func.func @large_image(%x: tensor<1x3x4x8xi8>) -> tensor<1x6x4x8xi32> {
  %weights = "tosa.const"() <{values = dense<1> : tensor<8x2x1x8xi8>}> : () -> tensor<8x2x1x8xi8>
  %bias = "tosa.const"() <{values = dense<0> : tensor<8xi32>}> : () -> tensor<8xi32>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.conv2d %x, %weights, %bias, %c0_i8, %c0_i8
      {acc_type = i32, dilation = array<i64: 3, 1>, pad = array<i64: 3, 3, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x3x4x8xi8>, tensor<8x2x1x8xi8>, tensor<8xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x6x4x8xi32>
  return %0 : tensor<1x6x4x8xi32>
}
