// RUN: armedge-opt %s --canonicalize | FileCheck %s
// RUN: armedge-opt %s --canonicalize --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s --check-prefix=LOC

!t = tensor<2x3xf32>
!d = tensor<?x3xf32>
!q = tensor<2x3x!quant.uniform<i8:f32, 0.5>>
!fine = tensor<2x3x!quant.uniform<i16:f32, 0.01>>
!rows = tensor<2x3x!quant.uniform<i8:f32:0, {0.5, 0.25}>>

// CHECK-LABEL: func @identities
// CHECK-SAME:    (%[[X:[^:]+]]:
// CHECK-NEXT:    return %[[X]]
func.func @identities(%x: !t, %other: !t) -> !t {
  %0 = armedge.alias %x : (!t) -> !t
  %1 = armedge.clone %0 {restrides} : (!t) -> !t
  %2 = armedge.cast %1 : (!t) -> !t
  %3 = armedge.to_copy %2 {device = "cuda", source_device = "cuda:0"} : (!t) -> !t
  %4 = armedge.copy %other, %3 : (!t, !t) -> !t
  %5 = armedge.dropout %4 {p = 0.0, training} : (!t) -> !t
  %6 = armedge.reshape %5 : (!t) -> !t
  %7 = armedge.expand %6 : (!t) -> !t
  %8 = armedge.permute %7 {order = array<i64: 0, 1>} : (!t) -> !t
  %9 = armedge.slice %8 {axis = 1, start = -5, end = 9} : (!t) -> !t
  %10 = armedge.update_slice %other, %9 {axis = 0, start = 0, end = 2} : (!t, !t) -> !t
  %11 = armedge.concat %10 {axis = 0} : (!t) -> !t
  %12 = armedge.tile %11 {repeats = array<i64: 1, 1>} : (!t) -> !t
  %13 = armedge.pad constant %12 {before = array<i64: 0, 0>, after = array<i64: 0, 0>, value = 1.0} : (!t) -> !t
  return %13 : !t
}

// Each of these keeps its operand's type, and yet does something.
// CHECK-LABEL: func @no_identities
// CHECK-NEXT:    armedge.alias
// CHECK-NEXT:    armedge.to_copy
// CHECK-NEXT:    armedge.dropout
// CHECK-NEXT:    armedge.slice
// CHECK-NEXT:    armedge.expand
// CHECK-NEXT:    armedge.tile
// CHECK-NEXT:    armedge.pad
// CHECK-NEXT:    armedge.permute
func.func @no_identities(%x: !d, %n: i64, %square: tensor<2x2xf32>) -> (!d, tensor<2x2xf32>) {
  %0 = armedge.alias %x {detach} : (!d) -> !d
  %1 = armedge.to_copy %0 {device = "cpu", source_device = "cuda:0"} : (!d) -> !d
  %2 = armedge.dropout %1 {p = 0.5, training} : (!d) -> !d
  %3 = armedge.slice %2 {axis = 0, start = 0, end = 4} : (!d) -> !d
  %4 = armedge.expand %3, %n : (!d, i64) -> !d
  %5 = armedge.tile %4 {repeats = array<i64: 2, 1>} : (!d) -> !d
  %6 = armedge.pad constant %5 {before = array<i64: 1, 0>, after = array<i64: 0, 0>, value = 0.0} : (!d) -> !d
  %7 = armedge.permute %square {order = array<i64: 1, 0>} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %6, %7 : !d, tensor<2x2xf32>
}

// CHECK-LABEL: func @permutes
// CHECK-SAME:    (%[[X:.+]]: tensor<2x3x4xf32>)
// CHECK-NEXT:    %[[Y:.+]] = armedge.permute %[[X]] {order = array<i64: 2, 1, 0>}
// CHECK-NEXT:    return %[[Y]], %[[X]]
// LOC-LABEL: func @permutes
// LOC-NEXT:    armedge.permute {{.*}} loc(fused["first", "second"])
func.func @permutes(%x: tensor<2x3x4xf32>) -> (tensor<4x3x2xf32>, tensor<2x3x4xf32>) {
  %0 = armedge.permute %x {order = array<i64: 1, 2, 0>} : (tensor<2x3x4xf32>) -> tensor<3x4x2xf32> loc("first")
  %1 = armedge.permute %0 {order = array<i64: 1, 0, 2>} : (tensor<3x4x2xf32>) -> tensor<4x3x2xf32> loc("second")
  %2 = armedge.permute %0 {order = array<i64: 2, 0, 1>} : (tensor<3x4x2xf32>) -> tensor<2x3x4xf32>
  return %1, %2 : tensor<4x3x2xf32>, tensor<2x3x4xf32>
}

// CHECK-LABEL: func @reshapes
// CHECK-SAME:    (%[[X:.+]]: tensor<2x3xf32>)
// CHECK-NEXT:    %[[Y:.+]] = armedge.reshape %[[X]] : (tensor<2x3xf32>) -> tensor<3x2xf32>
// CHECK-NEXT:    return %[[Y]], %[[X]]
// LOC-LABEL: func @reshapes
// LOC-NEXT:    armedge.reshape {{.*}} loc(fused["first", "second"])
func.func @reshapes(%x: !t) -> (tensor<3x2xf32>, !t) {
  %0 = armedge.reshape %x : (!t) -> tensor<6xf32> loc("first")
  %1 = armedge.reshape %0 : (tensor<6xf32>) -> tensor<3x2xf32> loc("second")
  %2 = armedge.reshape %0 : (tensor<6xf32>) -> !t
  return %1, %2 : tensor<3x2xf32>, !t
}

