// RUN: armedge-opt %s --armedge-annotate | FileCheck %s

// Codes that came with the model keep their 16 bits behind a permute.
// CHECK:      %[[MOVED:.+]] = armedge.permute
// CHECK-NEXT: %[[SEEN:.+]] = armedge.observe {{.*}} %[[MOVED]] {bits = 16
// CHECK-NEXT: armedge.unary tanh %[[SEEN]]
func.func @main(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = armedge.observe "x" %x {bits = 16, quantized_type = !quant.uniform<i16:f32, 0.5>}
      : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %1 = armedge.permute %0 {order = array<i64: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %2 = armedge.unary tanh %1 : (tensor<3x2xf32>) -> tensor<3x2xf32>
  return %2 : tensor<3x2xf32>
}
