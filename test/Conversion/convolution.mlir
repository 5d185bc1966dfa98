// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 --armedge-lower-to-tosa \
// RUN:   --armedge-attach-tosa-target --armedge-check-vela-forms --tosa-validate=strict-op-spec-alignment \
// RUN:   | FileCheck %s --check-prefixes=CHECK,NPU,U55
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u85-256 --armedge-lower-to-tosa \
// RUN:   --armedge-attach-tosa-target --armedge-check-vela-forms --tosa-validate=strict-op-spec-alignment \
// RUN:   | FileCheck %s --check-prefixes=CHECK,NPU,U85
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-lower-to-tosa \
// RUN:   --armedge-attach-tosa-target --armedge-check-vela-forms --tosa-validate=strict-op-spec-alignment \
// RUN:   | FileCheck %s --check-prefixes=CHECK,INT

!q = !quant.uniform<i8:f32, 0.1:3>
!wide = !quant.uniform<i16:f32, 0.001>
!w = !quant.uniform<i8:f32, 0.01>
!narrow = !quant.uniform<i4:f32, 0.01>

// Padding that no window reads is dropped.
// CHECK-LABEL: func @plain(
// CHECK-NOT: tosa.pad
// CHECK: tosa.conv2d {{.*}} pad = array<i64: 1, 0, 1, 0>, stride = array<i64: 2, 2>
// CHECK: tosa.rescale
func.func @plain(%x: tensor<1x16x8x8x!q>) -> tensor<1x8x4x4x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<8x16x3x3xi8> as !w
  %y = armedge.conv %x, %w {stride = array<i64: 2, 2>, dilation = array<i64: 1, 1>,
           pad_before = array<i64: 1, 1>, pad_after = array<i64: 1, 1>}
      : (tensor<1x16x8x8x!q>, tensor<8x16x3x3x!w>) -> tensor<1x8x4x4x!q>
  return %y : tensor<1x8x4x4x!q>
}

// CHECK-LABEL: func @int16(
// CHECK: tosa.conv2d {{.*}}acc_type = i48
// CHECK: tosa.rescale {{.*}} scale32 = false
func.func @int16(%x: tensor<1x16x4x4x!wide>) -> tensor<1x8x4x4x!wide> {
  %w = armedge.parameter "w" = dense<1> : tensor<8x16x1x1xi8> as !w
  %y = armedge.conv %x, %w {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>,
           pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x16x4x4x!wide>, tensor<8x16x1x1x!w>) -> tensor<1x8x4x4x!wide>
  return %y : tensor<1x8x4x4x!wide>
}

// CHECK-LABEL: func @int4(
// CHECK: tosa.conv2d {{.*}} tensor<8x1x1x16xi4>
func.func @int4(%x: tensor<1x16x4x4x!q>) -> tensor<1x8x4x4x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<8x16x1x1xi8> as !narrow
  %y = armedge.conv %x, %w {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>,
           pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x16x4x4x!q>, tensor<8x16x1x1x!narrow>) -> tensor<1x8x4x4x!q>
  return %y : tensor<1x8x4x4x!q>
}

// Time runs along W, and the NPU takes the batch along H.
// CHECK-LABEL: func @signals(
// NPU: tosa.conv2d {{.*}} (tensor<1x4x20x16xi8>, tensor<8x1x3x16xi8>
// INT: tosa.conv2d {{.*}} (tensor<4x1x20x16xi8>, tensor<8x1x3x16xi8>
func.func @signals(%x: tensor<4x16x20x!q>) -> tensor<4x8x18x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<8x16x3xi8> as !w
  %y = armedge.conv %x, %w {stride = array<i64: 1>, dilation = array<i64: 1>,
           pad_before = array<i64: 0>, pad_after = array<i64: 0>}
      : (tensor<4x16x20x!q>, tensor<8x16x3x!w>) -> tensor<4x8x18x!q>
  return %y : tensor<4x8x18x!q>
}

