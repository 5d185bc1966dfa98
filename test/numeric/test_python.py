"""`armedge.compile` and its result."""

import dataclasses
import json
import logging
import os
import subprocess
import sys
from pathlib import Path

import harness
import numpy as np
import pytest
import torch
from harness import TOSA_FLOAT, TOSA_INT, U55, sqnr_db
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import armedge


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Dropout(0.5))
        self.head = nn.Linear(16, 3)

    def forward(self, image):
        return self.head(self.stem(image).flatten(1))


@dataclasses.dataclass
class Case:
    model: nn.Module
    data: torch.Tensor
    path: Path

    def compile(self, **options):
        return armedge.compile(self.path, **{"target": TOSA_INT, "calibration": self.data, **options})


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    torch.manual_seed(0)
    case = Case(Net().eval(), torch.randn(12, 2, 4, 4), tmp_path_factory.mktemp("a b,c") / "net.pt2")
    torch.export.save(torch.export.export(case.model, (case.data[:1].clone(),)), case.path)
    return case


def expect(model, *args):
    with torch.no_grad():
        return model(*args).numpy()


def test_compile_run_save_load(net, tmp_path):
    model = Net()
    loader = DataLoader(TensorDataset(net.data, torch.arange(12)), batch_size=5)
    result = armedge.compile(model, (net.data[:1],), target=U55, calibration=loader, emit="pte", sram_budget="1M")
    assert model.training and model.stem[1].num_batches_tracked == 0

    outputs = result.run(net.data)
    assert sqnr_db(expect(model.eval(), net.data), outputs) > 30
    np.testing.assert_array_equal(result.run(image=net.data[:1].numpy()), outputs[:1])
    assert "cycles" in result.report and "stem.0" in result.report._repr_html_()
    result.save_report(tmp_path / "report.html")
    assert "stem.0" in (tmp_path / "report.html").read_text()

    result.save(tmp_path / "out")
    assert json.loads((tmp_path / "out/model.json").read_text()) == result.manifest
    assert (tmp_path / "out/model.pte").exists()
    assert "cmd_data" in harness.read_container(tmp_path / "out/npu0.bin")
    np.testing.assert_array_equal(armedge.load(tmp_path / "out").run(net.data), outputs)
    np.save(tmp_path / "in.npy", net.data)
    harness.armedge("run", tmp_path / "out", tmp_path / "in.npy", "-o", tmp_path / "out.npz")
    np.testing.assert_array_equal(harness.load_outputs(tmp_path / "out.npz")[0][:, 0], outputs)


def test_every_form_of_calibration_gives_the_same_model(net, tmp_path):
    data, labels = net.data, torch.arange(12)
    np.save(tmp_path / "samples.npy", data)
    want = net.compile().manifest
    for calibration in [
        data.double().numpy(),
        list(data),
        (batch for batch in data.split(5)),
        [{"label": labels, "image": data}],
        [{"labels": labels, "pixels": data}],
        [(data, ["cat"] * 12)],
        (data, labels),
        tmp_path / "samples.npy",
    ]:
        assert net.compile(calibration=calibration).manifest == want


class Blend(nn.Module):
    def forward(self, image, depth, gain, shift):
        return image * gain + depth * shift


def test_keys_and_numbers_are_never_taken_for_one_another():
    image, depth = torch.randn(8, 4), 100 * torch.randn(8, 4)
    program = torch.export.export(Blend(), (image[:1].clone(), depth[:1].clone(), 3.0, 2.0))
    result = armedge.compile(program, target=TOSA_INT, calibration={"depth": depth, "rgb": image})
    assert result.manifest == armedge.compile(program, target=TOSA_INT, calibration=(image, depth)).manifest
    with pytest.raises(armedge.Error, match=r"which of .* \(far, rgb\) is for input 'image'"):
        armedge.compile(program, target=TOSA_INT, calibration={"far": depth, "rgb": image})

    assert sqnr_db(expect(Blend(), image, depth, 3.0, 2.0), result.run(image, depth, shift=2.0, gain=3.0)) > 30
    for args, kwargs in [((2.0, 3.0), {}), ((), {"shift": 3.0, "gain": 2.0}), ((3.0,), {"shift": 3.0})]:
        with pytest.raises(armedge.Error, match="is not the example's"):
            result.run(image, depth, *args, **kwargs)


