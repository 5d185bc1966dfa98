"""What `run` and `eval` notice in their samples."""

import numpy as np
import pytest
import torch
from harness import U55, armedge, armedge_error, integers, normal
from streams import Model

import armedge as package

INT8 = ["--scheme", "int8"]


def commands(compiled, *inputs):
    path = compiled.folder.with_name("used.npz")
    np.savez(path, *inputs)
    return [["run", compiled.folder, path, "-o", path.with_name("y.npz")], ["eval", compiled.folder, path]]


def test_one_saturated_value_in_any_sample(export):
    compiled = export(lambda x: x * x, normal(4, 50), count=16).compile(U55, INT8)
    (x,) = compiled.model.inputs
    for command in commands(compiled, x):
        assert "saturates" not in armedge(*command).stderr
    x[13, 2, 7] = 40
    for command in commands(compiled, x):
        assert "of input 'inputs_0' in sample 13 lies outside" in armedge(*command).stderr


def test_an_integer_input_saturates_where_it_becomes_float(export):
    compiled = export(lambda n: (n + 3).float().sqrt(), integers(4, 8, high=50)).compile(U55, INT8)
    (n,) = compiled.model.inputs
    for command in commands(compiled, n):
        assert "saturates" not in armedge(*command).stderr
    n[1] += 300
    for command in commands(compiled, n):
        assert "100% of input 'inputs_0' in sample 1 lies outside" in armedge(*command).stderr


@pytest.mark.parametrize("index", [10, -1])
def test_an_index_out_of_range_is_an_error(export, index):
    compiled = export(torch.nn.Embedding(10, 4), integers(1, 3, high=10)).compile(U55, INT8)
    (ids,) = compiled.model.inputs
    ids[5, 0, 1] = index
    for command in commands(compiled, ids):
        error = armedge_error(*command)
        assert "in sample 5" in error and f"index {index}, which is out of range" in error and "input 'input'" in error


def test_python_refuses_to_write_beyond_a_cache():
    def forward(m, x):
        m.cache.index_copy_(0, m.step, x)
        m.step.add_(1)
        return m.cache.sum(0)

    model, x = Model(forward, cache=torch.zeros(6, 4), step=torch.zeros(1, dtype=torch.int64)), torch.randn(6, 4)
    result = package.compile(model, x[:1], target=U55, calibration=x, quantizer=package.Quantizer("int8"))
    first = result.run(x)
    with pytest.raises(package.Error, match=r"index 6, which is out of range.*state 'step'"):
        result.run(x[:1])
    result.reset()
    np.testing.assert_array_equal(result.run(x), first)
