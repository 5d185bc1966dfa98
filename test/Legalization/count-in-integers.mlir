// RUN: armedge-opt %s --split-input-file --armedge-count-in-integers | FileCheck %s

// The unit is a half.
// CHECK-LABEL: func @halves
// CHECK-SAME:    tensor<i32> {armedge.state = dense<6> : tensor<i32>}
// CHECK:         %[[STEP:.+]] = armedge.parameter "scalar" constant = dense<1> : tensor<i32>
// CHECK:         %[[NEXT:.+]] = armedge.binary add %arg0, %[[STEP]]
// CHECK:         armedge.cast %[[NEXT]]
// CHECK:         return %{{.+}}, %[[NEXT]]
func.func @halves(%t: tensor<f32> {armedge.state = dense<3.0> : tensor<f32>})
    -> (tensor<f32>, tensor<f32> {armedge.state}) {
  %step = armedge.literal 0.5 : f64
  %0 = armedge.binary add %t, %step : (tensor<f32>, f64) -> tensor<f32>
  return %0, %0 : tensor<f32>, tensor<f32>
}

// -----

// CHECK-LABEL: func @compared
// CHECK:         %[[NEXT:.+]] = armedge.binary add %arg0
// CHECK:         %[[BOUND:.+]] = armedge.parameter "scalar" constant = dense<500> : tensor<i32>
// CHECK:         armedge.binary ge %[[NEXT]], %[[BOUND]]
func.func @compared(%t: tensor<f32> {armedge.state = dense<0.0> : tensor<f32>})
    -> (tensor<i1>, tensor<f32> {armedge.state}) {
  %step = armedge.literal 1.0 : f64
  %bound = armedge.literal 499.5 : f64
  %0 = armedge.binary add %t, %step : (tensor<f32>, f64) -> tensor<f32>
  %1 = armedge.binary ge %0, %bound : (tensor<f32>, f64) -> tensor<i1>
  return %1, %0 : tensor<i1>, tensor<f32>
}

// -----

// CHECK-LABEL: func @total_is_no_counter
// CHECK-NOT:     i32
func.func @total_is_no_counter(%x: tensor<f32>, %t: tensor<f32> {armedge.state = dense<0.0> : tensor<f32>})
    -> (tensor<f32>, tensor<f32> {armedge.state}) {
  %0 = armedge.binary add %t, %x : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %0, %0 : tensor<f32>, tensor<f32>
}
