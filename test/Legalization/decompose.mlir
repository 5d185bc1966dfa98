// RUN: armedge-opt %s --armedge-decompose | FileCheck %s

!x = tensor<3x4x2xf32>

// CHECK-LABEL: func @matmul_by_weight
// CHECK:         %[[W:.+]] = armedge.permute {{.*}}test.rule
// CHECK-NEXT:    armedge.linear %{{.+}}, %[[W]] {test.rule}
func.func @matmul_by_weight(%x: !x) -> !x {
  %w = armedge.parameter "w" {trainable} = dense<1.0> : tensor<2x2xf32>
  %0 = armedge.matmul %x, %w {test.rule} : (!x, tensor<2x2xf32>) -> !x
  return %0 : !x
}

// CHECK-LABEL: func @weight_on_the_left
// CHECK:         %[[T:.+]] = armedge.permute %{{.+}} {order = array<i64: 0, 2, 1>}
// CHECK-NEXT:    %[[Y:.+]] = armedge.linear %[[T]]
// CHECK-NEXT:    armedge.permute %[[Y]] {order = array<i64: 0, 2, 1>}
func.func @weight_on_the_left(%x: !x) -> !x {
  %w = armedge.parameter "w" = dense<1.0> : tensor<4x4xf32>
  %0 = armedge.matmul %w, %x : (tensor<4x4xf32>, !x) -> !x
  return %0 : !x
}

// CHECK-LABEL: func @run_time_coefficients
// CHECK:         armedge.matmul
// CHECK-NEXT:    %[[Y:.+]] = armedge.binary add
// CHECK-NEXT:    %[[N:.+]] = armedge.normalize %[[Y]] {
// CHECK-NEXT:    armedge.binary mul %[[N]]
func.func @run_time_coefficients(%x: !x, %w: tensor<2x2xf32>, %b: tensor<2xf32>) -> !x {
  %0 = armedge.linear %x, %w, %b : (!x, tensor<2x2xf32>, tensor<2xf32>) -> !x
  %1 = armedge.normalize %0 weight %b {axes = array<i64: 2>, eps = 0.0} : (!x, tensor<2xf32>) -> !x
  return %1 : !x
}

// CHECK-LABEL: func @divisions
// CHECK:         %[[C:.+]] = armedge.literal 2.500000e-01
// CHECK-NEXT:    armedge.binary mul %{{.+}}, %[[C]]
// CHECK-NEXT:    armedge.binary div {{.*}}armedge.keep_float
// CHECK-NEXT:    armedge.binary div
func.func @divisions(%x: !x) -> !x {
  %four = armedge.literal 4.0 : f64
  %0 = armedge.binary div %x, %four : (!x, f64) -> !x
  %1 = armedge.binary div %0, %four {armedge.keep_float} : (!x, f64) -> !x
  %2 = armedge.binary div %1, %x : (!x, !x) -> !x
  return %2 : !x
}

// CHECK-LABEL: func @uniform_operand
// CHECK:         armedge.binary mul {{.*}} tensor<1xf32>)
// CHECK:         armedge.binary mul {{.*}} tensor<2xf32>)
// CHECK:         armedge.binary mul {{.*}} tensor<2xf32>)
func.func @uniform_operand(%x: !x) -> !x {
  %alike = armedge.parameter "alike" = dense<0.25> : tensor<2xf32>
  %varied = armedge.parameter "varied" = dense<[0.25, 0.5]> : tensor<2xf32>
  %trained = armedge.parameter "trained" {trainable} = dense<0.25> : tensor<2xf32>
  %0 = armedge.binary mul %x, %alike : (!x, tensor<2xf32>) -> !x
  %1 = armedge.binary mul %0, %varied : (!x, tensor<2xf32>) -> !x
  %2 = armedge.binary mul %1, %trained : (!x, tensor<2xf32>) -> !x
  return %2 : !x
}
