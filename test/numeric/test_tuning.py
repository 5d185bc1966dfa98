"""`--optimize cycles` and `--optimize sram`, and the alternatives that they try."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness import TOSA_INT, U55, U85, export, normal, rules
from torch import nn


class ManyForms(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.even, self.mix = nn.Conv2d(3, 24, 3, 2, 1), nn.Conv2d(24, 24, 1), nn.Conv2d(24, 32, 1)
        self.up = nn.ConvTranspose2d(24, 4, 3, 2)
        self.packed, self.out = nn.Linear(32, 96), nn.Linear(32, 8)

    def forward(self, image):
        x = self.stem(image).relu()
        x = x + self.even(x)
        tokens = self.mix(F.max_pool2d(x, 3)).flatten(2).transpose(1, 2)
        heads = self.packed(tokens).reshape(1, 25, 3, 2, 16).permute(2, 0, 3, 1, 4).unbind(0)
        attended = F.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
        return self.out(attended), self.up(x), torch.cat([x, x.sigmoid()], 1)


@pytest.fixture(scope="module")
def many_forms(tmp_path_factory):
    torch.manual_seed(0)
    return export(tmp_path_factory.mktemp("forms"), ManyForms(), normal(1, 3, 32, 32), count=4)


def read_tosa(compiled):
    return (compiled.folder / "npu0.tosa").read_bytes()


@pytest.mark.parametrize(("target", "scheme"), [(U55, "int8"), (U85, "a16w8")])
def test_alternatives_give_the_same_numbers(many_forms, target, scheme):
    plain = many_forms.compile(target, ["--scheme", scheme]).verify(22)
    for forms in (
        "pair-pixels,flatten-pixels,swap-operands,split-heads,merge-phases,copy-by-convolution",
        "spread-depth,fold-stride,join-heads,halve-rows,transpose-by-convolution",
    ):
        lowering = f"armedge-outline=armedge-lower-to-tosa{{alternatives={forms}}}"
        other = many_forms.compile(target, ["--scheme", scheme, "--insert-after", lowering]).verify(22)
        assert read_tosa(other) != read_tosa(plain)
        for got, want in zip(other.outputs, plain.outputs, strict=True):
            np.testing.assert_array_equal(got, want)


def test_cycles_keeps_the_numbers_whatever_the_threads(export):
    # On an odd width, the U85 is faster with all pixels in one row.
    model = export(nn.Sequential(nn.Conv2d(64, 256, 1), nn.ReLU(), nn.Conv2d(256, 64, 1)), normal(1, 64, 9, 9), count=2)
    flags = ["--io-layout", "nhwc"]
    plain = model.compile(U85, flags)
    tuned, again = (model.compile(U85, [*flags, "--optimize", "cycles", "--threads", count]) for count in "13")
    assert tuned.region["cycles"] < plain.region["cycles"]
    np.testing.assert_array_equal(tuned.outputs, plain.outputs)
    assert (tuned.folder / "npu0.bin").read_bytes() == (again.folder / "npu0.bin").read_bytes()


def test_spare_accuracy_buys_coarser_weights(export):
    layers = nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 64))
    model = export(layers, normal(1, 256), count=32)
    flags = ["--optimize", "cycles"]
    tuned = model.compile(U55, [*flags, "--min-sqnr", "20", *rules("module 4 = int8")]).verify(20)
    assert tuned.region["cycles"] < 0.7 * model.compile(U55).region["cycles"]
    assert tuned.manifest["outputs"][0]["dtype"] == "int8"
    chosen = tuned.folder / "quant-rules.txt"
    nodes = {word for line in chosen.read_text().splitlines() if line.startswith("node") for word in line.split()}
    assert nodes & {"linear", "linear_1", "linear_2"} == {"linear", "linear_1"}
    assert read_tosa(model.compile(U55, [*flags, "--quant-config", chosen])) == read_tosa(tuned)

    # The U85 reads weights no faster for having fewer bits, so they keep all eight.
    assert model.compile(U85, [*flags, "--min-sqnr", "20"]).sqnr > 33


class Delayed(nn.Module):
    """`write` reaches the output only through state."""

    def __init__(self):
        super().__init__()
        self.write, self.read = nn.Linear(128, 128), nn.Linear(128, 128)
        self.register_buffer("held", torch.zeros(1, 128))

    def forward(self, x):
        y = self.read(self.held)
        self.held.copy_(self.write(x))
        return y


def test_the_noise_of_weights_is_followed_through_state(export, tmp_path):
    flags = ["--scheme", "a16w8", "--optimize", "cycles", "--min-sqnr", "12", "--report", tmp_path / "report.html"]
    compiled = export(Delayed(), normal(1, 128), count=16).compile(U55, flags)
    assert compiled.sqnr > 12
    precisions = {layer["name"]: layer["precision"] for layer in compiled.manifest["layers"]}
    # The two layers are alike, and so low a floor buys coarse weights for both.
    assert {precisions["read"], precisions["write"]} <= {f"int16, {bits}-bit weights" for bits in (3, 4)}


def test_sram(export):
    layers = nn.Sequential(nn.Conv2d(4, 64, 3, padding=1), nn.Conv2d(64, 16, 3, stride=2, padding=1))
    model = export(layers, normal(1, 4, 32, 32), count=2)
    plain, tuned = model.compile(U55), model.compile(U55, ["--optimize", "sram"])
    assert tuned.region["sram_bytes"] < plain.region["sram_bytes"] / 2
    np.testing.assert_array_equal(tuned.outputs, plain.outputs)
    assert "budget allows 1,024" in model.compile_error(U55, ["--optimize", "sram", "--sram-budget", "1K"])
    # Stripes take more commands, and a budget comes first.
    assert tuned.region["binary_bytes"] > (flash := plain.region["binary_bytes"])
    assert model.compile(U55, ["--optimize", "sram", "--flash-budget", flash]).region["binary_bytes"] <= flash


def test_sram_that_is_a_cache(export):
    model = export(nn.Sequential(nn.Conv2d(8, 32, 3), nn.Conv2d(32, 8, 3)), normal(1, 8, 24, 24), count=2)
    flags = ["--memory-mode", "Dedicated_Sram_384KB"]
    plain, tuned = model.compile(U85, flags), model.compile(U85, [*flags, "--optimize", "sram"])
    assert tuned.region["sram_bytes"] < plain.region["sram_bytes"] / 2


def test_refusals(many_forms, tmp_path):
    assert "needs an Ethos-U target" in many_forms.compile_error(TOSA_INT, ["--optimize", "cycles"])
    assert "depend on its search" in many_forms.compile_error(U55, ["--optimize", "sram", "--print-pipeline"])
    # The search leaves what is wrong with the input for the compile to tell, once.
    message = many_forms.compile_error(U55, ["--optimize", "cycles", *rules("module stem = int3")])
    assert message.count("unknown scheme 'int3'") == 1
    # A trial that hangs ends the search, or the result would depend on the clock.
    vela, log = tmp_path / "vela", tmp_path / "log"
    vela.write_text(f'#!/bin/sh\n[ "$1" = --version ] && exec echo 5.2.0\necho >> "{log}"\nexec sleep 60\n')
    vela.chmod(0o755)
    assert "did not finish" in many_forms.compile_error(
        U55, ["--optimize", "cycles", "--vela", vela, "--vela-timeout", 1]
    )
    # The plain compile has started too.
    assert log.read_text() == "\n\n"
