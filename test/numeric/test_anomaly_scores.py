"""An output that is a loss stays right far above the scores that calibration has seen."""

import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness import U55, U85, normal
from onnx_models import write_module

BASIS = torch.linalg.qr(torch.randn(128, 8, generator=torch.Generator().manual_seed(0)))[0].contiguous()
NORMAL = 0.1


def reading(noise=NORMAL):
    return 4 * torch.randn(1, 8) @ BASIS.T + noise * torch.randn(1, 128)


def rebuild(x):
    return x @ BASIS @ BASIS.T


def squared_error(x):
    return F.mse_loss(rebuild(x), x)


def assert_scores_hold(compiled, model, noises=(NORMAL, 0.15, 0.3, 0.9), tolerance=0.06):
    readings = torch.stack([reading(noise) for noise in noises])
    np.save(path := compiled.folder.with_name("readings.npy"), readings.numpy())
    (got,) = compiled.run(path, ["--binary"])
    np.testing.assert_allclose(got, torch.stack([model(x) for x in readings]), rtol=tolerance)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (squared_error, U55),
        (squared_error, U85),
        (lambda x: F.l1_loss(rebuild(x), x), U55),
        (lambda x: F.smooth_l1_loss(rebuild(x), x, beta=0.5, reduction="sum"), U55),
        (lambda x: (x - rebuild(x)).norm(dim=1), U55),
    ],
)
def test_scores_far_above_the_samples(check, model, target):
    compiled = check(model, reading, target=target, count=32)
    assert "int16, since 8 bits leave a loss no room" in compiled.stderr
    assert_scores_hold(compiled, model)


def test_a_score_of_partial_sums(check):
    def model(x):
        gap = x - rebuild(x)
        return (gap * gap).view(8, 16).sum(1).mean() / 3 + gap.abs().mean()

    # A sum of 16 scatters more than one of 128, so it meets its ceiling at less noise.
    assert_scores_hold(check(model, reading, target=U55, count=32), model, (NORMAL, 0.15, 0.3, 0.6))


def test_from_onnx(export):
    exported = export(squared_error, reading, count=32)
    exported.path = write_module(exported.path.with_name("model.onnx"), squared_error, reading(), dynamo=False)
    assert_scores_hold(exported.compile(U55), squared_error)


def test_anomalies_among_the_samples(check):
    noises = itertools.cycle([1.5, *[NORMAL] * 4])
    compiled = check(squared_error, lambda: reading(next(noises)), target=U55, count=40)
    assert_scores_hold(compiled, squared_error, (NORMAL, 0.12, 0.2, 1.5), tolerance=0.15)


@pytest.mark.parametrize(
    "flags", [["--scheme", "int8"], ["--io-type", "int8"], ["--scheme", "a16w8", "--io-type", "int8"]]
)
def test_eight_bits_spend_no_codes_on_room(export, flags):
    exported = export(squared_error, reading, count=32)
    (port,) = exported.compile(U55, flags).manifest["outputs"]
    assert port["dtype"] == "int8"
    assert 255 * port["scale"] < 1.5 * exported.expected[0].max()


def test_what_is_no_loss_keeps_eight_bits(check):
    def model(x, y):
        return (x - x.mean(1, True)).abs().mean(1), (x - y).abs(), (x - y).relu().sum(1)

    compiled = check(model, normal(8, 16), normal(8, 16))
    assert {port["dtype"] for port in compiled.manifest["outputs"]} == {"int8"}
