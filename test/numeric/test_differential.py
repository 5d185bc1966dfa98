"""Random models through PyTorch, `armedge run` and the reference model.

For a longer search, set ARMEDGE_SEEDS=FIRST:END.
"""

import os
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness import TOSA_FLOAT, U55, U85, normal
from torch import nn

SEEDS = range(*map(int, os.environ.get("ARMEDGE_SEEDS", "0:6").split(":")))
MAX_ELEMENTS = 6000

# Each takes a generator and an example of a tensor, and returns a layer for it, or None.


def permute(rng, x):
    order = rng.sample(range(x.dim()), x.dim())
    return lambda x: x.permute(order)


def reshape(rng, x):
    shape, rest = [], x.numel()
    for _ in range(rng.randint(0, 4)):
        shape.append(rng.choice([size for size in range(1, 17) if rest % size == 0]))
        rest //= shape[-1]
    shape.insert(rng.randint(0, len(shape)), rest)
    return lambda x: x.reshape(shape)


def cut(rng, x):
    axis = rng.randrange(x.dim())
    part = slice(rng.randrange((x.shape[axis] + 1) // 2), None, rng.choice([1, 1, 2, 3]))
    return lambda x: x[(slice(None),) * axis + (part,)]


def rearrange(rng, x):
    axis, amounts = rng.randrange(x.dim()), [rng.randint(0, 2) for _ in range(2 * min(x.dim(), 2))]
    picks = [rng.randrange(x.shape[axis]) for _ in range(3)]
    return rng.choice(
        [
            lambda x: x.flip(axis),
            lambda x: x.roll(1, axis),
            lambda x: F.pad(x, amounts, value=0.5),
            lambda x: x.repeat_interleave(2, axis),
            lambda x: x.index_select(axis, torch.tensor(picks)),
        ]
    )


def convolve(rng, x):
    if x.dim() not in (3, 4) or x.shape[1] > 64:
        return None
    groups, kernel = rng.choice([1, 1, x.shape[1]]), rng.randint(1, 4)
    kinds = [nn.Conv1d, nn.Conv1d, nn.ConvTranspose1d] if x.dim() == 3 else [nn.Conv2d, nn.Conv2d, nn.ConvTranspose2d]
    window = {"stride": rng.choice([1, 1, 2, 4]), "padding": kernel // 2, "dilation": rng.choice([1, 1, 2, 3])}
    return rng.choice(kinds)(
        x.shape[1], groups * rng.randint(1, 12 if groups == 1 else 2), kernel, groups=groups, **window
    )


def resample(rng, x):
    if x.dim() != 4:
        return None
    kernel, stride, size = rng.randint(2, 3), rng.randint(1, 3), (rng.randint(1, 7), rng.randint(1, 7))
    window = {"padding": rng.randint(0, 1), "ceil_mode": rng.random() < 0.5}
    pools = [nn.MaxPool2d(kernel, stride, **window), nn.AvgPool2d(kernel, stride, **window), nn.AdaptiveAvgPool2d(size)]
    return rng.choice([*pools, nn.Upsample(size, mode=rng.choice(["nearest", "bilinear"]))])


def multiply(rng, x):
    linear = nn.Linear(x.shape[-1], rng.randint(2, 20))
    return linear if x.dim() < 2 or x.shape[-2] > 32 else rng.choice([linear, linear, lambda x: x @ x.mT * 0.25])


def activate(rng, x):
    return rng.choice([F.relu, F.silu, torch.tanh, F.hardswish, F.leaky_relu, lambda x: 0.5 - x, lambda x: x * 0.7])


def scale(rng, x):
    constant = torch.rand([size if rng.random() < 0.5 else 1 for size in x.shape]) + 0.5
    return rng.choice([lambda x: x * constant, lambda x: constant - x, lambda x: x + constant])


def along_an_axis(rng, x):
    axis = rng.randrange(x.dim())
    if x.shape[axis] < 4:
        return None
    choices = [
        lambda x: x.softmax(axis),
        lambda x: x.log_softmax(axis),
        lambda x: x.mean(axis, keepdim=True),
        lambda x: x.amax(axis, keepdim=True),
        lambda x: x * x.sum(axis, keepdim=True).sigmoid(),
        nn.LayerNorm(x.shape[axis:], eps=0.01),
    ]
    return rng.choice(choices)


UNARY = [
    permute,
    permute,
    reshape,
    cut,
    rearrange,
    convolve,
    convolve,
    resample,
    multiply,
    activate,
    scale,
    along_an_axis,
]


class RandomModel(nn.Module):
    """Each step reads one or two earlier values, and what no step reads is returned."""

    def __init__(self, rng, shapes, length):
        super().__init__()
        self.layers, self.steps = nn.ModuleList(), []
        values = [torch.randn(shape) for shape in shapes]
        while len(self.steps) < length:
            step, sources = self.draw_step(rng, values)
            try:
                result = step and step(*(values[index] for index in sources)).detach()
            except RuntimeError:  # The window does not fit.
                continue
            if step and 8 <= result.numel() <= MAX_ELEMENTS and result.std() > 0.02:
                self.layers.extend([step] if isinstance(step, nn.Module) else [])
                self.steps.append((step, sources))
                values.append(result)

    @staticmethod
    def draw_step(rng, values):
        first = len(values) - 1 if rng.random() < 0.7 else rng.randrange(len(values))
        x = values[first]
        partners = [index for index, y in enumerate(values) if index != first and y.numel() == x.numel()]
        if not partners or rng.random() < 0.7:
            return rng.choice(UNARY)(rng, x), [first]
        shape, axis = tuple(x.shape), rng.randrange(x.dim())
        join = rng.choice([torch.add, torch.sub, torch.mul, torch.maximum, lambda x, y: torch.cat([x, y], axis)])
        return lambda x, y: join(x, y.reshape(shape)), [first, rng.choice(partners)]

    def forward(self, *inputs):
        values = list(inputs)
        for step, sources in self.steps:
            values.append(step(*(values[index] for index in sources)))
        read = {index for _, sources in self.steps for index in sources}
        return [value for index, value in enumerate(values) if index not in read]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_model(export, seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    shapes = [(rng.choice([1, 1, 2]), *(rng.randint(2, 12) for _ in range(rank))) for rank in (rng.randint(1, 4), 3)]
    model = export(RandomModel(rng, shapes, length=16), *(normal(*shape, mean=0.3) for shape in shapes))
    model.compile(TOSA_FLOAT).verify()
    # A wrong index or factor gives about 0 dB, while a chain of roundings stays far above these.
    scheme, min_sqnr = rng.choice([("int8", 12), ("a16w8", 25)])
    target = rng.choice([U55, U85])
    compiled = model.compile(target, ["--scheme", scheme]).verify(-np.inf)
    # Some models cancel large values, which 8 bits cannot hold. That must be told, and more bits must cure it.
    if scheme == "int8" and compiled.sqnr < min_sqnr:
        assert "has an SQNR of only" in compiled.stderr
        compiled, min_sqnr = model.compile(target, ["--scheme", "a16w8"]).verify(-np.inf), 25
    assert compiled.sqnr >= min_sqnr
