"""Compares an imported model, run in the float evaluator, with PyTorch."""

import copy
import re

import numpy as np
import torch
from harness import Function, armedge, load_outputs, run_tool
from torch import nn
from torch.utils._pytree import keystr, tree_flatten_with_path


class Net(nn.Module):
    """Computes `body(self, *inputs)`. Parts that are plain tensors become buffers."""

    def __init__(self, body, **parts):
        super().__init__()
        self.body = body
        for name, part in parts.items():
            if isinstance(part, nn.Module | nn.Parameter):
                setattr(self, name, part)
            else:
                self.register_buffer(name, part)

    def forward(self, *inputs):
        return self.body(self, *inputs)


def save(folder, model, *inputs, decompose=False, **options):
    program = torch.export.export(model, copy.deepcopy(inputs), **options)
    torch.export.save(program.run_decompositions() if decompose else program, folder / "model.pt2")
    return folder / "model.pt2"


def import_text(path):
    return armedge("import", path).stdout


def find_opaque(path):
    """The target and reason of each operator that the importer did not take."""
    return re.findall(r'armedge\.opaque "([^"]*)"(?:.*reason = "([^"]*)")?', import_text(path))


def evaluate(path, *inputs):
    samples, outputs = path.with_name("inputs.npz"), path.with_name("outputs.npz")
    np.savez(samples, *((x.float() if x.is_floating_point() else x).numpy()[None] for x in inputs))
    result = run_tool("armedge-evaluate", path, samples, "-o", outputs)
    assert result.returncode == 0, f"{result.stderr}{find_opaque(path)}"
    return [output[0] for output in load_outputs(outputs)]


def assert_matches(path, model, *inputs, tolerance=2e-5):
    """Outputs that `model` returns in a dict are reported under their keys."""
    with torch.no_grad():
        leaves, _ = tree_flatten_with_path(model(*copy.deepcopy(inputs)))
    wrong = []
    for (key, value), got in zip(leaves, evaluate(path, *inputs), strict=True):
        want = torch.as_tensor(value).detach()
        want = (want.float() if want.is_floating_point() else want).numpy()
        same_type = (got.shape, got.dtype) == (want.shape, want.dtype)
        if not (same_type and np.allclose(got, want, rtol=tolerance, atol=tolerance, equal_nan=True)):
            wrong.append(keystr(key))
    assert not wrong, f"these outputs of {path.name} differ from PyTorch's: {wrong}"


def compare(folder, model, *inputs):
    """Checks a module or function as `torch.export` writes it, and again in Core ATen."""
    model = model.eval() if isinstance(model, nn.Module) else Function(model)
    program = torch.export.export(model, copy.deepcopy(inputs))
    torch.export.save(program, folder / "plain.pt2")
    assert_matches(folder / "plain.pt2", model, *inputs)
    torch.export.save(program.run_decompositions(), folder / "core.pt2")
    assert_matches(folder / "core.pt2", model, *inputs)
