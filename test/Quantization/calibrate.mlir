// RUN: rm -rf %t && split-file %s %t && cd %t && %python samples.py
// DEFINE: %{observe} = armedge-opt --armedge-annotate --armedge-share-qspecs
// DEFINE: %{ranges} = %{observe} --armedge-choose-ranges=samples=same.npy

// Rounding to the nearest code leaves the stored values alone.
// RUN: %{ranges} same.mlir --armedge-round-weights | FileCheck %s --check-prefix=NEAREST
// NEAREST: armedge.parameter "w" {{.*}}dense<{{\[\[}}4.000000e-01, 4.000000e-01, 4.000000e-01, 1.270000e+02]]>
// NEAREST: armedge.observe "w" {{.*}}!quant.uniform<i8<-127:127>:f32:0, {1.000000e+00}>

// Three weights are on one input. Rounded alone, each 0.4 would become 0. Now one
// stands for their sum, with a scale that is fitted to it.
// RUN: %{ranges} same.mlir --armedge-round-weights='samples=same.npy compensate-rounding' | tee rounded.mlir \
// RUN:   | FileCheck %s --check-prefix=GPTQ
// GPTQ: armedge.parameter "w" {{.*}}dense<{{.*}}1.187500e+00, {{.*}}127.0625]]>
// GPTQ: armedge.observe "w" {{.*}}armedge.exact = dense<{{\[\[}}4.000000e-01, 4.000000e-01, 4.000000e-01, 1.270000e+02]]>
// GPTQ: armedge.linear {{.*}}armedge.bias_shift = array<f64:

// The IR between the passes holds all that the next one needs.
// RUN: armedge-opt rounded.mlir --armedge-correct-bias > steps.mlir
// RUN: %{observe} same.mlir --armedge-calibrate='samples=same.npy compensate-rounding' | diff - steps.mlir
// RUN: FileCheck %s --check-prefix=DONE --implicit-check-not=armedge.exact --implicit-check-not=armedge.bias_shift \
// RUN:   --implicit-check-not=armedge.input_means < steps.mlir
// DONE: armedge.parameter "bias"
// RUN: armedge-opt steps.mlir --armedge-calibrate='samples=same.npy report' 2>&1 | FileCheck %s --check-prefix=AGAIN
// AGAIN: remark: {{.*}} unchanged

//--- same.mlir
func.func @main(%x: tensor<1x4xf32>) -> tensor<1x1xf32> {
  %w = armedge.parameter "w" = dense<[[0.4, 0.4, 0.4, 127.0]]> : tensor<1x4xf32>
  %0 = armedge.linear %x, %w : (tensor<1x4xf32>, tensor<1x4xf32>) -> tensor<1x1xf32>
  return %0 : tensor<1x1xf32>
}

// The weight 0.25 rounds to 0, and its share of the mean input goes to the bias:
// as computed from the means, and as measured on eight samples.
// RUN: %{observe} bias.mlir --armedge-choose-ranges=samples=ones.npy --armedge-round-weights --armedge-correct-bias \
// RUN:   | FileCheck %s --check-prefix=BIAS
// RUN: %{observe} bias.mlir --armedge-calibrate=samples=ones.npy | FileCheck %s --check-prefix=BIAS
// BIAS: %[[B:.+]] = armedge.parameter "bias" {{.*}}dense<2.500000e-01>
// BIAS: armedge.linear %{{.+}}, %{{.+}}, %[[B]]
// RUN: %{observe} bias.mlir --armedge-calibrate='samples=ones.npy correct-bias=false' | not grep bias

// RUN: not %{observe} bias.mlir --armedge-choose-ranges=samples=ones.npy --armedge-correct-bias 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ORDER
// ORDER: error: the weight 'w' is not rounded; run armedge-round-weights first

//--- bias.mlir
func.func @main(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %w = armedge.parameter "w" = dense<[[127.0, 0.25]]> : tensor<1x2xf32>
  %0 = armedge.linear %x, %w : (tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<1x1xf32>
  return %0 : tensor<1x1xf32>
}

//--- samples.py
import numpy as np

np.save("same", np.random.default_rng(0).normal(0, 1, (64, 2))[:, [0, 0, 0, 1]].astype(np.float32))
np.save("ones", np.ones((8, 2), np.float32))
