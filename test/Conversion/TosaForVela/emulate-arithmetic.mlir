// RUN: armedge-opt %s --armedge-emulate-arithmetic \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U55 --implicit-check-not=tosa.cast
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u85-256 --armedge-emulate-arithmetic \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U85 --implicit-check-not=tosa.cast
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-emulate-arithmetic=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// PLAIN: armedge-emulate-arithmetic: unchanged

// CHECK-LABEL: func @known_amount(
// U55: %[[UP:.+]] = tosa.arithmetic_right_shift %arg0, {{.*}} {round = true}
// U55: %[[HALF:.+]] = tosa.sub %arg0, %[[UP]]
// U55: %[[LOWER:.+]] = tosa.sub %[[HALF]]
// U55: %[[FLOOR:.+]] = tosa.arithmetic_right_shift %[[LOWER]], {{.*}} {round = true}
// U55: return %[[FLOOR]]
// U85: tosa.arithmetic_right_shift %arg0, {{.*}} {round = false}
func.func @known_amount(%x: tensor<8xi32>) -> tensor<8xi32> {
  %c3_i32 = "tosa.const"() <{values = dense<3> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = tosa.arithmetic_right_shift %x, %c3_i32 {round = false} : (tensor<8xi32>, tensor<1xi32>) -> tensor<8xi32>
  return %0 : tensor<8xi32>
}

// CHECK-LABEL: func @any_amount(
// U55: %[[FIRST:.+]] = tosa.minimum %arg1
// U55: %[[REST:.+]] = tosa.sub %arg1, %[[FIRST]]
// U55: %[[FLOOR:.+]] = tosa.arithmetic_right_shift %{{.+}}, %[[REST]] {round = true}
// U55: return %[[FLOOR]]
func.func @any_amount(%x: tensor<8xi32>, %y: tensor<8xi32>) -> tensor<8xi32> {
  %0 = tosa.arithmetic_right_shift %x, %y {round = false} : (tensor<8xi32>, tensor<8xi32>) -> tensor<8xi32>
  return %0 : tensor<8xi32>
}

// CHECK-LABEL: func @narrowing(
// U55: %[[HIGH:.+]] = tosa.arithmetic_right_shift %arg0
// U55: %[[HALF:.+]] = tosa.logical_left_shift %[[HIGH]]
// U55: %[[ONCE:.+]] = tosa.sub %arg0, %[[HALF]]
// U55: %[[LOW:.+]] = tosa.sub %[[ONCE]], %[[HALF]]
// U55: tosa.rescale %[[LOW]]
// U85: tosa.cast %arg0
func.func @narrowing(%x: tensor<8xi32>) -> tensor<8xi8> {
  %0 = tosa.cast %x  : (tensor<8xi32>) -> tensor<8xi8>
  return %0 : tensor<8xi8>
}

// CHECK-LABEL: func @widening(
// CHECK: tosa.cast %arg0
func.func @widening(%x: tensor<8xi8>) -> tensor<8xi32> {
  %0 = tosa.cast %x  : (tensor<8xi8>) -> tensor<8xi32>
  return %0 : tensor<8xi32>
}

// CHECK-LABEL: func @long_shift(
// CHECK: %[[LEFT:.+]] = tosa.arithmetic_right_shift %arg0
// CHECK: %[[RIGHT:.+]] = tosa.arithmetic_right_shift
// CHECK: %[[TOP:.+]] = tosa.mul %[[LEFT]], %[[RIGHT]]
// CHECK: %[[SUM:.+]] = tosa.add %{{.+}}, %[[TOP]]
// CHECK: return %[[SUM]]
func.func @long_shift(%x: tensor<512xi32>) -> tensor<512xi32> {
  %c1400000001_i32 = "tosa.const"() <{values = dense<1400000001> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c32_i8 = "tosa.const"() <{values = dense<32> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.mul %x, %c1400000001_i32, %c32_i8  : (tensor<512xi32>, tensor<1xi32>, tensor<1xi8>) -> tensor<512xi32>
  return %0 : tensor<512xi32>
}
