// RUN: armedge-opt %s --armedge-fold-batch-norm | FileCheck %s

// The factors are 6 / sqrt(3 + 1) and 1 / sqrt(15 + 1).
// CHECK-LABEL: func @linear
// CHECK-DAG:     %[[W:.+]] = armedge.parameter "fc.weight" {{.*}} dense<{{\[\[}}3.0{{.*}}, 6.0{{.*}}], [1.0{{.*}}, 2.0{{.*}}]]>
// CHECK-DAG:     %[[B:.+]] = armedge.parameter "fc.bias" {{.*}} dense<[-2.0{{.*}}, 5.0{{0*}}e-01]>
// CHECK:         %[[Y:.+]] = armedge.linear %{{.+}}, %[[W]], %[[B]]
// CHECK-NEXT:    return %[[Y]]
func.func @linear(%x: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %w = armedge.parameter "fc.weight" = dense<[[1.0, 2.0], [4.0, 8.0]]> : tensor<2x2xf32>
  %mean = armedge.parameter "mean" = dense<[1.0, 2.0]> : tensor<2xf32>
  %variance = armedge.parameter "variance" = dense<[3.0, 15.0]> : tensor<2xf32>
  %gain = armedge.parameter "gain" = dense<[6.0, 1.0]> : tensor<2xf32>
  %one = armedge.parameter "one" = dense<1.0> : tensor<2xf32>
  %0 = armedge.linear %x, %w : (tensor<4x2xf32>, tensor<2x2xf32>) -> tensor<4x2xf32>
  %1 = armedge.batch_norm %0, %mean, %variance weight %gain bias %one {eps = 1.0, momentum = 0.1}
      : (tensor<4x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<4x2xf32>
  return %1 : tensor<4x2xf32>
}

// The output channels of a transposed convolution lie along axis 1 of each group.
// CHECK-LABEL: func @transposed_groups_observed
// CHECK:         %[[W:.+]] = armedge.parameter "w" {{.*}} dense<{{\[\[\[}}1.0{{.*}}], [5.0{{.*}}]], {{\[\[}}2.5{{.*}}], [1.25{{.*}}]]]>
// CHECK:         %[[O:.+]] = armedge.observe "w" %[[W]] {bits = 8 : i64, quantized_type = !quant.uniform<i8:f32, 5.0
// CHECK:         armedge.conv %{{.+}}, %[[O]], %
// CHECK-NOT:     batch_norm
func.func @transposed_groups_observed(%x: tensor<1x2x3xf32>) -> tensor<1x4x3xf32> {
  %w = armedge.parameter "w" = dense<1.0> : tensor<2x2x1xf32>
  %v = armedge.parameter "v" = dense<[1.0, 4.0, 16.0, 64.0]> : tensor<4xf32>
  %o = armedge.observe "w" %w {bits = 8, quantized_type = !quant.uniform<i8:f32, 0.5>} : (tensor<2x2x1xf32>) -> tensor<2x2x1xf32>
  %0 = armedge.conv %x, %o {stride = array<i64: 1>, dilation = array<i64: 1>, pad_before = array<i64: 0>,
      pad_after = array<i64: 0>, groups = 2, transposed} : (tensor<1x2x3xf32>, tensor<2x2x1xf32>) -> tensor<1x4x3xf32>
  %1 = armedge.batch_norm %0, %v, %v {eps = 0.0, momentum = 0.1} : (tensor<1x4x3xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<1x4x3xf32>
  return %1 : tensor<1x4x3xf32>
}

// CHECK-LABEL:   func @other_axis_second_user_training
// CHECK-COUNT-3:   armedge.batch_norm
func.func @other_axis_second_user_training(%t: tensor<1x2x2xf32>, %x: tensor<4x2xf32>)
    -> (tensor<1x2x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>) {
  %w = armedge.parameter "w" = dense<1.0> : tensor<2x2xf32>
  %v = armedge.parameter "v" = dense<4.0> : tensor<2xf32>
  %0 = armedge.linear %t, %w : (tensor<1x2x2xf32>, tensor<2x2xf32>) -> tensor<1x2x2xf32>
  %1 = armedge.batch_norm %0, %v, %v {eps = 0.0, momentum = 0.1} : (tensor<1x2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x2xf32>
  %2 = armedge.linear %x, %w : (tensor<4x2xf32>, tensor<2x2xf32>) -> tensor<4x2xf32>
  %3 = armedge.batch_norm %2, %v, %v {eps = 0.0, momentum = 0.1} : (tensor<4x2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<4x2xf32>
  %4 = armedge.linear %x, %w : (tensor<4x2xf32>, tensor<2x2xf32>) -> tensor<4x2xf32>
  %5 = armedge.batch_norm %4, %v, %v {eps = 0.0, momentum = 0.1, training} : (tensor<4x2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<4x2xf32>
  return %1, %2, %3, %5 : tensor<1x2x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>
}
