"""`--emit pte`: loaded and run by ExecuTorch's own runtime and kernels, with a stand-in for the NPU."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from deployment import HELPERS, Awkward, assert_equals_run, device_inputs
from detectors import Detector, best_pairs, suppressed
from harness import BIN, U55, U85, armedge, integers, normal, uniform
from torch import nn

EXECUTORCH = Path(sys.prefix) / "executorch/executorch"
PTE = ["--emit", "pte"]


@pytest.fixture(scope="module")
def run_pte(tmp_path_factory):
    """Checks a model's outputs against `armedge run`, and returns its constant methods' values."""
    assert EXECUTORCH.is_dir(), "run `scripts/setup test`"
    folder = tmp_path_factory.mktemp("runtime")
    includes = [EXECUTORCH / "include", EXECUTORCH / "include/executorch/runtime/core/portable_type/c10"]
    command = ["clang++-22", "-std=c++17", HELPERS / "run_pte.cpp", "-o", folder / "run_pte"]
    command += ["-DC10_USING_CUSTOM_GENERATED_MACROS", "-DET_EVENT_TRACER_ENABLED", *(f"-I{path}" for path in includes)]
    command += [f"-L{EXECUTORCH}/lib", f"-Wl,--no-as-needed,-rpath,{EXECUTORCH}/lib", "-lexecutorch"]
    subprocess.run([*command, "-lexecutorch_kernels_optimized", "-lexecutorch_kernels_quantized"], check=True)

    def run_pte(compiled, count=3):
        given, computed = folder / "inputs", folder / "outputs"
        given.write_bytes(b"".join(x.tobytes() for i in range(count) for x in device_inputs(compiled, i)))
        command = [folder / "run_pte", compiled.folder, BIN / "armedge-tosa-test", given, computed]
        printed = subprocess.check_output(command, text=True)
        with computed.open("rb") as file:
            for sample in range(count):
                ports = compiled.manifest["outputs"]
                outputs = [np.fromfile(file, port["dtype"], int(np.prod(port["shape"]))) for port in ports]
                assert_equals_run(compiled, sample, outputs)
            assert file.read() == b""
        return {name: float(value) for name, value in map(str.split, printed.splitlines())}

    return run_pte


def read_structure(path, folder):
    """The program as ExecuTorch's schema reads it, without what depends on ranges and on Vela."""
    flatc, schema = EXECUTORCH / "data/bin/flatc", EXECUTORCH / "schema/program.fbs"
    flags = ["--json", "--strict-json", "--defaults-json", "--raw-binary", "-o", folder]
    subprocess.run([flatc, *flags, schema, "--", path], check=True)
    program = json.loads((folder / f"{path.stem}.json").read_text())
    program["backend_delegate_data"] = len(program["backend_delegate_data"])
    for method in program["execution_plan"]:
        if method["name"].endswith(("_scale", "_zp")):
            method["values"][0]["val"] = None
        for value in method["values"]:
            if value["val_type"] == "Tensor":
                value["val"]["allocation_info"]["memory_offset_low"] = None
        for delegate in method["delegates"]:
            specs = {spec["key"]: bytes(spec["value"]) for spec in delegate["compile_specs"]}
            # These are settings of the other compiler's passes.
            specs.pop("transform_pipeline_config", None)
            delegate["compile_specs"] = list(specs.items())
    return {key: value for key, value in program.items() if value != []}


def test_structure_equals_that_of_executorchs_own_file(export, run_pte, tmp_path):
    compiled = export(nn.Conv2d(3, 8, 3), normal(1, 3, 8, 8)).compile(U55, PTE)
    assert read_structure(compiled.folder / "model.pte", tmp_path) == read_structure(HELPERS / "conv.pte", tmp_path)
    constants = run_pte(compiled)
    for side in ("input", "output"):
        (port,) = compiled.manifest[f"{side}s"]
        assert (constants[f"{side}0_scale"], constants[f"{side}0_zp"]) == (port["scale"], port["zero_point"])
    assert "no kernels to link" in compiled.stdout


def test_float_inputs_and_outputs(export, run_pte):
    compiled = export(nn.Linear(8, 4), normal(1, 8)).compile(U85, [*PTE, "--io-type", "float32"])
    assert run_pte(compiled) == {}
    kernels = [f"quantized_decomposed::{name}_per_tensor.out" for name in ("dequantize", "quantize")]
    assert compiled.manifest["pte"]["kernels"] == kernels


