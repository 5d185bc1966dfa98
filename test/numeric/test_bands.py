"""Bands, the smallest arena that is as fast, and weights that stay in SRAM."""

import re

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness import U55, U85, armedge, export, normal
from torch import nn

INT8 = ["--scheme", "int8"]


def assert_same_numbers(compiled, plain):
    compiled.verify(min_sqnr=15)
    for got, want in zip(compiled.outputs, plain.outputs, strict=True):
        np.testing.assert_array_equal(got, want)


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(2, 16, 3, padding=1), nn.Conv2d(16, 8, 3, padding=1)
        self.third, self.head = nn.Conv2d(8, 8, 3, padding=2, dilation=2), nn.Conv2d(24, 2, 3, padding=1)

    def forward(self, x):
        skip = F.silu(self.first(x))
        low = self.third(self.second(F.max_pool2d(skip, 3, 2, 1)).relu())
        return self.head(torch.cat([F.interpolate(low, scale_factor=2, mode="bilinear"), skip], 1))


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.MultiheadAttention(16, 2, batch_first=True)

    def forward(self, x):
        return self.layer(x, x, x, need_weights=False)[0]


@pytest.fixture(scope="module")
def unet(tmp_path_factory):
    torch.manual_seed(0)
    return export(tmp_path_factory.mktemp("unet"), UNet(), normal(1, 2, 38, 40), count=2)


@pytest.mark.parametrize("target", [U55, U85])
def test_skip_is_recomputed_in_bands(unet, target):
    flags = [*INT8, "--memory-mode", "Shared_Sram"]
    plain = unet.compile(target, flags)
    # The skip does not fit even by itself.
    budget = 16 * 38 * 40
    banded = unet.compile(target, [*flags, "--sram-budget", budget])
    assert banded.region["sram_bytes"] <= budget
    assert_same_numbers(banded, plain)
    # The folder's graph is the one that Vela got.
    banded.run_vela("raw", banded.folder / "again", *banded.region["vela_flags"])
    with np.load(banded.folder / "again" / "npu0_vela.npz") as again:
        assert again["cmd_data"].tobytes() in (banded.folder / "npu0.bin").read_bytes()


def test_least_size_of_the_error_is_reached(export):
    layers = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1), nn.Conv2d(16, 8, 3, 2))
    model = export(layers, normal(1, 3, 96, 96), count=2)
    message = model.compile_error(U55, [*INT8, "--sram-budget", "2K"])
    needed = int(re.search(r"needs ([\d,]+) bytes", message)[1].replace(",", ""))
    assert needed < 2 * 3 * 96 * 96, "the image is never held twice"
    assert re.search(r"the peak is at layer '\d'", message)
    assert model.compile(U55, [*INT8, "--sram-budget", needed]).verify().region["sram_bytes"] <= needed


def test_attention_in_blocks(export):
    model = export(Attention(), normal(1, 96, 16), count=2)
    plain = model.compile(U55, INT8)
    banded = model.compile(U55, [*INT8, "--sram-budget", plain.region["sram_bytes"] // 3])
    assert_same_numbers(banded, plain)


def test_smallest_arena_that_is_as_fast(export):
    layers = nn.Sequential(nn.Conv2d(16, 64, 3, padding=1), nn.Conv2d(64, 16, 3, padding=1))
    model = export(layers, normal(1, 16, 48, 48), count=2)
    flags = [*INT8, "--io-layout", "nhwc"]
    plain = model.compile(U85, flags).region
    tuned = model.compile(U85, [*flags, "--optimize", "cycles", "--sram-budget", "1M"]).verify().region
    assert tuned["sram_bytes"] < 0.7 * plain["sram_bytes"] and tuned["cycles"] <= 1.01 * plain["cycles"]


class Recurrent(nn.Module):
    """Two cells of different sizes, whose weights each step reads again."""

    def __init__(self):
        super().__init__()
        self.small, self.large = nn.Linear(64, 64), nn.Linear(128, 128)

    def forward(self, x, y):
        for _ in range(6):
            x, y = self.small(x).tanh(), self.large(y).tanh()
        return x, y


@pytest.fixture(scope="module")
def recurrent(tmp_path_factory):
    torch.manual_seed(0)
    return export(tmp_path_factory.mktemp("recurrent"), Recurrent(), normal(1, 64), normal(1, 128), count=4)


def count_readers_in_sram(compiled):
    return armedge("inspect", compiled.folder / "npu0.bin", "--commands").stdout.count("of weights at scratch")


def test_recurrent_weights_stay_in_sram(recurrent):
    flags = [*INT8, "--optimize", "cycles"]
    plain = recurrent.compile(U55, flags)
    assert plain.region["sram_bytes"] < 2048 and count_readers_in_sram(plain) == 0
    # Only the small cell fits.
    tight = recurrent.compile(U55, [*flags, "--sram-budget", "8K"])
    roomy = recurrent.compile(U55, [*flags, "--board", "corstone-300"])
    assert (count_readers_in_sram(tight), count_readers_in_sram(roomy)) == (6, 12)
    assert tight.region["sram_bytes"] <= 8192
    assert roomy.region["cycles"] < tight.region["cycles"] / 2
    assert tight.region["cycles"] < plain.region["cycles"]
    assert_same_numbers(tight, plain)
    assert_same_numbers(roomy, plain)


def test_recurrent_weights_on_a_u85(recurrent):
    memory = ["--system-config", "Ethos_U85_SYS_Flash_Low", "--memory-mode", "Shared_Sram"]
    flags = [*INT8, "--optimize", "cycles", *memory]
    assert count_readers_in_sram(recurrent.compile(U85, [*flags, "--sram-budget", "64K"]).verify(15)) == 12
