"""Training that starts where calibration ends."""

import copy
import io

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness import TOSA_INT, U55, U85, sqnr_db
from torch import nn

import armedge

pytestmark = pytest.mark.filterwarnings("error::armedge.CompileWarning", "ignore:.*SQNR:armedge.CompileWarning")


def uneven(activation=nn.ReLU, norm=nn.BatchNorm2d):
    """The channels after the first norm lie a hundredfold apart, which only equalization survives."""
    torch.manual_seed(0)
    first, second = nn.Conv2d(3, 8, 3, bias=False), nn.Conv2d(8, 8, 3, groups=8)
    head = [nn.ReLU(), nn.Flatten(), nn.Linear(128, 6)]
    model = nn.Sequential(first, norm(8), nn.Dropout(0.0), activation(), nn.Dropout(0.5), second, *head)
    sizes = torch.logspace(1, -1.3, 8)
    with torch.no_grad():
        model[1].running_mean.normal_(0, 0.1), model[1].running_var.uniform_(0.2, 0.5)
        if model[1].affine:
            model[1].weight.copy_(sizes), model[1].bias.copy_(sizes / 4)
        else:
            model[1].running_var.div_(sizes**2)
        second.weight.div_(sizes.view(8, 1, 1, 1))
    return model.eval()


def images(count):
    """Neighbouring pixels are alike, as compensated rounding needs."""
    return F.interpolate(torch.randn(count, 3, 3, 3), size=8, mode="bilinear")


def prepare(model, samples, scheme="a8w4", target=TOSA_INT):
    example = images(1) if samples is None else torch.zeros(1, 3, 8, 8)
    return armedge.prepare_qat(model, example, target=target, calibration=samples, quantizer=armedge.Quantizer(scheme))


def evaluate(model, x):
    with torch.no_grad():
        return model.eval()(x).numpy()


def step(prepared, x, goal, rate):
    prepared.train().zero_grad()
    loss = F.mse_loss(prepared(x), goal)
    loss.backward()
    torch.optim.Adam(prepared.parameters(), rate).step()
    return loss.item()


@pytest.mark.parametrize(
    ("activation", "norm", "scheme", "target"),
    [
        (nn.ReLU, nn.BatchNorm2d, "a8w4", U55),
        (nn.Hardswish, nn.BatchNorm2d, "int8", U85),
        (nn.SiLU, lambda size: nn.BatchNorm2d(size, affine=False), "int8", TOSA_INT),
    ],
)
def test_start_is_that_of_a_compile_for_accuracy(activation, norm, scheme, target):
    model, samples, x = uneven(activation, norm), images(64), images(128)
    given, want = copy.deepcopy(model.state_dict()), evaluate(model, x)
    options = {"target": target, "quantizer": armedge.Quantizer(scheme)}
    best = sqnr_db(want, armedge.compile(model, x[:1], calibration=samples, optimize="accuracy", **options).run(x))
    plain = armedge.prepare_qat(model, x[:1], **options)
    assert sqnr_db(want, evaluate(plain, x)) < best - 5

    prepared = armedge.prepare_qat(model, x[:1], calibration=iter(samples.split(10)), **options)
    for own in (model, prepared):
        torch.testing.assert_close({name: own.state_dict()[name] for name in given}, given, rtol=0, atol=0)
    assert sqnr_db(want, evaluate(prepared, x)) > best - 1
    assert sqnr_db(want, armedge.compile(prepared, require_npu=True).run(x)) > best - 1
    # The dropout after the activation is still there.
    assert sqnr_db(want, prepared.train().freeze_observers()(x).detach().numpy()) < 10
    step(prepared, x, torch.zeros(128, 6), 1e-3)
    assert all(parameter.grad.any() for parameter in prepared.parameters())


