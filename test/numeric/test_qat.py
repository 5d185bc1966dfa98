"""Quantization-aware training."""

import copy
import io
import re

import harness
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness import ROOT, TOSA_INT, U55, sqnr_db
from torch import nn

import armedge
from armedge._torch_ops import OPS

pytestmark = pytest.mark.filterwarnings("error::armedge.CompileWarning")


def prepare(model, example, target=TOSA_INT, **options):
    return armedge.prepare_qat(model, example, target=target, **options)


def trainable(model):
    return {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}


def train(prepared, loss_of, steps=20, lr=0.02):
    """Asserts that every parameter moves and that the loss falls."""
    before = copy.deepcopy(trainable(prepared))
    optimizer = torch.optim.Adam(prepared.parameters(), lr)
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = loss_of(prepared)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert not [name for name, parameter in trainable(prepared).items() if torch.equal(parameter, before[name])]
    assert np.isfinite(losses).all() and losses[-1] < 0.8 * losses[0]


def assert_deploys(prepared, *inputs, steps=1):
    """The binary computes what the prepared model does, to within `steps` codes."""
    result = armedge.compile(prepared)
    assert not result.manifest["cpu_ops"]
    with torch.no_grad():
        want = prepared.eval()(*inputs).numpy()
    output = result.manifest["outputs"][0]
    np.testing.assert_allclose(result.run(*inputs), want, rtol=0, atol=(steps + 0.01) * output["scale"])
    # Only the scale that training used has all these values on its grid.
    np.testing.assert_allclose(want / output["scale"], np.rint(want / output["scale"]), rtol=1e-6, atol=1e-4)
    return result


def test_parameter_behind_a_view_trains():
    class Scale(nn.Module):
        def __init__(self):
            super().__init__()
            self.scale = nn.Parameter(torch.ones(3))

        def forward(self, x):
            return x * self.scale.view(1, 3, 1, 1)

    model, x, goal = Scale(), torch.randn(16, 3, 8, 12), torch.tensor([2.7, 0.6, -1.4])
    prepared = prepare(model, x, quantizer=armedge.Quantizer("int8"))
    assert list(trainable(prepared)) == list(dict(prepared.named_parameters())) == ["scale"]
    train(prepared, lambda net: F.mse_loss(net(x), x * goal.view(1, 3, 1, 1)), steps=200, lr=0.1)
    torch.testing.assert_close(prepared.scale.data, goal, atol=0.1, rtol=0)
    assert model.scale.tolist() == [1, 1, 1]
    assert assert_deploys(prepared, x).manifest["inputs"][0]["shape"] == [16, 3, 8, 12]


def test_convolutions_train_at_any_batch_and_deploy_at_the_examples():
    convolutions = [nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Conv2d(4, 8, 3), nn.ReLU()]
    model = nn.Sequential(*convolutions, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 2))
    labels = torch.arange(10) % 2
    x = torch.randn(10, 3, 8, 8) + labels.view(-1, 1, 1, 1)
    prepared = prepare(model, x[:1], U55, quantizer=armedge.Quantizer("int8"))
    assert len(trainable(prepared)) == 6 and trainable(prepared).keys() == trainable(model).keys()
    train(prepared, lambda net: F.cross_entropy(net(x), labels))
    assert assert_deploys(prepared, x).manifest["inputs"][0]["shape"] == [1, 3, 8, 8]


def test_attention_trains(tmp_path):
    class Attention(nn.Module):
        def __init__(self):
            super().__init__()
            self.attention = nn.MultiheadAttention(3, 3)

        def forward(self, x):
            return self.attention(x, x.flip(0), -x, need_weights=False)[0]

    model, x = Attention(), torch.randn(6, 3)
    prepared = prepare(model, x, quantizer=armedge.Quantizer("int8"))
    assert trainable(prepared).keys() == trainable(model).keys()
    train(prepared, lambda net: F.mse_loss(net(x), x + 1))
    assert_deploys(prepared, x, steps=4).save(tmp_path)
    assert "tensor<9x3x" not in harness.armedge("import", tmp_path / "npu0.tosa").stdout


class Normed(nn.Module):
    """Each kind of layer that a batch norm folds into."""

    def __init__(self):
        super().__init__()
        self.conv, self.conv_norm = nn.Conv2d(2, 4, 3, bias=False), nn.BatchNorm2d(4, eps=0.1, momentum=0.3)
        self.up, self.up_norm = nn.ConvTranspose2d(4, 6, 2), nn.BatchNorm2d(6, momentum=None)
        self.linear, self.linear_norm = nn.Linear(54, 5), nn.BatchNorm1d(5, affine=False)
        with torch.no_grad():
            self.conv_norm.weight.copy_(torch.tensor([3, -0.5, 0, 1]))
            self.conv_norm.bias.fill_(0.5)
            self.up_norm.weight.uniform_(0.2, 4)

    def forward(self, x):
        x = self.up_norm(self.up(self.conv_norm(self.conv(x)).relu()))
        return self.linear_norm(self.linear(x.flatten(1)))


