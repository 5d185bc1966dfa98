// RUN: armedge-opt %s --armedge-fold-affine | FileCheck %s

!rows = tensor<4x2xf32>

// CHECK-LABEL: func @after_linear
// CHECK-DAG:     %[[W:.+]] = armedge.parameter "w" {{.*}} dense<{{\[\[}}-2.0{{.*}}, -2.0{{.*}}], [-3.0{{.*}}, -3.0{{.*}}]]>
// CHECK-DAG:     %[[B:.+]] = armedge.parameter "w.bias" {{.*}} dense<5.0
// CHECK:         %[[Y:.+]] = armedge.linear %{{.+}}, %[[W]], %[[B]]
// CHECK-NEXT:    return %[[Y]]
func.func @after_linear(%x: !rows) -> !rows {
  %w = armedge.parameter "w" = dense<1.0> : tensor<2x2xf32>
  %gain = armedge.parameter "gain" = dense<[2.0, 3.0]> : tensor<2xf32>
  %five = armedge.literal 5.0 : f64
  %0 = armedge.linear %x, %w : (!rows, tensor<2x2xf32>) -> !rows
  %1 = armedge.binary mul %0, %gain : (!rows, tensor<2xf32>) -> !rows
  %2 = armedge.binary sub %five, %1 : (f64, !rows) -> !rows
  return %2 : !rows
}

// CHECK-LABEL: func @through_norm_into_linear
// CHECK-SAME:    (%[[X:.+]]: tensor
// CHECK-NEXT:    %[[N:.+]] = armedge.normalize %[[X]] {
// CHECK-NEXT:    %[[W:.+]] = armedge.parameter "w" {{.*}} dense<{{\[\[}}2.0{{.*}}, 3.0{{.*}}], [2.0{{.*}}, 3.0{{.*}}]]>
// CHECK-NEXT:    %[[B:.+]] = armedge.parameter "w.bias" {{.*}} dense<5.0
// CHECK-NEXT:    armedge.linear %[[N]], %[[W]], %[[B]]
func.func @through_norm_into_linear(%x: !rows) -> !rows {
  %w = armedge.parameter "w" = dense<1.0> : tensor<2x2xf32>
  %c = armedge.parameter "c" = dense<[2.0, 3.0]> : tensor<2xf32>
  %0 = armedge.normalize %x {axes = array<i64: 1>, eps = 0.0} : (!rows) -> !rows
  %1 = armedge.binary mul %c, %0 : (tensor<2xf32>, !rows) -> !rows
  %2 = armedge.binary add %1, %c : (!rows, tensor<2xf32>) -> !rows
  %3 = armedge.linear %2, %w : (!rows, tensor<2x2xf32>) -> !rows
  return %3 : !rows
}

// CHECK-LABEL: func @per_row_infinite_residual
// CHECK:         armedge.binary mul
// CHECK:         armedge.binary add
// CHECK:         armedge.normalize %{{.+}} weight
func.func @per_row_infinite_residual(%x: !rows) -> (!rows, !rows, !rows, !rows) {
  %w = armedge.parameter "w" = dense<1.0> : tensor<2x2xf32>
  %column = armedge.parameter "column" = dense<2.0> : tensor<4x1xf32>
  %mask = armedge.parameter "mask" = dense<[0.0, 0xFF800000]> : tensor<2xf32>
  %gain = armedge.parameter "gain" = dense<2.0> : tensor<2xf32>
  %0 = armedge.linear %x, %w : (!rows, tensor<2x2xf32>) -> !rows
  %1 = armedge.binary mul %0, %column : (!rows, tensor<4x1xf32>) -> !rows
  %2 = armedge.linear %x, %w : (!rows, tensor<2x2xf32>) -> !rows
  %3 = armedge.binary add %2, %mask : (!rows, tensor<2xf32>) -> !rows
  %4 = armedge.normalize %x weight %gain {axes = array<i64: 1>, eps = 0.0} : (!rows, tensor<2xf32>) -> !rows
  %5 = armedge.linear %4, %w : (!rows, tensor<2x2xf32>) -> !rows
  return %1, %3, %4, %5 : !rows, !rows, !rows, !rows
}