def test_start_has_the_precisions_that_the_default_chooses():
    class Detector(nn.Module):
        def __init__(self):
            super().__init__()
            self.boxes, self.scores = nn.Linear(8, 4), nn.Linear(8, 4)

        def forward(self, x):
            return torch.cat([self.boxes(x.flatten(1)) * 100 + 300, self.scores(x.flatten(1)).sigmoid()], 1)

    model, samples, x = Detector(), torch.randn(64, 8), torch.randn(64, 8)
    with pytest.warns(armedge.CompileWarning, match="'cat' will be int16"):
        prepared = armedge.prepare_qat(model, x[:1], target=U85, calibration=samples)
    assert "io cat = a16w8" in prepared.report
    for got in (evaluate(prepared, x), armedge.compile(prepared).run(x)):
        assert sqnr_db(evaluate(model, x)[:, 4:], got[:, 4:]) > 30


@pytest.mark.parametrize("spelling", ["tensors", "numbers", "norm"])
def test_normalized_input_gets_a_scale_for_each_feature(spelling):
    mean, deviation = torch.tensor([90000, 15, 0.4]), torch.tensor([200, 4, 0.05])
    if spelling == "numbers":
        mean, deviation = 90000, 200

    class Normalize(nn.Module):
        def forward(self, x):
            return (x - mean) / deviation

    model = nn.Sequential(nn.BatchNorm1d(3) if spelling == "norm" else Normalize(), nn.Linear(3, 8)).eval()
    if spelling == "norm":
        model[0].running_mean, model[0].running_var = mean, deviation**2
    samples, x = torch.randn(2, 256, 3) * deviation + mean
    options = {"target": U55, "calibration": samples, "quantizer": armedge.Quantizer("int8")}
    prepared, want = armedge.prepare_qat(model, x[:2], **options), evaluate(model, x)
    step(prepared, x, torch.tensor(want), 1e-5)
    result = armedge.compile(prepared, x[:1], calibration=x)
    assert result.manifest["outputs"][0]["sqnr_db"] > 30
    for got in (evaluate(prepared, x), result.run(x)):
        assert sqnr_db(want, got) > 30


def test_rules_choose_the_methods(tmp_path):
    model, samples, x = uneven(nn.Hardswish), images(64), images(64)

    def start_db(rules):
        (tmp_path / "rules.txt").write_text(f"global = int8\n{rules}")
        options = {"target": TOSA_INT, "calibration": samples, "quantizer": tmp_path / "rules.txt"}
        return sqnr_db(evaluate(model, x), evaluate(armedge.prepare_qat(model, x[:1], **options), x))

    assert start_db("equalization = strong\nrounding = compensated") > start_db("equalization = plain") + 5


def test_first_steps_keep_the_start():
    model, samples, x = uneven(), images(64), images(128)
    model[4].p = 0
    prepared, want = prepare(model, samples), evaluate(model, x)
    start = sqnr_db(want, evaluate(prepared, x))
    for batch in images(160).split(4):
        step(prepared, batch, model(batch).detach(), 1e-6)
    assert sqnr_db(want, evaluate(prepared, x)) > start - 0.5
    assert torch.equal(prepared.get_buffer("1.running_var"), model[1].running_var)


def test_norm_may_follow_the_batches_again():
    model, x = uneven(), images(256)
    model[4].p, model[1].momentum = 0, None
    model.train()(x)
    prepared = prepare(model, x[:64], "int8").freeze_batch_norm(False)
    assert sqnr_db(model(x * 0.7).detach().numpy(), prepared(x * 0.7).detach().numpy()) > 27


def test_ranges_and_scales_follow_the_training():
    model, x = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 2)), torch.randn(64, 4)
    model[0].bias.requires_grad_(False)
    prepared = armedge.prepare_qat(model, x[:1], target=TOSA_INT, calibration=x, quantizer=armedge.Quantizer("int8"))
    goal = x[:, :2] * 10
    optimizer = torch.optim.Adam(prepared.parameters(), 0.03)
    for _ in range(120):
        optimizer.zero_grad()
        F.mse_loss(prepared(x), goal).backward()
        optimizer.step()
    assert torch.equal(prepared.get_parameter("0.bias"), model[0].bias)
    assert sqnr_db(goal.numpy(), armedge.compile(prepared).run(x)) > 20


