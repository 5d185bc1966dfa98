// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 --armedge-lower-to-tosa \
// RUN:   --armedge-attach-tosa-target --tosa-validate=strict-op-spec-alignment | FileCheck %s --check-prefixes=CHECK,FAST
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 --armedge-lower-to-tosa=spare-sram \
// RUN:   | FileCheck %s --check-prefixes=CHECK,PLAIN,WHOLE
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u85-256 --armedge-lower-to-tosa \
// RUN:   | FileCheck %s --check-prefix=U85

!a = !quant.uniform<i8:f32, 0.75:3>
!b = !quant.uniform<i8:f32, 0.5:-7>
!near = !quant.uniform<i8:f32, 0.502:-7>
!w = !quant.uniform<i8:f32, 0.125>

// CHECK-LABEL: func @gather_taps
// FAST:          tosa.conv2d {{.*}} (tensor<1x20x20x1xi8>, tensor<5x5x1x1xi8>,
// FAST:          tosa.conv2d {{.*}} (tensor<1x16x20x5xi8>, tensor<32x1x5x5xi8>,
// PLAIN:         tosa.conv2d {{.*}} (tensor<1x20x20x1xi8>, tensor<32x5x5x1xi8>,
func.func @gather_taps(%x: tensor<1x1x20x20x!a>) -> tensor<1x32x16x16x!b> {
  %w = armedge.parameter "w" = dense<1> : tensor<32x1x5x5xi8> as !w
  %0 = armedge.conv %x, %w {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x1x20x20x!a>, tensor<32x1x5x5x!w>) -> tensor<1x32x16x16x!b>
  return %0 : tensor<1x32x16x16x!b>
}

// CHECK-LABEL: func @too_few_taps_to_gather
// CHECK:         tosa.conv2d {{.*}} (tensor<1x20x20x1xi8>, tensor<16x3x3x1xi8>,
func.func @too_few_taps_to_gather(%x: tensor<1x1x20x20x!a>) -> tensor<1x16x18x18x!b> {
  %w = armedge.parameter "w" = dense<1> : tensor<16x1x3x3xi8> as !w
  %0 = armedge.conv %x, %w {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x1x20x20x!a>, tensor<16x1x3x3x!w>) -> tensor<1x16x18x18x!b>
  return %0 : tensor<1x16x18x18x!b>
}

// CHECK-LABEL: func @spread_kernel
// FAST:          tosa.conv2d {{.*}} pad = array<i64: 1, 1, 2, 2>, stride = array<i64: 1, 2>{{.*}} (tensor<1x16x32x8xi8>, tensor<16x3x6x8xi8>,
// PLAIN:         tosa.conv2d {{.*}} tensor<16x3x3x16xi8>,
// U85-LABEL:   func @spread_kernel
// U85:           tosa.conv2d {{.*}} tensor<16x3x3x16xi8>,
func.func @spread_kernel(%x: tensor<1x16x16x16x!a>) -> tensor<1x16x16x16x!b> {
  %w = armedge.parameter "w" = dense<1> : tensor<16x16x3x3xi8> as !w
  %0 = armedge.conv %x, %w {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad_before = array<i64: 1, 1>, pad_after = array<i64: 1, 1>}
      : (tensor<1x16x16x16x!a>, tensor<16x16x3x3x!w>) -> tensor<1x16x16x16x!b>
  return %0 : tensor<1x16x16x16x!b>
}

// The reshape would be a copy.
// CHECK-LABEL: func @second_reader
// CHECK-COUNT-2: tosa.conv2d {{.*}} tensor<16x3x3x16xi8>,
func.func @second_reader(%x: tensor<1x16x16x16x!a>) -> (tensor<1x16x16x16x!b>, tensor<1x16x16x16x!a>) {
  %w = armedge.parameter "w" = dense<1> : tensor<16x16x3x3xi8> as !w
  %0 = armedge.conv %x, %w {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad_before = array<i64: 1, 1>, pad_after = array<i64: 1, 1>}
      : (tensor<1x16x16x16x!a>, tensor<16x16x3x3x!w>) -> tensor<1x16x16x16x!b>
  %1 = armedge.conv %x, %w {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad_before = array<i64: 1, 1>, pad_after = array<i64: 1, 1>}
      : (tensor<1x16x16x16x!a>, tensor<16x16x3x3x!w>) -> tensor<1x16x16x16x!a>
  return %0, %1 : tensor<1x16x16x16x!b>, tensor<1x16x16x16x!a>
}

