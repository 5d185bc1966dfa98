"""Operators for which PyTorch has a short spelling in more common ones."""

import math

import pytest
import torch
import torch.nn.functional as F
from harness import U55, Function, integers, normal, uniform
from importing import assert_matches, find_opaque, save

INF = math.inf
# Earlier versions of PyTorch export no longer combinations.
LONGEST = 3 if torch.__version__ >= "2.14" else 1


def with_nans(x):
    return x.masked_fill(x > 0.5, math.nan)


# Of a [4, 5] matrix, a vector of 5, and 5 integers from 0 to 3.
CASES = {
    "addr": lambda x, v, n: [torch.addr(x, x[:, 0], v, beta=0.5, alpha=2), torch.addr(n, n, n, alpha=2)],
    "atleast": lambda x, v, n: [torch.atleast_2d(v, x, v[0]), torch.atleast_3d(v, x)],
    "block_diag": lambda x, v, n: torch.block_diag(x, v, v[0], x.T),
    "cartesian_prod": lambda x, v, n: [torch.cartesian_prod(v, x[:, 0], v[:2]), torch.cartesian_prod(n)],
    "combinations": lambda x, v, n: [torch.combinations(v, LONGEST), torch.combinations(n, LONGEST, True)],
    "diff": lambda x, v, n: [x.diff(n=3), x.diff(2, 0, prepend=v[None]), (n > 1).diff(n=2), v.diff(n=0, append=v)],
    "distances": lambda x, v, n: [F.pdist(x), F.pdist(x, 1), torch.dist(x, v), torch.dist(x, v, INF)],
    "gradient": lambda x, v, n: [
        torch.gradient(x),
        torch.gradient(x, spacing=[2.0, 0.5], dim=[1, 0], edge_order=2),
        torch.gradient(x, spacing=[v.exp().cumsum(0)], dim=-1, edge_order=2),
        torch.gradient(n[:2], spacing=3),
    ],
    "histc": lambda x, v, n: [x.histc(7), x.histc(4, -1, 1), n.float().histc(30, 0, 3), (v * 0).histc(4)],
    "histogram": lambda x, v, n: [
        [*x.histogram(3, density=True), *n.float().histogram(6, range=(0, 3), weight=v), *(v * 0).histogram(3)],
        [*x.histogram(v.exp().cumsum(0) - 2, weight=x, density=True), *n.float().histogram(n[1:3].float())],
    ],
    "isclose": lambda x, v, n: [
        torch.isclose(x, v, rtol=0.5, atol=0.2),
        torch.isclose(with_nans(x), with_nans(x), equal_nan=True),
        torch.isclose(1 / x.relu(), 1 / v.relu()),
    ],
    "isin": lambda x, v, n: [torch.isin(x.round(), n), torch.isin(n, n[:2], invert=True), torch.isin(2, n)],
    "isreal": lambda x, v, n: x.isreal(),
    "kron": lambda x, v, n: [torch.kron(x, v), torch.kron(n, x.view(2, 2, 5))],
    "ldexp": lambda x, v, n: [torch.ldexp(x, n), torch.ldexp(x, v)],
    "linspace": lambda x, v, n: [torch.linspace(v[0], v[1], 7), torch.logspace(v[0], 1, 4), torch.linspace(2, v[0], 1)],
    "log_sums": lambda x, v, n: [torch.logaddexp2(x * 99, v), (x * 99).logcumsumexp(1), v.relu().log().logcumsumexp(0)],
    "nans": lambda x, v, n: [with_nans(x).nansum(), with_nans(x).nanmean(1, keepdim=True), n.nansum()],
    "nonzero_static": lambda x, v, n: [(x > 0).nonzero_static(size=20), n.nonzero_static(size=2, fill_value=9)],
    "norm_statistics": lambda x, v, n: [
        torch.native_layer_norm(x, [5], v, None, 0.1),
        torch.native_group_norm(x[None], None, None, 1, 4, 5, 2, 0.1),
    ],
    "pad_sequence": lambda x, v, n: [
        torch.nn.utils.rnn.pad_sequence([x[:1], x]),
        torch.nn.utils.rnn.pad_sequence([v, v[:2]], batch_first=True, padding_value=7, padding_side="left"),
    ],
    "put": lambda x, v, n: [x.put(n * 5 - 20 + torch.arange(5), v), x.put(n, v, accumulate=True)],
    "repeats": lambda x, v, n: [
        x.repeat_interleave(torch.cat([n[:4], 12 - n[:4].sum(0, keepdim=True)]), 1, output_size=12),
        torch.repeat_interleave(torch.stack([n[0], 3 - n[0]]), output_size=3),
    ],
    "searchsorted": lambda x, v, n: torch.searchsorted(v, x, sorter=v.argsort()),
    "signbit": lambda x, v, n: [x.signbit(), (x * 0).signbit(), (n - 1).signbit()],
    "spherical": lambda x, v, n: torch.special.spherical_bessel_j0(x.relu()),
    "strided": lambda x, v, n: torch.as_strided_scatter(x, v[:4].view(2, 2), (2, 2), (1, 7), 3),
    "sum_to_size": lambda x, v, n: [x.sum_to_size(5), x.sum_to_size(4, 1), x.sum_to_size(4, 5), x.sum_to_size(())],
    "trace": lambda x, v, n: [x.trace(), n.outer(n).trace()],
    "trapezoid": lambda x, v, n: [
        [torch.trapezoid(x, dx=2, dim=0), torch.trapz(x, v), torch.trapezoid(x, x * x)],
        [torch.cumulative_trapezoid(x), torch.cumulative_trapezoid(x.T, v, dim=0)],
    ],
    "xlogy": lambda x, v, n: [torch.xlogy(n, with_nans(x)), torch.xlogy(n, 3), torch.special.xlog1py(n, -n.sign())],
}


