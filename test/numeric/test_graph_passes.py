"""The graph passes on real exports. What training makes of preserved parameters is in test_qat.py."""

import re
from collections import Counter

import pytest
import torch
import torch.nn.functional as F
from harness import TOSA_FLOAT, TOSA_INT, armedge, normal, run_tool
from torch import nn


class Graph:
    """The text of a module, to run passes on."""

    def __init__(self, text):
        self.text = text
        self.ops = Counter(re.findall(r"(?:= |^ +)armedge\.(\w+)", text, re.MULTILINE))
        self.trainable = set(re.findall(r'armedge\.parameter "([^"]+)" \{[^}]*trainable', text))

    @classmethod
    def of(cls, exported):
        return cls(armedge("import", exported.path).stdout)

    def after(self, name, *options, verdict="changed"):
        flag = f"--armedge-{name}={' '.join([*options, 'report=true'])}"
        result = run_tool("armedge-opt", flag, "--mlir-print-debuginfo", input=self.text)
        assert result.returncode == 0 and f"armedge-{name}: {verdict}\n" in result.stderr, result.stderr
        return Graph(result.stdout)


def test_a_parameter_behind_a_view_stays_trainable_beside_frozen_ones(export):
    class Scale(nn.Module):
        def __init__(self):
            super().__init__()
            self.scale = nn.Parameter(torch.tensor([2.7, 0.6, -1.4]))
            self.shift = nn.Parameter(torch.randn(3), requires_grad=False)
            self.register_buffer("variance", torch.rand(3))

        def forward(self, x):
            return x * self.scale.view(1, 3, 1, 1) + (self.shift * self.variance.sqrt()).view(1, 3, 1, 1)

    model = export(nn.Sequential(nn.Sequential(Scale())), normal(16, 3, 8, 12), count=2)
    training = Graph.of(model).after("fold-constants", "preserve-trainable")
    assert training.trainable == {"0.0.scale"}
    assert training.ops == {"parameter": 2, "reshape": 1, "binary": 2}
    deployed = training.after("fold-constants")
    assert not deployed.trainable and deployed.ops == {"parameter": 2, "binary": 2}
    model.compile().verify()


def test_a_convolutional_net_keeps_six_trainable_tensors(export):
    convolutions = [nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Conv2d(4, 8, 3), nn.ReLU()]
    net = nn.Sequential(*convolutions, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 2))
    graph = Graph.of(export(net, normal(1, 3, 8, 8)))
    graph = graph.after("fold-constants", "preserve-trainable", verdict="unchanged")
    assert len(graph.trainable) == 6 and graph.trainable == dict(net.named_parameters()).keys()


def test_the_packed_projection_of_attention_is_split_only_after_training(export):
    class Attention(nn.Module):
        def __init__(self):
            super().__init__()
            self.attention = nn.MultiheadAttention(3, 3)

        def forward(self, query, key, value):
            return self.attention(query, key, value, need_weights=False)[0]

    model = export(Attention(), *[normal(6, 3)] * 3)
    training = Graph.of(model).after("fold-constants", "preserve-trainable", verdict="unchanged")
    assert "attention.in_proj_weight" in training.trainable and training.ops["slice"] == 6
    deployed = training.after("fold-constants")
    assert deployed.ops["slice"] == 0 and "tensor<9x3x" not in deployed.text
    model.compile(TOSA_FLOAT).verify()


def test_folded_weights_are_quantized_as_weights(check):
    net = nn.Sequential(nn.Conv1d(3, 4, 3), nn.Flatten(), nn.Linear(24, 5))
    for layer in net[0], net[2]:
        nn.utils.parametrizations.weight_norm(layer)
    check(net, normal(1, 3, 8), min_sqnr=30)


def test_each_removal_pass_has_work_in_a_real_export(export):
    def untidy(x):
        y = F.dropout(x.clone().relu(), 0.5, training=False).detach()
        y = torch.ops.aten._to_copy(y, device="cpu").to(torch.float32)
        y = torch.cat([y[:, :0], F.pad(y, (0, 0))], 1)
        return torch.empty_like(y).copy_(y) + x

    model = export(untidy, normal(2, 4))
    graph = Graph.of(model)
    for name, op in [("asserts", "assert"), ("clones", "clone"), ("copies", "to_copy")]:
        assert graph.ops[op] > 0
        graph = graph.after(f"remove-{name}")
        assert graph.ops[op] == 0
    assert graph.after("prune-empty-tensors").after("remove-noops").ops == {"clamp": 1, "binary": 1}
    model.compile().verify()