// CHECK-LABEL: func @add_by_convolution
// FAST:          tosa.concat {{.*}} -> tensor<1x32x32x16xi8>
// FAST:          dense<"0x030000000000000002000000000000000003
// FAST:          tosa.conv2d {{.*}} (tensor<1x32x32x16xi8>, tensor<8x1x1x16xi8>,
// WHOLE:         tosa.add
// U85-LABEL:   func @add_by_convolution
// U85:           tosa.add
func.func @add_by_convolution(%x: tensor<1x32x32x8x!a>) -> tensor<1x32x32x8x!a> {
  %w = armedge.parameter "w" = dense<1> : tensor<8x8xi8> as !w
  %0 = armedge.linear %x, %w : (tensor<1x32x32x8x!a>, tensor<8x8x!w>) -> tensor<1x32x32x8x!b>
  %1 = armedge.binary add %x, %0 : (tensor<1x32x32x8x!a>, tensor<1x32x32x8x!b>) -> tensor<1x32x32x8x!a>
  return %1 : tensor<1x32x32x8x!a>
}

// No two int8 numbers are as 0.502 to 0.5.
// CHECK-LABEL: func @scales_without_a_ratio
// CHECK:         tosa.add
func.func @scales_without_a_ratio(%x: tensor<1x32x32x8x!near>) -> tensor<1x32x32x8x!a> {
  %w = armedge.parameter "w" = dense<1> : tensor<8x8xi8> as !w
  %0 = armedge.linear %x, %w : (tensor<1x32x32x8x!near>, tensor<8x8x!w>) -> tensor<1x32x32x8x!b>
  %1 = armedge.binary add %x, %0 : (tensor<1x32x32x8x!near>, tensor<1x32x32x8x!b>) -> tensor<1x32x32x8x!a>
  return %1 : tensor<1x32x32x8x!a>
}

// CHECK-LABEL: func @image_as_result
// CHECK:         tosa.conv2d {{.*}} (tensor<1x41x5x1xi8>,
func.func @image_as_result(%x: tensor<1x1x41x5x!a>) -> tensor<1x64x40x3x!b> {
  %w = armedge.parameter "w" = dense<1> : tensor<64x1x2x3xi8> as !w
  %0 = armedge.conv %x, %w {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x1x41x5x!a>, tensor<64x1x2x3x!w>) -> tensor<1x64x40x3x!b>
  return %0 : tensor<1x64x40x3x!b>
}

// CHECK-LABEL: func @turn_images
// CHECK:         tosa.conv2d {{.*}} (tensor<1x5x41x1xi8>, tensor<64x3x2x1xi8>,
// U85-LABEL:   func @turn_images
// U85:           tosa.conv2d {{.*}} (tensor<1x41x5x1xi8>, tensor<64x2x3x1xi8>,
func.func @turn_images(%x: tensor<1x1x41x5x!a>) -> tensor<1x64x1x1x!b> {
  %w = armedge.parameter "w" = dense<1> : tensor<64x1x2x3xi8> as !w
  %0 = armedge.conv %x, %w {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x1x41x5x!a>, tensor<64x1x2x3x!w>) -> tensor<1x64x40x3x!b>
  %1 = armedge.adaptive_pool max %0 {size = array<i64: 1, 1>} : (tensor<1x64x40x3x!b>) -> tensor<1x64x1x1x!b>
  return %1 : tensor<1x64x1x1x!b>
}
