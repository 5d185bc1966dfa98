// RUN: armedge-opt %s --split-input-file --armedge-tag-io-quant=report=true 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REPORT < %t

// With the tags stripped, the output prints exactly as the input does.
// DEFINE: %{strip} = sed -E 's/armedge\.cpu = "[^"]*"(, )?//; s/, }/}/; s/ \{\}//'
// RUN: armedge-opt %s --split-input-file | %{strip} > %t.input
// RUN: armedge-opt %s --split-input-file --armedge-tag-io-quant | %{strip} | diff %t.input -

!f = tensor<4xf32>
!q = tensor<4x!quant.uniform<i8:f32, 0.5>>
!c = tensor<4x!quant.uniform<i8:f32:0, {0.5, 0.5, 0.25, 1.0}>>

// REPORT: armedge-tag-io-quant: changed
// CHECK-LABEL: func @every_port
// CHECK-NEXT: armedge.quantize %arg0 {armedge.cpu = ""}
// CHECK-NEXT: armedge.quantize %arg1 {armedge.cpu = ""}
// CHECK-NEXT: armedge.binary add %0, %0 :
// CHECK-NEXT: armedge.dequantize %2 {armedge.cpu = ""}
// CHECK-NEXT: armedge.dequantize %1 {armedge.cpu = ""}
func.func @every_port(%x: !f, %y: !f) -> (!f, !f) {
  %0 = armedge.quantize %x : (!f) -> !q
  %1 = armedge.quantize %y : (!f) -> !c
  %2 = armedge.binary add %0, %0 : (!q, !q) -> !q
  %3 = armedge.dequantize %2 : (!q) -> !f
  %4 = armedge.dequantize %1 : (!c) -> !f
  return %3, %4 : !f, !f
}

// -----

!f = tensor<4xf32>
!q = tensor<4x!quant.uniform<i8:f32, 0.5>>

// REPORT: armedge-tag-io-quant: unchanged
// CHECK-LABEL: func @inner_conversions
// CHECK-NOT: armedge.cpu
func.func @inner_conversions(%x: !q) -> !q {
  %0 = armedge.dequantize %x : (!q) -> !f
  %1 = armedge.unary exp %0 : (!f) -> !f
  %2 = armedge.quantize %1 : (!f) -> !q
  return %2 : !q
}
