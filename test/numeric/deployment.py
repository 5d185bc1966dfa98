"""What the tests of the formats that `--emit` writes have in common."""

import struct
from pathlib import Path

import numpy as np
import torch
from harness import booleans, from_device, integers, normal, read_container, to_device

HELPERS = Path(__file__).with_name("deploy")


class Awkward(torch.nn.Module):
    """Has an unused input, a repeated output, state, and tensors of two widths."""

    inputs = (normal(1, 3, 4, 4), normal(1, 40))
    flags = ("--io-type", "image=uint8", "--io-type", "output_1=int16", "--io-layout", "nhwc")

    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(3, 5, 3, padding=1)
        self.register_buffer("last", torch.ones(1, 5, 4, 4))

    def forward(self, image, unused):
        features = self.conv(image)
        total = features + self.last
        self.last.copy_(features)
        return total, features.flatten(1), total


class Flagged(torch.nn.Module):
    """Has bools and plain bytes among its inputs and outputs, and bools as its state."""

    inputs = (normal(1, 16), booleans(1, 16), integers(1, 16, high=256, dtype=torch.uint8))

    def __init__(self):
        super().__init__()
        self.register_buffer("seen", torch.zeros(1, 16, dtype=torch.bool))

    def forward(self, x, mask, level):
        self.seen ^= mask
        return (x > 0.5) | self.seen, level.flip(1)


def read_places(compiled, side, binary="npu0.bin"):
    """The offset and the size of each of the NPU's "inputs" or "outputs"."""
    block = read_container(compiled.folder / binary)[side]
    return [(row[7], int(np.prod(row[:7]))) for row in struct.iter_unpack("<9i", block[4:])]


def device_inputs(compiled, sample):
    ports = compiled.manifest["inputs"]
    return [to_device(x[sample], port) for x, port in zip(compiled.model.inputs, ports, strict=True)]


def assert_equals_run(compiled, sample, outputs):
    """Compares tensors as the device holds them with the result of `armedge run`."""
    for got, want, port in zip(outputs, compiled.outputs, compiled.manifest["outputs"], strict=True):
        tolerance = 1e-4 if port["dtype"] == "float32" else port["scale"] / 4
        np.testing.assert_allclose(from_device(got, port), want[sample], 1e-4, tolerance, err_msg=port["name"])


def assert_same_bits(compiled, sample, outputs):
    """As `assert_equals_run`, but floats must be equal too."""
    assert_equals_run(compiled, sample, outputs)
    for got, want, port in zip(outputs, compiled.outputs, compiled.manifest["outputs"], strict=True):
        if port["dtype"] == "float32":
            np.testing.assert_array_equal(from_device(got, port), want[sample], err_msg=port["name"])


def get_form(compiled, name):
    (form,) = (form for form in compiled.manifest["forms"] if form["form"] == name)
    return form
