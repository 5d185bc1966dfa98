// RUN: armedge-opt %s --armedge-replace-int32-rescales \
// RUN:   | FileCheck %s --implicit-check-not=tosa.rescale
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-replace-int32-rescales=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// PLAIN: armedge-replace-int32-rescales: unchanged

// CHECK-LABEL: func @alone(
// CHECK: %[[PRODUCT:.+]] = tosa.mul %arg0
// CHECK: return %[[PRODUCT]]
func.func @alone(%x: tensor<8xi32>) -> tensor<8xi32> {
  %c1610612736_i32 = "tosa.const"() <{values = dense<1610612736> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c31_i8 = "tosa.const"() <{values = dense<31> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = tosa.rescale %x, %c1610612736_i32, %c31_i8, %c0_i32, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<8xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi32>) -> tensor<8xi32>
  return %0 : tensor<8xi32>
}

// CHECK-LABEL: func @after_left_shift(
// CHECK: %[[SHIFT:.+]] = "tosa.const"() <{values = dense<11>
// CHECK: %[[WIDE:.+]] = tosa.rescale %arg0, %{{.+}}, %[[SHIFT]]
// CHECK: return %[[WIDE]]
func.func @after_left_shift(%x: tensor<8xi8>) -> tensor<8xi32> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c10_i8 = "tosa.const"() <{values = dense<10> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c1610612736_i32 = "tosa.const"() <{values = dense<1610612736> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c31_i8 = "tosa.const"() <{values = dense<31> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.rescale %x, %one, %c10_i8, %c0_i8, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<8xi32>
  %1 = tosa.rescale %0, %c1610612736_i32, %c31_i8, %c0_i32, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<8xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi32>) -> tensor<8xi32>
  return %1 : tensor<8xi32>
}
