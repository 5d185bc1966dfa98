"""The simulator against answers in which armedge has no part: LiteRT's reference kernels, and Arm's own vectors."""

import numpy as np
import pytest
import tflite_cases as cases
from harness import ROOT
from simulator import TARGETS, Job, Span
from tflite_graph import Graph, compile_with_vela, run_litert

GOLDEN = ROOT.parent / "shared/npu/golden"


def list_memory_modes(target):
    # The U55 cannot write through its second port.
    return ["Sram_Only", "Shared_Sram"] + ["Dedicated_Sram"] * ("u55" not in target)


def check(build, dtype, target, memory_mode, folder, flags=()):
    graph = Graph(dtype, target)
    build(graph)
    samples = [graph.draw_sample() for _ in range(2)]
    job = compile_with_vela(graph, folder, memory_mode, flags)
    simulated = job.run_each([[x.tobytes() for x in inputs] for inputs in samples])
    expected, wrong = run_litert(graph, samples), []
    for index, output in enumerate(graph.outputs):
        want = np.concatenate([results[index].ravel() for results in expected]).astype(np.int64)
        got = np.frombuffer(b"".join(results[index] for results in simulated), output.tensor.dtype)
        assert len(np.unique(want)) > 4, f"{output.name} is too flat to show anything"
        if (distances := np.abs(got - want)).max() > output.tolerance:
            wrong.append(f"{output.name}: {np.count_nonzero(distances)} of {want.size}, by up to {distances.max()}")
    assert not wrong, "\n".join(wrong)
    return job


def list_operator_cases():
    """Every group of operators meets every NPU in both types. The memory modes take turns."""
    for column, target in enumerate(TARGETS):
        modes = list_memory_modes(target)
        for row, build in enumerate(cases.FOR_U85 if "u85" in target else cases.FOR_ALL):
            for turn, dtype in enumerate(["int8", "int16"], row + column):
                yield build, dtype, target, modes[turn % len(modes)]


@pytest.mark.parametrize(("build", "dtype", "target", "memory_mode"), list(list_operator_cases()))
def test_operators_equal_litert(build, dtype, target, memory_mode, tmp_path):
    check(build, dtype, target, memory_mode, tmp_path)


@pytest.mark.parametrize(("target", "memory_mode"), [(x, mode) for x in TARGETS for mode in list_memory_modes(x)])
def test_network_equals_litert(target, memory_mode, tmp_path):
    check(cases.network, "int8", target, memory_mode, tmp_path, ["--arena-cache-size=70000"])
    job = check(cases.network, "int16", target, memory_mode, tmp_path, ["--optimise=Size"])
    if memory_mode != "Dedicated_Sram":
        assert job.scratch_bytes < 48 * 40 * 48 * 2, "the widest tensor exists whole, so Vela did not cascade"


@pytest.mark.skipif(not GOLDEN.is_dir(), reason="Arm's vectors are not beside the project")
def test_golden_vectors():
    """Each file has a stream that Arm or Alif compiled, with the bytes that their firmware expects of the NPU."""
    paths = sorted(GOLDEN.glob("*.npz"))
    assert paths
    for path in paths:
        with np.load(path) as vector:
            given, expected = vector["input"].tobytes(), vector["expected"].tobytes()
            sizes = int(vector["scratch_bytes"]), int(vector["fast_bytes"])
            places = (
                [Span(int(vector["input_offset"]), len(given))],
                [Span(int(vector["output_offset"]), len(expected))],
            )
            job = Job(vector["cmd"].tobytes(), vector["weights"].tobytes(), *sizes, *places)
        assert job.run(given) == [expected], path.name
