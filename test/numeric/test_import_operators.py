"""Each family of operators in its many spellings, against PyTorch."""

import math

import pytest
import torch
import torch.nn.functional as F
from importing import Net, assert_matches, compare, save
from torch import nn


def test_activations(tmp_path):
    def model(x, slopes):
        p = x.sigmoid()
        return {
            "tables": [f(x) for f in (F.silu, F.mish, F.selu, F.hardswish, F.hardsigmoid, F.logsigmoid, F.softsign)],
            "aliases": [torch.arcsinh(x), torch.special.expit(x), torch.absolute(x), torch.fix(x), x.frac()],
            "coefficients": [F.elu(x, 2), F.celu(x, 0.5), F.softplus(x, 2, 1), F.threshold(x, 0.1, 3), F.leaky_relu(x)],
            "shrink": [F.hardshrink(x), F.softshrink(x, 0.2), F.rrelu(x), p.logit(), p.logit(0.3)],
            "gelu": [F.gelu(x), F.gelu(x, approximate="tanh"), F.glu(x, 0), F.prelu(x, slopes)],
            "clamp": [
                F.relu6(x * 9),
                F.hardtanh(x),
                x.clamp_min(0.1),
                x.clip(max=0),
                x.clamp(-p, p),
                x.int().clamp(0.5),
            ],
            "round": [x.round(decimals=1), x.floor(), x.long().ceil(), x.long().exp()],
            "softmax": [x.softmax(0), x.sum().softmax(0), x.log_softmax(-1), F.softmin(x, 1)],
            "special": [x.log().isnan(), (1 / x.relu()).isfinite(), (1 / x.relu()).nan_to_num(posinf=4)],
        }

    compare(tmp_path, model, torch.randn(2, 3, 4), torch.rand(3))


