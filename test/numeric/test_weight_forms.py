"""Steps, low rank and outliers apart: by rule, and as `--optimize cycles` chooses them."""

import itertools

import pytest
import torch
from harness import U55, U85, normal, rules, sqnr_db
from torch import nn

import armedge


def get_chosen(compiled):
    return (compiled.folder / "quant-rules.txt").read_text()


def test_twice_the_step_saves_a_bit_and_costs_6_db(export):
    layer = nn.Linear(256, 256)
    nn.init.normal_(layer.weight)
    model = export(layer, normal(1, 256))
    fine, coarse = (model.compile(U55, ["--scheme", f"a16w8 step {step}"]).verify(18) for step in (0.2, 0.4))
    # The error of a step is its square over 12.
    assert fine.sqnr == pytest.approx(24.8, abs=0.7)
    assert coarse.sqnr == pytest.approx(18.8, abs=0.7)
    assert fine.region["cycles"] - coarse.region["cycles"] == pytest.approx(256 * 256 / 8, rel=0.2)


def thin_layer(inputs, outputs, rank):
    layer = nn.Linear(inputs, outputs)
    layer.weight.data = torch.randn(outputs, rank) @ torch.randn(rank, inputs) + 0.01 * torch.randn(outputs, inputs)
    return layer


def test_a_rank_keeps_what_few_samples_have_not_shown(export):
    model = export(thin_layer(200, 120, rank=30), normal(1, 200, mean=2), count=4)
    assert model.compile(U85, ["--scheme", "a16w8 rank 32"]).verify(35).sqnr > 35
    assert model.compile(U85, ["--scheme", "a16w8 rank 8"]).sqnr < 20


def test_the_search_factors_the_layer_that_is_thin(export):
    layers = nn.Sequential(thin_layer(512, 256, rank=36), nn.ReLU(), nn.Linear(256, 256))
    model = export(layers, normal(1, 512), count=32)
    tuned = model.compile(U85, ["--optimize", "cycles", "--min-sqnr", "28"]).verify(28)
    (factored,) = (line.split() for line in get_chosen(tuned).splitlines() if " rank " in line)
    assert factored[:3] == ["node", "linear", "="]
    assert tuned.region["cycles"] < 0.7 * model.compile(U85).region["cycles"]


@pytest.mark.parametrize("target", [U55, U85])
def test_outliers_apart(export, target):
    up, down = nn.Linear(32, 128), nn.Linear(128, 32)
    up.bias.data[[3, 77]] = 40
    up.weight.data[[3, 77]] *= 20
    down.weight.data[:, [3, 77]] /= 100
    model = export(nn.Sequential(up, nn.GELU(), down), normal(1, 16, 32))
    plain = model.compile(target, ["--scheme", "int8"])
    apart = model.compile(target, ["--scheme", "int8", *rules("outliers = apart")]).verify(plain.sqnr + 10)
    assert apart.manifest["outputs"][0]["dtype"] == "int8"


def test_copies_of_a_few_samples_buy_no_speed(export):
    few = itertools.cycle(torch.randn(3, 1, 256))
    model = export(nn.Linear(256, 256), lambda: next(few).clone(), count=12)
    tuned = model.compile(U55, ["--optimize", "cycles", "--min-sqnr", "10"])
    assert " step " not in get_chosen(tuned)
    assert " rank " not in get_chosen(tuned)


def test_variations_of_a_few_originals_do_not_flatter_a_rank(export):
    originals = itertools.cycle(torch.randn(8, 1, 256))
    layer = nn.Linear(256, 256)
    model = export(layer, lambda: next(originals) + 0.01 * torch.randn(1, 256), count=32)
    tuned = model.compile(U85, ["--optimize", "cycles", "--min-sqnr", "20"])
    assert " rank " not in get_chosen(tuned)
    other = export(layer, normal(1, 256))
    assert sqnr_db(other.expected[0], tuned.run(other.samples)[0]) > 19


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = nn.RNN(32, 96, batch_first=True)
        self.rnn.weight_hh_l0.data /= 20

    def forward(self, frames):
        return self.rnn(frames)[0][:, -1]


@pytest.mark.parametrize(("target", "form"), [(U55, "step"), (U85, "sparse")])
def test_a_recurrent_weight_gets_a_form_of_its_own(export, target, form):
    model = export(Recurrent(), normal(1, 8, 32), count=32)
    tuned = model.compile(target, ["--optimize", "cycles", "--min-sqnr", "28"]).verify(28)
    (own,) = (line for line in get_chosen(tuned).splitlines() if line.startswith("weight rnn.weight_hh_l0 ="))
    assert form in own
    assert "warning" not in tuned.stderr
    assert tuned.region["cycles"] < 0.85 * model.compile(target).region["cycles"]


def test_training_refuses_a_step():
    with pytest.raises(armedge.Error, match="only for quantizing after training"):
        armedge.prepare_qat(
            nn.Linear(4, 4), torch.zeros(1, 4), target=U55, quantizer=armedge.Quantizer("int8 step 0.2")
        )
