"""Forms that lowering takes by rule, for cycles, flash or Vela's compile time."""

import re
import zipfile

import numpy as np
import pytest
import torch
from harness import U55, U85, armedge, normal
from torch import nn

INT8 = ["--scheme", "int8"]


def assert_faster_than_without(model, form, target=U55, flags=INT8):
    """The form that the rule takes gives the same numbers as the plain one, in fewer cycles."""
    fast = model.compile(target, flags).verify()
    lowering = f"armedge-outline=armedge-lower-to-tosa{{alternatives={form}}}"
    plain = model.compile(target, [*flags, "--insert-after", lowering])
    for got, want in zip(fast.outputs, plain.outputs, strict=True):
        np.testing.assert_array_equal(got, want)
    assert fast.region["cycles"] < plain.region["cycles"]


class Stems(nn.Module):
    def __init__(self):
        super().__init__()
        self.strided, self.dense = nn.Conv2d(1, 64, (10, 4), 2, (5, 1)), nn.Conv2d(1, 32, 5, padding=(4, 2))
        self.uneven, self.wave = nn.Conv2d(2, 64, (7, 9), (3, 1), (0, 3)), nn.Conv1d(1, 64, 31, padding=15)

    def forward(self, image, pair, wave):
        return self.strided(image), self.dense(image), self.uneven(pair), self.wave(wave)


@pytest.mark.parametrize(("target", "scheme"), [(U55, "int8"), (U85, "a16w8")])
def test_thin_stems_gather_their_taps(export, target, scheme):
    model = export(Stems(), normal(1, 1, 25, 10, mean=1), normal(1, 2, 21, 14), normal(1, 1, 100), count=2)
    assert_faster_than_without(model, "gather-taps", target, ["--scheme", scheme, "--io-layout", "nhwc"])


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.first = nn.Conv2d(8, 16, 1), nn.Conv2d(16, 24, 1)
        self.second, self.head = nn.Conv2d(24, 16, 3, padding=1), nn.Conv2d(16, 16, 3, (2, 1), (0, 2))

    def forward(self, image):
        x = self.stem(image).relu()
        return self.head(x + self.second(self.first(x).relu()))


def test_a_kernel_is_spread(export):
    model = export(Residual(), normal(1, 8, 24, 24), count=2)
    assert_faster_than_without(model, "spread-kernel", flags=[*INT8, "--io-layout", "nhwc"])


def test_only_a_tight_budget_takes_the_faster_forms_away(export):
    model = export(Residual(), normal(1, 8, 24, 24), count=2)
    free = model.compile(U55, INT8).verify()
    assert model.compile(U55, [*INT8, "--sram-budget", "1M"]).region["cycles"] == free.region["cycles"]
    sparing = ["--insert-after", "armedge-outline=armedge-lower-to-tosa{spare-sram}"]
    plain = model.compile(U55, [*INT8, *sparing]).verify(free.sqnr - 0.5)
    assert free.region["cycles"] < plain.region["cycles"]
    assert plain.manifest["verification"]["repairs"] == []
    flash = plain.region["binary_bytes"]
    assert model.compile(U55, [*INT8, "--flash-budget", flash]).region["binary_bytes"] <= flash


def test_a_narrow_spectrogram_is_turned(check):
    layers = [nn.Conv2d(1, 32, (4, 3), (1, 2), (1, 0)), nn.ReLU(), nn.MaxPool2d((2, 1))]
    layers += [nn.Conv2d(32, 32, (3, 1), padding=(1, 0), groups=32), nn.AvgPool2d((8, 3)), nn.Flatten()]
    compiled = check(nn.Sequential(*layers, nn.Linear(160, 8)), normal(1, 1, 81, 7), target=U55, flags=INT8, count=2)
    assert "int8 3x80x32" in armedge("inspect", compiled.folder, "--commands").stdout


class Sequence(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer(8, 4, batch_first=True)

    def forward(self, x):
        return self.layer(x)[0]


@pytest.mark.parametrize(("layer", "target"), [(nn.GRU, U55), (nn.LSTM, U85)])
def test_steps_share_their_constants(check, layer, target):
    steps = 40
    compiled = check(Sequence(layer), normal(1, steps, 8), target=target, flags=INT8, min_sqnr=28, count=32)
    # Each step reads two tables of 256 bytes, or five.
    assert compiled.region["constant_bytes"] < steps * 256


def test_too_many_steps(export):
    # PyTorch would take long to export so many, so the file is given its layers afterwards.
    model = export(Sequence(nn.LSTM), normal(1, 2, 8), count=1)
    with zipfile.ZipFile(model.path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(model.path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, re.sub(rb'("num_layers", "arg": {"as_int": )1', rb"\g<1>1025", data))
    error = model.compile_error(U55)
    assert "2050 steps, but the limit is 2048; run it on shorter pieces" in error


def test_very_many_inputs(check):
    inputs = [normal(1, 4)] * 540
    compiled = check(lambda *x: torch.cat(x, 1), *inputs, target=U55, flags=INT8, count=1)
    assert "--tensor-allocator=LinearAlloc" in compiled.region["vela_flags"]
