// RUN: armedge-opt %s --armedge-fold-padding | FileCheck %s

!w = tensor<1x1x3xf32>

// CHECK-LABEL: func @pad_and_chomp
// CHECK-SAME:    (%[[X:.+]]: tensor<1x1x8xf32>,
// CHECK-NEXT:    %[[Y:.+]] = armedge.conv %[[X]], {{.*}} pad_after = array<i64: 0>, pad_before = array<i64: 3>{{.*}} -> tensor<1x1x9xf32>
// CHECK-NEXT:    return %[[Y]]
func.func @pad_and_chomp(%x: tensor<1x1x8xf32>, %w: !w) -> tensor<1x1x9xf32> {
  %0 = armedge.pad constant %x {before = array<i64: 0, 0, 1>, after = array<i64: 0, 0, 0>, value = 0.0} : (tensor<1x1x8xf32>) -> tensor<1x1x9xf32>
  %1 = armedge.conv %0, %w {stride = array<i64: 1>, dilation = array<i64: 1>, pad_before = array<i64: 2>, pad_after = array<i64: 2>}
      : (tensor<1x1x9xf32>, !w) -> tensor<1x1x11xf32>
  %2 = armedge.slice %1 {axis = 2, start = 0, end = -2} : (tensor<1x1x11xf32>) -> tensor<1x1x9xf32>
  return %2 : tensor<1x1x9xf32>
}

// CHECK-LABEL: func @other_value_and_real_crop
// CHECK-NEXT:    armedge.pad
// CHECK-NEXT:    armedge.conv
// CHECK-NEXT:    armedge.slice
func.func @other_value_and_real_crop(%x: tensor<1x1x8xf32>, %w: !w) -> tensor<1x1x8xf32> {
  %0 = armedge.pad constant %x {before = array<i64: 0, 0, 1>, after = array<i64: 0, 0, 0>, value = 1.0} : (tensor<1x1x8xf32>) -> tensor<1x1x9xf32>
  %1 = armedge.conv %0, %w {stride = array<i64: 1>, dilation = array<i64: 1>, pad_before = array<i64: 2>, pad_after = array<i64: 2>}
      : (tensor<1x1x9xf32>, !w) -> tensor<1x1x11xf32>
  %2 = armedge.slice %1 {axis = 2, start = 0, end = -3} : (tensor<1x1x11xf32>) -> tensor<1x1x8xf32>
  return %2 : tensor<1x1x8xf32>
}
