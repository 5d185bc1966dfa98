// Every op is written as it prints, so the file must survive each form unchanged.
// RUN: grep -v -e '^//' -e '^$' %s > %t.expected
// RUN: armedge-opt %s --mlir-print-local-scope | grep . | diff -b - %t.expected
// RUN: armedge-opt %s --mlir-print-op-generic | armedge-opt --mlir-print-local-scope | grep . | diff -b - %t.expected
// RUN: armedge-opt %s --emit-bytecode | armedge-opt --mlir-print-local-scope | grep . | diff -b - %t.expected

module {
  func.func @constants(%arg0: tensor<?x4xf32>) {
    %0 = armedge.parameter "fc.weight" {trainable} = dense<1.000000e+00> : tensor<2x4xf32>
    %1 = armedge.parameter "bn.running_mean" buffer = dense<0.000000e+00> : tensor<4xf32>
    %2 = armedge.parameter "q" = dense<3> : tensor<4xi8> as !quant.uniform<i8:f32, 5.000000e-01>
    %3 = armedge.literal 5.000000e-01 : f64
    %4 = armedge.sym_size stride %arg0 {axis = 1 : i64} : (tensor<?x4xf32>) -> i64
    %5 = armedge.full {value = 1.000000e+00 : f64} : () -> tensor<2x4xf32>
    %6 = armedge.arange {end = 8.000000e+00 : f64, start = 0.000000e+00 : f64, step = 2.000000e+00 : f64} : () -> tensor<4xi64>
    %7 = armedge.linspace {end = 1.000000e+00 : f64, start = 0.000000e+00 : f64} : () -> tensor<4xf32>
    %8 = armedge.eye : () -> tensor<2x4xf32>
    return
  }

  func.func @copies(%arg0: tensor<2x4xf32>, %arg1: tensor<4xf32>) {
    %0 = armedge.alias %arg0 {detach} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    %1 = armedge.clone %arg0 {memory_format = "contiguous", restrides} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    %2 = armedge.cast %arg0 : (tensor<2x4xf32>) -> tensor<2x4xui8>
    %3 = armedge.to_copy %arg0 {device = "cpu"} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    %4 = armedge.copy %arg0, %arg1 : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
    %5 = armedge.dropout %arg0 {p = 5.000000e-01 : f64, training} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    return
  }

  func.func @elementwise(%arg0: tensor<2x4xf32>, %arg1: tensor<4xi1>, %arg2: f64) {
    %0 = armedge.unary leaky_relu %arg0 {coefficients = array<f64: 5.000000e-01>} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    %1 = armedge.binary gt %arg0, %arg2 : (tensor<2x4xf32>, f64) -> tensor<2x4xi1>
    %2 = armedge.clamp %arg0 {min = 0.000000e+00 : f64} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    %3 = armedge.where %arg1, %arg0, %arg2 : (tensor<4xi1>, tensor<2x4xf32>, f64) -> tensor<2x4xf32>
    return
  }

  func.func @indexing(%arg0: tensor<2x4xf32>, %arg1: tensor<2xi64>, %arg2: tensor<2x1xi32>) {
    %0 = armedge.take %arg0, %arg2 {axis = 1 : i64} : (tensor<2x4xf32>, tensor<2x1xi32>) -> tensor<2x2x1xf32>
    %1 = armedge.gather %arg0, %arg2 {axis = 1 : i64} : (tensor<2x4xf32>, tensor<2x1xi32>) -> tensor<2x1xf32>
    %2 = armedge.put %arg0, %arg1, %arg0 {axis = 0 : i64} : (tensor<2x4xf32>, tensor<2xi64>, tensor<2x4xf32>) -> tensor<2x4xf32>
    return
  }

  func.func @linear(%arg0: tensor<1x2x4xf32>, %arg1: tensor<2x1x3xf32>, %arg2: tensor<2x4xf32>, %arg3: tensor<2xf32>) {
    %0 = armedge.conv %arg0, %arg1, %arg3 {dilation = array<i64: 1>, groups = 2 : i64, pad_after = array<i64: -1>, pad_before = array<i64: 0>, stride = array<i64: 2>, transposed} : (tensor<1x2x4xf32>, tensor<2x1x3xf32>, tensor<2xf32>) -> tensor<1x2x10xf32>
    %1 = armedge.linear %arg0, %arg2 : (tensor<1x2x4xf32>, tensor<2x4xf32>) -> tensor<1x2x2xf32>
    return
  }

  func.func @matmul(%arg0: tensor<3x5x2xf32>, %arg1: tensor<2x4xf32>) {
    %0 = armedge.matmul %arg0, %arg1 : (tensor<3x5x2xf32>, tensor<2x4xf32>) -> tensor<3x5x4xf32>
    return
  }

  func.func @movement(%arg0: tensor<2x4xf32>, %arg1: tensor<2x1xf32>, %arg2: i64) {
    %0 = armedge.reshape %arg0, %arg2 : (tensor<2x4xf32>, i64) -> tensor<?x2xf32>
    %1 = armedge.expand %arg0 : (tensor<2x4xf32>) -> tensor<3x2x4xf32>
    %2 = armedge.permute %arg0 {order = array<i64: 1, 0>} : (tensor<2x4xf32>) -> tensor<4x2xf32>
    %3 = armedge.slice %arg0 {axis = 1 : i64, end = -1 : i64, start = 0 : i64, step = 2 : i64} : (tensor<2x4xf32>) -> tensor<2x2xf32>
    %4 = armedge.update_slice %arg0, %arg1 {axis = 1 : i64, end = 1 : i64, start = 0 : i64} : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
    %5 = armedge.concat %arg0, %arg1 {axis = 1 : i64} : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x5xf32>
    %6 = armedge.tile %arg0 {repeats = array<i64: 2, 1>} : (tensor<2x4xf32>) -> tensor<4x4xf32>
    %7 = armedge.pad reflect %arg0 {after = array<i64: 0, 2>, before = array<i64: 0, 1>, value = 0.000000e+00 : f64} : (tensor<2x4xf32>) -> tensor<2x7xf32>
    %8 = armedge.flip %arg0 {axis = 1 : i64} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    return
  }

  func.func @pooling(%arg0: tensor<1x2x5xf32>) {
    %0 = armedge.pool avg %arg0 {ceil_mode, dilation = array<i64: 1>, kernel = array<i64: 2>, padding = array<i64: 0>, stride = array<i64: 2>} : (tensor<1x2x5xf32>) -> tensor<1x2x3xf32>
    %1 = armedge.adaptive_pool max %arg0 {size = array<i64: 2>} : (tensor<1x2x5xf32>) -> tensor<1x2x2xf32>
    %2 = armedge.resize linear %arg0 {align_corners, scales = array<f64: 1.500000e+00>} : (tensor<1x2x5xf32>) -> tensor<1x2x7xf32>
    return
  }

  func.func @quantization(%arg0: tensor<4xf32>, %arg1: tensor<4x!quant.uniform<i8:f32, 5.000000e-01:3>>) {
    %0 = armedge.observe "a" %arg0 {bits = 8 : i64, symmetric} : (tensor<4xf32>) -> tensor<4xf32>
    %1 = armedge.quantize %arg0 : (tensor<4xf32>) -> tensor<4x!quant.uniform<i8:f32, 5.000000e-01:3>>
    %2 = armedge.dequantize %arg1 : (tensor<4x!quant.uniform<i8:f32, 5.000000e-01:3>>) -> tensor<4xf32>
    %3 = armedge.requantize %arg1 : (tensor<4x!quant.uniform<i8:f32, 5.000000e-01:3>>) -> tensor<4x!quant.uniform<i16:f32, 2.500000e-01>>
    return
  }

  func.func @reductions(%arg0: tensor<2x4xf32>, %arg1: tensor<4xf32>) {
    %0 = armedge.reduce mean %arg0 {axes = array<i64: 0, 1>} : (tensor<2x4xf32>) -> tensor<1x1xf32>
    %1 = armedge.cumsum %arg0 {axis = 1 : i64} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    %2 = armedge.argmax %arg0 {axis = 1 : i64, smallest} : (tensor<2x4xf32>) -> tensor<2x1xi64>
    %3 = armedge.sort %arg0 {axis = 1 : i64, descending, indices} : (tensor<2x4xf32>) -> tensor<2x4xi64>
    %4 = armedge.softmax %arg0 {axis = 1 : i64, log} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    %5 = armedge.normalize %arg0 bias %arg1 {axes = array<i64: 1>, eps = 1.000000e-05 : f64} : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
    %6 = armedge.batch_norm %arg0, %arg1, %arg1 weight %arg1 {eps = 1.000000e-05 : f64, momentum = 1.000000e-01 : f64} : (tensor<2x4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
    %7 = armedge.magnitude %arg0, %arg1 {axes = array<i64>, eps = 0.000000e+00 : f64, factors = array<f64: 1.000000e+00, 2.000000e+00>} : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
    return
  }

  func.func @control(%arg0: tensor<i1>, %arg1: tensor<4xf32>) {
    armedge.assert async %arg0 {message = "n >= 2"} : (tensor<i1>) -> ()
    %0 = armedge.opaque "aten.fft_rfft.default" %arg1 : (tensor<4xf32>) -> tensor<3xf32>
    %1 = armedge.cond %arg0, %arg1 : (tensor<i1>, tensor<4xf32>) -> tensor<4xf32> {
    ^bb0(%arg2: tensor<4xf32>):
      armedge.yield %arg2 : tensor<4xf32>
    }, {
    ^bb0(%arg2: tensor<4xf32>):
      armedge.yield %arg2 : tensor<4xf32>
    }
    %2 = armedge.while %arg1, %arg0 : (tensor<4xf32>, tensor<i1>) -> tensor<4xf32> {
    ^bb0(%arg2: tensor<4xf32>, %arg3: tensor<i1>):
      armedge.yield %arg3 : tensor<i1>
    }, {
    ^bb0(%arg2: tensor<4xf32>, %arg3: tensor<i1>):
      armedge.yield %arg2 : tensor<4xf32>
    }
    %3 = armedge.pointwise %arg1 : (tensor<4xf32>) -> tensor<4xf32> {
    ^bb0(%arg2: tensor<?xf32>):
      armedge.yield %arg2 : tensor<?xf32>
    }
    return
  }
}
