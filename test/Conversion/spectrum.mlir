// RUN: split-file %s %t
// DEFINE: %{lower} = --armedge-lower-to-tosa --armedge-attach-tosa-target --tosa-validate=strict-op-spec-alignment
// RUN: armedge-opt %t/integer.mlir %{lower} | FileCheck %t/integer.mlir
// RUN: armedge-opt %t/negative.mlir --armedge-lower-to-tosa --verify-diagnostics

//--- integer.mlir
!wide = !quant.uniform<i16:f32, 0.001>

// A frame is two hops, and each hop has a smaller copy beside it for the low digits of the weights.
// CHECK-LABEL: func @bands
// CHECK:         %[[IMAGE:.+]] = tosa.concat {{.*}} -> tensor<1x1x4x8xi16>
// CHECK-COUNT-2: tosa.conv2d %[[IMAGE]], {{.*}} tensor<3x1x2x8xi8>{{.*}} -> tensor<1x1x3x3xi48>
// CHECK:         tosa.clz
// CHECK:         tosa.table
// CHECK:         tosa.conv2d {{.*}} -> tensor<1x1x3x6xi48>
// CHECK:         tosa.reduce_max
func.func @bands(%x: tensor<1x16x!wide>) -> tensor<1x3x2x!wide> {
  %basis = armedge.parameter "basis" = dense<0.3> : tensor<2x3x8xf32>
  %filters = armedge.parameter "filters" = dense<0.5> : tensor<2x3xf32>
  %0 = armedge.log_spectrum %x, %basis, %filters {hop = 4, exponent = 2.0, eps = 0.0, offset = 1.0e-6}
      : (tensor<1x16x!wide>, tensor<2x3x8xf32>, tensor<2x3xf32>) -> tensor<1x3x2x!wide>
  return %0 : tensor<1x3x2x!wide>
}

//--- negative.mlir
!wide = !quant.uniform<i16:f32, 0.001>

func.func @negative(%x: tensor<1x8x!wide>) -> tensor<1x1x2x!wide> {
  %basis = armedge.parameter "basis" = dense<0.3> : tensor<2x3x8xf32>
  %filters = armedge.parameter "filters" = dense<-0.5> : tensor<2x3xf32>
  // expected-error @below {{a filter is negative}}
  %0 = armedge.log_spectrum %x, %basis, %filters {hop = 4, exponent = 2.0, eps = 0.0, offset = 0.0}
      : (tensor<1x8x!wide>, tensor<2x3x8xf32>, tensor<2x3xf32>) -> tensor<1x1x2x!wide>
  return %0 : tensor<1x1x2x!wide>
}
