// RUN: armedge-opt %s --split-input-file --armedge-cut-bands=sram=24000 | FileCheck %s
// RUN: armedge-opt %s --split-input-file --armedge-cut-bands='sram=24000 max-skips=0' | FileCheck %s --check-prefix=KEPT
// RUN: armedge-opt %s --split-input-file --armedge-cut-bands='sram=1000000 report=true' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=IDLE --implicit-check-not=planned_sram
// RUN: armedge-opt %s --split-input-file --armedge-set-target=target=tosa-1.0+int --armedge-cut-bands=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=IDLE --implicit-check-not=planned_sram
// IDLE-COUNT-4: armedge-cut-bands: unchanged

// Only the outer bands keep their padding, and each reads a row of the other.
// CHECK-LABEL: func @window(
// CHECK-SAME:    armedge.planned_sram
// CHECK:         %[[TOP:.+]] = tosa.slice %arg0, {{.*}} -> tensor<1x17x1x16xi8>
// CHECK:         %[[WIDE:.+]] = tosa.pad %[[TOP]], {{.*}} -> tensor<1x17x64x16xi8>
// CHECK:         %[[FIRST:.+]] = tosa.max_pool2d %[[WIDE]] {{.*}} pad = array<i64: 1, 0, 0, 0>
// CHECK:         tosa.slice %arg0, {{.*}} -> tensor<1x17x1x16xi8>
// CHECK:         %[[SECOND:.+]] = tosa.max_pool2d {{.*}} pad = array<i64: 0, 1, 0, 0>
// CHECK:         %[[ALL:.+]] = tosa.concat %[[FIRST]], %[[SECOND]] {axis = 1
// CHECK:         return %[[ALL]]
func.func @window(%x: tensor<1x32x1x16xi8>) -> tensor<1x32x1x16xi8> {
  %amounts = tosa.const_shape {values = dense<[0, 0, 0, 0, 0, 63, 0, 0]> : tensor<8xindex>} : () -> !tosa.shape<8>
  %zero = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.pad %x, %amounts, %zero : (tensor<1x32x1x16xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<1x32x64x16xi8>
  %1 = tosa.max_pool2d %0 {kernel = array<i64: 3, 64>, pad = array<i64: 1, 1, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x32x64x16xi8>) -> tensor<1x32x1x16xi8>
  return %1 : tensor<1x32x1x16xi8>
}

// -----

// A block of rows takes all of the right factor.
// CHECK-LABEL: func @product(
// CHECK:         %[[ROWS:.+]] = tosa.slice %arg0, {{.*}} -> tensor<1x[[N:[0-9]+]]x4xi8>
// CHECK:         %[[SCORES:.+]] = tosa.matmul %[[ROWS]], %arg1, {{.*}} -> tensor<1x[[N]]x96xi32>
// CHECK:         %[[SUMS:.+]] = tosa.reduce_sum %[[SCORES]]
// CHECK:         tosa.concat %[[SUMS]], {{.*}} {axis = 1
func.func @product(%x: tensor<1x96x4xi8>, %y: tensor<1x4x96xi8>) -> tensor<1x96x1xi32> {
  %zero = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.matmul %x, %y, %zero, %zero
      : (tensor<1x96x4xi8>, tensor<1x4x96xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x96x96xi32>
  %1 = tosa.reduce_sum %0 {axis = 2 : i32} : (tensor<1x96x96xi32>) -> tensor<1x96x1xi32>
  return %1 : tensor<1x96x1xi32>
}

// -----

// The last op needs the large tensor after all of its rows were reduced.
// CHECK-LABEL: func @skip(
// CHECK-NOT:     tensor<1x32x64x16xi8>
// CHECK:         return
// KEPT-LABEL:  func @skip(
// KEPT:          tensor<1x32x64x16xi8>
func.func @skip(%x: tensor<1x32x1x16xi8>) -> tensor<1x32x1x16xi8> {
  %amounts = tosa.const_shape {values = dense<[0, 0, 0, 0, 0, 63, 0, 0]> : tensor<8xindex>} : () -> !tosa.shape<8>
  %zero = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.pad %x, %amounts, %zero : (tensor<1x32x1x16xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<1x32x64x16xi8>
  %1 = tosa.reduce_max %0 {axis = 2 : i32} : (tensor<1x32x64x16xi8>) -> tensor<1x32x1x16xi8>
  %2 = tosa.reduce_max %1 {axis = 1 : i32} : (tensor<1x32x1x16xi8>) -> tensor<1x1x1x16xi8>
  %3 = tosa.reverse %2 {axis = 3 : i32} : (tensor<1x1x1x16xi8>) -> tensor<1x1x1x16xi8>
  %4 = tosa.minimum %0, %3 : (tensor<1x32x64x16xi8>, tensor<1x1x1x16xi8>) -> tensor<1x32x64x16xi8>
  %5 = tosa.reduce_max %4 {axis = 2 : i32} : (tensor<1x32x64x16xi8>) -> tensor<1x32x1x16xi8>
  return %5 : tensor<1x32x1x16xi8>
}

// -----

// No band of the result follows from a band of the input.
// CHECK-LABEL: func @reversed(
// CHECK-NOT:     armedge.planned_sram
// CHECK-NEXT:    tosa.reverse %arg0
// CHECK-NEXT:    return
func.func @reversed(%x: tensor<1x1024x16xi8>) -> tensor<1x1024x16xi8> {
  %0 = tosa.reverse %x {axis = 1 : i32} : (tensor<1x1024x16xi8>) -> tensor<1x1024x16xi8>
  return %0 : tensor<1x1024x16xi8>
}
