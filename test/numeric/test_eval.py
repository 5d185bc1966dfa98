"""`armedge eval`."""

import json
import re

import numpy as np
import pytest
import torch
from harness import armedge, armedge_error, export, normal, sqnr_db, uniform
from torch import nn


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """Its weights have so few bits that it chooses another class than float now and then."""
    torch.manual_seed(0)
    model = export(tmp_path_factory.mktemp("scores"), nn.Linear(32, 10), normal(1, 32), count=60)
    return model.compile(flags=["--scheme", "a8w3"])


def test_eval(compiled, tmp_path):
    want, got = compiled.model.expected[0], compiled.outputs[0]
    labels = want.argmax(-1).ravel()
    labels[:15] = (labels[:15] + 1) % 10
    np.savez(tmp_path / "data.npz", x=compiled.model.inputs[0], labels=labels)
    figures = json.loads(armedge("eval", compiled.folder, tmp_path / "data.npz", "--json").stdout)
    assert figures["samples"] == 60
    assert figures["outputs"] == [
        {
            "name": compiled.manifest["outputs"][0]["name"],
            "sqnr_db": pytest.approx(sqnr_db(want, got), abs=0.06),
            "parts": [],
            "equal_share": None,
            "top1_agreement": np.mean(want.argmax(-1) == got.argmax(-1)),
            "float_accuracy": 0.75,
            "accuracy": np.mean(got.argmax(-1).ravel() == labels),
        }
    ]
    assert figures["outputs"][0]["top1_agreement"] < 1
    assert "75.0% in float" in armedge("eval", compiled.folder, tmp_path / "data.npz").stdout
    assert "Accuracy" not in armedge("eval", compiled.folder, compiled.model.samples).stdout


@pytest.mark.parametrize(
    ("labels", "expected"), [(np.zeros((60, 10)), "600 labels for 60 rows"), (np.full(60, 10), "classes are 0 to 9")]
)
def test_bad_labels(compiled, tmp_path, labels, expected):
    np.savez(tmp_path / "data.npz", x=compiled.model.inputs[0], labels=labels)
    assert expected in armedge_error("eval", compiled.folder, tmp_path / "data.npz")


def test_eval_of_an_output_that_is_no_scores(export, tmp_path):
    compiled = export(nn.Conv2d(3, 4, 1), normal(1, 3, 2, 2)).compile()
    lines = armedge("eval", compiled.folder, compiled.model.samples).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["Samples", "SQNR"]
    np.savez(tmp_path / "data.npz", x=compiled.model.inputs[0], labels=np.zeros(8))
    assert "no output of the model is a row of scores" in armedge_error("eval", compiled.folder, tmp_path / "data.npz")


def test_nan_in_float_is_not_compared(export, tmp_path):
    compiled = export(torch.sqrt, uniform(1, 4)).compile()

    def evaluate(samples):
        np.save(tmp_path / "data.npy", samples)
        result = armedge("eval", compiled.folder, tmp_path / "data.npy", "--json")
        (scores,) = json.loads(result.stdout)["outputs"]
        return scores["sqnr_db"], scores["top1_agreement"], result.stderr

    db, agreement, warning = evaluate(-np.ones((2, 1, 4), np.float32))
    assert db is None and agreement is None
    assert "is NaN in float for 8 of 8 values" in warning
    db, agreement, warning = evaluate(np.float32([[[0.1, 0.2, 0.8, 0.4]], [[-1, 0.2, 0.8, 0.4]]]))
    assert 30 < db < 70 and agreement == 1
    assert "for 1 of 8 values" in warning


def test_output_of_only_nan_has_no_sqnr(export):
    model = export(lambda x: ((-x).sqrt(), x.tanh()), uniform(1, 64, low=0.1))
    for flags in ([], ["--min-sqnr", "60"]):
        assert ["sqnr_db" in port for port in model.compile(flags=flags).manifest["outputs"]] == [False, True]


def test_masks_are_not_compared(export):
    compiled = export(lambda x: x.masked_fill(torch.arange(4) == 3, -1e9), normal(1, 4)).compile()
    result = armedge("eval", compiled.folder, compiled.model.samples, "--json")
    want, got = compiled.model.expected[0][..., :3], compiled.outputs[0][..., :3]
    assert json.loads(result.stdout)["outputs"][0]["sqnr_db"] == pytest.approx(sqnr_db(want, got), abs=0.06)
    assert "leaves out 8 of 32 values" in result.stderr


def test_warnings_of_what_a_good_sqnr_hides(export):
    def function(x):
        return x.sigmoid() * torch.tensor([640, 640, 640, 1]), x + 293, x * 2

    warnings = export(function, normal(1, 16, 4)).compile(flags=["--scheme", "int8"]).stderr
    assert re.search(r"output 'mul' has an SQNR of only .* in its part '\[:, :, 3\]'", warnings)
    assert re.search(r"output 'add' .* changes little about its mean", warnings)
    assert warnings.count("warning:") == 2


def test_large_values_beside_a_constant_are_no_masks(export):
    compiled = export(lambda x: x.masked_fill(torch.arange(8) == 0, -1), normal(64, 8, mean=3000, std=500)).compile()
    larger, _ = compiled.manifest["outputs"][0]["parts"]
    assert larger["sqnr_db"] == pytest.approx(compiled.sqnr, abs=3)


@pytest.mark.parametrize("command", ["run", "eval"])
def test_inputs_on_another_scale_than_calibration_saw(export, tmp_path, command):
    model = export(lambda x, y: x * 2 + y.relu(), normal(1, 64), normal(1, 64))
    folder, flags = model.compile().folder, ["-o", tmp_path / "y.npz"] if command == "run" else []
    assert not armedge(command, folder, model.samples, *flags).stderr
    np.savez(tmp_path / "raw.npz", 255 * model.inputs[0], model.inputs[1] - 100 * (model.inputs[1] < 0))
    (warning,) = armedge(command, folder, tmp_path / "raw.npz", *flags).stderr.splitlines()
    assert re.search(r"of input 'inputs_0' in sample \d lies outside .* as in 8 of 8 samples", warning)
