// RUN: rm -rf %t && split-file %s %t && cd %t && %python samples.py
// DEFINE: %{observe} = armedge-opt --armedge-annotate --armedge-share-qspecs

// RUN: %{observe} tail.mlir --armedge-choose-ranges='samples=tail.npy observer=minmax' | FileCheck %s --check-prefix=MINMAX
// MINMAX: armedge.observe "input_0" {{.*}}!quant.uniform<i8:f32, 2.000000e+00:-128>
// RUN: %{observe} tail.mlir --armedge-choose-ranges='samples=tail.npy observer=percentile' | FileCheck %s --check-prefix=PERCENTILE
// PERCENTILE: armedge.observe "input_0" {{.*}}!quant.uniform<i8:f32, 0.39{{.*}}:-128>
// One outlier of 510 among values up to 100 is clipped, but not to them.
// RUN: %{observe} tail.mlir --armedge-choose-ranges=samples=tail.npy | FileCheck %s --check-prefix=HISTOGRAM
// HISTOGRAM: armedge.observe "input_0" {{.*}}!quant.uniform<i8:f32, 1.{{[0-9]+}}:-128>

// A large tensor's bulk is sampled, but no stride may skip an outlier channel.
// RUN: %{observe} tail.mlir --armedge-choose-ranges='samples=outlier.npy observer=percentile' | FileCheck %s --check-prefix=OUTLIER
// OUTLIER: armedge.observe "input_0" {{.*}}!quant.uniform<i8:f32, 2.000000e+00:-128>

// RUN: not %{observe} tail.mlir --armedge-choose-ranges 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: error: a float model needs samples {{.*}} --calibration
// RUN: not %{observe} tail.mlir --armedge-choose-ranges=observer=mse 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: unknown observer 'mse'; use histogram, percentile or minmax

//--- tail.mlir
!t = tensor<1x65536xf32>
func.func @main(%x: !t) -> !t {
  %0 = armedge.binary mul %x, %x : (!t, !t) -> !t
  return %0 : !t
}

// No codes go to what a clamp, a slice or a saturating function discards.
// RUN: %{observe} discard.mlir --armedge-choose-ranges=samples=wide.npy | FileCheck %s --check-prefix=DISCARD
// DISCARD: armedge.observe "before_clamp" {{.*}}!quant.uniform<i8:f32, 0.0235{{.*}}:-128>
// DISCARD: armedge.observe "before_tanh" {{.*}}!quant.uniform<i8:f32, 0.0{{[1-3]}}

//--- discard.mlir
!t = tensor<1x4096xf32>
func.func @main(%x: !t) -> (!t, !t) {
  %0 = armedge.unary neg %x : (!t) -> !t loc("before_clamp")
  %1 = armedge.clamp %0 {min = 0.0, max = 6.0} : (!t) -> !t
  %2 = armedge.binary add %x, %x : (!t, !t) -> !t loc("before_tanh")
  %3 = armedge.unary tanh %2 : (!t) -> !t
  return %1, %3 : !t, !t
}

// A mask, however deep, leaves the scores before a softmax their resolution.
// RUN: %{observe} mask.mlir --armedge-choose-ranges=samples=scores.npy | FileCheck %s --check-prefix=MASK
// MASK: armedge.observe "mask" {{.*}}!quant.uniform<i8:f32, 0.0
// MASK: armedge.observe "masked" {{.*}}armedge.relevant_range = array<f64: -8.76{{[0-9]+}}, 0x7FF0000000000000>{{.*}}!quant.uniform<i8:f32, 0.04

//--- mask.mlir
!t = tensor<1x4xf32>
func.func @main(%x: !t) -> !t {
  %mask = armedge.parameter "mask" = dense<[[0.0, -1.0e4, -3.0e38, 0xFF800000]]> : tensor<1x4xf32>
  %0 = armedge.binary add %x, %mask : (!t, !t) -> !t loc("masked")
  %1 = armedge.softmax %0 {axis = 1} : (!t) -> !t
  return %1 : !t
}

// So it does ahead of a function that goes flat, whatever the observer.
// RUN: %{observe} flat.mlir --armedge-choose-ranges='samples=scores.npy observer=minmax' | FileCheck %s --check-prefix=FLAT
// FLAT: armedge.observe "masked" {{.*}}armedge.relevant_range = array<f64: -1{{[12]}}.{{[0-9]+}}, {{.*}}!quant.uniform<i8:f32, 0.05

//--- flat.mlir
!t = tensor<1x4xf32>
func.func @main(%x: !t) -> !t {
  %mask = armedge.parameter "mask" = dense<[[0.0, 0.0, 0.0, -1.0e9]]> : tensor<1x4xf32>
  %0 = armedge.binary add %x, %mask : (!t, !t) -> !t loc("masked")
  %1 = armedge.unary sigmoid %0 : (!t) -> !t
  return %1 : !t
}

// Five ones and the initial 250 add up to 255.
// RUN: %{observe} state.mlir --armedge-choose-ranges='samples=ones.npy observer=minmax' | FileCheck %s --check-prefix=STATE
// STATE: armedge.observe "input_1" {{.*}}!quant.uniform<i8:f32, 1.000000e+00:-128>
// STATE: armedge.observe "binary" {{.*}}!quant.uniform<i8:f32, 1.000000e+00:-128>

