// RUN: armedge-opt %s --split-input-file --armedge-adopt-qparams --armedge-fold-padding --armedge-quantize | FileCheck %s

!t = tensor<1x2xf32>
!x = tensor<1x2x!quant.uniform<u8:f32, 0.5:130>>
!y = tensor<1x2x!quant.uniform<i8:f32, 0.25:-128>>
!w = !quant.uniform<i8<-127:127>:f32:0, {0.5, 0.125}>
// CHECK-LABEL: func @layer
// CHECK-NEXT:    %[[X:.+]] = armedge.quantize {{.*}} -> tensor<1x2x!quant.uniform<i8:f32, 5.000000e-01:2>>
// CHECK-NEXT:    %[[W:.+]] = armedge.parameter "w" {{.*}}dense<3> {{.*}}{5.000000e-01,1.250000e-01}>
// CHECK-NEXT:    %[[B:.+]] = armedge.parameter "b" {{.*}}dense<2.000000e+00> : tensor<2xf32>
// CHECK-NEXT:    %[[Y:.+]] = armedge.linear %[[X]], %[[W]], %[[B]] : {{.*}} -> {{.*}}2.500000e-01:-128>>
// CHECK-NEXT:    %[[R:.+]] = armedge.clamp %[[Y]]
// CHECK-NEXT:    %[[F:.+]] = armedge.dequantize %[[R]]
// CHECK-NEXT:    armedge.unary exp %[[F]] {armedge.keep_float}
func.func @layer(%x: !t) -> !t {
  %q = armedge.quantize %x : (!t) -> !x
  %d = armedge.dequantize %q : (!x) -> !t
  %w = armedge.parameter "w" = dense<3> : tensor<2x2xi8> as !w
  %dw = armedge.dequantize %w : (tensor<2x2x!w>) -> tensor<2x2xf32>
  %b = armedge.parameter "b" = dense<8> : tensor<2xi32> as !quant.uniform<i32:f32, 0.25>
  %db = armedge.dequantize %b : (tensor<2x!quant.uniform<i32:f32, 0.25>>) -> tensor<2xf32>
  %0 = armedge.linear %d, %dw, %db : (!t, tensor<2x2xf32>, tensor<2xf32>) -> !t
  %1 = armedge.clamp %0 {min = 0.0} : (!t) -> !t
  %2 = armedge.quantize %1 : (!t) -> !y
  %3 = armedge.dequantize %2 : (!y) -> !t
  %4 = armedge.unary exp %3 : (!t) -> !t
  return %4 : !t
}

// -----

!t = tensor<2xf32>
!x = tensor<2x!quant.uniform<i8:f32, 0.5>>
!y = tensor<2x!quant.uniform<i8:f32, 0.25>>
// CHECK-LABEL: func @quantized_boundary
// CHECK-NEXT:    %[[Y:.+]] = armedge.unary exp %arg0 {{.*}}2.500000e-01>>
// CHECK-NEXT:    return %[[Y]]
func.func @quantized_boundary(%x: !x) -> !y {
  %0 = armedge.dequantize %x : (!x) -> !t
  %1 = armedge.unary exp %0 : (!t) -> !t
  %2 = armedge.quantize %1 : (!t) -> !y
  return %2 : !y
}

// -----

!t = tensor<1x2xf32>
!x = tensor<1x2x!quant.uniform<i16:f32, 0.5:-32768>>
!w = !quant.uniform<u8:f32, 0.5:100>
// CHECK-LABEL: func @zero_points
// CHECK:         armedge.quantize {{.*}} -> tensor<1x2x!quant.uniform<i16{{.*}}:f32, 1.0000{{[0-9e+]*}}>>
// CHECK:         armedge.parameter "w" {{.*}}dense<3>
// CHECK-NOT:     keep_float
func.func @zero_points(%x: !t) -> !t {
  %q = armedge.quantize %x : (!t) -> !x
  %d = armedge.dequantize %q : (!x) -> !t
  %w = armedge.parameter "w" = dense<103> : tensor<2x2xui8> as !w
  %dw = armedge.dequantize %w : (tensor<2x2x!w>) -> tensor<2x2xf32>
  %0 = armedge.linear %d, %dw : (!t, tensor<2x2xf32>) -> !t
  %1 = armedge.quantize %0 : (!t) -> !x
  %2 = armedge.dequantize %1 : (!x) -> !t
  return %2 : !t
}
