// RUN: %python -c "import numpy as np; np.save(r'%t.npy', np.random.default_rng(0).uniform(-1, 1, (8, 4, 2)).astype('f'))"
// DEFINE: %{bias} = [50.0] + [0.0] * 127
// DEFINE: %{model} = %python -c "print(open(r'%s').read().replace('BIAS', str(%{bias})))"
// DEFINE: %{split} = armedge-opt --armedge-assign-rules='rules={outliers = apart}' --armedge-split-outliers=samples=%t.npy

// RUN: %{model} | %{split} | FileCheck %s
// CHECK:      %[[MOST:.*]] = armedge.linear %arg0, {{[^{]*}} -> tensor<1x4x120xf32>
// CHECK-NEXT: armedge.unary silu %[[MOST]] :
// CHECK:      %[[LEFT:.*]] = armedge.linear {{.*}} tensor<2x120xf32>, tensor<2xf32>) -> tensor<1x4x2xf32>
// CHECK:      %[[FEW:.*]] = armedge.linear %arg0, {{.*}}scheme = "int8"} {{.*}} -> tensor<1x4x8xf32>
// CHECK-NEXT: armedge.unary silu %[[FEW]] {armedge.apart, armedge.scheme = "a16w8"}
// CHECK:      %[[RIGHT:.*]] = armedge.linear {{.*}}scheme = "a16w8"} {{.*}} tensor<2x8xf32>) -> tensor<1x4x2xf32>
// CHECK-NEXT: armedge.binary add %[[LEFT]], %[[RIGHT]] {armedge.apart, armedge.scheme = "a16w8"}

// It takes the rule, and outliers.
// RUN: %{model} | armedge-opt --armedge-split-outliers=samples=%t.npy | FileCheck %s --check-prefix=WHOLE
// REDEFINE: %{bias} = [0.5] + [0.0] * 127
// RUN: %{model} | %{split} | FileCheck %s --check-prefix=WHOLE
// WHOLE-NOT: armedge.binary

!t = tensor<1x4x2xf32>
!hidden = tensor<1x4x128xf32>
func.func @main(%x: !t) -> !t {
  %up = armedge.parameter "up" = dense<1.0> : tensor<128x2xf32>
  %bias = armedge.parameter "bias" = dense<BIAS> : tensor<128xf32>
  %down = armedge.parameter "down" = dense<1.0> : tensor<2x128xf32>
  %shift = armedge.parameter "shift" = dense<1.0> : tensor<2xf32>
  %0 = armedge.linear %x, %up, %bias : (!t, tensor<128x2xf32>, tensor<128xf32>) -> !hidden
  %1 = armedge.unary silu %0 : (!hidden) -> !hidden
  %2 = armedge.linear %1, %down, %shift : (!hidden, tensor<2x128xf32>, tensor<2xf32>) -> !t
  return %2 : !t
}
