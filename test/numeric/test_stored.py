"""Output folders that earlier releases wrote, and an export of the oldest PyTorch."""

import json

import numpy as np
import pytest
from harness import ROOT, TOSA_FLOAT, armedge, run_samples


def test_folder_of_format_1_still_runs():
    """The digit classifier, with its last layer on the CPU."""
    folder, digits = ROOT / "test/numeric/stored/format1", ROOT / "examples/digits/held_out.npz"
    (scores,) = json.loads(armedge("eval", folder, digits, "--json").stdout)["outputs"]
    assert scores["sqnr_db"] == pytest.approx(45.7, abs=0.2)
    assert scores["accuracy"] == scores["float_accuracy"] == pytest.approx(0.992)


def test_export_of_pytorch_2_9(tmp_path):
    stored, samples, folder = ROOT / "test/numeric/stored", tmp_path / "images.npy", tmp_path / "out"
    with np.load(stored / "torch29.npz") as arrays:
        np.save(samples, arrays["image"])
        want = arrays["scores"]
    armedge("compile", stored / "torch29.pt2", "--target", TOSA_FLOAT, "--calibration", samples, "-o", folder)
    manifest = json.loads((folder / "model.json").read_text())
    assert [port["name"] for port in manifest["outputs"] + manifest["state"]] == ["scores", "pooled", "last"]
    np.testing.assert_allclose(run_samples(folder, samples, tmp_path / "y.npz")[0], want, atol=1e-4)
