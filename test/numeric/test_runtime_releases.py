"""Which ExecuTorch a `.pte` needs, and the one for Linux."""

import struct

import numpy as np
import pytest
import torch
from harness import U55, U85, armedge, integers, normal, read_container, run_samples
from torch import nn

LINUX = ["--emit", "pte-linux", "--memory-mode", "Dedicated_Sram_384KB"]


@pytest.mark.parametrize(
    ("model", "given", "release"),
    [
        (nn.ReLU(), normal(1, 16), "1.0"),
        (lambda n: n << n, integers(1, 16, high=8), "1.1"),
        (nn.AdaptiveAvgPool2d((4, 5)), normal(1, 2, 7, 9), "1.3"),
    ],
)
def test_release(export, model, given, release):
    on_cpu = [] if release == "1.0" else ["--quant-rule", "global = float"]
    compiled = export(model, given, count=2).compile(U55, ["--emit", "pte", *on_cpu])
    assert compiled.manifest["pte"]["min_executorch"] == release
    assert f"ExecuTorch {release} or later; " in compiled.stdout


class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 5, 3)

    def forward(self, image, offset):
        return torch.relu(self.conv(image) + offset), image * 2


def test_pte_for_linux(export, tmp_path):
    """Vela places the second output first, and Linux's driver is told no offsets."""
    compiled = export(Pair(), normal(1, 3, 9, 9), normal(1, 5, 7, 7), count=2).compile(U85, LINUX)
    assert compiled.manifest["verification"]["verified"]
    assert compiled.manifest["pte"]["min_executorch"] == "1.2"
    pte, size = compiled.folder / "model.pte", compiled.manifest["regions"][0]["binary_bytes"]
    (tmp_path / "delegate").write_bytes(pte.read_bytes()[pte.read_bytes().index(b"vela_bin_stream") :][:size])
    blocks = read_container(tmp_path / "delegate")
    assert blocks["cmd_data"].startswith(b"COP2")
    places = [[row[7:] for row in struct.iter_unpack("<9i", blocks[side][4:])] for side in ("inputs", "outputs")]
    assert places == [[(0, 3), (256, 3)], [(0, 4), (256, 4)]]
    # ExecuTorch copies the inputs into the scratch area too.
    assert int.from_bytes(blocks["scratch_size"], "little") >= 256 + 5 * 7 * 7

    assert "passes the strict checks" in armedge("verify", pte).stdout
    assert "verified" in armedge("verify", compiled.folder).stdout
    assert f"bytes, for {U85}" in armedge("inspect", pte).stdout
    simulated = run_samples(pte, compiled.model.samples, tmp_path / "outputs.npz")
    for got, want in zip(simulated, compiled.outputs, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-5)


def test_linux_has_no_place_for_an_unused_input(export):
    model = export(lambda x, unused: x + x, normal(1, 16), normal(1, 16), count=2)
    assert "no output depends on input 1" in model.compile_error(U85, LINUX)


@pytest.mark.parametrize("form", ["pte", "tflite"])
def test_cop2_is_refused_for_a_cortex_m(export, form):
    model = export(nn.ReLU(), normal(1, 16), count=2)
    message = model.compile_error(U85, ["--emit", form, "--vela-flag=--cop-format=COP2"])
    assert f"--emit {form} needs a binary in the format COP1" in message
