// RUN: armedge-opt %s --split-input-file --armedge-place-tails -o %t
// RUN: sed -E 's/armedge.cpu = "it goes with[^"]*", armedge.keep_float/TAIL/' %t | FileCheck %s

// RUN: armedge-opt %t --split-input-file --armedge-place-tails=report=true 2>&1 >/dev/null \
// RUN:   | FileCheck %s --check-prefix=AGAIN --implicit-check-not=': changed'
// AGAIN: armedge-place-tails: unchanged

// RUN: armedge-opt %s --split-input-file --armedge-place-tails=needs-nms | FileCheck %s --check-prefix=NMS
// NMS-NOT: armedge.cpu
// NMS:     func @classes_apart
// NMS:     armedge.cpu

// A function that the C could not repeat runs on the NPU, and the tail goes on after it.
// CHECK-LABEL: func @long_topk
// CHECK-NEXT: armedge.sort %arg1 {axis = 0 : i64, descending, indices}
// CHECK-NEXT: armedge.slice {{.*}}TAIL
// CHECK-NEXT: armedge.take {{.*}}TAIL
// CHECK-NEXT: armedge.unary exp %2 :
// CHECK-NEXT: armedge.cast {{.*}}TAIL
// CHECK-NEXT: armedge.concat {{.*}}TAIL
func.func @long_topk(%x: tensor<64xf32>, %scores: tensor<64xf32>) -> tensor<40xf32> {
  %0 = armedge.sort %scores {axis = 0, descending, indices} : (tensor<64xf32>) -> tensor<64xi64>
  %1 = armedge.slice %0 {axis = 0, start = 0, end = 20} : (tensor<64xi64>) -> tensor<20xi64>
  %2 = armedge.take %x, %1 {axis = 0} : (tensor<64xf32>, tensor<20xi64>) -> tensor<20xf32>
  %3 = armedge.unary exp %2 : (tensor<20xf32>) -> tensor<20xf32>
  %4 = armedge.cast %1 : (tensor<20xi64>) -> tensor<20xf32>
  %5 = armedge.concat %3, %4 {axis = 0} : (tensor<20xf32>, tensor<20xf32>) -> tensor<40xf32>
  return %5 : tensor<40xf32>
}

// -----

// CHECK-LABEL: func @short_topk
// CHECK-NOT: TAIL
func.func @short_topk(%x: tensor<64xf32>) -> tensor<16xf32> {
  %0 = armedge.sort %x {axis = 0, descending, indices} : (tensor<64xf32>) -> tensor<64xi64>
  %1 = armedge.slice %0 {axis = 0, start = 0, end = 16} : (tensor<64xi64>) -> tensor<16xi64>
  %2 = armedge.take %x, %1 {axis = 0} : (tensor<64xf32>, tensor<16xi64>) -> tensor<16xf32>
  return %2 : tensor<16xf32>
}

// -----

// CHECK-LABEL: func @large_map
// CHECK:      armedge.slice {{.*}}TAIL
// CHECK-NEXT: armedge.binary mul %arg0, %1 :
func.func @large_map(%x: tensor<1000x20xf32>, %scores: tensor<64xf32>) -> tensor<1000x20xf32> {
  %0 = armedge.sort %scores {axis = 0, descending} : (tensor<64xf32>) -> tensor<64xf32>
  %1 = armedge.slice %0 {axis = 0, start = 0, end = 20} : (tensor<64xf32>) -> tensor<20xf32>
  %2 = armedge.binary mul %x, %1 : (tensor<1000x20xf32>, tensor<20xf32>) -> tensor<1000x20xf32>
  return %2 : tensor<1000x20xf32>
}

// -----

// CHECK-LABEL: func @joined_head
// CHECK-NOT: armedge.concat
// CHECK:     armedge.permute %arg1
func.func @joined_head(%boxes: tensor<4x32xf32>, %scores: tensor<2x32xf32>) -> tensor<32x2xi64> {
  %0 = armedge.concat %boxes, %scores {axis = 0} : (tensor<4x32xf32>, tensor<2x32xf32>) -> tensor<6x32xf32>
  %1 = armedge.permute %0 {order = array<i64: 1, 0>} : (tensor<6x32xf32>) -> tensor<32x6xf32>
  %2 = armedge.slice %1 {axis = 1, start = 4, end = 6} : (tensor<32x6xf32>) -> tensor<32x2xf32>
  %3 = armedge.sort %2 {axis = 0, indices} : (tensor<32x2xf32>) -> tensor<32x2xi64>
  return %3 : tensor<32x2xi64>
}

// -----

