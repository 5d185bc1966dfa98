// RUN: split-file %s %t
// DEFINE: %{lower} = --armedge-lower-to-tosa --armedge-attach-tosa-target --armedge-check-vela-forms \
// DEFINE:   --tosa-validate=strict-op-spec-alignment
// RUN: armedge-opt %t/integer.mlir %{lower} | FileCheck %t/integer.mlir
// RUN: armedge-opt %t/float.mlir --armedge-set-target=target=tosa-1.0+fp %{lower} | FileCheck %t/float.mlir
// RUN: armedge-opt %t/long.mlir --armedge-lower-to-tosa --verify-diagnostics

//--- integer.mlir
!a = !quant.uniform<i8:f32, 0.5:3>
!b = !quant.uniform<i8:f32, 0.25:-7>
!wide = !quant.uniform<i16:f32, 0.001>
!fine = !quant.uniform<i16:f32, 0.00001>

// CHECK-LABEL: func @wide_inside
// CHECK:         tosa.reduce_max
// CHECK:         tosa.table {{.*}} (tensor<1x1x2x10xi16>, tensor<513xi16>)
// CHECK:         tosa.clz {{.*}} (tensor<1x1x2x1xi32>)
// CHECK:         tosa.table {{.*}} (tensor<1x1x2x1xi16>, tensor<513xi16>)
// CHECK:         tosa.mul
func.func @wide_inside(%x: tensor<2x10x!a>) -> tensor<2x10x!b> {
  %0 = armedge.softmax %x {axis = 1} : (tensor<2x10x!a>) -> tensor<2x10x!b>
  return %0 : tensor<2x10x!b>
}

// The sum's logarithm is a table of its mantissa plus a multiple of its exponent, and is taken from the distances.
// CHECK-LABEL: func @logarithm
// CHECK:         %[[SUM:.+]] = tosa.reduce_sum {{.*}} -> tensor<1x1x2x1xi32>
// CHECK:         tosa.clz %[[SUM]]
// CHECK:         tosa.table {{.*}} (tensor<1x1x2x1xi16>, tensor<513xi16>)
// CHECK:         %[[EXPONENT:.+]] = tosa.mul {{.*}} -> tensor<1x1x2x1xi32>
// CHECK:         tosa.add %[[EXPONENT]]
// CHECK-NOT:     tosa.mul
// CHECK:         %[[LOG:.+]] = tosa.sub {{.*}} (tensor<1x1x2x10xi32>, tensor<1x1x2x1xi32>)
// CHECK:         tosa.rescale %[[LOG]], {{.*}} -> tensor<1x1x2x10xi8>
func.func @logarithm(%x: tensor<2x10x!a>) -> tensor<2x10x!b> {
  %0 = armedge.softmax %x {axis = 1, log} : (tensor<2x10x!a>) -> tensor<2x10x!b>
  return %0 : tensor<2x10x!b>
}

// The inverse is shifted back once for each row, and so has 16 bits.
// CHECK-LABEL: func @int16
// CHECK:         tosa.reduce_max {{.*}} -> tensor<1x1x2x1xi16>
// CHECK:         tosa.table {{.*}} (tensor<1x1x2x10xi16>, tensor<513xi16>)
// CHECK:         %[[INVERSE:.+]] = tosa.arithmetic_right_shift {{.*}} -> tensor<1x1x2x1xi32>
// CHECK:         tosa.rescale %[[INVERSE]], {{.*}} -> tensor<1x1x2x1xi16>
// CHECK:         %[[PRODUCT:.+]] = tosa.mul {{.*}} (tensor<1x1x2x10xi32>, tensor<1x1x2x1xi32>,
// CHECK:         tosa.rescale %[[PRODUCT]], {{.*}} -> tensor<1x1x2x10xi16>
func.func @int16(%x: tensor<2x10x!wide>) -> tensor<2x10x!fine> {
  %0 = armedge.softmax %x {axis = 1} : (tensor<2x10x!wide>) -> tensor<2x10x!fine>
  return %0 : tensor<2x10x!fine>
}

// A long row's inverse would have few bits left, so the products are shifted instead.
// CHECK-LABEL: func @long_row
// CHECK-NOT:     tosa.arithmetic_right_shift
// CHECK:         %[[PRODUCT:.+]] = tosa.mul {{.*}} (tensor<1x1x1x600xi32>, tensor<1x1x1x1xi32>,
// CHECK:         %[[SHIFTED:.+]] = tosa.arithmetic_right_shift %[[PRODUCT]]
// CHECK:         tosa.rescale %[[SHIFTED]], {{.*}} -> tensor<1x1x1x600xi16>
func.func @long_row(%x: tensor<1x600x!wide>) -> tensor<1x600x!fine> {
  %0 = armedge.softmax %x {axis = 1} : (tensor<1x600x!wide>) -> tensor<1x600x!fine>
  return %0 : tensor<1x600x!fine>
}

//--- float.mlir
// CHECK-LABEL: func @plain
// CHECK:         %[[MAX:.+]] = tosa.reduce_max %[[X:[a-z0-9]+]]
// CHECK:         %[[BELOW:.+]] = tosa.sub %[[X]], %[[MAX]]
// CHECK:         %[[POWERS:.+]] = tosa.exp %[[BELOW]]
// CHECK:         %[[SUM:.+]] = tosa.reduce_sum %[[POWERS]]
// CHECK:         %[[INVERSE:.+]] = tosa.reciprocal %[[SUM]]
// CHECK:         tosa.mul %[[POWERS]], %[[INVERSE]]
func.func @plain(%x: tensor<2x10xf32>) -> tensor<2x10xf32> {
  %0 = armedge.softmax %x {axis = 1} : (tensor<2x10xf32>) -> tensor<2x10xf32>
  return %0 : tensor<2x10xf32>
}

// CHECK-LABEL: func @logarithm
// CHECK:         %[[BELOW:.+]] = tosa.sub
// CHECK:         %[[POWERS:.+]] = tosa.exp %[[BELOW]]
// CHECK:         %[[SUM:.+]] = tosa.reduce_sum %[[POWERS]]
// CHECK:         %[[LOG:.+]] = tosa.log %[[SUM]]
// CHECK:         tosa.sub %[[BELOW]], %[[LOG]]
func.func @logarithm(%x: tensor<2x10xf32>) -> tensor<2x10xf32> {
  %0 = armedge.softmax %x {axis = 1, log} : (tensor<2x10xf32>) -> tensor<2x10xf32>
  return %0 : tensor<2x10xf32>
}

//--- long.mlir
!long = tensor<1x65537x!quant.uniform<i8:f32, 0.5>>
func.func @too_long(%x: !long) -> !long {
  // expected-error @below {{its axis is longer than 65536; return the logits instead}}
  %0 = armedge.softmax %x {axis = 1} : (!long) -> !long
  return %0 : !long
}