//--- state.mlir
!t = tensor<1x2xf32>
func.func @main(%x: !t, %old: !t {armedge.state = dense<250.0> : !t}) -> (!t, !t {armedge.state}) {
  %0 = armedge.binary add %x, %old : (!t, !t) -> !t
  return %0, %0 : !t, !t
}

// Weights and biases stay exact, and the op learns the means of its input.
// RUN: %{observe} means.mlir --armedge-choose-ranges=samples=ones.npy | FileCheck %s --check-prefix=MEANS
// MEANS: armedge.observe "w"
// MEANS-NOT: quantized_type
// MEANS-NEXT: armedge.linear %{{[0-9]+}}, %{{[0-9]+}} {armedge.input_means = array<f64: 1.000000e+00, 1.000000e+00>}

//--- means.mlir
func.func @main(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %w = armedge.parameter "w" = dense<[[127.0, 0.25]]> : tensor<1x2xf32>
  %0 = armedge.linear %x, %w : (tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<1x1xf32>
  return %0 : tensor<1x1xf32>
}

// The codes before and after a product by a positive number are the same.
// RUN: %{observe} factor.mlir --armedge-choose-ranges=samples=ones.npy | FileCheck %s --check-prefix=FACTOR
// FACTOR: armedge.observe "input_0" {{.*}}!quant.uniform<i8:f32, 0.003937{{.*}}:-128>
// FACTOR: armedge.observe "binary" {{.*}}!quant.uniform<i8:f32, 0.007874{{.*}}:-128>

//--- factor.mlir
!t = tensor<1x2xf32>
func.func @main(%x: !t) -> !t {
  %two = armedge.parameter "two" = dense<2.0> : tensor<1x1xf32>
  %0 = armedge.binary mul %x, %two : (!t, tensor<1x1xf32>) -> !t
  return %0 : !t
}

// The whole numbers 0 to 100 get two codes each.
// RUN: %{observe} tail.mlir --armedge-choose-ranges=samples=whole.npy | FileCheck %s --check-prefix=WHOLE
// WHOLE: armedge.observe "input_0" {{.*}}!quant.uniform<i8:f32, 5.000000e-01:-128>

// A small member with a reader of its own is rescaled into the cluster.
// RUN: %{observe} split.mlir --armedge-choose-ranges=samples=wide.npy --armedge-convert | FileCheck %s --check-prefix=SPLIT
// SPLIT: %[[SMALL:.+]] = armedge.unary sigmoid {{.*}} -> {{.*}}!quant.uniform<i8:f32, 0.0039
// SPLIT: %[[COARSE:.+]] = armedge.requantize %[[SMALL]]
// SPLIT: armedge.concat %{{.+}}, %[[COARSE]]

//--- split.mlir
!t = tensor<1x4096xf32>
func.func @main(%x: !t) -> (!t, tensor<2x4096xf32>) {
  %0 = armedge.unary sigmoid %x : (!t) -> !t
  %1 = armedge.concat %x, %0 {axis = 0} : (!t, !t) -> tensor<2x4096xf32>
  return %0, %1 : !t, tensor<2x4096xf32>
}

// RUN: %{observe} given.mlir --armedge-choose-ranges | FileCheck %s --check-prefix=GIVEN
// GIVEN-COUNT-2: armedge.observe {{.*}}!quant.uniform<i8:f32, 5.000000e-01:7>

//--- given.mlir
!t = tensor<1x2xf32>
func.func @main(%x: !t) -> !t {
  %0 = armedge.observe "x" %x {bits = 8, quantized_type = !quant.uniform<i8:f32, 0.5:7>} : (!t) -> !t
  %1 = armedge.clamp %0 {max = 1.0} : (!t) -> !t
  return %1 : !t
}

// RUN: %{observe} nan.mlir --armedge-choose-ranges=samples=scores.npy 2>&1 | FileCheck %s --check-prefix=NAN
// NAN: warning: {{.*}}this gives NaN on some calibration samples

//--- nan.mlir
func.func @main(%x: tensor<1x4xf32>) -> tensor<1x4xf32> {
  %0 = armedge.unary log %x : (tensor<1x4xf32>) -> tensor<1x4xf32>
  return %0 : tensor<1x4xf32>
}

//--- samples.py
import numpy as np

random = np.random.default_rng(0)
tail = random.uniform(0, 100, (32, 65536))
tail[0, 0] = 510
outlier = np.random.default_rng(1).exponential(1, (4, 65536))
outlier[:, 100 :: 13 * 64] = outlier[:, 200 :: 13 * 64] = 510
for name, samples in {
    "tail": tail,
    "wide": random.normal(0, 20, (4, 4096)),
    "scores": random.uniform(-1, 1, (8, 4)),
    "whole": random.integers(0, 101, (2, 65536)),
    "ones": np.ones((5, 2)),
    "outlier": outlier,
}.items():
    np.save(name, samples.astype(np.float32))
