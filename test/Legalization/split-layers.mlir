// RUN: armedge-opt %s --armedge-split-layers | FileCheck %s

!x = tensor<1x1x4xf32>
!whole = tensor<1x2x4xf32>
!w = tensor<2x1x1xf32>

// CHECK-LABEL: func @halves
// CHECK-NEXT:    %[[W0:.+]] = armedge.parameter "w.0" {{.*}} dense<2.0
// CHECK-NEXT:    %[[B0:.+]] = armedge.parameter "b.0" {{.*}} dense<4.0
// CHECK-NEXT:    %[[Y0:.+]] = armedge.conv %arg0, %[[W0]], %[[B0]]
// CHECK-NEXT:    %[[W1:.+]] = armedge.parameter "w.1" {{.*}} dense<3.0
// CHECK-NEXT:    %[[B1:.+]] = armedge.parameter "b.1" {{.*}} dense<5.0
// CHECK-NEXT:    %[[Y1:.+]] = armedge.conv %arg0, %[[W1]], %[[B1]]
// CHECK-NEXT:    return %[[Y0]], %[[Y1]]
func.func @halves(%x: !x) -> (!x, !x) {
  %w = armedge.parameter "w" = dense<[[[2.0]], [[3.0]]]> : !w
  %b = armedge.parameter "b" = dense<[4.0, 5.0]> : tensor<2xf32>
  %0 = armedge.conv %x, %w, %b {stride = array<i64: 1>, dilation = array<i64: 1>,
           pad_before = array<i64: 0>, pad_after = array<i64: 0>} : (!x, !w, tensor<2xf32>) -> !whole
  %1 = armedge.slice %0 {axis = 1, start = 0, end = 1} : (!whole) -> !x
  %2 = armedge.slice %0 {axis = 1, start = 1, end = 2} : (!whole) -> !x
  return %1, %2 : !x, !x
}

// CHECK-LABEL: func @whole_is_needed
// CHECK:         armedge.slice
func.func @whole_is_needed(%x: !x) -> (!x, !whole) {
  %w = armedge.parameter "w" = dense<1.0> : !w
  %0 = armedge.conv %x, %w {stride = array<i64: 1>, dilation = array<i64: 1>,
           pad_before = array<i64: 0>, pad_after = array<i64: 0>} : (!x, !w) -> !whole
  %1 = armedge.slice %0 {axis = 1, start = 0, end = 1} : (!whole) -> !x
  return %1, %0 : !x, !whole
}

// CHECK-LABEL: func @groups
// CHECK:         armedge.slice
func.func @groups(%x: !whole) -> !x {
  %w = armedge.parameter "w" = dense<1.0> : !w
  %0 = armedge.conv %x, %w {groups = 2, stride = array<i64: 1>, dilation = array<i64: 1>,
           pad_before = array<i64: 0>, pad_after = array<i64: 0>} : (!whole, !w) -> !whole
  %1 = armedge.slice %0 {axis = 1, start = 0, end = 1} : (!whole) -> !x
  return %1 : !x
}

// CHECK-LABEL: func @packed_attention
// CHECK-NEXT:    %[[W:.+]] = armedge.parameter "w.16" {{.*}} tensor<16x4xf32>
// CHECK-NEXT:    %[[Y:.+]] = armedge.linear %arg0, %[[W]]
// CHECK-NEXT:    %[[CUT:.+]] = armedge.reshape %[[Y]] {{.*}} -> tensor<5x1x2x8xf32>
// CHECK-NEXT:    %[[HEADS:.+]] = armedge.permute %[[CUT]] {{.*}} -> tensor<1x2x5x8xf32>
// CHECK-NEXT:    return %[[HEADS]]
func.func @packed_attention(%x: tensor<5x4xf32>) -> tensor<1x2x5x8xf32> {
  %w = armedge.parameter "w" = dense<1.0> : tensor<48x4xf32>
  %0 = armedge.linear %x, %w : (tensor<5x4xf32>, tensor<48x4xf32>) -> tensor<5x48xf32>
  %1 = armedge.reshape %0 : (tensor<5x48xf32>) -> tensor<5x3x2x8xf32>
  %2 = armedge.permute %1 {order = array<i64: 1, 2, 0, 3>} : (tensor<5x3x2x8xf32>) -> tensor<3x2x5x8xf32>
  %3 = armedge.slice %2 {axis = 0, start = 1, end = 2} : (tensor<3x2x5x8xf32>) -> tensor<1x2x5x8xf32>
  return %3 : tensor<1x2x5x8xf32>
}

// CHECK-LABEL: func @inner_part_of_the_channels
// CHECK:         armedge.slice
func.func @inner_part_of_the_channels(%x: tensor<5x4xf32>) -> tensor<5x2x1x8xf32> {
  %w = armedge.parameter "w" = dense<1.0> : tensor<48x4xf32>
  %0 = armedge.linear %x, %w : (tensor<5x4xf32>, tensor<48x4xf32>) -> tensor<5x48xf32>
  %1 = armedge.reshape %0 : (tensor<5x48xf32>) -> tensor<5x2x3x8xf32>
  %2 = armedge.slice %1 {axis = 2, start = 1, end = 2} : (tensor<5x2x3x8xf32>) -> tensor<5x2x1x8xf32>
  return %2 : tensor<5x2x1x8xf32>
}

// CHECK-LABEL: func @shared_weight
// CHECK:         armedge.slice
func.func @shared_weight(%x: tensor<5x16xf32>) -> tensor<5x8xf32> {
  %w = armedge.parameter "w" = dense<1.0> : tensor<16x16xf32>
  %0 = armedge.linear %x, %w : (tensor<5x16xf32>, tensor<16x16xf32>) -> tensor<5x16xf32>
  %1 = armedge.linear %0, %w : (tensor<5x16xf32>, tensor<16x16xf32>) -> tensor<5x16xf32>
  %2 = armedge.slice %1 {axis = 1, start = 0, end = 8} : (tensor<5x16xf32>) -> tensor<5x8xf32>
  return %2 : tensor<5x8xf32>
}
