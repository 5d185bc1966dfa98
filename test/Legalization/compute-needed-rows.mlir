// RUN: armedge-opt %s --armedge-compute-needed-rows | FileCheck %s

!x = tensor<128x32xf32>
!row = tensor<1x32xf32>
!scores = tensor<128x128xf32>

// CHECK-LABEL: func @attention
// CHECK:         %[[KEYS:.+]] = armedge.permute %arg0
// CHECK:         %[[QUERY:.+]] = armedge.slice %arg0 {axis = 0 : i64, end = 128 : i64, start = 127 : i64}
// CHECK-NEXT:    armedge.matmul %[[QUERY]], %[[KEYS]]
// CHECK-NEXT:    armedge.softmax {{.*}} -> tensor<1x128xf32>
// CHECK:         %[[Y:.+]] = armedge.binary add {{.*}} -> tensor<1x32xf32>
// CHECK-NEXT:    return %[[Y]]
func.func @attention(%x: !x) -> !row {
  %0 = armedge.permute %x {order = array<i64: 1, 0>} : (!x) -> tensor<32x128xf32>
  %1 = armedge.matmul %x, %0 : (!x, tensor<32x128xf32>) -> !scores
  %2 = armedge.softmax %1 {axis = 1} : (!scores) -> !scores
  %3 = armedge.matmul %2, %x : (!scores, !x) -> !x
  %4 = armedge.binary add %3, %x : (!x, !x) -> !x
  %5 = armedge.slice %4 {axis = 0, start = -1, end = 128} : (!x) -> !row
  return %5 : !row
}

// CHECK-LABEL: func @window
// CHECK:         armedge.slice %arg0 {axis = 2 : i64, end = 3 : i64, start = 0 : i64}
// CHECK-NEXT:    armedge.conv {{.*}} pad_after = array<i64: 0>, pad_before = array<i64: 2>
!line = tensor<1x8x512xf32>
func.func @window(%x: !line) -> tensor<1x8x1xf32> {
  %w = armedge.parameter "w" = dense<1.0> : tensor<8x8x3xf32>
  %0 = armedge.conv %x, %w {stride = array<i64: 1>, dilation = array<i64: 2>, pad_before = array<i64: 2>,
           pad_after = array<i64: 2>} : (!line, tensor<8x8x3xf32>) -> !line
  %1 = armedge.slice %0 {axis = 2, start = 0, end = 1} : (!line) -> tensor<1x8x1xf32>
  return %1 : tensor<1x8x1xf32>
}

// CHECK-LABEL: func @mixes_rows
// CHECK-NEXT:    armedge.softmax %arg0
func.func @mixes_rows(%x: !x) -> !row {
  %0 = armedge.softmax %x {axis = 0} : (!x) -> !x
  %1 = armedge.slice %0 {axis = 0, start = 0, end = 1} : (!x) -> !row
  return %1 : !row
}

// The slice would come between a clamp and the op that fuses it.
// CHECK-LABEL: func @saves_nothing
// CHECK-NEXT:    armedge.clamp %arg0
func.func @saves_nothing(%x: !x) -> !row {
  %0 = armedge.clamp %x {min = 0.0} : (!x) -> !x
  %1 = armedge.slice %0 {axis = 0, start = 0, end = 1} : (!x) -> !row
  return %1 : !row
}

// CHECK-LABEL: func @whole_is_needed
// CHECK-NEXT:    armedge.softmax %arg0
func.func @whole_is_needed(%x: !x) -> (!row, !x) {
  %0 = armedge.softmax %x {axis = 1} : (!x) -> !x
  %1 = armedge.slice %0 {axis = 0, start = 0, end = 1} : (!x) -> !row
  return %1, %0 : !row, !x
}