def test_arguments_and_results_are_those_of_forward():
    class Model(nn.Module):
        def forward(self, pair, gain=1.0, *, offset):
            return {"sum": pair[0] * gain + offset, "difference": (pair[0] - pair[1]).sum(1)}

    a, b, c = torch.randn(3, 2, 3)
    # One tensor serves as the example of three inputs.
    result = armedge.compile(Model(), ((a, a), 2.0), example_kwargs={"offset": a}, target=TOSA_FLOAT)
    total, difference = result.run((a, b), 2.0, offset=c)
    np.testing.assert_allclose(total, a * 2 + c, atol=1e-6)
    np.testing.assert_allclose(difference, (a - b).sum(1), atol=1e-6)
    with pytest.raises(armedge.Error, match=r"3\.0 is not the example's"):
        result.run((a, b), 3.0, offset=c)
    with pytest.raises(armedge.Error, match="no tensor for offset"):
        result.run((a, b), 2.0)


def test_example_pins_a_dynamic_program(net):
    program = torch.export.export(net.model, (net.data,), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))
    for example, batch in [(None, 1), (net.data[:3], 3)]:
        result = armedge.compile(program, example, target=TOSA_INT, calibration=net.data)
        assert result.manifest["inputs"][0]["shape"] == [batch, 2, 4, 4]
        assert sqnr_db(expect(net.model, net.data[:3]), result.run(net.data[:3])) > 30


def test_state_passes_between_runs():
    class Sum(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.ones(2))

        def forward(self, x):
            return self.total.add_(x) * 2

    x = torch.ones(2)
    result = armedge.compile(Sum(), x, target=TOSA_FLOAT)
    assert [result.run(x)[0] for _ in range(2)] == [4, 6]
    result.reset()
    assert result.run(x)[0] == 4


def test_boundary_options(net):
    manifest = net.compile(io_layout="nhwc", io_types={"image": "uint8"}, require_npu=True).manifest
    assert (manifest["inputs"][0]["shape"], manifest["inputs"][0]["dtype"]) == ([1, 4, 4, 2], "uint8")


def test_search_for_an_sqnr(net):
    def sqnr(**options):
        return net.compile(**options).manifest["outputs"][0]["sqnr_db"]

    goal = sqnr(optimize="accuracy") + 2
    assert sqnr(optimize="accuracy", min_sqnr=goal) >= goal


class Rare(nn.Module):
    """Uses operators that the importer lacks."""

    def forward(self, x):
        low, high = torch.ops.aten.log_sigmoid_forward(x)
        return torch.ops.aten._softmax_backward_data(x, x.flip(1), 1, x.dtype), low - high


def test_missing_operators_are_decomposed(tmp_path):
    x = torch.randn(2, 6)
    program = torch.export.export(Rare(), (x,))
    graph = str(program.graph)
    for got, want in zip(armedge.compile(program, target=TOSA_FLOAT).run(x), Rare()(x), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-6)
    assert str(program.graph) == graph

    torch.export.save(program, tmp_path / "rare.pt2")
    with pytest.raises(armedge.Error, match=r"(?s)_softmax_backward_data.*torch\.export\.load"):
        armedge.compile(tmp_path / "rare.pt2", target=TOSA_FLOAT)


@pytest.mark.filterwarnings("ignore:the model is split")
def test_parts_of_a_decomposition_follow_the_rule_of_their_operator():
    x = torch.randn(2, 6)
    quantizer = armedge.Quantizer().set_operator(torch.ops.aten._softmax_backward_data, None)
    result = armedge.compile(Rare(), x, target=TOSA_INT, calibration=x, quantizer=quantizer)
    assert {op["op"] for op in result.manifest["cpu_ops"]} == {"aten._softmax_backward_data"}


