"""The float evaluator against PyTorch, on models as they were imported."""

import math
import platform
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness import booleans, integers, load_outputs, normal, run_tool

needs_fused_multiply_add = pytest.mark.skipif(
    platform.machine() == "x86_64" and torch.backends.cpu.get_cpu_capability() == "DEFAULT",
    reason="without AVX2, PyTorch rounds twice and picks other indices",
)


@pytest.fixture
def evaluate(export):
    def evaluate(function, *generators, atol=1e-5):
        model = export(function, *generators, count=2)
        outputs = model.path.with_name("outputs.npz")
        result = run_tool("armedge-evaluate", model.path, model.samples, "-o", outputs)
        assert result.returncode == 0, result.stderr
        for i, (got, want) in enumerate(zip(load_outputs(outputs), model.expected, strict=True)):
            assert (got.dtype, got.shape) == (want.dtype, want.shape), f"output {i}"
            if want.dtype.kind == "f":
                np.testing.assert_allclose(got, want, rtol=2e-5, atol=atol, err_msg=f"output {i}")
            else:
                np.testing.assert_array_equal(got, want, err_msg=f"output {i}")

    return evaluate


def get_edges():
    """Neither samples nor constants may hold NaN, so the model computes it."""
    return torch.cat([torch.tensor([0, 1, -1, 2, -2.5, 0.1, 7, math.inf, -math.inf]), torch.zeros(1) / 0])


def with_edges(x):
    """At both ends, since the last few elements take another path than whole vectors do."""
    return torch.cat([get_edges(), torch.tensor([0.5, -0.5, 3, -3, 1e-7, 0.99999, 30, -30, 200, -200]), x, get_edges()])


def test_unary(evaluate):
    names = """abs neg sign floor ceil round trunc frac exp exp2 expm1 log log2 log10 log1p sqrt rsqrt reciprocal
        sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc erfinv sigmoid logit isnan isinf"""

    def model(finite):
        x = with_edges(finite * 2)
        return [
            *(getattr(torch, name)(x) for name in names.split()),
            *(f(x) for f in (F.logsigmoid, F.silu, F.mish, F.hardsigmoid, F.hardswish, F.selu, F.relu, F.relu6)),
            F.gelu(finite * 3),
            F.gelu(finite * 3, approximate="tanh"),
            F.softplus(x, 2, 5),
            F.celu(x, 0.7),
            F.leaky_relu(x, 0.2),
            F.hardshrink(x),
            F.softshrink(x),
            F.threshold(x, 0.5, 7),
            torch.logit(x, 0.01),
            x.clamp(1, -1),
        ]

    evaluate(model, normal(77))


BINARY = "add sub mul div floor_divide remainder fmod pow atan2 minimum maximum eq ne lt le gt ge"


def test_binary_floats(evaluate):
    def model(a, b):
        x = y = get_edges()
        return [
            *(getattr(torch, name)(*pair) for name in BINARY.split() for pair in ((x[:, None], y), (a, b))),
            torch.div(a, b, rounding_mode="trunc"),
            *(x**exponent for exponent in (2, 3, 0.5, -1.5)),
            2 - a,
            torch.full_like(a, 0.1) == 0.1,
            torch.where(b > 0, a, -2.0),
        ]

    evaluate(model, normal(2, 1, 3, 1, 11), normal(4, 3, 2, 11))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64])
