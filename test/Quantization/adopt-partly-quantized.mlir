// RUN: armedge-opt %s --armedge-adopt-qparams=has-samples | FileCheck %s --implicit-check-not=keep_float
// RUN: armedge-opt %s --armedge-adopt-qparams | FileCheck %s --check-prefix=WITHOUT

// WITHOUT: armedge.unary exp {{.*}}keep_float

!t = tensor<2xf32>
!x = tensor<2x!quant.uniform<i8:f32, 0.5>>
// CHECK:      func @main(%{{.*}}: tensor<2xf32>) -> tensor<2xf32> {
// CHECK-NEXT:   armedge.observe {{.*}}5.000000e-01
// CHECK-NEXT:   armedge.unary exp
func.func @main(%x: !t) -> !t attributes {armedge.partly_quantized} {
  %q = armedge.quantize %x : (!t) -> !x
  %d = armedge.dequantize %q : (!x) -> !t
  %0 = armedge.unary exp %d : (!t) -> !t
  return %0 : !t
}
