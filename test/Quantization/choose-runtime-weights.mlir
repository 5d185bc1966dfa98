// RUN: armedge-opt %s --split-input-file --armedge-choose-runtime-weights | FileCheck %s
// RUN: armedge-opt %s --split-input-file --armedge-choose-runtime-weights --armedge-annotate --armedge-share-qspecs \
// RUN:   --armedge-share-qspecs | FileCheck %s --check-prefix=CODES

// The keys have 8 bits about zero from the start, and are rounded only once.
// CHECK-LABEL: func @scores
// CHECK:         armedge.matmul {{.*}} {armedge.runtime_weights}
// CODES-LABEL: func @scores
// CODES-DAG:     armedge.observe "{{.*}}" %arg0 {bits = 16 : i64, symmetric}
// CODES-DAG:     %[[K:.+]] = armedge.observe "{{.*}}" %arg1 {bits = 8 : i64, symmetric}
// CODES:         %[[T:.+]] = armedge.permute %[[K]]
// CODES-NEXT:    %[[W:.+]] = armedge.observe "{{.*}}" %[[T]] {bits = 8 : i64, shares = "{{.*}}", symmetric}
// CODES-NEXT:    armedge.matmul %{{.+}}, %[[W]]
module attributes {armedge.scheme = "a16w8"} {
  func.func @scores(%q: tensor<32x16xf32>, %k: tensor<24x16xf32>) -> tensor<32x24xf32> {
    %0 = armedge.permute %k {order = array<i64: 1, 0>} : (tensor<24x16xf32>) -> tensor<16x24xf32>
    %1 = armedge.matmul %q, %0 : (tensor<32x16xf32>, tensor<16x24xf32>) -> tensor<32x24xf32>
    return %1 : tensor<32x24xf32>
  }
}

// -----

// One row does not pay for the packing, and a depth of 8 has another order.
// CHECK-LABEL: func @too_slight
// CHECK-NOT:     runtime_weights
func.func @too_slight(%row: tensor<1x64xf32>, %a: tensor<64x64xf32>, %b: tensor<64x8xf32>, %c: tensor<8x64xf32>)
    -> (tensor<1x64xf32>, tensor<64x64xf32>) {
  %0 = armedge.matmul %row, %a : (tensor<1x64xf32>, tensor<64x64xf32>) -> tensor<1x64xf32>
  %1 = armedge.matmul %b, %c : (tensor<64x8xf32>, tensor<8x64xf32>) -> tensor<64x64xf32>
  return %0, %1 : tensor<1x64xf32>, tensor<64x64xf32>
}

// -----

// CHECK-LABEL: func @too_deep_for_16_bits
// CHECK-NOT:     runtime_weights
module attributes {armedge.scheme = "a16w8"} {
  func.func @too_deep_for_16_bits(%a: tensor<64x517xf32>, %b: tensor<517x64xf32>) -> tensor<64x64xf32> {
    %0 = armedge.matmul %a, %b : (tensor<64x517xf32>, tensor<517x64xf32>) -> tensor<64x64xf32>
    return %0 : tensor<64x64xf32>
  }
}

// -----

// CHECK-LABEL: func @with_a_matrix_unit
// CHECK-NOT:     runtime_weights
module attributes {armedge.target = "ethos-u85-256"} {
  func.func @with_a_matrix_unit(%a: tensor<64x64xf32>) -> tensor<64x64xf32> {
    %0 = armedge.matmul %a, %a : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32>
    return %0 : tensor<64x64xf32>
  }
}
