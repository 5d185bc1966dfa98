"""The operators that only the importer of TFLite files needs. Each function fills a `tflite_graph.Graph`."""

import itertools

import numpy as np
from tflite_cases import RELU, SAME, VALID, coefficients, conv, depthwise, draw_weights, pool
from tflite_graph import make, schema


def image(g, *shape):
    """The result of a layer, which the importer holds with its channels first."""
    return pool(g, "MAX_POOL_2D", g.input(*shape), (1, 1), (1, 1), VALID)


def move(g, name, x, operands, shape, table=None, **options):
    g.expect(g.op(name, [x, *map(g.constant, operands)], g.like(x, shape), table, **options))


def uneven_windows(g):
    x = g.input(1, 8, 7, 3)
    for name, window in itertools.product(
        ["MAX_POOL_2D", "AVERAGE_POOL_2D"], [((2, 4), (1, 1)), ((3, 2), (2, 1)), ((1, 2), (3, 3)), ((9, 8), (8, 2))]
    ):
        g.expect(pool(g, name, x, *window, SAME))
    operands = coefficients(g, x := g.input(1, 5, 5, 6), draw_weights(g, (4, 3, 3, 3)))
    g.expect(g.op("CONV_2D", [x, *operands], g.activation((1, 5, 5, 4)), "Conv2D", strideH=1, strideW=1))
    for size, corners, centers in ((7, 3), False, False), ((3, 8), True, False), ((9, 4), False, True):
        options = {"alignCorners": corners, "halfPixelCenters": centers}
        move(g, "RESIZE_NEAREST_NEIGHBOR", x, [size], (1, *size, 6), "ResizeNearestNeighbor", **options)


def slices(g):
    x = image(g, 1, 5, 6, 4)
    move(g, "SLICE", x, [[0, 1, 0, 2], [1, 3, -1, 2]], (1, 3, 6, 2))
    for bounds, shape, masks in (
        ([[0, -2, 5, 0], [1, 0, 0, 9], [1, -2, -1, 3]], (1, 2, 6, 2), {"endMask": 4}),
        ([[0, -1], [0, 0], [1, 1]], (1, 6, 4), {"beginMask": 1, "endMask": 1, "shrinkAxisMask": 2}),
        ([[0, 0, 1], [0, 0, 3], [1, 1, 1]], (1, 5, 6, 1, 2), {"ellipsisMask": 1, "newAxisMask": 2}),
    ):
        move(g, "STRIDED_SLICE", x, bounds, shape, "StridedSlice", **masks)
    for name, operands, shapes, options in (
        ("SPLIT", [g.constant(-1), x], [(1, 5, 6, 2)] * 2, {"numSplits": 2}),
        ("SPLIT_V", [x, g.constant([1, -1]), g.constant(2)], [(1, 5, 1, 4), (1, 5, 5, 4)], {"numSplits": 2}),
        ("UNPACK", [x], [(1, 5, 6)] * 4, {"num": 4, "axis": 3}),
    ):
        parts = [g.like(x, shape) for shape in shapes]
        for part in g.op(name, operands, parts, name.title().replace("_", ""), **options):
            g.expect(part)
    move(g, "GATHER", x, [[[4, 0], [1, 1]]], (1, 5, 2, 2, 4), "Gather", axis=2)
    move(g, "GATHER_ND", x, [[[0, 4, 1], [0, 2, 5]]], (2, 4))


