"""TFLite models that between them make Vela use most of the NPU. Each function fills a `tflite_graph.Graph`."""

import itertools

import numpy as np

SAME, VALID = 0, 1
RELU, RELU6 = 1, 3


def slide(x, kernel, stride, padding, dilation=(1, 1)):
    """The height and width of a window's result."""
    spans = [1 if padding == SAME else (taps - 1) * step + 1 for taps, step in zip(kernel, dilation, strict=True)]
    return [(size - span) // step + 1 for size, span, step in zip(x.shape[1:3], spans, stride, strict=True)]


def coefficients(g, x, weights, axis=0, per_channel=True):
    """Weights and a bias, scaled so that the result is about as wide as `x`."""
    channels = weights.shape[axis]
    norm = np.sqrt(np.square(weights, dtype=float).sum() / channels)
    scales = np.float32(g.random.uniform(0.4, 0.9, channels if per_channel else 1) / norm)
    bias = g.random.normal(0, 0.2 * norm * np.iinfo(g.dtype).max, channels).astype(np.int64 if g.is_wide else np.int32)
    return g.constant(weights, scales, axis), g.constant(bias, scales * np.float32(x.scale))


def draw_weights(g, shape):
    return g.random.integers(-127, 128, shape, np.int8)


def window_options(stride, padding, dilation):
    options = {"padding": padding, "strideH": stride[0], "strideW": stride[1]}
    return options | {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]}


def conv(g, x, depth, kernel, stride=(1, 1), padding=SAME, dilation=(1, 1), activation=0, draw=draw_weights):
    operands = coefficients(g, x, draw(g, (depth, *kernel, x.shape[3])))
    result = g.activation((1, *slide(x, kernel, stride, padding, dilation), depth))
    options = window_options(stride, padding, dilation)
    return g.op("CONV_2D", [x, *operands], result, "Conv2D", fusedActivationFunction=activation, **options)


def depthwise(g, x, kernel, stride=(1, 1), padding=SAME, dilation=(1, 1), multiplier=1):
    depth = x.shape[3] * multiplier
    operands = coefficients(g, x, draw_weights(g, (1, *kernel, depth)), axis=3)
    result = g.activation((1, *slide(x, kernel, stride, padding, dilation), depth))
    options = window_options(stride, padding, dilation)
    return g.op("DEPTHWISE_CONV_2D", [x, *operands], result, "DepthwiseConv2D", depthMultiplier=multiplier, **options)


def pool(g, name, x, kernel, stride, padding):
    result = g.like(x, (1, *slide(x, kernel, stride, padding), x.shape[3]))
    options = {"filterHeight": kernel[0], "filterWidth": kernel[1], "strideH": stride[0], "strideW": stride[1]}
    return g.op(name, [x], result, "Pool2D", padding=padding, **options)


def binary(g, name, a, b):
    shape = np.broadcast_shapes(a.shape, b.shape)
    if name in ("MINIMUM", "MAXIMUM"):
        return g.op(name, [a, b], g.like(a, shape))
    if name == "MUL":
        # LiteRT divides the scales in float, and Vela in double. By a power of two, they get the same.
        return g.op(name, [a, b], g.tensor(shape, 2**-12) if g.is_wide else g.tensor(shape, 2**-4, 5), "Mul")
    return g.op(name, [a, b], g.activation(shape, reach=7), name.title(), potScaleInt16=False)


def convolutions(g):
    shallow, deep = g.input(1, 13, 14, 3), g.input(1, 7, 6, 70)
    g.expect(conv(g, shallow, 20, (3, 3), activation=RELU))
    g.expect(conv(g, shallow, 5, (5, 4), (2, 3), VALID))
    g.expect(conv(g, shallow, 9, (3, 2), (3, 2), activation=RELU6))
    g.expect(conv(g, shallow, 8, (3, 5), dilation=(2, 2)))
    g.expect(conv(g, shallow, 4, (2, 3), padding=VALID, dilation=(3, 1)))
    g.expect(conv(g, shallow, 3, (10, 9)))
    g.expect(conv(g, shallow, 1, (4, 4), (4, 4), VALID))
    g.expect(conv(g, deep, 130, (1, 1)))
    g.expect(conv(g, deep, 19, (3, 3), (2, 2)))
    g.expect(conv(g, deep, 33, (2, 1), dilation=(2, 1)))


