// RUN: armedge-opt %s --armedge-decompose | FileCheck %s

!x = tensor<8xf32>
!half = tensor<4xf32>
!pair = tensor<2xf32>

// CHECK-LABEL: func @within_and_beside
// CHECK-NEXT:    %[[WITHIN:.+]] = armedge.slice %arg1 {axis = 0 : i64, end = 3 : i64, start = 1 : i64}
// CHECK-NEXT:    %[[BESIDE:.+]] = armedge.slice %arg0 {axis = 0 : i64, end = 8 : i64, start = 6 : i64}
// CHECK-NEXT:    return %arg1, %[[WITHIN]], %[[BESIDE]]
func.func @within_and_beside(%x: !x, %u: !half) -> (!half, !pair, !pair) {
  %y = armedge.update_slice %x, %u {axis = 0, start = 2, end = 6} : (!x, !half) -> !x
  %0 = armedge.slice %y {axis = 0, start = 2, end = -2} : (!x) -> !half
  %1 = armedge.slice %y {axis = 0, start = 3, end = 5} : (!x) -> !pair
  %2 = armedge.slice %y {axis = 0, start = 6, end = 99} : (!x) -> !pair
  return %0, %1, %2 : !half, !pair, !pair
}

// CHECK-LABEL: func @interleaved
// CHECK-NEXT:    %[[ODD:.+]] = armedge.slice %arg0 {{.*}} start = 1 : i64, step = 2
// CHECK-NEXT:    return %[[ODD]]
func.func @interleaved(%x: !x, %u: !half) -> !half {
  %y = armedge.update_slice %x, %u {axis = 0, start = 0, end = 8, step = 2} : (!x, !half) -> !x
  %0 = armedge.slice %y {axis = 0, start = 1, end = 8, step = 2} : (!x) -> !half
  return %0 : !half
}

// CHECK-LABEL: func @across_the_edge
// CHECK-NEXT:    %[[Y:.+]] = armedge.update_slice
// CHECK-NEXT:    armedge.slice %[[Y]]
func.func @across_the_edge(%x: !x, %u: !half) -> !pair {
  %y = armedge.update_slice %x, %u {axis = 0, start = 0, end = 4} : (!x, !half) -> !x
  %0 = armedge.slice %y {axis = 0, start = 3, end = 5} : (!x) -> !pair
  return %0 : !pair
}

// CHECK-LABEL: func @overwritten
// CHECK-NEXT:    armedge.update_slice %arg0, %arg2
// CHECK-NEXT:    return
func.func @overwritten(%x: !x, %u: !pair, %v: !half) -> !x {
  %0 = armedge.update_slice %x, %u {axis = 0, start = 1, end = 3} : (!x, !pair) -> !x
  %1 = armedge.update_slice %0, %v {axis = 0, start = 0, end = 4} : (!x, !half) -> !x
  return %1 : !x
}
