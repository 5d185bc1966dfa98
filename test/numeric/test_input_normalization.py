"""An input that the model normalizes gets a scale and a zero point for each feature."""

import json
import shutil
import struct
import subprocess

import numpy as np
import pytest
import torch
from deployment import device_inputs
from ethosu.vela.tflite.Model import Model
from harness import U55, U85, armedge, armedge_error, export, normal, run_samples, sqnr_db, uniform
from torch import nn

import armedge as api

# A barometer in pascals, a thermometer in kelvins, and a strain gauge.
MEAN, STD = torch.tensor([98000, 293, -0.002]), torch.tensor([500, 4, 0.0003])
INT8 = ["--scheme", "int8"]


def readings(*shape, axis=-1):
    along = [-1 if i == axis % len(shape) else 1 for i in range(len(shape))]
    return lambda: torch.randn(shape) * STD.view(along) + MEAN.view(along)


def standardize(x):
    return (x - MEAN) / STD


class Station(nn.Module):
    """Has its features on axis 1 of an image, so that the layout moves them."""

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 3, padding=1)

    def forward(self, x):
        return self.conv((x - MEAN.view(3, 1, 1)) / STD.view(3, 1, 1))


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    torch.manual_seed(0)
    return export(tmp_path_factory.mktemp("station"), Station(), readings(1, 3, 4, 5, axis=1), count=16)


@pytest.fixture(scope="module")
def emitted(station):
    return station.compile(U55, ["--io-layout", "nhwc", "--emit", "pte,tflite,c"])


@pytest.mark.parametrize("target", [U55, U85])
def test_sensors_keep_their_precision(check, target):
    layer = nn.Linear(3, 6)
    compiled = check(lambda x: layer(standardize(x)), readings(1, 3), count=64, target=target, min_sqnr=35)
    (port,) = compiled.manifest["inputs"]
    assert (port["dtype"], port["quantized_axis"], compiled.manifest["format"]) == ("int8", 1, 1)
    assert port["zero_point"][0] < -1000
    np.testing.assert_allclose(np.array(port["scale"]) / STD.numpy(), port["scale"][0] / 500, rtol=0.01)
    assert "for each feature on axis 1" in compiled.stdout


def batch_norm():
    norm = nn.BatchNorm1d(3, eps=1e-12).eval().requires_grad_(False)
    norm.running_mean, norm.running_var = MEAN.clone(), STD**2
    norm.weight.data, norm.bias.data = torch.tensor([1, -0.5, 2]), torch.tensor([0, 1, -1.0])
    return norm


def test_spellings(export):
    norm, low, high, table = batch_norm(), MEAN - 4 * STD, MEAN + 4 * STD, MEAN + STD * torch.randn(8, 3)
    rows, columns = readings(1, 8, 3), readings(1, 3, 8, axis=1)
    cases = [
        (lambda x: x * (1 / STD) + -MEAN / STD, rows, 2),
        (lambda x: (MEAN - x) / STD, rows, 2),
        (lambda x: (x - low) / (high - low) * 2 - 1, rows, 2),
        (lambda x: x / MEAN, rows, 2),
        (norm, columns, 1),
        (lambda x: norm(x.transpose(1, 2)), rows, 2),
        (lambda x: (x.flatten(1) - MEAN.repeat(8)) / STD.repeat(8), rows, 2),
        (lambda x: (x - table) / STD, rows, 2),
        (lambda x: (x[..., 0] - 98000) / 500 + (x[..., 2] + 0.002) / 0.0003, rows, 2),
        (lambda x: torch.tanh((x - 98000) / 100), normal(1, 24, mean=98000, std=50), 0),
        (lambda x: standardize(x).relu() + x[..., 1:2] / 100, rows, 2),
        # An image loses nothing to one scale.
        (lambda x: (x - torch.tensor([0.49, 0.46, 0.41])) / torch.tensor([0.23, 0.22, 0.25]), uniform(1, 8, 3), None),
    ]
    model = export(lambda *xs: [case[0](x) for case, x in zip(cases, xs, strict=True)], *(c[1] for c in cases))
    for scheme, least in [("int8", 29), ("a16w8", 50)]:
        compiled = model.compile(U55, ["--scheme", scheme]).verify(least)
        assert [port.get("quantized_axis") for port in compiled.manifest["inputs"]] == [case[2] for case in cases]


def test_a_feature_that_never_varies(check):
    varies = torch.tensor([1, 0, 1])
    draw = readings(8, 3)
    check(lambda x: (x - MEAN) / (STD * varies + 1e-8), lambda: draw().where(varies > 0, MEAN), min_sqnr=35)


def test_inputs_that_are_joined_first(check):
    draws = [normal(8, 1, mean=float(mean), std=float(std)) for mean, std in zip(MEAN, STD, strict=True)]
    check(lambda *xs: standardize(torch.cat(xs, 1)), *draws, flags=INT8, min_sqnr=35)


