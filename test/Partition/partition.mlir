// RUN: armedge-opt %s --split-input-file --verify-diagnostics --armedge-partition -o %t
// RUN: FileCheck %s < %t

// With the tags stripped, the output prints exactly as the input does.
// DEFINE: %{strip} = sed -E 's/armedge\.(region = [0-9]+ : i64|cpu = "[^"]*")(, )?//; s/, }/}/; s/ \{\}//'
// RUN: sed /expected-remark/d %s | armedge-opt --split-input-file | %{strip} > %t.input
// RUN: %{strip} %t | diff %t.input -

// RUN: armedge-opt %t --split-input-file --armedge-partition=report=true 2>&1 >/dev/null \
// RUN:   | FileCheck %s --check-prefix=AGAIN --implicit-check-not=': changed'
// AGAIN: armedge-partition: unchanged

// RUN: not armedge-opt %s --split-input-file --armedge-partition=require-npu 2>&1 | FileCheck %s --check-prefix=REQUIRE
// REQUIRE: error: {{.*}}armedge.sort in layer 'rank' cannot run on the NPU: ethos-u55-128 has no such

!f = tensor<4xf32>
!q = tensor<4x!quant.uniform<i8:f32, 0.5>>

// CHECK-LABEL: func @whole
// CHECK-NEXT: armedge.quantize %arg0 {armedge.cpu = ""}
// CHECK-NEXT: armedge.parameter "c" {armedge.region = 0 : i64}
// CHECK-NEXT: armedge.binary add %0, %1 {armedge.region = 0 : i64}
// CHECK-NEXT: armedge.dequantize %2 {armedge.cpu = ""}
// CHECK-NEXT: return {armedge.region = 0 : i64}
func.func @whole(%x: !f) -> !f {
  %0 = armedge.quantize %x : (!f) -> !q
  %1 = armedge.parameter "c" = dense<3> : tensor<4xi8> as !quant.uniform<i8:f32, 0.5>
  %2 = armedge.binary add %0, %1 : (!q, !q) -> !q
  %3 = armedge.dequantize %2 : (!q) -> !f
  return %3 : !f
}

// -----

// CHECK-LABEL: func @only_moves_data
// CHECK-NEXT: armedge.reshape %arg0 {armedge.region = 0 : i64}
// CHECK-NEXT: return {armedge.region = 0 : i64}
func.func @only_moves_data(%x: tensor<4xi8>) -> tensor<2x2xi8> {
  %0 = armedge.reshape %x : (tensor<4xi8>) -> tensor<2x2xi8>
  return %0 : tensor<2x2xi8>
}

// -----

!q = tensor<4x!quant.uniform<i8:f32, 0.5>>

// One region would be a cycle. What does not wait for the CPU joins the first.
// CHECK-LABEL: func @diamond
// CHECK-NEXT: armedge.parameter "shared" =
// CHECK-NEXT: add %arg0, %0 {armedge.region = 0 : i64}
// CHECK-NEXT: sort %1 {armedge.cpu = "ethos-u55-128 has no such operation; move it
// CHECK-NEXT: add %1, %2 {armedge.region = 1 : i64}
// CHECK-NEXT: mul %arg0, %arg0 {armedge.region = 0 : i64}
// CHECK-NEXT: alias %arg0 {armedge.region = 1 : i64}
// CHECK-NEXT: concat %0, %3, %4, %5 {armedge.region = 1 : i64
// CHECK-NEXT: return %6
func.func @diamond(%x: !q) -> tensor<16x!quant.uniform<i8:f32, 0.5>> {
  %0 = armedge.parameter "shared" = dense<3> : tensor<4xi8> as !quant.uniform<i8:f32, 0.5>
  %1 = armedge.binary add %x, %0 : (!q, !q) -> !q
  // expected-remark @unknown {{armedge.sort in layer 'rank' stays on the CPU}}
  %2 = armedge.sort %1 {axis = 0} : (!q) -> !q loc("rank")
  %3 = armedge.binary add %1, %2 : (!q, !q) -> !q
  %4 = armedge.binary mul %x, %x : (!q, !q) -> !q
  %5 = armedge.alias %x : (!q) -> !q
  %6 = armedge.concat %0, %3, %4, %5 {axis = 0} : (!q, !q, !q, !q) -> tensor<16x!quant.uniform<i8:f32, 0.5>>
  return %6 : tensor<16x!quant.uniform<i8:f32, 0.5>>
}

