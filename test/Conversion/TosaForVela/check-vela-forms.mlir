// RUN: armedge-opt %s --verify-diagnostics --armedge-set-target=target=ethos-u85-256 --armedge-check-vela-forms
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-check-vela-forms=report=true 2>&1 | FileCheck %s

// CHECK: armedge-check-vela-forms: unchanged
func.func @main(%x: tensor<4xi16>) -> tensor<1xi32> {
  %multiplier = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %shift = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %zero16 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %zero32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = tosa.rescale %x, %multiplier, %shift, %zero16, %zero32 {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<4xi16>, tensor<1xi32>, tensor<1xi8>, tensor<1xi16>, tensor<1xi32>) -> tensor<4xi32>
  // expected-error @below {{REDUCE_SUM}}
  %1 = tosa.reduce_sum %0 {axis = 0 : i32} : (tensor<4xi32>) -> tensor<1xi32>
  // expected-error @below {{RESCALE}}
  %2 = tosa.rescale %1, %multiplier, %shift, %zero32, %zero32 {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  return %2 : tensor<1xi32>
}
