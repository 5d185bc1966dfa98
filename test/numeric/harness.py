"""Takes a PyTorch model through the built tool, and compares the result with PyTorch and Arm's reference model.

Most tests need only the `check` fixture of conftest.py:

    def test_conv(check):
        check(nn.Conv2d(3, 8, 3), normal(1, 3, 8, 8), target=U55, min_sqnr=30)
"""

import json
import multiprocessing
import os
import re
import struct
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch.utils._pytree import tree_leaves

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("ARMEDGE_BIN", ROOT / "build" / "bin"))
VELA = Path(sys.executable).with_name("vela")

U55, U65, U85 = "ethos-u55-128", "ethos-u65-256", "ethos-u85-256"
# These two stop at the TOSA file, which saves the half second that Vela takes.
TOSA_INT, TOSA_FLOAT = "tosa-1.0+int", "tosa-1.0+fp"


# An input is given as a function that draws one sample from PyTorch's generator.


def normal(*shape, mean=0.0, std=1.0):
    return lambda: torch.randn(shape) * std + mean


def uniform(*shape, low=0.0, high=1.0):
    return lambda: torch.rand(shape) * (high - low) + low


def integers(*shape, low=0, high, dtype=torch.int64):
    return lambda: torch.randint(low, high, shape, dtype=dtype)


def booleans(*shape):
    return lambda: torch.rand(shape) < 0.5


def run_tool(name, *arguments, **options):
    """Runs a built tool. A crash fails the test, and a diagnostic is left to the caller."""
    command = [str(BIN / name), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=300, **options)
    assert result.returncode in (0, 1), f"status {result.returncode} from {' '.join(command)}\n{result.stderr}"
    assert "Traceback" not in result.stderr, result.stderr
    return result


def armedge(*arguments, **options):
    """Runs `armedge`, which must succeed."""
    result = run_tool("armedge", *arguments, **options)
    assert result.returncode == 0, f"{' '.join(result.args)}\n{result.stderr}"
    return result


def armedge_error(*arguments, **options):
    """Runs `armedge`, which must fail with a diagnostic, and returns that."""
    result = run_tool("armedge", *arguments, **options)
    assert result.returncode == 1, f"no error from {' '.join(result.args)}"
    assert "error: " in result.stderr, result.stderr
    return result.stderr


def sqnr_db(want, got):
    assert want.shape == got.shape, f"expected shape {want.shape}, but got {got.shape}"
    want, got = want.astype(np.float64), got.astype(np.float64)
    noise = np.square(np.subtract(want, got, where=want != got, out=np.zeros_like(want))).sum()
    signal = np.square(want[np.isfinite(want)]).sum()
    with np.errstate(divide="ignore"):
        return np.inf if noise == 0 else float(10 * np.log10(signal / noise))


def load_outputs(path):
    with np.load(path) as archive:
        return [archive[f"output_{i}"] for i in range(len(archive))]


def run_samples(folder, samples, outputs, *flags):
    """The outputs of `armedge run`, which writes them to the file `outputs`."""
    armedge("run", folder, samples, "-o", outputs, *flags)
    return load_outputs(outputs)


def rules(*lines):
    return [argument for line in lines for argument in ("--quant-rule", line)]


def find_llvm():
    """The root of the LLVM that the tools were built with."""
    cache = (BIN.parent / "CMakeCache.txt").read_text()
    return Path(re.search(r"^ARMEDGE_TBLGEN:FILEPATH=(.*)", cache, re.MULTILINE)[1]).resolve().parents[1]


def to_device(x, port):
    """Converts one of PyTorch's inputs as model.json prescribes."""
    if normalization := port.get("normalization"):
        along = [-1 if axis == normalization["axis"] else 1 for axis in range(x.ndim)]
        x = (x * np.reshape(normalization["std"], along) + np.reshape(normalization["mean"], along)) * 255
    if x.dtype.kind == "f" and np.dtype(port["dtype"]).kind in "iu":
        limits = np.iinfo(port["dtype"])
        along = [-1 if axis == port.get("quantized_axis") else 1 for axis in range(x.ndim)]
        scale, zero_point = (np.reshape(port[key], along) for key in ("scale", "zero_point"))
        codes = np.rint(x * (np.float32(1) / scale.astype(np.float32))) + zero_point
        x = np.clip(codes, limits.min, limits.max)
    return np.array(np.transpose(x, port["permutation"]), dtype=port["dtype"], order="C").reshape(port["shape"])


def from_device(codes, port):
    if port["dtype"] == "uint8":
        codes = codes.astype(np.uint8)
    values = (codes.reshape(port["shape"]).astype(np.float64) - port["zero_point"]) * port["scale"]
    return np.transpose(values, np.argsort(port["permutation"]))


def _run_reference_model(graph, samples):
    from tosa_tools import tosa_reference_model as model

    results = []
    for inputs in samples:
        # TOSA has no unsigned tensors: the same bits go in as int8.
        outputs, status = model.run(graph, [x.view(np.int8) if x.dtype == np.uint8 else x for x in inputs])
        assert status == model.GraphStatus.TOSA_VALID, f"the reference model says {status}"
        results.append([np.array(output) for output in outputs])
    return results