@pytest.mark.parametrize("per_channel", [True, False])
def test_weights_are_rounded_as_they_will_be_once_norms_are_folded(per_channel):
    x, goal = torch.randn(16, 2, 4, 4), torch.randn(16, 5)
    prepared = prepare(Normed(), x[:1], quantizer=armedge.Quantizer("a8w4", per_channel=per_channel))
    train(prepared, lambda net: F.mse_loss(net(x), goal))
    assert prepared.conv_norm.weight[2] != 0
    # The running statistics lag behind so few steps, so evaluation needs other ranges.
    prepared.freeze_batch_norm()
    for _ in range(8):
        prepared(x)
    assert_deploys(prepared, x, steps=4)


def test_batch_norm_modes_and_state_dict():
    model, x = Normed().eval(), torch.randn(16, 2, 4, 4) + 1
    prepared = prepare(model, x[:1], quantizer=armedge.Quantizer("a16w8"))
    assert prepared.training and not model.training
    untrained = copy.deepcopy(prepared)
    model.train()
    for batch in (x[:7], 1.1 * x[7:]):
        model(batch), prepared(batch)
    for name, want in model.state_dict().items():
        torch.testing.assert_close(prepared.state_dict()[name], want, atol=0.03, rtol=0.03, msg=name)

    def changes():
        before = copy.deepcopy(prepared.state_dict())
        prepared(x * 2)
        changed = {name for name, value in prepared.state_dict().items() if not torch.equal(value, before[name])}
        return {"observers" if "observers" in name else "norms" for name in changed}

    assert changes() == {"observers", "norms"}
    prepared.freeze_observers()
    assert changes() == {"norms"}
    prepared.freeze_observers(False).freeze_batch_norm().eval().train()
    assert changes() == {"observers"}
    prepared.freeze_batch_norm(False).eval()
    assert changes() == set()

    untrained.load_state_dict(prepared.state_dict())
    file = io.BytesIO()
    torch.save(prepared, file)
    file.seek(0)
    for twin in (untrained.eval(), torch.load(file, weights_only=False)):
        assert torch.equal(twin(x), prepared(x))
        np.testing.assert_array_equal(armedge.compile(twin).run(x), armedge.compile(prepared).run(x))


def test_wrappers_are_refused():
    x = torch.randn(2, 3)
    first = prepare(nn.Linear(3, 3), x)
    with pytest.raises(armedge.Error, match="submodule 'module' is a result of prepare_qat"):
        armedge.compile(nn.DataParallel(first))
    with pytest.raises(armedge.Error, match="the model is a result of prepare_qat"):
        prepare(first, x)


def test_dropout_keeps_its_probability():
    x = torch.ones(1, 4000)
    prepared = prepare(nn.Sequential(nn.Dropout(0.25), nn.Tanh()), x)
    assert (prepared(x) == 0).float().mean() == pytest.approx(0.25, abs=0.03)
    assert prepared.eval()(x).all()
    assert_deploys(prepared, x)


def test_frozen_tied_and_unused_parameters():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second, self.unused = nn.Linear(4, 4), nn.Linear(4, 4), nn.Linear(1, 1)
            self.second.weight = self.first.weight
            self.first.bias.requires_grad_(False)
            self.gain = nn.Parameter(torch.rand(2, 2) + 1, requires_grad=False)
            self.norm = nn.BatchNorm1d(4).eval()

        def forward(self, x):
            return self.norm(self.second(self.first(x) * self.gain.flatten()))

    model, x = Model(), torch.randn(8, 4)
    prepared = prepare(model, x[:1])
    assert trainable(prepared).keys() == trainable(model).keys()
    assert prepared.first.weight is prepared.second.weight
    prepared.unused.requires_grad_(False)
    train(prepared, lambda net: F.mse_loss(net(x), x), lr=0.05)
    for name in ("gain", "first.bias", "norm.running_mean"):
        assert torch.equal(prepared.state_dict()[name], model.state_dict()[name])
    assert_deploys(prepared, x, steps=2)
    prepared.gain += 1
    with pytest.raises(armedge.Error, match="'gain' has changed"):
        armedge.compile(prepared)


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(self, x)


@pytest.mark.parametrize("function", [lambda _, x: x.view(1, 6).tanh(), lambda _, x: x.tanh().squeeze()])
def test_model_that_forbids_a_dynamic_batch_keeps_the_examples(function):
    x = torch.randn(1, 2, 3)
    with pytest.warns(armedge.CompileWarning, match="only the batch size of the example"):
        prepared = prepare(Function(function), x)
    assert prepared(x).shape == function(None, x).shape
    with pytest.raises(armedge.Error, match="does not fit input 'x'"):
        prepared(torch.cat([x, x]))
    assert_deploys(prepared, x)