def test_a_reader_of_the_raw_input_keeps_it(check):
    check(lambda x: (standardize(x), x, x.amax(1)), readings(8, 3), flags=INT8, min_sqnr=35)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_io_types(station, dtype):
    compiled = station.compile(U55, [*INT8, "--io-type", f"x={dtype}", "--io-layout", "nhwc", "--emit", "pte"])
    (port,) = compiled.manifest["inputs"]
    assert (port["dtype"], "quantized_axis" in port) == (dtype, dtype != "float32")
    assert compiled.sqnr > 33
    assert not compiled.manifest["cpu_ops"]


def test_an_explicit_scale_decides(station):
    compiled = station.compile(flags=[*INT8, "--io-type", "x=int16:4"])
    (port,) = compiled.manifest["inputs"]
    assert (port["scale"], port["zero_point"], compiled.on_npu) == (4, 0, True)


@pytest.mark.parametrize("name", ["model.pte", "model.tflite"])
def test_emitted_files_run_by_themselves(emitted, name, tmp_path):
    emitted.verify(33)
    np.save(tmp_path / "x.npy", emitted.model.inputs[0].transpose(0, 1, 3, 4, 2))
    (got,) = run_samples(emitted.folder / name, tmp_path / "x.npy", tmp_path / "y.npz")
    np.testing.assert_allclose(got.transpose(0, 1, 4, 2, 3), emitted.outputs[0], atol=1e-5)


def test_pte_has_no_single_scale(emitted):
    text = armedge("inspect", emitted.folder / "model.pte").stdout
    assert "input0_scale =" not in text
    assert "input0_zp =" not in text
    assert "input0_scales = float32 [3]" in text
    assert "input0_axis = 3" in text


def test_tflite_has_no_single_scale(emitted):
    model = Model.GetRootAs((emitted.folder / "model.tflite").read_bytes())
    graph, entry = model.Subgraphs(0), model.Metadata(1)
    assert graph.Tensors(graph.Inputs(0)).Quantization() is None
    assert entry.Name() == b"armedge.feature_scales.0"
    (port,) = emitted.manifest["inputs"]
    data = model.Buffers(entry.Buffer()).DataAsNumpy().tobytes()
    assert list(struct.unpack("<2i3q3f", data)) == [3, 3, *port["zero_point"], *port["scale"]]
    assert "armedge.feature_scales.0" in emitted.stderr
    assert "for each feature on axis 3" in armedge("inspect", emitted.folder / "model.tflite").stdout


QUANTIZE = """
#include "model.h"
#include <math.h>
#include <stdio.h>
int main(void) {
  static const float scales[] = MODEL_INPUT_X_SCALES;
  static const int64_t zero_points[] = MODEL_INPUT_X_ZERO_POINTS;
  float x;
  for (unsigned i = 0; fread(&x, sizeof x, 1, stdin); ++i) {
    unsigned feature = i / MODEL_INPUT_X_FEATURE_STRIDE % MODEL_INPUT_X_FEATURES;
    int64_t code = zero_points[feature] + llrintf(x * (1.0f / scales[feature]));
    putchar(code < -128 ? -128 : code > 127 ? 127 : (int)code);
  }
}
"""


def test_c_for_one_scale_does_not_compile(emitted, tmp_path):
    def build(source):
        command = ["clang-22", "-xc", "-", f"-I{emitted.folder}", "-lm", "-o", tmp_path / "main"]
        return subprocess.run(command, input=source, text=True, capture_output=True)

    for macro in ("SCALE", "ZERO_POINT"):
        assert "undeclared" in build(f'#include "model.h"\nint main(void) {{ return MODEL_INPUT_X_{macro}; }}').stderr
    assert build(QUANTIZE).returncode == 0
    values = emitted.model.inputs[0][0].transpose(0, 2, 3, 1).tobytes()
    codes = subprocess.run([tmp_path / "main"], input=values, capture_output=True, check=True).stdout
    assert codes == device_inputs(emitted, 0)[0].tobytes()


def test_commands_take_the_raw_values(emitted, tmp_path):
    samples = emitted.model.samples
    result = armedge("eval", emitted.folder, samples)
    assert not result.stderr
    assert "verified" in armedge("verify", emitted.folder).stdout
    assert sqnr_db(emitted.model.expected[0], emitted.run(flags=["--float"])[0]) > 80
    # Values that are normalized already lie far from every feature's range.
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(4, 1, 3, 4, 5)).astype("f"))
    assert "saturate" in armedge("run", emitted.folder, tmp_path / "x.npy", "-o", tmp_path / "y.npz").stderr


def test_lists_of_the_wrong_length_are_refused(emitted, tmp_path):
    folder = shutil.copytree(emitted.folder, tmp_path / "out")
    manifest = json.loads((folder / "model.json").read_text())
    manifest["inputs"][0]["scale"].pop()
    (folder / "model.json").write_text(json.dumps(manifest))
    assert "for each feature" in armedge_error("inspect", folder)


def test_python_result(station):
    x = torch.from_numpy(station.inputs[0][:, 0])
    result = api.compile(station.path, target=U55, calibration=station.samples)
    assert result.manifest["inputs"][0]["quantized_axis"] == 1
    assert sqnr_db(station.expected[0][:, 0], np.asarray(result.run(x))) > 33
