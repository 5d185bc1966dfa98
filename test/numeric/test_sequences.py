"""Models over time: state between calls, recurrent layers, attention, and exports with a dynamic length."""

import numpy as np
import pytest
import torch
from harness import TOSA_FLOAT, TOSA_INT, U55, U85, armedge, booleans, integers, normal, run_samples
from torch import nn
from torch.export import Dim

A16W8 = ["--scheme", "a16w8"]


class Streaming(nn.Module):
    """Keeps state in the ways that people write it: by assignment, by copy, through a slice, and as a counter."""

    def __init__(self):
        super().__init__()
        self.conv, self.gru = nn.Conv1d(4, 8, 3, dilation=2), nn.GRU(8, 8, batch_first=True)
        self.register_buffer("history", torch.zeros(1, 4, 4))
        self.register_buffer("hidden", torch.full((1, 1, 8), 0.5))
        self.register_buffer("cache", torch.zeros(10, 8), persistent=False)
        self.register_buffer("position", torch.zeros(1, dtype=torch.int64))

    def forward(self, x):
        window = torch.cat([self.history, x], 2)
        self.history[:] = window[..., -4:]
        y, self.hidden = self.gru(self.conv(window).relu().mT, self.hidden)
        self.cache.index_copy_(0, self.position, y[:, -1])
        self.position.add_(1)
        return y, self.cache.sum(0)


@pytest.mark.parametrize("decompose", [False, True])
def test_streaming(export, decompose):
    model = export(Streaming(), normal(1, 4, 2), decompose=decompose)
    assert model.compile(TOSA_FLOAT).sqnr > 80
    for target, flags, min_sqnr in [(TOSA_INT, A16W8, 35)] if decompose else [(U55, [], 25), (U85, [], 25)]:
        compiled = model.compile(target, flags)
        assert compiled.on_npu
        assert compiled.sqnr > min_sqnr
        state = {port["name"]: port for port in compiled.manifest["state"]}
        assert state.keys() == {"history", "hidden", "cache", "position"}
        hidden = state["hidden"]
        initial = np.load(compiled.folder / hidden["initial"]).astype(float)
        np.testing.assert_allclose((initial - hidden["zero_point"]) * hidden["scale"], 0.5, atol=hidden["scale"])


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        both = {"num_layers": 2, "bidirectional": True}
        self.layers = nn.ModuleList(
            [nn.LSTM(6, 8, proj_size=4, **both), nn.GRU(6, 5, batch_first=True, **both), nn.RNN(6, 5, **both)]
        )

    def forward(self, x):
        return [layer(x) for layer in self.layers]


@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_stacked_and_bidirectional(check_everywhere):
    check_everywhere(Recurrent(), normal(3, 2, 6))


class Tagger(nn.Module):
    """Everything here depends on the length: positions, masks, reshapes and a divisor."""

    def __init__(self):
        super().__init__()
        self.words, self.positions = nn.Embedding(20, 8), nn.Embedding(32, 8)
        self.layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)

    def forward(self, ids):
        batch, length = ids.shape
        x = self.words(ids) + self.positions(torch.arange(length))
        future = torch.ones(length, length, dtype=torch.bool).triu(1)
        y = self.layer(x, future, src_key_padding_mask=(ids == 0) & (torch.arange(length) > 0))
        return y.reshape(batch * length, -1), y.sum(1) / length, y[:, -1]


@pytest.mark.parametrize("decompose", [False, True])
def test_dynamic_batch_and_length(export, tmp_path, decompose):
    net, sizes = Tagger(), [{0: Dim.DYNAMIC, 1: Dim.DYNAMIC}]
    traced = export(net, integers(2, 5, high=20), dynamic_shapes=sizes, decompose=decompose)
    model = export(net, integers(3, 7, high=20))
    model.path = traced.path
    assert model.compile(TOSA_INT if decompose else U55).verify(22).manifest["inputs"][0]["shape"] == [3, 7]

    folder = tmp_path / "pinned"
    armedge("compile", traced.path, "--target", TOSA_FLOAT, "--input-shape", "ids=3x7", "-o", folder)
    for got, want in zip(run_samples(folder, model.samples, tmp_path / "outputs.npz"), model.expected, strict=True):
        np.testing.assert_allclose(got, want, atol=1e-4)


def test_attention_in_core_aten_keeps_the_range_of_its_scores(check):
    def attend(x, keep):
        attention = nn.functional.scaled_dot_product_attention
        keep = keep & (torch.arange(6) != 2)[:, None]
        return attention(x, x, x), attention(x, x, x, is_causal=True), attention(x, x, x, keep)

    check(attend, normal(1, 2, 6, 8), booleans(6, 6), decompose=True, min_sqnr=30)
