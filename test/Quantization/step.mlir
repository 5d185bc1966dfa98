// DEFINE: %{scheme} = int8 per-tensor step 0.5
// DEFINE: %{round} = armedge-opt %s --armedge-assign-rules='scheme={%{scheme}}' --armedge-annotate --armedge-round-weights

// The root mean squares of the rows are 1 and 7, and that of both is 5.
// RUN: %{round} | FileCheck %s --check-prefix=TENSOR
// TENSOR: armedge.observe "w" {{.*}}:f32, 2.500000e+00>
// REDEFINE: %{scheme} = int8 step 0.5
// RUN: %{round} | FileCheck %s --check-prefix=CHANNEL
// CHANNEL: armedge.observe "w" {{.*}}{5.000000e-01,3.500000e+00}>

// The step grows where it would clip.
// REDEFINE: %{scheme} = a8w4 per-tensor step 0.1
// RUN: %{round} | FileCheck %s --check-prefix=UNCLIPPED
// UNCLIPPED: armedge.observe "w" {{.*}}:f32, 1.000000e+00>

// REDEFINE: %{scheme} = int8 step 0
// RUN: not %{round} 2>&1 | FileCheck %s --check-prefix=ERROR
// REDEFINE: %{scheme} = int8 step nan
// RUN: not %{round} 2>&1 | FileCheck %s --check-prefix=ERROR
// REDEFINE: %{scheme} = int8 rank
// RUN: not %{round} 2>&1 | FileCheck %s --check-prefix=ERROR
// ERROR: unknown scheme '{{.*}}'; after 'int8' may stand per-tensor, sparse, 'step S' with S above 0 and up to 4,

func.func @main(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = armedge.parameter "w" = dense<[[1.0, -1.0], [7.0, 7.0]]> : tensor<2x2xf32>
  %0 = armedge.linear %x, %w : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  return %0 : tensor<1x2xf32>
}
