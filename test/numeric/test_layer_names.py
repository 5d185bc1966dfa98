"""Layers, state and outputs have the names that their model gives them, whatever the export makes of those."""

import re
from collections import namedtuple
from types import SimpleNamespace

import harness
import numpy as np
import pytest
import torch
from harness import TOSA_FLOAT, TOSA_INT, normal, rules
from importing import Net, import_text, save
from torch import nn

import armedge


class Block(nn.Module):
    """All have one activation, and a fused one has another `forward`."""

    activation = nn.SiLU()

    def __init__(self, is_fused):
        super().__init__()
        self.fc, self.act = nn.Linear(4, 4), self.activation
        if is_fused:
            self.forward = self.forward_fused

    def forward(self, x):
        return self.act(self.fc(x))

    def forward_fused(self, x):
        return self.act(self.fc(x))


def blocks():
    return nn.Sequential(Block(True), Block(True), Block(False))


LAYERS = [f"{block}.{name}" for block in range(3) for name in ("fc", "act")]


@pytest.mark.parametrize("strict", [False, True])
def test_layers_have_distinct_names(strict):
    x, model, seen = torch.randn(16, 4), blocks(), []
    quantizer = armedge.Quantizer().set_predicate(lambda node: seen.append(node.layer) or True, "int8")
    program = torch.export.export(model, (x,), strict=strict)
    result = armedge.compile(program, target=TOSA_INT, calibration=x, quantizer=quantizer, outputs=["1.act", "2.fc"])
    assert seen == LAYERS[:5]
    np.testing.assert_allclose(result.run(x)[0], model[:2](x).detach(), atol=0.02)


@pytest.mark.parametrize(("name", "layers"), [("1.fc", ["1.fc"]), ("fc", ["0.fc", "1.fc"]), ("*.fc", ["2.fc"])])
def test_rules_take_the_new_names_and_keep_the_recorded_ones(export, name, layers):
    compiled = export(blocks(), normal(1, 4)).compile(TOSA_INT, rules(f"module {name} = float"))
    assert [op["layer"] for op in compiled.manifest["cpu_ops"] if op["op"] == "aten.linear"] == layers


def test_checkpoints_keep_the_recorded_names():
    prepared = armedge.prepare_qat(blocks(), torch.randn(2, 4), target=TOSA_INT)
    labels = {match[1] for key in prepared.state_dict() if (match := re.search("@(.*):linear:", key))}
    assert labels == {"fc", "2/fc"}


def test_module_that_is_handed_over_keeps_its_name(tmp_path):
    user = Net(lambda _, layer, x: layer(x).relu())
    path = save(tmp_path, Net(lambda net, x: net.user(net.fc, x), user=user, fc=nn.Linear(2, 3)), torch.ones(1, 2))
    assert 'armedge.name = "fc"' in harness.armedge("import", path, "--outputs", "fc").stdout


class Cached(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("keys", torch.zeros(1, 4), persistent=False)
        self.cache = SimpleNamespace(tensor=self.keys)

    def forward(self, x):
        return self.cache.tensor.mul_(0.5).add_(x) * 2


def test_state_is_named_after_its_buffer(tmp_path):
    x = torch.ones(1, 4)
    assert '"keys", armedge.state' in import_text(save(tmp_path, Cached(), x))
    assert armedge.compile(Cached(), x, target=TOSA_FLOAT).manifest["state"][0]["name"] == "keys"
    prepared = armedge.prepare_qat(Cached(), x, target=TOSA_INT)
    prepared(x)
    np.testing.assert_allclose(prepared.keys, x, atol=0.02)


Verdict = namedtuple("Verdict", ["score", "label"])


@pytest.mark.parametrize(
    ("forward", "expected"),
    [
        (lambda x: x.max(1), ["values", "indices"]),
        (lambda x: {"best": x.topk(2), "all": x + 1}, ["best_values", "best_indices", "all"]),
        (lambda x: Verdict(*x.max(1)), ["score", "label"]),
        (lambda x: Verdict(x.topk(2), [x + 1]), ["score_values", "score_indices", "label_0"]),
    ],
)
def test_named_tuples(forward, expected):
    x = torch.randn(1, 6)
    result = armedge.compile(harness.Function(forward), x, target=TOSA_FLOAT)
    assert [port["name"] for port in result.manifest["outputs"]] == expected
    for got, want in zip(result.run(x), torch.utils._pytree.tree_leaves(forward(x)), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-6)


def test_a_named_tuple_as_input():
    pair = Verdict(torch.randn(3), torch.randn(3))
    program = torch.export.export(harness.Function(lambda given: given.score - given.label), (pair,))
    np.testing.assert_allclose(armedge.compile(program, target=TOSA_FLOAT).run(*pair), pair.score - pair.label)


def test_training_returns_the_named_tuple():
    x = torch.randn(2, 4)
    prepared = armedge.prepare_qat(Net(lambda net, x: net.fc(x).max(1), fc=nn.Linear(4, 3)), x, target=TOSA_INT)
    assert prepared(x).indices.shape == (2,)