// CHECK-LABEL: func @thin_stem(
// NPU: tosa.conv2d {{.*}} stride = array<i64: 2, 1>} : (tensor<1x64x32x6xi8>, tensor<32x7x4x6xi8>
// INT: tosa.conv2d {{.*}} stride = array<i64: 2, 2>} : (tensor<1x64x64x3xi8>
func.func @thin_stem(%x: tensor<1x3x64x64x!q>) -> tensor<1x32x32x32x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<32x3x7x7xi8> as !w
  %y = armedge.conv %x, %w {stride = array<i64: 2, 2>, dilation = array<i64: 1, 1>,
           pad_before = array<i64: 3, 3>, pad_after = array<i64: 3, 3>}
      : (tensor<1x3x64x64x!q>, tensor<32x3x7x7x!w>) -> tensor<1x32x32x32x!q>
  return %y : tensor<1x32x32x32x!q>
}

// CHECK-LABEL: func @patches(
// NPU: tosa.conv2d {{.*}} stride = array<i64: 1, 1>} : (tensor<1x4x4x192xi8>, tensor<64x1x1x192xi8>
// INT: tosa.conv2d {{.*}} stride = array<i64: 8, 8>}
func.func @patches(%x: tensor<1x3x32x32x!q>) -> tensor<1x64x4x4x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<64x3x8x8xi8> as !w
  %y = armedge.conv %x, %w {stride = array<i64: 8, 8>, dilation = array<i64: 1, 1>,
           pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x3x32x32x!q>, tensor<64x3x8x8x!w>) -> tensor<1x64x4x4x!q>
  return %y : tensor<1x64x4x4x!q>
}

// CHECK-LABEL: func @depthwise_stride(
// NPU: tosa.depthwise_conv2d {{.*}} stride = array<i64: 1, 2>}
// NPU: tosa.slice
// INT: tosa.depthwise_conv2d {{.*}} stride = array<i64: 1, 4>}
func.func @depthwise_stride(%x: tensor<1x16x32x!q>) -> tensor<1x16x8x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<16x1x5xi8> as !w
  %y = armedge.conv %x, %w {groups = 16, stride = array<i64: 4>, dilation = array<i64: 1>,
           pad_before = array<i64: 2>, pad_after = array<i64: 2>}
      : (tensor<1x16x32x!q>, tensor<16x1x5x!w>) -> tensor<1x16x8x!q>
  return %y : tensor<1x16x8x!q>
}

// CHECK-LABEL: func @depth_multiplier(
// NPU: tosa.conv2d {{.*}} tensor<12x3x3x4xi8>
// INT: tosa.depthwise_conv2d {{.*}} tensor<3x3x4x3xi8>
func.func @depth_multiplier(%x: tensor<1x4x8x8x!q>) -> tensor<1x12x6x6x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<12x1x3x3xi8> as !w
  %y = armedge.conv %x, %w {groups = 4, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>,
           pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x4x8x8x!q>, tensor<12x1x3x3x!w>) -> tensor<1x12x6x6x!q>
  return %y : tensor<1x12x6x6x!q>
}

// Narrow groups share a convolution.
// CHECK-LABEL: func @groups(
// CHECK-COUNT-2: tosa.conv2d {{.*}} tensor<16x3x3x16xi8>
// CHECK: tosa.concat
func.func @groups(%x: tensor<1x32x8x8x!q>) -> tensor<1x32x6x6x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<32x4x3x3xi8> as !w
  %y = armedge.conv %x, %w {groups = 8, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>,
           pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x32x8x8x!q>, tensor<32x4x3x3x!w>) -> tensor<1x32x6x6x!q>
  return %y : tensor<1x32x6x6x!q>
}

