// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 --armedge-lower-to-tosa --armedge-attach-tosa-target \
// RUN:   --armedge-check-vela-forms --tosa-validate=strict-op-spec-alignment | FileCheck %s --check-prefixes=CHECK,U55
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u85-256 --armedge-lower-to-tosa --armedge-attach-tosa-target \
// RUN:   --armedge-check-vela-forms --tosa-validate=strict-op-spec-alignment | FileCheck %s --check-prefixes=CHECK,U85

!q = !quant.uniform<i8:f32, 0.5:3>

// CHECK-LABEL: func @compare_with_a_number
// CHECK-SAME:    -> tensor<4xi8>
// CHECK-NEXT:    tosa.const
// CHECK-NEXT:    tosa.table %arg0
// CHECK-NEXT:    return
func.func @compare_with_a_number(%x: tensor<4x!q>) -> tensor<4xi1> {
  %c = armedge.parameter "c" = dense<5> : tensor<1xi8> as !q
  %0 = armedge.binary gt %x, %c : (tensor<4x!q>, tensor<1x!q>) -> tensor<4xi1>
  return %0 : tensor<4xi1>
}

// CHECK-LABEL: func @compare_tensors
// CHECK:         tosa.sub
// CHECK:         tosa.table
func.func @compare_tensors(%x: tensor<4x!q>, %y: tensor<4x!q>) -> tensor<4xi1> {
  %0 = armedge.binary eq %x, %y : (tensor<4x!q>, tensor<4x!q>) -> tensor<4xi1>
  return %0 : tensor<4xi1>
}

// CHECK-LABEL: func @select
// CHECK:         tosa.sub
// CHECK-COUNT-2: tosa.mul
// CHECK:         tosa.add
func.func @select(%mask: tensor<4xi1>, %x: tensor<4x!q>, %y: tensor<4x!q>) -> tensor<4x!q> {
  %0 = armedge.where %mask, %x, %y : (tensor<4xi1>, tensor<4x!q>, tensor<4x!q>) -> tensor<4x!q>
  return %0 : tensor<4x!q>
}

// CHECK-LABEL: func @select_or_zero
// CHECK-NOT:     tosa.sub
// CHECK:         tosa.mul
// CHECK-NOT:     tosa.{{mul|add}}
func.func @select_or_zero(%mask: tensor<4xi1>, %x: tensor<4x!q>) -> tensor<4x!q> {
  %zero = armedge.parameter "zero" = dense<3> : tensor<1xi8> as !q
  %0 = armedge.where %mask, %x, %zero : (tensor<4xi1>, tensor<4x!q>, tensor<1x!q>) -> tensor<4x!q>
  return %0 : tensor<4x!q>
}

// CHECK-LABEL: func @bits
// U85:           tosa.bitwise_and
// U85:           tosa.arithmetic_right_shift {{.*}} {round = true}
// U55-NOT:       {{tosa.bitwise_and|round = false}}
// CHECK:         return
func.func @bits(%x: tensor<4xi32>) -> tensor<4xi32> {
  %six = armedge.parameter "six" = dense<6> : tensor<1xi32>
  %0 = armedge.binary bitwise_and %x, %six : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>
  %1 = armedge.binary shift_right %0, %six : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>
  return %1 : tensor<4xi32>
}

// CHECK-LABEL: func @divide
// U85:           tosa.intdiv
// U55-NOT:       tosa.intdiv
// CHECK:         return
func.func @divide(%x: tensor<4xi32>) -> tensor<4xi32> {
  %seven = armedge.parameter "seven" = dense<7> : tensor<1xi32>
  %0 = armedge.binary floor_div %x, %seven : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}
