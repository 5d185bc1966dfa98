// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 --armedge-merge-spectra --verify-diagnostics | FileCheck %s
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+fp --armedge-merge-spectra \
// RUN:   | FileCheck %s --check-prefix=FLOAT --implicit-check-not=armedge.log_spectrum
// FLOAT: func @two_convolutions

!signal = tensor<1x1x8xf32>
!kernel = tensor<3x1x2xf32>
!bins = tensor<1x3x4xf32>
!bands = tensor<1x2x4xf32>

// No band reads the last bin.
// CHECK-LABEL: func @two_convolutions
// CHECK:         %[[BASIS:.+]] = armedge.parameter {{.*}} : tensor<2x2x2xf32>
// CHECK:         %[[FILTERS:.+]] = armedge.parameter {{.*}}dense<{{\[}}[1.000000e+00, 5.000000e-01], [0.000000e+00, 2.000000e+00]]>
// CHECK:         %[[LOG:.+]] = armedge.log_spectrum %{{.+}}, %[[BASIS]], %[[FILTERS]] {eps = 0.0{{.*}}, exponent = 2.0{{.*}}, hop = 2 : i64, offset = 0.0
// CHECK-NEXT:    armedge.clamp %[[LOG]] {min = 0.000000e+00 : f64}
// CHECK:         armedge.permute {{.*}} -> tensor<1x2x4xf32>
// CHECK:         armedge.binary mul
// CHECK-NEXT:    return
func.func @two_convolutions(%x: !signal) -> !bands {
  %cos = armedge.parameter "cos" = dense<1.0> : !kernel
  %sin = armedge.parameter "sin" = dense<0.5> : !kernel
  %mel = armedge.parameter "mel" = dense<[[1.0, 0.5, 0.0], [0.0, 2.0, 0.0]]> : tensor<2x3xf32>
  %re = armedge.conv %x, %cos {stride = array<i64: 2>, dilation = array<i64: 1>, pad_before = array<i64: 0>, pad_after = array<i64: 0>} : (!signal, !kernel) -> !bins
  %im = armedge.conv %x, %sin {stride = array<i64: 2>, dilation = array<i64: 1>, pad_before = array<i64: 0>, pad_after = array<i64: 0>} : (!signal, !kernel) -> !bins
  %0 = armedge.binary mul %re, %re : (!bins, !bins) -> !bins
  %1 = armedge.binary mul %im, %im : (!bins, !bins) -> !bins
  %2 = armedge.binary add %0, %1 : (!bins, !bins) -> !bins
  %3 = armedge.matmul %mel, %2 : (tensor<2x3xf32>, !bins) -> !bands
  %4 = armedge.clamp %3 {min = 1.0} : (!bands) -> !bands
  %5 = armedge.unary log10 %4 : (!bands) -> !bands
  return %5 : !bands
}

!frames = tensor<2x4xf32>
!pairs = tensor<2x2x2xf32>
!power = tensor<2x2x1xf32>

// CHECK-LABEL: func @magnitudes_of_one_layer
// CHECK:         armedge.log_spectrum %{{[^,]+}}, %{{[^,]+}} {eps = 0.0{{.*}}, exponent = 1.0{{.*}}, hop = 4 : i64, offset = 1.0
func.func @magnitudes_of_one_layer(%x: !frames) -> !power {
  %w = armedge.parameter "w" = dense<-1.0> : tensor<4x4xf32>
  %0 = armedge.linear %x, %w : (!frames, tensor<4x4xf32>) -> !frames
  %1 = armedge.reshape %0 : (!frames) -> !pairs
  %2 = armedge.binary mul %1, %1 : (!pairs, !pairs) -> !pairs
  %3 = armedge.reduce sum %2 {axes = array<i64: 2>} : (!pairs) -> !power
  %4 = armedge.unary sqrt %3 : (!power) -> !power
  %5 = armedge.unary log1p %4 : (!power) -> !power
  return %5 : !power
}

// CHECK-LABEL: func @sum_across_frames
// CHECK-NOT:     armedge.log_spectrum
func.func @sum_across_frames(%x: !frames) -> tensor<1x4xf32> {
  %w = armedge.parameter "w" = dense<-1.0> : tensor<4x4xf32>
  %0 = armedge.linear %x, %w : (!frames, tensor<4x4xf32>) -> !frames
  %1 = armedge.binary mul %0, %0 : (!frames, !frames) -> !frames
  %2 = armedge.reduce sum %1 {axes = array<i64: 0>} : (!frames) -> tensor<1x4xf32>
  %3 = armedge.unary log %2 : (tensor<1x4xf32>) -> tensor<1x4xf32>
  return %3 : tensor<1x4xf32>
}