// -----

!f = tensor<4xf32>
!q = tensor<4x!quant.uniform<i8:f32, 0.5>>

// CHECK-LABEL: func @float_op_between_views
// CHECK-NEXT: alias %arg0 {armedge.cpu = "it is too slight
// CHECK-NEXT: dequantize %0 {armedge.cpu = ""}
// CHECK-NEXT: exp %1 {armedge.cpu = "it computes in float
// CHECK-NEXT: quantize %2 {armedge.cpu = ""}
// CHECK-NEXT: add %3, %3 {armedge.region = 0 : i64}
// CHECK-NEXT: alias %4 {armedge.region = 0 : i64}
func.func @float_op_between_views(%x: !q) -> !q {
  %0 = armedge.alias %x : (!q) -> !q
  %1 = armedge.dequantize %0 : (!q) -> !f
  // expected-remark @below {{it computes in float, which ethos-u55-128 cannot; let it}}
  %2 = armedge.unary exp %1 : (!f) -> !f
  %3 = armedge.quantize %2 : (!f) -> !q
  %4 = armedge.binary add %3, %3 : (!q, !q) -> !q
  %5 = armedge.alias %4 : (!q) -> !q
  return %5 : !q
}

// -----

!q = tensor<4x!quant.uniform<i8:f32, 0.5>>

// CHECK-LABEL: func @veto
// CHECK-NEXT: add %arg0, %arg0 {armedge.cpu = "the user says so"}
// CHECK-NEXT: mul %0, %0 {armedge.region = 0 : i64}
func.func @veto(%x: !q) -> !q {
  // expected-remark @below {{stays on the CPU: the user says so}}
  %0 = armedge.binary add %x, %x {armedge.cpu = "the user says so"} : (!q, !q) -> !q
  %dead = armedge.binary mul %0, %0 : (!q, !q) -> !q
  return %0 : !q
}

// -----

!q = tensor<4x!quant.uniform<i8:f32, 0.5>>

// Control flow goes as a whole, and its bodies get no tags.
// CHECK-LABEL: func @loop
// CHECK-NEXT: armedge.while {{.*}}{armedge.cpu = "
// CHECK-NOT: armedge.region
func.func @loop(%x: !q, %go: tensor<i1>) -> !q {
  // expected-remark @below {{armedge.while stays on the CPU}}
  %0 = armedge.while %x, %go : (!q, tensor<i1>) -> !q {
  ^bb0(%a: !q, %flag: tensor<i1>):
    armedge.yield %flag : tensor<i1>
  }, {
  ^bb0(%a: !q, %flag: tensor<i1>):
    %sum = armedge.binary add %a, %a : (!q, !q) -> !q
    armedge.yield %sum : !q
  }
  return %0 : !q
}

// -----

// A tail that came quantized stays with its selection too, and only that has a remark.
!table = tensor<64x!quant.uniform<i8:f32, 0.5>>
// CHECK-LABEL: func @tail
// CHECK-NEXT: add %arg0, %arg0 {armedge.region = 0 : i64}
// CHECK:      slice %1 {armedge.cpu = "it goes with a sort
// CHECK-NEXT: take %0, %2 {armedge.cpu = "it goes with a sort
func.func @tail(%x: !table) -> tensor<20x!quant.uniform<i8:f32, 0.5>> {
  %0 = armedge.binary add %x, %x : (!table, !table) -> !table
  // expected-remark @unknown {{armedge.sort in layer 'best' stays on the CPU}}
  %1 = armedge.sort %0 {axis = 0, indices} : (!table) -> tensor<64xi32> loc("best")
  %2 = armedge.slice %1 {axis = 0, start = 0, end = 20} : (tensor<64xi32>) -> tensor<20xi32>
  %3 = armedge.take %0, %2 {axis = 0} : (!table, tensor<20xi32>) -> tensor<20x!quant.uniform<i8:f32, 0.5>>
  return %3 : tensor<20x!quant.uniform<i8:f32, 0.5>>
}
