// RUN: armedge-opt %s --armedge-merge-pointwise | FileCheck %s
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+fp --armedge-merge-pointwise \
// RUN:   | FileCheck %s --check-prefix=FLOAT --implicit-check-not=pointwise

// FLOAT: armedge.unary sigmoid

!x = tensor<4x2xf32>

// CHECK-LABEL: func @after_fused_relu
// CHECK:         armedge.linear
// CHECK-NEXT:    %[[R:.+]] = armedge.clamp
// CHECK-NEXT:    %[[T:.+]] = armedge.pointwise %[[R]]
// CHECK-NEXT:    ^bb0(%[[V:.+]]: tensor<?xf32>):
// CHECK-NEXT:      %[[C:.+]] = armedge.literal 2.0
// CHECK-NEXT:      %[[A:.+]] = armedge.binary mul %[[V]], %[[C]]
// CHECK-NEXT:      %[[S:.+]] = armedge.unary sigmoid %[[A]]
// CHECK-NEXT:      armedge.binary mul %[[V]], %[[S]]
// CHECK:         return %[[T]]
func.func @after_fused_relu(%x: !x, %w: tensor<2x2xf32>) -> !x {
  %two = armedge.parameter "two" = dense<2.0> : tensor<1xf32>
  %0 = armedge.linear %x, %w : (!x, tensor<2x2xf32>) -> !x
  %1 = armedge.clamp %0 {min = 0.0} : (!x) -> !x
  %2 = armedge.binary mul %1, %two : (!x, tensor<1xf32>) -> !x
  %3 = armedge.unary sigmoid %2 : (!x) -> !x
  %4 = armedge.binary mul %1, %3 : (!x, !x) -> !x
  return %4 : !x
}

// CHECK-LABEL: func @selection
// CHECK-NEXT:    armedge.pointwise
// CHECK:           armedge.binary gt
// CHECK:           armedge.where
func.func @selection(%x: !x) -> !x {
  %c = armedge.literal 0.5 : f64
  %0 = armedge.binary gt %x, %c : (!x, f64) -> tensor<4x2xi1>
  %1 = armedge.where %0, %x, %c : (tensor<4x2xi1>, !x, f64) -> !x
  return %1 : !x
}

// CHECK-LABEL: func @second_user_two_sources_trainable_float
// CHECK-NOT:     armedge.pointwise
func.func @second_user_two_sources_trainable_float(%x: !x, %y: !x) -> (!x, !x) {
  %gain = armedge.parameter "gain" {trainable} = dense<2.0> : tensor<1xf32>
  %0 = armedge.unary exp %x : (!x) -> !x
  %1 = armedge.unary sin %0 : (!x) -> !x
  %2 = armedge.binary add %1, %y : (!x, !x) -> !x
  %3 = armedge.binary mul %2, %gain : (!x, tensor<1xf32>) -> !x
  %4 = armedge.unary tanh %3 : (!x) -> !x
  %5 = armedge.unary cos %4 {armedge.keep_float} : (!x) -> !x
  return %0, %5 : !x, !x
}

// CHECK-LABEL: func @unused_second_user
// CHECK-NEXT:    armedge.pointwise
// CHECK:           armedge.unary exp
// CHECK:           armedge.unary sin
func.func @unused_second_user(%x: !x) -> !x {
  %0 = armedge.unary exp %x : (!x) -> !x
  %unused = armedge.unary cos %0 : (!x) -> !x
  %1 = armedge.unary sin %0 : (!x) -> !x
  return %1 : !x
}