def test_integers(evaluate, dtype):
    def model(x, y, flags):
        divisor, shift = y | 1, y % 12
        return [
            *(getattr(torch, name)(x, divisor) for name in BINARY.split() if name != "pow"),
            torch.div(x, divisor, rounding_mode="trunc"),
            *(x**shift, x << shift, x >> shift, x & y, x ^ y, ~x, -x, x.abs(), x.sign(), x.clamp(3, 50), x.sqrt()),
            *(x > 2.5, x * 0.5, ~flags, flags ^ (x > y), flags + flags, (x * 0.75).to(torch.int16), x.bool()),
            *(x.sum(0), x.amax(1), x.prod(1), x.cumsum(1), x.argmin(1), flags.any(0), flags.all(), flags.sum()),
        ]

    values = {"low": 0 if dtype == torch.uint8 else -128, "high": 128, "dtype": dtype}
    evaluate(model, integers(5, 7, **values), integers(7, **values), booleans(5, 7))


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_windows(evaluate, rank):
    draw = random.Random(rank)

    def pick(*choices):
        return [draw.choice(choices) for _ in range(rank)]

    def bind(name, *arguments, **options):
        return lambda x: getattr(F, f"{name}{rank}d")(x, *arguments, **options)

    layers = [bind("conv", torch.randn(5, 6, *pick(1)), torch.randn(5))]
    for groups, outputs in [(1, 5), (1, 70), (2, 4), (6, 6), (6, 12), (3, 3)] * 2:
        kernel, bias = pick(1, 2, 3, 4), draw.choice([None, torch.randn(outputs)])
        stride, padding, dilation = pick(1, 1, 2, 3, 5), pick(0, 1, 3), pick(1, 1, 2)
        extra = [draw.randrange(size) for size in stride]
        weight, transposed = torch.randn(outputs, 6 // groups, *kernel), torch.randn(6, outputs // groups, *kernel)
        layers.append(bind("conv", weight, bias, stride, padding, dilation, groups))
        layers.append(bind("conv_transpose", transposed, bias, stride, padding, extra, groups, dilation))
        padding, ceil_mode = [draw.randint(0, size // 2) for size in kernel], draw.random() < 0.5
        layers.append(bind("max_pool", kernel, stride, padding, dilation, ceil_mode))
        layers.append(bind("avg_pool", kernel, stride, padding, ceil_mode, draw.random() < 0.5))
    if rank > 1:
        layers.append(bind("avg_pool", 3, padding=1, divisor_override=5))
    for size in (pick(1), pick(2, 3), pick(5, 16)):
        layers += [bind("adaptive_avg_pool", size), bind("adaptive_max_pool", size)]
    shape = {1: [83], 2: [19, 45], 3: [8, 9, 10]}[rank]
    evaluate(lambda x: [layer(x) for layer in layers], normal(2, 6, *shape), atol=1e-4)


def test_convolution_in_tiles(evaluate):
    evaluate(torch.nn.Conv2d(40, 3, 3, padding=1), normal(1, 40, 37, 31))
    evaluate(torch.nn.Conv2d(200, 7, 1), normal(2, 200, 19, 23))


def test_convolution_of_short_rows(evaluate):
    """They are computed as one run, of which only a part is kept."""
    evaluate(torch.nn.Conv2d(6, 14, 3, padding=1, groups=2), normal(2, 6, 7, 7))
    evaluate(torch.nn.Conv2d(4, 7, (3, 2), stride=2, padding=2, dilation=(1, 3)), normal(1, 4, 23, 5))
    evaluate(torch.nn.Conv3d(3, 5, 2), normal(1, 3, 4, 9, 3))


def test_rows_around_the_length_of_a_vector(evaluate):
    """A short row must not spill into the next, nor a long one leave out its end."""
    layers = [torch.nn.Conv2d(6, 5, 3, padding=1), torch.nn.Conv2d(6, 6, 3, padding=1, groups=6)]
    layers += [torch.nn.Conv2d(6, 5, 1), torch.nn.MaxPool2d(3, 1, 1), torch.nn.Conv2d(6, 5, 3, 2, 1)]

    class Crops(torch.nn.ModuleList):
        def forward(self, x):
            return [layer(x[..., :size, :size]) for layer in self for size in (1, 2, 7, 9, 17)]

    evaluate(Crops(layers), normal(2, 6, 17, 17))


def test_interpolation(evaluate):
    def model(line, image, volume):
        results = []
        for x, smooth in ((line, ["linear"]), (image, ["bilinear", "bicubic"]), (volume, ["trilinear"])):
            for amount in ({"size": 5}, {"scale_factor": 1.7}):
                results += [F.interpolate(x, mode=mode, **amount) for mode in ("nearest", "nearest-exact")]
                results += [
                    F.interpolate(x, mode=mode, align_corners=align, **amount)
                    for mode in smooth
                    for align in (False, True)
                ]
        return results

    evaluate(model, normal(2, 3, 9), normal(1, 2, 7, 12), normal(1, 2, 3, 5, 4))


@needs_fused_multiply_add
def test_nearest_pixels_of_small_and_large_images(evaluate):
    def model(image, line):
        scales = (2.1, (1.1, 2), (1.1, 20), (2.1, 20))
        return [
            *(F.interpolate(image, scale_factor=s, mode=mode) for s in scales for mode in ("nearest", "nearest-exact")),
            F.interpolate(line, size=41, mode="nearest-exact"),
        ]

    evaluate(model, normal(1, 2, 7, 7), normal(1, 1, 2))


@needs_fused_multiply_add
def test_constants_that_become_indices(evaluate):
    evaluate(lambda x: (x[torch.linspace(0, 2, 15).long()], torch.arange(0, 6, 1.5, dtype=torch.int32)), normal(3))


def test_norm_of_a_flat_row(evaluate):
    evaluate(lambda x: F.layer_norm(x, [768]), lambda: torch.full((1, 768), 1000.1))


def test_linear_on_many_rows(evaluate):
    def model(x, weight, bias):
        layers = [F.linear(x[:rows], weight[:size], bias[:size]) for rows in (7, 16, 67, 150) for size in (3, 101)]
        return *layers, F.linear(x, weight), x.T.contiguous(), x[:5, :7].T.contiguous()

    evaluate(model, normal(150, 19), normal(101, 19), normal(101))


def test_products(evaluate):
    def model(a, b, c, bias):
        return a @ b, a @ c.T, c @ b, b.mT @ a.mT, F.linear(a, c, bias), F.linear(a[0, 0, 0], c)

    evaluate(model, normal(2, 1, 4, 9), normal(3, 9, 5), normal(6, 9), normal(6))


def test_reductions_and_norms(evaluate):
    def model(x, channel, row):
        ties, special = x.round(), with_edges(row)
        return [
            *(f(x, axes) for f in (torch.sum, torch.mean, torch.amax, torch.amin) for axes in (3, (1, 2), (0, 2, 3))),
            *(x.prod(1), x.cumsum(2), ties.argmax(3), ties.argmin(1), *ties.sort(dim=3, descending=True, stable=True)),
            *(special.amax(), special.argmax(), special.argmin(), *special.sort(stable=True)),
            *(x.softmax(3), x.softmax(1), x.log_softmax(0), x.masked_fill(x < 0, -math.inf).softmax(2)),
            F.max_pool1d(special[None], 2),
            F.layer_norm(x + 10, [37], row, row * 2),
            F.rms_norm(x, [5, 37]),
            F.group_norm(x, 2, channel, -channel),
            F.instance_norm(x),
            F.batch_norm(x, channel, channel.abs(), -channel, channel * 2),
        ]

    evaluate(model, normal(2, 4, 5, 37), normal(4), normal(37))


def test_movement_and_indexing(evaluate):
    def model(x, ids, each):
        written, scattered = x.clone(), x.clone()
        written[:, :, 1::3] = x[:, :, :6] * 2
        scattered[:, :, ids[0]] = x[:, :, :3]
        return [
            *(x.permute(order) for order in ((0, 2, 3, 1), (3, 2, 1, 0), (1, 0, 2, 3), (0, 3, 1, 2))),
            *(F.pad(x, (2, 3, 1, 0), mode) for mode in ("reflect", "replicate", "circular")),
            *(
                F.pad(x, (1, 0, 0, 0, 2, 1), value=1.5),
                x.flip(1, 3),
                x.repeat(2, 1, 1, 2),
                x[:, :1].expand(2, 4, -1, -1),
            ),
            *(x[..., 3:-2:4], x[:, 2:2], torch.cat([x, x[:, :, :2]], 2), ids.T, written, scattered),
            *(x[:, :, ids], F.embedding(ids.abs(), x[0, 0]), x.gather(3, each)),
            *(torch.arange(1, 4, 0.3), torch.linspace(-1, 2, 7), torch.eye(2, 3), torch.full((2,), 7)),
        ]

    evaluate(model, normal(2, 3, 18, 21), integers(2, 3, low=-17, high=18), integers(2, 2, 5, 30, high=21))
