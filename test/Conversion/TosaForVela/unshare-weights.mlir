// RUN: armedge-opt %s --armedge-unshare-weights \
// RUN:   | FileCheck %s
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-unshare-weights=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// PLAIN: armedge-unshare-weights: unchanged

// CHECK-LABEL: func @shared(
// CHECK: %[[SHARED:.+]] = "tosa.const"{{.*}}tensor<2x2x2x1xi8>
// CHECK: %[[OWN:.+]] = "tosa.const"{{.*}}tensor<2x2x2x1xi8>
// CHECK: tosa.depthwise_conv2d %arg0, %[[OWN]]
// CHECK: tosa.conv2d %arg1, %[[SHARED]]
func.func @shared(%x: tensor<1x4x4x2xi8>, %y: tensor<1x4x4x1xi8>) -> (tensor<1x3x3x2xi32>, tensor<1x3x3x2xi32>) {
  %weights = "tosa.const"() <{values = dense<1> : tensor<2x2x2x1xi8>}> : () -> tensor<2x2x2x1xi8>
  %bias = "tosa.const"() <{values = dense<0> : tensor<2xi32>}> : () -> tensor<2xi32>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.depthwise_conv2d %x, %weights, %bias, %c0_i8, %c0_i8
      {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x4x4x2xi8>, tensor<2x2x2x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x3x3x2xi32>
  %1 = tosa.conv2d %y, %weights, %bias, %c0_i8, %c0_i8
      {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x4x4x1xi8>, tensor<2x2x2x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x3x3x2xi32>
  return %0, %1 : tensor<1x3x3x2xi32>, tensor<1x3x3x2xi32>
}
