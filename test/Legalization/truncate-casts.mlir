// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 --armedge-truncate-casts | FileCheck %s

!x = tensor<4xf32>
!i = tensor<4xi32>

// CHECK-LABEL: func @function
// CHECK-NEXT:    %[[E:.+]] = armedge.unary exp %arg0
// CHECK-NEXT:    %[[T:.+]] = armedge.unary trunc %[[E]]
// CHECK-NEXT:    armedge.cast %[[T]]
func.func @function(%x: !x) -> !i {
  %0 = armedge.unary exp %x : (!x) -> !x
  %1 = armedge.cast %0 : (!x) -> !i
  return %1 : !i
}

// CHECK-LABEL: func @quotient
// CHECK-NEXT:    %[[C:.+]] = armedge.literal 49 : i64
// CHECK-NEXT:    armedge.binary floor_div %arg0, %[[C]] : (tensor<4xi32>, i64) -> tensor<4xi32>
// CHECK-NEXT:    return
func.func @quotient(%i: !i) -> !i {
  %c = armedge.literal 49.0 : f64
  %0 = armedge.cast %i : (!i) -> !x
  %1 = armedge.binary div %0, %c : (!x, f64) -> !x
  %2 = armedge.unary floor %1 : (!x) -> !x
  %3 = armedge.cast %2 : (!x) -> !i
  return %3 : !i
}

// CHECK-LABEL: func @quotient_of_two
// CHECK:         armedge.unary sign %arg0
// CHECK:         %[[MOVED:.+]] = armedge.binary add
// CHECK-NEXT:    armedge.binary div %[[MOVED]]
func.func @quotient_of_two(%i: !i, %j: !i) -> !i {
  %0 = armedge.cast %i : (!i) -> !x
  %1 = armedge.cast %j : (!i) -> !x
  %2 = armedge.binary div %0, %1 : (!x, !x) -> !x
  %3 = armedge.cast %2 : (!x) -> !i
  return %3 : !i
}

// An input ends no function, and a rounded value has no fraction.
// CHECK-LABEL: func @declined
// CHECK-NOT:     armedge.unary trunc
func.func @declined(%x: !x) -> (!i, !i) {
  %0 = armedge.cast %x : (!x) -> !i
  %1 = armedge.unary round %x : (!x) -> !x
  %2 = armedge.cast %1 : (!x) -> !i
  return %0, %2 : !i, !i
}