// CHECK-LABEL: func @classes_apart
// CHECK-NEXT: armedge.binary add %arg0, %arg0 :
// CHECK-NEXT: armedge.reduce max {{.*}}TAIL
// CHECK-NEXT: armedge.cast {{.*}}TAIL
// CHECK-NEXT: armedge.binary mul {{.*}}TAIL
// CHECK-NEXT: armedge.binary add {{.*}}TAIL
// CHECK-NEXT: armedge.nms
// CHECK-NEXT: armedge.take {{.*}}TAIL
func.func @classes_apart(%x: tensor<8x4xf32>, %scores: tensor<8xf32>, %classes: tensor<8x1xi64>) -> tensor<2x4xf32> {
  %0 = armedge.binary add %x, %x : (tensor<8x4xf32>, tensor<8x4xf32>) -> tensor<8x4xf32>
  %1 = armedge.reduce max %0 {axes = array<i64: 0, 1>} : (tensor<8x4xf32>) -> tensor<1x1xf32>
  %2 = armedge.cast %classes : (tensor<8x1xi64>) -> tensor<8x1xf32>
  %3 = armedge.binary mul %2, %1 : (tensor<8x1xf32>, tensor<1x1xf32>) -> tensor<8x1xf32>
  %4 = armedge.binary add %0, %3 : (tensor<8x4xf32>, tensor<8x1xf32>) -> tensor<8x4xf32>
  %5 = armedge.nms %4, %scores {count = 2, threshold = 0.5} : (tensor<8x4xf32>, tensor<8xf32>) -> tensor<2xi64>
  %6 = armedge.take %0, %5 {axis = 0} : (tensor<8x4xf32>, tensor<2xi64>) -> tensor<2x4xf32>
  return %6 : tensor<2x4xf32>
}

// -----

// The scores are read past the update and the concat of the levels.
// CHECK-LABEL: func @joined_levels
// CHECK-NEXT: armedge.concat %arg1, %arg1 {axis = 0 : i64} :
// CHECK-NEXT: armedge.reduce max %0 {axes = array<i64: 1>} :
// CHECK-NEXT: armedge.sort
func.func @joined_levels(%boxes: tensor<16x4xf32>, %scores: tensor<16x2xf32>, %new: tensor<32x4xf32>) -> tensor<32x1xi64> {
  %0 = armedge.concat %boxes, %scores {axis = 1} : (tensor<16x4xf32>, tensor<16x2xf32>) -> tensor<16x6xf32>
  %1 = armedge.concat %0, %0 {axis = 0} : (tensor<16x6xf32>, tensor<16x6xf32>) -> tensor<32x6xf32>
  %2 = armedge.update_slice %1, %new {axis = 1, start = 0, end = 4} : (tensor<32x6xf32>, tensor<32x4xf32>) -> tensor<32x6xf32>
  %3 = armedge.slice %2 {axis = 1, start = 4, end = 6} : (tensor<32x6xf32>) -> tensor<32x2xf32>
  %4 = armedge.reduce max %3 {axes = array<i64: 1>} : (tensor<32x2xf32>) -> tensor<32x1xf32>
  %5 = armedge.sort %4 {axis = 0, indices} : (tensor<32x1xf32>) -> tensor<32x1xi64>
  return %5 : tensor<32x1xi64>
}

// -----

// CHECK-LABEL: func @short_topk_first_and_join_last
// CHECK-NEXT: armedge.sort {{.*}}TAIL
// CHECK:      armedge.unary exp %{{.}} :
// CHECK-NEXT: armedge.unary sigmoid %{{.}} :
// CHECK-NEXT: armedge.concat {{.*}}TAIL
func.func @short_topk_first_and_join_last(%x: tensor<64xf32>) -> tensor<16xf32> {
  %0 = armedge.sort %x {axis = 0, descending} : (tensor<64xf32>) -> tensor<64xf32>
  %1 = armedge.slice %0 {axis = 0, start = 0, end = 8} : (tensor<64xf32>) -> tensor<8xf32>
  %2 = armedge.sort %1 {axis = 0, indices} : (tensor<8xf32>) -> tensor<8xi64>
  %3 = armedge.take %x, %2 {axis = 0} : (tensor<64xf32>, tensor<8xi64>) -> tensor<8xf32>
  %4 = armedge.unary exp %3 : (tensor<8xf32>) -> tensor<8xf32>
  %5 = armedge.unary sigmoid %3 : (tensor<8xf32>) -> tensor<8xf32>
  %6 = armedge.concat %4, %5 {axis = 0} : (tensor<8xf32>, tensor<8xf32>) -> tensor<16xf32>
  return %6 : tensor<16xf32>
}
