// RUN: armedge-opt %s --armedge-separate-tables \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U55 --implicit-check-not=tosa.concat
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u85-256 --armedge-separate-tables \
// RUN:   | FileCheck %s --check-prefixes=CHECK,U85 --implicit-check-not=tosa.concat
// RUN: armedge-opt %s --armedge-set-target=target=tosa-1.0+int --armedge-separate-tables=report=true 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// PLAIN: armedge-separate-tables: unchanged

// CHECK-LABEL: func @wrapped_index(
// CHECK: %[[INDEX:.+]] = tosa.cast
// U55: tosa.table %[[INDEX]]
// U85: %[[COPY:.+]] = tosa.concat %[[INDEX]] {
// U85: tosa.table %[[COPY]]
func.func @wrapped_index(%x: tensor<16xi32>) -> tensor<16xi8> {
  %table8 = "tosa.const"() <{values = dense<1> : tensor<256xi8>}> : () -> tensor<256xi8>
  %0 = tosa.cast %x  : (tensor<16xi32>) -> tensor<16xi8>
  %1 = tosa.table %0, %table8  : (tensor<16xi8>, tensor<256xi8>) -> tensor<16xi8>
  return %1 : tensor<16xi8>
}

// CHECK-LABEL: func @two_tables(
// CHECK: %[[INDEX:.+]] = tosa.rescale
// U55: tosa.table %[[INDEX]]
// U85: %[[COPY:.+]] = tosa.concat %[[INDEX]] {
// U85: tosa.table %[[COPY]]
func.func @two_tables(%x: tensor<16xi16>) -> tensor<16xi8> {
  %table16 = "tosa.const"() <{values = dense<1000> : tensor<513xi16>}> : () -> tensor<513xi16>
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c42_i8 = "tosa.const"() <{values = dense<42> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %table8 = "tosa.const"() <{values = dense<1> : tensor<256xi8>}> : () -> tensor<256xi8>
  %0 = tosa.table %x, %table16  : (tensor<16xi16>, tensor<513xi16>) -> tensor<16xi32>
  %1 = tosa.abs %0  : (tensor<16xi32>) -> tensor<16xi32>
  %2 = tosa.rescale %1, %one, %c42_i8, %c0_i32, %c0_i8
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<16xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<16xi8>
  %3 = tosa.table %2, %table8  : (tensor<16xi8>, tensor<256xi8>) -> tensor<16xi8>
  return %3 : tensor<16xi8>
}

// Eight tables of int8 fit.
// CHECK-LABEL: func @two_small_tables(
// CHECK: tosa.abs
// CHECK: %[[INDEX:.+]] = tosa.rescale
// CHECK: tosa.table %[[INDEX]]
func.func @two_small_tables(%x: tensor<16xi8>) -> tensor<16xi8> {
  %table8 = "tosa.const"() <{values = dense<1> : tensor<256xi8>}> : () -> tensor<256xi8>
  %one = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c30_i8 = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %c0_i32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = tosa.table %x, %table8  : (tensor<16xi8>, tensor<256xi8>) -> tensor<16xi8>
  %1 = tosa.rescale %0, %one, %c30_i8, %c0_i8, %c0_i32
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<16xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi32>) -> tensor<16xi32>
  %2 = tosa.abs %1  : (tensor<16xi32>) -> tensor<16xi32>
  %3 = tosa.rescale %2, %one, %c30_i8, %c0_i32, %c0_i8
      {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<16xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<16xi8>
  %4 = tosa.table %3, %table8  : (tensor<16xi8>, tensor<256xi8>) -> tensor<16xi8>
  return %4 : tensor<16xi8>
}