def test_copies_that_convert_or_broadcast_stay_and_compile(export):
    def convert(x, row):
        return torch.zeros_like(x).copy_(row) + x, x * torch.ops.aten._to_copy(x > 0, dtype=torch.float32)

    export(convert, normal(2, 4), normal(4)).compile().verify(min_sqnr=20)


def test_an_input_and_a_value_returned_twice_keep_their_outputs(check):
    def twice(x):
        y = x.relu()
        return y, y.clone(), x.clone(), x.relu()

    assert len(check(twice, normal(2, 4)).manifest["outputs"]) == 4


def test_common_chains_merge_and_scalars_become_tensors(export):
    model = export(lambda x: (1 - x * 2).tanh() + (1 - x * 2).tanh() + (x * 2.0), normal(2, 4))
    merged = Graph.of(model).after("cse")
    assert merged.ops["unary"] == 1 and merged.ops["binary"] == 5
    stored = merged.after("scalar-to-tensor", "match-rank")
    assert stored.ops["literal"] == 0 and stored.ops["parameter"] == 3
    model.compile(TOSA_FLOAT).verify()


def test_constructors_become_buffers(export):
    def add_constructors(x):
        constants = [
            torch.arange(0.0, 10, 1),
            torch.arange(0, 15, 1.5),
            torch.arange(0, 10, 0.1),
            torch.arange(0, 10, dtype=torch.int32),
            torch.arange(0, 10, dtype=torch.int64),
            torch.linspace(0, 10, 100),
            torch.linspace(0, 15, 20),
            torch.eye(10),
            torch.full_like(x, 3.0),
            torch.scalar_tensor(2.0),
        ]
        return [x + constant for constant in constants]

    model = export(add_constructors, normal(10, 1))
    graph = Graph.of(model).after("compute-constant-ops")
    assert graph.ops["parameter"] == graph.text.count('" buffer ') == 10
    assert not graph.ops.keys() & {"arange", "linspace", "eye", "full"}
    assert "xi64>" not in graph.text
    for target in TOSA_FLOAT, TOSA_INT:
        model.compile(target).verify()


def chain_of_views(x):
    x = x.view(1, 24).clone().view(4, 6).to(torch.float32).view(2, 12)
    return x.abs().reciprocal().sqrt().view(6, 4)


def fork_of_views(x):
    x = x.view(4, 6)
    return x.abs().view(2, 12), x.ceil().view(24)


@pytest.mark.parametrize(("function", "before", "after"), [(chain_of_views, 4, 1), (fork_of_views, 3, 3)])
def test_views_fuse(export, function, before, after):
    model = export(function, normal(2, 3, 4))
    # PyTorch asserts the metadata of what it casts, which is a second use.
    graph = Graph.of(model).after("remove-asserts", verdict="changed" if before > after else "unchanged")
    assert graph.ops["reshape"] == before
    assert graph.after("fuse-views", verdict="changed" if before > after else "unchanged").ops["reshape"] == after
    model.compile(TOSA_FLOAT).verify()


def test_dynamic_sizes_are_pinned(export):
    class Halves(nn.Module):
        def forward(self, x):
            rows = x.shape[0]
            torch._check(rows <= 64)
            return x.reshape(rows * 2, 2)[rows:] / rows + torch.arange(rows).view(rows, 1)

    model = export(Halves(), normal(6, 4), dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}])
    graph = Graph.of(model)
    assert graph.ops["sym_size"] > 0
    for options, result in [([], "tensor<6x2xf32>"), (["shapes=x=9x4"], "tensor<9x2xf32>")]:
        pinned = graph.after("pin-shapes", *options)
        assert pinned.ops["sym_size"] == 0 and "?" not in pinned.text
        assert re.search(rf"return %\w+ : {result}", pinned.text)
    model.compile(TOSA_FLOAT).verify()
    assert "does not fit input 'x' of shape [?, 4]" in model.compile_error(flags=["--input-shape", "6x5"])


def test_one_error_lists_all_that_cannot_be_compiled(export):
    class Unknown(nn.Module):
        def forward(self, x):
            return F.dropout(torch.special.bessel_y0(x), 0.5, training=True) + torch.special.airy_ai(x)

    error = export(Unknown(), normal(2, 4)).compile_error()
    assert error.count("error: ") == 1 and "3 operators cannot be compiled" in error
    for text in (
        "aten.special_bessel_y0",
        "aten.special_airy_ai",
        "aten.dropout",
        "test_graph_passes.py:",
        "model.eval()",
    ):
        assert text in error