def ties(g):
    """With small weights and scales that are powers of two, many results lie halfway between two codes."""
    x = g.input(1, 8, 8, 2, like=g.tensor((), 1.0))
    scales = 2.0 ** -np.arange(1, 9)
    # The bias decides how int16 is scaled. With one of int32, Vela cuts the U85's multiplier to its low 15 bits.
    for bias_type in [np.int64] * g.is_wide + [np.int32] * (not (g.is_wide and g.is_u85)):
        weights = g.constant(g.random.choice(np.int8([-3, -1, 1, 2]), (8, 1, 1, 2)), scales)
        operands = [x, weights, g.constant(np.arange(-4, 4, dtype=bias_type), scales)]
        g.expect(g.op("CONV_2D", operands, g.tensor((1, 8, 8, 8), 1.0), "Conv2D", strideH=1, strideW=1))
    other = g.input(1, 8, 8, 2, like=g.tensor((), 0.25))
    for scale in (2.0, 8.0):
        g.expect(g.op("QUANTIZE", [x], g.tensor(x.shape, scale)))
        g.expect(g.op("ADD", [x, other], g.tensor(x.shape, scale), "Add", potScaleInt16=False))
        g.expect(g.op("SUB", [other, x], g.tensor(x.shape, scale), "Sub", potScaleInt16=False))
    g.expect(g.op("MUL", [x, other], g.tensor(x.shape, 4096.0 if g.is_wide else 16.0), "Mul"))
    g.expect(pool(g, "AVERAGE_POOL_2D", x, (2, 2), (1, 1), SAME))
    g.expect(pool(g, "AVERAGE_POOL_2D", x, (2, 1), (1, 1), VALID))


def depthwise_and_transposed(g):
    x = g.input(1, 11, 12, 37)
    g.expect(depthwise(g, x, (3, 3)))
    g.expect(depthwise(g, x, (5, 5), (2, 2)))
    g.expect(depthwise(g, x, (9, 2), (1, 3), VALID))
    g.expect(depthwise(g, x, (3, 3), dilation=(2, 2)))
    g.expect(depthwise(g, g.input(1, 6, 6, 1), (3, 3), multiplier=5))
    x = g.input(1, 5, 4, 10)
    for taps, stride, padding in (3, 2, SAME), (2, 2, VALID), (4, 2, SAME), (3, 1, VALID):
        shape = (1, *(size * stride + (padding == VALID) * (taps - stride) for size in x.shape[1:3]), 6)
        weights, bias = coefficients(g, x, draw_weights(g, (6, taps, taps, 10)))
        options = {"padding": padding, "strideH": stride, "strideW": stride}
        operands = [g.constant(shape), weights, x, bias]
        g.expect(g.op("TRANSPOSE_CONV", operands, g.activation(shape), "TransposeConv", **options))


