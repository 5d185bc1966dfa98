// RUN: armedge-opt %s --armedge-lower-to-tosa --armedge-attach-tosa-target --armedge-check-vela-forms \
// RUN:   --tosa-validate=strict-op-spec-alignment | FileCheck %s --check-prefixes=CHECK,PLAIN
// RUN: armedge-opt %s --armedge-lower-to-tosa=stand-ins --armedge-attach-tosa-target --armedge-check-vela-forms \
// RUN:   --tosa-validate=strict-op-spec-alignment | FileCheck %s --check-prefixes=CHECK,STANDIN

!a = !quant.uniform<i8:f32, 0.5:3>
!w = !quant.uniform<i8:f32, 0.125>
!wide = !quant.uniform<i16:f32, 0.01>

// CHECK-LABEL: func @two_heads
// STANDIN-SAME:  -> (tensor<2x20x12xi8>, tensor<1x1x1x1xi8>)
// PLAIN:         tosa.clamp {{.*}} min_val = -127
// PLAIN:         tosa.matmul
// STANDIN:       tosa.pad {{.*}} -> tensor<1x2x64x16xi8>
// STANDIN:       tosa.transpose {{.*}} -> tensor<1x16x16x8xi8>
// STANDIN:       tosa.table {{.*}} {armedge.packer = array<i64: 0, 256, 1024, 128, 0>}
// STANDIN:       tosa.conv2d {{.*}} armedge.stand_in = array<i64: 0, 0>{{.*}} -> tensor<1x1x20x12xi32>
// STANDIN:       tosa.conv2d {{.*}} armedge.stand_in = array<i64: 0, 1>
// STANDIN-NOT:   tosa.matmul
func.func @two_heads(%x: tensor<2x20x40x!a>, %y: tensor<2x40x12x!w>) -> tensor<2x20x12x!a> {
  %0 = armedge.matmul %x, %y {armedge.runtime_weights} : (tensor<2x20x40x!a>, tensor<2x40x12x!w>) -> tensor<2x20x12x!a>
  return %0 : tensor<2x20x12x!a>
}

// Both lowerings round a second operand with a zero point anew.
// CHECK-LABEL: func @two_bytes
// CHECK:         tosa.rescale {{.*}} -> tensor<1x1x32x16xi8>
// PLAIN-COUNT-2: tosa.matmul {{.*}} (tensor<1x20x32xi8>, tensor<1x32x16xi8>,
// STANDIN:       tosa.conv2d {{.*}} -> tensor<1x1x20x16xi48>
func.func @two_bytes(%x: tensor<20x32x!wide>, %y: tensor<32x16x!a>) -> tensor<20x16x!wide> {
  %0 = armedge.matmul %x, %y {armedge.runtime_weights} : (tensor<20x32x!wide>, tensor<32x16x!a>) -> tensor<20x16x!wide>
  return %0 : tensor<20x16x!wide>
}

// Its exact sums would not fit the plain graph's int32.
// CHECK-LABEL: func @too_deep_for_16_bits
// CHECK-NOT:     tosa.conv2d
// CHECK:         tosa.matmul
func.func @too_deep_for_16_bits(%x: tensor<20x517x!wide>, %y: tensor<517x16x!w>) -> tensor<20x16x!wide> {
  %0 = armedge.matmul %x, %y {armedge.runtime_weights} : (tensor<20x517x!wide>, tensor<517x16x!w>) -> tensor<20x16x!wide>
  return %0 : tensor<20x16x!wide>
}
