// RUN: rm -rf %t && split-file %s %t && cd %t
// DEFINE: %{target} = ethos-u85-256
// DEFINE: %{observe} = armedge-opt --armedge-set-target=target=%{target} \
// DEFINE:   --armedge-assign-rules='scheme=sparse detail' --armedge-annotate --armedge-share-qspecs

// Without samples, the two largest of each four stay. Of equal ones, the first.
// RUN: %{observe} row.mlir --armedge-round-weights 2>/dev/null | FileCheck %s --check-prefix=MAGNITUDE
// MAGNITUDE: armedge.parameter "w" {{.*}}dense<{{\[\[}}0.000000e+00, -4.000000e+00, 3.000000e+00, 0.000000e+00,
// MAGNITUDE-SAME: 1.000000e+00, 1.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 9.000000e+00,
// MAGNITUDE-SAME: 0.000000e+00, 0.000000e+00, 3.000000e+00, 1.270000e+02]]>
// MAGNITUDE: armedge.linear {{.*}}armedge.sparse = 1

// The groups after a flatten lie along the channels of the image.
// RUN: %{observe} layers.mlir 2>report | FileCheck %s --check-prefix=MARKS
// MARKS-COUNT-4: armedge.conv {{[^{]*}}{dilation
// MARKS:         armedge.conv {{.*}}armedge.sparse = 9
// MARKS:         armedge.linear {{.*}}armedge.sparse = 25

// RUN: FileCheck %s --check-prefix=REPORT --implicit-check-not=warning < report
// REPORT:      global = int8 sparse: {{.*}}; 2 sparse, 4 dense
// REPORT-NEXT:   dense, since each result reads fewer than 16 channels
// REPORT-NEXT:   dense, since it is depthwise
// REPORT-NEXT:   dense, since it is pointwise on at most 64 channels, and would be no faster
// REPORT-NEXT:   dense, since its input channels are not a multiple of 4
// REPORT:        armedge.conv: int8, int8 per channel sparse -> int8

// REDEFINE: %{target} = ethos-u55-128
// RUN: %{observe} row.mlir 2>&1 | FileCheck %s --check-prefix=U55 --implicit-check-not=armedge.sparse
// U55: warning: no layer becomes sparse: {{.*}} stays dense, since only the Ethos-U85 has a sparse mode

//--- row.mlir
func.func @main(%x: tensor<1x16xf32>) -> tensor<1x1xf32> {
  %w = armedge.parameter "w" = dense<[[1., -4., 3., 2., 1., 1., 1., 1., 0., 0., 0., 9., 1., 2., 3., 127.]]> : tensor<1x16xf32>
  %0 = armedge.linear %x, %w : (tensor<1x16xf32>, tensor<1x16xf32>) -> tensor<1x1xf32>
  return %0 : tensor<1x1xf32>
}

//--- layers.mlir
func.func @main(%x: tensor<1x3x15x15xf32>) -> tensor<1x4xf32> {
  %thin = armedge.parameter "thin" = dense<1.0> : tensor<16x3x3x3xf32>
  %depthwise = armedge.parameter "depthwise" = dense<1.0> : tensor<16x1x3x3xf32>
  %pointwise = armedge.parameter "pointwise" = dense<1.0> : tensor<18x16x1x1xf32>
  %dilated = armedge.parameter "dilated" = dense<1.0> : tensor<18x18x3x3xf32>
  %plain = armedge.parameter "plain" = dense<1.0> : tensor<8x18x3x3xf32>
  %head = armedge.parameter "head" = dense<1.0> : tensor<4x200xf32>
  %0 = armedge.conv %x, %thin {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x3x15x15xf32>, tensor<16x3x3x3xf32>) -> tensor<1x16x13x13xf32>
  %1 = armedge.conv %0, %depthwise {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>, groups = 16}
      : (tensor<1x16x13x13xf32>, tensor<16x1x3x3xf32>) -> tensor<1x16x11x11xf32>
  %2 = armedge.conv %1, %pointwise {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x16x11x11xf32>, tensor<18x16x1x1xf32>) -> tensor<1x18x11x11xf32>
  %3 = armedge.conv %2, %dilated {stride = array<i64: 1, 1>, dilation = array<i64: 2, 2>, pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x18x11x11xf32>, tensor<18x18x3x3xf32>) -> tensor<1x18x7x7xf32>
  %4 = armedge.conv %3, %plain {stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad_before = array<i64: 0, 0>, pad_after = array<i64: 0, 0>}
      : (tensor<1x18x7x7xf32>, tensor<8x18x3x3xf32>) -> tensor<1x8x5x5xf32>
  %5 = armedge.reshape %4 : (tensor<1x8x5x5xf32>) -> tensor<1x200xf32>
  %6 = armedge.linear %5, %head : (tensor<1x200xf32>, tensor<4x200xf32>) -> tensor<1x4xf32>
  return %6 : tensor<1x4xf32>
}
