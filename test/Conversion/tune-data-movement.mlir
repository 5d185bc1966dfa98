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

// Through int16, Vela lets the convolution read the bytes themselves.
// CHECK-LABEL: func @unsigned_input(
// CHECK:         %[[WIDE:.+]] = tosa.rescale %arg0, {{.*}}input_unsigned = true{{.*}} -> tensor<1x4x4x3xi16>
// CHECK:         %[[SUMS:.+]] = tosa.conv2d %[[WIDE]], {{.*}} -> tensor<1x4x4x1xi48>
// CHECK:         %[[RESULT:.+]] = tosa.rescale %[[SUMS]]
// CHECK-NEXT:    return %[[RESULT]]
!frame = tensor<1x4x4x3xi8>
!byte = tensor<1xi8>
func.func @unsigned_input(%x: !frame) -> tensor<1x4x4x1xi8> {
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %shift = "tosa.const"() <{values = dense<30> : !byte}> : () -> !byte
  %zero = "tosa.const"() <{values = dense<0> : !byte}> : () -> !byte
  %lowest = "tosa.const"() <{values = dense<-128> : !byte}> : () -> !byte
  %none = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %w = "tosa.const"() <{values = dense<1> : tensor<1x1x1x3xi8>}> : () -> tensor<1x1x1x3xi8>
  %0 = tosa.rescale %x, %one, %shift, %zero, %lowest
      {input_unsigned = true, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (!frame, tensor<1xi32>, !byte, !byte, !byte) -> !frame
  %1 = tosa.conv2d %0, %w, %none, %lowest, %zero
      {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (!frame, tensor<1x1x1x3xi8>, tensor<1xi32>, !byte, !byte) -> tensor<1x4x4x1xi32>
  %2 = tosa.rescale %1, %one, %shift, %none, %zero
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x4x4x1xi32>, tensor<1xi32>, !byte, tensor<1xi32>, !byte) -> tensor<1x4x4x1xi8>
  return %2 : tensor<1x4x4x1xi8>
}
