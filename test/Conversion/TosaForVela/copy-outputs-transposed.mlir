// RUN: armedge-opt %s --armedge-copy-outputs | FileCheck %s
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-copy-outputs | not grep tosa.slice

// Vela would lose a view that is only transposed, and any tensor that is only transposed twice, also by way of its source.
// CHECK:      %[[VIEW:.+]] = tosa.transpose %arg0
// CHECK:      %[[TWICE:.+]] = tosa.abs %arg0
// CHECK:      %[[ONCE:.+]] = tosa.clz %arg0
// CHECK:      %[[READ:.+]] = tosa.transpose %arg1
// CHECK:      %[[ALIAS:.+]] = tosa.identity
// CHECK:      %[[A:.+]] = tosa.slice %[[VIEW]]
// CHECK:      %[[B:.+]] = tosa.slice %[[TWICE]]
// CHECK:      %[[C:.+]] = tosa.slice %[[ALIAS]]
// CHECK:      return %[[A]], %[[B]], %[[C]], %[[ONCE]], %[[READ]],
!t = tensor<2x2xi32>
func.func @main(%x: !t, %y: !t) -> (!t, !t, !t, !t, !t, !t, !t, !t, !t, !t) {
  %view = tosa.transpose %x {perms = array<i32: 1, 0>} : (!t) -> !t
  %0 = tosa.transpose %view {perms = array<i32: 1, 0>} : (!t) -> !t
  %twice = tosa.abs %x : (!t) -> !t
  %1 = tosa.transpose %twice {perms = array<i32: 1, 0>} : (!t) -> !t
  %2 = tosa.transpose %1 {perms = array<i32: 1, 0>} : (!t) -> !t
  %once = tosa.clz %x : (!t) -> !t
  %3 = tosa.transpose %once {perms = array<i32: 1, 0>} : (!t) -> !t
  %read = tosa.transpose %y {perms = array<i32: 1, 0>} : (!t) -> !t
  %4 = tosa.transpose %read {perms = array<i32: 1, 0>} : (!t) -> !t
  %5 = tosa.maximum %read, %4 : (!t, !t) -> !t
  %source = tosa.transpose %5 {perms = array<i32: 1, 0>} : (!t) -> !t
  %alias = tosa.identity %source : (!t) -> !t
  %6 = tosa.transpose %source {perms = array<i32: 1, 0>} : (!t) -> !t
  return %view, %twice, %alias, %once, %read, %0, %2, %3, %5, %6 : !t, !t, !t, !t, !t, !t, !t, !t, !t, !t
}
