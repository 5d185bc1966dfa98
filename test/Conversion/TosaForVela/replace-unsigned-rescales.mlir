// RUN: armedge-opt %s --armedge-replace-unsigned-rescales \
// RUN:   | FileCheck %s --implicit-check-not=tosa.table --implicit-check-not=tosa.rescale
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-replace-unsigned-rescales=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// PLAIN: armedge-replace-unsigned-rescales: unchanged

// The RESCALE that remains would change nothing.
// CHECK-LABEL: func @reshaped(
// CHECK: %[[TABLE:.+]] = "tosa.const"() <{values = dense<"0x000102{{.*}}7F8081{{.*}}FEFF"> : tensor<256xi8>
// CHECK: %[[CODES:.+]] = tosa.table %arg0, %[[TABLE]]
// CHECK: tosa.reshape %[[CODES]]
func.func @reshaped(%x: tensor<14x12xi8>) -> tensor<2x7x12xi8> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c5_i8 = "tosa.const"() <{values = dense<5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %cm123_i8 = "tosa.const"() <{values = dense<-123> : tensor<1xi8>}> : () -> tensor<1xi8>
  %s2_7_12 = tosa.const_shape {values = dense<[2, 7, 12]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %0 = tosa.rescale %x, %one, %c30_i8, %c5_i8, %cm123_i8
      {input_unsigned = false, output_unsigned = true, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<14x12xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<14x12xi8>
  %1 = tosa.reshape %0, %s2_7_12  : (tensor<14x12xi8>, !tosa.shape<3>) -> tensor<2x7x12xi8>
  return %1 : tensor<2x7x12xi8>
}

// CHECK-LABEL: func @scaled(
// CHECK: %[[ZERO:.+]] = "tosa.const"() <{values = dense<-28>
// CHECK: %[[SIGNED:.+]] = tosa.rescale %arg0, {{.*}}, %[[ZERO]] {{.*}}output_unsigned = false
// CHECK: tosa.table %[[SIGNED]]
func.func @scaled(%x: tensor<2x4xi8>) -> tensor<8xi8> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c31_i8 = "tosa.const"() <{values = dense<31> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c100_i8 = "tosa.const"() <{values = dense<100> : tensor<1xi8>}> : () -> tensor<1xi8>
  %s8 = tosa.const_shape {values = dense<[8]> : tensor<1xindex>} : () -> !tosa.shape<1>
  %0 = tosa.rescale %x, %one, %c31_i8, %c0_i8, %c100_i8
      {input_unsigned = false, output_unsigned = true, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<2x4xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x4xi8>
  %1 = tosa.reshape %0, %s8  : (tensor<2x4xi8>, !tosa.shape<1>) -> tensor<8xi8>
  return %1 : tensor<8xi8>
}

// CHECK-LABEL: func @fused(
// CHECK: %[[SIGNED:.+]] = tosa.rescale
// CHECK: %[[CODES:.+]] = tosa.table %[[SIGNED]]
// CHECK: return %[[CODES]]
func.func @fused(%x: tensor<16xi16>) -> tensor<16xi8> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c38_i8 = "tosa.const"() <{values = dense<38> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i16 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %cm128_i8 = "tosa.const"() <{values = dense<-128> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.rescale %x, %one, %c38_i8, %c0_i16, %c0_i8
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<16xi16>, tensor<1xi32>, tensor<1xi8>, tensor<1xi16>, tensor<1xi8>) -> tensor<16xi8>
  %1 = tosa.rescale %0, %one, %c30_i8, %c0_i8, %cm128_i8
      {input_unsigned = false, output_unsigned = true, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<16xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<16xi8>
  return %1 : tensor<16xi8>
}

// CHECK-LABEL: func @sliced(
// CHECK: %[[PART:.+]] = tosa.slice
// CHECK: %[[CODES:.+]] = tosa.table %[[PART]]
// CHECK: return %[[CODES]]
func.func @sliced(%x: tensor<4x8xi8>) -> tensor<2x8xi8> {
  %s2_0 = tosa.const_shape {values = dense<[2, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %s2_8 = tosa.const_shape {values = dense<[2, 8]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %cm128_i8 = "tosa.const"() <{values = dense<-128> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.slice %x, %s2_0, %s2_8  : (tensor<4x8xi8>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x8xi8>
  %1 = tosa.rescale %0, %one, %c30_i8, %cm128_i8, %c0_i8
      {input_unsigned = true, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<2x8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x8xi8>
  return %1 : tensor<2x8xi8>
}

// CHECK-LABEL: func @first_and_last(
// CHECK: tosa.rescale %arg0, {{.*}}input_unsigned = true
// CHECK: tosa.rescale {{.*}}output_unsigned = true
func.func @first_and_last(%x: tensor<8xi8>) -> tensor<8xi8> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %cm123_i8 = "tosa.const"() <{values = dense<-123> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c5_i8 = "tosa.const"() <{values = dense<5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.rescale %x, %one, %c30_i8, %cm123_i8, %c5_i8
      {input_unsigned = true, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<8xi8>
  %1 = tosa.rescale %0, %one, %c30_i8, %c5_i8, %cm123_i8
      {input_unsigned = false, output_unsigned = true, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<8xi8>
  return %1 : tensor<8xi8>
}

// CHECK-LABEL: func @wide(
// CHECK: %[[CODES:.+]] = tosa.rescale %arg0
// CHECK: %[[COPY:.+]] = tosa.concat %[[CODES]] {
// CHECK: tosa.reshape %[[COPY]]
func.func @wide(%x: tensor<2x4xi16>) -> tensor<8xi16> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i16 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %s8 = tosa.const_shape {values = dense<[8]> : tensor<1xindex>} : () -> !tosa.shape<1>
  %0 = tosa.rescale %x, %one, %c30_i8, %c0_i16, %c0_i16
      {input_unsigned = false, output_unsigned = true, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<2x4xi16>, tensor<1xi32>, tensor<1xi8>, tensor<1xi16>, tensor<1xi16>) -> tensor<2x4xi16>
  %1 = tosa.reshape %0, %s8  : (tensor<2x4xi16>, !tosa.shape<1>) -> tensor<8xi16>
  return %1 : tensor<8xi16>
}
