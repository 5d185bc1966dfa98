// RUN: armedge-opt %s --armedge-narrow-maxima | FileCheck %s

// CHECK: func @main
// CHECK: %[[PER_CHANNEL:.+]] = tosa.rescale %arg0, {{.*}}per_channel = true
// CHECK: %[[MAX:.+]] = tosa.reduce_max %arg0 {axis = 1 : i32} : (tensor<1x2xi8>) -> tensor<1x1xi8>
// CHECK-NEXT: %[[WIDE:.+]] = tosa.rescale %[[MAX]], {{.*}} -> tensor<1x1xi32>
// CHECK-NEXT: %[[KEPT:.+]] = tosa.reduce_max %[[PER_CHANNEL]]
// CHECK-NEXT: return %[[WIDE]], %[[KEPT]]
func.func @main(%x: tensor<1x2xi8>) -> (tensor<1x1xi32>, tensor<1x1xi32>) {
  %factor = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %shift = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %factors = "tosa.const"() <{values = dense<1073741824> : tensor<2xi32>}> : () -> tensor<2xi32>
  %shifts = "tosa.const"() <{values = dense<[30, 20]> : tensor<2xi8>}> : () -> tensor<2xi8>
  %zero = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = tosa.rescale %x, %factor, %shift, %shift, %zero
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<1x2xi32>
  %1 = tosa.rescale %x, %factors, %shifts, %shift, %zero
      {input_unsigned = false, output_unsigned = false, per_channel = true, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x2xi8>, tensor<2xi32>, tensor<2xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<1x2xi32>
  %2 = tosa.reduce_max %0 {axis = 1 : i32} : (tensor<1x2xi32>) -> tensor<1x1xi32>
  %3 = tosa.reduce_max %1 {axis = 1 : i32} : (tensor<1x2xi32>) -> tensor<1x1xi32>
  return %2, %3 : tensor<1x1xi32>, tensor<1x1xi32>
}
