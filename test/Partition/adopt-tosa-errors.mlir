// RUN: armedge-opt %s --split-input-file --verify-diagnostics --armedge-adopt-tosa | FileCheck %s

// CHECK-LABEL: func @no_tosa
// CHECK-NEXT: armedge.unary abs
func.func @no_tosa(%x: tensor<?xi32>) -> tensor<?xi32> {
  %0 = armedge.unary abs %x : (tensor<?xi32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}

// -----

func.func @mixed(%x: tensor<4xi32>) -> tensor<4xi32> {
  %0 = tosa.abs %x : (tensor<4xi32>) -> tensor<4xi32>
  // expected-error @below {{armedge.sort is no TOSA op}}
  %1 = armedge.sort %0 {axis = 0} : (tensor<4xi32>) -> tensor<4xi32>
  return %1 : tensor<4xi32>
}

// -----

func.func @float(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{tosa.abs computes in float, which ethos-u55-128 cannot}}
  %0 = tosa.abs %x : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

// expected-error @below {{input 'input_0' has the dynamic shape}}
func.func @dynamic_beyond_the_batch(%x: tensor<?x?xi32>) -> tensor<?x?xi32> {
  %0 = tosa.abs %x : (tensor<?x?xi32>) -> tensor<?x?xi32>
  return %0 : tensor<?x?xi32>
}

// -----

func.func @batch_of_one_is_too_small(%x: tensor<?x2xi32>) -> tensor<?x4xi32> {
  %shape = tosa.const_shape {values = dense<[-1, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
  // expected-error @below {{no static shape follows for tosa.reshape; check --input-shape}}
  %0 = tosa.reshape %x, %shape : (tensor<?x2xi32>, !tosa.shape<2>) -> tensor<?x4xi32>
  return %0 : tensor<?x4xi32>
}

// -----

// expected-error @below {{cannot have an input or output of type 'tensor<*xi32>'}}
func.func @unranked(%x: tensor<*xi32>) -> tensor<*xi32> {
  %0 = tosa.abs %x : (tensor<*xi32>) -> tensor<*xi32>
  return %0 : tensor<*xi32>
}

// -----

func.func @unsigned(%x: tensor<4xui8>) -> tensor<4xi32> {
  // expected-error @below {{tosa.cast has unsigned values, which TOSA reads as signed}}
  %0 = tosa.cast %x : (tensor<4xui8>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}
