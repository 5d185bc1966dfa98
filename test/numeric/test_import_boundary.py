"""`--input-value`, `--state` and `--outputs`, and their twins in Python."""

import re
import shlex
from dataclasses import replace

import harness
import numpy as np
import pytest
import torch
from deployment import assert_equals_run
from harness import TOSA_FLOAT, TOSA_INT, U55, Exported, armedge_error, normal, sqnr_db
from importing import Net, save
from pt2e import Converted, rounded
from test_emit_c import Firmware
from torch import nn

import armedge


def names(manifest, key):
    return [port["name"] for port in manifest.get(key, [])]


class Cell(nn.Module):
    """Passes its state in and out, ahead of its input and with an axis more."""

    def __init__(self):
        super().__init__()
        self.cell, self.head = nn.GRUCell(6, 8), nn.Linear(8, 3)

    def forward(self, h, x, rate):
        h = self.cell(x * (rate / 8000), h[0])
        return {"y": self.head(h), "next_h": h}


class BufferedCell(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner
        self.register_buffer("h", torch.zeros(1, 1, 8))

    def forward(self, x):
        result = self.inner(self.h, x, torch.tensor(16000))
        self.h.copy_(result["next_h"][None])
        return result["y"]


CELL_EXAMPLE = (torch.zeros(1, 1, 8), torch.zeros(1, 6), torch.tensor(16000))
CELL_FLAGS = ["--state", "h=next_h", "--input-value", "rate=16000"]


def test_state_is_as_a_buffer(export, tmp_path):
    cell = Cell().eval()
    buffered = export(BufferedCell(cell), normal(1, 6), count=24)
    passed = replace(buffered, path=save(tmp_path, cell, *CELL_EXAMPLE))
    compiled = passed.compile(U55, [*CELL_FLAGS, "--emit", "c"])
    assert [names(compiled.manifest, key) for key in ("inputs", "outputs", "state")] == [["x"], ["y"], ["h"]]
    assert compiled.on_npu and compiled.sqnr > 30
    assert compiled.manifest["state"] == buffered.compile(TOSA_INT).manifest["state"]
    assert "y" in harness.armedge("eval", compiled.folder, passed.samples, "--binary").stdout
    firmware = Firmware(compiled, tmp_path)
    for sample in range(3):
        assert_equals_run(compiled, sample, firmware.run(sample))

    message = passed.compile_error()
    assert "--input-value rate=VALUE" in message and "--state" in message


@pytest.mark.parametrize("kind", ["module", "program", "path"])
def test_python(tmp_path, kind):
    cell, frames = Cell().eval(), torch.randn(12, 6)
    model, example = cell, CELL_EXAMPLE
    if kind != "module":
        batch = torch.export.Dim("batch")
        wide = (torch.zeros(1, 5, 8), torch.zeros(5, 6), torch.tensor(0))
        model = torch.export.export(cell, wide, dynamic_shapes=({1: batch}, {0: batch}, None))
        example = frames[:1] if kind == "program" else None
    if kind == "path":
        torch.export.save(model, tmp_path / "model.pt2")
        model = tmp_path / "model.pt2"
    result = armedge.compile(
        model,
        example,
        target=TOSA_FLOAT,
        calibration=(frame[None] for frame in frames),
        input_values={"rate": 16000.0},
        state={"h": "output_1"},
        outputs=["next_h", "head"],
    )
    assert names(result.manifest, "outputs") == ["next_h", "head"]
    buffered = BufferedCell(cell)
    with torch.no_grad():
        want = torch.cat([buffered(frame[None]) for frame in frames])
    states, scores = result.run(frames)
    assert sqnr_db(want.numpy(), scores) > 80 and sqnr_db(buffered.h.numpy()[0, 0], states[-1]) > 80


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"input_values": {"rate": "fast"}}, "takes a number, a bool or an array"),
        ({"input_values": {"rate": 0.5}}, "whole numbers"),
        ({"state": ["h"]}, "state takes a dict"),
        ({"state": {"rate": "y"}}, "joins input 'rate'"),
        ({"outputs": [0]}, "a list of names"),
        ({"outputs": "y, haed"}, "did you mean 'head'"),
    ],
)
def test_python_errors(options, expected):
    with pytest.raises(armedge.Error, match=expected):
        armedge.compile(Cell(), CELL_EXAMPLE, target=TOSA_FLOAT, **options)


def test_cell_whose_outputs_are_all_state():
    cell, frames = nn.LSTMCell(4, 5), torch.randn(6, 4)
    example = (frames[:1], (torch.zeros(1, 5), torch.zeros(1, 5)))
    result = armedge.compile(cell, example, target=TOSA_FLOAT, state={"hx_0": "output_0", "hx_1": "output_1"})
    state = None
    for frame in frames:
        state = cell(frame[None], state)
    for want, got in zip(state, result.run(frames), strict=True):
        assert sqnr_db(want.detach().numpy()[0], got[-1]) > 80


def test_delay_line():
    """One state's new value is another's old one."""
    model = harness.Function(lambda x, a, b: (x - b, x + 0, a))
    frames = torch.randn(5, 3)
    pairs = {"inputs_2": "output_2", "inputs_1": "output_1"}
    result = armedge.compile(model, (frames[:1],) * 3, target=TOSA_FLOAT, state=pairs)
    np.testing.assert_allclose(result.run(frames)[2:], frames[2:] - frames[:-2], atol=1e-6)