// CHECK-LABEL: func @sparse_dilation(
// NPU: tosa.conv2d {{.*}} dilation = array<i64: 2, 2>{{.*}} tensor<8x5x5x8xi8>
// INT: tosa.conv2d {{.*}} dilation = array<i64: 4, 4>
func.func @sparse_dilation(%x: tensor<1x8x15x15x!q>) -> tensor<1x8x15x15x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<8x8x3x3xi8> as !w
  %y = armedge.conv %x, %w {stride = array<i64: 1, 1>, dilation = array<i64: 4, 4>,
           pad_before = array<i64: 4, 4>, pad_after = array<i64: 4, 4>}
      : (tensor<1x8x15x15x!q>, tensor<8x8x3x3x!w>) -> tensor<1x8x15x15x!q>
  return %y : tensor<1x8x15x15x!q>
}

// The taps along W become channels, and six rows become one.
// CHECK-LABEL: func @large_dilation(
// NPU: tosa.conv2d {{.*}} (tensor<1x6x216x96xi8>, tensor<32x3x1x96xi8>
// INT: tosa.conv2d {{.*}} dilation = array<i64: 6, 6>
func.func @large_dilation(%x: tensor<1x32x36x36x!q>) -> tensor<1x32x36x36x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<32x32x3x3xi8> as !w
  %y = armedge.conv %x, %w {stride = array<i64: 1, 1>, dilation = array<i64: 6, 6>,
           pad_before = array<i64: 6, 6>, pad_after = array<i64: 6, 6>}
      : (tensor<1x32x36x36x!q>, tensor<32x32x3x3x!w>) -> tensor<1x32x36x36x!q>
  return %y : tensor<1x32x36x36x!q>
}

// CHECK-LABEL: func @depthwise_dilation(
// NPU: tosa.depthwise_conv2d {{.*}} (tensor<1x5x49x56xi8>, tensor<3x3x56x1xi8>
func.func @depthwise_dilation(%x: tensor<1x8x35x35x!q>) -> tensor<1x8x35x35x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<8x1x3x3xi8> as !w
  %y = armedge.conv %x, %w {groups = 8, stride = array<i64: 1, 1>, dilation = array<i64: 7, 7>,
           pad_before = array<i64: 7, 7>, pad_after = array<i64: 7, 7>}
      : (tensor<1x8x35x35x!q>, tensor<8x1x3x3x!w>) -> tensor<1x8x35x35x!q>
  return %y : tensor<1x8x35x35x!q>
}

// CHECK-LABEL: func @stacked_dilation(
// NPU: tosa.conv2d {{.*}} pad = array<i64: 2, 0, 0, 0>{{.*}} (tensor<1x8x32x32xi8>, tensor<32x3x1x32xi8>
// INT: tosa.conv2d {{.*}} dilation = array<i64: 1, 32>
func.func @stacked_dilation(%x: tensor<1x32x256x!q>) -> tensor<1x32x256x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<32x32x3xi8> as !w
  %y = armedge.conv %x, %w {stride = array<i64: 1>, dilation = array<i64: 32>,
           pad_before = array<i64: 64>, pad_after = array<i64: 0>}
      : (tensor<1x32x256x!q>, tensor<32x32x3x!w>) -> tensor<1x32x256x!q>
  return %y : tensor<1x32x256x!q>
}

// The U85 is faster with half of these channels for each of two taps.
// CHECK-LABEL: func @pointwise(
// U55: tosa.conv2d {{.*}} tensor<48x1x1x24xi8>
// U85: tosa.conv2d {{.*}} (tensor<1x16x32x12xi8>, tensor<48x1x2x12xi8>
func.func @pointwise(%x: tensor<1x24x16x16x!q>) -> tensor<1x48x16x16x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<48x24x1x1xi8> as !w
  %y = armedge.conv %x, %w {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>,
           pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x24x16x16x!q>, tensor<48x24x1x1x!w>) -> tensor<1x48x16x16x!q>
  return %y : tensor<1x48x16x16x!q>
}