def test_state_is_a_buffer_of_the_method(export, run_pte):
    compiled = export(Awkward(), *Awkward.inputs).compile(U55, [*PTE, *Awkward.flags])
    constants = run_pte(compiled)
    assert [constants[f"{name}_quant_max"] for name in ("input0", "output0", "output1")] == [255, 127, 32767]


def test_old_state_outlives_its_update(export, run_pte):
    class Delay(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("first", torch.ones(1, 4))
            self.register_buffer("second", torch.zeros(1, 4))

        def forward(self, x):
            oldest = self.second.clone()
            self.second.copy_(self.first)
            self.first.copy_(torch.sort(x).values)
            return oldest

    run_pte(export(Delay(), normal(1, 4)).compile(U55, PTE), count=4)


def test_tail_of_a_detector(export, run_pte):
    run_pte(export(Detector(best_pairs), *Detector.inputs).compile(U55, PTE))
    error = export(Detector(suppressed), *Detector.inputs).compile_error(U55, PTE)
    assert "torchvision.nms" in error
    assert "--emit c" in error


def test_cpu_op_between_two_regions(export, run_pte):
    class Ranked(nn.Module):
        def __init__(self):
            super().__init__()
            self.before, self.after = nn.Linear(16, 32), nn.Linear(32, 4)

        def forward(self, x):
            return self.after(torch.sort(self.before(x)).values)

    compiled = export(Ranked(), normal(1, 16)).compile(U55, PTE)
    assert len(compiled.manifest["regions"]) == 2
    run_pte(compiled)
    assert "aten::topk.values" in compiled.stdout
    assert "Kernel       aten::topk.values\n" in armedge("inspect", compiled.folder / "model.pte").stdout


def test_float_layer_and_indices_between_quantized_layers(export, run_pte, tmp_path):
    class Mixed(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.exact, self.last = nn.Linear(8, 8), nn.Linear(8, 8), nn.Linear(8, 4)

        def forward(self, x, keys):
            return self.last(self.exact(self.first(x))), torch.sort(keys).indices

    (tmp_path / "rules").write_text("module exact = float; module last = a16w8")
    model = export(Mixed(), normal(1, 8), lambda: torch.randperm(9).float())
    compiled = model.compile(U55, [*PTE, "--quant-config", tmp_path / "rules"])
    assert {op["layer"] for op in compiled.manifest["cpu_ops"]} == {"exact", "sort"}
    run_pte(compiled)


def elementwise(x, y, n, m):
    names = (
        "abs neg sign floor ceil round trunc exp expm1 sin cos tan atan sinh cosh tanh asinh erf sigmoid isnan isinf"
    )
    names += " log log2 log10 log1p sqrt rsqrt reciprocal asin acos atanh logit"
    results = [getattr(torch, name)(x) for name in names.split()] + [torch.acosh(x + 1), torch.logit(x, 0.3)]
    results += [f(y * 4) for f in (F.gelu, F.silu, F.hardsigmoid, F.hardswish, F.relu, F.relu6)]
    results += [F.gelu(y, approximate="tanh"), F.elu(y, 0.7), F.leaky_relu(y, 0.2), torch.where(y > 0, x, 0.5)]
    names = "add sub mul div remainder fmod atan2 minimum maximum eq ne lt le gt ge floor_divide"
    results += [getattr(torch, name)(y, x) for name in names.split()]
    results += [x**y, torch.div(y, x, rounding_mode="trunc"), n & m, n | m, n ^ m, ~n, n << m, n >> m, n // m, n % m]
    return [*results, n.clamp(-3, 5), n.float() + x, (y * 9).to(torch.int32), n > 0.5, n < m, ~(y > x), n + 2]


def movement(x, at):
    moved = x.clone()
    moved[:, 1:3] = x[:, 2:4] * 2
    results = [moved, x.permute(2, 0, 1), x[:, 1::2], x[:, :1].expand(2, 3, 6), x.repeat(1, 2, 1), x.flip(1)]
    results += [torch.cat([x, moved], 1), x[:, at], x.index_copy(1, at[:1] % 4, x[:, :1] * 3), x.reshape(8, 6)]
    results += [torch.gather(x, 2, (at % 4).expand(2, 4, 3)), x.argmax(1), x.argmin(2), *x.sort(1, descending=True)]
    results += [F.pad(x, (2, 1), mode) for mode in ("reflect", "replicate", "circular")]
    results += [x[at % 2], x.index_copy(0, at[:1] % 2, x[:1] * 3)]
    return [*results, F.pad(x, (1, 2, 0, 1), value=0.5)]


class Layers(nn.Module):
    def __init__(self):
        super().__init__()
        planar = [nn.Conv2d(4, 6, 3, 2, 1, groups=2), nn.Conv2d(4, 2, 2, padding="same", bias=False)]
        planar += [nn.ConvTranspose2d(4, 2, 3, 2, 1, output_padding=1), nn.BatchNorm2d(4), nn.GroupNorm(2, 4)]
        planar += [nn.MaxPool2d(3, 2, 1, ceil_mode=True), nn.AvgPool2d(3, 2, 1, count_include_pad=False)]
        planar += [nn.AdaptiveAvgPool2d((4, 5)), nn.Upsample(scale_factor=3), nn.Upsample((7, 9), mode="bilinear")]
        planar += [nn.Linear(6, 3), nn.Linear(6, 2, bias=False), nn.LayerNorm(6), nn.RMSNorm(6)]
        self.planar = nn.ModuleList([*planar, nn.Softmax(1), nn.LogSoftmax(3)])
        self.linear = nn.ModuleList([nn.Conv1d(4, 2, 3, dilation=2), nn.MaxPool1d(2), nn.AvgPool1d(3, 1, 1)])

    def forward(self, x):
        results = [layer(x) for layer in self.planar] + [layer(x[:, :, 0]) for layer in self.linear]
        results += [x.sum((1, 3)), x.mean(2), x.amax((2, 3)), x.amin(1), x.prod(3), x.cumsum(2), (x > 1).any(1)]
        return [*results, x @ x[0, 0], (x > 0).sum(2)]


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        (
            lambda: elementwise,
            [
                uniform(2, 5, low=0.1, high=0.9),
                normal(1, 5),
                integers(2, 5, low=-9, high=9),
                integers(5, low=1, high=4),
            ],
        ),
        (lambda: movement, [normal(2, 4, 6), integers(3, low=-4, high=4)]),
        (Layers, [normal(1, 4, 6, 6)]),
    ],
    ids=["elementwise", "movement", "layers"],
)
def test_kernels(export, run_pte, model, inputs):
    compiled = export(model(), *inputs, count=3).compile(U55, [*PTE, "--scheme", "float"])
    assert compiled.sqnr > 80
    run_pte(compiled)


def test_sort_is_stable(export, run_pte):
    def orders(x, n):
        return x.sort(stable=True).indices, x.argsort(dim=0, descending=True, stable=True), n.argsort(stable=True)

    model = export(orders, lambda: torch.randint(3, (20, 40)).float(), integers(50, high=4), count=3)
    compiled = model.compile(U55, [*PTE, "--scheme", "float"])
    for want, got in zip(model.expected, compiled.outputs, strict=True):
        np.testing.assert_array_equal(got, want)
    run_pte(compiled)


def test_magnitude_beyond_the_rank_of_the_npu(export, run_pte):
    model = export(
        lambda x: (torch.hypot(x, x[:1, :, :1, :, :1, :, :1]), x.norm(2, (0, 2, 4, 6))), normal(*[2] * 7), count=3
    )
    compiled = model.compile(U55, [*PTE, "--scheme", "int8"])
    assert compiled.sqnr > 30
    assert "aten::sqrt.out" in compiled.stdout
    run_pte(compiled)


def test_memory_is_reused(export, run_pte):
    def chain(x):
        for _ in range(10):
            x = torch.tanh(x).flip(1)
        return x

    compiled = export(chain, normal(1, 256)).compile(U55, [*PTE, "--scheme", "float"])
    assert compiled.manifest["pte"]["planned_bytes"] == 2 * 256 * 4
    run_pte(compiled)


def test_op_without_a_kernel(export):
    model = export(nn.Sequential(nn.Identity(), nn.MaxPool3d(2)), normal(1, 2, 4, 4, 4))
    message = model.compile_error(U55, [*PTE, "--scheme", "float"])
    assert "layer '1'" in message
    assert "this aten.max_pool3d stays on the CPU, and armedge knows no portable kernel" in message


def test_scales_for_each_feature(export, run_pte):
    mean, std = torch.tensor([98000, 0.5]), torch.tensor([500, 0.1])
    model = export(lambda x: ((x - mean) / std).relu(), lambda: torch.randn(8, 2) * std + mean)
    compiled = model.compile(U55, ["--emit", "pte"])
    constants, (port,) = run_pte(compiled), compiled.manifest["inputs"]
    assert [constants[f"input0_scales[{i}]"] for i in range(2)] == port["scale"]
    assert [constants[f"input0_zps[{i}]"] for i in range(2)] == port["zero_point"]
    assert constants["input0_axis"] == 1
    assert not {"input0_scale", "input0_zp"} & set(constants)
    run_pte(model.compile(U55, ["--emit", "pte", "--io-type", "float32"]))
