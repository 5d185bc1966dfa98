// RUN: armedge-opt %s --split-input-file --armedge-annotate --armedge-share-qspecs --armedge-infer-roles | FileCheck %s

// A bound is 31/32 of the mask, since an ordinary value may be added to it.
// However far a mask is scaled down, values above -1e3 are not taken for it.
// CHECK-LABEL: func @written_and_scaled
// CHECK: armedge.observe "filled" %{{[0-9]+}} {armedge.masks = array<f64: -3.100000e+04, 0x7FF0000000000000>
// CHECK: armedge.observe "flipped" %{{[0-9]+}} {armedge.masks = array<f64: 0xFFF0000000000000, 1.550000e+04>
// CHECK: armedge.observe "shallow" %{{[0-9]+}} {armedge.masks = array<f64: -9.687500e+02, 0x7FF0000000000000>
!t = tensor<1x4xf32>
func.func @written_and_scaled(%x: !t, %keep: tensor<1x4xi1>) -> (!t, !t) {
  %fill = armedge.parameter "fill" = dense<-32000.0> : !t
  %half = armedge.parameter "half" = dense<-0.5> : !t
  %tiny = armedge.parameter "tiny" = dense<1.0e-4> : !t
  %0 = armedge.where %keep, %x, %fill : (tensor<1x4xi1>, !t, !t) -> !t loc("filled")
  %1 = armedge.binary mul %0, %half : (!t, !t) -> !t loc("flipped")
  %2 = armedge.binary mul %0, %tiny : (!t, !t) -> !t loc("shallow")
  return %1, %2 : !t, !t
}

// -----

// Only a term that leaves some elements as they are, and lowers the others, is a mask.
// CHECK-LABEL: func @added
// CHECK: armedge.observe "masked" %{{[0-9]+}} {armedge.masks = array<f64: -3.100000e+04, 0x7FF0000000000000>
// CHECK: armedge.observe "offset" %{{[0-9]+}} {bits
// CHECK: armedge.observe "raised" %{{[0-9]+}} {bits
// CHECK: armedge.observe "computed_with" %{{[0-9]+}} {bits
// CHECK: armedge.observe "from_the_caller" %{{[0-9]+}} {armedge.masks = array<f64: -9.687500e+03, 0x7FF0000000000000>
!t = tensor<1x2xf32>
func.func @added(%x: !t) -> (!t, !t, !t, !t) {
  %mask = armedge.parameter "mask" = dense<[[0.0, -32000.0]]> : !t
  %means = armedge.parameter "means" = dense<[[20.0, -32000.0]]> : !t
  %y = armedge.cumsum %x {axis = 1} : (!t) -> !t
  %0 = armedge.binary add %y, %mask : (!t, !t) -> !t loc("masked")
  %1 = armedge.binary add %y, %means : (!t, !t) -> !t loc("offset")
  %2 = armedge.binary sub %y, %mask : (!t, !t) -> !t loc("raised")
  %3 = armedge.cumsum %0 {axis = 1} : (!t) -> !t loc("computed_with")
  %4 = armedge.binary add %y, %x : (!t, !t) -> !t loc("from_the_caller")
  return %1, %2, %3, %4 : !t, !t, !t, !t
}

// -----

// CHECK-LABEL: func @readers
// CHECK-DAG: armedge.observe "scores" %{{[0-9]+}} {armedge.softmax_axes = array<i64: 1>
// CHECK-DAG: armedge.observe "limit" %{{[0-9]+}} {armedge.threshold_of = "shares"
!t = tensor<1x2xf32>
func.func @readers(%x: !t) -> tensor<1x2xi1> {
  %limit = armedge.parameter "limit" = dense<0.5> : !t
  %0 = armedge.unary tanh %x : (!t) -> !t loc("scores")
  %1 = armedge.softmax %0 {axis = 1} : (!t) -> !t loc("shares")
  %2 = armedge.binary gt %1, %limit : (!t, !t) -> tensor<1x2xi1>
  return %2 : tensor<1x2xi1>
}