// Only the middle tap ever meets the image.
// CHECK-LABEL: func @idle_taps(
// CHECK: tosa.conv2d {{.*}} pad = array<i64: 0, 0, 0, 0>{{.*}} tensor<8x1x1x16xi8>
func.func @idle_taps(%x: tensor<1x16x8x8x!q>) -> tensor<1x8x8x8x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<8x16x3x3xi8> as !w
  %y = armedge.conv %x, %w {stride = array<i64: 1, 1>, dilation = array<i64: 12, 12>,
           pad_before = array<i64: 12, 12>, pad_after = array<i64: 12, 12>}
      : (tensor<1x16x8x8x!q>, tensor<8x16x3x3x!w>) -> tensor<1x8x8x8x!q>
  return %y : tensor<1x8x8x8x!q>
}

// CHECK-LABEL: func @high_kernel(
// U55: tosa.conv2d {{.*}} tensor<8x1x65x8xi8>
// U85: tosa.conv2d {{.*}} tensor<8x65x1x8xi8>
// INT: tosa.conv2d {{.*}} tensor<8x65x1x8xi8>
func.func @high_kernel(%x: tensor<1x8x70x4x!q>) -> tensor<1x8x6x4x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<8x8x65x1xi8> as !w
  %y = armedge.conv %x, %w {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>,
           pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x8x70x4x!q>, tensor<8x8x65x1x!w>) -> tensor<1x8x6x4x!q>
  return %y : tensor<1x8x6x4x!q>
}

// CHECK-LABEL: func @volume(
// CHECK: tosa.concat
// CHECK: tosa.conv2d {{.*}} (tensor<3x8x6x6xi8>, tensor<4x3x3x6xi8>
func.func @volume(%x: tensor<1x2x5x8x6x!q>) -> tensor<1x4x3x6x4x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<4x2x3x3x3xi8> as !w
  %y = armedge.conv %x, %w {stride = array<i64: 1, 1, 1>, dilation = array<i64: 1, 1, 1>,
           pad_before = array<i64: 0, 0, 0>, pad_after = array<i64: 0, 0, 0>}
      : (tensor<1x2x5x8x6x!q>, tensor<4x2x3x3x3x!w>) -> tensor<1x4x3x6x4x!q>
  return %y : tensor<1x4x3x6x4x!q>
}

// One convolution for each phase of the rows, with those of the columns as channels.
// CHECK-LABEL: func @transposed(
// CHECK-COUNT-2: tosa.conv2d {{.*}} tensor<16x1x1x16xi8>
// CHECK: tosa.concat {{.*}} -> tensor<1x4x8x16xi8>
func.func @transposed(%x: tensor<1x16x4x4x!q>) -> tensor<1x8x8x8x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<16x8x2x2xi8> as !w
  %y = armedge.conv %x, %w {transposed, stride = array<i64: 2, 2>, dilation = array<i64: 1, 1>,
           pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x16x4x4x!q>, tensor<16x8x2x2x!w>) -> tensor<1x8x8x8x!q>
  return %y : tensor<1x8x8x8x!q>
}

// With many inputs, a copy costs less than a tap that is not needed.
// CHECK-LABEL: func @deep_transposed(
// CHECK-COUNT-4: tosa.conv2d {{.*}} tensor<16x2x2x128xi8>
func.func @deep_transposed(%x: tensor<1x128x4x4x!q>) -> tensor<1x16x8x8x!q> {
  %w = armedge.parameter "w" = dense<1> : tensor<128x16x4x4xi8> as !w
  %y = armedge.conv %x, %w {transposed, stride = array<i64: 2, 2>, dilation = array<i64: 1, 1>,
           pad_before = array<i64: 1, 1>, pad_after = array<i64: 1, 1>}
      : (tensor<1x128x4x4x!q>, tensor<128x16x4x4x!w>) -> tensor<1x16x8x8x!q>
  return %y : tensor<1x16x8x8x!q>
}