def test_arithmetic(tmp_path):
    def model(x, y, n):
        m = x > 0
        return {
            "alpha": [x.add(y, alpha=2), x.sub(0.5, alpha=3), torch.rsub(x, y, alpha=0.5), n.add(2, alpha=3), 1 - x],
            "divide": [n / 2, n // -2, n % 3, x.div(y, rounding_mode="trunc"), x.fmod(y), 2 / y],
            "power": [2**x, n**2, y.abs() ** x, x.square(), torch.atan2(x, y), x.max(y), torch.minimum(x, n)],
            "promote": [x * m, n + 0.5, n * m, m + m, m * m, n.to(torch.int8) + n, n > 0.5, n == x.round()],
            "fused": [x.lerp(y, 0.3), x.lerp(y, x), x.addcmul(x, y, value=2), x.addcdiv(x, y), x.hypot(y)],
            "logic": [m & (y < 0), ~m | True, torch.logical_xor(x.relu(), n), n.logical_not(), n << 2, n >> 1, n ^ 5],
            "choose": [torch.where(m, x, 1), torch.where(m, 1.0, 0), torch.where(m, n, y), x.masked_fill(m, -math.inf)],
            "other": [torch.logaddexp(x, y), x.deg2rad(), x.masked_fill(m, y[0])],
        }

    compare(tmp_path, model, torch.randn(3, 4), torch.randn(4), torch.randint(-9, 9, (3, 4), dtype=torch.int32))


def test_integers_that_do_not_fit(tmp_path):
    def model(byte, flag, wide):
        large = 2**53 + 1
        return {
            "wrapped": [byte == -1, byte >= 300, byte < torch.tensor(260), torch.tensor(260) > byte, flag < 2],
            "filled": [torch.full_like(wide, large) - (large - 1), torch.scalar_tensor(large, dtype=torch.int64) % 4],
        }

    compare(tmp_path, model, torch.tensor([0, 9, 200, 255], dtype=torch.uint8), torch.arange(4) > 1, torch.arange(4))


def test_rarer_spellings(tmp_path):
    def model(x, v, patches):
        return {
            "extremes": [x.log().fmax(v), v.fmin(x.log()), x.int().fmax(v.int())],
            "at zero": [x.round().heaviside(v), x.round(decimals=1).relu().sinc()],
            "cross": [torch.linalg.cross(x, v[None]), torch.linalg.cross(x.T, x.T.exp(), dim=0)],
            "rotate": [x.rot90(), *(patches.rot90(k, (-1, 1)) for k in (-1, 0, 2))],
            "stack": [torch.column_stack([v, x.T]), torch.dstack([x, x[..., None]]), torch.dstack([v, v])],
            "rank": [torch.atleast_1d(x.sum()), torch.atleast_2d(v), torch.atleast_3d(v), torch.atleast_3d(patches)],
            "fold": [F.fold(patches, (6, 5), (2, 3), (2, 1), (0, 1), 2), F.fold(patches[0], (3, 4), 2)],
        }

    compare(tmp_path, model, torch.randn(4, 3), torch.randn(3), torch.randn(2, 12, 6))


def test_views(tmp_path):
    def model(x):
        return {
            "reshape": [x.view(4, -1), x.flatten(1), x.ravel(), x.unflatten(2, (2, -1)), x.mT.reshape_as(x)],
            "squeeze": [
                x[:1, None].squeeze(),
                x[:1].squeeze((0, 1)),
                x[:1].squeeze(()),
                x.unsqueeze(-1),
                x.sum().flatten(),
            ],
            "expand": [x[:, :1].expand(2, -1, 3, -1), x[0].expand_as(x), torch.broadcast_tensors(x[0], x[:, :1])],
            "permute": [x.permute(-1, 0, 1), x[0].T, x.swapaxes(0, 2), x.movedim((0, 2), (1, 0)), x[0, 0].t()],
            "slice": [x[:, -1], x[..., 1:-1:2], x.narrow(2, -2, 2), x[:, 5:], x.unbind(1)],
            "split": [x.split(4, 2), x.split([1, 2], 1), x.chunk(4, -1), x.tensor_split(4, 2), x.hsplit([1, 2])],
            "windows": [x.unfold(2, 3, 2), x.unfold(1, 2, 2), x.diagonal(1, 2, 1), x.diagonal(2, 1, 2)],
            "strides": x.as_strided((2, 3), (7, 2), 1),
            "copies": [
                x.mT.contiguous(),
                x.to(torch.int16),
                x.type_as(x),
                x.to("cpu", copy=True),
                F.dropout(x, 0.5, False),
            ],
        }

    compare(tmp_path, model, torch.randn(2, 3, 6) * 3)


def test_movement_and_constructors(tmp_path):
    def model(x):
        v = x[0, 0, 0]
        return {
            "join": [torch.cat([x, x.int(), torch.empty(0)], -2), torch.stack([v, v], -1), torch.hstack([v, v])],
            "repeat": [
                v.repeat(2, 3),
                x.tile(2),
                x.repeat_interleave(2, 1),
                v.repeat_interleave(2),
                torch.vstack([v, v]),
            ],
            "pad": [F.pad(x, (2, -1, -1, 1), mode) for mode in ("constant", "reflect", "replicate", "circular")],
            "flip": [x.flip(1, -1), x.fliplr(), x.roll((1, -7), (1, 3)), x.roll(3), x.diff(dim=1, prepend=x[:, :1])],
            "shuffle": [F.pixel_shuffle(x, 2), F.pixel_unshuffle(x[0], 2), F.channel_shuffle(x, 2)],
            "grid": [torch.meshgrid(v, v[:2], indexing=order) for order in ("ij", "xy")],
            "scatter": [x.slice_scatter(x[:, :2], 1, 1, None, 2), x.select_scatter(x[..., 0], 3, -1)],
            "filled": [x.new_full((2,), 3), torch.ones_like(v, dtype=torch.bool), torch.zeros(()), torch.eye(2, 3)],
            "counted": [torch.arange(5), torch.arange(1, 2, 0.3), torch.linspace(-1, 1, 4), torch.logspace(0, 1, 3)],
            "lifted": v + torch.tensor([1.0, 2, 3, 4, 5, 6]),
        }

    compare(tmp_path, model, torch.randn(2, 4, 4, 6))


def test_reductions(tmp_path):
    def model(x):
        return {
            "sum": [x.sum(), x.sum((0, -1), keepdim=True), (x > 0).sum(1), x.mean(-2), x.prod(0), x.sum().sum(0)],
            "extreme": [
                x.max(),
                tuple(x.min(1)),
                x.amax((0, 2)),
                tuple(x.aminmax(dim=1)),
                x.argmax(),
                x.argmin(1, True),
            ],
            "truth": [(x > 1).any(), x.relu().all(1, keepdim=True), (x > 1).any((0, 1))],
            "spread": [x.var(), x.std(1, False), x.var((0, 1), correction=2), torch.std_mean(x, -1, keepdim=True)],
            "norm": [torch.linalg.vector_norm(x, order, 1) for order in (0, 1, 2, 3, math.inf, -math.inf)],
            "norms": [x.norm(), torch.linalg.norm(x, dim=(1, 2)), F.normalize(x), F.cosine_similarity(x, x[:1].exp())],
            "distance": [F.pairwise_distance(x[0], x[1]), torch.cdist(x, x[:, :2] + 1, 1)],
            "scan": [x.logsumexp((1, 2)), x.cumsum(1), (x > 0).cumsum(-1)],
            "infinite": [x.masked_fill(x[..., :1] > 0, fill).logsumexp(-1) for fill in (-math.inf, math.inf)],
            "order": [tuple(x.sort(1, descending=True)), x.argsort(), tuple(x.topk(2, 1, largest=False))],
        }

    compare(tmp_path, model, torch.randn(2, 3, 5))


def test_products(tmp_path):
    def model(m, x, y):
        v, square = y[:, 0], y[:, :4]
        equations = {"bij,jk->bki": (x, y), "...j,j": (x, v), "bij,bkj,jl->il": (x, x, y), "ii->i": (square,)}
        equations |= {"bij->j": (x,), "i,j": (v, y[0]), "bij,bij->bi": (x, x[..., :1]), "ii": (square,)}
        return {
            "matmul": [x @ y, x @ v, v @ y, v @ v, x @ m.weight.T, torch.bmm(x, x.mT), torch.outer(v, v)],
            "linear": [F.linear(x, m.weight, y[0]), F.linear(x, v), F.linear(v, m.weight), m.bilinear(x, x)],
            "add": [torch.addmm(y[0], x[0], y, beta=2, alpha=3), torch.baddbmm(v[:3], x, x.mT), v.addmv(square, v)],
            "contract": [torch.tensordot(x, y, ([2], [0])), torch.inner(x, x[0]), torch.addbmm(v[:3], x, x.mT)],
            "einsum": {equation: torch.einsum(equation, *terms) for equation, terms in equations.items()},
        }

    net = Net(model, weight=nn.Parameter(torch.randn(5, 4)), bilinear=nn.Bilinear(4, 4, 2))
    compare(tmp_path, net, torch.randn(2, 3, 4), torch.randn(4, 5))


def test_indexing(tmp_path):
    def model(m, x, i, j):
        column = i[:, None]
        at = x.argsort(1)[:, :2]
        return {
            "index": [x[i], x[:, column, j], x[j, :, i], x[i, j, i], x.index_select(-1, i.abs()), x.take(i)],
            "gather": [x.gather(1, at), x.take_along_dim(at[:1], 1), F.embedding(column.abs(), x[0], padding_idx=0)],
            "put": [x.index_put((i,), x[0]), x.index_put((column, j), x[0, 0]), x.index_put((x > 0,), x.sum())],
            "rows": [x.index_put((m.mask,), x[0]), x.index_copy(1, i.abs(), x[:, :2]), x.index_fill(2, i.abs(), 7)],
            "add": [x.index_put((i * 0 - 1,), x[:2], accumulate=True), x.index_add(1, i.abs(), x[:, :2], alpha=2)],
            "scatter": [x.scatter(1, at, x), x.scatter(1, at, 2.0), x.scatter_add(1, at // 2, x)],
            "masks": [F.one_hot(i.abs(), 4), x.tril(), x.triu(-1), (x > 0).triu(2)],
        }

    net = Net(model, mask=torch.tensor([True, False, True]))
    compare(tmp_path, net, torch.randn(3, 4, 5), torch.tensor([0, -1]), torch.tensor([-1, 0]))


def test_windows(tmp_path):
    def model(m, x):
        line, cube = x[:, :, 0], x[:, None]
        return {
            "conv": [m.same(x), m.same(x[0]), m.line(line), m.up(x), m.cube(cube)],
            "max": [F.max_pool1d(line, 3, 2, 1), F.max_pool2d(x[0], (2, 3), ceil_mode=True), F.max_pool3d(cube, 2)],
            "avg": [F.avg_pool1d(line, 3, 2, 1, True, False), F.avg_pool2d(x, 2, divisor_override=3)],
            "adaptive": [
                F.adaptive_avg_pool2d(x, (None, 3)),
                F.adaptive_max_pool1d(line, 3),
                F.adaptive_avg_pool3d(cube, 1),
            ],
            "resize": [
                F.interpolate(x, scale_factor=1.5),
                F.interpolate(x, (4, 9), mode="bilinear", align_corners=True),
            ],
            "unfold": F.unfold(x, (2, 3), dilation=(2, 1), padding=(0, 1), stride=2),
        }

    net = Net(
        model,
        same=nn.Conv2d(4, 2, (2, 3), padding="same", dilation=(3, 1)),
        line=nn.Conv1d(4, 2, 3, 2, 1, groups=2, bias=False),
        up=nn.ConvTranspose2d(4, 2, 3, 2, (1, 0), output_padding=1, groups=2),
        cube=nn.Conv3d(1, 2, 2, padding="valid"),
    )
    compare(tmp_path, net, torch.randn(2, 4, 5, 7))


def test_norms(tmp_path):
    norms = nn.ModuleList(
        [
            nn.BatchNorm2d(4, eps=0.1),
            nn.BatchNorm2d(4, track_running_stats=False),
            nn.InstanceNorm2d(4, affine=True),
            nn.InstanceNorm2d(4, track_running_stats=True),
            nn.GroupNorm(2, 4),
            nn.LayerNorm((3, 5), bias=False),
            nn.RMSNorm(5),
            nn.LocalResponseNorm(3, alpha=1),
            nn.utils.parametrizations.weight_norm(nn.Linear(5, 2)),
        ]
    )
    for tensor in norms.state_dict().values():
        if tensor.is_floating_point():
            tensor.uniform_(0.5, 2)
    compare(tmp_path, Net(lambda m, x: [norm(x) for norm in m.norms], norms=norms), torch.randn(2, 4, 3, 5))


def test_attention(tmp_path):
    def model(m, q, k, mask):
        attend, tokens = F.scaled_dot_product_attention, q[0]
        return {
            "plain": attend(q, k, k, scale=0.3, enable_gqa=True),
            "causal": attend(q[:, :2], k, k, is_causal=True),
            "masked": attend(q[:, :2], k, k, mask),
            "biased": attend(q[0, 0], k[0, 0], k[0, 1], mask.float().log()),
            "multihead": m.multihead(tokens, tokens, tokens, key_padding_mask=m.padding),
        }

    mask = torch.tensor([[1, 0, 1, 1, 0], [0, 0, 0, 0, 0], [0, 1, 0, 0, 0]]).bool()
    padding = torch.arange(3) > torch.arange(4)[:, None]
    net = Net(model, multihead=nn.MultiheadAttention(4, 2, batch_first=True), padding=padding)
    compare(tmp_path, net, torch.randn(1, 4, 3, 4), torch.randn(1, 2, 5, 4), mask)


@pytest.mark.parametrize("norm_first", [False, True])
def test_fused_transformer_kernels(tmp_path, norm_first):
    def model(m, x, padding):
        layer, attention = m.layer, m.layer.self_attn
        projections = attention.in_proj_weight, attention.in_proj_bias, *attention.out_proj.parameters()
        rest = [p for part in (layer.norm1, layer.norm2, layer.linear1, layer.linear2) for p in part.parameters()]
        return (
            torch._native_multi_head_attention(x, x, x, 4, 2, *projections, padding, True, norm_first, 1),
            torch._transformer_encoder_layer_fwd(
                x, 4, 2, *projections, norm_first, norm_first, 1e-5, *rest, padding, 1
            ),
        )

    net = Net(model, layer=nn.TransformerEncoderLayer(4, 2, 6)).eval().requires_grad_(False)
    inputs = torch.randn(2, 3, 4), torch.tensor([[False, False, True], [False, False, False]])
    assert_matches(save(tmp_path, net, *inputs), net, *inputs)


def test_recurrent_layers(tmp_path):
    def model(m, x, h):
        step = x[0]
        return {
            "lstm": m.lstm(x),
            "gru": m.gru(x, h),
            "rnn": m.rnn(x[:, 0]),
            "cells": [m.lstm_cell(step, (h[0], h[1])), m.gru_cell(step, h[0]), m.rnn_cell(step)],
        }

    net = Net(
        model,
        lstm=nn.LSTM(4, 5, 2, batch_first=True, bidirectional=True, proj_size=3),
        gru=nn.GRU(4, 3, 2, dropout=0.5),
        rnn=nn.RNN(4, 3, nonlinearity="relu", bias=False),
        lstm_cell=nn.LSTMCell(4, 3),
        gru_cell=nn.GRUCell(4, 3, bias=False),
        rnn_cell=nn.RNNCell(4, 3),
    ).eval()
    inputs = torch.randn(3, 2, 4), torch.randn(2, 2, 3)
    assert_matches(save(tmp_path, net, *inputs), net, *inputs)


def test_operators_that_hold_graphs(tmp_path):
    def model(m, x):
        with torch.no_grad():
            y = x * 2
            y[0] += 1
        with torch.autocast("cpu", enabled=False):
            z = y.exp()
        chosen = torch.cond(x.sum() > 0, lambda x: m.layer(x), lambda x: x.cos(), (x,))
        looped = torch.while_loop(lambda i, v: i < 3, lambda i, v: (i + 1, v * x), (torch.tensor(0), z))
        return y, chosen, looped

    compare(tmp_path, Net(model, layer=nn.Linear(3, 3)), torch.rand(2, 3))
