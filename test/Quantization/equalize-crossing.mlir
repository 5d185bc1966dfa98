// RUN: %python -c "import numpy as np; np.save(r'%t.npy', np.random.default_rng(0).uniform(-1, 1, (8, 256, 2)).astype('f'))"
// RUN: armedge-opt %s --split-input-file --armedge-equalize="samples=%t.npy cross-activations" \
// RUN:   --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s
// RUN: armedge-opt %s --split-input-file --armedge-equalize=samples=%t.npy | FileCheck %s --check-prefix=PLAIN

// PLAIN-NOT: constant

!t = tensor<1x256x2xf32>
!w = tensor<2x2xf32>
// CHECK-LABEL: func @hardswish
// CHECK:         %[[X:.+]] = armedge.linear
// CHECK:         %[[CUT:.+]] = armedge.clamp %[[X]] {armedge.scheme = "int8"{{.*}}loc("act")
// CHECK:         %[[S:.+]] = armedge.parameter "inverses" {{.*}}dense<{{\[\[\[}}1.000000e+00, 0.01
// CHECK:         %[[UNDONE:.+]] = armedge.binary mul %[[CUT]], %[[S]] {armedge.scheme = "int8"}{{.*}}loc("act")
// CHECK:         %[[GATE:.+]] = armedge.pointwise %[[UNDONE]] {armedge.scheme = "int8"}
// CHECK:           armedge.unary hardswish
// CHECK:           armedge.binary div
// CHECK:         %[[Y:.+]] = armedge.binary mul %[[CUT]], %[[GATE]] {armedge.scheme = "int8"}{{.*}}loc("act")
// CHECK:         armedge.linear %[[Y]]
func.func @hardswish(%x: !t) -> !t {
  %a = armedge.parameter "first" = dense<[[100.0, 0.0], [0.0, 1.0]]> : !w
  %0 = armedge.linear %x, %a : (!t, !w) -> !t
  %1 = armedge.unary hardswish %0 {armedge.scheme = "int8"} : (!t) -> !t loc("act")
  %b = armedge.parameter "second" = dense<[[0.1, 100.0], [0.1, -100.0]]> : !w
  %2 = armedge.linear %1, %b : (!t, !w) -> !t
  return %2 : !t
}

// -----

!t = tensor<1x256x2xf32>
!w = tensor<2x2xf32>
// A product takes the factors for nothing.
// CHECK-LABEL: func @product
// CHECK:         armedge.parameter "first" constant
// CHECK-NOT:     inverses
func.func @product(%x: !t) -> !t {
  %a = armedge.parameter "first" = dense<[[100.0, 0.0], [0.0, 1.0]]> : !w
  %0 = armedge.linear %x, %a : (!t, !w) -> !t
  %1 = armedge.binary mul %0, %x : (!t, !t) -> !t
  %b = armedge.parameter "second" = dense<[[1.0, 100.0], [1.0, -100.0]]> : !w
  %2 = armedge.linear %1, %b : (!t, !w) -> !t
  return %2 : !t
}

// -----

!t = tensor<1x256x2xf32>
!w = tensor<2x2xf32>
// CHECK-LABEL: func @branch
// CHECK:         %[[X:.+]] = armedge.linear
// CHECK:         %[[S:.+]] = armedge.parameter "inverses"
// CHECK:         %[[UNDONE:.+]] = armedge.binary mul %[[X]], %[[S]]
// CHECK:         %[[Y:.+]] = armedge.linear %[[X]]
// CHECK:         armedge.binary add %[[UNDONE]], %[[Y]]
func.func @branch(%x: !t) -> !t {
  %a = armedge.parameter "first" = dense<[[100.0, 0.0], [0.0, 1.0]]> : !w
  %0 = armedge.linear %x, %a : (!t, !w) -> !t
  %b = armedge.parameter "second" = dense<[[0.1, 100.0], [0.1, -100.0]]> : !w
  %1 = armedge.linear %0, %b : (!t, !w) -> !t
  %2 = armedge.binary add %0, %1 : (!t, !t) -> !t
  return %2 : !t
}

// -----

!t = tensor<1x256x2xf32>
!w = tensor<2x2xf32>
// CHECK-LABEL: func @left_alone
// CHECK-NOT:     constant
func.func @left_alone(%x: !t) -> (!t, !t, !t, !t, !t) {
  %a = armedge.parameter "first" = dense<[[100.0, 0.0], [0.0, 1.0]]> : !w
  %b = armedge.parameter "second" = dense<[[0.1, 100.0], [0.1, -100.0]]> : !w
  // The function does not end as a straight line.
  %0 = armedge.linear %x, %a : (!t, !w) -> !t
  %1 = armedge.unary tanh %0 : (!t) -> !t
  %2 = armedge.linear %1, %b : (!t, !w) -> !t
  // It does not pass through 0.
  %3 = armedge.linear %x, %a : (!t, !w) -> !t
  %4 = armedge.unary softplus %3 {coefficients = array<f64: 1.0, 20.0>} : (!t) -> !t
  %5 = armedge.linear %4, %b : (!t, !w) -> !t
  // A square would take each factor twice.
  %6 = armedge.linear %x, %a : (!t, !w) -> !t
  %7 = armedge.binary mul %6, %6 : (!t, !t) -> !t
  %8 = armedge.linear %7, %b : (!t, !w) -> !t
  // The small channel does not matter to the reader.
  %c = armedge.parameter "even" = dense<[[1.0, 1.0], [1.0, -1.0]]> : !w
  %9 = armedge.linear %x, %a : (!t, !w) -> !t
  %10 = armedge.unary silu %9 : (!t) -> !t
  %11 = armedge.linear %10, %c : (!t, !w) -> !t
  // The gate would have a jump.
  %12 = armedge.linear %x, %a : (!t, !w) -> !t
  %13 = armedge.unary threshold %12 {coefficients = array<f64: -0.5, 0.0>} : (!t) -> !t
  %14 = armedge.linear %13, %b : (!t, !w) -> !t
  return %2, %5, %8, %11, %14 : !t, !t, !t, !t, !t
}

// -----

!t = tensor<1x256x2xf32>
// CHECK-LABEL: func @hardsigmoid
// CHECK-DAG:     armedge.parameter "first" {{.*}}dense<{{\[\[}}1.000000e+00, 0.000000e+00], [0.000000e+00, 2.000000e+00]]>
// CHECK-DAG:     dense<5.000000e-01> : tensor<2xf32>
// CHECK:         armedge.clamp %{{.*}} {max = 1.000000e+00 : f64, min = 0.000000e+00 : f64}
func.func @hardsigmoid(%x: !t) -> !t {
  %a = armedge.parameter "first" = dense<[[6.0, 0.0], [0.0, 12.0]]> : tensor<2x2xf32>
  %0 = armedge.linear %x, %a : (!t, tensor<2x2xf32>) -> !t
  %1 = armedge.unary hardsigmoid %0 : (!t) -> !t
  return %1 : !t
}