def test_stream_with_ids_masks_and_a_join():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.words, self.norm, self.head = nn.Embedding(9, 8), nn.LayerNorm(8), nn.Linear(8, 9, bias=False)
            self.head.weight = self.words.weight
            self.register_buffer("level", torch.zeros(1, 9))

        def forward(self, ids, keep):
            scores = self.head(self.norm(self.words(ids.long()))) + self.level / 2
            self.level.copy_(scores)
            shares = (scores / 8).masked_fill(keep < 0.5, -torch.inf).softmax(-1)
            return shares, torch.cat([scores * 4, shares], 1)

    model, ids, keep = Model(), torch.randint(9, (64,)).float(), (torch.rand(64, 9) > 0.3).float()
    with pytest.warns(armedge.CompileWarning):
        prepared = armedge.prepare_qat(model, (ids[:1], keep[:1]), target=TOSA_INT, calibration=(ids, keep)).eval()
    assert not prepared.level.any()
    result = armedge.compile(prepared)
    for run in (prepared, result.run):
        model.level.zero_()
        with torch.no_grad():
            want, got = (np.concatenate([f(ids[[i]], keep[[i]])[0] for i in range(64)]) for f in (model, run))
        assert sqnr_db(want, got) > 30


def test_checkpoint_brings_its_calibration():
    samples, x = images(32), images(16)
    saved = prepare(uneven(nn.Hardswish), samples)
    step(saved, x, torch.zeros(16, 6), 1e-3)
    file = io.BytesIO()
    torch.save(saved.state_dict(), file)
    checkpoint = torch.load(io.BytesIO(file.getvalue()), weights_only=True)

    plain, other = prepare(uneven(nn.Hardswish), None), prepare(uneven(nn.Hardswish), samples[:9] * 3)
    plain(x)
    uncalibrated, want = copy.deepcopy(plain.state_dict()), evaluate(plain, x)
    weight = plain.get_parameter("0.weight")
    plain.load_state_dict(checkpoint)
    nn.Sequential(other).load_state_dict({f"0.{name}": value for name, value in checkpoint.items()})
    assert plain.get_parameter("0.weight") is weight
    for resumed in (plain, other, copy.deepcopy(plain)):
        torch.testing.assert_close(resumed.state_dict(), checkpoint, rtol=0, atol=0)
        np.testing.assert_array_equal(evaluate(resumed, x), evaluate(saved, x))
    np.testing.assert_array_equal(armedge.compile(plain).run(x), armedge.compile(saved).run(x))
    other.load_state_dict(uncalibrated)
    np.testing.assert_array_equal(evaluate(other, x), want)

    wider = prepare(uneven(nn.Hardswish), None, "int8")
    with pytest.raises(armedge.Error, match="give prepare_qat the model, target and quantizer that were trained"):
        wider.load_state_dict(checkpoint)
    wider.load_state_dict(checkpoint, strict=False)
    assert torch.equal(wider.get_parameter("0.weight"), weight.new_tensor(checkpoint["0.weight"].numpy()))
    with pytest.raises(armedge.Error, match=r"calibrated for tosa-1\.0\+int and inputs of shape \[\?, 3, 8, 8\]"):
        prepare(uneven(nn.Hardswish), None, target=U85).load_state_dict(checkpoint)
    for key in ("_armedge_calibrated_graph", "_armedge_calibrated_notes"):
        with pytest.raises(armedge.Error, match="are damaged"):
            other.load_state_dict(checkpoint | {key: checkpoint[key][:-9]})


def test_bad_samples():
    with pytest.raises(armedge.Error, match="does not fit input"):
        prepare(uneven(), torch.zeros(4, 5))
    with pytest.raises(armedge.Error, match=r"missing\.npz"):
        prepare(uneven(), "missing.npz")
