"""Products, arithmetic, reductions, norms and data movement, against PyTorch and the reference model."""

import pytest
import torch
import torch.nn.functional as F
from harness import TOSA_FLOAT, U55, U85, normal, uniform
from torch import nn

A16W8 = ["--scheme", "a16w8"]


class Layers(nn.Module):
    """Computes `body(self, *inputs)`, with no gain, bias or statistic left neutral."""

    def __init__(self, body, **parts):
        super().__init__()
        self.body = body
        for name, part in parts.items():
            setattr(self, name, part)
        for name, tensor in self.state_dict().items():
            if tensor.dim() == 1:
                tensor.uniform_(0.5, 1.5) if name.endswith(("weight", "var")) else tensor.uniform_(-0.5, 0.5)

    def forward(self, *inputs):
        return self.body(self, *inputs)


def products():
    def body(m, x, y):
        rows = x.transpose(1, 2)
        return (
            m.norm(m.fc(x.flatten(1))).relu(),
            m.narrow(rows) * m.gain - 1,
            x @ m.matrix,
            m.matrix @ rows,
            x @ y,
            y @ x[0],
            x[:, None] @ y,
            F.linear(x, y[0].t(), y[0, 0]),
        )

    parts = {"fc": nn.Linear(40, 12), "norm": nn.BatchNorm1d(12), "narrow": nn.Linear(5, 7)}
    weights = {"gain": nn.Parameter(torch.rand(7)), "matrix": nn.Parameter(torch.randn(8, 8))}
    return Layers(body, **parts, **weights), normal(3, 5, 8, mean=0.3), normal(3, 8, 5)


def arithmetic():
    def body(m, x, y, column):
        sums = (x + y, x - column, column + y[0], 2 - x, x + m.row, m.row - x, (x + y).relu())
        factors = (x * y, x * column, x * 0.3, x * -2, x * m.row, x / 3, x / m.row, x / column, x / -column)
        return *sums, *factors, torch.minimum(x, y), torch.maximum(x, column), x.clamp(-0.5, 1)

    inputs = normal(6, 16, mean=0.5), normal(6, 16, std=2), uniform(6, 1, low=0.5, high=3)
    return Layers(body, row=nn.Parameter(torch.zeros(16))), *inputs


def tables():
    def body(x):
        mish = x * torch.tanh(F.softplus(x))
        return x.sigmoid(), F.gelu(x), mish, x * F.relu6(x + 3) / 6, x * x, (x.abs() + 1) ** -1.5

    return body, uniform(6, 32, low=-4, high=3)


def reductions():
    def body(x):
        sums = x.sum(-1), x.sum((0, 2)), x.mean(1), x.mean((2, 3)), x.mean()
        return *sums, x.amax(-1), x.amin((1, 2)), x.var(-1)

    return body, lambda: torch.randn(2, 6, 5, 12) + torch.randn(())


def softmaxes():
    return lambda x: (x.softmax(-1), x.softmax(1), x.log_softmax(-1), x.log_softmax(0)), normal(3, 6, 20, std=1.5)


def norms():
    def body(m, x):
        centred = x - x.mean(-1, keepdim=True)
        written_out = centred / (centred.pow(2).mean(-1, keepdim=True) + 1e-5).sqrt() * m.gain + m.gain
        layers = m.layer(x), m.rms(x), m.group(x), m.instance(x), m.batch(x), m.fc(m.inner(x))
        return *layers, written_out, F.normalize(x, dim=1)

    parts = {"layer": nn.LayerNorm(12), "rms": nn.RMSNorm(12), "group": nn.GroupNorm(2, 6), "batch": nn.BatchNorm2d(6)}
    parts |= {"instance": nn.InstanceNorm2d(6, affine=True), "inner": nn.LayerNorm(12), "fc": nn.Linear(12, 4)}
    return Layers(body, gain=nn.Parameter(torch.zeros(12)), **parts), normal(2, 6, 5, 12, mean=1)


def movement():
    def body(x):
        moved = x.permute(2, 0, 3, 1)
        shuffled = moved.reshape(6, 4, 10).transpose(0, 2).flatten()
        joined = torch.cat([moved, moved[..., 1::2]], -1)
        return moved, shuffled, joined, x[:, 1, 2:, ::3], x[:, :1].expand(3, -1, 4, -1, -1), x.repeat(1, 2, 1, 2)

    return body, normal(2, 4, 5, 6)


@pytest.mark.parametrize("build", [products, arithmetic, tables, reductions, softmaxes, norms, movement])
def test_family(export, build):
    model = export(*build())
    model.compile(TOSA_FLOAT).verify()
    model.compile(U55).verify(min_sqnr=25)
    model.compile(U55, A16W8).verify(min_sqnr=36)
    model.compile(U85, A16W8).verify(min_sqnr=36)


def test_more_elements_than_an_axis_of_the_npu(check):
    def body(m, x):
        return m.fc(x.flatten(1)), x.mean()

    check(Layers(body, fc=nn.Linear(3 * 149 * 151, 4)), normal(1, 3, 149, 151, mean=0.5), target=U55, count=2)


def test_norm_whose_variance_is_near_eps(check):
    check(nn.LayerNorm(64), normal(4, 64, std=0.003), min_sqnr=33)


def test_norm_whose_eps_dwarfs_its_input(check):
    check(lambda x, y: F.layer_norm(x * 1e-20, (8,)) + y, normal(4, 8), normal(4, 8))


def test_softmax_keeps_small_probabilities(check):
    """With 8-bit exponentials, the many small terms of such a row would round to zero."""
    check(nn.Softmax(-1), normal(2, 2000, std=3), flags=A16W8, min_sqnr=50)


def test_degenerate_channels(export):
    """Weights of zero or next to it, and a bias that shuts its channel for good."""
    layer = nn.Linear(8, 5)
    with torch.no_grad():
        layer.weight[0], layer.weight[1], layer.bias[1], layer.bias[2] = 0, 1e-10, 1, -1e6
    model = export(nn.Sequential(layer, nn.ReLU()), normal(3, 8))
    model.compile().verify(min_sqnr=35)
    model.compile(flags=A16W8).verify(min_sqnr=40)


def test_softmax_of_long_flat_rows(export):
    """Their sum is near 6000, whose inverse would have 3 significant bits in int16."""
    model = export(nn.Softmax(-1), normal(2, 20000, std=0.3), count=4)
    model.compile(U55).verify(min_sqnr=40)
    model.compile(U85, A16W8).verify(min_sqnr=65)