def run_reference_model(tosa_file, samples):
    """The outputs for each list of inputs. The reference model may abort, so it gets a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(_run_reference_model, Path(tosa_file).read_bytes(), samples).result()


def read_container(path):
    """The blocks of a container by name, in their order."""
    data, blocks, offset = Path(path).read_bytes(), {}, 0
    while offset < len(data):
        name, size = struct.unpack_from("<16sI", data, offset)
        blocks[name.rstrip(b"\0").decode()] = data[offset + 32 : offset + 32 + size]
        offset += 32 + (size + 15) // 16 * 16
    return blocks


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


@dataclass
class Exported:
    """A .pt2 file with samples. `inputs` and PyTorch's outputs, `expected`, have the samples on a leading axis."""

    path: Path
    samples: Path
    inputs: list
    expected: list

    def compile_arguments(self, folder, target=TOSA_INT, flags=()):
        return ["compile", self.path, "--target", target, "--calibration", self.samples, "-o", folder, *flags]

    def compile(self, target=TOSA_INT, flags=()):
        folder = self._new_folder()
        result = armedge(*self.compile_arguments(folder, target, flags))
        return Compiled(self, folder, result.stdout, result.stderr)

    def compile_error(self, target=TOSA_INT, flags=()):
        """The diagnostic of a compile that must fail."""
        return armedge_error(*self.compile_arguments(self._new_folder(), target, flags))

    def _new_folder(self):
        return self.path.with_name(f"out{len(list(self.path.parent.glob('out*')))}")


def export(folder, model, *generators, count=8, seed=0, decompose=False, dynamic_shapes=None):
    """Exports a module, in evaluation mode, or a function. `decompose` lowers it to Core ATen first."""
    folder.mkdir(parents=True, exist_ok=True)
    module = model.eval() if isinstance(model, torch.nn.Module) else Function(model)
    torch.manual_seed(seed)
    samples = [[generate() for generate in generators] for _ in range(count)]

    def copy(sample):
        return tuple(tensor.clone() for tensor in sample)

    def stack(rows):
        return [np.stack([np.asarray(value) for value in column]) for column in zip(*rows, strict=True)]

    program = torch.export.export(module, copy(samples[0]), dynamic_shapes=dynamic_shapes)
    torch.export.save(program.run_decompositions() if decompose else program, folder / "model.pt2")
    with torch.no_grad():
        expected = stack(
            [[torch.as_tensor(y).detach().clone() for y in tree_leaves(module(*copy(sample)))] for sample in samples]
        )
    inputs = stack(samples)
    np.savez(folder / "samples.npz", *inputs)
    return Exported(folder / "model.pt2", folder / "samples.npz", inputs, expected)


@dataclass
class Compiled:
    model: Exported
    folder: Path
    stdout: str
    stderr: str

    @cached_property
    def manifest(self):
        return json.loads((self.folder / "model.json").read_text())

    @property
    def region(self):
        (region,) = self.manifest["regions"]
        return region

    @property
    def on_npu(self):
        return len(self.manifest["regions"]) == 1 and not self.manifest["cpu_ops"]

    def run(self, samples=None, flags=()):
        """The outputs of `armedge run` for a file of samples, by default those that calibrated the model."""
        return run_samples(self.folder, samples or self.model.samples, self.folder.with_suffix(".npz"), *flags)

    def run_vela(self, output_format, folder, *more_flags):
        """Gives the only region to Vela directly, with the settings of this compile."""
        manifest = self.manifest
        flags = ["--config=Arm/vela.ini", f"--accelerator-config={manifest['target']}", f"--output-dir={folder}"]
        flags += [f"--system-config={manifest['system_config']}", f"--memory-mode={manifest['memory_mode']}"]
        subprocess.run(
            [VELA, self.folder / "npu0.tosa", f"--output-format={output_format}", *flags, *more_flags], check=True
        )

    @cached_property
    def outputs(self):
        return self.run()

    @property
    def sqnr(self):
        """That of the worst output against PyTorch, in dB."""
        return float(np.min([sqnr_db(*pair) for pair in zip(self.model.expected, self.outputs, strict=True)]))

    def assert_matches_reference_model(self, count=2):
        """Integers must be equal; floats may differ by the order of their sums."""
        samples = [
            [to_device(x[i], port) for x, port in zip(self.model.inputs, self.manifest["inputs"], strict=True)]
            for i in range(min(count, len(self.outputs[0])))
        ]
        for i, results in enumerate(run_reference_model(self.folder / self.region["tosa"], samples)):
            for result, got, port in zip(results, self.outputs, self.manifest["outputs"], strict=True):
                want = from_device(result, port)
                if np.dtype(port["dtype"]).kind == "f":
                    assert sqnr_db(want, got[i]) > 80, f"output {port['name']} differs from the reference model"
                else:
                    np.testing.assert_allclose(got[i], want, rtol=0, atol=port["scale"] / 4, err_msg=port["name"])

    def verify(self, min_sqnr=None, split=False):
        """Checks placement, the simulator, the reference model and PyTorch. A `split` model has no single TOSA file."""
        assert self.on_npu != split, f"regions: {len(self.manifest['regions'])}, on the CPU: {self.manifest['cpu_ops']}"
        if any("binary" in region for region in self.manifest["regions"]):
            assert self.manifest["verification"]["verified"], self.manifest["verification"]
        if self.on_npu:
            self.assert_matches_reference_model()
        if min_sqnr is None:
            min_sqnr = 80 if self.manifest["target"] == TOSA_FLOAT else 25
        assert self.sqnr >= min_sqnr, f"the SQNR is {self.sqnr:.1f} dB, less than {min_sqnr}"
        return self
