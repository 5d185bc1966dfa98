// RUN: %python -c "import numpy as np; np.save(r'%t.npy', np.random.default_rng(0).normal(3, 1, (8, 4, 6)).astype('f'))"
// RUN: armedge-opt %s --armedge-assign-rules='scheme={a16w8 rank 2}' --armedge-factor-weights=samples=%t.npy | FileCheck %s
// RUN: armedge-opt %s --armedge-assign-rules='rules={weight w = a16w8 rank 2}' --armedge-factor-weights | FileCheck %s

// Two layers of rank 3 would have as many weights as one.
// RUN: armedge-opt %s --armedge-assign-rules='scheme={int8 rank 3}' --armedge-factor-weights | FileCheck %s --check-prefix=WHOLE
// WHOLE-NOT: encoder

!t = tensor<1x4x6xf32>
// Both layers share the factors, and the rank has done its work.
// CHECK:     %[[ENCODER:.*]] = armedge.parameter "w.encoder" {{.*}} : tensor<2x6xf32>
// CHECK:     %[[DECODER:.*]] = armedge.parameter "w.decoder" {{.*}} : tensor<6x2xf32>
// CHECK:     %[[A:.*]] = armedge.linear %arg0, %[[ENCODER]], {{.*}} {armedge.{{.*}}scheme = "a16w8"} {{.*}} -> tensor<1x4x2xf32>
// CHECK:     %[[B:.*]] = armedge.linear %[[A]], %[[DECODER]],
// CHECK:     %[[C:.*]] = armedge.linear %[[B]], %[[ENCODER]],
// CHECK:     armedge.linear %[[C]], %[[DECODER]],
func.func @main(%x: !t) -> !t {
  %w = armedge.parameter "w" = dense<0.25> : tensor<6x6xf32>
  %0 = armedge.linear %x, %w : (!t, tensor<6x6xf32>) -> !t
  %1 = armedge.linear %0, %w : (!t, tensor<6x6xf32>) -> !t
  return %1 : !t
}