def rearrangements(g):
    x = image(g, 1, 4, 6, 8)
    if not g.is_wide:
        move(g, "SPACE_TO_DEPTH", x, [], (1, 2, 3, 32), "SpaceToDepth", blockSize=2)
        move(g, "DEPTH_TO_SPACE", x, [], (1, 8, 12, 2), "DepthToSpace", blockSize=2)
    move(g, "SPACE_TO_BATCH_ND", x, [[2, 3], [[1, 1], [0, 3]]], (6, 3, 3, 8))
    move(g, "BATCH_TO_SPACE_ND", g.outputs[-1].tensor, [[3, 2], [[0, 2], [1, 0]]], (1, 7, 5, 8))
    move(g, "SQUEEZE", x, [], (4, 6, 8), "Squeeze")
    move(g, "SPACE_TO_BATCH_ND", rows := g.outputs[-1].tensor, [[2], [[2, 0]]], (8, 4, 8))
    move(g, "EXPAND_DIMS", rows, [-2], (4, 6, 1, 8))
    move(g, "RESHAPE", x, [], (24, 8), "Reshape", newShape=[-1, 8])
    move(g, "BROADCAST_TO", x, [[2, 4, 6, 8]], (2, 4, 6, 8))
    move(g, "MIRROR_PAD", x, [[[0, 0], [2, 0], [1, 6], [0, 0]]], (1, 6, 13, 8), "MirrorPad", mode=1)
    fill = g.tensor((), x.scale, x.zero_point, data=g.codes(()))
    g.expect(g.op("PADV2", [x, g.constant([[0, 0], [1, 0], [0, 0], [0, 2]]), fill], g.like(x, (1, 5, 6, 10))))
    g.expect(g.op("PACK", [rows, rows], g.like(x, (4, 2, 6, 8)), "Pack", valuesCount=2, axis=1))


def sizes_from_shapes(g):
    """What Keras makes of a `Reshape` when the batch is open."""
    x = image(g, 1, 4, 6, 8)

    def integers(*shape):
        return g.tensor(shape, dtype=np.int32)

    shape = g.op("SHAPE", [x], integers(4), "Shape", outType=schema.TensorType.INT32)
    bounds = [g.constant([value]) for value in (1, 2, 1)]
    rows = g.op("STRIDED_SLICE", [shape, *bounds], integers(), "StridedSlice", shrinkAxisMask=1)
    sizes = [g.op("MUL", [rows, g.constant(3)], integers(), "Mul"), g.constant(-1)]
    shape = g.op("PACK", sizes, integers(2), "Pack", valuesCount=2)
    g.expect(g.op("RESHAPE", [x, shape], g.like(x, (12, 16))))


def composites(g):
    """Each needs scales inside that the file does not have."""
    x = image(g, 1, 3, 4, 8)
    padded = g.op("PAD", [x, g.constant([[0, 0], [0, 1], [0, 1], [0, 0]])], g.like(x, (1, 4, 5, 8)))
    g.expect(conv(g, padded, 4, (3, 3), (2, 2), VALID))
    g.expect(pool(g, "AVERAGE_POOL_2D", padded, (2, 2), (1, 1), VALID))
    g.expect(g.op("MEAN", [x, g.constant([2, 1])], g.activation((1, 8), reach=3), "Reducer"))
    weights = g.constant(draw_weights(g, (8, 5)), 0.002)
    g.expect(g.op("BATCH_MATMUL", [x, weights], g.activation((1, 3, 4, 5)), "BatchMatMul"))
    if g.is_wide:
        return
    g.expect(g.op("PRELU", [x, g.activation((1, 1, 8), reach=1, data=g.codes((1, 1, 8)))], g.activation(x.shape)))
    g.expect(g.op("SOFTMAX", [x], g.tensor(x.shape, 1 / 256, -128), "Softmax", beta=0.4))
    g.expect(g.op("LOG_SOFTMAX", [x], g.tensor(x.shape, 1 / 16, 127)))
    g.expect(g.op("L2_NORMALIZATION", [x], g.tensor(x.shape, 1 / 128), "L2Norm"))


def variable(g, name):
    return g.op("VAR_HANDLE", [], g.tensor((), kind="RESOURCE"), "VarHandle", sharedName=name)


def streaming(g):
    """Keeps its last two frames in a variable, which a second graph fills at first."""
    x, main = g.input(1, 1, 1, 8), g.body
    g.body = make("SubGraph", name="start", tensors=[], operators=[], inputs=[], outputs=[])
    g.model.subgraphs.append(g.body)
    first = g.tensor((1, 2, 1, 8), x.scale, x.zero_point, data=g.codes((1, 2, 1, 8)))
    g.op("ASSIGN_VARIABLE", [variable(g, "frames"), first], [])
    g.body = main

    g.op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=1)
    old = g.op("READ_VARIABLE", [handle := variable(g, "frames")], g.like(first))
    frames = g.op("CONCATENATION", [old, x], g.like(x, (1, 3, 1, 8)), "Concatenation", axis=1)
    new = g.op("SLICE", [frames, g.constant([0, 1, 0, 0]), g.constant([1, 2, 1, 8])], g.like(first))
    g.op("ASSIGN_VARIABLE", [handle, new], [])
    g.expect(depthwise(g, frames, (3, 1), padding=VALID))


