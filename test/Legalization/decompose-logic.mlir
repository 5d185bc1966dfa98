// RUN: armedge-opt %s --armedge-decompose | FileCheck %s

// CHECK-LABEL: func @mask_meets_floats
// CHECK-NEXT:    %[[M:.+]] = armedge.cast %arg1 : (tensor<4xi1>) -> tensor<4xf32>
// CHECK-NEXT:    armedge.binary mul %arg0, %[[M]]
func.func @mask_meets_floats(%x: tensor<4xf32>, %mask: tensor<4xi1>) -> tensor<4xf32> {
  %0 = armedge.binary mul %x, %mask : (tensor<4xf32>, tensor<4xi1>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// Quantized as floats, large integers would no longer be told apart.
// CHECK-LABEL: func @integers_stay_exact
// CHECK-NEXT:    %[[C:.+]] = armedge.parameter {{.*}} dense<3> : tensor<i64>
// CHECK-NEXT:    armedge.binary lt %arg0, %[[C]]
func.func @integers_stay_exact(%ids: tensor<4xi32>) -> tensor<4xi1> {
  %c = armedge.literal 2.5 : f64
  %0 = armedge.binary lt %ids, %c : (tensor<4xi32>, f64) -> tensor<4xi1>
  return %0 : tensor<4xi1>
}

// CHECK-LABEL: func @promoted_integers_stay_exact
// CHECK-NEXT:    %[[C:.+]] = armedge.parameter {{.*}} dense<2> : tensor<i64>
// CHECK-NEXT:    armedge.binary le %arg0, %[[C]]
func.func @promoted_integers_stay_exact(%ids: tensor<4xi32>) -> tensor<4xi1> {
  %c = armedge.literal 2.5 : f64
  %0 = armedge.cast %ids : (tensor<4xi32>) -> tensor<4xf32>
  %1 = armedge.binary le %0, %c : (tensor<4xf32>, f64) -> tensor<4xi1>
  return %1 : tensor<4xi1>
}

// With a number, it stays whole for a table.
// CHECK-LABEL: func @remainder
// CHECK:         armedge.binary div
// CHECK-NEXT:    armedge.unary floor
// CHECK-NEXT:    armedge.binary mul
// CHECK-NEXT:    armedge.binary sub
// CHECK-NEXT:    armedge.binary remainder
func.func @remainder(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %c = armedge.literal 2.5 : f64
  %0 = armedge.binary remainder %x, %y : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %1 = armedge.binary remainder %0, %c : (tensor<4xf32>, f64) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: func @product
// CHECK-COUNT-3: armedge.binary mul
// CHECK-NEXT:    return
func.func @product(%x: tensor<5xf32>) -> tensor<1xf32> {
  %0 = armedge.reduce prod %x {axes = array<i64: 0>} : (tensor<5xf32>) -> tensor<1xf32>
  return %0 : tensor<1xf32>
}

// CHECK-LABEL: func @top_two
// CHECK-NOT:     armedge.sort
// CHECK-COUNT-2: armedge.reduce max
// CHECK-NEXT:    armedge.concat
func.func @top_two(%x: tensor<40xf32>) -> tensor<2xf32> {
  %0 = armedge.sort %x {axis = 0, descending} : (tensor<40xf32>) -> tensor<40xf32>
  %1 = armedge.slice %0 {axis = 0, start = 0, end = 2} : (tensor<40xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func @top_twenty
// CHECK-NEXT:    armedge.sort
func.func @top_twenty(%x: tensor<40xf32>) -> tensor<20xf32> {
  %0 = armedge.sort %x {axis = 0, descending} : (tensor<40xf32>) -> tensor<40xf32>
  %1 = armedge.slice %0 {axis = 0, start = 0, end = 20} : (tensor<40xf32>) -> tensor<20xf32>
  return %1 : tensor<20xf32>
}

// CHECK-LABEL: func @settled_choice
// CHECK:         %[[MIXED:.+]] = armedge.where
// CHECK-NEXT:    return %arg0, %[[MIXED]]
func.func @settled_choice(%x: tensor<2xf32>, %y: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %all = armedge.parameter "all" constant = dense<true> : tensor<2xi1>
  %some = armedge.parameter "some" constant = dense<[true, false]> : tensor<2xi1>
  %0 = armedge.where %all, %x, %y : (tensor<2xi1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %1 = armedge.where %some, %x, %y : (tensor<2xi1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %0, %1 : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: func @infinities_come_from_the_mask
// CHECK-DAG:     %[[NEVER:.+]] = armedge.parameter {{.*}} dense<false> : tensor<2x2xi1>
// CHECK-DAG:     %[[MASKED:.+]] = armedge.binary eq %arg1,
// CHECK-DAG:     %[[UNKNOWN:.+]] = armedge.binary eq %arg0,
// CHECK:         return %[[NEVER]], %[[MASKED]], %[[UNKNOWN]]
func.func @infinities_come_from_the_mask(%x: tensor<2x2xf32>, %mask: tensor<2x2xf32>)
    -> (tensor<2x2xi1>, tensor<2x2xi1>, tensor<2x2xi1>) {
  %low = armedge.literal 0xFFF0000000000000 : f64
  %scores = armedge.matmul %x, %x : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %sum = armedge.binary add %scores, %mask : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %0 = armedge.binary eq %scores, %low : (tensor<2x2xf32>, f64) -> tensor<2x2xi1>
  %1 = armedge.binary eq %sum, %low : (tensor<2x2xf32>, f64) -> tensor<2x2xi1>
  %2 = armedge.binary eq %x, %low : (tensor<2x2xf32>, f64) -> tensor<2x2xi1>
  return %0, %1, %2 : tensor<2x2xi1>, tensor<2x2xi1>, tensor<2x2xi1>
}