// CHECK-LABEL: func @reshapes_around_a_function
// CHECK-SAME:    (%[[X:.+]]: tensor<2x3xf32>)
// CHECK-NEXT:    %[[Y:.+]] = armedge.unary exp %[[X]]
// CHECK-NEXT:    return %[[Y]]
func.func @reshapes_around_a_function(%x: !t) -> !t {
  %0 = armedge.reshape %x : (!t) -> tensor<6xf32>
  %1 = armedge.unary exp %0 : (tensor<6xf32>) -> tensor<6xf32>
  %2 = armedge.reshape %1 : (tensor<6xf32>) -> !t
  %unused = armedge.reshape %x : (!t) -> tensor<6xf32>
  %end = armedge.reshape %unused : (tensor<6xf32>) -> tensor<3x2xf32>
  return %2 : !t
}

// CHECK-LABEL: func @neutral_elements
// CHECK-SAME:    (%[[X:.+]]: tensor<2x3xf32>)
// CHECK-NEXT:    return %[[X]]
func.func @neutral_elements(%x: !t) -> !t {
  %one = armedge.literal 1 : i64
  %zeros = armedge.parameter "zeros" = dense<0.0> : tensor<3xf32>
  %0 = armedge.binary mul %one, %x : (i64, !t) -> !t
  %1 = armedge.binary div %0, %one : (!t, i64) -> !t
  %2 = armedge.binary add %zeros, %1 : (tensor<3xf32>, !t) -> !t
  %3 = armedge.binary sub %2, %zeros : (!t, tensor<3xf32>) -> !t
  return %3 : !t
}

// CHECK-LABEL: func @no_neutral_elements
// CHECK:         armedge.binary mul
// CHECK-NEXT:    armedge.binary sub
// CHECK-NEXT:    armedge.binary div
// CHECK-NEXT:    armedge.binary mul
// CHECK-NEXT:    armedge.binary mul
func.func @no_neutral_elements(%integers: tensor<3xi32>) -> !t {
  %one = armedge.literal 1.0 : f64
  %zero = armedge.literal 0.0 : f64
  %ones = armedge.parameter "ones" = dense<1.0> : !t
  %some = armedge.parameter "some" = dense<[1.0, 1.0, 2.0]> : tensor<3xf32>
  %converts = armedge.binary mul %integers, %one : (tensor<3xi32>, f64) -> tensor<3xf32>
  %negates = armedge.binary sub %zero, %converts : (f64, tensor<3xf32>) -> tensor<3xf32>
  %inverts = armedge.binary div %one, %negates : (f64, tensor<3xf32>) -> tensor<3xf32>
  %scales = armedge.binary mul %inverts, %some : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %broadcasts = armedge.binary mul %scales, %ones : (tensor<3xf32>, !t) -> !t
  return %broadcasts : !t
}

// CHECK-LABEL: func @through_floats
// CHECK-SAME:    (%[[Q:.+]]: tensor
// CHECK-NEXT:    %[[FINE:.+]] = armedge.requantize %[[Q]] {{.*}} -> tensor<2x3x!quant.uniform<i16
// CHECK-NEXT:    return %[[Q]], %[[FINE]]
func.func @through_floats(%q: !q) -> (!q, !fine) {
  %0 = armedge.requantize %q : (!q) -> !q
  %1 = armedge.dequantize %0 : (!q) -> !t
  %2 = armedge.quantize %1 : (!t) -> !q
  %3 = armedge.quantize %1 : (!t) -> !fine
  return %2, %3 : !q, !fine
}

// CHECK-LABEL: func @rounding_stays
// CHECK-NEXT:    armedge.quantize
// CHECK-NEXT:    armedge.dequantize
// CHECK-NEXT:    armedge.requantize
// CHECK-NEXT:    armedge.requantize
// CHECK-NEXT:    armedge.parameter
// CHECK-NEXT:    armedge.binary mul
// CHECK-NEXT:    armedge.dequantize
// CHECK-NEXT:    armedge.quantize
func.func @rounding_stays(%x: !t, %fine: !fine) -> (!t, !rows) {
  %0 = armedge.quantize %x : (!t) -> !q
  %1 = armedge.dequantize %0 : (!q) -> !t
  %2 = armedge.requantize %fine : (!fine) -> !q
  %3 = armedge.requantize %2 : (!q) -> !fine
  %one = armedge.parameter "one" = dense<2> : tensor<2x3xi8> as !quant.uniform<i8:f32, 0.5>
  %4 = armedge.binary mul %3, %one : (!fine, !q) -> !q
  %5 = armedge.dequantize %4 : (!q) -> !t
  %6 = armedge.quantize %5 : (!t) -> !rows
  return %1, %6 : !t, !rows
}

// The scales stay on axis 0, so a value that moves along it is rounded anew.
// CHECK-LABEL: func @scales_on_an_axis
// CHECK-COUNT-2: armedge.permute
// CHECK-COUNT-2: armedge.reshape
!square = tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>
!deep = tensor<2x2x1x!quant.uniform<i8:f32:0, {0.5, 0.25}>>
func.func @scales_on_an_axis(%x: !square) -> !square {
  %0 = armedge.permute %x {order = array<i64: 1, 0>} : (!square) -> !square
  %1 = armedge.permute %0 {order = array<i64: 1, 0>} : (!square) -> !square
  %2 = armedge.reshape %1 : (!square) -> !deep
  %3 = armedge.reshape %2 : (!deep) -> !square
  return %3 : !square
}