def test_operator_without_a_decomposition_is_named():
    class Spectrum(nn.Module):
        def forward(self, x):
            return torch.linalg.eigh(torch.ops.aten._softmax_backward_data(x, -x, 0, x.dtype))[0]

    with pytest.raises(armedge.Error, match=r"aten\.linalg_eigh") as error:
        armedge.compile(Spectrum(), torch.ones(8, 8), target=TOSA_FLOAT)
    assert "_softmax_backward_data" not in str(error.value)


@pytest.mark.filterwarnings("ignore:the model is split")
@pytest.mark.parametrize(
    "add_rule",
    [
        lambda quantizer, scheme: quantizer.set_module_type(nn.Linear, scheme),
        lambda quantizer, scheme: quantizer.set_module_name("head", scheme),
        lambda quantizer, scheme: quantizer.set_node_name(["linear"], scheme),
        lambda quantizer, scheme: quantizer.set_operator(torch.ops.aten.linear.default, scheme),
        lambda quantizer, scheme: quantizer.set_predicate(lambda node: node.shape == (1, 3), scheme),
    ],
)
def test_rules_select_a_layer_and_the_last_wins(net, add_rule):
    quantizer = add_rule(armedge.Quantizer(), None)
    assert [op["layer"] for op in net.compile(quantizer=quantizer).manifest["cpu_ops"]] == ["head"]
    assert not net.compile(quantizer=add_rule(quantizer, "a8w4")).manifest["cpu_ops"]


def test_global_and_io_rules(net, tmp_path):
    def types(quantizer):
        manifest = net.compile(quantizer=quantizer).manifest
        return manifest["inputs"][0]["dtype"], manifest["outputs"][0]["dtype"]

    assert types(armedge.Quantizer("a16w8")) == ("int16", "int16")
    mixed = armedge.Quantizer().set_io("int8").set_global("a16w8", per_channel=False)
    assert types(mixed) == ("int8", "int8")
    mixed.save(tmp_path / "rules.txt")
    assert net.compile(quantizer=tmp_path / "rules.txt").manifest == net.compile(quantizer=mixed).manifest


def test_rule_that_matches_nothing_warns_at_the_callers_line(net):
    with pytest.warns(armedge.CompileWarning, match="'haed'.*'head'") as caught:
        net.compile(quantizer=armedge.Quantizer().set_module_name("haed", "a16w8"))
    assert caught[0].filename == __file__
    with pytest.warns(armedge.CompileWarning, match="predicate"):
        net.compile(quantizer=armedge.Quantizer().set_predicate(lambda node: False, None))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "ethos-u56"}, "ethos-u55"),
        ({"target": None}, "needs a target"),
        ({"calibration": None}, "calibration"),
        ({"calibration": []}, "is empty"),
        ({"calibration": 3}, "not int"),
        ({"calibration": torch.zeros(5, 4, 4, 2)}, "channels-last"),
        ({"calibration": torch.full((1, 2, 4, 4), torch.nan)}, "NaN"),
        ({"min_sqnr": -1}, "decibels"),
        ({"quantizer": 8}, "not int"),
    ],
)
def test_bad_options_raise_the_diagnostic(net, options, message):
    with pytest.raises(armedge.Error, match=message):
        net.compile(**options)


def test_bad_models_and_inputs_raise_the_diagnostic(net, tmp_path):
    for call, message in [
        (lambda: armedge.compile(tmp_path / "absent.pt2", target=U55), r"absent\.pt2"),
        (lambda: armedge.compile(net.model, target=U55), "needs example_inputs"),
        (lambda: armedge.compile(len, target=U55), "not builtin_function"),
        (lambda: armedge.Quantizer("int7"), "unknown scheme 'int7'"),
        (lambda: armedge.Quantizer().set_operator(torch.add, None), "torch.ops"),
        (lambda: armedge.load(tmp_path), r"model\.json"),
        (lambda: net.compile().run(torch.zeros(1, 2, 5, 5)), r"\[1, 2, 5, 5\] does not fit input 'image'"),
    ]:
        with pytest.raises(armedge.Error, match=message):
            call()