def weight_formats(g):
    """Vela chooses palettes, runs of zeros, and on the U85 the sparse and the fast format, by the values."""

    def levels(*values):
        return lambda g, shape: g.random.choice(np.int8(values), shape)

    def mostly_zeros(share):
        return lambda g, shape: draw_weights(g, shape) * (g.random.random(shape) > share)

    def two_of_four(draw):
        def prune(g, shape):
            kept = g.random.permuted(np.tile([True, True, False, False], (np.prod(shape) // 4, 1)), axis=1)
            return draw(g, shape) * kept.reshape(shape)

        return prune

    def bell(g, shape):
        return np.clip(g.random.normal(0, 9, shape), -127, 127).astype(np.int8)

    draws = [levels(-1, 1), levels(-90, -7, 0, 55), levels(*range(-7, 8)), levels(*range(-120, 120, 9)), bell]
    draws += [mostly_zeros(0.6), mostly_zeros(0.97), two_of_four(draw_weights), two_of_four(levels(-3, 5))]
    pixel, image, shallow = g.input(1, 1, 1, 192), g.input(1, 6, 6, 48), g.input(1, 8, 8, 8)
    for draw in [draw_weights, *draws]:
        g.expect(conv(g, pixel, 72, (1, 1), draw=draw))
        g.expect(conv(g, image, 24, (3, 3), draw=draw))
    g.expect(conv(g, shallow, 16, (3, 3), draw=two_of_four(draw_weights)))


def matrix_products(g):
    for rows, inputs, outputs in (1, 300, 50), (4, 17, 9):
        x = g.input(rows, inputs)
        operands = coefficients(g, x, draw_weights(g, (outputs, inputs)), per_channel=False)
        # LiteRT rounds once here, where Vela asks for the two roundings of TFLite Micro.
        g.expect(g.op("FULLY_CONNECTED", [x, *operands], g.activation((rows, outputs)), "FullyConnected"), tolerance=1)
    if g.is_u85 or not g.is_wide:
        a = g.input(2, 5, 20)
        for b, adjoint in (g.input(2, 20, 3), False), (g.input(2, 3, 20), True):
            g.expect(g.op("BATCH_MATMUL", [a, b], g.activation((2, 5, 3), reach=60), "BatchMatMul", adjY=adjoint))


def pools(g):
    x = g.input(1, 12, 13, 19)
    windows = [((2, 2), (2, 2), VALID), ((3, 3), (1, 1), SAME), ((5, 4), (3, 2), SAME), ((12, 10), (1, 1), VALID)]
    for name, window in itertools.product(["MAX_POOL_2D", "AVERAGE_POOL_2D"], windows):
        g.expect(pool(g, name, x, *window))


def arithmetic(g):
    x = g.input(1, 5, 6, 18)
    others = [g.input(*shape, like=x) for shape in (x.shape, (1, 1, 1, 18), (1, 5, 1, 1))]
    for name in ("MINIMUM", "MAXIMUM"):
        for other in others:
            g.expect(binary(g, name, other, x))
    others = [others[0], g.input(*x.shape), g.input(1, 1, 6, 18), g.input(1, 5, 6, 1)]
    others += [g.activation(shape, data=g.codes(shape)) for shape in ((), (18,))]
    for name in ("ADD", "SUB", "MUL"):
        for index, other in enumerate(others):
            g.expect(binary(g, name, *((x, other) if index % 2 else (other, x))))
    g.expect(g.op("ABS", [x], g.activation(x.shape)))
    g.expect(g.op("LEAKY_RELU", [x], g.activation(x.shape), "LeakyRelu", alpha=0.15))
    g.expect(g.op("LEAKY_RELU", [x], g.like(x), "LeakyRelu", alpha=0.375))
    g.expect(g.op("RELU6", [x], g.like(x)))
    if not g.is_wide:
        g.expect(g.op("SQUARED_DIFFERENCE", [x, others[1]], g.activation(x.shape, reach=40)))
    other_type = np.int8 if g.is_wide else np.int16
    g.expect(g.op("QUANTIZE", [x], g.tensor(x.shape, 3.3 / np.iinfo(other_type).max, dtype=other_type)))


def tables(g):
    x = g.input(1, 8, 8, 16)
    g.expect(g.op("EXP", [x], g.activation(x.shape, reach=30)))
    # For int16, Vela takes the NPU's built-in tanh and sigmoid, which the simulator does not know.
    if not g.is_wide:
        g.expect(g.op("TANH", [x], g.tensor(x.shape, 1 / 128)))
        g.expect(g.op("LOGISTIC", [conv(g, x, 16, (1, 1))], g.tensor(x.shape, 1 / 256, -128)))
        g.expect(g.op("GELU", [x], g.activation(x.shape), "Gelu"))
        g.expect(g.op("HARD_SWISH", [x], g.activation(x.shape)))
    for shape in (3, 10), (1, 2, 3, 40):
        result = g.tensor(shape, 1 / 32768) if g.is_wide else g.tensor(shape, 1 / 256, -128)
        g.expect(g.op("SOFTMAX", [g.input(*shape)], result, "Softmax", beta=1.0))


def reductions(g):
    x = g.input(1, 7, 9, 21)
    for name, axes in ("MEAN", [1, 2]), ("MEAN", [2]), ("REDUCE_MAX", [1]), ("REDUCE_MIN", [3]):
        shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
        result = g.activation(shape, reach=2) if name == "MEAN" else g.like(x, shape)
        g.expect(g.op(name, [x, g.constant(axes)], result, "Reducer", keepDims=True))
    # Vela and LiteRT round a sum differently, so this one keeps its scale.
    small = g.input(1, 3, 4, 40, like=g.tensor((), 0.1), values=lambda: g.codes((1, 3, 4, 40)) >> 3)
    g.expect(g.op("SUM", [small, g.constant([3])], g.like(small, (1, 3, 4, 1)), "Reducer", keepDims=True))
    if not g.is_wide:
        # Few values make many maxima equal, and the first of them counts.
        x = g.input(1, 4, 5, 30, values=lambda: g.codes((1, 4, 5, 30)) >> 5)
        g.expect(g.op("ARG_MAX", [x, g.constant(3)], g.tensor(x.shape[:3], dtype=np.int32), "ArgMax", outputType=2))


def resizes(g):
    x = g.input(1, 4, 5, 18)
    sizes = [((8, 10), False, False), ((16, 20), False, False), ((7, 9), True, False), ((8, 10), False, True)]
    for size, corners, centers in sizes:
        for name in ("RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR"):
            options = {"alignCorners": corners, "halfPixelCenters": centers}
            result = g.like(x, (1, *size, 18))
            g.expect(g.op(name, [x, g.constant(size)], result, name.title().replace("_", ""), **options))
    if g.is_u85:
        result = g.like(x, (1, 12, 15, 18))
        operands = [x, g.constant([12, 15])]
        g.expect(g.op("RESIZE_NEAREST_NEIGHBOR", operands, result, "ResizeNearestNeighbor", halfPixelCenters=True))


def moves(g):
    x = g.input(1, 5, 7, 19)
    for order in list(itertools.permutations([1, 2, 3]))[1:]:
        g.expect(g.op("TRANSPOSE", [x, g.constant([0, *order])], g.like(x, (1, *(x.shape[i] for i in order)))))
    for axis in (1, 2, 3):
        if g.is_u85:
            g.expect(g.op("REVERSE_V2", [x, g.constant([axis])], g.like(x)))
        shape = [size + 3 * (i == axis) for i, size in enumerate(x.shape)]
        g.expect(g.op("PAD", [x, g.constant([[(i == axis), 2 * (i == axis)] for i in range(4)])], g.like(x, shape)))
        other = g.input(*(3 if i == axis else size for i, size in enumerate(x.shape)), like=x)
        g.expect(g.op("CONCATENATION", [other, x], g.like(x, shape), "Concatenation", axis=axis))
    g.expect(
        g.op("MIRROR_PAD", [x, g.constant([[0, 0], [2, 1], [1, 3], [0, 0]])], g.like(x, (1, 8, 11, 19)), "MirrorPad")
    )
    bounds = [g.constant(values) for values in ([0, 1, 2, 3], [1, 5, 7, 17], [1, 2, 2, 1])]
    g.expect(g.op("STRIDED_SLICE", [x, *bounds], g.like(x, (1, 2, 3, 14)), "StridedSlice"))
    g.expect(g.op("TILE", [x, g.constant([1, 2, 1, 3])], g.like(x, (1, 10, 7, 57))))


def logic_and_indices(g):
    """Only the U85 has these."""
    shape, plain = (1, 4, 5, 6), g.tensor((), 1.0, dtype=np.int32)
    rows = g.input(9, 20)
    indices = g.input(6, like=plain, values=lambda: g.random.integers(0, 9, 6, np.int32))
    g.expect(g.op("GATHER", [rows, indices], g.like(rows, (6, 20)), "Gather"))
    dividend = g.input(*shape, like=plain, values=lambda: g.codes(shape, np.int32) >> 8)
    divisor = g.input(*shape, like=plain, values=lambda: g.codes(shape, np.int8).astype(np.int32) | 1)
    g.expect(g.op("DIV", [dividend, divisor], g.like(dividend), "Div"))
    g.expect(g.op("CAST", [dividend], g.tensor(shape, 1.0)))
    g.expect(g.op("TRANSPOSE", [dividend, g.constant([0, 3, 1, 2])], g.like(dividend, (1, 6, 4, 5))))
    if not g.is_wide:
        a = g.input(*shape, values=lambda: g.codes(shape) // 40)
        b = g.input(*shape, like=a, values=lambda: g.codes(shape) // 40)
        flags = [g.op(name, [a, b], g.tensor(shape, dtype=bool)) for name in ("GREATER", "EQUAL", "LESS_EQUAL")]
        either = g.op("LOGICAL_OR", flags[:2], g.like(flags[0]))
        both = g.op("LOGICAL_AND", [either, g.op("LOGICAL_NOT", flags[2:], g.like(either))], g.like(either))
        g.expect(g.op("SELECT_V2", [both, a, b], g.like(a)))


def large_windows(g):
    """The U85 cuts these into several operations, which pass on their accumulators."""
    x = g.input(1, 70, 9, 3)
    g.expect(conv(g, x, 5, (66, 2), padding=VALID))
    g.expect(conv(g, x, 4, (5, 5), (4, 5)))
    g.expect(depthwise(g, x, (5, 5), (5, 4)))
    g.expect(pool(g, "MAX_POOL_2D", x, (5, 2), (4, 4), SAME))


def network(g):
    """Is large enough that Vela, short of memory, cascades its layers through rolling buffers."""
    x = depthwise(g, conv(g, g.input(1, 48, 40, 3), 48, (3, 3), activation=RELU6), (3, 3))
    x = conv(g, x, 16, (3, 3), (2, 2))
    x = binary(g, "ADD", x, conv(g, conv(g, x, 24, (1, 1), activation=RELU), 16, (3, 3)))
    x = pool(g, "MAX_POOL_2D", conv(g, x, 40, (3, 3)), (3, 3), (2, 2), SAME)
    x = binary(g, "MUL", x, g.activation((40,), reach=2, data=g.codes(40)))
    g.expect(conv(g, conv(g, x, 96, (3, 3), (2, 2)), 160, (3, 3), padding=VALID))


FOR_ALL = [convolutions, depthwise_and_transposed, weight_formats, matrix_products, ties, pools, arithmetic, tables]
FOR_ALL += [reductions, resizes, moves]
FOR_U85 = [*FOR_ALL, logic_and_indices, large_windows]
