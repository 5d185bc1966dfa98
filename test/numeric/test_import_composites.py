"""Operators that the importer builds from several ops: in the evaluator, and then on each target."""

import math

import pytest
import torch
import torch.nn.functional as F
from harness import TOSA_FLOAT, Function, integers, normal, uniform
from importing import Net, compare, find_opaque, save
from torch import nn

WINDOWS = torch.hann_window, torch.hamming_window, torch.blackman_window, torch.bartlett_window, torch.kaiser_window


def test_constants(tmp_path):
    def model(x):
        return {
            "windows": [
                window(n, periodic) for window in WINDOWS for n, periodic in ((1, True), (6, True), (7, False))
            ],
            "shaped": [x * torch.hamming_window(5, False, 0.6, 0.3), x * torch.kaiser_window(5, True, 3.0)],
            "lower": [torch.tril_indices(3, 4, offset) for offset in (-1, 0, 5)],
            "upper": [torch.triu_indices(4, 3, 1, dtype=torch.int32), torch.triu_indices(2, 2, 4)],
        }

    compare(tmp_path, model, torch.randn(5))


def test_diagonals_signs_and_counts(tmp_path):
    def model(x, edges, divisors):
        special = torch.cat([divisors, 1 / divisors, divisors[:1] / 0])
        v, whole = x[0, 0], x.round()
        return {
            "cross": [torch.cross(x, x.exp(), dim=-1), torch.cross(x, x.exp())],
            "diag": [v.diag(), v.diag(-2), x[0, :2].diag(1), x[0].diagflat(1), (v > 0).diag(1), v.long().diag()],
            "embed": [x.diag_embed(), x.diag_embed(1, 3, 0), x.diag_embed(-2, 1, 2)],
            "sign": [x.copysign(v), x.copysign(-0.0), x.int().copysign(2), x[..., :1].copysign(special[:-1])],
            "count": [whole.count_nonzero(), whole.count_nonzero(1), whole.int().count_nonzero((0, -1))],
            "buckets": [torch.bucketize(y, edges, right=right) for y in (whole, special) for right in (False, True)],
            "sorted": [
                torch.bucketize(whole.int(), edges, out_int32=True),
                torch.searchsorted(edges, whole, side="right"),
                torch.searchsorted(x.sort().values, whole),
            ],
        }

    compare(tmp_path, model, torch.randn(2, 3, 3), torch.tensor([-1.0, 0, 0, 0.5]), torch.tensor([0.0, -0.0]))


def test_embedding_bags(tmp_path):
    def model(m, ids, weights):
        flat = ids.flatten()
        return {
            "modes": [F.embedding_bag(ids, m.table, mode=mode) for mode in ("sum", "mean", "max")],
            "padded": [F.embedding_bag(ids, m.table, mode=mode, padding_idx=-1) for mode in ("sum", "mean")],
            "weighted": F.embedding_bag(ids, m.table, mode="sum", per_sample_weights=weights, padding_idx=0),
            "offsets": F.embedding_bag(flat, m.table, m.offsets, include_last_offset=True),
        }

    net = Net(model, table=nn.Parameter(torch.randn(5, 4)), offsets=torch.tensor([0, 3, 6]))
    compare(tmp_path, net, torch.tensor([[0, 4], [4, 4], [2, 1]]), torch.randn(3, 2))


@pytest.mark.parametrize("decompose", [False, True])
def test_embedding_bags_of_a_dynamic_batch(export, decompose):
    def model(m, ids):
        return F.embedding_bag(ids + 1, m.table, mode="sum", per_sample_weights=ids / 2, padding_idx=2)

    net, sizes = Net(model, table=nn.Parameter(torch.randn(5, 4))), [({0: torch.export.Dim("batch")},)]
    export(net, integers(3, 2, high=4), decompose=decompose, dynamic_shapes=sizes).compile(TOSA_FLOAT).verify(90)


