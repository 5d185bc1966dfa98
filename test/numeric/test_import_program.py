"""What surrounds the operators: stored tensors, writes in place, state, sizes and locations."""

import re

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness import Function, armedge, armedge_error, run_tool
from importing import Net, assert_matches, compare, evaluate, find_opaque, import_text, save
from torch import nn

both_forms = pytest.mark.parametrize("decompose", [False, True], ids=["plain", "core"])


def test_stored_tensors(tmp_path):
    storage = torch.randn(6, 8)
    net = Net(
        lambda m, x: (m.first(x), m.second(x), m.view + m.rows, m.half_ + m.brain + m.wide, m.flags, m.empty, m.extra),
        first=nn.Linear(8, 3),
        second=nn.Linear(8, 3),
        view=storage[1:5:2, 2:].t(),
        rows=storage[4, :2].expand(6, 2),
        half_=torch.tensor([1e-7, -0.3, 6e4, -torch.inf], dtype=torch.float16),
        brain=torch.randn(4, dtype=torch.bfloat16),
        wide=torch.randn(4, dtype=torch.float64),
        flags=torch.rand(20) > 0.5,
        empty=torch.zeros(0, 2),
    )
    net.extra = torch.arange(3)
    net.second.weight = net.first.weight
    net.second.bias.requires_grad_(False)
    x = torch.randn(2, 8)
    path = save(tmp_path, net, x)
    assert_matches(path, net, x, tolerance=1e-3)
    text = import_text(path)
    assert len(re.findall(r'parameter "\w+.weight" {trainable}', text)) == 1
    assert '"second.bias" =' in text and '"view" buffer' in text and '"extra" constant' in text


def test_names_and_locations(tmp_path):
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.stem = nn.Sequential(nn.Linear(2, 2))

        def forward(self, image, gain, unused):
            y = self.stem(image) * gain
            return y, None, y

    text = import_text(save(tmp_path, Model(), torch.ones(2), 3, torch.ones(1)))
    assert re.findall(r'armedge.name = "(\w+)"', text) == ["image", "unused", "mul", "mul_1"]
    assert '"stem.0", "torch.nn.modules.linear.Linear"' in text
    assert f'loc("test_import_program.py":{Model.forward.__code__.co_firstlineno + 1}:0)' in text


def test_nothing_is_cleaned_up(tmp_path):
    def model(x):
        y = x.detach().clone(memory_format=torch.channels_last)
        return F.dropout(y.to(torch.float32), 0.25, training=False).to("cpu", copy=True) + 2

    text = import_text(save(tmp_path, Function(model), torch.ones(1, 2, 3, 3)))
    for expected in ("{detach}", '"channels_last", restrides', "assert tensor_metadata", "armedge.cast"):
        assert expected in text
    for expected in ("armedge.dropout", 'device = "cpu"', "literal 2 : i64"):
        assert expected in text


def test_writes_in_place(tmp_path):
    def model(x):
        y = x.clone()
        row, before, flat = y[1], y + 0, y.view(-1)
        y[:, ::2] *= -2
        y.mT[0].zero_()
        flat[3:5].fill_(7)
        y.diagonal().add_(1)
        torch.einsum("ij->ji", y)[2].mul_(3)
        torch.broadcast_tensors(x, y)[1].neg_()
        left, right = y.chunk(2, 1)
        left.copy_(right[:1].exp())
        y[y > 5] = 0.5
        y[[0, 2], 1] = x[0, :2]
        # Of these, only the first two are views.
        y.reshape(2, 6).clamp_(max=3)
        y.float().unsqueeze_(0).sub_(0.25)
        y.mT.reshape(-1).add_(100)
        y.mT.contiguous().add_(100)
        y.double().add_(100)
        mask = x > 0
        mask &= x < 1
        return y, row, before, flat, right, mask, x.clone().gt_(0)

    compare(tmp_path, model, torch.randn(3, 4))


def test_write_that_cannot_be_followed(tmp_path):
    def model(x):
        y = x.clone()
        y.expand(2, 3).fill_(1)
        return y

    assert "writes in place through a view" in armedge_error("import", save(tmp_path, Function(model), torch.ones(3)))


@both_forms
def test_write_to_an_input_is_reported(tmp_path, decompose):
    net, x = Function(lambda x: x.relu_() + 1), torch.randn(4)
    path = save(tmp_path, net, x, decompose=decompose)
    assert "forward writes to its input" in armedge("import", path).stderr
    assert_matches(path, net, x)


