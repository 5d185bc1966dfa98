// RUN: armedge-opt %s --split-input-file --verify-diagnostics --armedge-narrow-integers | FileCheck %s

// CHECK-LABEL: func @boundary
// CHECK-SAME:    %arg0: tensor<4xi32>{{.*}} -> tensor<4x1xi32>
// CHECK-NOT:     i64>
func.func @boundary(%ids: tensor<4xi64>, %table: tensor<9x8xf32>) -> tensor<4x1xi64> {
  %rows = armedge.take %table, %ids {axis = 0} : (tensor<9x8xf32>, tensor<4xi64>) -> tensor<4x8xf32>
  %best = armedge.argmax %rows {axis = 1} : (tensor<4x8xf32>) -> tensor<4x1xi64>
  %one = armedge.parameter "one" = dense<1> : tensor<i64>
  %next = armedge.binary add %best, %one : (tensor<4x1xi64>, tensor<i64>) -> tensor<4x1xi64>
  return %next : tensor<4x1xi64>
}

// -----

// CHECK-LABEL: func @hash
// CHECK:         %[[WIDE:.+]] = armedge.cast %arg0 : (tensor<4xi32>) -> tensor<4xi64>
// CHECK-NEXT:    armedge.binary mul %[[WIDE]], {{.*}} -> tensor<4xi64>
// CHECK-NEXT:    %[[REST:.+]] = armedge.binary remainder {{.*}} -> tensor<4xi64>
// CHECK-NEXT:    armedge.cast %[[REST]] : (tensor<4xi64>) -> tensor<4xi32>
func.func @hash(%ids: tensor<4xi64>) -> tensor<4xi64> {
  %prime = armedge.parameter "prime" = dense<1000003> : tensor<i64>
  %0 = armedge.binary mul %ids, %prime : (tensor<4xi64>, tensor<i64>) -> tensor<4xi64>
  %1 = armedge.binary remainder %0, %prime : (tensor<4xi64>, tensor<i64>) -> tensor<4xi64>
  return %1 : tensor<4xi64>
}

// -----

// CHECK-LABEL: func @counter
// CHECK-SAME:    {armedge.state = dense<5> : tensor<i32>}) -> (tensor<i32>
func.func @counter(%n: tensor<i64> {armedge.state = dense<5> : tensor<i64>}) -> (tensor<i64> {armedge.state}) {
  %one = armedge.parameter "one" = dense<1> : tensor<i64>
  // expected-warning @below {{exact for |input_0| <= 1073741824}}
  %0 = armedge.binary add %n, %one : (tensor<i64>, tensor<i64>) -> tensor<i64>
  return %0 : tensor<i64>
}

// -----

// CHECK-LABEL: func @growing_state
// CHECK-NOT:     i32
func.func @growing_state(%n: tensor<i64> {armedge.state = dense<5> : tensor<i64>}) -> (tensor<i64> {armedge.state}) {
  %0 = armedge.binary mul %n, %n : (tensor<i64>, tensor<i64>) -> tensor<i64>
  return %0 : tensor<i64>
}

// -----

// Only the mask reaches the sum.
// CHECK-LABEL: func @bounds_of_what_matters
func.func @bounds_of_what_matters(%ids: tensor<4xi64> {armedge.name = "ids"}, %mask: tensor<4xi64> {armedge.name = "mask"})
    -> (tensor<4xi64>, tensor<4xi64>) {
  // expected-warning-re @below {{exact for |mask| <= 268435456{{$}}}}
  %0 = armedge.cumsum %mask {axis = 0} : (tensor<4xi64>) -> tensor<4xi64>
  return %ids, %0 : tensor<4xi64>, tensor<4xi64>
}
