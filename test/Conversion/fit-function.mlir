// RUN: armedge-opt %s --armedge-lower-to-tosa --armedge-attach-tosa-target \
// RUN:   --tosa-validate=strict-op-spec-alignment | FileCheck %s --implicit-check-not=tosa.table

!small = tensor<4x!quant.uniform<i16:f32, 0.0003>>
!large = tensor<4x!quant.uniform<i16:f32, 0.03>>

// CHECK-LABEL: func @gentle
// CHECK:         tosa.table %arg0
func.func @gentle(%x: !small) -> !small {
  %0 = armedge.unary gelu %x : (!small) -> !small
  return %0 : !small
}

// CHECK-LABEL: func @narrow_knee
// CHECK:         tosa.table
// CHECK:         tosa.add
func.func @narrow_knee(%x: !large) -> !large {
  %0 = armedge.unary gelu %x : (!large) -> !large
  return %0 : !large
}

// One table places the jumps, and one holds the stairs.
// CHECK-LABEL: func @few_stairs
// CHECK-COUNT-2: tosa.table
func.func @few_stairs(%x: !small) -> !small {
  %0 = armedge.unary floor %x : (!small) -> !small
  return %0 : !small
}

// A third holds the slopes.
// CHECK-LABEL: func @jump_between_slopes
// CHECK-COUNT-3: tosa.table
func.func @jump_between_slopes(%x: !small) -> !small {
  %0 = armedge.unary hardshrink %x {coefficients = array<f64: 5.0>} : (!small) -> !small
  return %0 : !small
}

// CHECK-LABEL: func @many_stairs
// CHECK:         tosa.arithmetic_right_shift
func.func @many_stairs(%x: !large) -> !large {
  %0 = armedge.unary floor %x : (!large) -> !large
  return %0 : !large
}

// CHECK-LABEL: func @many_periods
// CHECK:         tosa.arithmetic_right_shift
// CHECK:         tosa.table
func.func @many_periods(%x: !large) -> !small {
  %0 = armedge.unary sin %x : (!large) -> !small
  return %0 : !small
}

// CHECK-LABEL: func @pole
// CHECK:         tosa.clz
// CHECK:         tosa.table
func.func @pole(%x: !small) -> !small {
  %0 = armedge.unary log %x : (!small) -> !small
  return %0 : !small
}
