// Upstream's passes must leave alone what training will change.
// RUN: armedge-opt %s --canonicalize --cse | FileCheck %s

// CHECK-LABEL: func @equal_parameters
// CHECK-NEXT:    %[[A:.+]] = armedge.parameter "a" {trainable}
// CHECK-NEXT:    %[[B:.+]] = armedge.parameter "b" {trainable}
// CHECK-NEXT:    %[[SUM:.+]] = armedge.binary add %[[A]], %[[B]]
// CHECK-NEXT:    return %[[SUM]]
func.func @equal_parameters() -> tensor<2xf32> {
  %a = armedge.parameter "a" {trainable} = dense<0.0> : tensor<2xf32>
  %b = armedge.parameter "b" {trainable} = dense<0.0> : tensor<2xf32>
  %sum = armedge.binary add %a, %b : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %sum : tensor<2xf32>
}

// A gain that starts at 1 and an offset that starts at 0 are not neutral, and
// observers of one value learn ranges of their own.
// CHECK-LABEL: func @in_training
// CHECK-NEXT:    %[[GAIN:.+]] = armedge.parameter "gain" {trainable}
// CHECK-NEXT:    %[[OFFSET:.+]] = armedge.parameter "offset" {trainable}
// CHECK-NEXT:    %[[WEIGHT:.+]] = armedge.parameter "weight" {trainable}
// CHECK-NEXT:    %[[T:.+]] = armedge.permute %[[WEIGHT]]
// CHECK-NEXT:    %[[W:.+]] = armedge.observe "w" %[[T]]
// CHECK-NEXT:    %[[SCALED:.+]] = armedge.binary mul %{{.+}}, %[[GAIN]]
// CHECK-NEXT:    %[[SHIFTED:.+]] = armedge.binary add %[[SCALED]], %[[OFFSET]]
// CHECK-NEXT:    %[[A:.+]] = armedge.observe "a" %[[SHIFTED]]
// CHECK-NEXT:    %[[B:.+]] = armedge.observe "b" %[[SHIFTED]]
// CHECK-NEXT:    %[[Y:.+]] = armedge.linear %[[A]], %[[W]]
// CHECK-NEXT:    return %[[Y]], %[[B]]
!t = tensor<2x2xf32>
func.func @in_training(%x: !t) -> (!t, !t) {
  %gain = armedge.parameter "gain" {trainable} = dense<1.0> : !t
  %offset = armedge.parameter "offset" {trainable} = dense<0.0> : !t
  %weight = armedge.parameter "weight" {trainable} = dense<1.0> : !t
  %t = armedge.permute %weight {order = array<i64: 1, 0>} : (!t) -> !t
  %w = armedge.observe "w" %t {bits = 8, symmetric, axis = 0} : (!t) -> !t
  %scaled = armedge.binary mul %x, %gain : (!t, !t) -> !t
  %shifted = armedge.binary add %scaled, %offset : (!t, !t) -> !t
  %a = armedge.observe "a" %shifted {bits = 8} : (!t) -> !t
  %b = armedge.observe "b" %shifted {bits = 8} : (!t) -> !t
  %y = armedge.linear %a, %w : (!t, !t) -> !t
  return %y, %b : !t, !t
}

// Two dropouts draw different numbers, and an assertion needs no user.
// CHECK-LABEL: func @effects
// CHECK-NEXT:    armedge.assert
// CHECK-NEXT:    %[[N:.+]] = armedge.unary neg
// CHECK-NEXT:    armedge.dropout %[[N]]
// CHECK-NEXT:    armedge.dropout %[[N]]
// CHECK-NEXT:    return
func.func @effects(%x: tensor<2xf32>, %ok: i1) -> (tensor<2xf32>, tensor<2xf32>) {
  armedge.assert scalar %ok : (i1) -> ()
  %unused = armedge.dropout %x {p = 0.5} : (tensor<2xf32>) -> tensor<2xf32>
  %m = armedge.unary neg %x : (tensor<2xf32>) -> tensor<2xf32>
  %n = armedge.unary neg %x : (tensor<2xf32>) -> tensor<2xf32>
  %a = armedge.dropout %m {p = 0.5, training} : (tensor<2xf32>) -> tensor<2xf32>
  %b = armedge.dropout %n {p = 0.5, training} : (tensor<2xf32>) -> tensor<2xf32>
  return %a, %b : tensor<2xf32>, tensor<2xf32>
}
