// A compile takes one function, so no pipeline may pass over a second.
// DEFINE: %{check} = --split-input-file --verify-diagnostics
// RUN: armedge-opt %s %{check} --armedge-prepare -o /dev/null
// RUN: armedge-opt %s %{check} --armedge-quantize -o /dev/null
// RUN: armedge-opt %s %{check} --armedge-to-tosa | FileCheck %s
// RUN: armedge-opt %s %{check} --armedge-assign-rules -o /dev/null
// RUN: armedge-opt %s %{check} --armedge-adopt-tosa -o /dev/null

// expected-error @below {{function 'decode' is public, but a model has one entry function, here 'main'; move it}}
func.func @decode(%x: tensor<2xi32>) -> tensor<2xi32> {
  return %x : tensor<2xi32>
}
func.func @main(%x: tensor<2xi32>) -> tensor<2xi32> {
  return %x : tensor<2xi32>
}

// -----

// A private function is no entry, even where it comes first.
// CHECK:      func @forward
// CHECK-NEXT:   call @npu0
func.func private @helper(%x: tensor<2xi32>) -> tensor<2xi32> {
  return %x : tensor<2xi32>
}
func.func @forward(%x: tensor<2xi32>) -> tensor<2xi32> {
  return %x : tensor<2xi32>
}
func.func private @declared()