@pytest.mark.parametrize(("old", "new"), [(0.11317, 0.06173), (0.05381, 0.12907)])
def test_state_of_a_file_with_scales(tmp_path, old, new):
    def step(x, h):
        total = rounded(rounded(x, 0.03119) + rounded(h, old, 5), new, -9)
        return rounded(total.tanh(), 0.0078125), total

    frames, h, want = torch.randn(16, 1, 8) / 2, torch.zeros(1, 8), []
    for frame in frames:
        y, h = step(frame, h)
        want.append(y.numpy())
    np.savez(tmp_path / "samples.npz", frames)
    path = save(tmp_path, harness.Function(step), frames[0], h)
    compiled = Exported(path, tmp_path / "samples.npz", [], [np.stack(want)]).compile(
        U55, ["--state", "inputs_1=output_1"]
    )
    assert compiled.on_npu and compiled.sqnr > 40, compiled.manifest["state"]


def test_constant_chooses_a_branch(export):
    model = export(
        lambda x, flag: torch.cond(flag, torch.tanh, torch.sigmoid, [x]), normal(1, 8), lambda: torch.tensor(True)
    )
    np.savez(model.samples, model.inputs[0])
    compiled = replace(model, inputs=model.inputs[:1]).compile(U55, ["--input-value", "inputs_1=true"])
    compiled.verify()


class Tailed(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(6, 8), nn.ReLU())
        self.heads = nn.ModuleList([nn.Linear(8, 4), nn.Linear(8, 2)])
        self.register_buffer("level", torch.zeros(1, 4))

    def forward(self, x, limit):
        features = self.body(x)
        scores, sides = (head(features) for head in self.heads)
        self.level.add_(scores)
        return torch.special.zeta(scores + self.level, limit) + sides.sum()


def test_outputs_drop_what_follows(export):
    net = Tailed()
    model = export(net, normal(1, 6), normal(1))
    assert "special_zeta" in model.compile_error()
    x = torch.from_numpy(model.inputs[0])
    np.savez(model.samples, x)
    with torch.no_grad():
        want = [y.numpy() for y in (*(head(net.body(x)) for head in net.heads), net.body[0](x), net.body(x))]
    compiled = replace(model, inputs=model.inputs[:1], expected=want).compile(
        U55, ["--outputs", "heads,linear", "--outputs", "body"]
    )
    assert names(compiled.manifest, "outputs") == ["heads:0", "heads:1", "linear", "body"]
    assert names(compiled.manifest, "inputs") == ["x"] and not names(compiled.manifest, "state")
    compiled.verify()

    text = harness.armedge("import", model.path, "--outputs", "heads:1,add").stdout
    assert re.findall(r'armedge.name = "(.*?)"', text) == ["x", "level", "heads:1", "add", "level"]
    assert "as in 'heads:0'" in armedge_error("import", model.path, "--state", "x=heads")


def test_unknown_write_in_place_is_not_dropped(export):
    def forward(x):
        y = x * 2
        y[:, :2].nextafter_(x[:, 2:])
        return y.relu().tanh()

    assert "nextafter_" in export(forward, normal(1, 4)).compile_error(flags=["--outputs", "relu"])


def test_node_and_layer_of_one_name(tmp_path):
    model = Net(lambda net, x: net.linear(net.first(x)).relu(), first=nn.Linear(2, 3), linear=nn.Linear(3, 4))
    result = harness.armedge("import", save(tmp_path, model, torch.ones(1, 2)), "--outputs", "linear")
    assert 'tensor<1x3xf32> {armedge.name = "linear"}' in result.stdout and "the node 'linear_1'" in result.stderr


def test_outputs_keep_the_scales_of_a_file(export):
    compiled = export(Converted(3), normal(1, 3, 8, 8)).compile(TOSA_INT, ["--outputs", "relu"])
    assert compiled.on_npu and compiled.manifest["outputs"][0]["scale"] == 0.0078125


def paste_offer(model):
    message = model.compile_error(U55, ["--emit", "tflite"])
    return model.compile(U55, ["--emit", "tflite", *shlex.split(re.search("--outputs .*", message)[0])])


def test_offered_outputs_work(export):
    def forward(net, x):
        first, second = net.layer(x).chunk(2, 1)
        return {"order": (first.tanh().sort().values * second + x).sort().indices, "gate": second.sigmoid()}

    compiled = paste_offer(export(Net(forward, layer=nn.Linear(16, 32)), normal(1, 16)))
    assert names(compiled.manifest, "outputs") == ["chunk:0", "chunk:1", "tanh", "gate"]


def test_offered_outputs_are_quoted(export):
    model = export(lambda x: x.tanh().sort().values, normal(1, 16))
    text = harness.armedge("import", model.path).stdout.replace('loc("tanh"', 'loc("/it\'s $HOME/(a b);*"')
    model.path.with_suffix(".mlir").write_text(text)
    compiled = paste_offer(replace(model, path=model.path.with_suffix(".mlir")))
    assert names(compiled.manifest, "outputs") == ["/it's $HOME/(a b);*"]
