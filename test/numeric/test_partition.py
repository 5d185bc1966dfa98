"""Models that the CPU has a share in."""

import json
import random

import harness
import numpy as np
import pytest
from harness import TOSA_FLOAT, TOSA_INT, U55, U85, normal
from torch import nn


class Sort(nn.Module):
    def forward(self, x):
        return x.sort(dim=1).values


class Sandwich(nn.Module):
    """The skip connection would make a cycle of a single region."""

    def __init__(self, middle):
        super().__init__()
        self.first, self.middle, self.last = nn.Linear(8, 8), middle, nn.Linear(8, 4)

    def forward(self, x):
        x = self.first(x)
        return self.last(self.middle(x) + x)


def test_sort_splits_the_model(export):
    model = export(Sandwich(Sort()), normal(2, 8))
    compiled = model.compile(U55).verify(split=True)
    assert [(compiled.folder / region["binary"]).exists() for region in compiled.manifest["regions"]] == [True, True]
    ((op, layer, reason),) = [(row["op"], row["layer"], row["reason"]) for row in compiled.manifest["cpu_ops"]]
    assert (op, layer) == ("aten.sort", "middle")
    assert reason in compiled.stderr
    assert "the model is split" in compiled.stderr

    error = model.compile_error(U55, ["--require-npu"])
    assert "aten.sort in layer 'middle'" in error
    assert error.count("error: ") == 1


def test_a_layer_left_in_float_splits_the_model(export):
    flags = harness.rules("module middle = float")
    model = export(Sandwich(nn.Linear(8, 8)), normal(2, 8))
    compiled = model.compile(flags=flags).verify(split=True)
    assert len(compiled.manifest["regions"]) == 2
    assert [(row["op"], row["layer"]) for row in compiled.manifest["cpu_ops"]] == [("aten.linear", "middle")]
    assert "in float" in model.compile_error(flags=[*flags, "--require-npu"])


def test_layout_conversions_are_not_listed(check):
    model = nn.Sequential(Sort(), nn.Conv2d(3, 4, 1), Sort())
    compiled = check(model, normal(1, 3, 2, 4), target=TOSA_FLOAT, flags=["--io-layout", "nhwc"], split=True)
    assert [(row["op"], row["layer"]) for row in compiled.manifest["cpu_ops"]] == [
        ("aten.sort", "0"),
        ("aten.sort", "2"),
    ]


def test_a_model_with_nothing_for_the_npu_still_runs(check):
    compiled = check(lambda x: x.flatten().sort().values.view(2, 4), normal(2, 4), split=True)
    assert compiled.manifest["regions"] == []
    assert "no part of the model runs on the NPU" in compiled.stderr


@pytest.mark.parametrize("target", [U55, U85])
def test_a_model_that_only_reshapes_is_one_region(check, target):
    check(lambda x: x.view(4, 2), normal(2, 4), target=target, flags=["--require-npu"])


@pytest.mark.parametrize("seed", range(8))
def test_random_graphs_get_the_fewest_regions_and_keep_their_values(tmp_path, seed):
    rng = random.Random(seed)
    tensor = "tensor<6xi32>"
    inputs = np.random.default_rng(seed).integers(-50, 50, (2, 1, 6), dtype=np.int32)
    # Of each value: its numbers, the regions on the longest path to it, and whether the NPU computes it.
    nodes = [(x, 0, False) for x in inputs]
    lines = []
    for index in range(2, 16):
        a, b = rng.randrange(max(0, index - 4), index), rng.randrange(index)
        if rng.random() < 0.3:
            lines.append(f"%v{index} = armedge.sort %v{a} {{axis = 0}} : ({tensor}) -> {tensor}")
            nodes.append((np.sort(nodes[a][0]), nodes[a][1], False))
        else:
            lines.append(f"%v{index} = armedge.binary sub %v{a}, %v{b} : ({tensor}, {tensor}) -> {tensor}")
            depth = max(regions + (not on_npu) for _, regions, on_npu in (nodes[a], nodes[b]))
            nodes.append((nodes[a][0] - nodes[b][0], depth, True))
    returned = rng.sample(range(16), 16)
    types = ", ".join([tensor] * 16)
    source = tmp_path / "graph.mlir"
    source.write_text(
        f"func.func @main(%v0: {tensor}, %v1: {tensor}) -> ({types}) {{\n"
        + "\n".join(lines)
        + f"\nreturn {', '.join(f'%v{index}' for index in returned)} : {types}\n}}"
    )
    outlined = tmp_path / "outlined.mlir"
    passes = [f"--armedge-set-target=target={TOSA_INT}", "--armedge-partition", "--armedge-outline"]
    assert harness.run_tool("armedge-opt", source, *passes, "-o", outlined).returncode == 0
    summary = harness.armedge("compile", outlined, "--target", TOSA_INT, "--json", "-o", tmp_path / "out")
    assert len(json.loads(summary.stdout)["regions"]) == max(regions for _, regions, _ in nodes)

    np.savez(tmp_path / "inputs.npz", *inputs)
    outputs = harness.run_samples(tmp_path / "out", tmp_path / "inputs.npz", tmp_path / "outputs.npz")
    np.testing.assert_equal(outputs, [nodes[index][0] for index in returned])


def test_warning_names_the_cause_of_a_split(export):
    model = export(lambda x, y: (x.flatten(1).sort().values, y.relu()), normal(1, 4, 8), normal(4))
    assert "because of aten.sort" in model.compile().stderr
