// RUN: armedge-opt %s --split-input-file --verify-diagnostics --armedge-convert | FileCheck %s

!t = tensor<1x2xf32>
!w = tensor<2x2xf32>
// The second channel's bias would need 34 bits at a scale of 2^-10. The first one's only saturates the result.
// CHECK-LABEL: func @layer(%arg0: tensor<1x2xf32>) -> tensor<1x2xf32>
// CHECK-NEXT:    %[[X:.+]] = armedge.quantize %arg0 {{.*}} -> tensor<1x2x!quant.uniform<i8:f32, 5.000000e-01>>
// CHECK-NEXT:    %[[W:.+]] = armedge.parameter "w" {{.*}}dense<{{\[\[}}2, -4], [1, 0]]> {{.*}}:f32:0, {5.000000e-01,7.812500e-03}>
// CHECK-NEXT:    %[[B:.+]] = armedge.parameter "b" {{.*}} : tensor<2xf32>{{$}}
// CHECK-NEXT:    %[[Y:.+]] = armedge.linear %[[X]], %[[W]], %[[B]] : {{.*}} -> [[OUT:.*6.553600e\+04:3>>]]
// CHECK-NEXT:    %[[R:.+]] = armedge.clamp %[[Y]] {{.*}} -> [[OUT]]
// CHECK-NEXT:    %[[F:.+]] = armedge.dequantize %[[R]]
// CHECK-NEXT:    return %[[F]]
func.func @layer(%x: !t) -> !t {
  %0 = armedge.observe "x" %x {bits = 8, quantized_type = !quant.uniform<i8:f32, 0.5>} : (!t) -> !t
  %w = armedge.parameter "w" = dense<[[1.0, -2.0], [0.0078125, 0.0]]> : tensor<2x2xf32>
  %1 = armedge.observe "w" %w {bits = 8, symmetric, axis = 0,
      quantized_type = !quant.uniform<i8<-127:127>:f32:0, {0.5, 0.0009765625}>} : (!w) -> !w
  %b = armedge.parameter "b" = dense<[-1.0e30, 4194304.0]> : tensor<2xf32>
  %2 = armedge.linear %0, %1, %b {armedge.scheme = "int8"} : (!t, !w, tensor<2xf32>) -> !t
  %3 = armedge.clamp %2 {min = 0.0} : (!t) -> !t
  %4 = armedge.observe "y" %3 {bits = 8, quantized_type = !quant.uniform<i8:f32, 65536.0:3>} : (!t) -> !t
  return %4 : !t
}

// -----

!t = tensor<2xf32>
// CHECK-LABEL: func @borders
// CHECK-NEXT:    %[[X:.+]] = armedge.quantize
// CHECK-NEXT:    %[[WIDE:.+]] = armedge.requantize %[[X]] {{.*}} -> tensor<2x!quant.uniform<i16
// CHECK-NEXT:    %[[F:.+]] = armedge.dequantize %[[WIDE]]
// CHECK-NEXT:    %[[E:.+]] = armedge.unary exp %[[F]] {armedge.keep_float}
// CHECK-NEXT:    %[[Q:.+]] = armedge.quantize %[[E]] {{.*}} -> tensor<2x!quant.uniform<i8:f32, 5.000000e-01>>
// CHECK-NEXT:    armedge.concat %[[X]], %[[Q]]
func.func @borders(%x: !t) -> tensor<4xf32> {
  %0 = armedge.observe "x" %x {bits = 8, quantized_type = !quant.uniform<i8:f32, 0.5>} : (!t) -> !t
  %1 = armedge.observe "wide" %0 {bits = 16, symmetric, quantized_type = !quant.uniform<i16:f32, 0.125>} : (!t) -> !t
  %2 = armedge.unary exp %1 {armedge.keep_float} : (!t) -> !t
  %3 = armedge.observe "e" %2 {bits = 8, shares = "x"} : (!t) -> !t
  %4 = armedge.concat %0, %3 {axis = 0} : (!t, !t) -> tensor<4xf32>
  %5 = armedge.observe "y" %4 {bits = 8, shares = "x"} : (tensor<4xf32>) -> tensor<4xf32>
  return %5 : tensor<4xf32>
}

// -----

!t = tensor<2xf32>
// CHECK-LABEL: func @sharing_op_between_two_types
// CHECK:         %[[R:.+]] = armedge.requantize
// CHECK-NEXT:    armedge.clamp %[[R]]
func.func @sharing_op_between_two_types(%x: !t) -> !t {
  %0 = armedge.observe "x" %x {bits = 8, quantized_type = !quant.uniform<i8:f32, 0.5>} : (!t) -> !t
  %1 = armedge.clamp %0 {min = 0.0} : (!t) -> !t
  %2 = armedge.observe "y" %1 {bits = 8, quantized_type = !quant.uniform<i8:f32, 0.25>} : (!t) -> !t
  return %2 : !t
}

// -----

func.func @not_calibrated(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @below {{the range of 'x' is not known}}
  %0 = armedge.observe "x" %x {bits = 8} : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

func.func @forward_reference(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @below {{expected an earlier observer named 'y'}}
  %0 = armedge.observe "x" %x {bits = 8, shares = "y"} : (tensor<2xf32>) -> tensor<2xf32>
  %1 = armedge.observe "y" %0 {bits = 8} : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}
