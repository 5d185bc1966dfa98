"""The `state_dict` of a prepared model."""

import json

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness import ROOT, TOSA_INT, U55
from torch import nn

import armedge

pytestmark = pytest.mark.filterwarnings("error::armedge.CompileWarning")


class Listener(nn.Module):
    """The model of the stored checkpoint, so it must stay as it is."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv1d(2, 4, 3), nn.BatchNorm1d(4), nn.ReLU(), nn.MaxPool1d(2), nn.Dropout(0.1))
        self.attention, self.norm = nn.MultiheadAttention(4, 2, batch_first=True), nn.LayerNorm(4)
        self.gru, self.head = nn.GRU(4, 3, batch_first=True), nn.Linear(3, 4)
        self.register_buffer("mask", torch.full((2, 2), -torch.inf).triu(1), persistent=False)

    def forward(self, x):
        x = self.stem(x).transpose(1, 2)
        x = self.norm(x + self.attention(x, x, x, attn_mask=self.mask, need_weights=False)[0])
        return self.head(F.gelu(self.gru(x)[0].mean(1)))


def prepare_listener():
    quantizer = armedge.Quantizer().set_module_name("stem", "a8w4").set_module_name("head", "a16w8")
    return armedge.prepare_qat(Listener(), torch.zeros(1, 2, 6), target=U55, quantizer=quantizer)


def test_checkpoint_of_format_1_still_loads():
    """If this fails, upgrade such checkpoints on loading. Never write the file again."""
    stored = json.loads((ROOT / "test/numeric/stored/checkpoint1.json").read_text())
    prepared = prepare_listener()
    prepared.load_state_dict({name: torch.tensor(value) for name, value in stored["state_dict"].items()})
    x = torch.tensor(stored["inputs"])
    result = armedge.compile(prepared)
    for port in ("inputs", "outputs"):
        assert result.manifest[port][0]["scale"] == pytest.approx(stored["scales"][port], rel=1e-5)
    for got in (prepared.eval()(x).detach().numpy(), result.run(x)):
        np.testing.assert_allclose(got, stored["outputs"], atol=0.02)


class Speaker(nn.Module):
    """The model of the second stored checkpoint. Later releases merge its magnitude and softmax."""

    def __init__(self):
        super().__init__()
        self.spectrum, self.head = nn.Linear(4, 8), nn.Linear(4, 3)

    def forward(self, x):
        real, imaginary = self.spectrum(x).chunk(2, 1)
        logits = self.head((real**2 + imaginary**2 + 1e-3).sqrt())
        return (logits - logits.amax(1, keepdim=True)).softmax(1).log()


class Scorer(nn.Module):
    """The model of the third. Later releases take its loss whole, which PyTorch then decomposed."""

    def __init__(self):
        super().__init__()
        self.decode = nn.Linear(4, 4)

    def forward(self, x):
        return nn.functional.smooth_l1_loss(self.decode(x), x, reduction="none")


@pytest.mark.parametrize(("model", "file"), [(Speaker, "unmerged"), (Scorer, "decomposed")])
def test_checkpoint_keeps_the_ops_that_it_was_trained_with(model, file):
    stored = json.loads((ROOT / f"test/numeric/stored/checkpoint1-{file}.json").read_text())
    prepared = armedge.prepare_qat(model(), torch.zeros(1, 4), target=U55)
    assert prepared.state_dict().keys() != stored["state_dict"].keys()
    prepared.load_state_dict({name: torch.tensor(value) for name, value in stored["state_dict"].items()})
    assert prepared.state_dict().keys() == stored["state_dict"].keys()
    x = torch.tensor(stored["inputs"])
    for got in (prepared.eval()(x).detach().numpy(), armedge.compile(prepared).run(x)):
        np.testing.assert_allclose(got, stored["outputs"], atol=0.03)


def test_calibrated_checkpoint_still_loads():
    """It holds MLIR bytecode. Never write this file again either."""
    with np.load(ROOT / "test/numeric/stored/checkpoint1-calibrated.npz") as archive:
        stored = {name: torch.from_numpy(array) for name, array in archive.items()}
    x, want, prepared = stored.pop("inputs"), stored.pop("outputs"), prepare_listener()
    prepared.load_state_dict(stored)
    for got in (prepared.eval()(x).detach().numpy(), armedge.compile(prepared).run(x)):
        np.testing.assert_allclose(got, want, atol=0.02)


class Model(nn.Module):
    def __init__(self, function):
        super().__init__()
        torch.manual_seed(0)
        self.function, self.first, self.second = function, nn.Linear(4, 4), nn.Linear(4, 4)

    def forward(self, x):
        return self.function(self, x)


def chain(self, x):
    return self.second(self.first(x).relu())


def prepare(model, scheme="int8", rows=1):
    return armedge.prepare_qat(model, torch.ones(rows, 4), target=TOSA_INT, quantizer=armedge.Quantizer(scheme))


def trained(model, scheme="int8"):
    prepared = prepare(model, scheme)
    prepared(torch.randn(16, 4))
    return prepared


def test_ranges_follow_their_tensors_when_nodes_are_renumbered():
    def ordered(self, x):
        large, small = self.first(x) * 50, self.second(x) * 2
        return large.tanh() + small.tanh()

    def swapped(self, x):
        small, large = self.second(x) * 2, self.first(x) * 50
        return large.tanh() + small.tanh()

    saved, loaded, x = trained(Model(ordered)).eval(), prepare(Model(swapped), rows=3).eval(), torch.randn(8, 4)
    loaded.load_state_dict(saved.state_dict())
    assert torch.equal(loaded(x), saved(x))


def test_checkpoint_that_was_prepared_otherwise_is_refused():
    checkpoint, prepared = trained(Model(chain), "a8w2").state_dict(), prepare(Model(chain))
    with pytest.raises(armedge.Error, match=r"no range '@first/weight:int8.* layer 'first\.weight', but .*:int2"):
        prepared.load_state_dict(checkpoint)
    with pytest.raises(RuntimeError, match="Missing key"):
        nn.Sequential(prepared).load_state_dict({f"0.{name}": x for name, x in checkpoint.items()})
    with pytest.raises(armedge.Error, match=r"no range '@flip:int8:"):
        prepare(Model(lambda self, x: self.second(self.first(x).relu().flip(1))), "a8w2").load_state_dict(checkpoint)
    with pytest.raises(armedge.Error, match="has no ranges"):
        prepared.load_state_dict(Model(chain).state_dict())
    for strict in (True, False):
        with pytest.raises(armedge.Error, match=r"format 2, .* upgrade armedge"):
            prepared.load_state_dict(checkpoint | {"_armedge_format": torch.tensor(2)}, strict=strict)

    prepared.load_state_dict(checkpoint, strict=False)
    with pytest.raises(armedge.Error, match=r"layer 'first\.weight' has seen no data"):
        armedge.compile(prepared)
    prepared(torch.randn(16, 4))
    armedge.compile(prepared)


def test_weights_without_ranges_are_warned_of():
    with pytest.warns(armedge.CompileWarning, match="keeps the one that it learned with the old weights"):
        trained(Model(chain)).load_state_dict(Model(chain).state_dict(), strict=False)
    prepare(Model(chain)).load_state_dict(Model(chain).state_dict(), strict=False)


def test_what_was_frozen_stays_so():
    def model():
        return nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4))

    checkpoint, resumed = trained(model()).freeze_observers().freeze_batch_norm().state_dict(), prepare(model())
    resumed.load_state_dict(checkpoint)
    resumed(torch.randn(16, 4) * 3)
    torch.testing.assert_close(resumed.state_dict(), checkpoint, rtol=0, atol=0)


def test_frozen_tensor_loads_unless_it_was_folded():
    def tied(self, x):
        return self.second(F.linear(self.first(x).relu(), self.first.weight.t()))

    def frozen(function, gain):
        model = Model(function)
        model.first.requires_grad_(False).weight.mul_(gain)
        return model

    x = torch.randn(8, 4)
    saved, loaded = trained(frozen(chain, 1)), prepare(frozen(chain, -1))
    loaded.load_state_dict(saved.state_dict())
    np.testing.assert_array_equal(armedge.compile(loaded).run(x), armedge.compile(saved).run(x))
    nearly = prepare(frozen(tied, 1 + 1e-6))
    nearly.load_state_dict(trained(frozen(tied, 1)).state_dict())
    armedge.compile(nearly)
    for strict in (True, False):
        with pytest.raises(armedge.Error, match=r"'first\.weight' differs in the checkpoint, but it was frozen"):
            prepare(frozen(tied, -1)).load_state_dict(trained(frozen(tied, 1)).state_dict(), strict=strict)
