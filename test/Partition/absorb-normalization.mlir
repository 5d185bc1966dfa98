// RUN: %python -c "import numpy as np; np.save(r'%t.npy', (np.random.default_rng(0).uniform(-1, 1, (8, 16, 2)) * [4, 0.5] + [1000, 0]).astype('f'))"
// RUN: armedge-opt %s --split-input-file --verify-diagnostics --armedge-absorb-normalization=samples=%t.npy | FileCheck %s
// RUN: armedge-opt %s --split-input-file --verify-diagnostics \
// RUN:   --armedge-absorb-normalization="samples=%t.npy types=int16:0.1" | FileCheck %s --check-prefix=SCALE
// RUN: armedge-opt %s --split-input-file --verify-diagnostics --armedge-absorb-normalization=samples=%t.npy \
// RUN:   --armedge-quantize-io=types=float32 | FileCheck %s --check-prefix=FLOAT

// SCALE-NOT: armedge.normalization
// FLOAT-NOT: armedge.normalization

!t = tensor<1x16x2xf32>
!c = tensor<2xf32>
// CHECK-LABEL: func @standardized
// CHECK-SAME:    armedge.normalization = {axis = 2 : i64, gains = array<f64: 2.500000e-01, 2.000000e+00>, means = array<f64: 1.000000e+03, {{-?}}0.000000e+00>}
// CHECK-NEXT:    return %arg0
// FLOAT-LABEL: func @standardized(%arg0: tensor<1x16x2xf32>)
// FLOAT:         armedge.binary sub %arg0, %{{.+}} {armedge.cpu = ""}
// FLOAT:         armedge.binary mul
func.func @standardized(%x: !t) -> !t {
  %mean = armedge.parameter "mean" = dense<[1000.0, 0.0]> : !c
  %0 = armedge.binary sub %x, %mean : (!t, !c) -> !t
  %gain = armedge.parameter "gain" = dense<[0.25, 2.0]> : !c
  %1 = armedge.binary mul %0, %gain : (!t, !c) -> !t
  return %1 : !t
}

// -----

!t = tensor<1x16x2xf32>
!c = tensor<2xf32>
// CHECK-LABEL: func @also_raw
// CHECK:         %[[FACTORS:.+]] = armedge.parameter "factors" {{.*}}[4.000000e+00, 5.000000e-01]
// CHECK:         %[[SCALED:.+]] = armedge.binary mul %arg0, %[[FACTORS]]
// CHECK:         %[[OFFSETS:.+]] = armedge.parameter "offsets" {{.*}}[1.000000e+03, 0.000000e+00]
// CHECK:         %[[RAW:.+]] = armedge.binary add %[[SCALED]], %[[OFFSETS]]
// CHECK:         return %arg0, %[[RAW]]
func.func @also_raw(%x: !t) -> (!t, !t) {
  %mean = armedge.parameter "mean" = dense<[1000.0, 0.0]> : !c
  %0 = armedge.binary sub %x, %mean : (!t, !c) -> !t
  %gain = armedge.parameter "gain" = dense<[0.25, 2.0]> : !c
  %1 = armedge.binary mul %0, %gain : (!t, !c) -> !t
  return %1, %x : !t, !t
}

// -----

!t = tensor<1x16x2xf32>
!c = tensor<2xf32>
// CHECK-LABEL: func @loses_nothing(%arg0: tensor<1x16x2xf32>)
// CHECK:         armedge.binary mul
func.func @loses_nothing(%x: !t) -> !t {
  %gain = armedge.parameter "gain" = dense<[0.25, 0.5]> : !c
  %0 = armedge.binary mul %x, %gain : (!t, !c) -> !t
  return %0 : !t
}

// -----

!t = tensor<1x16x2xf32>
!c = tensor<2xf32>
// CHECK-LABEL: func @stays_float(%arg0: tensor<1x16x2xf32>)
// CHECK:         armedge.binary sub
func.func @stays_float(%x: !t) -> !t {
  %mean = armedge.parameter "mean" = dense<[1000.0, 0.0]> : !c
  %0 = armedge.binary sub %x, %mean {armedge.keep_float} : (!t, !c) -> !t
  return %0 : !t
}

// -----

// expected-error @below {{an axis of a real input, with a mean and a positive gain for each feature}}
func.func @bad_mark(%x: tensor<2xf32> {armedge.normalization = {axis = 0, gains = array<f64: 1.0, 1.0>, means = array<f64: 0.0>}}) {
  return
}