def test_against_pytorch(tmp_path):
    model = Function(lambda *inputs: {name: case(*inputs) for name, case in CASES.items()})
    inputs = torch.randn(4, 5), torch.randn(5), torch.tensor([2, 0, 3, 1, 3])
    assert_matches(save(tmp_path, model, *inputs), model, *inputs)


def test_refusals(tmp_path):
    def model(x):
        return torch.polygamma(9, x), x.diff(n=65), torch.mvlgamma(x, 17)

    assert [reason for _, reason in find_opaque(save(tmp_path, Function(model), torch.ones(3, 70)))] == [
        "its order is above 8",
        "its order is above 64",
        "it has more than 16 dimensions",
    ]


def test_floats_on_the_npu(check_everywhere):
    def model(x, v):
        return [
            [F.pdist(x), torch.dist(x, v), x.nanmean(1), x.logcumsumexp(1)],
            [x.diff(n=2), torch.gradient(x, edge_order=2), torch.cumulative_trapezoid(x), torch.kron(x, v)],
            [torch.block_diag(x, v), torch.cartesian_prod(v, v), torch.linspace(v[0], v[1], 9)],
        ]

    check_everywhere(model, normal(4, 6), normal(6))


def test_counting_on_the_npu(check_everywhere):
    def model(x, n):
        lengths = torch.cat([n, 18 - n.sum(0, keepdim=True)])
        spread = x[:7].repeat_interleave(lengths, output_size=18)
        return n.view(2, 3).nonzero_static(size=5), spread, torch.isin(n, n[:2]), x.histc(4, -1, 1), x.signbit()

    check_everywhere(model, lambda: uniform(200, low=0.02, high=1.2)() * torch.randn(200).sign(), integers(6, high=4))


@pytest.mark.parametrize("rank", [1, 2])
def test_transposed_convolution_by_weights_from_an_input(check, rank):
    def model(x, weight, bias):
        convolve = F.conv_transpose1d if rank == 1 else F.conv_transpose2d
        return convolve(x, weight, bias, stride=2, padding=1, output_padding=1, groups=2)

    check(model, normal(2, 4, *[5] * rank), normal(4, 3, *[3] * rank), normal(6), target=U55)
