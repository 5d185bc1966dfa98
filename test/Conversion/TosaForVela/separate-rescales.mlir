// RUN: armedge-opt %s --armedge-separate-rescales \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U55 --implicit-check-not=tosa.clamp --implicit-check-not=tosa.concat
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u85-256 --armedge-separate-rescales \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U85 --implicit-check-not=tosa.clamp --implicit-check-not=tosa.concat
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-separate-rescales=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// PLAIN: armedge-separate-rescales: unchanged

// CHECK-LABEL: func @widened(
// CHECK: %[[FIRST:.+]] = tosa.rescale
// CHECK: %[[CLAMP:.+]] = tosa.clamp %[[FIRST]] {max_val = 127 : i8, min_val = -128 : i8}
// CHECK: tosa.rescale %[[CLAMP]]
func.func @widened(%x: tensor<16x2xi32>) -> tensor<16x1xi16> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c23_i8 = "tosa.const"() <{values = dense<23> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i16 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %0 = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<16x2xi32>) -> tensor<16x1xi32>
  %1 = tosa.rescale %0, %one, %c30_i8, %c0_i32, %c0_i8
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<16x1xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<16x1xi8>
  %2 = tosa.rescale %1, %one, %c23_i8, %c0_i8, %c0_i16
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<16x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi16>) -> tensor<16x1xi16>
  return %2 : tensor<16x1xi16>
}

// CHECK-LABEL: func @saturated(
// CHECK: %[[FIRST:.+]] = tosa.rescale
// CHECK: %[[CLAMP:.+]] = tosa.clamp %[[FIRST]] {max_val = 127 : i8, min_val = -128 : i8}
// CHECK: tosa.rescale %[[CLAMP]]
func.func @saturated(%x: tensor<16xi32>) -> tensor<16xi8> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c31_i8 = "tosa.const"() <{values = dense<31> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.abs %x  : (tensor<16xi32>) -> tensor<16xi32>
  %1 = tosa.rescale %0, %one, %c30_i8, %c0_i32, %c0_i8
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<16xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<16xi8>
  %2 = tosa.rescale %1, %one, %c31_i8, %c0_i8, %c0_i8
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<16xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<16xi8>
  return %2 : tensor<16xi8>
}

// Vela merges no two scales.
// CHECK-LABEL: func @two_scales(
// CHECK: %[[FIRST:.+]] = tosa.rescale
// CHECK: tosa.rescale %[[FIRST]]
func.func @two_scales(%x: tensor<8xi32>) -> tensor<8xi16> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c31_i8 = "tosa.const"() <{values = dense<31> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c23_i8 = "tosa.const"() <{values = dense<23> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i16 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %0 = tosa.rescale %x, %one, %c31_i8, %c0_i32, %c0_i8
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<8xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<8xi8>
  %1 = tosa.rescale %0, %one, %c23_i8, %c0_i8, %c0_i16
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi16>) -> tensor<8xi16>
  return %1 : tensor<8xi16>
}

// Nor does it drop a tensor that has a zero point.
// CHECK-LABEL: func @zero_point(
// CHECK: %[[FIRST:.+]] = tosa.rescale
// CHECK: tosa.rescale %[[FIRST]]
func.func @zero_point(%x: tensor<8xi32>) -> tensor<8xi16> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c5_i8 = "tosa.const"() <{values = dense<5> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c23_i8 = "tosa.const"() <{values = dense<23> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i16 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %0 = tosa.rescale %x, %one, %c30_i8, %c0_i32, %c5_i8
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<8xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<8xi8>
  %1 = tosa.rescale %0, %one, %c23_i8, %c5_i8, %c0_i16
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi16>) -> tensor<8xi16>
  return %1 : tensor<8xi16>
}

// CHECK-LABEL: func @after_pool(
// CHECK: %[[POOL:.+]] = tosa.max_pool2d
// U55: tosa.rescale %[[POOL]]
// U85: %[[CLAMP:.+]] = tosa.clamp %[[POOL]]
// U85: tosa.rescale %[[CLAMP]]
func.func @after_pool(%x: tensor<1x4x4x8xi8>) -> tensor<1x3x3x8xi16> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c23_i8 = "tosa.const"() <{values = dense<23> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i16 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %0 = tosa.max_pool2d %x {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x4x4x8xi8>) -> tensor<1x3x3x8xi8>
  %1 = tosa.rescale %0, %one, %c23_i8, %c0_i8, %c0_i16
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x3x3x8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi16>) -> tensor<1x3x3x8xi16>
  return %1 : tensor<1x3x3x8xi16>
}