def test_branch_for_training_is_not_deployed():
    x = torch.randn(2, 3)
    with pytest.warns(armedge.CompileWarning, match="prepared in evaluation mode"):
        prepared = prepare(Function(lambda self, x: x.tanh() if self.training else x.sigmoid()), x)
    assert sqnr_db(x.sigmoid().numpy(), prepared(x).numpy()) > 30


def test_buffer_that_only_training_updates_is_no_state():
    model = nn.Sequential(nn.Conv1d(2, 2, 1), nn.InstanceNorm1d(2, track_running_stats=True))
    x = torch.randn(4, 2, 3) + 2
    with pytest.warns(armedge.CompileWarning, match=r"forward updates '1\.running_mean'"):
        prepared = prepare(model, x[:1])
    prepared(x)
    assert "state" not in assert_deploys(prepared, x, steps=2).manifest


@pytest.mark.parametrize("target", [TOSA_INT, U55])
def test_padding_row_of_an_embedding_does_not_learn(target):
    tokens = torch.tensor([[0, 1, 2], [2, 1, 1]])
    prepared = prepare(nn.Sequential(nn.Embedding(3, 2, padding_idx=1), nn.Linear(2, 1)), tokens[:1], target)
    prepared(tokens).sum().backward()
    assert prepared.get_parameter("0.weight").grad.any(1).tolist() == [True, False, True]


def test_equal_ops_and_masks_stay_as_they_were_trained():
    def function(_, x):
        scores = x * x.flip(1)
        return scores, (x * x.flip(1)).masked_fill(torch.arange(8) > 5, -1e9).softmax(1)

    x = torch.randn(4, 8)
    prepared = prepare(Function(function), x)
    prepared(x)
    result = armedge.compile(prepared, require_npu=True)
    for want, got in zip(function(None, x), result.run(x), strict=True):
        assert sqnr_db(want.numpy(), got) > 25


def test_state_keywords_and_structured_results():
    class Smoother(nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(3, 3)
            self.register_buffer("level", torch.zeros(3))

        def forward(self, *, x):
            y = self.linear(x) + self.level
            self.level.copy_(x.mean(0))
            return {"y": y, "absent": None, "count": 2}

    model, x = Smoother(), torch.randn(4, 3)
    prepared = armedge.prepare_qat(model, example_kwargs={"x": x}, target=TOSA_INT)
    assert not model.level.any() and not prepared.level.any()
    for _ in range(8):
        got, want = prepared(x=x), model(x=x)
    assert got | {"y": 0} == want | {"y": 0}
    result = armedge.compile(prepared)
    # The binary starts from the state of the original, so only its second call is like these.
    outputs = [torch.utils._pytree.tree_leaves(result.run(x=x))[0] for _ in range(2)]
    assert sqnr_db(want["y"].detach().numpy(), outputs[1]) > 30 > sqnr_db(outputs[0], outputs[1])


def test_errors():
    x = torch.randn(2, 3)
    prepared = prepare(nn.Linear(3, 2), x)
    with pytest.raises(armedge.Error, match="has seen no data"):
        armedge.compile(prepared)
    prepared(x)
    with pytest.raises(armedge.Error, match="was prepared for"):
        armedge.compile(prepared, target=U55)
    with pytest.raises(armedge.Error, match="give quantizer to prepare_qat"):
        armedge.compile(prepared, quantizer=armedge.Quantizer())
    prepared.weight.data[0, 0] = torch.nan
    with pytest.raises(armedge.Error, match="'weight' is not finite"):
        armedge.compile(prepared)
    with pytest.raises(armedge.Error, match="does not run on example_inputs"):
        prepare(nn.Linear(4, 2), x)
    with pytest.raises(armedge.Error, match="nothing in the model is quantized"):
        prepare(nn.Linear(3, 2), x, quantizer=armedge.Quantizer(None))


def test_every_op_of_the_dialect_has_a_pytorch_form():
    definitions = "".join(path.read_text() for path in (ROOT / "include/armedge/Dialect").glob("*Ops.td"))
    ops = set(re.findall(r'^def ArmEdge_\w+Op\s*: \w+<"(\w+)"', definitions, re.MULTILINE))
    with_state = {"parameter", "observe", "batch_norm", "dropout"}
    never_prepared = {"opaque", "quantize", "dequantize", "requantize", "yield"}
    assert ops - with_state - never_prepared == OPS.keys()


def test_lstm_trains_and_deploys():
    class Last(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(4, 6, batch_first=True)

        def forward(self, x):
            return self.lstm(x)[0][:, -1]

    x = torch.randn(16, 3, 4)
    prepared = prepare(Last(), x)
    train(prepared, lambda net: F.mse_loss(net(x), x[:, 1, :1].tanh().expand(-1, 6) / 2), steps=15, lr=0.05)
    assert_deploys(prepared, x, steps=4)
