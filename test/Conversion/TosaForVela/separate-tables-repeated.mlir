// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-64 --armedge-separate-tables \
// RUN:   | FileCheck %s --implicit-check-not=tosa.concat
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 --armedge-separate-tables=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ROOMY
// ROOMY: armedge-separate-tables: unchanged

// CHECK-LABEL: func @equal_entries(
// CHECK: %[[FOUND:.+]] = tosa.table %arg0
// CHECK-NEXT: %[[COPY:.+]] = tosa.concat %[[FOUND]] {
// CHECK-NEXT: tosa.transpose %[[COPY]]
func.func @equal_entries(%x: tensor<3x4xi8>, %y: tensor<8xi8>) -> (tensor<4x3xi8>, tensor<8xi8>) {
  %first = "tosa.const"() <{values = dense<1> : tensor<256xi8>}> : () -> tensor<256xi8>
  %second = "tosa.const"() <{values = dense<1> : tensor<256xi8>}> : () -> tensor<256xi8>
  %0 = tosa.table %x, %first : (tensor<3x4xi8>, tensor<256xi8>) -> tensor<3x4xi8>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<3x4xi8>) -> tensor<4x3xi8>
  %2 = tosa.table %y, %second : (tensor<8xi8>, tensor<256xi8>) -> tensor<8xi8>
  return %1, %2 : tensor<4x3xi8>, tensor<8xi8>
}

// CHECK-LABEL: func @other_entries(
func.func @other_entries(%x: tensor<3x4xi8>, %y: tensor<8xi8>) -> (tensor<4x3xi8>, tensor<8xi8>) {
  %first = "tosa.const"() <{values = dense<1> : tensor<256xi8>}> : () -> tensor<256xi8>
  %second = "tosa.const"() <{values = dense<2> : tensor<256xi8>}> : () -> tensor<256xi8>
  %0 = tosa.table %x, %first : (tensor<3x4xi8>, tensor<256xi8>) -> tensor<3x4xi8>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<3x4xi8>) -> tensor<4x3xi8>
  %2 = tosa.table %y, %second : (tensor<8xi8>, tensor<256xi8>) -> tensor<8xi8>
  return %1, %2 : tensor<4x3xi8>, tensor<8xi8>
}

// CHECK-LABEL: func @reloaded_anyway(
func.func @reloaded_anyway(%x: tensor<3x4xi8>) -> tensor<1x1xi8> {
  %table = "tosa.const"() <{values = dense<1> : tensor<256xi8>}> : () -> tensor<256xi8>
  %0 = tosa.table %x, %table : (tensor<3x4xi8>, tensor<256xi8>) -> tensor<3x4xi8>
  %1 = tosa.transpose %0 {perms = array<i32: 1, 0>} : (tensor<3x4xi8>) -> tensor<4x3xi8>
  %2 = tosa.reduce_max %1 {axis = 0 : i32} : (tensor<4x3xi8>) -> tensor<1x3xi8>
  %3 = tosa.reduce_max %2 {axis = 1 : i32} : (tensor<1x3xi8>) -> tensor<1x1xi8>
  %4 = tosa.table %3, %table : (tensor<1x1xi8>, tensor<256xi8>) -> tensor<1x1xi8>
  return %4 : tensor<1x1xi8>
}