// CHECK-LABEL: func @long_multiplier(
// CHECK: %[[FIRST:.+]] = tosa.rescale
// U55: tosa.rescale %[[FIRST]]
// U85: %[[COPY:.+]] = tosa.concat %[[FIRST]] {
// U85: tosa.rescale %[[COPY]]
func.func @long_multiplier(%x: tensor<1x2x2x8xi16>) -> tensor<1x2x2x8xi16> {
  %weights = "tosa.const"() <{values = dense<1> : tensor<8x1x1x8xi8>}> : () -> tensor<8x1x1x8xi8>
  %bias = "tosa.const"() <{values = dense<0> : tensor<8xi48>}> : () -> tensor<8xi48>
  %c0_i16 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %one16 = "tosa.const"() <{values = dense<16384> : tensor<1xi16>}> : () -> tensor<1xi16>
  %c14_i8 = "tosa.const"() <{values = dense<14> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i48 = "tosa.const"() <{values = dense<0> : tensor<1xi48>}> : () -> tensor<1xi48>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c1717986918_i32 = "tosa.const"() <{values = dense<1717986918> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c34_i8 = "tosa.const"() <{values = dense<34> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.conv2d %x, %weights, %bias, %c0_i16, %c0_i8
      {acc_type = i48, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x2x2x8xi16>, tensor<8x1x1x8xi8>, tensor<8xi48>, tensor<1xi16>, tensor<1xi8>) -> tensor<1x2x2x8xi48>
  %1 = tosa.rescale %0, %one16, %c14_i8, %c0_i48, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = false}
      : (tensor<1x2x2x8xi48>, tensor<1xi16>, tensor<1xi8>, tensor<1xi48>, tensor<1xi32>) -> tensor<1x2x2x8xi32>
  %2 = tosa.rescale %1, %c1717986918_i32, %c34_i8, %c0_i32, %c0_i16
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x2x2x8xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi16>) -> tensor<1x2x2x8xi16>
  return %2 : tensor<1x2x2x8xi16>
}

// CHECK-LABEL: func @widened_image(
// CHECK: %[[WIDE:.+]] = tosa.rescale
// U55: tosa.conv2d %[[WIDE]]
// U85: %[[CLAMP:.+]] = tosa.clamp %[[WIDE]]
// U85: tosa.conv2d %[[CLAMP]]
func.func @widened_image(%x: tensor<1x2x2x8xi8>) -> tensor<1x2x2x8xi16> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i16 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %weights = "tosa.const"() <{values = dense<1> : tensor<8x1x1x8xi8>}> : () -> tensor<8x1x1x8xi8>
  %bias = "tosa.const"() <{values = dense<0> : tensor<8xi48>}> : () -> tensor<8xi48>
  %c26214_i16 = "tosa.const"() <{values = dense<26214> : tensor<1xi16>}> : () -> tensor<1xi16>
  %c18_i8 = "tosa.const"() <{values = dense<18> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i48 = "tosa.const"() <{values = dense<0> : tensor<1xi48>}> : () -> tensor<1xi48>
  %0 = tosa.rescale %x, %one, %c30_i8, %c0_i8, %c0_i16
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x2x2x8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi16>) -> tensor<1x2x2x8xi16>
  %1 = tosa.conv2d %0, %weights, %bias, %c0_i16, %c0_i8
      {acc_type = i48, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x2x2x8xi16>, tensor<8x1x1x8xi8>, tensor<8xi48>, tensor<1xi16>, tensor<1xi8>) -> tensor<1x2x2x8xi48>
  %2 = tosa.rescale %1, %c26214_i16, %c18_i8, %c0_i48, %c0_i16
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = false}
      : (tensor<1x2x2x8xi48>, tensor<1xi16>, tensor<1xi8>, tensor<1xi48>, tensor<1xi16>) -> tensor<1x2x2x8xi16>
  return %2 : tensor<1x2x2x8xi16>
}

