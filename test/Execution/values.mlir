// What no export can show: quantized types, scalars, calls and pointwise regions.
// RUN: armedge-evaluate %s | FileCheck %s --match-full-lines

!coarse = !quant.uniform<i8:f32, 0.5:3>
!fine = !quant.uniform<i8:f32, 0.125>
!channels = !quant.uniform<i8:f32:0, {0.5, 0.25}>

// Ties round to even, and codes saturate.
// CHECK-LABEL: @quantized
// CHECK-NEXT:  int8[4] 3 5 1 127
// CHECK-NEXT:  int8[4] 0 8 -8 127
// CHECK-NEXT:  int8[2] -60 94
// CHECK-NEXT:  float32[4] 0 1 -1 62
// CHECK-NEXT:  int8[4] 3 5 1 127
func.func @quantized() -> (tensor<4x!coarse>, tensor<4x!fine>, tensor<2x!fine>, tensor<4xf32>, tensor<4xi8>) {
  %x = armedge.parameter "x" = dense<[0.25, 0.75, -1.0, 100.0]> : tensor<4xf32>
  %seen = armedge.observe "x" %x {bits = 8} : (tensor<4xf32>) -> tensor<4xf32>
  %q = armedge.quantize %seen : (tensor<4xf32>) -> tensor<4x!coarse>
  %r = armedge.requantize %q : (tensor<4x!coarse>) -> tensor<4x!fine>
  %w = armedge.parameter "w" = dense<[[1, 1, 16, 0], [0, -15, 0, 1]]> : tensor<2x4xi8> as !channels
  %y = armedge.linear %q, %w : (tensor<4x!coarse>, tensor<2x4x!channels>) -> tensor<2x!fine>
  %d = armedge.dequantize %q : (tensor<4x!coarse>) -> tensor<4xf32>
  %s = quant.scast %q : tensor<4x!coarse> to tensor<4xi8>
  return %q, %r, %y, %d, %s : tensor<4x!coarse>, tensor<4x!fine>, tensor<2x!fine>, tensor<4xf32>, tensor<4xi8>
}

// CHECK-LABEL: @scalars
// CHECK-NEXT:  int64[] 3
// CHECK-NEXT:  int64[] -2
// CHECK-NEXT:  float64[] -0.5
// CHECK-NEXT:  int64[] -1
func.func @scalars() -> (i64, i64, f64, i64) {
  %x = armedge.eye : () -> tensor<2x3xf32>
  %stride = armedge.sym_size stride %x {axis = 0} : (tensor<2x3xf32>) -> i64
  %count = armedge.sym_size numel %x : (tensor<2x3xf32>) -> i64
  %divisor = armedge.literal -4 : i64
  %floored = armedge.binary floor_div %count, %divisor : (i64, i64) -> i64
  %ratio = armedge.binary div %floored, %divisor : (i64, i64) -> f64
  %negated = armedge.unary neg %ratio : (f64) -> f64
  %whole = armedge.unary floor %negated : (f64) -> i64
  return %stride, %floored, %negated, %whole : i64, i64, f64, i64
}

func.func private @square_positives(%x: tensor<40000xf32>) -> tensor<40000xf32> {
  %y = armedge.pointwise %x : (tensor<40000xf32>) -> tensor<40000xf32> {
  ^bb0(%v: tensor<?xf32>):
    %zero = armedge.literal 0.0 : f64
    %positive = armedge.binary gt %v, %zero : (tensor<?xf32>, f64) -> tensor<?xi1>
    %square = armedge.binary mul %v, %v : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    %r = armedge.where %positive, %square, %v : (tensor<?xi1>, tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    armedge.yield %r : tensor<?xf32>
  }
  return %y : tensor<40000xf32>
}

// The region runs on pieces of the tensor.
// CHECK-LABEL: @pointwise
// CHECK-NEXT:  float32[4] -1 0 1 4
func.func @pointwise() -> tensor<4xf32> {
  %x = armedge.arange {start = -1.0, end = 3.0, step = 1.0e-4} : () -> tensor<40000xf32>
  %y = call @square_positives(%x) : (tensor<40000xf32>) -> tensor<40000xf32>
  %some = armedge.slice %y {axis = 0, start = 0, end = 40000, step = 10000} : (tensor<40000xf32>) -> tensor<4xf32>
  return %some : tensor<4xf32>
}

// Doubles until the value reaches 20, but triples a 2.
// CHECK-LABEL: @control_flow
// CHECK-NEXT:  int64[] 24
func.func @control_flow() -> i64 {
  %one = armedge.literal 1 : i64
  %two = armedge.literal 2 : i64
  %y = armedge.while %one, %two : (i64, i64) -> i64 {
  ^bb0(%n: i64, %factor: i64):
    %end = armedge.literal 20 : i64
    %more = armedge.binary lt %n, %end : (i64, i64) -> i1
    armedge.yield %more : i1
  }, {
  ^bb0(%n: i64, %factor: i64):
    %same = armedge.binary eq %n, %factor : (i64, i64) -> i1
    %next = armedge.cond %same, %n, %factor : (i1, i64, i64) -> i64 {
    ^bb0(%a: i64, %b: i64):
      %six = armedge.literal 6 : i64
      armedge.yield %six : i64
    }, {
    ^bb0(%a: i64, %b: i64):
      %product = armedge.binary mul %a, %b : (i64, i64) -> i64
      armedge.yield %product : i64
    }
    armedge.yield %next : i64
  }
  return %y : i64
}

// Boxes 0 and 1 overlap by exactly a half, and 1 and 2 by two thirds. Equal scores keep their order.
// CHECK-LABEL: @suppression
// CHECK-NEXT:  int64[2, 4] 0 1 3 -1 2 0 -1 -1
func.func @suppression() -> tensor<2x4xi64> {
  %boxes = armedge.parameter "boxes"
      = dense<[[0.0, 0.0, 1.0, 1.0], [0.0, 0.0, 2.0, 1.0], [0.0, 0.0, 3.0, 1.0], [5.0, 5.0, 6.0, 6.0]]> : tensor<4x4xf32>
  %scores = armedge.parameter "scores" = dense<[[0.5, 0.5, 0.5, 0.25], [0.25, 0.5, 0.75, 1.0]]> : tensor<2x4xf32>
  %eligible = armedge.parameter "eligible" = dense<[[true, true, true, true], [true, true, true, false]]> : tensor<2x4xi1>
  %keep = armedge.nms %boxes, %scores, %eligible {count = 4, threshold = 0.5}
      : (tensor<4x4xf32>, tensor<2x4xf32>, tensor<2x4xi1>) -> tensor<2x4xi64>
  return %keep : tensor<2x4xi64>
}
