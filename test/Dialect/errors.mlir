// RUN: armedge-opt %s --split-input-file --verify-diagnostics

func.func @result_shape(%a: tensor<4xf32>) {
  // expected-error @below {{expected a result of shape [4], but got [2, 4]}}
  %y = armedge.unary neg %a : (tensor<4xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @element_type(%a: tensor<4xf16>) {
  // expected-error @below {{operand #0 must be tensor of f32}}
  %y = armedge.unary neg %a : (tensor<4xf16>) -> tensor<4xf32>
  return
}

// -----

func.func @scale_count(%a: tensor<4x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) {
  // expected-error @below {{must be tensor of quantized values}}
  %y = armedge.dequantize %a : (tensor<4x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) -> tensor<4xf32>
  return
}

// -----

func.func @coefficients(%a: tensor<4xf32>) {
  // expected-error @below {{expected 3 coefficients, but got 0}}
  %y = armedge.unary elu %a : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @float_not(%a: tensor<4xf32>) {
  // expected-error @below {{expected integers or bools}}
  %y = armedge.unary bitwise_not %a : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @float_shift(%a: tensor<4xf32>, %b: tensor<4xf32>) {
  // expected-error @below {{expected integers or bools}}
  %y = armedge.binary shift_left %a, %b : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @comparison(%a: tensor<4xf32>, %b: tensor<4xf32>) {
  // expected-error @below {{expected a comparison to give bools}}
  %y = armedge.binary lt %a, %b : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @scalar_result(%a: tensor<4xf32>, %b: f64) {
  // expected-error @below {{expected a scalar result exactly where}}
  %y = armedge.binary add %a, %b : (tensor<4xf32>, f64) -> f64
  return
}

// -----

func.func @broadcast(%a: tensor<4xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{cannot broadcast [4] with [3]}}
  %y = armedge.binary add %a, %b : (tensor<4xf32>, tensor<3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @nan_bound(%a: tensor<4xf32>) {
  // expected-error @below {{expected bounds that are numbers}}
  %y = armedge.clamp %a {min = 0x7FF8000000000000 : f64} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @size_axis(%a: tensor<4xf32>) {
  // expected-error @below {{expected an axis of a tensor of rank 1, but got 1}}
  %y = armedge.sym_size size %a {axis = 1} : (tensor<4xf32>) -> i64
  return
}

// -----

func.func @missing_size() {
  // expected-error @below {{expected one size for each dynamic dimension}}
  %y = armedge.full {value = 1.0} : () -> tensor<?xf32>
  return
}

// -----

func.func @zero_step() {
  // expected-error @below {{cannot count from}}
  %y = armedge.arange {start = 0.0, end = 4.0, step = 0.0} : () -> tensor<4xf32>
  return
}

// -----

func.func @one_bound(%a: i64) {
  // expected-error @below {{expected no operands, or a start and an end}}
  %y = armedge.arange %a {start = 0.0, end = 4.0, step = 1.0} : (i64) -> tensor<4xf32>
  return
}

// -----

func.func @eye_rank() {
  // expected-error @below {{expected a static result of rank 2}}
  %y = armedge.eye : () -> tensor<4xf32>
  return
}

// -----

func.func @copy_shape(%a: tensor<4xf32>, %b: tensor<2x4xf32>) {
  // expected-error @below {{cannot broadcast [2, 4] to [4]}}
  %y = armedge.copy %a, %b : (tensor<4xf32>, tensor<2x4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @probability(%a: tensor<4xf32>) {
  // expected-error @below {{expected a probability}}
  %y = armedge.dropout %a {p = 2.0} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @gather_shape(%a: tensor<2x4xf32>, %b: tensor<3x1xi64>) {
  // expected-error @below {{cannot index [2, 4] with [3, 1]}}
  %y = armedge.gather %a, %b {axis = 1} : (tensor<2x4xf32>, tensor<3x1xi64>) -> tensor<3x1xf32>
  return
}

// -----

func.func @put_values(%a: tensor<2x4xf32>, %b: tensor<1xi64>, %c: tensor<2x4xf32>) {
  // expected-error @below {{expected values of shape [1, 4]}}
  %y = armedge.put %a, %b, %c {axis = 0} : (tensor<2x4xf32>, tensor<1xi64>, tensor<2x4xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @conv_rank(%a: tensor<2x4xf32>, %b: tensor<2x2x3xf32>) {
  // expected-error @below {{expected an input of rank 3 to 5}}
  %y = armedge.conv %a, %b {stride = array<i64: 1>, dilation = array<i64: 1>, pad_before = array<i64: 0>, pad_after = array<i64: 0>} : (tensor<2x4xf32>, tensor<2x2x3xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @conv_stride(%a: tensor<1x2x4xf32>, %b: tensor<2x2x3xf32>) {
  // expected-error @below {{expected 'stride' to hold 1 values from 1}}
  %y = armedge.conv %a, %b {stride = array<i64: 0>, dilation = array<i64: 1>, pad_before = array<i64: 0>, pad_after = array<i64: 0>} : (tensor<1x2x4xf32>, tensor<2x2x3xf32>) -> tensor<1x2x4xf32>
  return
}

// -----

func.func @conv_groups(%a: tensor<1x2x4xf32>, %b: tensor<2x2x3xf32>) {
  // expected-error @below {{cannot convolve [1, 2, 4] with a weight [2, 2, 3] in 2 groups}}
  %y = armedge.conv %a, %b {stride = array<i64: 1>, dilation = array<i64: 1>, pad_before = array<i64: 0>, pad_after = array<i64: 0>, groups = 2} : (tensor<1x2x4xf32>, tensor<2x2x3xf32>) -> tensor<1x2x4xf32>
  return
}

// -----

func.func @conv_bias(%a: tensor<1x2x4xf32>, %b: tensor<2x2x3xf32>, %c: tensor<4xf32>) {
  // expected-error @below {{expected a bias of shape [2]}}
  %y = armedge.conv %a, %b, %c {stride = array<i64: 1>, dilation = array<i64: 1>, pad_before = array<i64: 0>, pad_after = array<i64: 0>} : (tensor<1x2x4xf32>, tensor<2x2x3xf32>, tensor<4xf32>) -> tensor<1x2x4xf32>
  return
}

// -----

func.func @conv_too_small(%a: tensor<1x2x4xf32>, %b: tensor<2x2x3xf32>) {
  // expected-error @below {{[1, 2, 4] is too small}}
  %y = armedge.conv %a, %b {stride = array<i64: 1>, dilation = array<i64: 2>, pad_before = array<i64: 0>, pad_after = array<i64: 0>} : (tensor<1x2x4xf32>, tensor<2x2x3xf32>) -> tensor<1x2x4xf32>
  return
}

// -----

func.func @linear_depth(%a: tensor<3xf32>, %b: tensor<2x4xf32>) {
  // expected-error @below {{cannot multiply [3] by a weight [2, 4]}}
  %y = armedge.linear %a, %b : (tensor<3xf32>, tensor<2x4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @matmul_depth(%a: tensor<2x4xf32>, %b: tensor<2x4xf32>) {
  // expected-error @below {{cannot multiply [2, 4] by [2, 4]}}
  %y = armedge.matmul %a, %b : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @reshape_count(%a: tensor<2x4xf32>) {
  // expected-error @below {{cannot reshape [2, 4] to [4]}}
  %y = armedge.reshape %a : (tensor<2x4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @repeated_axis(%a: tensor<2x4xf32>) {
  // expected-error @below {{expected a permutation of 2 dimensions}}
  %y = armedge.permute %a {order = array<i64: 0, 0>} : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @slice_step(%a: tensor<4xf32>) {
  // expected-error @below {{expected 'step' to hold}}
  %y = armedge.slice %a {axis = 0, start = 0, end = 4, step = -1} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @slice_bounds(%a: tensor<4xf32>, %b: i64) {
  // expected-error @below {{expected no dynamic bounds, or a start and an end}}
  %y = armedge.slice %a, %b {axis = 0, start = 0, end = 4} : (tensor<4xf32>, i64) -> tensor<4xf32>
  return
}

// -----

func.func @concat_shape(%a: tensor<2x4xf32>, %b: tensor<2x3xf32>) {
  // expected-error @below {{expected an operand of shape [?, 4]}}
  %y = armedge.concat %a, %b {axis = 0} : (tensor<2x4xf32>, tensor<2x3xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @reflection(%a: tensor<4xf32>) {
  // expected-error @below {{cannot take 4 elements of padding from an axis of 4}}
  %y = armedge.pad reflect %a {before = array<i64: 4>, after = array<i64: 0>, value = 0.0} : (tensor<4xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @pool_padding(%a: tensor<1x2x4xf32>) {
  // expected-error @below {{expected padding of at most half the kernel}}
  %y = armedge.pool max %a {kernel = array<i64: 2>, stride = array<i64: 1>, padding = array<i64: 2>, dilation = array<i64: 1>} : (tensor<1x2x4xf32>) -> tensor<1x2x4xf32>
  return
}

// -----

func.func @pool_dilation(%a: tensor<1x2x4xf32>) {
  // expected-error @below {{expected an average without dilation}}
  %y = armedge.pool avg %a {kernel = array<i64: 2>, stride = array<i64: 1>, padding = array<i64: 0>, dilation = array<i64: 2>} : (tensor<1x2x4xf32>) -> tensor<1x2x4xf32>
  return
}

// -----

func.func @pool_divisor(%a: tensor<1x2x4xf32>) {
  // expected-error @below {{expected a divisor other than 0}}
  %y = armedge.pool avg %a {kernel = array<i64: 2>, stride = array<i64: 1>, padding = array<i64: 0>, dilation = array<i64: 1>, divisor = 0} : (tensor<1x2x4xf32>) -> tensor<1x2x4xf32>
  return
}

// -----

func.func @pool_too_small(%a: tensor<1x2x4xf32>) {
  // expected-error @below {{[1, 2, 4] is too small}}
  %y = armedge.pool max %a {kernel = array<i64: 5>, stride = array<i64: 1>, padding = array<i64: 0>, dilation = array<i64: 1>} : (tensor<1x2x4xf32>) -> tensor<1x2x4xf32>
  return
}

// -----

func.func @empty_image(%a: tensor<1x2x0xf32>) {
  // expected-error @below {{expected an input that is not empty}}
  %y = armedge.adaptive_pool avg %a {size = array<i64: 4>} : (tensor<1x2x0xf32>) -> tensor<1x2x4xf32>
  return
}

// -----

func.func @resize_scales(%a: tensor<1x2x4xf32>) {
  // expected-error @below {{expected 1 positive scales}}
  %y = armedge.resize nearest %a : (tensor<1x2x4xf32>) -> tensor<1x2x4xf32>
  return
}

// -----

func.func @observer_bits(%a: tensor<4xf32>) {
  // expected-error @below {{expected 2 to 16 bits}}
  %y = armedge.observe "a" %a {bits = 1} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @observer_type(%a: tensor<4xf32>) {
  // expected-error @below {{expected a quantized type that fits}}
  %y = armedge.observe "a" %a {bits = 8, quantized_type = i8} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @axis_order(%a: tensor<2x4xf32>) {
  // expected-error @below {{expected ascending axes}}
  %y = armedge.reduce sum %a {axes = array<i64: 1, 0>} : (tensor<2x4xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @sort_indices(%a: tensor<4xf32>) {
  // expected-error @below {{cannot return elements of type 'f32'}}
  %y = armedge.sort %a {axis = 0, indices} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @nms_boxes(%boxes: tensor<8x5xf32>, %scores: tensor<8xf32>) {
  // expected-error @below {{boxes}}
  %y = armedge.nms %boxes, %scores {count = 2, threshold = 0.5} : (tensor<8x5xf32>, tensor<8xf32>) -> tensor<2xi64>
  return
}

// -----

func.func @nms_rows(%boxes: tensor<8x4xf32>, %scores: tensor<3x8xf32>) {
  // expected-error @below {{expected one row of scores, or several and a count, but got [3, 8]}}
  %y = armedge.nms %boxes, %scores {threshold = 0.5} : (tensor<8x4xf32>, tensor<3x8xf32>) -> tensor<3x?xi64>
  return
}

// -----

func.func @statistics(%a: tensor<2x4xf32>, %b: tensor<4xf32>, %c: tensor<2xf32>) {
  // expected-error @below {{expected statistics of shape [4]}}
  %y = armedge.batch_norm %a, %b, %c {eps = 0.1, momentum = 0.1} : (tensor<2x4xf32>, tensor<4xf32>, tensor<2xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @blob_size() {
  // expected-error @below {{expected 16 bytes of data, but got 4}}
  %w = armedge.parameter "w" = dense_resource<w> : tensor<4xf32>
  return
}
{-# dialect_resources: { builtin: { w: "0x040000000000803F" } } #-}

// -----

func.func @storage_type() {
  // expected-error @below {{expected a static value with elements of type 'i8'}}
  %w = armedge.parameter "w" = dense<1.0> : tensor<4xf32> as !quant.uniform<i8:f32, 0.5>
  return
}

// -----

func.func @many_conditions(%c: tensor<2xi1>, %x: tensor<4xf32>) {
  // expected-error @below {{expected a condition of one bool}}
  %y = armedge.cond %c, %x : (tensor<2xi1>, tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%v: tensor<4xf32>):
    armedge.yield %v : tensor<4xf32>
  }, {
  ^bb0(%v: tensor<4xf32>):
    armedge.yield %v : tensor<4xf32>
  }
  return
}

// -----

func.func @branch_arguments(%c: i1, %x: tensor<4xf32>) {
  // expected-error @below {{expected a region with the arguments}}
  %y = armedge.cond %c, %x : (i1, tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%v: tensor<4xf32>):
    armedge.yield %v : tensor<4xf32>
  }, {
  ^bb0(%v: tensor<2x4xf32>):
    armedge.yield %v : tensor<2x4xf32>
  }
  return
}

// -----

func.func @branch_results(%c: i1, %x: tensor<4xf32>) {
  // expected-error @below {{expected a region that yields}}
  %y = armedge.cond %c, %x : (i1, tensor<4xf32>) -> tensor<2x4xf32> {
  ^bb0(%v: tensor<4xf32>):
    armedge.yield %v : tensor<4xf32>
  }, {
  ^bb0(%v: tensor<4xf32>):
    armedge.yield %v : tensor<4xf32>
  }
  return
}

// -----

func.func @loop_results(%c: i1) {
  // expected-error @below {{expected an input for each result}}
  %y:2 = armedge.while %c : (i1) -> (i1, i1) {
  ^bb0(%v: i1):
    armedge.yield %v : i1
  }, {
  ^bb0(%v: i1):
    armedge.yield %v : i1
  }
  return
}

// -----

func.func @loop_condition(%c: i1) {
  // expected-error @below {{expected a condition region that yields one value}}
  %y = armedge.while %c : (i1) -> i1 {
  ^bb0(%v: i1):
    armedge.yield
  }, {
  ^bb0(%v: i1):
    armedge.yield %v : i1
  }
  return
}

// -----

func.func @pointwise_body(%x: tensor<4xf32>) {
  // expected-error @below {{expected only elementwise ops and literals}}
  %y = armedge.pointwise %x : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%v: tensor<?xf32>):
    %f = armedge.flip %v {axis = 0} : (tensor<?xf32>) -> tensor<?xf32>
    armedge.yield %f : tensor<?xf32>
  }
  return
}

// -----

// expected-error @below {{ethos-u99}}
module attributes {armedge.target = "ethos-u99"} {}

// -----

// expected-error @below {{expected 'armedge.region' to be a region's number}}
func.func private @f() attributes {armedge.region = -1}

// -----

// expected-error @below {{expected 'armedge.permutation' to be a permutation}}
func.func private @f(tensor<4xf32> {armedge.permutation = array<i64: 1, 0>})

// -----

// expected-error @below {{unknown scheme 'int9'}}
module attributes {armedge.scheme = "int9"} {}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{expected 'armedge.scheme' to be a string}}
  %y = armedge.unary neg %x {armedge.scheme = 8} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

// expected-error @below {{unknown scheme 'a8w9'}}
func.func private @f(tensor<4xf32> {armedge.scheme = "a8w9"})

// -----

// expected-error @below {{unknown scheme 'float per-tensor'}}
func.func private @f() -> (tensor<4xf32> {armedge.scheme = "float per-tensor"})

// -----

// expected-error @below {{expected 'armedge.example_shape' to be an array<i64>}}
func.func private @f(tensor<?xf32> {armedge.example_shape = [4]})

// -----

// expected-error @below {{expected state to come last}}
func.func private @f(tensor<4xf32> {armedge.state = dense<0.0> : tensor<4xf32>})

// -----

// expected-error @below {{expected its operands to be defined before it}}
%0 = armedge.reshape %1 : (tensor<4xf32>) -> tensor<4xf32>
%1 = armedge.reshape %0 : (tensor<4xf32>) -> tensor<4xf32>

// -----

func.func @magnitude_factors(%a: tensor<4xf32>) {
  // expected-error @below {{a factor for each}}
  %y = armedge.magnitude %a {axes = array<i64>, eps = 0.0, factors = array<f64>} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @magnitude_sign(%a: tensor<4xf32>) {
  // expected-error @below {{expected positive factors}}
  %y = armedge.magnitude %a {axes = array<i64>, eps = 0.0, factors = array<f64: -1.0>} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @magnitude_axes(%a: tensor<4xf32>) {
  // expected-error @below {{a single input to sum along axes}}
  %y = armedge.magnitude %a, %a {axes = array<i64: 0>, eps = 0.0, factors = array<f64: 1.0, 1.0>}
      : (tensor<4xf32>, tensor<4xf32>) -> tensor<1xf32>
  return
}

// -----

func.func @spectrum_basis(%x: tensor<1x8xf32>, %basis: tensor<3x2x4xf32>) {
  // expected-error @below {{a basis}}
  %y = armedge.log_spectrum %x, %basis {hop = 4, exponent = 2.0, eps = 0.0, offset = 0.0}
      : (tensor<1x8xf32>, tensor<3x2x4xf32>) -> tensor<1x2x2xf32>
  return
}

// -----

func.func @spectrum_frames(%x: tensor<1x3xf32>, %basis: tensor<2x2x4xf32>) {
  // expected-error @below {{expected rows of at least 4 samples}}
  %y = armedge.log_spectrum %x, %basis {hop = 4, exponent = 2.0, eps = 0.0, offset = 0.0}
      : (tensor<1x3xf32>, tensor<2x2x4xf32>) -> tensor<1x1x2xf32>
  return
}

// -----

func.func @spectrum_offset(%x: tensor<1x8xf32>, %basis: tensor<2x2x4xf32>) {
  // expected-error @below {{an offset of at least 0}}
  %y = armedge.log_spectrum %x, %basis {hop = 4, exponent = 2.0, eps = 0.0, offset = -1.0}
      : (tensor<1x8xf32>, tensor<2x2x4xf32>) -> tensor<1x2x2xf32>
  return
}