// CHECK-LABEL: func @two_signals_a_bias_or_a_rule
// CHECK-NOT:     armedge.log_spectrum
func.func @two_signals_a_bias_or_a_rule(%x: !frames, %y: !frames) -> (!frames, !frames, !frames) {
  %w = armedge.parameter "w" = dense<-1.0> : tensor<4x4xf32>
  %b = armedge.parameter "b" = dense<1.0> : tensor<4xf32>
  %re = armedge.linear %x, %w : (!frames, tensor<4x4xf32>) -> !frames
  %other = armedge.linear %y, %w : (!frames, tensor<4x4xf32>) -> !frames
  %biased = armedge.linear %x, %w, %b : (!frames, tensor<4x4xf32>, tensor<4xf32>) -> !frames
  %0 = armedge.binary mul %re, %re : (!frames, !frames) -> !frames
  %1 = armedge.binary mul %other, %other : (!frames, !frames) -> !frames
  %2 = armedge.binary mul %biased, %biased : (!frames, !frames) -> !frames
  %3 = armedge.binary add %0, %1 : (!frames, !frames) -> !frames
  %4 = armedge.binary add %0, %2 : (!frames, !frames) -> !frames
  %5 = armedge.binary add %0, %0 {armedge.keep_float} : (!frames, !frames) -> !frames
  %6 = armedge.unary log %3 : (!frames) -> !frames
  %7 = armedge.unary log %4 : (!frames) -> !frames
  %8 = armedge.unary log %5 : (!frames) -> !frames
  return %6, %7, %8 : !frames, !frames, !frames
}

// The floor is one of the power, and both logarithms come from one op.
// CHECK-LABEL: func @floor_and_maximum
// CHECK:         armedge.log_spectrum {{.*}}eps = 0.0{{.*}}, exponent = 1.0{{.*}}, floor = 4.0
// CHECK-NOT:     armedge.log_spectrum
// CHECK:         %[[PEAK:.+]] = armedge.reduce max %[[LOG:[0-9]+]]
// CHECK:         %[[FINITE:.+]] = armedge.clamp %[[PEAK]]
// CHECK:         %[[RESULT:.+]] = armedge.binary sub %[[LOG]], %[[FINITE]]
// CHECK:         return %[[RESULT]]
func.func @floor_and_maximum(%x: !frames) -> !power {
  %w = armedge.parameter "w" = dense<-1.0> : tensor<4x4xf32>
  %mel = armedge.parameter "mel" = dense<[[1.0, 0.5], [0.0, 2.0]]> : tensor<2x2xf32>
  %0 = armedge.linear %x, %w : (!frames, tensor<4x4xf32>) -> !frames
  %1 = armedge.reshape %0 : (!frames) -> !pairs
  %2 = armedge.binary mul %1, %1 : (!pairs, !pairs) -> !pairs
  %3 = armedge.reduce sum %2 {axes = array<i64: 2>} : (!pairs) -> !power
  %4 = armedge.unary sqrt %3 : (!power) -> !power
  %5 = armedge.clamp %4 {min = 2.0} : (!power) -> !power
  %6 = armedge.matmul %mel, %5 : (tensor<2x2xf32>, !power) -> !power
  %7 = armedge.reduce max %6 {axes = array<i64: 0, 1>} : (!power) -> tensor<1x1x1xf32>
  %8 = armedge.binary div %6, %7 : (!power, tensor<1x1x1xf32>) -> !power
  %9 = armedge.unary log %8 : (!power) -> !power
  return %9 : !power
}

// CHECK-LABEL: func @one_warning
// CHECK-NOT:     armedge.log_spectrum
func.func @one_warning(%x: !frames, %mask: !power) -> (!power, !power) {
  %w = armedge.parameter "w" = dense<-1.0> : tensor<4x4xf32>
  %0 = armedge.linear %x, %w : (!frames, tensor<4x4xf32>) -> !frames
  %1 = armedge.reshape %0 : (!frames) -> !pairs
  %2 = armedge.binary mul %1, %1 : (!pairs, !pairs) -> !pairs
  %3 = armedge.reduce sum %2 {axes = array<i64: 2>} : (!pairs) -> !power
  // expected-warning @below {{this step parts a spectrum from its logarithm}}
  %4 = armedge.binary mul %3, %mask : (!power, !power) -> !power
  %5 = armedge.unary log %4 : (!power) -> !power
  %6 = armedge.unary log1p %4 : (!power) -> !power
  return %5, %6 : !power, !power
}