// CHECK-LABEL: func @widened_minimum(
// CHECK: %[[MIN:.+]] = tosa.reduce_min
// U55: %[[CLAMP:.+]] = tosa.clamp %[[MIN]]
// U55: tosa.rescale %[[CLAMP]]
// U85: tosa.rescale %[[MIN]]
func.func @widened_minimum(%x: tensor<4x8xi8>) -> tensor<1x8xi32> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = tosa.reduce_min %x {axis = 0 : i32} : (tensor<4x8xi8>) -> tensor<1x8xi8>
  %1 = tosa.rescale %0, %one, %c30_i8, %c0_i8, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<1x8xi32>
  return %1 : tensor<1x8xi32>
}

// CHECK-LABEL: func @after_wrapping(
// CHECK: %[[LOW:.+]] = tosa.cast
// CHECK: %[[CLAMP:.+]] = tosa.clamp %[[LOW]]
// CHECK: tosa.rescale %[[CLAMP]]
func.func @after_wrapping(%x: tensor<8xi32>) -> tensor<8xi16> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c23_i8 = "tosa.const"() <{values = dense<23> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i16 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %0 = tosa.cast %x  : (tensor<8xi32>) -> tensor<8xi8>
  %1 = tosa.rescale %0, %one, %c23_i8, %c0_i8, %c0_i16
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<8xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi16>) -> tensor<8xi16>
  return %1 : tensor<8xi16>
}

// CHECK-LABEL: func @rounded_up(
// CHECK: %[[FIRST:.+]] = tosa.rescale
// CHECK: %[[CLAMP:.+]] = tosa.clamp %[[FIRST]] {max_val = 127 : i8, min_val = -128 : i8}
// CHECK: tosa.rescale %[[CLAMP]]
// CHECK: %[[FIRST:.+]] = tosa.rescale
// CHECK: %[[CLAMP:.+]] = tosa.clamp %[[FIRST]] {max_val = 127 : i8, min_val = -128 : i8}
// CHECK: tosa.rescale %[[CLAMP]]
func.func @rounded_up(%x: tensor<64xi16>, %y: tensor<64xi16>) -> tensor<64xi32> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c38_i8 = "tosa.const"() <{values = dense<38> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i16 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = tosa.rescale %x, %one, %c38_i8, %c0_i16, %c0_i8
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<64xi16>, tensor<1xi32>, tensor<1xi8>, tensor<1xi16>, tensor<1xi8>) -> tensor<64xi8>
  %1 = tosa.rescale %0, %one, %c30_i8, %c0_i8, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<64xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<64xi32>
  %2 = tosa.rescale %y, %one, %c38_i8, %c0_i16, %c0_i8
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<64xi16>, tensor<1xi32>, tensor<1xi8>, tensor<1xi16>, tensor<1xi8>) -> tensor<64xi8>
  %3 = tosa.rescale %2, %one, %c30_i8, %c0_i8, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<64xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<64xi32>
  %4 = tosa.add %1, %3  : (tensor<64xi32>, tensor<64xi32>) -> tensor<64xi32>
  return %4 : tensor<64xi32>
}

// CHECK-LABEL: func @sum_into_minimum(
// CHECK: %[[NARROW:.+]] = tosa.rescale
// U55: %[[CLAMPED:.+]] = tosa.clamp %[[NARROW]]
// U55: tosa.reduce_min %[[CLAMPED]]
// U85: tosa.reduce_min %[[NARROW]]
func.func @sum_into_minimum(%x: tensor<4x8xi48>) -> tensor<1x8xi16> {
  %one = "tosa.const"() <{values = dense<16384> : tensor<1xi16>}> : () -> tensor<1xi16>
  %c14_i8 = "tosa.const"() <{values = dense<14> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i48 = "tosa.const"() <{values = dense<0> : tensor<1xi48>}> : () -> tensor<1xi48>
  %c0_i16 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %0 = tosa.rescale %x, %one, %c14_i8, %c0_i48, %c0_i16
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = false}
      : (tensor<4x8xi48>, tensor<1xi16>, tensor<1xi8>, tensor<1xi48>, tensor<1xi16>) -> tensor<4x8xi16>
  %1 = tosa.reduce_min %0 {axis = 0 : i32} : (tensor<4x8xi16>) -> tensor<1x8xi16>
  return %1 : tensor<1x8xi16>
}
