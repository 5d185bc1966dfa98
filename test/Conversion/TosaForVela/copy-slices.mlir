// RUN: armedge-opt %s --armedge-copy-slices \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U55 --implicit-check-not=tosa.concat
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u85-256 --armedge-copy-slices \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U85 --implicit-check-not=tosa.concat
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-copy-slices=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// PLAIN: armedge-copy-slices: unchanged

// CHECK-LABEL: func @reduced_along_channels(
// CHECK: %[[PART:.+]] = tosa.slice
// CHECK: %[[COPY:.+]] = tosa.concat %[[PART]] {
// CHECK: tosa.reduce_max %[[COPY]]
func.func @reduced_along_channels(%x: tensor<4x32xi8>) -> tensor<4x1xi8> {
  %s0_22 = tosa.const_shape {values = dense<[0, 22]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %s4_6 = tosa.const_shape {values = dense<[4, 6]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.slice %x, %s0_22, %s4_6  : (tensor<4x32xi8>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<4x6xi8>
  %1 = tosa.reduce_max %0 {axis = 1 : i32} : (tensor<4x6xi8>) -> tensor<4x1xi8>
  return %1 : tensor<4x1xi8>
}

// The NPU reduces this axis as it is.
// CHECK-LABEL: func @reduced_along_width(
// CHECK: %[[PART:.+]] = tosa.slice
// CHECK: tosa.reduce_max %[[PART]]
func.func @reduced_along_width(%x: tensor<8x6xi8>) -> tensor<1x6xi8> {
  %s2_0 = tosa.const_shape {values = dense<[2, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %s4_6 = tosa.const_shape {values = dense<[4, 6]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.slice %x, %s2_0, %s4_6  : (tensor<8x6xi8>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<4x6xi8>
  %1 = tosa.reduce_max %0 {axis = 0 : i32} : (tensor<4x6xi8>) -> tensor<1x6xi8>
  return %1 : tensor<1x6xi8>
}

// CHECK-LABEL: func @reduced_in_another_rank(
// CHECK: %[[VIEW:.+]] = tosa.reshape
// CHECK: %[[COPY:.+]] = tosa.concat %[[VIEW]] {
// CHECK: tosa.reduce_max %[[COPY]]
func.func @reduced_in_another_rank(%x: tensor<1x12x20xi8>) -> tensor<1x20xi8> {
  %s0_1_0 = tosa.const_shape {values = dense<[0, 1, 0]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %s1_11_20 = tosa.const_shape {values = dense<[1, 11, 20]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %s11_20 = tosa.const_shape {values = dense<[11, 20]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.slice %x, %s0_1_0, %s1_11_20  : (tensor<1x12x20xi8>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<1x11x20xi8>
  %1 = tosa.reshape %0, %s11_20  : (tensor<1x11x20xi8>, !tosa.shape<2>) -> tensor<11x20xi8>
  %2 = tosa.reduce_max %1 {axis = 0 : i32} : (tensor<11x20xi8>) -> tensor<1x20xi8>
  return %2 : tensor<1x20xi8>
}

// CHECK-LABEL: func @read_in_rank5(
// CHECK: %[[PART:.+]] = tosa.slice
// CHECK: %[[COPY:.+]] = tosa.concat %[[PART]] {
// CHECK: tosa.reshape %[[COPY]]
func.func @read_in_rank5(%x: tensor<2x1x9x4x4xi32>, %y: tensor<9x4x8xi32>) -> tensor<2x1x9x4x4xi32> {
  %s0_0_3 = tosa.const_shape {values = dense<[0, 0, 3]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %s9_4_4 = tosa.const_shape {values = dense<[9, 4, 4]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %s1_1_9_4_4 = tosa.const_shape {values = dense<[1, 1, 9, 4, 4]> : tensor<5xindex>} : () -> !tosa.shape<5>
  %0 = tosa.slice %y, %s0_0_3, %s9_4_4  : (tensor<9x4x8xi32>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<9x4x4xi32>
  %1 = tosa.reshape %0, %s1_1_9_4_4  : (tensor<9x4x4xi32>, !tosa.shape<5>) -> tensor<1x1x9x4x4xi32>
  %2 = tosa.sub %x, %1  : (tensor<2x1x9x4x4xi32>, tensor<1x1x9x4x4xi32>) -> tensor<2x1x9x4x4xi32>
  return %2 : tensor<2x1x9x4x4xi32>
}

// CHECK-LABEL: func @left_factor(
// U55: %[[PART:.+]] = tosa.slice
// U55: %[[COPY:.+]] = tosa.concat %[[PART]] {
// U55: tosa.matmul %[[COPY]]
// U85: %[[PART:.+]] = tosa.slice
// U85: tosa.matmul %[[PART]]
func.func @left_factor(%x: tensor<2x6x16xi8>, %y: tensor<2x8x5xi8>) -> tensor<2x6x5xi32> {
  %s0_0_8 = tosa.const_shape {values = dense<[0, 0, 8]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %s2_6_8 = tosa.const_shape {values = dense<[2, 6, 8]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.slice %x, %s0_0_8, %s2_6_8  : (tensor<2x6x16xi8>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<2x6x8xi8>
  %1 = tosa.matmul %0, %y, %c0_i8, %c0_i8 
      : (tensor<2x6x8xi8>, tensor<2x8x5xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x6x5xi32>
  return %1 : tensor<2x6x5xi32>
}

// CHECK-LABEL: func @dilated(
// CHECK: %[[PART:.+]] = tosa.slice
// CHECK: %[[COPY:.+]] = tosa.concat %[[PART]] {
// CHECK: tosa.conv2d %[[COPY]]
func.func @dilated(%x: tensor<1x1x32x8xi8>) -> tensor<1x1x1x8xi32> {
  %s0_0_15_0 = tosa.const_shape {values = dense<[0, 0, 15, 0]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %s1_1_17_8 = tosa.const_shape {values = dense<[1, 1, 17, 8]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %weights = "tosa.const"() <{values = dense<1> : tensor<8x1x3x8xi8>}> : () -> tensor<8x1x3x8xi8>
  %bias = "tosa.const"() <{values = dense<0> : tensor<8xi32>}> : () -> tensor<8xi32>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.slice %x, %s0_0_15_0, %s1_1_17_8 
      : (tensor<1x1x32x8xi8>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<1x1x17x8xi8>
  %1 = tosa.conv2d %0, %weights, %bias, %c0_i8, %c0_i8
      {acc_type = i32, dilation = array<i64: 1, 8>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x1x17x8xi8>, tensor<8x1x3x8xi8>, tensor<8xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x1x8xi32>
  return %1 : tensor<1x1x1x8xi32>
}

// CHECK-LABEL: func @not_dilated(
// CHECK: %[[PART:.+]] = tosa.slice
// CHECK: tosa.conv2d %[[PART]]
func.func @not_dilated(%x: tensor<1x1x32x8xi8>) -> tensor<1x1x13x8xi32> {
  %s0_0_15_0 = tosa.const_shape {values = dense<[0, 0, 15, 0]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %s1_1_17_8 = tosa.const_shape {values = dense<[1, 1, 17, 8]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %weights = "tosa.const"() <{values = dense<1> : tensor<8x1x3x8xi8>}> : () -> tensor<8x1x3x8xi8>
  %bias = "tosa.const"() <{values = dense<0> : tensor<8xi32>}> : () -> tensor<8xi32>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.slice %x, %s0_0_15_0, %s1_1_17_8 
      : (tensor<1x1x32x8xi8>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<1x1x17x8xi8>
  %1 = tosa.conv2d %0, %weights, %bias, %c0_i8, %c0_i8
      {acc_type = i32, dilation = array<i64: 1, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x1x17x8xi8>, tensor<8x1x3x8xi8>, tensor<8xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x13x8xi32>
  return %1 : tensor<1x1x13x8xi32>
}

// CHECK-LABEL: func @padded_batch(
// CHECK: %[[PART:.+]] = tosa.slice
// CHECK: %[[COPY:.+]] = tosa.concat %[[PART]] {
// CHECK: tosa.max_pool2d %[[COPY]]
func.func @padded_batch(%x: tensor<3x4x4x8xi8>) -> tensor<3x4x4x4xi8> {
  %s0_0_0_0 = tosa.const_shape {values = dense<[0, 0, 0, 0]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %s3_4_4_4 = tosa.const_shape {values = dense<[3, 4, 4, 4]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %0 = tosa.slice %x, %s0_0_0_0, %s3_4_4_4 
      : (tensor<3x4x4x8xi8>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<3x4x4x4xi8>
  %1 = tosa.max_pool2d %0 {kernel = array<i64: 2, 2>, pad = array<i64: 1, 0, 1, 0>, stride = array<i64: 1, 1>}
      : (tensor<3x4x4x4xi8>) -> tensor<3x4x4x4xi8>
  return %1 : tensor<3x4x4x4xi8>
}

// CHECK-LABEL: func @reduced_into_concat(
// CHECK: %[[MAX:.+]] = tosa.reduce_max
// CHECK: %[[WHOLE:.+]] = tosa.slice %[[MAX]]
// CHECK: tosa.concat %arg0, %[[WHOLE]]
func.func @reduced_into_concat(%x: tensor<4x1xi8>, %y: tensor<4x6xi8>) -> tensor<8x1xi8> {
  %0 = tosa.reduce_max %y {axis = 1 : i32} : (tensor<4x6xi8>) -> tensor<4x1xi8>
  %1 = tosa.concat %x, %0 {axis = 0 : i32} : (tensor<4x1xi8>, tensor<4x1xi8>) -> tensor<8x1xi8>
  return %1 : tensor<8x1xi8>
}

// CHECK-LABEL: func @overwritten(
// CHECK: %[[PART:.+]] = tosa.slice
// CHECK: %[[COPY:.+]] = tosa.concat %[[PART]] {
// CHECK: tosa.sub %arg0, %[[COPY]]
func.func @overwritten(%x: tensor<600x48xi32>) -> tensor<600x48xi32> {
  %s0_0 = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %s1_48 = tosa.const_shape {values = dense<[1, 48]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.abs %x  : (tensor<600x48xi32>) -> tensor<600x48xi32>
  %1 = tosa.slice %0, %s0_0, %s1_48  : (tensor<600x48xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x48xi32>
  %2 = tosa.sub %x, %1  : (tensor<600x48xi32>, tensor<1x48xi32>) -> tensor<600x48xi32>
  return %2 : tensor<600x48xi32>
}

// CHECK-LABEL: func @earlier_part_first(
// CHECK: %[[FIRST:.+]] = tosa.slice
// CHECK: %[[SECOND:.+]] = tosa.slice
// CHECK: tosa.sub %[[FIRST]], %[[SECOND]]
func.func @earlier_part_first(%x: tensor<4x8xi32>) -> tensor<2x8xi32> {
  %s0_0 = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %s2_8 = tosa.const_shape {values = dense<[2, 8]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %s2_0 = tosa.const_shape {values = dense<[2, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.abs %x  : (tensor<4x8xi32>) -> tensor<4x8xi32>
  %1 = tosa.slice %0, %s0_0, %s2_8  : (tensor<4x8xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x8xi32>
  %2 = tosa.slice %0, %s2_0, %s2_8  : (tensor<4x8xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x8xi32>
  %3 = tosa.sub %1, %2  : (tensor<2x8xi32>, tensor<2x8xi32>) -> tensor<2x8xi32>
  return %3 : tensor<2x8xi32>
}

// CHECK-LABEL: func @later_part_first(
// CHECK: %[[PART:.+]] = tosa.slice
// CHECK: %[[COPY:.+]] = tosa.concat %[[PART]] {
// CHECK: tosa.sub %[[COPY]]
func.func @later_part_first(%x: tensor<4x8xi32>) -> tensor<2x8xi32> {
  %s2_0 = tosa.const_shape {values = dense<[2, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %s2_8 = tosa.const_shape {values = dense<[2, 8]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %s0_0 = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.abs %x  : (tensor<4x8xi32>) -> tensor<4x8xi32>
  %1 = tosa.slice %0, %s2_0, %s2_8  : (tensor<4x8xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x8xi32>
  %2 = tosa.slice %0, %s0_0, %s2_8  : (tensor<4x8xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x8xi32>
  %3 = tosa.sub %1, %2  : (tensor<2x8xi32>, tensor<2x8xi32>) -> tensor<2x8xi32>
  return %3 : tensor<2x8xi32>
}

// Swapping the operands is free.
// CHECK-LABEL: func @later_part_first_in_sum(
// CHECK: %[[LATER:.+]] = tosa.slice
// CHECK: %[[EARLIER:.+]] = tosa.slice
// CHECK: tosa.add %[[EARLIER]], %[[LATER]]
func.func @later_part_first_in_sum(%x: tensor<4x8xi32>) -> tensor<2x8xi32> {
  %s2_0 = tosa.const_shape {values = dense<[2, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %s2_8 = tosa.const_shape {values = dense<[2, 8]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %s0_0 = tosa.const_shape {values = dense<[0, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.abs %x  : (tensor<4x8xi32>) -> tensor<4x8xi32>
  %1 = tosa.slice %0, %s2_0, %s2_8  : (tensor<4x8xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x8xi32>
  %2 = tosa.slice %0, %s0_0, %s2_8  : (tensor<4x8xi32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x8xi32>
  %3 = tosa.add %1, %2  : (tensor<2x8xi32>, tensor<2x8xi32>) -> tensor<2x8xi32>
  return %3 : tensor<2x8xi32>
}

// Either part may be written last.
// CHECK-LABEL: func @parts_of_concat(
// CHECK: tosa.concat %arg0, %arg1
// CHECK: %[[PART:.+]] = tosa.slice
// CHECK: %[[COPY:.+]] = tosa.concat %[[PART]] {
// CHECK: tosa.add %[[COPY]]
func.func @parts_of_concat(%x: tensor<1xi32>, %y: tensor<7xi32>) -> tensor<7xi32> {
  %s0 = tosa.const_shape {values = dense<[0]> : tensor<1xindex>} : () -> !tosa.shape<1>
  %s7 = tosa.const_shape {values = dense<[7]> : tensor<1xindex>} : () -> !tosa.shape<1>
  %s1 = tosa.const_shape {values = dense<[1]> : tensor<1xindex>} : () -> !tosa.shape<1>
  %0 = tosa.concat %x, %y {axis = 0 : i32} : (tensor<1xi32>, tensor<7xi32>) -> tensor<8xi32>
  %1 = tosa.slice %0, %s0, %s7  : (tensor<8xi32>, !tosa.shape<1>, !tosa.shape<1>) -> tensor<7xi32>
  %2 = tosa.slice %0, %s1, %s7  : (tensor<8xi32>, !tosa.shape<1>, !tosa.shape<1>) -> tensor<7xi32>
  %3 = tosa.add %1, %2  : (tensor<7xi32>, tensor<7xi32>) -> tensor<7xi32>
  return %3 : tensor<7xi32>
}

// CHECK-LABEL: func @widened_into_rank5(
// CHECK: %[[PART:.+]] = tosa.slice %arg1
// CHECK: %[[COPY:.+]] = tosa.concat %[[PART]] {
// CHECK: tosa.rescale %[[COPY]]
func.func @widened_into_rank5(%x: tensor<2x1x4x8x5xi8>, %y: tensor<4x8x5xi8>) -> tensor<2x1x4x8x5xi32> {
  %start = tosa.const_shape {values = dense<[0, 0, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %size = tosa.const_shape {values = dense<[4, 8, 1]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %shape = tosa.const_shape {values = dense<[1, 1, 4, 8, 1]> : tensor<5xindex>} : () -> !tosa.shape<5>
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = tosa.slice %y, %start, %size : (tensor<4x8x5xi8>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<4x8x1xi8>
  %1 = tosa.rescale %0, %one, %c30_i8, %c0_i8, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<4x8x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<4x8x1xi32>
  %2 = tosa.reshape %1, %shape : (tensor<4x8x1xi32>, !tosa.shape<5>) -> tensor<1x1x4x8x1xi32>
  %3 = tosa.rescale %x, %one, %c30_i8, %c0_i8, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<2x1x4x8x5xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<2x1x4x8x5xi32>
  %4 = tosa.mul %3, %2, %c0_i8 : (tensor<2x1x4x8x5xi32>, tensor<1x1x4x8x1xi32>, tensor<1xi8>) -> tensor<2x1x4x8x5xi32>
  return %4 : tensor<2x1x4x8x5xi32>
}

// CHECK-LABEL: func @chained_slice(
// CHECK: tosa.slice %arg0
// CHECK-NEXT: %[[ROW:.+]] = tosa.reshape
// U85: %[[COPY:.+]] = tosa.concat %[[ROW]] {
// U85: tosa.sub %[[COPY]]
// U55: tosa.sub %[[ROW]]
func.func @chained_slice(%x: tensor<72xi32>, %y: tensor<8x9xi32>) -> (tensor<8x9xi32>, tensor<72xi32>) {
  %s18 = tosa.const_shape {values = dense<[18]> : tensor<1xindex>} : () -> !tosa.shape<1>
  %s9 = tosa.const_shape {values = dense<[9]> : tensor<1xindex>} : () -> !tosa.shape<1>
  %s1_9 = tosa.const_shape {values = dense<[1, 9]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.slice %x, %s18, %s9 : (tensor<72xi32>, !tosa.shape<1>, !tosa.shape<1>) -> tensor<9xi32>
  %1 = tosa.reshape %0, %s1_9 : (tensor<9xi32>, !tosa.shape<2>) -> tensor<1x9xi32>
  %2 = tosa.abs %y : (tensor<8x9xi32>) -> tensor<8x9xi32>
  %3 = tosa.sub %1, %2 : (tensor<1x9xi32>, tensor<8x9xi32>) -> tensor<8x9xi32>
  %4 = tosa.abs %x : (tensor<72xi32>) -> tensor<72xi32>
  return %3, %4 : tensor<8x9xi32>, tensor<72xi32>
}
