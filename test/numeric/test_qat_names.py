"""One rule file serves `compile` and `prepare_qat`."""

import re

import pytest
import torch
from harness import TOSA_INT
from torch import nn

import armedge
from armedge import _qat

pytestmark = pytest.mark.filterwarnings("error::armedge.CompileWarning")


class Model(nn.Module):
    """With a dynamic batch, its products of sizes take the names of those of tensors, and it has more slices."""

    def __init__(self):
        super().__init__()
        self.first, self.norm, self.second = nn.Linear(4, 6), nn.BatchNorm1d(6), nn.Linear(3, 3)

    def forward(self, x):
        x = self.norm(self.first(x))
        rows = x.shape[0]
        x = x.reshape(rows * 2, 3) * 3
        x = (self.second(x) * x).reshape(rows, 6)
        return x[:, 1:].tanh() * x[:, :5].sigmoid()


X = torch.randn(16, 4, generator=torch.Generator().manual_seed(0)) / 4


def prepare(quantizer):
    torch.manual_seed(0)
    return armedge.prepare_qat(Model(), X[:1], target=TOSA_INT, quantizer=quantizer, quant_report="detail")


def wide_ranges(prepared):
    return sorted(name for name in prepared.state_dict() if ":int16" in name)


@pytest.fixture
def former_names(monkeypatch):
    """Calls a function as in the releases that kept the export's own names."""

    def call(function, *arguments):
        with monkeypatch.context() as patch:
            patch.setattr(_qat, "are_former_names", lambda *_: True)
            return function(*arguments)

    return call


def test_nodes_and_outputs_have_the_names_of_a_compile(tmp_path):
    (tmp_path / "rules.txt").write_text("global = int8\nnode mul_1 slice_1 = a16w8\nio mul_2 = a16w8\n")
    prepared = prepare(tmp_path / "rules.txt")
    prepared(X)
    options = {"target": TOSA_INT, "calibration": X, "quantizer": tmp_path / "rules.txt", "quant_report": "detail"}
    results = armedge.compile(prepared), armedge.compile(Model(), X[:1], **options)
    trained, compiled = (re.sub(r" shared with [\w.]+", "", result.report) for result in results)
    trained, compiled = (set(re.findall(r"(?m)^ +((?:mul|slice)\w*: .*)", text)) for text in (trained, compiled))
    assert len(compiled) == 5 and compiled <= trained
    for result in results:
        assert [(port["name"], port["dtype"]) for port in result.manifest["outputs"]] == [("mul_2", "int16")]


def test_rules_with_the_former_names_still_hold(former_names):
    names = re.findall(r"^ +(mul\w*):", former_names(prepare, armedge.Quantizer()).report, re.MULTILINE)
    assert names[2] not in ("mul", "mul_1", "mul_2")
    old, new = (armedge.Quantizer().set_node_name(name, "a16w8") for name in (names[2], "mul_2"))
    assert wide_ranges(prepare(old)) == wide_ranges(prepare(new)) != []


def test_checkpoint_of_a_rule_that_now_names_another_node_loads(former_names):
    quantizer = armedge.Quantizer().set_node_name("mul_1", "a16w8")
    saved, resumed = former_names(prepare, quantizer), prepare(quantizer)
    saved(X)
    assert wide_ranges(saved) != wide_ranges(resumed)
    with pytest.warns(armedge.CompileWarning, match="when the nodes that the rules name were others"):
        resumed.load_state_dict(saved.state_dict())
    assert torch.equal(resumed.eval()(X), saved.eval()(X))
