"""Random convolutions, pools, resizes and pads, with arguments on both sides of each limit of the NPUs.

A `draw_` function takes a `random.Random`, and returns a layer and the shape of its input.
"""

import contextlib
import math
import random
import warnings

import harness
import numpy as np
import torch
from torch import nn

# Other observers clip outliers, which would hide among the errors that are sought.
FULL_RANGES = ["--observer=minmax"]


def _draw_rank(rng):
    return rng.choice([1, 1, 2, 2, 2, 3])


def _draw_each(rng, rank, choices):
    return tuple(rng.choice(choices) for _ in range(rank))


def _draw_shape(rng, channels, least):
    spare = {1: 40, 2: 14, 3: 4}[len(least)]
    return (rng.choice([1, 1, 1, 2, 3]), channels, *(max(size, 1) + rng.randint(0, spare) for size in least))


def _draw_channels(rng):
    groups = rng.choice([1, 1, 1, 2, 3, 20])
    sizes = [1, 2, 3, 4, 9, 24] if groups == 1 else [1, 1, 2, 3]
    return groups * rng.choice(sizes), groups * rng.choice(sizes), groups


def draw_conv(rng):
    rank = _draw_rank(rng)
    inputs, outputs, groups = _draw_channels(rng)
    kernel = _draw_each(rng, rank, [1, 2, 3] + {1: [3, 9, 65], 2: [3, 4, 7], 3: []}[rank])
    stride = _draw_each(rng, rank, [1, 1, 1, 2, 2, 3, 4, 5] + [6, 8] * (rank < 3))
    dilation = _draw_each(rng, rank, [1, 1, 1, 2, 3] + {1: [4, 8, 20], 2: [1, 4, 6], 3: [1]}[rank])
    extent = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    padding = [rng.choice([0, 0, 1, size // 2, size - 1, size]) for size in extent]
    layer = getattr(nn, f"Conv{rank}d")(inputs, outputs, kernel, stride, padding, dilation, groups)
    return layer, _draw_shape(rng, inputs, [size - 2 * pad for size, pad in zip(extent, padding, strict=True)])


def draw_transposed(rng):
    rank = _draw_rank(rng)
    inputs, outputs, groups = _draw_channels(rng)
    kernel = _draw_each(rng, rank, [1, 2, 3] + {1: [8, 16], 2: [4, 5], 3: []}[rank])
    stride = _draw_each(rng, rank, [1, 2, 2] + {1: [3, 4, 8], 2: [3, 4], 3: []}[rank])
    dilation = _draw_each(rng, rank, [1, 1, 1, 2, 3])
    padding = [rng.randint(0, size) for size in kernel]
    extra = [rng.randrange(max(pair)) for pair in zip(stride, dilation, strict=True)]
    layer = getattr(nn, f"ConvTranspose{rank}d")(
        inputs, outputs, kernel, stride, padding, extra, groups, dilation=dilation
    )
    return layer, _draw_shape(rng, inputs, [1] * rank)


def draw_pool(rng):
    rank = _draw_rank(rng)
    kernel = _draw_each(rng, rank, [1, 2, 3] + {1: [5, 9, 257, 300], 2: [3, 5, 9], 3: [4]}[rank])
    stride = kernel if rng.random() < 0.25 else _draw_each(rng, rank, [1, 1, 2, 2, 3, 4, 5, 6])
    padding = tuple(rng.choice([0, size // 2, rng.randint(0, size // 2)]) for size in kernel)
    options, dilation = {"ceil_mode": rng.random() < 0.4}, (1,) * rank
    kind = rng.choice(["Max", "Avg"])
    if kind == "Max":
        dilation = options["dilation"] = _draw_each(rng, rank, [1, 1, 1, 2, 3])
    else:
        options["count_include_pad"] = rng.random() < 0.5
        if rank > 1 and rng.random() < 0.2:
            options["divisor_override"] = rng.choice([1, 7, -2])
    layer = getattr(nn, f"{kind}Pool{rank}d")(kernel, stride, padding, **options)
    least = [(k - 1) * d + 1 - p for k, d, p in zip(kernel, dilation, padding, strict=True)]
    return layer, _draw_shape(rng, rng.choice([1, 3, 8, 32]), least)


def draw_adaptive_pool(rng):
    rank = _draw_rank(rng)
    size = (1,) * rank if rng.random() < 0.3 else _draw_each(rng, rank, [1, 2, 3, 4, 7])
    layer = getattr(nn, f"Adaptive{rng.choice(['Max', 'Avg'])}Pool{rank}d")(size)
    return layer, _draw_shape(rng, rng.choice([1, 3, 8, 32]), _draw_each(rng, rank, [1, 4] + [60] * (rank < 3)))


def draw_resize(rng):
    rank = _draw_rank(rng)
    linear = {1: ["linear"] * 2, 2: ["bilinear", "bilinear", "bicubic"], 3: ["trilinear"]}[rank]
    options = {"mode": rng.choice(["nearest", "nearest-exact", *linear])}
    if options["mode"] in linear:
        options["align_corners"] = rng.random() < 0.3
    factors = [0.25, 0.5, 0.7, 1, 1.5, 1.6, 2, 2, 2, 3] + [4, 8] * (rank < 3)
    shape = _draw_shape(rng, rng.choice([1, 3, 8, 20]), _draw_each(rng, rank, [1, 4, 4] + [30] * (rank < 3)))
    if rng.random() < 0.3:
        options["size"] = tuple(rng.randint(1, 3 * size) for size in shape[2:])
    else:
        options["scale_factor"] = rng.choice(factors) if rng.random() < 0.6 else _draw_each(rng, rank, factors)
    return nn.Upsample(**options), shape


def draw_pad(rng):
    rank = _draw_rank(rng)
    amounts = _draw_each(rng, 2 * rank, [0, 1, 2, 4, 5, 7])
    kind = rng.choice(["Constant", "Reflection", "Replication", "Circular"])
    layer = getattr(nn, f"{kind}Pad{rank}d")(amounts, *[-1.5] * (kind == "Constant"))
    return layer, _draw_shape(rng, rng.choice([1, 3, 16]), [max(amounts)] * rank)


DRAWS = [draw_conv, draw_transposed, draw_pool, draw_adaptive_pool, draw_resize, draw_pad]


def _is_valid(layer, shape):
    """Whether PyTorch takes it, and the result is small and finite."""
    with contextlib.suppress(RuntimeError, ValueError), torch.no_grad():
        result = layer(torch.randn(shape))
        return 0 < result.numel() < 50_000 and math.prod(shape) < 50_000 and bool(result.isfinite().all())
    return False


def draw_cases(draw, seed, count):
    rng, cases = random.Random(seed), []
    torch.manual_seed(seed)
    while len(cases) < count:
        case = draw(rng)
        if _is_valid(*case):
            cases.append(case)
    return cases


class SideBySide(nn.ModuleList):
    def forward(self, *inputs):
        return [layer(x) for layer, x in zip(self, inputs, strict=True)]


def export_cases(export, cases):
    """One model, with an input and an output for each case."""
    with warnings.catch_warnings(action="ignore"):
        return export(SideBySide(layer for layer, _ in cases), *(harness.normal(*shape) for _, shape in cases), count=4)


def assert_close(compiled, cases, tolerance):
    """Bounds the worst element, relative to the largest. An SQNR would hide a wrong border."""
    assert compiled.on_npu, compiled.manifest["cpu_ops"]
    compiled.assert_matches_reference_model(count=1)
    wrong = [
        f"{layer} on {shape}: off by {error:.2g}"
        for (layer, shape), want, got in zip(cases, compiled.model.expected, compiled.outputs, strict=True)
        if not (error := np.abs(want - got).max() / np.abs(want).max()) <= tolerance
    ]
    assert not wrong, "\n".join(wrong)