@both_forms
def test_state(tmp_path, decompose):
    def model(m, x):
        old = m.window.clone()
        m.window[:-1] = old[1:]
        m.window[-1] = x.sum()
        m.total = m.total + x
        return old * m.fixed

    net = Net(model, window=torch.randn(3), fixed=torch.randn(3), total=torch.zeros(2))
    path = save(tmp_path, net, torch.randn(2), decompose=decompose)
    assert re.findall(r'name = "(\w+)", armedge.state = dense', import_text(path)) == ["window", "total"]
    x = torch.randn(2)
    got = evaluate(path, x, net.window, net.total)
    for value, want in zip(got, [net(x), net.window, net.total], strict=True):
        np.testing.assert_allclose(value, want, rtol=1e-6)


def test_stored_number(tmp_path):
    net, x = Net(lambda m, x: x * m.gain.item(), gain=torch.tensor(1.5)), torch.randn(2)
    assert_matches(save(tmp_path, net, x), net, x)
    net.body = lambda m, x: (x * m.gain.item(), m.gain.add_(1))[0]
    assert "writes to 'gain', but also uses it" in armedge_error("import", save(tmp_path, net, x))


@both_forms
def test_training_mode(tmp_path, decompose):
    net = nn.Sequential(nn.BatchNorm1d(3, momentum=0.25), nn.Dropout(0.5))
    text = import_text(save(tmp_path, net, torch.randn(4, 3), decompose=decompose))
    assert re.search(r"batch_norm .*momentum = 2.5\S*e-01 : f64, training", text)
    assert re.search(r"dropout .*training", text)
    assert "armedge.state" not in text and "num_batches_tracked" not in text


@both_forms
def test_dynamic_sizes(tmp_path, decompose):
    def model(x):
        batch, length, _ = x.shape
        return {
            "reshape": [x.flatten(0, 1), x.reshape(batch, -1), x.view(batch, length, 2, 2)],
            "slice": [x[:, -1], x[:, 1 : length - 1], x[:, length - 2], x.roll(1, 1), x.chunk(2, -1)],
            "grow": [x[0, 0].expand(batch, -1), x[0].repeat(batch, 1), F.pad(x, (0, 0, 0, length))],
            "make": [torch.arange(length), x.new_full((batch, 2), length), x * length**-0.5, x / (batch + length)],
            "reduce": [x.var(1), F.scaled_dot_product_attention(x, x, x, is_causal=True)],
        }

    net, auto = Function(model), torch.export.Dim.AUTO
    path = save(tmp_path, net, torch.randn(2, 5, 4), decompose=decompose, dynamic_shapes=(({0: auto, 1: auto},),))
    text = import_text(path)
    assert "tensor<?x?x4xf32> {armedge.example_shape = array<i64: 2, 5, 4>" in text
    pinned = tmp_path / "pinned.mlir"
    result = run_tool("armedge-opt", "--armedge-pin-shapes=shapes=3x7x4", "-o", pinned, input=text)
    assert result.returncode == 0, result.stderr
    assert_matches(pinned, net, torch.randn(3, 7, 4))


def test_quantized_export(tmp_path):
    import torch.ao.quantization.fx._decomposed

    ops = torch.ops.quantized_decomposed

    def model(m, x):
        parameters = 0.05, 3, -128, 127, torch.int8
        x = ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *parameters), *parameters)
        weight = ops.dequantize_per_channel(m.weight, m.scales, m.zeros, 0, -127, 127, torch.int8)
        return F.linear(x, weight, ops.dequantize_per_tensor(m.bias, 0.5, 0, -(2**31), 2**31 - 1, torch.int32))

    weight = torch.randint(-127, 128, (2, 4), dtype=torch.int8)
    net = Net(model, weight=weight, scales=torch.rand(2), zeros=torch.zeros(2).long(), bias=torch.tensor([7, -9]).int())
    x = torch.randn(3, 4)
    path = save(tmp_path, net, x)
    assert_matches(path, net, x)
    assert re.search(r'parameter "weight" .* as !quant.uniform<i8<-127:127>:f32:0', import_text(path))


def test_unsupported_calls_become_opaque(tmp_path):
    def model(x):
        torch.special.airy_ai(x)
        return (
            torch.fft.rfft(x).sin().abs(),
            torch.linalg.svd(torch.eye(2))[0],
            torch.linalg.inv(x[:, :2]),
            x.view(torch.int32),
        )

    path = save(tmp_path, Function(model), torch.randn(2, 4))
    assert find_opaque(path) == [
        ("aten.sin.default", "it does not take complex numbers; apply it to their parts"),
        ("aten.linalg_svd.default", "the model uses its result 0, which is not supported"),
        (
            "aten.linalg_inv.default",
            "it takes only a matrix that follows from weights and constants, not from inputs or state",
        ),
        ("aten.view.dtype", "it reads the bits as another type"),
    ]