def lstm(g, time_major=False, width=6):
    is_float = g.dtype == np.float32
    x = g.input(*((4, 2, 5) if time_major else (2, 4, 5)))

    def weights(columns):
        codes = draw_weights(g, (width, columns))
        return g.constant(np.float32(codes / 256)) if is_float else g.constant(codes, 1 / 256)

    def bias():
        values = g.random.normal(0, 0.5, width)
        return (
            g.constant(np.float32(values)) if is_float else g.constant(np.int32(values * 256 / x.scale), x.scale / 256)
        )

    hidden = g.tensor((2, width), None if is_float else 1 / 120, 3)
    memory = g.tensor((2, width)) if is_float else g.tensor((2, width), 2**-11, dtype=np.int16)
    for state in hidden, memory:
        g.body.tensors[state.index].isVariable = True
    operands = [x, *(weights(columns) for columns in [5] * 4 + [width] * 4), *[None] * 3]
    operands += [*(bias() for _ in range(4)), None, None, hidden, memory, *[None] * 4]
    options = {"fusedActivationFunction": 4, "cellClip": 1.5, "timeMajor": time_major}
    result = g.like(hidden, (*x.shape[:2], width))
    g.expect(g.op("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, result, "UnidirectionalSequenceLSTM", **options))
    if not is_float:
        g.body.operators[-1].intermediates = [g.like(hidden, (0,)).index for _ in range(5)]


def reals(g, *shape):
    return g.constant(np.float32(g.random.normal(0, 0.3, shape)))


def float_functions(g):
    x, y = image(g, 1, 3, 4, 5), g.input(4, 1)
    positive = g.op("EXP", [x], g.like(x))
    names = "ABS CEIL COS ELU FLOOR HARD_SWISH LOGISTIC NEG RELU RELU_0_TO_1 RELU_N1_TO_1 ROUND SIGN SIN SQUARE TANH"
    for name in [*names.split(), "ZEROS_LIKE"]:
        g.expect(g.op(name, [x], g.like(x)))
    for name in "LOG", "RSQRT", "SQRT":
        g.expect(g.op(name, [positive], g.like(x)))
    for name in "FLOOR_DIV", "FLOOR_MOD", "POW", "SQUARED_DIFFERENCE":
        g.expect(g.op(name, [positive, y], g.like(x)))
    g.expect(g.op("DIV", [y, positive], g.like(x), "Div", fusedActivationFunction=RELU))
    g.expect(g.op("ATAN2", [x, positive], g.like(x)))
    g.expect(g.op("GELU", [x], g.like(x), "Gelu", approximate=True))
    g.expect(g.op("PRELU", [x, reals(g, 1, 1, 5)], g.like(x)))
    g.expect(g.op("ADD_N", [x, positive, x], g.like(x)))
    for name in "LESS", "GREATER_EQUAL", "NOT_EQUAL":
        flags = g.op(name, [x, y], g.tensor(x.shape, dtype=bool))
        g.expect(g.op("CAST", [flags], g.like(x)))
    g.expect(g.op("REDUCE_ALL", [flags, g.constant([1])], g.tensor((1, 4, 5), dtype=bool), "Reducer"))
    g.expect(g.op("SELECT", [g.constant(np.array([True, False, False, True])), y, reals(g, 4, 1)], g.like(y)))
    g.expect(g.op("REDUCE_PROD", [x, g.constant([-1, 1])], g.tensor((1, 4)), "Reducer"))
    for exclusive, reverse in (False, False), (True, True):
        move(g, "CUMSUM", x, [2], x.shape, "Cumsum", exclusive=exclusive, reverse=reverse)
    for result in g.op("TOPK_V2", [x, g.constant(2)], [g.tensor((1, 3, 4, 2), dtype=kind) for kind in ("f4", "i4")]):
        g.expect(result)
    ids = g.op("ARG_MIN", [y, g.constant(0)], g.tensor((1,), dtype=np.int32), "ArgMin", outputType=2)
    g.expect(g.op("EMBEDDING_LOOKUP", [ids, reals(g, 4, 3)], g.tensor((1, 3))))
    g.expect(g.op("ONE_HOT", [ids, g.constant(4), reals(g), reals(g)], g.tensor((4, 1)), "OneHot", axis=0))
    steps = g.op("RANGE", [g.constant(np.array(bound, "f4")) for bound in (3, 0.5, -0.5)], g.tensor((5,)))
    g.expect(
        g.op("ADD", [g.op("FILL", [g.constant([2, 1]), reals(g)], g.tensor((2, 1))), steps], g.tensor((2, 5)), "Add")
    )


def float_layers(g):
    volume = g.input(1, 4, 5, 6, 2)
    options = {"padding": SAME, "strideD": 1, "strideH": 2, "strideW": 3, "dilationDFactor": 2}
    small = g.op(
        "CONV_3D", [volume, reals(g, 2, 3, 2, 2, 3), reals(g, 3)], g.tensor((1, 4, 3, 2, 3)), "Conv3D", **options
    )
    g.expect(small)
    operands = [g.constant(volume.shape), reals(g, 2, 3, 2, 2, 3), small]
    g.expect(g.op("CONV_3D_TRANSPOSE", operands, g.like(volume), "Conv3D", **options))
    x = g.input(1, 4, 5, 2)
    for size in (7, 3), (4, 11):
        move(g, "RESIZE_BILINEAR", x, [size], (1, *size, 2), "ResizeBilinear")
    g.expect(
        g.op("FULLY_CONNECTED", [x, reals(g, 3, 2), None], g.tensor((1, 4, 5, 3)), "FullyConnected", keepNumDims=True)
    )
    g.expect(g.op("BATCH_MATMUL", [x, reals(g, 4, 5, 3)], g.tensor((1, 4, 2, 3)), "BatchMatMul", adjX=True))
    lstm(g, time_major=True)


def stored_forms(g):
    """Weights in float16, in blocks of a sparse matrix, in int4, and in int8 beside float activations."""
    x, shape = g.input(2, 8), (4, 8)

    def multiply(weights):
        g.expect(g.op("FULLY_CONNECTED", [x, weights, None], g.tensor((2, 4)), "FullyConnected"))

    multiply(g.op("DEQUANTIZE", [g.constant(np.float16(g.random.normal(size=shape)))], g.tensor(shape)))
    scales = np.float32([0.01, 0.02, 0.03, 0.04])
    multiply(g.op("DEQUANTIZE", [g.constant(draw_weights(g, shape), scales)], g.tensor(shape)))
    multiply(g.op("DEQUANTIZE", [g.tensor(shape, scales, kind="INT4", data=g.codes(16, np.uint8))], g.tensor(shape)))

    def dense(size):
        return make("DimensionMetadata", format=0, denseSize=size)

    vectors = {
        "arraySegments": make("Uint8Vector", values=[0, 1, 3]),
        "arrayIndices": make("Int32Vector", values=[2, 0, 3]),
    }
    blocks = make("DimensionMetadata", format=1, arraySegmentsType=3, arrayIndicesType=1, **vectors)
    sparse = g.tensor(shape, data=np.float32(g.random.normal(size=12)))
    g.body.tensors[sparse.index].sparsity = make(
        "SparsityParameters",
        traversalOrder=[0, 1, 2, 3],
        blockMap=[0, 1],
        dimMetadata=[dense(2), blocks, dense(2), dense(2)],
    )
    multiply(g.op("DENSIFY", [sparse], g.tensor(shape)))


QUANTIZED = [uneven_windows, slices, rearrangements, sizes_from_shapes, composites, streaming]
FLOAT = [float_functions, float_layers, stored_forms]
