"""Indexing with constant and with run-time indices, argmax, topk and running sums."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness import U55, U85, booleans, integers, normal
from torch import nn


def distinct(*shape):
    """Values that stay apart in int8, in any direction."""
    return lambda: torch.randperm(math.prod(shape)).reshape(shape) / 50 - 1


def test_constant_indices(check_everywhere):
    few, many = torch.tensor([2, 0, -1]), torch.randint(40, (4, 30))
    scattered, each = torch.randperm(40)[:25], torch.randint(6, (2, 3, 40))

    def model(x, ids, flag):
        written, strided = x.clone(), x.clone()
        written[..., scattered] = x[..., :25].flip(1)
        strided[:, 1::2] = x[:, :3]
        return (
            *(x[:, few], x[..., many], x[..., scattered], x.gather(1, each), x.flip(0, 2), written, strided),
            *(x.gather(1, few.abs()[:, None].expand(3, 3, 40)), ids[many], ids.flip(0), flag[many], flag.flip(0)),
        )

    inputs = normal(3, 6, 40), integers(40, high=10**6), booleans(40)
    check_everywhere(model, *inputs, min_sqnr=35)


def test_run_time_indices(check_everywhere):
    table, numbers = torch.randn(300, 5), torch.randint(-(10**6), 10**6, (7,))

    def model(x, ids, at, each, flag):
        cache = x.index_copy(1, at[:1].abs(), x[:, :1] * 2)
        return (
            *(F.embedding(ids, table), table.T[:, at], numbers[at], x[:, at], x[..., at], ids[:, at], flag[at]),
            *(x.gather(1, each), cache, x[0].index_put((at,), x[1, :3])),
        )

    inputs = normal(2, 7, 9), integers(2, 7, high=300), integers(3, low=-6, high=7), integers(2, 4, 5, high=7)
    check_everywhere(model, *inputs, booleans(7), min_sqnr=35)


@pytest.mark.parametrize("target", [U55, U85])
def test_large_embedding(check, target):
    compiled = check(nn.Embedding(70000, 4), integers(1, 12, high=70000), target=target, min_sqnr=35)
    assert compiled.manifest["inputs"][0]["dtype"] == "int32"


def test_axes_beyond_the_limit(check):
    check(lambda x, at: (x[at], x.flip(1)), normal(2, 66000), integers(1, high=2), target=U55, count=2, min_sqnr=35)


def test_positions_of_extremes(check_everywhere):
    def model(x, ties):
        return (
            *(x.argmax(2), x.argmin(1), x.argmax(), x.max(0).indices, ties.argmax(1), ties.argmin(0)),
            *(x.topk(3).indices, x.topk(2, 1, largest=False).indices, ties.sort(stable=True).indices[:, :4]),
        )

    def ties():
        return torch.randint(3, (4, 5)).float()

    check_everywhere(model, distinct(3, 5, 10), ties, min_sqnr=math.inf)


def test_running_sums_and_topk(check_everywhere):
    def model(x, long):
        return x.cumsum(1), x.cumsum(2), long.cumsum(1), x.topk(3).values

    check_everywhere(model, normal(2, 6, 20), normal(2, 1100), min_sqnr=30)


def test_fold_adds_overlapping_patches(check_everywhere):
    check_everywhere(nn.Fold((6, 5), (2, 3), dilation=(2, 1), padding=(0, 1), stride=2), normal(2, 12, 6))


def test_rows_that_calibration_never_looked_up(export, tmp_path):
    table = torch.randn(100, 8) * torch.linspace(1, 4, 100)[:, None]
    compiled = export(lambda ids: table[ids], integers(1, 4, high=20)).compile()
    ids = np.arange(100).reshape(25, 1, 4)
    np.save(tmp_path / "ids.npy", ids)
    np.testing.assert_allclose(compiled.run(tmp_path / "ids.npy")[0], table[ids], atol=0.06)
