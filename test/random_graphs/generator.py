"""Makes the graph of a seed: ops of every family, with moves of data before and after them."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from builder import INTEGER_RANGES, Builder, resized
from graph import Graph, Tensor

Step = Callable[[Builder, Tensor], Tensor]
COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]

# Moves of data, which take tensors of any type


def cut(b: Builder, x: Tensor) -> Tensor:
    axis, step = b.axis(x), b.rng.choice([1, 1, 1, 1, 2, 3])
    most = (x.shape[axis] - 1) // step + 1
    return b.slice(x, axis, b.rng.choice([1, max(most - 1, 1), (most + 1) // 2, b.rng.randint(1, most)]), step)


def reshape(b: Builder, x: Tensor) -> Tensor:
    if 1 in x.shape and x.rank > 1 and b.chance(0.4):
        axis = x.shape.index(1)
        return b.op("reshape", [x], x.shape[:axis] + x.shape[axis + 1 :])
    return b.reshape(x, b.rng.choice([1, 2, 2, 3, 3, 4, 4, 5]))


def permute(b: Builder, x: Tensor) -> Tensor:
    order = b.rng.sample(range(x.rank), x.rank)
    return b.op("permute", [x], tuple(x.shape[axis] for axis in order), order=order)


def flip(b: Builder, x: Tensor) -> Tensor:
    axis = b.axis(x)
    return b.op("flip", [b.shorten(x, axis, 256)], axis=axis)


def pad(b: Builder, x: Tensor) -> Tensor:
    mode, axes = b.rng.choice(["constant"] * 4 + ["reflect", "replicate", "circular"]), b.axes(x)[-2:]
    most = [
        0 if axis not in axes else 3 if mode == "constant" else min(side - 1, 2) for axis, side in enumerate(x.shape)
    ]
    before, after = ([b.rng.randint(0, amount) for amount in most] for _ in range(2))
    shape, value = tuple(map(sum, zip(before, x.shape, after, strict=True))), b.rng.choice([0.0, 0.0, 1.0])
    b.op(f"pad {mode}", [x], shape, before=before, after=after, value=value)
    return b.revise(low=min(x.low, 0), high=max(x.high, 1))


def join(b: Builder, parts: Sequence[Tensor]) -> Tensor:
    """Gives the latest tensor the bounds of all of its parts."""
    return b.revise(low=min(x.low for x in parts), high=max(x.high for x in parts))


def concat(b: Builder, x: Tensor) -> Tensor:
    axis = b.axis(x)
    sizes = [b.rng.randint(1, x.shape[axis]) for _ in range(b.rng.choice([1, 1, 2]))]
    parts = [x, *(b.partner(x, resized(x.shape, axis, size)) for size in sizes)]
    b.rng.shuffle(parts)
    b.op("concat", parts, resized(x.shape, axis, x.shape[axis] + sum(sizes)), axis=axis)
    return join(b, parts)


def repeat(b: Builder, x: Tensor) -> Tensor:
    axis, count = b.axis(x), b.rng.randint(2, 3)
    shape = resized(x.shape, axis, x.shape[axis] * count)
    if x.shape[axis] == 1:
        return b.op("expand", [x], shape)
    return b.op("tile", [x], shape, repeats=resized((1,) * x.rank, axis, count))


def overwrite(b: Builder, x: Tensor) -> Tensor:
    axis = b.axis(x)
    start = b.rng.randrange(x.shape[axis])
    end = b.rng.randint(start + 1, x.shape[axis])
    values = b.partner(x, resized(x.shape, axis, end - start))
    b.op("update_slice", [x, values], axis=axis, start=start, end=end)
    return join(b, [x, values])


# Work on real numbers


def as_image(b: Builder, x: Tensor) -> Tensor:
    x = b.with_rank(x, *b.rng.choices([(3, 4), (4,), (5,)], [60, 37, 3])[0])
    return b.shorten(b.shorten(x, 0, 4), 1, 96)


def channels(b: Builder, x: Tensor, axis: int) -> int:
    return min(b.rng.choice([1, 2, 3, 4, 8, 8, 12, 16, 16, 20, 32, 40]), 2 * b.budget * x.shape[axis] // x.size + 1)


def convolve(b: Builder, x: Tensor, transposed: bool = False, depthwise: bool = False, dilated: bool = False) -> Tensor:
    x = as_image(b, x)
    inputs = x.shape[1]
    groups = inputs if depthwise else 2 if inputs % 2 == 0 and b.chance(0.1) else 1
    outputs = groups * (b.rng.choice([1, 1, 1, 2]) if depthwise else channels(b, x, 1))
    axes = []
    for side in x.shape[2:]:
        kernel = b.rng.choice([1, 2, 3, 3] if x.rank == 5 else [1, 1, 2, 3, 3, 3, 4, 5, 9])
        stride, dilation = b.rng.choice([1, 1, 1, 2, 2, 3, 4]), b.rng.choice([1, 2, 3, 4, 8]) if dilated else 1
        span = (kernel - 1) * dilation + 1
        before, after = b.rng.choice([(0, 0), (span // 2, span // 2), (span - 1, 0), (0, span // 2)])
        if transposed:
            size = (side - 1) * stride + span
            before, after = (before, after) if size > before + after else (0, 0)
            size -= before + after
        else:
            after = max(after, span - side - before)
            size = (side + before + after - span) // stride + 1
        axes.append((kernel, stride, dilation, before, after, size))
    kernels, strides, dilations, befores, afters, sizes = zip(*axes, strict=True)
    shape = (inputs, outputs // groups) if transposed else (outputs, inputs // groups)
    operands = [x, b.normal(shape + kernels, (inputs // groups * math.prod(kernels)) ** -0.5)]
    operands += [b.normal((outputs,), 0.3)] if b.chance(0.7) else []
    window = {"stride": strides, "dilation": dilations, "pad_before": befores, "pad_after": afters}
    return b.op("conv", operands, (x.shape[0], outputs, *sizes), groups=groups, transposed=transposed, **window)


def depthwise(b: Builder, x: Tensor) -> Tensor:
    return convolve(b, x, depthwise=True, dilated=b.chance(0.2))


def dilated(b: Builder, x: Tensor) -> Tensor:
    return convolve(b, x, dilated=True)


def transposed(b: Builder, x: Tensor) -> Tensor:
    return convolve(b, b.trim(x, b.budget // 3), transposed=True, depthwise=b.chance(0.2), dilated=b.chance(0.1))


def backbone(b: Builder, x: Tensor) -> Tensor:
    """Plain convolutions in a row, which Vela cascades where memory is short."""
    x = b.with_rank(as_image(b, x), 4)
    x = b.shorten(x, 1, 96)
    for _ in range(b.rng.randint(2, 3)):
        kernel, groups = b.rng.choice([1, 3, 3]), b.rng.choice([1, 1, x.shape[1]])
        outputs, stride = groups if groups > 1 else channels(b, x, 1), b.rng.choice([1, 1, 2])
        weight = b.normal((outputs, x.shape[1] // groups, kernel, kernel), (groups / x.shape[1]) ** 0.5 / kernel)
        shape, edge = (x.shape[0], outputs, *(-(-side // stride) for side in x.shape[2:])), [kernel // 2] * 2
        window = {"stride": [stride] * 2, "dilation": [1, 1], "pad_before": edge, "pad_after": edge}
        x = b.op("conv", [x, weight], shape, groups=groups, **window)
        x = b.rng.choice([clamp, table, lambda b, x: x])(b, x)
    return x


def linear(b: Builder, x: Tensor) -> Tensor:
    x = b.shorten(x, x.rank - 1, 2048)
    inputs, outputs = x.shape[-1], channels(b, x, -1)
    operands = [x, b.normal((outputs, inputs), inputs**-0.5), *([b.normal((outputs,), 0.3)] if b.chance(0.7) else [])]
    return b.op("linear", operands, (*x.shape[:-1], outputs))


def matmul(b: Builder, x: Tensor) -> Tensor:
    x = b.trim(b.with_rank(x, 2, 3, 4), 4000)
    for axis in range(x.rank - 2):
        x = b.shorten(x, axis, 4)
    batch, side = b.rng.choice([x.shape[:-2], x.shape[:-2], ()]), b.rng.choice([1, 2, 3, 5, 8, 17])
    if x.shape[-1] <= 32 and b.chance(0.4):
        return b.op("matmul", [b.partner(x, (*batch, side, x.shape[-2])), x], resized(x.shape, x.rank - 2, side))
    return b.op("matmul", [x, b.partner(x, (*batch, x.shape[-1], side))], (*x.shape[:-1], side))


def pool(b: Builder, x: Tensor) -> Tensor:
    x, kind = as_image(b, x), b.rng.choice(["max", "avg"])
    if b.chance(0.25):
        sizes = [b.rng.randint(1, min(side, 4)) for side in x.shape[2:]]
        return b.op(f"adaptive_pool {kind}", [x], (*x.shape[:2], *sizes), size=sizes)
    axes = []
    for side in x.shape[2:]:
        kernel, stride = min(b.rng.choice([1, 2, 2, 3, 3, 5, 9]), side), b.rng.choice([1, 1, 2, 2, 3, 4])
        dilation = 2 if kind == "max" and 2 * kernel <= side and b.chance(0.1) else 1
        padding = b.rng.choice([0, kernel // 2])
        axes.append(
            (kernel, stride, padding, dilation, (side + 2 * padding - (kernel - 1) * dilation - 1) // stride + 1)
        )
    *window, sizes = zip(*axes, strict=True)
    attributes = dict(zip(["kernel", "stride", "padding", "dilation"], window, strict=True))
    exclude = kind == "avg" and b.chance(0.3)
    return b.op(f"pool {kind}", [x], (*x.shape[:2], *sizes), exclude_padding=exclude, **attributes)


def resize(b: Builder, x: Tensor) -> Tensor:
    x, mode = b.trim(as_image(b, x), b.budget // 3), b.rng.choice(["nearest", "nearest_exact", "linear", "linear"])
    for axis in range(2, x.rank):
        x = b.shorten(x, axis, 128)
    factor = b.rng.choice([2, 2, 2, 3, 4, 0.5, 1.5])
    sizes = [math.ceil(side * (factor if b.chance(0.8) else b.rng.uniform(0.5, 2))) for side in x.shape[2:]]
    return b.op(
        f"resize {mode}", [x], (*x.shape[:2], *sizes), size=sizes, align_corners=mode == "linear" and b.chance(0.3)
    )


def reduce_with(b: Builder, x: Tensor, kind: str) -> Tensor:
    axes = b.axes(x)
    shape = tuple(1 if axis in axes else side for axis, side in enumerate(x.shape))
    return b.op(f"reduce {kind}", [x], shape, axes=axes)


def reduce(b: Builder, x: Tensor) -> Tensor:
    y = reduce_with(b, x, b.rng.choice(["sum", "mean", "max", "min"]))
    return b.binary(b.rng.choice(["sub", "mul"]), x, y) if y.size < 4 or b.chance(0.2) else y


def softmax(b: Builder, x: Tensor) -> Tensor:
    axis = x.rank - 1 if x.shape[-1] > 1 and b.chance(0.5) else b.axis(x)
    return b.op("softmax", [b.shorten(x, axis, 65536)], axis=axis, log=b.chance(0.25))


def normalize(b: Builder, x: Tensor) -> Tensor:
    x = b.trim(x, 65536)
    if x.rank > 1 and b.chance(0.2):
        variance = b.constant(b.numbers.uniform(0.3, 3, x.shape[1]))
        return b.op("batch_norm", [x, b.normal(x.shape[1:2]), variance], eps=1e-5, momentum=0.1)
    axes = b.rng.choice([[x.rank - 1] if x.shape[-1] > 1 else b.axes(x), list(range(b.axis(x), x.rank)), b.axes(x)])
    shape = resized((1,) * x.rank, axes[0], x.shape[axes[0]])
    affine = [b.normal(shape, 0.2, 1), b.normal(shape, 0.3)][: b.rng.randint(0, 2)]
    op = " ".join(["normalize $0", "weight $1", "bias $2"][: 1 + len(affine)])
    return b.op(op, [x, *affine], axes=axes, eps=1e-5, uncentered=b.chance(0.3))


def clamp(b: Builder, x: Tensor) -> Tensor:
    low, high = b.rng.choice([(0.0, False), (0.0, False), (0.0, 6.0), (-0.5, 0.75), (False, 0.5)])
    return b.op("clamp", [x], min=low, max=high)


def away_from_zero(b: Builder, x: Tensor) -> Tensor:
    b.binary("add", b.op("unary abs", [x]), b.constant(np.array([0.5])))
    return b.revise(nonzero=True)


def table(b: Builder, x: Tensor) -> Tensor:
    kind = b.rng.choice(
        [
            "tanh",
            "sigmoid",
            "gelu",
            "silu",
            "hardswish",
            "abs",
            "neg",
            "sin",
            "leaky_relu",
            "exp",
            "log",
            "sqrt",
            "rsqrt",
        ]
    )
    if kind == "exp":
        x = b.op("clamp", [x], max=2.0)
    elif kind in ("log", "sqrt", "rsqrt"):
        x = away_from_zero(b, x)
    return b.op(f"unary {kind}", [x], coefficients=kind == "leaky_relu" and [0.1])


def binary(b: Builder, x: Tensor) -> Tensor:
    return b.binary(b.rng.choice(["add", "add", "sub", "mul", "mul", "min", "max"]), *b.pair(x))


def divide(b: Builder, x: Tensor) -> Tensor:
    if b.chance(0.4):
        b.input(x.shape)
        return b.binary("div", x, b.revise(nonzero=True))
    x, y = b.pair(x)
    return b.binary("div", x, away_from_zero(b, y))


def cumsum(b: Builder, x: Tensor) -> Tensor:
    axis = b.axis(x)
    return b.op("cumsum", [b.shorten(x, axis, b.rng.choice([64, 64, 64, 4096]))], axis=axis)


def remember(b: Builder, x: Tensor) -> Tensor:
    state = b.input(x.shape)
    total = b.binary("add", x, state)
    b.states.append((state.name, b.op("unary tanh", [total]).name))
    return total


# Masks, integers and indexing, which take tensors of any type


def compare(b: Builder, x: Tensor) -> Tensor:
    b.binary(b.rng.choice(COMPARISONS), *b.pair(x), "i1")
    return b.revise(low=0, high=1)


def where(b: Builder, x: Tensor) -> Tensor:
    choices = b.pair(x)
    shape = np.broadcast_shapes(*(choice.shape for choice in choices))
    if b.chance(0.7):
        mask = b.binary(b.rng.choice(COMPARISONS), choices[0], b.rng.choice([choices[1], b.partner(x, (1,))]), "i1")
    else:
        mask = b.partner(Tensor("", shape[b.rng.randrange(len(shape)) :], "i1"))
    if b.chance(0.3):
        mask = b.binary(b.rng.choice(["bitwise_and", "bitwise_or", "bitwise_xor"]), mask, b.input(mask.shape, "i1"))
    b.op("where", [mask, *choices], shape, x.dtype)
    return join(b, choices)


def argmax(b: Builder, x: Tensor) -> Tensor:
    x, axis = b.as_real(x) if x.dtype == "i1" else x, b.axis(x)
    x = b.shorten(x, axis, 999)
    b.op("argmax", [x], resized(x.shape, axis, 1), "i64", axis=axis, smallest=b.chance(0.3))
    return b.revise(low=0, high=x.shape[axis] - 1)


def settle(b: Builder, y: Tensor) -> Tensor:
    """Narrow integers may wrap. Wide ones are clamped, so that the next op cannot overflow."""
    low, high = INTEGER_RANGES[y.dtype]
    if y.dtype in ("i32", "i64"):
        b.op("clamp", [y], min=float(low), max=float(high))
    return b.revise(low=low, high=high)


def cast(b: Builder, x: Tensor) -> Tensor:
    if x.dtype == "f32":
        x = b.op("clamp", [b.binary("mul", x, b.constant(np.array([20])))], min=-99.0, max=99.0)
        return settle(b, b.op("cast", [x], dtype=b.rng.choice(["i8", "i16", "i32", "i64"])))
    return settle(b, b.op("cast", [x], dtype=b.rng.choice(list(INTEGER_RANGES))))


def integer(b: Builder, x: Tensor) -> Tensor:
    x = b.trim(cast(b, x) if x.dtype in ("f32", "i1") else x, 4000)
    constants = {"floor_div": 7, "remainder": 5, "fmod": 6, "pow": 3, "bitwise_and": 92, "bitwise_or": 9}
    constants |= {"bitwise_xor": 21, "shift_left": 3, "shift_right": 2}
    family = b.rng.choice(["pair", "pair", "constant", "constant", "unary", "reduce", "cumsum"])
    if family == "pair":
        narrow = ["bitwise_xor", "shift_left", "shift_right"] if x.dtype in ("i8", "ui8") else []
        return settle(b, b.binary(b.rng.choice(["add", "sub", "mul", "min", "max", *narrow]), *b.pair(x)))
    if family == "constant":
        kind = b.rng.choice(list(constants))
        return settle(b, b.binary(kind, x, b.constant(np.array([constants[kind]]), x.dtype)))
    if family == "unary":
        return settle(b, b.op(f"unary {b.rng.choice(['abs', 'neg', 'sign', 'bitwise_not'])}", [x]))
    return settle(b, reduce_with(b, x, b.rng.choice(["sum", "max", "min"])) if family == "reduce" else cumsum(b, x))


def positions(b: Builder, shape: tuple[int, ...], size: int) -> Tensor:
    if b.chance(0.4):
        return b.constant(b.numbers.integers(0, size, shape), "i64")
    b.input(shape, b.rng.choice(["i32", "i64"]))
    return b.revise(low=0, high=size - 1)


def embed(b: Builder, x: Tensor) -> Tensor:
    rows, columns = b.rng.choice([5, 16, 100, 300]), b.rng.choice([1, 4, 8, 20])
    x = b.trim(b.with_rank(x, 1, 2, 3), min(max(b.budget // columns, 1), 256))
    if x.dtype == "f32":
        ids = positions(b, x.shape, rows)
    else:
        b.op("clamp", [b.op("cast", [x], dtype="i64")], min=0.0, max=rows - 1.0)
        ids = b.revise(low=0, high=rows - 1)
    found = b.op("take", [b.normal((rows, columns)), ids], (*x.shape, columns), axis=0)
    return b.binary("add", found, b.op("reshape", [x], (*x.shape, 1))) if x.dtype == "f32" else found


def index(b: Builder, x: Tensor) -> Tensor:
    axis, count = b.axis(x), b.rng.randint(1, 5)
    x = b.trim(x, 4000)
    shape, kind = resized(x.shape, axis, count), b.rng.choice(["take", "take", "gather", "put"])
    at = positions(b, shape if kind == "gather" else (count,), x.shape[axis])
    if kind != "put":
        return b.op(kind, [x, at], shape, axis=axis)
    values = b.partner(x, shape)
    b.op("put", [x, at, values], axis=axis)
    return join(b, [x, values])


MOVES: dict[Step, float] = {cut: 6, reshape: 5, permute: 5, concat: 3, flip: 1.5, pad: 2, repeat: 1, overwrite: 0.5}
REAL_WORK: dict[Step, float] = {
    **{convolve: 3, depthwise: 2, dilated: 2, transposed: 1.5, backbone: 1.5, linear: 3, matmul: 2.5, pool: 3},
    **{resize: 1.5, reduce: 4, softmax: 2, normalize: 2, clamp: 2, table: 3, binary: 6, divide: 1, cumsum: 1},
    remember: 0.4,
}
ANY_WORK: dict[Step, float] = {compare: 1, where: 2, argmax: 1.5, cast: 0.5, integer: 2, embed: 1, index: 1.5}
INTEGER_WORK: dict[Step, float] = {integer: 30, cast: 6, embed: 6, where: 3, compare: 3}

# The compile

TARGETS = {"u55": [32, 64, 128, 128, 256], "u65": [256, 512], "u85": [128, 256, 256, 512, 1024, 2048]}
MEMORY_MODES = {"u55": ["Shared_Sram", "Sram_Only"], "u65": ["Shared_Sram", "Sram_Only", "Dedicated_Sram"]}
MEMORY_MODES["u85"] = [*MEMORY_MODES["u65"], "Dedicated_Sram_256KB"]
SCHEMES = ["int8", "a16w8", "a16w8", "a8w4", "int8 per-tensor", "a16w4"]


def choose_flags(b: Builder, graph: Graph, family: str) -> tuple[tuple[str, ...], ...]:
    flags: list[tuple[str, ...]] = []
    if b.chance(0.4):
        flags.append(("--scheme", b.rng.choice(SCHEMES[1:])))
    if b.chance(0.45):
        for op in b.rng.sample(graph.ops, b.rng.randint(1, min(len(graph.ops), 4))):
            flags.append(("--quant-rule", f"node {op.name} = {'float' if b.chance(0.02) else b.rng.choice(SCHEMES)}"))
    sides = b.rng.choice([[], [], [], [""], [""], ["inputs="], ["outputs="], ["inputs=", "outputs="]])
    # A tensor that stays in float has no scale for an integer type.
    for ports in [] if any(flag[-1].endswith("float") for flag in flags) else sides:
        flags.append(("--io-type", ports + b.rng.choices(["int8", "uint8", "int16", "float32"], [8, 12, 8, 1])[0]))
    if b.chance(0.3):
        flags.append(("--io-layout", "nhwc"))
    if b.chance(0.3):
        flags.append(("--observer", "minmax"))
    if b.chance(0.5):
        flags.append(("--memory-mode", b.rng.choice(MEMORY_MODES[family])))
    if b.chance(0.5 if b.budget > 2000 else 0.15):
        flags.append((b.rng.choice(["--vela-flag=--optimise=Size", f"--vela-flag=--arena-cache-size={2 * b.budget}"]),))
    return tuple(flags)


def take_step(b: Builder, x: Tensor, steps: dict[Step, float]) -> Tensor:
    (step,) = b.rng.choices(list(steps), list(steps.values()))
    return b.trim(step(b, b.as_real(x) if step in REAL_WORK else x), 3 * b.budget)


def move(b: Builder, x: Tensor, counts: list[int]) -> Tensor:
    for _ in range(b.rng.choice(counts)):
        x = take_step(b, x, MOVES)
    return x


def generate(seed: int) -> Graph:
    b = Builder(seed)
    dtype = "f32" if b.chance(0.9) else b.rng.choice([*INTEGER_RANGES, "i1"])
    x = b.input(b.shape(b.rng.choices([1, 2, 3, 4, 5], [1, 5, 7, 10, 1])[0]), dtype)
    results = []
    for _ in range(b.rng.choice([1, 2, 2, 3, 3, 4])):
        x = move(b, x, [0, 1, 1, 1, 2])
        x = take_step(b, x, REAL_WORK | ANY_WORK | ({} if x.dtype == "f32" else INTEGER_WORK))
        results.append(x)
        if b.chance(0.1):
            x = b.rng.choice(results)
    last = move(b, results[-1], [0, 0, 1, 1, 2])
    others = [move(b, y, [0, 0, 1]) for y in results[:-1] if b.chance(0.25)]
    family = b.rng.choice(["u55", "u55", "u65", "u85", "u85"])
    target = f"ethos-{family}-{b.rng.choice(TARGETS[family])}"
    outputs = tuple(y.name for y in [last, *others])
    graph = Graph(seed, tuple(b.tensors), outputs, tuple(b.states), target, ()).pruned()
    return Graph(seed, graph.tensors, outputs, graph.states, target, choose_flags(b, graph, family))
