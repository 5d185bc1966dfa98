// RUN: armedge-opt %s --armedge-tune-data-movement | FileCheck %s
// RUN: armedge-opt %s --armedge-tune-data-movement \
// RUN:   | armedge-opt --armedge-set-target=target=tosa-1.0+int --armedge-tune-data-movement=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=AGAIN
// AGAIN: armedge-tune-data-movement: unchanged

// CHECK-LABEL: func @equal_reshapes(
// CHECK:         %[[ROWS:.+]] = tosa.reshape %arg0
// CHECK-NEXT:    return %[[ROWS]], %[[ROWS]]
func.func @equal_reshapes(%x: tensor<8xi8>) -> (tensor<2x4xi8>, tensor<2x4xi8>) {
  %shape = tosa.const_shape {values = dense<[2, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.reshape %x, %shape : (tensor<8xi8>, !tosa.shape<2>) -> tensor<2x4xi8>
  %1 = tosa.reshape %x, %shape : (tensor<8xi8>, !tosa.shape<2>) -> tensor<2x4xi8>
  return %0, %1 : tensor<2x4xi8>, tensor<2x4xi8>
}

// Both inputs are copied, by the same weights. The ABS writes in place.
// CHECK-LABEL: func @concat(
// CHECK:         %[[ABS:.+]] = tosa.abs
// CHECK:         tosa.depthwise_conv2d %arg0, %[[WEIGHTS:[0-9]+]],
// CHECK:         %[[FIRST:.+]] = tosa.rescale
// CHECK:         tosa.depthwise_conv2d %arg1, %[[WEIGHTS]],
// CHECK:         %[[SECOND:.+]] = tosa.rescale
// CHECK:         tosa.concat %[[FIRST]], %[[ABS]], %[[SECOND]]
!image = tensor<1x16x16x8xi8>
func.func @concat(%x: !image, %y: !image) -> tensor<1x16x16x24xi8> {
  %0 = tosa.abs %x : (!image) -> !image
  %1 = tosa.concat %x, %0, %y {axis = 3 : i32} : (!image, !image, !image) -> tensor<1x16x16x24xi8>
  return %1 : tensor<1x16x16x24xi8>
}

// CHECK-LABEL: func @few_planes(
// CHECK:         tosa.conv2d {{.*}} (tensor<1x2x128x8xi8>, tensor<16x2x1x8xi8>
// CHECK-NOT:     tosa.transpose
func.func @few_planes(%x: tensor<2x1024xi8>) -> tensor<1024x2xi8> {
  %0 = tosa.transpose %x {perms = array<i32: 1, 0>} : (tensor<2x1024xi8>) -> tensor<1024x2xi8>
  return %0 : tensor<1024x2xi8>
}

// These are too small, too wide, not of whole blocks, and of an unknown size.
// CHECK-LABEL: func @declined(
// CHECK-COUNT-4: tosa.transpose
func.func @declined(%a: tensor<2x1016xi8>, %b: tensor<2x1024xi32>, %c: tensor<2x1028xi8>, %d: tensor<2x?xi8>)
    -> (tensor<1016x2xi8>, tensor<1024x2xi32>, tensor<1028x2xi8>, tensor<?x2xi8>) {
  %0 = tosa.transpose %a {perms = array<i32: 1, 0>} : (tensor<2x1016xi8>) -> tensor<1016x2xi8>
  %1 = tosa.transpose %b {perms = array<i32: 1, 0>} : (tensor<2x1024xi32>) -> tensor<1024x2xi32>
  %2 = tosa.transpose %c {perms = array<i32: 1, 0>} : (tensor<2x1028xi8>) -> tensor<1028x2xi8>
  %3 = tosa.transpose %d {perms = array<i32: 1, 0>} : (tensor<2x?xi8>) -> tensor<?x2xi8>
  return %0, %1, %2, %3 : tensor<1016x2xi8>, tensor<1024x2xi32>, tensor<1028x2xi8>, tensor<?x2xi8>
}
