// RUN: rm -rf %t && mkdir %t
// RUN: %python -c "import numpy; numpy.save('%t/x.npy', numpy.ones((4, 2), 'float32'))"
// RUN: armedge-opt %s --split-input-file --armedge-hold-slow-state=samples=%t/x.npy | FileCheck %s

// CHECK-LABEL: func @marked
// CHECK-SAME:    tensor<2xf32> {armedge.settled_state = dense<{{1.0|0.99}}{{.*}}armedge.slow_state
func.func @marked(%x: tensor<2xf32>, %s: tensor<2xf32> {armedge.state = dense<0.0> : tensor<2xf32>})
    -> (tensor<2xf32>, tensor<2xf32> {armedge.state}) {
  %rate = armedge.literal 0.001 : f64
  %0 = armedge.binary sub %x, %s : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %1 = armedge.binary mul %0, %rate : (tensor<2xf32>, f64) -> tensor<2xf32>
  %2 = armedge.binary add %s, %1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %2, %2 : tensor<2xf32>, tensor<2xf32>
}

// -----

// CHECK-LABEL: func @counted
// CHECK-SAME:    tensor<2xi32> {armedge.settled_state = dense<67108864>{{.*}}armedge.wide_state
// CHECK:         %[[STEP:.+]] = armedge.cast {{.*}} -> tensor<2xi32>
// CHECK:         armedge.binary add %arg1, %[[STEP]]
module attributes {armedge.scheme = "a16w8"} {
  func.func @counted(%x: tensor<2xf32>, %s: tensor<2xf32> {armedge.state = dense<0.0> : tensor<2xf32>})
      -> (tensor<2xf32>, tensor<2xf32> {armedge.state}) {
    %rate = armedge.literal 0.001 : f64
    %0 = armedge.binary sub %x, %s : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %1 = armedge.binary mul %0, %rate : (tensor<2xf32>, f64) -> tensor<2xf32>
    %2 = armedge.binary add %s, %1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    return %2, %2 : tensor<2xf32>, tensor<2xf32>
  }
}

// -----

// CHECK-LABEL: func @quick
// CHECK-NOT:     armedge.slow_state
func.func @quick(%x: tensor<2xf32>, %s: tensor<2xf32> {armedge.state = dense<0.0> : tensor<2xf32>})
    -> (tensor<2xf32>, tensor<2xf32> {armedge.state}) {
  %kept = armedge.literal 0.9 : f64
  %0 = armedge.binary mul %s, %kept : (tensor<2xf32>, f64) -> tensor<2xf32>
  %1 = armedge.binary add %0, %x : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %1, %1 : tensor<2xf32>, tensor<2xf32>
}
