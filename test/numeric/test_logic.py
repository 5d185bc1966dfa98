"""Comparisons, masks, plain integers, control flow, and the functions of float TOSA."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness import TOSA_FLOAT, TOSA_INT, U55, U85, booleans, integers, normal, uniform


def among(values, *shape):
    return lambda: torch.tensor(values)[torch.randint(len(values), shape)]


def levels(*shape):
    return among([-2, -1.5, -0.5, 0, 0.5, 1, 2.5], *shape)


def test_comparisons_and_logic(check_everywhere):
    def model(x, y, row, flag):
        masks = [f(x, other) for f in (torch.eq, torch.ne, torch.lt, torch.le, torch.gt, torch.ge) for other in (y, 1)]
        high = x[:, :1] > row
        return (
            *masks,
            *(high & flag, high | flag, high ^ flag, ~high, high == flag, x.bool(), x.isnan()),
            *((x > 2).any(0), (x > -2).all(1), (x > 2).any(), high.sum(1), high.cumsum(1), (x * 2).long()),
        )

    check_everywhere(model, levels(5, 9), levels(5, 9), levels(9), booleans(5, 1), min_sqnr=math.inf)


def test_selection(check_everywhere):
    fixed = torch.rand(4, 9) < 0.5

    def model(x, y, flag, count):
        return (
            *(torch.where(flag, x, y), torch.where(fixed, x, y), torch.where(flag, 2.0, -1.0), x * flag, x + count),
            *(x.masked_fill(flag, 0), x.masked_fill(fixed, -4), torch.where(flag, count, 7), count.sqrt()),
            torch.zeros(3, 4, 9).copy_(count),
        )

    inputs = normal(3, 4, 9), normal(4, 1), booleans(3, 1, 9), integers(9, high=5)
    check_everywhere(model, *inputs, min_sqnr=32)


def test_tables_keep_exact_thresholds(check):
    def model(x, y, z):
        return (x >= 1).float(), (y > 1).float(), torch.where(z == 0.5, 3.0, -1.0)

    check(model, levels(64), levels(64), levels(64), min_sqnr=40)


def test_far_thresholds_leave_the_range_alone(check):
    def model(x, y, z, w, hidden):
        masked = w.masked_fill(hidden, -math.inf)
        return x < 1e9, x * 2, torch.where(y > -1e6, y, x), z.nan_to_num(), masked.isneginf(), masked > -1e4

    check(model, *[normal(4, 8)] * 4, booleans(4, 8), min_sqnr=32)


def test_zero_lies_below_an_epsilon(check):
    def model(x, y):
        return x < 1e-6, x >= 1e-6, x > -1e-6, x <= -1e-6, (y.abs() < 1e-6).float(), (y < 1e-6).float()

    check(model, levels(64), levels(64), min_sqnr=40)


@pytest.mark.parametrize("fill", [-math.inf, torch.finfo(torch.float32).min, -1e4])
def test_masks_before_softmax(check, fill):
    future = torch.ones(12, 12).triu(1).bool()

    def model(x, y, z, keep):
        padding = (keep == 0) & future[0]
        added = torch.zeros(12).masked_fill(padding, fill)
        return (
            x.masked_fill(future, fill).softmax(-1),
            y.masked_fill(padding, fill).softmax(-1),
            (z + added).softmax(-1),
        )

    check(model, *[normal(2, 12, 12)] * 3, integers(12, high=2), min_sqnr=27)


def test_integers(check_everywhere):
    def model(x, y, small, byte):
        amount = y & 7
        return (
            *(x + y, 3 - x, x * y, x.minimum(y), x.clamp(-5, 90), x.abs(), -x, x.sign(), x**2, ~x, x > y, x <= 2.5),
            *(x // 7, x // -4, x % 5, x.fmod(6), x.div(3, rounding_mode="trunc")),
            *(x & 0x5C, x | -20, x ^ 9, x << 3, x >> 2, x << amount, x >> amount),
            *(small + small, small & byte.to(torch.int8), byte ^ byte.flip(0), byte * 3, byte.clamp(3, 200)),
            *(x.to(torch.uint8), byte.int(), byte.amax(0), byte > small),
            *(x.sum(1), x.amin(0), x.argmax(1), x.cumsum(0), amount.prod(0)),
        )

    wide = integers(5, 7, low=-3000, high=3000, dtype=torch.int32)
    small, byte = integers(7, low=-128, high=128, dtype=torch.int8), integers(7, high=256, dtype=torch.uint8)
    check_everywhere(model, wide, wide, small, byte, min_sqnr=math.inf)


def test_bits_of_bytes(check):
    byte = integers(32, high=256, dtype=torch.uint8)
    check(lambda x, y: (x & y, x | y, x ^ y), byte, byte, target=U55, min_sqnr=math.inf)


@pytest.mark.parametrize("target", [TOSA_INT, TOSA_FLOAT])
def test_padding_converts_its_value(check, target):
    def model(flag, count):
        return F.pad(flag, (1, 2), value=1), F.pad(flag, (2, 0), value=5), F.pad(count, (1, 1), value=2.7)

    check(model, booleans(6), integers(6, high=9, dtype=torch.int32), target=target, min_sqnr=math.inf)


def test_integers_at_the_ends_of_their_range(check):
    def draw():
        return among([-(2**31), 1 - 2**31, -1, 0, 1, 33, 2**31 - 2, 2**31 - 1], 40)().int()

    def model(x, y):
        return x < y, x == y, (x >> y) == (x >> 31), (x & y) >> 16, (x ^ y) & 0xFFFF

    check(model, draw, draw, target=U55, min_sqnr=math.inf)


@pytest.mark.parametrize("target", [U55, U85])
def test_integers_do_not_overflow_on_the_way(check, target):
    def model(x, short, byte, amount):
        return (
            *(x // 10, x % -7, x.fmod(2**31 - 2), x.to(torch.int8), x.to(torch.int16)),
            *(short**5, short << amount, byte << byte % 11, byte.prod(0, dtype=torch.uint8)),
        )

    def draw():
        return among([-(2**31), 1 - 2**31, -129, -1, 0, 5, 128, 2**31 - 2, 2**31 - 1], 40)().int()

    short, amount = (integers(40, low=low, high=high, dtype=torch.int16) for low, high in [(-32768, 32768), (-1, 34)])
    check(model, draw, short, integers(5, 8, high=256, dtype=torch.uint8), amount, target=target, min_sqnr=math.inf)


def test_integer_division_by_a_tensor(export):
    model = export(lambda x, y: (x // (y | 1), x % (y | 1)), *[integers(30, low=-50, high=50, dtype=torch.int32)] * 2)
    model.compile(U85).verify(math.inf)
    compiled = model.compile(U55).verify(math.inf, split=True)
    assert "divides integers only by one constant" in compiled.manifest["cpu_ops"][0]["reason"]


def test_int64_stays_where_it_is_needed(export):
    compiled = export(lambda ids: (ids * 2654435761 % 1000 + 1, ids + 1), integers(8, high=100)).compile()
    compiled.verify(math.inf, split=True)
    assert [port["dtype"] for port in compiled.manifest["outputs"]] == ["int32", "int32"]
    assert f"|inputs_0| <= {16 * 99 * 2**20}" in compiled.stderr


def test_functions_of_two_tensors(check):
    def model(x, y, whole):
        return x // y, x % y, x.fmod(y), x.div(y, rounding_mode="trunc"), y**x, x**whole, x.atan2(x.T), y.prod(0)

    inputs = among([-3.5, -2.5, -0.5, 1.5, 3.5], 5, 5), among([2.0, 3.0], 5, 5), among([1.0, 2.0, 3.0], 5)
    check(model, *inputs, target=U55, min_sqnr=24)


def test_float_functions(export):
    anywhere = "abs neg sign floor ceil round trunc frac exp exp2 expm1 sin cos atan sinh cosh tanh asinh erf sigmoid"
    inside = "asin acos atanh erfinv erfc log1p tan"
    positive = "log log2 log10 sqrt rsqrt reciprocal"
    activations = "logsigmoid silu gelu mish softplus elu selu leaky_relu hardsigmoid hardswish hardshrink softshrink"
    binary = "div floor_divide remainder fmod atan2 pow"

    def model(x, unit, a, b):
        return (
            *(getattr(torch, name)(x) for name in anywhere.split()),
            *(getattr(torch, name)(unit) for name in inside.split()),
            *(getattr(torch, name)(x.abs() + 0.01) for name in positive.split()),
            *(getattr(F, name)(x) for name in activations.split()),
            *(getattr(torch, name)(a, b) for name in binary.split()),
            *(F.gelu(x, approximate="tanh"), F.threshold(x, 0.5, 2), unit.logit(0.01), (x.abs() + 1).acosh()),
            *(a.div(b, rounding_mode="trunc"), x**3, x.abs() ** 1.5, 2**x, x.cumsum(0), unit.prod(), x.int()),
        )

    def draw():
        return torch.cat([torch.tensor([0, 1e-6, 0.5, 1.5, 2.5, -0.5, -3, 20]), torch.randn(56) * 2])

    inputs = draw, uniform(64, low=-0.99, high=0.99), among([-21, -7.5, 0.5, 6, 41, 49], 64), among([-3.0, 2, 7], 64)
    compiled = export(model, *inputs).compile(TOSA_FLOAT).verify()
    for i, (got, want) in enumerate(zip(compiled.outputs, compiled.model.expected, strict=True)):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=2e-6, err_msg=f"output {i}")


def test_control_flow(check):
    def step(i, y):
        return i + 1, torch.cond(i == 1, lambda v: v * 0.5, lambda v: v.tanh() * 2, (y,))

    def model(x, flag):
        chosen = torch.cond(flag > 0, lambda v: v.sin(), lambda v: v * 2, (x,))
        return chosen, torch.while_loop(lambda i, y: i < 3, step, (torch.tensor(0), x))[1]

    check(model, normal(4, 8), among([-1.0, 1.0], 1), target=U55)


def test_loop_on_the_input_stays_on_the_cpu(check):
    def model(x):
        return torch.while_loop(lambda y: y.sum() < 100, lambda y: (y * 2,), (x.sigmoid(),))[0].sqrt()

    compiled = check(model, normal(8), target=TOSA_INT, split=True, min_sqnr=15)
    assert "the number of iterations depends on the input" in compiled.manifest["cpu_ops"][0]["reason"]
