"""Forms that Vela compiles wrongly. The compile executes its binary, which must be right without a repair."""

import json
import re

import harness
import numpy as np
import pytest
import torch
from harness import TOSA_INT, U55, U85, booleans, integers, normal, uniform
from torch import nn

WIDE = ("--scheme", "a16w8")
BYTES = ("--io-type", "uint8")

PAGE = (harness.ROOT / "docs" / "vela-faults.md").read_text()
SNIPPETS = {re.search(r"@(\w+)", text)[1]: text for text in re.findall(r"```mlir\n(.*?)```", PAGE, re.DOTALL)}
OF_SMALL_SHRAM = {"transposed_table", "repeated_table"}


def assert_right_at_once(manifest):
    verification = manifest["verification"]
    assert verification["verified"]
    assert verification["inputs"] > 0
    assert verification["repairs"] == []


class Lookup(nn.Module):
    def __init__(self):
        super().__init__()
        self.rows = nn.Embedding(20, 8)

    def forward(self, indices):
        return self.rows(indices.long())


class LastWindow(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Conv1d(8, 16, 1)
        self.dilated = nn.Conv1d(16, 16, 3, dilation=8)

    def forward(self, x):
        return self.dilated(self.project(x)[:, :, 23:])


def away_from_zero(*shape):
    return lambda: (torch.rand(shape) + 1) * (torch.randint(2, shape) * 2 - 1)


def on_a_grid(*shape):
    """No value is near a threshold between two steps."""
    return lambda: torch.randint(-4, 5, shape) / 2


def mostly_true(*shape):
    return lambda: booleans(*shape)() | (torch.arange(shape[-1]) % 2 == 0)


# A function that makes the model, its inputs, and the compile's flags.
MODELS = {
    "layer_norm": (lambda: nn.LayerNorm(24), [normal(6, 24)], ()),
    "negative_divisor": (lambda: torch.div, [normal(3, 16), away_from_zero(3, 16)], WIDE),
    "last_step_softmax": (lambda: lambda x: torch.softmax(x[:, -1], -1), [normal(1, 6, 12)], ()),
    "slice_into_amax": (lambda: lambda x: x[:, 9:16].amax(0), [normal(5, 24)], ()),
    "slice_into_matmul": (lambda: lambda a, b: a[:, :, 4:] @ b, [normal(2, 5, 12), normal(2, 8, 3)], ()),
    "wide_embedding": (lambda: nn.Embedding(20, 8), [integers(1, 10, high=20)], WIDE),
    "amin": (lambda: lambda x: torch.amin(x, 1, keepdim=True), [normal(1, 6, 4, 5)], ()),
    "wide_where": (lambda: lambda x, y: torch.where(x > 0.75, x, y), [on_a_grid(6, 32), normal(6, 32)], WIDE),
    "wide_masked_softmax": (
        lambda: lambda x, keep: torch.softmax(x.masked_fill(~keep, -1e9), -1),
        [normal(2, 6, 8), mostly_true(2, 1, 8)],
        WIDE,
    ),
    "short_indices": (Lookup, [integers(2, 10, high=20, dtype=torch.int16)], ()),
    "byte_sum": (lambda: torch.add, [integers(3, 16, high=100, dtype=torch.uint8)] * 2, ()),
    "beyond_the_arena": (lambda: lambda x: torch.tanh(x).amax(1), [normal(2, 7, 1)], ()),
    "overwritten_operand": (lambda: lambda x: x - torch.tanh(x)[:1], [normal(500, 40)], ()),
    "slice_middle_axis": (lambda: lambda x: x[:, 2:].amax(1), [normal(1, 10, 24)], ()),
    "slice_into_dilation": (LastWindow, [normal(1, 8, 40)], ()),
    "reshaped_divisor": (
        lambda: lambda x, y: x / torch.exp(y).reshape(3, 16),
        [normal(3, 16), uniform(6, 8, low=-1)],
        WIDE,
    ),
    "bytes_transposed": (lambda: nn.Conv2d(3, 6, 3), [normal(1, 3, 7, 7)], BYTES),
    "bytes_reshaped": (lambda: nn.Linear(10, 12), [normal(2, 5, 10)], BYTES),
    "wide_to_bytes": (lambda: nn.Linear(12, 16), [normal(1, 12)], WIDE + BYTES),
    "wide_flip_into_amin": (lambda: lambda x: x.flip(1).amin(0), [normal(16, 47)], WIDE),
    "wide_all": (lambda: lambda x: (x > -8).all(0, keepdim=True).float(), [normal(4, 24)], WIDE),
    "grouped_empty_phase": (lambda: nn.ConvTranspose2d(68, 16, 3, (2, 4), groups=2), [normal(1, 68, 1, 45)], ()),
    "wide_flip": (lambda: lambda x: x.flip(1), [normal(80, 4)], (*WIDE, "--io-type", "int8")),
}


@pytest.mark.parametrize("name", MODELS)
def test_model(export, name):
    make, inputs, flags = MODELS[name]
    exported = export(make(), *inputs)
    for target in (U55, U85):
        assert_right_at_once(exported.compile(target, flags).verify(min_sqnr=20).manifest)


@pytest.mark.parametrize("name", SNIPPETS)
def test_snippet_of_the_manual(tmp_path, name):
    """The binary equals the rewritten TOSA, and that the snippet as it is written."""
    source = tmp_path / "snippet.mlir"
    source.write_text(SNIPPETS[name].replace(f"@{name}", "@main"))

    def compile_for(target):
        folder = tmp_path / target
        return folder, json.loads(harness.armedge("compile", source, "--target", target, "--json", "-o", folder).stdout)

    plain, manifest = compile_for(TOSA_INT)
    rng = np.random.default_rng(0)
    samples = tmp_path / "samples.npz"
    np.savez(samples, *(draw_codes(rng, port) for port in manifest["inputs"]))
    want = harness.run_samples(plain, samples, tmp_path / "want.npz")
    for target in ("ethos-u55-64",) if name in OF_SMALL_SHRAM else (U55, U85):
        folder, manifest = compile_for(target)
        assert_right_at_once(manifest)
        np.testing.assert_equal(harness.run_samples(folder, samples, tmp_path / f"{target}.npz"), want)


def draw_codes(rng, port):
    """Sums of these do not overflow."""
    bound = min(-np.iinfo(port["dtype"]).min, 2**20)
    return rng.integers(-bound, bound, (4, *port["shape"]), dtype=port["dtype"])


def test_the_page_has_snippets():
    assert len(SNIPPETS) == PAGE.count("func.func") > 0
