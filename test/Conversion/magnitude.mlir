// RUN: split-file %s %t
// DEFINE: %{lower} = --armedge-lower-to-tosa --armedge-attach-tosa-target --tosa-validate=strict-op-spec-alignment
// RUN: armedge-opt %t/integer.mlir %{lower} | FileCheck %t/integer.mlir
// RUN: armedge-opt %t/long.mlir --armedge-lower-to-tosa --verify-diagnostics

//--- integer.mlir
!narrow = !quant.uniform<i8:f32, 0.5:3>
!wide = !quant.uniform<i16:f32, 0.001>

// CHECK-LABEL: func @two_tensors
// CHECK:         %[[A:.+]] = tosa.mul {{.*}} -> tensor<8xi32>
// CHECK:         %[[B:.+]] = tosa.mul {{.*}} -> tensor<8xi32>
// CHECK-NEXT:    %[[SUM:.+]] = tosa.add %[[A]], %[[B]]
// CHECK-NEXT:    tosa.clz %[[SUM]]
// CHECK:         tosa.table {{.*}} tensor<513xi16>
func.func @two_tensors(%a: tensor<8x!wide>, %b: tensor<8x!wide>) -> tensor<8x!wide> {
  %0 = armedge.magnitude %a, %b {axes = array<i64>, eps = 0.0, factors = array<f64: 1.0, 1.0>}
      : (tensor<8x!wide>, tensor<8x!wide>) -> tensor<8x!wide>
  return %0 : tensor<8x!wide>
}

// CHECK-LABEL: func @one_sum_in_int8
// CHECK:         tosa.reduce_sum
// CHECK-NEXT:    tosa.clz
func.func @one_sum_in_int8(%x: tensor<2x64x!narrow>) -> tensor<2x1x!narrow> {
  %0 = armedge.magnitude %x {axes = array<i64: 1>, eps = 0.0, factors = array<f64: 1.0>}
      : (tensor<2x64x!narrow>) -> tensor<2x1x!narrow>
  return %0 : tensor<2x1x!narrow>
}

// CHECK-LABEL: func @two_digits_in_int16
// CHECK-COUNT-2: tosa.reduce_sum
func.func @two_digits_in_int16(%x: tensor<2x64x!wide>) -> tensor<2x1x!wide> {
  %0 = armedge.magnitude %x {axes = array<i64: 1>, eps = 0.0, factors = array<f64: 1.0>}
      : (tensor<2x64x!wide>) -> tensor<2x1x!wide>
  return %0 : tensor<2x1x!wide>
}

//--- long.mlir
!a = !quant.uniform<i8:f32, 0.5:3>
func.func @long(%x: tensor<65537x!a>) -> tensor<1x!a> {
  // expected-error @below {{it adds up more than 65536 squares at once}}
  %0 = armedge.magnitude %x {axes = array<i64: 0>, eps = 0.0, factors = array<f64: 1.0>}
      : (tensor<65537x!a>) -> tensor<1x!a>
  return %0 : tensor<1x!a>
}
