// RUN: armedge-opt %s --armedge-unroll-control-flow | FileCheck %s

// CHECK-LABEL: func @both_branches
// CHECK-NEXT:    %[[A:.+]] = armedge.unary sin %arg0
// CHECK-NEXT:    %[[B:.+]] = armedge.unary cos %arg0
// CHECK-NEXT:    %[[FLAG:.+]] = armedge.reshape %arg2
// CHECK-NEXT:    armedge.where %[[FLAG]], %[[A]], %[[B]]
func.func @both_branches(%x: tensor<4xf32>, %at: tensor<4xi64>, %flag: tensor<i1>) -> tensor<4xf32> {
  %y = armedge.cond %flag, %x, %at : (tensor<i1>, tensor<4xf32>, tensor<4xi64>) -> tensor<4xf32> {
  ^bb0(%v: tensor<4xf32>, %i: tensor<4xi64>):
    %r = armedge.unary sin %v : (tensor<4xf32>) -> tensor<4xf32>
    armedge.yield %r : tensor<4xf32>
  }, {
  ^bb0(%v: tensor<4xf32>, %i: tensor<4xi64>):
    %r = armedge.unary cos %v : (tensor<4xf32>) -> tensor<4xf32>
    armedge.yield %r : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func @known_branch
// CHECK-NEXT:    armedge.take %arg0, %arg1
// CHECK-NEXT:    return
func.func @known_branch(%x: tensor<4xf32>, %at: tensor<4xi64>) -> tensor<4xf32> {
  %flag = armedge.parameter "flag" = dense<false> : tensor<i1>
  %y = armedge.cond %flag, %x, %at : (tensor<i1>, tensor<4xf32>, tensor<4xi64>) -> tensor<4xf32> {
  ^bb0(%v: tensor<4xf32>, %i: tensor<4xi64>):
    %r = armedge.unary sin %v : (tensor<4xf32>) -> tensor<4xf32>
    armedge.yield %r : tensor<4xf32>
  }, {
  ^bb0(%v: tensor<4xf32>, %i: tensor<4xi64>):
    %r = armedge.take %v, %i {axis = 0} : (tensor<4xf32>, tensor<4xi64>) -> tensor<4xf32>
    armedge.yield %r : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func @guarded_index
// CHECK-NEXT:    armedge.cond {{.*}} {armedge.cpu = "the NPU would run both branches
func.func @guarded_index(%x: tensor<4xf32>, %at: tensor<4xi64>, %flag: tensor<i1>) -> tensor<4xf32> {
  %y = armedge.cond %flag, %x, %at : (tensor<i1>, tensor<4xf32>, tensor<4xi64>) -> tensor<4xf32> {
  ^bb0(%v: tensor<4xf32>, %i: tensor<4xi64>):
    %r = armedge.unary sin %v : (tensor<4xf32>) -> tensor<4xf32>
    armedge.yield %r : tensor<4xf32>
  }, {
  ^bb0(%v: tensor<4xf32>, %i: tensor<4xi64>):
    %r = armedge.take %v, %i {axis = 0} : (tensor<4xf32>, tensor<4xi64>) -> tensor<4xf32>
    armedge.yield %r : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func @two_trips
// CHECK-NEXT:    %[[A:.+]] = armedge.unary tanh %arg0
// CHECK-NEXT:    %[[B:.+]] = armedge.unary tanh %[[A]]
// CHECK-NEXT:    return %[[B]]
func.func @two_trips(%x: tensor<4xf32>) -> tensor<4xf32> {
  %start = armedge.parameter "start" = dense<1> : tensor<i64>
  %y:2 = armedge.while %start, %x : (tensor<i64>, tensor<4xf32>) -> (tensor<i64>, tensor<4xf32>) {
  ^bb0(%i: tensor<i64>, %v: tensor<4xf32>):
    %end = armedge.literal 3 : i64
    %more = armedge.binary lt %i, %end : (tensor<i64>, i64) -> tensor<i1>
    armedge.yield %more : tensor<i1>
  }, {
  ^bb0(%i: tensor<i64>, %v: tensor<4xf32>):
    %one = armedge.literal 1 : i64
    %next = armedge.binary add %i, %one : (tensor<i64>, i64) -> tensor<i64>
    %t = armedge.unary tanh %v : (tensor<4xf32>) -> tensor<4xf32>
    armedge.yield %next, %t : tensor<i64>, tensor<4xf32>
  }
  return %y#1 : tensor<4xf32>
}

// CHECK-LABEL: func @too_many_trips
// CHECK:         armedge.while {{.*}} too long to unroll
func.func @too_many_trips(%x: tensor<4xf32>) -> tensor<4xf32> {
  %start = armedge.parameter "start" = dense<-5000> : tensor<i64>
  %y:2 = armedge.while %start, %x : (tensor<i64>, tensor<4xf32>) -> (tensor<i64>, tensor<4xf32>) {
  ^bb0(%i: tensor<i64>, %v: tensor<4xf32>):
    %end = armedge.literal 3 : i64
    %more = armedge.binary lt %i, %end : (tensor<i64>, i64) -> tensor<i1>
    armedge.yield %more : tensor<i1>
  }, {
  ^bb0(%i: tensor<i64>, %v: tensor<4xf32>):
    %one = armedge.literal 1 : i64
    %next = armedge.binary add %i, %one : (tensor<i64>, i64) -> tensor<i64>
    %t = armedge.unary tanh %v : (tensor<4xf32>) -> tensor<4xf32>
    armedge.yield %next, %t : tensor<i64>, tensor<4xf32>
  }
  return %y#1 : tensor<4xf32>
}

// CHECK-LABEL: func @unknown_trips
// CHECK-NEXT:    armedge.while {{.*}} depends on the input
func.func @unknown_trips(%x: tensor<4xf32>, %start: tensor<i64>) -> tensor<4xf32> {
  %y:2 = armedge.while %start, %x : (tensor<i64>, tensor<4xf32>) -> (tensor<i64>, tensor<4xf32>) {
  ^bb0(%i: tensor<i64>, %v: tensor<4xf32>):
    %end = armedge.literal 3 : i64
    %more = armedge.binary lt %i, %end : (tensor<i64>, i64) -> tensor<i1>
    armedge.yield %more : tensor<i1>
  }, {
  ^bb0(%i: tensor<i64>, %v: tensor<4xf32>):
    %one = armedge.literal 1 : i64
    %next = armedge.binary add %i, %one : (tensor<i64>, i64) -> tensor<i64>
    %t = armedge.unary tanh %v : (tensor<4xf32>) -> tensor<4xf32>
    armedge.yield %next, %t : tensor<i64>, tensor<4xf32>
  }
  return %y#1 : tensor<4xf32>
}
