// RUN: armedge-opt %s --armedge-set-target=target=ethos-u85-256 --armedge-hoist-activations \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U85,ROOMY
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 --armedge-hoist-activations \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U55,ROOMY
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-64 --armedge-hoist-activations \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U55,SMALL

// CHECK-LABEL: func @clamp_after_transpose(
// U55-NEXT: tosa.transpose %arg0
// U85-NEXT: %[[CLAMPED:.+]] = tosa.clamp %arg0 {{.+}} -> tensor<4x8xi8>
// U85-NEXT: %[[MOVED:.+]] = tosa.transpose %[[CLAMPED]]
// U85-NEXT: tosa.reduce_max %[[MOVED]]
func.func @clamp_after_transpose(%x: tensor<4x8xi8>) -> tensor<1x4xi8> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<4x8xi8>) -> tensor<8x4xi8>
  %1 = tosa.clamp %0 {max_val = 100 : i8, min_val = -100 : i8} : (tensor<8x4xi8>) -> tensor<8x4xi8>
  %2 = tosa.reduce_max %1 {axis = 0 : i32} : (tensor<8x4xi8>) -> tensor<1x4xi8>
  return %2 : tensor<1x4xi8>
}

// CHECK-LABEL: func @wide_table_after_view(
// CHECK: %[[FOUND:.+]] = tosa.table %arg0
// CHECK-NEXT: %[[NARROW:.+]] = tosa.rescale %[[FOUND]]
// CHECK-NEXT: %[[MOVED:.+]] = tosa.reverse %[[NARROW]] {{.+}} -> tensor<1x4x8xi16>
// CHECK: %[[VIEW:.+]] = tosa.reshape %[[MOVED]]
// CHECK-NEXT: tosa.reduce_max %[[VIEW]]
func.func @wide_table_after_view(%x: tensor<1x4x8xi16>) -> tensor<1x8xi16> {
  %shape = tosa.const_shape {values = dense<[4, 8]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %table = "tosa.const"() <{values = dense<1000> : tensor<513xi16>}> : () -> tensor<513xi16>
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c37_i8 = "tosa.const"() <{values = dense<37> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c0_i16 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %0 = tosa.reverse %x {axis = 1 : i32} : (tensor<1x4x8xi16>) -> tensor<1x4x8xi16>
  %1 = tosa.reshape %0, %shape : (tensor<1x4x8xi16>, !tosa.shape<2>) -> tensor<4x8xi16>
  %2 = tosa.table %1, %table : (tensor<4x8xi16>, tensor<513xi16>) -> tensor<4x8xi32>
  %3 = tosa.rescale %2, %one, %c37_i8, %c0_i32, %c0_i16
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<4x8xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi16>) -> tensor<4x8xi16>
  %4 = tosa.reduce_max %3 {axis = 0 : i32} : (tensor<4x8xi16>) -> tensor<1x8xi16>
  return %4 : tensor<1x8xi16>
}

// CHECK-LABEL: func @only_returned(
// CHECK-NEXT: tosa.reverse %arg0
func.func @only_returned(%x: tensor<4x8xi8>) -> tensor<4x8xi8> {
  %0 = tosa.reverse %x {axis = 0 : i32} : (tensor<4x8xi8>) -> tensor<4x8xi8>
  %1 = tosa.clamp %0 {max_val = 100 : i8, min_val = -100 : i8} : (tensor<4x8xi8>) -> tensor<4x8xi8>
  return %1 : tensor<4x8xi8>
}

// CHECK-LABEL: func @not_fused(
// CHECK-NEXT: tosa.reverse %arg0
func.func @not_fused(%x: tensor<4x8xi8>) -> tensor<4x8xi8> {
  %0 = tosa.reverse %x {axis = 0 : i32} : (tensor<4x8xi8>) -> tensor<4x8xi8>
  %1 = tosa.clamp %0 {max_val = 100 : i8, min_val = -100 : i8} : (tensor<4x8xi8>) -> tensor<4x8xi8>
  %2 = tosa.maximum %0, %1 : (tensor<4x8xi8>, tensor<4x8xi8>) -> tensor<4x8xi8>
  return %2 : tensor<4x8xi8>
}

// CHECK-LABEL: func @table_after_transpose(
// ROOMY: tosa.transpose %arg0
// SMALL: %[[FOUND:.+]] = tosa.table %arg0
// SMALL-NEXT: %[[MOVED:.+]] = tosa.transpose %[[FOUND]]
// SMALL-NEXT: return %[[MOVED]]
func.func @table_after_transpose(%x: tensor<3x4xi8>) -> tensor<4x3xi8> {
  %table = "tosa.const"() <{values = dense<1> : tensor<256xi8>}> : () -> tensor<256xi8>
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<3x4xi8>) -> tensor<4x3xi8>
  %1 = tosa.table %0, %table : (tensor<4x3xi8>, tensor<256xi8>) -> tensor<4x3xi8>
  return %1 : tensor<4x3xi8>
}
