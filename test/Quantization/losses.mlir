// RUN: rm -rf %t && split-file %s %t && cd %t && %python samples.py
// DEFINE: %{ranges} = --armedge-annotate --armedge-share-qspecs --armedge-choose-ranges=samples=pairs.npz

// Each step of a loss asks for 16 bits, and a sum of products does not.
// RUN: armedge-opt loss.mlir %{ranges} | FileCheck %s --check-prefix=INT8
// INT8: armedge.observe "gap" {{.*}}armedge.needs_int16
// INT8: armedge.observe "square" {{.*}}armedge.needs_int16
// INT8: armedge.observe "loss" {{.*}}armedge.needs_int16
// INT8-NOT: armedge.needs_int16

// The loss of 4 then has codes up to 512, while the product of 8 ends there.
// RUN: armedge-opt loss.mlir --armedge-assign-rules=scheme=a16w8 %{ranges} | FileCheck %s --check-prefix=INT16
// INT16: func.func @main{{.*}}{armedge.seen_range = array<f64: 0.000000e+00, 4.000000e+00>}, tensor<1x1xf32>)
// INT16: armedge.observe "loss" {{.*}}!quant.uniform<i16:f32, 0.015{{[6-9]}}
// INT16: armedge.observe "product" {{.*}}!quant.uniform<i16:f32, 2.{{[45][0-9]+}}E-4>

//--- loss.mlir
!t = tensor<1x4xf32>
func.func @main(%x: !t, %y: !t) -> (tensor<1x1xf32>, tensor<1x1xf32>) {
  %0 = armedge.binary sub %x, %y : (!t, !t) -> !t loc("gap")
  %1 = armedge.binary mul %0, %0 : (!t, !t) -> !t loc("square")
  %2 = armedge.reduce sum %1 {axes = array<i64: 1>} : (!t) -> tensor<1x1xf32> loc("loss")
  %3 = armedge.binary mul %x, %y : (!t, !t) -> !t
  %4 = armedge.reduce sum %3 {axes = array<i64: 1>} : (!t) -> tensor<1x1xf32> loc("product")
  return %2, %4 : tensor<1x1xf32>, tensor<1x1xf32>
}

//--- samples.py
import numpy as np

np.savez("pairs.npz", np.full((8, 1, 4), 2, np.float32), np.ones((8, 1, 4), np.float32))
