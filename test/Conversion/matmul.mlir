// RUN: armedge-opt %s --armedge-lower-to-tosa --armedge-attach-tosa-target --armedge-check-vela-forms \
// RUN:   --tosa-validate=strict-op-spec-alignment | FileCheck %s

!a = !quant.uniform<i8:f32, 0.5:3>
!b = !quant.uniform<i8:f32, 0.25:-7>
!w = !quant.uniform<i8:f32, 0.125>
!wide = !quant.uniform<i16:f32, 0.001>

// Rows lie along W, and the transpose before the layer sinks into its weight.
// CHECK-LABEL: func @linear_after_permute
// CHECK-NOT:     tosa.transpose
// CHECK:         dense<{{\[\[\[\[}}1, 3, 2, 4]]]]>
// CHECK-NOT:     tosa.transpose
// CHECK:         tosa.conv2d {{.*}} -> tensor<1x1x5x1xi32>
func.func @linear_after_permute(%x: tensor<5x2x2x!a>) -> tensor<5x1x!b> {
  %w = armedge.parameter "w" = dense<[[1, 2, 3, 4]]> : tensor<1x4xi8> as !w
  %0 = armedge.permute %x {order = array<i64: 0, 2, 1>} : (tensor<5x2x2x!a>) -> tensor<5x2x2x!a>
  %1 = armedge.reshape %0 : (tensor<5x2x2x!a>) -> tensor<5x4x!a>
  %2 = armedge.linear %1, %w : (tensor<5x4x!a>, tensor<1x4x!w>) -> tensor<5x1x!b>
  return %2 : tensor<5x1x!b>
}

// CHECK-LABEL: func @deeper_than_the_npu
// CHECK:         tosa.conv2d {{.*}} (tensor<1x1x2x35000xi8>, tensor<2x1x2x35000xi8>,
func.func @deeper_than_the_npu(%x: tensor<1x70000x!a>) -> tensor<1x2x!b> {
  %w = armedge.parameter "w" = dense<1> : tensor<2x70000xi8> as !w
  %0 = armedge.linear %x, %w : (tensor<1x70000x!a>, tensor<2x70000x!w>) -> tensor<1x2x!b>
  return %0 : tensor<1x2x!b>
}

// CHECK-LABEL: func @one_matrix_for_the_batch
// CHECK-NOT:     tosa.tile
// CHECK:         tosa.matmul {{.*}} -> tensor<1x6x5xi32>
func.func @one_matrix_for_the_batch(%x: tensor<3x2x4x!a>, %y: tensor<4x5x!b>) -> tensor<3x2x5x!b> {
  %0 = armedge.matmul %x, %y : (tensor<3x2x4x!a>, tensor<4x5x!b>) -> tensor<3x2x5x!b>
  return %0 : tensor<3x2x5x!b>
}

// CHECK-LABEL: func @int16_in_digits
// CHECK:         tosa.matmul {{.*}} (tensor<1x2x4xi8>, tensor<1x4x2xi8>,
// CHECK:         tosa.matmul {{.*}} (tensor<1x2x8xi8>, tensor<1x8x2xi8>,
func.func @int16_in_digits(%x: tensor<2x4x!wide>, %y: tensor<4x2x!wide>) -> tensor<2x2x!wide> {
  %0 = armedge.matmul %x, %y : (tensor<2x4x!wide>, tensor<4x2x!wide>) -> tensor<2x2x!wide>
  return %0 : tensor<2x2x!wide>
}

// At the first channel's scale, its bias would need 46 bits. The second is left alone.
// CHECK-LABEL: func @bias_beyond_the_accumulator
// CHECK-DAG:     dense<{{\[+}}0]]], {{\[+}}100]]]]> : tensor<2x1x1x1xi8>
// CHECK-DAG:     dense<[1610612736, 160]> : tensor<2xi32>
!unit = !quant.uniform<i8:f32, 0.5>
!faint = !quant.uniform<i8:f32:0, {1.0e-12, 0.25}>
func.func @bias_beyond_the_accumulator(%x: tensor<3x1x!unit>) -> tensor<3x2x!unit> {
  %w = armedge.parameter "w" = dense<100> : tensor<2x1xi8> as !faint
  %b = armedge.parameter "b" = dense<20.0> : tensor<2xf32>
  %0 = armedge.linear %x, %w, %b : (tensor<3x1x!unit>, tensor<2x1x!faint>, tensor<2xf32>) -> tensor<3x2x!unit>
  return %0 : tensor<3x2x!unit>
}

// One sum of so many products could overflow int32.
// CHECK-LABEL: func @deeper_than_the_accumulator
// CHECK-COUNT-2: tosa.matmul {{.*}} (tensor<1x1x20000xi8>, tensor<1x20000x2xi8>,
// CHECK:         tosa.add
func.func @deeper_than_the_accumulator(%x: tensor<1x40000x!a>, %y: tensor<40000x2x!b>) -> tensor<1x2x!b> {
  %0 = armedge.matmul %x, %y : (tensor<1x40000x!a>, tensor<40000x2x!b>) -> tensor<1x2x!b>
  return %0 : tensor<1x2x!b>
}
