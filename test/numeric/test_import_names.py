"""The names of outputs."""

import json
import re
import zipfile
from collections import OrderedDict, defaultdict, namedtuple
from dataclasses import dataclass

import pytest
import torch
from harness import Function
from importing import Net, import_text, save
from torch.utils._pytree import _register_namedtuple

Pair = namedtuple("Pair", ["low", "high"])
_register_namedtuple(Pair, serialized_type_name="test.Pair")


@dataclass
class Result:
    loss: torch.Tensor | None
    logits: torch.Tensor


torch.export.register_dataclass(Result, serialized_type_name="test.Result")


def read_names(path):
    signature = next(line for line in import_text(path).splitlines() if "func.func" in line)
    return re.findall(r'armedge\.name = "([^"]*)"', signature.split(") -> (")[1])


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (lambda x: {"b": x * 2, "none": None, "text": "t", "a": x.relu()}, ["b", "a"]),
        (lambda x: (x.relu(), [x.exp()]), ["relu", "exp"]),
        (lambda x: (x.relu(), [{"relu": x.exp()}]), ["relu_0", "relu"]),
        (lambda x: {"range": Pair(x - 1, x + 1), 3: [x * 2, x * 3]}, ["range_low", "range_high", "3_0", "3_1"]),
        (lambda x: (Result(None, x * 2), OrderedDict(a=x + 1), defaultdict(list, b=x - 1)), ["logits", "a", "b"]),
        (lambda x: {"a=b": x + 1, "a b": x + 2, "*": x.exp(), "k" * 99: x + 3}, ["a_b", "a_b_1", "exp", "k" * 64]),
        (lambda x: {"inputs_0": x + 1, "outputs": x + 2, (1, 2): x.exp()}, ["inputs_0_0", "outputs_1", "exp"]),
    ],
)
def test_keys_and_fields(tmp_path, model, names):
    assert read_names(save(tmp_path, Function(model), torch.ones(2))) == names


@pytest.mark.parametrize("decompose", [False, True])
def test_state_keeps_its_name(tmp_path, decompose):
    net = Net(lambda m, x: {"y": x * 2, "total": m.total.add_(x) * 2}, total=torch.zeros(2))
    assert read_names(save(tmp_path, net, torch.ones(2), decompose=decompose)) == ["y", "total_1", "total"]


def test_damaged_trees_give_no_names(tmp_path):
    def tree(context, children, kind="builtins.dict"):
        return json.dumps([1, {"type": kind, "context": context, "children_spec": children}])

    leaf = {"type": None}
    specs = [None, 5, "", "[]", "[1, 2]", "[" * 100_000, tree('["a", "b"]', [leaf, leaf]), tree('["a"]', 3)]
    specs += [tree(context, [leaf]) for context in ("[" * 100_000, "[]", '["a", "b"]', "[1e99]", '["\\u0000"]', 7)]
    specs += [tree("missing", [leaf], kind) for kind in ("collections.namedtuple", "collections.defaultdict", 4)]
    with zipfile.ZipFile(save(tmp_path, Function(lambda x: {"a": x.relu()}), torch.ones(2))) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    name = next(name for name in files if name.endswith("models/model.json"))
    program = json.loads(files[name])
    for spec in specs:
        program["graph_module"]["module_call_graph"][0]["signature"]["out_spec"] = spec
        with zipfile.ZipFile(tmp_path / "damaged.pt2", "w") as archive:
            for entry, data in (files | {name: json.dumps(program)}).items():
                archive.writestr(entry, data)
        assert read_names(tmp_path / "damaged.pt2") == ["relu"]
