"""The scheme option `sparse` after training. Training with it is in test_qat_sparsity.py."""

import re

import pytest
import torch
from harness import U55, U85, armedge, normal, rules, sqnr_db
from torch import nn

SPARSE = ["--scheme", "sparse"]


def list_modes(folder):
    """Whether each convolution of the command stream runs in the sparse mode."""
    return [bool(x) for x in re.findall(r"bytes of (sparse )?weights", armedge("inspect", folder, "--commands").stdout)]


def correlated(*shape, axis=1):
    """The channels mix three sources, so that some can stand in for the others."""
    mixer = torch.randn(3, shape[axis])
    others = [size for index, size in enumerate(shape) if index != axis]
    return lambda: (torch.randn(*others, 3) @ mixer + 1).movedim(-1, axis)


class Branches(nn.Module):
    def __init__(self, *layers):
        super().__init__()
        self.layers = nn.ModuleList(layers)

    def forward(self, *inputs):
        return [layer(x) for layer, x in zip(self.layers, inputs, strict=True)]


def test_pattern_survives_the_lowering_of_convolutions(check):
    cases = [
        (nn.Conv2d(18, 16, 3, padding=1), (1, 18, 6, 6)),
        (nn.Conv2d(40, 32, 3, groups=2), (1, 40, 6, 6)),
        (nn.Conv2d(16, 16, 4, stride=4), (1, 16, 16, 16)),
        (nn.Conv2d(16, 16, 3, dilation=4, padding=4), (1, 16, 12, 12)),
        (nn.Conv1d(32, 16, 3), (1, 32, 40)),
        (nn.Conv3d(16, 16, 3), (1, 16, 3, 6, 6)),
        (nn.Conv2d(20, 16, 1), (1, 20, 4, 4)),
    ]
    model = Branches(*(layer for layer, _ in cases))
    compiled = check(
        model, *(correlated(*shape) for _, shape in cases), target=U85, flags=SPARSE, min_sqnr=10, count=32
    )
    modes = list_modes(compiled.folder)
    assert len(modes) >= len(cases) and all(modes)


@pytest.mark.parametrize("scheme", ["sparse", "a16w8 sparse", "a8w4 per-tensor sparse"])
def test_pattern_survives_a_flatten(check, scheme):
    """Groups of four fit the channels of the first image. The second is transposed."""

    def head(channels):
        return nn.Sequential(nn.MaxPool2d(2), nn.Flatten(), nn.Linear(channels * 25, 16))

    inputs = [normal(1, 8, 10, 10), normal(1, 6, 10, 10)]
    compiled = check(Branches(head(8), head(6)), *inputs, target=U85, flags=["--scheme", scheme], min_sqnr=10)
    assert list_modes(compiled.folder) == [True, True]


def test_transposed_convolution(check):
    compiled = check(nn.ConvTranspose2d(32, 16, 4, 2, 1), normal(1, 32, 6, 6), target=U85, flags=SPARSE, min_sqnr=6)
    assert set(list_modes(compiled.folder)) == {True}


@pytest.mark.parametrize("rounding", ["plain", "compensated"])
def test_other_weights_make_up_for_the_pruned(export, rounding):
    layer, draw = nn.Linear(64, 32), correlated(8, 64)
    exported = export(layer, draw, count=64)
    compiled = exported.compile(U85, [*SPARSE, *rules(f"rounding = {rounding}")]).verify(min_sqnr=20)
    assert list_modes(compiled.folder) == [True]

    groups = layer.weight.detach().view(-1, 4)
    by_magnitude = groups.scatter(1, groups.abs().argsort(1)[:, :2], 0).view(32, 64)
    naive = torch.from_numpy(exported.inputs[0]) @ by_magnitude.T + layer.bias.detach()
    assert sqnr_db(exported.expected[0], naive.numpy()) < 12


def test_tied_weight_stays_dense_for_its_other_reader(export):
    model = Branches(nn.Linear(64, 32), nn.Linear(64, 32))
    model.layers[1].weight = model.layers[0].weight
    flags = ["--scheme", "int8", *rules("module layers.0 = sparse")]
    compiled = export(model, normal(1, 64), normal(1, 64)).compile(U85, flags).verify(min_sqnr=5)
    assert sorted(list_modes(compiled.folder)) == [False, True]
    assert sqnr_db(compiled.model.expected[1], compiled.outputs[1]) > 35
    assert "give 'sparse' to fewer layers" in compiled.stderr


def test_steps_of_a_recurrent_layer_are_sparse(check):
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(8, 64, batch_first=True)

        def forward(self, x):
            return self.lstm(x)[0]

    compiled = check(Recurrent(), normal(1, 4, 8), target=U85, flags=SPARSE, min_sqnr=20, count=32)
    assert list_modes(compiled.folder).count(True) >= 3


def test_other_npus_keep_all_weights(check):
    compiled = check(nn.Linear(64, 32), normal(1, 64), target=U55, flags=SPARSE, min_sqnr=35)
    assert "stays dense, since only the Ethos-U85 has a sparse mode" in compiled.stderr