def run_python(script, argument):
    environment = os.environ | {"PYTHONPATH": str(Path(armedge.__file__).parents[1])}
    return subprocess.check_output([sys.executable, "-c", script, argument], env=environment, text=True)


def test_works_without_pytorch(net):
    script = f"""
import sys
sys.modules["torch"] = None
import numpy as np
from armedge import *
x = np.random.default_rng(0).normal(size=(4, 2, 4, 4))
print(compile(sys.argv[1], target={TOSA_INT!r}, calibration=x, quantizer=Quantizer("a16w8")).run(x).shape)
"""
    assert run_python(script, net.path) == "(4, 3)\n"


def test_training_pipeline_needs_no_earlier_compile(net):
    script = """
import sys
from armedge import _messages, _module, _native
module = _module.load_module(sys.argv[1])
_messages.call(module.prepare_training, _native.Spec(), False)
print(bool(_module.describe(module).find("observe")))
"""
    assert run_python(script, net.path) == "True\n"


def test_forked_child_compiles_runs_and_exits(net):
    script = f"""
import os, signal, sys
import numpy as np
import armedge
x = np.random.default_rng(0).normal(size=(64, 2, 4, 4))
def compile():
    return armedge.compile(sys.argv[1], target={U55!r}, calibration=x)
result = compile()
want = result.run(x)
if os.fork() == 0:
    signal.alarm(60)
    print(np.array_equal(result.run(x), want), np.array_equal(compile().run(x), want))
    sys.exit(7)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python(script, net.path) == "True True\n7\n"


def test_compile_leaves_pytorchs_threads_alone(net):
    torch.set_num_threads(3)
    try:
        net.compile().run(net.data)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(1)


@pytest.mark.filterwarnings("ignore::armedge.CompileWarning")
def test_tutorial_shows_both_reports(capsys):
    notebook = json.loads((harness.ROOT / "examples/mixed-quantization.ipynb").read_text())
    logger = logging.getLogger("armedge")
    scope = {}
    try:
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), scope)
    finally:
        logger.handlers.clear()
        logger.setLevel(logging.NOTSET)
    output = capsys.readouterr().out
    assert "float and not decomposed: div\n" in output
    assert "operator aten.div = float: 0 quantized, 1 float" in output
    assert "in body.2: int8, int4 per channel -> int8" in output
    plain, mixed = (scope[name].manifest["outputs"][0]["sqnr_db"] for name in ("plain", "mixed"))
    assert mixed > plain + 10


def test_state_in_a_plain_attribute():
    class Forgetful(nn.Module):
        def __init__(self):
            super().__init__()
            self.gru, self.hidden = nn.GRU(4, 4), torch.zeros(1, 4)

        def forward(self, x):
            y, self.hidden = self.gru(x, self.hidden)
            return y

    with pytest.warns(armedge.CompileWarning, match="forward assigns self.hidden, which the next"):
        armedge.compile(Forgetful(), torch.zeros(1, 4), target="tosa-1.0+fp")


def test_vela_timeout(tmp_path, monkeypatch):
    (vela := tmp_path / "vela").write_text("#!/bin/sh\nexec sleep 60\n")
    vela.chmod(0o755)
    monkeypatch.setenv("ARMEDGE_VELA", str(vela))
    samples = torch.randn(4, 4)
    with pytest.raises(armedge.Error, match="did not finish within 1 s"):
        armedge.compile(nn.Linear(4, 4), samples[:1], target="ethos-u55-128", calibration=samples, vela_timeout=1)


def test_inputs_that_saturate():
    samples = torch.rand(8, 16)
    result = armedge.compile(nn.Linear(16, 4), samples[:1], target=TOSA_INT, calibration=samples)
    with pytest.warns(armedge.CompileWarning, match="lies outside"):
        result.run(255 * samples)
