"""Passages that are common in models, and that need a rewrite to compile or to stay accurate."""

import itertools

import pytest
import torch
from harness import TOSA_FLOAT, U55, U85, normal, uniform
from importing import Net
from torch import nn


@pytest.mark.parametrize("target", [U55, U85])
def test_output_that_is_also_transposed(check, target):
    def model(a, q):
        keys, turned = a + a.flip(0, 1), (a * a).transpose(1, 2)
        return keys, q @ keys.mT, turned, turned.mT

    check(model, normal(1, 2, 8, 4), normal(1, 2, 1, 4), target=target, min_sqnr=20)


@pytest.mark.parametrize("target", [U55, U85])
def test_key_cache(export, target):
    def step(m, x):
        m.keys[:, :, m.position] = x
        m.position += 1
        return x @ m.keys.mT

    net = Net(step, keys=torch.zeros(1, 2, 8, 4), position=torch.zeros(1, dtype=torch.int64))
    compiled = export(net, normal(1, 2, 1, 4)).compile(target)
    assert compiled.on_npu and compiled.sqnr > 30


def test_boxes_decoded_in_place(check):
    def decode(x):
        y = x.sigmoid()
        y[..., :2] = (y[..., :2] * 2 - 0.5) * 320
        y[..., 2:4] = (y[..., 2:4] * 2) ** 2 * 80
        y[0, :, 4] *= y[0, :, 5]
        return y[..., :4], y[0, :, 4]

    check(decode, normal(1, 10, 7), min_sqnr=30)


def test_slices_of_written_slices(check):
    ranges = [
        slice(1, 7),
        slice(0, 8, 2),
        slice(1, None, 4),
        slice(2, None, 4),
        slice(3, 4),
        slice(-2, 99),
        slice(0, 7, 3),
    ]

    def model(x):
        parts = []
        for first, second in itertools.pairwise(ranges + ranges[::2]):
            y = x.clone()
            y[first] *= 2
            y[second] += 1
            parts += [y[read] for read in ranges]
        return torch.cat(parts)

    check(model, normal(8), target=TOSA_FLOAT, count=2)


def test_learned_exponent(check):
    def pool(m, x):
        return x.clamp(min=1e-6).pow(m.p).mean((2, 3)).pow(1 / m.p), torch.atan2(x, m.p)

    check(Net(pool, p=nn.Parameter(torch.tensor([3.0]))), uniform(1, 4, 5, 5), target=U55, min_sqnr=40)


@pytest.mark.parametrize(
    "model",
    [
        lambda x: (x - x.mean(1, True)) / (x.std(1, keepdim=True) + 1e-5),
        lambda x: torch.linspace(1, 2, 16) * (x - x.mean(1, True)) / (x.std(1, False, True) + 0.5),
        lambda x: (x - x.mean(1, True)) / x.std(1, keepdim=True),
        lambda x: (x - x.mean()) / (x.std() + 1e-5),
        lambda x: (x - x.mean()) / (x.var() + 1e-5).sqrt(),
        lambda x: x / (x.norm(dim=1, keepdim=True) + 1e-6),
    ],
)
def test_standardizing_rows_of_any_loudness(check, model):
    check(model, lambda: torch.randn(1, 16) * 20 ** torch.rand(1), count=24, min_sqnr=22)


def test_statistics_that_broadcast_along_another_axis_are_no_norm(check):
    check(lambda x: (x - x.mean(1)) / (x.std(1) + 1e-5), normal(16, 16), min_sqnr=25)


def test_norm_too_long_for_one_op_stays_on_the_npu(check):
    check(lambda x: (x - x.mean()) / (x.std() + 1e-5), normal(3, 160, 160), target=U55, count=2)
