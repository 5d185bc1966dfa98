// RUN: armedge-opt %s --armedge-emulate-truncation \
// RUN:   | FileCheck %s --implicit-check-not=tosa.cast
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-emulate-truncation=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u85-256 --armedge-emulate-truncation=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// PLAIN: armedge-emulate-truncation: unchanged

// CHECK-LABEL: func @known_amount(
// CHECK: %[[UP:.+]] = tosa.arithmetic_right_shift %arg0, {{.*}} {round = true}
// CHECK: %[[HALF:.+]] = tosa.sub %arg0, %[[UP]]
// CHECK: %[[LOWER:.+]] = tosa.sub %[[HALF]]
// CHECK: %[[FLOOR:.+]] = tosa.arithmetic_right_shift %[[LOWER]], {{.*}} {round = true}
// CHECK: return %[[FLOOR]]
func.func @known_amount(%x: tensor<8xi32>) -> tensor<8xi32> {
  %c3_i32 = "tosa.const"() <{values = dense<3> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = tosa.arithmetic_right_shift %x, %c3_i32 {round = false} : (tensor<8xi32>, tensor<1xi32>) -> tensor<8xi32>
  return %0 : tensor<8xi32>
}

// CHECK-LABEL: func @any_amount(
// CHECK: %[[FIRST:.+]] = tosa.minimum %arg1
// CHECK: %[[REST:.+]] = tosa.sub %arg1, %[[FIRST]]
// CHECK: %[[FLOOR:.+]] = tosa.arithmetic_right_shift %{{.+}}, %[[REST]] {round = true}
// CHECK: return %[[FLOOR]]
func.func @any_amount(%x: tensor<8xi32>, %y: tensor<8xi32>) -> tensor<8xi32> {
  %0 = tosa.arithmetic_right_shift %x, %y {round = false} : (tensor<8xi32>, tensor<8xi32>) -> tensor<8xi32>
  return %0 : tensor<8xi32>
}

// CHECK-LABEL: func @narrowing(
// CHECK: %[[TURNS:.+]] = tosa.arithmetic_right_shift %arg0
// CHECK: %[[HALF:.+]] = tosa.mul %[[TURNS]]
// CHECK: %[[ONCE:.+]] = tosa.sub %arg0, %[[HALF]]
// CHECK: %[[TWICE:.+]] = tosa.sub %[[ONCE]], %[[HALF]]
// CHECK: tosa.rescale %[[TWICE]]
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
