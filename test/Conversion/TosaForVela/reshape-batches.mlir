// RUN: armedge-opt %s --armedge-reshape-batches \
// RUN:   | FileCheck %s --implicit-check-not=tosa.reshape
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-reshape-batches=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// PLAIN: armedge-reshape-batches: unchanged

// CHECK-LABEL: func @convolution(
// CHECK: %[[ROWS:.+]] = tosa.reshape %arg0, {{.*}} -> tensor<1x8x4x8xi8>
// CHECK: %[[IMAGE:.+]] = tosa.slice %[[ROWS]]
// CHECK: %[[SUMS:.+]] = tosa.conv2d %[[IMAGE]]
// CHECK: %[[FIRST:.+]] = tosa.rescale %[[SUMS]]
// CHECK: %[[IMAGE:.+]] = tosa.slice %[[ROWS]]
// CHECK: %[[SUMS:.+]] = tosa.conv2d %[[IMAGE]]
// CHECK: %[[SECOND:.+]] = tosa.rescale %[[SUMS]]
// CHECK: %[[JOINED:.+]] = tosa.concat %[[FIRST]], %[[SECOND]] {axis = 1 : i32}
// CHECK: tosa.reshape %[[JOINED]], {{.*}} -> tensor<2x2x2x8xi8>
func.func @convolution(%x: tensor<2x4x4x8xi8>) -> tensor<2x2x2x8xi8> {
  %weights = "tosa.const"() <{values = dense<1> : tensor<8x3x3x8xi8>}> : () -> tensor<8x3x3x8xi8>
  %bias = "tosa.const"() <{values = dense<0> : tensor<8xi32>}> : () -> tensor<8xi32>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c1717986918_i32 = "tosa.const"() <{values = dense<1717986918> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c34_i8 = "tosa.const"() <{values = dense<34> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = tosa.conv2d %x, %weights, %bias, %c0_i8, %c0_i8
      {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<2x4x4x8xi8>, tensor<8x3x3x8xi8>, tensor<8xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x2x2x8xi32>
  %1 = tosa.rescale %0, %c1717986918_i32, %c34_i8, %c0_i32, %c0_i8
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<2x2x2x8xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<2x2x2x8xi8>
  return %1 : tensor<2x2x2x8xi8>
}

// CHECK-LABEL: func @three_images(
// CHECK: tosa.conv2d %arg0
func.func @three_images(%x: tensor<3x4x4x8xi8>) -> tensor<3x4x4x8xi32> {
  %weights = "tosa.const"() <{values = dense<1> : tensor<8x1x1x8xi8>}> : () -> tensor<8x1x1x8xi8>
  %bias = "tosa.const"() <{values = dense<0> : tensor<8xi32>}> : () -> tensor<8xi32>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.conv2d %x, %weights, %bias, %c0_i8, %c0_i8
      {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<3x4x4x8xi8>, tensor<8x1x1x8xi8>, tensor<8xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<3x4x4x8xi32>
  return %0 : tensor<3x4x4x8xi32>
}

// CHECK-LABEL: func @second_image(
// CHECK: %[[ROWS:.+]] = tosa.reshape %arg0
// CHECK: %[[START:.+]] = tosa.const_shape {values = dense<[0, 4, 0, 0]>
// CHECK: tosa.slice %[[ROWS]], %[[START]]
func.func @second_image(%x: tensor<2x4x4x8xi8>) -> tensor<1x4x4x8xi8> {
  %s1_0_0_0 = tosa.const_shape {values = dense<[1, 0, 0, 0]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %s1_4_4_8 = tosa.const_shape {values = dense<[1, 4, 4, 8]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %0 = tosa.slice %x, %s1_0_0_0, %s1_4_4_8 
      : (tensor<2x4x4x8xi8>, !tosa.shape<4>, !tosa.shape<4>) -> tensor<1x4x4x8xi8>
  return %0 : tensor<1x4x4x8xi8>
}

// CHECK-LABEL: func @broadcast(
// CHECK: tosa.reshape %arg0
// CHECK: tosa.reshape %arg1
// CHECK: %[[SUM:.+]] = tosa.add {{.*}}(tensor<2x1x4x4x8xi32>, tensor<2x1x1x1x8xi32>)
// CHECK: tosa.reshape %[[SUM]]
func.func @broadcast(%x: tensor<2x4x4x8xi32>, %y: tensor<2x1x1x8xi32>) -> tensor<2x4x4x8xi32> {
  %0 = tosa.add %x, %y  : (tensor<2x4x4x8xi32>, tensor<2x1x1x8xi32>) -> tensor<2x4x4x8xi32>
  return %0 : tensor<2x4x4x8xi32>
}

// Vela makes one op of this.
// CHECK-LABEL: func @equal_shapes(
// CHECK: tosa.add %arg0, %arg1
func.func @equal_shapes(%x: tensor<2x4x4x8xi32>, %y: tensor<2x4x4x8xi32>) -> tensor<2x4x4x8xi32> {
  %0 = tosa.add %x, %y  : (tensor<2x4x4x8xi32>, tensor<2x4x4x8xi32>) -> tensor<2x4x4x8xi32>
  return %0 : tensor<2x4x4x8xi32>
}

// CHECK-LABEL: func @concat(
// CHECK: tosa.reshape %arg0
// CHECK: tosa.reshape %arg1
// CHECK: %[[JOINED:.+]] = tosa.concat {{.*}} {axis = 3 : i32}
// CHECK: tosa.reshape %[[JOINED]]
func.func @concat(%x: tensor<2x4x4x8xi8>, %y: tensor<2x4x4x8xi8>) -> tensor<2x4x8x8xi8> {
  %0 = tosa.concat %x, %y {axis = 2 : i32} : (tensor<2x4x4x8xi8>, tensor<2x4x4x8xi8>) -> tensor<2x4x8x8xi8>
  return %0 : tensor<2x4x8x8xi8>
}

// CHECK-LABEL: func @pad(
// CHECK: tosa.reshape %arg0
// CHECK: %[[PADDING:.+]] = tosa.const_shape {values = dense<[0, 0, 0, 0, 1, 2, 0, 0, 0, 3]>
// CHECK: %[[PADDED:.+]] = tosa.pad %{{.+}}, %[[PADDING]]
// CHECK: tosa.reshape %[[PADDED]]
func.func @pad(%x: tensor<2x4x4x8xi8>) -> tensor<2x7x4x11xi8> {
  %s0_0_1_2_0_0_0_3 = tosa.const_shape {values = dense<[0, 0, 1, 2, 0, 0, 0, 3]> : tensor<8xindex>} : () -> !tosa.shape<8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.pad %x, %s0_0_1_2_0_0_0_3, %c0_i8 
      : (tensor<2x4x4x8xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<2x7x4x11xi8>
  return %0 : tensor<2x7x4x11xi8>
}
