// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 --armedge-lower-to-tosa --armedge-attach-tosa-target \
// RUN:   --tosa-validate=strict-op-spec-alignment | FileCheck %s --check-prefixes=CHECK,U55 --implicit-check-not="round = false"
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u85-256 --armedge-lower-to-tosa --armedge-attach-tosa-target \
// RUN:   --tosa-validate=strict-op-spec-alignment | FileCheck %s --check-prefixes=CHECK --implicit-check-not="round = false"

// No NPU is sure to wrap in a CAST, so whole periods are taken off first.
// CHECK-LABEL: func @narrow_sum
// CHECK:         %[[SUM:.+]] = tosa.add
// CHECK:         %[[PERIODS:.+]] = tosa.arithmetic_right_shift %[[SUM]], %[[EIGHT:.+]] {round = true}
// CHECK-NEXT:    %[[WHOLE:.+]] = tosa.logical_left_shift %[[PERIODS]], %[[EIGHT]]
// CHECK-NEXT:    %[[REST:.+]] = tosa.sub %[[SUM]], %[[WHOLE]]
// CHECK:         tosa.rescale %[[REST]]
func.func @narrow_sum(%x: tensor<4xi8>, %y: tensor<4xi8>) -> tensor<4xi8> {
  %0 = armedge.binary add %x, %y : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

// CHECK-LABEL: func @narrow_any_int32
// CHECK:         %[[HALF:.+]] = tosa.logical_left_shift
// CHECK-NEXT:    %[[LESS:.+]] = tosa.sub %arg0, %[[HALF]]
// CHECK-NEXT:    %[[REST:.+]] = tosa.sub %[[LESS]], %[[HALF]]
// CHECK:         tosa.rescale %[[REST]]
func.func @narrow_any_int32(%x: tensor<4xi32>) -> tensor<4xi16> {
  %0 = armedge.cast %x : (tensor<4xi32>) -> tensor<4xi16>
  return %0 : tensor<4xi16>
}

// CHECK-LABEL: func @nothing_to_wrap
// CHECK-NOT:     shift
// CHECK:         return
func.func @nothing_to_wrap(%x: tensor<4xi8>) -> tensor<4xi16> {
  %0 = armedge.cast %x : (tensor<4xi8>) -> tensor<4xi16>
  return %0 : tensor<4xi16>
}

// The cube of an int16 would overflow int32, so the square wraps first.
// CHECK-LABEL: func @narrow_power
// CHECK:         %[[SQUARE:.+]] = tosa.mul
// CHECK:         %[[LOW:.+]] = tosa.sub %{{.+}}
// CHECK-NOT:     tosa.mul %[[SQUARE]]
// CHECK:         tosa.mul
func.func @narrow_power(%x: tensor<4xi16>) -> tensor<4xi16> {
  %three = armedge.parameter "three" = dense<3> : tensor<1xi16>
  %0 = armedge.binary pow %x, %three : (tensor<4xi16>, tensor<1xi16>) -> tensor<4xi16>
  return %0 : tensor<4xi16>
}

// A byte is shifted by at most 7 bits, and is zeroed beforehand if it loses all.
// CHECK-LABEL: func @narrow_shift
// CHECK:         dense<7> : tensor<1xi32>
// CHECK:         %[[KEPT:.+]] = tosa.mul
// CHECK-NEXT:    tosa.logical_left_shift %[[KEPT]]
func.func @narrow_shift(%x: tensor<4xi8>, %y: tensor<4xi8>) -> tensor<4xi8> {
  %0 = armedge.binary shift_left %x, %y : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

// The product by 1/7 needs a shift of 33, of which the NPU takes 31 at once.
// CHECK-LABEL: func @quotient
// U55:           %[[PRODUCT:.+]] = tosa.mul %arg0
// U55:           tosa.arithmetic_right_shift %[[PRODUCT]]
func.func @quotient(%x: tensor<4xi32>) -> tensor<4xi32> {
  %seven = armedge.parameter "seven" = dense<7> : tensor<1xi32>
  %0 = armedge.binary trunc_div %x, %seven : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

// Vela fails on a CAST after the convolution that flips.
// CHECK-LABEL: func @flipped_int16
// U55:           tosa.conv2d
// U55-NOT:       tosa.cast
// CHECK:         return
func.func @flipped_int16(%x: tensor<48x17xi16>) -> tensor<48x17xi32> {
  %0 = armedge.flip %x {axis = 1} : (tensor<48x17xi16>) -> tensor<48x17xi16>
  %1 = armedge.cast %0 : (tensor<48x17xi16>) -> tensor<48x17xi32>
  return %1 : tensor<48x17xi32>
}
