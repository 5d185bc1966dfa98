// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 --armedge-lower-to-tosa=list-alternatives \
// RUN:   | FileCheck %s --check-prefixes=CHECK,PLAIN
// RUN: armedge-opt %s --armedge-set-target=target=ethos-u55-128 \
// RUN:   --armedge-lower-to-tosa=alternatives=pair-pixels@even,flatten-pixels@odd,spread-depth@deep,swap-operands,split-heads,join-heads,halve-rows \
// RUN:   --armedge-attach-tosa-target --tosa-validate=strict-op-spec-alignment | FileCheck %s --check-prefixes=CHECK,OTHER
// RUN: not armedge-opt %s --armedge-lower-to-tosa=alternatives=luck@sum 2>&1 | FileCheck %s --check-prefix=ERROR

// ERROR: unknown alternative 'luck@sum'; write NAME or NAME@NODE, where NAME is one of swap-operands,

// PLAIN: armedge.alternatives = ["pair-pixels@even", "flatten-pixels@odd", "spread-depth@deep", "swap-operands@sum",
// PLAIN-SAME: "split-heads@query", "join-heads@out", "halve-rows@top"]

!a = !quant.uniform<i8:f32, 0.5:3>
!b = !quant.uniform<i8:f32, 0.25:-7>
!w = !quant.uniform<i8:f32, 0.125>

// CHECK-LABEL: func @pair_pixels
// PLAIN:         tosa.conv2d {{.*}} (tensor<1x8x8x8xi8>, tensor<4x1x1x8xi8>,
// OTHER:         tosa.conv2d {{.*}} (tensor<1x8x4x16xi8>, tensor<8x1x1x16xi8>,
func.func @pair_pixels(%x: tensor<1x8x8x8x!a>) -> tensor<1x8x8x4x!b> {
  %w = armedge.parameter "w" = dense<1> : tensor<4x8xi8> as !w
  %0 = armedge.linear %x, %w : (tensor<1x8x8x8x!a>, tensor<4x8x!w>) -> tensor<1x8x8x4x!b> loc("even")
  return %0 : tensor<1x8x8x4x!b>
}

// CHECK-LABEL: func @flatten_pixels
// PLAIN:         tosa.conv2d {{.*}} (tensor<1x7x7x8xi8>,
// OTHER:         tosa.conv2d {{.*}} (tensor<1x1x49x8xi8>,
func.func @flatten_pixels(%x: tensor<1x7x7x8x!a>) -> tensor<1x7x7x4x!b> {
  %w = armedge.parameter "w" = dense<1> : tensor<4x8xi8> as !w
  %0 = armedge.linear %x, %w : (tensor<1x7x7x8x!a>, tensor<4x8x!w>) -> tensor<1x7x7x4x!b> loc("odd")
  return %0 : tensor<1x7x7x4x!b>
}

// CHECK-LABEL: func @spread_depth
// PLAIN:         tosa.conv2d {{.*}} (tensor<1x1x5x48xi8>, tensor<4x1x1x48xi8>,
// OTHER:         tosa.conv2d {{.*}} stride = array<i64: 1, 3>{{.*}} (tensor<1x1x15x16xi8>, tensor<4x1x3x16xi8>,
func.func @spread_depth(%x: tensor<5x48x!a>) -> tensor<5x4x!b> {
  %w = armedge.parameter "w" = dense<1> : tensor<4x48xi8> as !w
  %0 = armedge.linear %x, %w : (tensor<5x48x!a>, tensor<4x48x!w>) -> tensor<5x4x!b> loc("deep")
  return %0 : tensor<5x4x!b>
}

// CHECK-LABEL: func @swap_operands
// PLAIN:         %[[FIRST:.+]] = tosa.rescale %arg0
// OTHER:         %[[FIRST:.+]] = tosa.rescale %arg1
// CHECK:         tosa.add %[[FIRST]],
func.func @swap_operands(%x: tensor<4x!a>, %y: tensor<4x!b>) -> tensor<4x!b> {
  %0 = armedge.binary add %x, %y : (tensor<4x!a>, tensor<4x!b>) -> tensor<4x!b> loc("sum")
  return %0 : tensor<4x!b>
}

// CHECK-LABEL: func @split_heads
// PLAIN:         tosa.transpose
// OTHER-COUNT-2: tosa.conv2d {{.*}} -> tensor<1x1x5x16xi32>
// OTHER:         tosa.concat {{.*}} -> tensor<1x2x5x16xi8>
// OTHER-NOT:     tosa.transpose
func.func @split_heads(%x: tensor<5x8x!a>) -> tensor<2x5x16x!b> {
  %w = armedge.parameter "w" = dense<1> : tensor<32x8xi8> as !w
  %0 = armedge.linear %x, %w : (tensor<5x8x!a>, tensor<32x8x!w>) -> tensor<5x32x!b> loc("query")
  %1 = armedge.reshape %0 : (tensor<5x32x!b>) -> tensor<5x2x16x!b>
  %2 = armedge.permute %1 {order = array<i64: 1, 0, 2>} : (tensor<5x2x16x!b>) -> tensor<2x5x16x!b>
  return %2 : tensor<2x5x16x!b>
}

// This form is the rule, so its alternative is the transpose.
// CHECK-LABEL: func @join_heads
// PLAIN-NOT:     tosa.transpose
// PLAIN:         tosa.conv2d {{.*}} (tensor<1x4x5x16xi8>, tensor<8x4x1x16xi8>,
// OTHER:         tosa.transpose
// OTHER:         tosa.conv2d {{.*}} (tensor<1x1x5x64xi8>, tensor<8x1x1x64xi8>,
func.func @join_heads(%x: tensor<4x5x16x!a>) -> tensor<5x8x!b> {
  %w = armedge.parameter "w" = dense<1> : tensor<8x64xi8> as !w
  %0 = armedge.permute %x {order = array<i64: 1, 0, 2>} : (tensor<4x5x16x!a>) -> tensor<5x4x16x!a>
  %1 = armedge.reshape %0 : (tensor<5x4x16x!a>) -> tensor<5x64x!a>
  %2 = armedge.linear %1, %w : (tensor<5x64x!a>, tensor<8x64x!w>) -> tensor<5x8x!b> loc("out")
  return %2 : tensor<5x8x!b>
}

// CHECK-LABEL: func @halve_rows
// PLAIN:         tosa.reduce_max {{.*}} (tensor<1x1x37x8xi8>)
// OTHER:         tosa.maximum {{.*}} -> tensor<1x1x8x19xi32>
// OTHER:         tosa.maximum {{.*}} -> tensor<1x1x8x10xi32>
// OTHER:         tosa.reduce_max {{.*}} (tensor<1x1x10x8xi8>)
func.func @halve_rows(%x: tensor<8x37x!a>) -> tensor<8x37x!b> {
  %0 = armedge.softmax %x {axis = 1} : (tensor<8x37x!a>) -> tensor<8x37x!b> loc("top")
  return %0 : tensor<8x37x!b>
}