def test_fake_quantization(tmp_path):
    def model(m, x):
        return [
            torch.fake_quantize_per_tensor_affine(x, 0.25, 3, 0, 15),
            torch.fake_quantize_per_tensor_affine(x, m.scales[:1], m.zeros[:1], -8, 7),
            *(torch.fake_quantize_per_channel_affine(x, m.scales, m.zeros, axis, -8, 7) for axis in (0, 2)),
        ]

    net = Net(model, scales=torch.tensor([0.1, 0.5, 0.03]), zeros=torch.tensor([0, -2, 5], dtype=torch.int32))
    compare(tmp_path, net, torch.randint(-40, 40, (3, 8, 3)) / 8)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "lanczos"])
def test_antialiased_resize(tmp_path, mode):
    options = [{"size": size} for size in ((3, 4), (1, 20), (9, 5))]
    options += [{"scale_factor": factor} for factor in (0.4, (1.05, 0.7), (0.5, 1.05), 1.7)]
    if mode != "lanczos":
        options += [{"size": size, "align_corners": True} for size in ((4, 15), (1, 3))]
    compare(
        tmp_path,
        lambda x: [F.interpolate(x, mode=mode, antialias=True, **option) for option in options],
        torch.randn(2, 2, 9, 11),
    )


def test_infinities_and_huge_integers(tmp_path):
    huge = 2**53 + 1

    def model(x, n):
        x = x.log() / (x != 2)
        return {
            "logaddexp": torch.logaddexp(x, x[:, None]),
            "clamp": [n.clamp(max=huge) % 8, n.clamp(-huge, 5) % 8, n.clamp_min(huge) % 8, n.clamp(0, 2**63 - 1) % 8],
            "arange": [torch.arange(huge, huge + 5) % 8, torch.arange(huge - 1, huge + 7, 3) % 8],
        }

    compare(tmp_path, model, torch.tensor([0, 2, 0.5, -1]), torch.tensor([2**60, -(2**60), 3]))


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (lambda n: F.embedding_bag(n, torch.ones(4, 2), n[:2]), "its bags may differ in size"),
        (lambda n: F.embedding_bag(n, torch.ones(4, 2), torch.tensor([0, 1])), "its bags may differ in size"),
        (lambda n: F.hardtanh(n, 0, 2**53 + 1), "too large to be kept exactly"),
    ],
)
def test_refusals(tmp_path, model, reason):
    ((_, found),) = find_opaque(save(tmp_path, Function(model), torch.arange(4)))
    assert reason in found


def test_real_operators_on_each_target(check_everywhere):
    def model(m, x, signs, ids):
        v = x[0, :, 0, :3]
        return (
            x * sum(window(8) for window in WINDOWS),
            torch.cross(v, v.flip(0), dim=1),
            v.diag_embed(1),
            v[0].diag(),
            v[tuple(torch.tril_indices(2, 3))],
            x.copysign(signs * 2.0 - 1),
            torch.logaddexp(x, x.flip(-1)),
            torch.fake_quantize_per_tensor_affine(x, 0.05, 3, -128, 127),
            torch.fake_quantize_per_channel_affine(x, m.scales, m.zeros, 1, -128, 127),
            F.interpolate(x, (3, 5), mode="bilinear", antialias=True),
            m.bag(ids),
            m.padded(ids),
        )

    bags = {"bag": nn.EmbeddingBag(9, 8, mode="sum"), "padded": nn.EmbeddingBag(9, 8, padding_idx=0)}
    net = Net(model, scales=torch.tensor([0.05, 0.03]), zeros=torch.zeros(2, dtype=torch.int32), **bags)
    check_everywhere(net, normal(1, 2, 8, 8), integers(8, high=2, dtype=torch.int8), integers(2, 4, high=9))


def test_counts_on_each_target(check_everywhere):
    def model(m, n):
        return n.count_nonzero(1), torch.bucketize(n, m.edges), torch.bucketize(n.float(), m.edges + 0.5)

    net = Net(model, edges=torch.tensor([-2, 0, 1], dtype=torch.int32))
    check_everywhere(net, integers(2, 8, low=-3, high=4, dtype=torch.int32), min_sqnr=math.inf)


def test_logaddexp_of_two_infinities_in_float_tosa(check):
    check(
        lambda x: torch.logaddexp(x.relu().log(), (x - 0.2).relu().log()).exp(), uniform(16, low=-1), target=TOSA_FLOAT
    )
