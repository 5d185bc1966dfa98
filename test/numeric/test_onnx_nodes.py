"""The node tests that the onnx package ships: each is right in float, or is refused for a known reason."""

import random
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import TOSA_FLOAT
from onnx_mutations import mutate

import armedge

pytestmark = pytest.mark.filterwarnings("ignore::armedge.CompileWarning")

CASES = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"

# ONNX Runtime disagrees with these cases' own numbers, and test_onnx_operators.py compares with it instead.
DISPUTED = r"qlinearmatmul_._?D_int8|resize_downsample_scales_(cubic|linear)_align_corners|dynamicquantizelinear"

# What docs/onnx.md says is not supported.
REASONS = [
    "it has opset [0-9]+, but",
    "names no version of the standard",
    "is not a dense tensor of floats",
    "is not of floats, bools",
    "is NaN",
    "depends on the data",
    "draws random numbers",
    "training mode",
    "tosa-conformant",
    "Attention .* uses its output 3",
    "peepholes",
    "MaxPool .* uses its output 1",
    "MaxUnpool .* its output_shape",
    "tf_crop_and_resize",
    r"(Bernoulli|BitCast|DeformConv|Det|ImageDecoder|MelWeightMatrix|Optional\w+) .*unknown",
]


def read(path):
    array = onnx.numpy_helper.to_array(onnx.load_tensor(path))
    return array.astype(np.float32) if "float" in array.dtype.name else array


def compile_case(model, data, path):
    """Shapes, axes and the like are inputs in these cases, and constants in a real model."""
    everything = list(range(len(model.graph.input)))
    inputs = [read(data / f"input_{index}.pb") for index in everything]
    tensors = [
        index for index in everything if index == 0 or (inputs[index].dtype.kind == "f" and inputs[index].ndim > 1)
    ]
    for kept in (everything, tensors, everything[:1], []):
        del model.graph.initializer[:]
        for index in set(everything) - set(kept):
            model.graph.initializer.append(onnx.load_tensor(data / f"input_{index}.pb"))
            model.graph.initializer[-1].name = model.graph.input[index].name
        onnx.save(model, path)
        try:
            return armedge.compile(path, target=TOSA_FLOAT, profile=False), [inputs[index] for index in kept]
        except armedge.Error as error:
            if not kept or "depends on the model's inputs" not in str(error):
                raise


def find_fault(case, path):
    """None if the case is right, and "" if it may be left out."""
    model, data = onnx.load(case / "model.onnx"), case / "test_data_set_0"
    ports = [*model.graph.input, *model.graph.output]
    if re.search(DISPUTED, case.name) or not all(port.type.HasField("tensor_type") for port in ports):
        return ""
    try:
        result, inputs = compile_case(model, data, path)
        outputs = result.run(*inputs)
    except armedge.Error as error:
        return "" if re.search("|".join(REASONS), str(error)) else str(error)
    halves = (onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16)
    tolerance = 2e-2 if any(port.type.tensor_type.elem_type in halves for port in ports) else 1e-3
    for index, got in enumerate(outputs if isinstance(outputs, tuple | list) else [outputs]):
        want = read(data / f"output_{index}.pb")
        if got.shape != want.shape or not np.allclose(got, want, tolerance, tolerance / 20, equal_nan=True):
            return f"output {index} is {got}, not {want}"
    return None


@pytest.mark.parametrize("share", range(4))
def test_node_cases(share, tmp_path):
    faults = {case.name: find_fault(case, tmp_path / "case.onnx") for case in sorted(CASES.iterdir())[share::4]}
    assert not {name: fault for name, fault in faults.items() if fault}
    assert sum(fault is None for fault in faults.values()) > 240


def test_mutated_cases_compile_or_are_refused(tmp_path):
    generator, compiled = random.Random(0), 0
    for case in generator.sample([case for case in sorted(CASES.iterdir()) if "expanded" not in case.name], 1000):
        model = onnx.load(case / "model.onnx")
        for index, port in enumerate(model.graph.input):
            if index > 0 and port.type.HasField("tensor_type"):
                model.graph.initializer.append(onnx.load_tensor(case / "test_data_set_0" / f"input_{index}.pb"))
                model.graph.initializer[-1].name = port.name
        mutate(generator, model)
        onnx.save(model, tmp_path / "case.onnx")
        try:
            armedge.compile(tmp_path / "case.onnx", target=TOSA_FLOAT, profile=False)
            compiled += 1
        except armedge.Error as error:
            assert "report this bug" not in str(error), case.name
    assert 100 < compiled < 900
