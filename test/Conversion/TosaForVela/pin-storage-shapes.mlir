// RUN: armedge-opt %s --armedge-pin-storage-shapes \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U55 --implicit-check-not=tosa.slice
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u85-256 --armedge-pin-storage-shapes \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U85 --implicit-check-not=tosa.slice
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-pin-storage-shapes=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// PLAIN: armedge-pin-storage-shapes: unchanged

// CHECK-LABEL: func @reshaped_minimum(
// CHECK: %[[MIN:.+]] = tosa.reduce_min
// U55: %[[WHOLE:.+]] = tosa.slice %[[MIN]]
// U55: tosa.reshape %[[WHOLE]]
// U85: tosa.reshape %[[MIN]]
func.func @reshaped_minimum(%x: tensor<4x8x4xi8>) -> tensor<2x8xi8> {
  %s2_8 = tosa.const_shape {values = dense<[2, 8]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.reduce_min %x {axis = 1 : i32} : (tensor<4x8x4xi8>) -> tensor<4x1x4xi8>
  %1 = tosa.reshape %0, %s2_8  : (tensor<4x1x4xi8>, !tosa.shape<2>) -> tensor<2x8xi8>
  return %1 : tensor<2x8xi8>
}

// CHECK-LABEL: func @operand_of_minimum(
// CHECK: %[[ABS:.+]] = tosa.abs
// U55: %[[WHOLE:.+]] = tosa.slice %[[ABS]]
// U55: tosa.reduce_min %[[WHOLE]]
// U85: tosa.reduce_min %[[ABS]]
func.func @operand_of_minimum(%x: tensor<4x8xi32>) -> (tensor<32xi32>, tensor<1x8xi32>) {
  %s32 = tosa.const_shape {values = dense<[32]> : tensor<1xindex>} : () -> !tosa.shape<1>
  %0 = tosa.abs %x  : (tensor<4x8xi32>) -> tensor<4x8xi32>
  %1 = tosa.reshape %0, %s32  : (tensor<4x8xi32>, !tosa.shape<1>) -> tensor<32xi32>
  %2 = tosa.reduce_min %0 {axis = 0 : i32} : (tensor<4x8xi32>) -> tensor<1x8xi32>
  return %1, %2 : tensor<32xi32>, tensor<1x8xi32>
}

// CHECK-LABEL: func @written_as_column(
// CHECK: %[[COLUMN:.+]] = tosa.clamp
// CHECK: %[[MAX:.+]] = tosa.reduce_max %[[COLUMN]] {axis = 1 : i32}
// CHECK: tosa.reshape %[[MAX]], {{.*}} -> tensor<2x1xi8>
func.func @written_as_column(%x: tensor<2x8x1xi8>) -> tensor<2x1xi8> {
  %s2_8 = tosa.const_shape {values = dense<[2, 8]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.clamp %x {max_val = 100 : i8, min_val = -100 : i8} : (tensor<2x8x1xi8>) -> tensor<2x8x1xi8>
  %1 = tosa.reshape %0, %s2_8  : (tensor<2x8x1xi8>, !tosa.shape<2>) -> tensor<2x8xi8>
  %2 = tosa.reduce_max %1 {axis = 1 : i32} : (tensor<2x8xi8>) -> tensor<2x1xi8>
  return %2 : tensor<2x1xi8>
}

// CHECK-LABEL: func @scalar_first(
// U55: %[[DIFFERENCE:.+]] = tosa.sub {{.*}}(tensor<1x1x1x1xi32>, tensor<1x18x3x4xi32>)
// U55: tosa.reshape %[[DIFFERENCE]]
// U85: tosa.sub %{{.+}}, %arg0
func.func @scalar_first(%x: tensor<3x3x2x3x4xi32>) -> tensor<3x3x2x3x4xi32> {
  %c5_i32 = "tosa.const"() <{values = dense<5> : tensor<1x1x1x1x1xi32>}> : () -> tensor<1x1x1x1x1xi32>
  %0 = tosa.sub %c5_i32, %x  : (tensor<1x1x1x1x1xi32>, tensor<3x3x2x3x4xi32>) -> tensor<3x3x2x3x4xi32>
  return %0 : tensor<3x3x2x3x4xi32>
}

// CHECK-LABEL: func @scalar_first_in_sum(
// U55: tosa.add %arg1, %arg0
// U85: tosa.add %arg0, %arg1
func.func @scalar_first_in_sum(%x: tensor<1x1x1x1x1xi32>, %y: tensor<3x3x2x3x4xi32>) -> tensor<3x3x2x3x4xi32> {
  %0 = tosa.add %x, %y  : (tensor<1x1x1x1x1xi32>, tensor<3x3x2x3x4xi32>) -> tensor<3x3x2x3x4xi32>
  return %0 : tensor<3x3x2x3x4xi32>
}

// CHECK-LABEL: func @batched_activation(
// CHECK: %[[CLAMP:.+]] = tosa.clamp {{.*}} -> tensor<1x6x2x16xi8>
// CHECK: tosa.reshape %[[CLAMP]], {{.*}} -> tensor<2x3x2x16xi8>
func.func @batched_activation(%x: tensor<1x2x13x16xi8>) -> tensor<2x3x2x16xi8> {
  %s2_3_2_16 = tosa.const_shape {values = dense<[2, 3, 2, 16]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %0 = tosa.max_pool2d %x {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x2x13x16xi8>) -> tensor<1x1x12x16xi8>
  %1 = tosa.reshape %0, %s2_3_2_16  : (tensor<1x1x12x16xi8>, !tosa.shape<4>) -> tensor<2x3x2x16xi8>
  %2 = tosa.clamp %1 {max_val = 100 : i8, min_val = -100 : i8} : (tensor<2x3x2x16xi8>) -> tensor<2x3x2x16xi8>
  return %2 : tensor<2x3x2x16xi8>
}

// CHECK-LABEL: func @written_as_rows(
// CHECK: %[[ROWS:.+]] = tosa.clamp
// CHECK: tosa.reduce_max %[[ROWS]]
func.func @written_as_rows(%x: tensor<2x8xi8>) -> tensor<2x1xi8> {
  %0 = tosa.clamp %x {max_val = 100 : i8, min_val = -100 : i8} : (tensor<2x8xi8>) -> tensor<2x8xi8>
  %1 = tosa.reduce_max %0 {axis = 1 : i32} : (tensor<2x8xi8>) -> tensor<2x1xi8>
  return %1 : tensor<2x1xi8>
}
