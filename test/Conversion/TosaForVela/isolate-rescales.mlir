// RUN: armedge-opt %s --armedge-isolate-rescales \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U55 --implicit-check-not=tosa.concat
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u85-256 --armedge-isolate-rescales \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U85 --implicit-check-not=tosa.concat
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-isolate-rescales=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// PLAIN: armedge-isolate-rescales: unchanged

// CHECK-LABEL: func @after_slice(
// U55: %[[PART:.+]] = tosa.slice
// U55: %[[COPY:.+]] = tosa.concat %[[PART]] {
// U55: tosa.rescale %[[COPY]]
// U85: %[[PART:.+]] = tosa.slice
// U85: tosa.rescale %[[PART]]
func.func @after_slice(%x: tensor<8x10xi8>) -> tensor<1x10xi32> {
  %s7_0 = tosa.const_shape {values = dense<[7, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %s1_10 = tosa.const_shape {values = dense<[1, 10]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = tosa.slice %x, %s7_0, %s1_10  : (tensor<8x10xi8>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x10xi8>
  %1 = tosa.rescale %0, %one, %c30_i8, %c0_i8, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x10xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<1x10xi32>
  return %1 : tensor<1x10xi32>
}

// The product reads the slice.
// CHECK-LABEL: func @fused_after_slice(
// CHECK: %[[PART:.+]] = tosa.slice
// CHECK: tosa.rescale %[[PART]]
func.func @fused_after_slice(%x: tensor<8x10xi8>, %y: tensor<1x10xi8>) -> tensor<1x10xi32> {
  %s7_0 = tosa.const_shape {values = dense<[7, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %s1_10 = tosa.const_shape {values = dense<[1, 10]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = tosa.slice %x, %s7_0, %s1_10  : (tensor<8x10xi8>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x10xi8>
  %1 = tosa.rescale %0, %one, %c30_i8, %c0_i8, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x10xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<1x10xi32>
  %2 = tosa.rescale %y, %one, %c30_i8, %c0_i8, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x10xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<1x10xi32>
  %3 = tosa.mul %1, %2, %c0_i8  : (tensor<1x10xi32>, tensor<1x10xi32>, tensor<1xi8>) -> tensor<1x10xi32>
  return %3 : tensor<1x10xi32>
}

// CHECK-LABEL: func @after_concat(
// CHECK: %[[JOINED:.+]] = tosa.concat
// U55: %[[COPY:.+]] = tosa.concat %[[JOINED]] {
// U55: tosa.rescale %[[COPY]]
// U85: tosa.rescale %[[JOINED]]
func.func @after_concat(%x: tensor<2x8xi8>, %y: tensor<2x8xi8>) -> tensor<4x8xi32> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = tosa.concat %x, %y {axis = 0 : i32} : (tensor<2x8xi8>, tensor<2x8xi8>) -> tensor<4x8xi8>
  %1 = tosa.rescale %0, %one, %c30_i8, %c0_i8, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<4x8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<4x8xi32>
  return %1 : tensor<4x8xi32>
}

// CHECK-LABEL: func @before_concat(
// CHECK: %[[WIDE:.+]] = tosa.rescale
// U55: %[[WHOLE:.+]] = tosa.slice %[[WIDE]]
// U55: tosa.concat %arg0, %[[WHOLE]]
// U85: tosa.concat %arg0, %[[WIDE]]
func.func @before_concat(%x: tensor<2x8xi32>, %y: tensor<2x8xi8>) -> tensor<4x8xi32> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = tosa.rescale %y, %one, %c30_i8, %c0_i8, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<2x8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<2x8xi32>
  %1 = tosa.concat %x, %0 {axis = 0 : i32} : (tensor<2x8xi32>, tensor<2x8xi32>) -> tensor<4x8xi32>
  return %1 : tensor<4x8xi32>
}

// CHECK-LABEL: func @reshaped_for_readers(
// CHECK: %[[VIEW:.+]] = tosa.reshape %arg0
// CHECK: %[[WIDE:.+]] = tosa.rescale %[[VIEW]]
// CHECK: tosa.abs %[[WIDE]]
func.func @reshaped_for_readers(%x: tensor<8x12xi8>) -> tensor<4x24xi32> {
  %c1610612736_i32 = "tosa.const"() <{values = dense<1610612736> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c29_i8 = "tosa.const"() <{values = dense<29> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %s4_24 = tosa.const_shape {values = dense<[4, 24]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.rescale %x, %c1610612736_i32, %c29_i8, %c0_i8, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<8x12xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<8x12xi32>
  %1 = tosa.reshape %0, %s4_24  : (tensor<8x12xi32>, !tosa.shape<2>) -> tensor<4x24xi32>
  %2 = tosa.abs %1  : (tensor<4x24xi32>) -> tensor<4x24xi32>
  %3 = tosa.sub %2, %1  : (tensor<4x24xi32>, tensor<4x24xi32>) -> tensor<4x24xi32>
  return %3 : tensor<4x24xi32>
}

// CHECK-LABEL: func @sliced_for_readers(
// CHECK: %[[WIDE:.+]] = tosa.rescale
// U55: %[[COPY:.+]] = tosa.concat %[[WIDE]] {
// U55: tosa.slice %[[COPY]]
// U85: tosa.slice %[[WIDE]]
func.func @sliced_for_readers(%x: tensor<4x8xi8>) -> tensor<2x8xi32> {
  %c1610612736_i32 = "tosa.const"() <{values = dense<1610612736> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c29_i8 = "tosa.const"() <{values = dense<29> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %s0_0 = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %s2_8 = tosa.const_shape {values = dense<[2, 8]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %s2_0 = tosa.const_shape {values = dense<[2, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.rescale %x, %c1610612736_i32, %c29_i8, %c0_i8, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<4x8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<4x8xi32>
  %1 = tosa.slice %0, %s0_0, %s2_8  : (tensor<4x8xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x8xi32>
  %2 = tosa.slice %0, %s2_0, %s2_8  : (tensor<4x8xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x8xi32>
  %3 = tosa.add %1, %2  : (tensor<2x8xi32>, tensor<2x8xi32>) -> tensor<2x8xi32>
  return %3 : tensor<2x8xi32>
}
