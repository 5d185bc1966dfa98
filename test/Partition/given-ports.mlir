// RUN: armedge-opt %s --armedge-quantize-io --armedge-nhwc-io | FileCheck %s
// RUN: armedge-opt %s --armedge-quantize-io=types=int8 | FileCheck %s --check-prefix=ASKED

// What the file has at its boundary stays, unless the user asks for another type.
// CHECK:      func @main(%{{.*}}: tensor<1x2x3x4x!quant.uniform<u8:f32, 5.000000e-01:131>> {{.*}} -> (tensor<1x2x3x4xf32>
// CHECK-NEXT:   armedge.requantize
// CHECK-NEXT:   armedge.dequantize
// CHECK-NEXT:   return
// ASKED:      func @main(%{{.*}}: [[CODES:tensor<1x2x3x4x!quant.uniform<i8:f32, 5.000000e-01:3>>]] {{.*}} -> ([[CODES]]
// ASKED-NEXT:   return
!real = tensor<1x2x3x4xf32>
!codes = tensor<1x2x3x4x!quant.uniform<i8:f32, 0.5:3>>
func.func @main(%x: !real {armedge.given_type = !quant.uniform<u8:f32, 0.5:131>})
    -> (!real {armedge.given_type = f32}) attributes {armedge.given_layout} {
  %0 = armedge.quantize %x : (!real) -> !codes
  %1 = armedge.dequantize %0 : (!codes) -> !real
  return %1 : !real
}
