// A feature that makes Vela use a new setting adds a case here. One that brings
// no setting of its own to an NPU is left out of that NPU's program.
//
// A case should be few operations, so that a failure points to its setting, and
// have some hundred values, so that a wrong rounding shows.

#include "Cases.h"

#include "llvm/ADT/ArrayRef.h"

namespace mlir::armedge {

using enum ConformanceCase::Npus;

// clang-format off
static constexpr ConformanceCase kCases[] = {
    // Convolutions
    {.name = "convolution", .graph = R"(
      %x = input : 1x3x13x20
      %w = weight : 8x3x3x5
      %c = conv %x, %w {stride = [2, 3], dilation = [1, 2], pad_before = [1, 1], pad_after = [1, 1]} : 1x8x7x5
      %y = clamp %c {min = -0.2, max = 0.3} : 1x8x7x5
      %v = weight : 8x3x5x3
      %z = conv %x, %v {stride = [3, 2], dilation = [2, 1], pad_before = [1, 1], pad_after = [1, 1]} : 1x8x3x10)"},
    {.name = "large-kernels", .graph = R"(
      %x = input : 1x4x12x12
      %w = weight : 8x4x2x9
      %y = conv %x, %w {stride = [1, 1], dilation = [1, 1], pad_before = [0, 0], pad_after = [0, 0]} : 1x8x11x4
      %v = weight : 4x1x9x2
      %z = conv %x, %v {groups = 4, stride = [1, 1], dilation = [1, 1], pad_before = [1, 0], pad_after = [1, 0]} : 1x4x6x11)"},
    {.name = "convolutions-16", .graph = R"(
      %x = input : 1x4x8x8
      %w = weight : 4x4x3x3
      %y = conv %x, %w {stride = [1, 1], dilation = [1, 1], pad_before = [0, 0], pad_after = [0, 0]} : 1x4x6x6
      %v = weight : 4x1x3x3
      %z = conv %x, %v {groups = 4, stride = [1, 1], dilation = [1, 1], pad_before = [0, 0], pad_after = [0, 0]} : 1x4x6x6)",
     .scheme = "a16w8"},
    {.name = "widening-layers", .graph = R"(
      %x = input : 8x64
      %w = weight : 32x64
      %h = linear %x, %w : 8x32
      %v = weight : 32x32
      %y = linear %h, %v : 8x32)",
     .quantRule = "node y = a16w8"},
    {.name = "narrowing-layers", .graph = R"(
      %x = input : 8x64
      %w = weight : 32x64
      %h = linear %x, %w : 8x32
      %v = weight : 32x32
      %y = linear %h, %v : 8x32)",
     .quantRule = "node h = a16w8"},
    {.name = "average-by-axis", .graph = R"(
      %x = input : 1x16x7x7
      %y = adaptive_pool avg %x {size = [4, 4]} : 1x16x4x4)"},
    {.name = "sparse-weights", .graph = R"(
      %x = input : 16x128
      %w = sparse_weight : 16x128
      %y = linear %x, %w : 16x16)",
     .npus = U85},
    {.name = "sparse-kernels", .graph = R"(
      %x = input : 1x16x6x6
      %w = sparse_weight : 16x16x3x3
      %y = conv %x, %w {stride = [1, 1], dilation = [1, 1], pad_before = [0, 0], pad_after = [0, 0]} : 1x16x4x4)",
     .npus = U85},
    {.name = "sparse-16", .graph = R"(
      %x = input : 1x16x6x6
      %w = sparse_weight : 16x16x3x3
      %y = conv %x, %w {stride = [1, 1], dilation = [1, 1], pad_before = [0, 0], pad_after = [0, 0]} : 1x16x4x4
      %r = input : 2x128
      %v = sparse_weight : 16x128
      %z = linear %r, %v : 2x16)",
     .npus = U85, .scheme = "a16w8"},
    // Vela picks the fast decoder by its costs, which differ between memories.
    {.name = "dense-weights", .graph = R"(
      %x = input : 8x58
      %w = weight : 40x58
      %y = linear %x, %w : 8x40)",
     .npus = U85},
    {.name = "coarse-weights", .graph = R"(
      %x = input : 2x128
      %w = weight : 64x128
      %y = linear %x, %w : 2x64)",
     .npus = U85, .scheme = "a8w2"},
    // Too little memory for the middle tensor makes it a rolling buffer.
    {.name = "cascade", .graph = R"(
      %x = input : 1x1x40x8
      %w = weight : 32x1x3x3
      %h = conv %x, %w {stride = [1, 1], dilation = [1, 1], pad_before = [1, 1], pad_after = [1, 1]} : 1x32x40x8
      %v = weight : 1x32x3x3
      %y = conv %h, %v {stride = [1, 1], dilation = [1, 1], pad_before = [1, 1], pad_after = [1, 1]} : 1x1x40x8)",
     .velaFlag = "--arena-cache-size=8000"},
    {.name = "matmul", .graph = R"(
      %a = input : 16x24
      %b = input : 24x16
      %y = matmul %a, %b : 16x16)"},
    // With all in SRAM, only the copy of such a row is a DMA.
    {.name = "outer-product", .graph = R"(
      %x = input : 1x16
      %t = unary tanh %x : 1x16
      %a = input : 4x1
      %y = matmul %a, %t : 4x16)",
     .npus = U55AndU65},
    {.name = "matmul-16", .graph = R"(
      %a = input : 16x12
      %b = input : 12x16
      %y = matmul %a, %b : 16x16)",
     .scheme = "a16w8"},
    {.name = "runtime-weights", .graph = R"(
      %a = input : 16x40
      %b = input : 40x24
      %y = matmul %a, %b : 16x24)",
     .npus = U55AndU65, .runtimeWeights = true},
    {.name = "runtime-weights-16", .graph = R"(
      %a = input : 16x40
      %b = input : 40x16
      %y = matmul %a, %b : 16x16)",
     .npus = U55AndU65, .scheme = "a16w8", .runtimeWeights = true},
    {.name = "widening-matmul", .graph = R"(
      %a = input : 16x12
      %b = input : 12x16
      %m = matmul %a, %b : 16x16
      %y = matmul %m, %m : 16x16
      %z = matmul %y, %a : 16x12)",
     .quantRule = "node y = a16w8"},

    // Pools and reductions
    {.name = "pools", .graph = R"(
      %x = input : 1x4x12x12
      %y = pool max %x {kernel = [3, 3], stride = [2, 2], padding = [1, 1], dilation = [1, 1]} : 1x4x6x6
      %z = pool avg %x {kernel = [2, 9], stride = [1, 1], padding = [0, 0], dilation = [1, 1]} : 1x4x11x4
      %a = pool avg %x {exclude_padding, kernel = [3, 3], stride = [2, 2], padding = [1, 1], dilation = [1, 1]} : 1x4x6x6)"},
    {.name = "reductions", .graph = R"(
      %x = input : 1x64x10
      %a = reduce max %x {axes = [2]} : 1x64x1
      %b = reduce min %x {axes = [2]} : 1x64x1
      %c = reduce sum %x {axes = [2]} : 1x64x1
      %d = argmax %x {axis = 2} : 1x64x1xi32)"},
    {.name = "reductions-16", .graph = R"(
      %x = input : 1x48x10
      %a = reduce max %x {axes = [2]} : 1x48x1
      %b = reduce min %x {axes = [2]} : 1x48x1
      %c = reduce sum %x {axes = [2]} : 1x48x1
      %d = argmax %x {axis = 2} : 1x48x1xi32)",
     .scheme = "a16w8"},
    {.name = "softmax", .graph = R"(
      %x = input 3 : 32x8
      %y = softmax %x {axis = 1} : 32x8)"},
    {.name = "softmax-across", .graph = R"(
      %x = input 3 : 2x6x24
      %y = softmax %x {axis = 1} : 2x6x24)"},
    {.name = "norm", .graph = R"(
      %x = input : 16x16
      %y = normalize %x {axes = [1], eps = 1.0e-5} : 16x16)"},

    // Elementwise ops and tables
    {.name = "elementwise", .graph = R"(
      %a = input : 1x4x6x10
      %b = input 3 : 1x4x6x10
      %s = binary add %a, %b : 1x4x6x10
      %d = binary sub %b, %a : 1x4x6x10
      %p = binary mul %a, %b : 1x4x6x10)"},
    {.name = "elementwise-16", .graph = R"(
      %a = input : 1x4x6x8
      %b = input 3 : 1x4x6x8
      %s = binary add %a, %b : 1x4x6x8
      %d = binary sub %b, %a : 1x4x6x8
      %p = binary mul %a, %b : 1x4x6x8
      %y = clamp %p {min = 0.0} : 1x4x6x8)",
     .scheme = "a16w8"},
    {.name = "extremes", .graph = R"(
      %a = input : 1x4x6x10
      %b = input : 1x4x6x10
      %l = binary min %a, %b : 1x4x6x10
      %h = binary max %a, %b : 1x4x6x10)"},
    {.name = "extremes-16", .graph = R"(
      %a = input : 1x4x6x8
      %b = input : 1x4x6x8
      %l = binary min %a, %b : 1x4x6x8
      %h = binary max %a, %b : 1x4x6x8)",
     .scheme = "a16w8"},
    {.name = "broadcasts", .graph = R"(
      %a = input : 1x5x1x1
      %b = input : 1x1x6x10
      %c = input : 1x5x6x10
      %y = binary sub %a, %b : 1x5x6x10
      %z = binary sub %b, %a : 1x5x6x10
      %u = binary sub %a, %c : 1x5x6x10
      %v = binary sub %b, %c : 1x5x6x10)"},
    // Vela uses a second slot only if the first table is not the first op's.
    {.name = "tables", .graph = R"(
      %x = input 3 : 1x256
      %b = input : 1x256
      %s = binary mul %x, %b : 1x256
      %m = binary min %s, %b : 1x256
      %t = unary tanh %m : 1x256
      %p = binary mul %t, %x : 1x256
      %y = unary sigmoid %p : 1x256)"},
    {.name = "table-to-32", .graph = R"(
      %x = input : 1x128xi16
      %t = weight : 513xi16
      %y = tosa.table %x, %t : 1x128xi32)",
     .npus = U85},
    {.name = "clamps", .graph = R"(
      %x = input : 1x256
      %y = clamp %x {min = -0.5, max = 0.6} : 1x256)",
     .ioType = "outputs=uint8"},
    {.name = "unsigned-bytes", .graph = R"(
      %a = input : 1x256
      %b = input : 1x256
      %y = binary mul %a, %b : 1x256)",
     .scheme = "a16w8", .ioType = "uint8"},
    // A division makes the product before it write int32.
    {.name = "divided-products", .graph = R"(
      %x = input : 8x16
      %w = weight : 16x16
      %h = linear %x, %w : 8x16
      %b = input : 8x16
      %y = binary div %h, %b : 8x16)",
     .scheme = "a16w8"},
    {.name = "divided-matmul", .graph = R"(
      %a = input : 8x16
      %b = input : 16x16
      %m = matmul %a, %b : 8x16
      %y = binary div %m, %a : 8x16)",
     .npus = U85, .scheme = "a16w8"},
    {.name = "selection", .graph = R"(
      %a = input : 1x128
      %b = input : 1x128
      %m = binary gt %a, %b : 1x128xi1
      %e = binary eq %a, %b : 1x128xi1
      %n = unary bitwise_not %m : 1x128xi1
      %i = cast %e : 1x128xi32
      %y = where %n, %a, %b : 1x128)"},
    {.name = "selection-16", .graph = R"(
      %a = input : 1x128
      %m = input : 1x128xi1
      %k = parameter "k" = dense<0.3> : 1
      %y = where %m, %k, %a : 1x128
      %z = where %m, %a, %k : 1x128
      %g = binary gt %k, %a : 1x128xi1)",
     .npus = U85, .scheme = "a16w8"},
    {.name = "bools", .graph = R"(
      %a = input : 4x16xi1
      %b = input : 4x16xi1
      %y = binary bitwise_and %a, %b : 4x16xi1
      %z = binary bitwise_xor %a, %b : 4x16xi1
      %o = binary bitwise_or %a, %b : 4x16xi1
      %r = reduce max %a {axes = [1]} : 4x1xi1)"},

    // Plain integers
    {.name = "integer-min", .graph = R"(
      %a = input 999 : 1x64xi32
      %b = input 999 : 1x64xi32
      %y = binary min %a, %b : 1x64xi32)"},
    {.name = "integer-max", .graph = R"(
      %a = input 999 : 1x64xi32
      %b = input 999 : 1x64xi32
      %y = binary max %a, %b : 1x64xi32)"},
    {.name = "integer-abs", .graph = R"(
      %a = input 999 : 1x64xi32
      %y = unary abs %a : 1x64xi32)"},
    {.name = "integer-arithmetic", .graph = R"(
      %a = input 999 : 1x64xi32
      %b = input 999 : 1x64xi32
      %s = binary add %a, %b : 1x64xi32
      %p = binary mul %a, %b : 1x64xi32
      %k = parameter "k" = dense<3> : 1xi32
      %d = binary sub %k, %b : 1x64xi32
      %l = binary shift_left %a, %k : 1x64xi32
      %r = binary shift_right %a, %k : 1x64xi32
      %n = cast %b : 1x64xi16
      %c = cast %b : 1x64xi8)"},
    {.name = "integer-logic", .graph = R"(
      %a = input 999 : 1x64xi32
      %b = input 999 : 1x64xi32
      %and = binary bitwise_and %a, %b : 1x64xi32
      %or = binary bitwise_or %a, %b : 1x64xi32
      %xor = binary bitwise_xor %a, %b : 1x64xi32
      %k = parameter "k" = dense<7> : 1xi32
      %q = binary trunc_div %a, %k : 1x64xi32
      %g = binary ge %a, %b : 1x64xi1
      %e = binary eq %a, %b : 1x64xi1
      %y = where %g, %a, %k : 1x64xi32)",
     .npus = U85},
    {.name = "integer-copy", .graph = R"(
      %a = input 999 : 1x64xi32
      %y = concat %a, %a {axis = 1} : 1x128xi32)",
     .npus = U85},

    // Moves
    {.name = "transposes", .graph = R"(
      %x = input : 1x4x5x6
      %a = permute %x {order = [0, 1, 3, 2]} : 1x4x6x5
      %b = permute %x {order = [0, 2, 1, 3]} : 1x5x4x6
      %c = permute %x {order = [0, 2, 3, 1]} : 1x5x6x4
      %d = permute %x {order = [0, 3, 1, 2]} : 1x6x4x5
      %e = permute %x {order = [0, 3, 2, 1]} : 1x6x5x4)",
     .npus = U85},
    {.name = "flips", .graph = R"(
      %x = input : 1x4x5x6
      %a = flip %x {axis = 1} : 1x4x5x6
      %b = flip %x {axis = 2} : 1x4x5x6
      %c = flip %x {axis = 3} : 1x4x5x6)",
     .npus = U85},
    {.name = "copy-by-convolution", .graph = R"(
      %x = input : 1x64x4
      %y = flip %x {axis = 2} : 1x64x4)",
     .npus = U55AndU65},
    {.name = "resizes", .graph = R"(
      %x = input : 1x4x4x4
      %y = resize nearest %x {size = [8, 8]} : 1x4x8x8
      %z = resize linear %x {size = [8, 8]} : 1x4x8x8)"},
    {.name = "resizes-16", .graph = R"(
      %x = input : 1x4x3x3
      %y = resize nearest %x {size = [6, 6]} : 1x4x6x6
      %z = resize linear %x {size = [6, 6]} : 1x4x6x6)",
     .npus = U85, .scheme = "a16w8"},
    {.name = "gather", .graph = R"(
      %i = input 127 : 16xi32
      %w = weight : 128x8
      %y = take %w, %i {axis = 0} : 16x8)",
     .npus = U85},
    {.name = "gather-one", .graph = R"(
      %i = input 7 : 1xi32
      %x = input : 8x32
      %y = take %x, %i {axis = 0} : 1x32)",
     .npus = U85},
};
// clang-format on

ArrayRef<ConformanceCase> getConformanceCases() { return kCases; }

} // namespace mlir::armedge
