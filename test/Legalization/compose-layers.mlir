// RUN: armedge-opt %s --armedge-compose-layers | FileCheck %s

!x = tensor<1024x2xf32>
!w = tensor<2x2xf32>

// CHECK-LABEL: func @cheaper
// CHECK-NEXT:    %[[B:.+]] = armedge.parameter "b" {{.*}}[2.000000e+00, 3.000000e+00]
// CHECK-NEXT:    %[[W:.+]] = armedge.parameter "w" {{.*}}[3.000000e+00, 4.000000e+00], [4.000000e+00, 6.000000e+00]
// CHECK-NEXT:    %[[Y:.+]] = armedge.linear %arg0, %[[W]], %[[B]]
// CHECK-NEXT:    return %[[Y]]
func.func @cheaper(%x: !x) -> !x {
  %w = armedge.parameter "w" = dense<[[1.0, 2.0], [3.0, 4.0]]> : !w
  %b = armedge.parameter "b" = dense<[1.0, 2.0]> : tensor<2xf32>
  %v = armedge.parameter "v" = dense<[[0.0, 1.0], [1.0, 1.0]]> : !w
  %0 = armedge.linear %x, %w, %b : (!x, !w, tensor<2xf32>) -> !x
  %1 = armedge.linear %0, %v : (!x, !w) -> !x
  return %1 : !x
}

// CHECK-LABEL: func @low_rank
// CHECK-COUNT-2: armedge.linear
!wide = tensor<1x256xf32>
func.func @low_rank(%x: !wide) -> !wide {
  %w = armedge.parameter "w" = dense<1.0> : tensor<96x256xf32>
  %v = armedge.parameter "v" = dense<1.0> : tensor<256x96xf32>
  %0 = armedge.linear %x, %w : (!wide, tensor<96x256xf32>) -> tensor<1x96xf32>
  %1 = armedge.linear %0, %v : (tensor<1x96xf32>, tensor<256x96xf32>) -> !wide
  return %1 : !wide
}

// CHECK-LABEL: func @different_rules
// CHECK-COUNT-2: armedge.linear
func.func @different_rules(%x: !x) -> !x {
  %w = armedge.parameter "w" = dense<1.0> : !w
  %v = armedge.parameter "v" = dense<2.0> : !w
  %0 = armedge.linear %x, %w : (!x, !w) -> !x
  %1 = armedge.linear %0, %v {armedge.scheme = "a16w8"} : (!x, !w) -> !x
  return %1 : !x
}

// CHECK-LABEL: func @shared_weight
// CHECK-COUNT-2: armedge.linear
func.func @shared_weight(%x: !x) -> !x {
  %w = armedge.parameter "w" = dense<1.0> : !w
  %0 = armedge.linear %x, %w : (!x, !w) -> !x
  %1 = armedge.linear %0, %w : (!x, !w) -> !x
  return %1 : !x
}
