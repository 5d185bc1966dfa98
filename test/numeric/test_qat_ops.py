"""In PyTorch, each op computes the values and gradients of the operator that it was imported from."""

import pytest
import torch
import torch.nn.functional as F
from harness import Function

from armedge import _export, _qat


def constructors(x):
    n = x.shape[0]
    filled = torch.full((n, 1, 1, 1), 2.0) + torch.arange(n).view(-1, 1, 1, 1)
    return [x + filled, x * torch.linspace(0, 1, 6), x + torch.eye(5, 6), x + torch.arange(1, 4, 0.5) / x.numel()]


def elementwise(x):
    unary = [torch.abs, torch.neg, torch.floor, torch.frac, torch.exp2, torch.erf, torch.asinh, torch.sigmoid]
    unary += [F.gelu, F.silu, F.mish, F.elu, F.selu, F.softplus, F.logsigmoid, F.hardswish, F.hardsigmoid, F.relu6]
    unary += [F.leaky_relu, F.hardshrink, F.softshrink, F.relu, lambda x: F.gelu(x, approximate="tanh")]
    unary += [lambda x: F.threshold(x, 0.1, 2), lambda x: x.sigmoid().logit(0.2), lambda x: x.clamp(max=0.3)]
    binary = [torch.sub, torch.div, torch.remainder, torch.fmod, torch.atan2, torch.minimum, torch.maximum, torch.le]
    y, whole = x.flip(1), (x * 9).int()
    logic = [~(x > 0) ^ (y < 0.5), whole >> 1, whole // 4, whole.div(4, rounding_mode="trunc"), whole > 0.5, whole / 2]
    return [*(f(x) for f in unary), *(f(x, y) for f in binary), *logic, torch.where(x > 0, x, 0.5), 2**x]


def movement(x):
    written = x.clone()
    written[:, 1:3] = x[:, :2] * 2
    written[:, :, 0].copy_(x[:, :, 1])
    at = torch.tensor([3, 0])
    pads = [F.pad(x, (1, 2, 2, 0), mode) for mode in ("constant", "reflect", "replicate", "circular")]
    views = [x.permute(0, 3, 1, 2).flatten(1), x[:, :1].expand(-1, 3, -1, -1), x[..., -5::2], x.repeat(1, 2, 1, 1)]
    picks = [x[:, at], x.gather(3, x.argsort(3)), x.index_copy(1, at, x[:, :2])]
    copies = [
        x.detach() * x,
        torch.ops.aten._to_copy(x, dtype=torch.int32),
        torch.ops.aten.copy(x.detach(), x[:1].detach()),
    ]
    return [written, *pads, *views, *picks, *copies, torch.cat([x, -x], 2)]


def windows(x):
    weight = torch.linspace(-1, 1, 48).view(4, 2, 3, 2)
    return [
        F.conv2d(x, weight, weight[:, 0, 0, 0], stride=2, padding=1, groups=2),
        F.conv2d(x, weight, padding="same", dilation=(2, 1), groups=2),
        F.conv_transpose2d(x, weight, weight[0, :, 0, 0], stride=2, padding=(1, 0), output_padding=1),
        F.max_pool2d(x, 2, 2, 1, ceil_mode=True),
        F.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
        F.avg_pool1d(x.flatten(2), 4),
        F.adaptive_avg_pool2d(x, (2, 4)),
        F.interpolate(x, scale_factor=1.5),
        F.interpolate(x, size=(7, 4), mode="nearest-exact"),
        F.interpolate(x, size=(7, 9), mode="bilinear", align_corners=True),
        F.interpolate(x, scale_factor=2, mode="bicubic"),
    ]


def reductions(x):
    gain = torch.linspace(1, 2, 6)
    reduced = [x.sum((1, 3)), x.mean(), x.amax(2), x.prod(1), (x > 0).any(1), x.cumsum(2), x.argmin(1), x.sort(2)[0]]
    norms = [F.layer_norm(x, (6,), gain, -gain), F.rms_norm(x, (6,), gain, 0.1), F.group_norm(x, 2)]
    return [*reduced, *norms, x.softmax(1), x.log_softmax(3), x @ x.mT, F.linear(x, torch.eye(2, 6), gain[:2])]


def control_flow(x):
    torch._check(x.shape[0] > 0)
    torch._assert_async(x.abs().sum() > 0, "all zero")
    chosen = torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,))
    _, doubled = torch.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, x * 2), (torch.tensor(0), x.detach()))
    return [chosen, doubled]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("function", [constructors, elementwise, movement, windows, reductions, control_flow])
def test_values_and_gradients(function, tmp_path):
    model, example = Function(function), _export.Example.of(torch.randn(2, 4, 5, 6), None)
    # No pass runs, so that every op is tested as it is imported.
    program = _qat._export_dynamic(model, example)
    prepared = _qat._build(model, program, example, "", lambda module, as_first=False: "", tmp_path)
    x = torch.randn(3, 4, 5, 6, requires_grad=True)
    for index, (got, want) in enumerate(zip(prepared(x), function(x), strict=True)):
        torch.testing.assert_close(got, want, atol=1e-4, rtol=1e-4, msg=lambda text, i=index: f"output {i}: {text}")
        assert got.requires_grad == want.requires_grad
        if want.requires_grad:
            noise = torch.randn(want.shape)
            gradients = [torch.autograd.grad(y, x, noise, retain_graph=True)[0] for y in (got, want)]
            torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4, msg=f"gradient of output {index}")
