// DEFINE: %{opt} = mlir-opt --load-dialect-plugin=%plugin --load-pass-plugin=%plugin

// RUN: mlir-opt --load-dialect-plugin=%plugin %s | FileCheck %s --check-prefix=DIALECT
// DIALECT: armedge.alias
// RUN: not mlir-opt %s 2>&1 | FileCheck %s --check-prefix=STOCK
// STOCK: Dialect `armedge' not found

// RUN: %{opt} %s --pass-pipeline='builtin.module(armedge-remove-noops{report=true},armedge-remove-noops{report=true})' \
// RUN:   2>%t | FileCheck %s --implicit-check-not=armedge.alias
// RUN: FileCheck %s --check-prefix=REPORT < %t
// CHECK: armedge.binary add %arg0, %{{.+}}
// REPORT: remark: armedge-remove-noops: changed{{$}}
// REPORT: remark: armedge-remove-noops: unchanged{{$}}

// Upstream's passes mix with ours, which bring their evaluator along.
// RUN: %{opt} %s --pass-pipeline='builtin.module(func.func(cse,armedge-fold-constants),canonicalize)' \
// RUN:   | FileCheck %s --check-prefix=FOLDED --implicit-check-not=armedge.unary
// FOLDED: dense<[-1.000000e+00, 2.000000e+00]>

// The stock canonicalizer needs only the dialect to clean its ops.
// RUN: mlir-opt --load-dialect-plugin=%plugin %S/../Dialect/canonicalize.mlir --canonicalize \
// RUN:   | FileCheck %S/../Dialect/canonicalize.mlir

func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %c = armedge.parameter "c" = dense<[1.0, -2.0]> : tensor<2xf32>
  %0 = armedge.unary neg %c : (tensor<2xf32>) -> tensor<2xf32>
  %1 = armedge.alias %x : (tensor<2xf32>) -> tensor<2xf32>
  %2 = armedge.binary add %1, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}
